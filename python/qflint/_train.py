"""The training loop and evaluation, which are the same as the command line's."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from qflint import _core
from qflint._agents import Agent
from qflint._environments import Env, fitted_spaces, instance_of, is_maker, settings_of
from qflint._errors import InputError
from qflint._policy import Policy
from qflint._progress_bar import showing_progress
from qflint._spaces import Spaces
from qflint._tasks import Seeds, Task, task_of
from qflint._teams import WithState
from qflint._vectors import Vector, is_vector
from qflint._warnings import QflintWarning, Warner
from qflint._wrappers import sharing_statistics


@dataclass(frozen=True)
class Score:
    """The results of a set of episodes."""

    episodes: int
    return_mean: float
    return_std: float
    length_mean: float
    success_rate: float | None
    """The mean of `info["is_success"]` at the episodes' last steps, if the task has a goal."""
    invalid_mean: float | None
    """The mean number of invalid commands in an episode, if a built-in task rejects some."""
    agent_returns: tuple[float, ...] = ()
    """With several agents, each one's own mean return."""
    cut_episodes: int = 0
    """The number of episodes that were truncated at `max_steps`."""


@dataclass(frozen=True)
class Progress:
    """A row of metrics.csv. A field with nothing to report is None."""

    steps: int
    updates: int
    episodes: int
    seconds: float
    training: Score | None
    """The score of the training episodes that ended since the last row, with exploration on."""
    evaluation: Score | None
    best: Score | None
    """The best evaluation so far."""
    loss: float | None
    q: float | None
    exploration: float
    final: Score | None = None
    """Once the run has ended, the evaluation of its last policy."""
    diagnostics: dict[str, float] = field(default_factory=dict, compare=False)
    """The algorithm's own metrics, as `Agent.diagnostics` returns them."""

    @classmethod
    def _of(cls, row: dict[str, Any]) -> "Progress":
        for key in ("training", "evaluation", "best"):
            row[key] = row[key] and Score(**row[key])
        return cls(**row)


@dataclass(frozen=True)
class TrainResult:
    """The result of `train`."""

    progress: Progress
    policy: Policy
    """The best evaluated policy, whose score is `progress.best`."""
    inexact: str
    """Why this resumed run differs from an uninterrupted one. It is empty if they are identical."""
    warnings: tuple[QflintWarning, ...] = ()
    """The warnings that the run issued."""


Callback: TypeAlias = Callable[[Progress], object]


def _says_stop(answer: Any) -> bool:
    """Only False stops a run, be it Python's, NumPy's or PyTorch's. A 0 may be incidental."""
    return answer is False or (str(getattr(answer, "dtype", "")).endswith("bool") and not answer)


def _as_learnt(env: Any, learnt: Spaces) -> Any:
    lacks_state = learnt.observation.state and learnt.team and not isinstance(env, WithState)
    return WithState(env) if lacks_state else env


def _task(env: Any, learnt: Spaces, lender: Seeds | None = None) -> Task | dict[str, Any]:
    """A built-in environment is made afresh in C++, from its settings."""
    env = _as_learnt(env, learnt)
    spaces = fitted_spaces(env, learnt)
    if isinstance(env, Env):
        return env.settings
    return (Vector if is_vector(env) else task_of)(env, spaces, lender)


def _tasks(source: Any, first: Any, agent: Agent, closing: ExitStack) -> list[Any]:
    """A task for each of the agent's environments, or one task for a vector environment."""
    count = agent.environments
    if is_vector(first):
        if first.num_envs != count:
            raise InputError(f"the agent needs environments={first.num_envs}, but has {count}")
        return [_task(first, agent._spaces)]
    if count > 1 and not is_maker(source) and not isinstance(first, Env):
        raise InputError(
            f"the agent has environments={count}, so it needs a vector environment, or a function "
            "that makes environments"
        )
    envs = [first] + [instance_of(source, closing) for _ in range(count - 1)]
    if not isinstance(first, Env) and len({id(env) for env in envs}) < count:
        raise InputError("the function gave the same environment twice")
    return [_task(env, agent._spaces) for env in envs]


def train(
    agent: Agent,
    env: Any,
    *,
    folder: str | os.PathLike[str] | None = None,
    resume: bool = False,
    evaluation_env: Any = None,
    callbacks: Callback | Iterable[Callback] | None = (),
    preset: str | os.PathLike[str] | None = None,
    progress_bar: bool = False,
    **settings: Any,
) -> TrainResult:
    """Trains until the agent has taken `steps` steps in all. The result holds the best policy.

    Args:
        env: A Gymnasium environment or vector environment, a PettingZoo parallel environment or a
            built-in one; a function that makes one; or a name that `make_env` takes.
        folder: A new or empty folder, for the files that `qflint train` writes.
        resume: Resume the run in `folder`, if there is one.
        evaluation_env: The environment for evaluations. By default a second one is made if that is
            possible. Otherwise evaluations borrow `env`, and truncate its running episodes.
        callbacks: A function, or several. Each is called with every row of metrics, and ends the
            run by returning False.
        preset: Gives the defaults of `settings`, in place of the preset that made the agent.
        progress_bar: Show the steps and the latest returns on standard error. It needs tqdm.
        settings: Such as `steps=50_000`, `log_every=500` and `evaluation={"episodes": 20}`.

    An exception from the environment or a callback, or Ctrl-C, is re-raised unchanged once the
    folder's checkpoint is saved. The agent stays usable.
    """
    listeners = (
        list(callbacks) if isinstance(callbacks, Iterable) else [callbacks] if callbacks else []
    )
    defaults = (
        agent._train_defaults if preset is None else _core.train_settings_of(os.fspath(preset))
    )
    if folder is not None and os.fspath(folder):
        folder = Path(os.fsdecode(folder)).absolute()  # Making an environment may change directory.
    warn = Warner()
    rows: list[Progress] = []

    def on_row(row: dict[str, Any]) -> bool:
        rows[:] = [Progress._of(row)]
        answers = [listener(rows[0]) for listener in listeners]
        return not any(map(_says_stop, answers))

    with ExitStack() as closing:
        if progress_bar:
            total = _core.total_steps(defaults, settings)
            bar = showing_progress(agent.counts().steps, total, resume)
            listeners.append(closing.enter_context(bar))
        first = instance_of(env, closing)
        tasks = _tasks(env, first, agent, closing)
        seeds = getattr(tasks[0], "seeds", None)
        if isinstance(tasks[0], Task) and not agent.action_space.masked and tasks[0].gives_masks():
            agent._make_room_for_masks()
        makers = getattr(getattr(first, "unwrapped", None), "env_fns", None)
        if evaluation_env is None:
            bare_vector = makers and first.unwrapped is first
            evaluation_env = makers[0] if makers and bare_vector else env
        evaluated = instance_of(evaluation_env, closing)

        judge = agent._spaces.judge
        lent = agent._spaces.observation.goal is not None and not judge.ready
        if lent:
            judge.consult(instance_of(makers[0], closing) if makers else first)
            if is_maker(env) or makers:
                closing.callback(judge.consult, None)

        evaluation_task = _task(evaluated, agent._spaces, seeds if evaluated is first else None)
        if isinstance(tasks[0], Task):
            tasks[0].watch_training()
        if isinstance(evaluation_task, Task):
            evaluation_task.watch_scores()
        closing.enter_context(sharing_statistics(first, evaluated))
        if seeds:
            closing.callback(seeds.take_back)

        row, final, policy, inexact = _core.train(
            agent._engine,
            tasks,
            [evaluation_task],
            defaults,
            settings,
            settings_of(
                evaluated
                if makers and not is_vector(evaluated)
                else _as_learnt(first, agent._spaces)
            ),
            os.fspath(folder) if folder is not None else None,
            resume,
            on_row,
            warn,
        )
    end = Progress._of(row)
    end = replace(rows[0] if rows else end, best=end.best, final=Score(**final) if final else None)
    return TrainResult(end, Policy._of(policy, agent._spaces), inexact, (*warn.issued.values(),))


def evaluate(
    policy: Policy, env: Any, episodes: int = 100, seed: int = 0, *, max_steps: int = 0
) -> Score:
    """Scores a policy over whole greedy episodes. `env` is anything that `train` accepts.

    An episode is truncated after `max_steps`. With 0, an episode that reaches 120,000 steps is
    assumed to be endless, and ends the evaluation.
    """
    with ExitStack() as closing:
        task = _task(instance_of(env, closing), policy._spaces)
        if isinstance(task, Task):
            task.watch_scores()
        settings = {"episodes": episodes, "max_steps": max_steps}
        score, found = _core.evaluate(policy._engine, [task], seed, settings)
    Warner()(found)
    return Score(**score)
