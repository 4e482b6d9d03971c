import array
from collections import OrderedDict

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from safetensors.numpy import load_file
from toy_envs import Anything

import qflint

FOUR = Box(-9, 9, (4,))
SMALL = {"batch_size": 4, "replay": {"capacity": 100}}

OBSERVATIONS = [
    Box(-1, 1, ()),
    Box(-1, 1, (3,), np.float64),
    Box(-9, 9, (2, 3), np.int16),
    Box(0, 1, (2, 2, 2), np.uint8),
    Box(0, 1, (3,), bool),
    Box(-1, 1, (1, 2, 1, 2, 2), np.float16),
    Discrete(4, start=-2),
    MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-1, 5]]),
    MultiBinary([2, 3]),
    Tuple([Discrete(3), Box(-1, 1, (2,))]),
    Dict(OrderedDict(z=Discrete(2), a=Dict(b=Tuple([MultiBinary(2), Box(0, 1, ())])))),
]

ACTIONS = [
    Discrete(3, start=5),
    MultiDiscrete([2, 3], start=[-1, 1]),
    MultiBinary(5),
    Tuple([Discrete(2), Dict(a=MultiDiscrete([2, 2]))]),
    Box(-1, 3, ()),
    Box(0.1, 0.3, (2, 2), np.float64),
    Dict(a=Box(-1, 1, (2,)), b=Box(5, 6, (1,))),
]


@pytest.mark.parametrize("space", OBSERVATIONS, ids=str)
def test_observations_are_flattened_as_gymnasium_does(space, tmp_path):
    qflint.Dqn(space, Discrete(2), network={"hidden": []}).policy().save(tmp_path / "policy")
    policy, tensors = qflint.Policy.load(tmp_path / "policy"), load_file(tmp_path / "policy")
    batch_space = gymnasium.vector.utils.batch_space(space, 3)
    batch_space.seed(0)
    batch = batch_space.sample()
    singles = list(gymnasium.vector.utils.iterate(batch_space, batch))
    rows = np.array([spaces.flatten(space, single) for single in singles], np.float32)
    expected = rows @ tensors["layers.0.weight"].T + tensors["layers.0.bias"]
    np.testing.assert_allclose([policy.values(single) for single in singles], expected, atol=1e-5)
    np.testing.assert_allclose(policy.values(batch), expected, atol=1e-5)


@pytest.mark.parametrize("space", ACTIONS, ids=str)
def test_actions_are_as_the_environment_takes_them(space, tmp_path):
    real = space in ACTIONS[4:]
    kind, wild = (qflint.Td3, {"noise": {"sigma": 9}}) if real else (qflint.Dqn, {})
    agent = kind(FOUR, space, **SMALL, **wild)
    qflint.train(agent, Anything(FOUR, space), steps=30, folder=tmp_path)
    assert space.contains(qflint.Policy.load(tmp_path / "policy.safetensors").act(np.zeros(4)))
    loaded = kind.load(tmp_path / "checkpoint.safetensors")
    assert space.contains(loaded.act(np.zeros(4)))

    batched = kind(FOUR, space, environments=3, **SMALL)
    actions = batched.act(np.zeros((3, 4)))
    assert gymnasium.vector.utils.batch_space(space, 3).contains(actions)
    batched.step(np.zeros((3, 4)), actions, [0] * 3, np.ones((3, 4)), [0] * 3, [0] * 3)


def test_joint_choices_and_their_masks_vary_the_last_fastest():
    space = MultiDiscrete([2, 3], start=[0, 10])
    replay = qflint.Replay(FOUR, space, masked=True, batch_size=1)
    mask = (np.array([0, 1]), np.array([1, 0, 1]))
    replay.add(np.zeros(4), [1, 12], 0, np.ones(4), False, False, next_mask=mask)
    batch = replay.sample()
    assert batch.actions.tolist() == [5]
    assert np.flatnonzero(batch.next_masks).tolist() == [3, 5]
    agent = qflint.Dqn(FOUR, space)
    assert {tuple(agent.act(np.zeros(4), mask)) for _ in range(40)} == {(1, 10), (1, 12)}


def test_a_mask_may_come_within_the_observation():
    image = Box(0, 255, (4, 4, 3), np.uint8)
    agent = qflint.Dqn(Dict(observation=image, action_mask=MultiBinary(3)), Discrete(3))
    assert agent.observation_space == qflint.ObservationSpace((4, 4, 3), "uint8")
    seen = {"observation": np.zeros((4, 4, 3), np.uint8), "action_mask": [0, 0, 1]}
    assert {agent.act(seen) for _ in range(20)} == {agent.policy().act(seen)} == {2}


@pytest.mark.parametrize(
    ("shape", "given", "channels"),
    [
        ((21, 16, 3), None, "last"),
        ((7, 7, 20), None, "last"),
        ((4, 8, 8), None, "first"),
        ((20, 7, 7), None, "first"),
        ((3, 16, 21), None, "first"),
        ((3, 16, 21), "last", "last"),
    ],
)
def test_an_image_s_channels_are_found(shape, given, channels):
    agent = qflint.Dqn(Box(0, 255, shape, np.uint8), Discrete(2), channels=given, **SMALL)
    assert agent.observation_space.channels == channels


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Sequence(FOUR), Discrete(2), "observation space is a Sequence"),
        (Dict(a=spaces.Graph(FOUR, None)), Discrete(2), r"\['a'\] is a Graph"),
        (spaces.OneOf([FOUR]), Discrete(2), "is a OneOf"),
        (4, Discrete(2), "is a int"),
        (spaces.Text(9), Discrete(2), "needs a `vocabulary`"),
        (Tuple([FOUR, spaces.Text(9)]), Discrete(2), "needs a `vocabulary`"),
        (FOUR, spaces.Text(9), "action space is a Text"),
        (FOUR, Box(0, 3, (2,), int), "Box of int64"),
        (FOUR, Box(-np.inf, 1, (2,)), "without finite bounds"),
        (FOUR, Tuple([FOUR, Discrete(2)]), "mix a Box"),
        (FOUR, MultiBinary(70), "more than 65536 actions"),
        (FOUR, FOUR, "dqn needs a choice"),
        ({"a": FOUR}, {"b": Discrete(2)}, "the same agents"),
    ],
)
def test_an_unsupported_space_is_refused_by_name(observations, actions, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.Dqn(observations, actions)


def forms_of(values):
    unaligned = np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1)
    yield from (values.tolist(), values.astype(np.int64), values.astype(">u2"))
    yield np.asfortranarray(values)
    yield np.repeat(values, 2, axis=-1)[..., ::2]
    yield np.flip(np.flip(values).copy())
    yield unaligned.reshape(values.shape)
    yield memoryview(values)
    yield values.view(np.recarray)
    if values.dtype == np.float32:
        yield from (values.astype(dtype) for dtype in (">f4", np.float16, np.float64, np.uint8))


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_every_form_of_an_array_gives_the_same_values(dtype):
    policy = qflint.Dqn(Box(0, 255, (2, 3), dtype), Discrete(2)).policy()
    values = np.arange(0, 240, 40, dtype).reshape(2, 3)
    for form in forms_of(values):
        np.testing.assert_array_equal(policy.values(form), policy.values(values))
    assert qflint.Dqn(FOUR, Discrete(2)).act(array.array("d", [1, 2, 3, 4])) in (0, 1)


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (FOUR, np.zeros(5), r"shape \(4,\), or a batch of them, but got \(5,\)"),
        (FOUR, np.zeros((0, 4)), "empty"),
        (FOUR, np.zeros(4, complex), "complex128"),
        (FOUR, list("1234"), "must hold numbers"),
        (FOUR, None, "NoneType"),
        (FOUR, (np.zeros(4), {}), "is no array"),
        (FOUR, [0, 0, np.nan, 0], "value 2 of the observation is"),
        (FOUR, np.ma.masked_equal([1, 2, 3, 4], 2), "MaskedArray"),
        (Box(0, 255, (2, 3), np.uint8), np.zeros((3, 2), np.uint8), r"but got \(3, 2\)"),
        (Box(0, 255, (2,), np.uint8), [0.5, 0.5], "whole numbers"),
        (Box(0, 255, (2,), np.uint8), [0, 256], "the value 256"),
        (Discrete(3, start=1), 0, "0 is not among 1 to 3"),
        (Discrete(3), 1.5, "whole numbers"),
        (Dict(a=FOUR, b=FOUR), {"a": np.zeros(4)}, "the key 'b'"),
        (qflint.ObservationSpace([4], "text", vocabulary="go"), b"go", "text, but got bytes"),
    ],
)
def test_an_observation_is_never_misread(space, observation, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.Dqn(space, Discrete(2)).policy().act(observation)


@pytest.mark.parametrize(
    ("action", "message"), [(0.7, "whole"), (2**32, "not among"), (2, "among")]
)
def test_an_action_is_never_misread(action, message):
    agent = qflint.Dqn(FOUR, Discrete(2))
    with pytest.raises(qflint.InputError, match=message):
        agent.step(np.zeros(4), action, 0, np.zeros(4), False, False)
    assert agent.counts().steps == 0
