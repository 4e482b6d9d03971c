"""The winner's runs on fresh seeds, and the files that a sweep leaves."""

import csv
import io
import json
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from qflint._errors import Error
from qflint._sweep.runs import PYTHON, Outcome, run_training
from qflint._sweep.search import Plan, say

OUTCOME = "outcome.json"


def _replace(path: Path, text: str) -> None:
    """Writes a file atomically."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, "utf-8", newline="")
        draft.replace(path)


def _as_text(cell: str) -> str:
    """Escapes a cell so that no spreadsheet takes it for a formula."""
    with suppress(ValueError):
        float(cell)
        return cell
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_table(plan: Plan, trials: list[Any]) -> None:
    table = io.StringIO()
    rows = csv.writer(table, lineterminator="\n")
    rows.writerow(
        ["trial", "state", "score", "evaluations", *map(_as_text, plan.space.varied), "failure"]
    )
    for trial in sorted(trials, key=lambda one: one.number):
        state = {"COMPLETE": "complete", "PRUNED": "pruned", "FAIL": "failed"}[trial.state.name]
        texts = [trial.user_attrs["values"][key] for key in plan.space.varied]
        texts.append(trial.user_attrs.get("failure", ""))
        score = trial.value if state == "complete" else ""
        rows.writerow(
            [trial.number, state, score, len(trial.intermediate_values), *map(_as_text, texts)]
        )
    _replace(plan.folder / "trials.csv", table.getvalue())


def _run_once(
    plan: Plan, values: dict[str, str], seed: int, folder: Path, stop: threading.Event
) -> Outcome:
    """Runs a seed unless its folder exists. The folder gets its name only when the run ends."""
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=plan.folder, prefix="fresh-") as scratch:
            draft = Path(scratch, "run")
            outcome = run_training(plan.space, values, seed, draft, lambda _: not stop.is_set())
            if stop.is_set():
                return outcome
            draft.mkdir(exist_ok=True)
            (draft / OUTCOME).write_text(json.dumps(vars(outcome)))
            folder.parent.mkdir(exist_ok=True)
            with suppress(OSError):  # Another worker finished this run first.
                draft.rename(folder)
    return Outcome(**json.loads((folder / OUTCOME).read_text()))


def score_on_fresh_seeds(
    plan: Plan, values: dict[str, str], name: str, seeds: list[int], jobs: int
) -> dict[str, Any]:
    stop = threading.Event()

    def run_seed(seed: int) -> Outcome:
        return _run_once(plan, values, seed, plan.folder / name / f"seed-{seed}", stop)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            outcomes = dict(zip(seeds, pool.map(run_seed, seeds), strict=True))
        finally:
            stop.set()
    for seed, outcome in outcomes.items():
        if outcome.failure:
            say(f"Seed {seed} of {name} failed: {outcome.failure}")
    scores = [one.scores[plan.objective] for one in outcomes.values() if one.scores]
    return {
        "folder": str(plan.folder / name),
        "score": fmean(scores) if scores else None,
        "std": stdev(scores) if len(scores) > 1 else None,
        "scores": [one.scores.get(plan.objective) for one in outcomes.values()],
        "failed": len(seeds) - len(scores),
    }


def write_settings(plan: Plan, values: dict[str, str]) -> None:
    _replace(plan.folder / "best.toml", plan.space.toml(values))


def draw_curves(plan: Plan, groups: dict[str, dict[str, Any]], seeds: list[int]) -> None:
    runs = [
        f"{label}={group['folder']}/seed-{seed}"
        for label, group in groups.items()
        for seed, score in zip(seeds, group["scores"], strict=True)
        if score is not None
    ]
    flags = ["--column=eval_return", f"--out={plan.folder / 'curves.svg'}"]
    done = subprocess.run(
        [*PYTHON, "qflint", "plot", *flags, *runs], capture_output=True, text=True
    )
    if done.returncode != 0:
        raise Error(f"cannot draw the curves: {done.stderr.strip().removeprefix('qflint: ')}")
