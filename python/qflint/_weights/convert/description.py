"""The settings from which an agent would build a graph, so that it can go on training it."""

from typing import Any, TypeAlias

from qflint._weights.convert.formulas import ACTIVATIONS
from qflint._weights.convert.graph import Node

Layers: TypeAlias = list[dict[str, Any]]

JOIN = {"kind": "concat"}
MAX_CONVOLUTIONS, MAX_HIDDEN, MAX_LISTED, MAX_NESTING = 16, 15, 256, 4


class UnlistableError(Exception):
    """No list of layers makes this graph."""


def _chain(node: Node, start: Node | None = None, depth: int = 0) -> tuple[Layers, Node]:
    """The layers that lead to a node from `start`, or else from an input, a text or a concat."""
    found: Layers = []
    while node is not start and node.kind not in ("input", "mean_pool", "concat"):
        if node.kind == "add" and depth == MAX_NESTING:
            raise UnlistableError
        if node.kind == "add":
            inner, _ = _chain(node.inputs[1], node.inputs[0], depth + 1)
            found.append({"kind": "residual", "layers": inner})
        else:
            found.append({"kind": node.kind, **node.settings})
        node = node.inputs[0]
    if start not in (None, node):
        raise UnlistableError
    return found[::-1], node


def _count(found: Layers) -> int:
    return sum(1 + _count(layer.get("layers", [])) for layer in found)


def _short_form(encoder: Layers, trunk: Layers) -> dict[str, Any] | None:
    """The settings `convolutions` and `hidden`, if all share one activation and layer norm."""
    kinds = [layer["kind"] for layer in encoder + trunk]
    convolutions = [layer for layer in encoder if layer["kind"] == "conv"]
    hidden = [layer["units"] for layer in trunk if layer["kind"] == "dense"]
    activation = next((kind for kind in kinds if kind in ACTIVATIONS), "identity")
    after = ["layer_norm"] * ("layer_norm" in kinds) + [activation] * (activation != "identity")
    if (
        kinds != ["conv", *after] * len(convolutions) + ["dense", *after] * len(hidden)
        or len(convolutions) > MAX_CONVOLUTIONS
        or len(hidden) > MAX_HIDDEN
    ):
        return None
    plain = [{key: own[key] for key in own if key != "kind"} for own in convolutions]
    body = {"activation": activation, "layer_norm": "layer_norm" in kinds} if kinds else {}
    return {"convolutions": plain, "hidden": hidden} | body


def _body(last: Node) -> dict[str, Any]:
    trunk, start = _chain(last)
    starts = [_chain(part) for part in start.inputs] if start.kind == "concat" else [([], start)]
    encoders = [found for found, first in starts if first.is_image]
    if start.is_image:
        dense = next((i for i, own in enumerate(trunk) if own["kind"] == "dense"), len(trunk))
        encoders, trunk = [trunk[:dense]], trunk[dense:]
    if any(found != encoders[0] for found in encoders) or any(
        first.kind == "concat" or (found and not first.is_image) for found, first in starts
    ):
        raise UnlistableError
    encoder = encoders[0] if encoders else []
    if _count(encoder + trunk) >= MAX_LISTED:
        raise UnlistableError
    body = _short_form(encoder, trunk) or {"layers": encoder + [JOIN] * bool(encoder) + trunk}
    if start.kind == "mean_pool":
        lstm = start.inputs[0]
        body |= {"lstm": lstm.size, "embedding": lstm.inputs[0].size}
    return body


def _streams(join: Node) -> tuple[Node, dict[str, Any]]:
    """The node where a dueling head's two streams fork, and their settings."""
    fork = join.inputs[0]
    for _ in range(2):  # Back to its head's input, and then to its hidden layer's.
        while fork.inputs and fork.kind != "dense":
            fork = fork.inputs[0]
        fork = fork.inputs[0] if fork.inputs else fork
    forms = [_short_form([], _chain(stream, fork)[0][:-1]) for stream in join.inputs]
    if len(forms) != 2 or forms[0] != forms[1] or not forms[0] or len(forms[0]["hidden"]) != 1:
        raise UnlistableError
    own = {key: forms[0][key] for key in ("activation", "layer_norm")}
    return fork, own | {"dueling_hidden": forms[0]["hidden"][0]}


def network_settings(output: Node) -> dict[str, Any]:
    """The `network` settings of a graph, or only its head's if no settings can build it."""
    head: dict[str, Any] = {"dueling": False, "factored": False}
    if output.kind == "expected_value":
        head |= {"distribution": "categorical", "atoms": output.settings["atoms"]}
        head |= {"value_min": output.settings["low"], "value_max": output.settings["high"]}
    while output.inputs and output.kind not in ("dense", "concat"):
        head |= {output.kind: True} if output.kind in head else {}
        output = output.inputs[0]
    try:
        if output.kind == "concat" and head["dueling"]:
            fork, streams = _streams(output)
            return head | streams | _body(fork)
        return head | (_body(output.inputs[0]) if output.kind == "dense" else {"hidden": []})
    except UnlistableError:
        return head | {"hidden": []}
