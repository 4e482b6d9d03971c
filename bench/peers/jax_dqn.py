"""DQN in JAX: the whole update compiled, its state donated, and dense updates under one scan."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import optax

from peers.harness import OPTIONS, Replay, Run, random_replay, serve
from workloads import GAMMA, TARGET_EVERY, Dqn

Layers = list[tuple[jax.Array, jax.Array]]


def make_layers(workload: Dqn) -> Layers:
    shapes: list[tuple[int, ...]] = []
    channels = workload.stack
    for layer in workload.convolutions:
        shapes.append((layer.kernel, layer.kernel, channels, layer.filters))
        channels = layer.filters
    shapes += pairwise(workload.dense_widths)
    keys = jax.random.split(jax.random.key(0), len(shapes))
    return [
        (jax.random.normal(key, shape) / math.sqrt(3 * math.prod(shape[:-1])), jnp.zeros(shape[-1]))
        for key, shape in zip(keys, shapes, strict=True)
    ]


def values(workload: Dqn, layers: Layers, x: jax.Array) -> jax.Array:
    for layer, (weight, bias) in zip(workload.convolutions, layers, strict=False):
        x = jax.lax.conv_general_dilated(
            x,
            weight,
            window_strides=(layer.stride,) * 2,
            padding=[(layer.pad, layer.pad)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        x = jax.nn.relu(x + bias)
    x = x.reshape(len(x), -1)
    for weight, bias in layers[len(workload.convolutions) : -1]:
        x = getattr(jax.nn, workload.activation)(x @ weight + bias)
    head = x @ layers[-1][0] + layers[-1][1]
    if not workload.dueling:
        return head
    return head[:, :1] + head[:, 1:] - head[:, 1:].mean(1, keepdims=True)


def gather(workload: Dqn, observations: jax.Array, slots: jax.Array) -> jax.Array:
    if not workload.convolutions:
        return observations[slots]
    return jnp.moveaxis(observations[slots[:, None] + jnp.arange(workload.stack)], 1, -1) / 255


def loss(workload: Dqn, online: Layers, target: Layers, replay: Replay, slots: jax.Array) -> Any:
    rows = jnp.arange(workload.batch)
    states = gather(workload, replay.observations, slots)
    next_states = gather(workload, replay.observations, slots + 1)
    next_values = values(workload, target, next_states)
    if workload.double:
        bootstrap = next_values[rows, values(workload, online, next_states).argmax(1)]
    else:
        bootstrap = next_values.max(1)
    y = replay.rewards[slots] + GAMMA * replay.continues[slots] * bootstrap
    td_error = values(workload, online, states)[rows, replay.actions[slots]] - y
    return (td_error**2 if workload.squared_loss else optax.huber_loss(td_error)).mean()


def runner(workload: Dqn, replay: Replay, steps: int) -> Run:
    """`steps` divides the target's interval, so that its upkeep stays out of the compiled loop."""
    adam = optax.adam(workload.learning_rate)

    def learn(state: Any, target: Layers, replay: Replay, count: int) -> Any:
        def update(state: Any, slots: jax.Array) -> tuple[Any, None]:
            online, moments = state
            gradient = jax.grad(partial(loss, workload))(online, target, replay, slots)
            change, moments = adam.update(gradient, moments)
            return (optax.apply_updates(online, change), moments), None

        key = jax.random.fold_in(jax.random.key(0), count)
        slots = jax.random.randint(key, (steps, workload.batch), 0, workload.capacity)
        return (update(state, slots[0]) if steps == 1 else jax.lax.scan(update, state, slots))[0]

    compiled = jax.jit(learn, donate_argnums=0)
    target = make_layers(workload)
    state = (jax.tree.map(jnp.copy, target), adam.init(target))
    updates = 0

    def run() -> int:
        nonlocal state, target, updates
        state = compiled(state, target, replay, updates)
        updates += steps
        if updates % TARGET_EVERY == 0:
            target = jax.tree.map(jnp.copy, state[0])
        jax.block_until_ready((state, target))
        return steps

    return run


def prepare(device: str) -> None:
    jax.config.update("jax_platforms", device)
    if device == "cuda" and "tf32" not in OPTIONS:
        jax.config.update("jax_default_matmul_precision", "float32")
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def set_ups(workload: Dqn, device: str) -> dict[str, Run]:
    prepare(device)
    replay = Replay(*map(jnp.asarray, random_replay(workload)))
    label = f"JAX {jax.__version__}"
    if not workload.convolutions:
        return {f"{label}, scan": runner(workload, replay, 500)}
    if device == "cuda":
        return {f"{label}, scan": runner(workload, replay, 50)}
    # On a CPU, XLA's convolutions are many times slower inside a scan.
    return {label: runner(workload, replay, 1)}


if __name__ == "__main__":
    serve(set_ups)
