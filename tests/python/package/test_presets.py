"""`preset=` gives what the command would use."""

import tomllib

import numpy as np
import pytest
from safetensors.numpy import load_file

import qflint


@pytest.mark.parametrize(("kind", "name"), [(qflint.Dqn, "cartpole"), (qflint.Sac, "pendulum")])
def test_python_and_the_command_train_the_same_run(kind, name, command, tmp_path):
    command("train", name, "--steps", 1200, "--seed", 4, "--out", tmp_path / "command")
    agent = kind(*qflint.spaces_of(name), preset=name, seed=4)
    qflint.train(agent, name, steps=1200, folder=tmp_path / "python")
    assert agent.counts().updates > 0
    for read in (
        lambda folder: load_file(folder / "policy.safetensors"),
        lambda folder: tomllib.loads((folder / "config.toml").read_text()),
    ):
        np.testing.assert_equal(read(tmp_path / "python"), read(tmp_path / "command"))


def test_arguments_come_after_the_preset_and_change_only_their_own_keys(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("steps = 150\nlearning_starts = 70\nreplay = { capacity = 500, n_step = 4 }")
    agent = qflint.Dqn(*qflint.spaces_of("cartpole"), preset=path, replay={"n_step": 2})
    assert [agent.settings["replay"][key] for key in ("capacity", "n_step")] == [500, 2]
    assert qflint.train(agent, "cartpole").progress.steps == 150
    assert qflint.train(agent, "cartpole", steps=200).progress.steps == 200

    plain = qflint.Dqn(*qflint.spaces_of("cartpole"), learning_starts=70)
    assert qflint.train(plain, "cartpole", preset=path).progress.steps == 150


@pytest.mark.parametrize(("name", "cause"), [("cartpoel", "cartpole"), ("pendulum", "sac")])
def test_a_wrong_preset_is_named(name, cause):
    with pytest.raises(qflint.InputError, match=cause):
        qflint.Dqn(*qflint.spaces_of("cartpole"), preset=name)
