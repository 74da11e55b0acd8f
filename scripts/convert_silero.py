"""Writes core/speech/silero.onnx from the weights in Silero VAD's `silero_vad.jit`.

Silero's own 8 kHz graph takes one 32 ms frame a call. This one holds the same weights and takes
any number of frames, which is several times cheaper. What Silero's own graph makes of the sample
clip is written too, for the tests to compare.

    pip install ".[encoder]" && pip download --no-deps silero-vad==6.3 && unzip silero_vad-*.whl
    python scripts/convert_silero.py silero_vad/data/silero_vad.jit
"""

import json
import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from timbrel.core.audio.files import read_audio

ROOT = Path(__file__).parent.parent
TARGET = ROOT / "core" / "speech" / "silero.onnx"
REFERENCE = ROOT / "tests" / "core" / "silero_reference.json"
FRAME_WITH_CONTEXT = 288
STRIDES = (1, 2, 2, 1)


class SileroSequence(nn.Module):
    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.basis = weights["stft.forward_basis_buffer"][:, 0].T.contiguous()
        positions = torch.arange(FRAME_WITH_CONTEXT, dtype=torch.float32)[None]
        framing = functional.pad(positions, (0, 32), "reflect")[0].unfold(0, 128, 64).long()
        # Gathering samples is slow, so the last part's mirrored end is folded into its basis.
        self.last_basis = torch.zeros(96, 130).index_add(0, framing[-1] - 192, self.basis)

        # Over four time steps, a convolution runs faster as the dense matrix that it amounts to.
        layers: list[nn.Module] = []
        steps = len(framing)
        for index, stride in enumerate(STRIDES):
            kernel = weights[f"encoder.{index}.reparam_conv.weight"]
            impulses = torch.eye(steps * kernel.shape[1]).unflatten(1, (steps, -1)).mT
            responses = functional.conv1d(impulses, kernel, stride=stride, padding=1).mT
            steps = responses.shape[1]
            bias = weights[f"encoder.{index}.reparam_conv.bias"].repeat(steps)
            dense = nn.Linear(len(impulses), len(bias))
            dense.load_state_dict({"weight": responses.flatten(1).T, "bias": bias})
            layers += [dense, nn.ReLU()]
        self.encoder = nn.Sequential(*layers)

        self.memory = nn.LSTM(128, 128)
        self.memory.load_state_dict(
            {name: weights[f"decoder.rnn.{name[:-3]}"] for name in self.memory.state_dict()}
        )
        self.output_weight = weights["decoder.decoder.2.weight"].flatten()
        self.output_bias = weights["decoder.decoder.2.bias"]

    def forward(
        self, frames: torch.Tensor, hidden: torch.Tensor, cell: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        whole = torch.cat([frames[:, at : at + 128] for at in (0, 64, 128)], 1).view(-1, 3, 128)
        spectrum = torch.cat([whole @ self.basis, frames[:, None, 192:] @ self.last_basis], 1)
        power = spectrum * spectrum
        magnitude = (power[..., :65] + power[..., 65:]).sqrt()
        encoded = self.encoder(magnitude.flatten(1)).unsqueeze(1)
        outputs, (hidden, cell) = self.memory(encoded, (hidden, cell))
        states = outputs.flatten(1)
        return states.relu() @ self.output_weight + self.output_bias, states, hidden, cell


def write_reference(original: nn.Module) -> None:
    samples = torch.from_numpy(read_audio(ROOT / "app/console/static/sample.ogg")[:32_000, 0])
    probabilities = [round(original(frame, 8000).item(), 5) for frame in samples.split(256)]
    REFERENCE.write_text(json.dumps(probabilities) + "\n")


def main(source: str) -> None:
    original = torch.jit.load(source)
    write_reference(original)
    state = torch.zeros(1, 1, 128)
    torch.onnx.export(
        SileroSequence(original._model_8k.state_dict()).eval(),
        (torch.zeros(12, FRAME_WITH_CONTEXT), state, state.clone()),
        TARGET,
        input_names=["frames", "hidden", "cell"],
        output_names=["log_odds", "states", "next_hidden", "next_cell"],
        dynamic_axes={"frames": {0: "count"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main(sys.argv[1])
