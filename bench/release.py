#!/usr/bin/env python3
"""Times every workload in this tree and in an earlier commit, and prints a Markdown table.

The two take turns on one pinned core, and swap places each round. The earlier commit is built in
build/against, once.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import median

import act
from engines import ROOT, build_qflint, microseconds, parse_options, pin_to_one_core, run_main, say
from workloads import WORKLOADS, bench_arguments

RELEASE = "9db1dde"

MEASUREMENTS = {
    **{
        f"learn-{name}": bench_arguments(name)
        for name in WORKLOADS
        if name not in ("nature-c51", "tqc", "sac256", "sac256-bf16")
    },
    **{f"act-{name}": ["act", name] for name in act.WORKLOADS},
    **{f"act-{name}-int8": ["act", name, "--precision=int8"] for name in act.IN_INT8},
    **{f"train-{name}": ["train", name] for name in ("cartpole", "pendulum", "spread")},
}

HEADER = """\
| workload | before, µs | now, µs | now / before | middle half of the rounds |
|---|--:|--:|--:|--:|"""


def build_commit(name: str) -> Path:
    def git(*words: str) -> bytes:
        return subprocess.check_output(["git", "-C", ROOT, *words])

    commit = git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
    tree = ROOT / "build" / "against" / commit
    program = tree / "build" / "release" / "qflint"
    if not program.exists():
        say(f"building {name} in {tree}")
        tree.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xC", tree], input=git("archive", commit), check=True)
        subprocess.run([tree / "tools" / "run", "--help"], stdout=subprocess.DEVNULL, check=True)
    return program


def arguments_of(name: str, earlier: Path) -> list[str]:
    """Presets may be tuned, so both programs train by the earlier one's."""
    mode, subject, *flags = MEASUREMENTS[name]
    return [mode, str(earlier / f"{subject}.toml") if mode == "train" else subject, *flags]


def row(name: str, before: Path, now: Path, options: argparse.Namespace) -> str:
    words = ["bench", *arguments_of(name, before.parents[2] / "presets"), "--json"]
    words += ["--device=cpu", "--threads=1", f"--seconds={options.seconds}"]
    times: tuple[list[float], list[float]] = ([], [])
    for turn in range(options.rounds):
        for side in (0, 1) if turn % 2 else (1, 0):
            figures = json.loads(subprocess.check_output([(before, now)[side], *words]))
            times[side].append(figures["median_us"])
    ratios = sorted(new / old for old, new in zip(*times, strict=True))
    quarter = len(ratios) // 4
    cells = [f"`{name}`", *(microseconds(median(side)) for side in times)]
    cells += [f"**{median(ratios):.3f}**", f"{ratios[quarter]:.2f} to {ratios[-1 - quarter]:.2f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(MEASUREMENTS)}; default: all")
    parser.add_argument("--against", default=RELEASE, help="a commit [the latest release]")
    options = parse_options(parser, rounds=9, seconds=0.3)
    if unknown := set(options.workloads) - set(MEASUREMENTS):
        parser.error(f"there is no workload {min(unknown)}")

    before, now = build_commit(options.against), options.qflint or build_qflint()
    pin_to_one_core()
    print(HEADER)
    for name in options.workloads or MEASUREMENTS:
        print(row(name, before, now, options), flush=True)


if __name__ == "__main__":
    run_main(main)
