"""The slow steps of training, with progress reports and an optional cache on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from joblib import Memory

from ...core.arrays import Float32
from ...core.scorers.classifiers import LinearClassifier
from ...core.scorers.extractors import Features, make_extractor
from ...core.speech.steps import Step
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


def _stamps(clips: Sequence[Clip]) -> list[tuple[int, int]]:
    """Part of each cache key, so that an edited recording is read again."""
    return [(stat.st_size, stat.st_mtime_ns) for stat in (clip.path.stat() for clip in clips)]


def _record(clips: list[Clip], stamps: object, copy: int) -> list[Take[Step]]:
    return record_takes(clips, copy)


def _extract(
    clips: list[Clip],
    stamps: object,
    copy: int,
    features: Features,
    network: bytes | None,
    summed: bool,
    bench: "Workbench",
) -> list[Take[Float32]]:
    extract = make_extractor(features, network)

    def content(step: Step) -> Float32:
        return LinearClassifier.statistics(extract(step)) if summed else extract(step)

    return [
        Take(take.clip, copy, take.seconds, [content(step) for step in take.steps])
        for take in bench.speaker_takes(clips, copy)
    ]


class Workbench:
    """Works speaker by speaker, so that runs on other sets of speakers share the cache."""

    def __init__(self, cache: Path | None = None, track: Track = untracked) -> None:
        self._memory = Memory(cache, verbose=0)
        self.track = track

    def cached(self, function: Callable[..., Result], *ignored: str) -> Callable[..., Result]:
        remembered: Callable[..., Result] = self._memory.cache(function, ignore=list(ignored))
        return remembered

    def speaker_takes(self, clips: list[Clip], copy: int) -> list[Take[Step]]:
        return self.cached(_record)(clips, _stamps(clips), copy)

    def takes(self, clips: Sequence[Clip], copy: int, doing: str) -> Iterator[Take[Step]]:
        for group in self.track(by_speaker(clips), description=doing):
            yield from self.speaker_takes(group, copy)

    def features(
        self, clips: Sequence[Clip], name: str, scorer: ScorerRecipe, network: bytes | None
    ) -> list[Take[Float32]]:
        """Each step's frames or, for a linear classifier, their statistics."""
        network = network if scorer.features.kind == "encoder" else None
        summed = scorer.classifier.kind == "linear"
        extract = self.cached(_extract, "bench")
        jobs = [(group, copy) for copy in range(scorer.copies + 1) for group in by_speaker(clips)]
        return [
            take
            for group, copy in self.track(jobs, description=f"Extracting {name}")
            for take in extract(group, _stamps(group), copy, scorer.features, network, summed, self)
        ]
