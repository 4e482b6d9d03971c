"""Asks an environment for the rewards of relabelled goals, for hindsight replay."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array, Group, Layout, Text
from qflint._wrappers import method_of

GOAL_KEYS = ("achieved_goal", "desired_goal")


class Judge:
    """The reward function that the engine calls with batches of achieved and desired goals."""

    def __init__(self, layout: Layout | None) -> None:
        self._layout = layout
        self.consult(None)

    @property
    def ready(self) -> bool:
        return self._methods()[0] is not None

    def consult(self, env: Any) -> None:
        self.env = env
        self._found: tuple[Callable[..., Any] | None, ...] = ()

    def _methods(self) -> tuple[Callable[..., Any] | None, ...]:
        """Looks the methods up lazily, since the environment may be only partly unpickled."""
        names = ("compute_reward", "compute_terminated")
        self._found = self._found or tuple(method_of(self.env, name) for name in names)
        return self._found

    def __call__(self, achieved: Array, desired: Array) -> tuple[Array, Array]:
        """The rewards, and whether each pair would have ended the episode."""
        reward, terminated = self._methods()
        if reward is None:
            raise InputError("hindsight needs `compute_reward`: give the agent a `goal_env`")
        try:
            rewards = self._ask(reward, achieved, desired)
            if terminated is None:
                return rewards, np.zeros(len(rewards), bool)
            return rewards, self._ask(terminated, achieved, desired)
        except LookupError as error:
            error.add_note("Hindsight gives an empty `info`, since a replay keeps none.")
            raise

    def _ask(self, function: Callable[..., Any], achieved: Array, desired: Array) -> Array:
        goals = self._restore(achieved, desired)
        infos = np.full(len(achieved), {})  # The replay buffer stores no infos.
        answers = np.asarray(function(*goals, infos))
        if answers.shape == (len(achieved),):
            return answers
        # The function is not vectorised, so call it on one pair at a time.
        if all(isinstance(goal, np.ndarray) for goal in goals):
            pairs: Any = zip(*goals, strict=True)
        else:
            pairs = map(self._restore, achieved, desired)
        return np.array([function(*pair, {}) for pair in pairs]).reshape(-1)

    def _restore(self, *goals: Array) -> list[Any]:
        if not isinstance(self._layout, Group):
            return list(goals)
        parts = (self._layout.parts[self._layout.keys.index(key)] for key in GOAL_KEYS)
        pairs = zip(parts, goals, strict=True)
        return [part.unflatten(goal) for part, goal in pairs if not isinstance(part, Text)]
