"""Writes tests/fixtures/gymnasium/*.txt: episodes that the built-in environments must repeat.

    pip install gymnasium mpe2 && python tests/oracles/gymnasium_trajectories.py

An episode is a line `reset COUNT STATE...`, then COUNT lines of
`ACTION... REWARD... TERMINATED TRUNCATED OBSERVATION...`, with a reward for each agent.
"""

from importlib.metadata import version
from pathlib import Path

import gymnasium
import numpy as np
from mpe2 import simple_spread_v4

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "gymnasium"


def balance(observation):
    return int(observation @ [0.1, 0.5, 10, 2] > 0)


def swing(observation):
    return 2 if observation[5] > 0 else 0


def rock(observation):
    return 2 if observation[1] > 0 else 0


def pump(observation):
    return np.float32([3 if observation[2] > 0 else -3])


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
    "pendulum": (
        "Pendulum-v1",
        [
            (None, None),
            (pump, None),  # the torque is clipped, the angle wraps, and the speed is limited
        ],
    ),
}


def line(action, rewards, terminated, truncated, observation):
    """Nine digits keep an action exact."""
    words = [f"{value:.9g}" for value in np.ravel(action)]
    words += [f"{value:.7g}" for value in (*rewards, terminated, truncated, *observation)]
    return " ".join(words)


def episode(state, steps):
    return [f"reset {len(steps)} {' '.join(map(repr, state.tolist()))}", *steps]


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
        action = policy(observation) if policy else env.action_space.sample()
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append(line(action, [reward], terminated, truncated, observation))
        ended = terminated or truncated
    return episode(state, steps)


def play_spread(seed, pull):
    """Random pushes, some out of bounds, with a pull to the centre that makes agents collide."""
    env = simple_spread_v4.parallel_env(continuous_actions=True)
    env.reset(seed=seed)
    world = env.unwrapped.world
    state = np.concatenate(
        [agent.state.p_pos for agent in world.agents]
        + [agent.state.p_vel for agent in world.agents]
        + [landmark.state.p_pos for landmark in world.landmarks]
    )
    random = np.random.default_rng(seed)
    steps = []
    while env.agents:
        inwards = [[0, x, -x, y, -y] for x, y in (agent.state.p_pos for agent in world.agents)]
        # In 64ths, so that differences of pushes are exact in any precision.
        pushes = np.float32(np.round(64 * (random.random((3, 5)) + pull * np.array(inwards))) / 64)
        seen, rewards, terminated, truncated, _ = env.step(
            dict(zip(env.agents, pushes, strict=True))
        )
        ends = any(terminated.values()), any(truncated.values())
        steps.append(line(pushes, rewards.values(), *ends, np.concatenate(list(seen.values()))))
    return episode(state, steps)


def main():
    FIXTURES.mkdir(parents=True, exist_ok=True)
    for name, (identifier, episodes) in TASKS.items():
        env = gymnasium.make(identifier)
        lines = [f"# {identifier} of Gymnasium {gymnasium.__version__}"]
        for seed, (policy, start) in enumerate(episodes):
            lines += play(env, policy, start, seed)
        (FIXTURES / f"{name}.txt").write_text("\n".join(lines) + "\n")
    lines = [f"# simple_spread_v4 of mpe2 {version('mpe2')}"]
    lines += play_spread(0, pull=0) + play_spread(1, pull=0.5) + play_spread(2, pull=2)
    (FIXTURES / "spread.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
