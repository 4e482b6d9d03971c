"""Each run of a sweep is `qflint train` in a process of its own, so no crash can end the sweep."""

import csv
import json
import math
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from qflint._sweep.space import Space, assignments

PYTHON = (sys.executable, "-P", "-m")
BAD_INPUT = 2
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Outcome:
    """The result of one run. It has scores unless it failed or was stopped."""

    scores: dict[str, float] = field(default_factory=dict)
    """`final` is the last policy's score, and `mean` is the mean of all the evaluations."""
    failure: str = ""
    refused: bool = False
    """Whether it failed because its settings were invalid, and not during training."""


def _evaluations(folder: Path) -> list[float]:
    """The evaluation returns in the complete lines of metrics.csv so far."""
    path = folder / "metrics.csv"
    lines = path.read_text("utf-8", "replace").split("\n")[:-1] if path.exists() else []
    return [float(row["eval_return"]) for row in csv.DictReader(lines) if row["eval_return"]]


def _mean_score(folder: Path, final: float) -> float:
    """The mean evaluation. A run that ended at `evaluation.stop_at` repeats its last score."""
    settings = tomllib.loads((folder / "config.toml").read_text("utf-8"))
    every, scores = settings["evaluation"]["every"], _evaluations(folder) or [final]
    stopped_early = every > 0 and final >= settings["evaluation"].get("stop_at", math.inf)
    missing = max(settings["steps"] // every - len(scores), 0) if stopped_early else 0
    return float((math.fsum(scores) + missing * final) / (len(scores) + missing))


def run_training(
    space: Space,
    values: dict[str, str],
    seed: int,
    folder: Path,
    goes_on: Callable[[list[float]], bool],
) -> Outcome:
    """Runs one training, and stops it if `goes_on` returns False.

    `goes_on` is called with the evaluations so far, periodically and once at the end.
    """
    changes = [f"--set={change}" for change in (*space.changes, *assignments(values))]
    flags = [f"--seed={seed}", f"--out={folder}", "--alone", "--json", *changes]
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*PYTHON, "qflint._sweep.child", "train", *flags, "--", space.preset],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
        ) as child,
    ):
        try:
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
                if not goes_on(_evaluations(folder)):
                    return Outcome()
        finally:
            child.kill()
        output.seek(0)
        errors.seek(0)
        if child.returncode == 0:
            result = json.loads(output.read().splitlines()[-1])  # An environment may print too.
            final = result["final"]["return_mean"]
            return Outcome({"final": final, "mean": _mean_score(folder, final)})
        lines = errors.read().decode(errors="replace").splitlines()
    cause = lines[-1].removeprefix("qflint: ") if lines and child.returncode in (1, 2) else ""
    return Outcome(
        failure=cause or f"it ended with code {child.returncode}",
        refused=child.returncode == BAD_INPUT,
    )
