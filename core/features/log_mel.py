"""Whisper's log-mel input, made from 8 kHz audio and freed of the recording level."""

import numpy as np

from ..arrays import Float32
from .mel import power_spectra, triangular_filters

FRAME, SHIFT = 200, 80  # 25 ms every 10 ms: at 8 kHz the bins land on Whisper's 40 Hz grid
BANDS = 62  # of Whisper's 80, those that lie below 4 kHz
RANGE_DECADES = 6.0  # deeper than this below the peak is the line's noise, not the voice
PEAK = 1.0  # where ordinary speech peaks on Whisper's scale
FLOOR = PEAK - RANGE_DECADES / 4


def _whisper_filters() -> Float32:
    """Slaney's mel scale up to 8 kHz (linear below 1 kHz), with filters of equal area."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / log_step, 82)[: BANDS + 2]
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    heights: Float32 = (2 / (edges[2:] - edges[:-2])).astype(np.float32)
    return triangular_filters(edges, FRAME) * heights


_FILTERS = _whisper_filters()
_HANN = np.hanning(FRAME + 1)[:-1].astype(np.float32)


def log_mel(samples: Float32) -> Float32:
    """(frames, BANDS), scaled so that the loudest point is `PEAK`."""
    energies = power_spectra(samples, _HANN, SHIFT, FRAME) @ _FILTERS
    relative = np.maximum(energies / (energies.max() + 1e-20), 10**-RANGE_DECADES)
    scaled: Float32 = np.log10(relative) / 4 + PEAK
    return scaled
