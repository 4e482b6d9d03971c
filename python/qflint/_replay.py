"""The agents' replay buffer, for use with your own learner."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from qflint import _core
from qflint._engine_spaces import Channels, Vocabulary
from qflint._layouts import Array
from qflint._spaces import HasSpaces, Spaces
from qflint._warnings import Warner


@dataclass(frozen=True)
class Batch:
    """Sampled transitions, one in each row. The TD target is `returns + discounts * V(next)`."""

    observations: Any
    """Floats, bytes or token ids. With `frames.stack`, the shape is rows x stack x frame shape.

    If images or text come with other parts, this is a dictionary with such an array for each part.
    """
    next_observations: Any
    actions: Array
    """Discrete actions counted from 0, or rows of continuous actions scaled to [-1, 1]."""
    returns: Array
    """The discounted sum of the n-step window's m rewards. With several agents, rows x agents."""
    discounts: Array
    """gamma^m, or 0 where the episode terminated."""
    next_masks: Array | None
    weights: Array
    """Importance weights."""
    slots: Array
    """`slots` and `tickets` tell `update_priorities` which transitions were sampled."""
    tickets: Array


class Replay(HasSpaces):
    """A replay buffer that stores each observation once.

    Frame stacks, n-step returns and hindsight goals are formed when a batch is sampled.
    `len(replay)` counts the transitions that can be sampled. It serves one thread at a time.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        vocabulary: Vocabulary | None = None,
        channels: Channels | None = None,
        masked: bool = False,
        goal_env: Any = None,
        td_errors: Callable[[Batch], ArrayLike] | None = None,
        **settings: Any,
    ) -> None:
        """Takes an agent's arguments, and its settings `seed`, `environments`, `gamma`,
        `batch_size`, `frames`, `replay` and `device`.

        `td_errors` is a function that returns the TD errors of a batch of new transitions. It is
        needed if their initial priorities come from TD errors.
        """
        self._spaces = Spaces.of(
            observation_space,
            action_space,
            vocabulary=vocabulary,
            channels=channels,
            masked=masked,
            goal_env=goal_env,
        )
        self._td_errors = (lambda fields: td_errors(Batch(**fields))) if td_errors else None
        self._warn = Warner()
        self._engine = _core.Replay(
            self._spaces.for_engine(),
            self._spaces.weak_judge(),
            settings,
            self._td_errors and weakref.proxy(self._td_errors),
        )

    def add(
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
        environment: int = 0,
    ) -> None:
        """Stores a transition of `environment`, or a batch for the environments from it onwards.

        The arguments are those of an agent's `step`. A transition that does not start where the
        environment's last one ended starts a new episode.
        """
        step = (observation, action, reward, next_observation, terminated, truncated)
        self._engine.add(self._spaces.encode_step(step, mask, next_mask), skip, environment)

    def __len__(self) -> int:
        return self._engine.size()

    def sample(self) -> Batch:
        """Samples a batch. Each call counts as one update in the settings' schedules."""
        batch = Batch(**self._engine.sample())
        self._warn(self._engine.warnings())
        return batch

    def update_priorities(self, batch: Batch, td_errors: ArrayLike) -> None:
        """Sets priorities from a batch's TD errors, skipping transitions overwritten since."""
        self._engine.update_priorities(batch.slots, batch.tickets, td_errors)
