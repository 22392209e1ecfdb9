"""ONNX networks. The truth is what ONNX Runtime makes of the file, not the model that was exported."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from logicxai.arrays import Array
from logicxai.errors import ModelError
from logicxai.models.readers.decisions import StandIn
from logicxai.models.readers.files.documents import OnnxFile
from logicxai.models.readers.networks.builder import Builder, require_room
from logicxai.models.readers.networks.form import NetworkModel
from logicxai.models.readers.networks.onnx_operators import Operators
from logicxai.models.readers.networks.tensors import Traced, concluded, refuse_operation
from logicxai.models.readers.recognition import UnsupportedError

try:
    import onnx
    import onnxruntime
    from onnx.reference import ReferenceEvaluator
except ImportError as error:
    raise ModelError("Reading ONNX needs two more packages: pip install 'logicxai[onnx]'") from error

_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
_MOVES = (*_RESHAPES, "Transpose", "Concat", "Gather", "Slice", "Split", "Pad")
"""These only move values, so they are run on the units' numbers."""
_OTHERS = ("Constant", "ConstantOfShape", "Shape", "ArgMax", "ArrayFeatureExtractor", "Normalizer", "ZipMap")
_TYPES = {onnx.TensorProto.FLOAT: np.float32, onnx.TensorProto.DOUBLE: np.float64}


def read(document: Any, shape: tuple[int, ...] | None) -> NetworkModel:
    """Read an ONNX file or model. `shape` stands in if its input leaves sizes open."""
    content = document.content if isinstance(document, OnnxFile) else document.SerializeToString()
    model = onnx.load_from_string(content)
    runtime = _Runtime.of(content, model.graph, shape)
    graph, outputs = _Graph(model, runtime), len(model.graph.output)
    decider = next(
        (node for node in model.graph.node if node.op_type in ("ArgMax", "LinearClassifier")), None
    )
    if outputs > (2 if decider else 1) or (decider and _attributes(decider).get("select_last_index")):
        raise UnsupportedError("The outputs of this ONNX model do not name one class in a known way.")
    if decider is None:
        scores = model.graph.output[0].name
    else:
        scores = decider.input[0] if decider.op_type == "ArgMax" else decider.output[1]
    found = concluded(graph.builder, graph.scores(scores), runtime.levels, graph.single, graph.labels())
    if decider is None:
        return found
    return replace(found, stand_in=StandIn(runtime.labels, runtime.levels if outputs == 2 else None))


@dataclass(frozen=True)
class _Runtime:
    """Runs the file. It holds no session itself, so that it can be pickled."""

    content: bytes
    input: str
    shape: tuple[int, ...]
    dtype: type
    batched: bool

    @classmethod
    def of(cls, content: bytes, graph: Any, shape: tuple[int, ...] | None) -> "_Runtime":
        weights = {each.name for each in graph.initializer}
        inputs = [each for each in graph.input if each.name not in weights]
        if len(inputs) != 1 or (kind := inputs[0].type.tensor_type).elem_type not in _TYPES:
            raise UnsupportedError("An ONNX model is supported with one input, of floats or doubles.")
        batch, *sizes = (each.dim_value for each in kind.shape.dim)
        if batch > 1:
            raise ModelError(
                f"This ONNX model takes only batches of {batch}. Export it for 1 row, or for any."
            )
        if all(sizes):
            shape = tuple(sizes)
        elif shape is None or len(shape) != len(sizes):
            raise ModelError("This ONNX model leaves the size of its input open. Pass `data` in that shape.")
        return cls(content, inputs[0].name, shape, _TYPES[kind.elem_type], batch != 1)

    def labels(self, rows: Any) -> Array:
        return np.concatenate([np.ravel(part) for part in self._run(rows, 0)])

    def levels(self, rows: Any) -> Array:
        parts = self._run(rows, -1)
        if isinstance(parts[0], list):  # ZipMap gives a dict for each row
            parts = [[[*shares.values()] for shares in part] for part in parts]
        return np.concatenate([np.ravel(part) for part in parts]).reshape(len(rows), -1)

    def _run(self, rows: Any, output: int) -> list[Any]:
        inputs: Array = np.asarray(rows, self.dtype).reshape(-1, *self.shape)
        session = _session(self.content)
        return [
            session.run(None, {self.input: part})[output]
            for part in ([inputs] if self.batched else inputs[:, None])
        ]


@lru_cache(maxsize=4)
def _session(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class _Graph:
    """A model whose operators are all known, and the values of its tensors."""

    def __init__(self, model: Any, runtime: _Runtime) -> None:
        self._nodes, self._opsets = model.graph.node, {it.domain: it.version for it in model.opset_import}
        self.builder = Builder((1, *runtime.shape))
        self._operators = Operators(self.builder)
        self._table = self._operators.table()
        for node in self._nodes:
            known = node.op_type in (*self._table, *_MOVES, *_OTHERS)
            if not known or node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
                raise refuse_operation(node.op_type)
        attributes = [each for node in self._nodes for each in node.attribute]
        tensors = [*model.graph.initializer, *(each.t for each in attributes)]
        sparse = model.graph.sparse_initializer or any(each.HasField("sparse_tensor") for each in attributes)
        if sparse or any(each.data_location == onnx.TensorProto.EXTERNAL for each in tensors):
            raise ModelError(
                "This ONNX model has weights in other files, or sparse ones, which logicxai does not open. "
                "Export it as one file (external_data=False)."
            )
        require_room(0, _largest_tensor(model))
        self._values: dict[str, Any] = {
            it.name: onnx.numpy_helper.to_array(it) for it in model.graph.initializer
        }
        self._values |= {"": None, runtime.input: Traced(self.builder.input)}
        self.single = runtime.dtype is np.float32 or any(map(_rounds_to_single, self._nodes))

    def labels(self) -> tuple[Hashable, ...] | None:
        """The classes, if an operator lists them."""
        for node in self._nodes:
            listed = [value for key, value in _attributes(node).items() if key.startswith("classlabels")]
            if node.op_type == "ArrayFeatureExtractor" and isinstance(
                self._values.get(node.input[0]), np.ndarray
            ):
                listed = [self._values[node.input[0]].tolist()]
            for values in listed:
                return tuple(each.decode() if isinstance(each, bytes) else each for each in values)
        return None

    def scores(self, name: str) -> Any:
        """A tensor's value. Of the two probabilities `1 - p` and `p`, that of the second."""
        makers = {output: node for node in self._nodes for output in node.output}
        if (joiner := makers.get(name)) and joiner.op_type == "Concat" and len(joiner.input) == 2:
            first, second = (makers.get(each) for each in joiner.input)
            if first and second and (first.op_type, second.op_type) == ("Sub", "Sigmoid"):
                name = first.input[1]
        needed = {name}
        for node in reversed(self._nodes):
            needed.update(node.input if needed.intersection(node.output) - {""} else ())
        for node in self._nodes:
            if needed.intersection(node.output) - {""}:
                self._values.update(self._outputs(node))
        return self._values[name]

    def _outputs(self, node: Any) -> dict[str, Any]:
        values = [self._values[name] for name in node.input]
        traced = [value for value in values if isinstance(value, Traced)]
        if not traced or node.op_type == "Shape":
            return self._run(node, [each.raw if isinstance(each, Traced) else each for each in values])
        if node.op_type in _MOVES:
            return self._moved(node, values)
        if node.op_type not in self._table:
            raise refuse_operation(f"{node.op_type} before its scores")
        result = self._table[node.op_type](*values, **_attributes(node))
        place = int(node.op_type == "LinearClassifier")
        return {node.output[place]: result if isinstance(result, Traced) else Traced(result)}

    def _moved(self, node: Any, values: list[Any]) -> dict[str, Any]:
        count, first = len(values) if node.op_type == "Concat" else 1, values[0]
        if any(isinstance(each, Traced) for each in values[count:]):
            raise refuse_operation(f"{node.op_type} by values of its input")
        if node.op_type == "Pad" and (np.any(values[2:3]) or _attributes(node).get("value")):
            raise refuse_operation("Pad with a constant other than 0")
        link = first.link if node.op_type in _RESHAPES else None
        numbers = [(each.raw if link else self._operators.units(each)) + 1.0 for each in values[:count]]
        results = self._run(node, numbers + values[count:])  # shifted, so that a padded 0 becomes PADDING
        return {name: Traced(result.astype(np.intp) - 1, link) for name, result in results.items()}

    def _run(self, node: Any, values: list[Any]) -> dict[str, Any]:
        if node.op_type == "ConstantOfShape":
            require_room(0, prod(values[0].tolist()))
        elif node.op_type == "Pad":
            require_room(int(np.abs(_attributes(node).get("pads") or values[1]).max()), 0)
        evaluator = ReferenceEvaluator(node, opsets=self._opsets)
        results = evaluator.run(None, dict(zip(node.input, values, strict=True)))
        return dict(zip(node.output, results, strict=True))


def _largest_tensor(model: Any) -> int:
    """How many values it has, as far as shapes can be worked out without running anything."""
    del model.graph.value_info[:]  # what the file says of them
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = (it.type.tensor_type.shape.dim for it in (*graph.value_info, *graph.output))
    return max((prod(max(size.dim_value, 1) for size in shape) for shape in shapes), default=0)


def _attributes(node: Any) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _rounds_to_single(node: Any) -> bool:
    return bool(node.domain == "ai.onnx.ml" or _attributes(node).get("to") == onnx.TensorProto.FLOAT)
