"""Ensemble empirical mode decomposition (Vieira §2.1.1)."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32
from ..errors import TimbrelError
from .framing import checked_rows
from .sifting import sum_modes

Sifts = int | Literal["rilling"]
MAX_RILLING_SIFTS = 200


def eemd(
    segments: ArrayLike, trials: int = 100, noise: float = 0.01, modes: int = 6, sifts: Sifts = 10
) -> Float32:
    """Split segments (..., length) into modes (..., modes, length), the fastest first.

    Each of `trials` copies gets white noise of `noise` times the segment's standard deviation, and
    their modes are averaged; one trial without noise is plain EMD. `sifts` is the number of sifts
    for each mode, or "rilling" for Rilling's stopping rule.

    The noise is fixed, so a segment always gives the same modes. The segment's mean is in none of
    them, and modes past the last that it holds are zero.
    """
    unit, scale = standardize(segments)
    result = decompose(unit, trials, noise, modes, sifts)
    result *= scale[..., None]
    return result


def decompose(unit: Float32, trials: int, noise: float, modes: int, sifts: Sifts) -> Float32:
    """`eemd` of segments that are already standardized."""
    rilling = sifts == "rilling"
    limit = MAX_RILLING_SIFTS if rilling else sifts
    for name, value in (("trials", trials), ("modes", modes), ("sifts", limit)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise TimbrelError(f"{name} must be a whole number of at least 1, not {value!r}")
    if not 0 <= noise <= 1000:
        raise TimbrelError(f"noise must be from 0 to 1000 standard deviations, not {noise!r}")

    length = unit.shape[-1]
    rows = unit.reshape(-1, length)
    table = _noise_table(int(trials) if noise else 1, length, float(noise))
    sums = np.zeros((len(rows), modes, length), np.float32)
    sum_modes(rows, table, int(limit), rilling, sums)
    sums /= len(table)
    sums[~rows.any(axis=1)] = 0  # the noise alone would give silence some modes
    return sums.reshape(*unit.shape[:-1], modes, length)


def standardize(segments: ArrayLike) -> tuple[Float32, Float32]:
    """Segments with zero mean and unit variance (or all zero), and their standard deviations."""
    given = checked_rows(segments)
    samples = np.subtract(given, given[..., :1], dtype=np.float64)  # a constant becomes exactly 0
    samples -= samples.mean(axis=-1, keepdims=True)
    scale = np.sqrt(np.vecdot(samples, samples) / samples.shape[-1])[..., None]
    samples /= np.where(scale > 0, scale, 1)
    return samples.astype(np.float32), scale.astype(np.float32)


@lru_cache(maxsize=8)
def _noise_table(trials: int, length: int, level: float) -> Float32:
    """Rows in ± pairs, so that the noise itself cancels from the average."""
    # NumPy freezes RandomState's stream across releases, and trained models depend on it.
    half = level * np.random.RandomState(0).standard_normal(((trials + 1) // 2, length))
    return np.stack([half, -half], axis=1).reshape(-1, length)[:trials].astype(np.float32)
