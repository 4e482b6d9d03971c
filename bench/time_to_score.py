#!/usr/bin/env python3
"""Times qflint and Stable-Baselines3 to a fixed score on Gymnasium's tasks, on one core.

Run it with a Python that has qflint[scoreboard] and stable-baselines3. qflint uses its presets, and
SB3 the hyperparameters of its RL Zoo 2.9.2. The clock is stopped while a policy is scored.
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium
import numpy as np

import chart
import qflint
from engines import pin_to_one_core, say

EPISODES, FRESH_SEED = 20, 1000

Act = Callable[[Any], Any]  # From a batch of observations to greedy actions.


@dataclass(frozen=True)
class Task:
    goal: float
    check_every: int  # Steps.
    agent: type[qflint.Agent]
    preset: str
    zoo_algorithm: str
    zoo_environments: int
    zoo_steps: int
    zoo_settings: dict[str, Any]


def falling(start: float) -> Callable[[float], float]:
    return lambda remaining: start * remaining


TASKS = {
    "CartPole-v1": Task(
        goal=475,
        check_every=2048,
        agent=qflint.Ppo,
        preset="cartpole-ppo",
        zoo_algorithm="PPO",
        zoo_environments=8,
        zoo_steps=100_000,
        zoo_settings={"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98}
        | {"gae_lambda": 0.8, "learning_rate": falling(1e-3), "clip_range": falling(0.2)},
    ),
    "Pendulum-v1": Task(
        goal=-200,
        check_every=500,
        agent=qflint.Sac,
        preset="pendulum",
        zoo_algorithm="SAC",
        zoo_environments=1,
        zoo_steps=20_000,
        zoo_settings={"learning_rate": 1e-3},
    ),
    "LunarLander-v3": Task(
        goal=200,
        check_every=16_384,
        agent=qflint.Dqn,
        preset="lunarlander-fast",
        zoo_algorithm="PPO",
        zoo_environments=16,
        zoo_steps=1_000_000,
        zoo_settings={"n_steps": 1024, "batch_size": 64, "n_epochs": 4, "gamma": 0.999}
        | {"gae_lambda": 0.98, "ent_coef": 0.01},
    ),
}


def score(act: Act, name: str, seed: int) -> float:
    """The mean return of one episode in each of several environments."""
    envs = gymnasium.make_vec(name, EPISODES, vectorization_mode="sync")
    observations, _ = envs.reset(seed=FRESH_SEED + EPISODES * seed)
    returns, playing = np.zeros(EPISODES), np.ones(EPISODES, bool)
    while playing.any():
        observations, rewards, terminated, truncated, _ = envs.step(act(observations))
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    return float(returns.mean())


class Race:
    """One run's clock. `seconds` and `steps` are infinite until the goal is reached."""

    def __init__(self, name: str, seed: int) -> None:
        self.name, self.task, self.seed = name, TASKS[name], seed
        self.seconds = self.steps = math.inf
        self._checks = 0
        self._start = time.perf_counter()

    def goes_on(self, steps: int, current_policy: Callable[[], Act]) -> bool:
        if self.steps < math.inf:
            return False
        if steps // self.task.check_every == self._checks:
            return True
        self._checks = steps // self.task.check_every
        paused = time.perf_counter()
        if score(current_policy(), self.name, self.seed) >= self.task.goal:
            self.seconds, self.steps = paused - self._start, steps
            return False
        self._start += time.perf_counter() - paused
        return True


def train_in_qflint(race: Race) -> None:
    task, env = race.task, f"gym:{race.name}"
    agent = task.agent(*qflint.spaces_of(env), preset=task.preset, seed=race.seed, device="cpu")
    qflint.train(
        agent,
        env,
        log_every=task.check_every,
        evaluation={"every": 0, "episodes": 1},
        callbacks=lambda row: race.goes_on(row.steps, lambda: agent.policy().batched(EPISODES).act),
    )


def train_in_sb3(race: Race) -> None:
    import stable_baselines3
    from stable_baselines3.common.env_util import make_vec_env

    task = race.task
    envs = make_vec_env(race.name, task.zoo_environments)
    algorithm = getattr(stable_baselines3, task.zoo_algorithm)
    model = algorithm("MlpPolicy", envs, seed=race.seed, device="cpu", **task.zoo_settings)

    def act(observations: Any) -> Any:
        return model.predict(observations, deterministic=True)[0]

    # SB3 calls back before it learns from a step, so a check waits for the step after its own.
    def on_step(*_: object) -> bool:
        return race.goes_on(model.num_timesteps - task.zoo_environments, lambda: act)

    model.learn(task.zoo_steps, on_step)


def run(train: Callable[[Race], None], name: str, seed: int) -> Race:
    race = Race(name, seed)
    train(race)
    say(f"{name}, seed {seed}, {train.__name__}: {race.seconds:.2f} s, {race.steps:,} steps")
    return race


def warm_up() -> None:
    """Pays for the imports, some of which PyTorch puts off until its first optimizer."""
    import stable_baselines3

    for name in TASKS:
        stable_baselines3.PPO("MlpPolicy", name, device="cpu")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], metavar="SEED")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    pin_to_one_core()
    warm_up()

    print("| task | score | qflint, s | SB3, s | ratio | qflint's steps | SB3's steps |")
    print("|---|--:|---|---|--:|--:|--:|", flush=True)
    bars = []
    for name in options.tasks:
        trainers = (train_in_qflint, train_in_sb3)
        pairs = [[run(train, name, seed) for train in trainers] for seed in options.seeds]
        sides = list(zip(*pairs, strict=True))
        ours, theirs = (median(race.seconds for race in side) for side in sides)
        goal = f"{TASKS[name].goal:.0f}"
        cells = [name, goal]
        cells += ["; ".join(f"{race.seconds:.3g}" for race in side) for side in sides]
        cells += [f"{theirs / ours:.0f}"]
        cells += [f"{median(race.steps for race in side):,.0f}" for side in sides]
        print(f"| {' | '.join(cells)} |", flush=True)
        if math.isfinite(ours + theirs):
            remark = f"to {goal} in {ours:.2g} s, against {theirs:.3g} s"
            bars.append(chart.Bar(name.partition("-")[0], round(theirs / ours), remark))
    if options.chart:
        title = "Time to a fixed score on one core: how many times as fast as Stable-Baselines3"
        options.chart.write_text(chart.draw(title, bars, "Stable-Baselines3"), encoding="utf-8")


if __name__ == "__main__":
    main()
