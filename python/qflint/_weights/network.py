"""Makes a policy of some layers, whichever library they came from."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from qflint import _core
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._spaces import Spaces

Activation: TypeAlias = Literal["identity", "relu", "tanh", "elu", "leaky_relu", "gelu", "silu"]
Flatten: TypeAlias = Literal["channels_first", "channels_last"]
Strides: TypeAlias = Sequence[int | Sequence[int]]
Padding: TypeAlias = str | Sequence[str | int | Sequence[int]]


@dataclass(frozen=True)
class Layer:
    """Its tensors are in PyTorch's layouts. `geometry` is a convolution's stride and padding."""

    name: str
    kind: Literal["dense", "convolution", "embedding", "lstm"]
    tensors: dict[str, Array]
    geometry: dict[str, Any] = field(default_factory=dict)

    @property
    def weight(self) -> Array:
        return self.tensors["weight"]

    @property
    def bias(self) -> Array:
        return self.tensors.get("bias", np.zeros(len(self.weight), np.float32))


@dataclass(frozen=True)
class Hints:
    """What the tensors do not say. None is for the layers, or the spaces, to decide."""

    activation: Activation = "relu"
    strides: Strides | None = None
    padding: Padding | None = None
    frames: Mapping[str, Any] | None = None
    dueling: bool | None = None
    factored: bool | None = None
    flatten: Flatten | None = None
    byte_scale: float = 1 / 255
    ordered: bool = True  # Whether the layers are in an order that their author chose.


def natural_order(name: str) -> list[str | int]:
    """Sorts "fc2" before "fc10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _padding_setting(padding: str | int | Sequence[int]) -> dict[str, Any]:
    return {"padding": padding} if isinstance(padding, str) else {"pad": np.ravel(padding).tolist()}


def _convolutions(layers: list[Layer], hints: Hints) -> list[dict[str, Any]]:
    paddings = [hints.padding] * len(layers) if isinstance(hints.padding, str) else hints.padding
    for name, given in (("strides", hints.strides), ("padding", paddings)):
        if given is not None and (not np.iterable(given) or len(given) != len(layers)):
            raise InputError(f"`{name}` needs an entry for each of {len(layers)} convolutions")
    settings = []
    for i, layer in enumerate(layers):
        stride = layer.geometry.get("stride") if hints.strides is None else hints.strides[i]
        if stride is None:
            raise InputError(f"the file does not record the stride of {layer.name}: give `strides`")
        padding = layer.geometry.get("padding", "valid") if paddings is None else paddings[i]
        filters, _, *kernel = layer.weight.shape
        settings.append(
            {"filters": filters, "kernel": kernel, "stride": stride, **_padding_setting(padding)}
        )
    return settings


def _head(layers: list[Layer], spaces: Spaces, hints: Hints) -> tuple[list[Layer], Any] | None:
    """If these layers, side by side, can be the head: them in the engine's order, and its kind."""
    action = spaces.action
    kinds = [(d, f) for d in (False, True) for f in (False, True)] if action.count else [(0, 0)]
    for dueling, factored in kinds:
        if (factored and not action.factors) or any(
            hint is not None and hint != kind
            for hint, kind in ((hints.dueling, dueling), (hints.factored, factored))
        ):
            continue
        parts = list(action.factors) if factored else [action.count or len(action.low)]
        # One layer of an odd width is more likely another task's than several heads in one.
        fused = [sum(parts)] if hints.factored or not factored else parts
        options = [[1] * dueling + parts, [1] * dueling + fused]
        if hints.dueling and len(fused) == 1:
            options.append([1 + fused[0]])
        for widths in options:
            if sorted(widths) == sorted(len(layer.weight) for layer in layers):
                rest = list(range(len(layers)))
                order = [
                    rest.pop([len(layers[i].weight) for i in rest].index(width)) for width in widths
                ]
                return [layers[i] for i in order], (bool(dueling), bool(factored))
    return None


def _chain(layers: list[Layer], width: int, spaces: Spaces, hints: Hints) -> Any:
    """The hidden layers in the order that their shapes allow, the head, and its kind; or None."""
    fitting = [layer for layer in layers if layer.weight.shape[1] == width]
    if len(fitting) == len(layers) and (head := _head(layers, spaces, hints)):
        return [], *head
    firsts = {layer.weight.shape: layer for layer in reversed(fitting)}
    for layer in (layer for layer in fitting if firsts[layer.weight.shape] is layer):
        rest = [other for other in layers if other is not layer]
        if rest and (found := _chain(rest, len(layer.weight), spaces, hints)):
            return [layer, *found[0]], *found[1:]
    return None


def _refuse_unknown_order(layers: list[Layer]) -> None:
    """Names that differ only in their numbers are taken to be in the order of those."""
    stems: dict[tuple[int, ...], Layer] = {}
    for layer in layers:
        other = stems.setdefault(layer.weight.shape, layer)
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


def _reorder_inputs(weight: Array, shape: tuple[int, int, int], flatten: Flatten | None) -> Array:
    """From the order that the source flattened in, to the engine's [plane][pixel][channel]."""
    if flatten is None:
        return weight
    planes, pixels, channels = shape
    if flatten == "channels_first":
        columns = weight.reshape(-1, planes, channels, pixels).transpose(0, 1, 3, 2)
    elif flatten == "channels_last":
        columns = weight.reshape(-1, pixels, planes, channels).transpose(0, 2, 1, 3)
    else:
        raise InputError(f"`flatten` is channels_first or channels_last, not {flatten!r}")
    return columns.reshape(weight.shape)


def _assemble(layers: list[Layer], spaces: Spaces, hints: Hints) -> tuple[Any, dict[str, Array]]:
    """The settings of one network, and its tensors."""
    of_kind = {
        kind: [layer for layer in layers if layer.kind == kind]
        for kind in ("embedding", "lstm", "convolution", "dense")
    }
    text = spaces.observation.type == "text"
    if len(of_kind["embedding"]) != text or len(of_kind["lstm"]) != text:
        raise InputError("a network has one embedding and one LSTM if, and only if, it reads text")
    if not hints.ordered:
        _refuse_unknown_order(of_kind["convolution"] + of_kind["dense"])

    network: dict[str, Any] = {"activation": hints.activation}
    engine, frames = spaces.for_engine(), dict(hints.frames or {})
    planes, height, width, channels = _core.input_shape(engine, frames, [])
    convolutions = _chain_convolutions(of_kind["convolution"], planes * channels)
    network["convolutions"] = _convolutions(convolutions, hints)
    if convolutions:  # The file's order after them is channels first.
        _, height, width, planes = _core.input_shape(engine, frames, network["convolutions"])
        channels = 1
    features = (planes, height * width, channels)
    if len(spaces.observation.shape) == 4 and not convolutions:  # It has only one order as a row.
        features = (1, math.prod(features), 1)
    if text:
        network["embedding"] = of_kind["embedding"][0].weight.shape[1]
        network["lstm"] = of_kind["lstm"][0].tensors["weight_hh_l0"].shape[1]
        features = (1, network["lstm"], 1)

    found = _chain(of_kind["dense"], math.prod(features), spaces, hints)
    if found is None:
        shapes = [f"{d.name} ({d.weight.shape[1]} -> {len(d.weight)})" for d in of_kind["dense"]]
        raise InputError(
            f"the dense layers {', '.join(shapes)} do not lead from {math.prod(features)} inputs "
            f"to {spaces.action.count or len(spaces.action.low)} actions. Check "
            f"{'`strides`, `padding`, ' if convolutions else ''}`frames` and `layers`"
        )
    hidden, heads, (network["dueling"], network["factored"]) = found
    network["hidden"] = [len(layer.weight) for layer in hidden]

    weights = [layer.weight for layer in convolutions + hidden]
    biases = [layer.bias for layer in convolutions + hidden]
    weights.append(np.concatenate([head.weight for head in heads]))
    biases.append(np.concatenate([head.bias for head in heads]))
    weights[len(convolutions)] = _reorder_inputs(
        weights[len(convolutions)], features, hints.flatten
    )
    if spaces.observation.type == "uint8" and hints.byte_scale != 1 / 255:
        weights[0] = weights[0] * (255 * hints.byte_scale)

    front = [layer.tensors for layer in of_kind["embedding"] + of_kind["lstm"]]
    front += [
        {"weight": weight, "bias": bias} for weight, bias in zip(weights, biases, strict=True)
    ]
    tensors = {f"layers.{i}.{name}": v for i, own in enumerate(front) for name, v in own.items()}
    return {"network": network, "frames": frames}, tensors


def make_policy(layers: list[Layer], spaces: Spaces, hints: Hints) -> Policy:
    engine = _core.Policy.from_tensors(spaces.for_engine(), *_assemble(layers, spaces, hints))
    return Policy._of(engine, spaces)


def agents_of(source: Any, spaces: Spaces) -> list[tuple[Any, Spaces]]:
    """Each network to be read, with its own spaces."""
    count = len(spaces.action.agents)
    if count < 2 and not isinstance(source, list | tuple):
        return [(source, spaces)]
    if not isinstance(source, list | tuple) or len(source) != max(count, 1):
        raise InputError(f"expected a list of {max(count, 1)} networks, one for each agent")
    return [(own, spaces.of_agent(i) if count > 1 else spaces) for i, own in enumerate(source)]


def join_agents(actors: list[Policy], spaces: Spaces) -> Policy:
    if len(actors) == 1:
        return actors[0]
    if any(actor.settings != actors[0].settings for actor in actors):
        raise InputError("every agent's actor must have the same hidden layers and activation")
    tensors = {
        f"actors.{i}.{name}": values
        for i, actor in enumerate(actors)
        for name, values in actor.weights().items()
    }
    engine = _core.Policy.from_tensors(spaces.for_engine(), actors[0].settings, tensors)
    return Policy._of(engine, spaces)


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
