"""The wavelet estimator of the Hurst exponent (Vieira §2.1.2, after Veitch and Abry)."""

from functools import lru_cache
from typing import Literal, get_args

import numpy as np
import pywt
from numpy.typing import ArrayLike

from ..arrays import Float32, Float64, Ints
from ..compiled import compiled
from ..errors import TimbrelError
from .framing import checked_rows
from .lanes import WIDTH, floats, load, store

Boundary = Literal["periodization", "symmetric"]
Scales = tuple[int, int]
MAX_SCALE = 32

_FILTERS = np.array(pywt.Wavelet("db6").filter_bank[:2], np.float32)[:, ::-1].copy()
_TAPS = _FILTERS.shape[1]


def hurst(
    frames: ArrayLike, scales: Scales = (1, 5), boundary: Boundary = "periodization"
) -> Float32:
    """H of each frame: (..., length) -> (...).

    The slope of log2 detail variance over `scales` (first and last, from 1) is 2H - 1. H is not
    clipped: a narrow-band frame lies outside (0, 1). Silence gives 0.5.
    """
    rows = checked_rows(frames)
    variances = log_variances(rows, scales[1], boundary)
    return fit_hurst(variances, rows.shape[-1], scales, boundary)


def log_variances(frames: Float32, levels: int, boundary: Boundary) -> Float64:
    """log2 of the mean squared detail coefficient at scales 1 to `levels`: (..., levels)."""
    sizes, sources = _plan(frames.shape[-1], levels, boundary)
    rows = frames.reshape(-1, frames.shape[-1])
    power = np.empty((len(rows), levels))
    _detail_power(rows, _FILTERS, sizes, sources, power)
    return np.log2(power, out=power).reshape(*frames.shape[:-1], levels)


def fit_hurst(variances: Float64, length: int, scales: Scales, boundary: Boundary) -> Float32:
    """H from the `log_variances` of frames of `length` samples."""
    first, last = scales
    weights = _slope_weights(length, first, last, boundary)
    slope = np.vecdot(variances[..., first - 1 : last], weights)
    return np.asarray((1 + slope) / 2, np.float32)


@lru_cache(maxsize=64)
def _slope_weights(length: int, first: int, last: int, boundary: Boundary) -> Float64:
    """Least squares, with each scale weighted by its number of coefficients."""
    if not 1 <= first < last:
        raise TimbrelError(f"scales must be (first, last) with 1 <= first < last: {first, last}")
    counts = _plan(length, last, boundary)[0][first - 1 :]
    scale = np.arange(first, last + 1)
    centred = scale - np.average(scale, weights=counts)
    return np.asarray(counts * centred / (counts @ centred**2))


@lru_cache(maxsize=64)
def _plan(length: int, levels: int, boundary: Boundary) -> tuple[Ints, Ints]:
    """Each level's number of coefficients, and which samples make up its extended input."""
    if boundary not in get_args(Boundary):
        raise TimbrelError(f"boundary must be one of {get_args(Boundary)}, not {boundary!r}")
    if not 2 <= levels <= MAX_SCALE:
        raise TimbrelError(f"the last of the scales must be from 2 to {MAX_SCALE}, not {levels}")
    sizes, sources = [], []
    for level in range(levels):
        if length < 2:
            raise TimbrelError(f"these frames have only {level} scales with {boundary}")
        margin = _TAPS // 2 - 1 if boundary == "periodization" else _TAPS - 2
        size = pywt.dwt_coeff_len(length, _TAPS, boundary)
        extended = pywt.pad(np.arange(length), (margin, _TAPS), boundary)
        sizes.append(size)
        sources.append(extended[: 2 * size + _TAPS - 2])
        length = size
    return np.array(sizes, np.intp), np.concatenate(sources).astype(np.intp)


@compiled
def _detail_power(
    frames: Float32, filters: Float32, sizes: Ints, sources: Ints, power: Float64
) -> None:
    """Mallat's pyramid, one frame in each lane."""
    count, length = frames.shape
    smooth = np.zeros((length + _TAPS, WIDTH), np.float32)
    extended = np.zeros((length + 3 * _TAPS, WIDTH), np.float32)
    totals = np.zeros((len(sizes), WIDTH), np.float32)
    for first in range(0, count, WIDTH):
        lanes = min(WIDTH, count - first)
        for lane in range(lanes):
            frame = frames[first + lane]
            for at in range(length):
                smooth[at, lane] = frame[at]
        used = 0
        for level in range(len(sizes)):
            for at in range(2 * sizes[level] + _TAPS - 2):
                store(extended, (at, 0), load(smooth, (sources[used], 0)))
                used += 1
            total = floats(0)
            for at in range(sizes[level]):
                low = high = floats(0)
                for tap in range(_TAPS):
                    sample = load(extended, (2 * at + tap, 0))
                    low = low + sample * filters[0, tap]
                    high = high + sample * filters[1, tap]
                store(smooth, (at, 0), low)
                total = total + high * high
            store(totals, (level, 0), total / sizes[level])
        for lane in range(lanes):
            # Rounding noise starts here; a relative floor keeps H independent of gain.
            floor = 1e-300
            for level in range(len(sizes)):
                floor += 1e-14 * totals[level, lane]
            for level in range(len(sizes)):
                power[first + lane, level] = totals[level, lane] + floor
