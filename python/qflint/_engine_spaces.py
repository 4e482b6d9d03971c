"""The engine's spaces, and those that stand for a layout of Gymnasium's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from qflint import _layouts
from qflint._errors import InputError
from qflint._goals import GOAL_KEYS
from qflint._layouts import Choice, Group, Layout, Real, Text

Channels: TypeAlias = Literal["last", "first"]
Vocabulary: TypeAlias = str | Sequence[str]

MAX_ACTIONS, MAX_DIMENSIONS, MAX_FACTORS, MAX_WORDS = 1 << 16, 4, 16, 4096
MAX_PARTS, MAX_NAME_BYTES = 256, 200


@dataclass(frozen=True)
class Goal:
    """Where an observation holds its two goals, and how they pay, for hindsight replay.

    Success is achieved == desired, or with `match="distance"` a distance of at most `threshold`.
    With "custom", the `compute_reward` of the agent's `goal_env` decides.
    """

    size: int
    achieved: int
    desired: int
    match: Literal["exact", "distance", "custom"] = "exact"
    threshold: float = 0
    success_reward: float = 0
    failure_reward: float = -1
    success_terminates: bool = True


@dataclass(frozen=True)
class PartSpace:
    """One part of what an environment shows. In a space of float32, `start` is where it begins."""

    name: str
    shape: Sequence[int]
    type: Literal["float32", "uint8", "text"] = "float32"
    channels: Channels = "last"
    start: int = 0


@dataclass(frozen=True)
class ObservationSpace:
    """What an environment shows, as the engine sees it. It serves wherever Gymnasium's spaces do.

    Bytes are divided by 255. For text, `shape` is the most words that are read, and `vocabulary` is
    any text that holds the words to be known. `agents` says how many of the values each one sees.
    `compact` promises floats that are whole numbers from 0 to 255, which a replay keeps as bytes.
    An observation of the type "parts" has no shape, and is a dictionary of its `parts`.
    A team's last `state` values are for its critics, and its `names` say which agents are a group.
    """

    shape: Sequence[int] = ()
    type: Literal["float32", "uint8", "text", "parts"] = "float32"
    channels: Channels = "last"
    vocabulary: str = ""
    agents: Sequence[int] = ()
    goal: Goal | None = None
    compact: bool = field(default=False, compare=False)
    parts: Sequence[PartSpace] = ()
    state: int = 0
    names: Sequence[str] = field(default=(), compare=False)


@dataclass(frozen=True)
class ActionSpace:
    """What an environment takes: one of `count` choices, or real values from `low` to `high`.

    `factors` multiply to `count`, and the last varies fastest. `agents` says how many of the real
    values each one gives. `masked` lets observations come with masks of the legal choices.
    Where agents choose for themselves, `choices` has how many each has, or 0 for real values.
    """

    count: int = 0
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    masked: bool = False
    agents: Sequence[int] = ()
    factors: Sequence[int] = ()
    choices: Sequence[int] = ()


def only_part(layout: Layout) -> Layout:
    """A group of one part is that part, so an image or a text may come beside its mask."""
    while isinstance(layout, Group) and len(layout.parts) == 1 and layout.kind != "Team":
        layout = layout.parts[0]
    return layout


def goal_of(layout: Layout) -> Goal | None:
    if not isinstance(layout, Group) or not set(GOAL_KEYS) <= set(layout.keys):
        return None
    achieved, desired = (layout.keys.index(key) for key in GOAL_KEYS)
    sizes = [part.features for part in layout.parts]
    if sizes[achieved] != sizes[desired]:
        return None
    return Goal(sizes[achieved], sum(sizes[:achieved]), sum(sizes[:desired]), "custom")


def is_compact(layout: Layout) -> bool:
    """Whether the engine sees only zeros and ones."""
    return all(
        isinstance(leaf, Choice) or (isinstance(leaf, Real) and leaf.dtype == "bool")
        for leaf in _layouts.leaves(layout)
    )


def has_text(layout: Layout) -> bool:
    return any(isinstance(leaf, Text) for leaf in _layouts.leaves(layout))


def _part_of(name: str, leaf: Real | Choice | Text, channels: Channels | None) -> PartSpace:
    if isinstance(leaf, Text):
        return PartSpace(name, (min(leaf.words, MAX_WORDS),), "text")
    if isinstance(leaf, Choice):
        return PartSpace(name, (leaf.features,))
    shape = leaf.shape if 0 < len(leaf.shape) <= MAX_DIMENSIONS else (leaf.features,)
    if channels is None and len(shape) >= 3 and shape[-3] != shape[-2]:
        channels = "first" if shape[-2] == shape[-1] or shape[-3] < shape[-1] else "last"
    return PartSpace(name, shape, "uint8" if leaf.pixels else "float32", channels or "last")


def parts_of(layout: Layout, channels: Channels | None) -> list[PartSpace]:
    """One for each leaf that has any values."""
    parts = (_part_of(name, leaf, channels) for name, _, leaf in _layouts.named_leaves(layout))
    return [part for part in parts if math.prod(part.shape)]


def names_within(layout: Layout | None, channels: Channels | None) -> list[PartSpace]:
    """Where each part is in a Dict or a Tuple that is one row of floats, if all can be named."""
    if not isinstance(layout, Group) or layout.kind == "Team" or len(_layouts.leaves(layout)) < 2:
        return []
    parts, start = [], 0
    for part in parts_of(layout, channels):
        parts.append(replace(part, type="float32", start=start))
        start += math.prod(part.shape)
    names = {part.name for part in parts}
    plain = all(name.isprintable() and len(name.encode()) <= MAX_NAME_BYTES for name in names)
    return parts if plain and len(parts) == len(names) <= MAX_PARTS else []


def observation_space_of(
    layout: Layout, vocabulary: Vocabulary | None, channels: Channels | None
) -> ObservationSpace:
    words = ""
    if has_text(layout):
        if vocabulary is None:
            raise InputError("a Text space needs a `vocabulary`: the words that are to be known")
        words = vocabulary if isinstance(vocabulary, str) else " ".join(vocabulary)
    only = only_part(layout)
    if isinstance(only, Real | Text):
        whole = _part_of("", only, channels)
        return ObservationSpace(
            whole.shape, whole.type, whole.channels, words, compact=is_compact(only)
        )
    parts = parts_of(layout, channels)
    if not any(part.type == "text" or (part.type == "uint8" and part.shape[1:]) for part in parts):
        return ObservationSpace(
            (layout.features,), goal=goal_of(layout), compact=is_compact(layout)
        )
    if isinstance(layout, Group) and layout.kind == "Team":
        raise InputError("a team's observations hold images or text, which is not supported")
    return ObservationSpace(type="parts", vocabulary=words, parts=tuple(parts))


def action_space_of(layout: Layout) -> ActionSpace:
    leaves = _layouts.leaves(layout)
    if reals := [leaf for leaf in leaves if isinstance(leaf, Real)]:
        if len(reals) < len(leaves):
            raise InputError("actions mix a Box with discrete choices, which is not supported")
        low = tuple(np.concatenate([real.low for real in reals], dtype=np.float32).tolist())
        high = tuple(np.concatenate([real.high for real in reals], dtype=np.float32).tolist())
        return ActionSpace(low=low, high=high)
    counts = counts_of(layout)
    count = math.prod(counts)
    if count > MAX_ACTIONS:
        raise InputError(f"the choices {counts} make more than {MAX_ACTIONS} actions together")
    return ActionSpace(count, factors=counts if 1 < len(counts) <= MAX_FACTORS else ())


def counts_of(layout: Layout | None) -> tuple[int, ...]:
    leaves = _layouts.leaves(layout) if layout else []
    return tuple(count for leaf in leaves if isinstance(leaf, Choice) for count in leaf.counts)
