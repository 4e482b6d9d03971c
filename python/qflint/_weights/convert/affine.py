"""Symbolic tensors, whose elements are weighted sums of layers' outputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array

MAX_TERMS = 1 << 26


class UnsupportedError(InputError):
    """An operation that qflint has no layers for. It matters only if it leads to the action."""


def require(condition: Any, cause: str) -> None:
    if not condition:
        raise UnsupportedError(cause)


@dataclass(frozen=True, eq=False)
class Affine:
    """Each element is offset + sum over k of weights[..., k] * value[slots[..., k]].

    A slot is the index of one output value of one layer. Slot 0 always holds zero.
    """

    slots: Array
    weights: Array
    offset: Array
    origins: tuple["Affine", ...] = ()  # The operands of the arithmetic that made it, latest first.

    @staticmethod
    def of(slots: Array) -> "Affine":
        return Affine(slots[..., None], np.ones((*slots.shape, 1)), np.zeros(slots.shape))

    @staticmethod
    def constant(values: Any) -> "Affine":
        shape = (*np.shape(values), 1)
        return Affine(np.zeros(shape, int), np.zeros(shape), np.asarray(values, float))

    @staticmethod
    def join(parts: Sequence["Affine"]) -> "Affine":
        """Flattens the parts and concatenates them."""
        terms = max(part.terms for part in parts)

        def joined(arrays: list[Array]) -> Array:
            rows = (array.reshape(-1, array.shape[-1]) for array in arrays)
            return np.concatenate([np.pad(r, ((0, 0), (0, terms - r.shape[1]))) for r in rows])

        return Affine(
            joined([part.slots for part in parts]),
            joined([part.weights for part in parts]),
            np.concatenate([part.offset.ravel() for part in parts]),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.offset.shape)

    @property
    def size(self) -> int:
        return int(self.offset.size)

    @property
    def terms(self) -> int:
        return int(self.slots.shape[-1])

    def moved(self, move: Callable[[Array], Any]) -> "Affine":
        """Applies a NumPy reshape, transpose, slice or broadcast to the tensor."""
        places = np.asarray(move(np.arange(self.size).reshape(self.shape)))
        require(places.size * self.terms <= MAX_TERMS, "it mixes too many values")
        slots = self.slots.reshape(-1, self.terms)[places]
        weights = self.weights.reshape(-1, self.terms)[places]
        used = slots.reshape(-1, self.terms).any(0)
        used[0] |= not used.any()
        return Affine(slots[..., used], weights[..., used], np.asarray(self.offset.ravel()[places]))

    def __getitem__(self, key: Any) -> "Affine":
        return self.moved(lambda places: places[key])

    def reshape(self, *shape: int) -> "Affine":
        return self.moved(lambda places: places.reshape(shape))

    def transpose(self, *axes: int) -> "Affine":
        return self.moved(lambda places: places.transpose(axes))

    def broadcast(self, shape: Sequence[int]) -> "Affine":
        whole = np.broadcast_shapes(self.shape, shape)
        return self if whole == self.shape else self.moved(lambda x: np.broadcast_to(x, whole))

    def example(self) -> "Affine":
        """The first row of a batch whose rows are all alike, with the batch axis kept."""
        arrays = (self.slots, self.weights, self.offset)
        alike = self.shape and all((array == array[:1]).all() for array in arrays)
        return self[:1] if alike else self

    def __mul__(self, factor: Any) -> "Affine":
        factor = np.asarray(factor, float)
        x = self.broadcast(factor.shape)
        return Affine(x.slots, x.weights * factor[..., None], np.asarray(x.offset * factor))

    def __add__(self, other: Any) -> "Affine":
        x = self.broadcast(other.shape if isinstance(other, Affine) else np.shape(other))
        if not isinstance(other, Affine):
            return Affine(x.slots, x.weights, np.asarray(x.offset + other))
        y = other.broadcast(x.shape)
        slots, weights = (
            np.concatenate(pair, -1) for pair in ((x.slots, y.slots), (x.weights, y.weights))
        )
        return _merged(slots, weights, np.asarray(x.offset + y.offset))

    def sum(self, axes: Sequence[int]) -> "Affine":
        """Sums over the axes, as with `keepdims=True`."""
        summed = sorted(axis % len(self.shape) for axis in axes)
        shape = [1 if axis in summed else extent for axis, extent in enumerate(self.shape)]
        slots, weights = (
            np.moveaxis(array, summed, range(-len(summed), 0)).reshape(*shape, -1)
            for array in (self.slots, self.weights)
        )
        return _merged(slots, weights, self.offset.sum(tuple(summed), keepdims=True))

    def evaluate(self, values: Array) -> Array:
        """The tensor's numeric value, given the value of each slot."""
        return np.asarray((values[self.slots] * self.weights).sum(-1) + self.offset)


def _merged(slots: Array, weights: Array, offset: Array) -> Affine:
    """Merges terms, so that each element has one term for each slot that it reads."""
    rows = math.prod(offset.shape)
    slots, weights = slots.reshape(rows, -1), weights.reshape(rows, -1)
    order = np.argsort(-slots, 1)  # Slot 0 comes last.
    slots, weights = np.take_along_axis(slots, order, 1), np.take_along_axis(weights, order, 1)
    term = (np.diff(slots, axis=1, prepend=slots[:, :1]) * slots != 0).cumsum(1)
    terms = int(term.max()) + 1
    places = (np.arange(rows)[:, None] * terms + term).ravel()
    kept = np.zeros(rows * terms, int)
    kept[places[slots.ravel() != 0]] = slots[slots != 0]
    sums = np.bincount(places, (weights * (slots != 0)).ravel(), rows * terms)
    return Affine(kept.reshape(*offset.shape, terms), sums.reshape(*offset.shape, terms), offset)
