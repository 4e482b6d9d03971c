"""PyTorch's tensors by name: reading them without running any code, and grouping them as layers."""

import argparse
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from qflint import _core
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights.chain import Layer, natural_order
from qflint._weights.convert.memory import cells_in

LSTM_WEIGHTS = ("weight_ih_l0", "weight_hh_l0")
LSTM_BIASES = ("bias_ih_l0", "bias_hh_l0")


def is_safetensors(path: str | os.PathLike[str]) -> bool:
    try:
        with Path(path).open("rb") as file:
            return file.read(9)[8:] == b"{"
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def read_safetensors(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The floating-point tensors, sorted by name, since the file records no other order."""
    tensors = {}
    stored = _core.read_safetensors(path)
    for name in sorted(stored, key=natural_order):
        kind, shape, contents = stored[name]
        if kind == "BF16":  # The upper half of a float32.
            halves = np.frombuffer(contents, "<u2").astype(np.uint32)
            tensors[name] = (halves << 16).view(np.float32).reshape(shape)
        elif kind in ("F16", "F32", "F64"):
            tensors[name] = np.frombuffer(contents, f"<f{int(kind[1:]) // 8}").reshape(shape)
        elif name.endswith(("weight", "bias")):
            raise InputError(f"the tensor {name} holds {kind}, which is not supported")
    return tensors


def read_pth(file: str | os.PathLike[str] | IO[bytes], name: str) -> Any:
    import torch

    # Scripts keep scores, statistics and their arguments beside the weights. These hold no code.
    plain: list[Any] = [np.ndarray, np.dtype, argparse.Namespace]
    plain += [type(np.dtype(code)) for code in "?bBhHiIlLqQefd"]
    plain += [np.zeros(1).__reduce__()[0], np.float64(0).__reduce__()[0]]
    older = [(maker, f"numpy.core.multiarray.{maker.__name__}") for maker in plain[-2:]]
    try:
        with torch.serialization.safe_globals(plain + older):
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Its unpickler raises many kinds.
        named = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"it names {named[1]}" if named else type(error).__name__
        cause = "it is TorchScript" if "TorchScript" in str(error) else cause
        raise InputError(
            f"cannot read {name} as weights only ({cause}), and no code in a file is run. Save a "
            "state_dict(); or if you trust the file, load it yourself and pass what it holds"
        ) from error


def arrays_in(state: Any, path: str = "") -> dict[str, Array]:
    """The floating-point tensors of nested dictionaries and lists, under dotted names.

    An optimiser's state is left out, and so is the prefix that `torch.compile` adds to a name.
    """
    if isinstance(state, list | tuple):
        state = dict(enumerate(state))
    if isinstance(state, Mapping) and "param_groups" not in state:
        inner = (arrays_in(value, f"{path}{key}.") for key, value in state.items())
        return {name: array for arrays in inner for name, array in arrays.items()}
    if hasattr(state, "detach"):
        is_weight = state.is_floating_point() or path.endswith(("weight.", "bias."))
        state = state.detach().cpu().float().numpy() if is_weight else None
    if not isinstance(state, np.ndarray) or state.dtype.kind not in "fiu":
        return {}
    return {path[:-1].replace("_orig_mod.", ""): state.astype(np.float32)}


def under(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    """The tensors under a prefix, with the prefix removed from their names."""
    scope = prefix.replace("_orig_mod.", "").rstrip(".") + "." if prefix else ""
    return {key.removeprefix(scope): one for key, one in arrays.items() if key.startswith(scope)}


def is_deviation(name: str) -> bool:
    """Whether a layer's name says that it gives a Gaussian's log standard deviation."""
    return bool(re.search(r"log_?(std|sigma)", name, re.IGNORECASE))


def grouped(arrays: dict[str, Array]) -> tuple[dict[str, dict[str, Array]], dict[str, Array]]:
    """The tensors of each layer by its name, and then the tensors that are no layer's."""
    groups: dict[str, dict[str, Array]] = {}
    for key, array in arrays.items():
        name, _, tensor = key.rpartition(".")
        groups.setdefault(name, {})[tensor] = array
    layers = {name: own for name, own in groups.items() if any(k.startswith("weight") for k in own)}
    return layers, {key: one for key, one in arrays.items() if key.rpartition(".")[0] not in layers}


def is_recurrent(tensors: dict[str, Array]) -> bool:
    return "weight_hh" in tensors or "weight_hh_l0" in tensors


def layer_of(name: str, tensors: dict[str, Array], reads_text: bool) -> Layer:
    weight = tensors.get("weight", np.zeros(()))
    if is_recurrent(tensors) and not reads_text:
        return Layer(name, "memory", {}, cells=cells_in(name, tensors))
    if set(LSTM_WEIGHTS) <= set(tensors) <= {*LSTM_WEIGHTS, *LSTM_BIASES}:
        shape = tensors["weight_hh_l0"].shape
        if len(shape) == 2 and shape[0] == 4 * shape[1]:
            return Layer(name, "lstm", dict.fromkeys(LSTM_BIASES, np.zeros(shape[0])) | tensors)
    elif set(tensors) <= {"weight", "bias"} and weight.ndim in (2, 4):
        if weight.ndim == 4:
            return Layer(name, "convolution", tensors)
        return Layer(
            name, "embedding" if reads_text and "bias" not in tensors else "dense", tensors
        )
    shapes = {key: array.shape for key, array in tensors.items()}
    raise InputError(
        f"the layer {name!r} has the tensors {shapes}. Tensors alone say enough only for Linear, "
        "Conv2d, Embedding, GRU and LSTM: load them into their module, and import that"
    )
