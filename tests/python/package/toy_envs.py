"""Small environments whose every step can be checked."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Shows the step's number, pays it, and ends after 2 to 4. Only one action is ever legal."""

    observation_space = spaces.Box(0, 9, (1,))
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, truncates=False):
        self.truncates, self.steps = truncates, 0
        self.shown = np.zeros(1, np.float32)  # Written in place, as some environments do.
        self.legal = np.zeros(3, np.int8)

    def show(self):
        self.shown[0] = self.now
        self.legal[:] = np.arange(3) == (self.now % 3 if self.now < self.length else -1)
        return self.shown, {"action_mask": self.legal, "is_success": self.now == self.length}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now, self.length = 0, self.np_random.integers(2, 5)
        return self.show()

    def step(self, action):
        assert self.now < self.length
        assert action == self.now % 3 - 1
        self.now += 1
        self.steps += 1
        over = bool(self.now == self.length)
        shown, info = self.show()
        return shown, self.now, over and not self.truncates, over and self.truncates, info


class Bits(gymnasium.Env):
    """Bit flipping, with a goal dictionary."""

    size = 8
    observation_space = spaces.Dict(
        dict.fromkeys(("observation", "achieved_goal", "desired_goal"), spaces.MultiBinary(size))
    )
    action_space = spaces.Discrete(size)

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1) - 1.0

    def compute_terminated(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1)

    def show(self):
        bits = self.bits.copy()
        return {"observation": bits, "achieved_goal": bits, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, self.size), dtype=np.int8)
        self.goal[0], self.left = 1 - self.bits[0], self.size
        return self.show(), {}

    def step(self, action):
        self.bits[action] ^= 1
        self.left -= 1
        reward = self.compute_reward(self.bits, self.goal, {})
        return self.show(), reward, reward == 0, self.left == 0, {"is_success": reward == 0}


class Signpost(gymnasium.Env):
    """Says which way to go."""

    vocabulary = "go left right, not"
    observation_space = spaces.Text(24)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.way = self.np_random.integers(2)
        return ("Go left, not right", "Go RIGHT")[self.way], {}

    def step(self, action):
        return "", float(action == self.way), True, False, {}


class Anything(gymnasium.Env):
    """Shows samples of one space, and insists that actions are in another."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed or 0)
        self.left = 3
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.left -= 1
        return self.observation_space.sample(), 1, False, self.left == 0, {}


class Relay:
    """A PettingZoo parallel environment in which "a" leaves after one step and "b" after three."""

    possible_agents = ("a", "b")

    def __init__(self, discrete=False):
        self.discrete = discrete

    def observation_space(self, agent):
        return spaces.Box(0, 9, (3 if agent == "a" else 11,))

    def action_space(self, agent):
        size = 3 if agent == "a" else 5
        return spaces.Discrete(size) if self.discrete else spaces.Box(-2, 2, (size,))

    def show(self, agents):
        return {a: np.full(self.observation_space(a).shape, self.now + 1.0) for a in agents}

    def infos(self, agents):
        if not self.discrete:
            return {agent: {} for agent in agents}
        return {a: {"action_mask": np.arange(self.action_space(a).n) == 2} for a in agents}

    def reset(self, seed=None, options=None):
        self.now, self.agents = 0, ["a", "b"]
        return self.show(self.agents), self.infos(self.agents)

    def step(self, actions):
        acting = self.agents
        assert list(actions) == acting
        assert all(self.action_space(agent).contains(actions[agent]) for agent in acting)
        assert not self.discrete or set(actions.values()) == {2}
        self.now += 1
        ends = {agent: agent == "a" or self.now == 3 for agent in acting}
        self.agents = [agent for agent in acting if not ends[agent]]
        rewards = {agent: 1.0 if agent == "a" else 3.0 for agent in acting}
        return self.show(acting), rewards, ends, dict.fromkeys(acting, False), self.infos(acting)


class Endless(gymnasium.Env):
    """Costs 1 a step, for ever."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, pause=0, **unused):
        self.pause, self.steps = pause, 0

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        if self.pause:
            time.sleep(self.pause)
        return np.ones(1, np.float32), -1, False, False, {}


class Rail(gymnasium.Env):
    """Both actions move alike, but the second has a cost that only `info` tells."""

    observation_space = spaces.Dict(
        dict.fromkeys(("achieved_goal", "desired_goal"), spaces.Box(0, 3, (1,)))
    )
    action_space = spaces.Discrete(2)

    def __init__(self, wear):
        self.wear = wear

    def compute_reward(self, achieved, desired, info):
        costs = [each.get("cost", 0) for each in np.ravel(info)]
        return (achieved == desired).all(-1) - 1.0 - np.reshape(costs, achieved.shape[:-1])

    def show(self):
        return {"achieved_goal": np.float32([self.place]), "desired_goal": np.float32([3])}

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.show(), {}

    def step(self, action):
        self.place += 1
        shown, info = self.show(), {"cost": self.wear * action}
        return shown, self.compute_reward(*shown.values(), info), False, self.place == 3, info


class Tug:
    """A parallel game of one step. A pull pays its player, and has a cost for the other."""

    possible_agents = ("red", "blue")

    def __init__(self, cost=0, discrete=False):
        self.cost, self.discrete = cost, discrete

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,))

    def action_space(self, agent):
        return spaces.Discrete(3) if self.discrete else spaces.Box(-1, 1, (1,))

    def both(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.both(np.ones(1, np.float32)), self.both({})

    def step(self, actions):
        red, blue = (float(np.sum(actions[agent])) for agent in self.agents)
        self.agents = []
        rewards = {"red": red - self.cost * blue, "blue": blue - self.cost * red}
        shown = self.both(np.ones(1, np.float32))
        return shown, rewards, self.both(True), self.both(False), self.both({})


for toy in (Counter, Bits, Signpost, Endless):
    gymnasium.register(f"{toy.__name__}-v0", toy, disable_env_checker=True)
