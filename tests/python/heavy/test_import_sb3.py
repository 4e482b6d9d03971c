import json
import zipfile

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import qflint

FOUR = Box(-1, 1, (4,))
PUSH = Box(np.array([-2, 0.1], np.float32), np.array([3, 0.7], np.float32))


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space, self.shown = observation_space, action_space, []
        observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.step(None)[0], {}

    def step(self, action):
        self.shown.append(self.observation_space.sample())
        return self.shown[-1], 0.0, False, False, {}


def make(kind, env, policy="MlpPolicy", **options):
    return kind(policy, env, buffer_size=10, seed=0, device="cpu", policy_kwargs=options)


def q_values(model, observation):
    with torch.no_grad():
        return model.q_net(model.policy.obs_to_tensor(observation)[0])[0]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (FOUR, {}),
        (FOUR, {"activation_fn": torch.nn.Tanh, "net_arch": [4, 4, 4]}),
        (Discrete(5), {}),
        (MultiDiscrete([2, 3]), {}),
        (Box(0, 255, (4,), np.uint8), {}),  # Not a picture, so not divided.
        (Box(0, 255, (5, 6, 3), np.uint8), {}),
    ],
    ids=str,
)
def test_dqn(space, options, tmp_path):
    env = Noise(space, Discrete(3))
    model = make(sb3.DQN, env, **options)
    model.save(tmp_path / "model")
    observation = env.reset()[0]
    expected = q_values(model, observation)
    scale = max(1, expected.abs().max())
    close(qflint.import_sb3(model, space).values(observation) / scale, expected / scale)
    if len(space.shape) == 3:
        observation = observation.transpose(2, 0, 1)
    close(qflint.import_sb3(tmp_path / "model").values(observation) / scale, expected / scale)


@pytest.mark.parametrize("kind", [sb3.SAC, sb3.TD3])
def test_an_actor_on_pictures(kind):
    env = Noise(Box(0, 255, (40, 44, 3), np.uint8), PUSH)
    model, observation = make(kind, env, "CnnPolicy"), env.reset()[0]
    policy = qflint.import_sb3(model, env.observation_space)
    close(policy.act(observation), model.predict(observation, deterministic=True)[0])


@pytest.mark.parametrize("shape", [(40, 44, 1), (40, 44, 3), (3, 40, 44)])
def test_stacked_pictures(shape):
    env = Noise(Box(0, 255, shape, np.uint8), Discrete(3))
    stacked = VecFrameStack(DummyVecEnv([lambda: env]), 3)
    model = make(sb3.DQN, stacked, "CnnPolicy")
    policy = qflint.import_sb3(model, env.observation_space, frames={"stack": 3})
    observation = stacked.reset()
    for _ in range(4):
        close(policy.values(env.shown[-1]), q_values(model, observation))
        observation = stacked.step([0])[0]


def test_a_dictionary_is_an_argument():
    space = Dict(desired_goal=FOUR, achieved_goal=FOUR, observation=Discrete(3))
    env = Noise(space, Discrete(3))
    model, observation = make(sb3.DQN, env, "MultiInputPolicy"), env.reset()[0]
    close(qflint.import_sb3(model, space).values(observation), q_values(model, observation))
    with pytest.raises(qflint.InputError, match="give `observation_space`"):
        qflint.import_sb3(model)


@pytest.mark.parametrize(
    ("theirs", "ours"), [(sb3.TD3, qflint.Td3), (sb3.DDPG, qflint.Ddpg), (sb3.SAC, qflint.Sac)]
)
def test_actors_keep_their_bounds_and_go_on_training(theirs, ours, tmp_path):
    env = Noise(FOUR, PUSH)
    model = make(theirs, env, net_arch=[32, 2])
    model.save(tmp_path / "model.zip")
    policy = qflint.import_sb3(tmp_path / "model.zip")
    rows = np.random.default_rng(0).normal(0, 9, (6, 4)).astype(np.float32)
    expected = model.predict(rows, deterministic=True)[0]
    close(policy.act(rows), expected)
    agent = ours.from_policy(policy, batch_size=4)
    close(agent.act(rows[0], explore=False), expected[0])
    limited = gymnasium.wrappers.TimeLimit(env, 5)
    assert qflint.train(agent, limited, steps=10).progress.updates > 0


def test_no_pickle_is_read(tmp_path):
    make(sb3.SAC, Noise(FOUR, PUSH), activation_fn=torch.nn.Tanh).save(tmp_path / "model.zip")
    with (
        zipfile.ZipFile(tmp_path / "model.zip") as old,
        zipfile.ZipFile(tmp_path / "bare.zip", "w") as new,
    ):
        data = json.loads(old.read("data"), object_hook=lambda d: d | {":serialized:": "gone"})
        new.writestr("data", json.dumps(data))
        new.writestr("policy.pth", old.read("policy.pth"))
    assert qflint.import_sb3(tmp_path / "bare.zip").settings["network"]["activation"] == "tanh"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda env: sb3.PPO("MlpPolicy", env), "only DQN, TD3, DDPG and SAC"),
        (lambda env: make(sb3.TD3, env, activation_fn=torch.nn.ELU), "ELU is not supported"),
        (lambda env: sb3.SAC("MlpPolicy", env, buffer_size=10, use_sde=True), "use_sde"),
        (lambda env: make(sb3.TD3, VecNormalize(DummyVecEnv([lambda: env]))), "VecNormalize"),
        (lambda env: __file__, "cannot read"),
    ],
)
def test_what_qflint_cannot_compute_is_refused(model, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_sb3(model(Noise(FOUR, PUSH)))
