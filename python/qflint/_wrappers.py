"""Inspects an environment and its wrappers for what `reset` and `step` do not reveal."""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from qflint._teams import name_of_team

# Wrappers that do not change the task: Gymnasium's, and Stable-Baselines3's Monitor.
WATCHING_ONLY = {
    *("PassiveEnvChecker", "OrderEnforcing", "RecordEpisodeStatistics", "RecordVideo", "Monitor"),
    *("RenderCollection", "HumanRendering", "Wrapper", "VectorWrapper"),
}
# The arguments of `gymnasium.make` and `make_vec` that do not change the task.
NOT_OF_THE_TASK = {"render_mode", "num_envs", "vectorization_mode", "vector_kwargs", "wrappers"}

STATISTICS = {
    "obs_rms": (
        "wrapper_statistics",
        "{} keeps running statistics that no policy or checkpoint holds, so a saved policy acts "
        "wrongly without them. Save and restore its `obs_rms` yourself, or scale observations by "
        "fixed numbers. An actor-critic has the setting `normalise` for this",
    ),
    "return_rms": (
        "scaled_scores",
        "{} scales rewards by running statistics, so scores are not the task's own, and two "
        "evaluations cannot be compared. Give an `evaluation_env` without it",
    ),
}


def layers_of(env: Any) -> Iterator[Any]:
    """Each wrapper from the outermost inwards, going on into a vector's first sub-environment."""
    seen = set()
    while env is not None and id(env) not in seen:
        yield env
        seen.add(id(env))
        members = getattr(env, "envs", None) if hasattr(env, "num_envs") else None
        env = getattr(env, "env", members[0] if isinstance(members, list) and members else None)


def method_of(env: Any, name: str) -> Callable[..., Any] | None:
    """Looks for a method in every wrapper, since Gymnasium's wrappers do not forward attributes."""
    return next((getattr(layer, name) for layer in layers_of(env) if hasattr(layer, name)), None)


def _keepers(env: Any, name: str) -> list[Any]:
    return [layer for layer in layers_of(env) if name in getattr(layer, "__dict__", ())]


def warnings_about(env: Any, name: str) -> dict[str, str]:
    """A warning for the wrapper that keeps the statistics `name`, if one is still updating them."""
    kind, message = STATISTICS[name]
    changing = [each for each in _keepers(env, name) if getattr(each, "update_running_mean", True)]
    return {kind: message.format(type(changing[0]).__name__)} if changing else {}


@contextmanager
def sharing_statistics(training: Any, evaluation: Any) -> Iterator[None]:
    """Lets a separate evaluation environment read, but not update, the training one's `obs_rms`."""
    pairs = zip(_keepers(training, "obs_rms"), _keepers(evaluation, "obs_rms"), strict=False)
    undo = [
        (reader, reader.obs_rms, reader.update_running_mean, owner.obs_rms)
        for owner, reader in pairs
        if reader is not owner and hasattr(reader, "update_running_mean")
    ]
    for reader, _, _, statistics in undo:
        reader.obs_rms, reader.update_running_mean = statistics, False
    try:
        yield
    finally:
        for reader, statistics, updating, _ in undo:
            reader.obs_rms, reader.update_running_mean = statistics, updating


def changing_wrappers(env: Any) -> list[Any]:
    """The wrappers that are updating running statistics."""
    return [
        keeper
        for name in STATISTICS
        for keeper in _keepers(env, name)
        if getattr(keeper, "update_running_mean", False)
    ]


def _plain(value: Any) -> Any:
    """A form of `value` that is the same in any process, unlike a `repr` with an address in it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return sorted((str(key), _plain(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float | str | None) else type(value).__name__


def _text(value: Any) -> str:
    text = str(_plain(value)).encode(errors="backslashreplace").decode()
    if len(text) <= 150:
        return text
    return f"{text[:100]}... ({hashlib.sha256(text.encode()).hexdigest()[:16]})"


def _arguments(env: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(type(env)).parameters)
    except (TypeError, ValueError):  # A compiled class need not have a signature.
        return {}


def describe_task(env: Any) -> dict[str, str]:
    """Describes the environment and its wrappers, in the form of src/train/task.h."""
    if team := name_of_team(env):
        return {"env.name": _text(team[0])} | {
            _text(f"env.kwargs.{k}"): _text(v) for k, v in team[1].items()
        }
    *wrappers, core = layers_of(env)
    spec = getattr(core, "spec", None)
    known = _arguments(core)
    if hasattr(core, "atari_protocol"):
        name, given = f"atari:{core.rom_name}", core.atari_protocol
    elif hasattr(spec, "kwargs"):
        name, given = f"gym:{getattr(spec, 'id', '')}", getattr(spec, "kwargs", {})
    else:  # Most classes keep an argument under its own name.
        name = f"python:{type(core).__name__}"
        given = {key: getattr(core, key) for key in known if hasattr(core, key)}

    task: dict[str, Any] = {"env.name": name}
    task |= {f"env.kwargs.{key}": given[key] for key in given.keys() - NOT_OF_THE_TASK}
    task |= {
        f"default env.kwargs.{k}": p.default for k, p in known.items() if p.default is not p.empty
    }
    for wrapper in wrappers:
        kind = type(wrapper)
        if kind.__name__ in WATCHING_ONLY or hasattr(wrapper, "env_fns"):
            continue
        if kind.__name__ == "TimeLimit":
            task["the time limit"] = getattr(wrapper, "_max_episode_steps", None)
            continue
        doubt = "" if kind.__module__.startswith("gymnasium.") else "maybe "
        task[f"{doubt}the wrapper {kind.__name__}"] = getattr(wrapper, "_saved_kwargs", "present")
    return {_text(key): _text(value) for key, value in task.items()}
