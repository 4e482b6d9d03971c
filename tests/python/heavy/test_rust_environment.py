"""The example in Rust builds, and is learnt through its name in Python."""

import shutil
import subprocess
from pathlib import Path

import pytest

import qflint

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/rust_environment"


def test_it_is_learnt(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    subprocess.run(["cargo", "build", "--release", "--offline"], cwd=tmp_path, check=True)
    name = f"lib:{tmp_path}/target/release/libdocking.so"
    agent = qflint.Ppo(*qflint.spaces_of(name), preset="pendulum-ppo")
    idle = qflint.evaluate(agent.policy(), name).return_mean
    learnt = qflint.evaluate(qflint.train(agent, name).policy, name).return_mean
    assert idle < -60
    assert learnt > -15
    with pytest.raises(qflint.InputError, match="docking has no options"):
        qflint.make_env(name, options="fast")
