"""Compiles one of RLtools' loops for this machine, on its own C++ Pendulum and over OpenBLAS."""

import os
import shlex
import sys
import zlib
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any


def compiled_loop(algorithm: str, **parameters: Any) -> tuple[Any, str]:
    """The loop's module, and a label that names the kernels which OpenBLAS chose."""
    openblas = import_module("scipy_openblas32")
    # Left to itself RLtools links the system's BLAS, which may be the slow reference one.
    os.environ["RL_TOOLS_COMPILER"] = shlex.join(
        [
            os.environ.get("CXX", "c++"),
            "-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS",
            "-DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS",
            *(f"-Dcblas_{name}=scipy_cblas_{name}" for name in ("sgemm", "dgemm")),
            f"-I{openblas.get_include_dir()}",
            f"-Wl,--no-as-needed,-rpath,{openblas.get_lib_dir()}",
            str(Path(openblas.get_lib_dir()) / openblas.get_library(fullname=True)),
        ]
    )
    with redirect_stdout(sys.stderr):
        loop = getattr(import_module("rltools"), algorithm)(
            {"path": str(Path(__file__).parent / "rltools_pendulum"), "action_dim": 1},
            # A process imports a module only once, so each set of parameters needs its own name.
            interface_name=f"qflint_peer_{zlib.crc32(repr((algorithm, parameters)).encode()):08x}",
            enable_evaluation=False,
            enable_blas=False,
            **parameters,
        )
    name, release, *_, kernels, _ = openblas.get_openblas_config().split()
    return loop, f"RLtools {version('rltools')}, {name} {release} for {kernels}"
