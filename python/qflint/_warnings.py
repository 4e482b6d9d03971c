"""Turns the engine's warnings into Python warnings."""

import inspect
import warnings
from collections.abc import Iterable


class QflintWarning(UserWarning):
    """A problem that did not stop the work, but that probably spoils its result.

    The message gives the cause and the fix, and `kind` is a stable name that programs can rely on.
    """

    __module__ = "qflint"

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class Warner:
    """Issues the first warning of each kind, as if from the line that called qflint."""

    def __init__(self) -> None:
        self.issued: dict[str, QflintWarning] = {}

    def __call__(self, found: Iterable[tuple[str, str]]) -> None:
        for kind, message in found:
            if kind in self.issued:
                continue
            frame, level = inspect.currentframe(), 1
            while frame and str(frame.f_globals.get("__package__")).split(".")[0] == "qflint":
                frame, level = frame.f_back, level + 1
            self.issued[kind] = QflintWarning(message, kind)
            warnings.warn(QflintWarning(message, kind), stacklevel=level)
