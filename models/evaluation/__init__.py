"""Measuring models on speakers that they have not heard."""
