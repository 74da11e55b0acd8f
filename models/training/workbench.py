"""The slow steps of training, with progress reports and an optional cache on disk."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar, cast

import numpy as np

from ...core.arrays import Float32
from ...core.scorers.classifiers import LinearClassifier
from ...core.scorers.extractors import Features, extractor_maker
from ...core.speech.steps import Step
from ..bundle import write_whole
from ..manifest import Clip
from ..recipe import ScorerRecipe
from .takes import Take, record_takes

Item = TypeVar("Item")
Result = TypeVar("Result")


class Track(Protocol):
    """Reports progress through a sequence, as `rich.progress.Progress.track` does."""

    def __call__(self, items: Sequence[Item], /, *, description: str) -> Iterable[Item]: ...


def untracked(items: Sequence[Item], /, *, description: str) -> Iterable[Item]:
    return items


def by_speaker(clips: Iterable[Clip]) -> list[list[Clip]]:
    groups: dict[str, list[Clip]] = {}
    for clip in clips:
        groups.setdefault(clip.speaker, []).append(clip)
    return [groups[speaker] for speaker in sorted(groups)]


def _record(clips: list[Clip], copy: int, bench: "Workbench") -> list[Take[Step]]:
    return record_takes(clips, copy)


def _extract(
    clips: list[Clip],
    copy: int,
    features: Features,
    network: bytes | None,
    summed: bool,
    bench: "Workbench",
) -> list[Take[Float32]]:
    new_extractor = extractor_maker(features, network)

    def contents(steps: list[Step]) -> list[Float32]:
        frames = map(new_extractor(), steps)
        return list(map(LinearClassifier.statistics, frames) if summed else frames)

    return [
        Take(take.clip, copy, take.seconds, contents(take.steps), take.numbers, take.timing)
        for take in bench.speaker_takes(clips, copy)
    ]


class Workbench:
    """Works speaker by speaker, so that runs on other sets of speakers share the cache."""

    def __init__(self, cache: Path | None = None, track: Track = untracked) -> None:
        self._cache = cache
        self.track = track

    def run(
        self, function: Callable[..., Result], clips: Sequence[Clip], *others: object
    ) -> Result:
        """`function(clips, *others, self)`, or what it gave while the recordings were the same."""
        if self._cache is None:
            return function(clips, *others, self)
        edits = [clip.path.stat().st_mtime_ns for clip in clips]
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            key = hashlib.sha256(repr((function.__name__, clips, edits, others)).encode())
        path = self._cache / function.__name__.strip("_") / key.hexdigest()
        if path.exists():
            return cast(Result, pickle.loads(path.read_bytes()))
        result = function(clips, *others, self)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, pickle.dumps(result))
        return result

    def speaker_takes(self, clips: list[Clip], copy: int) -> list[Take[Step]]:
        return self.run(_record, clips, copy)

    def takes(self, clips: Sequence[Clip], copy: int, doing: str) -> Iterator[Take[Step]]:
        for group in self.track(by_speaker(clips), description=doing):
            yield from self.speaker_takes(group, copy)

    def features(
        self, clips: Sequence[Clip], name: str, scorer: ScorerRecipe, network: bytes | None
    ) -> list[Take[Float32]]:
        """Each step's frames or, for a linear classifier, their statistics."""
        summed = scorer.classifier.kind == "linear"
        jobs = [(group, copy) for copy in range(scorer.copies + 1) for group in by_speaker(clips)]
        return [
            take
            for group, copy in self.track(jobs, description=f"Extracting {name}")
            for take in self.run(_extract, group, copy, scorer.features, network, summed)
        ]
