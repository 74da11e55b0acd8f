"""What an untuned Whisper makes of each clean clip, for the small network to imitate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch

from ...core.arrays import Float32, Float64
from ...core.features.log_mel import log_mel
from ...core.speech.steps import HOP
from ..manifest import Clip
from ..training.workbench import Workbench, by_speaker
from .network import STEP_TOKENS, WhisperTrunk
from .precision import fast_products

TARGET_WIDTH = 256
TOKEN = HOP // STEP_TOKENS  # samples
TOKEN_STARTS = np.arange(0.0, HOP, TOKEN)
TOKEN_CENTRES = TOKEN_STARTS + 120
LAST_LAYERS = 3
LEAST_VARIANCE = 0.1  # a few clips leave most axes with none, and whitening would blow them up
LONGEST_STEPS = 70  # Whisper has positions for 30 s


@dataclass(frozen=True)
class Lesson:
    """The teacher's `tokens`, their `centres` in the clip's samples, and their mean in speech."""

    tokens: Float32
    centres: Float64
    mean: Float32

    def at(self, positions: Float64) -> Float32:
        place = np.interp(positions, self.centres, np.arange(len(self.centres)))
        before, after = (self.tokens[side(place).astype(int)] for side in (np.floor, np.ceil))
        return np.asarray(before + (place % 1)[..., None] * (after - before), np.float32)


def lessons(
    clips: Sequence[Clip], hub_name: str, layers: int, bench: Workbench
) -> dict[Clip, Lesson]:
    """Along the axes on which whole clips differ most, half whitened."""
    heard: dict[Clip, Lesson] = {}
    for group in bench.track(by_speaker(clips), description=f"Running {hub_name}"):
        heard |= bench.run(_listen, group, hub_name, layers)
    means = np.array([lesson.mean for lesson in heard.values()])
    centre, scale = means.mean(axis=0), means.std(axis=0) + 1e-6
    rows = (means - centre) / scale
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    axes = axes[:, -TARGET_WIDTH:] / np.maximum(variances[-TARGET_WIDTH:], LEAST_VARIANCE) ** 0.25
    axes /= (rows @ axes).std() * scale[:, None]
    return {
        clip: replace(lesson, tokens=(lesson.tokens - centre) @ axes)
        for clip, lesson in heard.items()
    }


@lru_cache(maxsize=1)
def _teacher(hub_name: str, layers: int) -> WhisperTrunk:
    return WhisperTrunk(hub_name, layers)


def _listen(clips: list[Clip], hub_name: str, layers: int, bench: Workbench) -> dict[Clip, Lesson]:
    """The mean of the teacher's last layers, from each clip's first speech to its last."""
    teacher = _teacher(hub_name, layers)
    heard = {}
    for clip, group in groupby(bench.speaker_takes(clips, 0), lambda take: take.clip):
        takes = list(group)
        steps = [step for take in takes for step in take.steps][:LONGEST_STEPS]
        samples = np.concatenate([step.samples[HOP:] for step in steps])
        speech = np.flatnonzero([step.speech_mask(STEP_TOKENS) for step in steps])
        first = max(0, speech[0] - 2)
        frames = log_mel(np.pad(samples[first * TOKEN : (speech[-1] + 2) * TOKEN], 60))
        with torch.no_grad(), fast_products():
            output = teacher.whole(torch.from_numpy(frames)[None]).float().numpy()
        tokens = output.reshape(-1, 2, layers, teacher.width)[:, :, -LAST_LAYERS:].mean(axis=(1, 2))
        centres = np.concatenate([take.origins(TOKEN_CENTRES) for take in takes]).ravel()
        mean = tokens[speech - first].mean(axis=0)
        heard[clip] = Lesson(tokens.astype(np.float16), centres[first:][: len(tokens)], mean)
    return heard
