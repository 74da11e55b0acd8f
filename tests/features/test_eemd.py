from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PyEMD import EMD

from tests.features import slow_emd
from tests.features.signals import AWKWARD, noise, tone, vowel, vowels
from timbrel.core import TimbrelError, eemd


def plain(signal, **settings):
    return eemd(signal, trials=1, noise=0, **settings)


@pytest.mark.parametrize("length", [5, 17, 64, 65, 66, 128, 640, 1001])
def test_agrees_with_the_slow_sifter(length):
    signals = np.array([vowel(length, seed) for seed in range(3)] + list(noise(2, length)))
    for signal, modes in zip(signals, plain(signals), strict=True):
        expected = slow_emd.emd(signal - signal.mean())
        np.testing.assert_allclose(modes, expected, atol=1e-4 * signal.std())


def test_rillings_rule_agrees_with_the_slow_sifter():
    signals = vowels(5)
    for signal, modes in zip(signals, plain(signals, sifts="rilling"), strict=True):
        expected = slow_emd.emd(signal - signal.mean(), sifts=200, rilling=True)
        np.testing.assert_allclose(modes, expected, atol=1e-3 * signal.std())


def test_the_ensemble_is_the_mean_of_noisy_copies():
    signal = vowel()
    half = 0.2 * signal.std() * np.random.RandomState(0).standard_normal((2, 640))
    copies = signal - signal.mean() + np.concatenate([half, -half])
    expected = np.mean([slow_emd.emd(copy) for copy in copies], axis=0)
    np.testing.assert_allclose(eemd(signal, 4, 0.2), expected, atol=1e-3 * signal.std())


def test_agrees_with_pyemd_away_from_the_ends():
    signal = vowel(3000)
    signal -= signal.mean()
    expected = EMD(FIXE=10).emd(signal, max_imf=2)[:2]
    middle = slice(1000, 2000)
    ours = plain(signal, modes=2)
    np.testing.assert_allclose(ours[:, middle], expected[:, middle], atol=1e-3 * signal.std())


def test_separates_two_tones_right_up_to_the_ends():
    fast, slow = tone(500), tone(62.5)
    error = np.abs(plain(fast + slow)[:2] - [fast, slow])
    assert error[0, 60:-60].max() < 0.03
    assert error.max() < 0.6


@pytest.mark.parametrize("sifts", [10, "rilling"])
@pytest.mark.parametrize("trials", [1, 2, 5, 18])
def test_a_segment_does_not_depend_on_its_batch(trials, sifts):
    batch = np.concatenate([vowels(10), list(AWKWARD.values())])
    alone = [eemd(segment, trials, sifts=sifts) for segment in batch]
    np.testing.assert_array_equal(eemd(batch, trials, sifts=sifts), alone)


def test_threads_get_the_same_result():
    batch = vowels(4)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(eemd, batch)), eemd(batch))


@pytest.mark.parametrize("settings", [{}, {"trials": 1, "noise": 0}, {"sifts": "rilling"}])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_signals_give_six_bounded_modes(name, settings):
    modes = eemd(AWKWARD[name][None], **settings)
    assert modes.shape == (1, 6, 640)
    assert modes.dtype == np.float32
    assert np.abs(modes).max() <= 3 * np.ptp(AWKWARD[name])


def test_enough_modes_add_up_to_the_signal():
    signal = vowel() + 3
    np.testing.assert_allclose(eemd(signal, 8, modes=14).sum(0), signal - signal.mean(), atol=1e-5)


@pytest.mark.parametrize("shape", [(0, 640), (1,), (2,), (3, 3), (2, 3, 100)])
def test_any_shape_and_memory_order(shape):
    signals = noise(*shape)
    modes = eemd(np.asfortranarray(signals), 2)
    assert modes.shape == (*shape[:-1], 6, shape[-1])
    np.testing.assert_array_equal(modes, eemd(signals, 2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"segments": [1, np.nan, 2]}, "NaN"),
        ({"segments": []}, "last axis"),
        ({"trials": 0}, "trials"),
        ({"modes": 1.5}, "modes"),
        ({"sifts": "many"}, "sifts"),
        ({"noise": np.nan}, "noise"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(TimbrelError, match=cause):
        eemd(**{"segments": vowel(), **arguments})
