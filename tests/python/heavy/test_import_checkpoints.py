"""Files of tensors as training scripts write them. Each tensor is used, or the import stops."""

import argparse

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from networks import close, dense
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict
from torch import nn
from torch.jit._script import script  # These two are public only in older PyTorch.
from torch.jit._serialization import load

import qflint

FOUR, PUSH = Box(-3, 3, (4,)), Box(-2, 2, (2,))
ROWS = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
X = torch.tensor(ROWS)


@pytest.fixture
def saved(tmp_path):
    torch.manual_seed(0)

    def save(contents, name="run.pth"):
        torch.save(contents, tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("flat", [False, True])
def test_an_online_and_a_target_network_are_not_chained(flat, saved):
    both = nn.ModuleDict({"model": dense(4, 32, 32, 4), "target": dense(4, 32, 32, 4)})
    path = saved(both.state_dict() if flat else {k: v.state_dict() for k, v in both.items()})
    with pytest.raises(qflint.InputError, match="prefix='model'"):
        qflint.import_torch(path, FOUR, Discrete(4))
    policy = qflint.import_torch(path, FOUR, Discrete(4), prefix="model")
    close(policy.values(ROWS), both["model"](X))


def test_an_actor_is_found_beside_critics_scores_and_an_optimiser(saved):
    actor, critic = dense(4, 16, 2), dense(6, 16, 1).state_dict()
    optimiser = torch.optim.Adam(actor.parameters())
    actor(X).sum().backward()
    optimiser.step()
    beside = {"best": np.mean([1.0, 2.0]), "curve": np.arange(9.0), "step": np.int64(7)}
    beside |= {"optimiser": optimiser.state_dict(), "args": argparse.Namespace(seed=1)}
    for contents in (
        (actor.state_dict(), critic, critic),
        {"actor": actor.state_dict(), **beside},
        {"critic": critic, "actor": torch.compile(actor).state_dict()},
    ):
        close(qflint.import_torch(saved(contents), FOUR, PUSH).act(ROWS), 2 * actor(X).tanh())


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"mean": torch.ones(4)}, r"\['mean'\] are left over"),
        ({"9.weight": torch.ones(7, 5)}, "do not lead from 4 inputs|left over"),
        ({"norm.weight": torch.ones(16), "norm.bias": torch.ones(16)}, "the layer 'norm' has"),
    ],
)
def test_a_tensor_that_is_left_over_stops_the_import(extra, message, saved):
    actor = dense(4, 16, 2)
    path = saved(actor.state_dict() | extra)
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_torch(path, FOUR, PUSH)
    policy = qflint.import_torch(path, FOUR, PUSH, layers=["0", "2"], action_scaling="none")
    close(policy.act(ROWS), actor(X))


def test_statistics_beside_a_state_dict_are_not_dropped(saved):
    actor, mean, var = dense(4, 16, 2), np.arange(4.0), np.full(4, 9.0)
    path = saved({"actor": actor.state_dict(), "mean": mean, "var": var})
    with pytest.raises(qflint.InputError, match=r"\['mean', 'var'\] are left over"):
        qflint.import_torch(path, FOUR, PUSH)
    statistics = {"mean": mean, "var": var, "clip": 0.5}
    policy = qflint.import_torch(path, FOUR, PUSH, prefix="actor", normalise=statistics)
    close(policy.act(ROWS), 2 * actor(((X - torch.arange(4)) / 3).clamp(-0.5, 0.5)).tanh())


class SacActor(nn.Module):
    """With the names that CleanRL's has."""

    def __init__(self):
        super().__init__()
        self.fc1, self.fc_mean, self.fc_logstd = nn.Linear(4, 8), nn.Linear(8, 2), nn.Linear(8, 2)
        self.register_buffer("action_scale", torch.tensor([1.5, 0.5]))
        self.register_buffer("action_bias", torch.tensor([0.25, -1]))

    def forward(self, x):
        x = self.fc1(x).relu()
        return self.fc_mean(x), self.fc_logstd(x).tanh()

    def get_action(self, x):
        return self(x)[0].tanh() * self.action_scale + self.action_bias


def test_heads_for_a_mean_and_a_deviation(saved):
    actor = SacActor()
    for source in actor, saved(actor.state_dict()):
        close(qflint.import_torch(source, FOUR, PUSH).act(ROWS), actor.get_action(X))
    del actor.action_scale, actor.action_bias
    with pytest.warns(qflint.QflintWarning, match="a tanh was put on its mean"):
        close(qflint.import_torch(actor, FOUR, PUSH).act(ROWS), 2 * actor(X)[0].tanh())


def test_cleanrl_s_ppo(saved):
    def network(outputs):
        return dense(4, 64, 64, outputs, activation=nn.Tanh)

    agent = nn.ModuleDict({"critic": network(1), "actor": network(3)})
    policy = qflint.import_torch(saved(agent.state_dict(), "ppo.cleanrl_model"), FOUR, Discrete(3))
    close(policy.values(ROWS), agent["actor"](X))
    with pytest.raises(qflint.InputError, match="Give `activation`.*'tanh'"):
        qflint.import_torch(agent.state_dict(), FOUR, Discrete(3))

    agent = nn.ModuleDict({"critic": network(1), "actor_mean": network(2)})
    state = agent.state_dict() | {"actor_logstd": torch.full((1, 2), -2.0)}
    with pytest.warns(qflint.QflintWarning, match="NormalizeObservation"):
        policy = qflint.import_torch(saved(state, "ppo.cleanrl_model"), FOUR, PUSH)
    close(policy.act(ROWS), agent["actor_mean"](X))
    draws = policy.sampling().act(np.zeros((4000, 4), np.float32))
    np.testing.assert_allclose(draws.std(0), np.exp(-2), rtol=0.05)


def test_cleanrl_s_c51(saved):
    network, atoms = dense(4, 9, 3 * 7), torch.linspace(-5, 20, 7)
    weights = {"atoms": atoms} | nn.ModuleDict({"network": network}).state_dict()
    path = saved({"model_weights": weights, "args": {"n_atoms": 7}}, "c51.cleanrl_model")
    policy = qflint.import_torch(path, FOUR, Discrete(3))
    for each in policy, qflint.Dqn.from_policy(policy).policy():
        close(each.values(ROWS), network(X).view(-1, 3, 7).softmax(2) @ atoms)
    with pytest.raises(qflint.InputError, match="do not rise evenly"):
        qflint.import_torch(weights | {"atoms": atoms**3}, FOUR, Discrete(3))


class Robots:
    """As little as rsl_rl needs of an environment."""

    num_envs, num_actions, max_episode_length, device, cfg = 8, 2, 100, "cpu", None

    def get_observations(self):
        return TensorDict({"policy": 3 * torch.randn(8, 4) + 5}, batch_size=[8])

    def step(self, actions):
        return self.get_observations(), -actions.square().sum(1), torch.zeros(8), {}


@pytest.mark.filterwarnings("ignore", "error::qflint.QflintWarning")
def test_what_rsl_rl_saves_and_exports(tmp_path):
    model = {"class_name": "MLPModel", "hidden_dims": [16, 8], "obs_normalization": True}
    settings = {
        "algorithm": {"class_name": "PPO"},
        "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(model),
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "num_steps_per_env": 8,
    }
    torch.manual_seed(0)
    runner = OnPolicyRunner(Robots(), settings)
    runner.learn(2)
    runner.save(path := tmp_path / "model.pt")
    script(runner.get_inference_policy().as_jit()).save(tmp_path / "policy.pt")
    runner.export_policy_to_onnx(tmp_path)
    expected = runner.get_inference_policy()(TensorDict({"policy": X}, batch_size=[6]))

    with pytest.raises(qflint.InputError, match="rsl_rl.*Give `activation`.*'elu'"):
        qflint.import_torch(path, FOUR, PUSH)
    with pytest.raises(qflint.InputError, match="it is TorchScript"):
        qflint.import_torch(tmp_path / "policy.pt", FOUR, PUSH)
    policy = qflint.import_torch(path, FOUR, PUSH, activation="elu")
    for each in (
        policy,
        qflint.Ppo.from_policy(policy).policy(),
        qflint.import_torch(load(tmp_path / "policy.pt"), FOUR, PUSH),
        qflint.import_onnx(tmp_path / "policy.onnx", FOUR, PUSH),
    ):
        close(each.act(ROWS), expected)


@pytest.mark.parametrize("version", [2, 3])
def test_rsl_rl_s_older_layouts(version, saved):
    networks = nn.ModuleDict({"actor": dense(4, 8, 2, activation=nn.ELU), "critic": dense(4, 1)})
    state = {"std": torch.ones(2)} | networks.state_dict()
    moments = {"_mean": torch.ones(1, 4), "_var": torch.full((1, 4), 4.0)}
    moments |= {"_std": moments["_var"].sqrt(), "count": torch.tensor(9)}
    contents = {"model_state_dict": state, "iter": 3, "infos": None}
    if version == 2:
        contents |= {"obs_norm_state_dict": moments, "privileged_obs_norm_state_dict": moments}
    else:
        state |= {f"{n}_obs_normalizer.{k}": v for n in networks for k, v in moments.items()}
    policy = qflint.import_torch(saved(contents), FOUR, PUSH, activation="elu")
    close(policy.act(ROWS), networks["actor"]((X - 1) / 2.01))
