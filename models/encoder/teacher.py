"""What an untuned Whisper makes of each clean clip, for the small network to imitate."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch

from ...core.arrays import Float32
from ...core.features.log_mel import log_mel
from ...core.speech.steps import HOP
from ..manifest import Clip
from ..training.workbench import Workbench, by_speaker
from .network import WhisperTrunk

TARGET_WIDTH = 256
TOKEN = 160  # samples
LAST_LAYERS = 3
LONGEST_STEPS = 70  # Whisper has positions for 30 s


def teacher_targets(
    clips: Sequence[Clip], hub_name: str, layers: int, bench: Workbench
) -> dict[Clip, Float32]:
    """The leading principal components of the teacher's embeddings, half whitened."""
    embeddings: dict[Clip, Float32] = {}
    for group in bench.track(by_speaker(clips), description=f"Running {hub_name}"):
        embeddings |= bench.run(_embed, group, hub_name, layers)
    rows = np.array(list(embeddings.values()))
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-6)
    variances, axes = np.linalg.eigh(rows.T @ rows)
    rows = rows @ axes[:, -TARGET_WIDTH:] / np.maximum(variances[-TARGET_WIDTH:], 1e-3) ** 0.25
    return dict(zip(embeddings, rows / rows.std(), strict=True))


@lru_cache(maxsize=1)
def _teacher(hub_name: str, layers: int) -> WhisperTrunk:
    return WhisperTrunk(hub_name, layers)


def _embed(clips: list[Clip], hub_name: str, layers: int, bench: Workbench) -> dict[Clip, Float32]:
    """The mean over each clip's speech of the teacher's last layers."""
    teacher = _teacher(hub_name, layers)
    embeddings = {}
    for clip, takes in groupby(bench.speaker_takes(clips, 0), lambda take: take.clip):
        steps = [step for take in takes for step in take.steps][:LONGEST_STEPS]
        samples = np.concatenate([step.samples[HOP:] for step in steps])
        speech = np.flatnonzero([step.speech_mask(HOP // TOKEN) for step in steps])
        first = max(0, speech[0] - 4)
        frames = log_mel(np.pad(samples[first * TOKEN : (speech[-1] + 3) * TOKEN], 60))
        with torch.no_grad():
            tokens = teacher.whole(torch.from_numpy(frames)[None])[0]
        embeddings[clip] = tokens[speech - first, -LAST_LAYERS * teacher.width :].mean(0).numpy()
    return embeddings
