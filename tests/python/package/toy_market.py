"""A PettingZoo parallel environment, whose agents differ, have masks, and come and go."""

import numpy as np
from gymnasium import spaces


class Market:
    """Each is paid for the action that its sign shows, unless the mask forbids that.

    In four steps, "buyer_1" leaves after the second and "buyer_2" joins for the last two.
    """

    state_space = spaces.Box(-1, 1, (1,))

    def __init__(self, real_seller=False, seller="seller"):
        self.possible_agents = ["buyer_0", seller, "buyer_1", "buyer_2"]
        self.seller, self.real_seller, self.random = seller, real_seller, np.random.default_rng(0)

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (3 if agent == self.seller else 2,))

    def action_space(self, agent):
        if agent != self.seller:
            return spaces.Discrete(3, start=1)
        return spaces.Box(-2, 2, (1,)) if self.real_seller else spaces.Discrete(2)

    def state(self):
        return np.float32([self.time / 4])

    def close(self):
        pass

    def show(self, agents):
        self.signs = {agent: self.random.integers(2) for agent in agents}
        seen = {
            a: np.full(self.observation_space(a).shape, 2 * s - 1, "f")
            for a, s in self.signs.items()
        }
        mask = {"action_mask": np.int8([1, 1, 0])}
        return seen, {agent: {} if agent == self.seller else mask for agent in agents}

    def reset(self, seed=None, options=None):
        self.random = self.random if seed is None else np.random.default_rng(seed)
        self.time, self.agents = 0, self.possible_agents[:3]
        return self.show(self.agents)

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        assert all(action != 3 for action in actions.values())
        paid = {
            agent: float((np.ravel(action)[0] > (agent != self.seller)) == self.signs[agent])
            for agent, action in actions.items()
        }
        self.time += 1
        paid |= {"buyer_2": 0.0} if self.time == 2 else {}
        left = {agent: agent == "buyer_1" and self.time == 2 for agent in paid}
        self.agents = [agent for agent in paid if not left[agent] and self.time < 4]
        seen, infos = self.show(paid)
        return seen, paid, left, dict.fromkeys(paid, self.time == 4), infos


parallel_env = Market
