"""Runs one of CleanRL's scripts as it is: SCRIPT FOLDER ARGUMENTS...

The folder is given its network as `model.cleanrl_model`, and in `played.npz` some observations with
that network's greedy actions and the statistics of any normaliser.
"""

import runpy
import sys
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

import gym
import gymnasium
import numpy as np
import torch

OBSERVATIONS = 1000


def greedy(made: dict[str, Any], seen: Any) -> tuple[Any, Any]:
    """What the script's `--save-model` writes where it has one, and the actions."""
    if "q_network" in made:
        network = made["q_network"]
        if not hasattr(network, "atoms"):
            return network.state_dict(), network(seen).argmax(1)
        saved = {"model_weights": network.state_dict(), "args": vars(made["args"])}
        return saved, network.get_action(seen)[0]
    if "agent" in made:
        agent = made["agent"]
        real = hasattr(agent, "actor_mean")
        return agent.state_dict(), agent.actor_mean(seen) if real else agent.actor(seen).argmax(1)
    actor = made["actor"]
    states = tuple(made[name].state_dict() for name in ("actor", "qf1", "qf2") if name in made)
    return states, actor.get_action(seen)[2] if hasattr(actor, "get_action") else actor(seen)


def teach_buffers_gym(script: str) -> None:
    """Some scripts give Gym's spaces to SB3's replay, which knows only Gymnasium's."""
    source = (files("cleanrl") / f"{script}.py").read_text()
    if "import gym\n" in source:
        for name in ("buffers", "preprocessing"):
            vars(import_module(f"stable_baselines3.common.{name}"))["spaces"] = gym.spaces


def main() -> None:
    script, folder = sys.argv[1], Path(sys.argv[2])
    sys.argv[:3] = [script]
    teach_buffers_gym(script)
    made = runpy.run_module(f"cleanrl.{script}", run_name="__main__")

    env = gymnasium.make(made["args"].env_id)
    env.observation_space.seed(0)
    raw = np.array([env.observation_space.sample() for _ in range(OBSERVATIONS)]).clip(-9, 9)
    moments = getattr(made["envs"].envs[0], "obs_rms", None)
    statistics = {"mean": moments.mean, "var": moments.var, "clip": 10} if moments else {}
    seen = ((raw - moments.mean) / np.sqrt(moments.var + 1e-8)).clip(-10, 10) if moments else raw
    with torch.no_grad():
        saved, actions = greedy(made, torch.tensor(seen).float())
    torch.save(saved, folder / "model.cleanrl_model")
    np.savez(folder / "played.npz", observations=raw, actions=actions, **statistics)


if __name__ == "__main__":
    main()
