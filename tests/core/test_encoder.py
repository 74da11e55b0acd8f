"""The shipped network's memory of the step before."""

import numpy as np
import pytest

from tests.resources import ROOT
from timbrel.core.audio.files import read_audio
from timbrel.core.speech.steps import HOP, speech_steps
from timbrel.models import load


@pytest.fixture(scope="module")
def speech():
    return read_audio(ROOT / "app/console/static/sample.ogg")[: 15 * HOP, 0]


def last_heard(model, steps):
    return [*map(model.listener(), steps)][-1].statistics[0]


def test_it_remembers_one_step_for_each_layer_and_no_more(speech):
    model, steps = load("encoder").model, speech_steps(speech)[:10]
    whole = last_heard(model, steps)
    assert not np.allclose(last_heard(model, steps[-1:]), whole, atol=0.1)
    np.testing.assert_array_equal(last_heard(model, steps[-3:]), whole)


def test_a_turn_is_scored_as_if_the_one_before_had_not_been(speech):
    pause, recognizer = np.zeros(4 * HOP, "f4"), load("encoder")
    once = np.concatenate((pause, speech[: 5 * HOP]))
    windows = recognizer.analyze(np.concatenate((once, pause) * 2), 8000)["windows"]
    first, second = ([w["scores"] for w in half] for half in np.array_split(windows, 2))
    assert first == second != []
