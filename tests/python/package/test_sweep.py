"""`qflint sweep`, with its default file for a storage."""

import csv
import json
import os
import select
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest

from qflint import InputError
from qflint._sweep.runs import run_training
from qflint._sweep.space import Choices, Range, read_space

QUICK = ("sweep", "cartpole-ppo", "--steps=4096", "--set=evaluation.every=1024", "--seeds=0")
RATE = "--vary=optimizer.learning_rate=1e-5..1e-2"


@pytest.fixture
def command(command):
    """Gives the output of a command that succeeds, and the errors of one that fails."""

    def run(*words, code=0):
        result = command(*words, code=code)
        return result.stderr if code else result.stdout

    return run


def table_of(folder):
    with Path(folder, "trials.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_it_improves_a_detuned_preset_on_fresh_seeds(command, tmp_path):
    preset = command("presets", "cartpole-ppo").replace("3e-3", "1e-6")
    (tmp_path / "detuned.toml").write_text(preset)
    out = tmp_path / "a 50% ?#folder"
    words = ("sweep", tmp_path / "detuned.toml", RATE, "--vary=rollout.epochs=2,4", "--trials=8")
    result = json.loads(command(*words, "--out", out, "--json"))
    assert result["score"] > 2 * result["baseline"]["score"]
    assert (out / "sweep.db").exists()

    best = tomllib.loads((out / "best.toml").read_text())
    assert best["optimizer"]["learning_rate"] == float(result["values"]["optimizer.learning_rate"])
    again = json.loads(
        command("train", out / "best.toml", "--seed=1", "--out", tmp_path / "again", "--json")
    )
    assert again["final"]["return_mean"] == result["winner"]["scores"][1]
    assert len(table_of(out)) == 8
    assert {"winner", "baseline"} <= {
        text.split()[0]
        for text in ElementTree.parse(out / "curves.svg").getroot().itertext()
        if text.strip()
    }

    assert json.loads(command(*words, "--out", out, "--json")) == result
    assert "holds a sweep with other" in command(*words, "--steps=9", "--out", out, code=2)


def test_a_trial_that_diverges_only_fails_and_a_poor_one_is_pruned(command, tmp_path):
    wild = ("--set=network.hidden=[9,9,9,9]", "--set=loss=squared", "--set=batch_size=8")
    quick = (
        "--steps=1500",
        "--set=evaluation.every=250",
        "--set=evaluation.episodes=2",
        "--seeds=0",
    )
    rates = ("--vary=optimizer.learning_rate=1e-3,1e6", "--sampler=random", "--pruner=halving")
    command("sweep", "cartpole", *wild, *quick, *rates, "--trials=10", "--out", tmp_path)
    rows = table_of(tmp_path)
    assert {row["state"] for row in rows} == {"complete", "failed", "pruned"}
    for row in rows:
        assert ("diverged" in row["failure"]) == (row["state"] == "failed")
        assert row["state"] != "failed" or row["optimizer.learning_rate"] == "1e6"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_it_goes_on_after_being_stopped(command, tmp_path, how):
    words = (*QUICK, RATE, "--trials=5", "--jobs=2", "--out", str(tmp_path))
    with subprocess.Popen(
        [sys.executable, "-m", "qflint", *words], stderr=subprocess.PIPE, text=True
    ) as first:
        number = first.stderr.readline().split()[1]
        first.send_signal(how)
        first.communicate()
    assert first.returncode == (-how if how == signal.SIGKILL else 128 + how)
    command(*words)
    rows = table_of(tmp_path)
    assert len({row["optimizer.learning_rate"] for row in rows}) == len(rows) == 5
    assert number in [row["trial"] for row in rows]
    assert "failed" not in [row["state"] for row in rows]


def test_its_runs_end_when_it_is_killed(tmp_path):
    words = (*QUICK, RATE, "--steps=1e9", "--out", str(tmp_path))
    with subprocess.Popen([sys.executable, "-m", "qflint", *words]) as sweep:
        while not list(tmp_path.glob("trial-*/metrics.csv")):
            assert sweep.poll() is None
            time.sleep(0.02)
        lists = Path(f"/proc/{sweep.pid}/task").glob("*/children")
        run = os.pidfd_open(int("".join(one.read_text() for one in lists)))
        sweep.kill()
    ended = select.select([run], [], [], 60)[0]
    if not ended:
        signal.pidfd_send_signal(run, signal.SIGKILL)
    os.close(run)
    assert ended


def test_a_run_that_stops_at_its_goal_keeps_that_score_for_the_mean(tmp_path):
    changes = ["evaluation.stop_at=100", "evaluation.every=2048"]
    space = read_space("cartpole-ppo", changes, ["gamma=0.9..1"])
    seen = []
    outcome = run_training(space, {}, 0, tmp_path, lambda scores: seen.append(scores) or True)
    early = seen[-1]
    assert len(early) < 32
    assert outcome.scores["mean"] == pytest.approx(fmean(early + early[-1:] * (32 - len(early))))


def test_ranges_take_the_type_of_their_setting():
    ranges = [
        "Gamma=.9..0.99",
        "batch_size=8..256",
        "updates=1..100:linear",
        "network.hidden=[8, 8],[16]",
    ]
    assert read_space("cartpole", [], ranges).varied == {
        "gamma": Range(0.9, 0.99, log=False, whole=False),
        "batch_size": Range(8, 256, log=True, whole=True),
        "updates": Range(1, 100, log=False, whole=True),
        "network.hidden": Choices(("[8, 8]", "[16]")),
    }


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("gama=0.9..1", "did you mean 'gamma'"),
        ("gamma=0.9..1.1", "gamma must be"),
        ("gamma=0.9..0.8", "0.9 is not below 0.8"),
        ("gamma=0..1:log", "must start above 0"),
        ("gamma=0..1:cubic", "log or linear"),
        ("target.max=0..inf", "two finite numbers"),
        ("batch_size=1.5..4", "batch_size must be a whole number"),
        ("batch_size=8,0", "batch_size must be"),
        ("batch_size=8,8", "the same choice twice"),
        ("batch_size=8", "use --set"),
        ("loss=huber..squared", "two finite numbers"),
        ("replay.alpha=0.1..1", "replay.sampler"),
        ("seed=1,2", "cannot be varied"),
        ("steps=1,2", "given twice"),
        ("gamma", "KEY=LOW..HIGH"),
    ],
)
def test_a_bad_key_or_range_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        read_space("cartpole", ["steps=10"], [given])


def test_a_refusal_comes_before_any_file(command, tmp_path):
    for flag, cause in [
        ("--vary=gama=0..1", "unknown setting 'gama'"),
        ("--trials=0", "--trials"),
        ("--seeds=3-1", "--seeds"),
        ("--storage=nonsense", "cannot open the storage"),
    ]:
        assert cause in command(*QUICK, RATE, flag, "--out", tmp_path / "new", code=2)
        assert not any(tmp_path.iterdir())
    (tmp_path / "mine").write_text("")
    assert "is not empty" in command(*QUICK, RATE, "--out", tmp_path, code=2)


def test_it_gives_up_if_every_trial_is_refused(command, tmp_path):
    said = command(
        *QUICK, RATE, "--set=env.name=lib:absent.so", "--trials=99", "--out", tmp_path, code=2
    )
    assert "every trial so far was refused: cannot load lib:absent.so" in said
