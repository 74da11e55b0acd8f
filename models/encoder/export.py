"""From PyTorch to ONNX with 8-bit weights."""

import tempfile
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic

from ...core.features.log_mel import BANDS
from .network import STEP_TOKENS, WhisperTrunk


def export(trunk: WhisperTrunk) -> bytes:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        floats, integers = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        frames = torch.zeros(1, 4 * STEP_TOKENS, BANDS)
        network = torch.nn.Sequential(trunk).eval()  # hides `keep`, which would become an input
        torch.onnx.export(
            network, (frames,), floats, input_names=["frames"], opset_version=18, dynamo=False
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
