"""How the values of a Gymnasium space are laid out in a flat vector.

`pack` gives `width` numbers, with a discrete value as its index. `flatten` gives `features`
numbers, with a discrete value one-hot encoded. Every method takes one value or a batch, in a vector
environment's format.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qflint._errors import InputError

Array: TypeAlias = NDArray[Any]
MASK_KEY = "action_mask"


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _rows(value: Any, shape: tuple[int, ...]) -> Array:
    """Flattens the axes of `shape` in a value or a batch. Axes of length 1 may be missing."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected numbers, but got {type(value).__name__} of {array.dtype}")
    lead = array.ndim - len(shape)
    if lead not in (0, 1) or array.shape[lead:] != shape:
        wanted = _without_ones(shape)
        lead = int(_without_ones(array.shape) != wanted)
        if lead and (array.ndim < 2 or _without_ones(array.shape[1:]) != wanted):
            raise InputError(f"expected a value of shape {shape}, but got {array.shape}")
    return array.reshape(*array.shape[:lead], math.prod(shape))


@dataclass(frozen=True)
class Real:
    """A Box. Bounds are kept only for an action space."""

    shape: tuple[int, ...]
    dtype: str
    pixels: bool = False
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    features = width

    def pack(self, value: Any) -> Array:
        return _rows(value, self.shape)

    def unpack(self, row: Array) -> Any:
        values = row.astype(self.dtype)
        if self.low:  # A bound may lie between two float32s.
            values = values.clip(self.low, self.high).astype(self.dtype)
        return values.reshape(row.shape[:-1] + self.shape)

    flatten = pack
    unflatten = unpack


@dataclass(frozen=True)
class Choice:
    """A Discrete, a MultiDiscrete or a MultiBinary. As observations, the first two are one-hot."""

    shape: tuple[int, ...]
    dtype: str
    counts: tuple[int, ...]
    starts: tuple[int, ...]
    binary: bool = False

    @property
    def width(self) -> int:
        return len(self.counts)

    @property
    def features(self) -> int:
        return self.width if self.binary else sum(self.counts)

    def pack(self, value: Any) -> Array:
        """Each component's index, counted from 0."""
        given = _rows(value, self.shape)
        if given.dtype.kind == "f" and not (whole := np.abs(given) < 2**53).all():
            raise InputError(f"expected whole numbers, but got {given[~whole][0]}")
        digits: Array = given.astype(np.int64) - self.starts
        wrong = (digits < 0) | (digits >= self.counts) | (digits + self.starts != given)
        if wrong.any():
            where = tuple(np.argwhere(wrong)[0])
            start, count = self.starts[where[-1]], self.counts[where[-1]]
            among = f"{start} to {start + count - 1}" + (
                ", as whole numbers" if given[where] % 1 else ""
            )
            raise InputError(f"{given[where]} is not among {among}")
        return digits

    def unpack(self, row: Array) -> Any:
        values = (row + self.starts).astype(self.dtype).reshape(row.shape[:-1] + self.shape)
        return values if values.ndim else int(values)

    def flatten(self, value: Any) -> Array:
        digits = self.pack(value)
        if self.binary:
            return digits
        one_hot = np.zeros((*digits.shape[:-1], self.features), np.float32)
        np.put_along_axis(one_hot, digits + np.cumsum((0, *self.counts[:-1])), 1, axis=-1)
        return one_hot

    def unflatten(self, row: Array) -> Any:
        if self.binary:
            return self.unpack(row)
        parts = np.split(row, np.cumsum(self.counts[:-1], dtype=int), axis=-1)
        return self.unpack(np.stack([part.argmax(-1) for part in parts], axis=-1))

    def masks(self, mask: Any) -> list[Array]:
        """A mask for each component, from the nested tuples that Gymnasium's `sample` takes."""
        if mask is None:
            return [np.ones(count, bool) for count in self.counts]
        if self.binary:
            raise InputError("a MultiBinary action takes no mask")
        parts = [mask]
        for _ in self.shape:
            parts = [inner for part in parts for inner in part]
        if len(parts) != self.width:
            raise InputError(f"expected a mask for each of {self.width} choices, not {len(parts)}")
        return [_rows(part, (n,)) != 0 for part, n in zip(parts, self.counts, strict=True)]


@dataclass(frozen=True)
class Group:
    """A Tuple, a Dict, or the agents of a team. Their parts are concatenated."""

    keys: tuple[str | int, ...]
    parts: tuple["Layout", ...]
    kind: str = "Dict"
    has_mask: bool = False

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def features(self) -> int:
        return sum(part.features for part in self.parts)

    def member(self, value: Any, key: str | int) -> Any:
        if self.kind == "Tuple" and (not hasattr(value, "__len__") or len(value) != len(self.keys)):
            raise InputError(f"expected a tuple of {len(self.keys)} values, but got {value!r:.80}")
        if self.kind != "Tuple" and (not isinstance(value, Mapping) or key not in value):
            raise InputError(f"expected a dictionary with the key {key!r}, but got {value!r:.80}")
        return value[key]

    def _join(self, value: Any, method: str, size: str) -> Array:
        rows = [
            np.zeros(getattr(part, size), np.int8)  # An agent that has left, or is yet to come.
            if self.kind == "Team" and isinstance(value, Mapping) and key not in value
            else getattr(part, method)(self.member(value, key))
            for key, part in zip(self.keys, self.parts, strict=True)
        ]
        if len({row.shape[:-1] for row in rows}) > 1:  # A part may look like a batch of one.
            rows = [row[0] if row.shape[:-1] == (1,) else row for row in rows]
        if len({row.shape[:-1] for row in rows}) > 1:
            raise InputError(f"the parts of a {self.kind} are batches of different lengths")
        return np.concatenate(rows, axis=-1)

    def _split(self, row: Array, method: str, size: str) -> Any:
        ends = np.cumsum([getattr(part, size) for part in self.parts])
        pieces = zip(self.parts, np.split(row, ends[:-1], axis=-1), strict=True)
        values = [getattr(part, method)(piece) for part, piece in pieces]
        return tuple(values) if self.kind == "Tuple" else dict(zip(self.keys, values, strict=True))

    def pack(self, value: Any) -> Array:
        return self._join(value, "pack", "width")

    def unpack(self, row: Array) -> Any:
        return self._split(row, "unpack", "width")

    def flatten(self, value: Any) -> Array:
        return self._join(value, "flatten", "features")

    def unflatten(self, row: Array) -> Any:
        return self._split(row, "unflatten", "features")

    def masks(self, mask: Any) -> list[Array]:
        found: list[Array] = []
        for key, part in zip(self.keys, self.parts, strict=True):
            absent = mask is None or (isinstance(mask, Mapping) and key not in mask)
            assert isinstance(part, Choice | Group)
            found += part.masks(None if absent else self.member(mask, key))
        return found


@dataclass(frozen=True)
class Text:
    """A Text space. The engine tokenises the strings itself."""

    words: int = field(compare=False)
    width = features = 0


Layout: TypeAlias = Real | Choice | Group | Text


def leaves(layout: Layout) -> list[Real | Choice | Text]:
    if isinstance(layout, Group):
        return [leaf for part in layout.parts for leaf in leaves(part)]
    return [layout]


def named_leaves(layout: Layout) -> list[tuple[str, tuple[str | int, ...], Real | Choice | Text]]:
    """Each leaf space, with its name, such as "arm.angle", and the keys that lead to it."""
    if not isinstance(layout, Group):
        return [("", (), layout)]
    return [
        (f"{key}.{name}" if keys else str(key), (key, *keys), leaf)
        for key, part in zip(layout.keys, layout.parts, strict=True)
        for name, keys, leaf in named_leaves(part)
    ]


def value_at(layout: Layout, keys: tuple[str | int, ...], value: Any) -> Any:
    for key in keys:
        assert isinstance(layout, Group)
        value, layout = layout.member(value, key), layout.parts[layout.keys.index(key)]
    return value


def layout_of(space: Any, where: str, *, action: bool) -> Layout:
    """Reads a space by its attributes, so that Gymnasium need not be installed."""
    if isinstance(space, Real | Choice):
        return space
    classes = {kind.__name__ for kind in type(space).__mro__}
    if "Box" in classes:
        return _box(space, where, action)
    if classes & {"Discrete", "MultiDiscrete", "MultiBinary"}:
        shape = tuple(int(extent) for extent in space.shape)
        binary = "MultiBinary" in classes
        counts = 2 if binary else space.n if "Discrete" in classes else space.nvec
        counts, starts = (
            tuple(np.broadcast_to(values, shape).ravel().tolist())
            for values in (counts, getattr(space, "start", 0))
        )
        return Choice(shape, np.dtype(space.dtype).name, counts, starts, binary)
    if "Text" in classes and not action:
        return Text(int(space.max_length))
    if classes & {"Dict", "Tuple"} or (isinstance(space, Mapping) and "Space" not in classes):
        kind = "Dict" if "Dict" in classes else "Tuple" if "Tuple" in classes else "Team"
        members = dict(enumerate(space) if kind == "Tuple" else space.items())
        has_mask = kind == "Dict" and not action and members.pop(MASK_KEY, None) is not None
        if not members or not all(isinstance(key, str | int) for key in members):
            raise InputError(f"{where} needs at least one part, with strings or integers as keys")
        parts = (layout_of(members[key], f"{where}[{key!r}]", action=action) for key in members)
        return Group(tuple(members), tuple(parts), kind, has_mask)
    raise InputError(f"{where} is a {type(space).__name__}, which is not supported")


def _box(space: Any, where: str, action: bool) -> Real:
    shape, dtype = tuple(int(extent) for extent in space.shape), np.dtype(space.dtype)
    if not action:
        pixels = dtype == np.uint8 and shape != () and np.max(space.high, initial=0) == 255
        return Real(shape, dtype.name, bool(pixels))
    if dtype.kind != "f":
        raise InputError(f"{where} is a Box of {dtype}, which is not supported: use MultiDiscrete")
    low, high = (np.broadcast_to(bound, shape).ravel() for bound in (space.low, space.high))
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise InputError(f"{where} is a Box without finite bounds, which is not supported")
    return Real(shape, dtype.name, False, tuple(low.tolist()), tuple(high.tolist()))


def to_plain(layout: Layout) -> dict[str, Any]:
    """The layout in a form that JSON can hold."""
    plain = {"layout": type(layout).__name__, **vars(layout)}
    if isinstance(layout, Group):
        plain["parts"] = [to_plain(part) for part in layout.parts]
    return plain


def from_plain(plain: dict[str, Any]) -> Layout:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()
    }
    kind = {kind.__name__: kind for kind in (Real, Choice, Group, Text)}[fields.pop("layout")]
    if kind is Group:
        fields["parts"] = tuple(from_plain(part) for part in fields["parts"])
    if np.dtype(fields.get("dtype")).kind not in "biuf":
        raise ValueError(f"{fields['dtype']} is no type of number")
    layout: Layout = kind(**fields)
    return layout
