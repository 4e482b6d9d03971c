"""A Gymnasium vector environment as a row of tasks, in any of its autoreset modes.

The training loop sends every lane its action before it asks any for its step.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import MASK_KEY
from qflint._spaces import Spaces
from qflint._tasks import SUCCESS_KEYS, Seeds, Task, reset_with_seed, success_in


def is_vector(env: Any) -> bool:
    return hasattr(env, "num_envs") and hasattr(env, "single_observation_space")


def _autoreset_mode(env: Any) -> str:
    # Vector environments of one class may share their metadata, so the attribute comes first.
    mode = getattr(getattr(env, "unwrapped", env), "autoreset_mode", None)
    mode = mode or getattr(env, "metadata", {}).get("autoreset_mode", "NextStep")
    name = getattr(mode, "value", mode)
    if name not in ("NextStep", "SameStep", "Disabled"):
        raise InputError(f"the autoreset mode {mode!r} is not supported")
    return str(name)


def _info_of(lane: int, infos: Mapping[str, Any], keys: Any = (MASK_KEY, *SUCCESS_KEYS)) -> Any:
    """A vector's info holds an array for each key, and under "_key" which lanes gave a value."""
    info = {}
    for key in keys:
        if key in infos and (f"_{key}" not in infos or infos[f"_{key}"][lane]):
            value = infos[key]
            if isinstance(value, Mapping):
                info[key] = _info_of(lane, value, [name for name in value if name[0] != "_"])
            else:
                info[key] = value[lane]
    return info


class Vector:
    def __init__(self, env: Any, spaces: Spaces) -> None:
        self.env, self.spaces, self.seeds = env, spaces, Seeds(env)
        self.lanes = [Lane(self, index) for index in range(env.num_envs)]
        self.actions: list[Any] = [None] * env.num_envs
        self.sent = False
        self._mode = _autoreset_mode(env)
        self._ended = np.zeros(env.num_envs, bool)
        self._seen: list[tuple[Any, ...]] = []  # What each lane acts on next.
        self._steps: list[tuple[Any, ...]] = []

    def restart(self, seed: int | None) -> None:
        self._ended[:] = False
        self._seen = self._steps = self._see(*reset_with_seed(self.env, self.seeds.take(seed)))

    def first(self, lane: int) -> tuple[Any, ...]:
        """What a lane whose episode has ended acts on."""
        if self._mode == "Disabled" and self._ended[lane] and not self.seeds.borrowed:
            fresh = self._see(*self.env.reset(options={"reset_mask": self._ended.copy()}))
            for index in np.flatnonzero(self._ended):
                self._seen[index] = fresh[index]
            self._ended[:] = False
        if self._ended[lane] or self.seeds.borrowed:  # Its action will be ignored.
            return self._seen[lane][0], None
        return self._seen[lane]

    def result(self, lane: int) -> tuple[Any, ...]:
        if self.sent:
            self.sent = False
            if self.seeds.borrowed:
                self.restart(None)
            else:
                self._advance()
        return self._steps[lane]

    def _advance(self) -> None:
        step = self.env.step(self.spaces.decode_action(np.array(self.actions)))
        observations, rewards, terminated, truncated, infos = step
        if "final_observation" in infos:
            raise InputError("vector environments from before Gymnasium 1.0 are not supported")
        self._seen, self._steps = self._see(observations, infos), []
        restarted, ended = self._ended, np.logical_or(terminated, truncated)
        if not self.seeds.has_ended:
            self.seeds.count(bool(ended.any()))
        for lane, seen in enumerate(self._seen):
            info = _info_of(lane, infos)
            if self._mode == "SameStep" and ended[lane]:
                info = _info_of(lane, infos.get("final_info", {}))
                seen = self.spaces.encode(infos["final_obs"][lane], info.get(MASK_KEY))
            outcome = (rewards[lane], terminated[lane], truncated[lane], success_in(info))
            self._steps.append(seen if restarted[lane] else seen + outcome)
        if self._mode != "SameStep":
            self._ended = ended

    def _see(self, observations: Any, infos: Any) -> list[tuple[Any, ...]]:
        values, masks = self.spaces.encode(observations)
        if MASK_KEY in infos:
            given = (_info_of(lane.index, infos).get(MASK_KEY) for lane in self.lanes)
            masks = [self.spaces.encode_mask(mask) for mask in given]
        lanes = range(len(self.lanes))
        if isinstance(values, dict):
            values = [{name: part[i] for name, part in values.items()} for i in lanes]
        return [(values[i], None if masks is None else masks[i]) for i in lanes]


class Lane(Task):
    def __init__(self, vector: Vector, index: int) -> None:
        super().__init__(vector.env, vector.spaces)
        self._vector, self.index = vector, index
        self.warnings = vector.seeds.warnings

    def reset(self, seed: int | None) -> tuple[Any, ...]:
        if seed is not None and self.index == 0:  # Lanes are seeded in order.
            self._vector.restart(seed)
        return self._vector.first(self.index)

    def send(self, action: Any) -> None:
        self._vector.actions[self.index] = action
        self._vector.sent = True

    def step(self, action: Any) -> tuple[Any, ...]:
        return self._vector.result(self.index)


class FirstLane(Task):
    """Plays whole episodes in a vector's first lane, and takes the others along."""

    def __init__(self, env: Any, spaces: Spaces, lender: Seeds | None = None) -> None:
        super().__init__(env, spaces, lender)
        self._vector = Vector(env, spaces)

    def render(self) -> Any:
        return None

    def _reset(self, seed: int | None) -> tuple[Any, ...]:
        self._vector.restart(seed)
        return self._vector.first(0)

    def _step(self, action: Any) -> tuple[Any, ...]:
        for lane in self._vector.lanes:
            mask = self._vector.first(lane.index)[1]
            legal = lane.index == 0 or mask is None or mask[action]
            lane.send(action if legal else int(np.argmax(mask)))
        return self._vector.result(0)
