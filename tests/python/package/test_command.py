import json
import subprocess

import pytest

import qflint

SHORT = ("--steps", 100, "--set", "evaluation.episodes=1")


def test_it_trains_resumes_and_evaluates_with_keyword_arguments(command, tmp_path):
    env = ("--set", "env.name=gym:CartPole-v1", "--set", "env.kwargs.max_episode_steps=3")
    command("train", "cartpole", *env, *SHORT, "--out", tmp_path)
    resumed = json.loads(command("train", "--resume", tmp_path, "--steps", 150, "--json").stdout)
    assert (resumed["steps"], resumed["exact"]) == (150, False)
    film = tmp_path / "play.gif"
    assert (
        json.loads(command("eval", tmp_path, "--record", film, "--json").stdout)["return_mean"] == 3
    )
    assert film.read_bytes().startswith(b"GIF")


def test_the_lunarlander_preset_trains_several_seeds(command, tmp_path):
    command("train", "lunarlander", *SHORT, "--seeds", "0,1", "--out", tmp_path)
    policies = [qflint.Policy.load(path) for path in tmp_path.glob("*/policy.safetensors")]
    assert [policy.action_space.count for policy in policies] == [4, 4]


def test_a_policy_file_cannot_choose_a_module_to_import(command, tmp_path):
    env = ("--set", "env.name=gym:toy_envs:Signpost-v0")
    command("train", "home", *env, "--set", "network.factored=false", *SHORT, "--out", tmp_path)
    assert "imports a module" in command("eval", tmp_path, code=2).stderr
    command("eval", tmp_path, *env, "--episodes", 1)


def test_naming_the_module_keeps_the_environments_arguments(command, tmp_path):
    env = ("--set", "env.name=gym:CartPole-v1", "--set", "env.kwargs.max_episode_steps=3")
    command("train", "cartpole", *env, *SHORT, "--out", tmp_path)
    again = command("eval", tmp_path, "--set", "env.name=gym:toy_envs:CartPole-v1", "--json")
    assert json.loads(again.stdout)["return_mean"] == 3
    other = command("eval", tmp_path, "--set", "env.name=gym:toy_envs:CartPole-v0", "--json")
    assert json.loads(other.stdout)["return_mean"] > 3


def test_eval_says_what_does_not_fit(command, tmp_path):
    command("train", "cartpole", *SHORT, "--out", tmp_path)
    assert "is a checkpoint" in command("eval", tmp_path / "checkpoint.safetensors", code=2).stderr
    qflint.Dqn(qflint.ObservationSpace([3]), qflint.ActionSpace(2)).policy().save(tmp_path / "p")
    refusal = command("eval", tmp_path / "p", "--set", "env.name=pendulum", code=2).stderr
    assert "are discrete, but the environment's are continuous" in refusal


def test_resuming_past_the_decay_names_the_cause(command, tmp_path):
    quick = ("--set", "learning_starts=0", "--set", "optimizer.final_learning_rate=0")
    decay = ("--steps", 200, "--set", "optimizer.decay_steps=200", "--set", "evaluation.episodes=1")
    command("train", "cartpole", *quick, *decay, "--out", tmp_path)
    assert "decayed to 0" in command("train", "--resume", tmp_path, "--steps", 400).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gym:CartPol-v1", "Did you mean: `CartPole`"),
        ("gym:House-v0", "gym:MODULE:House-v0"),
        ("python:Mine", "made by Python code"),
    ],
)
def test_a_bad_name_is_bad_input(name, message, command, tmp_path):
    arguments = ("train", "cartpole", "--set", f"env.name={name}", "--out", tmp_path / "run")
    assert message in command(*arguments, code=2).stderr
    assert not (tmp_path / "run").exists()


def test_an_environment_s_fault_is_shown_with_its_traceback(command, tmp_path):
    env = ("--set", "env.name=gym:Pendulum-v1", "--set", "env.kwargs.g=strong")
    assert "Traceback" in command("train", "pendulum", *env, "--out", tmp_path, code=1).stderr


def test_the_plain_program_points_to_the_package(program, tmp_path):
    arguments = [program, "train", "lunarlander", "--out", tmp_path]
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "needs Python" in result.stderr
