"""What the graphs of every architecture are made of."""

import mmap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Weight = Callable[[str], Array]
"""Reads a tensor of the checkpoint by its name."""

_MICROSOFT = "com.microsoft"
_LARGE_BYTES = 1 << 16


class Graph:
    """Large constants go to a file beside it as they are added, which the runtime maps."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, *shape: int | str, integers: bool = False) -> str:
        kind = TensorProto.INT64 if integers else TensorProto.FLOAT
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        output = f"{kind}{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, inputs: str, weight: Array, bias: Array | None = None) -> str:
        """Each token is scaled on its own first: with one scale for a text, a few outsized tokens blur the others."""
        # Seven bits, since x86 without VNNI sums pairs of products in 16.
        steps = np.maximum(abs(weight).max(axis=1), 1e-8) / 63
        quantized = np.rint(weight.T / steps).astype(np.int8)
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", inputs), np.array([1])), np.float32(1e-8))
        product = self.op("DynamicQuantizeMatMul", self.op("Div", inputs, peaks), quantized, steps, domain=_MICROSOFT)
        product = self.op("Mul", product, peaks)
        return product if bias is None else self.op("Add", product, bias)

    def by_head(self, states: str, parts: int, heads: int, head_size: int) -> list[str]:
        """Splits projections that were worked out side by side. Each part is heads × tokens × head size."""
        split = self.op("Reshape", states, np.array([-1, parts, heads, head_size]))
        split = self.op("Transpose", split, perm=[1, 2, 0, 3])
        return [self.op("Gather", split, np.int64(part)) for part in range(parts)]

    def scores(self, query: str, key: str) -> str:
        return self.op("MatMul", query, self.op("Transpose", key, perm=[0, 2, 1]))

    def attend(self, scores: str, value: str) -> str:
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), np.array([0, -1]))

    def positions(self, states: str) -> str:
        return self.op("Range", np.int64(0), self.op("Squeeze", self.op("Shape", states, end=1)), np.int64(1))

    def distances(self, positions: str) -> str:
        """Each token's position less each other's."""
        return self.op("Sub", self.op("Unsqueeze", positions, np.array([1])), positions)

    def save(self, outputs: Sequence[str]) -> None:
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, self._path.stem, self._inputs, results, self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_MICROSOFT, 1)]
        self._path.write_bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        if values.nbytes < _LARGE_BYTES:
            self._constants.append(numpy_helper.from_array(values, name))
            return name
        path = self._path.with_suffix(".weights")
        with path.open("ab") as file:
            file.write(bytes(-file.tell() % mmap.PAGESIZE))
            place = {"location": path.name, "offset": file.tell(), "length": file.write(values.tobytes())}
        tensor = TensorProto(name=name, dims=values.shape, data_type=helper.np_dtype_to_tensor_dtype(values.dtype))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name
