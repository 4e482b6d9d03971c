"""What the peers share: their data, and the loop that times them for compare.py."""

import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workloads import ActorCritic, Dqn, find

# Runs some steps, waits until they have finished, and says how many there were.
Run = Callable[[], int]

# What may follow the device: a precision (fp32, tf32 or bf16), and for PyTorch "compile", with
# "eager" if it should be timed both ways.
OPTIONS = frozenset(sys.argv[2:])


class Replay(NamedTuple):
    """Transition i goes from observations i to i + stack - 1, to those one later."""

    observations: Any
    actions: Any
    rewards: Any
    continues: Any  # 0 where the transition terminated, and otherwise 1.


def random_replay(workload: Dqn) -> Replay:
    random = np.random.default_rng(0)
    shape = (workload.capacity + workload.stack, *workload.observation)
    observations: NDArray[Any]
    if workload.convolutions:
        observations = random.integers(256, size=shape, dtype=np.uint8)
    elif workload.text:
        observations = random.integers(2, workload.text.words, size=shape)
    else:
        observations = random.standard_normal(shape, dtype=np.float32)
    return Replay(
        observations,
        random.integers(workload.actions, size=workload.capacity),
        random.standard_normal(workload.capacity, dtype=np.float32),
        (random.random(workload.capacity) > 0.01).astype(np.float32),
    )


def continuous_replay(workload: ActorCritic) -> Replay:
    """Rewards have a column for each agent, and `continues` has one for all."""
    random = np.random.default_rng(0)
    rows, agents = workload.capacity, workload.agents
    return Replay(
        random.standard_normal((rows + 1, agents * workload.observation), dtype=np.float32),
        2 * random.random((rows, agents * workload.action), dtype=np.float32) - 1,
        random.standard_normal((rows, agents), dtype=np.float32),
        (random.random((rows, 1)) > 0.01).astype(np.float32),
    )


def median_microseconds(run: Run, seconds: float) -> float:
    run()  # Another process has had the caches.
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        steps = run()
        times.append((time.perf_counter() - start) / steps)
    return 1e6 * statistics.median(times)


def serve(set_ups: Callable[[Any, str], dict[str, Run]]) -> None:
    """Takes DEVICE and any OPTIONS. Answers each line of WORKLOAD SECONDS with a line of times."""
    device = sys.argv[1]
    # A peer's native code may print, so the answers get a copy of stdout, and the rest stderr.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    prepared = functools.lru_cache(maxsize=1)(lambda name: set_ups(find(name), device))
    for name, seconds in map(str.split, sys.stdin):
        runs = prepared(name)
        times = {label: median_microseconds(run, float(seconds)) for label, run in runs.items()}
        print(json.dumps(times), file=answers, flush=True)
