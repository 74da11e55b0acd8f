"""Measures the shipped models, and writes the tables and plots of docs/model-card.md."""
