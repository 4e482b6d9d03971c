"""The engine's graph under construction, and the layers needed to compute an `Affine`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qflint._layouts import Array
from qflint._weights.convert.affine import MAX_TERMS, Affine, require


@dataclass(frozen=True)
class Loop:
    """The hidden state that a traced GRU or LSTM read, kept until it is checked to be its own."""

    slots: Array  # The slot that each column of the recurrent weight reads.
    kept: Affine  # What a gate multiplied: a GRU's h, or an LSTM's c.
    keeper: "Node"  # The node that gives the next value of `kept`.


@dataclass(eq=False)
class Node:
    """A layer of shape (width,) or (channels, height, width), whose slots are in that order.

    Its tensors are doubles in PyTorch's layouts. Until assembly, those of a `rescale` are the
    `weight`, `bias`, `low` and `high` of clamp(x * weight + bias, low, high).
    """

    kind: str
    inputs: list["Node"]
    shape: tuple[int, ...]
    tensors: dict[str, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    first: int = 0  # Its first slot.
    port: str = ""  # `port`, `channels` and `of_bytes` describe an input node.
    channels: int = 1  # The number of channels that are interleaved in memory.
    of_bytes: bool = False
    bytes_read: float = 0  # For a layer with weights: the `Graph.byte_reach` of its input.
    loop: Loop | None = None
    gates: tuple[Affine, ...] = ()  # For an LSTM's new c: the inputs of i, f and g, and the old c.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def byte_reach(self) -> float:
        if self.tensors and self.kind != "rescale":
            return 0
        gain = np.abs(self.tensors.get("weight", 1)).max()
        return float(gain * max((one.byte_reach for one in self.inputs), default=self.of_bytes))

    def output(self, places: Array | None = None) -> Affine:
        whole = np.arange(self.size).reshape(self.shape)
        return Affine.of(self.first + (whole if places is None else places))

    def columns(self) -> Array:
        """Each value's index when the node is flattened. An observation keeps its own order."""
        pixels = math.prod(self.shape[1:])
        return np.arange(self.size).reshape(-1, pixels, self.channels).transpose(0, 2, 1).ravel()

    def source(self) -> int:
        """The first slot of the first input that it depends on."""
        node = self
        while node.inputs:
            node = node.inputs[0]
        return node.first


def changes_nothing(tensors: dict[str, Array]) -> bool:
    """Whether a `rescale` is the identity, to within float32 precision."""
    return (
        not np.isfinite([tensors["low"], tensors["high"]]).any()
        and np.allclose(tensors["weight"], 1, rtol=0, atol=2e-7)
        and np.allclose(tensors["bias"], 0, rtol=0, atol=2e-7)
    )


class Graph:
    """Layers are added freely. Those that do not lead to the action are dropped at the end."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.slots = 1
        self.warnings: list[tuple[str, str]] = []
        self.fed: dict[int, int] = {}  # The hidden state's slot that each slot is fed back to.

    @property
    def has_memory(self) -> bool:
        return any(node.kind in ("state", "gru", "lstm") for node in self.nodes)

    def add(self, node: Node) -> Node:
        """Adds a node, or reuses an identical `concat` or `rescale`."""
        for known in self.nodes if node.kind in ("concat", "rescale") else []:
            if (known.kind, known.inputs) == (node.kind, node.inputs) and all(
                np.array_equal(known.tensors[name], own) for name, own in node.tensors.items()
            ):
                return known
        node.first, self.slots = self.slots, self.slots + node.size
        self.nodes.append(node)
        return node

    def read_by(self, x: Affine) -> list[Node]:
        """The nodes that x reads, in the order of the observation's parts and then of creation."""
        firsts = [node.first for node in self.nodes]
        found = np.unique(np.searchsorted(firsts, x.slots[x.slots > 0], "right") - 1)
        require(found.size, "it does not depend on the observation")
        return sorted((self.nodes[i] for i in found), key=Node.source)

    def byte_reach(self, x: Affine) -> float:
        """The most that an input byte of 255 adds to x, along paths through no weights."""
        reach = np.zeros(self.slots)
        for node in self.read_by(x):
            reach[node.first : node.first + node.size] = node.byte_reach
        return float(np.abs(reach[x.slots] * x.weights).max())

    def concat(self, nodes: Sequence[Node]) -> Node:
        return self.add(Node("concat", list(nodes), (sum(node.size for node in nodes),)))

    def columns(self, nodes: Sequence[Node], slots: Array) -> Array:
        """The slots' indices in the concatenation of these nodes."""
        table, start = np.zeros(self.slots, int), 0
        for node in nodes:
            table[node.first : node.first + node.size] = start + node.columns()
            start += node.size
        return np.asarray(table[slots])

    def matrix(self, x: Affine, nodes: Sequence[Node]) -> Array:
        """The matrix that maps the concatenation of these nodes to x, less its offset."""
        width = sum(node.size for node in nodes)
        require(x.size * width <= MAX_TERMS, "it mixes too many values")
        places = np.arange(x.size).reshape(*x.shape, 1) * width + self.columns(nodes, x.slots)
        weights = x.weights * (x.slots != 0)
        return np.bincount(places.ravel(), weights.ravel(), x.size * width).reshape(-1, width)

    def dense(self, nodes: Sequence[Node], weight: Array, bias: Array) -> Node:
        source = nodes[0] if len(nodes) == 1 else self.concat(nodes)
        tensors = {"weight": weight, "bias": bias}
        return self.add(Node("dense", [source], (len(bias),), tensors, {"units": len(bias)}))

    def compute(self, x: Affine) -> Node:
        """A dense layer that computes x. Dense layers of one input that x mixes are folded in."""
        nodes = self.read_by(x)
        return self.mix(nodes, self.matrix(x, nodes), x.offset.ravel())

    def mix(self, nodes: Sequence[Node], weight: Array, bias: Array) -> Node:
        if any((node.kind, node.inputs) != ("dense", nodes[0].inputs) for node in nodes):
            return self.dense(nodes, weight, bias)
        weights, biases = (
            np.concatenate([node.tensors[name] for node in nodes]) for name in ("weight", "bias")
        )
        y = self.dense(nodes[0].inputs, weight @ weights, weight @ biases + bias)
        y.bytes_read = max(node.bytes_read for node in nodes)
        return y

    def rescale(self, source: Node, tensors: dict[str, Array]) -> Node:
        """Adds a `rescale`, merging it with one that comes just before."""
        if source.kind == "rescale" and not changes_nothing(tensors):
            inner, weight, bias = source.tensors, tensors["weight"], tensors["bias"]
            ends = [np.where(weight == 0, 0, inner[end]) * weight + bias for end in ("low", "high")]
            low, high = np.clip(np.sort(ends, 0), tensors["low"], tensors["high"])
            tensors = {"weight": inner["weight"] * weight, "bias": inner["bias"] * weight + bias}
            source, tensors = source.inputs[0], tensors | {"low": low, "high": high}
        if changes_nothing(tensors):
            return source
        return self.add(Node("rescale", [source], source.shape, tensors))

    def settle(
        self, x: Affine, low: Any = -np.inf, high: Any = np.inf, *, whole: bool = False
    ) -> tuple[Node, Array]:
        """A node that holds clamp(x, low, high), and each element's index in it.

        With `whole`, the node holds nothing else.
        """
        nodes, slots = self.read_by(x), x.slots[..., 0]
        picks = x.terms == 1 and slots.all() and np.unique(slots).size == x.size
        fills = sum(node.size for node in nodes) == x.size
        if not picks or not (fills or (not whole and len(nodes) == 1 and nodes[0].kind != "dense")):
            computed = self.compute(x).output().reshape(*x.shape)
            return self.settle(computed, low, high)

        given = {"weight": x.weights[..., 0], "bias": x.offset, "low": low, "high": high}
        idle = {"weight": 1.0, "bias": 0.0, "low": -np.inf, "high": np.inf}

        def spread(node: Node, places: Array) -> dict[str, Array]:
            tensors = {name: np.full(node.size, value) for name, value in idle.items()}
            for name, tensor in tensors.items():
                tensor[places] = given[name]
            return {name: tensor.reshape(node.shape[0], -1) for name, tensor in tensors.items()}

        node, places = nodes[0], slots - nodes[0].first
        # An image can be rescaled only per channel. For any other rescaling, it is flattened.
        if len(nodes) > 1 or any((t != t[:, :1]).any() for t in spread(node, places).values()):
            node, places = self.concat(nodes), self.columns(nodes, slots)
        tensors = {name: tensor[:, 0] for name, tensor in spread(node, places).items()}
        return self.rescale(node, tensors), places

    def vector(self, x: Affine) -> Node:
        """A layer whose output is exactly x, flattened."""
        x = x.reshape(-1)
        node, places = self.settle(x, whole=True)
        in_order = node.inputs and not node.is_image and (places == np.arange(x.size)).all()
        return node if in_order else self.compute(x)
