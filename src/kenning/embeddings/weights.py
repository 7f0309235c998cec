"""Read a BERT's weights from its file, with NumPy alone.

The libraries that read ONNX files have no wheel for some systems, and little of the format is
needed. A file is read and not mapped, so a change to it can't harm a running server.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

#: A layer's matrices, in the order in which it uses them.
_MATRICES = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)

#: BLAS multiplies up to so many rows, as a query has, faster with the operands transposed.
_FEW_ROWS = 32

_SAFETENSORS_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_ONNX_TYPES = {1: "<f4", 2: "u1", 3: "i1", 7: "<i8"}
#: Field numbers in onnx.proto.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _TYPE, _FLOAT_DATA, _INT_DATA, _NAME, _RAW_DATA = 1, 2, 4, 5, 8, 9
_VARINT, _DELIMITED = 0, 2
_UNNAMED_MATRIX = "onnx::MatMul_"


class StoredTensor(NamedTuple):
    """A tensor as it is stored. One in 8 bits stays so, which saves both memory and time."""

    values: NDArray[Any]
    #: One for the whole of a table, or one for each row of a matrix.
    scale: Floats | None = None
    zero: int = 0

    def rows(self, numbers: Sequence[int]) -> Floats:
        """Look up rows of a table."""
        rows = self.values[list(numbers)].astype(np.float32)
        return rows if self.scale is None else (rows - self.zero) * self.scale

    def apply(self, inputs: Floats) -> Floats:
        """Multiply each row of `inputs` by this matrix, which has a row for each output."""
        matrix = self.values.astype(np.float32, copy=False)
        is_short = len(inputs) <= _FEW_ROWS
        outputs: Floats = (matrix @ inputs.T).T.copy() if is_short else inputs @ matrix.T
        if self.scale is not None:
            outputs *= self.scale
        return outputs


def read_safetensors(path: str) -> dict[str, StoredTensor]:
    content = np.fromfile(path, np.uint8)
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if kind := _SAFETENSORS_TYPES.get(entry.get("dtype")):
            first, last = entry["data_offsets"]
            values = content[start + first : start + last].view(kind).reshape(entry["shape"])
            if entry["dtype"] == "BF16":  # the upper half of a 32-bit float
                values = (values.astype("<u4") << 16).view("<f4")
            weights[name.removeprefix("bert.")] = StoredTensor(np.require(values, np.float32, "A"))
    return weights


def read_quantized_onnx(path: str) -> dict[str, StoredTensor]:
    """Read a BERT as PyTorch exports it and ONNX Runtime quantizes it, as the default model is.

    Its matrices have lost their names, and are numbered in the order of their use.
    """
    model = np.fromfile(path, np.uint8).data
    [graph] = (value for number, value in _fields(model) if number == _GRAPH)
    tensors = dict(_tensor(value) for number, value in _fields(graph) if number == _INITIALIZER)
    weights = {}
    for name, values in tensors.items():
        if name.endswith("_quantized"):
            name = name.removesuffix("_quantized")
            zero = int(tensors[f"{name}_zero_point"].flat[0])
            weights[name] = StoredTensor(values, tensors[f"{name}_scale"], zero)
        elif not name.endswith(("_scale", "_zero_point")):
            weights[name] = StoredTensor(values)
    unnamed = [name for name in weights if name.startswith(_UNNAMED_MATRIX)]
    unnamed.sort(key=lambda name: int(name.removeprefix(_UNNAMED_MATRIX)))
    for position, name in enumerate(unnamed):
        layer, use = divmod(position, len(_MATRICES))
        matrix = weights.pop(name)
        named = f"encoder.layer.{layer}.{_MATRICES[use]}.weight"
        weights[named] = matrix._replace(values=matrix.values.T)
    return weights


def _tensor(message: memoryview) -> tuple[str, NDArray[Any]]:
    listed = list(_fields(message))
    fields = dict(listed)
    name, kind = str(fields[_NAME], "utf-8"), _ONNX_TYPES[fields[_TYPE]]
    if _INT_DATA in fields:  # zero points, of which a tensor's are all the same
        return name, np.array(_varint(fields[_INT_DATA], 0)[0])
    shape = [value for number, value in listed if number == _DIMS]
    values = np.frombuffer(fields.get(_RAW_DATA) or fields[_FLOAT_DATA], kind).reshape(shape)
    return name, np.require(values, requirements="A")  # NumPy is slow on what isn't aligned


def _fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """Yield the number and value of each field of a Protocol Buffers message."""
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        value, position = _varint(message, position)
        number, wire_type = divmod(key, 8)
        if wire_type == _VARINT:
            yield number, value
        elif wire_type == _DELIMITED:
            yield number, message[position : position + value]
            position += value
        else:
            raise ValueError("it is not an ONNX file")


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = message[position]
        value |= (byte & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if byte < 0x80:
            return value, position
