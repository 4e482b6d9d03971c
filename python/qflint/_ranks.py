"""Shuts MPI down when a process with distributed agents exits."""

import atexit
import sys

from qflint import _core
from qflint._errors import InputError


def _leave() -> None:
    """After an uncaught exception, this ends the other ranks too."""
    sys.stdout.flush()
    _core.leave_ranks(1 if hasattr(sys, "last_value") else 0)


def asks_for_ranks(distributed: object) -> bool:
    if not isinstance(distributed, bool):
        raise InputError(f"distributed must be True or False, not {distributed!r:.40}")
    if distributed:
        atexit.unregister(_leave)
        atexit.register(_leave)
    return distributed
