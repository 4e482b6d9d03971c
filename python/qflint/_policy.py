"""The `Policy` class: a trained network, for inference."""

import os
from typing import Any, Literal, final

import numpy as np

from qflint import _core
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._pickling import saved_by
from qflint._spaces import HasSpaces, Spaces


@final
class Policy(HasSpaces):
    """A trained network that acts greedily on the CPU, on the environment's own observations.

    It comes from `Policy.load`, an agent's `policy()`, `train` or an importer. `copy.copy` returns
    a policy that shares the weights and starts a new episode. `copy.deepcopy` and `pickle` give one
    with its own weights, at the same point of its episode.
    """

    _engine: _core.Policy

    def __init__(self) -> None:
        raise InputError("a Policy comes from Policy.load, an agent or an importer")

    @classmethod
    def _of(cls, engine: _core.Policy, spaces: Spaces | None = None) -> "Policy":
        policy = cls.__new__(cls)
        policy._engine = engine
        policy._spaces = spaces or Spaces.from_engine(engine.spaces(), engine.note())
        if engine.has_parts():
            policy._spaces = policy._spaces.for_policy(engine.spaces())
        if policy._spaces.raw:  # A Python wrapper would take as long as a small network.
            vars(policy).update(act=engine.act, values=engine.values)
        return policy

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Reads a policy file."""
        return cls._of(_core.Policy.load(path))

    @classmethod
    def from_bytes(cls, contents: bytes | bytearray | memoryview) -> "Policy":
        """Loads a policy from the contents of a policy file."""
        return cls._of(_core.Policy.from_bytes(bytes(contents)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file atomically."""
        self._engine.save(path, self._spaces.note())

    def export(
        self,
        path: str | os.PathLike[str],
        format: Literal["onnx", "c"] = "onnx",
        *,
        prefix: str = "policy",
    ) -> None:
        """Exports to ONNX or C, to run without qflint. `prefix` starts every name in a C file."""
        self._engine.export_to(path, format, prefix, self._spaces.note())

    def act(self, observation: Any, mask: Any = None) -> Any:
        """Returns the greedy action in the environment's format, or a batch of them for a batch.

        `mask` is nonzero where an action is legal. With stacked frames or a recurrent network, each
        call advances one time step, and a batch needs `batched`.
        """
        return self._spaces.decode_action(self._engine.act(*self._spaces.encode(observation, mask)))

    def values(self, observation: Any, mask: Any = None) -> Array:
        """Returns each discrete action's Q-value or logit, or -inf where `mask` forbids it.

        Like `act`, it advances the stacked frames and the recurrent state by one time step.
        """
        return self._engine.values(*self._spaces.encode(observation, mask))

    def distribution(self, observation: Any) -> tuple[Array, Array]:
        """Returns each action's distribution of returns, as its atoms and their probabilities.

        Both are actions x atoms, after any batch axis. It needs a `network.distribution`. Like
        `act`, it advances one time step.
        """
        last = self._engine.graph()["nodes"][-1]
        if last["kind"] != "expected_value" or not self.action_space.count:
            raise InputError("this policy has only expected values: set network.distribution")
        count = last["atoms"]
        shape = (*self.values(observation).shape, count)
        outputs = self._engine.distributions().reshape(shape)
        if not last["categorical"]:
            return outputs, np.full(shape, 1 / count, np.float32)
        odds = np.exp(outputs - outputs.max(-1, keepdims=True))
        atoms = np.linspace(last["low"], last["high"], count, dtype=np.float32)
        return np.broadcast_to(atoms, shape), odds / odds.sum(-1, keepdims=True)

    def sampling(self, seed: int = 0) -> "Policy":
        """A copy whose `act` samples a PPO policy's distribution. Files and exports stay greedy."""
        if not 0 <= seed < 2**64:
            raise InputError(f"a seed is from 0 to 2^64 - 1, not {seed}")
        return self._of(self._engine.sampling(seed, 0), self._spaces)

    def reset(self, row: int | None = None) -> None:
        """Starts an episode: clears the stacked frames and recurrent state of all rows, or one."""
        self._engine.reset(row)

    def batched(self, rows: int) -> "Policy":
        """A copy for batches of up to `rows` observations. Each row has its own episode state."""
        return self._of(self._engine.batched(rows), self._spaces)

    def __copy__(self) -> "Policy":
        return self.batched(self._engine.rows())

    def __getstate__(self) -> tuple[bytes, list[bytes], tuple[int, int] | None]:
        return saved_by(self.save), self._engine.frames(), self._engine.draws()

    def __setstate__(self, state: tuple[bytes, list[bytes], tuple[int, int] | None]) -> None:
        contents, frames, draws = state
        engine = _core.Policy.from_bytes(contents)
        engine = engine.sampling(*draws) if draws else engine
        vars(self).update(vars(self._of(engine.with_frames(frames))))

    def publish(self, weights: "Policy") -> None:
        """Gives this policy and its copies the weights of another of the same shape."""
        self._engine.publish(weights._engine)

    def quantised(self) -> "Policy":
        """A copy with the current weights quantised to int8. Text policies are not supported."""
        return self._of(self._engine.quantised(), self._spaces)

    def actor(self, agent: int | str) -> "Policy":
        """One agent's policy, by name or index. It takes only that agent's observation."""
        team = self._spaces.team
        if team and self.action_space.count:
            raise InputError("one Dqn chooses for the whole team, so there are no actors")
        index = team.index(agent) if agent in team else agent
        if isinstance(index, str):
            raise InputError(f"there is no agent {agent!r} among {list(team)}")
        engine = self._engine.actor(index)
        spaces = self._spaces.of_agent(index) if self.action_space.agents else self._spaces
        return self._of(engine, spaces)

    def weights(self) -> dict[str, Array]:
        """Copies of the tensors, with the names and the layouts of the policy file."""
        return self._engine.tensors()

    def to_torch(self) -> Any:
        """Converts to a `torch.nn.Module` that returns Q-values, or actions within their bounds.

        It takes a batch of what the first layer sees: rows of floats; for convolutions, stacked
        images as channels x height x width, with bytes divided by 255; for text, the token ids from
        its method `tokenise`. For an observation of several parts, it takes a dictionary of those.

        A recurrent network's `forward(observation, state=None)` also returns its next state. A
        multi-agent policy with separate networks is refused: convert each `actor`.
        """
        from qflint._weights.to_torch import PolicyModule

        return PolicyModule(self._engine, self._spaces)

    @property
    def settings(self) -> dict[str, Any]:
        """The policy's settings: the tables `network` and `frames`, and `normalise` and `int8`."""
        return self._engine.settings()
