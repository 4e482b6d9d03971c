"""Ppo and Pqn, as a user of Gymnasium meets them."""

import copy
import csv
import pickle
from functools import partial

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from toy_envs import Counter

import qflint

SHORT = {"steps": 32, "minibatches": 4, "epochs": 4}


class Echo(gymnasium.Env):
    """Shows an action, and pays for coming near to it. An episode is one step."""

    def __init__(self, actions, wrap=lambda space: space, show=lambda wanted: wanted):
        self.action_space, self.observation_space = copy.deepcopy(actions), wrap(actions)
        self.show = show

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.action_space.seed(seed % 2**32)
        self.wanted = self.action_space.sample()
        return self.show(self.wanted), {}

    def step(self, action):
        assert self.action_space.contains(action)
        miss = np.abs(np.subtract(action, self.wanted, dtype=float)).mean()
        return self.show(self.wanted), -miss, True, False, {}


@pytest.mark.parametrize(
    "actions",
    [
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([3, 2, 4]),
        spaces.MultiBinary(9),
        spaces.Box(0, 2, (2, 1)),
    ],
    ids=str,
)
def test_ppo_learns_every_kind_of_action(actions):
    make = partial(Echo, actions)
    agent = qflint.Ppo(
        actions, actions, environments=8, rollout=SHORT, optimizer={"learning_rate": 3e-3}
    )
    assert qflint.evaluate(agent.policy(), make).return_mean < -0.4
    qflint.train(agent, make, steps=12_000)
    assert qflint.evaluate(agent.policy(), make).return_mean > -0.1


@pytest.mark.parametrize("kind", [qflint.Ppo, qflint.Pqn])
@pytest.mark.parametrize("part", ["view", "order", "dial"])
def test_any_part_of_an_observation_is_learnt_from(kind, part):
    def show(wanted):
        view, order, dial = (int(wanted) * (part == name) for name in ("view", "order", "dial"))
        image = np.full((4, 4, 3), 255 * view, np.uint8)
        return {"view": image, "order": ["left", "right"][order], "dial": np.float32([dial])}

    seen = spaces.Dict(
        view=spaces.Box(0, 255, (4, 4, 3), np.uint8), order=spaces.Text(5), dial=spaces.Box(0, 1)
    )
    make = partial(Echo, spaces.Discrete(2), lambda _: seen, show)
    network = {"convolutions": [{"filters": 4}], "hidden": [16], "embedding": 4, "lstm": 4}
    agent = kind(
        seen,
        spaces.Discrete(2),
        vocabulary="left right",
        environments=4,
        rollout=SHORT,
        network=network,
        optimizer={"learning_rate": 5e-3},
    )
    qflint.train(agent, make, steps=2000)
    assert qflint.evaluate(agent.policy(), make).return_mean == 0


def test_a_critic_may_see_what_the_policy_does_not():
    seen = spaces.Dict(sensor=spaces.Box(-1, 1, (2,)), truth=spaces.Box(-1, 1, (3,)), seed=0)
    rollout = {"steps": 64, "minibatches": 1}
    agent = qflint.Ppo(seen, spaces.Discrete(2), rollout=rollout, network={"inputs": ["sensor"]})
    for _ in range(64 * 20):
        now = seen.sample()
        agent.step(now, agent.act(now), now["truth"][0], now, True, False)
    assert agent.diagnostics()["explained_variance"] > 0.9
    assert agent.policy().act({"sensor": now["sensor"]}) == agent.act(now, explore=False)


def test_a_loop_of_your_own_learns_under_the_masks_that_it_acted_under():
    """It gives no next_mask, and does not say beforehand that masks will come."""
    agent = qflint.Ppo(spaces.Box(0, 200), spaces.Discrete(4), rollout=SHORT)
    seen, mask = 100 + np.random.default_rng(0).normal(0, 0.01, (33, 1)), [0, 1, 0, 1]
    with pytest.raises(qflint.InputError, match="needs that mask"):
        agent.step(seen[0], agent.act(seen[0], mask), 0, seen[1], False, False)
    for t in range(32):
        agent.step(seen[t], agent.act(seen[t], mask), 0, seen[t + 1], False, False, mask=mask)
    assert agent.diagnostics()["entropy"] == pytest.approx(np.log(2), abs=0.01)
    expected = [seen[:32].mean(), 1 / seen[:32].std()]
    assert agent.policy().weights()["normalisation"][:, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.filterwarnings("ignore:no weight of the policy")  # Its masks leave it no choice.
@pytest.mark.parametrize("kind", [qflint.Ppo, qflint.Pqn])
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_every_autoreset_mode_gives_the_true_values(kind, mode):
    """An episode pays 1, 2, ... for 2 to 4 steps, so the mean of what is to come is known."""

    def make():
        return SyncVectorEnv([Counter] * 6, autoreset_mode=mode)

    agent = kind(
        *qflint.spaces_of(make()),
        environments=6,
        gamma=1,
        rollout={"steps": 64, "minibatches": 1, "normalise_rewards": False, "lambda": 0.5},
        optimizer={"learning_rate": 0.01},
    )
    qflint.train(agent, make, steps=12_000)
    assert agent.stats().q == pytest.approx((5 + 14 + 30) / 9, abs=0.5)


@pytest.mark.parametrize("name", ["cartpole-ppo", "cartpole-pqn"])
def test_a_preset_scores_in_gymnasium_and_so_does_its_export(name, command, tmp_path):
    command("train", name, "--out", tmp_path / "run")
    policy = qflint.Policy.load(tmp_path / "run" / "policy.safetensors")
    assert qflint.evaluate(policy, "gym:CartPole-v1", 20).return_mean >= 475
    policy.export(tmp_path / "policy.onnx")
    rows = np.random.default_rng(0).normal(0, 0.1, (50, 4)).astype(np.float32)
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    np.testing.assert_array_equal(
        session.run(["action"], {"observation": rows})[0], policy.act(rows)
    )


def test_diagnostics_reach_the_metrics_the_callbacks_and_a_plot(command, tmp_path):
    agent, rows = qflint.Ppo(*qflint.spaces_of("pendulum"), rollout=SHORT), []
    qflint.train(
        agent, "pendulum", steps=80, log_every=20, folder=tmp_path / "run", callbacks=rows.append
    )
    with (tmp_path / "run" / "metrics.csv").open() as file:
        first, *_, last = csv.DictReader(file)
    assert set(agent.diagnostics()) == {
        "approximate_kl",
        "clipped_share",
        "entropy",
        "explained_variance",
    }
    for name, value in agent.diagnostics().items():
        assert first[name] == ""
        assert float(last[name]) == pytest.approx(value) == rows[-1].diagnostics[name]
    command("plot", tmp_path / "run", "--column", "entropy", "--out", tmp_path / "entropy.svg")
    assert "entropy" in (tmp_path / "entropy.svg").read_text()


def test_a_policy_samples_when_asked_and_its_copies_go_on_from_there(command, tmp_path):
    greedy = qflint.Ppo(*qflint.spaces_of("cartpole")).policy()
    rows = np.zeros((200, 4), np.float32)
    policy = greedy.sampling(3)
    assert len(set(greedy.act(rows))) == 1
    assert 70 < policy.act(rows).sum() < 130
    copies = [copy.copy(policy), pickle.loads(pickle.dumps(policy))]
    expected = policy.act(rows)
    for other in copies:
        np.testing.assert_array_equal(other.act(rows), expected)

    greedy.save(tmp_path / "policy.safetensors")
    flags = ["eval", tmp_path / "policy.safetensors", "--set", "env.name=cartpole", "--json"]
    assert command(*flags).stdout != command(*flags, "--sample").stdout
    with pytest.raises(qflint.InputError, match="only a policy from PPO"):
        qflint.Pqn(*qflint.spaces_of("cartpole")).policy().sampling()


@pytest.mark.parametrize(
    ("kind", "task"), [(qflint.Ppo, "pendulum"), (qflint.Ppo, "home"), (qflint.Pqn, "cartpole")]
)
def test_from_policy_and_a_copy_keep_the_policy(kind, task):
    agent = kind(*qflint.spaces_of(task), rollout=SHORT, network={"hidden": [8]})
    qflint.train(agent, task, steps=40, evaluation={"episodes": 1})
    for other in (kind.from_policy(agent.policy()), copy.deepcopy(agent)):
        assert type(other) is kind
        np.testing.assert_equal(other.policy().weights(), agent.policy().weights())


def test_several_seeds_are_the_runs_that_each_would_be(command, tmp_path):
    flags = ["train", "cartpole-ppo", "--steps", 4096]
    command(*flags, "--seeds", "3,4", "--out", tmp_path / "both")
    command(*flags, "--seed", 4, "--out", tmp_path / "one")
    files = (tmp_path / folder / "policy.safetensors" for folder in ("both/seed-4", "one"))
    np.testing.assert_equal(*(qflint.Policy.load(file).weights() for file in files))


def test_a_setting_of_another_agent_is_refused_by_name():
    with pytest.raises(qflint.InputError, match="replay"):
        qflint.Ppo(*qflint.spaces_of("cartpole"), replay={"n_step": 3})


def test_a_policy_whose_normaliser_has_no_limit_is_saved_and_opened(tmp_path):
    spaces = qflint.ObservationSpace((3,)), qflint.ActionSpace(2)
    agent = qflint.Ppo(*spaces, normalise=True, normalise_limit=float("inf"))
    agent.policy().save(tmp_path / "policy.safetensors")
    policy = qflint.Policy.load(tmp_path / "policy.safetensors")
    far = np.random.default_rng(0).normal(0, 1e3, (20, 3)).astype(np.float32)
    assert [policy.act(one) for one in far] == [agent.policy().act(one) for one in far]
    assert policy.settings["normalise_limit"] == np.finfo(np.float32).max
    agent.set_weights(policy)
