"""The papers' tasks on EMO-DB, leaving one speaker out."""

from timbrel.models.evaluation.metrics import Trial
from timbrel.models.evaluation.predictions import cross_validate
from timbrel.models.evaluation.report import clip_trials, level_trials, window_trials
from timbrel.models.recipe import read_recipe
from timbrel.models.training.dataset import POSITIONS
from timbrel.models.training.train import adaptation_recipe

from . import baseline
from .page import uar


def papers_tasks(study):
    yield ["Task", "`fusion`", baseline.NAME]
    clips, base = study.corpus("emodb"), study.without("emodb")
    speakers = sorted({clip.speaker for clip in clips})
    recipe = adaptation_recipe(base, "the base")

    seven = cross_validate(recipe, clips, len(speakers), study.bench, base)
    peer = []
    for speaker in speakers:
        others = [clip for clip in clips if clip.speaker != speaker]
        peer += baseline.trials(others, [c for c in clips if c.speaker == speaker], study.bench)
    yield ["Seven emotions, whole clips", uar(clip_trials(seven)), uar(peer)]

    recipe = recipe.model_copy(update={"labels": read_recipe("emodb-hhhc").labels})
    five = cross_validate(recipe, clips, len(speakers), study.bench, base)
    yield ["Vieira's five, 800 ms windows", uar(window_trials(five)), ""]

    arousal, valence = level_trials(seven, POSITIONS)
    high = ("anger", "fear", "happiness")
    yield ["Arousal: anger, fear and happiness are high", uar(arousal), uar(binary(peer, high))]
    ours, theirs = binary(valence, ("neutral", "positive")), binary(peer, ("neutral", "happiness"))
    yield ["Valence: happiness and neutral are positive", uar(ours), uar(theirs)]


def binary(trials, group):
    return [
        Trial(t.speaker, str(t.truth in group), t.answer and str(t.answer in group)) for t in trials
    ]
