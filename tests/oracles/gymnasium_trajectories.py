"""Writes tests/fixtures/gymnasium/*.txt: episodes that the built-in environments must repeat.

    pip install gymnasium && python tests/oracles/gymnasium_trajectories.py

An episode is a line `reset COUNT STATE...`, then COUNT lines of
`ACTION REWARD TERMINATED TRUNCATED OBSERVATION...`.
"""

from pathlib import Path

import gymnasium
import numpy as np

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "gymnasium"


def balance(observation):
    return int(observation @ [0.1, 0.5, 10, 2] > 0)


def swing(observation):
    return 2 if observation[5] > 0 else 0


def rock(observation):
    return 2 if observation[1] > 0 else 0


# Each episode is a policy (None is random play) and a start (None is Gymnasium's own).
TASKS = {
    "cartpole": (
        "CartPole-v1",
        [
            (balance, None),  # the time limit
            (lambda _: 0, None),  # the pole falls each way
            (lambda _: 1, None),
            (None, None),
            (balance, [2.3, 1, 0, 0]),  # the cart leaves each end
            (balance, [-2.3, -1, 0, 0]),
        ],
    ),
    "acrobot": (
        "Acrobot-v1",
        [
            (lambda _: 2, None),  # the time limit
            (swing, None),  # the goal
            (None, [0, 3, 0, 6]),  # an angle wraps
            (None, [-1, 0, 12, 28]),  # the speed limits
            (None, [1, 2, -12, -28]),
        ],
    ),
    "mountaincar": (
        "MountainCar-v0",
        [
            (None, None),  # the time limit
            (rock, None),  # the goal
            (rock, [-1.0, -0.06]),  # the left wall
            (rock, [-0.8, 0.069]),  # the speed limit
            (rock, [0.59, -0.005]),  # past the flag, but rolling back
        ],
    ),
}


def play(env, policy, start, seed):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    # Acrobot starts in single precision, which would round its first step.
    state = np.array(env.unwrapped.state if start is None else start, dtype=np.float64)
    env.unwrapped.state = state.copy()
    observation = np.zeros(env.observation_space.shape)
    steps = []
    ended = False
    while not ended:
        action = policy(observation) if policy else int(env.action_space.sample())
        observation, reward, terminated, truncated, _ = env.step(action)
        values = " ".join(f"{value:.7g}" for value in observation)
        steps.append(f"{action} {reward:g} {terminated:d} {truncated:d} {values}")
        ended = terminated or truncated
    return [f"reset {len(steps)} {' '.join(map(repr, state.tolist()))}", *steps]


def main():
    FIXTURES.mkdir(parents=True, exist_ok=True)
    for name, (identifier, episodes) in TASKS.items():
        env = gymnasium.make(identifier)
        lines = [f"# {identifier} of Gymnasium {gymnasium.__version__}"]
        for seed, (policy, start) in enumerate(episodes):
            lines += play(env, policy, start, seed)
        (FIXTURES / f"{name}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
