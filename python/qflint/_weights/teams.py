"""A team is imported one actor at a time."""

from typing import Any

from qflint import _core
from qflint._errors import InputError
from qflint._policy import Policy
from qflint._spaces import Spaces


def agents_of(source: Any, spaces: Spaces) -> list[tuple[Any, Spaces]]:
    """Each network to be read, with its own spaces."""
    count = len(spaces.action.agents)
    if count < 2 and not isinstance(source, list | tuple):
        return [(source, spaces)]
    if not isinstance(source, list | tuple) or len(source) != max(count, 1):
        raise InputError(f"expected a list of {max(count, 1)} networks, one for each agent")
    return [(own, spaces.of_agent(i) if count > 1 else spaces) for i, own in enumerate(source)]


def join(actors: list[Policy], spaces: Spaces) -> Policy:
    if len(actors) == 1:
        return actors[0]
    if any(actor.settings["normalise"] for actor in actors):
        raise InputError("a team's actors cannot be imported with a normaliser outside them")
    graph: dict[str, list[Any]] = {"nodes": [], "outputs": []}
    tensors: dict[str, Any] = {}
    for i, actor in enumerate(actors):
        scope, own = f"actors.{i}.", actor._engine.graph()
        for node in own["nodes"]:
            inputs = [scope + name for name in node["inputs"]]
            graph["nodes"].append(node | {"name": scope + node["name"], "inputs": inputs})
        graph["outputs"] += [scope + name for name in own["outputs"]]
        tensors |= {scope + name: v for name, v in actor.weights().items() if name != "log_std"}
    settings = actors[0].settings | {"stochastic": False}
    return Policy._of(
        _core.Policy.from_tensors(spaces.for_engine(), settings, tensors, graph), spaces
    )
