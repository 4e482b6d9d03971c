"""A resume keeps its task, and says so if its arithmetic has changed."""

import json

import gymnasium
import pytest
from toy_envs import Rail

import qflint


def test_the_command_refuses_another_task_with_both_values(command, tmp_path):
    task = ("--set", "env.name=gym:Pendulum-v1", "--set", "evaluation.episodes=1")
    command("train", "pendulum", *task, "--steps", 50, "--out", tmp_path / "run")
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    resume = ("train", "--resume", tmp_path / "run", "--steps", 60, "--set")
    assert "env.kwargs.g = 10, not 30" in command(*resume, "env.kwargs.g=30", code=2).stderr
    assert "= 200, not 50" in command(*resume, "env.kwargs.max_episode_steps=50", code=2).stderr
    assert {path: path.read_bytes() for path in before} == before
    command(*resume, "env.kwargs.g=10.0")  # That is its default.


def test_python_refuses_other_arguments_and_other_wrappers(tmp_path):
    def train(env, steps):
        agent = qflint.Sac(*qflint.spaces_of(env), learning_starts=10, batch_size=4)
        once = {"episodes": 1}
        return qflint.train(agent, env, steps=steps, folder=tmp_path, resume=True, evaluation=once)

    train(gymnasium.make("Pendulum-v1", g=5), 30)
    with pytest.raises(qflint.InputError, match=r"env\.kwargs\.g = 5, not 6"):
        train(gymnasium.make("Pendulum-v1", g=6), 40)
    with pytest.raises(qflint.InputError, match="ClipReward"):
        train(gymnasium.wrappers.ClipReward(gymnasium.make("Pendulum-v1", g=5), -1, 1), 40)
    watched = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Pendulum-v1", g=5))
    assert train(watched, 40).warnings == ()


def test_a_class_of_your_own_that_seems_changed_is_warned_of(tmp_path):
    def train(wear, steps):
        agent = qflint.Dqn(*qflint.spaces_of(Rail(wear)), learning_starts=10, batch_size=4)
        return qflint.train(agent, Rail(wear), steps=steps, folder=tmp_path, resume=True)

    assert train(1, 30).warnings == train(1, 40).warnings == ()
    with pytest.warns(qflint.QflintWarning, match="wear = 1, not 2"):
        train(2, 50)


def test_another_precision_is_inexact_from_then_on(command, tmp_path):
    def resume(steps, *words):
        done = command("train", "--resume", tmp_path / "run", "--steps", steps, "--json", *words)
        return json.loads(done.stdout)["exact"], done.stderr

    command("train", "cartpole", "--steps", 50, "--device", "cpu", "--out", tmp_path / "run")
    assert resume(60, "--threads", 2)[0]
    exact, said = resume(70, "--set", "precision=bf16")
    if "in fp32, as" in said:
        pytest.skip("this processor stays in fp32")
    assert not exact and "precision" in said
    exact, said = resume(80)
    assert not exact and "an earlier resume, at step 60" in said
