"""The DQN family in PyTorch and double precision, written from the papers' equations.

Settings are a table with the keys of qflint's own. There is one environment, and the replay never
fills, so a transition's slot is the number of its frame.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from philox import Stream, random_bits, uniform_index, uniform_unit
from torch.nn import functional

Table = dict[str, Any]
Floats = NDArray[np.float64]


@dataclass
class Step:
    frame: int  # The next observation is the next frame.
    action: Any  # A choice, or an array of real values.
    reward: Any  # A number, or an array with one for each agent.
    terminated: bool
    truncated: bool
    own_ends: Any = False  # For each agent, whether its own task has ended.


@dataclass
class Task:
    """Recorded play. With `bits`, a frame is that many achieved values and as many desired."""

    space: Table
    actions: int
    frames: NDArray[Any]
    steps: list[Step]
    masks: NDArray[np.bool_] | None = None
    bits: int = 0

    def network_input(self, frames: list[Floats]) -> Floats:
        """Stacks frames along their first axis, which for an image is its channels."""
        if self.space["type"] == "uint8":
            frames = [frame / 255 for frame in frames]
        shape = self.space["shape"]
        if len(shape) == 2:
            return np.stack([frame.reshape(shape) for frame in frames])
        if len(shape) == 3 and self.space["channels"] == "last":
            return np.concatenate([frame.reshape(shape).transpose(2, 0, 1) for frame in frames])
        return np.concatenate([frame.reshape(shape) for frame in frames])


class Values(Protocol):
    """A Q-network."""

    parameters: list[torch.Tensor]

    def __call__(self, x: torch.Tensor, /) -> torch.Tensor: ...


class Network:
    """Its parameters come from a formula that the C++ test repeats, so that none is stored."""

    def __init__(self, settings: Table, example: Floats, actions: int) -> None:
        self.settings = settings
        self.actions = actions
        self.parameters: list[torch.Tensor] = []
        self(torch.from_numpy(example[None]))

    def layer(self, index: int, shape: tuple[int, ...]) -> list[torch.Tensor]:
        """The weight and the bias of a layer, made when it is first needed."""
        if len(self.parameters) == 2 * index:
            bound = np.float32(1 / math.sqrt(math.prod(shape[1:])))
            for size in (shape, shape[:1]):
                x, _, _ = random_bits(0, Stream.WEIGHTS, len(self.parameters), math.prod(size))
                values = bound * (2 * uniform_unit(x) - 1).astype(np.float32)
                self.parameters.append(torch.tensor(values).double().view(size).requires_grad_())
        return self.parameters[2 * index : 2 * index + 2]

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        activate = getattr(torch, self.settings["activation"])
        convolutions, hidden = self.settings["convolutions"], self.settings["hidden"]
        for i, convolution in enumerate(convolutions):
            layer = self.layer(i, (convolution["filters"], x.shape[1], *convolution["kernel"]))
            x = activate(functional.conv2d(pad(x, convolution), *layer, convolution["stride"]))
        x = x.flatten(1)
        for i, width in enumerate(hidden, len(convolutions)):
            x = activate(functional.linear(x, *self.layer(i, (width, x.shape[1]))))
        dueling = self.settings["dueling"]
        head = self.layer(len(convolutions) + len(hidden), (self.actions + dueling, x.shape[1]))
        x = functional.linear(x, *head)
        return x[:, :1] + x[:, 1:] - x[:, 1:].mean(1, keepdim=True) if dueling else x


def pad(x: torch.Tensor, convolution: Table) -> torch.Tensor:
    cells = list(convolution.get("pad", [0, 0, 0, 0]))
    if convolution.get("padding") == "same":
        for axis in (0, 1):
            size, stride = x.shape[2 + axis], convolution["stride"][axis]
            total = max(convolution["kernel"][axis] - (size % stride or stride), 0)
            cells[2 * axis : 2 * axis + 2] = total // 2, total - total // 2
    return functional.pad(x, cells[2:] + cells[:2])


@dataclass
class Sample:
    observation: Floats
    action: Any
    reward: Any
    discount: Any
    next_observation: Floats
    next_mask: NDArray[np.bool_]


def column(batch: list[Sample], name: str) -> torch.Tensor:
    return torch.from_numpy(np.array([getattr(sample, name) for sample in batch]))


class Learner(ABC):
    """The replay, and when things are due."""

    def __init__(self, task: Task, settings: Table) -> None:
        self.task = task
        self.settings = settings
        self.replay = settings["replay"]
        self.counts = {"steps": 0, "updates": 0, "episodes": 0}
        self.episode: list[Step] = []
        self.episode_of: dict[int, list[Step]] = {}  # By slot, for those that can be sampled.
        self.priorities: dict[int, float] = {}
        self.largest = 1.0
        self.newcomers: list[int] = []
        self.statistics: list[list[float]] = []  # Mean loss, Q(s, a) and |td_error|, by update.

    @abstractmethod
    def td_errors(self, batch: list[Sample]) -> tuple[torch.Tensor, torch.Tensor]:
        """Q(s, a), and Q(s, a) - y."""

    @abstractmethod
    def learn(self) -> None: ...

    @abstractmethod
    def blend(self, tau: float) -> None: ...

    def step(self, step: Step) -> None:
        self.episode.append(step)
        ended = step.terminated or step.truncated
        waiting = len(self.episode) if self.task.bits else self.replay["n_step"] - 1
        for complete in self.episode[: None if ended else max(len(self.episode) - waiting, 0)]:
            if complete.frame not in self.episode_of:
                self.admit(complete.frame)
        if ended:
            self.episode = []
            self.counts["episodes"] += 1
        self.counts["steps"] += 1
        if len(self.episode_of) > self.settings["batch_size"]:
            self.measure_newcomers()
            self.learn()
        self.update_target("steps")

    def admit(self, slot: int) -> None:
        self.episode_of[slot] = self.episode
        self.priorities[slot] = self.largest
        if self.replay["first_priority"] == "td_error":
            self.newcomers.append(slot)

    def measure_newcomers(self) -> None:
        """Their first TD errors are taken just before an update, a batch at a time."""
        size = self.settings["batch_size"]
        while self.newcomers:
            slots, self.newcomers = self.newcomers[:size], self.newcomers[size:]
            self.prioritise(slots, self.td_errors(list(map(self.sample, slots)))[1])

    def prioritise(self, slots: list[int], td_errors: torch.Tensor) -> None:
        for slot, error in zip(slots, td_errors.tolist(), strict=True):
            self.priorities[slot] = abs(error) ** self.replay["alpha"] + 1e-8
            self.largest = max(self.largest, self.priorities[slot])

    def draw_slots(self) -> tuple[list[int], Floats]:
        size = self.settings["batch_size"]
        x, y, _ = random_bits(self.settings["seed"], Stream.SAMPLING, self.counts["updates"], size)
        slots = list(self.episode_of)
        if self.replay["sampler"] == "proportional":
            probabilities = np.array([self.priorities[slot] for slot in slots])
            probabilities /= probabilities.sum()
            masses = (np.arange(size) + x / 2**32) / size
            chosen = np.searchsorted(probabilities.cumsum(), masses, side="right")
            schedule = self.replay["beta"]
            beta = min(schedule["start"] * schedule["factor"] ** self.counts[schedule["unit"]], 1)
            weights = (len(slots) * probabilities[chosen]) ** -beta
            return [slots[i] for i in chosen], weights / weights.max()
        share = self.replay["top_share"] if self.replay["sampler"] == "semi_stochastic" else 0
        top = sorted(slots, key=lambda slot: -self.priorities[slot])[: int(share * size)]
        rest = [slots[uniform_index(x[i], y[i], len(slots))] for i in range(size - len(top))]
        return top + rest, np.ones(size)

    def draw_goals(self, slots: list[int]) -> list[Floats | None]:
        draw = self.counts["updates"]
        x, y, z = random_bits(self.settings["seed"], Stream.HINDSIGHT, draw, len(slots))
        goals: list[Floats | None] = [None] * len(slots)
        if self.replay["hindsight"] == "none":
            return goals
        for i in np.flatnonzero(uniform_unit(z) < self.replay["hindsight_share"]):
            episode = self.episode_of[slots[i]]
            steps = {
                "final": episode[-1:],
                "future": [step for step in episode if step.frame >= slots[i]],
                "episode": episode,
            }[self.replay["hindsight"]]
            step = steps[uniform_index(x[i], y[i], len(steps))]
            goals[i] = self.task.frames[step.frame + 1, : self.task.bits]
        return goals

    def stack(self, start: int, newest: int, goal: Floats | None = None) -> Floats:
        frames = []
        for index in range(newest + 1 - self.settings["frames"]["stack"], newest + 1):
            frame = self.task.frames[max(index, start)].astype(np.float64)
            if goal is not None:
                frame[self.task.bits :] = goal
            frames.append(frame * (index >= start))
        return self.task.network_input(frames)

    def sample(self, slot: int, goal: Floats | None = None) -> Sample:
        episode = self.episode_of[slot]
        start = episode[0].frame
        window = episode[slot - start :][: self.replay["n_step"]]
        total, discount = 0.0, 1.0
        for step in window:
            reward, terminated = step.reward, step.terminated
            if goal is not None:
                terminated = np.array_equal(self.task.frames[step.frame + 1, : len(goal)], goal)
                reward = 0 if terminated else -1
            total += discount * reward
            discount *= self.settings["gamma"] * (1 - (terminated | step.own_ends))
            end = step.frame + 1
            if terminated:
                break
        masks = self.task.masks
        mask = np.ones(self.task.actions, bool) if masks is None else masks[end]
        observation, following = (self.stack(start, slot, goal), self.stack(start, end, goal))
        return Sample(observation, window[0].action, total, discount, following, mask)

    def update_target(self, unit: str) -> None:
        settings = self.settings["target"]
        if settings["unit"] == unit and self.counts[unit] % settings["every"] == 0:
            self.blend(settings["tau"])


class Dqn(Learner):
    def __init__(
        self, task: Task, settings: Table, network: Callable[[], Values] | None = None
    ) -> None:
        super().__init__(task, settings)
        self.online, self.target = (
            network() if network else Network(settings["network"], self.stack(0, 0), task.actions)
            for _ in range(2)
        )
        adam = settings["optimizer"]
        self.optimizer = torch.optim.Adam(
            self.online.parameters, adam["learning_rate"], eps=adam["epsilon"]
        )

    def td_errors(self, batch: list[Sample]) -> tuple[torch.Tensor, torch.Tensor]:
        with torch.no_grad():
            following = column(batch, "next_observation")
            chooser = self.online if self.settings["double_q"] else self.target
            best = chooser(following).masked_fill(~column(batch, "next_mask"), -math.inf).argmax(1)
            value = self.target(following).gather(1, best[:, None])[:, 0]
            y = column(batch, "reward") + column(batch, "discount") * value
            y = y.clamp(self.settings["target"]["min"], self.settings["target"]["max"])
        q = self.online(column(batch, "observation")).gather(1, column(batch, "action")[:, None])[
            :, 0
        ]
        return q, q - y

    def learn(self) -> None:
        self.counts["updates"] += 1
        slots, weights = self.draw_slots()
        q, errors = self.td_errors(list(map(self.sample, slots, self.draw_goals(slots))))
        measure = functional.huber_loss if self.settings["loss"] == "huber" else functional.mse_loss
        losses = measure(errors, torch.zeros_like(errors), reduction="none")
        loss = (torch.from_numpy(weights) * losses).mean()
        self.optimizer.zero_grad()
        loss.backward()
        if limit := self.settings["optimizer"]["max_gradient_norm"]:
            torch.nn.utils.clip_grad_norm_(self.online.parameters, limit)
        self.optimizer.step()
        self.prioritise(slots, errors)
        self.update_target("updates")
        self.statistics.append([loss.item(), q.mean().item(), errors.abs().mean().item()])

    def blend(self, tau: float) -> None:
        for target, online in zip(self.target.parameters, self.online.parameters, strict=True):
            target.data = tau * online.data + (1 - tau) * target.data
