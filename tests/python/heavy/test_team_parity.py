"""Discrete MADDPG and VDN beside plain PyTorch, with masks and with agents that are absent."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from test_memory_parity import Saved, dense, each_device
from test_off_policy_parity import (
    BY_HAND,
    GAMMA,
    OPTIMIZER,
    PHILOX,
    SEED,
    STREAM,
    Learnt,
    indices,
)
from torch.nn import functional

import qflint

STEPS, ROWS, NAMES, MOVES = 20, 12, ("a_0", "a_1", "a_2"), spaces.Discrete(3)
BODY = {"hidden": [5], "activation": "tanh"}


def mlp(weights, prefix, x):
    return dense(weights, prefix + "layers.1", dense(weights, prefix + "layers.0", x).tanh())


class Steps(Saved):
    """Episodes of one step. Each column is [steps][agents], and the first agent is always there."""

    def __init__(self, kind, last_action, device, folder, **settings):
        done = dict(zip(NAMES, (MOVES, MOVES, last_action), strict=True))
        agent = kind(
            dict.fromkeys(NAMES, spaces.Box(-9, 9, (2,))),
            done,
            device=device,
            batch_size=ROWS,
            **BY_HAND,
            **settings,
        )
        super().__init__(agent, folder)
        random = np.random.default_rng(0)
        present = (random.random((STEPS, 3)) < 0.7) | [True, False, False]
        seen, following = random.normal(size=(2, STEPS, 3, 2)).astype("f") * present[..., None]
        chosen = random.integers(3, size=(STEPS, 3)) * present
        masks = (random.random((2, STEPS, 3, 3)) < 0.6) | (np.arange(3) == chosen[..., None])
        masks |= ~present[..., None]
        rewards, ends = random.normal(size=(STEPS, 3)).astype("f"), random.random((STEPS, 3)) < 0.2
        for t in range(STEPS):

            def each(column, t=t, only=NAMES):
                return {
                    name: column[t, i]
                    for i, name in enumerate(NAMES)
                    if present[t, i] and name in only
                }

            choosers = [name for name in NAMES if done[name] is MOVES]
            actions = {
                k: a if k in choosers else np.float32([a / 2]) for k, a in each(chosen).items()
            }
            agent.step(
                each(seen),
                actions,
                each(rewards),
                each(following),
                each(ends),
                each(~ends),
                mask=each(masks[0], only=choosers),
                next_mask=each(masks[1], only=choosers),
            )
        columns = map(
            torch.tensor, (seen, chosen, rewards, following, GAMMA * ~ends, present, *masks)
        )
        self.columns = [x.double() if x.is_floating_point() else x for x in columns]

    def batch(self, update, lanes=1):
        rows = indices(SEED, STREAM.SAMPLING, update, [STEPS * lanes] * ROWS)
        return [column[[row // lanes for row in rows]] for column in self.columns]


@each_device
def test_vdn(device, tmp_path):
    team = {"networks": "shared", "vdn": True}
    run = Steps(qflint.Dqn, MOVES, device, tmp_path, team=team, network=BODY, optimizer=OPTIMIZER)
    net = Learnt(run, "groups.0.network")
    for update in range(1, 4):
        seen, chosen, rewards, following, discounts, present, _, next_masks = run.batch(update, 3)
        q = mlp(net.online, "", seen).gather(2, chosen[..., None])[..., 0]
        y = rewards + discounts * mlp(net.target, "", following).masked_fill(
            ~next_masks, -1e9
        ).amax(2)
        net.minimise(loss := functional.huber_loss((q * present).sum(1), (y * present).sum(1)))
        run.agent.learn()
        assert run.agent.stats().loss == pytest.approx(loss.item(), rel=1e-4)
    net.assert_agrees()


@each_device
@pytest.mark.parametrize("shared_critic", [False, True])
def test_maddpg_with_two_that_choose_and_one_that_does_not(shared_critic, device, tmp_path):
    role = BODY | {"optimizer": OPTIMIZER}
    run = Steps(
        qflint.Maddpg,
        spaces.Box(-1, 1, (1,)),
        device,
        tmp_path,
        actor=role,
        critic=role,
        maddpg={"shared_critic": shared_critic},
    )
    actors, critics = Learnt(run, "actor"), Learnt(run, "critic")

    def q(weights, agent, seen, actions):
        x = torch.cat([seen.flatten(1), *actions], 1)
        return mlp(weights, "" if shared_critic else f"{agent}.", x)[:, 0]

    def act(weights, seen, masks, noise):
        heads = [mlp(weights, f"{i}.", seen[:, i]) for i in range(3)]
        actions = []
        for i in range(2):
            p = (heads[i] + noise[:, 3 * i : 3 * i + 3]).masked_fill(~masks[:, i], -1e9).softmax(1)
            actions.append(functional.one_hot(p.argmax(1), 3) + p - p.detach())
        return [*actions, heads[2].tanh()], heads[:2]

    for update in range(1, 4):
        seen, chosen, rewards, following, discounts, present, masks, next_masks = run.batch(update)
        taken = [*functional.one_hot(chosen[:, :2], 3).double().unbind(1), chosen[:, 2:] / 2]
        later = act(actors.target, following, next_masks, torch.zeros(ROWS, 6))[0]
        y = rewards + discounts * torch.stack(
            [q(critics.target, i, following, later) for i in range(3)], 1
        )
        errors = (
            torch.stack([q(critics.online, i, seen, taken) for i in range(3)], 1) - y
        ) * present
        errors = errors.sum(1) / present.sum(1) if shared_critic else errors
        critics.minimise(errors.square().sum() / ROWS)

        bits = PHILOX["random_bits"](SEED, STREAM.CHOICES, update, ROWS * 7)[0]
        noise = -(-torch.tensor(((bits >> 9) + 0.5) / 2**23).log()).log().reshape(ROWS, 7)
        own, logits = act(actors.online, seen, masks, noise)
        loss = 0
        for i in range(3):
            others = [a.detach() for a in own] if shared_critic else taken
            terms = -q(critics.online, i, seen, [*others[:i], own[i], *others[i + 1 :]])
            terms = terms + (0.001 * logits[i].square().mean(1) if i < 2 else 0)
            loss = loss + (terms * present[:, i]).mean()
        actors.minimise(loss)
        run.agent.learn()
    critics.assert_agrees()
    actors.assert_agrees()
