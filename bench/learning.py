#!/usr/bin/env python3
"""Trains the presets from several seeds, scores them on fresh episodes, and prints a table.

The score is the median over the seeds. Time is the processor's, summed over a run's threads, so a
busy machine hardly changes it. The exit code is 1 if a task misses its goal, or a run warns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Task:
    preset: str
    goal: float
    metric: str = "return_mean"
    settings: tuple[str, ...] = ()
    seeds: int = 5
    episodes: int = 100
    must_fail: bool = False  # A control: the score must stay below the goal.
    final: bool = False  # Score the last policy, and not the best.
    stop_at: float | None = None  # An evaluation at which --quick ends the run.

    def is_met_by(self, score: float) -> bool:
        return score < self.goal if self.must_fail else score >= self.goal


def recipe_goal(random_play: float, pass_mark: float) -> float:
    """A recipe has learnt its task once it closes three quarters of the gap."""
    return random_play + 0.75 * (pass_mark - random_play)


NO_HINDSIGHT = ("replay.hindsight=none",)
WIDE = ("actor.hidden=[256,256]", "critic.hidden=[256,256]", "batch_size=256", "steps=10_000")
NO_MEMORY = ("network.recurrent=none",)
NO_GRU_LAYER = ("network.layers=[{kind='dense', units=64}, {kind='layer_norm'}, {kind='relu'}]",)
NO_MEMORIES = ("actor.recurrent=none", "critic.recurrent=none")

TASKS = {
    "cartpole": Task("cartpole", 475, seeds=10),
    "cartpole-final": Task("cartpole", 475, seeds=10, final=True),
    "cartpole-ppo": Task("cartpole-ppo", 475, seeds=10),
    "cartpole-pqn": Task("cartpole-pqn", 475, seeds=10),
    "recipe-per": Task("recipe-per", recipe_goal(22, 475)),
    "recipe-her": Task("recipe-her", recipe_goal(0, 0.95), "success_rate"),
    "bitflip": Task("bitflip", 0.95, "success_rate"),
    "bitflip-no-hindsight": Task("bitflip", 0.05, "success_rate", NO_HINDSIGHT, must_fail=True),
    "acrobot": Task("acrobot", -85),
    "mountaincar": Task("mountaincar", -115),
    "paddle": Task("paddle", 9, stop_at=9.8),
    "paddle-bf16": Task("paddle", 9, settings=("precision=bf16",), stop_at=9.8),
    "paddle-residual": Task("paddle-residual", 9, stop_at=9.8),
    "paddle-ppo": Task("paddle-ppo", 9, stop_at=9.8),
    "recipe-pixels": Task("recipe-pixels", recipe_goal(-5.7, 9), stop_at=8),
    "recipe-dueling": Task("recipe-dueling", recipe_goal(-5.7, 9), stop_at=7),
    "home": Task("home", 0.95, episodes=1000, stop_at=0.985),
    "home-quests": Task("home", 0.99, "success_rate", episodes=1000, stop_at=0.985),
    "recipe-text": Task("recipe-text", 0.95, episodes=1000, stop_at=0.985),
    "pendulum": Task("pendulum", -175),
    "pendulum-256": Task("pendulum", -175, settings=WIDE),
    "pendulum-256-bf16": Task("pendulum", -175, settings=(*WIDE, "precision=bf16")),
    "pendulum-td3": Task("pendulum", -175, settings=("agent=td3",)),
    "pendulum-ddpg": Task("pendulum", -175, settings=("agent=ddpg",)),
    "pendulum-tqc": Task("pendulum", -175, settings=("agent=tqc",)),
    "pendulum-ppo": Task("pendulum-ppo", -175),
    "pendulum-pixels": Task("pendulum-pixels", -175),
    "cartpole-memory": Task("cartpole-memory", 475),
    "cartpole-no-memory": Task("cartpole-memory", 475, settings=NO_GRU_LAYER, must_fail=True),
    "cartpole-memory-ppo": Task("cartpole-memory-ppo", 475),
    "cartpole-no-memory-ppo": Task("cartpole-memory-ppo", 475, settings=NO_MEMORY, must_fail=True),
    "pendulum-memory": Task("pendulum-memory", -250),
    "pendulum-no-memory": Task("pendulum-memory", -250, settings=NO_MEMORIES, must_fail=True),
    "reach": Task("reach", 0.95, "success_rate"),
    "spread": Task("spread", (-25.5 - 6.1) / 2),  # Halfway from random play to the script.
    "tennis": Task("tennis", 0.5),
    "recipe-maddpg": Task("recipe-maddpg", 0.5, seeds=8, stop_at=1),
}


@dataclass(frozen=True)
class Run:
    score: float
    steps: int
    seconds: float
    megabytes: float
    warnings: list[str]


def train_and_score(qflint: str, task: Task, quick: bool, seed: int) -> Run:
    settings = list(task.settings)
    if quick and task.stop_at is not None:
        settings.append(f"evaluation.stop_at={task.stop_at}")
    if task.final:
        steps = json.loads(subprocess.check_output([qflint, "presets", task.preset, "--json"]))[
            "steps"
        ]
        settings.append(f"snapshots.every={steps}")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as messages:
        command = [qflint, "train", task.preset, f"--seed={seed}", "--out", folder, "--json"]
        command += ["--device=cpu", "--threads=1", *(f"--set={one}" for one in settings)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages) as training:
            output = training.stdout.read() if training.stdout else b""
            _, status, usage = os.wait4(training.pid, 0)
        if status != 0:
            messages.seek(0)
            sys.exit(f"{task.preset}, seed {seed}: {messages.read().decode().splitlines()[-1]}")
        policy = str(max(Path(folder).glob("snapshots/*"))) if task.final else folder
        command = [qflint, "eval", policy, f"--episodes={task.episodes}", f"--seed={1000 + seed}"]
        scores = json.loads(subprocess.check_output([*command, "--json"]))
    result, seconds = json.loads(output), usage.ru_utime + usage.ru_stime
    warnings = [f"{task.preset}, seed {seed}: {warning}" for warning in result["warnings"]]
    return Run(scores[task.metric], result["steps"], seconds, usage.ru_maxrss / 1000, warnings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)} [all]")
    parser.add_argument("--seeds", type=int, help="how many, from 0 [5, or the task's own]")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at once")
    parser.add_argument("--quick", action="store_true", help="end long runs once they score well")
    parser.add_argument("--qflint", default=str(ROOT / "tools" / "run"), help="the program")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TASKS):
        parser.error(f"there is no task {min(unknown)}")
    if arguments.jobs < 1 or (arguments.seeds is not None and arguments.seeds < 1):
        parser.error("--jobs and --seeds must be at least 1")
    subprocess.run([arguments.qflint, "--version"], stdout=subprocess.DEVNULL, check=True)

    print("| task | goal | median | each seed | steps | slowest, CPU s | peak MB |")
    print("|---|--:|--:|---|--:|--:|--:|")
    all_met = True
    for name in arguments.tasks or TASKS:
        task = TASKS[name]
        one_run = partial(train_and_score, arguments.qflint, task, arguments.quick)
        with ThreadPoolExecutor(arguments.jobs) as pool:
            runs = list(pool.map(one_run, range(arguments.seeds or task.seeds)))
        score = median(run.score for run in runs)
        warnings = [warning for run in runs for warning in run.warnings]
        sys.stderr.writelines(f"{warning}\n" for warning in warnings)
        all_met = all_met and task.is_met_by(score) and not warnings
        cells = [
            f"`{name}`",
            f"{'<' if task.must_fail else '≥'} {task.goal:.3g}",
            f"{score:.3g}{'' if task.is_met_by(score) else ' MISSED'}",
            ", ".join(f"{run.score:.3g}" for run in runs),
            f"{median(run.steps for run in runs):,.0f}",
            f"{max(run.seconds for run in runs):.1f}",
            f"{max(run.megabytes for run in runs):.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
