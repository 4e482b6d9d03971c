"""The layers of a Keras model, from the model or any of its files. Keras itself is not needed."""

import io
import json
import os
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights.chain import natural_order


@dataclass(frozen=True)
class KerasLayer:
    """A file of weights alone records no class and no configuration."""

    name: str
    weights: list[Array]
    kind: str = ""
    config: dict[str, Any] | None = None


def of_model(model: Any) -> list[KerasLayer]:
    """A subclass may do anything in its `call`, so only its weights count."""
    if not any(kind.__name__ in ("Functional", "Sequential") for kind in type(model).__mro__):
        return [KerasLayer(layer.name, layer.get_weights()) for layer in model.layers]
    return [
        KerasLayer(step.name, step.get_weights(), type(step).__name__, _config_of(step))
        if hasattr(step, "get_weights")
        else KerasLayer(step.name, [], type(step).__name__)
        for step in getattr(model, "operations", model.layers)
    ]


def _config_of(layer: Any) -> dict[str, Any]:
    return {} if type(layer).__name__ == "Lambda" else dict(layer.get_config())


def of_file(path: str | os.PathLike[str]) -> tuple[list[KerasLayer], bool]:
    """The layers, and whether the file records their order."""
    import h5py

    try:
        if not zipfile.is_zipfile(path):
            with h5py.File(path, "r") as file:
                config = file.attrs.get("model_config")
                return _read(file, json.loads(config) if config else None)
        with zipfile.ZipFile(path) as archive:
            weights, config = archive.read("model.weights.h5"), archive.read("config.json")
        with h5py.File(io.BytesIO(weights), "r") as file:
            return _read(file, json.loads(config))
    except InputError:
        raise
    except (AttributeError, KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {os.fspath(path)} as a file of Keras: {error}") from error


def _member(group: Any, path: str) -> Any:
    """HDF5 can point into other files, which a downloaded model has no business reading."""
    import h5py

    for name in filter(None, path.split("/")):
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{path} is missing, or is a link")
        group = group[name]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise ValueError(f"{path} is stored in another file")
    return group


def _array(group: Any, path: str) -> Array:
    dataset = _member(group, path)
    if dataset.dtype.kind != "f" or dataset.size > 1 << 28:
        raise ValueError(f"{path} is {dataset.size} values of {dataset.dtype}")
    return np.asarray(dataset, np.float32)


def _names(group: Any, attribute: str) -> list[str]:
    return [n.decode() if isinstance(n, bytes) else str(n) for n in group.attrs[attribute]]


def _read(file: Any, model: dict[str, Any] | None) -> tuple[list[KerasLayer], bool]:
    described = model["config"] if model else []
    described = described["layers"] if isinstance(described, dict) else described
    described = [layer for layer in described if layer["class_name"] != "InputLayer"]
    root = _member(file, "model_weights") if "model_weights" in file else file
    if "layer_names" in root.attrs:  # Keras 2 keys the weights by each layer's name.
        groups = {name: _member(root, name) for name in _names(root, "layer_names")}
        weights = {
            name: [_array(group, weight) for weight in _names(group, "weight_names")]
            for name, group in groups.items()
        }
        keys = [layer["config"]["name"] for layer in described]
    else:  # Keras 3 keys them by each layer's class and its number within that class.
        weights = _variables(file)
        stems = [_snake_case(layer["class_name"]) for layer in described]
        counts = [stems[:i].count(stem) for i, stem in enumerate(stems)]
        keys = [f"{s}_{n}" if n else s for s, n in zip(stems, counts, strict=True)]
    if not model:
        layers = [KerasLayer(name, arrays) for name, arrays in weights.items() if arrays]
        return layers, "layer_names" in root.attrs or _all_numbered(file)
    return [
        KerasLayer(one["config"]["name"], weights.get(key, []), one["class_name"], one["config"])
        for key, one in zip(keys, described, strict=True)
    ], True


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def _all_numbered(file: Any) -> bool:
    """Whether layers are numbered in order. A subclassed model's are named by attribute instead."""
    return set(file) <= {"layers", "optimizer", "vars", "metrics"}


def _variables(group: Any, path: str = "") -> dict[str, list[Array]]:
    if path.count("/") > 16:
        raise ValueError("its groups are nested too deep")
    found = {}
    for name in sorted(group, key=natural_order):
        member = _member(group, name)
        if name == "vars" and path and len(member):
            arrays = [_array(member, number) for number in sorted(member, key=natural_order)]
            found[path.removeprefix("layers/").removesuffix("/").removesuffix("/cell")] = arrays
        elif name not in ("vars", "optimizer", "metrics") and hasattr(member, "keys"):
            found |= _variables(member, f"{path}{name}/")
    return found
