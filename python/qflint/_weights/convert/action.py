"""The end of a graph: from a source's outputs to the engine's Q-values, or its actions."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qflint._engine_spaces import ActionSpace
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights.convert import formulas, layers
from qflint._weights.convert.affine import Affine, UnsupportedError
from qflint._weights.convert.formulas import Choice, Opaque, Value
from qflint._weights.convert.graph import Graph, Node
from qflint._weights.convert.hints import ActionScaling, Hints


@dataclass(frozen=True)
class Ending:
    """A graph's output node.

    `expected` maps the source's outputs to the Q-values or actions that the policy should give.
    """

    node: Node
    expected: Callable[[Sequence[Array]], Array]


@dataclass(frozen=True)
class Head:
    """The outputs that form a head. `order` lists their indices in the engine's order."""

    order: list[int]
    dueling: bool = False
    factored: bool = False

    def join(self, rows: Array, action: ActionSpace) -> Array:
        """The Q-values, as the engine computes them."""
        value, q = rows[:, : int(self.dueling)], rows[:, int(self.dueling) :]
        if self.factored:
            first, *others = np.split(q, np.cumsum(action.factors)[:-1], 1)
            for other in others:
                first = (first[:, :, None] + other[:, None, :]).reshape(len(rows), -1)
            q = first / len(action.factors)
        return value + q - q.mean(1, keepdims=True) if self.dueling else q

    def add(self, graph: Graph, parts: Sequence[Affine], action: ActionSpace) -> Node:
        row = Affine.join(parts)
        nodes = graph.read_by(row)
        if all((node.kind, node.inputs) == ("dense", nodes[0].inputs) for node in nodes):
            node = graph.compute(row)
        elif len(parts) > 1:
            node = graph.concat([graph.vector(part) for part in parts])
        else:
            node = graph.vector(row)
        if self.factored:
            settings = {"sizes": list(action.factors), "leading": int(self.dueling)}
            node = graph.add(Node("factored", [node], (self.dueling + action.count,), {}, settings))
        return graph.add(Node("dueling", [node], (action.count,))) if self.dueling else node


def head_of(
    widths: Sequence[int], action: ActionSpace, dueling: bool | None, factored: bool | None
) -> Head | None:
    """The head that outputs of these widths form, if any. Heads fused in one layer need a hint."""
    for is_dueling, is_factored in itertools.product(
        (False, True)[: 1 + bool(action.count)], repeat=2
    ):
        wanted = dueling in (None, is_dueling) and factored in (None, is_factored)
        if (action.count and not wanted) or (is_factored and not action.factors):
            continue
        parts = list(action.factors) if is_factored else [action.count or len(action.low)]
        # One layer of an odd width is more likely another task's than several heads in one.
        fused = [sum(parts)] if factored or not is_factored else parts
        options = [[1] * is_dueling + parts, [1] * is_dueling + fused]
        if dueling and action.count and len(fused) == 1:
            options.append([1 + fused[0]])
        for option in options:
            if sorted(option) == sorted(widths):
                rest = list(range(len(widths)))
                order = [rest.pop([widths[i] for i in rest].index(width)) for width in option]
                return Head(order, is_dueling, is_factored)
    return None


def _heads(widths: Sequence[int], action: ActionSpace, hints: Hints) -> list[Head]:
    """The possible heads, the simplest first."""
    kinds = [[hint] + [True] * (hint is None) for hint in (hints.dueling, hints.factored)]
    return [head for kind in itertools.product(*kinds) if (head := head_of(widths, action, *kind))]


def _values(graph: Graph, q: Affine, action: ActionSpace) -> Node:
    """The Q-value node. Dueling or factored heads in q stay apart, to train as in the source."""
    nodes = graph.read_by(q)
    for head in _heads([node.size for node in nodes], action, Hints()) if q.terms > 1 else []:
        ordered = [nodes[i] for i in head.order]
        joining = head.join(np.eye(sum(node.size for node in nodes)), action).T
        if np.allclose(graph.matrix(q, ordered), joining, 0, 1e-7) and not q.offset.any():
            return head.add(graph, [node.output() for node in ordered], action)
    return Head([0]).add(graph, [q], action)


def _row(graph: Graph, output: Value) -> Affine:
    output = formulas.resolved(graph, output)
    if isinstance(output, Affine):
        return output.example().reshape(-1)
    if isinstance(output, Choice):
        raise UnsupportedError("its output is an argmax, but the actions are real values")
    constant = "its output does not depend on the observation"
    raise UnsupportedError(output.cause if isinstance(output, Opaque) else constant)


def _from_argmax(graph: Graph, choice: Choice, index: int, action: ActionSpace) -> Ending:
    sizes = [row.size for row in choice.scores]
    if sizes == [action.count]:
        node = _values(graph, choice.scores[0].reshape(-1), action)
    elif sizes == list(action.factors):
        node = Head([], factored=True).add(graph, choice.scores, action)
    else:
        raise InputError(f"it chooses among {sizes}, but there are {action.count} actions")
    return Ending(node, lambda rows: np.ravel_multi_index(tuple(rows[index].T.astype(int)), sizes))


def _from_heads(graph: Graph, outputs: dict[int, Value], head: Head, action: ActionSpace) -> Ending:
    logits = [formulas.logits_of(output) for output in outputs.values()]
    parts = [_row(graph, x or y) for x, y in zip(logits, outputs.values(), strict=True)]
    joined = head.dueling or head.factored
    node = head.add(graph, parts, action) if joined else _values(graph, parts[0], action)

    def expected(rows: Sequence[Array]) -> Array:
        values = head.join(np.concatenate([rows[i] for i in outputs], 1), action)
        return np.asarray(values.argmax(1)) if any(logits) else values

    return Ending(node, expected)


def _first_of(graph: Graph, fitting: list[int]) -> int:
    if len(fitting) > 1:
        message = f"the outputs {fitting} all have the action's size, and the first was taken"
        graph.warnings.append(("import_output", f"{message}. `output` says which is the action"))
    return fitting[0]


def _choices(
    graph: Graph,
    outputs: dict[int, Value],
    widths: Sequence[int],
    action: ActionSpace,
    hints: Hints,
) -> Ending:
    for index, output in outputs.items():
        if isinstance(output, Choice):
            return _from_argmax(graph, output, index, action)
    heads = _heads([widths[i] for i in outputs], action, hints)
    if head := next((one for one in heads if one.order == sorted(one.order)), None):
        if len(outputs) == 1 and head.dueling and hints.dueling is None:
            message = "its output was taken for V and then the advantages. `dueling` says if it is"
            graph.warnings.append(("import_output", message))
        if len(outputs) == 1 and hints.factored is None and sum(action.factors) == action.count:
            message = "its output was taken for a value of each combination, not of each factor"
            graph.warnings.append(("import_output", f"{message}. `factored` says which it is"))
        return _from_heads(graph, outputs, head, action)
    alone = {i: _heads([widths[i]], action, Hints(dueling=False)) for i in outputs}
    if fitting := [i for i in outputs if alone[i]]:
        index = _first_of(graph, fitting)
        return _from_heads(graph, {index: outputs[index]}, alone[index][0], action)
    for output in outputs.values():
        _row(graph, output)
    raise InputError(
        f"its outputs have {list(widths)} values, but there are {action.count} actions"
    )


def _scaling_of(graph: Graph, y: Affine, action: ActionSpace, hints: Hints) -> ActionScaling:
    if hints.action_scaling:
        return hints.action_scaling
    squashed = all(node.kind == "tanh" for node in graph.read_by(y))
    if hints.squashes_means and all(node.kind == "dense" for node in graph.read_by(y)):
        message = (
            "it has a head for the deviation, as SAC's actor has, so a tanh was put on its mean"
        )
        graph.warnings.append(
            ("import_output", f"{message}. `action_scaling` says if that is right")
        )
        return "tanh"
    if not squashed or y.terms > 1 or not np.allclose(y.weights, 1) or not np.allclose(y.offset, 0):
        return "none"
    if hints.tanh_spans_bounds or (set(action.low), set(action.high)) == ({-1}, {1}):
        return "bounds"
    raise InputError(
        "it ends in a tanh, and the action's bounds are not -1 and 1. Give `action_scaling`: "
        "'bounds' if the tanh spans them, or 'none' if its outputs are the actions as they are"
    )


def _reals(graph: Graph, output: Value, index: int, action: ActionSpace, hints: Hints) -> Ending:
    """The ending for continuous actions. The engine maps [-1, 1] to their bounds, and clips."""
    y = _row(graph, output)
    scaling = _scaling_of(graph, y, action, hints)
    low, high = np.array(action.low, float), np.array(action.high, float)
    centre, radius = (high + low) / 2, (high - low) / 2
    if scaling == "tanh":
        y = layers.activate(graph, y, "tanh")
    elif scaling == "none":
        y = (y + -centre) * (1 / np.where(radius > 0, radius, 1))
    node = graph.vector(y)
    if node.kind == "rescale":  # Limits at the bounds, or beyond them, have no effect.
        own = node.tensors
        limits = {
            "low": np.where(own["low"] < -1 + 1e-6, -np.inf, own["low"]),
            "high": np.where(own["high"] > 1 - 1e-6, np.inf, own["high"]),
        }
        node = graph.vector(graph.rescale(node.inputs[0], own | limits).output())

    def expected(rows: Sequence[Array]) -> Array:
        given = np.tanh(rows[index]) if scaling == "tanh" else rows[index]
        return np.asarray(
            np.clip(given if scaling == "none" else centre + radius * given, low, high)
        )

    return Ending(node, expected)


def ending_of(
    graph: Graph, outputs: Sequence[Value], widths: Sequence[int], action: ActionSpace, hints: Hints
) -> Ending:
    """`widths` are the sizes of the outputs for one example."""
    if hints.output is not None and hints.output not in range(len(outputs)):
        raise InputError(f"`output` is {hints.output!r}, but there are {len(outputs)} outputs")
    chosen = {i: output for i, output in enumerate(outputs) if hints.output in (None, i)}
    if action.count:
        if hints.action_scaling:
            raise InputError("`action_scaling` is for real actions, and these are choices")
        return _choices(graph, chosen, widths, action, hints)
    if not (fitting := [i for i in chosen if widths[i] == len(action.low)]):
        raise InputError(
            f"its outputs have {list(widths)} values, but an action has {len(action.low)}"
        )
    index = _first_of(graph, fitting)
    return _reals(graph, outputs[index], index, action, hints)
