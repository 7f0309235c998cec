"""Run a model of any architecture with ONNX Runtime, which the `semantic` extra installs."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from kenning.embeddings.weights import Floats

_FATAL_ONLY = 4


class OnnxGraph:
    """An ONNX model, run on one thread. Threads may share one."""

    def __init__(self, path: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._inputs = {
            node.name: np.int32 if "int32" in node.type else np.int64
            for node in self._session.get_inputs()
        }
        self._outputs = [node.name for node in self._session.get_outputs()]

    def run(self, ids: Sequence[int], types: Sequence[int]) -> dict[str, Floats]:
        """Compute one text's outputs, by name and in the model's order."""
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": types,
            "position_ids": range(len(ids)),
        }
        if unknown := self._inputs.keys() - known.keys():
            raise ValueError(f"it wants the input {min(unknown)}")
        feed = {name: np.array([known[name]], kind) for name, kind in self._inputs.items()}
        outputs = [np.asarray(output[0], np.float32) for output in self._session.run(None, feed)]
        return dict(zip(self._outputs, outputs, strict=True))
