"""The trials, which Optuna chooses, prunes and stores.

A trial counts once it has completed, been pruned or failed by itself. One whose worker was killed
never does, so a sweep that is started again simply goes on until enough have counted.
"""

import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from qflint._errors import Error, InputError
from qflint._sweep.runs import run_training
from qflint._sweep.space import Space

FIRST_TRIAL_SEED = 1_000_000
REFUSALS_TO_GIVE_UP = 5
SAMPLERS = {"tpe": "TPESampler", "random": "RandomSampler", "gp": "GPSampler"}


def say(text: str) -> None:
    """Prints to standard error, escaping control characters, as from an environment's error."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    with suppress(OSError):  # A closed pipe must not end the sweep.
        sys.stderr.write(f"{plain}\n")


@dataclass(frozen=True)
class Plan:
    space: Space
    trials: int
    objective: str
    sampler: str
    pruner: str
    seed: int
    folder: Path

    def identity(self) -> dict[str, str]:
        """What every worker of a sweep must agree on."""
        settings = [
            line
            for line in self.space.toml({}).splitlines()
            if not line.startswith(("device ", "threads "))
        ]
        varied = repr(sorted(self.space.varied.items()))
        return {"settings": "\n".join(settings), "--vary": varied, "--objective": self.objective}


def url_of_file(path: Path) -> str:
    """The SQLite URL of a file. It uses a URI, in which any character of a path is safe."""
    return f"sqlite:///{quote(path.absolute().as_uri())}?uri=true"


def open_study(plan: Plan, url: str, name: str) -> Any:
    """Creates or loads the study. It retries, since workers may race to create the tables."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for attempts_left in reversed(range(5)):
        try:
            study = optuna.create_study(
                storage=url, study_name=name, direction="maximize", load_if_exists=True
            )
            break
        except (SQLAlchemyError, ImportError, RuntimeError, AssertionError) as error:
            if attempts_left == 0 or isinstance(error, ImportError):
                cause = getattr(error, "orig", None) or error.__cause__ or error
                raise InputError(
                    f"cannot open the storage: {' '.join(str(cause).split())}"
                ) from error
            time.sleep(0.3)
    if "qflint" not in study.user_attrs:
        study.set_user_attr("qflint", plan.identity())
    for what, own in plan.identity().items():
        if study.user_attrs["qflint"].get(what) != own:
            raise InputError(
                f"the sweep '{name}' began with other {what}. Give the same again, or start "
                "another with a new --out or --name"
            )
    return study


def counted(study: Any, most: int) -> list[Any]:
    """The first trials to finish, which are the same for every worker."""
    ended = study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL))
    own = [one for one in ended if one.state != TrialState.FAIL or "failure" in one.user_attrs]
    return sorted(own, key=lambda one: (one.datetime_complete, one.number))[:most]


class Search:
    """One worker's share of the trials."""

    def __init__(self, plan: Plan, url: str, name: str) -> None:
        self.plan, self.url, self.name = plan, url, name
        self.stop = threading.Event()
        self._lock = threading.Lock()
        self._running = 0
        self._refusals: list[str] = []

    def run(self, jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for worker in [pool.submit(self._work) for _ in range(jobs)]:
                    worker.result()
            finally:
                self.stop.set()

    def _pruner(self) -> Any:
        if self.plan.pruner == "median":
            return optuna.pruners.MedianPruner(n_warmup_steps=2)
        if self.plan.pruner == "halving":
            return optuna.pruners.SuccessiveHalvingPruner(min_resource=2)
        return optuna.pruners.NopPruner()

    def _work(self) -> None:
        try:
            study = optuna.load_study(study_name=self.name, storage=self.url, pruner=self._pruner())
            while not self.stop.is_set() and self._claim(study):
                self._try(study)
                with self._lock:
                    self._running -= 1
        except SQLAlchemyError as error:
            self.stop.set()
            raise Error(f"the storage failed: {getattr(error, 'orig', error)}") from error
        except BaseException:
            self.stop.set()
            raise

    def _claim(self, study: Any) -> bool:
        """Reserves a trial if any is left.

        A job that has just finished may be counted twice, but that job then makes its own claim.
        """
        with self._lock:
            done = counted(study, self.plan.trials)
            if len(self._refusals) >= REFUSALS_TO_GIVE_UP and all(
                "failure" in one.user_attrs for one in done
            ):
                raise InputError(f"every trial so far was refused: {self._refusals[-1]}")
            wanted = len(done) + self._running < self.plan.trials
            self._running += wanted
            return wanted

    def _try(self, study: Any) -> None:
        plan, trial = self.plan, study.ask()
        # The sampler's seed depends on the trial's number, so that no trial repeats the samples of
        # another worker or of an earlier start.
        seed = (plan.seed * 1_000_003 + trial.number) % 2**32
        study.sampler = getattr(optuna.samplers, SAMPLERS[plan.sampler])(seed=seed)
        values = {key: varied.draw(trial, key) for key, varied in plan.space.varied.items()}
        trial.set_user_attr("values", values)
        reported = 0

        def goes_on(evaluations: list[float]) -> bool:
            nonlocal reported
            for score in evaluations[reported:]:
                trial.report(score, reported)
                reported += 1
                if trial.should_prune():
                    return False
            return not self.stop.is_set()

        with tempfile.TemporaryDirectory(
            dir=plan.folder, prefix=f"trial-{trial.number}-"
        ) as folder:
            outcome = run_training(
                plan.space, values, FIRST_TRIAL_SEED + trial.number, Path(folder), goes_on
            )
        if self.stop.is_set() and not outcome.scores:
            study.tell(trial, state=TrialState.FAIL)
            return
        if outcome.failure:
            trial.set_user_attr("failure", outcome.failure)
            study.tell(trial, state=TrialState.FAIL)
            self._refusals += [outcome.failure] * outcome.refused
            verdict = f"failed: {outcome.failure}"
        elif outcome.scores:
            trial.set_user_attr("mean", outcome.scores["mean"])
            study.tell(trial, outcome.scores[plan.objective])
            verdict = f"scored {outcome.scores[plan.objective]:.4g}"
        else:
            study.tell(trial, state=TrialState.PRUNED)
            verdict = f"was pruned after {reported} evaluations"
        settings = ", ".join(f"{key} = {value}" for key, value in values.items())
        say(f"Trial {trial.number} ({settings}) {verdict}")
