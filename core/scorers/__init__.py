"""From steps of speech to calibrated scores."""
