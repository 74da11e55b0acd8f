"""Accuracy on unheard speakers and corpora. Each function yields a table's rows."""

import time
from functools import partial

import numpy as np

from timbrel.models import DEFAULT_MODEL, describe, load, telephone
from timbrel.models.evaluation.metrics import Trial, accuracy, reliability
from timbrel.models.evaluation.predictions import predict
from timbrel.models.evaluation.report import clip_trials, make_report, window_trials, write_report
from timbrel.models.training.train import adaptation_recipe, train

from . import baseline
from .page import DOCS, uar
from .study import FOUR, LANGUAGES

ADAPTATION_CLIPS = 200


def among_four(predictions):
    """The answer is the likeliest of the four emotions that all the corpora share."""
    scores = (p.pooled["scores"] for p in predictions)
    return [
        Trial(p.clip.speaker, p.clip.emotion, found and max(FOUR, key=found.get))
        for p, found in zip(predictions, scores, strict=True)
    ]


def prior_of(recognizer):
    return dict(zip(recognizer.labels, recognizer.model.calibration.prior.tolist(), strict=True))


def crema(study):
    yield ["Model", "Whole clips", "Windows", "First windows", "Arousal", "Valence", "ECE"]
    clips = study.test_clips("crema-d")
    positions = describe()["positions"]
    for name in (DEFAULT_MODEL, "encoder", "supervector", "hhhc"):
        recognizer = load(name)
        default = name == DEFAULT_MODEL
        predictions = study.crema if default else predict(recognizer, clips, study.bench.track)
        report = make_report(predictions, positions, prior_of(recognizer))
        if default:
            write_report(report, DOCS / "model-card")
        firsts = [
            Trial(p.clip.speaker, p.clip.emotion, window["emotion"])
            for p in predictions
            for window in p.windows[:1]
        ]
        yield [
            f"`{name}`",
            *map(uar, (clip_trials(predictions), window_trials(predictions), firsts)),
            *(report["accuracy"][level]["uar"] for level in ("arousal", "valence")),
            " / ".join(f"{curve['error']:.3f}" for curve in report["calibration"].values()),
        ]
    yield [baseline.NAME, uar(baseline.trials(study.training, clips, study.bench)), *[""] * 5]


def robustness(study):
    yield ["Line", "UAR", "Points lost"]
    rng = np.random.default_rng(0)
    lines = {
        "G.711 µ-law": partial(telephone.through_codec, codec="mulaw"),
        "Gain of −20 dB": partial(telephone.with_gain, decibels=-20),
        "Gain of +6 dB, clipping": partial(telephone.with_gain, decibels=6),
        "GSM": partial(telephone.through_codec, codec="gsm"),
        "Pink noise at 15 dB SNR": partial(telephone.with_noise, snr_db=15, rng=rng),
        "5% of packets lost": partial(telephone.with_packet_loss, share=0.05, rng=rng),
    }
    clean = accuracy(clip_trials(study.crema))["uar"]
    for name, line in lines.items():
        predictions = predict(study.shipped, study.test_clips("crema-d"), study.bench.track, line)
        trials = clip_trials(predictions)
        yield [name, uar(trials), f"{clean - accuracy(trials)['uar']:.1f}"]


def with_mean(name, trial_sets):
    mean = np.mean([accuracy(trials)["uar"] for trials in trial_sets])
    return [name, *map(uar, trial_sets), f"**{mean:.1f}**"]


def unseen_corpora(study):
    yield ["Corpus left out", *(f"{name} ({LANGUAGES[name]})" for name in LANGUAGES), "Mean"]
    predictions = [study.unseen(corpus) for corpus in LANGUAGES]
    yield with_mean("`fusion`, among the four", list(map(among_four, predictions)))
    yield with_mean("`fusion`, among all its labels", list(map(clip_trials, predictions)))
    splits = [(study.training_without(name), study.test_clips(name, FOUR)) for name in LANGUAGES]
    peer = [baseline.trials(*split, study.bench, among=FOUR) for split in splits]
    yield with_mean(f"{baseline.NAME}, among the four", peer)
    errors = [reliability(clip_trials(p), prior_of(study.shipped))["error"] for p in predictions]
    yield ["`fusion`, ECE", *(f"{error:.3f}" for error in [*errors, np.mean(errors)])]


def parts(study):
    yield ["Scorers", "CREMA-D, unheard actors", "Unseen corpora, mean"]
    everything = list(study.recipe.scorers)
    first, *others = everything
    for kept in ([first], *([first, other] for other in others), everything):
        known = study.predict(study.without(None, kept), study.test_clips("crema-d"))
        unseen = [accuracy(among_four(study.unseen(name, kept)))["uar"] for name in LANGUAGES]
        yield [" + ".join(kept), uar(clip_trials(known)), f"{np.mean(unseen):.1f}"]


def groups(study):
    sexes = ("female", "male")
    yield ["Test", *map(str.capitalize, sexes)]

    def by_sex(predictions, judge):
        return [uar(judge([p for p in predictions if p.clip.extra["sex"] == s])) for s in sexes]

    yield ["English, unheard actors, six emotions", *by_sex(study.crema, clip_trials)]
    for corpus, language in LANGUAGES.items():
        yield [f"{language}, corpus left out, four", *by_sex(study.unseen(corpus), among_four)]


def adaptation(study):
    yield ["Model", "UAR on the other speakers", "Time to adapt"]
    yield ["Trained without BanglaSER", uar(among_four(study.unseen("banglaser"))), ""]
    own = [
        clip
        for clip in study.corpus("banglaser")
        if clip.speaker in study.bangla_development and clip.emotion in FOUR
    ]
    chosen = [own[row] for row in np.random.default_rng(0).permutation(len(own))[:ADAPTATION_CLIPS]]
    base, started = study.without("banglaser"), time.process_time()
    adapted = train(adaptation_recipe(base, "the base"), chosen, base=base)
    seconds = time.process_time() - started
    trials = clip_trials(study.predict(adapted, study.test_clips("banglaser", FOUR)))
    yield [f"Adapted on {len(chosen)} of its clips", uar(trials), f"{seconds:.0f} s of one core"]
