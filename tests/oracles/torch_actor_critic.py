"""MADDPG, DDPG, TD3 and SAC in PyTorch and double precision, written from the papers' equations.

They sample as torch_dqn.py does, and start from the weights that qflint draws for their seed.
"""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from philox import Stream, random_bits, standard_normal, uniform_unit
from torch import Tensor
from torch.distributions import Normal, TanhTransform
from torch.nn import functional
from torch_dqn import Learner, Sample, Table, Task, column

CACHE_LINE = 16  # In floats. qflint starts each tensor on one.


class Networks:
    """Dense networks that share an optimiser, each with a target."""

    def __init__(self, role: Table, ends: Iterable[tuple[int, int]], seed: int, draw: int) -> None:
        self.activate = getattr(torch, role["activation"])
        self.online: list[list[Tensor]] = []
        start = 0
        for first, last in ends:
            self.online.append([])
            for inputs, outputs in pairwise([first, *role["hidden"], last]):
                bound = 1 / np.sqrt(np.float32(inputs))
                for shape in ((inputs, outputs), (outputs,)):
                    size = math.prod(shape)
                    x = random_bits(seed, Stream.WEIGHTS, draw, start + size)[0][start:]
                    values = bound * (2 * uniform_unit(x) - 1).astype(np.float32)
                    tensor = torch.tensor(values.reshape(shape).T.copy()).double()
                    self.online[-1].append(tensor.requires_grad_())
                    start += math.ceil(size / CACHE_LINE) * CACHE_LINE
        self.target = [[tensor.detach().clone() for tensor in one] for one in self.online]
        self.parameters = [tensor for one in self.online for tensor in one]
        adam = role["optimizer"]
        self.optimizer = torch.optim.Adam(
            self.parameters, adam["learning_rate"], eps=adam["epsilon"]
        )

    def run(self, network: list[Tensor], x: Tensor) -> Tensor:
        for i in range(0, len(network) - 2, 2):
            x = self.activate(functional.linear(x, *network[i : i + 2]))
        return functional.linear(x, *network[-2:])

    def minimise(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward(inputs=self.parameters)
        self.optimizer.step()

    def blend(self, tau: float) -> None:
        for targets, onlines in zip(self.target, self.online, strict=True):
            for target, online in zip(targets, onlines, strict=True):
                target.lerp_(online.detach(), tau)


class Maddpg(Learner):
    """With one agent, this is DDPG."""

    twins = 1
    heads = 1  # An actor's outputs for each value of its action.

    def __init__(self, task: Task, action_space: Table, settings: Table) -> None:
        super().__init__(task, settings)
        self.low, self.high = (torch.tensor(action_space[end]).double() for end in ("low", "high"))
        self.seen = task.space.get("agents") or [len(self.stack(0, 0))]
        self.given = action_space.get("agents") or [task.actions]
        self.shared = settings.get("maddpg", {}).get("shared_critic", True)
        ends = [(n, self.heads * m) for n, m in zip(self.seen, self.given, strict=True)]
        self.actors = Networks(settings["actor"], ends, settings["seed"], 0)
        count = self.twins if self.shared else len(self.seen)
        ends = [(sum(self.seen) + task.actions, 1)] * count
        self.critics = Networks(settings["critic"], ends, settings["seed"], 1)

    def normalisation(self) -> Tensor:
        """The mean of the observations so far, and the inverse of their deviation."""
        steps = self.task.steps[: self.counts["steps"]]
        seen = torch.from_numpy(self.task.frames[[step.frame for step in steps]]).double()
        return torch.stack([seen.mean(0), (seen.var(0, correction=0) + 1e-8).rsqrt()])

    def normalised(self, states: Tensor) -> Tensor:
        if not self.settings["normalise"]:
            return states
        mean, inverse_std = self.normalisation()
        return ((states - mean) * inverse_std).clamp(-5, 5)

    def noise(self, stream: Stream, like: Tensor) -> Tensor:
        x, y, _ = random_bits(self.settings["seed"], stream, self.counts["updates"], like.numel())
        return torch.from_numpy(standard_normal(x, y)).view(like.shape)

    def actions(self, actors: list[list[Tensor]], states: Tensor) -> Tensor:
        parts = zip(actors, states.split(self.seen, 1), self.given, strict=True)
        return torch.cat([self.actors.run(actor, x)[:, :n] for actor, x, n in parts], 1).tanh()

    def values(self, critics: list[list[Tensor]], states: Tensor, actions: Tensor) -> Tensor:
        """A column for each critic."""
        return torch.cat([self.critics.run(c, torch.cat([states, actions], 1)) for c in critics], 1)

    def greedy(self, observation: Tensor) -> Tensor:
        unit = self.actions(self.actors.online, self.normalised(observation[None]))[0]
        return self.low + (unit + 1) / 2 * (self.high - self.low)

    def replayed(self, batch: list[Sample]) -> tuple[Tensor, Tensor]:
        actions = 2 * (column(batch, "action") - self.low) / (self.high - self.low) - 1
        return self.normalised(column(batch, "observation")), actions.clamp(-1, 1)

    def bootstrap(self, states: Tensor) -> Tensor:
        return self.values(self.critics.target, states, self.actions(self.actors.target, states))

    def errors(self, batch: list[Sample]) -> tuple[Tensor, Tensor]:
        """Q(s, a) and Q(s, a) - y, with a column for each critic."""
        with torch.no_grad():
            value = self.bootstrap(self.normalised(column(batch, "next_observation")))
            y = column(batch, "reward") + column(batch, "discount") * value
            y = y.mean(1, keepdim=True) if self.shared else y
            y = y.clamp(self.settings["target"]["min"], self.settings["target"]["max"])
        q = self.values(self.critics.online, *self.replayed(batch))
        return q, q - y

    def td_errors(self, batch: list[Sample]) -> tuple[Tensor, Tensor]:
        q, errors = self.errors(batch)
        return q.mean(1), errors.abs().mean(1)

    def learn(self) -> None:
        self.counts["updates"] += 1
        slots, weights = self.draw_slots()
        batch = list(map(self.sample, slots, self.draw_goals(slots)))
        q, errors = self.errors(batch)
        loss = (torch.from_numpy(weights)[:, None] * errors**2).mean(0).sum()
        self.critics.minimise(loss)
        self.prioritise(slots, errors.abs().mean(1))
        if self.counts["updates"] % self.delay() == 0:
            self.improve_actors(*self.replayed(batch))
            self.update_target("updates")
        self.statistics.append([loss.item(), q.mean().item(), errors.abs().mean().item()])

    def delay(self) -> int:
        return 1

    def improve_actors(self, states: Tensor, replayed: Tensor) -> None:
        actions = self.actions(self.actors.online, states)
        if self.shared:
            self.actors.minimise(-self.values(self.critics.online[:1], states, actions).mean())
            return
        # Lowe et al.: each agent's critic sees its new action beside the others' replayed ones.
        owner = torch.arange(len(self.given)).repeat_interleave(torch.tensor(self.given))
        values = [
            self.values([critic], states, torch.where(owner == agent, actions, replayed))
            for agent, critic in enumerate(self.critics.online)
        ]
        self.actors.minimise(-torch.cat(values, 1).mean(0).sum())

    def blend(self, tau: float) -> None:
        self.actors.blend(tau)
        self.critics.blend(tau)


class Td3(Maddpg):
    twins = 2

    def delay(self) -> int:
        return int(self.settings["td3"]["delay"])

    def bootstrap(self, states: Tensor) -> Tensor:
        sigma, limit = (self.settings["td3"][key] for key in ("target_noise", "target_noise_limit"))
        actions = self.actions(self.actors.target, states)
        actions += (sigma * self.noise(Stream.NEXT_ACTIONS, actions)).clamp(-limit, limit)
        return self.values(self.critics.target, states, actions.clamp(-1, 1)).amin(1, keepdim=True)


class Sac(Maddpg):
    twins = 2
    heads = 2

    def __init__(self, task: Task, action_space: Table, settings: Table) -> None:
        super().__init__(task, action_space, settings)
        sac = settings["sac"]
        self.target_entropy = sac["target_entropy"] * task.actions
        self.log_alpha = torch.tensor(sac["temperature"]).double().log().requires_grad_()
        self.alpha_optimizer = torch.optim.Adam([self.log_alpha], sac["temperature_learning_rate"])

    def soft_values(
        self, critics: list[list[Tensor]], states: Tensor, stream: Stream
    ) -> tuple[Tensor, Tensor]:
        """min Q(s, a) - alpha log pi(a | s) and log pi(a | s), for an a drawn from pi."""
        mean, log_std = self.actors.run(self.actors.online[0], states).chunk(2, 1)
        std = log_std.clamp(-20, 2).exp()
        u = mean + std * self.noise(stream, mean)
        log_pi = Normal(mean, std).log_prob(u) - TanhTransform().log_abs_det_jacobian(u, u.tanh())
        log_pi = log_pi.sum(1, keepdim=True)
        q = self.values(critics, states, u.tanh()).amin(1, keepdim=True)
        return q - self.log_alpha.exp() * log_pi, log_pi

    def bootstrap(self, states: Tensor) -> Tensor:
        return self.soft_values(self.critics.target, states, Stream.NEXT_ACTIONS)[0]

    def improve_actors(self, states: Tensor, replayed: Tensor) -> None:
        values, log_pi = self.soft_values(self.critics.online, states, Stream.ACTIONS)
        self.actors.minimise(-values.mean())
        self.alpha_optimizer.zero_grad()
        (-self.log_alpha * (log_pi.detach() + self.target_entropy).mean()).backward()
        self.alpha_optimizer.step()
