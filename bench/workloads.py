"""What compare.py times. qflint has workloads of the same names and shapes."""

import re
from dataclasses import dataclass, replace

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

WORKLOADS: dict[str, Workload] = {
    "mlp": MLP,
    "her": Dqn((100,), actions=50, batch=64, hidden=(256,)),
    "nature": NATURE,
    "nature-bf16": replace(NATURE, precision="bf16"),
    "nature-c51": replace(NATURE, atoms=51),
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
    "tqc": Tqc(1, 17, 6, batch=256, hidden=(256, 256), tau=5e-3, capacity=100_000),
    "priorities": Priorities(1_000_000),
    "priorities-100k": Priorities(100_000),
}
# Only tools/gpu-check times this.
SAC_256 = Sac(1, 3, 1, batch=256, hidden=(256, 256), tau=5e-3, capacity=10_000)


def sweep_name(width: int, batch: int) -> str:
    """`mlp` at another size."""
    return f"mlp-{width}x{batch}"


RUNS: dict[str, WholeRun | Rollout | PendulumPpo] = {
    "collect": WholeRun(1024, updates=0),
    "dqn-run": WholeRun(256, updates=1),
    "ppo-run": Rollout("ppo"),
    "pqn-run": Rollout("pqn"),
    "ppo-pendulum": PendulumPpo(),
}


def find(name: str) -> Workload:
    if swept := re.fullmatch(r"mlp-(\d+)x(\d+)", name):
        return replace(MLP, hidden=(int(swept[1]),) * 2, batch=int(swept[2]))
    return {**WORKLOADS, **RUNS, "sac256": SAC_256}[name]


def bench_arguments(name: str) -> list[str]:
    """What follows `qflint bench`."""
    workload, family = find(name), name.partition("-")[0]
    if name in RUNS:
        return ["train", name]
    if isinstance(workload, Priorities):
        return ["replay", family, f"--set=replay.capacity={workload.capacity}"]
    if isinstance(workload, Dqn) and name != family:
        sizes = (f"network.hidden={list(workload.hidden)}", f"batch_size={workload.batch}")
        head = ("network.distribution=categorical", f"network.atoms={workload.atoms}")
        return [
            "learn",
            family,
            f"--precision={workload.precision}",
            *(f"--set={s}" for s in sizes + head * (workload.atoms > 1)),
        ]
    return ["learn", name]
