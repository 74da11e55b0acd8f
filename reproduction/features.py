"""Vieira's features for 800 ms spans, as (spans, frames, dimensions)."""

from dataclasses import dataclass

import numpy as np

from timbrel.core.arrays import Float32
from timbrel.core.features import hhhc, voiced
from timbrel.core.features.eemd import Sifts, eemd, standardize
from timbrel.core.features.framing import frames_of
from timbrel.core.features.hurst import Boundary, Scales, fit_hurst, log_variances

from .cache import Cache
from .speech import Speech

_LEVELS: dict[Boundary, int] = {"periodization": 8, "symmetric": 12}


@dataclass(frozen=True)
class Modes:
    """What HHHC needs from an EEMD, so that each reading of the estimator reuses one."""

    table: Float32  # (spans, frames, modes, periodic variances + mirrored variances + share)

    @classmethod
    def of(
        cls, spans: Speech, cache: Cache, trials: int = 100, noise: float = 0.01, sifts: Sifts = 10
    ) -> "Modes":
        return cls(cache.rows(mode_table, spans.audio, trials=trials, noise=noise, sifts=sifts))

    def hurst(self, scales: Scales = (3, 12), boundary: Boundary = "symmetric") -> Float32:
        """HHHC. The defaults are the paper's "3-12 scales", taken literally."""
        skipped = _LEVELS["periodization"] if boundary == "symmetric" else 0
        return fit_hurst(self.table[..., skipped:].astype(float), hhhc.FRAME, scales, boundary)

    def energy_shares(self) -> Float32:
        return self.table[..., -1]


def mode_table(samples: Float32, trials: int, noise: float, sifts: Sifts) -> Float32:
    segments, _ = standardize(frames_of(samples, voiced.SEGMENT, voiced.SEGMENT_HOP))
    frames = hhhc.mode_frames(eemd(segments, trials, noise, hhhc.MODES, sifts))
    columns = [log_variances(frames, levels, boundary) for boundary, levels in _LEVELS.items()]
    table = np.concatenate([*columns, hhhc.log_energy_shares(frames)[..., None]], axis=-1)
    in_order = np.argsort(_frame_times(len(segments)), kind="stable")
    return np.asarray(table.swapaxes(1, 2).reshape(-1, hhhc.MODES, table.shape[-1])[in_order])


def _frame_times(segments: int) -> np.ndarray:
    starts = np.arange(segments)[:, None] * voiced.SEGMENT_HOP
    return np.ravel(starts + np.arange(0, voiced.SEGMENT, hhhc.FRAME))


def fuse(first: Float32, second: Float32) -> Float32:
    """Beside each frame of `first`, the frame of `second` that is nearest in time."""
    nearest = (np.arange(first.shape[1]) + 0.5) * second.shape[1] / first.shape[1]
    return np.concatenate([first, second[:, nearest.astype(int)]], axis=-1)
