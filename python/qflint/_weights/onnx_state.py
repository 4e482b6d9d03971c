"""Finds the inputs of an ONNX model that are its hidden state, and the outputs fed back to them."""

from collections.abc import Collection, Mapping
from typing import Any

from qflint._errors import InputError

Shapes = Mapping[str, tuple[int, ...]]


def gated_inputs(
    graph: Any, inputs: Collection[str], moves: Collection[str]
) -> tuple[set[str], set[str]]:
    """The inputs that are a GRU's or an LSTM's initial state, and those that a gate multiplies."""
    origins = {name: {name} for name in inputs}
    gates: dict[str, str] = {}  # Maps each gate's output to its input.
    initial: set[str] = set()
    gated: set[str] = set()
    for node in graph.node:
        read = [origins.get(name, set()) for name in node.input]
        if node.op_type in moves:
            origins |= dict.fromkeys(node.output, set().union(*read))
        elif node.op_type in ("Sigmoid", "Tanh"):
            gates |= dict(zip(node.output, node.input, strict=False))
        elif node.op_type in ("GRU", "LSTM"):
            initial = initial.union(*read[5:7])
        elif node.op_type in ("Mul", "Sub") and any(
            name in gates and not origins.get(gates[name]) for name in node.input
        ):
            gated = gated.union(*read)
    return initial, gated


def paired(inputs: Shapes, outputs: Shapes, initial: set[str], gated: set[str]) -> dict[str, str]:
    """Maps each state input to its output. Those of the same shape are paired in order."""
    pairs: dict[str, str] = {}
    for shape in dict.fromkeys(inputs[name] for name in inputs if name in initial | gated):
        alike = [name for name in inputs if inputs[name] == shape]
        made = [name for name in outputs if outputs[name] == shape]
        if not initial.isdisjoint(alike):
            own = [name for name in alike if name in initial]
        else:  # An LSTM that is spelt out has an h beside each c, and no gate multiplies that.
            count = len(gated.intersection(alike))
            spare = min(count, len(made) - count, len(inputs) - len(pairs) - count - 1)
            others = [name for name in alike if name not in gated][::-1][: max(spare, 0)]
            own = [name for name in alike if name in gated or name in others] if spare >= 0 else []
        if len(made) < len(own):
            raise InputError(
                f"the state {own} is not fed back: each such input needs an output of its shape"
            )
        pairs |= zip(own, made[len(made) - len(own) :], strict=True)
    if len(pairs) in (len(inputs), len(outputs)):
        raise InputError(f"the model has no observation, or no action, beside its state {[*pairs]}")
    return pairs
