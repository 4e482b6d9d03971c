"""Installs and runs qflint and its peers, in turns on one core."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from types import UnionType

from workloads import (
    ActorCritic,
    Dqn,
    PendulumPpo,
    Priorities,
    Rollout,
    Sac,
    Tqc,
    WholeRun,
    bench_arguments,
    find,
)

ROOT = Path(__file__).resolve().parent.parent

# Variables that hold a library to kernels other than the processor's best.
KERNEL_LIMITS = (
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR"),
    *("ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "XLA_FLAGS"),
    "NPY_DISABLE_CPU_FEATURES",
)


@dataclass(frozen=True)
class Peer:
    engine: str
    module: str  # In peers/.
    runs: type | UnionType  # The kind of workload.
    packages: tuple[str, ...]
    devices: tuple[str, ...] = ("cpu",)
    skips: tuple[str, ...] = ()  # The bases and variations of that kind which it lacks.


PEERS = (
    Peer("pytorch", "torch_dqn", Dqn, ("torch", "numpy"), ("cpu", "cuda")),
    Peer(
        "pytorch", "torch_actor_critic", ActorCritic, ("torch", "numpy"), ("cpu", "cuda"), ("tqc",)
    ),
    Peer("sb3", "sb3_tqc", Tqc, ("sb3_contrib",), ("cpu", "cuda")),
    Peer("jax", "jax_dqn", Dqn, ("jax", "optax"), skips=("text", "bf16", "c51", "norm")),
    Peer("jax", "jax_actor_critic", ActorCritic, ("jax", "optax"), skips=("tqc", "bf16")),
    Peer("jax", "rejax_runs", WholeRun | Rollout, ("rejax==0.1.3", "gymnax==0.0.9")),
    Peer(
        "rltools",
        "rltools_sac",
        Sac,
        ("rltools", "scipy_openblas32", "numpy"),
        skips=("tqc", "bf16"),
    ),
    Peer("rltools", "rltools_ppo", PendulumPpo, ("rltools", "scipy_openblas32", "numpy")),
    Peer("cpprb", "cpprb_priorities", Priorities, ("cpprb",)),
)
ENGINES = sorted({peer.engine for peer in PEERS})


def say(message: str) -> None:
    print(f"{Path(sys.argv[0]).stem}: {message}", file=sys.stderr, flush=True)


def figure(score: float) -> str:
    return f"{score:,.0f}" if abs(score) >= 100 else f"{score:.1f}"


def has_packages(python: str, packages: list[str]) -> bool:
    names = [package.partition("==")[0] for package in packages]
    probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    return subprocess.run([python, "-c", probe, *names], check=False).returncode == 0


def python_with(packages: list[str]) -> str:
    if has_packages(sys.executable, packages):
        return sys.executable
    venv = ROOT / "build" / "bench-venv"
    python = str(venv / "bin" / "python")
    if Path(python).exists() and has_packages(python, packages):
        return python
    if os.environ.get("QFLINT_NO_INSTALL", "0") not in ("", "0"):
        say(f"QFLINT_NO_INSTALL is set, and this needs: {' '.join(packages)}")
        sys.exit(1)
    say(f"installing {' '.join(packages)} in {venv}")
    subprocess.run([sys.executable, "-m", "venv", venv], stdout=sys.stderr, check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], stdout=sys.stderr, check=True)
    return python


def build_qflint() -> Path:
    subprocess.run([ROOT / "tools" / "run", "--help"], stdout=subprocess.DEVNULL, check=True)
    return ROOT / "build" / "release" / "qflint"


def pin_to_one_core() -> None:
    """Every child inherits the core, sizes its thread pools by it, and picks its best kernels."""
    for name in KERNEL_LIMITS:
        if (value := os.environ.pop(name, None)) is not None:
            say(f"ignoring {name}={value}, which could slow a peer")
    os.environ["OMP_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    else:
        say("this system cannot pin a process, so a peer may use several cores")


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except subprocess.CalledProcessError as error:
        say(f"{' '.join(map(str, error.cmd))} ended with code {error.returncode}")
        sys.exit(1)


def peers_for(name: str, options: argparse.Namespace) -> list[Peer]:
    return [
        peer
        for peer in PEERS
        if peer.engine in options.peers
        and isinstance(find(name), peer.runs)
        and options.device in peer.devices
        and set(name.split("-")).isdisjoint(peer.skips)
    ]


@dataclass
class Result:
    """Each round's microseconds."""

    device: str = ""  # As qflint describes it, with its kernels.
    qflint: list[float] = field(default_factory=list)
    floor: list[float] = field(default_factory=list)
    peers: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # By set-up.

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda label: median(self.peers[label]))

    @property
    def speed_ups(self) -> list[float]:
        """Within a round, since a machine's speed drifts from one to the next."""
        pairs = zip(self.peers[self.fastest_peer], self.qflint, strict=True)
        return [theirs / ours for theirs, ours in pairs]


class Engines(ExitStack):
    """A peer's process starts at its first turn, so none sets itself up while another is timed."""

    def __init__(self, workloads: list[str], options: argparse.Namespace) -> None:
        super().__init__()
        peers = {peer for name in workloads for peer in peers_for(name, options)}
        self._python = python_with(sorted({package for peer in peers for package in peer.packages}))
        self._qflint = options.qflint or build_qflint()
        self._options = options
        self._peer_options = [options.device, "eager", *["compile"] * options.compile]
        self._processes: dict[Peer, subprocess.Popen[str]] = {}
        pin_to_one_core()

    def measure(self, name: str) -> Result | None:
        """Nothing, if the device lacks the workload's precision."""
        result = Result()
        for _ in range(self._options.rounds):
            command = [self._qflint, "bench", *bench_arguments(name), "--json", "--threads=1"]
            command += [f"--device={self._options.device}", f"--seconds={self._options.seconds}"]
            figures = json.loads(subprocess.check_output(command))
            if figures["precision"] != getattr(find(name), "precision", "fp32"):
                return None
            result.device = figures["device"]
            result.qflint.append(figures["median_us"])
            result.floor.append(figures["floor_us"])
            for peer in peers_for(name, self._options):
                for label, time in self._time(peer, name).items():
                    result.peers[label].append(time)
        return result

    def _time(self, peer: Peer, name: str) -> dict[str, float]:
        if peer not in self._processes:
            self._processes[peer] = self.enter_context(
                subprocess.Popen(
                    [self._python, "-m", f"peers.{peer.module}", *self._peer_options],
                    cwd=ROOT / "bench",
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
        process = self._processes[peer]
        assert process.stdin and process.stdout
        print(name, self._options.seconds, file=process.stdin, flush=True)
        answer = process.stdout.readline()
        if not answer:
            raise subprocess.CalledProcessError(process.wait(), process.args)
        times: dict[str, float] = json.loads(answer)
        return times


def parse_options(
    parser: argparse.ArgumentParser, rounds: int, seconds: float
) -> argparse.Namespace:
    """Adds the options that every comparison has."""
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--seconds", type=float, default=seconds, help="for each turn of a round")
    parser.add_argument("--qflint", type=Path, help="the program; by default tools/run builds it")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.seconds <= 600:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 600")
    if options.qflint:
        options.qflint = options.qflint.absolute()
        if not options.qflint.is_file():
            parser.error(f"there is no program at {options.qflint}")
    return options


def microseconds(time: float) -> str:
    return f"{time:,.{2 if time < 10 else 1 if time < 100 else 0}f}"
