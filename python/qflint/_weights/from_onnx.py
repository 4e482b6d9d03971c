"""Imports a policy from an ONNX model."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qflint._engine_spaces import ActionSpace, Channels, ObservationSpace, PartSpace
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import teams
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.formulas import Choice, Opaque, Value
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.hints import ActionScaling, Hints
from qflint._weights.convert.observation import Observation, Part
from qflint._weights.convert.replay import Call, convert
from qflint._weights.statistics import statistics_of

if TYPE_CHECKING:
    from qflint._weights.onnx_model import OnnxModel


class _Caller:
    """Gives a model the parts of an observation, in the shapes that it declares."""

    def __init__(self, model: "OnnxModel", names: Mapping[str, str] | None) -> None:
        self.model, self.names = model, names
        self.shapes = {name: model.shape_of(name) for name in model.inputs}
        for name, shape in self.shapes.items() if model.states else ():
            if len(shape) == 3 and not shape[1]:  # One step of a batch, or a batch of one step.
                self.shapes[name] = (shape[0], 1, shape[2])
        self.batched = all(len(shape) > 1 for shape in self.shapes.values())
        self.rows = max(shape[0] for shape in self.shapes.values()) if self.batched else 1
        self.convolves = any(node.op_type == "Conv" for node in model.model.graph.node)
        self.parts: dict[str, str] = {}  # The observation part that each input takes.
        if unknown := set(names or {}) - set(self.shapes):
            raise InputError(f"`inputs` names {min(unknown)!r}, but the model has {[*self.shapes]}")

    def example_shape(self, name: str) -> tuple[int, ...]:
        return self.shapes[name][self.batched :]

    def _form(self, name: str, part: Part) -> Affine | None:
        wanted = self.example_shape(name)
        images = [part.form("channels_first"), part.form("channels_last")]
        plain = [part.form("own"), part.form("flat")]
        for x in images + plain if self.convolves else plain + images:
            if len(wanted) == len(x.shape) and all(
                w in (0, n) for w, n in zip(wanted, x.shape, strict=True)
            ):
                return x
        squeezed = [n for n in wanted if n != 1] == [n for n in plain[0].shape if n != 1]
        return plain[0].reshape(*wanted) if squeezed else None

    def _part_for(self, name: str, parts: dict[str, Part]) -> str:
        if self.names is not None and name in self.names:
            found = [key for key in parts if key == self.names[name]]
        else:
            ends = [key for key in parts if name.endswith((f".{key}", f"_{key}", f"/{key}"))]
            fitting = [key for key, part in parts.items() if self._form(name, part)]
            found = [name] if name in parts else [max(ends, key=len)] if ends else fitting
        if len(found) != 1:
            raise InputError(
                f"the input {name!r} is not known to be one of the parts {list(parts)}: give "
                "`inputs`, which names a part for each"
            )
        return found[0]

    def inputs(self, observation: Observation, byte_scale: float) -> dict[str, Affine]:
        first, *others = self.shapes
        if not others and not observation.has_parts and self.names is None:
            parts = {"": observation.whole(byte_scale)}
            if self._form(first, parts[""]) or not observation.parts():
                self.parts = {first: ""}
                return self._forms(parts)
        if not (parts := observation.parts(byte_scale)):
            raise InputError(
                f"the model has the inputs {list(self.shapes)}, so the observation space must be a "
                "Dict or a Tuple with a part for each"
            )
        self.parts = {name: self._part_for(name, parts) for name in self.shapes}
        if len(set(self.parts.values())) < len(self.parts):
            raise InputError(f"two inputs would be the same part, in {self.parts}: give `inputs`")
        return self._forms(parts)

    def _forms(self, parts: dict[str, Part]) -> dict[str, Affine]:
        forms = {}
        for name, key in self.parts.items():
            if (x := self._form(name, parts[key])) is None:
                raise InputError(
                    f"the input {name!r} has the shape {self.example_shape(name)} after its batch, "
                    f"but the observation gives {parts[key].form('own').shape}. Check the "
                    "observation space and `frames`"
                )
            forms[key] = x
        return forms

    def replay(self, graph: Graph, given: dict[str, Affine]) -> tuple[list[Value], list[int]]:
        rows = (max(self.rows, 1),) * self.batched
        batches = {n: given[k].broadcast((*rows, *given[k].shape)) for n, k in self.parts.items()}
        outputs, real = self.model.replay(graph, batches, math.prod(rows))
        for output, value in zip(outputs, real, strict=True):
            if isinstance(output, Opaque) and not isinstance(value, np.ndarray):
                if len(outputs) == 1:
                    raise InputError(output.cause)
                graph.warnings.append(("import_output", f"an output was left out: {output.cause}"))
        return outputs, [
            np.size(one) // math.prod(rows) * isinstance(one, np.ndarray) for one in real
        ]

    def run(self, given: dict[str, Array]) -> list[Array]:
        count = len(next(iter(given.values())))
        rows, runs = self.rows or (1 if self.model.states else count), []
        taken = 1 if self.model.states else rows  # With a state, a whole batch takes the same step.
        places = [
            (start + np.arange(rows) % taken) % count if self.batched else start
            for start in range(0, count, taken)
        ]
        batches = ({n: given[k][chosen] for n, k in self.parts.items()} for chosen in places)
        for outputs in self.model.run(batches, rows):
            fit = [isinstance(one, np.ndarray) and one.size % rows == 0 for one in outputs]
            runs.append(
                [
                    np.reshape(y if ok else np.zeros(rows), (rows, -1))[:taken]
                    for y, ok in zip(outputs, fit, strict=True)
                ]
            )
        return [np.concatenate(output)[:count] for output in zip(*runs, strict=True)]

    def calls(self, spaces: Spaces) -> Iterator[Call]:
        types = [self.model.type_of(name) for name in self.shapes]
        call = Call(self.inputs, self.replay, self.run, takes_bytes=np.uint8 in types)
        yield call
        if self.convolves and spaces.for_engine()["observation"]["parts"]:
            yield replace(call, apart=True)


def _declared_observations(caller: _Caller, channels: Channels | None) -> ObservationSpace:
    parts = []
    for name in caller.shapes:
        shape = caller.example_shape(name)
        if not shape or 0 in shape:
            raise InputError(f"the input {name!r} has no fixed shape: give the observation space")
        side = channels or ("first" if len(shape) == 3 and shape[0] < shape[2] else "last")
        is_bytes = caller.model.type_of(name) == np.uint8
        key = name.removeprefix("observation.")
        parts.append(PartSpace(key, shape, "uint8" if is_bytes else "float32", side))
    if len(parts) > 1:
        return ObservationSpace(type="parts", parts=tuple(parts))
    return ObservationSpace(parts[0].shape, parts[0].type, parts[0].channels)


def _declared_actions(caller: _Caller, seen: Spaces, hints: Hints) -> ActionSpace:
    """Infers the action space from an argmax, or from the metadata of a qflint export."""
    observation = Observation(seen, hints.frames)
    outputs, _ = caller.replay(observation.graph, caller.inputs(observation, 1))
    for output in outputs:
        if isinstance(output, Choice):
            sizes = tuple(row.size for row in output.scores)
            return ActionSpace(math.prod(sizes), factors=sizes if len(sizes) > 1 else ())
    try:
        notes = {one.key: one.value for one in caller.model.model.metadata_props}
        action = json.loads(notes["policy"])["action"]
        return ActionSpace(
            low=tuple(map(float, action["low"])), high=tuple(map(float, action["high"]))
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "the model ends in no argmax, so it does not say whether its outputs are the values of "
            "choices or real actions: give the action space"
        ) from None


def import_onnx(
    source: Any,
    observation_space: Any = None,
    action_space: Any = None,
    *,
    action_scaling: ActionScaling | None = None,
    output: str | int | None = None,
    inputs: Mapping[str, str] | None = None,
    normalise: Any = None,
    frames: Mapping[str, Any] | None = None,
    byte_scale: float | None = None,
    factored: bool | None = None,
    channels: Channels | None = None,
) -> Policy:
    """Imports an ONNX model as a policy that gives the same actions. It needs the package `onnx`.

    The model is converted, and the import fails unless both agree on test inputs.

    Args:
        source: A path, a file's bytes, or an `onnx.ModelProto`. For a multi-agent team, a list
            with one for each agent.
        observation_space: By default, the shapes of the model's inputs.
        action_space: It can be left out if the model ends in an argmax.
        action_scaling: What turns the output into an action: "none", "bounds" if -1 and 1 stand
            for the bounds, or "tanh" if a tanh comes before that. It is "none" by default, but is
            needed if the model ends in a tanh and the bounds are not -1 and 1.
        output: The name or index of the output that is the action, if several could be.
        inputs: Maps each input to its part of a Dict or Tuple, if names and shapes are ambiguous.
        normalise: What normalised observations before the model saw them: a `VecNormalize`, its
            file, or a dictionary of `mean`, `var` and optionally `epsilon` and `clip`.
        frames: The `frames` settings: the grey-scaling, resizing and stacking before the model.
        byte_scale: The factor that uint8 observations were scaled by, unless the model scales them.
        factored: Whether the output has a value for each option of each multi-discrete component.
        channels: "first" or "last": an image's channel axis, if its shape would mislead.
    """
    from qflint._weights.onnx_model import OnnxModel

    hints = Hints(
        frames=frames,
        dueling=False,
        factored=factored,
        byte_scale=byte_scale,
        action_scaling=action_scaling,
        statistics=statistics_of(normalise),
        tanh_spans_bounds=False,
    )

    def read(model: OnnxModel, spaces: Spaces, space: Any) -> Policy:
        named = [name for name in model.outputs if name.lower() in ("action", "actions")]
        chosen = named[0] if output is None and named and not spaces.action.count else output
        if isinstance(chosen, str) and chosen not in model.outputs:
            raise InputError(f"`output` is {chosen!r}, but the model has {model.outputs}")
        index = model.outputs.index(chosen) if isinstance(chosen, str) else chosen
        calls = _Caller(model, inputs).calls(spaces)
        return convert(calls, spaces, space, replace(hints, output=index))

    if isinstance(source, list | tuple):
        spaces = Spaces.of(observation_space, action_space, channels=channels)
        agents = teams.agents_of(source, spaces)
        return teams.join([read(OnnxModel(one), own, None) for one, own in agents], spaces)
    model = OnnxModel(source)
    if observation_space is None:
        observation_space, channels = _declared_observations(_Caller(model, inputs), channels), None
    if action_space is None:
        seen = Spaces.of(observation_space, ActionSpace(1), channels=channels)
        action_space = _declared_actions(_Caller(model, inputs), seen, hints)
    spaces = Spaces.of(observation_space, action_space, channels=channels)
    teams.agents_of(model, spaces)
    return read(model, spaces, observation_space)
