"""Imports a state dict or a checkpoint. It cannot be run, so every tensor must be used."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import chain, checkpoints, state_dict
from qflint._weights.checkpoints import Actor
from qflint._weights.convert import layers as engine
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly
from qflint._weights.convert.graph import Graph, Node
from qflint._weights.convert.hints import Activation, Hints
from qflint._weights.convert.observation import Observation

NATURE_CNN = [((8, 8), 4), ((4, 4), 2), ((3, 3), 1)]  # Kernels and strides.


def _take(rest: dict[str, Array], name: str) -> Array | None:
    found = [key for key in rest if key.rpartition(".")[2] == name]
    return rest.pop(found[0]) if len(found) == 1 else None


def _expected_values(graph: Graph, logits: Affine, atoms: Array) -> Node:
    """The Q-values of a categorical head, such as CleanRL's C51 has."""
    low, high = float(atoms[0]), float(atoms[-1])
    if not np.allclose(atoms, np.linspace(low, high, atoms.size), 0, 1e-6 * (high - low)):
        raise InputError("its `atoms` do not rise evenly, as a categorical head's must")
    settings = {"atoms": atoms.size, "categorical": True, "low": low, "high": high}
    shape = (logits.size // atoms.size,)
    return graph.add(Node("expected_value", [graph.vector(logits)], shape, settings=settings))


def _assemble(actor: Actor, spaces: Spaces, hints: Hints, names: Sequence[str] | None) -> Assembly:
    """Where the user names the layers, all the others are left out on purpose."""
    groups, rest = state_dict.grouped(actor.arrays)
    if names is None:
        kept = [name for name in groups if spaces.action.count or not state_dict.is_deviation(name)]
    elif unknown := [name for name in names if name not in groups]:
        raise InputError(f"there is no layer {unknown[0]!r} among {list(groups)}")
    else:
        kept, hints = list(names), replace(hints, ordered=True, named=True)
    text = spaces.observation.type == "text"
    layers = [state_dict.layer_of(name, groups[name], text) for name in kept]
    scale, shift = _take(rest, "action_scale"), _take(rest, "action_bias")
    atoms = _take(rest, "atoms") if spaces.action.count else None
    if rest and names is None:
        raise InputError(
            f"the tensors {list(rest)[:20]} are left over, and what they do is not recorded. Load "
            "them into their module and import that; or if they take no part in acting, name the "
            f"others with `prefix`, or with layers={kept}"
        )

    observation = Observation(spaces, hints.frames)
    graph, running = observation.graph, actor.stochastic or not spaces.action.count
    given = {"": chain.seen_by(observation, layers, hints)}
    x = observation.normalise(given, hints.statistics or actor.statistics, running=running)[""]
    if atoms is not None:
        (logits,), _ = chain.outputs_of(
            observation, x[None], layers, replace(hints, dueling=False), atoms.size
        )
        return Assembly.of(observation, _expected_values(graph, logits, atoms.ravel()))
    outputs, head = chain.outputs_of(observation, x[None], layers, hints)
    if not spaces.action.count and not hints.action_scaling:
        hints = replace(hints, action_scaling=actor.action_scaling)
        if scale is not None:  # As CleanRL's actors have.
            shift = np.zeros(1) if shift is None else shift
            if {scale.size, shift.size} - {1, outputs[0].size}:
                raise InputError(
                    f"its action_scale has {scale.size} values, not one for each action"
                )
            outputs = [engine.activate(graph, outputs[0], "tanh") * scale.ravel() + shift.ravel()]
            hints = replace(hints, action_scaling="none")
    ending = chain.ending_after(observation, outputs, head, hints)
    real = not spaces.action.count and hints.action_scaling == "none"
    log_std = actor.log_std if real else None
    stochastic = actor.stochastic and (bool(spaces.action.count) or log_std is not None)
    return Assembly.of(observation, ending.node, stochastic=stochastic, log_std=log_std)


def _with_nature_strides(arrays: dict[str, Array], hints: Hints) -> Hints:
    kernels = [array.shape[2:] for array in arrays.values() if array.ndim == 4]
    if hints.strides is None and kernels == [kernel for kernel, _ in NATURE_CNN]:
        return replace(hints, strides=[stride for _, stride in NATURE_CNN])
    return hints


def read_tensors(
    state: Any,
    spaces: Spaces,
    hints: Hints,
    *,
    prefix: str,
    names: Sequence[str] | None,
    activation: Activation | None,
    is_cleanrl: bool,
    asks_for_statistics: bool,
) -> Policy:
    if is_cleanrl:
        hints = _with_nature_strides(state_dict.arrays_in(state), hints)

    def fits(arrays: dict[str, Array]) -> bool:
        try:
            layers = {k: v for k, v in arrays.items() if k not in state_dict.grouped(arrays)[1]}
            _assemble(Actor(layers), spaces, replace(hints, ordered=True), None)
        except InputError:
            return False
        return True

    if names is not None:
        actor = Actor(state_dict.under(state_dict.arrays_in(state), prefix))
    else:
        sizes = {math.prod(spaces.observation.shape), len(spaces.action.low)}
        actor = checkpoints.actor_in(state, prefix, fits, sizes, is_cleanrl)
    if not (activation := activation or actor.activation):
        raise InputError(
            f"it is laid out as a checkpoint of {actor.library}, which does not record its "
            f"activation. Give `activation`: that library's usual one is {actor.usual!r}"
        )
    assembly = _assemble(actor, spaces, replace(hints, activation=activation), names)
    if actor.lacks_statistics and asks_for_statistics:
        message = (
            f"{actor.library} trains inside NormalizeObservation, but never saves its statistics. "
            "Give normalise={'mean': ..., 'var': ..., 'clip': 10}, or False if there were none"
        )
        assembly.observation.graph.warnings.append(("import_statistics", message))
    return assembly.policy()
