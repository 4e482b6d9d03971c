"""The engine's spaces for a multi-agent team whose agents each have their own action."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qflint._engine_spaces import ActionSpace, ObservationSpace, action_space_of
from qflint._errors import InputError
from qflint._layouts import Array, Choice, Group, Layout, leaves

ABSENT = 128  # Transition::absent. python/bindings/steps.h says how it is added to a termination.


def agents_of(layout: Layout | None) -> tuple[str | int, ...]:
    return layout.keys if isinstance(layout, Group) and layout.kind == "Team" else ()


def with_shares(
    observation: ObservationSpace, action: ActionSpace, seen: Group, done: Group
) -> tuple[ObservationSpace, ActionSpace]:
    """Adds the size of each agent's observation and action, and the agents' names."""
    sizes = tuple(part.features for part in seen.parts)
    names = tuple(str(key).encode(errors="backslashreplace").decode() for key in done.keys)
    count = len(names)
    observation = replace(observation, agents=sizes[:count], state=sum(sizes[count:]), names=names)
    return observation, replace(action, agents=tuple(part.width for part in done.parts))


def own_actions(team: Group) -> ActionSpace:
    """Joins each agent's continuous action, or its discrete action as one value, in one space."""
    low: list[float] = []
    high: list[float] = []
    choices = []
    for name, part in zip(team.keys, team.parts, strict=True):
        if part.width > 1 and any(isinstance(leaf, Choice) for leaf in leaves(part)):
            raise InputError(
                f"the action of {name!r} has several parts: "
                "in a team, an agent has one Discrete, or real values"
            )
        own = action_space_of(part)
        low += own.low or [0]
        high += own.high or [own.count - 1]
        choices.append(own.count)
    widths = tuple(part.width for part in team.parts)
    return ActionSpace(0, tuple(low), tuple(high), True, widths, choices=tuple(choices))


def team_mask(team: Group, choices: Any, present: Any, masks: Any, lead: tuple[int, ...]) -> Array:
    """Joins the `masks` that agents gave, in the layout of include/qflint/space.hpp."""
    if not isinstance(masks, Mapping):
        raise InputError("a team's mask is a dictionary, with a mask for any of its agents")
    runs = []
    for name, part, count in zip(team.keys, team.parts, choices, strict=True):
        own: Any = name in present
        if own and masks.get(name) is not None:
            if not count or not isinstance(part, Choice | Group):
                raise InputError(f"{name!r} has continuous actions, which take no mask")
            own = part.masks(masks[name])[0]
        runs.append(run := np.empty((*lead, max(count, 1)), bool))
        run[...] = own
    return np.concatenate(runs, axis=-1)
