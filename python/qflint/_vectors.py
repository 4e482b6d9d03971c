"""A Gymnasium vector environment, in any of its autoreset modes, as the C++ training loop calls it.

Arrays are passed as whole batches. Only object arrays are read one environment at a time.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import MASK_KEY, Array
from qflint._spaces import Spaces
from qflint._tasks import SUCCESS_KEYS, Seeds, Task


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


def _given(infos: Mapping[str, Any], key: str, size: int) -> Array:
    """Which environments gave a value for `key`. Gymnasium records that under "_key"."""
    return np.asarray(infos.get(f"_{key}", np.ones(size, bool)), bool)


def _value_of(index: int, infos: Mapping[str, Any], key: str) -> Any:
    if key not in infos or not (f"_{key}" not in infos or infos[f"_{key}"][index]):
        return None
    value = infos[key]
    if not isinstance(value, Mapping):
        return value[index]
    members = {name: _value_of(index, value, name) for name in value if name[0] != "_"}
    return {name: member for name, member in members.items() if member is not None}


class Vector(Task):
    """A batched `Task`. `step` also returns which environments spent the step on a reset."""

    def __init__(self, env: Any, spaces: Spaces, lender: Seeds | None = None) -> None:
        super().__init__(env, spaces, lender)
        self.size: int = env.num_envs
        self.autoreset_mode = _autoreset_mode(env)
        self._ended = self._nobody = np.zeros(self.size, bool)
        self._infos: Mapping[str, Any] = {}

    def reset_ended(self) -> tuple[Any, Any]:
        """Resets the ended environments if autoreset is disabled. Only their rows are read."""
        return self._see(*self.env.reset(options={"reset_mask": self._ended.copy()}))

    def final_observations(self) -> list[tuple[Any, Any]]:
        """The ended episodes' final observations in SameStep mode, as batches with their masks."""
        ended = np.flatnonzero(self._ended)
        finals, infos = self._infos["final_obs"], self._infos.get("final_info", {})
        if isinstance(finals, np.ndarray) and isinstance(finals[ended[0]], np.ndarray):
            values = self.spaces.encode(np.stack(list(finals[ended])))[0]
            return [(values, self._masks(infos)[ended] if MASK_KEY in infos else None)]
        return [self.spaces.encode(finals[i], _value_of(int(i), infos, MASK_KEY)) for i in ended]

    def _has_ended(self, terminated: Any, truncated: Any) -> bool:
        return bool(self._ended.any())

    def _reset(self, seed: int | None) -> tuple[Any, ...]:
        self._ended = self._nobody
        return super()._reset(seed)

    def _step(self, action: Any) -> tuple[Any, ...]:
        step = self.env.step(self.spaces.decode_action(action))
        observations, rewards, terminated, truncated, self._infos = step
        if "final_observation" in self._infos:
            raise InputError("vector environments from before Gymnasium 1.0 are not supported")
        skipped = self._ended if self.autoreset_mode == "NextStep" else self._nobody
        self._ended = np.logical_or(terminated, truncated) & ~skipped
        successes = self._successes(self._infos)
        if self.autoreset_mode == "SameStep":
            final = self._successes(self._infos.get("final_info", {}))
            successes = np.where(self._ended, final, successes)
        seen = self._see(observations, self._infos)
        return *seen, rewards, terminated, truncated, successes, skipped

    def _see(self, observation: Any, info: Any) -> tuple[Any, Any]:
        values, masks = self.spaces.encode(observation)
        return values, self._masks(info) if MASK_KEY in info else masks

    def _masks(self, infos: Mapping[str, Any]) -> Array:
        """The action masks. An environment that gave none allows every action."""
        given = infos[MASK_KEY]
        if isinstance(given, np.ndarray) and given.dtype != object and given.ndim == 2:
            present = _given(infos, MASK_KEY, self.size)[:, None]
            return np.where(present, self.spaces.encode_mask(given), True)
        masks = (self.spaces.encode_mask(_value_of(i, infos, MASK_KEY)) for i in range(self.size))
        everything = np.ones(self.spaces.action.count, bool)
        return np.array([everything if mask is None else np.ravel(mask) for mask in masks])

    def _successes(self, infos: Mapping[str, Any]) -> Array:
        """Each environment's success: 1 or 0, or -1 if it reports none."""
        successes = np.full(self.size, -1)
        for key in reversed(SUCCESS_KEYS):
            if key in infos:
                said = np.asarray(infos[key]).astype(bool).reshape(self.size)
                successes = np.where(_given(infos, key, self.size), said, successes)
        return successes
