"""What the mel features share: framed power spectra and triangular filters."""

import numpy as np

from ..arrays import Float32, Float64
from ..audio.pcm import SAMPLE_RATE
from .framing import frames_of


def power_spectra(samples: Float32, taper: Float32, shift: int, size: int) -> Float32:
    """(frames, size / 2 + 1) for each whole frame as long as `taper`, `shift` samples apart."""
    spectra = np.fft.rfft(frames_of(samples, len(taper), shift) * taper, size)
    return np.asarray(spectra.real**2 + spectra.imag**2, np.float32)


def triangular_filters(edges_hz: Float64, size: int) -> Float32:
    """(bins, filters): filter i rises from edge i to 1 at edge i + 1, and ends at edge i + 2."""
    bins_hz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    triangles = [
        np.interp(bins_hz, edges_hz[i : i + 3], [0, 1, 0]) for i in range(len(edges_hz) - 2)
    ]
    return np.stack(triangles, axis=1).astype(np.float32)
