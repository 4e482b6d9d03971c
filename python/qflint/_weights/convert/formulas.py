"""Recognises a layer that is spelt out in other operations, by what it computes.

Exporters write LayerNorm, GELU and the like in many ways. So an operation that is no layer itself
is run on random values of the slots, from 1e-3 to 1e6, and the results are compared with each
layer's on the same values.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from qflint._layouts import Array
from qflint._weights.convert import layers
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.graph import Graph

MAGNITUDES = (*np.logspace(-3, 6, 10), *np.linspace(0.3, 4, 14))
MAX_ORIGINS = 16
TOLERANCE = 2e-6  # A formula's constants have been rounded to float32.

_erfc = np.vectorize(math.erfc, otypes=[float])
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "elu": lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    "leaky_relu": lambda z: np.maximum(z, layers.LEAKY_SLOPE * z),
    "silu": lambda z: z * (1 + np.tanh(z / 2)) / 2,
    "gelu": lambda z: z * _erfc(-z / math.sqrt(2)) / 2,
}


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that no layer is known to compute. `cause` names the first unsupported operation."""

    cause: str
    probes: Array | None = None  # Its value for each of the MAGNITUDES.
    origins: tuple[Affine, ...] = ()
    scalars: frozenset[float] = frozenset()  # The constants it used. One may be an epsilon.


@dataclass(frozen=True, eq=False)
class Choice:
    """The argmax of each of some rows of scores."""

    scores: tuple[Affine, ...]


Value: TypeAlias = Array | Affine | Opaque | Choice


def probes_of(value: Value) -> Array | None:
    if isinstance(value, Affine):
        slots = int(value.slots.max()) + 1
        # A slot gets the same random values, however many slots follow it.
        values = np.random.default_rng(0).normal(size=(slots, len(MAGNITUDES))) * MAGNITUDES
        values[0] = 0
        return np.array([value.evaluate(column) for column in values.T.copy()])
    if isinstance(value, Opaque | Choice):
        return value.probes if isinstance(value, Opaque) else None
    return np.broadcast_to(value, (len(MAGNITUDES), *np.shape(value)))


def origins_of(operands: Sequence[Value]) -> tuple[Affine, ...]:
    found = [one for one in operands if isinstance(one, Affine)]
    found += [x for one in operands if isinstance(one, Affine | Opaque) for x in one.origins]
    return tuple(dict.fromkeys(found))[:MAX_ORIGINS]


def opaque(cause: str, operands: Sequence[Value], probes: Array | None = None) -> Opaque:
    earlier = [one for one in operands if isinstance(one, Opaque)]
    numbers = (one for one in operands if isinstance(one, np.ndarray) and one.size == 1)
    scalars = frozenset(float(one.item()) for one in numbers if one.dtype.kind == "f")
    scalars = scalars.union(*(one.scalars for one in earlier))
    return Opaque(earlier[0].cause if earlier else cause, probes, origins_of(operands), scalars)


def _fit(y: Array, f: Array) -> tuple[Array, Array] | None:
    """Finds a and b with y = a f + b in every probe, shared along as many axes as possible."""
    weight = 1 / (1 + np.abs(f)) ** 2

    def line(axes: tuple[int, ...]) -> tuple[Array, Array]:
        mean = partial(np.average, axis=axes, weights=weight, keepdims=True)
        a = mean((f - mean(f)) * (y - mean(y))) / mean((f - mean(f)) ** 2)
        return a[0], (mean(y) - a * mean(f))[0]

    def fits(a: Array, b: Array) -> bool:
        allowed = TOLERANCE * (np.abs(a) * (1 + np.abs(f)) + np.abs(b))
        return bool((np.abs(a * f + b - y) <= allowed).all())

    if not fits(*(each := line((0,)))):
        return None
    every = range(y.ndim)
    shared = [line(tuple(axis for axis in every if axis != own or not own)) for own in every]
    plain = shared[0][0].round(), shared[0][1].round()
    return next(found for found in (plain, *shared, each) if fits(*found))


def _normalised(z: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    centred = z - z.mean(axes, keepdims=True)
    return np.asarray(centred / np.sqrt(z.var(axes, keepdims=True) + epsilon))


def _layers(
    graph: Graph, x: Affine, scalars: frozenset[float]
) -> Iterator[tuple[Callable[[Array], Array], Callable[[], Affine]]]:
    """Each layer that might have been meant: what it computes, and how to add it."""
    for kind, function in ACTIVATIONS.items():
        yield function, partial(layers.activate, graph, x, kind)
    rank = len(x.shape)
    for axes in {(-1,), (1 - rank,), tuple(range(1 - rank, 0))} if rank > 1 else [(-1,)] * rank:
        width = math.prod(x.shape[axis] for axis in axes)
        for given in sorted(number for number in scalars if 0 < number < 1 < width):
            for epsilon in (given, given * (width - 1) / width):  # The variance may be unbiased.
                function = partial(_normalised, axes=axes, epsilon=epsilon)
                yield function, partial(layers.layer_norm, graph, x, axes, epsilon)


def _candidates(y: Opaque) -> list[tuple[Affine, Array, Array]]:
    """The tensors that y may be a function of, each with its own probes and y's."""
    if y.probes is None or y.probes.dtype.kind != "f":
        return []
    origins = sorted((x for x in y.origins if x.shape == y.probes.shape[1:]), key=lambda x: x.terms)
    return [(x, z, y.probes) for x in origins if (z := probes_of(x)) is not None]


@np.errstate(all="ignore")
def recognise(graph: Graph, y: Opaque) -> Affine | Opaque:
    for x, z, probes in _candidates(y):
        for function, make in _layers(graph, x, y.scalars):
            if found := _fit(probes, function(z)):
                return make() * found[0] + found[1]
    return y


@np.errstate(all="ignore")
def resolved(graph: Graph, y: Value) -> Value:
    """Rewrites a sigmoid as a scaled tanh. This is done late, since it may be half of a SiLU."""
    for x, z, probes in _candidates(y) if isinstance(y, Opaque) else []:
        if found := _fit(probes, np.tanh(z / 2)):
            return layers.activate(graph, x * 0.5, "tanh") * found[0] + found[1]
    return y


@np.errstate(all="ignore")
def logits_of(y: Value) -> Affine | None:
    """The logits of which y is the softmax or the log-softmax, if any."""
    for x, z, probes in _candidates(y) if isinstance(y, Opaque) else []:
        logs = z - z.max(-1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(-1, keepdims=True))
        if any(np.allclose(probes, form, TOLERANCE, TOLERANCE) for form in (logs, np.exp(logs))):
            return x
    return None
