import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from toy_envs import Bits, Relay

import qflint

ONE = Box(-99, 99, (1,))


def test_n_step_returns_end_with_their_episode():
    replay = qflint.Replay(ONE, Discrete(2), gamma=0.5, environments=2, replay={"n_step": 3})
    replay.add([[0], [10]], [0, 1], [1, 1], [[1], [11]], [0, 0], [0, 0])
    assert len(replay) == 0
    replay.add([1], 0, 2, [2], False, True)
    replay.add([11], 1, 2, [12], True, False, environment=1)
    assert len(replay) == 4
    batch = replay.sample()
    targets = dict(zip(batch.observations[:, 0], batch.returns + 8 * batch.discounts, strict=True))
    assert targets == {0: 4, 1: 6, 10: 2, 11: 2}
    np.testing.assert_array_equal(batch.actions, batch.observations[:, 0] >= 10)


def test_images_stay_bytes_and_are_stacked_oldest_first():
    frames = {"grey": True, "resize": [2, 3], "stack": 2}
    replay = qflint.Replay(Box(0, 255, (4, 6, 3), np.uint8), Discrete(2), frames=frames)
    replay.add(np.full((4, 6, 3), 7), 0, 0, np.full((4, 6, 3), 8), False, False)
    batch = replay.sample()
    assert (batch.observations.shape, batch.observations.dtype) == ((64, 2, 2, 3, 1), np.uint8)
    assert batch.observations[0, :, 0, 0, 0].tolist() == [0, 7]
    assert batch.next_observations[0, :, 0, 0, 0].tolist() == [7, 8]


def test_priorities_come_from_td_errors():
    settings = {"sampler": "proportional", "alpha": 1, "first_priority": "td_error"}
    replay = qflint.Replay(ONE, Discrete(2), replay=settings, td_errors=lambda new: new.returns)
    replay.add([0], 0, 1, [1], False, False)
    replay.add([1], 0, -3, [2], False, False)
    batch = replay.sample()
    assert batch.observations.mean() == pytest.approx(0.75, abs=0.02)  # Draws are stratified.
    replay.update_priorities(batch, 1 - batch.observations[:, 0])
    assert replay.sample().observations.max() == 0


def test_hindsight_asks_the_environment():
    env = Bits()
    env.compute_terminated = lambda a, b, info: np.array_equal(a, b)  # For one pair at a time.
    settings = {"hindsight": "final", "hindsight_share": 1}
    replay = qflint.Replay(*qflint.spaces_of(env), goal_env=env, replay=settings)
    before, _ = env.reset(seed=0)
    for action in (1, 2):
        after, reward, *_ = env.step(action)
        replay.add(before, action, reward, after, False, action == 2)
        before = after
    batch = replay.sample()
    np.testing.assert_array_equal(batch.returns, batch.actions - 2)
    np.testing.assert_array_equal(batch.discounts == 0, batch.actions == 2)


def test_a_team_has_a_return_for_each_agent():
    env = Relay()
    replay = qflint.Replay(*qflint.spaces_of(env), gamma=0.5, batch_size=1)
    actions = {"a": np.full(3, 2, np.float32), "b": np.zeros(5, np.float32)}
    before, _ = env.reset()
    after, rewards, terminations, truncations, _ = env.step(actions)
    replay.add(before, actions, rewards, after, terminations, truncations)
    batch = replay.sample()
    assert (batch.returns.tolist(), batch.discounts.tolist()) == ([[1, 3]], [[0, 0.5]])
    assert batch.actions.tolist() == [[1] * 3 + [0] * 5]
