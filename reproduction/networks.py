"""Vieira's DNN, CNN and CRNN (§3.4-3.6), in PyTorch."""

import numpy as np
import torch
from torch import nn

from timbrel.core.arrays import Float32, Ints

from .classifiers import standardized
from .speech import Names

_DROPOUT = 0.2
_CHANNELS = 32


def dnn(train: Float32, labels: Names, test: Float32, width: int) -> Names:
    """Three hidden layers label each frame, and the frames vote."""
    names, classes = np.unique(labels, return_inverse=True)
    train, test = standardized(train, test)
    torch.manual_seed(0)
    network = nn.Sequential()
    for inputs in (train.shape[-1], width, width):
        network.extend([nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(_DROPOUT)])
    network.append(nn.Linear(width, len(names)))
    frames = train.reshape(-1, train.shape[-1])
    _fit(network, frames, np.repeat(classes, train.shape[1]), epochs=3, batch=128)
    votes = _predict(network, test)[..., None] == np.arange(len(names))
    return np.asarray(names[votes.sum(axis=1).argmax(axis=1)])


def convolutional(train: Float32, labels: Names, test: Float32, recurrent: bool) -> Names:
    names, classes = np.unique(labels, return_inverse=True)
    train, test = standardized(train, test)
    torch.manual_seed(0)
    network = _Convolutional(train.shape[-1], len(names), recurrent)
    _fit(network, train, classes, epochs=30, batch=32)
    return np.asarray(names[_predict(network, test)])


class _Convolutional(nn.Module):  # type: ignore[misc]
    """Convolves and pools along time, as six coefficients are too few to pool."""

    def __init__(self, dimensions: int, classes: int, recurrent: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        pools = (5, 4, 2) if recurrent else (2, 2, 2)
        for inputs, pool in zip((dimensions, _CHANNELS, _CHANNELS), pools, strict=True):
            convolution = nn.Conv1d(inputs, _CHANNELS, 5, padding=2)
            pooling = nn.MaxPool1d(pool, ceil_mode=True)
            self.layers.extend([convolution, nn.ReLU(), pooling, nn.Dropout(_DROPOUT)])
        self.memory = nn.GRU(_CHANNELS, _CHANNELS, batch_first=True) if recurrent else None
        self.output = nn.Linear(_CHANNELS, classes)

    def forward(self, spans: torch.Tensor) -> torch.Tensor:
        steps = self.layers(spans.mT).mT
        if self.memory is not None:
            steps, _ = self.memory(steps)
        return self.output(steps.mean(dim=1))


def _fit(network: nn.Module, inputs: Float32, classes: Ints, epochs: int, batch: int) -> None:
    optimizer = torch.optim.Adam(network.parameters(), 2e-3, fused=True)
    examples, targets = torch.from_numpy(inputs), torch.from_numpy(classes)
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(batch):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(examples[rows]), targets[rows]).backward()
            optimizer.step()


def _predict(network: nn.Module, inputs: Float32) -> Ints:
    with torch.no_grad():
        return np.asarray(network.eval()(torch.from_numpy(inputs)).argmax(dim=-1).numpy())
