import copy

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Text, Tuple

import qflint

SEEN, PUSH = Box(-1, 1, (3,)), Box(-2, 2, (1,))


def logged(count=8, **changes):
    seen = np.random.default_rng(0).uniform(-1, 1, (count + 1, 3))
    flags = np.zeros(count, bool)
    columns = {"observations": seen[:-1], "actions": seen[:-1, :1], "rewards": np.zeros(count)}
    columns |= {"next_observations": seen[1:], "terminated": flags, "truncated": flags}
    return {name: column.copy() for name, column in columns.items()} | changes


@pytest.mark.parametrize("kind", [qflint.Td3, qflint.Ddpg, qflint.Sac, qflint.Tqc])
def test_an_actor_learns_from_data_alone(kind):
    """Every action is paid alike, so only the cloning term can move it to the data's mean."""
    data = logged(2000, rewards=np.ones(2000), terminated=np.ones(2000, bool))
    meant = data["actions"]
    data["actions"] = meant + np.random.default_rng(1).uniform(-0.5, 0.5, meant.shape)
    soft = {"sac": {"temperature": 1e-3}} if kind in (qflint.Sac, qflint.Tqc) else {}
    agent = kind(SEEN, PUSH, batch_size=32, demonstrations={"cloning": 1}, **soft)
    agent.add_demonstrations(**data)
    agent.learn(600)
    assert np.abs(agent.policy().act(data["observations"]) - meant).mean() < 0.1
    assert copy.deepcopy(agent).demonstrations == 2000


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("observations", np.nan, "row 5 of the demonstrations"),
        ("next_observations", 1e300, "row 5 of the demonstrations"),
        ("rewards", np.inf, "row 5 of the demonstrations, the reward is inf"),
        ("actions", 2.5, "row 5 .* is 2.5, outside its bounds of -2 and 2"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_bad_value_is_refused_with_its_row(column, value, message):
    agent, data = qflint.Td3(SEEN, PUSH), logged()
    data[column][5] = value
    with pytest.raises(qflint.InputError, match=message):
        agent.add_demonstrations(**data)
    assert agent.demonstrations == 0


@pytest.mark.parametrize(
    ("actions", "changes", "message"),
    [
        (PUSH, {"rewards": np.zeros(7)}, "`rewards` lacks row 7: it has 7 rows"),
        (PUSH, {"rewards": 0}, "`rewards` needs a row for each step"),
        (Discrete(2), {"actions": [0, 1, 2, 0, 0, 0, 0, 0]}, "row 2 .* action 2 is not among"),
        (MultiDiscrete([2, 2]), {"actions": [[0, 1]] * 3 + [[0, 2]] * 5}, "row 3 of the"),
    ],
)
def test_columns_that_do_not_fit_are_refused(actions, changes, message):
    agent = (qflint.Td3 if actions is PUSH else qflint.Dqn)(SEEN, actions)
    with pytest.raises(qflint.InputError, match=message):
        agent.add_demonstrations(**logged(**changes))
    assert agent.demonstrations == 0


def test_choices_are_cloned_from_parts_of_every_kind():
    space = Dict(image=Box(0, 255, (4, 4), np.uint8), pair=Tuple([Discrete(2), SEEN]), say=Text(9))
    sides = np.arange(12) % 2
    seen = {
        "image": np.zeros((12, 4, 4), np.uint8),
        "pair": (sides, np.zeros((12, 3))),
        "say": ["go"] * 12,
    }
    agent = qflint.Dqn(
        space,
        Discrete(3),
        vocabulary="go",
        batch_size=8,
        network={"lstm": 4},
        demonstrations={"cloning": 1},
    )
    masks = np.tile([1, 1, 0], (12, 1))
    agent.add_demonstrations(seen, 1 - sides, 0 * sides, seen, sides >= 0, sides < 0, masks=masks)
    agent.learn(200)
    np.testing.assert_equal(agent.policy().act(seen, masks), 1 - sides)


def test_a_team_is_cloned():
    spaces = dict.fromkeys("ab", SEEN), dict.fromkeys("ab", PUSH)
    seen, actions = (
        dict.fromkeys("ab", np.zeros((4, 3))),
        {"a": np.ones((4, 1)), "b": -np.ones((4, 1))},
    )
    agent = qflint.Maddpg(
        *spaces, batch_size=4, maddpg={"shared_critic": False}, demonstrations={"cloning": 10}
    )
    agent.add_demonstrations(
        seen, actions, np.ones((4, 2)), seen, np.ones(4, bool), np.zeros(4, bool)
    )
    agent.learn(300)
    done = agent.policy().act(dict.fromkeys("ab", np.zeros(3)))
    np.testing.assert_allclose([done["a"], done["b"]], [[1], [-1]], atol=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [qflint.Sac, qflint.Tqc, qflint.Td3])
def test_a_warm_start_acts_at_once_and_holds_its_actor_still(kind):
    policy = kind(*qflint.spaces_of("pendulum"), seed=3).policy()
    agent = kind.from_policy(
        policy, preset="pendulum", actor={"optimizer": {"frozen_updates": 50}}, learning_starts=0
    )
    rows = np.zeros((200, 3), np.float32)
    noise = np.array([agent.act(row) for row in rows]) - policy.act(rows)
    assert 0.15 < noise.std() < 0.25  # A tenth of half the range.
    short = {"evaluation": {"episodes": 1}}
    qflint.train(agent, "pendulum", steps=152, **short)  # A batch of 100 three-step returns.
    np.testing.assert_equal(agent.policy().weights(), policy.weights())
    assert agent.counts().updates == 50
    qflint.train(agent, "pendulum", steps=250, **short)
    assert not np.array_equal(agent.policy().act(rows), policy.act(rows))
