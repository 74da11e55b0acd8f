"""False alarms: calm speech called angry."""

from scipy.stats import binomtest

from timbrel.models.evaluation.predictions import predict

from . import baseline
from .study import LANGUAGES


def share(answers, emotion):
    test = binomtest(answers.count(emotion), len(answers))
    low, high = test.proportion_ci(method="wilson")
    return f"{100 * test.statistic:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def calm_speech(study):
    yield ["Source", "Count", "Called angry, %", "Called neutral, %", f"{baseline.NAME}: angry, %"]

    def row(name, readings, peer=None):
        answers = [reading["emotion"] for reading in readings if reading["emotion"]]
        theirs = share([trial.answer for trial in peer], "anger") if peer else ""
        return [name, len(answers), share(answers, "anger"), share(answers, "neutral"), theirs]

    calls = [study.shipped.analyze(clip.path) for clip in study.corpus("calls")]
    for kind in ("turns", "windows"):
        yield row(f"Bank calls, {kind}", [reading for call in calls for reading in call[kind]])
    prompts = predict(study.shipped, study.prompts, study.bench.track)
    peer = baseline.trials(study.training, study.prompts, study.bench)
    yield row("Telephone prompts", [p.pooled for p in prompts], peer)
    for corpus in LANGUAGES:
        neutral = [p.pooled for p in study.unseen(corpus) if p.clip.emotion == "neutral"]
        peer = baseline.trials(
            study.training_without(corpus), study.test_clips(corpus, ["neutral"]), study.bench
        )
        yield row(f"Neutral clips of {corpus}, left out", neutral, peer)
