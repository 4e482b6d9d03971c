"""The engine's spaces, and their derivation from the layout of a Gymnasium space."""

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
    """Where an observation holds its two goals, and the reward function, for hindsight replay.

    `achieved` and `desired` are the offsets of the goals, and `size` is the length of each. Success
    is achieved == desired, or with `match="distance"` a distance of at most `threshold`. With
    "custom", the `compute_reward` of the agent's `goal_env` decides.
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
    """One named part of an observation. In a flat float32 observation, `start` is its offset."""

    name: str
    shape: Sequence[int]
    type: Literal["float32", "uint8", "text"] = "float32"
    channels: Channels = "last"
    start: int = 0


@dataclass(frozen=True)
class ObservationSpace:
    """The engine's observation space. It is accepted wherever a Gymnasium space is.

    Bytes (uint8) are divided by 255. For text, `shape` is the maximum number of tokens, and
    `vocabulary` is any text that contains the known words. `compact` promises that every float is a
    whole number from 0 to 255, so that the replay buffer can store it in a byte. An observation of
    the type "parts" has no shape, and is a dictionary of its `parts`.

    In a multi-agent task, `agents` is the size of each agent's observation. The last `state` values
    are seen only by critics. Agents whose `names` differ only in a final number form a group.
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
    """The engine's action space: `count` discrete actions, or continuous ones in [`low`, `high`].

    `factors` are the sizes of a multi-discrete action's components. They multiply to `count`, and
    the last varies fastest. `masked` lets observations come with masks of the legal actions.

    In a multi-agent task, `agents` is the size of each agent's action. Where agents act separately,
    `choices` is each one's number of discrete actions, or 0 if its actions are continuous.
    """

    count: int = 0
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    masked: bool = False
    agents: Sequence[int] = ()
    factors: Sequence[int] = ()
    choices: Sequence[int] = ()


def only_part(layout: Layout) -> Layout:
    """Unwraps a group of one part, so that an image or a text may come in a Dict with its mask."""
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
    """A `PartSpace` for each leaf space that is not empty."""
    parts = (_part_of(name, leaf, channels) for name, _, leaf in _layouts.named_leaves(layout))
    return [part for part in parts if math.prod(part.shape)]


def names_within(layout: Layout | None, channels: Channels | None) -> list[PartSpace]:
    """The names and offsets of a flattened Dict's or Tuple's parts, if all have usable names."""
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
