import copy
import json
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import sb3_contrib as contrib
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from networks import close
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import qflint

pytestmark = pytest.mark.filterwarnings("error::qflint.QflintWarning")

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


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (FOUR, {}),
        (FOUR, {"activation_fn": torch.nn.Tanh, "net_arch": [4, 4, 4]}),
        (Discrete(5), {}),
        (MultiDiscrete([2, 3]), {}),
        (Box(0, 255, (4,), np.uint8), {}),  # Not an image, so not divided.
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
def test_an_actor_on_images(kind):
    env = Noise(Box(0, 255, (40, 44, 3), np.uint8), PUSH)
    model, observation = make(kind, env, "CnnPolicy"), env.reset()[0]
    policy = qflint.import_sb3(model, env.observation_space)
    close(policy.act(observation), model.predict(observation, deterministic=True)[0])


@pytest.mark.parametrize("shape", [(40, 44, 1), (40, 44, 3), (3, 40, 44)])
def test_stacked_images(shape):
    env = Noise(Box(0, 255, shape, np.uint8), Discrete(3))
    stacked = VecFrameStack(DummyVecEnv([lambda: env]), 3)
    model = make(sb3.DQN, stacked, "CnnPolicy")
    policy = qflint.import_sb3(model, env.observation_space, frames={"stack": 3})
    observation = stacked.reset()
    for _ in range(4):
        close(policy.values(env.shown[-1]), q_values(model, observation))
        observation = stacked.step([0])[0]


def test_the_dictionary_of_a_file_is_an_argument(tmp_path):
    space = Dict(desired_goal=FOUR, achieved_goal=FOUR, observation=Discrete(3))
    env = Noise(space, Discrete(3))
    model, observation = make(sb3.DQN, env, "MultiInputPolicy"), env.reset()[0]
    model.save(tmp_path / "model.zip")
    for policy in qflint.import_sb3(model), qflint.import_sb3(tmp_path / "model.zip", space):
        close(policy.values(observation), q_values(model, observation))
    with pytest.raises(qflint.InputError, match="give `observation_space`"):
        qflint.import_sb3(tmp_path / "model.zip")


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


KINDS = {sb3.PPO: qflint.Ppo, sb3.A2C: qflint.Ppo, contrib.TRPO: qflint.Ppo}
KINDS |= {sb3.DQN: qflint.Dqn, contrib.QRDQN: qflint.Dqn, sb3.TD3: qflint.Td3}
KINDS |= {sb3.DDPG: qflint.Ddpg, sb3.SAC: qflint.Sac, contrib.TQC: qflint.Tqc}
IMAGE = Box(0, 255, (36, 40, 2), np.uint8)
SEEN = {
    "MlpPolicy": FOUR,
    "CnnPolicy": IMAGE,
    "MultiInputPolicy": Dict(arm=FOUR, camera=IMAGE, mode=Discrete(3)),
}


def trained(kind, env, policy="MlpPolicy", use_sde=None, **options):
    """After one update, and with outputs that are large enough to tell apart."""
    settings = (
        {"n_steps": 8} if KINDS[kind] is qflint.Ppo else {"buffer_size": 9, "learning_starts": 7}
    )
    settings |= {} if kind is sb3.A2C else {"batch_size": 8}
    settings |= {"use_sde": True} if use_sde else {}
    model = kind(policy, env, seed=0, device="cpu", policy_kwargs=options, **settings).learn(8)
    if hasattr(model.policy, "action_net"):
        model.policy.action_net.weight.data *= 100
    return model


def same_actions(policy, model, space, spread=1):
    for _ in range(20):
        seen = space.sample() if spread == 1 else space.sample() * spread
        normaliser = model.get_vec_normalize_env()
        theirs = normaliser.normalize_obs(seen) if normaliser else seen
        close(policy.act(seen), model.predict(theirs, deterministic=True)[0])


@pytest.mark.parametrize("policy_class", SEEN)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_every_algorithm_with_each_policy_class(kind, policy_class, tmp_path):
    space = SEEN[policy_class]
    env = Noise(space, Discrete(3) if KINDS[kind] is qflint.Dqn else PUSH)
    small = {"CnnPolicy": {"features_dim": 8}, "MultiInputPolicy": {"cnn_output_dim": 8}}
    options = {"net_arch": [8, 8], "features_extractor_kwargs": small.get(policy_class)}
    model = trained(kind, env, policy_class, activation_fn=torch.nn.ELU, **options)
    model.save(tmp_path / "model.zip")
    same_actions(qflint.import_sb3(model, space), model, space)
    same_actions(policy := qflint.import_sb3(tmp_path / "model.zip", space), model, space)
    settings = {} if KINDS[kind] is qflint.Ppo else {"replay": {"capacity": 300}}
    same_actions(KINDS[kind].from_policy(policy, **settings).policy(), model, space)


@pytest.mark.parametrize(
    "actions", [Discrete(3), MultiDiscrete([2, 2]), MultiDiscrete([3, 2]), MultiBinary(3)], ids=str
)
def test_ppo_with_choices(actions):
    model = trained(sb3.PPO, Noise(FOUR, actions))
    same_actions(policy := qflint.import_sb3(model), model, FOUR)
    same_actions(qflint.Ppo.from_policy(policy).policy(), model, FOUR)


def test_ppo_keeps_its_deviations():
    model = trained(sb3.PPO, Noise(FOUR, Box(-30, 30, (2,))), log_std_init=-1)
    draws = qflint.import_sb3(model).sampling().act(np.zeros((4000, 4), np.float32))
    np.testing.assert_allclose(draws.std(0), model.policy.log_std.detach().exp(), rtol=0.05)


def test_sac_with_gsde_clips_its_mean(tmp_path):
    model = trained(sb3.SAC, Noise(FOUR, PUSH), use_sde=True, clip_mean=0.5)
    model.save(tmp_path / "model.zip")
    for source in model, tmp_path / "model.zip":
        same_actions(policy := qflint.import_sb3(source), model, FOUR, spread=30)
    with pytest.warns(qflint.QflintWarning, match="clamps its last layer"):
        agent = qflint.Sac.from_policy(policy)
    same_actions(agent.policy(), model, FOUR, spread=0.01)


def test_ppo_with_gsde_and_squashing():
    model = trained(sb3.PPO, Noise(FOUR, PUSH), use_sde=True, squash_output=True)
    same_actions(qflint.import_sb3(model), model, FOUR, spread=3)


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.SAC, sb3.DQN])
def test_vec_normalize(kind, tmp_path):
    far = Box(90, 100, (4,))
    env = Noise(far, Discrete(3) if kind is sb3.DQN else PUSH)
    model = trained(kind, VecNormalize(DummyVecEnv([lambda: env]), clip_obs=0.7))
    model.save(path := tmp_path / "model.zip")
    if kind is sb3.PPO:
        with pytest.warns(qflint.QflintWarning, match="inside VecNormalize.*`normalise`"):
            qflint.import_sb3(path)
    model.get_env().save(tmp_path / "vecnormalize.pkl")
    with pytest.warns(qflint.QflintWarning, match="vecnormalize.pkl lies beside it"):
        qflint.import_sb3(path)
    policy = qflint.import_sb3(path, normalise=tmp_path / "vecnormalize.pkl")
    agent = KINDS[kind].from_policy(policy)
    for each in qflint.import_sb3(model), policy, agent.policy(), copy.deepcopy(policy):
        same_actions(each, model, far)
    assert kind is sb3.DQN or agent.settings["normalise_limit"] == 0.7


@pytest.mark.parametrize("keys", [["arm"], ["arm", "leg"]])
@pytest.mark.parametrize(
    "more", [{}, {"camera": Box(0, 255, (2, 36, 40), np.uint8)}], ids=["vectors", "image"]
)
def test_vec_normalize_on_some_parts(keys, more):
    space = Dict(arm=Box(3, 9, (2,)), leg=Box(-40, 40, (3,)), **more)
    env = VecNormalize(DummyVecEnv([lambda: Noise(space, PUSH)]), norm_obs_keys=keys, clip_obs=1)
    model = trained(sb3.TD3, env, "MultiInputPolicy", net_arch=[8])
    same_actions(qflint.import_sb3(model, space), model, space)


def test_the_file_of_statistics_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "bad.pkl").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(qflint.InputError, match="bad.pkl as the file of a VecNormalize"):
        qflint.import_sb3(make(sb3.TD3, Noise(FOUR, PUSH)), normalise=tmp_path / "bad.pkl")
    assert not (tmp_path / "touched").exists()


def test_stacked_tables_are_joined_along_their_last_axis():
    env = Noise(Box(-1, 1, (2, 3)), Discrete(3))
    stacked = VecFrameStack(DummyVecEnv([lambda: env]), 2)
    model = make(sb3.DQN, stacked)
    policy = qflint.import_sb3(model, env.observation_space, frames={"stack": 2})
    policy.act(stacked.reset()[0, :, 3:])
    expected = q_values(model, stacked.step([0])[0])
    close(policy.values(env.shown[-1]), expected)


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 6)
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(4, 6), torch.nn.LayerNorm(6), torch.nn.SiLU()
        )

    def forward(self, x):
        return self.layers(x)


def test_an_extractor_of_your_own_is_traced_but_is_not_in_a_file(tmp_path):
    model = trained(sb3.PPO, Noise(FOUR, PUSH), features_extractor_class=Extractor)
    same_actions(qflint.import_sb3(model), model, FOUR)
    model.save(tmp_path / "model.zip")
    with pytest.raises(qflint.InputError, match="Extractor, whose code is not in the file"):
        qflint.import_sb3(tmp_path / "model.zip")


@pytest.mark.parametrize("actions", [PUSH, Discrete(3), MultiDiscrete([3, 2])], ids=str)
def test_a_policy_as_a_module_and_as_onnx(actions, tmp_path):
    """It gives the action, the value and the log probability."""

    class Greedy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = model.policy

        def forward(self, observation):
            return self.policy(observation, deterministic=True)

    model = trained(sb3.PPO, Noise(FOUR, actions))
    same_actions(qflint.import_torch(Greedy(), FOUR, actions), model, FOUR)
    torch.onnx.export(Greedy(), (torch.zeros(1, 4),), tmp_path / "ppo.onnx", dynamo=False)
    same_actions(qflint.import_onnx(tmp_path / "ppo.onnx", FOUR, actions), model, FOUR)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda env: contrib.ARS("MlpPolicy", env), "ars.policies, which is not"),
        (lambda env: make(sb3.TD3, env, activation_fn=torch.nn.Mish), "Mish is not supported"),
        (lambda env: __file__, "cannot read"),
    ],
)
def test_what_qflint_cannot_compute_is_refused(model, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_sb3(model(Noise(FOUR, PUSH)))
