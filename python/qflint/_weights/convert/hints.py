"""What the user states about a source model, beyond what the model records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias, get_args

from qflint._errors import InputError
from qflint._weights.statistics import Statistics, statistics_of

Activation: TypeAlias = Literal["identity", "relu", "tanh", "elu", "leaky_relu", "gelu", "silu"]
ActionScaling: TypeAlias = Literal["none", "bounds", "tanh"]
Flatten: TypeAlias = Literal["channels_first", "channels_last"]
Strides: TypeAlias = Sequence[int | Sequence[int]]
Padding: TypeAlias = str | Sequence[str | int | Sequence[int]]


@dataclass(frozen=True)
class Hints:
    """The importers' options. None leaves the decision to the source or the spaces."""

    activation: Activation = "relu"
    strides: Strides | None = None
    padding: Padding | None = None
    frames: Mapping[str, Any] | None = None
    dueling: bool | None = None
    factored: bool | None = None
    flatten: Flatten | None = None
    byte_scale: float | None = 1 / 255
    action_scaling: ActionScaling | None = None
    statistics: Mapping[str, Statistics] = field(default_factory=dict)
    output: int | None = None
    ordered: bool = True  # Whether the layers are in an order that their author chose.
    named: bool = False  # Whether the user gave that order.
    tanh_spans_bounds: bool = True  # Whether a final tanh is assumed to span the action bounds.
    squashes_means: bool = False  # Whether a linear output is to be taken for SAC's mean.

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Hints":
        """From an importer's arguments, which have these names, and its `normalise`."""
        given = {own.name: arguments[own.name] for own in fields(cls) if own.name in arguments}
        given["activation"] = given.get("activation") or cls.activation
        return cls(**given, statistics=statistics_of(arguments["normalise"]))

    def __post_init__(self) -> None:
        choices = {"activation": Activation, "flatten": Flatten, "action_scaling": ActionScaling}
        for name, kind in choices.items():
            if (given := getattr(self, name)) not in (None, *get_args(kind)):
                raise InputError(f"`{name}` is one of {', '.join(get_args(kind))}, not {given!r}")
