"""The games of ale-py, under the protocol of Mnih et al. (2015).

Importing this needs the extra `atari`. Grey-scaling, resizing and stacking are left to the agent's
`frames`, so that a policy carries them wherever it is loaded.
"""

import difflib
import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ale_py
import gymnasium
import numpy as np
from ale_py import roms

from qflint._errors import InputError
from qflint._layouts import Array

LARGEST_SETTING = 2**31 - 1  # The emulator's settings are C ints.


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _suggestion(name: str, names: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), list(names), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def _find_rom(game: str) -> str:
    """The path of a game's ROM. The name may be "MsPacman", "ms_pacman" or "Ms. Pac-Man"."""
    games = {_letters(rom): rom for rom in roms.get_all_rom_ids()}
    if _letters(game) not in games:
        raise InputError(f"ale-py has no game {game!r}{_suggestion(game, games.values())}")
    path = str(roms.get_rom_path(games[_letters(game)]))
    if not ale_py.ALEInterface.isSupportedROM(path):  # Loading it would end the process.
        raise InputError(f"ale-py cannot play {game!r} with one player")
    return path


def _count(name: str, value: Any, least: int) -> int:
    number = isinstance(value, int | float | np.integer) and not isinstance(value, bool)
    if not number or not least <= value <= LARGEST_SETTING or value != int(value):
        raise InputError(
            f"{name} must be a whole number from {least} to {LARGEST_SETTING}, not {value!r}"
        )
    return int(value)


def _choice(name: str, value: Any, choices: list[int]) -> int | None:
    if value is not None and (isinstance(value, bool) or value not in choices):
        raise InputError(f"this game's {name} must be one of {choices}, not {value!r}")
    return None if value is None else int(value)


class Atari(gymnasium.Env):  # type: ignore[misc]
    """An Atari game. An episode spans all its lives, and the reward is the change in its score.

    Args:
        sticky_actions: The probability, at each frame, that the previous action is repeated.
        noops: An episode starts with a random number of no-op frames, from 0 to this.
        frame_skip: The number of frames for which an action is held.
        max_frames: An episode is truncated after this many frames. The default is half an hour.
        full_action_space: All 18 actions of the joystick, not only those that the game uses.
        mode, difficulty: The console's switches, where the game has variants.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}

    def __init__(
        self,
        game: str,
        *,
        sticky_actions: float = 0,
        noops: int = 30,
        frame_skip: int = 4,
        max_frames: int = 108_000,
        full_action_space: bool = False,
        mode: int | None = None,
        difficulty: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        number = isinstance(sticky_actions, int | float) and not isinstance(sticky_actions, bool)
        if not number or not 0 <= sticky_actions <= 1:
            raise InputError(
                f"sticky_actions must be a chance from 0 to 1, such as 0.25, not {sticky_actions!r}"
            )
        if not isinstance(full_action_space, bool):
            raise InputError(f"full_action_space must be true or false, not {full_action_space!r}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode can only be 'rgb_array', not {render_mode!r}")
        self.game, self.render_mode = game, render_mode
        self._noops = _count("noops", noops, 0)
        self._frame_skip = _count("frame_skip", frame_skip, 1)
        max_frames = _count("max_frames", max_frames, self._noops + 1)

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._rom = _find_rom(game)
        self.rom_name = Path(self._rom).stem
        self.ale = ale = ale_py.ALEInterface()
        ale.setFloat("repeat_action_probability", sticky_actions)
        ale.setInt("max_num_frames_per_episode", max_frames)
        ale.loadROM(self._rom)
        self._mode = _choice("mode", mode, ale.getAvailableModes())
        self._difficulty = _choice("difficulty", difficulty, ale.getAvailableDifficulties())
        self._seeded = False
        protocol = {
            "sticky_actions": float(sticky_actions),
            "noops": self._noops,
            "frame_skip": self._frame_skip,
            "max_frames": max_frames,
            "full_action_space": full_action_space,
            "mode": self._mode,
            "difficulty": self._difficulty,
        }
        self.atari_protocol = {key: value for key, value in protocol.items() if value is not None}

        self._actions = ale.getLegalActionSet() if full_action_space else ale.getMinimalActionSet()
        self._before = ale.getScreenRGB()
        self.observation_space = gymnasium.spaces.Box(0, 255, self._before.shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(self._actions))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._seeded:
            self._switch_on()
        self.ale.reset_game()
        for _ in range(self.np_random.integers(self._noops + 1)):
            self.ale.act(ale_py.Action.NOOP)
            if self.ale.game_over():
                self.ale.reset_game()
        self._screen: Array = self.ale.getScreenRGB()
        return self._screen, {"lives": self.ale.lives()}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(self._actions):
            raise InputError(f"the action must be from 0 to {len(self._actions) - 1}, not {action}")
        ale, held, score = self.ale, self._actions[action], 0
        for frame in range(1, self._frame_skip + 1):
            last = frame == self._frame_skip
            if last:
                ale.getScreenRGB(self._before)
            score += ale.act(held)
            if ale.game_over():
                break
        self._screen = screen = ale.getScreenRGB()
        if last:  # Games draw some objects only in every other frame.
            np.maximum(screen, self._before, out=screen)
        terminated = ale.game_over(with_truncation=False)
        return screen, float(score), terminated, ale.game_truncated(), {"lives": ale.lives()}

    def render(self) -> Array | None:
        return self._screen.copy() if self.render_mode else None

    def _switch_on(self) -> None:
        """Reloads the ROM, since only that reads the seed. It also resets mode and difficulty."""
        self.ale.setInt("random_seed", int(self.np_random.integers(LARGEST_SETTING)))
        self.ale.loadROM(self._rom)
        if self._mode is not None:
            self.ale.setMode(self._mode)
        if self._difficulty is not None:
            self.ale.setDifficulty(self._difficulty)
        self._seeded = True


def make_atari(game: str, settings: dict[str, Any]) -> Atari:
    known = list(inspect.signature(Atari).parameters)[1:]
    for key in settings:
        if key not in known:
            hint = _suggestion(key, known) or f": there are {', '.join(known)}"
            raise InputError(f"an Atari game has no setting {key!r}{hint}")
    return Atari(game, **settings)
