"""Random PyTorch policies of every layer that qflint has, written in the ways that people do."""

import math

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from networks import Function
from torch import nn
from torch.nn import functional


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Beside(nn.Sequential):
    def forward(self, x):
        return torch.cat([super().forward(x), x], 1)


def spelt_layer_norm(x, weight, bias):
    centred = x - x.mean(1, keepdim=True)
    return centred / torch.sqrt(centred.pow(2).mean(1, keepdim=True) + 1e-3) * weight + bias


def channels_last(layer):
    to, back = (lambda x: x.permute(0, 2, 3, 1)), (lambda x: x.permute(0, 3, 1, 2))
    return nn.Sequential(Function(to), layer, Function(back))


ACTIVATIONS = [nn.ReLU, nn.Tanh, nn.ELU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.Identity, nn.ReLU6]
ACTIVATIONS += [
    lambda: nn.LeakyReLU(0.2),
    lambda: Function(lambda x: x * torch.sigmoid(x)),
    lambda: Function(lambda x: 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))),
]


class Maker:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        torch.manual_seed(seed)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def activation(self):
        return self.pick(ACTIVATIONS)()

    def norm(self, width, image):
        shape = (width, 1, 1) if image else (width,)
        batch = (nn.BatchNorm2d if image else nn.BatchNorm1d)(width)
        layer = nn.LayerNorm(width, eps=self.pick([1e-5, 1e-3]))
        for tensor in (
            *batch.parameters(),
            *layer.parameters(),
            batch.running_mean,
            batch.running_var,
        ):
            tensor.data.uniform_(0.5, 1.5)
        spelt = Function(spelt_layer_norm, torch.rand(shape) + 0.5, torch.randn(shape))
        whole = channels_last(layer) if image else layer
        return self.pick([batch, whole, spelt, nn.Identity(), nn.Dropout()])

    def scaling(self, width):
        mean, deviation = torch.randn(width), torch.rand(width) + 0.5
        return self.pick(
            [
                nn.Identity(),
                Function(lambda x, m, s: (x - m) / s, mean, deviation),
                Function(lambda x, m, s: ((x - m) / s).clamp(-2, 2), mean, deviation),
                Function(lambda x, s: torch.min(torch.max(x, -s), s) * 0.5, deviation),
                Function(lambda x: x.flip(1)),
            ]
        )

    def dense(self, width):
        """Some layers, and the width that they give."""
        parts = []
        for _ in range(self.number(0, 3)):
            units = self.number(8, 24)
            linear = nn.Linear(width, units, bias=self.pick([True, False]))
            block = [linear, self.norm(units, False), self.activation()]
            block[1:] = block[1:][:: self.pick([1, 1, -1])]
            style = self.pick([nn.Sequential, nn.Sequential, Skip, Beside])
            parts.append(style(*block, *[nn.Linear(units, width)] * (style is Skip)))
            width = {nn.Sequential: units, Skip: width, Beside: units + width}[style]
        return nn.Sequential(*parts), width

    def encoder(self, space):
        """From an image of bytes with its channels first."""
        parts = [self.pick([Function(lambda x: x / 255), Function(lambda x: x / 127.5 - 1)])]
        depth = space.shape[0]
        for _ in range(self.number(1, 2)):
            filters, kernel = self.number(6, 9), (self.number(1, 3), self.number(1, 3))
            if self.pick([True, False, False]):
                parts.append(Function(lambda x: functional.pad(x, (0, 1, 2, 1))))
            parts.append(nn.Conv2d(depth, filters, kernel, self.number(1, 2), self.number(0, 1)))
            parts += [self.norm(filters, True), self.activation()]
            if self.pick([True, False]):
                parts.append(
                    Skip(self.activation(), nn.Conv2d(filters, filters, 3, padding="same"))
                )
            depth = filters
        pools = [nn.Identity(), nn.MaxPool2d(2, ceil_mode=True), nn.MaxPool2d(3, 2, 1)]
        rows = [nn.Flatten(), Function(lambda x: x.permute(0, 2, 3, 1).reshape(x.shape[0], -1))]
        encoder = nn.Sequential(*parts, self.pick(pools), self.pick(rows)).eval()
        return encoder, encoder(torch.zeros(1, *space.shape)).shape[1]

    def reader(self, space):
        if len(space.shape) == 3:
            return self.encoder(space)
        layers, width = self.dense(space.shape[0])
        return nn.Sequential(self.scaling(space.shape[0]), layers), width


class RandomPolicy(nn.Module):
    """It takes each part as an argument. Its first output is the values or the action."""

    def __init__(self, seed):
        super().__init__()
        maker = Maker(seed)
        vector = Box(-3, 3, (maker.number(2, 9),))
        image = Box(0, 255, (maker.number(1, 3), maker.number(9, 14), 15), np.uint8)
        self.spaces = maker.pick([[vector], [vector], [image], [image, vector], [vector] * 2])
        named = dict(zip(("first", "second"), self.spaces, strict=False))
        self.observation_space = Dict(named) if len(named) > 1 else self.spaces[0]
        readers, widths = zip(*map(maker.reader, self.spaces), strict=True)
        self.readers = nn.ModuleList(readers)
        self.trunk, width = maker.dense(sum(widths))
        self.head, self.value = nn.Linear(width, size := maker.number(2, 5)), nn.Linear(width, 1)
        self.ending = maker.pick(["values", "dueling", "argmax", "linear", "clamp", "tanh"])
        self.gives_value = maker.pick([True, False])
        real = self.ending in ("linear", "clamp", "tanh")
        self.action_space = Box(-0.5, 2, (size,)) if real else Discrete(size)
        self.eval()

    def scores(self, *parts):
        x = torch.cat([read(part) for read, part in zip(self.readers, parts, strict=True)], 1)
        x = self.trunk(x)
        y, value = self.head(x), self.value(x)
        if self.ending == "dueling":
            y = value + y - y.mean(1, keepdim=True)
        if self.ending in ("clamp", "tanh"):
            y = y.clamp(-0.2, 0.3) if self.ending == "clamp" else y.tanh() * 1.25 + 0.75
        return y, value

    def forward(self, first, second=None):
        y, value = self.scores(*(part for part in (first, second) if part is not None))
        y = y.argmax(1) if self.ending == "argmax" else y
        return (y, value.exp()) if self.gives_value else y
