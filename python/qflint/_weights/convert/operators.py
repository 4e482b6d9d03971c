"""One operation of a source, under ONNX's name for it. PyTorch's are translated to these."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qflint._layouts import Array
from qflint._weights.convert import cells, formulas, layers
from qflint._weights.convert.affine import Affine, UnsupportedError, require
from qflint._weights.convert.formulas import Choice, Opaque, Value
from qflint._weights.convert.graph import Graph


@dataclass(frozen=True)
class Operation:
    """One operation. `run` is the source's implementation, from operands' values to all outputs.

    `inputs` and `attributes` are those of ONNX's operator `kind`.
    """

    label: str
    operands: Sequence[Value]
    run: Callable[[Sequence[Array]], Sequence[Array]]
    outputs: int
    kind: str = ""
    inputs: Sequence[Any] = ()
    attributes: dict[str, Any] = field(default_factory=dict)


def _fixed(*tensors: Any) -> None:
    require(not any(isinstance(one, Affine) for one in tensors), "its weights are not constants")


def _add(graph: Graph, a: Any, b: Any) -> Affine:
    if isinstance(a, Affine) and isinstance(b, Affine):
        return layers.add(graph, a, b)
    x, bias = (a, b) if isinstance(a, Affine) else (b, a)
    node, *others = graph.read_by(x)
    bare = not others and node.kind == "dense" and not node.tensors["bias"].any()
    if bare and np.ndim(bias) == 1 and x.shape[-1:] == node.shape and x.example().size == node.size:
        return graph.compute((x + bias).example()).output().broadcast(x.shape)  # Folds the bias.
    return x + bias  # type: ignore[no-any-return]


def _mul(_: Graph, a: Any, b: Any) -> Any:
    x, factor = (a, b) if isinstance(a, Affine) else (b, a)
    require(not isinstance(factor, Affine), "both of its factors depend on the observation")
    return x * factor


def _div(_: Graph, a: Any, b: Any) -> Any:
    require(not isinstance(b, Affine) and np.all(b != 0), "its divisor is 0, or is not a constant")
    return a * (1 / np.asarray(b, float))


def _reducer(mean: bool) -> Callable[..., Affine]:
    def reduce(_: Graph, x: Affine, axes: Any = None, keepdims: int = 1, **rest: Any) -> Affine:
        if axes is None or not len(axes):
            require(not rest.get("noop_with_empty_axes"), "it has no axes")
            axes = range(len(x.shape))
        y = x.sum(list(axes))
        y = y * (y.size / x.size) if mean else y
        return y if keepdims else y.moved(lambda places: places.squeeze(tuple(axes)))

    return reduce


def _matmul(graph: Graph, x: Any, weight: Any) -> Affine:
    if isinstance(weight, Affine) and len(weight.shape) == 1 and np.ndim(x) == 2:
        x, weight = weight, x.T
    _fixed(weight)
    require(weight.ndim == 2, "its weights are not a matrix")
    return layers.dense(graph, x, weight.T)


def _gemm(graph: Graph, x: Any, weight: Any, bias: Any = None, **given: Any) -> Affine:
    _fixed(weight)
    require(isinstance(x, Affine) and not given.get("transA"), "its first input is not the batch")
    weight = (weight if given.get("transB") else weight.T) * float(given.get("alpha", 1))
    bias = 0 if bias is None else bias * float(given.get("beta", 1))
    if isinstance(bias, Affine) or np.ndim(bias) > 1:
        return _add(graph, layers.dense(graph, x, weight), bias)
    return layers.dense(graph, x, weight, bias)


def _window(x: Affine, kernel: Sequence[int], given: dict[str, Any]) -> tuple[Any, list[int]]:
    """The strides, and the padding of the top, the bottom, the left and the right."""
    require(len(kernel) == 2, "it is not of two dimensions")
    require(set(given.get("dilations", [1])) == {1}, "it has a dilation")
    require(given.get("group", 1) == 1, "it has groups")
    strides, pads = given.get("strides", [1, 1]), given.get("pads", [0] * 4)
    pad = [pads[0], pads[2], pads[1], pads[3]]
    if (mode := given.get("auto_pad", "")).startswith("SAME"):
        pad = layers.same_padding(x.shape[2:], kernel, strides)
        pad = pad if mode == "SAME_UPPER" else [pad[1], pad[0], pad[3], pad[2]]
    for axis in (0, 1) if given.get("ceil_mode") else ():
        size = x.shape[2 + axis] + pad[2 * axis]
        reach = size + pad[2 * axis + 1] - kernel[axis]
        extra = -reach % strides[axis]
        pad[2 * axis + 1] += extra if reach + extra < size else 0  # No window is all padding.
    return strides, pad


def _conv(graph: Graph, x: Affine, weight: Any, bias: Any = None, **given: Any) -> Affine:
    _fixed(weight, bias)
    window = _window(x, weight.shape[2:], given)
    return layers.convolve(graph, x, weight, 0 if bias is None else bias, *window)


def _max_pool(graph: Graph, x: Affine, *, kernel_shape: Sequence[int], **given: Any) -> Affine:
    return layers.max_pool(graph, x, kernel_shape, *_window(x, kernel_shape, given))


def _batch_norm(
    _: Graph, x: Affine, weight: Any, bias: Any, mean: Any, variance: Any, **given: Any
) -> Affine:
    _fixed(weight, bias, mean, variance)
    require(mean is not None and not given.get("training_mode"), "it uses a batch's statistics")
    weight, bias = 1 if weight is None else weight, 0 if bias is None else bias
    return layers.batch_norm(x, weight, bias, mean, variance, given.get("epsilon", 1e-5))


def _layer_norm(graph: Graph, x: Affine, weight: Any, bias: Any = None, **given: Any) -> Affine:
    _fixed(weight, bias)
    axes = range(given.get("axis", -1) % len(x.shape), len(x.shape))
    y = layers.layer_norm(graph, x, axes, given.get("epsilon", 1e-5))
    return y * (1 if weight is None else weight) + (0 if bias is None else bias)


def _clip(graph: Graph, x: Any, min: Any = None, max: Any = None) -> Affine:
    require(not isinstance(min, Affine) and not isinstance(max, Affine), "its limits vary")
    return layers.clamp(graph, x, -np.inf if min is None else min, np.inf if max is None else max)


def _gelu(graph: Graph, x: Affine, *, approximate: str = "none") -> Affine:
    require(approximate == "none", "it is an approximation, and qflint has the exact GELU")
    return layers.activate(graph, x, "gelu")


def _argmax(_: Graph, x: Affine, *, axis: int = 0, **given: Any) -> Choice:
    row = x.moved(lambda places: np.moveaxis(places, axis, -1)).example()
    require(row.size == row.shape[-1], "it does not choose among one example's values")
    require(not given.get("select_last_index"), "it takes the last of equals")
    return Choice((row,))


def _activation(kind: str) -> Callable[[Graph, Affine], Affine]:
    return lambda graph, x: layers.activate(graph, x, kind)


# The results of these may be part of a formula that `formulas.recognise` matches.
ARITHMETIC: dict[str, Callable[..., Value]] = {
    "Add": _add,
    "Sum": _add,
    "Sub": lambda graph, a, b: _add(graph, a, b * -1.0),
    "Neg": lambda _, x: x * -1,
    "Mul": _mul,
    "Div": _div,
    "ReduceMean": _reducer(mean=True),
    "ReduceSum": _reducer(mean=False),
    "GlobalAveragePool": lambda graph, x: _reducer(mean=True)(graph, x, range(2, len(x.shape))),
}
LAYERS: dict[str, Callable[..., Value]] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    "Conv": _conv,
    "MaxPool": _max_pool,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "ArgMax": _argmax,
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "Relu": _activation("relu"),
    "Tanh": _activation("tanh"),
    "Gelu": _gelu,
    "Elu": lambda graph, x, alpha=1.0: layers.elu(graph, x, alpha),
    "LeakyRelu": lambda graph, x, alpha=0.01: layers.leaky_relu(graph, x, alpha),
    "Clip": _clip,
    "Max": lambda graph, a, b: _clip(graph, *((a, b) if isinstance(a, Affine) else (b, a))),
    "Min": lambda graph, a, b: _clip(
        graph, *((a, None, b) if isinstance(a, Affine) else (b, None, a))
    ),
}


def move(graph: Graph, parts: Sequence[Value], shapes: Sequence[Any], places: Array) -> Value:
    """Gathers elements of the parts. `places` index their concatenation from 1, and 0 gives 0."""
    sizes = np.array([1, *(np.prod(shape, dtype=int) for shape in shapes)])
    owners = np.searchsorted(sizes.cumsum(), places, "right")
    used = np.isin(np.arange(len(sizes)), owners)
    places = places - (sizes * ~used).cumsum()[owners]
    taken = [part for part, own in zip([np.zeros(1), *parts], used, strict=True) if own]
    if len(taken) == 1 and isinstance(taken[0], Affine):
        if places.shape == taken[0].shape and (places.ravel() == np.arange(places.size)).all():
            return taken[0]
    elif len(taken) == 1 and isinstance(gated := taken[0], cells.Gated):
        whole = np.array_equal(places.ravel(), np.arange(sizes[used].sum()))
        if whole and places.shape[-1:] == gated.shape[-1:]:
            return replace(gated, shape=places.shape)
    elif len(taken) > 1:
        taken = [formulas.resolved(graph, part) for part in taken]

    if choices := [part for part in taken if isinstance(part, Choice)]:
        if len(choices) == len(taken):
            return Choice(tuple(row for choice in choices for row in choice.scores))
        return formulas.opaque("an argmax is joined to other values", taken)
    if any(isinstance(part, Opaque) for part in taken):
        probes = [one for part in taken if (one := formulas.probes_of(part)) is not None]
        if len(probes) < len(taken):
            return formulas.opaque("", taken)
        joined = np.concatenate([one.reshape(len(one), -1) for one in probes], 1)
        return formulas.opaque("", taken, joined[:, places])
    x = Affine.join([one if isinstance(one, Affine) else Affine.constant(one) for one in taken])
    x = x[places]
    return replace(x, origins=formulas.origins_of(taken)) if x.slots.any() else x.offset


def _by_rule(graph: Graph, operation: Operation) -> Value | None:
    """None if there is no rule, or if an input is not one that rules take."""
    rule = (ARITHMETIC | LAYERS | FUNCTIONS).get(operation.kind)
    inputs = list(operation.inputs)
    if operation.kind == "ArgMax":
        inputs[0] = formulas.logits_of(inputs[0]) or inputs[0]
    if operation.kind in LAYERS or operation.kind in FUNCTIONS:
        inputs = [formulas.resolved(graph, one) for one in inputs]
    if rule is None or any(isinstance(one, Opaque | Choice) for one in inputs):
        return None
    try:
        inspect.signature(rule).bind(graph, *inputs, **operation.attributes)
    except TypeError as error:
        raise UnsupportedError(f"it has {error}") from error
    y = rule(graph, *inputs, **operation.attributes)
    if isinstance(y, Affine) and operation.kind in ARITHMETIC:
        return replace(y, origins=formulas.origins_of(inputs))
    return y


def _by_probes(graph: Graph, operation: Operation, cause: str) -> list[Value]:
    probed = operation.kind not in (*LAYERS, *cells.ONNX_ACTIVATIONS)
    given = [formulas.probes_of(one) for one in operation.operands if probed]
    results: Sequence[Array | None] = [None] * operation.outputs
    if given and all(one is not None for one in given):
        try:
            with np.errstate(all="ignore"):
                runs = [operation.run(one) for one in zip(*given, strict=True)]
            results = [np.array(result) for result in zip(*runs, strict=True)]
        except Exception:  # The source may raise anything if it cannot take the probe values.
            pass
    numbers = [np.array(one) for one in operation.inputs if isinstance(one, float)]
    made = [formulas.opaque(cause, [*operation.operands, *numbers], one) for one in results]
    try:
        return [formulas.recognise(graph, one) for one in made]
    except UnsupportedError as error:
        return [Opaque(f"{operation.label} is not supported: {error}")] * operation.outputs


def apply(graph: Graph, operation: Operation) -> list[Value]:
    """Converts an operation, of which at least one operand depends on the observation."""
    cause = f"{operation.label} is not supported"
    try:
        given = (operation.label, operation.kind, operation.inputs, operation.attributes)
        if outputs := cells.follow(graph, *given):
            return outputs
        if (y := _by_rule(graph, operation)) is not None:
            rest = Opaque(f"{operation.label} is supported only for its first output")
            return [y, *[rest] * (operation.outputs - 1)]
    except UnsupportedError as error:
        cause += f": {error}"
    return _by_probes(graph, operation, cause)


def apply_move(graph: Graph, operation: Operation, shapes: Sequence[Any]) -> list[Value]:
    """Converts a rearrangement, by running it on its operands' indices to see where each goes."""
    numbered, start = [], 1
    for shape in shapes:
        numbered.append(start + np.arange(np.prod(shape, dtype=int), dtype=float).reshape(shape))
        start += numbered[-1].size
    results = operation.run(numbered)
    return [move(graph, operation.operands, shapes, np.asarray(one, int)) for one in results]
