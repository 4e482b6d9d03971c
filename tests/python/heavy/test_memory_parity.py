"""Gradients through time, beside PyTorch's GRU and LSTM from the same weights and steps."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.torch import load_file
from test_off_policy_parity import BY_HAND, GAMMA, OPTIMIZER, SEED, STREAM, Learnt, indices
from torch.distributions import Categorical
from torch.nn import functional

import qflint

SEEN, UNITS, LENGTH, BURN_IN, N_STEP, WINDOWS = spaces.Box(-9, 9, (3,)), 5, 4, 3, 2, 6
each_cell = pytest.mark.parametrize("cell", ["gru", "lstm"])
each_device = pytest.mark.parametrize("device", ["eigen", "cpu"])


def advance(weights, name, x, state=None):
    """One step of PyTorch's own cell. The state is a tuple that starts with h."""
    own = {
        f"{kind}_{side}": weights[f"{name}.{kind}_{side}_l0"]
        for kind in ("weight", "bias")
        for side in ("ih", "hh")
    }
    if len(own["bias_ih"]) == 3 * UNITS:
        cell = torch.nn.GRUCell(len(x), UNITS)
        return (torch.func.functional_call(cell, own, (x, state and state[0])),)
    return torch.func.functional_call(torch.nn.LSTMCell(len(x), UNITS), own, (x, state))


def detached(state):
    return state and tuple(part.detach() for part in state)


def dense(weights, name, x):
    return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


class Saved:
    def __init__(self, agent, folder):
        self.agent, self.folder = agent, folder

    def tensors(self, start):
        self.agent.save(self.folder / "agent")
        saved = load_file(self.folder / "agent").items()
        return {k.removeprefix(start): x.double() for k, x in saved if k.startswith(start)}


@each_cell
@each_device
def test_ppo_through_two_rollouts_with_endings_and_skipped_steps(cell, device, tmp_path):
    steps, lanes, random = 2 * LENGTH, 3, np.random.default_rng(1)
    agent = qflint.Ppo(
        SEEN,
        spaces.Discrete(3),
        device=device,
        environments=lanes,
        gamma=GAMMA,
        normalise=False,
        rollout={
            "steps": steps,
            "minibatches": 1,
            "epochs": 2,
            "lambda": 0.8,
            "normalise_rewards": False,
        },
        network={"hidden": [], "recurrent": cell, "recurrent_size": UNITS},
        sequence={"length": LENGTH},
        optimizer=OPTIMIZER | {"max_gradient_norm": 0},
        ppo={"entropy": 0.02},
    )
    learnt = Learnt(Saved(agent, tmp_path), "network")
    w, seen = learnt.online, random.normal(size=(lanes, 3)).astype("f")
    carried = [[None, None] for _ in range(lanes)]

    def see(x, states):
        names = "layers.0", "critic.layers.0"
        states = [
            advance(w, name, torch.tensor(x).double(), s)
            for name, s in zip(names, states, strict=True)
        ]
        pi = Categorical(logits=dense(w, "layers.1", states[0][0]))
        return pi, dense(w, "critic.layers.1", states[1][0])[0], states

    def unroll(lane, firsts, estimating):
        """Each real step's outputs. Its sequences start from `firsts`, which estimating finds."""
        states, outputs = firsts[0], []
        for t, (x, action, reward, following, terminated, ended, skipped) in enumerate(lane):
            if t % LENGTH == 0:
                states = firsts.setdefault(t, [detached(state) for state in states])
            if skipped:
                continue
            pi, value, states = see(x, states)
            target = (
                reward + GAMMA * see(following, states)[1] * (not terminated)
                if estimating
                else value
            )
            outputs.append(
                [pi.log_prob(torch.tensor(action)), pi.entropy(), value, target - value, ended]
            )
            states = [None, None] if ended else states
        return outputs, [detached(state) for state in states]

    for _ in range(2):
        rollout, ended = [], np.zeros(lanes, bool)
        for _ in range(steps):
            skipped = ended & (np.arange(lanes) > 0)  # As a vector's autoreset does.
            following, reward = (
                random.normal(size=(lanes, 3)).astype("f"),
                random.normal(size=lanes).astype("f"),
            )
            terminated, truncated = (random.random((2, lanes)) < 0.15) & ~skipped
            action, ended = agent.act(seen), terminated | truncated
            agent.step(seen, action, reward, following, terminated, truncated, skip=skipped)
            rollout.append(
                zip(seen, action, reward, following, terminated, ended, skipped, strict=True)
            )
            seen = np.where(ended[:, None], -following, following)
        by_lane, firsts = list(zip(*rollout, strict=True)), [{0: states} for states in carried]
        old = []
        for i, lane in enumerate(by_lane):
            outputs, carried[i] = unroll(lane, firsts[i], True)
            for t in reversed(range(len(outputs) - 1)):
                outputs[t][3] = outputs[t][3] + GAMMA * 0.8 * outputs[t + 1][3] * (
                    not outputs[t][4]
                )
            old += [torch.stack(row[:4]).detach() for row in outputs]
        log_old, _, old_values, advantages = torch.stack(old).T
        assert len(old) < steps * lanes
        for _ in range(2):
            now = [
                row for i, lane in enumerate(by_lane) for row in unroll(lane, firsts[i], False)[0]
            ]
            log_now, entropy, values = torch.stack([torch.stack(row[:3]) for row in now]).T
            ratio, scaled = (
                (log_now - log_old).exp(),
                (advantages - advantages.mean()) / (advantages.std() + 1e-8),
            )
            losses = (values - old_values - advantages) ** 2 / 4 - 0.02 * entropy
            losses = losses - torch.min(ratio * scaled, ratio.clamp(0.8, 1.2) * scaled)
            learnt.minimise(losses.sum() / (steps * lanes))
        learnt.assert_agrees()


class Episodes(Saved):
    """An agent with some episodes in its replay, of which some are shorter than a window."""

    def __init__(self, kind, actions, device, folder, **settings):
        agent = kind(
            SEEN,
            actions,
            device=device,
            batch_size=WINDOWS,
            **BY_HAND,
            replay={"n_step": N_STEP},
            sequence={"length": LENGTH, "burn_in": BURN_IN},
            **settings,
        )
        super().__init__(agent, folder)
        random, self.slots = np.random.default_rng(0), []
        actions.seed(0)
        for length, terminates in ((1, True), (9, False), (2, False), (6, True), (1, False)):
            seen, rewards = (
                random.normal(size=(length + 1, 3)).astype("f"),
                random.normal(size=length).astype("f"),
            )
            done = [actions.sample() for _ in range(length)]
            for t in range(length):
                last = t == length - 1
                agent.step(seen[t], done[t], rewards[t], seen[t + 1], last and terminates, last)
                self.slots.append((t, torch.tensor(seen).double(), done, rewards, terminates))

    def steps(self, update):
        """Of each step that counts: h(weights, layer) at s and s', a, R, and the discount."""
        for slot in indices(SEED, STREAM.SAMPLING, update, [len(self.slots)] * WINDOWS):
            start, seen, done, rewards, terminates = self.slots[slot]

            def memory(time, shift, start=start, seen=seen):
                def h(weights, name):
                    state = None
                    for t in range(max(start + shift - BURN_IN, 0), time + 1):
                        state = advance(
                            weights, name, seen[t], state if t != start else detached(state)
                        )
                    return state[0]

                return h

            for t in range(start, min(start + LENGTH, len(done))):
                end = min(t + N_STEP, len(done))
                total = sum(GAMMA**k * float(r) for k, r in enumerate(rewards[t:end]))
                discount = 0 if terminates and end == len(done) else GAMMA ** (end - t)
                yield memory(t, 0), memory(end, N_STEP), torch.tensor(done[t]), total, discount


@each_cell
@each_device
def test_double_dqn_on_windows(cell, device, tmp_path):
    network = {"hidden": [], "recurrent": cell, "recurrent_size": UNITS}
    run = Episodes(
        qflint.Dqn,
        spaces.Discrete(3),
        device,
        tmp_path,
        network=network,
        double_q=True,
        loss="squared",
        optimizer=OPTIMIZER,
    )
    net = Learnt(run, "network")

    def q(weights, h):
        return dense(weights, "layers.1", h(weights, "layers.0"))

    for update in range(1, 4):
        errors = [
            q(net.online, now)[action]
            - total
            - discount * q(net.target, later)[q(net.online, later).argmax()]
            for now, later, action, total, discount in run.steps(update)
        ]
        net.minimise(loss := torch.stack(errors).square().sum() / (WINDOWS * LENGTH))
        run.agent.learn()
        assert run.agent.stats().loss == pytest.approx(loss.item(), rel=1e-4)
    net.assert_agrees()


@each_device
def test_ddpg_on_windows(device, tmp_path):
    role = {"recurrent_size": UNITS, "activation": "tanh", "hidden": [4], "optimizer": OPTIMIZER}
    run = Episodes(
        qflint.Ddpg,
        spaces.Box(-1, 1, (2,)),
        device,
        tmp_path,
        actor=role | {"recurrent": "gru"},
        critic=role | {"recurrent": "lstm"},
    )
    actor, critic = Learnt(run, "actor"), Learnt(run, "critic")

    def act(weights, h):
        return dense(
            weights, "layers.2", dense(weights, "layers.1", h(weights, "layers.0")).tanh()
        ).tanh()

    def q(weights, remembered, action):
        x = torch.cat([remembered, action.double()])
        return dense(weights, "layers.1", dense(weights, "layers.0", x).tanh())[0]

    for update in range(1, 4):
        steps, memory = list(run.steps(update)), "memory.layers.0"
        remembered = [step[0](critic.online, memory) for step in steps]
        errors = [
            q(critic.online, h, action)
            - total
            - discount * q(critic.target, later(critic.target, memory), act(actor.target, later))
            for h, (_, later, action, total, discount) in zip(remembered, steps, strict=True)
        ]
        critic.minimise(torch.stack(errors).square().sum() / (WINDOWS * LENGTH))
        values = [
            q(critic.online, h.detach(), act(actor.online, step[0]))
            for h, step in zip(remembered, steps, strict=True)
        ]
        actor.minimise(-torch.stack(values).sum() / (WINDOWS * LENGTH))
        run.agent.learn()
    critic.assert_agrees()
    actor.assert_agrees()
