import numpy as np
import pytest

from tests.resources import ROOT
from timbrel.core.audio.files import read_audio
from timbrel.models import telephone


@pytest.fixture(scope="module")
def speech():
    return read_audio(ROOT / "app/console/static/sample.ogg")[:32_000, 0]


def snr_db(clean, heard):
    return 10 * np.log10(np.sum(clean**2) / np.sum((heard - clean) ** 2))


@pytest.mark.parametrize(
    ("codec", "low", "high"), [("mulaw", 33, 40), ("alaw", 33, 40), ("gsm", 8, 20), ("opus", 3, 25)]
)
def test_a_codec_keeps_the_speech_in_place_and_adds_its_usual_noise(speech, codec, low, high):
    assert low < snr_db(speech, telephone.through_codec(speech, codec)) < high


def test_suppression_quietens_the_pauses_and_keeps_the_speech(speech):
    clean = np.pad(speech, (12_000, 0))
    noisy = telephone.with_noise(clean, 20, np.random.default_rng(0), slope=0)
    heard = telephone.with_suppression(noisy, noise=5, echo=0, depth_db=30)
    assert np.std(heard[:10_000]) < np.std(noisy[:10_000]) / 10
    assert snr_db(clean, heard) > 15


def test_noise_and_packet_loss_are_as_much_as_asked(speech):
    rng = np.random.default_rng(0)
    assert snr_db(speech, telephone.with_noise(speech, 15, rng)) == pytest.approx(15, abs=0.01)
    packets = telephone.with_packet_loss(np.ones(800_000, "f4"), 0.05, rng).reshape(-1, 160)
    assert set(packets.mean(axis=1)) == {0, 1}
    assert packets.mean() == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_line_repeats_and_stays_in_range(speech, seed):
    first, again = (telephone.random_line(speech, np.random.default_rng(seed)) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert 0.01 < np.abs(first).max() < 1.5
    assert np.isfinite(telephone.random_line(0 * speech, np.random.default_rng(seed))).all()
