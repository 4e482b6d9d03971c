"""What compare.py times. qflint has workloads of the same names and shapes."""

import re
from dataclasses import dataclass, replace
from typing import Any

GAMMA = 0.99
RETURN_LIMIT = 10
TARGET_EVERY = 1000  # Updates between hard updates of the target network.


@dataclass(frozen=True)
class Convolution:
    filters: int
    kernel: int
    stride: int
    pad: int = 0  # On every side.


@dataclass(frozen=True)
class Text:
    """An embedding, an LSTM and its mean come first. There is a head for each factor."""

    words: int  # With padding and the unknown word.
    embedding: int
    lstm: int
    factors: tuple[int, int]


@dataclass(frozen=True)
class Dqn:
    """One update: sample uniformly, gather, forward, backward, Adam and target upkeep."""

    observation: tuple[int, ...]  # Floats; or, with convolutions, a grey frame of bytes; or tokens.
    actions: int
    batch: int
    hidden: tuple[int, ...] = ()
    convolutions: tuple[Convolution, ...] = ()
    text: Text | None = None
    stack: int = 1
    double: bool = False
    dueling: bool = False
    squared_loss: bool = False  # Otherwise Huber's.
    learning_rate: float = 1e-4
    capacity: int = 100_000
    precision: str = "fp32"
    activation: str = "relu"  # These two are of the dense layers.
    layer_norm: bool = False
    atoms: int = 1  # More make a categorical head, on [-RETURN_LIMIT, RETURN_LIMIT].

    @property
    def dense_widths(self) -> list[int]:
        """From the features to the head. A dueling head is one layer: V, then the advantages."""
        if self.text:
            return [self.text.lstm, *self.hidden, sum(self.text.factors)]
        features = self.observation[0]
        if self.convolutions:
            sides = list(self.observation)
            for layer in self.convolutions:
                sides = [(n + 2 * layer.pad - layer.kernel) // layer.stride + 1 for n in sides]
            features = sides[0] * sides[1] * self.convolutions[-1].filters
        return [features, *self.hidden, (self.actions + self.dueling) * self.atoms]


@dataclass(frozen=True)
class Priorities:
    """Sample a batch in proportion to its priorities, gather it, and write new priorities."""

    capacity: int
    batch: int = 64
    observation: int = 8


@dataclass(frozen=True)
class ActorCritic:
    """One update of the critics, then of the actors, then a soft update of the targets."""

    agents: int
    observation: int  # These two are for each agent.
    action: int
    batch: int
    hidden: tuple[int, ...]
    tau: float
    capacity: int
    precision: str = "fp32"

    @property
    def actor_widths(self) -> list[int]:
        return [self.observation, *self.hidden, self.action]

    @property
    def critic_widths(self) -> list[int]:
        return [self.agents * (self.observation + self.action), *self.hidden, 1]


class Maddpg(ActorCritic):
    """With one shared critic."""


class Sac(ActorCritic):
    """With twin critics and a learnt temperature."""

    @property
    def actor_widths(self) -> list[int]:
        return [self.observation, *self.hidden, 2 * self.action]


class Tqc(Sac):
    """With two critics of 25 quantiles."""


@dataclass(frozen=True)
class WholeRun:
    """DQN of 64-64 on CartPole: a step of every environment, its storing, and then some updates."""

    environments: int
    updates: int
    batch: int = 256
    capacity: int = 100_000
    steps: int = 1


@dataclass(frozen=True)
class Rollout:
    """Networks of 64-64 on CartPole: a rollout, and its epochs. PPO's are two, of tanh."""

    agent: str
    environments: int = 64
    steps: int = 64
    minibatches: int = 16
    epochs: int = 4


@dataclass(frozen=True)
class PendulumPpo:
    """RLtools' benchmark: ReLU networks of 64-64, on normalised observations."""

    environments: int = 4
    steps: int = 1024
    batch: int = 256
    epochs: int = 2
    gamma: float = 0.9
    learning_rate: float = 1e-3
    rollouts: int = 74  # In a whole run.


Workload = Dqn | ActorCritic | Priorities | WholeRun | Rollout | PendulumPpo

MLP = Dqn((8,), actions=4, batch=64, hidden=(64, 64))
NATURE = Dqn(
    (84, 84),
    actions=6,
    batch=32,
    stack=4,
    convolutions=(Convolution(32, 8, 4), Convolution(64, 4, 2), Convolution(64, 3, 1)),
    hidden=(512,),
    double=True,
    capacity=5000,
)

BASES: dict[str, Workload] = {
    "mlp": MLP,
    "her": Dqn((100,), actions=50, batch=64, hidden=(256,)),
    "nature": NATURE,
    "dueling": Dqn(
        (88, 80),
        actions=9,
        batch=32,
        convolutions=(Convolution(32, 8, 4, 2), Convolution(64, 4, 2, 1), Convolution(64, 3, 1, 1)),
        double=True,
        dueling=True,
        squared_loss=True,
        learning_rate=1e-3,
        capacity=5000,
    ),
    "text": Dqn((30,), actions=40, batch=64, hidden=(100,), text=Text(102, 20, 100, (5, 8))),
    "maddpg": Maddpg(2, 24, 2, batch=128, hidden=(256, 128), tau=1e-3, capacity=100_000),
    "sac": Sac(1, 3, 1, batch=100, hidden=(64, 64), tau=5e-3, capacity=10_000),
    "sac256": Sac(1, 3, 1, batch=256, hidden=(256, 256), tau=5e-3, capacity=10_000),
    "tqc": Tqc(1, 17, 6, batch=256, hidden=(256, 256), tau=5e-3, capacity=100_000),
    "priorities": Priorities(1_000_000),
}
ACTIVATIONS = ("relu", "tanh", "elu", "leaky_relu", "gelu", "silu")

# A name is a base's, and then any variations after hyphens: see `variation`.
WORKLOADS = (
    *("mlp", "mlp-tanh", "her", "maddpg", "sac", "sac256", "sac256-bf16", "tqc"),
    *("text", "text-bf16", "nature", "nature-bf16", "nature-c51", "dueling", "dueling-bf16"),
    *("priorities", "priorities-100k"),
)

RUNS: dict[str, WholeRun | Rollout | PendulumPpo] = {
    "collect": WholeRun(1024, updates=0),
    "dqn-run": WholeRun(256, updates=1),
    "ppo-run": Rollout("ppo"),
    "pqn-run": Rollout("pqn"),
    "ppo-pendulum": PendulumPpo(),
}


def variation(word: str) -> tuple[dict[str, Any], list[str]]:
    """The fields that it changes, and the same changes as qflint's settings."""
    if size := re.fullmatch(r"(\d+)x(\d+)", word):
        width, batch = map(int, size.groups())
        settings = [f"network.hidden={[width, width]}", f"batch_size={batch}"]
        return {"hidden": (width, width), "batch": batch}, settings
    if word in ACTIVATIONS:
        return {"activation": word}, [f"network.activation={word}"]
    named: dict[str, tuple[dict[str, Any], list[str]]] = {
        "bf16": ({"precision": "bf16"}, ["precision=bf16"]),
        "norm": ({"layer_norm": True}, ["network.layer_norm=true"]),
        "c51": ({"atoms": 51}, ["network.distribution=categorical", "network.atoms=51"]),
        "100k": ({"capacity": 100_000}, ["replay.capacity=100_000"]),
    }
    return named[word]


def find(name: str) -> Workload:
    if name in RUNS:
        return RUNS[name]
    base, *words = name.split("-")
    workload = BASES[base]
    for word in words:
        workload = replace(workload, **variation(word)[0])
    return workload


def bench_arguments(name: str) -> list[str]:
    """What follows `qflint bench`."""
    if name in RUNS:
        return ["train", name]
    base, *words = name.split("-")
    mode = "replay" if isinstance(BASES[base], Priorities) else "learn"
    return [mode, base, *(f"--set={setting}" for word in words for setting in variation(word)[1])]
