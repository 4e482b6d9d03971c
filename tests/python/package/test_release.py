"""What release 0.1.0 wrote: see tests/oracles/release_files.py."""

import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import qflint

TESTS = Path(__file__).parents[2]
sys.path.append(str(TESTS / "frozen/0.1.0"))
from defaults import defaults  # noqa: E402
from worlds import WORLDS, observations_of  # noqa: E402

FILES = TESTS / "fixtures/formats/0.1.0"
RUNS = sorted(path.parent for path in FILES.glob("*/answers.json"))
IN_PYTHON = [run for run in RUNS if run.name.startswith(("gym-", "zoo-"))]


def answers(run):
    return json.loads((run / "answers.json").read_text(encoding="utf-8"))


def leaves(table, start=""):
    if isinstance(table, list) and table and isinstance(table[0], dict):
        table = dict(enumerate(table))
    if not isinstance(table, dict):
        return {start: table}
    return {k: v for key in table for k, v in leaves(table[key], f"{start}/{key}").items()}


def rows_of(run):
    with (run / "metrics.csv").open() as file:
        return list(csv.DictReader(file, restval="short", restkey="long"))


def test_every_setting_keeps_its_default():
    released, now = leaves(json.loads((FILES / "defaults.json").read_text())), leaves(defaults())
    assert len(released) > 300
    assert {key: now.get(key, "gone") for key in released} == released


@pytest.mark.parametrize("run", IN_PYTHON, ids=lambda run: run.name)
def test_a_policy_takes_and_gives_its_environment_s_values(run):
    known = answers(run)
    policy = qflint.Policy.load(run / "policy.safetensors")
    for seen, expected in zip(observations_of(known["world"]), known["actions"], strict=True):
        action = leaves(policy.act(seen))
        assert list(action) == list(leaves(expected))
        for key, value in leaves(expected).items():
            np.testing.assert_allclose(action[key], value, atol=1e-5)
    assert qflint.evaluate(policy, WORLDS[known["world"]], 1).length_mean in (6, 7)


@pytest.mark.parametrize("loaded", [False, True], ids=["made", "loaded"])
@pytest.mark.parametrize("run", IN_PYTHON, ids=lambda run: run.name)
def test_a_run_in_python_learns_on_as_it_did_in_the_release(run, loaded, tmp_path):
    known, folder = answers(run), shutil.copytree(run, tmp_path / "run")
    make, resumed = WORLDS[known["world"]], known["resumed"]
    agent = qflint.Agent.load(run / "checkpoint.safetensors", device="cpu")
    if not loaded:
        agent = type(agent)(*qflint.spaces_of(make()), **known["arguments"])
    schedule = {"log_every": 25, "evaluation": {"every": 40, "episodes": 2}}
    qflint.train(agent, make, steps=84, folder=folder, resume=True, **schedule)
    assert vars(agent.counts()) == resumed["counts"]
    since = resumed["loss_sum"] - known["loss_sum"]
    assert agent.stats().loss_sum == pytest.approx(resumed["loss_sum"], abs=1e-4 * since)


@pytest.mark.parametrize("name", ["dqn-proportional", "maddpg-own"])
def test_the_command_resumes_a_folder_and_keeps_its_rows(name, tmp_path, command):
    folder = shutil.copytree(FILES / name, tmp_path / "run")
    result = json.loads(command("train", "--resume", folder, "--steps", 84, "--json").stdout)
    assert result["learn_steps"] == answers(FILES / name)["resumed"]["counts"]["updates"]
    old, new = rows_of(FILES / name)[:-1], rows_of(folder)  # The last closed the old run.
    assert [{key: row[key] for key in old[0]} for row in new[: len(old)]] == old
    assert new[-1]["steps"] == "84"
    assert not any("long" in row or "short" in row.values() for row in new)
