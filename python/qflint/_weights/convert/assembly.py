"""From a finished graph to a policy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from qflint import _core
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._warnings import Warner
from qflint._weights.convert.description import network_settings
from qflint._weights.convert.graph import Node, changes_nothing
from qflint._weights.convert.observation import Observation

NO_LIMIT = 1e38


def forward_order(output: Node) -> list[Node]:
    """The nodes that lead to `output`, in the order that the engine's own networks have."""
    done: dict[Node, None] = {}
    path = [output]
    while path:
        if waiting := [node for node in path[-1].inputs if node not in done]:
            path.append(waiting[0])
        else:
            done[path.pop()] = None
    return list(done)


def _fold(output: Node) -> Node:
    """Folds a scaling, such as a BatchNorm, into the layer before it, if that feeds no other."""
    nodes = forward_order(output)
    readers = Counter(source for node in nodes for source in node.inputs)
    gone: dict[Node, Node] = {}
    for node in nodes:
        source = node.inputs[0] if node.kind == "rescale" else node
        folds = source.kind in ("dense", "conv", "layer_norm") and readers[source] == 1
        if node.kind == "rescale" and folds:
            scale, shift, own = node.tensors["weight"], node.tensors["bias"], source.tensors
            source.tensors = {
                "weight": (own["weight"].T * scale).T,
                "bias": own["bias"] * scale + shift,
            }
            node.tensors = node.tensors | {"weight": np.ones_like(scale), "bias": 0 * shift}
            gone |= {node: source} if changes_nothing(node.tensors) else {}
        node.inputs = [gone.get(one, one) for one in node.inputs]
    return gone.get(output, output)


def _as_stored(node: Node) -> dict[str, Array]:
    """The engine's `rescale` is clamp((x - mean) * scale). A constant is stored as equal limits."""
    if node.kind != "rescale":
        return node.tensors
    weight, bias, low, high = (node.tensors[name] for name in ("weight", "bias", "low", "high"))
    fixed = np.abs(weight) <= 1e-30 * np.abs(bias)
    low, high = (np.where(fixed, bias.clip(low, high), end) for end in (low, high))
    mean = np.where(fixed, 0, -bias / np.where(fixed, 1, weight))
    limits = {"low": low.clip(-NO_LIMIT, NO_LIMIT), "high": high.clip(-NO_LIMIT, NO_LIMIT)}
    return {"mean": mean, "scale": weight} | limits


@dataclass(frozen=True)
class Assembly:
    """All that the engine needs, besides the spaces."""

    observation: Observation
    nodes: list[Node]
    settings: dict[str, Any]
    tensors: dict[str, Array]
    graph: dict[str, Any]

    @staticmethod
    def of(
        observation: Observation, output: Node, *, stochastic: bool = False, log_std: Any = None
    ) -> "Assembly":
        """`log_std` is in the units of the actions."""
        nodes = forward_order(_fold(output))
        counts: Counter[str] = Counter()
        tensors: dict[str, Array] = {}
        names, described = {}, []
        for node in nodes:
            stem = "layers" if node.tensors else node.kind
            name = names[node] = node.port or f"{stem}.{counts[stem]}"
            counts[stem] += 1
            inputs = [names[source] for source in node.inputs]
            described.append({"name": name, "kind": node.kind, "inputs": inputs, **node.settings})
            tensors |= {f"{name}.{key}": values for key, values in _as_stored(node).items()}

        network = observation.settings["network"] | network_settings(nodes[-1])
        seen = [node.port.removeprefix("observation.") for node in nodes if node.port]
        if observation.normalisation is not None:
            tensors["normalisation"] = observation.normalisation
        elif len(seen) < len(observation.inputs):
            network["inputs"] = seen
        if log_std is not None:
            action = observation.spaces.action
            radius = np.subtract(action.high, action.low) / 2
            tensors["log_std"] = np.ravel(log_std) - np.log(np.where(radius > 0, radius, 1))
        settings = observation.settings | {"network": network, "stochastic": stochastic}
        with np.errstate(over="ignore"):  # The engine refuses a non-finite tensor, by name.
            tensors = {name: np.asarray(values, np.float32) for name, values in tensors.items()}
        graph = {"nodes": described, "outputs": [names[nodes[-1]]]}
        return Assembly(observation, nodes, settings, tensors, graph)

    def policy(self) -> Policy:
        spaces = self.observation.spaces
        engine = _core.Policy.from_tensors(
            spaces.for_engine(), self.settings, self.tensors, self.graph
        )
        Warner()(self.observation.graph.warnings)
        return Policy._of(engine, spaces)
