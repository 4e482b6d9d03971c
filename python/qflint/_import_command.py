"""`qflint import`, which the package's command has and the C++ program lacks."""

import argparse
import json
import os
import sys
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn, get_args

from qflint._engine_spaces import ActionSpace
from qflint._environments import make_env, spaces_of
from qflint._errors import Error, InputError
from qflint._weights.convert.hints import ActionScaling
from qflint._weights.from_onnx import import_onnx


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see qflint import --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="qflint import", description="Make a policy of an ONNX model")
    add = parser.add_argument
    add("model", metavar="FILE.onnx")
    add("--out", required=True, metavar="FILE", help="A new file for the policy")
    spaces = parser.add_mutually_exclusive_group()
    spaces.add_argument(
        "--env", metavar="NAME", help="Take the spaces of this, such as gym:Hopper-v5"
    )
    spaces.add_argument("--actions", type=int, metavar="N", help="It scores this many choices")
    spaces.add_argument(
        "--low", type=float, nargs="+", metavar="X", help="Each action's least value"
    )
    add("--high", type=float, nargs="+", metavar="X", help="And its greatest")
    add("--action-scaling", choices=get_args(ActionScaling), help="From its output to an action")
    add("--output", metavar="NAME", help="Which of its outputs is the action")
    add("--normalise", metavar="FILE.pkl", help="The VecNormalize that came before it")
    add("--stack", type=int, default=1, metavar="N", help="Frames that it sees at once, with --env")
    add("--byte-scale", type=float, metavar="X", help="What it takes for a byte of 1, with --env")
    add("--json", action="store_true", help="Print the result as one JSON object")
    return parser


def _spaces(options: argparse.Namespace) -> tuple[Any, Any]:
    if len(options.low or []) != len(options.high or []):
        raise InputError("--low and --high each need a number for every value of an action")
    if options.env:
        with closing(make_env(options.env)) as env:
            return spaces_of(env)
    if options.low:
        return None, ActionSpace(low=options.low, high=options.high)
    return None, None if options.actions is None else ActionSpace(options.actions)


def _import(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    if os.path.lexists(options.out):
        raise InputError(f"{options.out} already exists")
    policy = import_onnx(
        options.model,
        *_spaces(options),
        action_scaling=options.action_scaling,
        output=options.output,
        normalise=options.normalise,
        frames={"stack": options.stack},
        byte_scale=options.byte_scale,
    )
    policy.save(options.out)
    size = Path(options.out).stat().st_size
    if options.json:
        print(json.dumps({"file": options.out, "bytes": size}))
    else:
        print(_printable(f"Wrote {options.out} ({size:,} bytes). It agrees with the model."))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def run(arguments: list[str]) -> int:
    """Runs the command on its arguments, less the word `import`, and returns the exit code."""
    with warnings.catch_warnings(record=True) as said:
        try:
            _import(arguments)
        except Error as error:
            cure = ". Here that is --env, --actions, or --low and --high" * str(error).endswith(
                " space"
            )
            print(_printable(f"qflint: {error}{cure}"), file=sys.stderr)
            return 2 if isinstance(error, InputError) else 1
    for warning in said:
        print(_printable(f"qflint: warning: {warning.message}"), file=sys.stderr)
    return 0
