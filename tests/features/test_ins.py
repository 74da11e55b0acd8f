import numpy as np
import pytest
from scipy.signal import chirp, lfilter

from tests.features.signals import AWKWARD, noise, vowel
from timbrel.core import TimbrelError, eemd, ins
from timbrel.core.features.ins import ins_features, stationarity_test
from timbrel.core.features.multitaper import hermite_tapers, positions


def slow_spread(signal, window, size):
    """Equations 4 and 5, with each spectrum taken straight from the Fourier sum."""
    frames = np.array([signal[start : start + window] for start in positions(len(signal), window)])
    waves = np.exp(-2j * np.pi * np.outer(np.arange(window), np.arange(size // 2 + 1)) / size)
    spectra = np.mean([np.abs(frames * h @ waves) ** 2 for h in hermite_tapers(window).T], axis=0)
    average = spectra.mean(axis=0)
    p, q = spectra / spectra.sum(axis=1, keepdims=True), average / average.sum()
    kullback_leibler = (p * np.log(p / q) + q * np.log(q / p)).sum(axis=1)
    return np.var(kullback_leibler * (1 + np.abs(np.log(spectra / average)).mean(axis=1)))


@pytest.mark.parametrize(("window", "size"), [(10, 8), (70, 16), (500, 128)])
def test_agrees_with_the_equations(window, size):
    signal = vowel(1001) * np.linspace(0.2, 1, 1001)
    signal -= signal.mean()
    angles = np.random.RandomState(0).uniform(0, 2 * np.pi, (21, 501))[1:]
    surrogates = np.fft.irfft(np.fft.rfft(signal) * np.exp(1j * angles), 1001)
    null = np.mean([slow_spread(surrogate, window, size) for surrogate in surrogates])
    expected = np.sqrt(slow_spread(signal, window, size) / null)
    assert ins(signal, [window / 1001], 20)[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("poles", [[1], [1, -1.2, 0.7]], ids=["white", "resonant"])
def test_stationary_noise_passes_about_95_percent_of_the_time(poles):
    index, threshold = stationarity_test(lfilter([1], poles, noise(80, 6600))[:, 200:])
    assert 0.91 < np.mean(index <= threshold) < 0.98
    assert np.median(index) == pytest.approx(1, abs=0.1)


def test_a_chirp_fails_at_every_scale():
    index, threshold = stationarity_test(chirp(np.arange(6400) / 8000, 200, 0.8, 3000))
    assert (index > threshold).all()
    assert index.max() > 50


def test_features_are_the_log_ins_of_each_mode_for_each_800_ms():
    samples = vowel(13000)
    features = ins_features(samples, trials=2)
    assert features.shape == (2, 60)
    expected = np.log(ins(eemd(samples[6400:12800], trials=2))).ravel()
    np.testing.assert_allclose(features[1], expected, atol=0.02)
    assert ins_features(samples[:6399]).shape == (0, 60)


@pytest.mark.parametrize("name", AWKWARD)
def test_features_are_always_finite(name):
    assert np.isfinite(ins_features(np.resize(AWKWARD[name], 6400), trials=1, noise=0)).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scales": [0.001]}, "window"),
        ({"scales": [1]}, "window"),
        ({"surrogates": 1}, "surrogates"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(TimbrelError, match=cause):
        stationarity_test(noise(6400), **arguments)
