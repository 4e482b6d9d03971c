"""A policy's graph as a PyTorch module."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import torch
from torch import nn
from torch.nn import functional

from qflint import _core
from qflint._errors import InputError
from qflint._spaces import Spaces

Node: TypeAlias = dict[str, Any]

ACTIVATIONS = ("relu", "tanh", "elu", "leaky_relu", "gelu", "silu")
HEADS = ("tanh", "dueling", "factored", "expected_value")


def _module(node: Node, shapes: dict[str, Any]) -> Any:
    """Layers are made on the meta device, so that PyTorch's random generator is left alone."""
    if node["kind"] == "rescale":
        module = nn.Module()
        for name in ("mean", "scale", "low", "high"):
            module.register_buffer(name, torch.empty(shapes[f"{node['name']}.{name}"]))
        return module
    shape = shapes.get(f"{node['name']}.weight") or shapes.get(f"{node['name']}.weight_ih_l0")
    if shape is None:
        return None
    match node["kind"]:
        case "dense":
            return nn.Linear(shape[1], shape[0], device="meta")
        case "conv":
            return nn.Conv2d(shape[1], shape[0], shape[2:], tuple(node["stride"]), device="meta")
        case "layer_norm":
            return nn.LayerNorm(shape, device="meta")
        case "embedding":
            return nn.Embedding(*shape, padding_idx=0, device="meta")
        case "gru":
            return nn.GRU(shape[1], node["units"], batch_first=True, device="meta")
        case "lstm":
            return nn.LSTM(shape[1], node["units"], batch_first=True, device="meta")
    raise InputError(f"PyTorch has no module here for a layer of the kind {node['kind']}")


def _place(parent: Any, path: list[str], module: Any) -> None:
    """Makes the containers on the way: a list for numbers, and otherwise a dictionary."""
    name, *rest = path
    if rest and name not in dict(parent.named_children()):
        parent.add_module(name, nn.ModuleList() if rest[0].isdigit() else nn.ModuleDict())
    if rest:
        _place(parent.get_submodule(name), rest, module)
    else:
        parent.add_module(name, module)


def _padded(images: Any, node: Node, value: float = 0) -> Any:
    sides = node["pad"]
    return functional.pad(images, sides[2:] + sides[:2], value=value) if any(sides) else images


def _by_action(head: Any, node: Node) -> Any:
    return head.unflatten(1, (-1, node.get("atoms", 1)))


def _factored(heads: Any, node: Node) -> Any:
    heads = _by_action(heads, node)
    leading, q, *others = heads.split([node["leading"], *node["sizes"]], 1)
    for other in others:
        q = (q[:, :, None] + other[:, None, :]).flatten(1, 2)
    return torch.cat([leading, q / len(node["sizes"])], 1).flatten(1)


def _expected_values(distributions: Any, node: Node) -> Any:
    x = _by_action(distributions, node)
    if not node["categorical"]:
        return x.mean(2)
    return x.softmax(2) @ torch.linspace(node["low"], node["high"], node["atoms"]).to(x)


def _apply(node: Node, module: Any, inputs: list[Any]) -> Any:
    """Applies a node. A sequence is a pair: its features, and a mask of the non-padding tokens."""
    x = inputs[0]
    match node["kind"]:
        case "dense":
            return module(x.flatten(1))
        case "conv":
            return module(_padded(x, node))
        case "max_pool":
            return functional.max_pool2d(
                _padded(x, node, -math.inf), node["kernel"], node["stride"]
            )
        case "layer_norm":
            return module(x.movedim(1, -1)).movedim(-1, 1)
        case "rescale":
            z = (x.movedim(1, -1) - module.mean) * module.scale
            return z.clamp(module.low, module.high).movedim(-1, 1)
        case "add":
            return x + inputs[1]
        case "concat":
            return torch.cat([part.flatten(1) for part in inputs], 1)
        case "embedding":
            return module(x), (x != 0)[:, :, None]
        case "gru" | "lstm":
            return module(x[0])[0], x[1]
        case "mean_pool":
            return (x[0] * x[1]).sum(1) / x[1].sum(1).clamp(min=1)
        case "dueling":
            x = _by_action(x, node)
            return (x[:, :1] + x[:, 1:] - x[:, 1:].mean(1, keepdim=True)).flatten(1)
        case "expected_value":
            return _expected_values(x, node)
        case "factored":
            return _factored(x, node)
        case kind if kind in ACTIVATIONS:
            return getattr(functional, kind)(x)
    raise InputError(f"PyTorch has no operation here for a layer of the kind {node['kind']}")


def _step(module: Any, x: Any, state: list[Any]) -> list[Any]:
    """The next h, and an LSTM's c. It pops the current ones from `state`, unless that is empty."""
    is_lstm = isinstance(module, nn.LSTM)
    own = tuple(state.pop(0)[None].contiguous() for _ in range(1 + is_lstm)) if state else None
    _, after = module(x.flatten(1)[:, None], own[0] if own and not is_lstm else own)
    return [one[0] for one in (after if is_lstm else [after])]


class PolicyModule(nn.Module):  # type: ignore[misc]
    """A policy as a module, whose `state_dict()` has the names and layouts of the policy file.

    A recurrent one takes a hidden state, or None at an episode's start, and returns (output, next
    state). The state is batch x `state_size`: each layer's h and an LSTM's c, as in an ONNX export.
    """

    def __init__(self, policy: _core.Policy, spaces: Spaces) -> None:
        super().__init__()
        settings = policy.settings()
        if "groups" in settings:
            raise InputError("this team's agents share actors: convert each `policy.actor(agent)`")
        self._space, self._action = spaces.observation, spaces.action
        self._stack = settings["frames"]["stack"]
        self._limit: Any = settings.get("normalise_limit")
        graph = policy.graph()
        self._nodes = {node["name"]: node for node in graph["nodes"]}
        self._outputs = graph["outputs"]
        self._memories = {
            name: [node["units"]] * (1 + (node["kind"] == "lstm"))
            for name, node in self._nodes.items()
            if node["kind"] in ("gru", "lstm") and not self._reads_words(node)
        }
        self.state_size = sum(map(sum, self._memories.values()))
        tensors = {name: torch.from_numpy(array) for name, array in policy.tensors().items()}
        shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
        self._weighted = set()
        for name, node in self._nodes.items():
            if (module := _module(node, shapes)) is not None:
                _place(self, name.split("."), module)
                self._weighted.add(name)
        self.register_buffer("normalisation", tensors.get("normalisation"))
        self.register_buffer("log_std", tensors.get("log_std"))
        for bound in ("low", "high"):
            self.register_buffer(bound, torch.tensor(getattr(self._action, bound)), False)
        self.load_state_dict(tensors, assign=True)

    def tokenise(self, texts: Sequence[str], part: str | None = None) -> Any:
        """Each text's token ids, padded with zeros. `part` selects among several text parts."""
        space = self._space
        for one in space.parts:
            if one.type == "text" and part in (None, one.name):
                space = replace(space, shape=one.shape, type="text", parts=())
                break
        tables = Spaces(space, self._action).for_engine()
        return torch.from_numpy(_core.tokenise(tables, list(texts))).long()

    def forward(self, inputs: Any, state: Any = None) -> Any:
        head, after = self._layers(inputs, state)
        return (self.finish(head), torch.cat(after, 1)) if after else self.finish(head)

    def head(self, inputs: Any, state: Any = None) -> Any:
        """The last layer's output, before `finish`."""
        return self._layers(inputs, state)[0]

    def _layers(self, inputs: Any, state: Any) -> tuple[Any, list[Any]]:
        """The last layer's output, and the pieces of the next hidden state."""
        widths = [width for own in self._memories.values() for width in own]
        before, after = [] if state is None else list(state.split(widths, 1)), []
        values = self._named(inputs)
        ends = [self._head_of(output) for output in self._outputs]
        heads = {name for chain in ends for name in chain[1:]}
        for name, node in self._nodes.items():
            if name in self._memories:
                pieces = _step(self.get_submodule(name), values[node["inputs"][0]], before)
                values[name] = pieces[0]
                after += pieces
            elif node["inputs"] and name not in heads:
                module = self.get_submodule(name) if name in self._weighted else None
                values[name] = _apply(node, module, [values[one] for one in node["inputs"]])
        return torch.cat([values[chain[0]] for chain in ends], 1), after

    def _reads_words(self, node: Node) -> bool:
        if node["kind"] in ("embedding", "mean_pool", "input"):
            return bool(node["kind"] == "embedding")
        return self._reads_words(self._nodes[node["inputs"][0]])

    def finish(self, head: Any) -> Any:
        """Turns the output of `head` into Q-values or actions."""
        shares = head.split(list(self._action.agents), 1) if self._action.agents else [head]
        outputs = []
        for output, share in zip(self._outputs, shares, strict=True):
            outputs.append(share)
            for name in self._head_of(output)[1:]:
                outputs[-1] = _apply(self._nodes[name], None, [outputs[-1]])
        result = torch.cat(outputs, 1)
        if not len(self.low):
            return result
        return self.low + (result.clamp(-1, 1) + 1) * (self.high - self.low) / 2

    def _head_of(self, output: str) -> list[str]:
        """The last layer before an output, and then what is done to its values."""
        node = self._nodes[output]
        return [*self._head_of(node["inputs"][0]), output] if node["kind"] in HEADS else [output]

    def _named(self, inputs: Any) -> dict[str, Any]:
        """The graph's inputs, by their names."""
        if not self._space.parts:
            whole = self._normalised(inputs, 0)
            if len(self._space.agents) < 2:
                return {"observation": whole}
            shares = whole.flatten(1).split(list(self._space.agents), 1)
            return {f"actors.{i}.observation": share for i, share in enumerate(shares)}
        if not isinstance(inputs, Mapping):
            raise InputError(f"expected a dictionary of parts, not {type(inputs).__name__}")
        named, start = {}, 0
        for part in self._space.parts:
            value = inputs[part.name]
            if part.type != "text" and len(part.shape) < (2 if part.type == "uint8" else 3):
                value = value.flatten(1)
            if part.type == "float32" and len(part.shape) < 3:
                value = self._normalised(value, start)
                start += self._stack * math.prod(part.shape)
            named[f"observation.{part.name}"] = value
        return named

    def _normalised(self, values: Any, start: int) -> Any:
        if self.normalisation is None:
            return values
        mean, scale = self.normalisation[:, start : start + values[0].numel()]
        rows = ((values.flatten(1) - mean) * scale).clamp(-self._limit, self._limit)
        return rows.view_as(values)
