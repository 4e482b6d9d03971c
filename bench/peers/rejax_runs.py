"""rejax's DQN, PPO and PQN on gymnax's CartPole, compiled whole: collecting and learning."""

from typing import Any

import jax
import rejax

from peers.harness import Run, serve
from workloads import Rollout, WholeRun

ROUNDS = 50  # Of every environment, in one call: at least so many.


def algorithm_for(workload: WholeRun | Rollout) -> Any:
    common = {"env": "CartPole-v1", "num_envs": workload.environments, "total_timesteps": 100_000}
    if isinstance(workload, WholeRun):
        return rejax.DQN.create(
            **common,
            agent_kwargs={"activation": "relu"},
            batch_size=workload.batch,
            buffer_size=workload.capacity,
            fill_buffer=0,  # Until then it would act without its network.
            num_epochs=workload.updates,
            ddqn=False,
            target_update_freq=1000,
        )
    return getattr(rejax, workload.agent.upper()).create(
        **common,
        agent_kwargs={"activation": "tanh"},  # PQN puts ReLU and LayerNorm in its place.
        num_steps=workload.steps,
        num_minibatches=workload.minibatches,
        num_epochs=workload.epochs,
    )


def set_ups(workload: WholeRun | Rollout, device: str) -> dict[str, Run]:
    algorithm = algorithm_for(workload)
    iterations = -(-ROUNDS // workload.steps)

    def rounds(state: Any) -> Any:
        return jax.lax.fori_loop(
            0, iterations, lambda _, now: algorithm.train_iteration(now), state
        )

    # Its state is updated in place, which needs each array to be its own.
    compiled = jax.jit(rounds, donate_argnums=0)
    state = jax.tree.map(jax.numpy.array, algorithm.init_state(jax.random.PRNGKey(0)))

    def run() -> int:
        nonlocal state
        state = jax.block_until_ready(compiled(state))
        return iterations

    run()
    return {f"rejax on JAX {jax.__version__}": run}


if __name__ == "__main__":
    serve(set_ups)
