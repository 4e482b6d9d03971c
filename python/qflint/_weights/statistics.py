"""Reads the means and variances that a wrapper normalised observations by."""

import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array

KEYS = ("mean", "var", "epsilon", "clip")


@dataclass(frozen=True)
class Statistics:
    """z = clamp((x - mean) * scale, -limit, limit)"""

    mean: Array
    scale: Array
    limit: float = np.inf

    def apply(self, batch: Array) -> Array:
        z = (batch.reshape(len(batch), -1) - self.mean.ravel()) * self.scale.ravel()
        return np.asarray(z.clip(-self.limit, self.limit).reshape(batch.shape))


class _Record:
    """Stands in for everything that a pickle names, and only keeps what it is given."""

    def __new__(cls, *arguments: Any, **_: Any) -> "_Record":
        record = super().__new__(cls)
        record.arguments, record.state = arguments, None
        return record

    arguments: tuple[Any, ...]
    state: Any

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def extend(self, items: Any) -> None:
        pass


class _InertUnpickler(pickle.Unpickler):
    """An unpickler that imports nothing and calls nothing, not even NumPy."""

    def find_class(self, module: str, name: str) -> Any:
        return dict if name == "OrderedDict" else type("Record", (_Record,), {})


def _field(holder: Any, name: str) -> Any:
    return holder.state[name] if isinstance(holder, _Record) else getattr(holder, name)


def _array(value: Any) -> Array:
    """NumPy pickles an array with its bytes as its state, or else as its first argument."""
    if not isinstance(value, _Record):
        return np.asarray(value.cpu() if hasattr(value, "cpu") else value, float)
    if value.state:
        _, shape, kind, fortran, contents = value.state
    elif len(value.arguments) == 2:  # A scalar.
        (kind, contents), shape, fortran = value.arguments, (), False
    else:
        contents, kind, shape, order = value.arguments[:4]
        fortran = order == "F"
    dtype = np.dtype(kind.state[1] + kind.arguments[0])
    return (
        np.frombuffer(contents, dtype).reshape(shape, order="F" if fortran else "C").astype(float)
    )


def _of_moments(mean: Any, var: Any, epsilon: Any = 1e-8, clip: Any = np.inf) -> Statistics:
    mean, variance, limit = _array(mean), _array(var) + _array(epsilon), float(_array(clip))
    if mean.shape != variance.shape or not (variance > 0).all() or not np.isfinite(mean).all():
        raise ValueError("they need a finite mean and a positive variance for each value")
    if not limit > 0:
        raise ValueError(f"they are clipped to {limit}")
    return Statistics(mean, 1 / np.sqrt(variance), limit)


def _of_vec_normalize(wrapper: Any) -> dict[str, Statistics]:
    if not _field(wrapper, "norm_obs"):
        return {}
    moments = _field(wrapper, "obs_rms")
    settings = _field(wrapper, "epsilon"), _field(wrapper, "clip_obs")
    return {
        name: _of_moments(_field(own, "mean"), _field(own, "var"), *settings)
        for name, own in (moments if isinstance(moments, Mapping) else {"": moments}).items()
    }


def statistics_of(normalise: Any) -> dict[str, Statistics]:
    """Reads an importer's `normalise`. The keys are part names, or "" for a whole observation."""
    if normalise is None or normalise is False:
        return {}
    is_path = isinstance(normalise, str | os.PathLike)
    try:
        if is_path:
            with Path(normalise).open("rb") as file:
                return _of_vec_normalize(_InertUnpickler(file).load())
        if hasattr(normalise, "norm_obs"):
            return _of_vec_normalize(normalise)
        if not isinstance(normalise, Mapping) or not {*KEYS[:2]} <= set(normalise) <= {*KEYS}:
            raise TypeError(f"they are a VecNormalize, its file, or a dictionary of {KEYS}")
        return {"": _of_moments(**normalise)}
    except Exception as error:  # A damaged pickle raises many kinds.
        name = f"{normalise} as the file of a VecNormalize" if is_path else "`normalise`"
        raise InputError(f"cannot read {name}: {error}") from error
