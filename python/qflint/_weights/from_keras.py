"""Imports a policy from Keras."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qflint._engine_spaces import Channels, Vocabulary
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import chain, keras_files, keras_layers, teams
from qflint._weights.convert.action import Ending, Head, head_of
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly
from qflint._weights.convert.comparison import compare
from qflint._weights.convert.hints import (
    ActionScaling,
    Activation,
    Flatten,
    Hints,
    Padding,
    Strides,
)
from qflint._weights.convert.observation import Observation
from qflint._weights.keras_layers import Chain


def _compare(
    model: Any,
    assembly: Assembly,
    ending: Ending,
    x: Affine,
    found: Chain,
    hints: Hints,
    space: Any,
) -> None:
    """`x` is the input of the model's first layer. Separate heads may come in any order."""
    action = assembly.observation.spaces.action
    if any(layer.kind == "convolution" for layer in found.layers) and not found.channels_first:
        x = x.transpose(1, 2, 0)
    shape = getattr(model, "input_shape", None) or (1, *x.shape)

    def run(batches: dict[str, Array]) -> list[Array]:
        batch = batches[""].astype(np.float32)
        batch = hints.statistics[""].apply(batch) if hints.statistics else batch
        given = model.predict_on_batch(batch.reshape(len(batch), *shape[1:]).astype(np.float32))
        return list(given) if isinstance(given, list | tuple) else [given]

    def expected(rows: Sequence[Array]) -> Array:
        network, widths = assembly.settings["network"], [one.shape[1] for one in rows]
        if not action.count:
            return rows[0].clip(action.low, action.high) if found.unknown else ending.expected(rows)
        head = (
            Head([0])
            if widths == [action.count]
            else head_of(widths, action, network["dueling"], network["factored"])
        )
        if head is None:
            raise InputError(
                f"its outputs have {widths} values, but there are {action.count} actions"
            )
        return head.join(np.concatenate([rows[i] for i in head.order], 1), action)

    compare(assembly, replace(ending, expected=expected), {"": x}, run, space)


def _make(found: Chain, model: Any, spaces: Spaces, space: Any, hints: Hints) -> Policy:
    """`model` is None unless it can be run and all its layers were read."""
    if any(layer.kind == "convolution" for layer in found.layers) and not hints.flatten:
        hints = replace(
            hints, flatten="channels_first" if found.flattens_first else "channels_last"
        )
    observation = Observation(spaces, hints.frames)
    graph = observation.graph
    own_scale = replace(hints, byte_scale=1) if found.scales_bytes else hints
    given = chain.seen_by(observation, found.layers, own_scale)
    x = observation.normalise({"": given}, hints.statistics, running=not spaces.action.count)[""][
        None
    ]
    if found.front and not any(layer.kind == "convolution" for layer in found.layers):
        x = x.reshape(1, -1)
    for step in found.front:
        x = step(graph, x)
    outputs, head = chain.outputs_of(observation, x, found.layers, hints)
    for layer in found.unknown[:1]:
        if spaces.action.count and not (head.dueling or head.factored):
            raise InputError(f"{layer.name!r} is a {layer.kind}, which is not supported")
        if model is None:
            does = "join the heads as qflint does" if spaces.action.count else "scale to the bounds"
            message = (
                f"{layer.name!r} is a {layer.kind}, whose code is not run. It is taken to {does}"
            )
            graph.warnings.append(
                ("import_output", f"{message}. Import the model itself to be sure")
            )
        if not spaces.action.count and not hints.action_scaling:
            squashed = graph.read_by(outputs[0])[0].kind == "tanh"
            hints = replace(hints, action_scaling="bounds" if squashed else "tanh")
    ending = chain.ending_after(observation, outputs, head, hints)
    assembly = Assembly.of(observation, ending.node)
    if model is not None and spaces.observation.type != "text":
        _compare(model, assembly, ending, given, found, hints, space)
    return assembly.policy()


def import_keras(
    source: Any,
    observation_space: Any,
    action_space: Any,
    *,
    activation: Activation | None = None,
    strides: Strides | None = None,
    padding: Padding | None = None,
    frames: Mapping[str, Any] | None = None,
    dueling: bool | None = None,
    factored: bool | None = None,
    flatten: Flatten | None = None,
    byte_scale: float = 1 / 255,
    layers: Sequence[str] | None = None,
    vocabulary: Vocabulary | None = None,
    channels: Channels | None = None,
    action_scaling: ActionScaling | None = None,
    normalise: Any = None,
) -> Policy:
    """Imports a policy from a Keras model, or from an `.h5`, `.weights.h5` or `.keras` file.

    Files are read through h5py. The arguments are those of `import_torch`, except that images are
    flattened as "channels_last". It takes a chain of layers: use `import_onnx` for other networks.

    A whole model records its activations, strides and padding; a file of weights does not. A
    subclassed model is read as weights alone, and so is any source if `activation` or `layers` is
    given. A model's outputs are compared with the policy's, unless `layers` leaves some of it out.
    No code in a file is run, so a Lambda after the heads is assumed to join them as qflint does, or
    to scale an action to its bounds, with a warning.
    """
    spaces = Spaces.of(observation_space, action_space, vocabulary=vocabulary, channels=channels)
    hints = Hints.of(locals())

    def read(one: Any, own: Spaces) -> Policy:
        model, space = None, observation_space if own is spaces else None
        if isinstance(one, str | os.PathLike):
            found, ordered = keras_files.of_file(one)
        elif hasattr(one, "layers"):
            found, ordered, model = keras_files.of_model(one), True, one
        else:
            raise InputError(f"expected a Keras model or a path, not {type(one).__name__}")
        if any(each.kind for each in found) and activation is None and layers is None:
            return _make(keras_layers.chain_of(found), model, own, space, hints)

        text = own.observation.type == "text"
        chosen = [each for each in found if each.weights and each.name in (layers or [each.name])]
        weighted, own_hints = chain.choose(
            [keras_layers.convert(each, text) for each in chosen],
            layers,
            replace(hints, ordered=ordered),
        )
        if not own.action.count and not action_scaling:
            own_hints = replace(own_hints, action_scaling="tanh")
        return _make(Chain(layers=weighted), None if layers else model, own, space, own_hints)

    return teams.join([read(*each) for each in teams.agents_of(source, spaces)], spaces)
