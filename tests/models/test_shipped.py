"""The shipped models, on speakers that they have not heard. The model card has the full figures."""

import pytest

from tests.resources import corpus
from timbrel.core.errors import TimbrelError
from timbrel.models import available, load
from timbrel.models.bundle import read_bundle
from timbrel.models.catalog import locate
from timbrel.models.evaluation.metrics import Trial, accuracy, reliability
from timbrel.models.evaluation.predictions import predict, unheard
from timbrel.models.evaluation.report import clip_trials
from timbrel.models.manifest import read_manifest
from timbrel.models.recipe import read_recipe


@pytest.mark.parametrize("name", available())
def test_each_model_is_what_its_recipe_says(name):
    recipe, contents = read_recipe(name), read_bundle(locate(name)).contents
    assert (contents.scorers, tuple(contents.positions)) == (recipe.scorers, recipe.labels)
    assert {d.corpus for d in contents.training_data} == {c.path for c in recipe.corpora}


@pytest.mark.parametrize(
    ("name", "floor"), [("fusion", 58), ("encoder", 58), ("supervector", 52), ("hhhc", 30)]
)
def test_a_fifth_of_the_unheard_actors_clips(name, floor):
    clips = unheard(read_manifest(corpus("crema-d")), read_bundle(locate(name)))
    assert len({clip.speaker for clip in clips}) == 15
    assert accuracy(clip_trials(predict(load(name), clips[::5])))["uar"] > floor


def test_the_network_is_within_ten_megabytes():
    assert len(read_bundle(locate("encoder")).network) <= 10e6


def test_calm_calls_are_mostly_neutral_and_seldom_angry(recognizer):
    calls = [recognizer.analyze(path) for path in corpus("calls/audio").iterdir()]
    turns = [turn["emotion"] for call in calls for turn in call["turns"]]
    assert sum(len(call["alerts"]) for call in calls) <= 1
    assert turns.count("anger") <= 0.05 * len(turns)
    assert turns.count("neutral") > 0.5 * len(turns)


def test_uar_weighs_labels_alike_and_counts_no_answer_as_wrong():
    trials = [Trial("a", "calm", "calm")] * 8 + [Trial("b", "cross", x) for x in ("cross", None)]
    assert accuracy(trials)["uar"] == 75


def test_calibration_is_judged_on_the_priors_mix():
    trials = [Trial("a", "calm", "calm", 0.8), *[Trial("a", "cross", "calm", 0.8)] * 3]
    assert reliability(trials, {"calm": 0.8, "cross": 0.2})["error"] == 0
    assert reliability(trials, {"calm": 0.5, "cross": 0.5})["error"] == 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('include = ["bad.toml"]', "includes itself"),
        ('include = ["hhhc"]\nlables = []', "lables"),
        ('include = ["hhhc"]\nprior = { neutral = 0.7, anger = 0.7 }', "more than 1"),
        ("[scorers", "bad.toml"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(TimbrelError, match=message):
        read_recipe(tmp_path / "bad.toml")
