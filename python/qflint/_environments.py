"""Making environments by name, and finding their spaces."""

import importlib
from contextlib import ExitStack
from typing import Any

import numpy as np

from qflint import _core
from qflint._engine_spaces import ActionSpace, ObservationSpace, has_text
from qflint._errors import InputError
from qflint._layouts import Array, layout_of
from qflint._spaces import Spaces
from qflint._teams import PETTINGZOO, STATE_KEY, WithState, make_team, name_of_team
from qflint._vectors import is_vector

GYMNASIUM, ATARI, CUSTOM = "gym:", "atari:", "python:"


class Env:
    """A built-in environment, with Gymnasium's `reset` and `step`. `make_env` returns one.

    With several agents, the reward is an array with a value for each.
    """

    def __init__(self, name: str, **settings: Any) -> None:
        self.settings: dict[str, Any] = {"name": name, **settings}
        self._engine = _core.Env(self.settings)
        self._has_begun = False
        spaces = Spaces.from_engine(self._engine.spaces())
        self.observation_space: ObservationSpace = spaces.observation
        self.action_space: ActionSpace = spaces.action

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": self._engine.save_state() if self._has_begun else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _engine=_core.Env(state["settings"]))
        if self._has_begun:
            self._engine.restore_state(state["_engine"])

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts an episode. A seed restarts the random generator, which otherwise carries on."""
        self._has_begun = True
        return self._engine.reset(seed), {}

    def step(self, action: Any) -> tuple[Any, Any, Any, bool, dict[str, Any]]:
        """Returns the next observation, the reward, terminated, truncated and info."""
        return self._engine.step(action)

    def render(self) -> Array | None:
        """Returns an RGB image of height x width x 3 bytes, or None if the task has none."""
        return self._engine.render()

    def close(self) -> None:
        """Does nothing: a built-in environment holds only memory."""


def make_env(name: str, **settings: Any) -> Any:
    """Creates an environment by name, such as the built-in `make_env("bitflip", bits=8)`.

    "lib:PATH" is a shared library with the functions of qflint/env.h, and takes `options`. For
    "gym:ID", the settings are the keyword arguments of `gymnasium.make`. "atari:GAME" is an ale-py
    game under the standard protocol, which settings such as `sticky_actions=0.25` can change.
    "pettingzoo:ID" is a parallel environment from PettingZoo's registry, and "pettingzoo:MODULE" is
    that module's `parallel_env`. For those two, `state=True` wraps it in `WithState`.
    """
    if name.startswith(PETTINGZOO):
        return make_team(name, settings)
    if name.startswith(ATARI):
        return _make_atari(name, settings)
    if name.startswith(CUSTOM):
        raise InputError(f"{name} was made by Python code, so it cannot be made from its name")
    if not name.startswith(GYMNASIUM):
        return Env(name, **settings)
    identifier = name.removeprefix(GYMNASIUM)
    try:
        gymnasium = importlib.import_module("gymnasium")
        if identifier.startswith("ALE/"):
            importlib.import_module("ale_py")  # It registers its games.
        if identifier.startswith("MinAtar/") and identifier not in gymnasium.registry:
            importlib.import_module("minatar.gym").register_envs()
    except ModuleNotFoundError as error:
        raise InputError(f"{name} needs the package {error.name}: pip install it") from error
    try:
        return gymnasium.make(identifier, **settings)
    except gymnasium.error.NameNotFound as error:
        hint = f" If a module registers it, the name is {GYMNASIUM}MODULE:{identifier}"
        raise InputError(
            f"cannot make {name}: {error}{'' if ':' in identifier else hint}"
        ) from error
    except (gymnasium.error.Error, ModuleNotFoundError, TypeError, ValueError) as error:
        raise InputError(f"cannot make {name}: {error}") from error


def _make_atari(name: str, settings: dict[str, Any]) -> Any:
    try:
        from qflint._atari import make_atari
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name} needs the package {error.name}, which is in the extra qflint[atari]: "
            "pip install ale-py gymnasium"
        ) from error
    return make_atari(name.removeprefix(ATARI), settings)


def is_maker(env: Any) -> bool:
    return isinstance(env, str | type) or (callable(env) and not hasattr(env, "step"))


def instance_of(env: Any, closing: ExitStack) -> Any:
    """Makes `env` if it is a name or a function. `closing` closes what is made."""
    if hasattr(env, "step_wait") and not is_maker(env) and not is_vector(env):
        raise InputError(
            "Stable-Baselines3's VecEnv is not supported: pass a Gymnasium vector environment, "
            "or a function that makes one environment"
        )
    if not is_maker(env):
        return env
    made = make_env(env) if isinstance(env, str) else env()
    if is_maker(made):
        raise InputError(f"the function gave a {type(made).__name__}, which is no environment")
    if hasattr(made, "close"):
        closing.callback(made.close)
    return made


def spaces_of(env: Any) -> tuple[Any, Any]:
    """Returns the observation and action spaces of any environment that `train` accepts.

    For a vector environment they are one sub-environment's. For PettingZoo they are dictionaries
    keyed by agent.
    """
    if is_maker(env):
        with ExitStack() as closing:
            return spaces_of(instance_of(env, closing))
    if is_vector(env):
        return env.single_observation_space, env.single_action_space
    if hasattr(env, "agent_iter"):
        raise InputError("PettingZoo's turn-based AEC API is not supported: use a parallel_env")
    if hasattr(env, "possible_agents"):
        state = {STATE_KEY: env.state_space} if isinstance(env, WithState) else {}
        return (
            {agent: env.observation_space(agent) for agent in env.possible_agents} | state,
            {agent: env.action_space(agent) for agent in env.possible_agents},
        )
    if hasattr(env, "num_envs") or not hasattr(env, "observation_space"):
        raise InputError(f"a {type(env).__name__} is no environment of Gymnasium or PettingZoo")
    return env.observation_space, env.action_space


def fitted_spaces(env: Any, learnt: Spaces) -> Spaces:
    """An environment's spaces, which must be those that an agent or a policy was made for."""
    observation, action = spaces_of(env)
    theirs = learnt.observation
    if isinstance(observation, ObservationSpace):
        spaces = Spaces.of(observation, action)
    else:
        # If the policy reads no text, a placeholder vocabulary will do.
        reads = has_text(layout_of(observation, "the observation space", action=False))
        words = (theirs.vocabulary or "any") if reads else None
        spaces = Spaces.of(
            observation,
            action,
            vocabulary=words,
            channels=theirs.channels,
            per_agent=bool(learnt.action.choices),
        )

    def essentials(of: Spaces) -> dict[str, Any]:
        shape = "any" if of.observation.type == "text" else tuple(of.observation.shape)
        bounds = np.array([of.action.low, of.action.high], np.float32).tolist()
        return {
            "observations": f"{of.observation.type} of shape {shape}",
            "actions": f"{of.action.count} choices" if of.action.count else f"bounds {bounds}",
            "Gymnasium observations": of.observation_layout
            if spaces.observation_layout and learnt.observation_layout
            else None,
            "Gymnasium actions": of.action_layout
            if spaces.action_layout and learnt.action_layout
            else None,
        }

    for (what, given), wanted in zip(
        essentials(spaces).items(), essentials(learnt).values(), strict=True
    ):
        if given != wanted:
            raise InputError(f"the environment's {what} are {given}, but {wanted} were expected")
    return spaces


def settings_of(env: Any) -> dict[str, Any]:
    """The [env] table of a run's config.toml, which recreates `env` if a name can describe it."""
    if isinstance(env, Env):
        return env.settings
    if made_from := name_of_team(env):
        name, kwargs = made_from
        if all(_is_toml(value) for value in kwargs.values()):
            return {"name": name, "kwargs": kwargs}
    if hasattr(env, "atari_protocol"):  # A wrapper around it has no such attribute.
        return {"name": ATARI + env.game, "kwargs": env.atari_protocol}
    spec: Any = getattr(env, "spec", None)
    if hasattr(spec, "additional_wrappers") and not is_vector(env):
        registered = importlib.import_module("gymnasium").registry.get(spec.id)
        if registered and spec.additional_wrappers == registered.additional_wrappers:
            given = spec.kwargs | {"max_episode_steps": spec.max_episode_steps}
            usual = registered.kwargs | {"max_episode_steps": registered.max_episode_steps}
            usual["render_mode"] = given.get("render_mode")
            kwargs = {key: v for key, v in given.items() if repr(v) != repr(usual.get(key))}
            if all(_is_toml(value) for value in kwargs.values()):
                return {"name": GYMNASIUM + spec.id, "kwargs": kwargs}
    return {"name": CUSTOM + type(getattr(env, "unwrapped", env)).__name__}


def _is_toml(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_toml(item) for item in value)
    return isinstance(value, int | str) or (isinstance(value, float) and bool(np.isfinite(value)))
