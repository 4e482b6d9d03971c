"""Values in a loose form are taken where they can mean only one thing."""

import tomllib

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from safetensors.numpy import load_file
from toy_envs import Anything, Endless

import qflint

ONE = spaces.Box(-1, 1, (1,))


def test_a_number_stands_for_a_box_of_one():
    agent = qflint.Ddpg(ONE, ONE)
    policy = agent.policy()
    assert policy.act(0.5) == policy.act(np.float32([0.5])) == agent.act(0.5, explore=False)
    agent.step(0.5, -0.25, np.float32([1]), np.float64(0.25), np.array([False]), 0)
    assert agent.counts().steps == 1
    with pytest.raises(qflint.InputError, match="shape"):
        agent.act([0.5, 0.5])


@pytest.mark.parametrize("choice", [1, 1.0, np.float32(1), [1], np.array([[1]]), True])
def test_a_choice_may_be_any_whole_number(choice):
    agent = qflint.Dqn(ONE, spaces.Discrete(3))
    assert agent.td_error([0.5], choice, 2, [0], True) == pytest.approx(
        agent.policy().values([0.5])[1] - 2
    )


@pytest.mark.parametrize("choice", [0.5, np.nan, [1, 1], "1"])
def test_what_is_no_choice_is_refused(choice):
    with pytest.raises(qflint.InputError):
        qflint.Dqn(ONE, spaces.Discrete(3)).step([0.5], choice, 2, [0], True, False)


def test_spaces_of_takes_all_that_train_does():
    env = gymnasium.make("CartPole-v1")
    for source in ("gym:CartPole-v1", lambda: env):
        assert qflint.spaces_of(source) == (env.observation_space, env.action_space)
    assert qflint.spaces_of("cartpole") == qflint.spaces_of(qflint.make_env("cartpole"))


@pytest.mark.parametrize(
    ("answer", "steps"),
    [(0, 300), (0.0, 300), ("", 300), ([], 300), (None, 300), (False, 100), (np.False_, 100)],
)
def test_one_function_is_a_callback_and_only_false_ends_the_run(answer, steps):
    agent = qflint.Dqn(*qflint.spaces_of("cartpole"), learning_starts=50)
    qflint.train(agent, "cartpole", steps=300, log_every=100, callbacks=lambda _: answer)
    assert agent.counts().steps == steps


def test_the_keys_of_kwargs_are_kept_as_typed(command, tmp_path):
    kwargs = {"größe": 1, "two words": 2, "Mixed-Case": 3, "mixed_case": 4, "a.b": 5}
    typed = ", ".join(f'"{key}" = {value}' for key, value in kwargs.items())
    (tmp_path / "mine.toml").write_text(
        f"""steps = 5
        evaluation.max_steps = 5
        env = {{ name = "gym:toy_envs:Endless-v0", kwargs = {{ {typed} }} }}""",
        "utf-8",
    )
    command("train", tmp_path / "mine.toml", "--out", tmp_path / "run")
    config = tomllib.loads((tmp_path / "run/config.toml").read_text("utf-8"))
    assert config["env"]["kwargs"] == kwargs


def test_a_lone_surrogate_is_named():
    text, choice = spaces.Text(20), spaces.Discrete(2)
    with pytest.raises(qflint.InputError, match="surrogate"):
        qflint.Dqn(text, choice, vocabulary="go \ud800 left")
    with pytest.raises(qflint.InputError, match="surrogate"):
        qflint.Dqn(text, choice, vocabulary="go left").act("go \ud800")


def test_an_old_reset_is_named():
    class Old(Endless):
        def reset(self):
            return np.ones(1, np.float32)

    with pytest.raises(qflint.InputError, match=r"must have Gymnasium's `reset\(self, \*, seed"):
        qflint.train(qflint.Dqn(*qflint.spaces_of(Old)), Old, steps=10)


@pytest.mark.parametrize("space", [spaces.Box(0, 1, (40,), bool), spaces.MultiBinary(40)])
def test_flags_are_stored_as_bytes_and_learnt_as_floats_are(space, tmp_path):
    def trained(declared):
        agent = qflint.Dqn(declared, spaces.Discrete(2), learning_starts=40, batch_size=8)
        env = Anything(space, spaces.Discrete(2))
        seen, _ = env.reset(seed=1)
        for _ in range(60):
            following = env.observation_space.sample()
            agent.step(seen, agent.act(seen), 1, following, False, False)
            seen = following
        agent.save(tmp_path / "agent")
        return agent.stats(), load_file(tmp_path / "agent")["replay.observations"]

    (statistics, stored), (expected, floats) = trained(space), trained(spaces.Box(0, 1, (40,)))
    assert statistics == expected and statistics.loss > 0
    assert stored.nbytes * 4 == floats.nbytes


def test_the_largest_vocabularies_can_be_saved(tmp_path):
    def word(number):
        return "".join(chr(0x430 + (number >> 4 * place & 15)) for place in range(8))

    words = [word(number) for number in range(60_000)]
    small = {"embedding": 2, "lstm": 2, "hidden": [2]}
    agent = qflint.Dqn(spaces.Text(99), spaces.Discrete(2), vocabulary=words, network=small)
    agent.policy().save(tmp_path / "policy")
    agent.save(tmp_path / "agent")
    for policy in (
        qflint.Policy.load(tmp_path / "policy"),
        qflint.Dqn.load(tmp_path / "agent").policy(),
    ):
        np.testing.assert_equal(policy.values(words[-1]), agent.policy().values(words[-1]))
