"""The layers of a Keras model as a chain: those with weights, and what follows each of them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._weights.chain import Layer, Step
from qflint._weights.convert import layers
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.graph import Graph
from qflint._weights.keras_files import KerasLayer

WEIGHTED = {"Dense", "Conv2D", "Embedding", "LSTM"}
IDLE = {"InputLayer", "Flatten", "Dropout", "GlobalAveragePooling1D", "NotEqual", "ZeroPadding2D"}
ACTIVATIONS = {name: name for name in ("relu", "tanh", "elu", "gelu", "silu")}
ACTIVATIONS |= {"swish": "silu", "linear": "identity"}
# Settings that must have their usual values.
USUAL: dict[str, Any] = {
    "dilation_rate": [1, 1],
    "groups": 1,
    "go_backwards": False,
    "recurrent_activation": "sigmoid",
    "threshold": 0,
    "rms_scaling": False,
    "invert": False,
}


def convert(layer: KerasLayer, reads_text: bool) -> Layer:
    """Converts to PyTorch's layouts, which have a layer's output axis first and not last."""
    kernel, *rest = layer.weights
    dimensions = [array.ndim for array in layer.weights]
    bias = {"bias": rest[0]} if rest else {}
    if dimensions == [2] and (layer.kind == "Embedding" or (reads_text and not layer.kind)):
        return Layer(layer.name, "embedding", {"weight": kernel})
    if dimensions in ([2], [2, 1]):
        return Layer(layer.name, "dense", {"weight": kernel.T, **bias})
    if dimensions in ([4], [4, 1]):
        return Layer(layer.name, "convolution", {"weight": kernel.transpose(3, 2, 0, 1), **bias})
    if dimensions in ([2, 2], [2, 2, 1]) and rest[0].shape[1] == 4 * len(rest[0]):
        zeros = np.zeros(kernel.shape[1])  # The gates are in PyTorch's order, with one bias.
        weights = {"weight_ih_l0": kernel.T, "weight_hh_l0": rest[0].T}
        biases = {"bias_ih_l0": rest[1] if rest[1:] else zeros, "bias_hh_l0": zeros}
        return Layer(layer.name, "lstm", weights | biases)
    shapes = [array.shape for array in layer.weights]
    raise InputError(f"the layer {layer.name!r}, with weights of {shapes}, is not supported")


def _activate(name: Any, layer: KerasLayer) -> Step:
    if name == "leaky_relu":
        return partial(layers.leaky_relu, slope=0.2)
    if not isinstance(name, str) or name not in ACTIVATIONS:
        raise InputError(f"{layer.name!r} has the activation {name}, which is not supported")
    return partial(layers.activate, kind=ACTIVATIONS[name])


def _relu(config: dict[str, Any], graph: Graph, x: Affine) -> Affine:
    slope, most = config.get("negative_slope"), config.get("max_value")
    y = layers.leaky_relu(graph, x, slope) if slope else layers.activate(graph, x, "relu")
    return y if most is None else layers.clamp(graph, y, high=most)


def _normalise(layer: KerasLayer, graph: Graph, x: Affine) -> Affine:
    """Keras's last axis is the features' or the channels', which is axis 1 here."""
    config, weights = layer.config or {}, [np.ravel(array) for array in layer.weights]
    axes, shape = np.ravel(config.get("axis", -1)).tolist(), (-1, *[1] * (len(x.shape) - 2))
    if axes not in ([-1], [len(x.shape) - 1]):
        raise InputError(f"{layer.name!r} has axis={config['axis']}, which is not supported")
    if layer.kind == "Normalization":
        mean, variance = weights[:2] or (np.ravel(config[key]) for key in ("mean", "variance"))
        return layers.batch_norm(x, 1, 0, mean, np.maximum(variance, 1e-14), 0)
    gamma = weights.pop(0) if config.get("scale", True) else np.ones(1)
    beta = weights.pop(0) if config.get("center", True) else np.zeros(1)
    if layer.kind == "BatchNormalization":
        return layers.batch_norm(x, gamma, beta, weights[0], weights[1], config["epsilon"])
    y = layers.layer_norm(graph, x, [1], config["epsilon"])
    return y * gamma.reshape(shape) + beta.reshape(shape)


def _max_pool(config: dict[str, Any], graph: Graph, x: Affine) -> Affine:
    kernel, stride = config["pool_size"], config["strides"]
    same = config["padding"] == "same"
    pad = layers.same_padding(x.shape[2:], kernel, stride) if same else [0] * 4
    return layers.max_pool(graph, x, kernel, stride, pad)


def _step(layer: KerasLayer) -> Step | None:
    config = layer.config or {}
    match layer.kind:
        case "Activation":
            return _activate(config["activation"], layer)
        case "ReLU":
            return partial(_relu, config)
        case "LeakyReLU":
            slope = config["negative_slope" if "negative_slope" in config else "alpha"]
            return partial(layers.leaky_relu, slope=slope)
        case "ELU":
            return partial(layers.elu, alpha=config["alpha"])
        case "Rescaling" if np.ndim(config["scale"]) == np.ndim(config["offset"]) == 0:
            return lambda _, x: x * config["scale"] + config["offset"]
        case "BatchNormalization" | "LayerNormalization" | "Normalization":
            return partial(_normalise, layer)
        case "MaxPooling2D":
            return partial(_max_pool, config)
    return None


@dataclass
class Chain:
    front: list[Step] = field(default_factory=list)  # What comes before the first layer.
    layers: list[Layer] = field(default_factory=list)
    unknown: list[KerasLayer] = field(default_factory=list)  # What comes after the last.
    scales_bytes: bool = False
    channels_first: bool = False  # Whether its images are channels-first.
    flattens_first: bool = False  # Whether they are flattened channels-first.


def chain_of(found: list[KerasLayer]) -> Chain:
    """Builds the chain from layers that record their configuration."""
    chain, zeros, flat = Chain(), np.zeros(4, int), False
    last = max((i for i, layer in enumerate(found) if layer.kind in WEIGHTED), default=0)
    for index, layer in enumerate(found):
        config = layer.config or {}
        usual = USUAL | ({"activation": "tanh"} if layer.kind == "LSTM" else {})
        for key in usual.keys() & config.keys():
            if not np.array_equal(config[key], usual[key]):
                raise InputError(f"{layer.name!r} has {key}={config[key]}, which is not supported")
        steps = chain.layers[-1].steps if chain.layers else chain.front
        images = any(one.geometry for one in chain.layers[-1:])
        if layer.kind in WEIGHTED and layer.weights:
            own = (
                []
                if layer.kind in ("LSTM", "Embedding")
                else [_activate(config["activation"], layer)]
            )
            chain.layers.append(replace(convert(layer, False), steps=own))
        elif (step := _step(layer)) and steps is not None and not chain.unknown:
            if zeros.any() or (layer.weights and images and (flat or chain.channels_first)):
                raise InputError(f"a {layer.kind} is not supported where {layer.name!r} is")
            chain.scales_bytes |= not chain.layers and layer.kind in ("Rescaling", "Normalization")
            steps.append(step)
        elif layer.kind not in IDLE and index > last and not layer.weights:
            chain.unknown.append(layer)
        elif layer.kind not in IDLE:
            raise InputError(
                f"the layer {layer.name!r} is a {layer.kind}, which is not supported here. Export "
                "the model to ONNX, and import that"
            )

        if layer.kind == "Conv2D":
            if zeros.any() and config["padding"] != "valid":
                raise InputError(f"{layer.name!r} is padded twice, which is not supported")
            padding = zeros.tolist() if zeros.any() else config["padding"]
            chain.layers[-1].geometry.update(stride=config["strides"], padding=padding)
            zeros, chain.channels_first = zeros * 0, config.get("data_format") == "channels_first"
        elif layer.kind == "ZeroPadding2D":
            zeros = zeros + np.ravel(config["padding"])
        elif layer.kind == "Flatten":
            flat = True
            chain.flattens_first = (
                chain.channels_first and config.get("data_format") != "channels_first"
            )
    return chain
