"""Runs a source model and the converted policy, and refuses the import unless they agree."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from qflint import _core, _layouts
from qflint._engine_spaces import ObservationSpace, PartSpace
from qflint._errors import Error, InputError
from qflint._layouts import Array
from qflint._spaces import Spaces
from qflint._weights.convert.action import Ending
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly
from qflint._weights.convert.graph import Node
from qflint._weights.convert.observation import Observation

# Maps input batches to output batches. For a recurrent source, rows are an episode's steps.
Source: TypeAlias = Callable[[dict[str, Array]], Sequence[Array]]

SPREADS = (0.01, 0.1, 1, 1, 3, 10, 100, 1000)
TOLERANCE = 1e-4
STEPS = 12  # The length of a test episode, which may be a few more.
NUDGE = 2e-6  # A few roundings of a float32.


def _bounds(space: Any) -> list[Array]:
    """The lower and upper bounds of a Gymnasium space, flattened. An unknown bound is NaN."""
    inner = getattr(space, "spaces", None)
    if inner is not None:
        parts = inner.items() if isinstance(inner, Mapping) else enumerate(inner)
        rows = [_bounds(part) for key, part in parts if key != _layouts.MASK_KEY]
        return [np.concatenate(side) for side in zip(*rows, strict=True)]
    if hasattr(space, "low"):
        ends = np.array(
            [np.broadcast_to(end, space.shape) for end in (space.low, space.high)], float
        )
        return list(np.where(np.abs(ends) < 1e6, ends, np.nan).reshape(2, -1))
    known = hasattr(space, "sample") and not hasattr(space, "max_length")
    size = _layouts.layout_of(space, "a space", action=False).features if known else 0
    return [np.full(size, np.nan)] * 2


def _choose_one_hot(observation: Observation, values: Array, random: np.random.Generator) -> None:
    layout = observation.spaces.observation_layout
    parts = observation.parts() or {"": observation.whole()}
    for name, _, leaf in _layouts.named_leaves(layout) if layout else []:
        if isinstance(leaf, _layouts.Choice) and name in parts:
            for slots in parts[name].stored.slots.reshape(observation.stack, -1):
                digits = random.integers(leaf.counts, size=(len(values), leaf.width))
                values[:, slots] = leaf.flatten(leaf.unpack(digits))


def samples_of(assembly: Assembly, space: Any) -> Array:
    """Test inputs, as rows of slots: within the space, at its corners, and of every magnitude."""
    observation, random = assembly.observation, np.random.default_rng(0)
    inputs = observation.inputs
    slots = inputs[-1].first + inputs[-1].size
    spreads = np.tile(SPREADS, 8 if slots < 1000 else 1)[:, None]
    values = random.normal(size=(len(spreads), slots)) * spreads

    # Half are centred and scaled to match the network's observation normalisation.
    if (statistics := observation.normalisation) is not None:
        vectors = observation.vectors()
        own = np.concatenate([node.first + np.argsort(node.columns()) for node in vectors])
        values[1::2, own] = statistics[0] + values[1::2, own] / statistics[1]
    for node in assembly.nodes:
        if node.kind == "rescale" and node.inputs[0].port and not node.is_image:
            own, weight = node.inputs[0].output().slots[:, 0], node.tensors["weight"]
            weight = np.where(np.abs(weight) < 1e-6, 1, weight)
            values[1::2, own] = (values[1::2, own] - node.tensors["bias"]) / weight

    low, high = (np.tile(side, observation.stack) for side in _bounds(space))
    if not observation.has_parts and low.size == inputs[0].size:
        share = random.uniform(size=(len(values) // 2, low.size))
        share[::2] = share[::2].round()
        within = (low + share * (high - low))[:, inputs[0].columns()]
        extra = values[: len(within)].copy()
        extra[:, 1:] = np.where(np.isnan(within), extra[:, 1:], within)
        values = np.concatenate([values, extra])
    for node in inputs:
        if node.of_bytes:
            tops = np.resize([256, 256, 32, 2], len(values))[:, None]
            pixels = random.integers(tops, size=(len(values), node.size))
            values[:, node.first : node.first + node.size] = pixels / 255

    _choose_one_hot(observation, values, random)
    values[:, 0] = 0
    return np.asarray(values)


def _stacked_space(node: Node) -> dict[str, Any]:
    shape = (node.shape[0] // node.channels, *node.shape[1:], node.channels)
    return {
        "shape": shape if node.is_image else node.shape,
        "type": "uint8" if node.of_bytes else "float32",
    }


def _acting(assembly: Assembly) -> Callable[[Array], Array]:
    """Runs the same layers and weights on frames that are already stacked."""
    observation = assembly.observation
    action = observation.spaces.action
    spaces = {node: _stacked_space(node) for node in observation.inputs}
    names = {node: node.port.removeprefix("observation.") for node in spaces}
    parts = tuple(PartSpace(names[node], **space) for node, space in spaces.items())
    whole = (
        ObservationSpace(type="parts", parts=parts)
        if observation.has_parts
        else ObservationSpace(**spaces[observation.inputs[0]])
    )
    tables = Spaces(whole, action).for_engine() | {"action": asdict(action)}
    settings: dict[str, Any] = assembly.settings | {"frames": {}, "network": {}}
    engine = _core.Policy.from_tensors(tables, settings, assembly.tensors, assembly.graph)

    def act(values: Array) -> Array:
        given = {}
        for node, space in spaces.items():
            rows = values[:, node.first + np.argsort(node.columns())]
            rows = (rows * 255).round() if node.of_bytes else rows
            given[names[node]] = rows.astype(space["type"]).reshape(-1, *space["shape"])
        batch = given if observation.has_parts else given["observation"]
        return np.asarray(engine.values(batch) if action.count else engine.act(batch), float)

    def play(values: Array) -> Array:
        engine.reset(None)
        return np.concatenate([act(row[None]) for row in values])

    return play if observation.graph.has_memory else act


def require_agreement(ours: Array, expected: Array, allowance: Any = 0) -> None:
    """`expected` holds rows like `ours`, or discrete actions that must be best in `ours`."""
    allowed = TOLERANCE * np.abs(ours).max(1).clip(min=np.abs(ours).mean()) + allowance
    if expected.ndim == 1:
        gaps = ours.max(1) - ours[np.arange(len(ours)), expected]
    else:
        gaps = np.abs(ours - expected).max(1)
    if not (gaps <= allowed).all():
        row = int(np.argmax(~(gaps <= allowed)))
        raise InputError(
            f"the source computes something that cannot be imported: for one input it gives "
            f"{np.round(expected[row], 4)!s:.60}, where its layers give {ours[row].round(4)!s:.60}"
            ". It must be a fixed function of one observation, with no state and no branches"
            ", but for the state of a GRU or an LSTM"
        )


def compare(
    assembly: Assembly, ending: Ending, given: dict[str, Affine], source: Source, space: Any
) -> None:
    """`given` are the source's inputs. `space` is the Gymnasium space, whose bounds guide tests."""
    values, play = samples_of(assembly, space), _acting(assembly)
    count = max(len(values) // STEPS, 1) if assembly.observation.graph.has_memory else 1
    episodes = [slice(first, None, count) for first in range(count)]

    def act(rows: Array) -> Array:
        return np.concatenate([play(rows[episode]) for episode in episodes])

    def run(rows: Array) -> list[Array]:
        batches = {name: np.array([x.evaluate(row) for row in rows]) for name, x in given.items()}
        return [np.reshape(output, (len(rows), -1)) for output in source(batches)]

    runs = [run(values[episode]) for episode in episodes]
    outputs = [np.concatenate(output) for output in zip(*runs, strict=True)]
    # Large inputs suffer cancellation, so each row's tolerance includes the effect of rounding
    # them.
    nudges = 1 + NUDGE * np.random.default_rng(1).choice([-1, 1], (4, *values.shape))
    try:
        ours = act(values)
        noise = np.max([np.abs(act(values * nudge) - ours).max(1) for nudge in nudges], 0)
    except Error as error:
        raise InputError(f"the network cannot be compared with its source: {error}") from error
    require_agreement(ours, ending.expected(outputs), 4 * noise)
