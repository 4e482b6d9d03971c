"""Recurrent networks, as a user meets them."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import qflint

GRU = {"recurrent": "gru", "recurrent_size": 8, "hidden": []}


class Cue(gymnasium.Env):
    """Shows a sign at the first step alone, and pays for it at the fourth."""

    observation_space = Box(-1, 1, (2,))

    def __init__(self, real=False):
        self.action_space = Box(-1, 1, (1,)) if real else Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.time = self.np_random.choice([-1, 1]), 0
        return np.float32([self.sign, 0]), {}

    def step(self, action):
        self.time += 1
        right = (np.ravel(action)[0] > 0) == (self.sign > 0)
        return (
            np.float32([0, self.time / 4]),
            float(right and self.time == 4),
            self.time == 4,
            False,
            {},
        )


ROLLOUT = {"rollout": {"steps": 32, "minibatches": 2, "epochs": 4}, "environments": 4}
REPLAY = {"batch_size": 16, "sequence": {"length": 4, "burn_in": 4}}
FAST = {"optimizer": {"learning_rate": 0.01}}
ROLES = {"actor": GRU | FAST, "critic": GRU | FAST | {"hidden": [16]}, "random_steps": 500}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (qflint.Ppo, ROLLOUT | FAST | {"network": GRU}),
        (qflint.Pqn, ROLLOUT | FAST | {"network": GRU | {"hidden": [16]}}),
        (
            qflint.Dqn,
            REPLAY | FAST | {"network": GRU | {"recurrent": "lstm"}, "replay": {"n_step": 2}},
        ),
        (qflint.Sac, REPLAY | ROLES),
        (qflint.Td3, REPLAY | ROLES | {"saturation_penalty": 0.01, "noise": {"sigma": 0.5}}),
    ],
)
def test_each_agent_remembers_what_it_saw_at_an_episodes_first_step(kind, settings):
    def make():
        return Cue(real="actor" in settings)

    agent = kind(*qflint.spaces_of(make), **settings)
    qflint.train(agent, make, steps=4000)
    assert qflint.evaluate(agent.policy(), make, 50).return_mean == 1


def test_a_policys_state_is_pickled_and_each_row_has_its_own():
    policy = qflint.Dqn(*qflint.spaces_of(Cue), network=GRU).policy()
    seen = np.float32([[1, 0], [-1, 1]])
    first = policy.values(seen[0])
    for twin in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        second = twin.values(seen[0])
        assert (second != first).all()
    np.testing.assert_array_equal(policy.values(seen[0]), second)
    with pytest.raises(qflint.InputError, match="room for a batch of only 1"):
        policy.values(seen)

    rows = policy.batched(2)
    rows.values(seen)
    rows.reset(1)
    np.testing.assert_allclose(rows.values(seen[[0, 0]]), [second, first], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "hidden"),
    [("cartpole", [1, 3]), ("pendulum", [2]), ("acrobot", [4, 5]), ("mountaincar", [1])],
)
def test_hidden_velocities_are_zeros_and_all_else_is_the_same(name, hidden):
    steps = []
    for hide in (False, True):
        env = qflint.make_env(name, hide_velocities=hide)
        env.reset(seed=3)
        steps.append(env.step(np.float32([1]) if name == "pendulum" else 0))
    assert steps[0][0][hidden].all()
    steps[0][0][hidden] = 0
    np.testing.assert_equal(*steps)


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        (qflint.Ppo, {"network": GRU, "rollout": {"steps": 100}}, "no multiple of sequence.length"),
        (qflint.Ppo, {"network": GRU, "rollout": {"steps": 64}}, "only 4 sequences"),
        (qflint.Dqn, {"sequence": {"length": 4}}, "no effect unless network.recurrent"),
        (qflint.Dqn, {"network": {"recurrent_size": 4}}, "no effect unless network.recurrent"),
        (qflint.Dqn, {"network": GRU, "batch_size": 10_000}, "24 rows for each"),
        (qflint.Dqn, {"network": GRU, "demonstrations": {"cloning": 1}}, "cannot have"),
    ],
)
def test_settings_that_cannot_work_are_refused(kind, settings, cause):
    with pytest.raises(qflint.InputError, match=cause):
        kind(*qflint.spaces_of(Cue), **settings)


def test_what_needs_a_step_by_itself_is_refused():
    agent, seen = qflint.Dqn(*qflint.spaces_of(Cue), network=GRU), np.zeros(2)
    with pytest.raises(qflint.InputError, match="no TD error"):
        agent.td_error(seen, 0, 0, seen, True)
    with pytest.raises(qflint.InputError, match="no demonstrations"):
        agent.add_demonstrations([seen], [0], [0], [seen], [True], [False])


def test_a_critic_has_no_memory_within_the_encoder_of_an_image():
    seen = Box(0, 255, (6, 6, 1), np.uint8)
    layers = [{"kind": "conv", "filters": 2, "kernel": 3}]
    layers += [{"kind": kind, "units": 3} for kind in ("dense", "gru")]
    with pytest.raises(qflint.InputError, match="put it after the inputs are joined"):
        qflint.Sac(seen, Box(-1, 1, (1,)), critic={"layers": [*layers, {"kind": "concat"}]})
