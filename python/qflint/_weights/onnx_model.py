"""Runs an ONNX model node by node, on arrays or on `Affine` tensors."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights import onnx_state
from qflint._weights.convert import cells, formulas, memory, operators
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.formulas import Choice, Opaque, Value
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.operators import Operation

try:
    import onnx
    import onnx.inliner
    from onnx.reference import ReferenceEvaluator
except ImportError as error:
    raise InputError("importing ONNX needs its package: pip install 'qflint[onnx]'") from error

MOVES = {"Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Pad", "Reshape"}
MOVES |= {"Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze", "ScatterND"}
READS_SHAPE = {"Shape", "Size"}
RANDOM = ("Random", "Multinomial", "Bernoulli")
FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def _attributes(node: Any) -> dict[str, Any]:
    values = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


def _is_real(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"


class OnnxModel:
    """An ONNX model. Nodes that hold subgraphs, such as Loop, are never run.

    `inputs` and `outputs` leave out the hidden state. `states` maps each state input to its output.
    """

    def __init__(self, source: Any) -> None:
        is_path = isinstance(source, str | os.PathLike)
        try:
            model = onnx.load(os.fspath(source), "protobuf") if is_path else source
            model = onnx.load_from_string(model) if isinstance(model, bytes) else model
            self.model = onnx.inliner.inline_local_functions(model) if model.functions else model
            graph = self.model.graph
            self.constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
            self.inputs = {one.name: one for one in graph.input if one.name not in self.constants}
            self.outputs = [one.name for one in graph.output]
            if not self.inputs or not self.outputs:
                raise ValueError("it has no inputs, or no outputs")
        except Exception as error:  # Protobuf and ONNX raise many kinds.
            name = os.fspath(source) if is_path else f"the {type(source).__name__}"
            raise InputError(f"cannot read {name} as an ONNX model: {error}") from error
        self._evaluators: dict[int, Any] = {}
        self._declared = dict(self.inputs)
        self.states = self._find_states() if len(self.inputs) > 1 else {}
        self.inputs = {name: one for name, one in self.inputs.items() if name not in self.states}
        self.outputs = [name for name in self.outputs if name not in self.states.values()]

    def _find_states(self) -> dict[str, str]:
        moves = MOVES | {"Identity", "Cast"}
        initial, gated = onnx_state.gated_inputs(self.model.graph, self.inputs, moves)
        if not initial | gated:
            return {}
        rows = max(math.prod(self.shape_of(next(iter(self.inputs)))[:1]), 1)
        zeros = self._zeros(self.inputs, rows)
        values = self._evaluate(zeros)
        made: dict[str, Any] = {name: values.get(name) for name in self.outputs}
        if initial and (failed := [one for one in made.values() if isinstance(one, Opaque)]):
            raise InputError(failed[0].cause)
        inputs, outputs = ({n: np.shape(x) for n, x in own.items()} for own in (zeros, made))
        return onnx_state.paired(inputs, outputs, initial, gated)

    def _zeros(self, names: Iterable[str], rows: int) -> dict[str, Array]:
        return {name: np.zeros([n or rows for n in self.shape_of(name)]) for name in names}

    def shape_of(self, name: str) -> tuple[int, ...]:
        """An input's shape, with 0 for a dynamic dimension."""
        dimensions = self._declared[name].type.tensor_type.shape.dim
        return tuple(max(one.dim_value, 0) for one in dimensions)

    def type_of(self, name: str) -> Any:
        element = self._declared[name].type.tensor_type.elem_type
        kind = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(element) if element else object)
        if kind not in (np.float32, np.float64, np.uint8, bool):
            raise InputError(f"the input {name!r} holds {kind}, and not float32, bytes or flags")
        return kind

    def _run_node(self, index: int, inputs: Sequence[Any]) -> list[Array]:
        node = self.model.graph.node[index]
        if any(one.HasField("g") or one.graphs for one in node.attribute):
            raise NotImplementedError
        if index not in self._evaluators:
            given, made = ([f"{kind}{i}" * bool(name) for i, name in enumerate(names)]
                           for kind, names in (("x", node.input), ("y", node.output)))  # fmt: skip
            alone = onnx.helper.make_node(node.op_type, given, made, domain=node.domain)
            alone.attribute.extend(node.attribute)
            ends = ([onnx.ValueInfoProto(name=n) for n in names if n] for names in (given, made))
            opsets = {one.domain: one.version for one in self.model.opset_import}
            if node.op_type == "BatchNormalization":  # Older ones would be run as in training.
                opsets[""] = 15
            graph = onnx.helper.make_graph([alone], "node", *ends)
            self._evaluators[index] = ReferenceEvaluator(graph, opsets)
        feed = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
        with np.errstate(all="ignore"):
            return [np.asarray(one) for one in self._evaluators[index].run(None, feed)]

    def _evaluate(self, inputs: dict[str, Array]) -> dict[str, Any]:
        """Every value in the graph. One that cannot be computed is an `Opaque` that says why."""
        values: dict[str, Any] = {"": None} | self.constants
        values |= {name: array.astype(self.type_of(name)) for name, array in inputs.items()}
        for index, node in enumerate(self.model.graph.node):
            made = [name for name in node.output if name]
            missing = Opaque(f"{self._label(index)} reads what no input of the policy gives")
            given = [values.get(name, missing) for name in node.input]
            results: Sequence[Any] = [one for one in given if isinstance(one, Opaque)][:1] * len(
                made
            )
            try:
                results = results or self._run_node(index, given)
            except Exception as error:  # The evaluator raises many kinds.
                cause = "" if isinstance(error, NotImplementedError) else f": {error!s:.200}"
                results = [Opaque(f"{self._label(index)} is not supported{cause}")] * len(made)
            values |= dict(zip(made, results, strict=False))
        return values

    def _label(self, index: int) -> str:
        node = self.model.graph.node[index]
        return f"the operator {node.op_type!s:.80} of the node {node.name or index!r:.200}"

    def run(self, batches: Iterable[dict[str, Array]], rows: int) -> Iterator[list[Any]]:
        """The outputs for each batch in turn. Any hidden state is carried, starting from zeros."""
        state = self._zeros(self.states, rows)
        for inputs in batches:
            values = self._evaluate(inputs | state)
            state = {name: values[output] for name, output in self.states.items()}
            yield [values.get(name, Opaque(f"nothing makes {name!r}")) for name in self.outputs]

    def _state(self, graph: Graph, shape: tuple[int, ...], rows: int) -> Affine:
        """A symbolic state that all rows share. The batch axis comes after any layer axis."""
        axis = int(len(shape) == 3 and shape[1] == rows)
        one = [1 if (i, n) == (axis, rows) else n for i, n in enumerate(shape)]
        return memory.state(graph, one).broadcast(shape)

    def replay(
        self, graph: Graph, inputs: dict[str, Affine], rows: int
    ) -> tuple[list[Value], list[Any]]:
        """The symbolic outputs, and their values in a numeric run, which also folds constants."""
        zeros = self._zeros(self.states, rows)
        inputs = inputs | {name: self._state(graph, x.shape, rows) for name, x in zeros.items()}
        real = self._evaluate({name: np.ones(x.shape) for name, x in inputs.items()})
        values: dict[str, Any] = real | inputs
        for index, node in enumerate(self.model.graph.node):
            made = [name for name in node.output if name]
            given: list[Any] = [values.get(name) for name in node.input]
            varying = any(isinstance(one, Affine | Opaque | Choice) for one in given)
            if node.op_type.startswith(RANDOM):
                values |= dict.fromkeys(made, Opaque(f"{self._label(index)} draws at random"))
            elif any(isinstance(real.get(name), Opaque) for name in made):
                values |= {name: formulas.opaque(real[name].cause, given) for name in made}
            elif varying and node.op_type not in READS_SHAPE:
                results = self._convert(graph, index, given, [real[name] for name in node.input])
                named = node.output if node.op_type in cells.ONNX_ACTIVATIONS else made
                values |= {name: y for name, y in zip(named, results, strict=False) if name}
        for name, output in self.states.items():
            memory.feed_back(graph, inputs[name], values.get(output))
        return [values.get(name, Opaque(f"nothing makes {name!r}")) for name in self.outputs], [
            real.get(name) for name in self.outputs
        ]

    def _convert(self, graph: Graph, index: int, given: list[Any], real: list[Any]) -> list[Value]:
        node = self.model.graph.node[index]
        kind, attributes = node.op_type * (node.domain in ("", "ai.onnx")), _attributes(node)
        if kind == "CastLike" and not isinstance(given[0], Affine | Opaque | Choice):
            return [*self._run_node(index, real)]
        casts = attributes.get("to") in FLOATS or (kind == "CastLike" and _is_real(real[1]))
        if (
            kind in ("Identity", "Dropout")
            or casts
            or (kind == "Cast" and isinstance(given[0], Choice))
        ):
            return [given[0]]

        places = [
            i
            for i, one in enumerate(given)
            if _is_real(one) or isinstance(one, Affine | Opaque | Choice)
        ]
        operation = Operation(
            self._label(index),
            [given[i] for i in places],
            partial(_with_operands, partial(self._run_node, index), real, places),
            len(node.output),
            kind,
            given,
            attributes,
        )
        data = places if kind == "Concat" else [i for i in places if i != 1 and i < 3]
        if kind in MOVES and data == places:
            return operators.apply_move(graph, operation, [real[i].shape for i in places])
        return operators.apply(graph, operation)


def _with_operands(
    run: Callable[[list[Any]], list[Array]],
    inputs: list[Any],
    places: list[int],
    operands: Sequence[Array],
) -> list[Array]:
    given = dict(zip(places, operands, strict=True))
    doubles = {i: x.astype(float) if _is_real(x) else x for i, x in given.items()}
    return run([doubles.get(i, one) for i, one in enumerate(inputs)])
