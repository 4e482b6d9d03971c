#!/usr/bin/env python3
"""Scores teams on mpe2's tasks with discrete actions, and times large ones. It prints Markdown.

It needs the packages qflint and mpe2. A score is the last policy's mean return for each agent, over
fresh episodes.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from statistics import mean, median
from typing import Any

import numpy as np

import qflint
from off_policy import print_by_seed

EPISODES, FRESH = 200, 1000  # Evaluations have the seed FRESH + the run's.
KINDS = {"mpe": qflint.Maddpg, "mappo": qflint.Ppo, "vdn": qflint.Dqn}


def trained(preset: str, task: str, seed: int, **run: Any) -> qflint.Policy:
    def make() -> Any:
        return qflint.make_env(f"pettingzoo:mpe/{task}", state=preset == "mappo")

    agent = KINDS[preset](*qflint.spaces_of(make), preset=preset, seed=seed)
    qflint.train(agent, make, evaluation={"every": 10**9, "episodes": 1}, **run)
    return agent.policy()


def play(
    task: str, seed: int, policy: qflint.Policy | None = None, side: str = ""
) -> dict[str, float]:
    """The agents whose names start with `side` have the policy, and the rest act at random."""
    env, random = qflint.make_env(f"pettingzoo:mpe/{task}"), np.random.default_rng(seed)
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for episode in range(EPISODES):
        seen = env.reset(seed=None if episode else FRESH + seed)[0]
        while env.agents:
            actions = {name: random.integers(env.action_space(name).n) for name in env.agents}
            if policy:
                actions |= {
                    name: a for name, a in policy.act(seen).items() if name.startswith(side)
                }
            seen, rewards, *_ = env.step(actions)
            returns = {name: total + rewards[name] / EPISODES for name, total in returns.items()}
    return returns


def together(task: str, presets: Iterable[str], seed: int, **run: Any) -> dict[str, float]:
    scores = {"random play": mean(play(task, seed).values())}
    for preset in presets:
        scores[f"`{preset}`"] = mean(play(task, seed, trained(preset, task, seed, **run)).values())
    return scores


def spread(seed: int) -> dict[str, float]:
    return together("simple_spread-v4", KINDS, seed)


def speaker(seed: int) -> dict[str, float]:
    return together("simple_speaker_listener-v4", ["mpe"], seed, steps=100_000)


def adversary(seed: int) -> dict[str, float]:
    task, scores = "simple_adversary-v3", {}
    policy, at_random = trained("mpe", task, seed, steps=100_000), play(task, seed)
    for side in ("adversary", "agent"):
        scores[f"`{side}_0` at random"] = at_random[f"{side}_0"]
        scores[f"`{side}_0` trained"] = play(task, seed, policy, side)[f"{side}_0"]
    return scores


def seconds_to_learn(
    kind: Callable[..., qflint.Agent], agents: int, settings: dict[str, Any]
) -> float:
    """1,024 steps of 4 teams, in which each agent sees 18 random values and has 5 choices."""
    agent = kind(
        qflint.ObservationSpace((18 * agents,), agents=[18] * agents),
        qflint.ActionSpace(
            low=[0] * agents, high=[4] * agents, agents=[1] * agents, choices=[5] * agents
        ),
        device="cpu",
        environments=4,
        **settings,
    )
    random = np.random.default_rng(0)
    seen = random.normal(size=(1025, 4, 18 * agents)).astype(np.float32)
    rewards, start = random.normal(size=(1024, 4, agents)), time.perf_counter()
    for t, paid in enumerate(rewards):
        agent.step(seen[t], agent.act(seen[t]), paid, seen[t + 1], [False] * 4, [t % 25 == 24] * 4)
    return time.perf_counter() - start


def scaling() -> None:
    shared = {"networks": "shared"}
    learners: dict[str, tuple[Callable[..., qflint.Agent], dict[str, Any]]] = {
        "`Ppo`, shared": (
            qflint.Ppo,
            {"team": shared, "rollout": {"steps": 128, "minibatches": 4}},
        ),
        "`Dqn`, VDN": (
            qflint.Dqn,
            {"team": shared | {"vdn": True}, "learn_every": 4, "replay": {"capacity": 8000}},
        ),
    }
    print("| | 8 agents, s | 64 agents, s | ratio |", "|---|--:|--:|--:|", sep="\n")
    for name, (kind, settings) in learners.items():
        rounds = [[seconds_to_learn(kind, n, settings) for n in (8, 64)] for _ in range(5)]
        few, many = map(median, zip(*rounds, strict=True))
        print(f"| {name} | {few:.2f} | {many:.2f} | {many / few:.1f} |")


def main() -> None:
    tables = {table.__name__: table for table in (spread, speaker, adversary)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=[*tables, "scaling"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1, help="seeds at once")
    options = parser.parse_args()
    if options.table == "scaling":
        scaling()
        return
    with ProcessPoolExecutor(options.jobs) as pool:
        print_by_seed(list(pool.map(tables[options.table], options.seeds)))


if __name__ == "__main__":
    main()
