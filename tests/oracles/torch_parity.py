"""Regenerates tests/fixtures/torch, which tests/agents/parity_test.cpp replays.

    python tests/oracles/torch_parity.py

A fixture holds an agent's settings, the steps that it is fed, the statistics of each update and a
sample of the weights afterwards. Images and first weights come from Philox, and are not stored.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from philox import Stream, random_bits
from safetensors.numpy import save_file
from torch_dqn import Dqn, Step, Table, Task

FOLDER = Path(__file__).parent.parent / "fixtures" / "torch"
SAMPLE_SIZE = 256
SAMPLE_STRIDE = 1_000_003

BASE: Table = {
    "seed": 5_000_000_011,
    "gamma": 0.99,
    "batch_size": 64,
    "double_q": False,
    "loss": "huber",
    "network": {
        "convolutions": [],
        "hidden": [64, 64],
        "activation": "relu",
        "dueling": False,
    },
    "frames": {"stack": 1},
    "optimizer": {"learning_rate": 5e-4, "epsilon": 1e-8, "max_gradient_norm": 0},
    "target": {"tau": 1, "every": 7, "unit": "updates", "min": -1e9, "max": 1e9},
    "replay": {
        "capacity": 300,
        "n_step": 1,
        "sampler": "uniform",
        "alpha": 0.6,
        "beta": {
            "kind": "multiplicative",
            "start": 0.4,
            "factor": 1.001,
            "unit": "episodes",
        },
        "top_share": 0.6,
        "first_priority": "largest",
        "hindsight": "none",
        "hindsight_share": 0.5,
    },
}


def merged(base: Table, changes: Table) -> Table:
    return base | {
        key: merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def random_task(
    shape: list[int],
    actions: int,
    channels: str = "last",
    longest: int = 12,
    masked: bool = False,
) -> Task:
    """Episodes of noise. Observations of more than one dimension are bytes."""
    random = np.random.default_rng(0)
    steps: list[Step] = []
    for episode in range(24):
        length = int(random.integers(2, longest + 1))
        for age in range(1, length + 1):
            action, reward = (
                int(random.integers(actions)),
                int(random.integers(-16, 17)) / 8,
            )
            ends = (
                age == length and episode % 3 != 1,
                age == length and episode % 3 != 0,
            )
            steps.append(Step(len(steps) + episode, action, reward, *ends))
    count, size = steps[-1].frame + 2, math.prod(shape)
    space = {
        "shape": shape,
        "type": "uint8" if shape[1:] else "float32",
        "channels": channels,
    }
    task = Task(space, actions, random.standard_normal((count, size), np.float32), steps)
    if shape[1:]:
        words = [random_bits(0, Stream.ENVIRONMENT, frame, size)[0] for frame in range(count)]
        task.frames = np.stack(words).astype(np.uint8)
    if masked:
        task.masks = random.random((count, actions)) < 0.4
        task.masks[np.arange(count), random.integers(actions, size=count)] = True
        task.masks[[step.frame for step in steps], [step.action for step in steps]] = True
    return task


def bit_flipping(bits: int) -> Task:
    random = np.random.default_rng(0)
    frames, steps = [], list[Step]()
    while len(steps) < 120:
        frames.append(random.integers(2, size=2 * bits).astype(np.float32))
        for age in range(1, bits + 1):
            action = int(random.integers(bits))
            frame = frames[-1].copy()
            frame[action] = 1 - frame[action]
            success = np.array_equal(frame[:bits], frame[bits:])
            steps.append(Step(len(frames) - 1, action, success - 1.0, success, age == bits))
            frames.append(frame)
            if success:
                break
    space = {"shape": [2 * bits], "type": "float32"}
    return Task(space, bits, np.stack(frames), steps, bits=bits)


def dense_scenarios() -> Iterator[tuple[str, Task, Table]]:
    soft = {"tau": 0.05, "every": 1}
    yield "huber_hard", random_task([8], 4), {}
    yield (
        "squared_soft_clipped",
        random_task([5], 3),
        {
            "batch_size": 17,
            "loss": "squared",
            "network": {"hidden": [33, 17], "activation": "tanh"},
            "optimizer": {
                "learning_rate": 0.01,
                "epsilon": 1e-3,
                "max_gradient_norm": 1,
            },
            "target": soft | {"min": -1.5, "max": 1.25},
        },
    )
    yield (
        "double_dueling_masked",
        random_task([3], 5, masked=True),
        {
            "batch_size": 19,
            "double_q": True,
            "network": {"hidden": [20], "dueling": True},
            "frames": {"stack": 2},
            "optimizer": {"learning_rate": 0.01},
            "target": {"every": 6, "unit": "steps"},
            "replay": {
                "n_step": 3,
                "sampler": "semi_stochastic",
                "first_priority": "td_error",
            },
        },
    )
    yield (
        "recipe_per",
        random_task([4], 2),
        {"loss": "squared", "target": soft, "replay": {"sampler": "proportional"}},
    )
    her = merged(BASE, {"network": {"hidden": [256]}, "optimizer": {"learning_rate": 1e-4}})
    yield (
        "recipe_her",
        bit_flipping(12),
        merged(her, {"replay": {"hindsight": "final"}}),
    )
    for strategy, sampler in (("future", "proportional"), ("episode", "uniform")):
        replay = {
            "hindsight": strategy,
            "sampler": sampler,
            "n_step": 2,
            "hindsight_share": 0.8,
        }
        changes = {"batch_size": 21, "network": {"hidden": [24]}, "replay": replay}
        yield f"hindsight_{strategy}", bit_flipping(4), changes


def image_scenarios() -> Iterator[tuple[str, Task, Table]]:
    def layers(*sizes: tuple[int, int, int], padding: str = "valid") -> list[Table]:
        return [
            {"filters": f, "kernel": [k, k], "stride": [s, s], "padding": padding}
            for f, k, s in sizes
        ]

    def pixels(convolutions: list[Table], hidden: int, stack: int) -> Table:
        return {
            "batch_size": 3,
            "double_q": True,
            "network": {"convolutions": convolutions, "hidden": [hidden]},
            "frames": {"stack": stack},
            "optimizer": {"learning_rate": 1e-4},
        }

    def dueling(convolutions: list[Table]) -> Table:
        return {
            "batch_size": 4,
            "double_q": True,
            "loss": "squared",
            "network": {"convolutions": convolutions, "hidden": [], "dueling": True},
            "optimizer": {"learning_rate": 1e-3, "epsilon": 1e-7},
            "replay": {
                "n_step": 3,
                "sampler": "semi_stochastic",
                "first_priority": "td_error",
            },
        }

    nature = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
    small = ((5, 4, 2), (6, 3, 2), (7, 2, 1))
    oblong = [{"filters": 9, "kernel": [2, 5], "stride": [3, 1], "pad": [0, 2, 3, 1]}]
    yield (
        "recipe_pixels",
        random_task([84, 84], 6, longest=4),
        pixels(layers(*nature), 512, 4),
    )
    yield (
        "recipe_pixels_rgb",
        random_task([84, 84, 3], 6),
        pixels(layers(*nature), 512, 1),
    )
    yield (
        "recipe_dueling",
        random_task([88, 80], 9),
        dueling(layers(*nature, padding="same")),
    )
    yield (
        "small_frames",
        random_task([42, 42], 6),
        merged(
            pixels(layers((16, 4, 2), (32, 4, 2)), 256, 4),
            {
                "gamma": 0.98,
                "batch_size": 8,
                "network": {"dueling": True},
                "optimizer": {"learning_rate": 3e-4, "epsilon": 1e-5, "max_gradient_norm": 10},
                "replay": {"n_step": 5, "sampler": "proportional", "alpha": 0.5},
            },
        ),
    )
    yield (
        "channels_last",
        random_task([18, 15, 3], 3, longest=4),
        pixels(layers(*small), 9, 2),
    )
    yield "channels_first", random_task([3, 9, 7], 3, "first", 4), pixels(oblong, 9, 2)
    yield (
        "uneven_same",
        random_task([15, 12], 4),
        dueling(layers(*small, padding="same")),
    )


def sample_of(parameter: torch.Tensor) -> list[float]:
    size = parameter.numel()
    indices = torch.arange(min(size, SAMPLE_SIZE)) * SAMPLE_STRIDE % size
    return list(parameter.flatten()[indices].tolist())


def write(name: str, task: Task, settings: Table, updates: int) -> None:
    agent = Dqn(task, settings)
    first_values = agent.online(torch.from_numpy(agent.stack(0, 0)[None]))[0]
    while agent.counts["updates"] < updates:
        agent.step(task.steps[agent.counts["steps"]])

    steps = task.steps[: agent.counts["steps"]]
    tensors = {
        "steps": [[s.frame, s.action, s.reward, s.terminated, s.truncated] for s in steps],
        "first_values": first_values.tolist(),
        "statistics": agent.statistics,
    }
    if task.space["type"] == "float32":
        tensors["frames"] = task.frames[: steps[-1].frame + 2].tolist()
    if task.masks is not None:
        tensors["masks"] = task.masks[: steps[-1].frame + 2].tolist()
    for i, parameter in enumerate(agent.online.parameters):
        tensors[f"layers.{i // 2}.{('weight', 'bias')[i % 2]}"] = sample_of(parameter)

    description = {
        "agent": settings,
        "observation": task.space,
        "action": {"count": task.actions, "masked": task.masks is not None},
    }
    arrays = {key: np.array(values, np.float32) for key, values in tensors.items()}
    save_file(arrays, FOLDER / f"{name}.safetensors", {"settings": json.dumps(description)})


def main() -> None:
    torch.set_num_threads(1)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, task, changes in dense_scenarios():
        write(name, task, merged(BASE, changes), updates=20)
    for name, task, changes in image_scenarios():
        settings = merged(BASE, changes)
        write(name, task, settings, updates=3 if name.startswith("recipe") else 10)
        # With these, Adam's first step is -g / (|g| + 1), so the weights show the gradient itself.
        exposed = merged(settings, {"optimizer": {"learning_rate": 1, "epsilon": 1}})
        write(f"{name}_gradient", task, exposed, updates=1)


if __name__ == "__main__":
    main()
