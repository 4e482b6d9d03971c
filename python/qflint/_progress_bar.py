"""The tqdm bar that `train` shows with `progress_bar=True`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from qflint._errors import InputError


@contextmanager
def showing_progress(start: int, total: int, resuming: bool) -> Iterator[Callable[[Any], None]]:
    """Yields a callback for `train`, which advances the bar to the steps of each row of metrics.

    A resumed run's steps are not known until its first row, so its speed is measured from there.
    """
    try:
        from tqdm.auto import tqdm
    except ModuleNotFoundError as error:
        raise InputError(
            "progress_bar needs tqdm, which is in the extra qflint[progress]: pip install tqdm"
        ) from error

    with tqdm(initial=start, total=max(start, total), unit="step") as bar:
        returns: dict[str, float] = {}

        def show(row: Any) -> None:
            nonlocal resuming
            scores = {"training": row.training, "evaluation": row.evaluation}
            returns.update({name: score.return_mean for name, score in scores.items() if score})
            bar.set_postfix(returns, refresh=False)
            if resuming:
                bar.initial = bar.n = bar.last_print_n = min(row.steps, bar.total)
                resuming = False
            bar.update(min(row.steps, bar.total) - bar.n)

        yield show
