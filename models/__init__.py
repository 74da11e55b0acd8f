"""Model bundles: load, save, train and evaluate."""
