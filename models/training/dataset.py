"""Choosing and checking the clips, labels and prior, before any long work."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.affect import Position
from ...core.arrays import Float32
from ...core.errors import TimbrelError
from ...core.speech.steps import Step
from ..bundle import TrainingData
from ..manifest import Clip, read_manifest
from ..recipe import Recipe
from .takes import CERTAINTY, Take

MIN_SPEAKERS = 3  # for each label: every fold must be able to learn it
MIN_SPEECH_SECONDS = 10.0

# Our reading of the circumplex model of affect. No rated corpus stands behind the numbers.
POSITIONS = {
    "anger": Position(arousal=0.8, valence=-0.7),
    "boredom": Position(arousal=-0.6, valence=-0.5),
    "disgust": Position(arousal=0.0, valence=-0.7),
    "fear": Position(arousal=0.6, valence=-0.6),
    "happiness": Position(arousal=0.6, valence=0.8),
    "neutral": Position(arousal=0.0, valence=0.0),
    "sadness": Position(arousal=-0.6, valence=-0.7),
    "surprise": Position(arousal=0.7, valence=0.2),
}


def recipe_clips(recipe: Recipe, root: Path) -> list[Clip]:
    """The clips of the recipe's own corpora, which lie in `root`, less the held-out speakers."""
    clips = []
    for corpus in recipe.corpora:
        for clip in read_manifest(root / corpus.path, labelled=corpus.emotion is None):
            if clip.speaker not in corpus.hold_out:
                doubt = {CERTAINTY: str(corpus.certainty)} if corpus.certainty < 1 else {}
                emotion = corpus.emotion or clip.emotion
                clips.append(replace(clip, emotion=emotion, extra={**clip.extra, **doubt}))
    return clips


def select(clips: Iterable[Clip], recipe: Recipe) -> list[Clip]:
    """The clips with the recipe's labels, in an order that does not depend on their rows."""
    merged = (replace(c, emotion=recipe.merge.get(str(c.emotion), c.emotion)) for c in clips)
    chosen = [clip for clip in merged if not recipe.labels or clip.emotion in recipe.labels]
    return sorted(chosen, key=lambda c: (c.speaker, c.path, c.start or 0, c.channel or 0))


def label_positions(clips: Sequence[Clip], known: Mapping[str, Position]) -> dict[str, Position]:
    """Each label's position: the mean of what its rows state, or else the known one."""
    positions = {}
    for label in sorted({str(clip.emotion) for clip in clips}):
        own = [clip for clip in clips if clip.emotion == label]
        stated = [
            (float(clip.extra["arousal"]), float(clip.extra["valence"]))
            for clip in own
            if "arousal" in clip.extra and "valence" in clip.extra
        ]
        if stated:
            arousal, valence = np.mean(stated, axis=0).round(3).tolist()
            positions[label] = Position(arousal=arousal, valence=valence)
        elif label in known or label in POSITIONS:
            positions[label] = known.get(label) or POSITIONS[label]
        else:
            raise TimbrelError(
                f"{own[0].corpus}, row {own[0].row}: the label {label!r} has no position; give its "
                f"arousal and valence, or use one of {', '.join(sorted({*POSITIONS, *known}))}"
            )
    if len(positions) < 2:
        raise TimbrelError(
            f"training needs two or more labels, and the clips have {len(positions)}"
        )
    return positions


def check_speakers(clips: Sequence[Clip], labels: Iterable[str], spare: int = 0) -> None:
    """`spare` speakers of each label are needed beyond those for training."""
    for label in sorted(labels):
        own = [clip for clip in clips if clip.emotion == label]
        if (count := len({clip.speaker for clip in own})) < MIN_SPEAKERS + spare:
            where = f"{own[0].corpus}, row {own[0].row}: " if own else ""
            raise TimbrelError(
                f"{where}too little speech for {label!r}: "
                f"it needs {MIN_SPEAKERS + spare} speakers and has {count}"
            )


def check_speech(takes: Iterable[Take[Step]], labels: Iterable[str]) -> list[Clip]:
    """The clips in which speech was found, if every label has enough."""
    seconds: dict[Clip, float] = defaultdict(float)
    for take in takes:
        seconds[take.clip] += sum(take.seconds)
    for label in labels:
        total = sum(length for clip, length in seconds.items() if clip.emotion == label)
        if total < MIN_SPEECH_SECONDS:
            raise TimbrelError(
                f"too little speech for {label!r}: "
                f"it needs {MIN_SPEECH_SECONDS:g} s and has {total:.1f} s"
            )
    check_speakers(list(seconds), labels)
    return list(seconds)


def full_prior(shares: Mapping[str, float], labels: Sequence[str]) -> Float32:
    """Labels with no stated share divide the rest equally."""
    stated = np.array([shares.get(label, np.nan) for label in labels])
    rest = max(1 - np.nansum(stated), 1e-3) / max(1, np.isnan(stated).sum())
    prior = np.nan_to_num(stated, nan=rest)
    return np.asarray(prior / prior.sum(), np.float32)


def describe_data(clips: Sequence[Clip], recipe: Recipe) -> tuple[TrainingData, ...]:
    credits = {Path(corpus.path).name: corpus.credit for corpus in recipe.corpora}
    return tuple(
        TrainingData(
            corpus=corpus,
            clips=count,
            speakers=tuple(sorted({fingerprint(c.speaker) for c in clips if c.corpus == corpus})),
            credit=credits.get(corpus, ""),
        )
        for corpus, count in sorted(Counter(clip.corpus for clip in clips).items())
    )


def fingerprint(speaker: str) -> str:
    """Lets evaluation tell a speaker that the model has heard, with no name in the bundle."""
    return hashlib.sha256(speaker.encode()).hexdigest()[:10]
