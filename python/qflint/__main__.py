"""The qflint command: the C++ command line, with Gymnasium's environments."""

import os
import signal
import sys
from contextlib import ExitStack
from typing import Any

from qflint import _core, _import_command
from qflint._environments import make_env, spaces_of
from qflint._errors import InputError
from qflint._spaces import Spaces
from qflint._sweep import command as _sweep_command
from qflint._tasks import Task, task_of
from qflint._teams import PETTINGZOO


def _refuse_unasked_import(name: str, arguments: list[str]) -> None:
    """A policy file names its environment and may be untrusted, so it must not cause an import."""
    imports = name.count(":") > 1 or (name.startswith(PETTINGZOO) and "/" not in name)
    if (
        imports
        and {"eval", "export"} & set(arguments)
        and not any(name in text for text in arguments)
    ):
        raise InputError(f"the policy's environment imports a module: add --set env.name={name}")


def main() -> int:
    """Runs the command line in `sys.argv`, and returns its exit code."""
    # Restore the default signal handlers, to behave as the C++ program does.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would spoil --json.

    words = sys.argv[1:]
    if [word for word in words if word != "--json"][:1] == ["import"]:
        words.remove("import")
        return _import_command.run(words)
    if [word for word in words if word != "--json"][:1] == ["sweep"]:
        words.remove("sweep")
        return _sweep_command.run(words)

    with ExitStack() as closing:

        def make_task(
            name: str, kwargs: dict[str, Any], per_agent: bool | None, images: bool
        ) -> Task:
            _refuse_unasked_import(name, sys.argv)
            env = make_env(name, **(kwargs | {"render_mode": "rgb_array"} if images else kwargs))
            closing.callback(env.close)
            vocabulary = getattr(getattr(env, "unwrapped", env), "vocabulary", None)
            spaces = Spaces.of(*spaces_of(env), vocabulary=vocabulary, per_agent=per_agent)
            spaces.judge.consult(env)
            task = task_of(
                env, spaces.with_masks() if task_of(env, spaces).gives_masks() else spaces
            )
            task.watch_training()
            task.watch_scores()
            return task

        return _core.run_command([os.fsencode(argument) for argument in sys.argv], make_task)


if __name__ == "__main__":
    sys.exit(main())
