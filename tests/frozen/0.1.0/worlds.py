"""The Python environments of tests/fixtures/formats/0.1.0. Frozen: see tests/frozen/README.md.

They draw only on `random.random`, which gives the same numbers in every version of Python.
"""

import random

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

WORDS = ("north", "south", "Straße", "ключ", "門")


def draw(space, source):
    if isinstance(space, Dict | dict):
        return {key: draw(part, source) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(draw(part, source) for part in space)
    if isinstance(space, Text):
        return " ".join(WORDS[int(source.random() * len(WORDS))] for _ in range(3))
    unit = np.reshape([source.random() for _ in range(int(np.prod(space.shape)))], space.shape)
    if isinstance(space, Discrete):
        return int(space.start + unit * space.n // 1)
    if isinstance(space, MultiDiscrete):
        return (unit * space.nvec).astype(space.dtype)
    if isinstance(space, MultiBinary) or space.dtype == bool:
        return (unit < 0.5).astype(space.dtype)
    return (space.low + unit * (space.high - space.low)).astype(space.dtype)


def total(action):
    if isinstance(action, dict | tuple):
        return sum(map(total, action.values() if isinstance(action, dict) else action))
    return float(np.sum(action))


class World(gymnasium.Env):
    """Shows noise, and pays by the action."""

    def __init__(self, seen, done, masked=False):
        self.observation_space, self.action_space, self.masked = seen, done, masked
        self.source = random.Random(0)

    def show(self):
        info = {"action_mask": np.arange(3) != self.now % 3} if self.masked else {}
        return draw(self.observation_space, self.source), info

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.source = random.Random(seed)
        self.now = 0
        return self.show()

    def step(self, action):
        assert self.action_space.contains(action), action
        self.now += 1
        seen, info = self.show()
        return seen, np.cos(total(action) + self.now), self.now == 7, False, info


class Goals(World):
    def __init__(self, done):
        keys = ("observation", "achieved_goal", "desired_goal")
        super().__init__(Dict(dict.fromkeys(keys, Box(0, 1, (2,)))), done)

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(-1)

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {}), *rest


class Team:
    """A PettingZoo parallel environment of two unlike agents."""

    possible_agents = ("scout", "carrier")

    def __init__(self, *done):
        self.seen = {"scout": Box(-1, 1, (2,)), "carrier": Dict(at=Discrete(3), load=Box(0, 1))}
        self.done = dict(zip(self.possible_agents, done, strict=True))
        self.source = random.Random(0)

    def observation_space(self, agent):
        return self.seen[agent]

    def action_space(self, agent):
        return self.done[agent]

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.source = random.Random(seed)
        self.now, self.agents = 0, list(self.possible_agents)
        return draw(self.seen, self.source), self.each({})

    def step(self, actions):
        self.now += 1
        over = self.now == 6
        self.agents = [] if over else self.agents
        pay = np.cos(total(actions))
        rewards = {"scout": pay, "carrier": 2 * pay + 1}
        seen = draw(self.seen, self.source)
        return seen, rewards, self.each(False), self.each(over), self.each({})


THREE, WHEEL = Discrete(3), Box(-2, 3, (2,))

WORLDS = {
    "discrete": lambda: World(Discrete(5, start=-1), Discrete(3, start=1)),
    "multi-discrete": lambda: World(MultiDiscrete([2, 3]), MultiDiscrete([3, 2])),
    "multi-binary": lambda: World(MultiBinary(4), MultiBinary(2)),
    "bool": lambda: World(Box(0, 1, (4, 4, 2), bool), THREE),
    "bytes": lambda: World(Box(0, 255, (6,), np.uint8), THREE),
    "channels-first": lambda: World(Box(0, 255, (2, 6, 6), np.uint8), THREE),
    "float-picture": lambda: World(Box(0, 1, (5, 6)), THREE),
    "masked": lambda: World(Box(-1, 1, (3,)), THREE, masked=True),
    "nested": lambda: World(
        Dict(pose=Tuple([Box(-1, 1, (2, 2), np.float64), THREE]), gear=Box(0, 9, (), np.int32)),
        Dict(arm=Box(-1, 1, (1, 2)), grip=Box(0, 1, (1,), np.float64)),
    ),
    "text": lambda: World(Text(5), THREE),
    "goals": lambda: Goals(WHEEL),
    "team": lambda: Team(WHEEL, Box(0, 1, (1,))),
    "team-of-choices": lambda: Team(THREE, Discrete(2)),
}


def observations_of(world):
    """The fixed inputs of a world's policy."""
    env = WORLDS[world]()
    return [env.reset(seed=seed)[0] for seed in range(3)]
