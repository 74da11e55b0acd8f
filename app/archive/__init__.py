"""Analyse many recordings: on local cores or a Dask cluster, into a file that can be resumed."""
