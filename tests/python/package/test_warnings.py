"""Each way to spoil a run is warned of, and its nearest healthy neighbour is not."""

import csv
import json
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward
from toy_envs import Bits, Endless, Rail, Tug

import qflint

pytestmark = pytest.mark.filterwarnings("error::qflint.QflintWarning")

QUICK = {"learning_starts": 100, "network": {"hidden": [16]}}
SMALL = {"learning_starts": 100, "actor": {"hidden": [16]}, "critic": {"hidden": [16]}}


def cartpole():
    return gymnasium.make("CartPole-v1")


def dqn(env, **settings):
    return qflint.Dqn(*qflint.spaces_of(env), **QUICK | settings)


def warned(agent, env, **settings):
    """The messages by kind. Python's route and the result must tell the same."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = qflint.train(agent, env, **{"evaluation": {"episodes": 2}} | settings)
    ours = [each for each in caught if each.category is qflint.QflintWarning]
    assert [str(each.message) for each in ours] == [str(each) for each in result.warnings]
    assert {each.filename for each in ours} <= {__file__}
    return {each.kind: str(each) for each in result.warnings}


def test_steps_is_a_total():
    agent = dqn(cartpole)
    assert warned(agent, cartpole, steps=300) == {}
    assert "steps = 300 is the agent's total" in warned(agent, cartpole, steps=300)["nothing_to_do"]
    assert warned(agent, cartpole, steps=600) == {}
    assert agent.counts().steps == 600


@pytest.mark.parametrize(("cost", "rivals"), [(3, True), (-3, False), (0, False)])
def test_rivals_must_not_share_a_critic(cost, rivals):
    def found(**settings):
        agent = qflint.Maddpg(*qflint.spaces_of(Tug()), random_steps=2000, **SMALL, **settings)
        return warned(agent, lambda: Tug(cost), steps=2000)

    assert ("maddpg.shared_critic" in found().get("rivals", "")) == rivals
    assert found(maddpg={"shared_critic": False}) == {}


def test_one_dqn_cannot_play_both_sides():
    agent = dqn(Tug(discrete=True))
    assert "agent of its own" in warned(agent, lambda: Tug(3, discrete=True), steps=900)["rivals"]


def test_a_loop_of_your_own_is_warned_too():
    env = Tug(3)
    agent = qflint.Maddpg(*qflint.spaces_of(env), random_steps=2000, **SMALL)
    with pytest.warns(qflint.QflintWarning, match="shared_critic") as caught:
        for _ in range(2000):
            seen, _ = env.reset()
            action = agent.act(seen)
            following, rewards, terminated, truncated, _ = env.step(action)
            agent.step(seen, action, rewards, following, terminated, truncated)
    assert len(caught) == 1
    assert [each.kind for each in agent.warnings()] == ["rivals"]


def test_each_agent_has_its_own_return(tmp_path):
    agent = qflint.Maddpg(*qflint.spaces_of(Tug()), **SMALL, maddpg={"shared_critic": False})
    result = qflint.train(agent, lambda: Tug(3), steps=200, folder=tmp_path)
    red, blue = (float(action[0]) for action in result.policy.act(Tug().reset()[0]).values())
    expected = pytest.approx([red - 3 * blue, blue - 3 * red], abs=1e-5)
    assert list(result.progress.best.agent_returns) == expected
    with (tmp_path / "metrics.csv").open() as file:
        *_, last = csv.DictReader(file)
    assert [float(last[f"eval_return_{i}"]) for i in range(2)] == expected
    assert float(last["return_0"]) + float(last["return_1"]) == pytest.approx(
        2 * float(last["return"]), abs=1e-5
    )


def test_evaluation_reads_the_statistics_of_training_and_leaves_them_alone():
    seen = []

    class Watched(NormalizeObservation):
        def observation(self, observation):
            seen.append((self, self.obs_rms, self.update_running_mean))
            return super().observation(observation)

    training, exam = Watched(cartpole()), Watched(cartpole())
    found = warned(dqn(training), training, evaluation_env=exam, steps=300)
    assert "Watched keeps running statistics" in found["wrapper_statistics"]
    assert {tuple(rest) for env, *rest in seen if env is exam} == {(training.obs_rms, False)}
    assert exam.obs_rms is not training.obs_rms and exam.update_running_mean


def test_an_evaluation_that_borrows_a_wrapper_does_not_change_it():
    def count(episodes):
        env = NormalizeObservation(cartpole())
        warned(dqn(env), env, steps=300, evaluation={"episodes": episodes})
        assert env.update_running_mean
        return env.obs_rms.count

    assert count(1) == count(20)


def test_fixed_statistics_are_no_fault_and_scaled_scores_are():
    fixed = NormalizeObservation(cartpole())
    fixed.update_running_mean = False
    assert warned(dqn(fixed), fixed, steps=300) == {}
    scaled = NormalizeReward(cartpole())
    assert "NormalizeReward" in warned(dqn(scaled), scaled, steps=300)["scaled_scores"]
    assert warned(dqn(scaled), scaled, evaluation_env=cartpole, steps=300) == {}


@pytest.mark.parametrize(
    ("make", "differs"),
    [
        (lambda: Rail(wear=5), True),
        (lambda: TransformReward(Rail(wear=0), lambda reward: 10 * reward), True),
        (lambda: Rail(wear=0), False),
        (Bits, False),
    ],
)
def test_hindsight_must_pay_what_the_environment_does(make, differs):
    found = warned(dqn(make, replay={"hindsight": "future"}), make, steps=400)
    assert ("`info`" in found.pop("hindsight_reward", "")) == differs
    assert found == {}


def test_an_episode_with_no_end_does_not_hang_the_evaluation():
    env = Endless()
    found = warned(dqn(env), Endless, evaluation_env=env, steps=200)
    assert "evaluation.max_steps" in found["episode_cut"]
    assert env.steps == 120_000

    with pytest.warns(qflint.QflintWarning, match="cut 3 of an evaluation's 3 episodes at 7"):
        score = qflint.evaluate(dqn(env).policy(), env, 3, max_steps=7)
    assert (score.return_mean, score.cut_episodes) == (-7, 3)


def test_evaluations_that_cut_every_training_episode_change_the_task():
    def make():
        return gymnasium.wrappers.TimeLimit(Endless(), 150)

    often = {"every": 100, "episodes": 1}
    assert "borrowed_episodes" in warned(dqn(make), make(), steps=500, evaluation=often)
    assert warned(dqn(make), make, steps=500, evaluation=often) == {}
    assert warned(dqn(make), make(), steps=800, evaluation=often | {"every": 200}) == {}


def test_masks_that_are_not_read():
    class Masked(gymnasium.Wrapper):
        def action_masks(self):
            return np.array([True, False])

    env = Masked(cartpole())
    assert "info['action_mask']" in warned(dqn(env), env, steps=300)["unread_masks"]


def test_huge_observations_under_a_clipped_gradient_are_a_divergence():
    space = spaces.Box(-np.inf, np.inf, (4,))
    env = gymnasium.wrappers.TransformObservation(cartpole(), lambda seen: seen * 1e25, space)
    with pytest.raises(qflint.Error, match="diverged"):
        qflint.train(dqn(env, optimizer={"max_gradient_norm": 10}), env, steps=600)


def test_the_command_prints_and_lists_them(command, tmp_path):
    words = ("train", "cartpole", "--json", "--set", "evaluation.episodes=1", "--out")
    short = command(*words, tmp_path / "short", "--steps", 300)
    result = json.loads(short.stdout)
    assert result["warning_kinds"] == ["no_updates"]
    assert f"Warning: {result['warnings'][0]}." in short.stderr
    assert "learning_starts" in result["warnings"][0]

    healthy = command(*words, tmp_path / "healthy", "--steps", 1200)
    assert json.loads(healthy.stdout)["warnings"] == [] and "Warning" not in healthy.stderr

    several = command(*words, tmp_path / "several", "--steps", 300, "--seeds", "0,1")
    runs = json.loads(several.stdout)["runs"]
    assert [run["warning_kinds"] for run in runs] == [["no_updates"]] * 2
    assert "nothing was learnt" in several.stderr
