"""Makes PettingZoo environments by name, and adds their global state to observations."""

import importlib
from collections.abc import Mapping
from typing import Any

from qflint._errors import InputError

PETTINGZOO = "pettingzoo:"
STATE_KEY = "state"


class WithState:
    """Wraps a PettingZoo parallel environment to add its global `state()` to the observations.

    The state is for critics. It is under the key "state", beside the agents' own observations.
    """

    def __init__(self, env: Any) -> None:
        if not hasattr(env, "possible_agents") or not hasattr(env, "state_space"):
            raise InputError(
                f"a {type(env).__name__} is no PettingZoo environment with a state_space"
            )
        if STATE_KEY in env.possible_agents:
            raise InputError(f"an agent is named {STATE_KEY!r}, which is the key of the state")
        self.env = env

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """Resets the environment, and adds its state to the observations."""
        observations, infos = self.env.reset(seed=seed, options=options)
        return {**observations, STATE_KEY: self.env.state()}, infos

    def step(self, actions: Mapping[Any, Any]) -> tuple[Any, ...]:
        """Steps the environment, and adds its state to the observations."""
        observations, *outcome = self.env.step(actions)
        return {**observations, STATE_KEY: self.env.state()}, *outcome


def _maker(name: str) -> Any:
    """Finds the constructor by its ID in PettingZoo's registry, which has a slash, or by module."""
    if "/" not in name:
        return importlib.import_module(name).parallel_env
    if name.startswith("mpe/"):
        importlib.import_module("mpe2")  # It registers its tasks.
    errors = importlib.import_module("pettingzoo.env_registry.exceptions")

    def make(**kwargs: Any) -> Any:
        try:
            return importlib.import_module("pettingzoo").make("parallel", name, **kwargs)
        except errors.PettingZooRegistryError as error:
            raise ValueError(error) from error

    return make


def make_team(name: str, settings: dict[str, Any]) -> Any:
    """`settings` are the environment's keyword arguments, except for `state`."""
    kwargs = {key: value for key, value in settings.items() if key != STATE_KEY}
    try:
        env = _maker(name.removeprefix(PETTINGZOO))(**kwargs)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name} needs the module {error.name}: check the name, or pip install its package"
        ) from error
    except (AssertionError, AttributeError, ImportError, TypeError, ValueError) as error:
        raise InputError(f"cannot make {name}: {error}") from error
    env.made_from = name, {key: value for key, value in kwargs.items() if key != "render_mode"}
    return WithState(env) if settings.get(STATE_KEY) else env


def name_of_team(env: Any) -> tuple[str, dict[str, Any]] | None:
    """The arguments of `make_team` that recreate `env`, or None if it has any other wrapper."""
    state = {STATE_KEY: True} if isinstance(env, WithState) else {}
    made_from = getattr(env.env if state else env, "__dict__", {}).get("made_from")
    return made_from and (made_from[0], made_from[1] | state)
