"""What a model of Stable-Baselines3 records. Only its plain JSON and its weights are read."""

import io
import json
import os
import re
import zipfile
from typing import Any

import numpy as np

from qflint._errors import InputError
from qflint._layouts import Array, Choice, Layout, Real
from qflint._weights import state_dict


def class_name(described: Any) -> str:
    """Extracts "ReLU" from "<class 'torch.nn.ReLU'>"."""
    return str(described).strip("<>'").rpartition(".")[2]


def _numbers(printed: Any, size: int, argument: str) -> tuple[float, ...]:
    """A pickled space's arrays are also in the file as NumPy prints them."""
    words = re.findall(r"[^\s\[\],]+", str(printed))
    if "..." in words or len(words) != size:
        raise InputError(f"the file does not spell its space out: give `{argument}`")
    return tuple(float(word) for word in words)


def layout_of(space: dict[str, Any], argument: str) -> Layout:
    kind, shape = class_name(space[":type:"]), tuple(space.get("_shape") or ())
    size = int(np.prod(shape))
    if kind not in ("Box", "Discrete", "MultiDiscrete", "MultiBinary"):
        raise InputError(f"the file holds its {kind} space only as a pickle: give `{argument}`")
    dtype = np.dtype(space["dtype"]).name
    if kind == "Box" and argument == "observation_space":
        return Real(shape, dtype, dtype == "uint8" and "255" in str(space["high"]))
    if kind == "Box":
        low, high = (_numbers(space[bound], size, argument) for bound in ("low", "high"))
        return Real(shape, dtype, False, *(tuple(np.array(b, dtype).tolist()) for b in (low, high)))
    if kind == "MultiBinary":
        return Choice(shape, dtype, (2,) * size, (0,) * size, True)
    counts = _numbers(space.get("nvec", space.get("n")), size, argument)
    return Choice(shape, dtype, tuple(int(count) for count in counts), (0,) * size)


def read(source: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    """A model's settings and tensors, from the model or from its path."""
    name = "the model"
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        file: Any = name if zipfile.is_zipfile(name) else name.removesuffix(".zip") + ".zip"
    elif not hasattr(source, "get_vec_normalize_env"):
        raise InputError(f"expected a model of SB3 or a path, not {type(source).__name__}")
    else:
        source.save(file := io.BytesIO())
    try:
        with zipfile.ZipFile(file) as archive:
            data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    except (KeyError, OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {name} as a model of Stable-Baselines3: {error}") from error
    return data, state_dict.arrays_in(state_dict.read_pth(io.BytesIO(weights), name))
