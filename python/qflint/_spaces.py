"""Converts observations, actions and rewards between an environment's format and the engine's."""

import copy
import json
import math
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from qflint import _layouts
from qflint._engine_spaces import (
    ActionSpace,
    Channels,
    Goal,
    ObservationSpace,
    PartSpace,
    Vocabulary,
    action_space_of,
    counts_of,
    goal_of,
    has_text,
    is_compact,
    names_within,
    observation_space_of,
    only_part,
)
from qflint._errors import InputError
from qflint._goals import Judge
from qflint._layouts import MASK_KEY, Array, Choice, Group, Layout, Real, Text
from qflint._team_spaces import ABSENT, agents_of, own_actions, team_mask, with_shares
from qflint._teams import STATE_KEY


def _mask_within(layout: Layout | None, observation: Any) -> Any:
    if not isinstance(layout, Group):
        return None
    if layout.has_mask:
        return layout.member(observation, MASK_KEY)
    if layout.kind != "Team":
        return None
    masks = {
        key: _mask_within(part, observation[key])
        for key, part in zip(layout.keys, layout.parts, strict=True)
        if key in observation
    }
    return masks if any(mask is not None for mask in masks.values()) else None


def _shaped(layout: Layout | None, value: Any, shape: Sequence[int]) -> Any:
    if layout is None or isinstance(layout, Text):
        return value
    rows = layout.flatten(value)
    return rows.reshape(*rows.shape[:-1], *shape)


def _frozen(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


class Spaces:
    """The engine's observation and action spaces.

    If they came from Gymnasium's, it also has the layouts of an observation and of an action.
    """

    def __init__(
        self,
        observation: ObservationSpace,
        action: ActionSpace,
        observation_layout: Layout | None = None,
        action_layout: Layout | None = None,
        channels: Channels | None = None,
    ) -> None:
        self.observation, self.action, self.observation_layout, self.action_layout = (
            observation,
            action,
            observation_layout,
            action_layout,
        )
        self.team = agents_of(action_layout)
        self.judge = Judge(observation_layout)
        self._counts, self._channels = () if action.choices else counts_of(action_layout), channels
        self._by_name = self._paths_to_parts() if observation.type == "parts" else []
        self._raw_observations = (
            observation_layout is None
            or isinstance(observation_layout, Text)
            or (
                isinstance(observation_layout, Real)
                and observation_layout.shape == tuple(observation.shape)
            )
        )
        self._raw_actions = (
            action_layout is None
            or (
                isinstance(action_layout, Choice)
                and action_layout.shape == ()
                and action_layout.starts == (0,)
            )
            or (
                isinstance(action_layout, Real)
                and len(action_layout.shape) == 1
                and action_layout.dtype == "float32"
            )
        )
        self.raw = self._raw_observations and self._raw_actions

    @classmethod
    def of(
        cls,
        observation: Any,
        action: Any,
        *,
        vocabulary: Vocabulary | None = None,
        channels: Channels | None = None,
        masked: bool = False,
        goal_env: Any = None,
        per_agent: bool | None = False,
    ) -> Self:
        """Takes Gymnasium spaces, dictionaries of them by agent, or the engine's own spaces.

        A team's discrete actions form one joint action, unless it has a global state or `per_agent`
        is true. `per_agent=None` is MADDPG's rule: true if any agent has discrete actions.
        """
        observation_layout = action_layout = None
        if not isinstance(observation, ObservationSpace):
            observation_layout = _layouts.layout_of(
                observation, "the observation space", action=False
            )
            words = vocabulary or getattr(observation, "vocabulary", None)
            observation = observation_space_of(observation_layout, words, channels)
        elif vocabulary is not None or channels is not None:
            raise InputError("an ObservationSpace has its own vocabulary and channels")
        if vocabulary is not None and not (observation_layout and has_text(observation_layout)):
            raise InputError(f"only text has a vocabulary, but observations are {observation.type}")
        if not isinstance(action, ActionSpace):
            action_layout = _layouts.layout_of(action, "the action space", action=True)
            has_state = agents_of(observation_layout) == (*agents_of(action_layout), STATE_KEY)
            per_agent = bool(counts_of(action_layout)) if per_agent is None else per_agent
            per_agent = (per_agent or has_state) and len(agents_of(action_layout)) > 1
            action = (
                own_actions(action_layout)
                if per_agent and isinstance(action_layout, Group)
                else action_space_of(action_layout)
            )
        if masked or (action.count and getattr(observation_layout, "has_mask", False)):
            action = replace(action, masked=True)

        teams = [
            part
            for part in (observation_layout, action_layout)
            if isinstance(part, Group) and part.kind == "Team"
        ]
        if teams and (
            len(teams) < 2 or teams[0].keys not in (teams[1].keys, (*teams[1].keys, STATE_KEY))
        ):
            raise InputError(
                "the observation and action spaces must name the same agents, in order"
            )
        if teams and not action.count:
            observation, action = with_shares(observation, action, teams[0], teams[1])
        spaces = cls(observation, action, observation_layout, action_layout, channels)
        spaces.judge.consult(goal_env)
        return spaces

    @classmethod
    def from_engine(cls, description: dict[str, Any], note: str = "") -> Self:
        """The inverse of `for_engine` and `note`."""
        seeing, doing = _frozen(description["observation"]), _frozen(description["action"])
        seeing["parts"] = tuple(PartSpace(**_frozen(part)) for part in seeing["parts"])
        goal = Goal(**description["goal"]) if description["goal"]["size"] else None
        observation = ObservationSpace(**seeing, goal=goal)
        action = ActionSpace(**doing)
        try:
            plain = json.loads(note) if note else [None, None]
            observation_layout, action_layout = (
                _layouts.from_plain(part) if part else None for part in plain
            )
            if (
                observation_layout
                and observation.type not in ("text", "parts")
                and observation_layout.features != math.prod(observation.shape)
            ):
                raise ValueError("they do not fit the observations")
            if action_layout and (
                math.prod(counts_of(action_layout)) if action.count else action_layout.width
            ) != (action.count or len(action.low)):
                raise ValueError("they do not fit the actions")
            return cls(observation, action, observation_layout, action_layout)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"the file's Gymnasium spaces cannot be read: {error}") from error

    def weak_judge(self) -> Any:
        """A weak reference, since the garbage collector cannot free a cycle through the engine."""
        return weakref.proxy(self.judge)

    def for_engine(self) -> dict[str, Any]:
        observation = asdict(self.observation)
        goal = observation.pop("goal") or {"size": 0}
        if not self.observation.parts:
            observation["parts"] = [
                asdict(one) for one in names_within(self.observation_layout, self._channels)
            ]
        return {"observation": observation, "action": asdict(self.action), "goal": goal}

    def note(self) -> str:
        """The layouts as JSON, for a file's metadata."""
        layouts = [
            _layouts.to_plain(part) if part else None
            for part in (self.observation_layout, self.action_layout)
        ]
        return json.dumps(layouts) if any(layouts) else ""

    def for_policy(self, description: dict[str, Any]) -> "Spaces":
        """The spaces of a policy that takes parts. It reads by name only the parts that it uses."""
        spaces = copy.copy(self)
        spaces.observation = self.from_engine(description).observation
        spaces._by_name = spaces._paths_to_parts()
        return spaces

    def _paths_to_parts(self) -> list[tuple[PartSpace, tuple[str | int, ...], Layout]]:
        if self.observation_layout is None:
            return []
        paths = {
            name: (keys, leaf)
            for name, keys, leaf in _layouts.named_leaves(self.observation_layout)
        }
        if missing := [part.name for part in self.observation.parts if part.name not in paths]:
            raise InputError(f"the Gymnasium space has no part {missing[0]!r}")
        return [(part, *paths[part.name]) for part in self.observation.parts]

    def for_learning(self) -> "Spaces":
        """A policy's spaces, with the goal and the parts that its file leaves out."""
        if self.observation_layout and self.observation.parts:
            whole = observation_space_of(
                self.observation_layout, self.observation.vocabulary or None, None
            )
            known = {part.name: part for part in self.observation.parts}
            parts = whole.parts or names_within(self.observation_layout, None)
            whole = replace(whole, parts=tuple(known.get(part.name, part) for part in parts))
            return Spaces(whole, self.action, self.observation_layout, self.action_layout)
        goal = self.observation.goal or (
            goal_of(self.observation_layout) if self.observation_layout else None
        )
        compact = self.observation_layout is not None and is_compact(self.observation_layout)
        observation = replace(self.observation, goal=goal, compact=compact)
        return Spaces(observation, self.action, self.observation_layout, self.action_layout)

    def with_masks(self) -> "Spaces":
        masked = copy.copy(self)
        masked.action = replace(self.action, masked=True)
        return masked

    def of_agent(self, agent: int) -> "Spaces":
        """The spaces of one agent of a team."""
        start = sum(self.action.agents[:agent])
        own = slice(start, start + self.action.agents[agent])
        observation = ObservationSpace((self.observation.agents[agent],))
        action = ActionSpace(low=self.action.low[own], high=self.action.high[own])
        if self.action.choices and self.action.choices[agent]:
            action = ActionSpace(self.action.choices[agent], masked=self.action.masked)
        if isinstance(self.observation_layout, Group) and isinstance(self.action_layout, Group):
            return Spaces(
                observation,
                action,
                self.observation_layout.parts[agent],
                self.action_layout.parts[agent],
            )
        return Spaces(observation, action)

    def encode(self, observation: Any, mask: Any = None, present: Any = None) -> tuple[Any, Any]:
        """An observation and its mask, as the engine takes them.

        `present` names the agents that are present. By default, those with an observation are.
        """
        if not self._raw_observations:
            values = self._flatten(observation)
            mask = _mask_within(self.observation_layout, observation) if mask is None else mask
            if self.action.choices and isinstance(self.action_layout, Group):
                present, mask = (
                    observation if present is None else present,
                    {} if mask is None else mask,
                )
                return values, team_mask(
                    self.action_layout, self.action.choices, present, mask, values.shape[:-1]
                )
            observation = values
        return observation, None if mask is None else self.encode_mask(mask)

    def encode_mask(self, mask: Any) -> Any:
        if mask is None or self._raw_actions:
            return mask
        if not isinstance(self.action_layout, Choice | Group) or not self._counts:
            raise InputError("continuous actions take no mask")
        joint, *others = self.action_layout.masks(mask)
        for other in others:
            joint = joint[..., :, None] & other[..., None, :]
            joint = joint.reshape(*joint.shape[:-2], -1)
        return joint

    def _flatten(self, observation: Any) -> Any:
        layout = self.observation_layout
        if layout and self._by_name:
            return {
                part.name: _shaped(leaf, _layouts.value_at(layout, keys, observation), part.shape)
                for part, keys, leaf in self._by_name
            }
        while isinstance(layout, Group) and only_part(layout) is not layout:
            observation = layout.member(observation, layout.keys[0])
            layout = layout.parts[0]
        return _shaped(layout, observation, self.observation.shape)

    def encode_action(self, action: Any) -> Any:
        if self._raw_actions or not isinstance(self.action_layout, Real | Choice | Group):
            return action
        row = self.action_layout.pack(action)
        return np.ravel_multi_index(tuple(row.T), self._counts) if self._counts else row

    def decode_action(self, action: Any) -> Any:
        if self._raw_actions or not isinstance(self.action_layout, Real | Choice | Group):
            return action
        if self._counts:
            action = np.stack(np.unravel_index(action, self._counts), axis=-1)
        return self.action_layout.unpack(action)

    def expect_state(self, *observations: Any) -> None:
        """Checks for a team's global state, which training needs and a policy does not."""
        if (
            self.observation.state
            and self.team
            and not all(STATE_KEY in one for one in observations)
        ):
            raise InputError(
                f"the observations have no {STATE_KEY!r}: wrap the environment in qflint.WithState"
            )

    def encode_outcome(
        self, reward: Any, terminated: Any, truncated: Any, acted: Any = None
    ) -> tuple[Any, Any, Any]:
        """Converts PettingZoo's dictionaries to arrays. A missing agent has left for good.

        An agent that is not in `acted` is marked as absent.
        """
        if not self.team or not isinstance(reward, Mapping):
            return reward, terminated, truncated
        rewards = self._rewards(reward)
        ends: Array = np.array([terminated.get(agent, True) for agent in self.team], bool)
        cuts: Array = np.array([truncated.get(agent, False) for agent in self.team], bool)
        cut = bool(cuts.any() and (ends | cuts).all())
        if self._counts:
            return rewards.mean(), ends.all(), cut
        if acted is not None and len(self.team) > 1:
            away = [ABSENT * (agent not in acted or agent not in terminated) for agent in self.team]
            ends = np.array(away, np.uint8) + ends
        return rewards, ends, cut

    def own_rewards(self, reward: Any) -> Array | None:
        """Each agent's reward, for a joint action, where `encode_outcome` gives only their mean."""
        return self._rewards(reward) if self._counts and isinstance(reward, Mapping) else None

    def _rewards(self, reward: Mapping[Any, Any]) -> Array:
        return np.array([np.squeeze(reward.get(agent, 0)) for agent in self.team], np.float32)

    def encode_step(
        self, step: tuple[Any, Any, Any, Any, Any, Any], mask: Any, next_mask: Any
    ) -> tuple[Any, ...]:
        """Encodes transitions, with their fields in the order that the engine takes."""
        observation, action, reward, next_observation, terminated, truncated = step
        self.expect_state(observation, next_observation)
        return (
            *self.encode(observation, mask),
            self.encode_action(action),
            *self.encode(next_observation, next_mask),
            *self.encode_outcome(reward, terminated, truncated, observation),
        )


class HasSpaces:
    """The space properties that agents, policies and replay buffers have in common."""

    _spaces: Spaces

    @property
    def observation_space(self) -> ObservationSpace:
        """The observation space, in the engine's form."""
        return self._spaces.observation

    @property
    def action_space(self) -> ActionSpace:
        """The action space, in the engine's form."""
        return self._spaces.action
