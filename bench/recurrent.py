#!/usr/bin/env python3
"""Times recurrent PPO beside sb3-contrib's, on CartPole with its velocities hidden.

Both have 8 environments, an LSTM of 64 units and a hidden layer of 64 in each of two networks, and
make 20 passes over each rollout of 32 steps, on one thread. It needs the package qflint.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import qflint

ENVIRONMENTS, STEPS, EPOCHS, UNITS, RATE, GAMMA, LAMBDA = 8, 32, 20, 64, 1e-3, 0.98, 0.8


def in_gymnasium() -> Any:
    env, shown = gymnasium.make("CartPole-v1"), np.array([1, 0, 1, 0], np.float32)
    return gymnasium.wrappers.TransformObservation(env, shown.__mul__, env.observation_space)


def built_in() -> Any:
    return qflint.make_env("cartpole", hide_velocities=True)


def with_sb3(seed: int) -> Callable[[int], object]:
    network = {"lstm_hidden_size": UNITS, "net_arch": [UNITS], "activation_fn": torch.nn.ReLU}
    model = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(DummyVecEnv([in_gymnasium] * ENVIRONMENTS), gamma=GAMMA),
        learning_rate=RATE,
        n_steps=STEPS,
        batch_size=STEPS * ENVIRONMENTS,
        n_epochs=EPOCHS,
        gamma=GAMMA,
        gae_lambda=LAMBDA,
        policy_kwargs=network,
        seed=seed,
        device="cpu",
    )
    return lambda steps: model.learn(steps)


def with_qflint(make: Callable[[], Any], seed: int) -> Callable[[int], object]:
    agent = qflint.Ppo(
        *qflint.spaces_of(make),
        seed=seed,
        device="cpu",
        environments=ENVIRONMENTS,
        gamma=GAMMA,
        network={
            "recurrent": "lstm",
            "recurrent_size": UNITS,
            "hidden": [UNITS],
            "activation": "relu",
        },
        rollout={"steps": STEPS, "minibatches": 1, "epochs": EPOCHS, "lambda": LAMBDA},
        sequence={"length": STEPS},
        optimizer={"learning_rate": RATE},
    )
    return lambda steps: qflint.train(
        agent, make, steps=steps, evaluation={"every": steps, "episodes": 1}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_480)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    engines: dict[str, Callable[[int], Callable[[int], object]]] = {
        "sb3-contrib, Gymnasium's CartPole": with_sb3,
        "qflint, Gymnasium's CartPole": lambda seed: with_qflint(in_gymnasium, seed),
        "qflint, its own CartPole": lambda seed: with_qflint(built_in, seed),
    }
    rates: dict[str, list[float]] = {name: [] for name in engines}
    for seed in range(options.rounds):
        for name, make in engines.items():
            train, start = make(seed), time.perf_counter()
            train(options.steps)
            rates[name].append(options.steps / (time.perf_counter() - start))
    peer = median(next(iter(rates.values())))
    print("| | steps a second | range | times sb3-contrib |", "|---|--:|--:|--:|", sep="\n")
    for name, own in rates.items():
        spread = f"{min(own):,.0f} to {max(own):,.0f}"
        print(f"| {name} | {median(own):,.0f} | {spread} | {median(own) / peer:.1f} |")


if __name__ == "__main__":
    main()
