"""Pitch, breathiness and spectral balance: how a voice is used, with little of what it says."""

import numpy as np

from ..arrays import Float32
from ..audio.pcm import SAMPLE_RATE
from .framing import frames_of
from .mel import power_spectra, triangular_filters

FRAME, SHIFT = 384, 160  # 48 ms resolve the harmonics of a deep voice
COLUMNS = 18
LOWEST_HZ, PER_OCTAVE = 55, 48
MIDDLE_OCTAVES = 1.7  # 179 Hz

_SIZE = 512
_TAPER = np.hanning(FRAME + 2)[1:-1].astype(np.float32)
_BINS_HZ = np.fft.rfftfreq(_SIZE, 1 / SAMPLE_RATE)
_RANGE_DECADES = 4.0

_PITCHES_HZ = LOWEST_HZ * 2 ** (np.arange(3.5 * PER_OCTAVE) / PER_OCTAVE)
_COMBS = np.cos(2 * np.pi * _BINS_HZ[:, None] / _PITCHES_HZ).astype(np.float32)
# Higher harmonics smear as the pitch moves, so they count less.
_TRUST = np.interp(_BINS_HZ, [0, 60, 1000, 2000, 4000], [0, 1, 1, 0.4, 0.1]).astype(np.float32)
_CONTINUITY = 0.4  # how much the frame before speaks for a pitch near its own

_KNOTS = triangular_filters(np.arange(-400.0, 4401, 400), _SIZE)
_KNOT_MEANS = _KNOTS / _KNOTS.sum(axis=0)
_WIDE_BANDS = triangular_filters(np.array([0, 400, 1000, 1800, 2800, 4000.0]), _SIZE)
_WIDE_BAND_MEANS = _WIDE_BANDS / _WIDE_BANDS.sum(axis=0)
_BANDS = triangular_filters(
    np.array([0, 200, 400, 700, 1100, 1600, 2200, 2900, 3500, 4000.0]), _SIZE
)


def prosody(samples: Float32, count: int) -> Float32:
    """(count, COLUMNS) for the last `count` frames, whatever the gain; all about as large as 1.

    The columns are voicing, pitch, its slope, periodicity, energy below the peak of all the
    `samples`, its slope, the depth between harmonics in 4 bands, and 8 bands' shares of energy.
    """
    frames = frames_of(samples, FRAME, SHIFT)
    peak = np.vecdot(frames, frames).max() * _SIZE / 2 * 3 / 8  # as a tapered spectrum has it
    latest = samples[-(count * SHIFT + FRAME) :] / np.sqrt(peak + 1e-20)
    power = power_spectra(latest, _TAPER, SHIFT, _SIZE) + np.float32(1e-8)
    magnitude = np.sqrt(power)
    envelope = magnitude @ _KNOT_MEANS @ _KNOTS.T
    ripple = magnitude / envelope
    octaves, periodicity = _pitch(ripple, envelope)

    total = power.sum(axis=1, keepdims=True)
    energy = np.maximum(np.log10(total[:, 0]), -_RANGE_DECADES)
    voicing = _fraction(5 * periodicity - 0.6) * _fraction(energy + (_RANGE_DECADES - 0.5))
    glide = octaves[1:] - octaves[:-1]
    unbroken = voicing[1:] * voicing[:-1] * (np.abs(glide) < 0.3)

    columns = np.empty((count, COLUMNS), np.float32)
    columns[:, 0] = voicing[1:]
    columns[:, 1] = 1.5 * voicing[1:] * (octaves[1:] - MIDDLE_OCTAVES)
    columns[:, 2] = 2 * unbroken * np.tanh(12 * glide)
    columns[:, 3] = 3 * periodicity[1:]
    columns[:, 4] = energy[1:] + 1
    columns[:, 5] = 3 * np.tanh(0.6 * (energy[1:] - energy[:-1]))
    columns[:, 6:10] = -5 * (np.log(ripple[1:]) @ _WIDE_BAND_MEANS) - 1.25
    columns[:, 10:] = np.maximum(np.log10(power[1:] @ _BANDS / total[1:]), -_RANGE_DECADES) + 1.5
    return columns


def _fraction(values: Float32) -> Float32:
    return np.minimum(np.maximum(values, 0), 1)


def _pitch(ripple: Float32, envelope: Float32) -> tuple[Float32, Float32]:
    """Octaves above `LOWEST_HZ` of the comb that best fits each frame's ripple, and how well."""
    trust = np.sqrt(envelope) * _TRUST
    fits = ((ripple - 1) * trust) @ _COMBS / trust.sum(axis=1, keepdims=True)
    nearby = np.maximum(np.maximum(fits[:-1, :-4], fits[:-1, 4:]), fits[:-1, 2:-2])
    support = fits[:, 2:-2].copy()
    support[1:] += _CONTINUITY * nearby
    best = support.argmax(axis=1) + 2
    below, fit, above = fits[np.arange(len(best)), best + np.array([[-1], [0], [1]])]
    offset = (below - above) / np.minimum(2 * (below + above) - 4 * fit, -1e-6)  # of the parabola
    return (best.astype(np.float32) + _fraction(offset + 0.5) - 0.5) / PER_OCTAVE, fit
