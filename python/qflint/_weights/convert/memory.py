"""A source's hidden state, and the GRUs and LSTMs that carry it from one step to the next.

A step is traced with a `state` node for each tensor that the source carries. Once the next state is
known, `close_loops` checks that each cell gets its own output back, and that no such node is left.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qflint._layouts import Array
from qflint._weights.convert import layers
from qflint._weights.convert.affine import Affine, UnsupportedError, require
from qflint._weights.convert.graph import Graph, Loop, Node

CELLS = {3: "gru", 4: "lstm"}  # By the number of gates.
TENSORS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
PREFIXES = ("weight_ih", "weight_h", "bias_ih", "bias_hh")
CARRIED = ("state", "cell")  # The second is an LSTM's new c.
BIDIRECTIONAL = "it is bidirectional, and a policy cannot read the future"
PROJECTED = "it has a proj_size, and qflint's LSTM has no projection"


def state(graph: Graph, shape: Sequence[int]) -> Affine:
    return graph.add(Node("state", [], (math.prod(shape),))).output().reshape(*shape)


def copied_slots(x: Affine) -> Array:
    """The slot that each element is a copy of, or else 0."""
    live = (x.slots != 0) & (x.weights != 0)
    plain = (live.sum(-1) == 1) & ((x.weights * live).sum(-1) == 1) & (x.offset == 0)
    return np.where(plain, (x.slots * live).sum(-1), 0)


def feed_back(graph: Graph, before: Affine, after: Any) -> None:
    """`after` is what the source will be given at the next step, in place of `before`."""
    if isinstance(after, Affine) and after.size == before.size:
        graph.fed |= zip(copied_slots(after).ravel(), before.slots.ravel(), strict=True)


def is_of_state(node: Node) -> bool:
    """Whether a node is linear in the hidden state, as a gate's pre-activation is."""
    linear = node.kind in ("dense", "add", "concat")
    return node.kind in CARRIED or (linear and any(map(is_of_state, node.inputs)))


def _by_node(nodes: Sequence[Node], matrix: Array) -> list[tuple[Node, Array]]:
    ends = np.cumsum([node.size for node in nodes])
    return list(zip(nodes, np.split(matrix, ends[:-1], 1), strict=True))


def _sides(graph: Graph, sums: Affine) -> tuple[Node, Array, Array, Array]:
    """Splits gates' sums into the input's dense layer and the state's slots, weight and bias."""
    nodes = graph.read_by(sums)
    waiting, bias = _by_node(nodes, graph.matrix(sums, nodes)), np.zeros(sums.size)
    found: dict[Node, Array] = {}
    while waiting:
        node, weight = waiting.pop(0)
        if node.kind in CARRIED or not is_of_state(node):
            found[node] = found.get(node, 0) + weight
        elif node.kind == "dense":
            bias += weight @ node.tensors["bias"]
            waiting.append((node.inputs[0], weight @ node.tensors["weight"]))
        elif node.kind == "add":
            waiting += [(source, weight) for source in node.inputs]
        else:
            waiting += _by_node(node.inputs, weight)
    states = [node for node in found if node.kind in CARRIED]
    inputs = [node for node in found if node.kind not in CARRIED]
    require(inputs and states, "its gates do not read both an input and a state that is carried")
    dense = graph.mix(inputs, np.hstack([found[node] for node in inputs]), sums.offset)
    slots = np.concatenate([node.first + np.arange(node.size) for node in states])
    return dense, slots, np.hstack([found[node] for node in states]), bias


def _cell(graph: Graph, dense: Node, units: int, tensors: Sequence[Array]) -> Node:
    """Adds a recurrent layer in place of `dense`, which gives the input's part of the gates."""
    source = dense.inputs[0]
    source = graph.concat([source]) if source.is_image else source
    named = {f"{name}_l0": tensor for name, tensor in zip(TENSORS, tensors, strict=True)}
    node = Node(CELLS[len(tensors[0]) // units], [source], (units,), named, {"units": units})
    node.bytes_read = dense.bytes_read
    return graph.add(node)


def gru(graph: Graph, r: Affine, z: Affine, of_input: Affine, of_state: Affine, h: Affine) -> Node:
    """A GRU from its pre-activations. Its candidate is tanh(of_input + sigmoid(r) * of_state)."""
    dense, slots, recurrent, shift = _sides(graph, Affine.join([r, z, of_input, of_state]))
    weight, bias, n = dense.tensors["weight"], dense.tensors["bias"], h.size
    apart = not weight[3 * n :].any() and not recurrent[2 * n : 3 * n].any()
    require(apart, "its reset gate does not apply to just the state's share")
    bias_ih = np.concatenate([bias[: 2 * n], (bias + shift)[2 * n : 3 * n]])
    bias_hh = np.concatenate([shift[: 2 * n], (bias + shift)[3 * n :]])
    recurrent = np.delete(recurrent, slice(2 * n, 3 * n), 0)
    node = _cell(graph, dense, n, [weight[: 3 * n], recurrent, bias_ih, bias_hh])
    node.loop = Loop(slots, h, node)
    return node


def new_c(graph: Graph, i: Affine, f: Affine, g: Affine, c: Affine) -> Node:
    """The first half of an LSTM: its new cell state."""
    return graph.add(Node("cell", [], (c.size,), gates=(i, f, g, c)))


def lstm(graph: Graph, cell: Node, o: Affine) -> Node:
    *gates, c = cell.gates
    dense, slots, recurrent, shift = _sides(graph, Affine.join([*gates, o]))
    node = _cell(
        graph, dense, c.size, [dense.tensors["weight"], recurrent, dense.tensors["bias"], shift]
    )
    node.loop = Loop(slots, c, cell)
    return node


def close_loops(graph: Graph, nodes: Sequence[Node]) -> None:
    """`nodes` are those that lead to the action."""

    def fed_by(node: Node) -> Array:
        return np.array([graph.fed.get(node.first + i, -1) for i in range(node.size)])

    for node in nodes:
        require(node.kind not in CARRIED, "it reads its state other than through a GRU or an LSTM")
        if (loop := node.loop) is None:
            continue
        name, h, weight = node.kind.upper(), fed_by(node), node.tensors["weight_hh_l0"]
        own = h[None, :] == loop.slots[:, None]
        returns = np.array_equal(copied_slots(loop.kept), fed_by(loop.keeper))
        require(
            returns and own.any(0).all(),
            f"the state of its {name} is not fed back, unchanged, to where it came from",
        )
        require(
            not weight[:, ~own.any(1)].any(),
            f"the gates of its {name} read more of the state than its own h, as peepholes do",
        )
        node.tensors["weight_hh_l0"] = weight[:, own.argmax(0)]


def cells_in(name: str, tensors: Mapping[str, Array]) -> list[list[Array]]:
    """The TENSORS of each layer of PyTorch's GRU or LSTM, or of a cell. Missing biases are 0."""
    left = {key if re.search(r"_l\d", key) else f"{key}_l0": one for key, one in tensors.items()}
    cells: list[list[Array]] = []
    try:
        require(not any(key.endswith("_reverse") for key in left), BIDIRECTIONAL)
        require("weight_hr_l0" not in left, PROJECTED)
        while (recurrent := left.get(f"weight_hh_l{len(cells)}")) is not None:
            zeros = np.zeros(recurrent.shape[:1])
            cells.append([left.pop(f"{key}_l{len(cells)}", zeros) for key in TENSORS])
            fits = [one.ndim for one in cells[-1]] == [2, 2, 1, 1] and recurrent.size
            fits = fits and {len(one) for one in cells[-1]} == {len(recurrent)}
            require(fits and len(recurrent) / recurrent.shape[1] in CELLS, "it is no GRU or LSTM")
        require(not left, f"its tensors {list(left)} are left over")
    except UnsupportedError as error:
        raise UnsupportedError(f"the layer {name!r} is not supported: {error}") from None
    return cells


def remember(graph: Graph, x: Affine, cells: Sequence[Sequence[Array]]) -> Affine:
    """Adds recurrent layers, for a source that is known to carry their states, starting from 0."""
    for weight, recurrent, bias, shift in cells:
        given = x.shape[-1]
        require(
            weight.shape[1] == given,
            f"a GRU or an LSTM of {weight.shape[1]} inputs is given {given}",
        )
        (dense,) = graph.read_by(layers.dense(graph, x, weight, bias))
        tensors = [dense.tensors["weight"], recurrent, dense.tensors["bias"], shift]
        x = _cell(graph, dense, recurrent.shape[1], tensors).output()[None]
    return x
