"""Python environments, in the form that the C++ training loop calls.

`reset` returns (observation, mask). `step` adds (reward, terminated, truncated, success) to those,
unless it ignored its action and began an episode instead. A team with one joint discrete action has
one reward, and appends each agent's own rewards.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import MASK_KEY
from qflint._spaces import Spaces
from qflint._team_spaces import ABSENT
from qflint._wrappers import changing_wrappers, describe_task, method_of, warnings_about

SUCCESS_KEYS = ("is_success", "success")


def _results(given: Any, count: int, method: str) -> Any:
    if isinstance(given, tuple | list) and len(given) == count:
        if hasattr(given[-1], "get"):
            return given
        if given[-1] is None:
            return *given[:-1], {}
    raise InputError(f"the environment's {method} must give {count} values, as in Gymnasium")


def reset_with_seed(env: Any, seed: int | None) -> Any:
    try:
        return _results(env.reset(seed=seed), 2, "reset")
    except TypeError as error:
        if "reset() got an unexpected keyword argument" not in str(error):
            raise
        raise InputError(
            "the environment must have Gymnasium's `reset(self, *, seed=None, options=None)`, "
            f"which gives an observation and an info: {error}"
        ) from error


def success_in(info: Mapping[str, Any]) -> bool | None:
    for key in SUCCESS_KEYS:
        if key in info:
            return bool(info[key])
    return None


class Seeds:
    """Seeds an environment, and reseeds it whenever an evaluation has borrowed it."""

    def __init__(self, env: Any) -> None:
        self.borrowed = False
        self.has_ended = False  # Whether an episode has ended since the latest seed.
        self._steps = 0  # Steps from that seed to the first episode's end.
        self._was_cut = False  # Whether no episode had ended at the latest borrowing.
        self.warnings: dict[str, str] = {}
        self._env = env
        self._paused: list[Any] = []
        self._random = np.random.default_rng(0)

    def count(self, ended: bool) -> None:
        self._steps, self.has_ended = self._steps + 1, ended

    def lend(self) -> None:
        """Freezes the wrappers' running statistics, which an evaluation must not change."""
        if self.borrowed:
            return
        self.borrowed, self._paused = True, changing_wrappers(self._env)
        for wrapper in self._paused:
            wrapper.update_running_mean = False

    def take_back(self) -> None:
        for wrapper in self._paused:
            wrapper.update_running_mean = True
        self.borrowed, self._paused = False, []

    def take(self, seed: int | None) -> int | None:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        elif self.borrowed:
            seed = int(self._random.integers(1 << 30))
            # The first evaluation may come at any time after a resume.
            if not self.has_ended and (self._was_cut or self._steps >= 1000):
                self.warnings["borrowed_episodes"] = (
                    "evaluations borrow the training environment and restart it, and no episode "
                    "reached its end between two of them, so the agent never sees the rest of the "
                    "task. Give an `evaluation_env`, or a function that makes environments"
                )
            self._was_cut = not self.has_ended
        if seed is not None:
            self.has_ended, self._steps = False, 0
        self.take_back()
        # Many environments take only 31 bits, and a vector environment adds to its seed.
        return None if seed is None else seed % (1 << 30)


class Task:
    """A Gymnasium environment. `lender` belongs to the training task that shares it, if any."""

    def __init__(self, env: Any, spaces: Spaces, lender: Seeds | None = None) -> None:
        self.env, self.spaces, self.seeds, self._lender = env, spaces, Seeds(env), lender
        self.warnings = self.seeds.warnings  # Keyed by kind. The engine reports them.

    def watch_training(self) -> None:
        self.warnings |= warnings_about(self.env, "obs_rms")
        if method_of(self.env, "action_masks") and not self.gives_masks():
            self.warnings["unread_masks"] = (
                "the environment has `action_masks()`, which is not called, so illegal actions "
                f"will be taken. Give the mask as info[{MASK_KEY!r}]"
            )

    def watch_scores(self) -> None:
        for statistics in ("obs_rms", "return_rms"):
            self.warnings |= warnings_about(self.env, statistics)

    def describe(self) -> dict[str, str]:
        return describe_task(self.env)

    def reset(self, seed: int | None) -> tuple[Any, ...]:
        if self._lender:
            self._lender.lend()
        return self._reset(self.seeds.take(seed))

    def step(self, action: Any) -> tuple[Any, ...]:
        if self.seeds.borrowed:
            return self.reset(None)
        result = self._step(action)
        if not self.seeds.has_ended:
            self.seeds.count(self._has_ended(*result[3:5]))
        return result

    def gives_masks(self) -> bool:
        """Whether the environment gives action masks. It starts an episode to find out."""
        return self.spaces.action.count > 0 and self.reset(0)[1] is not None

    def render(self) -> Any:
        return self.env.render() if getattr(self.env, "render_mode", None) == "rgb_array" else None

    def _has_ended(self, terminated: Any, truncated: Any) -> bool:
        if isinstance(terminated, np.ndarray):
            terminated = ((terminated != 0) & (terminated != ABSENT)).all()
        return bool(terminated or truncated)

    def _reset(self, seed: int | None) -> tuple[Any, ...]:
        return self._see(*reset_with_seed(self.env, seed))

    def _step(self, action: Any) -> tuple[Any, ...]:
        result = self.env.step(self.spaces.decode_action(action))
        observation, reward, terminated, truncated, info = _results(result, 5, "step")
        return *self._see(observation, info), reward, terminated, truncated, success_in(info)

    def _see(self, observation: Any, info: Any) -> tuple[Any, Any]:
        return self.spaces.encode(observation, info.get(MASK_KEY))


class TeamTask(Task):
    """A PettingZoo parallel environment. Only the agents that are present act."""

    def _reset(self, seed: int | None) -> tuple[Any, ...]:
        self._terminated = dict.fromkeys(self.spaces.team, False)
        self._cut_short: list[Any] = []
        return super()._reset(seed)

    def _step(self, action: Any) -> tuple[Any, ...]:
        actions, acted = self.spaces.decode_action(action), set(self.env.agents)
        result = self.env.step({agent: actions[agent] for agent in self.env.agents})
        observations, rewards, terminations, truncations, infos = _results(result, 5, "step")
        self._terminated.update(terminations)
        self._cut_short = [agent for agent in acted if truncations.get(agent)]
        over = not self.env.agents
        ended = over and not any(truncations.values())
        ends = dict.fromkeys(self.spaces.team, True) if ended else self._terminated
        if not over and all(ends.values()):  # Some agents are about to come back.
            ends = {agent: agent in acted and agent not in self.env.agents for agent in ends}
        reward, terminated, _ = self.spaces.encode_outcome(rewards, ends, {}, acted)
        step = *self._see(observations, infos), reward, terminated, over and not ended, None
        return (*step, self.spaces.own_rewards(rewards)) if self.spaces.action.count else step

    def _see(self, observation: Any, info: Any) -> tuple[Any, Any]:
        present = list(self.env.agents)
        if self.spaces.action.choices:  # An agent's last mask matters if it was truncated.
            present += [a for a in observation if a in self._cut_short or not self.env.agents]
        masks = {a: info[a][MASK_KEY] for a in present if MASK_KEY in info.get(a, ())}
        return self.spaces.encode(observation, masks or None, set(present))


def task_of(env: Any, spaces: Spaces, lender: Seeds | None = None) -> Task:
    return (TeamTask if spaces.team else Task)(env, spaces, lender)
