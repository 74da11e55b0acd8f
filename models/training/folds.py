"""Splitting speakers into folds."""

from collections import Counter
from collections.abc import Sequence

from ..manifest import Clip


def speaker_folds(clips: Sequence[Clip], count: int) -> list[set[str]]:
    """At most `count` sets of speakers, with each label's speakers spread over them.

    The rarest labels are dealt out first, so that no fold takes all of one label's speakers.
    """
    labels_of: dict[str, set[str]] = {}
    for clip in clips:
        labels_of.setdefault(clip.speaker, set()).add(str(clip.emotion))
    voices = Counter(label for labels in labels_of.values() for label in labels)
    folds: list[set[str]] = [set() for _ in range(min(count, len(labels_of)))]
    dealt = [Counter[str]() for _ in folds]
    ranked = {speaker: sorted(labels, key=lambda label: (voices[label], label))
              for speaker, labels in labels_of.items()}  # fmt: skip
    for speaker in sorted(ranked, key=lambda name: (voices[ranked[name][0]], name)):
        loads = [
            ([held[label] for label in ranked[speaker]], len(fold))
            for held, fold in zip(dealt, folds, strict=True)
        ]
        emptiest = loads.index(min(loads))
        folds[emptiest].add(speaker)
        dealt[emptiest].update(ranked[speaker])
    return [fold for fold in folds if fold]
