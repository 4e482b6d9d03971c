"""RLtools' own SAC loop on its own C++ Pendulum, compiled for this machine over OpenBLAS.

Its step cannot be split, so this time includes one action and one step of the environment.
"""

from peers.harness import Run, serve
from peers.rltools_build import compiled_loop
from workloads import GAMMA, Sac

STEPS = 100  # In a run.


def set_ups(workload: Sac, device: str) -> dict[str, Run]:
    loop, label = compiled_loop(
        "SAC",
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

    return {f"{label}, with acting": run}


if __name__ == "__main__":
    serve(set_ups)
