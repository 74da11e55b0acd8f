"""Checking samples and cutting them into frames."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32
from ..errors import AudioError


def checked_rows(rows: ArrayLike) -> Float32:
    """Finite samples (..., length), as the kernels take them."""
    samples = _finite(rows)
    if samples.ndim == 0 or samples.shape[-1] == 0:
        raise AudioError(f"expected samples along the last axis, got shape {samples.shape}")
    return samples


def frames_of(samples: ArrayLike, length: int, hop: int) -> Float32:
    """Every whole frame of one channel, as a read-only view (frames, length)."""
    signal = _finite(samples)
    if signal.ndim != 1:
        raise AudioError(f"expected one channel of samples, got shape {signal.shape}")
    count = max(0, (len(signal) - length) // hop + 1)
    strides = (hop * signal.itemsize, signal.itemsize)
    return np.lib.stride_tricks.as_strided(signal, (count, length), strides, writeable=False)


def _finite(values: ArrayLike) -> Float32:
    samples = np.asarray(values, np.float32, order="C")
    if not np.isfinite(samples).all():
        raise AudioError("the samples contain NaN or infinity")
    return samples
