#!/usr/bin/env python3
"""Trains and scores the rows of docs/scoreboard.md on one core, and prints them in Markdown.

Run it with a Python that has qflint[scoreboard]. Each run is kept in FOLDER/PRESET/TASK/seed-N.
Ctrl-C saves the current one, and the same command carries on from there.
"""

import argparse
import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import qflint
from engines import figure, pin_to_one_core, say

FRESH_SEED = 1000  # Added to the run's seed, so that scoring plays episodes that training did not.
RECENT_EPISODES = 100


@dataclass(frozen=True)
class Row:
    preset: str
    agent: type[qflint.Agent]
    env: str  # {} stands for the task.
    targets: dict[str, float]  # By task.
    seconds: float  # The limit for one run.
    seeds: int
    episodes: int  # Of each final policy.
    kwargs: dict[str, Any] = field(default_factory=dict)
    share: float | None = (
        None  # Of the seeds, which must each reach the target. Or else their mean.
    )

    def maker(self, task: str) -> Callable[[], Any]:
        return partial(qflint.make_env, self.env.format(task), **self.kwargs)


MUJOCO_PPO = {"HalfCheetah": 1443.0, "Hopper": 2383, "Walker2d": 2288}
MUJOCO_SAC = {"HalfCheetah": 9635.0, "Hopper": 2310, "Walker2d": 3591}
MINATAR_DQN = {"Asterix": 17.0, "Breakout": 10, "Freeway": 50, "Seaquest": 20, "SpaceInvaders": 44}
LANDER, PONG = {"LunarLander": 250.0}, {"Pong": 18.0}
STICKY = {"sticky_actions": 0.25}  # The protocol, which holds whatever the preset says.
ROWS = (
    Row("lunarlander-fast", qflint.Dqn, "gym:{}-v3", LANDER, 15, seeds=5, episodes=100, share=0.8),
    Row("mujoco-ppo", qflint.Ppo, "gym:{}-v4", MUJOCO_PPO, 300, seeds=3, episodes=30),
    Row("mujoco-sac", qflint.Sac, "gym:{}-v4", MUJOCO_SAC, 1800, seeds=3, episodes=30),
    Row("minatar-pqn", qflint.Pqn, "gym:MinAtar/{}-v0", MINATAR_DQN, 600, seeds=3, episodes=100),
    Row("atari-sticky", qflint.Dqn, "atari:{}", PONG, 3600, seeds=1, episodes=30, kwargs=STICKY),
)


@dataclass(frozen=True)
class Run:
    steps: int
    seconds: float
    score: float  # Of the final policy, on fresh episodes.
    training_return: float | None  # Near the end, with exploration.


def recent_return(metrics: list[dict[str, str]]) -> float | None:
    """The mean over the fewest last rows of metrics.csv that hold RECENT_EPISODES."""
    totals = [0, *(int(row["episodes"]) for row in metrics)]
    episodes, returns = 0, 0.0
    for index in reversed(range(len(metrics))):
        if metrics[index]["return"] and episodes < RECENT_EPISODES:
            count = totals[index + 1] - totals[index]
            episodes, returns = episodes + count, returns + count * float(metrics[index]["return"])
    return returns / episodes if episodes else None


def train_and_score(row: Row, task: str, seed: int, options: argparse.Namespace) -> Run:
    make_env = row.maker(task)
    folder = options.folder / row.preset / task / f"seed-{seed}"
    say(str(folder))
    agent = row.agent(*qflint.spaces_of(make_env), preset=row.preset, seed=seed, device="cpu")
    steps = {"steps": options.steps} if options.steps else {}
    qflint.train(agent, make_env, folder=folder, resume=True, **steps)
    score = qflint.evaluate(
        agent.policy(), make_env, options.episodes or row.episodes, FRESH_SEED + seed
    )
    with (folder / "metrics.csv").open(encoding="utf-8") as file:
        metrics = list(csv.DictReader(file))
    last = metrics[-1]
    return Run(
        int(last["steps"]), float(last["seconds"]), score.return_mean, recent_return(metrics)
    )


def meets_target(row: Row, task: str, runs: list[Run]) -> bool:
    target = row.targets[task]
    if row.share is not None:
        return mean(run.score >= target and run.seconds <= row.seconds for run in runs) >= row.share
    in_time = all(run.seconds <= row.seconds for run in runs)
    return in_time and mean(run.score for run in runs) >= target


def spread(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(map(figure, values))
    decimals = 0 if abs(mean(values)) >= 100 else 1
    return f"{figure(mean(values))} ± {stdev(values):,.{decimals}f}"


def table_row(row: Row, task: str, runs: list[Run]) -> str:
    scores = [run.score for run in runs]
    cells = (
        task,
        f"{row.targets[task]:,.0f}",
        spread(scores) + ("" if meets_target(row, task, runs) else " (missed)"),
        "; ".join(map(figure, scores)),
        spread([run.training_return for run in runs if run.training_return is not None]),
        f"{max(run.steps for run in runs):,}",
        f"{max(run.seconds for run in runs):,.0f} s",
    )
    return f"| {' | '.join(cells)} |"


def main() -> int:
    rows = {row.preset: row for row in ROWS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("preset", choices=rows)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="only these [all of the row's]")
    parser.add_argument(
        "--folder", type=Path, default=Path("runs/scoreboard"), help="[%(default)s]"
    )
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="[the row's, from 1]")
    parser.add_argument("--steps", type=int, help="stop each run early, for a trial [the preset's]")
    parser.add_argument("--episodes", type=int, help="for each score [the row's]")
    options = parser.parse_args()
    row = rows[options.preset]
    if unknown := set(options.tasks) - set(row.targets):
        parser.error(f"{row.preset} has no task {min(unknown)}: it has {', '.join(row.targets)}")
    if any(count is not None and count < 1 for count in (options.steps, options.episodes)):
        parser.error("--steps and --episodes must be at least 1")
    seeds = list(dict.fromkeys(options.seeds or range(1, row.seeds + 1)))

    pin_to_one_core()
    print("| task | target | final policy | each seed | end of training | steps | slowest run |")
    print("|---|--:|--:|---|--:|--:|--:|", flush=True)
    try:
        for task in options.tasks or row.targets:
            runs = [train_and_score(row, task, seed, options) for seed in seeds]
            print(table_row(row, task, runs), flush=True)
    except KeyboardInterrupt:
        say("stopped; the same command carries on")
        return 130
    except qflint.Error as error:
        say(str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
