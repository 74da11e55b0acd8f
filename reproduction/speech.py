"""The speech that the experiments use: whole clips, and Vieira's 800 ms spans of voiced speech."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from timbrel.core.arrays import Float32, Ints
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.core.features.framing import frames_of
from timbrel.core.features.ins import SPAN
from timbrel.core.features.voiced import voiced_part
from timbrel.models.clip_audio import read_clips
from timbrel.models.manifest import read_manifest

Names = NDArray[np.str_]


@dataclass(frozen=True)
class Speech:
    """Pieces of audio, each with its emotion and speaker."""

    audio: Sequence[Float32]
    emotions: Names
    speakers: Names

    def take(self, rows: Ints) -> "Speech":
        return Speech([self.audio[row] for row in rows], self.emotions[rows], self.speakers[rows])

    def only(self, emotions: Sequence[str]) -> "Speech":
        return self.take(np.flatnonzero(np.isin(self.emotions, emotions)))


def read_speech(manifest: Path) -> Speech:
    clips = read_manifest(manifest)
    return Speech(
        list(read_clips(clips)),
        np.array([clip.emotion for clip in clips]),
        np.array([clip.speaker for clip in clips]),
    )


def voiced_spans(clips: Speech, **selection: float) -> Speech:
    """Each speaker's voiced speech in each emotion, joined and cut into 800 ms spans."""
    parts = defaultdict(list)
    for samples, emotion, speaker in zip(clips.audio, clips.emotions, clips.speakers, strict=True):
        parts[speaker, emotion].append(voiced_part(samples, **selection))
    spans = [
        (span, emotion, speaker)
        for (speaker, emotion), pieces in sorted(parts.items())
        for span in frames_of(np.concatenate(pieces), SPAN, SPAN)
    ]
    audio, emotions, speakers = zip(*spans, strict=True)
    return Speech(audio, np.array(emotions), np.array(speakers))


def span_count(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE / SPAN)


def first_of_each(labels: Names, order: Ints, seconds: float) -> Ints:
    """The first spans in `order` that make up `seconds` of each label."""
    count = span_count(seconds)
    return np.concatenate([order[labels[order] == name][:count] for name in np.unique(labels)])


def even_sample(spans: Speech, seconds: float) -> Ints:
    """`seconds` of each emotion, drawn at random, with the speakers taking turns."""
    shuffled = np.random.default_rng(0).permutation(len(spans.audio))
    drawn: defaultdict[tuple[str, str], int] = defaultdict(int)
    turns = []
    for pair in zip(spans.speakers[shuffled], spans.emotions[shuffled], strict=True):
        drawn[pair] += 1
        turns.append(drawn[pair])
    return first_of_each(spans.emotions, shuffled[np.argsort(turns, kind="stable")], seconds)
