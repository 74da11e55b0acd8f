"""Audio, features, classifiers and the streaming recognizer."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import TimbrelError

if TYPE_CHECKING:
    from .classifiers.alpha_gmm import AlphaGMM
    from .features.eemd import eemd
    from .features.hhhc import hhhc
    from .features.ins import ins
    from .features.mfcc import mfcc
    from .features.ph import ph
    from .features.teo import teo
    from .recognizer import Recognizer
    from .stream import Stream

# ONNX Runtime reads this as it loads. Otherwise it keeps a device id, and reports its use.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "AlphaGMM",
    "Recognizer",
    "Stream",
    "TimbrelError",
    "eemd",
    "hhhc",
    "ins",
    "mfcc",
    "ph",
    "teo",
]
_MODULES = {"AlphaGMM": ".classifiers.alpha_gmm", "Recognizer": ".recognizer", "Stream": ".stream"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the client and `--help` load neither Numba nor scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, f".features.{name}"), __name__), name)
