"""For a network known only as a set of layers: finds their order, and joins them in a chain."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from qflint._engine_spaces import ActionSpace
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights.convert import layers as engine
from qflint._weights.convert.action import Ending, Head, ending_of, head_of
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.hints import Hints
from qflint._weights.convert.memory import remember
from qflint._weights.convert.observation import Observation

Step: TypeAlias = Callable[[Graph, Affine], Affine]


@dataclass(frozen=True)
class Layer:
    """A layer, in PyTorch's tensor layouts. `geometry` is a convolution's stride and padding.

    `steps` are the operations after it, if the source records them. An "lstm" reads text, and a
    "memory" is a stack of recurrent `cells` whose hidden state persists across time steps.
    """

    name: str
    kind: Literal["dense", "convolution", "embedding", "lstm", "memory"]
    tensors: dict[str, Array]
    geometry: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] | None = None
    cells: list[list[Array]] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, ...]:
        """The weight's shape: outputs, inputs, and then any kernel dimensions."""
        if self.cells:
            return self.cells[-1][1].shape[1], self.cells[0][0].shape[1]
        return tuple(self.weight.shape)

    @property
    def weight(self) -> Array:
        return self.tensors["weight"]

    @property
    def bias(self) -> Array:
        return self.tensors.get("bias", np.zeros(len(self.weight), np.float32))

    def follow(self, graph: Graph, y: Affine, activation: str) -> Affine:
        for step in self.steps or []:
            y = step(graph, y)
        return engine.activate(graph, y, activation) if self.steps is None else y


def natural_order(name: str) -> list[str | int]:
    """Sorts "fc2" before "fc10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _whole_numbers(given: Any, counts: Sequence[int], least: int, argument: str) -> list[int]:
    numbers = np.ravel(given)
    if numbers.dtype.kind not in "iu" or len(numbers) not in counts or numbers.min() < least:
        raise InputError(f"`{argument}` cannot be {given!r} for a convolution")
    return np.repeat(numbers, counts[-1] // len(numbers)).tolist()  # type: ignore[no-any-return]


def _convolve(graph: Graph, x: Affine, layers: list[Layer], hints: Hints) -> Affine:
    paddings = [hints.padding] * len(layers) if isinstance(hints.padding, str) else hints.padding
    for name, given in (("strides", hints.strides), ("padding", paddings)):
        if given is not None and (not np.iterable(given) or len(given) != len(layers)):
            raise InputError(f"`{name}` needs an entry for each of {len(layers)} convolutions")
    for i, layer in enumerate(layers):
        stride = layer.geometry.get("stride") if hints.strides is None else hints.strides[i]
        if stride is None:
            raise InputError(f"the file does not record the stride of {layer.name}: give `strides`")
        stride = _whole_numbers(stride, (1, 2), 1, "strides")
        pad = layer.geometry.get("padding", "valid") if paddings is None else paddings[i]
        same = engine.same_padding(x.shape[2:], layer.weight.shape[2:], stride)
        pad = {"valid": 0, "same": same}.get(pad.lower(), pad) if isinstance(pad, str) else pad
        pad = _whole_numbers(pad, (1, 2, 4), 0, "padding")
        x = engine.convolve(graph, x, layer.weight, layer.bias, stride, pad)
        x = layer.follow(graph, x, hints.activation)
    return x


def _chain(
    layers: list[Layer], width: int, action: ActionSpace, hints: Hints
) -> tuple[list[Layer], list[Layer], Head] | None:
    """The hidden layers in the order that their shapes allow, and then the heads."""
    fitting = [layer for layer in layers if layer.shape[1] == width]
    widths = [layer.shape[0] for layer in layers]
    head = head_of(widths, action, hints.dueling, hints.factored)
    if head and len(fitting) == len(layers) and not any(layer.cells for layer in layers):
        return [], [layers[i] for i in head.order], head
    firsts = {layer.shape: layer for layer in reversed(fitting)}
    for layer in (layer for layer in fitting if firsts[layer.shape] is layer):
        rest = [other for other in layers if other is not layer]
        if rest and (found := _chain(rest, layer.shape[0], action, hints)):
            return [layer, *found[0]], found[1], found[2]
    return None


def _refuse_unknown_place(
    layers: list[Layer], width: int, action: ActionSpace, hints: Hints
) -> None:
    """Recurrent layers are often declared out of order, so only shapes can say where they go."""
    first = sorted(layers, key=lambda layer: not layer.cells)
    last = sorted(layers, key=lambda layer: bool(layer.cells))
    chains = [_chain(order, width, action, hints) for order in (first, last)]
    orders = [[layer.name for layer in found[0]] for found in chains if found]
    if orders and orders[0] != orders[-1]:
        raise InputError(f"its layers may come as {orders[0]} or as {orders[-1]}: give `layers`")


def _refuse_unknown_order(layers: list[Layer]) -> None:
    """Layers of equal shape have a known order only if their names differ just in their numbers."""
    stems: dict[tuple[int, ...], Layer] = {}
    for layer in layers:
        other = stems.setdefault(layer.shape, layer)
        if natural_order(other.name)[::2] != natural_order(layer.name)[::2]:
            raise InputError(
                f"the file does not record whether {other.name} or {layer.name} comes first: "
                "give `layers`"
            )


def _chain_convolutions(layers: list[Layer], depth: int) -> list[Layer]:
    rest, chained = list(layers), []
    while rest:
        fitting = [i for i, layer in enumerate(rest) if layer.weight.shape[1] == depth]
        if not fitting:
            raise InputError(
                f"{rest[0].name} takes {rest[0].weight.shape[1]} channels, but is given {depth}. "
                "If frames are stacked, say so in `frames`"
            )
        chained.append(rest.pop(fitting[0]))
        depth = len(chained[-1].weight)
    return chained


def seen_by(observation: Observation, layers: list[Layer], hints: Hints) -> Affine:
    """One observation, in the form that the first of these layers takes."""
    part = observation.whole(hints.byte_scale or 1)
    if any(layer.kind == "convolution" for layer in layers):
        return part.form("channels_first")
    # A stack of images can be flattened in only one order.
    one_order = hints.flatten is None or len(observation.spaces.observation.shape) == 4
    return part.form("own" if one_order else hints.flatten or "own")


def outputs_of(
    observation: Observation, x: Affine, layers: list[Layer], hints: Hints, atoms: int = 1
) -> tuple[list[Affine], Head]:
    """The heads' outputs for a batch of one, in the engine's order."""
    graph, spaces = observation.graph, observation.spaces
    words, lstms, convolutions, dense = (
        [layer for layer in layers if layer.kind in kinds]
        for kinds in (["embedding"], ["lstm"], ["convolution"], ["dense", "memory"])
    )
    text = spaces.observation.type == "text"
    if len(words) != text or len(lstms) != text:
        raise InputError("a network has one embedding and one LSTM if, and only if, it reads text")
    if not hints.ordered:
        _refuse_unknown_order(convolutions + dense)
    if text:
        x = engine.read_text(graph, observation.inputs[0], words[0].tensors, lstms[0].tensors)
    x = _convolve(graph, x, _chain_convolutions(convolutions, x.shape[1 % len(x.shape)]), hints)
    if convolutions and hints.flatten == "channels_last":
        x = x.transpose(0, 2, 3, 1)
    x = x.reshape(1, -1)

    action = spaces.action if atoms == 1 else ActionSpace(spaces.action.count * atoms)
    if not hints.named and any(layer.cells for layer in dense):
        _refuse_unknown_place(dense, x.size, action, hints)
    if (found := _chain(dense, x.size, action, hints)) is None:
        shapes = [f"{d.name} ({d.shape[1]} -> {d.shape[0]})" for d in dense]
        raise InputError(
            f"the dense layers {', '.join(shapes)} do not lead from {x.size} inputs "
            f"to {spaces.action.count or len(spaces.action.low)} actions. Check "
            f"{'`strides`, `padding`, ' if convolutions else ''}`frames`, `layers` and `prefix`"
        )
    hidden, heads, head = found
    for layer in hidden:
        if layer.cells:
            x = remember(graph, x, layer.cells)
        else:
            x = engine.dense(graph, x, layer.weight, layer.bias)
            x = layer.follow(graph, x, hints.activation)
    ends = [engine.dense(graph, x, layer.weight, layer.bias) for layer in heads]
    return [layer.follow(graph, y, "identity") for layer, y in zip(heads, ends, strict=True)], head


def ending_after(
    observation: Observation, outputs: list[Affine], head: Head, hints: Hints
) -> Ending:
    hints = replace(hints, dueling=head.dueling, factored=head.factored, output=None)
    widths = [output.size for output in outputs]
    return ending_of(observation.graph, outputs, widths, observation.spaces.action, hints)


def choose(
    layers: list[Layer], names: Sequence[str] | None, hints: Hints
) -> tuple[list[Layer], Hints]:
    """The layers that the user named, in that order."""
    if names is None:
        return layers, hints
    known = {layer.name: layer for layer in layers}
    for name in names:
        if name not in known:
            raise InputError(f"there is no layer {name!r} among {list(known)}")
    return [known[name] for name in names], replace(hints, ordered=True)
