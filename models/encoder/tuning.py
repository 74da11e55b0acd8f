"""Fine-tuning Whisper's first layers on emotion, with fresh augmentation in each epoch."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Float32
from ...core.features.log_mel import BANDS
from ...core.scorers.extractors import encoder_input
from ...core.speech.steps import Step
from ..manifest import Clip
from ..recipe import NetworkRecipe, SoftLabels
from ..training.takes import Take, soft_targets, soft_weights
from ..training.workbench import Workbench
from .export import export
from .muon import Muon
from .network import STEP_TOKENS, WhisperTrunk
from .teacher import TARGET_WIDTH, teacher_targets

BATCH = 32
HEAD_LEARNING_RATE = 1e-3
STEP_LOSS_WEIGHT = 0.3
LEAST_STEP_SECONDS = 0.12  # a step with less speech costs as much as any other, and teaches little


def make_network(
    clips: Sequence[Clip], recipe: NetworkRecipe, softness: SoftLabels, bench: Workbench
) -> bytes:
    torch.manual_seed(0)
    trunk = WhisperTrunk(recipe.start, recipe.layers)
    if clips:
        start = {name: weights.clone() for name, weights in trunk.state_dict().items()}
        _tune(trunk, clips, recipe, softness, bench)
        for name, weights in trunk.state_dict().items():
            weights.lerp_(start[name], recipe.frozen_share)
    return export(trunk)


class _Heads(nn.Module):  # type: ignore[misc]
    """Only for tuning: the served classifier is fitted afterwards, on the quantised network."""

    def __init__(self, width: int, labels: int, teachers: int) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(width, affine=False)
        self.classify = nn.Linear(width, labels)
        self.imitate = nn.ModuleList(nn.Linear(width, TARGET_WIDTH) for _ in range(teachers))
        for head in (self.classify, *self.imitate):
            nn.init.zeros_(head.weight)


def _tune(
    trunk: WhisperTrunk,
    clips: Sequence[Clip],
    recipe: NetworkRecipe,
    softness: SoftLabels,
    bench: Workbench,
) -> None:
    rng = np.random.default_rng(0)
    labels = sorted({str(clip.emotion) for clip in clips})
    taught = [teacher_targets(clips, *teacher, bench) for teacher in recipe.teachers.items()]
    heads = _Heads(recipe.layers * trunk.width, len(labels), len(taught))
    rates = {
        Muon(p for p in trunk.parameters() if p.ndim == 2): recipe.learning_rate,
        torch.optim.AdamW(p for p in trunk.parameters() if p.ndim < 2): recipe.learning_rate,
        torch.optim.AdamW(heads.parameters()): HEAD_LEARNING_RATE,
    }

    for epoch in bench.track(range(recipe.epochs), description="Tuning the network"):
        takes = list(bench.takes(clips, epoch + 1, "Augmenting"))
        heard = [take.clip for take in takes]
        weights = torch.from_numpy(soft_weights(heard, softness))
        targets = torch.from_numpy(soft_targets(heard, labels, softness))
        batches = np.array_split(rng.permutation(len(takes)), max(1, len(takes) // BATCH))
        for index, rows in enumerate(bench.track(batches, description=f"Epoch {epoch + 1}")):
            done = (epoch + index / len(batches)) / recipe.epochs
            pace = min(1, 0.01 + done / 0.05, 0.01 + (1 - done) / 0.7)
            batch = [takes[row] for row in rows]
            _loss(trunk, heads, batch, targets[rows], weights[rows], taught, rng).backward()
            nn.utils.clip_grad_norm_(trunk.parameters(), 1.0)
            for optimizer, rate in rates.items():
                optimizer.param_groups[0]["lr"] = rate * pace
                optimizer.step()
                optimizer.zero_grad()


def _loss(
    trunk: WhisperTrunk,
    heads: _Heads,
    batch: Sequence[Take[Step]],
    targets: Tensor,
    weights: Tensor,
    taught: Sequence[Mapping[Clip, Float32]],
    rng: np.random.Generator,
) -> Tensor:
    """Each take as a whole, each of its steps alone, and the distance from each teacher."""
    steps = [
        (owner, step)
        for owner, take in enumerate(batch)
        for step in take.steps
        if step.speech_seconds >= min(LEAST_STEP_SECONDS, max(take.seconds))
    ]
    owner_of = torch.tensor([owner for owner, _ in steps])
    frames = np.stack([_mask_bands(encoder_input(step), rng) for _, step in steps])
    speech = torch.from_numpy(np.stack([step.speech_mask(STEP_TOKENS) for _, step in steps]))
    owners = functional.one_hot(owner_of).float()
    follows = (owner_of == owner_of.roll(1))[:, None, None]

    tokens = trunk.steps(torch.from_numpy(frames), lambda inputs: inputs.roll(1, 0) * follows)
    sums = (tokens * speech[..., None]).sum(1)
    counts = speech.sum(1, keepdim=True).clamp(min=1).float()
    means = heads.standardise(torch.cat([owners.T @ sums / (owners.T @ counts), sums / counts]))
    errors = functional.cross_entropy(
        heads.classify(functional.dropout(means, 0.2)),
        torch.cat([targets, owners @ targets]),
        reduction="none",
        label_smoothing=0.05,
    )
    step_weights = (owners @ weights) * counts[:, 0]
    loss = errors[: len(batch)] @ weights / len(batch)
    loss = loss + STEP_LOSS_WEIGHT * errors[len(batch) :] @ step_weights / step_weights.sum()
    for imitate, lessons in zip(heads.imitate, taught, strict=True):
        if rows := [row for row, take in enumerate(batch) if take.clip in lessons]:
            wanted = torch.from_numpy(np.stack([lessons[batch[row].clip] for row in rows]))
            loss = loss + functional.mse_loss(imitate(means[rows]), wanted)
    return loss


def _mask_bands(frames: Float32, rng: np.random.Generator) -> Float32:
    """SpecAugment, along frequency."""
    if rng.random() < 0.5:
        low = rng.integers(BANDS - 6)
        frames[:, low : low + rng.integers(8)] = frames.mean()
    return frames
