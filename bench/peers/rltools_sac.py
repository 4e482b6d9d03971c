"""RLtools' own SAC loop on its own C++ Pendulum, compiled for this machine over OpenBLAS.

Its step cannot be split, so this time includes one action and one step of the environment.
"""

import os
import shlex
from importlib.metadata import version
from pathlib import Path

import rltools
import scipy_openblas32 as openblas

from peers.harness import Run, serve
from workloads import GAMMA, Sac

STEPS = 100  # In a run.


def compiler() -> str:
    """Left to itself RLtools links the system's BLAS, which may be the slow reference one."""
    return shlex.join(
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


def set_ups(workload: Sac, device: str) -> dict[str, Run]:
    os.environ["RL_TOOLS_COMPILER"] = compiler()
    loop = rltools.SAC(
        {"path": str(Path(__file__).parent / "rltools_pendulum"), "action_dim": 1},
        interface_name="qflint_peer",
        enable_evaluation=False,
        enable_blas=False,
        GAMMA=GAMMA,
        ACTOR_BATCH_SIZE=workload.batch,
        CRITIC_BATCH_SIZE=workload.batch,
        ACTOR_HIDDEN_DIM=workload.hidden[0],
        CRITIC_HIDDEN_DIM=workload.hidden[0],
        STEP_LIMIT=workload.capacity,
    )
    state = None
    steps = workload.capacity

    def run() -> int:
        nonlocal state, steps
        if state is None or steps + STEPS > workload.capacity:
            state, steps = loop.State(0), workload.batch
            for _ in range(steps):  # These only fill the replay.
                state.step()
        for _ in range(STEPS):
            state.step()
        steps += STEPS
        return STEPS

    blas = " ".join(openblas.get_openblas_config().split()[:2])
    return {f"RLtools {version('rltools')}, {blas}, with acting": run}


if __name__ == "__main__":
    serve(set_ups)
