"""The start of a graph: the engine's inputs, and the forms in which a source may take them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from qflint import _core, _layouts
from qflint._errors import InputError
from qflint._layouts import Array, Group
from qflint._spaces import Spaces
from qflint._weights.convert import layers
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.graph import Graph, Node
from qflint._weights.statistics import Statistics

Form: TypeAlias = Literal["own", "flat", "channels_first", "channels_last"]


@dataclass(frozen=True)
class Part:
    """A stack of frames as the engine stores it: planes x height x width x channels."""

    stored: Affine
    shape: tuple[int, ...]  # As the environment gives it, after the stack's axis if there is one.

    def form(self, form: Form) -> Affine:
        _, height, width, _ = self.stored.shape
        if form == "channels_first":
            return self.stored.transpose(0, 3, 1, 2).reshape(-1, height, width)
        if form == "channels_last":
            return self.stored.transpose(1, 2, 0, 3).reshape(height, width, -1)
        fits = form == "own" and math.prod(self.shape) == self.stored.size
        return self.stored.reshape(*(self.shape if fits else (-1,)))


class Observation:
    """A new graph and its inputs. With `apart`, each part of a Dict of floats is its own input."""

    def __init__(
        self, spaces: Spaces, frames: Mapping[str, Any] | None, *, apart: bool = False
    ) -> None:
        self.spaces, self.graph = spaces, Graph()
        self.settings: dict[str, Any] = {"frames": dict(frames or {}), "network": {}}
        self.normalisation: Array | None = None
        tables = spaces.for_engine()
        if apart:
            self.settings["network"]["inputs"] = [p["name"] for p in tables["observation"]["parts"]]
        self.inputs: list[Node] = []
        for name, shape, is_image, of_bytes in _core.input_ports(tables, self.settings):
            planes, height, width, channels = shape
            own = (planes * channels, height, width) if is_image else (math.prod(shape),)
            node = Node("input", [], own, port=name, channels=channels, of_bytes=of_bytes)
            self.inputs.append(self.graph.add(node))
        self.stack = int(np.ravel(self.settings["frames"].get("stack", 1))[0])
        self.has_parts = self.inputs[0].port != "observation"

    def _part(self, node: Node, shape: Any, byte_scale: float) -> Part:
        size = node.shape[1:] if node.is_image else (1, node.size)
        stored = node.output().reshape(-1, node.channels, *size).transpose(0, 2, 3, 1)
        stored = stored * (255 * byte_scale) if node.of_bytes else stored
        return Part(stored, (*[self.stack] * (self.stack > 1), *shape))

    def whole(self, byte_scale: float = 1) -> Part:
        if self.has_parts:
            raise InputError(
                "observations of several images, vectors or texts need a source that says how "
                "it joins them: a module, or an ONNX model"
            )
        return self._part(self.inputs[0], self.spaces.observation.shape, byte_scale)

    def parts(self, byte_scale: float = 1) -> dict[str, Part]:
        """Those of a Dict or a Tuple, by name. For any other space, there are none."""
        described = self.spaces.for_engine()["observation"]["parts"]
        if self.has_parts:
            return {
                part["name"]: self._part(node, part["shape"], byte_scale)
                for part, node in zip(described, self.inputs, strict=True)
            }
        if not described and isinstance(self.spaces.observation_layout, Group):
            return {
                _layouts.named_leaves(self.spaces.observation_layout)[0][0]: self.whole(byte_scale)
            }
        rows = self.whole().stored.reshape(self.stack, -1)
        return {
            part["name"]: Part(
                rows[:, None, part["start"] : part["start"] + math.prod(part["shape"]), None],
                (*[self.stack] * (self.stack > 1), *part["shape"]),
            )
            for part in described
        }

    def vectors(self) -> list[Node]:
        """The inputs that the engine's normaliser would apply to."""
        return [n for n in self.inputs if not (n.of_bytes or (n.is_image and self.has_parts))]

    def normalise(
        self, given: dict[str, Affine], statistics: Mapping[str, Statistics], *, running: bool
    ) -> dict[str, Affine]:
        """Applies observation normalisation to a source's inputs.

        With `running`, the statistics go into the engine's normaliser if they can, so that an agent
        goes on updating them. Otherwise they become a fixed layer.
        """
        if not statistics:
            return given
        for name, own in statistics.items():
            if name not in given or own.mean.size != given[name].size:
                sizes = {key: x.size for key, x in given.items()}
                raise InputError(
                    f"`normalise` has {own.mean.size} values{name and f' for {name!r}'}, but the "
                    f"network sees {sizes.get('', sizes)}. Statistics from before frames were "
                    "stacked are not supported"
                )
        row = Affine.join(list(given.values()))
        idle = {name: Statistics(np.zeros(x.size), np.ones(x.size)) for name, x in given.items()}
        each = [statistics.get(name, idle[name]) for name in given]
        mean = np.concatenate([own.mean.ravel() for own in each])
        scale = np.concatenate([own.scale.ravel() for own in each])
        limit = np.concatenate([np.full(own.mean.size, own.limit) for own in each])

        vectors = self.vectors()
        is_vector = np.isin(row.slots[:, 0], [s for v in vectors for s in v.output().slots.ravel()])
        named = np.concatenate([np.full(x.size, name in statistics) for name, x in given.items()])
        limits = set(limit[named | is_vector])
        if running and len(limits) == 1 and is_vector[named].all():
            self.normalisation = np.repeat([[0.0], [1.0]], sum(v.size for v in vectors), axis=1)
            columns = self.graph.columns(vectors, row.slots[is_vector, 0])
            self.normalisation[:, columns] = mean[is_vector], scale[is_vector]
            self.settings |= {"normalise": True, "normalise_limit": limits.pop()}
            return given

        chosen = np.flatnonzero(named | is_vector)
        z = (row[chosen] + -mean[chosen]) * scale[chosen]
        z = layers.clamp(self.graph, z, -limit[chosen], limit[chosen])
        places = np.arange(row.size)
        places[chosen] = row.size + np.arange(z.size)
        ends = np.cumsum([x.size for x in given.values()])
        pieces = zip(given.items(), np.split(places, ends[:-1]), strict=True)
        return {name: Affine.join([row, z])[own.reshape(x.shape)] for (name, x), own in pieces}
