"""Classifiers that work on plain arrays."""
