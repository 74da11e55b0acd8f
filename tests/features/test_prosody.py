import numpy as np
import pytest
from scipy import signal

from timbrel.core.features.prosody import LOWEST_HZ, MIDDLE_OCTAVES, prosody
from timbrel.models.telephone import through_codec

TIME = np.arange(6400) / 8000
VOICING, PITCH, SLOPE, PERIODICITY, ENERGY = range(5)


def vowel(hertz):
    """Harmonics of a pitch, which may move, through two formants."""
    phase = 2 * np.pi * np.cumsum(hertz + 0 * TIME) / 8000
    source = sum(np.sin(k * phase) / k for k in range(1, int(3800 / np.max(hertz))))
    formants = (signal.lfilter(*signal.iirpeak(f, 4, 8000), source) for f in (600, 1400))
    return (0.3 * sum(formants)).astype("f4")


def pitch_hz(rows):
    return LOWEST_HZ * 2 ** (rows[:, PITCH] / 1.5 / rows[:, VOICING] + MIDDLE_OCTAVES)


@pytest.mark.parametrize("hertz", [80, 113, 160, 227, 330, 480])
def test_the_pitch_is_found_even_where_a_line_has_cut_its_fundamental(hertz):
    band = signal.butter(6, (300, 3400), "bandpass", fs=8000, output="sos")
    line = through_codec(signal.sosfilt(band, vowel(hertz)).astype("f4"), "mulaw")
    for samples in (vowel(hertz), line):
        np.testing.assert_allclose(pitch_hz(prosody(samples, 20)), hertz, rtol=0.015)


def test_the_slope_tells_a_rise_from_a_fall():
    rising, falling = (prosody(vowel(180 * 2 ** (way * TIME)), 20)[:, SLOPE] for way in (1, -1))
    expected = 2 * np.tanh(12 * 0.02)  # an octave a second, over 20 ms
    assert rising.mean() == pytest.approx(expected, rel=0.1)
    assert falling.mean() == pytest.approx(-expected, rel=0.1)


def test_breath_lowers_periodicity_and_noise_is_unvoiced():
    noise = np.random.default_rng(0).standard_normal(len(TIME)).astype("f4")
    clear, breathy, hiss = (prosody(x, 20) for x in (vowel(150), vowel(150) + noise / 20, noise))
    assert clear[:, PERIODICITY].min() > breathy[:, PERIODICITY].max()
    assert hiss[:, VOICING].mean() < 0.15 < 0.9 < clear[:, VOICING].mean()


def test_energy_is_measured_from_the_peak_whatever_the_gain():
    fading = vowel(150) * np.where(TIME < 0.3, 1, 0.1).astype("f4")
    rows = prosody(fading, 20)
    np.testing.assert_allclose(rows[:, ENERGY], 1 - 2, atol=0.05)
    np.testing.assert_allclose(prosody(fading / 300, 20), rows, atol=0.01)


def test_silence_gives_numbers():
    rows = prosody(np.zeros(6400, "f4"), 22)
    assert np.isfinite(rows).all()
    assert not rows[:, VOICING].any()
