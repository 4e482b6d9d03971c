#!/usr/bin/env python3
"""Times qflint beside its peers on one pinned core, in turns, and prints a Markdown table.

A time is the median over the rounds of each round's median. Peers that this Python lacks are
installed in build/bench-venv.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from workloads import WORKLOADS, ActorCritic, Dqn, Priorities, Sac

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Peer:
    engine: str
    module: str  # In peers/.
    runs: type  # The kind of workload.
    packages: tuple[str, ...]
    devices: tuple[str, ...] = ("cpu",)
    skips: tuple[str, ...] = ()  # Workloads of that kind which it lacks.


PEERS = (
    Peer("pytorch", "torch_dqn", Dqn, ("torch", "numpy"), ("cpu", "cuda")),
    Peer("pytorch", "torch_actor_critic", ActorCritic, ("torch", "numpy"), ("cpu", "cuda")),
    Peer("jax", "jax_dqn", Dqn, ("jax", "optax"), skips=("text",)),
    Peer("jax", "jax_actor_critic", ActorCritic, ("jax", "optax")),
    Peer("rltools", "rltools_sac", Sac, ("rltools", "scipy_openblas32", "numpy")),
    Peer("cpprb", "cpprb_priorities", Priorities, ("cpprb",)),
)
ENGINES = sorted({peer.engine for peer in PEERS})


def say(message: str) -> None:
    print(f"compare: {message}", file=sys.stderr, flush=True)


def has_packages(python: str, packages: list[str]) -> bool:
    probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    return subprocess.run([python, "-c", probe, *packages], check=False).returncode == 0


def python_with(packages: list[str]) -> str:
    if has_packages(sys.executable, packages):
        return sys.executable
    venv = ROOT / "build" / "bench-venv"
    python = str(venv / "bin" / "python")
    if Path(python).exists() and has_packages(python, packages):
        return python
    if os.environ.get("QFLINT_NO_INSTALL", "0") not in ("", "0"):
        sys.exit(f"compare: QFLINT_NO_INSTALL is set, and this needs: {' '.join(packages)}")
    say(f"installing {' '.join(packages)} in {venv}")
    subprocess.run([sys.executable, "-m", "venv", venv], stdout=sys.stderr, check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], stdout=sys.stderr, check=True)
    return python


def build_qflint() -> Path:
    subprocess.run([ROOT / "tools" / "run", "--help"], stdout=subprocess.DEVNULL, check=True)
    return ROOT / "build" / "release" / "qflint"


def time_qflint(name: str, options: argparse.Namespace) -> dict[str, float]:
    workload = WORKLOADS[name]
    command = [options.qflint, "bench"]
    if isinstance(workload, Priorities):
        command += ["replay", "priorities", "--set", f"replay.capacity={workload.capacity}"]
    else:
        command += ["learn", name]
    command += ["--device", options.device, "--threads", "1", "--seconds", str(options.seconds)]
    result = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True)
    figures: dict[str, float] = json.loads(result.stdout)
    return figures


def time_peer(process: subprocess.Popen[str], seconds: float) -> dict[str, float]:
    assert process.stdin and process.stdout
    print(seconds, file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        raise subprocess.CalledProcessError(process.wait(), process.args)
    times: dict[str, float] = json.loads(answer)
    return times


def peers_for(name: str, options: argparse.Namespace) -> list[Peer]:
    return [
        peer
        for peer in PEERS
        if peer.engine in options.peers
        and isinstance(WORKLOADS[name], peer.runs)
        and options.device in peer.devices
        and name not in peer.skips
    ]


def measure(name: str, python: str, options: argparse.Namespace) -> dict[str, list[float]]:
    """Each round's microseconds: for the peers' set-ups, for "qflint", and for the "floor"."""
    times: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        processes: dict[Peer, subprocess.Popen[str]] = {}
        for _ in range(options.rounds):
            if options.qflint:
                figures = time_qflint(name, options)
                times["qflint"].append(figures["median_us"])
                times["floor"].append(figures.get("floor_us") or 0)
            for peer in peers_for(name, options):
                # Started only now, so that no peer sets itself up while another is being timed.
                if peer not in processes:
                    processes[peer] = stack.enter_context(
                        subprocess.Popen(
                            [python, "-m", f"peers.{peer.module}", name, options.device],
                            cwd=ROOT / "bench",
                            stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE,
                            text=True,
                        )
                    )
                for label, time in time_peer(processes[peer], options.seconds).items():
                    times[label].append(time)
    return times


def table_rows(name: str, times: dict[str, list[float]]) -> list[str]:
    medians = {label: median(rounds) for label, rounds in times.items()}
    floor = medians.pop("floor", 0)
    fastest_peer = min(time for label, time in medians.items() if label != "qflint")
    rows = []
    for label, time in medians.items():
        spread = f"{min(times[label]):,.1f} to {max(times[label]):,.1f}"
        share = f"{floor / time:.0%}" if floor else "-"
        ratio = fastest_peer / time
        rows.append(f"| `{name}` | {label} | {time:,.1f} | {spread} | {share} | {ratio:.2f} |")
    return rows


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each turn of a round")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--peers", nargs="+", choices=ENGINES, default=ENGINES)
    program = parser.add_mutually_exclusive_group()
    program.add_argument("--qflint", type=Path, help="the program; by default tools/run builds it")
    program.add_argument("--peers-only", action="store_true", help="leave qflint out")
    options = parser.parse_args()

    if options.rounds < 1 or not 0 < options.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 3600")
    if options.qflint:
        options.qflint = options.qflint.absolute()
        if not options.qflint.is_file():
            parser.error(f"there is no program at {options.qflint}")
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload '{name}': choose from {', '.join(WORKLOADS)}")
        if not peers_for(name, options):
            parser.error(f"none of the chosen peers runs '{name}' on {options.device}")
    options.workloads = options.workloads or [w for w in WORKLOADS if peers_for(w, options)]
    if not options.workloads:
        parser.error(f"none of the chosen peers runs on {options.device}")
    return options


def main() -> None:
    options = parse_options()
    peers = {peer for name in options.workloads for peer in peers_for(name, options)}
    python = python_with(sorted({package for peer in peers for package in peer.packages}))
    if not options.peers_only:
        options.qflint = options.qflint or build_qflint()

    # Every child inherits the core, and sizes its thread pools by it.
    os.environ["OMP_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    else:
        say("this system cannot pin a process, so a peer may use several cores")

    print("| workload | engine | microseconds | rounds | floor / time | times the fastest peer |")
    print("|---|---|--:|--:|--:|--:|")
    for name in options.workloads:
        print("\n".join(table_rows(name, measure(name, python, options))), flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"compare: {' '.join(map(str, error.cmd))} ended with code {error.returncode}")
