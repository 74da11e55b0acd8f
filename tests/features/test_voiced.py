import numpy as np
import pytest

from tests.features.signals import noise, tone, vowel
from timbrel.core import TimbrelError
from timbrel.core.features.voiced import voiced_part, voiced_segments


def test_a_vowel_gives_every_overlapping_segment():
    samples = np.float32(vowel(3520))
    expected = [samples[start : start + 640] for start in range(0, 2881, 320)]
    np.testing.assert_array_equal(voiced_segments(samples), expected)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(3520),
        np.full(3520, 0.1),
        noise(3520),
        noise(3520) + 5,
        tone(3000, 3520),
        vowel(639),
    ],
    ids=["silence", "dc", "hiss", "offset hiss", "whistle", "short"],
)
def test_nothing_else_is_voiced(samples):
    assert voiced_segments(samples).shape == (0, 640)


@pytest.mark.parametrize("gain", [1e-6, 1, 32768])
def test_a_faint_tail_is_dropped_at_any_gain(gain):
    samples = np.float32(gain * vowel(3520) * np.repeat([1, 0.02], [1600, 1920]))
    segments = voiced_segments(samples)
    np.testing.assert_array_equal(segments[:, 0], samples[[0, 320, 640, 960, 1280]])


def test_stereo_is_refused():
    with pytest.raises(TimbrelError, match="one channel"):
        voiced_segments(noise(3520, 2))


def test_the_voiced_part_leaves_out_pauses_and_hiss():
    first, second = np.float32(vowel(512)), np.float32(vowel(256, seed=1))
    samples = np.concatenate([first, np.zeros(128), first.std() * noise(384), second])
    np.testing.assert_array_equal(voiced_part(samples), np.concatenate([first, second]))
