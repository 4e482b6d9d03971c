"""The search space of a sweep."""

import math
import re
from dataclasses import dataclass
from typing import Any

from qflint import _core
from qflint._errors import InputError

# With these varied, two trials' scores would not be comparable.
FIXED = ("seed", "seeds", "evaluation")
RANGE = re.compile(r"([-+.\w]+?)\s*\.\.\s*([-+.\w]+)(?::(\w+))?")
PIECE = re.compile(r"""\"(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool

    def draw(self, trial: Any, key: str) -> str:
        if self.whole:
            return str(trial.suggest_int(key, int(self.low), int(self.high), log=self.log))
        return repr(trial.suggest_float(key, self.low, self.high, log=self.log))


@dataclass(frozen=True)
class Choices:
    texts: tuple[str, ...]

    def draw(self, trial: Any, key: str) -> str:
        return str(trial.suggest_categorical(key, self.texts))


@dataclass(frozen=True)
class Space:
    """A preset, the changes that every trial has, and the settings that vary."""

    preset: str
    changes: list[str]
    varied: dict[str, Range | Choices]

    def toml(self, values: dict[str, str]) -> str:
        """The full settings of a run with these values, as TOML. It refuses what `train` would."""
        return _core.run_settings_of(self.preset, [*self.changes, *assignments(values)], "--set")[1]


def assignments(values: dict[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in values.items()]


def _split(text: str) -> list[str]:
    """Splits at the commas that are outside any brackets and quotes."""
    parts, depth = [""], 0
    for piece in PIECE.findall(text):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]


def _value_of(preset: str, changes: list[str], key: str, text: str) -> Any:
    """Parses `text` as the setting `key` would."""
    value: Any = _core.run_settings_of(preset, [*changes, f"{key}={text}"], "--vary")[0]
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _read_range(preset: str, changes: list[str], key: str, found: re.Match[str]) -> Range:
    ends = [_value_of(preset, changes, key, text) for text in found.groups()[:2]]
    low, high = (end[0] if isinstance(end, list) and len(end) == 1 else end for end in ends)
    if not all(type(end) in (int, float) and math.isfinite(end) for end in (low, high)):
        raise InputError(f"--vary {key}: a range needs two finite numbers. List choices as a,b,c")
    if low >= high:
        raise InputError(f"--vary {key}: {found[1]} is not below {found[2]}")
    if found[3] not in (None, "log", "linear"):
        raise InputError(f"--vary {key}: the scale is log or linear, not {found[3]}")
    if found[3] == "log" and low <= 0:
        raise InputError(f"--vary {key}: a log scale must start above 0")
    log = found[3] == "log" or (found[3] is None and low > 0 and high >= 10 * low)
    return Range(low, high, log, whole=isinstance(low, int) and isinstance(high, int))


def _read_choices(preset: str, changes: list[str], key: str, text: str) -> Choices:
    texts = _split(text)
    if len(texts) < 2:
        raise InputError(
            f"--vary {key} needs a range like 1..9, or choices like a,b. For one value, use --set"
        )
    if len(set(texts)) < len(texts):
        raise InputError(f"--vary {key} has the same choice twice")
    for one in texts:
        _value_of(preset, changes, key, one)
    return Choices(tuple(texts))


def _spelt(key: str) -> str:
    """Normalises a key. Case does not matter, except in an environment's keyword arguments."""
    start, table, rest = key.strip().partition("kwargs.")
    return start.lower().replace("-", "_") + table + rest


def read_space(preset: str, changes: list[str], ranges: list[str]) -> Space:
    """Refuses a key, an end of a range or a choice that a run would refuse."""
    _core.run_settings_of(preset, changes, "--set")
    settled = {_spelt(change.partition("=")[0]) for change in changes}
    if "seed" in settled:
        raise InputError(
            "each trial has its own seed. --seed is the sampler's, and --seeds the winner's"
        )
    varied: dict[str, Range | Choices] = {}
    for given in ranges:
        key, equals, text = given.partition("=")
        key = _spelt(key)
        if not key or not equals:
            raise InputError(f"--vary takes KEY=LOW..HIGH or KEY=A,B,C, not {given!r:.80}")
        if key.split(".")[0] in FIXED:
            raise InputError(f"{key} cannot be varied: it decides how trials are scored")
        if key in varied or key in settled:
            raise InputError(f"{key} is given twice")
        found = RANGE.fullmatch(text.strip())
        varied[key] = (
            _read_range(preset, changes, key, found)
            if found
            else _read_choices(preset, changes, key, text)
        )
    return Space(preset, changes, varied)
