"""Hilbert-Huang-Hurst coefficients (Vieira §2.1.3)."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32
from ..errors import AudioError
from .eemd import Sifts, decompose, standardize
from .hurst import Boundary, Scales, fit_hurst, log_variances

FRAME = 160  # 20 ms
MODES = 6
_LEAST_SHARE = 1e-6


def hhhc(
    segments: ArrayLike,
    *,
    trials: int = 100,
    noise: float = 0.01,
    sifts: Sifts = 10,
    scales: Scales = (1, 5),
    boundary: Boundary = "periodization",
    energy_shares: bool = False,
) -> Float32:
    """H of six EEMD modes in each 20 ms frame: (n, 640) -> (n, 4, 6).

    Segments may be any whole number of frames long. `energy_shares` appends the natural log of
    each mode's share of the frame's energy, which makes 12 columns. The result does not depend on
    gain, and is always finite.
    """
    unit, _ = standardize(segments)
    frames = mode_frames(decompose(unit, trials, noise, MODES, sifts))
    columns = [fit_hurst(log_variances(frames, scales[1], boundary), FRAME, scales, boundary)]
    if energy_shares:
        columns.append(log_energy_shares(frames))
    return np.ascontiguousarray(np.concatenate(columns, axis=-2).swapaxes(-1, -2))


def mode_frames(modes: Float32) -> Float32:
    """(..., modes, length) -> (..., modes, frames, 160)."""
    count, left_over = divmod(modes.shape[-1], FRAME)
    if left_over:
        raise AudioError(f"segments must be a multiple of {FRAME} samples, not {modes.shape[-1]}")
    return modes.reshape(*modes.shape[:-1], count, FRAME)


def log_energy_shares(frames: Float32) -> Float32:
    """(..., modes, frames, 160) -> (..., modes, frames)."""
    energy = np.vecdot(frames, frames) + np.float32(1e-20)
    return np.asarray(np.log(energy / energy.sum(axis=-2, keepdims=True) + _LEAST_SHARE))
