#!/usr/bin/env python3
"""Times one rank beside two on this machine, and prints a Markdown table.

"Apart" is two processes with half the work each that exchange nothing. What two ranks take beyond
that is the cost of their exchanges. Each figure is the median over the rounds, which take turns.
"""

import argparse
import json
import os
import subprocess
from statistics import median

from engines import build_qflint, run_main

# A workload, the mode that times it, and the setting that halves it.
WORKLOADS = (
    ("ppo-run", "train", "environments=32"),
    ("nature", "learn", "batch_size=16"),
    ("mlp", "learn", "batch_size=32"),
)
MPIRUN = ("mpirun", "--allow-run-as-root", "--bind-to", "core", "-n")


def microseconds(*command: object) -> float:
    """Of the slower process."""
    printed = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    return float(max(json.loads(line)["median_us"] for line in printed.splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    os.environ["QFLINT_MPI"] = "1"
    qflint = build_qflint()
    print("| workload | one rank, µs | apart | two ranks | times as fast | over the rounds |")
    print("|---|--:|--:|--:|--:|---|")
    for name, mode, half in WORKLOADS:
        bench = (
            qflint,
            "bench",
            mode,
            name,
            "--device=cpu",
            f"--seconds={options.seconds}",
            "--json",
        )
        forms = ((1, *bench), (2, *bench, "--alone", f"--set={half}"), (2, *bench))
        rounds = [[microseconds(*MPIRUN, *form) for form in forms] for _ in range(options.rounds)]
        times = " | ".join(f"{median(column):,.1f}" for column in zip(*rounds, strict=True))
        ratios = [one / two for one, _, two in rounds]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| `{name}` | {times} | **{median(ratios):.2f}** | {spread} |", flush=True)


if __name__ == "__main__":
    run_main(main)
