"""TEO-CB-Auto-Env (Vieira §4.2.2, after Zhou, Hansen and Kaiser)."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32
from ..audio.pcm import SAMPLE_RATE
from ..compiled import compiled
from .eemd import standardize
from .framing import frames_of

FRAME = 600  # 75 ms
HOP = 300
# The edges of Zwicker's critical bands.
BAND_EDGES_HZ = (
    *(100, 200, 300, 400, 510, 630, 770, 920, 1080),
    *(1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700),
)
_FILTER_SIZE, _CORRELATION_SIZE = 768, 1200  # long enough not to wrap around
_BLOCK = 16


def _gabor_responses() -> Float32:
    """Gaussians that are 3 dB down at the edges of each band."""
    low, high = np.array([BAND_EDGES_HZ[:-1], BAND_EDGES_HZ[1:]])[..., None]
    hertz = np.fft.rfftfreq(_FILTER_SIZE, 1 / SAMPLE_RATE)
    offset = (2 * hertz - low - high) / (high - low)
    return np.asarray(2 ** -np.minimum(offset**2 / 2, 30), np.float32)


_RESPONSES = _gabor_responses()


def teo(samples: ArrayLike) -> Float32:
    """How steady the Teager energy of 16 critical bands is in each 75 ms frame: (frames, 16).

    Each value is the area under the envelope of that energy's normalised autocorrelation, scaled
    so that a steady tone gives about 1. Silence gives 0.
    """
    frames = frames_of(samples, FRAME, HOP)
    result = np.empty((len(frames), len(_RESPONSES)), np.float32)
    for start in range(0, len(frames), _BLOCK):
        block = slice(start, start + _BLOCK)
        spectra = np.fft.rfft(standardize(frames[block])[0], _FILTER_SIZE)
        bands = np.fft.irfft(spectra[:, None] * _RESPONSES)[..., :FRAME]
        energy = bands[..., 1:-1] ** 2 - bands[..., 2:] * bands[..., :-2]
        energy /= np.abs(energy).max(axis=-1, keepdims=True) + np.float32(1e-30)
        transform = np.fft.rfft(energy, _CORRELATION_SIZE)
        correlation = np.fft.irfft(transform * transform.conj())[..., : energy.shape[-1]]
        _envelope_areas(np.ascontiguousarray(correlation), result[block])
    return result


@compiled
def _envelope_areas(correlation: Float32, areas: Float32) -> None:
    """Straight lines join the peaks; where the curve lies above them, it is its own envelope."""
    lags = correlation.shape[2]
    for frame in range(areas.shape[0]):
        for band in range(areas.shape[1]):
            curve = correlation[frame, band]
            area, peak = 0.0, 0
            for lag in range(1, lags):
                if lag == lags - 1 or curve[lag - 1] < curve[lag] >= curve[lag + 1]:
                    slope = (curve[lag] - curve[peak]) / (lag - peak)
                    for between in range(peak, lag):
                        area += max(curve[between], curve[peak] + slope * (between - peak))
                    peak = lag
            areas[frame, band] = 2 * area / (lags * curve[0]) if curve[0] > 0 else 0
