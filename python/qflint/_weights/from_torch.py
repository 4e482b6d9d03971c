"""Imports a policy from PyTorch."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from qflint._engine_spaces import Channels, Vocabulary
from qflint._errors import InputError
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import state_dict, teams
from qflint._weights.convert.hints import (
    ActionScaling,
    Activation,
    Flatten,
    Hints,
    Padding,
    Strides,
)
from qflint._weights.from_tensors import read_tensors


def import_torch(
    source: Any,
    observation_space: Any,
    action_space: Any,
    *,
    activation: Activation | None = None,
    strides: Strides | None = None,
    padding: Padding | None = None,
    frames: Mapping[str, Any] | None = None,
    dueling: bool | None = None,
    factored: bool | None = None,
    flatten: Flatten | None = None,
    byte_scale: float = 1 / 255,
    layers: Sequence[str] | None = None,
    prefix: str = "",
    vocabulary: Vocabulary | None = None,
    channels: Channels | None = None,
    action_scaling: ActionScaling | None = None,
    normalise: Any = None,
    output: int | None = None,
) -> Policy:
    """Imports a policy from a PyTorch Q-network, network of logits, or actor.

    A module is traced, and the import fails unless the policy's outputs match the module's. A state
    dict cannot be checked in that way: arguments supply what it does not record, and the import
    fails if any tensor is unused. A GRU or an LSTM keeps its hidden state from one action to the
    next; see docs/importing.md.

    Args:
        source: A module, a state dict, a checkpoint such as CleanRL's or rsl_rl's, or the path of
            one, which is loaded as weights only. For a team, a list with one for each agent.
        observation_space, action_space, vocabulary, channels: As an agent takes them.
        activation: The activation after each hidden layer. For a state dict, relu by default.
        strides: The stride of each convolution: a number, or (vertical, horizontal).
        padding: "valid" or "same", or an entry for each convolution: those, a number, (rows,
            columns) or (top, bottom, left, right).
        frames: The `frames` settings: the grey-scaling, resizing and stacking before the network.
        dueling, factored: True if such heads are fused in one layer. Separate ones are recognised.
        flatten: The order in which images were flattened, if not "channels_first".
        byte_scale: The factor that uint8 observations were scaled by, unless a module scales them.
        layers: For a state dict, the names of the layers to take, in forward order.
        prefix: Take only what is under this name, as in a checkpoint with several networks.
        action_scaling: What turns the output into an action: "none", "bounds" if -1 and 1 stand
            for the bounds, or "tanh" if a tanh comes before that. By default it is "bounds" for a
            module that ends in a tanh, "none" for any other, and "tanh" for a state dict.
        normalise: What normalised observations before the network saw them: a `VecNormalize`, its
            file, or a dictionary of `mean`, `var` and optionally `epsilon` and `clip`.
        output: The index of the output that is the action, if a module has several that could be.
    """
    spaces = Spaces.of(observation_space, action_space, vocabulary=vocabulary, channels=channels)
    hints = Hints.of(locals())

    def read(one: Any, own: Spaces) -> Policy:
        if hasattr(one, "named_modules"):
            from qflint._weights.from_module import read_module

            return read_module(
                one, prefix, own, observation_space if own is spaces else None, hints
            )
        ordered, path = True, ""
        if isinstance(one, str | os.PathLike):
            ordered, path = not state_dict.is_safetensors(one), os.fspath(one)
            one = state_dict.read_pth(one, path) if ordered else state_dict.read_safetensors(one)
        if not isinstance(one, Mapping | list | tuple):
            raise InputError(f"expected a module, a state dict or a path, not {type(one).__name__}")
        return read_tensors(
            one,
            own,
            replace(hints, ordered=ordered),
            prefix=prefix,
            names=layers,
            activation=activation,
            is_cleanrl=path.endswith(".cleanrl_model"),
            asks_for_statistics=normalise is None,
        )

    several = isinstance(source, list | tuple) and len(source) > 1
    if (
        several
        and len(spaces.action.agents) < 2
        and all(isinstance(one, Mapping) for one in source)
    ):
        return read(source, spaces)  # An actor, and then its critics.
    return teams.join([read(*each) for each in teams.agents_of(source, spaces)], spaces)
