"""Regenerates the text fixtures of tests/fixtures/torch, with PyTorch's Embedding and LSTM.

    python tests/oracles/torch_text.py

They have the form that torch_parity.py describes. A frame is the ids of a sentence, in which id n
is the word "wn". The first weights are stored whole, under the names that a policy file has.
"""

import copy
import json
import math
from itertools import pairwise

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn
from torch_dqn import Dqn, Table, Task
from torch_parity import BASE, FOLDER, merged, random_task, sample_of

WORDS = 14  # With padding and the unknown word.
STEPS = 9


class Reader(nn.Module):  # type: ignore[misc]
    def __init__(self, settings: Table, factors: list[int]) -> None:
        super().__init__()
        self.factors = factors if settings["factored"] else [math.prod(factors)]
        self.dueling = int(settings["dueling"])
        widths = [settings["lstm"], *settings["hidden"], self.dueling + sum(self.factors)]
        self.layers = nn.ModuleList(
            [
                nn.Embedding(WORDS, settings["embedding"], padding_idx=0),
                nn.LSTM(settings["embedding"], settings["lstm"], batch_first=True),
                *(nn.Linear(*pair) for pair in pairwise(widths)),
            ]
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        embedding, lstm, *hidden, head = self.layers
        real = (frames != 0)[:, :, None]
        x = (lstm(embedding(frames.long()))[0] * real).sum(1) / real.sum(1).clamp(min=1)
        for layer in hidden:
            x = layer(x).relu()
        value, *heads = head(x).split([self.dueling, *self.factors], 1)
        q: torch.Tensor = heads[0]
        for later in heads[1:]:
            q = (q[:, :, None] + later[:, None, :]).flatten(1)
        q = q / len(heads)
        return value + q - q.mean(1, keepdim=True) if self.dueling else q


class ReaderNetwork:
    """A Reader as torch_dqn.Values."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.parameters: list[torch.Tensor] = list(reader.parameters())

    def __call__(self, frames: torch.Tensor) -> torch.Tensor:
        values: torch.Tensor = self.reader(frames)
        return values


def sentences(actions: int, masked: bool) -> Task:
    """Of every length from none to the limit."""
    task = random_task([STEPS], actions, masked=masked)
    random = np.random.default_rng(1)
    lengths = random.integers(STEPS + 1, size=(len(task.frames), 1))
    lengths[0] = STEPS - 2
    task.frames = random.integers(1, WORDS, task.frames.shape) * (np.arange(STEPS) < lengths)
    return task


def write(name: str, factors: list[int], settings: Table, updates: int, masked: bool) -> None:
    task = sentences(math.prod(factors), masked)
    torch.manual_seed(0)
    reader = Reader(settings["network"], factors).double()
    tensors = {f"first.{key}": value.tolist() for key, value in reader.state_dict().items()}
    tensors["first_values"] = reader(torch.from_numpy(task.frames[:1]))[0].tolist()

    agent = Dqn(task, settings, lambda: ReaderNetwork(copy.deepcopy(reader)))
    while agent.counts["updates"] < updates:
        agent.step(task.steps[agent.counts["steps"]])

    steps = task.steps[: agent.counts["steps"]]
    tensors["steps"] = [[s.frame, s.action, s.reward, s.terminated, s.truncated] for s in steps]
    tensors["statistics"] = agent.statistics
    tensors["frames"] = task.frames[: steps[-1].frame + 2].tolist()
    if task.masks is not None:
        tensors["masks"] = task.masks[: steps[-1].frame + 2].tolist()
    for key, parameter in zip(reader.state_dict(), agent.online.parameters, strict=True):
        tensors[key] = sample_of(parameter)

    vocabulary = " ".join(f"w{word}" for word in range(2, WORDS))
    description = {
        "agent": settings,
        "observation": {"shape": [STEPS], "type": "text", "vocabulary": vocabulary},
        "action": {"count": task.actions, "masked": masked, "factors": factors},
    }
    arrays = {key: np.array(values, np.float32) for key, values in tensors.items()}
    save_file(arrays, FOLDER / f"{name}.safetensors", {"settings": json.dumps(description)})


def main() -> None:
    torch.set_num_threads(1)
    network = {"embedding": 5, "lstm": 11, "hidden": [13], "factored": True}
    small = merged(BASE, {"gamma": 0.5, "batch_size": 7, "network": network})
    top = {"n_step": 2, "sampler": "semi_stochastic", "first_priority": "td_error"}
    scenarios: dict[str, tuple[list[int], Table, bool]] = {
        "text": ([5, 8], {}, False),
        "text_double_masked": (
            [3, 4],
            {"double_q": True, "replay": {"sampler": "proportional"}},
            True,
        ),
        "text_dueling": ([2, 3, 2], {"network": {"dueling": True}, "replay": top}, True),
        "text_unfactored": ([2, 3], {"network": {"factored": False, "hidden": []}}, False),
    }
    for name, (factors, changes, masked) in scenarios.items():
        write(name, factors, merged(small, changes), 10, masked)
    # With these, Adam's first step is -g / (|g| + 1), so the weights show the gradient itself.
    exposed = merged(small, {"optimizer": {"learning_rate": 1, "epsilon": 1}})
    write("text_gradient", [5, 8], exposed, 1, masked=False)


if __name__ == "__main__":
    main()
