"""Follows a PyTorch module through one real run, and replays each operation on `Affine` tensors.

It watches PyTorch's dispatcher, so it sees the same operations however the module is written. It
keeps what was written to each storage, which is how views and changes in place are followed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from qflint._layouts import Array
from qflint._weights import aten
from qflint._weights.convert import operators
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.formulas import Choice, Opaque, Value
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.operators import Operation


@contextmanager
def plainly() -> Iterator[None]:
    """Disables gradients, compilation and distribution checks, and preserves the random state."""
    checks = torch.distributions.Distribution._validate_args
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        with (
            torch.no_grad(),
            torch.random.fork_rng([]),
            torch.compiler.set_stance("force_eager"),
            torch.jit.optimized_execution(False),
        ):
            yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(checks)


@contextmanager
def unfused() -> Iterator[None]:
    """Disables MKL-DNN, so that an LSTM runs as elementary operations, as a GRU always does."""
    enabled = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = False
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = enabled


def _storage(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _addresses(tensor: Any) -> Array:
    """The offset of each element within the tensor's storage."""
    steps = zip(np.indices(tensor.shape, sparse=True), tensor.stride(), strict=True)
    return np.asarray(sum(index * stride for index, stride in steps) + tensor.storage_offset())


def _varies(value: Any) -> bool:
    return isinstance(value, Affine | Opaque | Choice)


@dataclass(frozen=True)
class _Write:
    tensor: Any  # Kept alive, so that no other tensor reuses its storage.
    addresses: Array
    value: Value


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.scope: list[str] = []  # The modules that are running.
        self._writes: dict[int, list[_Write]] = {}

    def write(self, tensor: Any, value: Value) -> None:
        if _varies(value) or _storage(tensor) in self._writes:
            write = _Write(tensor, _addresses(tensor), value)
            self._writes.setdefault(_storage(tensor), []).append(write)

    def read(self, tensor: Any) -> Value:
        with _disable_current_modes():
            real = tensor.detach().numpy().copy()
        writes = self._writes.get(_storage(tensor), []) if real.size else []
        if not writes:
            return np.asarray(real)
        addresses = _addresses(tensor)
        if np.array_equal(addresses, writes[-1].addresses):
            return writes[-1].value
        owners, start = np.zeros(tensor.untyped_storage().nbytes(), np.int32), 1 + real.size
        for write in writes:
            owners[write.addresses] = start + np.arange(write.addresses.size).reshape(
                write.addresses.shape
            )
            start += write.addresses.size
        unwritten = 1 + np.arange(real.size).reshape(real.shape)
        places = np.where(owners[addresses] > 0, owners[addresses], unwritten)
        shapes = [real.shape, *(write.addresses.shape for write in writes)]
        return operators.move(self.graph, [real, *(w.value for w in writes)], shapes, places)

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        leaves, tree = pytree.tree_flatten((args, kwargs or {}))
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]
        name = func.overloadpacket.__name__.removesuffix("_")
        draws = torch.Tag.nondeterministic_seeded in func.tags
        if func.is_view or torch.Tag.inplace_view in func.tags or name in aten.UNMARKED_VIEWS:
            return func(*args, **kwargs or {})
        if not draws and not any(_storage(tensor) in self._writes for tensor in tensors):
            return func(*args, **kwargs or {})
        with self:  # In inference mode, operations such as linear arrive undecomposed.
            if (result := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                return result

        values = [self.read(leaf) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        before = [leaf.clone() if torch.is_tensor(leaf) else leaf for leaf in leaves]
        result = func(*args, **kwargs or {})
        outputs = [one for one in pytree.tree_leaves(result) if torch.is_tensor(one)]
        label = f"the operation {name}" + "".join(f" of {place}" for place in self.scope[-1:])
        made: Sequence[Value]
        if draws:
            made = [Opaque(f"{label} draws at random")] * len(outputs)
        elif name.endswith(aten.READ_SHAPES) or not any(map(_varies, values)):
            made = [one.numpy().copy() for one in outputs]
        elif not outputs:
            message = f"{label} reads a value that depends on the observation, as a branch does"
            self.graph.warnings.append(("import_branch", f"{message}. Only one way was imported"))
            return result
        else:
            made = self._convert(_Call(func, name, label, tree, before), values, outputs)
        for output, value in zip(outputs, made, strict=True):
            self.write(output, value)
        return result

    def _convert(self, call: "_Call", values: list[Any], outputs: list[Any]) -> Sequence[Value]:
        args, kwargs = pytree.tree_unflatten(values, call.tree)
        if call.name in ("clone", "_to_copy", "copy"):
            x = args[call.name == "copy"]
            if outputs[0].dtype in (torch.float32, torch.float64) or isinstance(x, Choice):
                return [x.broadcast(outputs[0].shape) if isinstance(x, Affine) else x]
        if call.name == "max" and len(outputs) == 2:
            rest = Opaque(f"{call.label} is supported only for its indices")
            argmax = Operation(call.label, [], list, 1, *aten.translate("argmax", args, kwargs))
            return [rest, *operators.apply(self.graph, argmax)] if len(args) > 1 else [rest] * 2

        real = [torch.is_tensor(leaf) and leaf.is_floating_point() for leaf in call.leaves]
        if call.name == "constant_pad_nd" and len(args) > 2:
            real[-1] = True
        places = [i for i, value in enumerate(values) if real[i] or _varies(value)]
        operands = [values[i] if _varies(values[i]) else np.asarray(values[i]) for i in places]
        translation = aten.translate(call.name, args, kwargs)
        operation = Operation(
            call.label, operands, partial(call.run, places), len(outputs), *translation
        )
        if call.name in aten.MOVES and (
            call.name in ("cat", "stack") or all(real[i] for i in places)
        ):
            shapes = [np.shape(call.leaves[i]) for i in places]
            return operators.apply_move(self.graph, operation, shapes)
        return operators.apply(self.graph, operation)


@dataclass(frozen=True)
class _Call:
    """An operation, with its arguments as they were before it ran."""

    func: Any
    name: str
    label: str
    tree: Any
    leaves: list[Any]

    def run(self, places: list[int], operands: Sequence[Array]) -> list[Array]:
        leaves = list(self.leaves)
        for place, operand in zip(places, operands, strict=True):
            double = operand.astype(float if operand.dtype.kind == "f" else operand.dtype)
            leaves[place] = (
                torch.tensor(double) if torch.is_tensor(leaves[place]) else double.item()
            )
        args, kwargs = pytree.tree_unflatten(leaves, self.tree)
        return [one.numpy() for one in pytree.tree_leaves(self.func(*args, **kwargs))]
