"""MADDPG and SAC in JAX: updates under one scan, with state donated and noise drawn first."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import optax

from peers.harness import Replay, Run, continuous_replay, serve
from peers.jax_dqn import prepare
from workloads import GAMMA, ActorCritic, Sac

STEPS = 100  # In a scan.
ADAM = optax.adam(1e-3)

Layers = list[tuple[jax.Array, jax.Array]]
State = dict[str, Any]  # Each role's parameters, with its "moments" and its "target" beside it.


def make_networks(count: int, widths: list[int]) -> list[Layers]:
    def layer(seed: int, inputs: int, outputs: int) -> tuple[jax.Array, jax.Array]:
        weight = jax.random.normal(jax.random.key(seed), (inputs, outputs)) / math.sqrt(3 * inputs)
        return weight, jnp.zeros(outputs)

    return [[layer(seed, *ends) for ends in pairwise(widths)] for seed in range(count)]


def forward(layers: Layers, x: jax.Array) -> jax.Array:
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def values(critics: list[Layers], states: jax.Array, actions: jax.Array) -> list[jax.Array]:
    inputs = jnp.concatenate([states, actions], 1)
    return [forward(critic, inputs)[:, 0] for critic in critics]


def descend(state: State, role: str, gradient: Any) -> None:
    change, state[f"{role} moments"] = ADAM.update(gradient, state[f"{role} moments"])
    state[role] = optax.apply_updates(state[role], change)


def blend(state: State, role: str, tau: float) -> None:
    state[f"{role} target"] = optax.incremental_update(state[role], state[f"{role} target"], tau)


def fit_critics(state: State, batch: Replay, bootstrap: jax.Array) -> None:
    y = (batch.rewards + GAMMA * batch.continues * bootstrap[:, None]).mean(1)

    def loss(critics: list[Layers]) -> Any:
        return sum(
            ((q - y) ** 2).mean() for q in values(critics, batch.observations, batch.actions)
        )

    descend(state, "critics", jax.grad(loss)(state["critics"]))


def maddpg_update(state: State, batch: Replay, next_states: jax.Array, _: jax.Array) -> None:
    def value(actors: list[Layers], critics: list[Layers], states: jax.Array) -> jax.Array:
        heads = list(map(forward, actors, jnp.split(states, len(actors), 1)))
        return values(critics, states, jnp.tanh(jnp.concatenate(heads, 1)))[0]

    fit_critics(state, batch, value(state["actors target"], state["critics target"], next_states))
    loss = jax.grad(lambda actors: -value(actors, state["critics"], batch.observations).mean())
    descend(state, "actors", loss(state["actors"]))


def sac_update(state: State, batch: Replay, next_states: jax.Array, noise: jax.Array) -> None:
    alpha = jnp.exp(state["log alpha"])

    def soft_value(actor: Layers, critics: list[Layers], x: jax.Array, e: jax.Array) -> Any:
        mean, log_std = jnp.split(forward(actor, x), 2, 1)
        log_std = jnp.clip(log_std, -20, 2)
        u = mean + jnp.exp(log_std) * e
        log_slope = 2 * (math.log(2) - u - jax.nn.softplus(-2 * u))
        log_pi = (-(e**2) / 2 - log_std - math.log(2 * math.pi) / 2 - log_slope).sum(1)
        return jnp.minimum(*values(critics, x, jnp.tanh(u))) - alpha * log_pi, log_pi

    def loss(actors: list[Layers]) -> Any:
        value, log_pi = soft_value(actors[0], state["critics"], batch.observations, noise[1])
        return -value.mean(), log_pi.mean()

    bootstrap, _ = soft_value(state["actors"][0], state["critics target"], next_states, noise[0])
    fit_critics(state, batch, bootstrap)
    gradient, log_pi = jax.grad(loss, has_aux=True)(state["actors"])
    descend(state, "actors", gradient)
    descend(state, "log alpha", noise.shape[-1] - log_pi)


def learn(workload: ActorCritic, state: State, replay: Replay, count: int) -> Any:
    update: Callable[..., None] = sac_update if isinstance(workload, Sac) else maddpg_update

    def step(state: State, draws: tuple[jax.Array, jax.Array]) -> tuple[State, None]:
        slots, noise = draws
        state = dict(state)
        update(state, Replay(*(x[slots] for x in replay)), replay.observations[slots + 1], noise)
        for role in ("actors", "critics"):
            if f"{role} target" in state:
                blend(state, role, workload.tau)
        return state, None

    keys = jax.random.split(jax.random.fold_in(jax.random.key(0), count))
    slots = jax.random.randint(keys[0], (STEPS, workload.batch), 0, workload.capacity)
    noise = jax.random.normal(keys[1], (STEPS, 2, workload.batch, workload.action))
    return jax.lax.scan(step, state, (slots, noise))[0]


def set_ups(workload: ActorCritic, device: str) -> dict[str, Run]:
    prepare(device)
    replay = Replay(*map(jnp.asarray, continuous_replay(workload)))
    soft = isinstance(workload, Sac)
    state: State = {
        "actors": make_networks(workload.agents, workload.actor_widths),
        "critics": make_networks(2 if soft else 1, workload.critic_widths),
    }
    if soft:
        state["log alpha"] = jnp.zeros(())
    state |= {f"{role} moments": ADAM.init(parameters) for role, parameters in state.items()}
    for role in ("critics",) if soft else ("actors", "critics"):
        state[f"{role} target"] = jax.tree.map(jnp.copy, state[role])
    compiled = jax.jit(partial(learn, workload), donate_argnums=0)
    runs = 0

    def run() -> int:
        nonlocal state, runs
        state = jax.block_until_ready(compiled(state, replay, runs))
        runs += 1
        return STEPS

    return {f"JAX {jax.__version__}, scan": run}


if __name__ == "__main__":
    serve(set_ups)
