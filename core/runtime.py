"""ONNX Runtime sessions."""

from functools import lru_cache

import onnxruntime


@lru_cache(maxsize=4)  # bundles that hold the same network share one session
def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """A session that computes on the caller's thread, so that callers decide the parallelism."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures are raised; printing them as well is noise
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
