"""Finds the policy network among a checkpoint's tensors, and accounts for all the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights import state_dict
from qflint._weights.convert.hints import ActionScaling, Activation
from qflint._weights.statistics import Statistics

CLEANRL_WIDTH = 64  # Its PPO scripts have two hidden layers of this width, with tanh.
RSL_RL_EPSILON = 0.01  # Its normaliser adds this to the standard deviation.


@dataclass(frozen=True)
class Actor:
    """The policy network's tensors, and what their library's conventions imply about them."""

    arrays: dict[str, Array]
    library: str = ""
    activation: Activation | None = "relu"  # None if it has to be given.
    usual: str = ""  # The library's usual activation, to suggest in that case.
    action_scaling: ActionScaling = "tanh"
    stochastic: bool = False
    log_std: Array | None = None
    statistics: dict[str, Statistics] = field(default_factory=dict)
    lacks_statistics: bool = False


def _without(arrays: dict[str, Array], *starts: str) -> dict[str, Array]:
    return {name: array for name, array in arrays.items() if not name.startswith(starts)}


def _of_rsl_rl(arrays: dict[str, Array]) -> Actor | None:
    """Up to rsl_rl 3, one module holds both actor and critic. Later versions have one for each."""
    own = state_dict.under(arrays, "actor_state_dict") or state_dict.under(
        arrays, "model_state_dict"
    )
    own |= {
        f"normalizer.{k}": v for k, v in state_dict.under(arrays, "obs_norm_state_dict").items()
    }
    deviations = ("std", "log_std", "distribution.std_param", "distribution.log_std_param")
    spread = next((name for name in deviations if name in own), None)
    if spread is None or not any(name.startswith(("actor.", "mlp.")) for name in own):
        return None
    own = _without(own, "critic", "memory_c.")
    log_std = own.pop(spread) if "log" in spread else np.log(own.pop(spread).clip(min=1e-6))
    statistics = {}
    for scope in ("normalizer.", "obs_normalizer.", "actor_obs_normalizer."):
        if {f"{scope}_mean", f"{scope}_std"} <= set(own):
            deviation = own[f"{scope}_std"].astype(float) + RSL_RL_EPSILON
            statistics[""] = Statistics(own[f"{scope}_mean"], 1 / deviation)
            own = _without(own, scope)
    return Actor(own, "rsl_rl", None, "elu", "none", True, log_std, statistics)


def _of_cleanrl_ppo(arrays: dict[str, Array], is_its_file: bool) -> Actor | None:
    """With images, the actor and the critic are one layer each, after a `network` of ReLUs."""
    scopes = {name.partition(".")[0] for name in arrays}
    if scopes not in (
        {"actor", "critic"},
        {"network", "actor", "critic"},
        {"actor_mean", "actor_logstd", "critic"},
    ):
        return None
    own = _without(arrays, "critic.")
    log_std = own.pop("actor_logstd", None)
    widths = [len(array) for name, array in own.items() if name.endswith("bias")]
    as_written = is_its_file and widths[:-1] == [CLEANRL_WIDTH] * 2
    activation: Activation | None = (
        "relu" if "network" in scopes else "tanh" if as_written else None
    )
    lacks = log_std is not None
    return Actor(own, "CleanRL's PPO", activation, "tanh", "none", True, log_std, {}, lacks)


def _scopes(arrays: dict[str, Array]) -> dict[str, dict[str, Array]]:
    """The outermost name prefixes that hold layers. If there is only one, those inside it."""
    names = dict.fromkeys(name.partition(".")[0] for name in state_dict.grouped(arrays)[0] if name)
    found = {name: state_dict.under(arrays, name) for name in names}
    if len(found) != 1:
        return found
    ((name, own),) = found.items()
    return {f"{name}.{inner}": tensors for inner, tensors in _scopes(own).items()} or found


def _is_critic(arrays: dict[str, Array]) -> bool:
    *_, last = state_dict.grouped(arrays)[0].values()
    return "weight" in last and last["weight"].shape[:1] == (1,)


def _entry_that_acts(state: Any, arrays: dict[str, Array], fits: Callable[[Any], bool]) -> str:
    """The prefix of the only network that leads from the observation to the action, or ""."""
    scopes = _scopes(arrays)
    # A single layer or a numbered block may fit by chance, but is not a separate network.
    entries = set(map(str, state if isinstance(state, Mapping) else range(len(state))))
    has_target = any("target" in name for name in scopes)
    whole = {
        name: own
        for name, own in scopes.items()
        if name in entries or has_target or ("weight" not in own and not name[-1].isdigit())
    }
    fitting = [name for name, own in whole.items() if fits(own)]
    if len(fitting) > 1 and isinstance(state, Mapping):
        raise InputError(
            f"it holds several networks that fit the spaces: {fitting}. Name the one that acts "
            f"with `prefix`, as in prefix={fitting[0]!r}"
        )
    if not fitting or len(scopes) == 1 or (isinstance(state, Mapping) and fits(arrays)):
        return ""
    if others := [
        name for name, own in scopes.items() if name != fitting[0] and not _is_critic(own)
    ]:
        raise InputError(
            f"{fitting[0]!r} fits the spaces, but the layers of {others} are left over. If they do "
            f"not take part in acting, give prefix={fitting[0]!r}"
        )
    return fitting[0]


def actor_in(
    state: Any, prefix: str, fits: Callable[[Any], bool], sizes: set[int], is_cleanrl: bool
) -> Actor:
    """Finds the actor. Tensors of the observation's or action's `sizes` may be its statistics."""
    everything = state_dict.arrays_in(state)
    arrays = state_dict.under(everything, prefix)
    if not state_dict.grouped(arrays)[0]:
        names = list(everything)[:20]
        raise InputError(f"found no layer{prefix and f' under {prefix!r}'} in {names}")
    entries = state.items() if isinstance(state, Mapping) and not prefix else []
    nested = [str(key) for key, value in entries if isinstance(value, Mapping)]
    if known := _of_rsl_rl(arrays) or (None if nested else _of_cleanrl_ppo(arrays, is_cleanrl)):
        return known

    scope = _entry_that_acts({} if prefix else state, arrays, fits)
    if scope:
        arrays = _without(arrays, *(f"{name}." for name in _scopes(arrays) if name != scope))
    # What a checkpoint keeps beside its state dicts, such as its scores, is not the network's.
    inside = tuple(
        f"{key}." for key in nested if state_dict.grouped(state_dict.under(arrays, key))[0]
    )
    return Actor(
        {
            name: array
            for name, array in arrays.items()
            if not inside or name.startswith(inside) or (array.ndim and array.size in sizes)
        }
    )
