import numpy as np
import pytest
import pywt

from tests.features.signals import AWKWARD, noise, vowel, vowels
from timbrel.core import TimbrelError, eemd, hhhc, ph
from timbrel.core.features.hurst import hurst

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def fractional_gaussian_noise(h, count, length):
    """Exact, by embedding its covariance in a circulant matrix."""
    lag = np.arange(length + 1.0)
    covariance = (np.abs(lag - 1) ** (2 * h) - 2 * lag ** (2 * h) + (lag + 1) ** (2 * h)) / 2
    spectrum = np.fft.rfft(np.concatenate([covariance, covariance[-2:0:-1]])).real
    return np.fft.irfft(np.sqrt(spectrum) * np.fft.rfft(noise(count, 2 * length)))[:, :length]


def slow_hurst(frame, scales, boundary):
    first, last = scales
    details = pywt.wavedec(np.float64(frame), "db6", boundary, last)[:0:-1][first - 1 :]
    variances = [np.log2(np.mean(detail**2)) for detail in details]
    weights = np.sqrt([len(detail) for detail in details])
    return (1 + np.polyfit(range(first, last + 1), variances, 1, w=weights)[0]) / 2


@pytest.mark.parametrize("h", [0.2, 0.35, 0.5, 0.7, 0.9])
def test_recovers_the_h_of_fractional_gaussian_noise(h):
    estimates = hurst(fractional_gaussian_noise(h, 20, 32768), (4, 9))
    assert estimates.mean() == pytest.approx(h, abs=0.04)
    assert estimates.std() < 0.04


@pytest.mark.parametrize(
    ("length", "scales", "boundary"),
    [
        (160, (1, 5), "periodization"),
        (160, (3, 8), "periodization"),
        (101, (1, 4), "periodization"),
        (160, (3, 12), "symmetric"),
        (7, (1, 3), "symmetric"),
    ],
)
def test_agrees_with_pywavelets(length, scales, boundary):
    frames = noise(19, length)
    expected = [slow_hurst(frame, scales, boundary) for frame in frames]
    np.testing.assert_allclose(hurst(frames, scales, boundary), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("scales", "boundary", "cause"),
    [
        ((3, 12), "periodization", "only 8 scales"),
        ((4, 4), "symmetric", "first < last"),
        ((1, 1000), "symmetric", "from 2 to"),
        ((1, 4), "zero", "boundary"),
    ],
)
def test_impossible_settings_are_named(scales, boundary, cause):
    with pytest.raises(TimbrelError, match=cause):
        hurst(noise(160), scales, boundary)


def test_hhhc_is_h_and_the_energy_share_of_each_frame_of_each_mode():
    segments = vowels(2)
    frames = eemd(segments, trials=4).reshape(2, 6, 4, 160).swapaxes(1, 2)
    energy = (frames**2).sum(axis=-1)
    features = hhhc(segments, trials=4, scales=(2, 5), energy_shares=True)
    assert features.dtype == np.float32
    expected = np.apply_along_axis(slow_hurst, -1, frames, (2, 5), "periodization")
    np.testing.assert_allclose(features[..., :6], expected, atol=1e-3)
    shares = energy / energy.sum(axis=-1, keepdims=True)
    np.testing.assert_allclose(np.exp(features[..., 6:]), shares, atol=1e-5)


@pytest.mark.parametrize("gain", [1e-20, 0.003, 32768])
def test_gain_does_not_matter(gain):
    settings = {"trials": 2, "energy_shares": True}
    np.testing.assert_allclose(
        hhhc(gain * vowels(3), **settings), hhhc(vowels(3), **settings), atol=0.01
    )
    np.testing.assert_allclose(ph(gain * vowel()), ph(vowel()), atol=0.01)


@pytest.mark.parametrize("level", [0, 0.01])
def test_hhhc_is_always_finite(level):
    features = hhhc(list(AWKWARD.values()), trials=2, noise=level, energy_shares=True)
    assert np.isfinite(features).all()
    np.testing.assert_allclose(features[:2, :, :6], 0.5, atol=1e-6)


def test_hhhc_takes_no_segments_but_not_part_of_a_frame():
    assert hhhc(np.empty((0, 640))).shape == (0, 4, 6)
    with pytest.raises(TimbrelError, match="multiple of 160"):
        hhhc(noise(1, 500))


def test_ph_is_h_of_the_frame_and_of_its_approximations():
    samples = vowel(560)
    features = ph(samples)
    assert features.shape == (3, 10)
    approximation = samples[80:480] - samples[80:480].mean()
    for column in range(10):
        expected = slow_hurst(approximation, (2, 12 - column), "symmetric")
        assert features[1, column] == pytest.approx(expected, abs=2e-3)
        approximation, _ = pywt.dwt(approximation, "db6", "symmetric")
    assert ph(samples[:399]).shape == (0, 10)
