"""MADDPG and SAC in PyTorch: fused Adam, denormals flushed, and the replay on the device."""

import copy
import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from peers.harness import Replay, Run, continuous_replay, serve
from peers.torch_dqn import Way, in_precision, label_of, prepare, ways
from workloads import GAMMA, ActorCritic, Sac


class Role:
    """The actors, or the critics."""

    def __init__(self, count: int, widths: list[int], precision: str, device: str) -> None:
        self.online = nn.ModuleList()
        for _ in range(count):
            pairs = [(nn.Linear(*ends), nn.ReLU(inplace=True)) for ends in pairwise(widths)]
            network = nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
            self.online.append(in_precision(network, precision, device))
        self.target = copy.deepcopy(self.online.to(device)).requires_grad_(False)
        self.parameters = list(self.online.parameters())
        self.targets = list(self.target.parameters())
        self.adam = torch.optim.Adam(self.parameters, fused=True, capturable=device != "cpu")

    def minimise(self, loss: Tensor) -> None:
        self.adam.zero_grad()
        loss.backward(inputs=self.parameters)
        self.adam.step()

    def blend(self, tau: float) -> None:
        with torch.no_grad():
            torch._foreach_lerp_(self.targets, self.parameters, tau)


class MaddpgLearner:
    twins = 1

    def __init__(self, workload: ActorCritic, device: str) -> None:
        self.workload = workload
        self.device = device
        self.replay = Replay(*(torch.from_numpy(x).to(device) for x in continuous_replay(workload)))
        self.actors = Role(workload.agents, workload.actor_widths, workload.precision, device)
        self.critics = Role(self.twins, workload.critic_widths, workload.precision, device)

    def value(self, actors: nn.ModuleList, critics: nn.ModuleList, states: Tensor) -> Tensor:
        parts = zip(actors, states.chunk(len(actors), 1), strict=True)
        return critics[0](torch.cat([states, *(actor(x).tanh() for actor, x in parts)], 1))

    def bootstrap(self, states: Tensor) -> Tensor:
        return self.value(self.actors.target, self.critics.target, states)

    def improve_actors(self, states: Tensor) -> None:
        self.actors.minimise(-self.value(self.actors.online, self.critics.online, states).mean())
        self.actors.blend(self.workload.tau)

    def update(self) -> None:
        slots = torch.randint(self.workload.capacity, (self.workload.batch,), device=self.device)
        batch = Replay(*(x.index_select(0, slots) for x in self.replay))
        with torch.no_grad():
            bootstrap = self.bootstrap(self.replay.observations.index_select(0, slots + 1))
            y = batch.rewards.addcmul_(batch.continues, bootstrap, value=GAMMA).mean(1, True)
        inputs = torch.cat([batch.observations, batch.actions], 1)
        first, *others = (functional.mse_loss(critic(inputs), y) for critic in self.critics.online)
        self.critics.minimise(sum(others, first))
        self.improve_actors(batch.observations)
        self.critics.blend(self.workload.tau)

    def runner(self, way: Way) -> Run:
        update = way(self.update)
        steps = 1 if self.device == "cpu" else 50  # A GPU is waited for only now and then.

        def run() -> int:
            for _ in range(steps):
                update()
            if self.device != "cpu":
                torch.cuda.synchronize()
            return steps

        return run


class SacLearner(MaddpgLearner):
    twins = 2

    def __init__(self, workload: ActorCritic, device: str) -> None:
        super().__init__(workload, device)
        self.log_alpha = torch.zeros((), device=device)
        self.alpha_adam = torch.optim.Adam([self.log_alpha], fused=True, capturable=device != "cpu")

    def soft_value(self, critics: nn.ModuleList, states: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.actors.online[0](states).chunk(2, 1)
        log_std = log_std.clamp(-20, 2)
        noise = torch.randn_like(mean)
        u = mean.addcmul(log_std.exp(), noise)
        log_slope = 2 * (math.log(2) - u - functional.softplus(-2 * u))
        log_pi = (-(noise**2) / 2 - math.log(2 * math.pi) / 2 - log_std - log_slope).sum(1, True)
        inputs = torch.cat([states, u.tanh()], 1)
        q = torch.minimum(critics[0](inputs), critics[1](inputs))
        return q - self.log_alpha.exp() * log_pi, log_pi

    def bootstrap(self, states: Tensor) -> Tensor:
        return self.soft_value(self.critics.target, states)[0]

    def improve_actors(self, states: Tensor) -> None:
        value, log_pi = self.soft_value(self.critics.online, states)
        self.actors.minimise(-value.mean())
        self.log_alpha.grad = self.workload.action - log_pi.detach().mean()
        self.alpha_adam.step()


def set_ups(workload: ActorCritic, device: str) -> dict[str, Run]:
    prepare(device)
    learner = SacLearner if isinstance(workload, Sac) else MaddpgLearner
    label = label_of(device)
    return {label + end: learner(workload, device).runner(way) for end, way in ways(device).items()}


if __name__ == "__main__":
    serve(set_ups)
