"""One whole update of PPO and of PQN, beside plain PyTorch from the same weights and rollout."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.torch import load_file
from torch.distributions import Categorical, Normal
from torch.nn import functional

import qflint

PHILOX = runpy.run_path(Path(__file__).parents[2] / "oracles" / "philox.py")
STEPS, ENVIRONMENTS, MINIBATCHES, EPOCHS = 13, 5, 3, 3
SIZE = STEPS * ENVIRONMENTS
GAMMA, LAMBDA, RATE, SEED = 0.9, 0.8, 0.01, 7
SEEN = spaces.Box(-9, 9, (4,))


def make(kind, actions, device, **settings):
    return kind(
        SEEN,
        actions,
        seed=SEED,
        device=device,
        environments=ENVIRONMENTS,
        gamma=GAMMA,
        rollout={"steps": STEPS, "minibatches": MINIBATCHES, "epochs": EPOCHS, "lambda": LAMBDA},
        network={"hidden": [16, 12]},
        optimizer={"learning_rate": RATE, "epsilon": 1e-5, "max_gradient_norm": 0.5},
        **settings,
    )


def tensors_of(agent, folder):
    agent.save(folder / "agent")
    return load_file(folder / "agent")


def weights_of(agent, folder):
    start = "network.online."
    tensors = tensors_of(agent, folder).items()
    return {name.removeprefix(start): x.double() for name, x in tensors if name.startswith(start)}


def play(agent, folder, mask_size=0):
    """Random steps, as tensors of [steps][environments]. Real actions are the unclipped samples."""
    random, steps = np.random.default_rng(0), []

    def observe():
        mask = random.random((ENVIRONMENTS, max(mask_size, 1))) < 0.6
        mask[:, 0] |= ~mask.any(1)
        return random.normal(1, 2, (ENVIRONMENTS, 4)).astype(np.float32), mask

    seen, mask = observe()
    for _ in range(STEPS):
        action = agent.act(seen, mask if mask_size else None)
        drawn = tensors_of(agent, folder).get("exploration.samples")
        following, next_mask = observe()
        reward = random.normal(0, 3, ENVIRONMENTS).astype(np.float32)
        terminated, truncated = random.random((2, ENVIRONMENTS)) < 0.1
        masks = {"mask": mask, "next_mask": next_mask} if mask_size else {}
        agent.step(seen, action, reward, following, terminated, truncated, **masks)
        action = action if drawn is None else drawn.reshape(ENVIRONMENTS, -1).numpy()
        ended = terminated | truncated
        steps.append((seen, mask, action, reward, following, next_mask, terminated, ended))
        seen, mask = (
            np.where(ended[:, None], *pair)
            for pair in zip(observe(), (following, next_mask), strict=True)
        )
    columns = (torch.from_numpy(np.stack(column)) for column in zip(*steps, strict=True))
    return [column.double() if column.is_floating_point() else column for column in columns]


def minibatches():
    """The samples of each update, by the Feistel network of kernels/math/rollout.h."""
    for epoch in range(1, EPOCHS + 1):
        x, y, _ = PHILOX["random_bits"](SEED, PHILOX["Stream"].SHUFFLES, epoch, 1)
        order = []
        for place in range(SIZE):
            while True:
                for turn in range(6):  # SIZE takes 3 bits on the left, and 4 on the right.
                    mixed = (place % 16 + int(x[0]) + turn * int(y[0])) * 0x9E3779B1 % 2**32
                    mixed = (mixed ^ mixed >> 15) * 0x85EBCA6B % 2**32
                    place = place % 16 << 3 | (place >> 4 ^ mixed >> 29)
                if place < SIZE:
                    break
            order.append(place)
        for first, end in itertools.pairwise(
            i * SIZE // MINIBATCHES for i in range(MINIBATCHES + 1)
        ):
            yield torch.tensor(order[first:end])


def descend(weights, loss_of):
    adam = torch.optim.Adam([x.requires_grad_() for x in weights.values()], RATE, eps=1e-5)
    for rows in minibatches():
        adam.zero_grad()
        (loss := loss_of(rows)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.5)
        adam.step()
    return loss.item()


def assert_agrees(agent, weights, loss, folder):
    assert agent.counts().updates == MINIBATCHES * EPOCHS
    assert agent.stats().loss == pytest.approx(loss, rel=1e-4)
    for name, learnt in weights_of(agent, folder).items():
        np.testing.assert_allclose(learnt, weights[name].detach(), atol=1e-5, rtol=0, err_msg=name)


@pytest.mark.parametrize("device", ["eigen", "cpu"])
@pytest.mark.parametrize(
    ("actions", "mask_size"),
    [
        (spaces.Discrete(3), 0),
        (spaces.Discrete(4), 4),
        (spaces.MultiDiscrete([3, 2]), 0),
        (spaces.MultiBinary(5), 0),
        (spaces.Box(-2, 4, (2,)), 0),
    ],
    ids=str,
)
def test_ppo(actions, mask_size, device, tmp_path):
    agent = make(
        qflint.Ppo, actions, device, masked=mask_size > 0, ppo={"entropy": 0.02, "value_clip": 0.2}
    )
    weights = weights_of(agent, tmp_path)
    seen, masks, done, rewards, following, _, terminated, ended = play(agent, tmp_path, mask_size)

    def network(x, name):
        x = ((x - seen.mean((0, 1))) / (seen.var((0, 1), correction=0) + 1e-8).sqrt()).clamp(-5, 5)
        for i in range(3):
            x = functional.linear(x, weights[f"{name}.{i}.weight"], weights[f"{name}.{i}.bias"])
            x = x.tanh() if i < 2 else x
        return x

    def likelihood(rows):
        head, action = network(seen.flatten(0, 1)[rows], "layers"), done.reshape(SIZE, -1)[rows]
        if "log_std" in weights:
            pi = Normal(head, weights["log_std"].exp())
            return pi.log_prob(action).sum(1), pi.entropy().sum(1)
        if mask_size:
            head = head.masked_fill(~masks.flatten(0, 1)[rows], -1e30)
        sizes = list(agent.action_space.factors or [head.shape[1]])
        parts = [Categorical(logits=logits) for logits in head.split(sizes, 1)]
        return (
            sum(pi.log_prob(choice) for pi, choice in zip(parts, action.T, strict=True)),
            sum(pi.entropy() for pi in parts),
        )

    returns = rewards.clone()
    for t in range(1, STEPS):
        returns[t] += GAMMA * returns[t - 1] * ~ended[t - 1]
    rewards = (rewards / (returns.var(correction=0) + 1e-8).sqrt()).clamp(-10, 10)
    old_values, next_values = (network(x, "critic.layers")[..., 0] for x in (seen, following))
    advantages = rewards + GAMMA * next_values * ~terminated - old_values
    for t in reversed(range(STEPS - 1)):
        advantages[t] += GAMMA * LAMBDA * advantages[t + 1] * ~ended[t]
    advantages, old_values = advantages.flatten(), old_values.flatten()
    targets, (old_log_probabilities, _) = advantages + old_values, likelihood(slice(None))
    figures = []

    def loss_of(rows):
        log_probability, entropy = likelihood(rows)
        ratio = (log_probability - old_log_probabilities[rows]).exp()
        advantage = (advantages[rows] - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
        surrogate = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
        value = network(seen.flatten(0, 1)[rows], "critic.layers")[:, 0]
        held = old_values[rows] + (value - old_values[rows]).clamp(-0.2, 0.2)
        square = torch.max((value - targets[rows]) ** 2, (held - targets[rows]) ** 2)
        figures.append(torch.stack([ratio - 1 - ratio.log(), (ratio - 1).abs() > 0.2, entropy]))
        return (-surrogate + 0.5 * square / 2 - 0.02 * entropy).mean()

    assert_agrees(agent, weights, descend(weights, loss_of), tmp_path)
    expected = torch.cat(figures[-MINIBATCHES:], 1).mean(1).tolist()
    expected.append(1 - advantages.var().item() / targets.var().item())
    assert list(agent.diagnostics().values()) == pytest.approx(expected, rel=1e-3)
    assert 0 < agent.diagnostics()["clipped_share"] < 1


@pytest.mark.parametrize("device", ["eigen", "cpu"])
def test_pqn(device, tmp_path):
    agent = make(qflint.Pqn, spaces.Discrete(4), device, masked=True)
    weights = weights_of(agent, tmp_path)
    seen, _, done, rewards, following, next_masks, terminated, ended = play(agent, tmp_path, 4)

    def q(x):
        layers = [(weights[f"layers.{i}.weight"], weights[f"layers.{i}.bias"]) for i in range(5)]
        for dense, norm in (layers[:2], layers[2:4]):
            x = functional.layer_norm(functional.linear(x, *dense), norm[0].shape, *norm).relu()
        return functional.linear(x, *layers[4])

    best = q(following).masked_fill(~next_masks, -torch.inf).amax(2)
    targets = rewards + GAMMA * best * ~terminated
    for t in reversed(range(STEPS - 1)):
        targets[t] += GAMMA * LAMBDA * (targets[t + 1] - best[t]) * ~ended[t]

    def loss_of(rows):
        taken = q(seen.flatten(0, 1)[rows]).gather(1, done.flatten()[rows, None].long())[:, 0]
        return functional.mse_loss(taken, targets.flatten()[rows])

    assert_agrees(agent, weights, descend(weights, loss_of), tmp_path)
