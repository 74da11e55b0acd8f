import json

import numpy as np
import pytest

from benchmarks.line_sounds import line_sounds
from tests.resources import ROOT, need_path
from timbrel.core.audio.files import read_audio
from timbrel.core.speech.detector import SpeechDetector
from timbrel.core.speech.steps import speech_steps


def test_the_detector_matches_sileros_own_graph():
    samples = read_audio(ROOT / "app/console/static/sample.ogg")[:32_000, 0]
    expected = json.loads((ROOT / "tests/core/silero_reference.json").read_text())
    detector = SpeechDetector()
    found = np.concatenate([detector.probabilities(hop) for hop in samples.reshape(-1, 3200)])
    assert min(expected) < 0.1 < 0.9 < max(expected)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_faint_speech_is_found_like_loud_speech(angry_path):
    samples = read_audio(angry_path)[:, 0]
    loud, faint = (sum(s.speech_seconds for s in speech_steps(samples * g)) for g in (1, 0.01))
    assert loud > 1.5
    assert faint == pytest.approx(loud, abs=0.2)


@pytest.mark.parametrize("name", line_sounds(1))
def test_what_a_line_plays_gets_no_emotion(recognizer, name):
    assert recognizer.analyze(line_sounds(12)[name], 8000)["windows"] == []


def test_hold_music_gets_no_emotion(recognizer):
    folder = need_path("/usr/share/asterisk/moh", "install asterisk-moh-opsound-wav")
    music = np.concatenate([read_audio(path)[:160_000] for path in sorted(folder.glob("*.wav"))])
    assert len(recognizer.analyze(music, 8000)["windows"]) * 0.4 <= 0.01 * len(music) / 8000
