"""Converts a runnable source: re-runs it on `Affine` tensors, and then compares the two."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights.convert.action import ending_of
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly, forward_order
from qflint._weights.convert.comparison import Source, compare
from qflint._weights.convert.formulas import Value
from qflint._weights.convert.graph import Graph
from qflint._weights.convert.hints import Hints
from qflint._weights.convert.memory import close_loops
from qflint._weights.convert.observation import Observation

# A network that scales its own uint8 inputs brings them to about 4 at most. Others reach 255.
SCALED_BYTES = 32


class DoesNotRunError(InputError):
    """The source does not accept input of this form."""


@dataclass(frozen=True)
class Call:
    """One way to call a source. `replay` gives its outputs, and their widths for one example."""

    inputs: Callable[[Observation, float], dict[str, Affine]]  # Its float is the byte scale.
    replay: Callable[[Graph, dict[str, Affine]], tuple[Sequence[Value], Sequence[int]]]
    run: Source
    apart: bool = False
    takes_bytes: bool = False


def _convert(call: Call, spaces: Spaces, space: Any, hints: Hints, byte_scale: float = 1) -> Policy:
    observation = Observation(spaces, hints.frames, apart=call.apart)
    given, graph = call.inputs(observation, byte_scale), observation.graph
    seen = observation.normalise(given, hints.statistics, running=not spaces.action.count)
    ending = ending_of(graph, *call.replay(graph, seen), spaces.action, hints)
    close_loops(graph, forward_order(ending.node))
    raw = byte_scale == 1 != hints.byte_scale and not call.takes_bytes and not hints.statistics
    if raw and any(node.bytes_read > SCALED_BYTES for node in forward_order(ending.node)):
        if hints.byte_scale is None:
            raise InputError(
                "it takes floats for the observation's bytes, and does not scale them itself. "
                "Give `byte_scale`: 1 / 255 if they were divided first, or else 1"
            )
        return _convert(call, spaces, space, hints, hints.byte_scale)

    def run(batches: dict[str, Array]) -> Sequence[Array]:
        for name, own in hints.statistics.items():
            batches[name] = own.apply(batches[name].astype(np.float32))
        return call.run(batches)

    assembly = Assembly.of(observation, ending.node)
    compare(assembly, ending, given, run, space)
    return assembly.policy()


def convert(calls: Iterable[Call], spaces: Spaces, space: Any, hints: Hints) -> Policy:
    """Converts by the first call that works, or else raises the error of the first that runs."""
    refusals: list[InputError] = []
    for call in calls:
        try:
            return _convert(call, spaces, space, hints)
        except InputError as error:
            refusals.append(error)
    raise min(refusals, key=lambda error: isinstance(error, DoesNotRunError))
