"""Regenerates the fixtures that tests/agents/actor_critic_parity_test.cpp replays.

    python tests/oracles/torch_actor_critic_parity.py

They are like those of torch_parity.py, with the greedy action and SAC's temperature at the end.
"""

import json
from collections.abc import Iterator

import numpy as np
import torch
from safetensors.numpy import save_file
from torch_actor_critic import Maddpg, Sac, Td3
from torch_dqn import Table, Task
from torch_parity import BASE, FOLDER, merged, random_task, sample_of

UPDATES = 12

COMMON: Table = {key: BASE[key] for key in ("seed", "gamma", "frames", "replay")} | {
    "batch_size": 19,
    "normalise": False,
    "actor": {
        "hidden": [20, 9],
        "activation": "relu",
        "optimizer": {"learning_rate": 3e-3, "epsilon": 1e-8},
    },
    "critic": {
        "hidden": [33, 17],
        "activation": "relu",
        "optimizer": {"learning_rate": 5e-3, "epsilon": 1e-8},
    },
    "target": BASE["target"] | {"tau": 0.2, "every": 1},
}


def continuous_task(seen: list[int], given: list[int]) -> tuple[Task, Table]:
    """Noise, far from normalised. Some actions are out of bounds, and some agents end early."""
    random = np.random.default_rng(1)
    size, agents = sum(given), len(given)
    task = random_task([sum(seen)], size)
    task.frames *= random.uniform(0.5, 2, sum(seen)).astype(np.float32)
    task.frames += random.uniform(-1, 1, sum(seen)).astype(np.float32)
    low = random.integers(-12, 4, size) / 4
    high = low + random.integers(1, 20, size) / 4
    for step in task.steps:
        step.action = low + (high - low) * random.integers(-4, 69, size) / 64
        step.reward = random.integers(-16, 17, agents) / 8
        step.own_ends = random.random(agents) < (0.1 if agents > 1 else 0)
    space = {"low": low.tolist(), "high": high.tolist()}
    if agents > 1:
        task.space["agents"], space["agents"] = seen, given
    return task, space


def scenarios() -> Iterator[tuple[str, type[Maddpg], list[int], list[int], Table]]:
    def role(learning_rate: float) -> Table:
        adam = {"learning_rate": learning_rate, "epsilon": 1e-3}
        return {"hidden": [256, 128], "optimizer": adam}

    recipe = {"batch_size": 128, "actor": role(8e-4), "critic": role(3e-4), "target": {"tau": 1e-3}}
    td3 = {"td3": {"delay": 2, "target_noise": 0.5, "target_noise_limit": 0.6}}
    sac = {"sac": {"temperature": 0.5, "temperature_learning_rate": 0.03, "target_entropy": -1}}
    replay = {"n_step": 3, "sampler": "proportional", "first_priority": "td_error"}
    everything = {"normalise": True, "replay": replay}
    stacked = {"frames": {"stack": 2}, "actor": {"activation": "tanh"}}
    clipped = {"target": {"tau": 1, "every": 5, "unit": "steps", "min": -1.5, "max": 1.25}}
    own = {"maddpg": {"shared_critic": False}}

    yield "ddpg", Maddpg, [5], [2], stacked | clipped
    yield "td3", Td3, [5], [3], td3
    yield "td3_everything", Td3, [4], [1], td3 | everything
    yield "sac", Sac, [3], [1], sac
    yield "sac_everything", Sac, [6], [3], sac | everything
    yield "maddpg_shared", Maddpg, [3, 11], [3, 5], {}
    yield "maddpg_own", Maddpg, [3, 11], [3, 5], own
    yield "maddpg_everything", Maddpg, [4, 2, 7], [1, 3, 2], own | everything
    yield "recipe_maddpg", Maddpg, [24, 24], [2, 2], recipe


def write(name: str, agent: Maddpg, action_space: Table) -> None:
    task = agent.task
    while agent.counts["updates"] < UPDATES:
        agent.step(task.steps[agent.counts["steps"]])

    steps = task.steps[: agent.counts["steps"]]
    tensors = {
        "frames": task.frames[: steps[-1].frame + 2].tolist(),
        "steps": [[step.frame, step.terminated, step.truncated] for step in steps],
        "actions": [step.action for step in steps],
        "rewards": [step.reward for step in steps],
        "terminations": [step.own_ends for step in steps],
        "statistics": agent.statistics,
        "greedy": agent.greedy(torch.from_numpy(agent.stack(0, 0))).tolist(),
    }
    if agent.settings["normalise"]:
        tensors["normalisation"] = sample_of(agent.normalisation())
    if isinstance(agent, Sac):
        tensors["temperature"] = [agent.log_alpha.exp().item()]
    for index, (actor, given) in enumerate(zip(agent.actors.online, agent.given, strict=True)):
        prefix = f"actors.{index}." if len(agent.given) > 1 else ""
        # A policy keeps SAC's means, and not its deviations.
        for i, parameter in enumerate(actor[:-2] + [last[:given] for last in actor[-2:]]):
            tensors[f"{prefix}layers.{i // 2}.{('weight', 'bias')[i % 2]}"] = sample_of(parameter)

    description = {"agent": agent.settings, "observation": task.space, "action": action_space}
    arrays = {key: np.array(values, np.float32) for key, values in tensors.items()}
    save_file(arrays, FOLDER / f"{name}.safetensors", {"settings": json.dumps(description)})


def main() -> None:
    torch.set_num_threads(1)
    for name, learner, seen, given, changes in scenarios():
        task, action_space = continuous_task(seen, given)
        write(name, learner(task, action_space, merged(COMMON, changes)), action_space)


if __name__ == "__main__":
    main()
