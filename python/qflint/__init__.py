"""Reinforcement learning in C++ and CUDA, from the kernels up.

    agent = qflint.Dqn(env.observation_space, env.action_space, preset="cartpole", seed=0)
    policy = qflint.train(agent, env).policy
    action = policy.act(observation)

Settings are keyword arguments, named as in the TOML files. `qflint settings` lists them.
"""

from qflint._agents import Agent, Counts, Ddpg, Dqn, Maddpg, Ppo, Pqn, Sac, Statistics, Td3, Tqc
from qflint._core import __version__
from qflint._demonstrations import load_minari
from qflint._engine_spaces import ActionSpace, Goal, ObservationSpace, PartSpace
from qflint._environments import Env, make_env, spaces_of
from qflint._errors import Error, InputError
from qflint._policy import Policy
from qflint._replay import Batch, Replay
from qflint._teams import WithState
from qflint._train import Progress, Score, TrainResult, evaluate, train
from qflint._warnings import QflintWarning
from qflint._weights.from_keras import import_keras
from qflint._weights.from_onnx import import_onnx
from qflint._weights.from_sb3 import import_sb3
from qflint._weights.from_torch import import_torch

__all__ = [
    "ActionSpace",
    "Agent",
    "Batch",
    "Counts",
    "Ddpg",
    "Dqn",
    "Env",
    "Error",
    "Goal",
    "InputError",
    "Maddpg",
    "ObservationSpace",
    "PartSpace",
    "Policy",
    "Ppo",
    "Pqn",
    "Progress",
    "QflintWarning",
    "Replay",
    "Sac",
    "Score",
    "Statistics",
    "Td3",
    "Tqc",
    "TrainResult",
    "WithState",
    "__version__",
    "evaluate",
    "import_keras",
    "import_onnx",
    "import_sb3",
    "import_torch",
    "load_minari",
    "make_env",
    "spaces_of",
    "train",
]
