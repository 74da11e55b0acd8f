"""From PyTorch to ONNX with 8-bit weights."""

import tempfile
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic
from torch import Tensor, nn

from ...core.features.log_mel import BANDS
from .network import STEP_TOKENS, WhisperTrunk


class _Streamed(nn.Module):  # type: ignore[misc]
    """One step at a time. Each layer's input is handed back, to be given with the next step."""

    def __init__(self, trunk: WhisperTrunk) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, frames: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        kept: list[Tensor] = []

        def recall(tokens: Tensor) -> Tensor:
            kept.append(tokens)
            return memory[len(kept) - 1]

        return self.trunk.steps(frames, recall), *kept


def export(trunk: WhisperTrunk) -> bytes:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        floats, integers = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        inputs = {"frames": torch.zeros(1, 8 * STEP_TOKENS, BANDS)}
        for layer in range(len(trunk.layers)):
            count = STEP_TOKENS if layer else 2 * STEP_TOKENS
            inputs[f"memory{layer}"] = torch.zeros(1, count, trunk.width)
        network, examples = _Streamed(trunk).eval(), tuple(inputs.values())
        torch.onnx.export(
            network, examples, floats, input_names=list(inputs), opset_version=18, dynamo=False
        )
        quant_pre_process(floats, floats, skip_optimization=True, skip_symbolic_shape=True)
        # Seven-bit weights cannot overflow AVX2's multiply-add, so every CPU gives the same sums.
        quantize_dynamic(
            floats,
            integers,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return integers.read_bytes()
