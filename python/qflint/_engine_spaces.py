"""The engine's spaces, and those that stand for a layout of Gymnasium's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from qflint import _layouts
from qflint._errors import InputError
from qflint._goals import GOAL_KEYS
from qflint._layouts import Choice, Group, Layout, Real, Text

Channels: TypeAlias = Literal["last", "first"]
Vocabulary: TypeAlias = str | Sequence[str]

MAX_ACTIONS, MAX_DIMENSIONS, MAX_FACTORS, MAX_WORDS = 1 << 16, 4, 4, 4096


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
class ObservationSpace:
    """What an environment shows, as the engine sees it. It serves wherever Gymnasium's spaces do.

    Bytes are divided by 255. For text, `shape` is the most words that are read, and `vocabulary` is
    any text that holds the words to be known. `agents` says how many of the values each one sees.
    `compact` promises floats that are whole numbers from 0 to 255, which a replay keeps as bytes.
    """

    shape: Sequence[int]
    type: Literal["float32", "uint8", "text"] = "float32"
    channels: Channels = "last"
    vocabulary: str = ""
    agents: Sequence[int] = ()
    goal: Goal | None = None
    compact: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class ActionSpace:
    """What an environment takes: one of `count` choices, or real values from `low` to `high`.

    `factors` multiply to `count`, and the last varies fastest. `agents` says how many of the real
    values each one gives. `masked` lets observations come with masks of the legal choices.
    """

    count: int = 0
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    masked: bool = False
    agents: Sequence[int] = ()
    factors: Sequence[int] = ()


def only_part(layout: Layout) -> Layout:
    """A group of one part is that part, so a picture or a text may come beside its mask."""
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


def observation_space_of(
    layout: Layout, vocabulary: Vocabulary | None, channels: Channels | None
) -> ObservationSpace:
    only = only_part(layout)
    if isinstance(only, Text):
        if vocabulary is None:
            raise InputError("a Text space needs a `vocabulary`: the words that are to be known")
        words = vocabulary if isinstance(vocabulary, str) else " ".join(vocabulary)
        return ObservationSpace((min(only.words, MAX_WORDS),), "text", vocabulary=words)
    if isinstance(only, Real):
        shape = only.shape if 0 < len(only.shape) <= MAX_DIMENSIONS else (only.features,)
        if channels is None and len(shape) == 3 and shape[0] != shape[1]:
            channels = "first" if shape[1] == shape[2] or shape[0] < shape[2] else "last"
        return ObservationSpace(
            shape,
            "uint8" if only.pixels else "float32",
            channels or "last",
            compact=is_compact(only),
        )
    for leaf in _layouts.leaves(layout):
        if isinstance(leaf, Text) or (isinstance(leaf, Real) and leaf.pixels and leaf.shape[1:]):
            what = "Text" if isinstance(leaf, Text) else f"a picture of {leaf.shape}"
            raise InputError(f"observations hold {what} beside other parts, which is not supported")
    return ObservationSpace((layout.features,), goal=goal_of(layout), compact=is_compact(layout))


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
