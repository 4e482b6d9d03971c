"""Observations of several parts, stacks of colour frames, and lists of layers."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import qflint

VIEW = spaces.Box(0, 255, (12, 10, 3), np.uint8)
WHEEL = spaces.Box(-1, 1, (1,))
CONVOLVED = {"convolutions": [{"filters": 4, "kernel": 4, "stride": 2}], "hidden": [8]}
SMALL = {"batch_size": 8, "replay": {"capacity": 200}}
MIXED = spaces.Dict(
    view=VIEW,
    body=spaces.Dict(speed=WHEEL, gear=spaces.Discrete(3)),
    mission=spaces.Text(6, charset="ab "),
    action_mask=spaces.MultiBinary(3),
)


class Noise(gymnasium.Env):
    def __init__(self, seen, done):
        self.observation_space, self.action_space = seen, done
        seen.seed(0)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.sample(), {}

    def step(self, action):
        self.time += 1
        return self.sample(), 1.0, False, self.time == 5, {}

    def sample(self):
        seen = self.observation_space.sample()
        if isinstance(seen, dict) and "action_mask" in seen:
            seen["action_mask"] = np.array([0, 1, 1], np.int8)
        return seen


def trained(agent, env, **settings):
    return qflint.train(agent, env, steps=60, evaluation={"episodes": 2}, **settings).policy


@pytest.mark.parametrize("shape", [(12, 10, 1), (12, 10, 3), (3, 12, 12)])
def test_a_stack_from_gymnasium_is_what_the_engine_would_stack(shape):
    def plain():
        return Noise(spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(3))

    wrapped = gymnasium.wrappers.FrameStackObservation(plain(), 4)
    policy = trained(qflint.Dqn(*qflint.spaces_of(wrapped), network=CONVOLVED, **SMALL), wrapped)
    other = qflint.Dqn(*qflint.spaces_of(plain), network=CONVOLVED, frames={"stack": 4}, **SMALL)
    other.set_weights(policy)
    stack, stacking = wrapped.observation_space.sample(), other.policy()
    for frame in stack:
        values = stacking.values(frame)
    np.testing.assert_array_equal(values, policy.values(stack))


def test_any_mix_trains_saves_and_acts(tmp_path):
    env = Noise(MIXED, spaces.Discrete(3))
    agent = qflint.Dqn(*qflint.spaces_of(env), vocabulary="a b ab", network=CONVOLVED, **SMALL)
    types = {part.name: part.type for part in agent.observation_space.parts}
    assert types == {"view": "uint8", "mission": "text"} | dict.fromkeys(
        ("body.speed", "body.gear"), "float32"
    )
    policy, seen = trained(agent, env, folder=tmp_path), env.reset()[0]
    assert policy.values(seen)[0] == -np.inf
    loaded = qflint.Policy.load(tmp_path / "policy.safetensors")
    again = qflint.Dqn.from_policy(loaded, **SMALL).policy()
    resumed = qflint.Dqn.load(tmp_path / "checkpoint.safetensors").policy()
    for copy in loaded, again, resumed, pickle.loads(pickle.dumps(policy)):
        np.testing.assert_array_equal(copy.values(seen), policy.values(seen))
    assert qflint.evaluate(loaded, env, episodes=1).return_mean == 5
    for key, other in ("view", 255 - seen["view"]), ("mission", "ab ab b a"):
        assert policy.values(seen | {key: other})[1] != policy.values(seen)[1]
    with pytest.raises(qflint.InputError, match="the key 'view'"):
        policy.act({key: value for key, value in seen.items() if key != "view"})


@pytest.mark.parametrize("kind", [qflint.Ddpg, qflint.Td3, qflint.Sac])
def test_a_vector_of_tuples_with_an_image(kind):
    env = gymnasium.vector.SyncVectorEnv([lambda: Noise(spaces.Tuple([VIEW, WHEEL]), WHEEL)] * 3)
    agent = kind(*qflint.spaces_of(env), environments=3, critic=CONVOLVED, **SMALL)
    policy, seen = trained(agent, env), env.reset()[0]
    singly = [policy.act((view, speed)) for view, speed in zip(*seen, strict=True)]
    np.testing.assert_allclose(policy.act(seen), singly, atol=1e-6)


@pytest.mark.parametrize("secret", [spaces.Box(-1, 1, (4,)), VIEW], ids=["vector", "image"])
def test_a_critic_can_see_what_the_actor_does_not(secret, tmp_path):
    env = Noise(spaces.Dict(policy=spaces.Box(-1, 1, (3,)), critic=secret), WHEEL)
    agent = qflint.Sac(
        *qflint.spaces_of(env), actor={"inputs": ["policy"]}, normalise=True, **SMALL
    )
    trained(agent, env, folder=tmp_path)
    policy, seen = qflint.Policy.load(tmp_path / "policy.safetensors"), env.reset()[0]
    assert [part.name for part in policy.observation_space.parts] == ["policy"]
    assert policy.weights()["layers.0.weight"].shape == (64, 3)
    action = policy.act({"policy": seen["policy"]})
    for learner in agent, qflint.Sac.from_policy(policy, **SMALL):
        np.testing.assert_allclose(learner.act(seen, explore=False), action, atol=1e-6)
    assert qflint.evaluate(policy, env, episodes=1).return_mean == 5


def test_a_dict_of_vectors_is_still_one_row_unless_a_network_chooses():
    seen = spaces.Dict(a=WHEEL, b=spaces.Discrete(2))
    policy = qflint.Dqn(seen, spaces.Discrete(2)).policy()
    assert policy.observation_space == qflint.ObservationSpace((3,))
    with pytest.raises(qflint.InputError, match="has 'c'.* parts are a or b"):
        qflint.Dqn(seen, spaces.Discrete(2), network={"inputs": ["c"]})


def test_a_replay_gives_each_part_in_its_own_type():
    env = Noise(spaces.Dict(view=VIEW, speed=WHEEL), spaces.Discrete(2))
    replay = qflint.Replay(*qflint.spaces_of(env), batch_size=2, frames={"stack": 2})
    first, second = env.reset()[0], env.step(0)[0]
    replay.add(first, 0, 1, second, True, False)
    for name, part in replay.sample().next_observations.items():
        assert part.dtype == first[name].dtype
        np.testing.assert_array_equal(part[1], [first[name], second[name]])


def test_the_engine_s_own_space_takes_a_dictionary():
    parts = [qflint.PartSpace("view", (4, 4), "uint8"), qflint.PartSpace("speed", (2,))]
    space = qflint.ObservationSpace(type="parts", parts=parts)
    policy = qflint.Dqn(space, qflint.ActionSpace(2)).policy()
    assert policy.act({"view": np.zeros((4, 4), np.uint8), "speed": [0, 1]}) in (0, 1)
    with pytest.raises(qflint.InputError, match="in the part 'speed', expected an observation of"):
        policy.act({"view": np.zeros((4, 4), np.uint8), "speed": [0, 1, 2]})


def test_a_list_of_layers_is_a_setting_of_every_network():
    layers = [{"kind": "dense", "units": 6}, {"kind": "residual", "layers": [{"kind": "gelu"}]}]
    agent = qflint.Td3(WHEEL, WHEEL, actor={"layers": layers}, critic={"layer_norm": True})
    assert agent.settings["actor"]["layers"] == layers
    assert qflint.Td3.from_policy(agent.policy()).settings["actor"]["layers"] == layers
    with pytest.raises(qflint.InputError, match=r"critic.layers\[0\] \(add\) cannot take 2 and 6"):
        qflint.Td3(WHEEL, WHEEL, critic={"layers": [{"kind": "residual", "layers": layers}]})
