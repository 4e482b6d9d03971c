"""RLtools' own PPO loop on its own C++ Pendulum."""

from typing import Any

from peers.harness import Run, serve
from peers.rltools_build import compiled_loop
from workloads import PendulumPpo


def loop_for(workload: PendulumPpo) -> tuple[Any, str]:
    return compiled_loop(
        "PPO",
        GAMMA=workload.gamma,
        INITIAL_ACTION_STD=2.0,
        ACTION_ENTROPY_COEFFICIENT=0.0,
        NORMALIZE_OBSERVATIONS=True,
        N_EPOCHS=workload.epochs,
        N_ENVIRONMENTS=workload.environments,
        ON_POLICY_RUNNER_STEPS_PER_ENV=workload.steps,
        BATCH_SIZE=workload.batch,
        OPTIMIZER_ALPHA=workload.learning_rate,
        STEP_LIMIT=workload.rollouts,
    )


def set_ups(workload: PendulumPpo, device: str) -> dict[str, Run]:
    loop, label = loop_for(workload)
    state = None
    rollouts = workload.rollouts

    def run() -> int:
        nonlocal state, rollouts
        if state is None or rollouts == workload.rollouts:
            state, rollouts = loop.State(0), 0
        state.step()
        rollouts += 1
        return 1

    return {label: run}


def trained_policy(seed: int) -> Any:
    """A function from an observation to the greedy torque, after a whole run."""
    workload = PendulumPpo()
    state = loop_for(workload)[0].State(seed)
    for _ in range(workload.rollouts):
        state.step()
    return lambda observation: 2 * state.action(observation).clip(-1, 1)


if __name__ == "__main__":
    serve(set_ups)
