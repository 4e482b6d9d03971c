"""Modules that are more than a chain of layers, and what can be done with their policies."""

import ctypes
import subprocess

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from networks import Function, close, dense
from torch import nn
from torch.jit._freeze import freeze  # These three are public only in older PyTorch.
from torch.jit._script import script
from torch.jit._trace import trace

import qflint

FOUR, PUSH = Box(-30, 30, (4,)), Box(-2, 2, (2,))
ROWS = np.random.default_rng(0).normal(0, 9, (40, 4)).astype(np.float32)
X = torch.tensor(ROWS)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "end", [nn.Identity(), nn.Hardtanh(-2, 2), nn.Hardtanh(-0.5, 0.1)], ids=str
)
def test_an_actor_with_no_tanh_is_given_none(end):
    actor = nn.Sequential(dense(4, 32, 2), end)
    close(qflint.import_torch(actor, FOUR, PUSH).act(ROWS), actor(X).clamp(-2, 2))


@pytest.mark.filterwarnings("ignore", "error::qflint.QflintWarning")
@pytest.mark.parametrize(
    "form",
    [
        torch.compile,
        script,
        lambda module: trace(module, X),
        lambda module: freeze(script(module)),
        lambda module: nn.Sequential(torch.compile(module)),
        lambda module: torch.export.export(
            module, (X,), dynamic_shapes=[{0: torch.export.Dim.AUTO}]
        ).module(),
        torch.fx.symbolic_trace,
    ],
    ids=["compiled", "scripted", "traced", "frozen", "compiled inside", "exported", "fx"],
)
def test_every_form_of_a_module(form):
    module = nn.Sequential(nn.BatchNorm1d(4), dense(4, 8, 8, activation=nn.ELU), nn.LayerNorm(8))
    module.append(nn.Linear(8, 3))(X)
    expected = module.eval()(X)
    close(qflint.import_torch(form(module), FOUR, Discrete(3)).values(ROWS), expected)


def test_the_module_is_left_as_it_was():
    module = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 3)).double()
    state = torch.get_rng_state()
    qflint.import_torch(module, FOUR, Discrete(3))
    assert module.training
    assert module[0].num_batches_tracked == 0
    assert module[2].weight.dtype == torch.float64
    assert torch.equal(state, torch.get_rng_state())


def test_changes_in_place_are_followed_through_views():
    def scale(x):
        x = x.clone()
        x[:, :2] *= 0.25
        x[:, 3].clamp_(-1, 1)
        x[:, 2] = x[:, 0] - x[:, 2]
        return x

    module = nn.Sequential(Function(scale), nn.Linear(4, 8), nn.ReLU(True), nn.Linear(8, 3))
    close(qflint.import_torch(module, FOUR, Discrete(3)).values(ROWS), module(X))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.abs().max() < 20 else -x, "no state and no branches"),
        (lambda x: x - x.mean(0), "cannot be imported|not supported"),
        (lambda x: x + torch.randn_like(x), "draws at random"),
        (lambda x: x * x, "both of its factors"),
        (lambda x: torch.where(x.abs() < 25, x, 0), "not supported"),
        (lambda x: torch.from_numpy(np.sin(x.numpy())), "does not depend|does not run"),
    ],
)
def test_what_is_no_fixed_network_is_refused(function, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_torch(nn.Sequential(Function(function), dense(4, 8, 3)), FOUR, Discrete(3))


def actor():
    front = Function(lambda x, mean: ((x - mean) / 4).clamp(-3, 3), torch.randn(4))
    return nn.Sequential(front, dense(4, 64, 32, 2, activation=nn.ELU), nn.Hardtanh(-0.3, 0.2))


@pytest.mark.parametrize("int8", [False, True])
def test_an_imported_policy_is_saved_and_exported_like_any_other(int8, tmp_path):
    module = actor()
    policy = qflint.import_torch(module, FOUR, PUSH)
    (policy.quantised() if int8 else policy).save(tmp_path / "policy")
    policy = qflint.Policy.load(tmp_path / "policy")
    expected = policy.act(ROWS)
    np.testing.assert_allclose(expected, module(X).detach(), atol=0.01 if int8 else 1e-5)

    policy.export(tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    close(session.run(["action"], {"observation": ROWS})[0], expected)
    close(qflint.import_onnx(tmp_path / "policy.onnx").act(ROWS), expected)

    policy.export(tmp_path / "policy.c", "c")
    subprocess.run(["cc", "-shared", "-fPIC", "policy.c", "-lm"], cwd=tmp_path, check=True)
    act, state = ctypes.CDLL(tmp_path / "a.out").policy_act, ctypes.create_string_buffer(1 << 16)
    actions = np.zeros_like(expected)
    for row, action in zip(ROWS, actions, strict=True):
        assert act(state, row.ctypes, ctypes.c_size_t(4), action.ctypes) == 0
    close(actions, expected)


def test_a_newer_import_is_swapped_in():
    policy, newer = qflint.import_torch(actor(), FOUR, PUSH), actor()
    policy.publish(qflint.import_torch(newer, FOUR, PUSH))
    close(policy.act(ROWS), newer(X))
