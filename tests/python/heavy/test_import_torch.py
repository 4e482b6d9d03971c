import pickle
from collections import OrderedDict

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Text
from networks import close, dense
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

import qflint

RANDOM = np.random.default_rng(0)
EIGHT, FOUR = Box(-1, 1, (8,)), Discrete(4)
ROWS = RANDOM.normal(size=(6, 8)).astype(np.float32)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def sources(module, folder, **hints):
    """The module, which needs no hints, and then its tensors in each form."""
    torch.save(module.state_dict(), folder / "net.pth")
    save_file(module.state_dict(), folder / "net.safetensors")
    tensors = (module.state_dict(), folder / "net.pth", str(folder / "net.safetensors"))
    return [(module, {}), *((source, hints) for source in tensors)]


def convolutions(depth):
    return [nn.Conv2d(depth, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)]


@pytest.mark.parametrize(("hidden", "activation"), [([256], nn.ReLU), ([8] * 11, nn.Tanh)])
def test_dense_networks(hidden, activation, tmp_path):
    module = dense(8, *hidden, 4, activation=activation)
    for source, hints in sources(module, tmp_path, activation=activation.__name__.lower()):
        policy = qflint.import_torch(source, EIGHT, FOUR, **hints)
        close(policy.values(ROWS), module(torch.tensor(ROWS)))


@pytest.mark.parametrize(("channels", "stack"), [(1, 4), (3, 1), (3, 2)])
def test_the_pixel_recipe(channels, stack, tmp_path):
    parts = [part for one in convolutions(channels * stack) for part in (one, nn.ReLU())]
    module = nn.Sequential(*parts, nn.Flatten(), *dense(3136, 512, 4))
    frames = RANDOM.integers(256, size=(stack, 84, 84, channels), dtype=np.uint8)
    seen = torch.tensor(frames).permute(0, 3, 1, 2).reshape(1, -1, 84, 84) / 255
    space = Box(0, 255, frames.shape[1:], np.uint8)
    for source, hints in sources(module, tmp_path, strides=[4, 2, 1])[::3]:
        policy = qflint.import_torch(source, space, FOUR, frames={"stack": stack}, **hints)
        close([policy.values(frame) for frame in frames][-1], module(seen)[0])
    close(policy.to_torch()(seen), module(seen))
    with pytest.raises(qflint.InputError, match="give `strides`"):
        qflint.import_torch(source, space, FOUR, frames={"stack": stack})


class Dueling(nn.Module):
    """The dueling recipe's. It pads for itself, scales its own bytes, and has its heads first."""

    def __init__(self):
        super().__init__()
        self.advantage, self.value = nn.Linear(7040, 4), nn.Linear(7040, 1)
        self.convolutions = nn.ModuleList(convolutions(1))

    def forward(self, pixels):
        x = pixels / 255
        for convolution, pad in zip(self.convolutions, [(2, 2), (1, 1), (1, 1)], strict=True):
            x = functional.relu(convolution(functional.pad(x, pad * 2)))
        advantage = self.advantage(x.flatten(1))
        return self.value(x.flatten(1)) + advantage - advantage.mean(1, keepdim=True)


def test_the_dueling_recipe(tmp_path):
    module, frames = Dueling(), RANDOM.integers(256, size=(2, 88, 80), dtype=np.uint8)
    expected = module(torch.tensor(frames)[:, None])
    for source, hints in sources(module, tmp_path, strides=[4, 2, 1], padding="same"):
        policy = qflint.import_torch(source, Box(0, 255, (88, 80), np.uint8), FOUR, **hints)
        close(policy.values(frames), expected)
        close(policy.to_torch()(torch.tensor(frames)[:, None] / 255), expected)


def test_uneven_padding_and_a_channels_last_flatten_are_found_in_a_module():
    class Uneven(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.head = nn.Conv2d(2, 3, (3, 2), (2, 1), (0, 1)), nn.Linear(36, 4)

        def forward(self, x):
            x = self.first(functional.pad(x.permute(0, 3, 1, 2), (0, 0, 0, 1))).tanh()
            return self.head(x.permute(0, 2, 3, 1).flatten(1))

    module, images = Uneven(), RANDOM.normal(size=(3, 4, 5, 2)).astype(np.float32)
    policy = qflint.import_torch(module, Box(-9, 9, (4, 5, 2)), FOUR)
    close(policy.values(images), module(torch.tensor(images)))


def test_the_maddpg_recipe_with_unequal_agents(tmp_path):
    actors = [nn.Sequential(*dense(n, 256, 128, m), nn.Tanh()) for n, m in ((3, 3), (11, 5))]
    observations = {"a": Box(-1, 1, (3,)), "b": Box(-1, 1, (11,))}
    actions = {"a": Box(-1, 1, (3,)), "b": Box(0, 4, (5,))}
    seen = {agent: space.sample() for agent, space in observations.items()}
    policy = qflint.import_torch([actors[0], actors[1].state_dict()], observations, actions)
    agent = qflint.Maddpg.from_policy(policy)
    for given in (policy.act(seen), agent.act(seen, explore=False)):
        close(given["a"], actors[0](torch.tensor(seen["a"])))
        close(given["b"], 2 + 2 * actors[1](torch.tensor(seen["b"])))
    joined = torch.tensor(np.concatenate(list(seen.values())))[None]
    close(policy.to_torch()(joined)[0], np.concatenate(list(given.values())))


class Reader(nn.Module):
    """The text recipe's."""

    def __init__(self):
        super().__init__()
        self.words, self.lstm = nn.Embedding(5, 20), nn.LSTM(20, 100, batch_first=True)
        self.hidden, self.verb, self.object = (nn.Linear(100, n) for n in (100, 5, 8))

    def forward(self, tokens):
        x = self.hidden(self.lstm(self.words(tokens))[0].mean(1)).relu()
        return self.verb(x), self.object(x)


def test_the_text_recipe(tmp_path):
    module = Reader()
    verb, thing = module(torch.tensor([[4, 1, 2]]))
    expected = ((verb[0, :, None] + thing[0]) / 2).flatten()
    for source, hints in sources(module, tmp_path):
        spaces = Text(12), MultiDiscrete([5, 8])
        policy = qflint.import_torch(source, *spaces, vocabulary=["go", "up", "eat"], **hints)
        close(policy.values("Eat, then go"), expected)
    twin = policy.to_torch()
    close(twin(twin.tokenise(["Eat, then go", ""])), [expected, policy.values("")])


def test_flatten_order():
    state = {"conv.weight": torch.eye(2)[:, :, None, None]}
    state["out.weight"] = torch.tensor([[1.0, 10, 100, 1000]])
    spaces, image = (Box(0, 9, (2, 1, 2)), Discrete(1)), [[[1, 2]], [[3, 4]]]
    for flatten, value in (("channels_last", 4231), (None, 4321)):
        hints = {"flatten": flatten, "channels": "first"}
        for tensors, strides in ((state, [1]), ({"out.weight": state["out.weight"]}, None)):
            policy = qflint.import_torch(tensors, *spaces, strides=strides, **hints)
            assert policy.values(image) == [value]


def test_an_agent_goes_on_training_and_the_weights_go_back():
    module = dense(4, 16, 2)
    policy = qflint.import_torch(module, *qflint.spaces_of(qflint.make_env("cartpole")))
    agent = qflint.Dqn.from_policy(policy, network={"hidden": [16]}, batch_size=8)
    np.testing.assert_equal(agent.policy().weights(), policy.weights())
    trained = qflint.train(agent, "cartpole", steps=50).policy
    assert not np.array_equal(trained.values(ROWS[:, :4]), policy.values(ROWS[:, :4]))
    close(trained.to_torch()(torch.tensor(ROWS[:, :4])), trained.values(ROWS[:, :4]))


def test_to_torch_normalises_and_fused_heads_come_back():
    agent = qflint.Sac(*qflint.spaces_of(qflint.make_env("pendulum")), normalise=True, batch_size=8)
    policy = qflint.train(agent, "pendulum", steps=50, evaluation={"episodes": 1}).policy
    close(policy.to_torch()(torch.tensor(ROWS[:, :3])), policy.act(ROWS[:, :3]))
    spaces = EIGHT, MultiDiscrete([2, 3])
    policy = qflint.Dqn(*spaces, network={"dueling": True, "factored": True}).policy()
    close(qflint.import_torch(policy.to_torch(), *spaces).values(ROWS), policy.values(ROWS))


def test_one_network_is_taken_from_a_checkpoint_of_half_precision(tmp_path):
    module = dense(8, 5, 4).bfloat16()
    torch.save(
        {"online": module.state_dict(), "online2": dense(3, 3).state_dict(), "step": 7},
        tmp_path / "all.pth",
    )
    save_file(module.state_dict(), tmp_path / "half")
    expected = module.float()(torch.tensor(ROWS))
    close(
        qflint.import_torch(tmp_path / "all.pth", EIGHT, FOUR, prefix="online").values(ROWS),
        expected,
    )
    close(qflint.import_torch(tmp_path / "half", EIGHT, FOUR).values(ROWS), expected)


def test_an_order_that_the_file_lacks_is_an_argument(tmp_path):
    module = nn.Sequential(
        OrderedDict(lower=nn.Linear(8, 8), higher=nn.Linear(8, 8), out=nn.Linear(8, 4))
    )
    save_file(module.state_dict(), path := tmp_path / "net")
    with pytest.raises(qflint.InputError, match="whether higher or lower comes first"):
        qflint.import_torch(path, EIGHT, FOUR)
    hints = {"layers": ["lower", "higher", "out"], "activation": "identity"}
    close(qflint.import_torch(path, EIGHT, FOUR, **hints).values(ROWS), module(torch.tensor(ROWS)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dense(8, 9, 4, activation=nn.Mish), r"mish of the layer '1' \(Mish\) is not"),
        (lambda: dense(8, 9, 4, activation=lambda: nn.GELU("tanh")), "exact GELU"),
        (lambda: dense(8, 9, 4, activation=nn.SELU), "SELU"),
        (lambda: dense(8, 9, 6), "outputs have .6. values, but there are 4 actions"),
        (lambda: nn.Sequential(nn.BatchNorm1d(8), dense(8, 4)).state_dict(), "layer '0' has"),
        (lambda: dense(8, 9, 5).state_dict(), "do not lead from 8 inputs to 4 actions"),
        (lambda: dense(7, 4), "does not run on input"),
        (lambda: {"0.weight": torch.full((4, 8), torch.nan)}, "not finite"),
        (lambda: {}, "found no layer"),
        (lambda: "absent.pth", "cannot read absent.pth"),
    ],
)
def test_what_qflint_cannot_compute_is_refused(make, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_torch(make(), EIGHT, FOUR)


def test_a_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"0.weight": Touch()}, tmp_path / "new.pth")
    (tmp_path / "old.pth").write_bytes(pickle.dumps(Touch(), 2))
    for name in ("new.pth", "old.pth"):
        with pytest.raises(qflint.InputError, match="weights only"):
            qflint.import_torch(tmp_path / name, EIGHT, FOUR)
    assert not (tmp_path / "touched").exists()
