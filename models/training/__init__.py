"""Training a bundle from labelled clips."""
