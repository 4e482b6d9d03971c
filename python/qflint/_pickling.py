"""A pickle holds the file that `save` writes, so it opens in every later release too."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def saved_by(save: Callable[[Path], None]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pickle")
        save(path)
        return path.read_bytes()


def loaded_by(load: Callable[[Path], T], contents: bytes) -> T:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pickle")
        path.write_bytes(contents)
        return load(path)
