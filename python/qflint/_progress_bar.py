"""The bar that `train` shows when it is asked to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from qflint._errors import InputError


@contextmanager
def showing_progress(start: int, total: int) -> Iterator[Callable[[Any], None]]:
    """Gives a callback for `train`, which moves a bar to each row's steps."""
    try:
        from tqdm.auto import tqdm
    except ModuleNotFoundError as error:
        raise InputError(
            "progress_bar needs tqdm, which is in the extra qflint[progress]: pip install tqdm"
        ) from error

    with tqdm(initial=start, total=max(start, total), unit="step") as bar:
        returns: dict[str, float] = {}

        def show(row: Any) -> None:
            scores = {"training": row.training, "evaluation": row.evaluation}
            returns.update({name: score.return_mean for name, score in scores.items() if score})
            bar.set_postfix(returns, refresh=False)
            bar.update(min(row.steps, bar.total) - bar.n)

        yield show
