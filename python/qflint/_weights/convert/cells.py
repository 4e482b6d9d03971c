"""Recognises a step of a GRU or an LSTM, as ONNX's operator or spelt out in sigmoids and products.

A gated function of the hidden state is kept as a sum of products until it matches a cell's form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from qflint._weights.convert import layers, memory
from qflint._weights.convert.affine import Affine, require
from qflint._weights.convert.formulas import Choice, Opaque, Value, resolved
from qflint._weights.convert.graph import Graph, Node

GATES = ("Sigmoid", "Tanh")
ONNX_ACTIVATIONS = {"GRU": [b"sigmoid", b"tanh"], "LSTM": [b"sigmoid", b"tanh", b"tanh"]}


@dataclass(frozen=True, eq=False)
class Gate:
    kind: str
    argument: list["Product"]


Product: TypeAlias = tuple[float, tuple[Gate | Affine, ...]]  # Each factor is of one example.


@dataclass(frozen=True, eq=False)
class Gated(Opaque):
    """An intermediate value of a recurrent cell."""

    shape: tuple[int, ...] = ()
    products: Sequence[Product] = ()


def _row(x: Affine) -> Affine:
    row = x.reshape(-1, x.shape[-1]).example()
    require(row.shape[0] == 1, "it is applied to each of several rows of an example")
    return row[0]


def _products(value: Any, shape: tuple[int, ...]) -> list[Product]:
    if isinstance(value, Gated):
        require(value.shape[-1] == shape[-1], "it spreads a gate over several values")
        return list(value.products)
    if not isinstance(value, Affine) and np.size(value) == 1:
        return [(float(np.ravel(value)[0]), ())]
    x = value if isinstance(value, Affine) else Affine.constant(value)
    return [(1, (_row(x.broadcast(shape)),))]


def _gathered(products: list[Product]) -> list[Product]:
    """Merges the products that have no gate into one."""
    plain = [one for one in products if [type(factor) for factor in one[1]] == [Affine]]
    if len(plain) < 2:
        return products
    first, *others = (x * scale for scale, (x,) in plain if isinstance(x, Affine))
    return [(1, (sum(others, first),)), *(one for one in products if one not in plain)]


def _match(products: Sequence[Product], *form: tuple[float, str]) -> list[Any]:
    """The products' factors if they match `form`, which is in alphabetical order, or else []."""

    def kind(factor: Gate | Affine) -> str:
        return factor.kind if isinstance(factor, Gate) else "x"

    ordered = [(scale, sorted(factors, key=kind)) for scale, factors in products]
    named = [(scale, " ".join(map(kind, factors)), factors) for scale, factors in ordered]
    named.sort(key=lambda one: one[1])
    fits = [one[:2] for one in named] == list(form)
    return [factor for *_, factors in named for factor in factors] if fits else []


def _arguments(*gates: Gate) -> list[Affine]:
    """The gates' arguments if all are affine, or else []."""
    found = [x for gate in gates for x in _match(gate.argument, (1, "x"))]
    return found if len(found) == len(gates) else []


def _recognise(graph: Graph, products: list[Product]) -> Node | None:
    if found := _match(products, (-1, "Sigmoid Tanh"), (1, "Sigmoid x"), (1, "Tanh")):
        z, n, same_z, h, same_n = found
        inner = _match(n.argument, (1, "Sigmoid x"), (1, "x"))
        if z is same_z and n is same_n and inner and (sums := _arguments(inner[0], z)):
            return memory.gru(graph, sums[0], sums[1], inner[2], inner[1], h)
    elif found := _match(products, (1, "Sigmoid Tanh"), (1, "Sigmoid x")):
        if sums := _arguments(found[0], found[2], found[1]):
            return memory.new_c(graph, sums[0], sums[1], sums[2], found[3])
    elif (found := _match(products, (1, "Sigmoid Tanh"))) and (sums := _arguments(*found)):
        cell = graph.read_by(sums[1])[0]
        if cell.gates and np.array_equal(memory.copied_slots(sums[1]), cell.output().slots[:, 0]):
            return memory.lstm(graph, cell, sums[0])
    return None


def _spelt_out(graph: Graph, label: str, kind: str, inputs: Sequence[Any]) -> Value:
    shape = np.broadcast_shapes(*(getattr(one, "shape", ()) for one in inputs))
    a, b, *_ = [*(_products(one, shape) for one in inputs), []]
    products: list[Product]
    if kind in GATES:
        products = [(1, (Gate(kind, a),))]
    elif kind == "Mul":
        require(len(a) * len(b) <= 4, "it is no part of a GRU or an LSTM")
        products = [(s * t, f + g) for s, f in a for t, g in b]
    else:
        products = _gathered(a + [(-scale if kind == "Sub" else scale, f) for scale, f in b])
    if node := _recognise(graph, products):
        return node.output().broadcast(shape)
    cause = f"{label} works on the state, but not as PyTorch's GRU or LSTM does"
    return Gated(cause, shape=shape, products=products)


def _operator(graph: Graph, kind: str, inputs: Sequence[Any], given: dict[str, Any]) -> list[Value]:
    padded: list[Any] = [*inputs, *[None] * 8]
    x, weight, recurrent, bias, lengths, h, c, peepholes = padded[:8]
    usual = ONNX_ACTIVATIONS[kind]
    require(given.get("direction") != "bidirectional", memory.BIDIRECTIONAL)
    require(peepholes is None or not np.any(peepholes), "it has peepholes")
    require(kind == "LSTM" or given.get("linear_before_reset"), "its linear_before_reset is 0")
    require("clip" not in given and not given.get("input_forget"), "it has clip or input_forget")
    require(
        [one.lower() for one in given.get("activations", usual)] == usual,
        "it has other activations",
    )
    require(lengths is None, "it has sequence_lens")
    fixed = not any(isinstance(one, Affine) for one in (weight, recurrent, bias))
    require(fixed, "its weights are not constants")
    carried = [h, c] if kind == "LSTM" else [h]
    require(
        all(isinstance(one, Affine) for one in carried),
        "its initial state is a constant, and must be an input that an output is fed back to",
    )
    require(isinstance(x, Affine), "it does not depend on the observation")
    require(x.shape[given.get("layout", 0)] == 1, "it takes several steps at once")

    biases = (0, 0) if bias is None else np.split(bias[0], 2)
    a = layers.dense(graph, _row(x), weight[0], biases[0]).reshape(-1, h.shape[-1])
    b = layers.dense(graph, _row(h), recurrent[0], biases[1]).reshape(-1, h.shape[-1])
    if kind == "GRU":  # ONNX's gates are z, r, n and i, o, f, g.
        nodes = [memory.gru(graph, a[1] + b[1], a[0] + b[0], a[2], b[2], _row(h))]
    else:
        sums = a + b
        cell = memory.new_c(graph, sums[0], sums[2], sums[3], _row(c))
        nodes = [memory.lstm(graph, cell, sums[1]), cell]
    states = [node.output().broadcast(h.shape) for node in nodes]
    return [states[0][:, None], *states]


def follow(
    graph: Graph, label: str, kind: str, inputs: Sequence[Any], attributes: dict[str, Any]
) -> list[Value] | None:
    """An operation's outputs, or None if it is not part of a recurrent cell."""
    if kind in ONNX_ACTIVATIONS:
        known = [resolved(graph, one) for one in inputs]
        unknown = any(isinstance(one, Opaque | Choice) for one in known)
        return None if unknown else _operator(graph, kind, known, attributes)
    if not graph.has_memory or kind not in (*GATES, "Add", "Sub", "Mul") or attributes:
        return None
    if any(isinstance(one, Opaque | Choice) and not isinstance(one, Gated) for one in inputs):
        return None
    x = inputs[0]
    opens = (
        kind in GATES and isinstance(x, Affine) and any(map(memory.is_of_state, graph.read_by(x)))
    )
    if opens or any(isinstance(one, Gated) for one in inputs):
        return [_spelt_out(graph, label, kind, inputs)]
    return None
