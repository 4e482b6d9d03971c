"""Any graph as a PyTorch module."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

import qflint

VIEW = spaces.Box(0, 255, (9, 8, 3), np.uint8)
SAME = {"kind": "conv", "filters": 4, "padding": "same"}
LAYERS = [
    SAME,
    {"kind": "max_pool", "kernel": 3, "stride": 2, "padding": "same"},
    {"kind": "residual", "layers": [{"kind": "gelu"}, SAME]},
    {"kind": "layer_norm"},
    {"kind": "dense", "units": 7},
    {"kind": "silu"},
]


@pytest.mark.parametrize("continuous", [False, True])
def test_parts_and_every_kind_of_layer(continuous):
    space = spaces.Dict(view=VIEW, speed=spaces.Box(-1, 1, (2, 2)), order=spaces.Text(4), seed=0)
    seen = space.sample() | {"order": "go north"}
    if continuous:
        action = spaces.Box(0, 3, (2,))
        agent = qflint.Sac(
            space, action, vocabulary="go north", critic={"layers": LAYERS}, normalise=True
        )
        for _ in range(3):
            agent.step(space.sample(), action.sample(), 0, seen, True, False)
    else:
        network = {"layers": LAYERS, "dueling": True, "dueling_hidden": 5, "factored": True}
        agent = qflint.Dqn(space, spaces.MultiDiscrete([2, 3]), vocabulary="go", network=network)
    policy = agent.policy()
    module = policy.to_torch()
    assert set(module.state_dict()) == set(policy.weights())
    inputs = {
        "view": torch.from_numpy(seen["view"]).permute(2, 0, 1)[None] / 255,
        "speed": torch.from_numpy(seen["speed"])[None],
        "order": module.tokenise([seen["order"]]),
    }
    expected = policy.act(seen) if continuous else policy.values(seen)
    np.testing.assert_allclose(module(inputs)[0].detach(), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("actions", [spaces.Box(0, 3, (2,)), spaces.MultiBinary(5)], ids=str)
def test_a_stochastic_policy_gives_its_greedy_outputs(actions):
    space = spaces.Box(-9, 9, (3,), seed=0)
    rollout = {"steps": 8, "minibatches": 1}
    agent = qflint.Ppo(space, actions, rollout=rollout, optimizer={"learning_rate": 0.1})
    for _ in range(8):
        action = agent.act(seen := space.sample())
        agent.step(seen, action, float(action[0]), seen, True, False)
    policy, rows = agent.policy(), np.stack([space.sample() for _ in range(20)])
    expected = policy.values(rows) if policy.action_space.count else policy.act(rows)
    got = policy.to_torch()(torch.from_numpy(rows)).detach()
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)
