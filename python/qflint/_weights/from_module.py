"""Imports a PyTorch module: traces it, converts it, and compares the result with it."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn
from torch.utils import _pytree as pytree

from qflint import _core
from qflint._errors import InputError
from qflint._layouts import Array, Group, Layout
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import module_state, state_dict
from qflint._weights.convert import layers, memory, replay
from qflint._weights.convert.action import ending_of
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly
from qflint._weights.convert.comparison import require_agreement
from qflint._weights.convert.formulas import Value
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.hints import Hints
from qflint._weights.convert.observation import Form, Observation
from qflint._weights.tracer import Tracer, plainly, unfused

Forward: TypeAlias = Callable[..., Any]  # Takes a batch of each part, then any hidden state.

ROWS = 2  # A batch of one would be lost to a squeeze.


class _CopyingResults(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Lets `deepcopy` copy the non-leaf tensors that a module may keep from its last run."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def prepared(module: Any) -> Any:
    """A float32 copy on the CPU, in evaluation mode. A compiled module is unwrapped."""
    with torch.no_grad(), _CopyingResults():
        return copy.deepcopy(getattr(module, "_orig_mod", module)).cpu().float().eval()


def _outputs(forward: Forward, batches: dict[str, Any]) -> list[Any]:
    """The output tensors, in order. A distribution stands for its logits, or else its mean."""
    try:
        with plainly():
            found = pytree.tree_leaves(forward(batches))
            found = [
                getattr(one, "base_dist", one) if type(one).__name__ == "Independent" else one
                for one in found
            ]
            found = [getattr(one, "logits", getattr(one, "loc", one)) for one in found]
    except module_state.FAILURES as error:
        shapes = {name: tuple(batch.shape) for name, batch in batches.items()}
        raise replay.DoesNotRunError(
            f"the module does not run on input of shape {shapes.get('', shapes)}: {error!s:.300}. "
            "Check the observation space and `frames`, or name the part that acts with `prefix`"
        ) from error
    return [one for one in found if torch.is_tensor(one)]


def _watch(module: Any, tracer: Tracer, hooks: ExitStack) -> None:
    """Tracks the running submodule, so that an error can say where an operation is."""
    for name, part in module.named_modules():
        if name and not isinstance(part, torch.jit.ScriptModule):
            place = f"the layer {name!r} ({type(part).__name__})"
            enter = part.register_forward_pre_hook(lambda *_, own=place: tracer.scope.append(own))
            leave = part.register_forward_hook(lambda *_: tracer.scope.__delitem__(-1))
            hooks.callback(enter.remove)
            hooks.callback(leave.remove)


def _random(given: dict[str, Affine], rows: int) -> dict[str, Any]:
    random = torch.Generator().manual_seed(0)
    return {name: torch.rand((rows, *x.shape), generator=random) for name, x in given.items()}


def trace(
    module: Any, forward: Forward, graph: Graph, given: dict[str, Affine], rows: int = ROWS
) -> tuple[list[Value], list[int]]:
    """Traces the module, and returns its outputs and their widths for one example."""
    batches = _random(given, rows)
    _outputs(forward, {name: batch.clone() for name, batch in batches.items()})
    tracer = Tracer(graph)
    for name, batch in batches.items():
        tracer.write(batch, given[name].broadcast(batch.shape))

    def traced(inputs: dict[str, Any]) -> Any:
        with tracer:
            found = pytree.tree_leaves(forward(inputs))
            return [
                one.logits if isinstance(one, torch.distributions.Categorical) else one
                for one in found
            ]

    with ExitStack() as hooks:
        _watch(module, tracer, hooks)
        outputs = _outputs(traced, batches)
    return [tracer.read(one) for one in outputs], [one.numel() // rows for one in outputs]


def _run(forward: Forward, batches: dict[str, Array]) -> list[Array]:
    tensors = {name: torch.tensor(batch, dtype=torch.float32) for name, batch in batches.items()}
    rows = len(next(iter(batches.values())))
    return [
        y.numpy() if y.numel() % rows == 0 else np.zeros(rows) for y in _outputs(forward, tensors)
    ]


class _Stepping:
    """Calls a recurrent module for one step of one episode at a time."""

    carrier: module_state.Carrier  # Set by `trace`.

    def __init__(self, module: Any, forward: Forward) -> None:
        self.module, self.forward = module, forward

    def trace(self, graph: Graph, given: dict[str, Affine]) -> tuple[list[Value], list[int]]:
        with plainly():
            carrier = module_state.carrier_of(self.module, self.forward, _random(given, 1))
        if carrier is None:
            _outputs(self.forward, _random(given, 1))
            raise InputError(
                "the state of the module's GRU or LSTM is not fed back. It must take that after "
                "the observation and give it as its last result, or keep it in an attribute"
            )
        self.carrier = carrier
        states = {f"\0{i}": memory.state(graph, shape) for i, shape in enumerate(carrier.shapes)}

        def step(batches: dict[str, Any]) -> Any:
            seen = {name: batches[name] for name in given}
            return carrier.step(seen, [batches[name][0] for name in states])

        with unfused():
            outputs, widths = trace(self.module, step, graph, given | states, 1)
        for before, after in zip(states.values(), outputs[-len(states) :], strict=True):
            memory.feed_back(graph, before, after)
        return outputs[: -len(states)], widths[: -len(states)]

    def run(self, batches: dict[str, Array]) -> list[Array]:
        state = None

        def step(seen: dict[str, Any]) -> Any:
            nonlocal state
            outputs, state = self.carrier.step(seen, state)
            return outputs

        steps = [
            [y.flatten() for y in _run(step, {name: x[i : i + 1] for name, x in batches.items()})]
            for i in range(len(next(iter(batches.values()))))
        ]
        return [np.stack(output) for output in zip(*steps, strict=True)]


def _with_time(forward: Forward, batches: dict[str, Any], *state: Any) -> Any:
    """Calls `forward` with a time axis of length 1."""
    return forward({name: batch[None] for name, batch in batches.items()}, *state)


def _nested(layout: Layout, batches: dict[str, Any], path: str = "") -> Any:
    if not isinstance(layout, Group):
        return batches[path[1:]]
    members = {
        key: _nested(part, batches, f"{path}.{key}")
        for key, part in zip(layout.keys, layout.parts, strict=True)
    }
    return tuple(members.values()) if layout.kind == "Tuple" else members


def _ways_to_pass_parts(module: Any, layout: Layout | None) -> Iterator[Forward]:
    """Passes the parts as one argument, then as several. A Dict's go by name, not by position."""
    whole = partial(_nested, layout) if layout else dict
    yield lambda batches, *state: module(whole(batches), *state)
    if isinstance(layout, Group) and layout.kind == "Tuple":
        yield lambda batches, *state: module(*whole(batches), *state)
    elif isinstance(module, torch.jit.ScriptModule):
        yield lambda batches: module(**whole(batches))
    else:
        names = inspect.signature(module.forward).parameters

        def by_name(batches: dict[str, Any], *state: Any) -> Any:
            parts = {key: part for key, part in whole(batches).items() if key in names}
            rest = [name for name in names if name not in parts][: len(state)]
            return module(**parts, **dict(zip(rest, state, strict=True)))

        yield by_name


def _ways(module: Any, spaces: Spaces) -> Iterator[tuple[Any, Forward, bool]]:
    """Each `Call`'s inputs, how the module is given them, and whether parts are apart."""
    convolves = any(tensor.ndim == 4 for tensor in module.state_dict().values())
    images: list[Form] = ["channels_first", "channels_last"]
    plain: list[Form] = ["own", "flat"]
    forms = images + plain if convolves else plain + images

    def whole(form: Form, observation: Observation, byte_scale: float) -> dict[str, Affine]:
        return {"": observation.whole(byte_scale).form(form)}

    def parts(form: Form, observation: Observation, byte_scale: float) -> dict[str, Affine]:
        return {
            name: part.form(
                form if min(part.stored.shape[1:3]) > 1 else "flat" if form == "flat" else "own"
            )
            for name, part in observation.parts(byte_scale).items()
        }

    if spaces.observation.type != "parts":
        for form in forms if len(spaces.observation.shape) > 1 else plain[::-1]:
            yield partial(whole, form), lambda batches, *state: module(batches[""], *state), False
    if isinstance(spaces.observation_layout, Group) or spaces.observation.type == "parts":
        apart = convolves and spaces.observation.type != "parts"
        for forward in _ways_to_pass_parts(module, spaces.observation_layout):
            for form in forms:
                yield partial(parts, form), forward, apart


def _calls(module: Any, spaces: Spaces) -> Iterator[replay.Call]:
    """A module's GRU or LSTM may be its critic's alone, so it is also tried without a state."""
    ways = list(_ways(module, spaces))
    for inputs, forward, apart in ways if module_state.recurrent_layers(module) else []:
        for own in (forward, partial(_with_time, forward)):
            stepping = _Stepping(module, own)
            yield replay.Call(inputs, stepping.trace, stepping.run, apart)
    for inputs, forward, apart in ways:
        yield replay.Call(inputs, partial(trace, module, forward), partial(_run, forward), apart)


def _read_text(module: Any, spaces: Spaces, hints: Hints) -> Policy:
    """The embedding, the LSTM and the mean are converted as one block. The rest is traced."""
    readers = [[m for m in module.modules() if isinstance(m, k)] for k in (nn.Embedding, nn.LSTM)]
    if [len(found) for found in readers] != [1, 1]:
        raise InputError("a network has one embedding and one LSTM if, and only if, it reads text")
    words, lstm = (
        state_dict.layer_of("text", state_dict.arrays_in(found[0].state_dict()), True)
        for found in readers
    )
    observation = Observation(spaces, hints.frames)
    features = layers.read_text(
        observation.graph, observation.inputs[0], words.tensors, lstm.tensors
    )
    tracer = Tracer(observation.graph)

    def enter(_: Any, inputs: Any) -> None:
        if isinstance(tracer.read(inputs[0]), np.ndarray) and inputs[0].shape[-1] == features.size:
            tracer.write(inputs[0], features.broadcast(inputs[0].shape))

    def traced(batches: dict[str, Any]) -> Any:
        with tracer:
            return module(batches[""])

    known = spaces.observation.vocabulary.split()
    texts = [
        " ".join(row)
        for row in np.random.default_rng(0).choice(known, (16, *spaces.observation.shape))
    ]
    tokens = {"": torch.from_numpy(_core.tokenise(spaces.for_engine(), texts)).long()}
    with ExitStack() as hooks:
        for linear in (part for part in module.modules() if isinstance(part, nn.Linear)):
            hooks.callback(linear.register_forward_pre_hook(enter).remove)
        outputs = _outputs(traced, tokens)
    widths = [one.numel() // len(texts) for one in outputs]
    ending = ending_of(
        observation.graph, [*map(tracer.read, outputs)], widths, spaces.action, hints
    )
    policy = Assembly.of(observation, ending.node).policy()
    act = policy._engine.values if spaces.action.count else policy._engine.act
    ours = np.array([act(text) for text in texts])
    require_agreement(ours, ending.expected([y.numpy().reshape(len(texts), -1) for y in outputs]))
    return policy


def _squashed_mean(module: Any, forward: Any, x: Any) -> Any:
    return forward(x)[0].tanh() * module.action_scale + module.action_bias


def _with_squashing(module: Any, spaces: Spaces, hints: Hints) -> Hints:
    """SAC's actors return a mean and a log standard deviation, and apply the tanh elsewhere."""
    heads = [name for name, part in module.named_modules() if isinstance(part, nn.Linear)]
    if hints.action_scaling or spaces.action.count or not any(map(state_dict.is_deviation, heads)):
        return hints
    if hasattr(module, "action_scale") and hasattr(module, "get_action"):  # It is CleanRL's.
        module.forward = partial(_squashed_mean, module, module.forward)
        return replace(hints, action_scaling="none")
    return replace(hints, output=hints.output or 0, squashes_means=True)


def read_module(module: Any, prefix: str, spaces: Spaces, space: Any, hints: Hints) -> Policy:
    """`space` is the Gymnasium observation space, whose bounds guide the test inputs."""
    scopes = dict(module.named_modules(remove_duplicate=False))
    scopes |= {name.replace("_orig_mod.", ""): part for name, part in scopes.items()}
    if (prefix := prefix.rstrip(".")) not in scopes:
        raise InputError(f"`prefix` is {prefix!r}, but the module has {list(scopes)[1:20]}")
    module = prepared(scopes[prefix])
    if spaces.observation.type == "text":
        return _read_text(module, spaces, hints)
    return replay.convert(
        _calls(module, spaces), spaces, space, _with_squashing(module, spaces, hints)
    )
