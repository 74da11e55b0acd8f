"""Mel-frequency cepstral coefficients. The defaults are Trabelsi's (§III.B, "Data5")."""

from functools import cache

import numpy as np
from pydantic import Field

from ..arrays import Float32
from ..audio.pcm import SAMPLE_RATE
from ..validation import Strict
from .mel import power_spectra, triangular_filters

FILTERS = 24
DELTA_REACH = 2  # frames on each side
_RANGE = 1e-8  # relative to the peak, so that digital silence has a finite logarithm at any gain


class MfccSettings(Strict):
    """A row holds the cepstra from c1 and the log energy, then their Δ, then their ΔΔ.

    The energy is relative to the loudest frame, so that no column depends on the recording's
    gain, unless `loudness` asks for it as recorded.
    """

    frame_ms: int = Field(16, ge=8, le=32)
    shift_ms: int = Field(8, ge=4, le=25)
    pre_emphasis: float = Field(0.95, ge=0, le=1)
    low_hz: float = Field(0, ge=0, le=SAMPLE_RATE / 2)
    high_hz: float = Field(3400, gt=0, le=SAMPLE_RATE / 2)
    cepstra: int = Field(12, ge=1, lt=FILTERS)
    energy: bool = True
    loudness: bool = False
    derivatives: int = Field(2, ge=0, le=2)


TRABELSI_MFCC = MfccSettings()
VIEIRA_MFCC = MfccSettings(frame_ms=25, shift_ms=10, high_hz=4000, energy=False, derivatives=0)


@cache
def _transforms(settings: MfccSettings) -> tuple[Float32, int, Float32, Float32]:
    """The taper, the FFT size, the mel filters and the cosine transform."""
    low, high = (1127 * np.log1p(hz / 700) for hz in (settings.low_hz, settings.high_hz))
    edges = 700 * np.expm1(np.linspace(low, high, FILTERS + 2) / 1127)
    size = 256
    while SAMPLE_RATE / size > edges[1] - edges[0] > 1:  # no filter may fall between two bins
        size *= 2
    angles = np.outer(np.arange(FILTERS) + 0.5, np.arange(1, settings.cepstra + 1))
    cosines = np.sqrt(2 / FILTERS) * np.cos(np.pi / FILTERS * angles)
    taper = np.hamming(settings.frame_ms * SAMPLE_RATE // 1000).astype(np.float32)
    return taper, size, triangular_filters(edges, size), cosines.astype(np.float32)


def _delta(frames: Float32) -> Float32:
    """The regression slope over five frames, with the first and last frame repeated."""
    padded = np.concatenate((frames[:1], frames[:1], frames, frames[-1:], frames[-1:]))
    slope: Float32 = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
    return slope


def mfcc(samples: Float32, settings: MfccSettings = TRABELSI_MFCC) -> Float32:
    """(frames, dimensions) for mono 8 kHz samples."""
    taper, size, filters, cosines = _transforms(settings)
    emphasised = np.array(samples, np.float32)
    emphasised[1:] -= settings.pre_emphasis * emphasised[:-1]
    power = power_spectra(emphasised, taper, settings.shift_ms * SAMPLE_RATE // 1000, size)
    energy = power.sum(axis=1, keepdims=True)
    peak = energy.max(initial=1e-20)
    static = np.log(power @ filters / peak + _RANGE) @ cosines
    if settings.energy:
        level = np.log(peak) * settings.loudness
        static = np.concatenate((static, np.log(energy / peak + _RANGE) + level), axis=1)
    columns = [static]
    for _ in range(settings.derivatives):
        columns.append(_delta(columns[-1]))
    return np.concatenate(columns, axis=1)
