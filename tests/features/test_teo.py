from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import find_peaks

from tests.features.signals import AWKWARD, noise, tone, vowel
from timbrel.core import teo
from timbrel.core.features.teo import BAND_EDGES_HZ


def slow_area(frame, low, high):
    time = np.arange(-160, 161) / 8000
    width = np.pi * (high - low) / np.sqrt(2 * np.log(2))
    gabor = np.exp(-((width * time) ** 2)) * np.cos(np.pi * (low + high) * time)
    band = np.convolve(frame - frame.mean(), gabor, "same")
    energy = band[1:-1] ** 2 - band[2:] * band[:-2]
    curve = np.correlate(energy, energy, "full")[len(energy) - 1 :] / (energy @ energy)
    peaks = [0, *find_peaks(curve)[0], len(curve) - 1]
    return 2 * np.maximum(curve, np.interp(range(len(curve)), peaks, curve[peaks])).mean()


def test_agrees_with_filtering_in_time():
    samples = vowel(900)
    expected = [slow_area(samples[300:], *band) for band in pairwise(BAND_EDGES_HZ)]
    np.testing.assert_allclose(teo(samples)[1], expected, atol=0.02)


def test_a_steady_tone_fills_its_band_and_noise_does_not():
    assert teo(tone(1000))[0, 7] == pytest.approx(1, abs=0.05)
    assert teo(noise(6000))[:, 7].mean() < 0.75


def test_frames_are_independent_of_each_other_and_of_gain():
    samples = vowel(6300)
    np.testing.assert_allclose(teo(samples)[15:], teo(100 * samples[4500:]), atol=1e-3)
    assert teo(samples[:599]).shape == (0, 16)


@pytest.mark.parametrize("name", AWKWARD)
def test_is_always_finite(name):
    assert np.isfinite(teo(AWKWARD[name])).all()
