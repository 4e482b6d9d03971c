"""The command's flags, and what it prints."""

import argparse
import hashlib
import importlib.util
import json
import re
import signal
import sys
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from qflint._errors import Error, InputError
from qflint._sweep.space import assignments, read_space

LARGEST_SEED = 999_999  # Trials have the seeds above it.
MOST_SEEDS = 1000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see qflint sweep --help)")


def _count(text: str) -> int:
    if not re.fullmatch(r"\d{1,6}", text) or int(text) == 0:
        raise argparse.ArgumentTypeError(
            f"must be a whole number from 1 to 999999, not {text!r:.40}"
        )
    return int(text)


def _seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,6})(?:-(\d{1,6}))?\s*", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span or len(seeds) + len(span) > MOST_SEEDS or set(span) & set(seeds):
            raise argparse.ArgumentTypeError(
                f"must be like 0-4 or 1,2,5, with up to {MOST_SEEDS} different seeds, "
                f"none above {LARGEST_SEED}"
            )
        seeds += span
    return seeds


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="qflint sweep", description="Search for good settings, with Optuna.")
    add = parser.add_argument
    add("preset", metavar="PRESET|FILE.toml", help="what to train")
    add(
        "--vary",
        action="append",
        required=True,
        metavar="KEY=LOW..HIGH|KEY=A,B",
        help="a range or choices",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting in every run",
    )
    add("--steps", metavar="N", help="of every run")
    add("--device", metavar="NAME", help="of every run")
    add("--threads", metavar="N", help="of every run")
    add("--trials", type=_count, default=20, metavar="N", help="the total, over all workers [20]")
    add("--jobs", type=_count, default=1, metavar="N", help="runs at a time in this worker [1]")
    add(
        "--objective",
        choices=("final", "mean"),
        default="final",
        help="the last evaluation, or the mean of them all [final]",
    )
    add("--sampler", choices=("tpe", "random", "gp"), default="tpe", help="[tpe]")
    add("--pruner", choices=("median", "halving", "none"), default="median", help="[median]")
    add("--seed", type=int, default=0, metavar="N", help="of the sampler [0]")
    add(
        "--seeds",
        type=_seeds,
        default="0-4",
        metavar="LIST",
        help="the fresh seeds that the winner is run on [0-4]",
    )
    add("--out", metavar="DIR", help="the sweep's folder [sweeps/NAME]")
    add("--storage", metavar="URL", help="a database that workers share [a file in the folder]")
    add("--name", help="of the study in the storage [the preset's]")
    add("--json", action="store_true", help="print the result as one JSON object")
    return parser.parse_args(words)


def _claim(folder: Path, identity: str) -> None:
    """A sweep writes only into a folder that is new, empty or its own."""
    mark = folder / ".qflint-sweep"
    if folder.is_dir() and any(folder.iterdir()) and not mark.exists():
        raise InputError(f"{folder} is not empty, and is no sweep's folder")
    folder.mkdir(parents=True, exist_ok=True)
    if mark.exists() and mark.read_text() not in ("", identity):
        raise InputError(
            f"{folder} holds a sweep with other settings, --vary, --objective, --name or "
            "--storage. Give the same again, or a new --out"
        )
    mark.write_text(identity)


def _sweep(options: argparse.Namespace) -> dict[str, Any]:
    flags = {key: getattr(options, key) for key in ("steps", "device", "threads")}
    changes = options.set + assignments(
        {key: text for key, text in flags.items() if text is not None}
    )
    space = read_space(options.preset, changes, options.vary)
    if importlib.util.find_spec("optuna") is None:
        raise InputError(
            "a sweep needs Optuna, which is the extra qflint[sweep]: pip install optuna"
        )
    if options.sampler == "gp" and not all(map(importlib.util.find_spec, ("scipy", "torch"))):
        raise InputError("the sampler gp needs more packages: pip install scipy torch")
    from qflint._sweep import results, search

    name = options.name or Path(options.preset).stem
    folder = Path(options.out or Path("sweeps", name))
    plan = search.Plan(
        space,
        options.trials,
        options.objective,
        options.sampler,
        options.pruner,
        options.seed,
        folder,
    )
    identity = hashlib.sha256(
        repr((plan.identity(), name, bool(options.storage))).encode()
    ).hexdigest()
    # A database that refuses the sweep leaves no folder behind.
    study = search.open_study(plan, options.storage, name) if options.storage else None
    _claim(folder, identity)
    url = options.storage or search.url_of_file(folder / "sweep.db")
    study = study or search.open_study(plan, url, name)
    search.Search(plan, url, name).run(options.jobs)

    trials = search.counted(study, plan.trials)
    results.write_table(plan, trials)
    complete = [one for one in trials if one.state.name == "COMPLETE"]
    if not complete:
        raise Error(f"no trial was completed: see {folder / 'trials.csv'}")
    # Break ties, as at a task's highest score, by the mean evaluation: the fastest learner is
    # safest.
    best = max(complete, key=lambda one: (one.value, one.user_attrs["mean"], -one.number))
    values = best.user_attrs["values"]
    results.write_settings(plan, values)
    search.say(f"Running trial {best.number}, and the settings as they were, on fresh seeds.")
    groups = {
        label: results.score_on_fresh_seeds(plan, own, runs, options.seeds, options.jobs)
        for label, own, runs in (
            ("winner", values, f"winner-{best.number}"),
            ("baseline", {}, "baseline"),
        )
    }
    if groups["winner"]["score"] is None:
        raise Error(f"the best trial, {best.number}, failed on every fresh seed")
    results.draw_curves(plan, groups, options.seeds)
    states = [one.state.name for one in trials]
    return {
        "score": groups["winner"]["score"],
        "values": values,
        "trial": best.number,
        "trial_score": best.value,
        "seeds": options.seeds,
        **groups,
        "trials": len(trials),
        "pruned": states.count("PRUNED"),
        "failed": states.count("FAIL"),
        "settings": str(folder / "best.toml"),
        "table": str(folder / "trials.csv"),
        "plot": str(folder / "curves.svg"),
    }


def _describe(group: dict[str, Any]) -> str:
    ended = len(group["scores"]) - group["failed"]
    if not ended:
        return "every seed failed"
    spread = f" ± {group['std']:.3g}" if group["std"] is not None else ""
    failed = f", and {group['failed']} more failed" if group["failed"] else ""
    return f"{group['score']:.4g}{spread} over {ended} fresh seeds{failed}"


def _print(result: dict[str, Any]) -> None:
    print("Of {trials} trials, {pruned} were pruned and {failed} failed.".format_map(result))
    print(f"The best was trial {result['trial']}: {', '.join(assignments(result['values']))}")
    print(f"Score:    {_describe(result['winner'])}\nBaseline: {_describe(result['baseline'])}")
    print(
        f"Settings: {result['settings']}\nTable:    {result['table']}\nPlot:     {result['plot']}"
    )


class _StoppedError(BaseException):
    pass


def _stop(number: int, _frame: FrameType | None) -> NoReturn:
    raise _StoppedError(number)


def run(words: list[str]) -> int:
    """Runs the command, and returns its exit code."""
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _stop)
    try:
        options = _parse(words)
        result = _sweep(options)
    except (Error, OSError) as error:
        print(f"qflint: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | OSError) else 1
    except _StoppedError as stopped:
        print("Stopped. The same command carries the sweep on.", file=sys.stderr)
        return 128 + int(stopped.args[0])
    if options.json:
        print(json.dumps(result))
    else:
        _print(result)
    return 0
