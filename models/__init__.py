"""Model bundles: load, save, train and evaluate."""

from .catalog import DEFAULT_MODEL, ModelInfo, available, describe, load

__all__ = ["DEFAULT_MODEL", "ModelInfo", "available", "describe", "load"]
