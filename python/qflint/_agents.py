"""The agent classes, one for each algorithm."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from qflint import _core, _demonstrations
from qflint._engine_spaces import Channels, Vocabulary
from qflint._errors import InputError
from qflint._pickling import loaded_by, saved_by
from qflint._policy import Policy
from qflint._ranks import asks_for_ranks
from qflint._spaces import HasSpaces, Spaces
from qflint._warnings import QflintWarning, Warner
from qflint._weights.training import without_last_clamp

COMPUTE_KEYS = ("device", "threads", "vendor", "precision")
HEAD_KEYS = ("dueling", "factored")  # Settings that a Q-network has and an actor lacks.
NORMALISER_KEYS = ("normalise", "normalise_limit")

# The settings that `from_policy` applies over a preset, so that training does not undo the policy.
_WARM_ACTOR = {
    "random_steps": 0,
    "replay": {"n_step": 3},
    "actor": {"optimizer": {"frozen_updates": 10_000, "warmup_updates": 20_000}},
    "anchor": {"weight": 100, "half_life": 60_000},
}
_WARM_SAC = _WARM_ACTOR | {
    "anchor": {"weight": 100, "half_life": 15_000},
    "sac": {"temperature": 0.02, "deviation": 0.1},
}
WARM_STARTS: dict[str, dict[str, Any]] = {"sac": _WARM_SAC, "tqc": _WARM_SAC}
WARM_STARTS |= dict.fromkeys(("ddpg", "td3", "maddpg"), _WARM_ACTOR)


def _laid_over(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in under if all(isinstance(d.get(key), dict) for d in (under, over)))
    return under | over | {key: _laid_over(under[key], over[key]) for key in tables}


@dataclass(frozen=True)
class Statistics:
    """Statistics of the latest update. `loss` and `q` are means over its batch."""

    loss: float
    q: float
    td_error: float
    """The mean of |TD error| over the batch."""
    loss_sum: float
    """The sum of the losses of all updates so far. If it is not finite, learning has diverged."""
    rejected_priorities: int
    """The number of replay priorities rejected so far because they were not finite."""


@dataclass(frozen=True)
class Counts:
    """An agent's totals so far, over all its environments."""

    steps: int
    updates: int
    episodes: int


class Agent(HasSpaces):
    """The base class of all agents. An agent serves one thread at a time.

    With `environments=N`, each value is a batch of N, in a vector environment's format.
    """

    _kind: ClassVar[str] = ""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        preset: str | os.PathLike[str] | None = None,
        vocabulary: Vocabulary | None = None,
        channels: Channels | None = None,
        masked: bool = False,
        goal_env: Any = None,
        distributed: bool = False,
        **settings: Any,
    ) -> None:
        """Creates the agent, and allocates all the memory that it will need.

        Args:
            observation_space, action_space: Gymnasium spaces; dictionaries of them, keyed by agent;
                or qflint's own `ObservationSpace` and `ActionSpace`.
            preset: A preset's name or a TOML file. `settings` override it. Its run settings, such
                as `steps` and `evaluation`, become the defaults of `train`.
            vocabulary: For a Text space, the known words, or any text that contains them.
            channels: "first" or "last": an image's channel axis, if its shape would mislead.
            masked: Store action masks. This is turned on anyway if the very first step has one.
            goal_env: The object with `compute_reward`, for hindsight replay in your own loop.
            distributed: Share one agent among the processes that mpirun started, if any. Each
                makes the same calls, on its share of the environments: see docs/ranks.md.
            settings: As in the TOML files: `gamma=0.9, network={"hidden": [128]}`.
        """
        if not self._kind:
            raise InputError("make a Dqn, Maddpg, Ddpg, Td3, Sac, Tqc, Ppo or Pqn")
        spaces = Spaces.of(
            observation_space,
            action_space,
            vocabulary=vocabulary,
            channels=channels,
            masked=masked,
            goal_env=goal_env,
            per_agent=self._acts_per_agent(action_space, preset, settings),
        )
        self._begin(spaces, preset, settings | {"distributed": distributed})

    def _acts_per_agent(
        self, actions: Any, preset: str | os.PathLike[str] | None, settings: dict[str, Any]
    ) -> bool | None:
        """The `per_agent` argument of `Spaces.of` for this agent."""
        if not isinstance(actions, Mapping) or hasattr(actions, "spaces"):
            return False
        if self._kind == "maddpg":
            return None
        name = None if preset is None else os.fspath(preset)
        return _core.has_team_networks(self._kind, settings, name)

    def _begin(
        self, spaces: Spaces, preset: str | os.PathLike[str] | None, settings: dict[str, Any]
    ) -> None:
        name = None if preset is None else os.fspath(preset)
        own = {key: value for key, value in settings.items() if key != "distributed"}
        distributed = asks_for_ranks(settings.get("distributed", False))
        self._engine = _core.Agent(
            self._kind, spaces.for_engine(), spaces.weak_judge(), own, name, distributed
        )
        self._spaces, self._warn = spaces, Warner()
        self._train_defaults = {} if name is None else _core.train_settings_of(name)

    @classmethod
    def from_policy(cls, policy: Policy, *, goal_env: Any = None, **settings: Any) -> Self:
        """Creates an agent with a policy's spaces, network and weights, to go on training it.

        An actor acts from the first step, and is frozen while its new critics are fitted; see
        docs/demonstrations.md. `settings` can change that. Dqn's epsilon starts from the value in
        the settings.
        """
        spaces, shape = policy._spaces.for_learning(), policy.settings
        if "groups" in shape:
            raise InputError("for this team's policy, make its agent and call `set_weights`")
        inherited: dict[str, Any] = {"frames": shape["frames"]}
        if spaces.action.count and cls._kind != "ppo":
            inherited["network"] = shape["network"]
        else:
            body = {key: value for key, value in shape["network"].items() if key not in HEAD_KEYS}
            inherited["network" if cls._kind == "ppo" else "actor"] = body
            inherited |= {key: shape[key] for key in NORMALISER_KEYS if key in shape}
        for key, value in inherited.items():
            settings[key] = value | settings.get(key, {}) if isinstance(value, dict) else value
        agent = cls.__new__(cls)
        spaces.judge.consult(goal_env)
        preset, warm = settings.pop("preset", None), dict(WARM_STARTS.get(cls._kind, {}))
        if settings.get("anchor") == {"weight": 0}:  # Its half-life would be refused as unused.
            warm.pop("anchor", None)
        critic = settings.get("critic", {})
        if (
            warm
            and preset is None
            and isinstance(critic, dict)
            and not {"layers", "hidden"} & set(critic)
        ):
            warm["critic"] = {"layer_norm": True}
        agent._begin(spaces, preset, _laid_over(warm, settings))
        try:
            agent.set_weights(without_last_clamp(policy))
        except InputError as error:
            if "network is not the agent's" not in str(error):
                raise
            raise InputError(
                f"{error}. An agent trains a chain of layers and residual blocks. Ppo's actions "
                "end in a dense layer, and those of the others in a tanh"
            ) from error
        return agent

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, goal_env: Any = None, **compute: Any) -> Self:
        """Loads a checkpoint. `Agent.load` accepts a checkpoint of any algorithm.

        `compute` is any of the settings `device`, `threads`, `vendor` and `precision`. A checkpoint
        that several MPI ranks saved needs `distributed=True`, and the same number of ranks.
        """
        checkpoint = _core.Checkpoint(path, asks_for_ranks(compute.pop("distributed", False)))
        kinds = {kind._kind: kind for kind in (Dqn, Maddpg, Ddpg, Td3, Sac, Tqc, Ppo, Pqn)}
        chosen: Any = cls if cls._kind else kinds[checkpoint.kind()]
        agent: Self = chosen.__new__(chosen)
        agent._spaces = Spaces.from_engine(checkpoint.spaces(), checkpoint.note())
        agent._spaces.judge.consult(goal_env)
        agent._engine = checkpoint.load(chosen._kind, agent._spaces.weak_judge(), compute)
        agent._warn, agent._train_defaults = Warner(), {}
        return agent

    def __copy__(self) -> Self:
        """A shallow copy, which shares the learner. `copy.deepcopy` gives an independent agent."""
        other = type(self).__new__(type(self))
        vars(other).update(vars(self))
        return other

    @property
    def rank(self) -> int:
        """This process's MPI rank among those that share a distributed agent, counted from 0."""
        return self._engine.rank()[0]

    @property
    def ranks(self) -> int:
        """The number of processes that share the agent."""
        return self._engine.rank()[1]

    def __getstate__(self) -> dict[str, Any]:
        if self.ranks > 1:
            raise InputError("a distributed agent cannot be pickled or copied: use `save`")
        state = {key: value for key, value in vars(self).items() if key not in ("_spaces", "_warn")}
        compute = {key: self.settings[key] for key in COMPUTE_KEYS}
        return state | {"_engine": (saved_by(self.save), compute, self._spaces.judge.env)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        contents, compute, goal_env = state["_engine"]
        loaded = loaded_by(lambda path: Agent.load(path, **compute), contents)
        vars(self).update(vars(loaded), **state | {"_engine": loaded._engine})
        self._spaces.judge.consult(goal_env)

    def save(self, path: str | os.PathLike[str], *, replay: bool = True) -> None:
        """Writes a checkpoint atomically. `replay=False` leaves out the large replay buffer."""
        self._engine.save(path, replay, self._spaces.note())

    def act(
        self,
        observation: Any,
        mask: Any = None,
        *,
        explore: bool = True,
        epsilon: float | None = None,
    ) -> Any:
        """Returns an action in the environment's format. `mask` is nonzero for legal actions.

        The agent follows its exploration schedule, unless `epsilon` gives the probability of a
        random action. Stacked frames and the recurrent state advance only in `step`, so use
        `policy()` to play without learning.
        """
        self._spaces.expect_state(observation)
        action = self._engine.act(*self._spaces.encode(observation, mask), explore, epsilon)
        return self._spaces.decode_action(action)

    def step(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: Any,
        truncated: Any,
        *,
        mask: Any = None,
        next_mask: Any = None,
        skip: Any = None,
    ) -> None:
        """Stores a transition for each environment, and runs any updates that are due.

        At an episode's end, `next_observation` is the final observation, not that of the next
        reset. `skip` is true for the sub-environments that spent this step on an autoreset.
        """
        step = (observation, action, reward, next_observation, terminated, truncated)
        parts = self._spaces.encode_step(step, mask, next_mask)
        if parts[1] is not None or parts[4] is not None:
            self._make_room_for_masks()
        own_rewards = self._spaces.own_rewards(reward) if self._spaces.team else None
        if noticed := self._engine.step(parts, skip, own_rewards):
            self._warn(noticed)

    def add_demonstrations(
        self,
        observations: Any,
        actions: Any,
        rewards: Any,
        next_observations: Any,
        terminated: Any,
        truncated: Any,
        *,
        masks: Any = None,
        next_masks: Any = None,
    ) -> None:
        """Stores logged transitions, from which a fraction of each batch is then sampled.

        They are kept outside the replay buffer, and never overwritten. Each argument has a row for
        each step, in time order, and the last row ends its episode. With demonstrations, `learn`
        needs no environment. If any row is invalid, none is stored.
        """
        step = (observations, actions, rewards, next_observations, terminated, truncated)
        columns = dict(zip(_demonstrations.COLUMNS, step, strict=True))
        parts = _demonstrations.encode(
            self._spaces, columns | {"masks": masks, "next_masks": next_masks}
        )
        if parts[1] is not None or parts[4] is not None:
            self._make_room_for_masks()
        self._engine.add_demonstrations(parts)

    @property
    def demonstrations(self) -> int:
        """The number of demonstration steps that the agent holds."""
        return self._engine.demonstrations()

    def _make_room_for_masks(self) -> None:
        """Rebuilds an agent that has no steps yet, since spaces do not say if masks will come."""
        if self.action_space.masked or not self.action_space.count:
            return
        if self.counts().steps or self.demonstrations:
            raise InputError("this agent's first steps had no masks: make it with masked=True")
        spaces = self._spaces.with_masks()
        engine = _core.Agent(
            self._kind,
            spaces.for_engine(),
            spaces.weak_judge(),
            self.settings,
            None,
            self.ranks > 1,
        )
        engine.set_weights(self._engine.policy())
        self._spaces, self._engine = spaces, engine

    def learn(self, updates: int = 1) -> None:
        """Runs `updates` updates now. Ppo and Pqn refuse, since they learn as each rollout ends."""
        self._engine.learn(
            int(updates) if isinstance(updates, float) and updates % 1 == 0 else updates
        )

    def update_target(self, tau: float = 1) -> None:
        """Updates the target network now: target = tau * online + (1 - tau) * target."""
        self._engine.update_target(tau)

    def stats(self) -> Statistics:
        """Returns the statistics of the latest update. This synchronises with the device."""
        return Statistics(*self._engine.stats())

    def diagnostics(self) -> dict[str, float]:
        """Returns the algorithm's own metrics, such as Ppo's `entropy`. An unknown one is NaN."""
        return self._engine.diagnostics()

    def warnings(self) -> list[QflintWarning]:
        """Returns the warnings that apply now. Call it at the end of your own training loop."""
        return [QflintWarning(message, kind) for kind, message in self._engine.warnings()]

    def counts(self) -> Counts:
        """The steps, updates and episodes so far."""
        return Counts(*self._engine.counts())

    def exploration(self) -> float:
        """The current epsilon, scale of the action noise, SAC temperature or PPO entropy."""
        return self._engine.exploration()

    def policy(self) -> Policy:
        """A copy of the greedy policy as it is now."""
        return Policy._of(self._engine.policy(), self._spaces)

    def set_weights(self, policy: Policy) -> None:
        """Loads a policy's weights into the acting network and its target. Shapes must match."""
        self._engine.set_weights(policy._engine)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that has an effect."""
        return self._engine.settings()

    @property
    def environments(self) -> int:
        """The number of parallel environments."""
        return self._engine.environments()

    @property
    def device(self) -> str:
        """A description of the device, with the reason for choosing it if that could surprise."""
        return self._engine.device()


class Dqn(Agent):
    """Deep Q-learning (Mnih et al., 2015) and its variants, for discrete actions."""

    _kind = "dqn"

    def td_error(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: Any,
        *,
        next_mask: Any = None,
    ) -> Any:
        """Returns the TD error Q(s, a) - y of one transition or a batch of any length.

        Nothing is stored. With a `network.distribution`, it returns each transition's loss.
        """
        step = (observation, action, reward, next_observation, terminated, terminated)
        parts = self._spaces.encode_step(step, None, next_mask)
        if parts[4] is not None:
            self._make_room_for_masks()
        return self._engine.td_error(parts)


class Maddpg(Agent):
    """Multi-agent DDPG: an actor for each agent, and centralised critics (Lowe et al., 2017)."""

    _kind = "maddpg"


class Ddpg(Agent):
    """Deep deterministic policy gradients (Lillicrap et al., 2016)."""

    _kind = "ddpg"


class Td3(Agent):
    """Twin delayed DDPG: twin critics and delayed actor updates (Fujimoto et al., 2018)."""

    _kind = "td3"


class Sac(Agent):
    """The soft actor-critic (Haarnoja et al., 2018)."""

    _kind = "sac"


class Tqc(Agent):
    """Sac with truncated quantile critics (Kuznetsov et al., 2020)."""

    _kind = "tqc"


class Ppo(Agent):
    """Proximal policy optimisation (Schulman et al., 2017), for discrete or continuous actions."""

    _kind = "ppo"


class Pqn(Agent):
    """Q-learning with no replay buffer and no target network (Gallici et al., 2024)."""

    _kind = "pqn"
