"""Policies that keep a state, each beside its source over whole episodes."""

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium import spaces
from networks import close
from rsl_rl.models import RNNModel
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from tensordict import TensorDict
from torch import nn
from torch.jit._script import script  # It is public only in older PyTorch.

import qflint

FOUR, PUSH, THREE = spaces.Box(-3, 3, (4,)), spaces.Box(-9, 9, (2,)), spaces.Discrete(3)
VIEW = spaces.Box(0, 255, (36, 36, 1), np.uint8)
ROWS = np.random.default_rng(0).normal(size=(10, 4)).astype(np.float32)

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::FutureWarning",
    "ignore::torch.jit.TracerWarning",
    "ignore:The tensor attributes",
    "ignore:Using a non-tuple sequence",
    "ignore:Exporting a model to ONNX with a batch_size",
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Actor(nn.Module):
    """`after` changes the state that it gives."""

    def __init__(self, rnn, after=lambda state: state):
        super().__init__()
        width = (getattr(rnn, "proj_size", 0) or 5) * (1 + getattr(rnn, "bidirectional", 0))
        self.first, self.rnn, self.last = nn.Linear(4, 6), rnn, nn.Linear(width, 2)
        self.after = after

    def forward(self, x, state=None):
        x = self.first(x).relu()
        if isinstance(self.rnn, nn.RNNCellBase):
            state = self.rnn(x, state)
            y = state[0] if isinstance(state, tuple) else state
        else:
            axis = int(self.rnn.batch_first)
            y, state = self.rnn(x.unsqueeze(axis), state)
            y = y.squeeze(axis)
        return self.last(y), self.after(state)


class Holding(nn.Module):
    def __init__(self, actor, state=None):
        super().__init__()
        self.actor, self.state = actor, state

    def forward(self, x):
        y, self.state = self.actor(x, self.state)
        return y


def same_episodes(policy, step):
    """`step` takes a batch of one and the state, which is None at first."""
    for rows in (ROWS, ROWS[::-1].copy()):
        policy.reset()
        state = None
        for row in rows:
            expected, state = step(torch.from_numpy(row)[None], state)
            close(policy.values(row) if policy.action_space.count else policy.act(row), expected[0])


def exported(actor, path, rows=1, **options):
    x = torch.zeros(rows, 4)
    state = torch.utils._pytree.tree_map(torch.zeros_like, actor(x)[1])
    torch.onnx.export(
        actor.eval(), (x, state), path, **{"dynamo": False, "verbose": False} | options
    )
    return path


LAYERS = {
    "gru": lambda: nn.GRU(6, 5),
    "lstm": lambda: nn.LSTM(6, 5, batch_first=True),
    "gru of two without bias": lambda: nn.GRU(6, 5, 2, bias=False, batch_first=True),
    "lstm of two": lambda: nn.LSTM(6, 5, 2, dropout=0.5),
    "gru cell": lambda: nn.GRUCell(6, 5),
    "lstm cell without bias": lambda: nn.LSTMCell(6, 5, bias=False),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_module_its_tensors_and_its_onnx(name, tmp_path):
    actor = Actor(LAYERS[name]()).eval()
    for source in (actor, Holding(actor), actor.state_dict()):
        same_episodes(qflint.import_torch(source, FOUR, PUSH, action_scaling="none"), actor)
    for rows in (1, 2):
        same_episodes(
            qflint.import_onnx(exported(actor, tmp_path / "a.onnx", rows), None, PUSH), actor
        )


@pytest.mark.parametrize("name", ["lstm of two", "gru cell"])
def test_the_dynamo_exporter(name, tmp_path):
    actor = Actor(LAYERS[name]())
    path = exported(actor, tmp_path / "a.onnx", dynamo=True)
    same_episodes(qflint.import_onnx(path, FOUR, PUSH), actor)


def test_a_state_that_must_be_given_and_an_axis_of_time():
    class Sequences(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn, self.last = nn.LSTM(4, 4, 2, batch_first=True), nn.Linear(4, 3)

        def forward(self, x, h, c):
            y, (h, c) = self.rnn(x, (h, c))
            return torch.distributions.Categorical(logits=self.last(y[:, -1])), h, c

    def step(x, state):
        y, state = module.rnn(x[:, None], state)
        return module.last(y[:, 0]), state

    module = Sequences()
    same_episodes(qflint.import_torch(module, FOUR, THREE), step)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_rsl_rl(kind, tmp_path):
    seen = TensorDict({"policy": torch.randn(7, 4) * 2 + 1}, [7])
    gaussian = {"class_name": "GaussianDistribution"}
    sizes = {"rnn_type": kind, "rnn_hidden_dim": 5, "rnn_num_layers": 2}
    model = RNNModel(
        seen,
        {"actor": ["policy"]},
        "actor",
        2,
        [6],
        "elu",
        True,
        distribution_cfg=gaussian,
        **sizes,
    )
    model.update_normalization(seen)
    model.eval()(seen)  # It is left with the states of seven environments.
    portable = model.as_onnx()
    torch.onnx.export(portable, portable.get_dummy_inputs(), tmp_path / "a.onnx", dynamo=False)
    whole = qflint.import_torch(model, spaces.Dict(policy=FOUR), PUSH)
    policies = [
        qflint.import_torch(script(model.as_jit()), FOUR, PUSH),
        qflint.import_torch({"actor_state_dict": model.state_dict()}, FOUR, PUSH, activation="elu"),
        qflint.import_onnx(tmp_path / "a.onnx", FOUR, PUSH),
    ]
    model.reset()
    for row in ROWS:
        expected = model({"policy": torch.from_numpy(row)[None]})[0]
        close(whole.act({"policy": row}), expected)
        for policy in policies:
            close(policy.act(row), expected)


class Spaces(gymnasium.Env):
    def __init__(self, seen, done):
        self.observation_space, self.action_space = seen, done


@pytest.mark.parametrize(
    ("name", "seen", "done", "options"),
    [
        ("Mlp", FOUR, PUSH, {"n_lstm_layers": 2}),
        ("Mlp", FOUR, THREE, {"shared_lstm": True, "enable_critic_lstm": False}),
        ("Cnn", VIEW, PUSH, {"enable_critic_lstm": False}),
        ("MultiInput", spaces.Dict(speed=FOUR, view=VIEW), PUSH, {}),
    ],
)
def test_recurrent_ppo(name, seen, done, options, tmp_path):
    env, normalise = DummyVecEnv([lambda: Spaces(seen, done)]), False
    if name == "Mlp":
        env, normalise = VecNormalize(env), tmp_path / "statistics.pkl"
        env.obs_rms.update(ROWS * 2 + 1)
        env.save(normalise)
    options = options | {"lstm_hidden_size": 5, "net_arch": [6], "ortho_init": False}
    model = RecurrentPPO(f"{name}LstmPolicy", env, policy_kwargs=options, seed=0, device="cpu")
    model.save(tmp_path / "model.zip")
    policies = [
        qflint.import_sb3(model, seen),
        qflint.import_sb3(tmp_path / "model.zip", seen, normalise=normalise),
    ]
    seen.seed(0)
    state = None
    for _ in range(10):
        x = seen.sample()
        given = env.normalize_obs(x) if normalise else x
        expected, state = model.predict(given, state, deterministic=True)
        for policy in policies:
            close(policy.act(x), expected)
    if name != "MultiInput":
        qflint.Ppo.from_policy(policies[0])


@pytest.mark.parametrize("actions", [PUSH, THREE], ids=str)
def test_to_torch_and_onnx_import_again_and_go_on_training(actions, tmp_path):
    layers = [{"kind": "dense", "units": 6}, {"kind": "tanh"}, {"kind": "gru", "units": 3}]
    network = {"recurrent": "lstm", "recurrent_size": 5, "layers": layers}
    policy = qflint.Ppo(FOUR, actions, network=network).policy()
    module = policy.to_torch()
    assert set(module.state_dict()) == set(policy.weights())
    assert module(torch.zeros(7, 4))[1].shape == (7, module.state_size) == (7, 13)
    policy.export(tmp_path / "a.onnx")
    again = qflint.import_torch(module, FOUR, actions)
    for one in (policy, again, qflint.import_onnx(tmp_path / "a.onnx", FOUR, actions)):
        same_episodes(one, module)
        same_episodes(qflint.Ppo.from_policy(one).policy(), module)


@pytest.mark.parametrize("convolves", [False, True])
@pytest.mark.parametrize("shape", [(6, 6, 2), (7,)], ids=str)
def test_bytes_that_go_straight_into_a_memory(shape, convolves):
    space = spaces.Box(0, 255, shape, np.uint8, seed=0)
    convolutions = [{"filters": 2}] * (convolves and len(shape) == 3)
    network = {"convolutions": convolutions, "recurrent": "gru", "recurrent_size": 5, "hidden": []}
    policy = qflint.Ppo(space, THREE, network=network).policy()
    again = qflint.import_torch(policy.to_torch(), space, THREE)
    trained = qflint.Ppo.from_policy(again).policy()
    for _ in range(5):
        expected = policy.values(x := space.sample())
        close(again.values(x), expected)
        close(trained.values(x), expected)


def test_a_team_that_shares_actors_is_converted_one_agent_at_a_time():
    names = ["bird_0", "bird_1", "fox_0"]
    network = {"recurrent": "gru", "recurrent_size": 5, "hidden": [6]}
    seen, done = dict.fromkeys(names, FOUR), dict.fromkeys(names[:2], PUSH) | {"fox_0": THREE}
    team = qflint.Ppo(seen, done, team={"networks": "per_group"}, network=network).policy()
    with pytest.raises(qflint.InputError, match=r"policy.actor\(agent\)"):
        team.to_torch()
    for name in names:
        same_episodes(team.actor(name), team.actor(name).to_torch())


class Stateless(Actor):
    def forward(self, x):
        return super().forward(x)[0]


class Primed(Actor):
    def forward(self, x, state=None):
        return super().forward(x, torch.ones(1, len(x), 5) if state is None else state)


class Peeking(Actor):
    def forward(self, x, state):
        y, after = super().forward(x, state)
        return y + state[:, :2], after


class Counting(Holding):
    steps = 0

    def forward(self, x):
        self.steps += 1
        return super().forward(x) * (self.steps < 100)


class Forgetting(Actor):
    """The trace does not see this branch taken, and a single step from zeros would not either."""

    def forward(self, x, state=None):
        forgets = state is not None and x.abs().max() > 20
        return super().forward(x, None if forgets else state)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Actor(nn.GRU(6, 5, bidirectional=True)), "bidirectional"),
        (lambda: Actor(nn.LSTM(6, 5, proj_size=3)), "proj_size"),
        (lambda: Actor(nn.LSTM(6, 5, proj_size=3)).state_dict(), "proj_size"),
        (lambda: Actor(nn.RNN(6, 5)), "no GRU or LSTM"),
        (lambda: Actor(nn.LSTM(6, 5), lambda state: state[::-1]), "not fed back"),
        (lambda: Actor(nn.GRU(6, 5, 2), lambda state: state.flip(0)), "not fed back"),
        (lambda: Actor(nn.GRU(6, 5), lambda state: state * 0.99999), "not fed back"),
        (lambda: Actor(nn.GRU(6, 5), lambda state: state.clamp(-0.999, 1)), "not fed back"),
        (lambda: Stateless(nn.LSTM(6, 5)), "not fed back"),
        (lambda: Primed(nn.GRU(6, 5)), "initial state is not zero"),
        (lambda: Holding(Actor(nn.GRU(6, 5)), torch.ones(1, 1, 5)), "initial state is not zero"),
        (lambda: Peeking(nn.GRUCell(6, 5)), "other than through"),
        (lambda: Counting(Actor(nn.GRU(6, 5))), "'steps'"),
        (lambda: Forgetting(nn.GRU(6, 5)), "cannot be imported"),
        (
            lambda: nn.Sequential(nn.Linear(4, 4), nn.GRU(4, 4), nn.Linear(4, 2)).state_dict(),
            "give `layers`",
        ),
    ],
)
def test_what_a_module_cannot_be_is_refused(make, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_torch(make(), FOUR, PUSH)


def constant(place, shape):
    def change(graph, node):
        graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, np.float32), "ones"))
        node.input.extend([""] * (place + 1 - len(node.input)))
        node.input[place] = "ones"

    return change


def attribute(name, value):
    def change(_, node):
        kept = [one for one in node.attribute if one.name != name]
        del node.attribute[:]
        node.attribute.extend([*kept, onnx.helper.make_attribute(name, value)])

    return change


def swap_states(_, node):
    node.input[5], node.input[6] = node.input[6], node.input[5]


def prime(graph, node):
    constant(5, (1, 1, 5))(graph, node)
    graph.input.pop()


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("gru", attribute("linear_before_reset", 0), "linear_before_reset"),
        ("gru", attribute("clip", 1e4), "clip"),
        ("gru", attribute("activations", ["Sigmoid", "Relu"]), "other activations"),
        ("gru", prime, "initial state is a constant"),
        ("gru", lambda graph, _: graph.output.pop(), "not fed back"),
        ("lstm", constant(7, (1, 15)), "peepholes"),
        ("lstm", swap_states, "not fed back"),
        ("both ways", lambda *_: None, "bidirectional"),
    ],
)
def test_what_an_onnx_model_cannot_be_is_refused(kind, change, message, tmp_path):
    rnn = LAYERS[kind]() if kind in LAYERS else nn.GRU(6, 5, bidirectional=True)
    model = onnx.load(exported(Actor(rnn), tmp_path / "a.onnx"))
    change(model.graph, next(one for one in model.graph.node if one.op_type in ("GRU", "LSTM")))
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_onnx(model, FOUR, PUSH)
