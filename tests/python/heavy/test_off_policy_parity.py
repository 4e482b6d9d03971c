"""Some updates of the newer off-policy learners, beside plain PyTorch from the same weights."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.torch import load_file
from torch.distributions import Normal
from torch.nn import functional

import qflint

PHILOX = runpy.run_path(Path(__file__).parents[2] / "oracles" / "philox.py")
STREAM = PHILOX["Stream"]
SEED, STEPS, ROWS, UPDATES, GAMMA, RATE, TAU = 7, 30, 12, 4, 0.9, 0.01, 0.3
SEEN, ACTIONS, SIZE, ATOMS = spaces.Box(-9, 9, (4,)), 3, 2, 5
OPTIMIZER = {"learning_rate": RATE, "epsilon": 1e-3}
# Updates come only from `learn`, and each moves the targets.
BY_HAND = {"seed": SEED, "gamma": GAMMA, "learning_starts": 1000}
BY_HAND["target"] = {"tau": TAU, "every": 1, "unit": "updates"}
Z = torch.linspace(-2, 3, ATOMS).double()


def normal(stream, update, count):
    return torch.tensor(
        PHILOX["standard_normal"](*PHILOX["random_bits"](SEED, stream, update, count)[:2])
    )


def indices(seed, stream, update, counts):
    x, y, _ = PHILOX["random_bits"](seed, stream, update, len(counts))
    return [PHILOX["uniform_index"](*each) for each in zip(x, y, counts, strict=True)]


class Run:
    """An agent with random steps in its replay, and as many demonstrations if it clones."""

    def __init__(self, kind, device, folder, cloning, **settings):
        self.folder, self.shown = folder, ROWS // 2 * bool(cloning)
        choices = kind is qflint.Dqn
        self.agent = kind(
            SEEN,
            spaces.Discrete(ACTIONS) if choices else spaces.Box(-1, 1, (SIZE,)),
            device=device,
            batch_size=ROWS,
            **BY_HAND,
            demonstrations={"cloning": cloning},
            masked=choices,
            **settings,
        )
        random, count = np.random.default_rng(0), 2 * STEPS
        seen, following = random.normal(size=(2, count, 4)).astype("f")
        masks = random.random((2, count, ACTIONS)) < 0.6
        chosen = random.integers(ACTIONS, size=count)
        masks[:, np.arange(count), chosen] = True
        done = chosen if choices else random.uniform(-1, 1, (count, SIZE)).astype("f")
        rewards, ends = random.normal(0, 1.5, count).astype("f"), random.random(count) < 0.2
        steps = seen, done, rewards, following, ends, ~ends
        for i in range(STEPS):
            legal = {"mask": masks[0, i], "next_mask": masks[1, i]} if choices else {}
            self.agent.step(*(column[i] for column in steps), **legal)
        if cloning:
            legal = {"masks": masks[0, STEPS:], "next_masks": masks[1, STEPS:]} if choices else {}
            self.agent.add_demonstrations(*(column[STEPS:] for column in steps), **legal)
        columns = map(torch.tensor, (seen, done, rewards, following, GAMMA * ~ends, *masks))
        self.columns = [x.double() if x.is_floating_point() else x for x in columns]

    def batch(self, update):
        rows = indices(SEED, STREAM.SAMPLING, update, [STEPS] * (ROWS - self.shown))
        shown = indices(~SEED % 2**64, STREAM.SAMPLING, update, [STEPS] * self.shown)
        return [column[rows + [STEPS + row for row in shown]] for column in self.columns]

    def tensors(self, start):
        self.agent.save(self.folder / "agent")
        saved = load_file(self.folder / "agent").items()
        return {k.removeprefix(start): x.double() for k, x in saved if k.startswith(start)}


class Learnt:
    def __init__(self, run, name):
        self.run, self.name = run, name
        self.online, self.target = (run.tensors(f"{name}.online.") for _ in range(2))
        self.adam = torch.optim.Adam(
            [x.requires_grad_() for x in self.online.values()], RATE, eps=1e-3
        )

    def minimise(self, loss):
        self.adam.zero_grad()
        loss.backward(inputs=list(self.online.values()), retain_graph=True)
        self.adam.step()
        self.target = {k: x.lerp(self.online[k].detach(), TAU) for k, x in self.target.items()}

    def assert_agrees(self):
        for name, ours in self.run.tensors(f"{self.name}.online.").items():
            np.testing.assert_allclose(
                ours, self.online[name].detach(), atol=1e-5, rtol=0, err_msg=name
            )


def quantile_losses(predictions, targets):
    """[rows][...][predictions][targets]"""
    tau = (torch.arange(predictions.shape[-1]) + 0.5) / predictions.shape[-1]
    u = targets.view(len(targets), *[1] * (predictions.ndim - 1), -1) - predictions[..., None]
    return (tau[:, None] - (u < 0).double()).abs() * functional.huber_loss(
        u, 0 * u.detach(), reduction="none"
    )


def dueling_network(weights, x, stream, update):
    """[rows][actions][atoms], with the noise of one draw if it has deviations."""
    noise = normal(stream, update, 100)
    noise = noise.sign() * noise.abs().sqrt()
    for i in range(2):
        weight, bias = weights[f"layers.{i}.weight"], weights[f"layers.{i}.bias"]
        if f"layers.{i}.weight_sigma" in weights:
            p, q, noise = noise.tensor_split([weight.shape[1], sum(weight.shape)])
            weight = weight + weights[f"layers.{i}.weight_sigma"] * q.outer(p)
            bias = bias + weights[f"layers.{i}.bias_sigma"] * q
        x = functional.linear(x.relu() if i else x, weight, bias)
    x = x.view(len(x), 1 + ACTIONS, -1)
    return x[:, :1] + x[:, 1:] - x[:, 1:].mean(1, keepdim=True)


@pytest.mark.parametrize("device", ["eigen", "cpu"])
@pytest.mark.parametrize("distribution", ["none", "categorical", "quantile"])
@pytest.mark.parametrize("options", ["", "double noisy", "munchausen", "cloning noisy munchausen"])
def test_dqn(options, distribution, device, tmp_path):
    network = {
        "hidden": [9],
        "dueling": True,
        "noisy": "noisy" in options,
        "distribution": distribution,
    }
    network |= {} if distribution == "none" else {"atoms": ATOMS}
    network |= {"value_min": -2, "value_max": 3} if distribution == "categorical" else {}
    soft, cloning, heat = "munchausen" in options, 0.5 * ("cloning" in options), 0.1
    run = Run(
        qflint.Dqn,
        device,
        tmp_path,
        cloning,
        network=network,
        optimizer=OPTIMIZER,
        double_q="double" in options,
        munchausen={"scale": 0.9, "temperature": heat, "floor": -0.3} if soft else {},
    )
    learnt, every = Learnt(run, "network"), torch.arange(ROWS)

    def values(head, mask):
        q = head.softmax(2) @ Z if distribution == "categorical" else head.mean(2)
        return q.masked_fill(~mask, -1e9)

    for update in range(1, UPDATES + 1):
        seen, done, rewards, following, discounts, masks, next_masks = run.batch(update)
        head, next_online = (
            dueling_network(learnt.online, x, STREAM.ONLINE_NOISE, update)
            for x in (seen, following)
        )
        now, ahead = (
            dueling_network(learnt.target, x, STREAM.TARGET_NOISE, update)
            for x in (seen, following)
        )
        chooser = values(next_online if "double" in options else ahead, next_masks).detach()
        pi = functional.one_hot(chooser.argmax(1), ACTIONS).double()
        if soft:
            pi = (chooser / heat).softmax(1)
            bonus = heat * (values(now, masks) / heat).log_softmax(1)[every, done]
            rewards = (
                rewards
                + 0.9 * bonus.clamp(-0.3, 0)
                + discounts * heat * torch.special.entr(pi).sum(1)
            )
        taken = head[every, done]
        if distribution == "categorical":
            moved = (rewards[:, None] + discounts[:, None] * Z).clamp(-2, 3)
            shares = (1 - (moved[:, :, None] - Z).abs() / (Z[1] - Z[0])).clamp(min=0)
            loss = functional.cross_entropy(
                taken, torch.einsum("ra,raj,rji->ri", pi, ahead.softmax(2), shares)
            )
        elif distribution == "quantile":
            targets = rewards[:, None] + discounts[:, None] * (pi[:, :, None] * ahead).sum(1)
            loss = quantile_losses(taken, targets).mean(2).sum(1).mean()
        else:
            if soft:  # As the paper has it.
                rewards = run.batch(update)[2] + 0.9 * bonus.clamp(-0.3, 0)
            bootstrap = (
                heat * (chooser / heat).logsumexp(1) if soft else (pi * ahead[..., 0]).sum(1)
            )
            loss = functional.huber_loss(taken[:, 0], rewards + discounts * bootstrap)
        shown = slice(ROWS - run.shown, None)
        term = functional.cross_entropy(values(head, masks)[shown], done[shown]) if cloning else 0
        learnt.minimise(loss + cloning * term)
        run.agent.learn()
        assert run.agent.stats().loss == pytest.approx(loss.item(), rel=1e-4)
    learnt.assert_agrees()


def critics_of(weights, seen, actions, count):
    """[rows][critics][outputs]"""

    def one(scope):
        first, norm, last = (
            [weights[f"{scope}layers.{i}.{n}"] for n in ("weight", "bias")] for i in range(3)
        )
        x = functional.linear(torch.cat([seen, actions], 1), *first)
        return functional.linear(functional.layer_norm(x, [8], *norm).relu(), *last)

    return torch.stack([one(f"{i}.") for i in range(count)], 1)


def actor_of(weights, x):
    x = functional.linear(x, weights["layers.0.weight"], weights["layers.0.bias"]).relu()
    return functional.linear(x, weights["layers.1.weight"], weights["layers.1.bias"])


def subset_of(update, critics, size):
    chosen = []
    for i, place in enumerate(indices(SEED, STREAM.ENSEMBLE, update, range(critics, 0, -1))):
        chosen += [i] * (not size or place < size - len(chosen))
    return chosen


def with_cloning(loss, q, actions, done, run):
    shown = slice(ROWS - run.shown, None)
    return 2.5 / q.abs().mean().detach() * loss + 0.5 * functional.mse_loss(
        actions[shown], done[shown]
    )


def ensemble_run(kind, device, folder, cloning, **settings):
    roles = {"actor": {"hidden": [7]}, "critic": {"hidden": [8], "layer_norm": True}}
    roles = {name: role | {"optimizer": OPTIMIZER} for name, role in roles.items()}
    run = Run(kind, device, folder, cloning, **roles, **settings)
    return run, Learnt(run, "actor"), Learnt(run, "critic")


@pytest.mark.parametrize("device", ["eigen", "cpu"])
@pytest.mark.parametrize(
    ("kind", "subset", "delay", "cloning"),
    [
        (qflint.Tqc, 0, 1, 0),
        (qflint.Tqc, 0, 2, 0.5),
        (qflint.Sac, 2, 2, 0),
        (qflint.Sac, 0, 1, 0.5),
    ],
)
def test_soft_ensembles(kind, subset, delay, cloning, device, tmp_path):
    count, quantiles = 4, kind is qflint.Tqc
    own = {"tqc": {"quantiles": 5, "dropped": 2}} if quantiles else {}
    ensemble = {"critics": count} | ({"subset": subset} if subset else {})
    run, actor, critics = ensemble_run(
        kind, device, tmp_path, cloning, ensemble=ensemble, sac={"delay": delay}, **own
    )
    log_alpha = torch.zeros((), dtype=torch.double, requires_grad=True)
    adam = torch.optim.Adam([log_alpha])

    def sample(seen, stream, update):
        mean, log_std = actor_of(actor.online, seen).chunk(2, 1)
        u = mean + log_std.exp() * normal(stream, update, ROWS * SIZE).view(ROWS, SIZE)
        log_pi = Normal(mean, log_std.exp()).log_prob(u) - (1 - u.tanh() ** 2).log()
        return u.tanh(), log_pi.sum(1, keepdim=True), mean.tanh()

    for update in range(1, UPDATES + 1):
        seen, done, rewards, following, discounts, *_ = run.batch(update)
        alpha = log_alpha.detach().exp()
        actions, log_pi, _ = sample(following, STREAM.NEXT_ACTIONS, update)
        ahead = critics_of(critics.target, following, actions, count)
        ahead = (
            ahead.flatten(1).sort().values[:, : -2 * count]
            if quantiles
            else ahead[:, subset_of(update, count, subset)].amin(1)
        )
        targets = (rewards[:, None] + discounts[:, None] * (ahead - alpha * log_pi)).detach()
        q = critics_of(critics.online, seen, done, count)
        loss = (
            quantile_losses(q, targets).mean()
            if quantiles
            else (q[..., 0] - targets).square().mean(0).sum()
        )
        critics.minimise(loss)
        run.agent.learn()
        assert run.agent.stats().loss == pytest.approx(loss.item(), rel=1e-4)
        if update % delay:
            continue
        actions, log_pi, greedy = sample(seen, STREAM.ACTIONS, update)
        q = critics_of(critics.online, seen, actions, count)
        loss = (alpha * log_pi).mean() - (q if quantiles or subset else q.amin(1)).mean()
        actor.minimise(with_cloning(loss, q, greedy, done, run) if cloning else loss)
        log_alpha.grad = SIZE - log_pi.detach().mean()
        adam.step()
    actor.assert_agrees()
    critics.assert_agrees()
    assert run.agent.exploration() == pytest.approx(log_alpha.exp().item(), rel=1e-5)


@pytest.mark.parametrize("device", ["eigen", "cpu"])
def test_td3_with_cloning(device, tmp_path):
    run, actor, critics = ensemble_run(
        qflint.Td3, device, tmp_path, 0.5, ensemble={"critics": 3}, td3={"delay": 1}
    )
    for update in range(1, UPDATES + 1):
        seen, done, rewards, following, discounts, *_ = run.batch(update)
        noise = 0.2 * normal(STREAM.NEXT_ACTIONS, update, ROWS * SIZE).view(ROWS, SIZE)
        actions = (actor_of(actor.target, following).tanh() + noise.clamp(-0.5, 0.5)).clamp(-1, 1)
        targets = rewards[:, None] + discounts[:, None] * critics_of(
            critics.target, following, actions, 3
        ).amin(1)
        critics.minimise(
            (critics_of(critics.online, seen, done, 3)[..., 0] - targets).square().mean(0).sum()
        )
        actions = actor_of(actor.online, seen).tanh()
        q = critics_of(critics.online, seen, actions, 1)
        actor.minimise(with_cloning(-q.mean(), q, actions, done, run))
    run.agent.learn(UPDATES)
    actor.assert_agrees()
    critics.assert_agrees()
