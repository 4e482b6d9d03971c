"""Regenerates the graph fixtures of tests/fixtures/torch, from networks written out in PyTorch.

    python tests/oracles/torch_graphs.py

Each has a network's settings, its tensors under the names that a policy file has, its `inputs` as a
batch holds them, and `output.N` with `output_grad.N`. `gradient.NAME` is that of the sum of their
products, for each tensor and for a critic's `action`. All is computed in double precision.
"""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as f

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "torch"
ROWS = 19


class Tape:
    """Makes each layer as it is first called, and names it as qflint would."""

    def __init__(self):
        self.modules, self.inputs, self.scope = {}, {}, ""

    def layer(self, module):
        count = sum(name.startswith(f"{self.scope}layers.") for name in self.modules)
        self.modules[f"{self.scope}layers.{count}"] = module.double()
        return module

    def dense(self, x, units):
        return self.layer(nn.Linear(x[0].numel(), units))(x.flatten(1))

    def conv(self, x, filters, kernel, **geometry):
        return self.layer(nn.Conv2d(x.shape[1], filters, kernel, **geometry))(x)

    def norm(self, x):
        norm = nn.LayerNorm(x.shape[1])
        nn.init.uniform_(norm.weight, 0.5, 1.5)
        nn.init.uniform_(norm.bias, -0.5, 0.5)
        return self.layer(norm)(x.movedim(1, -1)).movedim(-1, 1)

    def read(self, name, words, width, units):
        tokens = torch.randint(1, words, (ROWS, 5))
        real = torch.arange(5) < torch.arange(ROWS)[:, None] % 6
        self.inputs[name] = tokens = tokens * real
        embedded = self.layer(nn.Embedding(words, width, padding_idx=0))(tokens)
        hidden = self.layer(nn.LSTM(width, units, batch_first=True))(embedded)[0]
        return (hidden * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)

    def floats(self, name, *shape):
        self.inputs[name] = torch.randn(ROWS, *shape).double().requires_grad_()
        return self.inputs[name]

    def bytes(self, name, *shape):
        self.inputs[name] = torch.randint(256, (ROWS, *shape))
        return self.inputs[name].double() / 255

    def images(self, name, stack, height, width, channels):
        """Stored with the channels of each frame last."""
        return self.bytes(name, stack, height, width, channels).movedim(-1, 2).flatten(1, 2)


def heads(tape, activation):
    act = getattr(f, activation)
    x = tape.floats("observation", 7)
    for width in (33, 18):
        x = act(tape.norm(tape.dense(x, width)))
    value = tape.dense(act(tape.norm(tape.dense(x, 9))), 1)
    verbs, objects = tape.dense(act(tape.norm(tape.dense(x, 9))), 5).split([2, 3], 1)
    advantages = (verbs[:, :, None] + objects[:, None, :]).flatten(1) / 2
    network = {"hidden": [33, 18], "activation": activation, "layer_norm": True, "factored": True}
    return [value + advantages - advantages.mean(1, keepdim=True)], {
        "observation": {"shape": [7]},
        "action": {"count": 6, "factors": [2, 3]},
        "network": network | {"dueling": True, "dueling_hidden": 9},
    }


def plain(tape, activation):
    act = getattr(f, activation)
    x = tape.floats("observation", 6, 5, 2).movedim(-1, 1)
    x = act(tape.conv(act(tape.conv(x, 5, 2)), 3, 2))
    return [tape.dense(act(tape.dense(act(tape.dense(x, 40)), 17)), 3)], {
        "observation": {"shape": [6, 5, 2]},
        "action": {"count": 3},
        "network": {
            "convolutions": [{"filters": 5, "kernel": 2}, {"filters": 3, "kernel": 2}],
            "hidden": [40, 17],
            "activation": activation,
        },
    }


def kinds(*names):
    return [{"kind": name} if isinstance(name, str) else name for name in names]


def conv(filters, kernel=3, **geometry):
    return {"kind": "conv", "filters": filters, "kernel": kernel, **geometry}


def dense(units):
    return {"kind": "dense", "units": units}


def residual(*layers):
    return {"kind": "residual", "layers": kinds(*layers)}


def impala(tape):
    x = tape.conv(tape.images("observation", 2, 11, 9, 3), 6, 3, padding=1)
    x = f.max_pool2d(x, 3, 2, 1)
    x = x + tape.conv(f.relu(tape.conv(f.relu(x), 4, 3, padding=1)), 6, 3, padding=1)
    x = f.elu(tape.norm(x))
    x = f.gelu(x + f.tanh(tape.conv(x, 6, 1)))
    x = f.relu(tape.dense(f.max_pool2d(x, 2), 20))
    x = f.leaky_relu(x + (x + tape.norm(f.silu(tape.dense(x, 20)))))
    same = {"padding": "same"}
    layers = kinds(
        conv(6, **same),
        {"kind": "max_pool", "kernel": 3, "stride": 2, "pad": 1},
        residual("relu", conv(4, **same), "relu", conv(6, **same)),
        *("layer_norm", "elu", residual(conv(6, 1), "tanh"), "gelu", "max_pool"),
        *(dense(20), "relu", residual(residual(dense(20), "silu", "layer_norm")), "leaky_relu"),
    )
    return [tape.dense(x, 4)], {
        "observation": {"shape": [11, 9, 3], "type": "uint8"},
        "action": {"count": 4},
        "frames": {"stack": 2},
        "network": {"layers": layers},
    }


def straight_on_pixels(tape):
    x = tape.images("observation", 2, 6, 7, 2)
    x = f.max_pool2d(x + tape.conv(x, 4, 1), (2, 3), 1)
    return [tape.dense(tape.norm(x.flatten(1)), 2)], {
        "observation": {"shape": [2, 6, 7, 2], "type": "uint8"},
        "action": {"count": 2},
        "network": {
            "layers": kinds(
                residual(conv(4, 1)),
                {"kind": "max_pool", "kernel": [2, 3], "stride": 1},
                *("concat", "layer_norm"),
            )
        },
    }


def twins(tape, joined, layer):
    outputs = []
    for member in range(2):
        tape.scope = f"critics.{member}."
        outputs.append(tape.dense(layer(torch.cat([x.flatten(1) for x in joined], 1)), 1))
    return outputs


PARTS = [
    {"name": "speed", "shape": [3]},
    {"name": "view", "shape": [7, 6, 3], "type": "uint8"},
    {"name": "order", "shape": [5], "type": "text"},
    {"name": "keys", "shape": [5], "type": "uint8"},
    {"name": "joints", "shape": [2, 2]},
]
OF_PARTS = {
    "observation": {"type": "parts", "parts": PARTS, "vocabulary": "a b c d"},
    "action": {"low": [-1, -1], "high": [1, 1]},
    "frames": {"stack": 2},
}


def critics_of_parts(tape):
    speed = tape.floats("observation.speed", 2, 3)
    tape.scope = "encoders.0."
    view = f.relu(tape.norm(tape.conv(tape.images("observation.view", 2, 7, 6, 3), 4, 3)))
    tape.scope = "encoders.1."
    order = tape.read("observation.order", 6, 3, 7)
    keys, joints = tape.bytes("observation.keys", 2, 5), tape.floats("observation.joints", 2, 4)
    joined = [speed, view, order, keys, joints, tape.floats("action", 2)]
    network = {"convolutions": [{"filters": 4}], "hidden": [12], "layer_norm": True}
    outputs = twins(tape, joined, lambda x: f.relu(tape.norm(tape.dense(x, 12))))
    return outputs, OF_PARTS | {"network": network | {"embedding": 3, "lstm": 7}}


def critics_of_one_feature(tape):
    """Only the feature wants a gradient, so each twin finds just those columns."""
    tape.scope = "encoders.0."
    view = f.tanh(tape.dense(tape.conv(tape.images("observation.view", 2, 7, 6, 3), 2, 3), 5))
    joints, action = tape.floats("observation.joints", 2, 4), tape.floats("action", 2)
    action.requires_grad_(False)
    layers = kinds(conv(2), dense(5), "tanh", "concat", dense(12), "elu")
    outputs = twins(tape, [view, joints, action], lambda x: f.elu(tape.dense(x, 12)))
    return outputs, OF_PARTS | {"network": {"layers": layers, "inputs": ["joints", "view"]}}


def write(name, build, *arguments):
    torch.manual_seed(0)
    tape = Tape()
    outputs, settings = build(tape, *arguments)
    grads = [torch.randn(output.shape).double() for output in outputs]
    torch.autograd.backward(outputs, grads)
    tensors = {f"inputs.{key}": values for key, values in tape.inputs.items()}
    for i, pair in enumerate(zip(outputs, grads, strict=True)):
        tensors[f"output.{i}"], tensors[f"output_grad.{i}"] = pair
    for stem, module in tape.modules.items():
        for key, values in module.named_parameters(stem):
            tensors[key], tensors[f"gradient.{key}"] = values, values.grad
    if "action" in tape.inputs and tape.inputs["action"].requires_grad:
        tensors["gradient.action"] = tape.inputs["action"].grad
    tensors = {key: values.detach().float().contiguous() for key, values in tensors.items()}
    save_file(tensors, FOLDER / f"graph_{name}.safetensors", {"settings": json.dumps(settings)})


def main():
    for activation in ("relu", "tanh", "elu", "leaky_relu", "gelu", "silu"):
        write(f"heads_{activation}", heads, activation)
        write(f"plain_{activation}", plain, activation)
    for build in (impala, straight_on_pixels, critics_of_parts, critics_of_one_feature):
        write(build.__name__, build)


if __name__ == "__main__":
    main()
