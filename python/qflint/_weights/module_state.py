"""Finds how a PyTorch module carries its hidden state: in arguments or in attributes."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import nn
from torch.utils import _pytree as pytree

from qflint._errors import InputError
from qflint._weights import state_dict
from qflint._weights.convert import memory

Attributes: TypeAlias = dict[tuple[str, str], Any]  # Keyed by (module name, attribute name).

FAILURES = (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
_MISSING = object()
_OF_ANY_MODULE = frozenset(vars(nn.Module()))


@dataclass(frozen=True)
class Carrier:
    """`step` maps an observation and the hidden state's tensors to the outputs and next state.

    For a state of None, it starts as the module would by itself.
    """

    step: Callable[[Any, list[Any] | None], tuple[Any, list[Any]]]
    shapes: list[tuple[int, ...]]


def recurrent_layers(module: Any) -> list[list[list[Any]]]:
    """The cells of each recurrent layer. A kind that qflint does not have is refused."""
    groups, _ = state_dict.grouped(state_dict.arrays_in(module.state_dict()))
    return [
        memory.cells_in(name, {k: v for k, v in own.items() if k.startswith(memory.PREFIXES)})
        for name, own in groups.items()
        if state_dict.is_recurrent(own)
    ]


def _tensors(tree: Any) -> list[Any]:
    return [leaf for leaf in pytree.tree_leaves(tree) if torch.is_tensor(leaf)]


def _shapes(tree: Any) -> list[tuple[int, ...]]:
    return [tuple(tensor.shape) for tensor in _tensors(tree)]


def _filled(tree: Any, tensors: list[Any]) -> Any:
    given = iter(tensors)
    return pytree.tree_map_only(torch.Tensor, lambda _: next(given), tree)


def _cloned(tree: Any) -> Any:
    return pytree.tree_map_only(torch.Tensor, torch.clone, tree)


def _zeros(module: Any) -> Iterator[tuple[Any, ...]]:
    """Each form that the zero hidden state may take as arguments, for a batch of one."""
    sizes = [(len(cells), *cells[0][1].shape) for cells in recurrent_layers(module)]
    for form in (lambda n: (n, 1), lambda n: (n,), lambda n: (1, n), lambda _: ()):
        each = []
        for count, gates, units in sizes:
            h = torch.zeros(*form(count), units)
            each.append((h, h) if gates == 4 * units else h)
        flat = _tensors(each)
        yield from (tuple(each), (tuple(each),), tuple(flat), (tuple(flat),))
        yield (torch.cat([one.flatten() for one in flat])[None],)
        if len(set(_shapes(flat))) == 1:
            yield from ((torch.stack(flat),), (torch.cat(flat),))


def _passed(forward: Any, start: tuple[Any, ...], form: tuple[Any, ...]) -> Carrier:
    """`form` are the arguments after the observation. The last results are their next values."""
    count = len(_tensors(form))

    def step(batches: Any, state: list[Any] | None) -> tuple[Any, list[Any]]:
        arguments = _cloned(start) if state is None else _filled(form, state)
        results = [
            one for one in pytree.tree_leaves(forward(batches, *arguments)) if one is not None
        ]
        return results[:-count], results[-count:]

    return Carrier(step, _shapes(form))


def _passing(module: Any, forward: Any, batches: Any) -> Iterator[Carrier]:
    for start in ((), (None,), (None, None)):
        with suppress(*FAILURES):
            if isinstance(results := forward(_cloned(batches), *start), tuple | list):
                last = tuple(results[-2:])
                yield from (_passed(forward, start, form) for form in (last, last[1:], (last,)))
    yield from (_passed(forward, zeros, zeros) for zeros in _zeros(module))


def _attributes(module: Any) -> Attributes:
    """Copies of the attributes that hold only tensors and numbers, except for parameters."""
    found = {}
    for scope, part in module.named_modules():
        for name, value in (vars(part) | dict(part.named_buffers(recurse=False))).items():
            leaves = [] if name in _OF_ANY_MODULE else pytree.tree_leaves(value) or [None]
            plain = all(isinstance(one, torch.Tensor | int | float | None) for one in leaves)
            if leaves and plain and not any(isinstance(one, nn.Parameter) for one in leaves):
                found[scope, name] = _cloned(value)
    return found


def _set(module: Any, attributes: Attributes) -> None:
    for (scope, name), value in attributes.items():
        part = dict(module.named_modules())[scope]
        if value is not _MISSING:
            setattr(part, name, value)
        elif hasattr(part, name):
            delattr(part, name)


def _changed(before: Attributes, after: Attributes) -> Attributes:
    def same(a: Any, b: Any) -> bool:
        tensors = torch.is_tensor(a), torch.is_tensor(b)
        return bool(torch.equal(a, b) if all(tensors) else not any(tensors) and a == b)

    def differs(a: Any, b: Any) -> bool:
        (ours, form), (theirs, other) = pytree.tree_flatten(a), pytree.tree_flatten(b)
        return form != other or not all(map(same, ours, theirs))

    return {key: one for key, one in after.items() if differs(before.get(key, _MISSING), one)}


def _holding(module: Any, forward: Any, batches: Any) -> Iterator[Carrier]:
    """The state is what a step changes. It starts as the module's `reset()` leaves it, if any."""
    original, spare = _attributes(module), copy.deepcopy(module)
    with suppress(*FAILURES):
        spare.reset()
    fresh, form = _attributes(spare), {}
    with suppress(*FAILURES):
        _set(module, _cloned(_changed(original, fresh)))
        forward(_cloned(batches))
        form = _changed(fresh, _attributes(module))
    _set(
        module,
        {key: original.get(key, _MISSING) for key in _changed(original, _attributes(module))},
    )
    for (_, name), value in form.items():
        leaves = [one for one in pytree.tree_leaves(value) if one is not None]
        if not all(torch.is_tensor(one) and one.is_floating_point() for one in leaves):
            raise InputError(f"a step changes the module's {name!r}, which a policy cannot keep")

    def step(batches: Any, state: list[Any] | None) -> tuple[Any, list[Any]]:
        start = {key: _cloned(fresh.get(key, _MISSING)) for key in form}
        _set(module, start if state is None else _filled(form, state))
        outputs, parts = forward(batches), dict(module.named_modules())
        return outputs, _tensors([getattr(parts[scope], name) for scope, name in form])

    yield Carrier(step, _shapes(form))


def _carries(carrier: Carrier, batches: Any) -> bool:
    """Whether the module runs with this carrier, and its next state depends on the one given."""
    try:
        outputs, state = carrier.step(_cloned(batches), None)
        if (
            not pytree.tree_leaves(outputs)
            or not carrier.shapes
            or _shapes(state) != carrier.shapes
        ):
            return False
        first = _cloned(state)
        _, state = carrier.step(_cloned(batches), [torch.ones_like(one) / 3 for one in state])
        return _shapes(state) == carrier.shapes and not all(map(torch.equal, first, state))
    except FAILURES:
        return False


def carrier_of(module: Any, forward: Any, batches: Any) -> Carrier | None:
    """`forward` takes a batch of one, and then any state. It is run without gradients."""
    before = _attributes(module)
    for ways in (_passing, _holding):
        found = next(
            (one for one in ways(module, forward, batches) if _carries(one, batches)), None
        )
        if found:
            zeros = [torch.zeros(shape) for shape in found.shapes]
            own, ours = (_cloned(found.step(_cloned(batches), one)[1]) for one in (None, zeros))
        after = _changed(before, _attributes(module))
        _set(module, {key: _cloned(before.get(key, _MISSING)) for key in after})
        if found and not all(map(torch.equal, own, ours)):
            raise InputError(
                "the module's initial state is not zero, as a policy's is. If that is left from "
                "an episode, clear it before the import"
            )
        if found:
            return found
    return None
