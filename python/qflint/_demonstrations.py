"""Checks and encodes demonstrations, and loads them from Minari."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._spaces import Spaces

COLUMNS = ("observations", "actions", "rewards", "next_observations", "terminated", "truncated")


def _is_nested(column: Any) -> bool:
    """A Dict space's batch is a dictionary of batches, and a Tuple's a tuple of them."""
    return isinstance(column, Mapping) or (
        isinstance(column, tuple) and all(np.ndim(part) or _is_nested(part) for part in column)
    )


def _lengths(column: Any, name: str) -> dict[str, int]:
    if not _is_nested(column):
        if isinstance(column, str) or not bool(np.iterable(column)):
            raise InputError(f"`{name}` needs a row for each step, but is {column!r:.40}")
        return {name: len(column)}
    parts = column.items() if isinstance(column, Mapping) else enumerate(column)
    return {k: n for key, part in parts for k, n in _lengths(part, f"{name}[{key!r}]").items()}


def _rows(column: Any, rows: slice) -> Any:
    if isinstance(column, Mapping):
        return {key: _rows(part, rows) for key, part in column.items()}
    if _is_nested(column):
        return tuple(_rows(part, rows) for part in column)
    return None if column is None else column[rows]


def encode(spaces: Spaces, columns: dict[str, Any]) -> tuple[Any, ...]:
    """Encodes the columns as the engine's transitions. The engine does the remaining checks."""
    lengths: dict[str, int] = {}
    for name, column in columns.items():
        lengths |= _lengths(column, name) if column is not None or name in COLUMNS else {}
    shortest, longest = (find(lengths, key=lengths.__getitem__) for find in (min, max))
    if (count := lengths[shortest]) < lengths[longest]:
        raise InputError(
            f"`{shortest}` lacks row {count}: it has {count} rows, and `{longest}` has "
            f"{lengths[longest]}. None was stored"
        )
    if any(isinstance(columns[name], Mapping) for name in ("rewards", *COLUMNS[4:])):
        raise InputError("a team's rewards and endings are arrays, with a column for each agent")

    def encoded(rows: slice) -> tuple[Any, ...]:
        *step, masks, next_masks = (_rows(column, rows) for column in columns.values())
        return spaces.encode_step(tuple(step), masks, next_masks)

    try:
        return encoded(slice(None))
    except InputError:
        for row in range(count):
            try:
                encoded(slice(row, row + 1))
            except InputError as error:
                message = f"in row {row} of the demonstrations, {error}. None was stored"
                raise InputError(message) from None
        raise


def _joined(pieces: list[Any]) -> Any:
    first = pieces[0]
    if isinstance(first, Mapping):
        return {key: _joined([piece[key] for piece in pieces]) for key in first}
    if isinstance(first, tuple):
        return tuple(_joined(list(parts)) for parts in zip(*pieces, strict=True))
    if isinstance(first, list):
        return [row for piece in pieces for row in piece]
    return np.concatenate(pieces)


def load_minari(dataset: Any) -> dict[str, Any]:
    """Loads a Minari data set as keyword arguments for `add_demonstrations`. It needs `minari`.

    Args:
        dataset: A `MinariDataset`, or the id of one that has been downloaded or made locally.
    """
    if isinstance(dataset, str):
        try:
            import minari
        except ImportError as error:
            raise InputError(
                "that needs the package minari: pip install 'qflint[minari]'"
            ) from error
        try:
            dataset = minari.load_dataset(dataset)
        except (FileNotFoundError, ValueError) as error:
            raise InputError(f"cannot load {dataset}: {error}") from error
    episodes = []
    for episode in dataset.iterate_episodes():
        truncated = np.array(episode.truncations, bool)
        truncated[-1:] = True  # However it ended, the next row starts another episode.
        seen, following = (_rows(episode.observations, one) for one in (slice(-1), slice(1, None)))
        step = seen, episode.actions, episode.rewards, following, episode.terminations, truncated
        episodes.append(dict(zip(COLUMNS, step, strict=True)))
    if not episodes:
        raise InputError("the data set has no episodes")
    return dict(_joined(episodes))
