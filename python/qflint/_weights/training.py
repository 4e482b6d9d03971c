"""Adapts an imported policy so that an agent can go on training it."""

from qflint import _core
from qflint._policy import Policy
from qflint._warnings import Warner


def without_last_clamp(policy: Policy) -> Policy:
    """Removes a final clamp, like gSDE's on its mean. Agents have none: it stops the gradient."""
    graph, tensors = policy._engine.graph(), policy.weights()
    nodes = graph["nodes"]
    place = len(nodes) - 1 - (nodes[-1]["kind"] == "tanh")
    name, (source, *_) = nodes[place]["name"], nodes[place]["inputs"] or [""]
    if nodes[place]["kind"] != "rescale" or policy.action_space.count or len(graph["outputs"]) > 1:
        return policy
    mean, scale, _, _ = (tensors.pop(f"{name}.{key}") for key in ("mean", "scale", "low", "high"))
    if mean.any() or (scale != 1).any():
        return policy
    if nodes.pop(place)["name"] in graph["outputs"]:
        graph["outputs"] = [source]
    else:
        nodes[-1]["inputs"] = [source]
    message = (
        "the policy clamps its last layer and the agent does not, so its actions can go further"
    )
    Warner()([("import_clamp", message)])
    spaces = policy._spaces
    settings = policy.settings | {"int8": False}
    return Policy._of(
        _core.Policy.from_tensors(spaces.for_engine(), settings, tensors, graph), spaces
    )
