"""What `inspect` and exported C say about flattened spaces is true of the policy."""

import json
import re

import numpy as np
import pytest
from gymnasium import spaces

import qflint

HOUSE = spaces.Dict(
    temps=spaces.Box(-1, 1, (2, 2)),
    tariff=spaces.Discrete(3, start=1),
    doors=spaces.MultiBinary(2),
    more=spaces.Tuple([spaces.MultiDiscrete([2, 3], start=[-1, 0]), spaces.Box(-1, 1, ())]),
)


def flattening(command, policy, folder):
    policy.save(folder / "policy")
    return json.loads(command("inspect", folder / "policy", "--json").stdout)["flattening"]


def test_the_lines_give_the_same_actions_as_python(command, tmp_path):
    actions = spaces.MultiDiscrete([5, 3], start=[0, 2])
    policy = qflint.Dqn(HOUSE, actions).policy()
    lines = flattening(command, policy, tmp_path)
    HOUSE.seed(0)
    for _ in range(20):
        obs = HOUSE.sample()
        act, flat = policy.act(obs), np.full(15, np.nan)
        names = {"obs": obs, "act": act, "action": int(policy.values(obs).argmax())}
        for line in lines:
            place, entry = line.split(": ")
            if place.startswith("action"):
                assert eval(place.replace("/", "//"), names) == eval(entry, names)
                continue
            ends = [int(number) for number in re.findall(r"\d+", place)]
            one_hot = np.eye(ends[-1] + 1 - ends[0]).__getitem__
            flat[ends[0] : ends[-1] + 1] = np.ravel(eval(entry, names | {"one_hot": one_hot}))
        np.testing.assert_array_equal(flat, spaces.flatten(HOUSE, obs))
    assert [line for line in lines if line.startswith("action")] == [
        "action / 3 % 5: act.flat[0]",
        "action / 1 % 3: act.flat[1] - 2",
    ]


def test_exported_c_and_inspect_show_them(command, tmp_path):
    box = spaces.Box(-1, 1, (2,))
    policy = qflint.Sac(box, spaces.Dict({"a\\\n*/": box, "b": box})).policy()
    assert flattening(command, policy, tmp_path)[1] == 'action[2..3]: act["b"]'
    assert '  action[2..3]: act["b"]\n' in command("inspect", tmp_path / "policy").stdout
    policy.export(tmp_path / "policy.c", format="c")
    _, comment = (tmp_path / "policy.c").read_text().split("are flattened:\n")
    assert "action[2..3]" in comment
    assert all(re.fullmatch(r'// +".*"|//.*:|', line) for line in comment.splitlines())


@pytest.mark.parametrize("observations", [spaces.Box(-1, 1, (3,)), qflint.ObservationSpace([3])])
def test_plain_spaces_need_none(observations, command, tmp_path):
    policy = qflint.Dqn(observations, spaces.Discrete(2)).policy()
    assert flattening(command, policy, tmp_path) == []
