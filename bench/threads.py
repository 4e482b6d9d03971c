#!/usr/bin/env python3
"""Times qflint on several threads beside one, in turns, and prints a Markdown table.

Nothing is pinned, so run it on an idle machine.
"""

import argparse
import json
import subprocess
from statistics import median

from engines import build_qflint, microseconds, parse_options, run_main
from workloads import bench_arguments

UPDATES = ("nature", "nature-bf16", "dueling", "text", "sac256", "sac256-bf16", "tqc", "maddpg")
MANY = "--set=environments=1024"
MEASUREMENTS = {
    **{f"`{name}`": bench_arguments(name) for name in (*UPDATES, "sac", "mlp")},
    **{f"`{name}`": ["train", name] for name in ("collect", "dqn-run", "ppo-run", "pqn-run")},
    **{f"`{name}`, 1,024 environments": ["train", name, MANY] for name in ("ppo-run", "pqn-run")},
    "`dqn-run`, 4,096 environments and a batch of 4,096": [
        *("train", "dqn-run"),
        *(f"--set={key}=4096" for key in ("environments", "batch_size", "learn_every")),
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    options = parse_options(parser, rounds=5, seconds=0.3)
    if options.threads < 2:
        parser.error("--threads must be at least 2")
    qflint = options.qflint or build_qflint()

    def time(arguments: list[str], threads: int) -> float:
        flags = ["--json", "--device=cpu", f"--threads={threads}", f"--seconds={options.seconds}"]
        figures = json.loads(subprocess.check_output([qflint, "bench", *arguments, *flags]))
        return float(figures["median_us"])

    # A round takes every workload, since a virtual machine's cores may move as time goes by.
    rounds = [
        {
            name: (time(words, 1), time(words, options.threads))
            for name, words in MEASUREMENTS.items()
        }
        for _ in range(options.rounds)
    ]
    print(f"| workload | one thread, µs | speed-up on {options.threads} | rounds |")
    print("|---|--:|--:|--:|")
    for name in MEASUREMENTS:
        pairs = [times[name] for times in rounds]
        ratios = [one / several for one, several in pairs]
        cells = [name, microseconds(median(one for one, _ in pairs)), f"**{median(ratios):.2f}**"]
        print(f"| {' | '.join(cells)} | {min(ratios):.2f} to {max(ratios):.2f} |")


if __name__ == "__main__":
    run_main(main)
