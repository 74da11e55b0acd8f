"""Rebuilds the results of the two papers: `python -m reproduction MANIFEST`."""
