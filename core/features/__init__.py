"""Acoustic features, as plain functions on arrays."""
