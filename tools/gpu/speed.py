"""Times an update of each workload on a GPU, beside peers that work in the same precision."""

import importlib.util
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from steps import ROOT, Command, Report, table_of

# Each workload, and the name of its peers in bench/peers/.
WORKLOADS = {
    "mlp": "dqn",
    "nature": "dqn",
    "sac256": "actor_critic",
    "text": "dqn",
    "maddpg": "actor_critic",
    "her": "dqn",
    "dueling": "dqn",
    "sac": "actor_critic",
}
# The others have only narrow layers, which are in fp32 whatever is asked for.
HAVE_WIDE_LAYERS = ("nature", "dueling")
WHOLE_RUNS = ("dqn-run", "ppo-run")
COLUMNS = ["qflint", "vendor=true", "PyTorch", "+ graph", "+ compile", "JAX", "one CPU core"]
SECONDS_TO_TIME = "0.3"


def objects_in(output: str | None) -> list[dict[str, Any]]:
    """The lines that are JSON objects. Warnings may surround them."""
    return [json.loads(line) for line in (output or "").splitlines() if line.startswith("{")]


def precisions_of(workload: str) -> list[str]:
    return ["fp32", "tf32", "bf16"] if workload in HAVE_WIDE_LAYERS else ["fp32"]


class Timings:
    def __init__(self, report: Report, qflint: Path, device: str) -> None:
        self.report = report
        self.qflint = qflint
        self.device = device
        self.rows: dict[str, dict[str, float]] = defaultdict(dict)

    def table(self) -> str:
        rows = [["microseconds", *COLUMNS]]
        for name, row in self.rows.items():
            rows.append([name, *(f"{row[key]:,.1f}" if key in row else "-" for key in COLUMNS)])
        return table_of(rows)

    def bench(self, row: str, column: str, *arguments: str) -> None:
        command: Command = [self.qflint, "bench", *arguments, "--seconds", SECONDS_TO_TIME]
        for figures in objects_in(self.report.step(f"{row}, {column}", [*command, "--json"], 30)):
            if "in fp32, as" not in figures["device"]:
                self.rows[row][column] = figures["median_us"]

    def time_qflint(self, has_vendor: bool) -> None:
        on_gpu = f"--device={self.device}"
        for workload in WORKLOADS:
            # Filling a replay a step at a time would take longer than the timing.
            learn = ("learn", workload, "--set=replay.capacity=5000")
            for precision in precisions_of(workload):
                flags = (on_gpu, f"--precision={precision}")
                self.bench(f"{workload}, {precision}", "qflint", *learn, *flags)
            if has_vendor:
                self.bench(f"{workload}, fp32", "vendor=true", *learn, on_gpu, "--set=vendor=true")
            self.bench(f"{workload}, fp32", "one CPU core", *learn, "--device=cpu")
        for run in WHOLE_RUNS:
            self.bench(f"{run}, fp32", "qflint", "train", run, on_gpu)
            self.bench(f"{run}, fp32", "one CPU core", "train", run, "--device=cpu")

    def time_peer(self, library: str, *options: str) -> None:
        """One process takes all the workloads of a kind and a precision, since it starts slowly."""
        if not importlib.util.find_spec(library):
            self.report.write(library, "skipped, since this Python lacks it")
            return
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for workload, kind in WORKLOADS.items():
            for precision in precisions_of(workload):
                if library == "torch" or (workload != "text" and precision != "bf16"):
                    groups[kind, precision].append(workload)
        path = f"PYTHONPATH={ROOT / 'bench'}:{os.environ.get('PYTHONPATH', '')}"
        for (kind, precision), workloads in sorted(groups.items(), key=lambda g: -len(g[1])):
            peer = f"{library}_{kind}"
            command: Command = ["env", path, sys.executable, "-m", f"peers.{peer}", self.device]
            given = "".join(f"{workload} {SECONDS_TO_TIME}\n" for workload in workloads)
            title = " ".join([peer, precision, *options])
            output = self.report.step(title, [*command, precision, *options], 240, given)
            for workload, times in zip(workloads, objects_in(output), strict=False):
                self.keep_fastest(self.rows[f"{workload}, {precision}"], times)

    @staticmethod
    def keep_fastest(row: dict[str, float], times: dict[str, float]) -> None:
        words = {"JAX": "JAX", "compiled": "+ compile", "CUDA graph": "+ graph", "": "PyTorch"}
        for label, microseconds in times.items():
            column = next(column for word, column in words.items() if word in label)
            row[column] = min(microseconds, row.get(column, microseconds))
