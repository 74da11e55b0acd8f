"""Clips as training hears them: clean or through a random line, and cut into utterances."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...core.arrays import Float32, Float64
from ...core.speech.steps import HOP, Step, all_steps
from ..clip_audio import read_clips
from ..manifest import Clip
from ..recipe import SoftLabels
from ..telephone import Timing, random_line, random_timing

UTTERANCE_STEPS = 8
CERTAINTY = "label certainty"  # a key of `Clip.extra` that no column can have

Content = TypeVar("Content")


@dataclass(frozen=True)
class Take(Generic[Content]):
    """Up to `UTTERANCE_STEPS` steps of one clip's speech. Copy 0 is the clean audio."""

    clip: Clip
    copy: int
    seconds: list[float]
    steps: list[Content]
    numbers: list[int]  # of the steps, among all in this copy of the clip
    timing: Timing

    def origins(self, offsets: Float64) -> Float64:
        """Where in the clean clip these samples of each step's newer half came from."""
        positions: Float64 = np.array(self.numbers)[:, None] * HOP + offsets
        return positions * self.timing.speed - self.timing.delay

    def brief_span(self) -> slice:
        """Two neighbouring steps, at a place that is arbitrary but always the same."""
        first = zlib.crc32(repr(self.seconds).encode()) % max(1, len(self.steps) - 1)
        return slice(first, first + 2)


def record_takes(clips: Sequence[Clip], copy: int) -> list[Take[Step]]:
    takes = []
    for clip, samples in zip(clips, read_clips(clips), strict=True):
        timing = Timing()
        if copy:  # seeded by the sound, so that neither file names nor row order matter
            rng = np.random.default_rng([copy, zlib.crc32(samples.data)])
            timing = random_timing(rng)
            samples = random_line(samples, rng, timing)
        steps = list(all_steps(samples))
        spoken = [number for number, step in enumerate(steps) if step.speech_seconds]
        pieces = -(-len(spoken) // UTTERANCE_STEPS)
        for index in range(pieces):
            numbers = spoken[index * len(spoken) // pieces : (index + 1) * len(spoken) // pieces]
            piece = [steps[number] for number in numbers]
            seconds = [step.speech_seconds for step in piece]
            takes.append(Take(clip, copy, seconds, piece, numbers, timing))
    return takes


def certainties(clips: Sequence[Clip]) -> Float32:
    return np.array([clip.extra.get(CERTAINTY, 1) for clip in clips], np.float32)


def balanced_weights(clips: Sequence[Clip]) -> Float32:
    """Weights of mean 1 under which labels count alike, and a corpus by the root of its size.

    Doubtful clips count as one more label, by their certainty, so they displace no sure ones.
    """
    sizes = Counter((clip.corpus, clip.emotion) for clip in clips)
    weights = np.array([sizes[clip.corpus, clip.emotion] ** -0.5 for clip in clips])
    certainty = certainties(clips)
    names = np.where(certainty < 1, "", [str(clip.emotion) for clip in clips])
    _, label = np.unique(names, return_inverse=True)
    weights *= certainty / np.bincount(label, weights)[label]
    return np.asarray(weights / weights.mean(), np.float32)


def soft_weights(clips: Sequence[Clip], softness: SoftLabels) -> Float32:
    weights = balanced_weights(clips)
    weights[certainties(clips) < 1] *= softness.doubt_weight
    return weights


def soft_targets(clips: Sequence[Clip], labels: Sequence[str], softness: SoftLabels) -> Float32:
    """Each clip's label, blended with its listeners' `votes_<label>` where it has them."""
    intended = np.array([[clip.emotion == label for label in labels] for clip in clips])
    votes = np.array([[float(c.extra.get(f"votes_{name}", 0)) for name in labels] for c in clips])
    totals = votes.sum(axis=1, keepdims=True)
    heard = np.where(totals > 0, votes / np.maximum(totals, 1e-9), intended)
    blend = intended + softness.vote_share * (heard - intended)
    certainty = certainties(clips)[:, None]
    targets = np.asarray(certainty * blend + (1 - certainty) / len(labels), np.float32)
    if (shares := np.array([softness.doubt_targets.get(name, 0) for name in labels])).any():
        targets[certainty[:, 0] < 1] = shares / shares.sum()
    return targets
