"""rejax's DQN on gymnax's CartPole, compiled whole: collecting, storing and learning."""

from typing import Any

import jax
import rejax

from peers.harness import Run, serve
from workloads import WholeRun

ROUNDS = 50  # Of every environment, in one call.


def set_ups(workload: WholeRun, device: str) -> dict[str, Run]:
    dqn = rejax.DQN.create(
        env="CartPole-v1",
        agent_kwargs={"activation": "relu"},
        num_envs=workload.environments,
        batch_size=workload.batch,
        buffer_size=workload.capacity,
        fill_buffer=0,  # Until then it would act without its network.
        num_epochs=workload.updates,
        ddqn=False,
        target_update_freq=1000,
        total_timesteps=100_000,  # Epsilon falls over a tenth of these.
    )

    def rounds(state: Any) -> Any:
        return jax.lax.fori_loop(0, ROUNDS, lambda _, now: dqn.train_iteration(now), state)

    # Its state is updated in place, which needs each array to be its own.
    compiled = jax.jit(rounds, donate_argnums=0)
    state = jax.tree.map(jax.numpy.array, dqn.init_state(jax.random.PRNGKey(0)))

    def run() -> int:
        nonlocal state
        state = jax.block_until_ready(compiled(state))
        return ROUNDS

    run()
    return {f"rejax on JAX {jax.__version__}": run}


if __name__ == "__main__":
    serve(set_ups)
