#!/usr/bin/env python3
"""Scores the newer ways to learn off policy, and prints Markdown tables.

It needs the package qflint, with `minatar` for those games and `gymnasium[mujoco]` for HalfCheetah.
Every score is a mean return over fresh episodes, of the last policy unless it says otherwise.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import mean
from typing import Any

import numpy as np

import qflint
from engines import figure

EPISODES, FRESH = 100, 1000  # Evaluations have the seed FRESH + the run's.
CHEETAH = "gym:HalfCheetah-v5"
SOLVED = -115  # MountainCar's goal in learning.py.


def score(policy: qflint.Policy, env: str, seed: int, episodes: int = EPISODES) -> float:
    return qflint.evaluate(policy, env, episodes=episodes, seed=FRESH + seed).return_mean


def curve(
    agent: qflint.Agent, env: str, steps: int, every: int, episodes: int
) -> list[tuple[int, float]]:
    """Trains it, and gives each evaluation."""
    scores: list[tuple[int, float]] = []

    def note(progress: qflint.Progress) -> None:
        if progress.evaluation:
            scores.append((progress.steps, progress.evaluation.return_mean))

    evaluation = {"every": every, "episodes": episodes}
    qflint.train(agent, env, steps=steps, evaluation=evaluation, callbacks=note)
    return scores


def play(
    act: Callable[[Any], Any], name: str, episodes: int, seed: int
) -> tuple[dict[str, Any], float]:
    """Logs some episodes, and gives their mean return too."""
    env, steps = qflint.make_env(name), []
    for episode in range(episodes):
        seen, ended = env.reset(seed=None if episode else seed)[0], False
        while not ended:
            following, reward, terminated, truncated, _ = env.step(action := act(seen))
            steps.append((seen, action, reward, following, terminated, truncated))
            seen, ended = following, terminated or truncated
    names = ("observations", "actions", "rewards", "next_observations", "terminated", "truncated")
    data = dict(zip(names, map(np.array, zip(*steps, strict=True)), strict=True))
    return data, float(data["rewards"].sum() / episodes)


def minatar(seed: int) -> dict[str, float]:
    scores = {}
    for game in ("Asterix", "Breakout", "SpaceInvaders"):
        env = f"gym:MinAtar/{game}-v1"
        for preset in ("minatar", "rainbow"):
            agent = qflint.Dqn(*qflint.spaces_of(env), preset=preset, seed=seed)
            qflint.train(agent, env, evaluation={"every": 500_000, "episodes": 1})
            scores[f"{game}, `{preset}`"] = score(agent.policy(), env, seed)
    return scores


def offline(seed: int) -> dict[str, float]:
    spaces, random = qflint.spaces_of("pendulum"), np.random.default_rng(seed)
    teacher = qflint.train(qflint.Sac(*spaces, preset="pendulum", seed=seed), "pendulum").policy

    def noisily(seen: Any) -> Any:
        return np.clip(teacher.act(seen) + random.normal(0, 1, 1), -2, 2).astype(np.float32)

    data, logged = play(noisily, "pendulum", 200, seed)
    scores = {"the data": logged}
    for kind in (qflint.Td3, qflint.Sac):
        agent = kind(*spaces, seed=seed, demonstrations={"cloning": 1})
        agent.add_demonstrations(**data)
        agent.learn(20_000)
        scores[f"`{kind.__name__}` from it alone"] = score(agent.policy(), "pendulum", seed, 1000)
    return scores


def mountaincar(seed: int) -> dict[str, float]:
    spaces = qflint.spaces_of("mountaincar")

    def steps_to_solve(agent: qflint.Agent) -> float:
        scores = curve(agent, "mountaincar", 300_000, 1000, EPISODES)
        return next((steps for steps, value in scores if value >= SOLVED), float("inf"))

    teacher = qflint.Dqn(*spaces, preset="mountaincar", seed=FRESH + seed)
    data, logged = play(qflint.train(teacher, "mountaincar").policy.act, "mountaincar", 20, seed)
    steps = {"none": steps_to_solve(qflint.Dqn(*spaces, preset="mountaincar", seed=seed))}
    for cloning, updates in ((0, 0), (100, 0), (100, 10_000)):
        agent = qflint.Dqn(
            *spaces, preset="mountaincar", seed=seed, demonstrations={"cloning": cloning}
        )
        agent.add_demonstrations(**data)
        if updates:
            agent.learn(updates)
        steps[f"`cloning = {cloning}`, {updates:,} updates first"] = steps_to_solve(agent)
    return steps | {"the demonstrations' return": logged}


def warm_start(seed: int) -> dict[str, float]:
    first = qflint.Sac(*qflint.spaces_of(CHEETAH), seed=FRESH + seed, random_steps=5000)
    policy = qflint.train(
        first, CHEETAH, steps=80_000, evaluation={"every": 20_000, "episodes": 3}
    ).policy
    scores = {"the policy": score(policy, CHEETAH, seed, 20)}
    cold = qflint.Sac(*qflint.spaces_of(CHEETAH), seed=seed)
    cold.set_weights(policy)
    scores["`set_weights`: lowest"] = min(value for _, value in curve(cold, CHEETAH, 5000, 1000, 5))
    for kind, steps in ((qflint.Sac, 200_000), (qflint.Td3, 80_000)):
        values = [
            value
            for _, value in curve(kind.from_policy(policy, seed=seed), CHEETAH, steps, 2000, 5)
        ]
        scores[f"`{kind.__name__}.from_policy`: lowest"] = min(values)
        scores[f"`{kind.__name__}.from_policy`: last"] = values[-1]
    return scores


def main() -> None:
    tables = {table.__name__: table for table in (minatar, offline, mountaincar, warm_start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1, help="seeds at once")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        print_by_seed(list(pool.map(tables[options.table], options.seeds)))


def print_by_seed(runs: list[dict[str, float]]) -> None:
    print("| | each seed | mean |", "|---|---|--:|", sep="\n")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"| {name} | {'; '.join(map(figure, values))} | {figure(mean(values))} |")


if __name__ == "__main__":
    main()
