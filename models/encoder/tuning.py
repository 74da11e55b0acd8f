"""Fine-tuning Whisper's first layers on emotion, with fresh augmentation in each epoch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..manifest import Clip
from ..recipe import NetworkRecipe, SoftLabels
from ..training.takes import soft_targets, soft_weights
from ..training.workbench import Workbench
from .batch import Batch
from .export import export
from .imitation import Imitation
from .muon import Muon
from .network import WhisperTrunk
from .teacher import lessons

BATCH = 32
HEAD_LEARNING_RATE = 1e-3
STEP_LOSS_WEIGHT = 0.3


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


def _tune(
    trunk: WhisperTrunk,
    clips: Sequence[Clip],
    recipe: NetworkRecipe,
    softness: SoftLabels,
    bench: Workbench,
) -> None:
    rng = np.random.default_rng(0)
    labels = sorted({str(clip.emotion) for clip in clips})
    imitation = Imitation([lessons(clips, *teacher, bench) for teacher in recipe.teachers.items()])
    head = _new_head(recipe.layers * trunk.width, len(labels))
    rates = {
        Muon(p for p in trunk.parameters() if p.ndim == 2): recipe.learning_rate,
        torch.optim.AdamW(p for p in trunk.parameters() if p.ndim < 2): recipe.learning_rate,
        torch.optim.AdamW(head.parameters()): HEAD_LEARNING_RATE,
    }

    for epoch in bench.track(range(recipe.epochs), description="Tuning the network"):
        takes = [t for t in bench.takes(clips, epoch + 1, "Augmenting") if imitation.knows(t.clip)]
        heard = [take.clip for take in takes]
        weights = torch.from_numpy(soft_weights(heard, softness))
        targets = torch.from_numpy(soft_targets(heard, labels, softness))
        batches = np.array_split(rng.permutation(len(takes)), max(1, len(takes) // BATCH))
        for index, rows in enumerate(bench.track(batches, description=f"Epoch {epoch + 1}")):
            done = (epoch + index / len(batches)) / recipe.epochs
            pace = min(1, 0.01 + done / 0.05, 0.01 + (1 - done) / 0.7)
            batch = Batch([takes[row] for row in rows], rng)
            tokens = batch.heard_by(trunk)
            loss = _emotion_loss(batch, head(batch.means(tokens)), targets[rows], weights[rows])
            (loss + imitation.loss(batch, tokens)).backward()
            nn.utils.clip_grad_norm_(trunk.parameters(), 1.0)
            for optimizer, rate in rates.items():
                optimizer.param_groups[0]["lr"] = rate * pace
                optimizer.step()
                optimizer.zero_grad()


def _new_head(width: int, labels: int) -> nn.Module:
    """Only for tuning: the served classifier is fitted afterwards, on the quantised network."""
    classify = nn.Linear(width, labels)
    nn.init.zeros_(classify.weight)
    return nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Dropout(0.2), classify)


def _emotion_loss(batch: Batch, logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Each take as a whole, and each of its steps alone."""
    errors = functional.cross_entropy(
        logits, torch.cat([targets, batch.owners @ targets]), reduction="none", label_smoothing=0.05
    )
    step_weights = (batch.owners @ weights) * batch.counts
    step_weights *= STEP_LOSS_WEIGHT / step_weights.sum()
    return errors @ torch.cat([weights / len(weights), step_weights])
