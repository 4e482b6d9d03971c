"""Reads a PyTorch module by running it, and accepts only a policy that gives what it does."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from qflint import _core
from qflint._errors import InputError
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import network, state_dict
from qflint._weights.network import Activation, Hints, Layer

ROWS = 8


def _inputs(module: Any, spaces: Spaces, hints: Hints) -> tuple[Any, list[Any]]:
    """Random input for the engine's first layer, and the forms in which a module might take it."""
    random = torch.Generator().manual_seed(0)
    planes, height, width, channels = _core.input_shape(
        spaces.for_engine(), dict(hints.frames or {}), []
    )
    if spaces.observation.type == "text":
        sizes = [part.num_embeddings for part in module.modules() if isinstance(part, nn.Embedding)]
        tokens = torch.randint(1, max(sizes, default=2), (ROWS, width), generator=random)
        return tokens, [tokens]
    shape = (ROWS, planes * channels, height, width)
    if spaces.observation.type == "uint8":
        raw = torch.randint(256, shape, generator=random).float()
        ours, values = raw / 255, [raw * hints.byte_scale, raw]  # It may scale them itself.
    else:
        ours = torch.randn(shape, generator=random)
        values = [ours]
    if any(isinstance(part, nn.Conv2d) for part in module.modules()):
        return ours, [*values, *(value.permute(0, 2, 3, 1) for value in values)]
    shapes = [(-1,), shape[1:], (planes, height, width, channels), (height, width, -1)]
    return ours, [value.reshape(ROWS, *shape) for value in values for shape in shapes]


def _run(module: Any, given: Any) -> tuple[Any, list[tuple[str, Any, Any, Any]]]:
    """What it gives, and each layer with weights in the order of the calls, with its two shapes."""
    calls: list[tuple[str, Any, Any, Any]] = []
    names = {part: name for name, part in module.named_modules()}

    def note(part: Any, inputs: Any, output: Any) -> None:
        calls.append((names[part], part, inputs[0].data.shape, getattr(output, "shape", None)))

    weighted = [
        part for part in names if list(part.parameters(False)) and not list(part.children())
    ]
    hooks = [part.register_forward_hook(note) for part in weighted]
    try:
        with torch.no_grad():
            return module(given), calls
    finally:
        for hook in hooks:
            hook.remove()


def _layers(calls: list[Any], size: Sequence[int], names: Sequence[str] | None) -> list[Layer]:
    layers = []
    for name, part, before, after in calls:
        if names is not None and name not in names:
            continue
        if not isinstance(part, nn.Linear | nn.Conv2d | nn.Embedding | nn.LSTM):
            raise InputError(
                f"the layer {name!r} is a {type(part).__name__}, which is not supported"
            )
        arrays = state_dict.arrays_in({name: part.state_dict()})
        (layer,) = state_dict.layers_in(arrays, isinstance(part, nn.Embedding))
        if isinstance(part, nn.Conv2d):
            if part.dilation != (1, 1) or part.groups != 1 or part.padding_mode != "zeros":
                raise InputError(
                    f"{name!r} has a dilation, groups or a padding mode: not supported"
                )
            # Zeros that were added beforehand show in the size, and an odd one goes at the end.
            added = [max(before[2 + axis] - size[axis], 0) for axis in (0, 1)]
            padding = part.padding
            if not isinstance(padding, str) or any(added):
                own = (0, 0) if isinstance(padding, str) else padding
                padding = [own[a] + (added[a] + end) // 2 for a in (0, 1) for end in (0, 1)]
            layer = replace(layer, geometry={"stride": part.stride, "padding": padding})
            size = after[2:]
        layers.append(layer)
    return layers


def _guesses(hints: Hints, activation: Activation | None, pictures: bool) -> Iterator[Hints]:
    activations: list[Activation] = [activation] if activation else ["relu", "tanh", "identity"]
    options: list[list[Any]] = [
        activations,
        [hints.flatten] + ["channels_last"] * (pictures and hints.flatten is None),
        [hints.dueling] + [True] * (hints.dueling is None),
        [hints.factored] + [True] * (hints.factored is None),
    ]
    for function, flatten, dueling, factored in itertools.product(*options):
        yield replace(
            hints, activation=function, flatten=flatten, dueling=dueling, factored=factored
        )


def _agrees(policy: Policy, ours: Any, theirs: Any) -> bool:
    twin = policy.to_torch()
    with torch.no_grad():
        head = twin.head(ours)
        forms = [twin.finish(head)]
    if not policy.action_space.count:
        forms += [head.tanh(), head]  # Scaling, or squashing too, may be left to the caller.
    elif not policy.settings["network"]["dueling"]:
        forms.append(head)  # So may joining the heads.
    if isinstance(theirs, tuple | list):
        parts = [part for part in theirs if torch.is_tensor(part) and part.ndim == 2]
        theirs = (torch.cat(parts, 1) if policy.action_space.count else parts[0]) if parts else None
    return torch.is_tensor(theirs) and any(
        form.numel() == theirs.numel()
        and (form.flatten() - theirs.flatten()).abs().max() <= 1e-4 * form.abs().max()
        for form in forms
    )


def read_module(
    module: Any,
    spaces: Spaces,
    hints: Hints,
    names: Sequence[str] | None,
    activation: Activation | None,
) -> Policy:
    module = copy.deepcopy(module).cpu().float().eval()
    ours, forms = _inputs(module, spaces, hints)
    failure: Exception | None = None
    refusal: InputError | None = None
    compared = False
    for given in forms:
        try:
            theirs, calls = _run(module, given)
        except (AssertionError, IndexError, RuntimeError, TypeError, ValueError) as error:
            failure = failure or error
            continue
        layers, _ = network.choose(_layers(calls, ours.shape[2:], names), names, hints)
        for guess in _guesses(hints, activation, any(one.geometry for one in layers)):
            try:
                policy = network.make_policy(layers, spaces, guess)
            except InputError as error:
                refusal = refusal or error
                continue
            if _agrees(policy, ours, theirs):
                return policy
            compared = True
    if compared:
        raise InputError(
            "the module computes something that cannot be imported: that needs one activation "
            "throughout (relu, tanh, none, or the argument `activation`), and no pooling, "
            "normalisation or skip connections"
        )
    raise refusal or InputError(
        f"the module does not run on input of shape {tuple(forms[0].shape)}: {failure}. Check the "
        "observation space and `frames`, or import its state_dict()"
    )
