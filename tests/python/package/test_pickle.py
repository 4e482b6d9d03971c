"""A pickle or a deep copy works as the original does, and apart from it."""

import copy
import pickle

import numpy as np
import pytest
from toy_envs import Bits, Relay, Signpost

import qflint

pytestmark = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))], ids=["copy", "pickle"]
)


@pytest.mark.parametrize(
    ("kind", "make", "settings"),
    [
        (qflint.Dqn, Bits, {"goal_env": Bits(), "replay": {"hindsight": "future"}}),
        (qflint.Dqn, Signpost, {"vocabulary": Signpost.vocabulary}),
        (qflint.Sac, lambda: qflint.make_env("pendulum"), {"normalise": True, "threads": 2}),
        (qflint.Maddpg, Relay, {}),
    ],
)
def test_an_agent_and_its_policy(duplicate, kind, make, settings):
    agent = kind(*qflint.spaces_of(make), batch_size=8, learning_starts=40, **settings)
    qflint.train(agent, make, steps=60, evaluation={"episodes": 1})
    twin, seen = duplicate(agent), make().reset(seed=0)[0]
    assert (type(twin), twin.settings, twin.counts()) == (kind, agent.settings, agent.counts())

    twin.learn(3)
    assert twin.counts().updates == agent.counts().updates + 3
    agent.learn(3)
    assert twin.stats() == agent.stats()
    np.testing.assert_equal(duplicate(twin.policy()).act(seen), agent.policy().act(seen))


def test_a_built_in_environment_in_mid_episode(duplicate):
    env = qflint.make_env("cartpole")
    env.reset(seed=3)
    env.step(1)
    twin = duplicate(env)
    np.testing.assert_equal(twin.step(0), env.step(0))
    np.testing.assert_equal(twin.reset(), env.reset())
