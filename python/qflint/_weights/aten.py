"""Translates PyTorch's ATen operations to ONNX operators, as (kind, inputs, attributes)."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Translation: TypeAlias = tuple[str, list[Any], dict[str, Any]]

# Operations that only select or rearrange their operands' elements. Views need no entry.
MOVES = {"cat", "stack", "index", "index_select", "gather", "flip", "roll", "repeat", "index_put"}
MOVES |= {"constant_pad_nd", "slice_scatter", "select_scatter", "split_with_sizes_copy"}
MOVES |= {"_reshape_copy", "view_copy", "permute_copy", "slice_copy", "select_copy"}
UNMARKED_VIEWS = ("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes")
# Operations whose outputs depend only on their operands' shapes.
READ_SHAPES = ("_like", "new_zeros", "new_ones", "new_full", "new_empty", "fill", "zero")


def _pair(sizes: list[int]) -> list[int]:
    return list(sizes) * 2 if len(sizes) == 1 else list(sizes)


def _scaled(kind: str) -> Callable[..., Translation]:
    """An alpha other than 1 is passed on as an attribute, which the rule then refuses by name."""
    return lambda a, b, alpha=1: (kind, [a, b], {} if alpha == 1 else {"alpha": alpha})


def _reduction(kind: str) -> Callable[..., Translation]:
    return lambda x, dim=None, keepdim=False, dtype=None: (kind, [x, dim], {"keepdims": keepdim})


def _convolution(x: Any, weight: Any, bias: Any, *geometry: Any) -> Translation:
    stride, padding, dilation, transposed, _, groups = geometry[:6]
    window = {"strides": _pair(stride), "pads": _pair(padding) * 2, "dilations": dilation}
    return "ConvTranspose" if transposed else "Conv", [x, weight, bias], window | {"group": groups}


def _max_pool(
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil_mode: bool = False,
) -> Translation:
    window = {"kernel_shape": _pair(kernel), "strides": _pair(stride or kernel)}
    return (
        "MaxPool",
        [x],
        window | {"pads": _pair(padding) * 2, "dilations": dilation, "ceil_mode": ceil_mode},
    )


def _batch_norm(*arguments: Any) -> Translation:
    training = len(arguments) > 7 and arguments[5]
    attributes = {"epsilon": arguments[-1], "training_mode": training}
    return "BatchNormalization", list(arguments[:5]), attributes


def _layer_norm(x: Any, shape: Any, weight: Any, bias: Any, eps: float) -> Translation:
    return "LayerNormalization", [x, weight, bias], {"axis": -len(shape), "epsilon": eps}


def _elu(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Translation:
    return "Elu" if scale == input_scale == 1 else "Selu", [x], {"alpha": alpha}


def _argmax(x: Any, dim: int | None = None, keepdim: bool = False) -> Translation:
    return "ArgMax", [x], {"axis": -1 if dim is None else dim}


def _plain(kind: str) -> Callable[..., Translation]:
    return lambda *inputs, **attributes: (kind, list(inputs), attributes)


TRANSLATIONS: dict[str, Callable[..., Translation]] = {
    "add": _scaled("Add"),
    "sub": _scaled("Sub"),
    "rsub": lambda a, b, alpha=1: _scaled("Sub")(b, a, alpha),
    "mul": _plain("Mul"),
    "div": _plain("Div"),
    "neg": _plain("Neg"),
    "mean": _reduction("ReduceMean"),
    "sum": _reduction("ReduceSum"),
    "addmm": lambda bias, x, weight, **scales: ("Gemm", [x, weight, bias], scales),
    "mm": _plain("MatMul"),
    "mv": _plain("MatMul"),
    "convolution": _convolution,
    "_convolution": _convolution,
    "max_pool2d_with_indices": _max_pool,
    "native_batch_norm": _batch_norm,
    "_native_batch_norm_legit_no_training": _batch_norm,
    "native_layer_norm": _layer_norm,
    "relu": _plain("Relu"),
    "sigmoid": _plain("Sigmoid"),
    "tanh": _plain("Tanh"),
    "gelu": _plain("Gelu"),
    "elu": _elu,
    "leaky_relu": _plain("LeakyRelu"),
    "clamp": _plain("Clip"),
    "clamp_min": _plain("Max"),
    "clamp_max": _plain("Min"),
    "maximum": _plain("Max"),
    "minimum": _plain("Min"),
    "hardtanh": lambda x, min_val=-1.0, max_val=1.0: ("Clip", [x, min_val, max_val], {}),
    "argmax": _argmax,
}


def translate(name: str, arguments: Any, keywords: dict[str, Any]) -> Translation:
    """An operation that has no translation gets the empty kind."""
    numbers = [
        one for one in (*arguments, *keywords.values()) if isinstance(one, float | np.floating)
    ]
    try:
        return TRANSLATIONS[name](*arguments, **keywords)
    except (KeyError, TypeError):
        return "", numbers, {}
