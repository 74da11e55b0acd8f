"""Seeded test signals at 8 kHz."""

import numpy as np
from scipy.signal import lfilter


def tone(hertz, length=640, phase=0.3):
    return np.sin(2 * np.pi * hertz * np.arange(length) / 8000 + phase)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def vowel(length=640, seed=0):
    """Pulses and a little breath through two resonances."""
    signal = (np.arange(length + 200) % (50 + seed) == 0) + 0.02 * noise(length + 200, seed=seed)
    for hertz in (600, 1400):
        signal = lfilter([1], [1, -1.9 * np.cos(2 * np.pi * hertz / 8000), 0.9025], signal)
    return signal[200:] / 10


def vowels(count):
    return np.array([vowel(seed=seed) for seed in range(count)])


AWKWARD = {
    "zeros": np.zeros(640),
    "dc": np.full(640, 0.1),
    "tone": tone(440),
    "square": np.clip(50 * tone(200), -1, 1),
    "nyquist": np.resize([1.0, -1.0], 640),
    "ramp": np.linspace(-1, 1, 640),
    "click": np.eye(640)[320],
    "huge": 1e30 * vowel(),
    "tiny": 1e-30 * vowel(),
}
