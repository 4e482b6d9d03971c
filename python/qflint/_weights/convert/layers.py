"""The engine's layers, as functions of `Affine` tensors with or without a batch axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qflint._layouts import Array
from qflint._weights.convert.affine import Affine, UnsupportedError, require
from qflint._weights.convert.graph import Graph, Node

LAYER_NORM_EPSILON = 1e-5
LEAKY_SLOPE = 0.01


def dense(graph: Graph, x: Affine, weight: Array, bias: Any = 0) -> Affine:
    """x W^T + b. Any earlier rearrangement or scaling of x is folded into W and b."""
    row = x.reshape(-1, x.shape[-1]).example()
    require(row.shape[0] == 1, "it is applied to each of several rows of an example")
    row, weight = row[0], np.asarray(weight, float)
    nodes = graph.read_by(row)
    # An observation's mean may be far larger than its spread, and folding it would lose digits.
    observed = row.terms == 1 and all(not (node.inputs or node.of_bytes) for node in nodes)
    if observed and row.offset[row.slots[:, 0] != 0].any():
        node, places = graph.settle(row)
        nodes, row = [node], node.output(places)
    folded = np.zeros((sum(node.size for node in nodes), len(weight)))
    columns, scales = graph.columns(nodes, row.slots), row.weights * (row.slots != 0)
    for k in range(row.terms):
        np.add.at(folded, columns[:, k], weight.T * scales[:, k, None])
    y = graph.dense(nodes, folded.T, weight @ row.offset + bias)
    y.bytes_read = graph.byte_reach(row)
    return y.output().broadcast((*x.shape[:-1], y.size))


def activate(graph: Graph, x: Affine, kind: str) -> Affine:
    if kind == "identity":
        return x
    node, places = graph.settle(x.example())
    return graph.add(Node(kind, [node], node.shape)).output(places).broadcast(x.shape)


def leaky_relu(graph: Graph, x: Affine, slope: float) -> Affine:
    """A slope other than the engine's is a linear combination of its leaky ReLU and x."""
    y, share = activate(graph, x, "leaky_relu"), (1 - slope) / (1 - LEAKY_SLOPE)
    return y if math.isclose(share, 1, abs_tol=1e-8) else add(graph, y * share, x * (1 - share))


def elu(graph: Graph, x: Affine, alpha: float) -> Affine:
    """An alpha other than 1 is a linear combination of ELU and ReLU."""
    y = activate(graph, x, "elu")
    return y if alpha == 1 else add(graph, y * alpha, activate(graph, x, "relu") * (1 - alpha))


def clamp(graph: Graph, x: Affine, low: Any = -np.inf, high: Any = np.inf) -> Affine:
    x = x.broadcast(np.broadcast_shapes(np.shape(low), np.shape(high)))
    if np.all(low == 0) and np.all(high == np.inf):
        return activate(graph, x, "relu")
    one = x.example()
    rows = slice(one.shape[0]) if one.shape else ()
    low, high = (np.broadcast_to(limit, x.shape)[rows] for limit in (np.minimum(low, high), high))
    node, places = graph.settle(one, low, high)
    return node.output(places).broadcast(x.shape)


def add(graph: Graph, x: Affine, y: Affine) -> Affine:
    """The sum of two whole layers is a layer, as at the end of a residual block."""
    parts = [x.example(), y.example()]
    if x.shape != y.shape or any(part.terms > 1 or not part.slots.all() for part in parts):
        return x + y
    nodes = [node for part in parts for node in graph.read_by(part)]
    if len(nodes) != 2 or nodes[0] is nodes[1] or nodes[0].shape != nodes[1].shape:
        return x + y
    places = [part.slots[..., 0] - node.first for part, node in zip(parts, nodes, strict=True)]
    if not np.array_equal(places[0], places[1]) or np.unique(places[0]).size != nodes[0].size:
        return x + y
    if nodes[0].first > nodes[1].first:  # The skip connection comes first.
        parts.reverse()
    (a, here), (b, there) = (graph.settle(part, whole=True) for part in parts)
    if a.shape != b.shape or not np.array_equal(here, there):
        return x + y
    return graph.add(Node("add", [a, b], a.shape)).output(here).broadcast(x.shape)


def layer_norm(graph: Graph, x: Affine, axes: Sequence[int], epsilon: float) -> Affine:
    """Layer norm with no weight or bias. An epsilon other than the engine's is a scaling of x."""
    require(epsilon > 0, "its epsilon is 0")
    node, places = graph.settle(x.example() * math.sqrt(LAYER_NORM_EPSILON / epsilon), whole=True)
    width = math.prod(x.shape[axis] for axis in axes)
    groups = np.moveaxis(places, axes, range(-len(axes), 0)).reshape(-1, width)
    pixels = groups % math.prod(node.shape[1:])
    if len(groups) == 1 and node.is_image:
        places, node = node.columns()[places], graph.concat([node])
    elif width != node.shape[0] or (pixels != pixels[:, :1]).any():
        raise UnsupportedError("it normalises neither a vector nor the channels of each pixel")
    tensors = {"weight": np.ones(width), "bias": np.zeros(width)}
    y = graph.add(Node("layer_norm", [node], node.shape, tensors))
    return y.output(places).broadcast(x.shape)


def batch_norm(
    x: Affine, weight: Any, bias: Any, mean: Array, variance: Array, epsilon: float, axis: int = 1
) -> Affine:
    """Batch norm in evaluation mode, with fixed statistics."""
    scale = weight / np.sqrt(np.asarray(variance, float) + epsilon)
    shape = (-1, *[1] * (len(x.shape) - 1 - axis % len(x.shape)))
    shifted: Affine = x * scale.reshape(shape) + (bias - mean * scale).reshape(shape)
    return shifted


def _without_border(x: Affine, fill: float, pad: Sequence[int]) -> tuple[Affine, list[int]]:
    """One example's image, less any explicit padding, which is added to `pad` instead."""
    x = x.example()
    require(len(x.shape) == 4 and x.shape[0] == 1, "it needs a batch of images")
    live: Array = np.asarray(x.slots.any(axis=(0, 1, 4)))
    rows, columns = np.flatnonzero(live.any(1)), np.flatnonzero(live.any(0))
    require(rows.size and (x.offset[..., ~live] == fill).all(), f"its padding is not of {fill}")
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    added = (top, x.shape[2] - bottom, left, x.shape[3] - right)
    return x[0, :, top:bottom, left:right], np.add(pad, added).tolist()


def _channels_of(graph: Graph, x: Affine) -> tuple[Node, Array]:
    """The image node whose channels x selects, and the indices of those channels."""
    node, *others = graph.read_by(x)
    require(not others and x.terms == 1, "its input joins or mixes the channels of images")
    require(node.shape[1:] == x.shape[1:], "its input is not a whole image")
    channel, pixel = np.divmod(x.slots.reshape(x.shape[0], -1) - node.first, math.prod(x.shape[1:]))
    in_place = (pixel == np.arange(pixel.shape[1])).all() and (channel == channel[:, :1]).all()
    require(in_place, "its input's pixels have been moved")
    alike = all((part == part[:, :1, :1]).all() for part in (x.weights, x.offset))
    require(alike, "its input is scaled pixel by pixel")
    return node, channel[:, 0]


def _window(
    node: Node, kernel: Sequence[int], stride: Sequence[int], pad: Sequence[int]
) -> tuple[tuple[int, ...], dict[str, Any]]:
    """The output height and width of a convolution or a pooling, and its settings."""
    padded = np.add(node.shape[1:], np.reshape(pad, (2, 2)).sum(1))
    require((padded >= kernel).all(), f"its kernel {tuple(kernel)} does not fit {node.shape[1:]}")
    settings = {"kernel": list(kernel), "stride": list(stride)} | ({"pad": pad} if any(pad) else {})
    return tuple(((padded - kernel) // stride + 1).tolist()), settings


def same_padding(size: Sequence[int], kernel: Sequence[int], stride: Sequence[int]) -> list[int]:
    """Top, bottom, left and right padding for ceil(size / stride) outputs. Any odd one is last."""
    totals = [max((-n % s - s) + k, 0) for n, k, s in zip(size, kernel, stride, strict=True)]
    return [side for total in totals for side in (total // 2, total - total // 2)]


def convolve(
    graph: Graph, x: Affine, weight: Array, bias: Any, stride: Sequence[int], pad: Sequence[int]
) -> Affine:
    """`pad` is top, bottom, left and right."""
    image, pad = _without_border(x, 0, pad)
    node, channels = _channels_of(graph, image)
    if any(pad) and image.offset.any():  # The padding has no offset, so it cannot be folded.
        node, places = graph.settle(image)
        node, channels = _channels_of(graph, image := node.output(places))
    folded = np.zeros((node.shape[0], len(weight), *weight.shape[2:]))
    np.add.at(folded, channels, (weight * image.weights[:, :1, :1, 0]).swapaxes(0, 1))
    shift = weight.sum((2, 3), dtype=float) @ image.offset[:, 0, 0]
    size, settings = _window(node, weight.shape[2:], stride, pad)
    tensors = {"weight": folded.swapaxes(0, 1), "bias": shift + bias}
    y = Node("conv", [node], (len(weight), *size), tensors, {"filters": len(weight)} | settings)
    y.bytes_read = graph.byte_reach(image)
    return graph.add(y).output().broadcast((x.shape[0], *y.shape))


def max_pool(
    graph: Graph, x: Affine, kernel: Sequence[int], stride: Sequence[int], pad: Sequence[int]
) -> Affine:
    image, pad = _without_border(x, -np.inf, pad)
    _channels_of(graph, image)
    node, places = graph.settle(image)
    node, channels = _channels_of(graph, node.output(places))
    size, settings = _window(node, kernel, stride, pad)
    y = graph.add(Node("max_pool", [node], (node.shape[0], *size), settings=settings))
    return y.output()[channels].broadcast((x.shape[0], len(channels), *size))


def read_text(graph: Graph, text: Node, words: dict[str, Array], lstm: dict[str, Array]) -> Affine:
    """The mean of an LSTM's outputs over the tokens."""
    width, units = words["weight"].shape[1], lstm["weight_hh_l0"].shape[1]
    node = graph.add(Node("embedding", [text], (width,), words, {"width": width}))
    node = graph.add(Node("lstm", [node], (units,), lstm, {"units": units}))
    return graph.add(Node("mean_pool", [node], (units,))).output()
