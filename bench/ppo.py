#!/usr/bin/env python3
"""Measures PPO on Gymnasium's tasks, and prints a Markdown table.

Run it with a Python that has qflint, Gymnasium and the peer.

sb3       CartPole with the same settings in Stable-Baselines3: the time, and the final score
pendulum  the workload `ppo-pendulum` in RLtools too: the final score in Gymnasium's Pendulum
hopper    MuJoCo's Hopper-v4 with CleanRL's settings: the return in training after a million steps
presets   `cartpole-ppo` and `cartpole-pqn` from the command: the time, and the score in Gymnasium
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

from engines import ROOT, pin_to_one_core

CARTPOLE_STEPS = 102_400


def score(act: Callable[[Any], Any], task: str, seed: int, episodes: int = 100) -> float:
    """The mean return on fresh episodes."""
    import gymnasium

    env, total = gymnasium.make(task), 0.0
    for episode in range(episodes):
        observation, _ = env.reset(seed=1000 + seed if episode == 0 else None)
        ended = False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + reward, terminated or truncated
    return total / episodes


def listed(scores: list[float]) -> str:
    return ", ".join(f"{one:,.0f}" for one in scores)


def cartpole_in_qflint(environments: int, seed: int) -> Callable[[Any], Any]:
    import qflint

    agent = qflint.Ppo(
        *qflint.spaces_of("gym:CartPole-v1"),
        seed=seed,
        device="cpu",
        environments=environments,
        normalise=False,
        rollout={"steps": 2048 // environments, "normalise_rewards": False},
        ppo={"value": 1},  # SB3's 0.5 is of the whole square.
    )
    once = {"every": 0, "episodes": 1}
    qflint.train(agent, "gym:CartPole-v1", steps=CARTPOLE_STEPS, evaluation=once)
    return agent.policy().act


def cartpole_in_sb3(environments: int, seed: int) -> Callable[[Any], Any]:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env("CartPole-v1", environments)
    model = PPO("MlpPolicy", envs, n_steps=2048 // environments, seed=seed, device="cpu")
    model.learn(CARTPOLE_STEPS)
    return lambda observation: model.predict(observation, deterministic=True)[0]


def compare_with_sb3(seeds: range) -> None:
    import stable_baselines3  # noqa: F401 - Its seconds of importing are not counted.

    print("| environments | qflint, s | SB3, s | ratio | qflint's scores | SB3's scores |")
    print("|--:|--:|--:|--:|---|---|")
    for environments in (1, 8):
        times: list[list[float]] = [[], []]
        scores: list[list[float]] = [[], []]
        for seed in seeds:
            for side, train in enumerate((cartpole_in_qflint, cartpole_in_sb3)):
                start = time.perf_counter()
                act = train(environments, seed)
                times[side].append(time.perf_counter() - start)
                scores[side].append(score(act, "CartPole-v1", seed, episodes=20))
        ours, theirs = map(median, times)
        cells = [f"{environments}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}"]
        print(f"| {' | '.join([*cells, *map(listed, scores)])} |", flush=True)


def pendulum_in_qflint(seed: int) -> Callable[[Any], Any]:
    import qflint
    from workloads import PendulumPpo

    run = PendulumPpo()
    size = run.environments * run.steps
    agent = qflint.Ppo(
        *qflint.spaces_of("pendulum"),
        seed=seed,
        device="cpu",
        environments=run.environments,
        gamma=run.gamma,
        rollout={"steps": run.steps, "minibatches": size // run.batch, "epochs": run.epochs},
        network={"activation": "relu"},
        optimizer={"learning_rate": run.learning_rate},
    )
    qflint.train(agent, "pendulum", steps=size * run.rollouts, evaluation={"every": 0})
    return agent.policy().act


def compare_on_pendulum(seeds: range) -> None:
    from peers.rltools_ppo import trained_policy

    print("| engine | median | each seed |\n|---|--:|---|")
    for name, train in (("qflint", pendulum_in_qflint), ("RLtools", trained_policy)):
        scores = [score(train(seed), "Pendulum-v1", seed) for seed in seeds]
        print(f"| {name} | {median(scores):.0f} | {listed(scores)} |", flush=True)


def train_hopper(seeds: range) -> None:
    import qflint

    print("| seed | return of the last 100 episodes | final policy, greedy | seconds |")
    print("|--:|--:|--:|--:|")
    for seed in seeds:
        agent = qflint.Ppo(*qflint.spaces_of("gym:Hopper-v4"), preset="hopper-ppo", seed=seed)
        rows: list[qflint.Progress] = []
        once = {"every": 0, "episodes": 20}
        end = qflint.train(
            agent, "gym:Hopper-v4", log_every=0, evaluation=once, callbacks=rows.append
        ).progress
        last = mean([row.training.return_mean for row in rows if row.training][-100:])
        assert end.final
        print(
            f"| {seed} | {last:,.0f} | {end.final.return_mean:,.0f} | {end.seconds:.0f} |",
            flush=True,
        )


def time_presets(seeds: range) -> None:
    import qflint

    program = os.environ.get("QFLINT_PROGRAM", ROOT / "build" / "release" / "qflint")
    print("| preset | median s | slowest s | each seed's score |\n|---|--:|--:|---|")
    for preset in ("cartpole-ppo", "cartpole-pqn"):
        times, scores = [], []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                flags = ["--out", folder, f"--seed={seed}", "--device=cpu", "--json"]
                start = time.perf_counter()
                subprocess.run([program, "train", preset, *flags], capture_output=True, check=True)
                times.append(time.perf_counter() - start)
                policy = qflint.Policy.load(Path(folder, "policy.safetensors"))
            scores.append(score(policy.act, "CartPole-v1", seed))
        print(
            f"| `{preset}` | {median(times):.2f} | {max(times):.2f} | {listed(scores)} |",
            flush=True,
        )


def main() -> None:
    jobs = {
        "sb3": (compare_with_sb3, 3),
        "pendulum": (compare_on_pendulum, 10),
        "hopper": (train_hopper, 3),
        "presets": (time_presets, 10),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=jobs)
    parser.add_argument("--seeds", type=int, help="how many, from 0")
    options = parser.parse_args()
    if options.seeds is not None and options.seeds < 1:
        parser.error("--seeds must be at least 1")
    pin_to_one_core()
    job, seeds = jobs[options.what]
    job(range(options.seeds or seeds))


if __name__ == "__main__":
    main()
