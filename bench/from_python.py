#!/usr/bin/env python3
"""Measures the Python package beside its peers, and prints a Markdown table.

Run it with a Python that has qflint and the packages of tests/python/requirements*.txt.

act       Policy.act beside ONNX Runtime on the same weights, at the shapes of the workload `mlp`
train     DQN on Gymnasium's CartPole beside Stable-Baselines3, each in a process of its own
transfer  presets trained on the built-in tasks, and scored in Gymnasium's and mpe2's own
lander    the preset `lunarlander`, from seeds 0, 1 and 2, scored on 100 fresh episodes each
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

STEPS = 50_000
# Batch size and steps between updates: SB3's defaults, and those of the preset `cartpole`.
SCHEDULES = {"SB3's defaults": (32, 4), "an update each step": (64, 1)}
TWINS = {
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "spread": "",
}


def compare_acting(rounds: int) -> None:
    import onnxruntime

    import qflint

    policy = qflint.Dqn(qflint.ObservationSpace([8]), qflint.ActionSpace(4), device="cpu").policy()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        policy.export(path := Path(folder, "policy.onnx"))
        session = onnxruntime.InferenceSession(path, options)
    row = np.random.default_rng(0).normal(size=8).astype(np.float32)
    feed, wanted = {session.get_inputs()[0].name: row[None]}, [session.get_outputs()[0].name]
    bound = session.io_binding()
    bound.bind_cpu_input("observation", feed["observation"])
    action = onnxruntime.OrtValue.ortvalue_from_numpy(session.run(wanted, feed)[0])
    bound.bind_ortvalue_output(wanted[0], action)
    names = dict(locals())
    calls = ("policy.act(row)", "session.run(wanted, feed)", "session.run_with_iobinding(bound)")
    times: dict[str, list[float]] = {call: [] for call in calls}
    for call in calls * 100 * rounds:
        times[call].append(1e3 * timeit.timeit(call, number=1000, globals=names))
    print("| call | us | times qflint's |\n|---|--:|--:|")
    for call, each in times.items():
        print(f"| `{call}` | {median(each):.2f} | {median(each) / median(times[calls[0]]):.1f} |")


def train_once(engine: str, batch_size: int, learn_every: int) -> float:
    """The seconds from making the environment to the end of training, on equal settings."""
    import gymnasium

    library = importlib.import_module(engine)
    start = time.perf_counter()
    env = gymnasium.make("CartPole-v1")
    if engine == "qflint":
        agent = library.Dqn(
            *library.spaces_of(env),
            device="cpu",
            batch_size=batch_size,
            learn_every=learn_every,
            learning_starts=1000,
            optimizer={"learning_rate": 5e-4, "max_gradient_norm": 10},
            replay={"capacity": 100_000},
            target={"every": 500},
            epsilon={"duration": STEPS // 10, "end": 0.05},
        )
        library.train(agent, env, steps=STEPS, evaluation={"every": 0, "episodes": 1})
    else:
        library.DQN(
            "MlpPolicy",
            env,
            device="cpu",
            seed=0,
            batch_size=batch_size,
            train_freq=learn_every,
            learning_starts=1000,
            learning_rate=5e-4,
            buffer_size=100_000,
            target_update_interval=500,
        ).learn(STEPS)
    return time.perf_counter() - start


def compare_training(rounds: int) -> None:
    print("| settings | timed | qflint, s | SB3, s | ratio |\n|---|---|--:|--:|--:|")
    for name, schedule in SCHEDULES.items():
        times: dict[str, list[tuple[float, float]]] = {"qflint": [], "stable_baselines3": []}
        for engine in list(times) * rounds:
            code = f"from from_python import train_once; print(train_once({engine!r}, *{schedule}))"
            start = time.perf_counter()
            inside = subprocess.check_output(
                [sys.executable, "-c", code], cwd=Path(__file__).parent
            )
            times[engine].append((float(inside), time.perf_counter() - start))
        for column, timed in enumerate(("training", "the whole process")):
            ours, theirs = (median(run[column] for run in runs) for runs in times.values())
            print(
                f"| {name} | {timed} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |",
                flush=True,
            )


def train_preset(preset: str, seed: int = 0) -> tuple[Any, int]:
    """Its best policy, and the steps that it took."""
    import qflint

    with tempfile.TemporaryDirectory() as folder:
        flags = ["--out", folder, f"--seed={seed}", "--device=cpu", "--json"]
        result = subprocess.check_output([sys.executable, "-m", "qflint", "train", preset, *flags])
        return qflint.Policy.load(Path(folder, "policy.safetensors")), json.loads(result)["steps"]


def score_lander() -> None:
    import qflint

    print("| seed | steps | return |\n|--:|--:|--:|")
    for seed in range(3):
        policy, steps = train_preset("lunarlander", seed)
        score = qflint.evaluate(policy, "gym:LunarLander-v3", 100, seed=1000 + seed)
        print(f"| {seed} | {steps:,} | {score.return_mean:.1f} |", flush=True)


def compare_scores(episodes: int) -> None:
    import qflint

    print("| preset | built in | Gymnasium or mpe2 |\n|---|--:|--:|")
    for preset, twin in TWINS.items():
        policy, _ = train_preset(preset)
        real: Any = f"gym:{twin}"
        if not twin:
            spread = importlib.import_module("mpe2.simple_spread_v4")
            real = partial(spread.parallel_env, continuous_actions=True)
        scores = [qflint.evaluate(policy, env, episodes, seed=1000) for env in (preset, real)]
        cells = [f"{one.return_mean:.1f} ± {one.return_std / episodes**0.5:.1f}" for one in scores]
        print(f"| `{preset}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["act", "train", "transfer", "lander"])
    parser.add_argument("--rounds", type=int, default=3, help="a time is the median of these")
    parser.add_argument("--episodes", type=int, default=500, help="for each score")
    options = parser.parse_args()
    if min(options.rounds, options.episodes) < 1:
        parser.error("--rounds and --episodes must be at least 1")
    if options.what == "transfer":
        compare_scores(options.episodes)
    elif options.what == "lander":
        score_lander()
    else:
        os.environ["OMP_NUM_THREADS"] = "1"
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        (compare_acting if options.what == "act" else compare_training)(options.rounds)


if __name__ == "__main__":
    main()
