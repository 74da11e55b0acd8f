import json

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.line_sounds import line_sounds
from tests.resources import ROOT, corpus, need_path
from timbrel.core.audio.files import read_audio
from timbrel.core.speech import detector as detection
from timbrel.core.speech.detector import SpeechDetector
from timbrel.core.speech.steps import speech_steps

# Angry, in a corpus that the correction has not heard.
SHOUTS = [f"banglaser/audio/03-01-03-02-01-{take}.flac" for take in ("02-26", "02-34")]


def no_correction():
    return lambda log_odds, states: log_odds


def test_uncorrected_the_detector_matches_sileros_own_graph(monkeypatch):
    monkeypatch.setattr(detection, "correction", no_correction)
    samples = read_audio(ROOT / "app/console/static/sample.ogg")[:32_000, 0]
    expected = json.loads((ROOT / "tests/core/silero_reference.json").read_text())
    detector = SpeechDetector()
    found = expit(np.concatenate([detector.log_odds(hop) for hop in samples.reshape(-1, 3200)]))
    assert min(expected) < 0.1 < 0.9 < max(expected)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_faint_speech_is_found_like_loud_speech(angry_path):
    samples = read_audio(angry_path)[:, 0]
    loud, faint = (sum(s.speech_seconds for s in speech_steps(samples * g)) for g in (1, 0.01))
    assert loud > 1.5
    assert faint == pytest.approx(loud, abs=0.2)


@pytest.mark.parametrize("name", SHOUTS)
def test_a_shout_that_silero_alone_misses_gets_a_window(recognizer, name, monkeypatch):
    assert recognizer.analyze(corpus(name))["windows"]
    monkeypatch.setattr(detection, "correction", no_correction)
    assert not recognizer.analyze(corpus(name))["windows"]


def test_a_lone_word_is_not_taken_for_a_sneeze(recognizer):
    word = read_audio(ROOT / "app/console/static/sample.ogg")[:9600]
    assert recognizer.analyze(word, 8000)["windows"]


def test_numbers_and_letters_spoken_alone_get_a_window(recognizer):
    sounds = need_path("/usr/share/asterisk/sounds", "install asterisk-core-sounds-*-wav")
    voices = ("en_US_f_Allison", "es_MX_f_Allison", "fr_CA_f_June", "ru_RU_f_IvrvoiceRU")
    paths = [path for voice in voices for path in sounds.glob(f"{voice}/[dl]*s/*.wav")]
    words = (np.pad(read_audio(path)[:, 0], 8000) for path in paths)
    assert sum(not recognizer.analyze(word, 8000)["windows"] for word in words) < len(paths) / 100


def test_few_sneezes_get_an_emotion(recognizer):
    sneezes = list(corpus("esc10/audio").glob("person-sneeze-*"))
    assert sum(bool(recognizer.analyze(path)["windows"]) for path in sneezes) <= len(sneezes) / 4


@pytest.mark.parametrize("name", line_sounds(1))
def test_what_a_line_plays_gets_no_emotion(recognizer, name):
    assert recognizer.analyze(line_sounds(12)[name], 8000)["windows"] == []


def test_hold_music_gets_no_emotion(recognizer):
    folder = need_path("/usr/share/asterisk/moh", "install asterisk-moh-opsound-wav")
    music = np.concatenate([read_audio(path)[:160_000] for path in sorted(folder.glob("*.wav"))])
    assert len(recognizer.analyze(music, 8000)["windows"]) * 0.4 <= 0.01 * len(music) / 8000
