#!/usr/bin/env python3
"""Times whole runs beside rejax and RLtools on one pinned core, and prints Markdown tables.

A run acts, steps its environments, stores and learns. Compiling and evaluating are left out. Peers
that this Python lacks are installed in build/bench-venv.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import median

from engines import Engines, Result, build_qflint, parse_options, pin_to_one_core, run_main
from workloads import RUNS

HEADER = """\
| workload | qflint, steps/s | floor / time | peer | its steps/s | times the peer | rounds |
|---|--:|--:|---|--:|--:|--:|"""

SIZES = (1, 4, 16, 64, 256, 1024, 4096, 16_384)
SLOTS_EACH = 100


def row(name: str, result: Result) -> str:
    """The times are of the steps from one burst of updates to the next."""
    ours, theirs = (
        f"{RUNS[name].environments * RUNS[name].steps / median(times):.2f}M"
        for times in (result.qflint, result.peers[result.fastest_peer])
    )
    shares = [floor / time for floor, time in zip(result.floor, result.qflint, strict=True)]
    ratios = result.speed_ups
    cells = [f"`{name}`", ours, f"{median(shares):.0%}", result.fastest_peer, theirs]
    cells.append(f"**{median(ratios):.1f}**")
    return f"| {' | '.join(cells)} | {min(ratios):.1f} to {max(ratios):.1f} |"


def print_scaling(qflint: Path, options: argparse.Namespace) -> None:
    """`collect` with more and more environments, and a replay that grows with them."""
    nanoseconds: dict[int, list[float]] = {size: [] for size in SIZES}
    for _ in range(options.rounds):
        for size in SIZES:
            words = ["bench", "train", "collect", "--json", "--device=cpu", "--threads=1"]
            words += [f"--set=environments={size}", f"--set=replay.capacity={SLOTS_EACH * size}"]
            words += [f"--seconds={options.seconds}"]
            figures = json.loads(subprocess.check_output([qflint, *words]))
            nanoseconds[size].append(1000 * figures["median_us"] / size)
    print(f"| environments | {' | '.join(f'{size:,}' for size in SIZES)} |")
    print(f"|---|{'--:|' * len(SIZES)}")
    print(f"| ns a step | {' | '.join(f'{median(nanoseconds[size]):.0f}' for size in SIZES)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(RUNS)}; default: all")
    parser.add_argument("--scaling", action="store_true", help="time `collect` at several sizes")
    parser.set_defaults(device="cpu", peers=["jax", "rltools"], compile=False)
    options = parse_options(parser, rounds=7, seconds=0.5)
    if unknown := set(options.workloads) - set(RUNS):
        parser.error(f"there is no workload {min(unknown)}")
    if options.scaling:
        qflint = options.qflint or build_qflint()
        pin_to_one_core()
        print_scaling(qflint, options)
        return

    workloads = options.workloads or list(RUNS)
    with Engines(workloads, options) as engines:
        print(HEADER)
        for name in workloads:
            if result := engines.measure(name):
                print(row(name, result), flush=True)


if __name__ == "__main__":
    run_main(main)
