"""The real program against kills, signals, a full disk and a second writer.

QFLINT_KILLS=200 sets the number of kills, which are shared among the runs in tests/fixtures/runs.
"""

import json
import math
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

RUNS = sorted((Path(__file__).parent.parent / "fixtures/runs").glob("*.toml"))
CARTPOLE = next(run for run in RUNS if run.stem == "dqn_cartpole")
SAC = next(run for run in RUNS if run.stem == "sac_pendulum")
CHECKPOINT = "checkpoint.safetensors"


@pytest.fixture
def start(program, tmp_path):
    children = []

    def start(*words, limit=None):
        child = subprocess.Popen(
            [program, "--device", "cpu", *map(str, words)],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
        )
        children.append(child)
        return child

    yield start
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def run(start):
    def run(*words, code=0, limit=None):
        child = start(*words, limit=limit)
        out, err = child.communicate()
        assert child.returncode == code, err
        return json.loads(out) if code == 0 and "--json" in words else err

    return run


def outcome(folder):
    """All that a run leaves, less its settings and the time that it took."""
    rows = [line.split(",") for line in (folder / "metrics.csv").read_text().splitlines()]
    tensors = load_file(folder / CHECKPOINT)
    del tensors["run.seconds"]
    events = EventAccumulator(str(folder)).Reload()
    policies = [*folder.glob("actor-*"), folder / "policy.safetensors", *folder.glob("snapshots/*")]
    return {
        "rows": [row[:3] + row[4:] for row in rows],
        "events": [event.step for event in events.Scalars("progress/updates")],
        "drafts": list(folder.rglob("*.partial")),
        **{name: tensor.tobytes() for name, tensor in tensors.items()},
        **{path.name: path.read_bytes() for path in policies},
    }


def await_rows(folder, child):
    metrics = folder / "metrics.csv"
    while not metrics.exists() or metrics.read_text().count("\n") < 4:
        assert child.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize("config", RUNS, ids=lambda path: path.stem)
def test_kills_at_random_moments_change_nothing(config, run, start, tmp_path):
    kills = math.ceil(int(os.environ.get("QFLINT_KILLS", len(RUNS))) / len(RUNS))
    train = ("train", config, "--steps", 400, "--set", "checkpoint.every=30", "--out")
    began = time.monotonic()
    run(*train, "unbroken")
    seconds = time.monotonic() - began
    expected = outcome(tmp_path / "unbroken")

    moments = Counter()
    delays = random.Random(config.stem)
    for attempt in range(20 * kills):
        folder = tmp_path / f"run-{attempt}"
        code = None
        while code != 0:
            has_begun = (folder / "config.toml").exists()
            child = start(*(("train", "--resume") if has_begun else train), folder)
            if moments.total() < kills:
                time.sleep(delays.uniform(0, 0.6 * seconds))
                child.kill()
            err = child.communicate()[1]
            code = child.returncode
            assert code in (0, -signal.SIGKILL) and "not exact" not in err, err
            if code == 0:
                break
            saved = (folder / CHECKPOINT).exists()
            writing = any(folder.rglob("*.partial"))
            moments["writing" if writing else "running" if saved else "starting"] += 1
            for name in (CHECKPOINT, "policy.safetensors"):
                if (folder / name).exists():
                    run("inspect", folder / name)
        assert outcome(folder) == expected
        if moments.total() == kills:
            break
        seconds *= 0.9  # In case the machine has grown quicker than the kills.
    print(f"{config.stem}: {attempt + 1} whole runs, with kills while {dict(moments)}")
    assert moments.total() == kills


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_leaves(stop, run, start, tmp_path):
    child = start("train", CARTPOLE, "--steps", "1e9", "--out", "run", "--json")
    await_rows(tmp_path / "run", child)
    for words in (("--resume", "run"), (CARTPOLE, "--out", "run")):
        assert "in use by another run" in run("train", *words, code=2)
    child.send_signal(stop)
    out, err = child.communicate()
    assert child.returncode == 128 + stop
    assert "--resume" in err

    steps = json.loads(out)["steps"]
    assert run("inspect", f"run/{CHECKPOINT}", "--json")["steps"] == steps
    assert run("train", "--resume", "run", "--steps", steps + 99, "--json")["exact"]
    run("train", "run/config.toml", "--out", "unbroken")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


@pytest.mark.parametrize("ending", ["2>&-", ">&- 2>&- <&-", "2>/dev/full", "2>&1 | head -1"])
def test_lost_output_ends_nothing(ending, program, run, tmp_path):
    script = f'"$0" train "$1" --device cpu --steps 3000 --out run {ending}'
    subprocess.run(["bash", "-c", script, program, CARTPOLE], cwd=tmp_path, check=False)
    run("train", CARTPOLE, "--steps", 3000, "--out", "heard")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "heard")


@pytest.mark.parametrize("replaced", [True, False])
def test_a_run_whose_folder_is_gone_stops_and_writes_nothing(replaced, run, start, tmp_path):
    first = start("train", CARTPOLE, "--steps", "1e9", "--out", "run")
    await_rows(tmp_path / "run", first)
    first.send_signal(signal.SIGSTOP)
    os.waitpid(first.pid, os.WUNTRACED)
    shutil.rmtree(tmp_path / "run")
    if replaced:
        run("train", SAC, "--steps", 100, "--out", "run")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    first.send_signal(signal.SIGCONT)
    err = first.communicate(timeout=120)[1]
    assert first.returncode == 1 and "run" in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_disk_with_no_room_for_the_last_checkpoint_is_known_at_the_start(run):
    words = ("train", "cartpole", "--steps", 50_000, "--set", "learning_starts=1e9", "--out", "run")
    err = run(*words, code=1, limit=(resource.RLIMIT_FSIZE, 500_000))
    assert "Warning: the checkpoint will grow" in err.splitlines()[1]


@pytest.mark.parametrize(
    ("log_every", "room", "victim"), [(1000, 2_000, CHECKPOINT), (1, 18_000, "events")]
)
def test_a_full_disk_loses_nothing(log_every, room, victim, run, tmp_path):
    settings = ("--set", f"log_every={log_every}", "--set", "checkpoint.every=40")
    run("train", SAC, *settings, "--steps", 500, "--out", "unbroken")
    run("train", SAC, *settings, "--steps", 100, "--out", "run")
    full = (resource.RLIMIT_FSIZE, (tmp_path / "run" / CHECKPOINT).stat().st_size + room)
    err = run("train", "--resume", "run", "--steps", 500, code=1, limit=full)
    assert f"cannot write run/{victim}" in err
    assert not list(tmp_path.rglob("*.partial"))
    assert 100 <= run("inspect", f"run/{CHECKPOINT}", "--json")["steps"] < 500
    run("train", "--resume", "run")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_large_replay_is_saved_and_loaded_without_a_copy(run, tmp_path):
    frames = 1_000
    replay = frames * 256 * 256
    (tmp_path / "large.toml").write_text(
        f"""env = {{ name = "paddle", height = 256, width = 256 }}
        network = {{ convolutions = [{{ filters = 1, kernel = 8, stride = 64 }}], hidden = [] }}
        replay.capacity = {frames}
        batch_size = 1
        learning_starts = 1e9
        evaluation.episodes = 1"""
    )
    train = ("train", "large.toml", "--steps", frames, "--out")
    assert "memory" in run(*train, "control", code=1, limit=(resource.RLIMIT_DATA, replay))
    room = (resource.RLIMIT_DATA, replay * 3 // 2)
    run(*train, "run", limit=room)
    assert (tmp_path / "run" / CHECKPOINT).stat().st_size > replay
    run("train", "--resume", "run", "--steps", frames + 1, limit=room)
    (tmp_path / "run" / CHECKPOINT).unlink()


def test_resume_says_what_is_wrong_or_inexact(run, tmp_path):
    run("train", CARTPOLE, "--steps", 90, "--out", "run", "--set", "checkpoint.replay=false")
    assert not run("inspect", f"run/{CHECKPOINT}", "--json")["replay"]
    config = (tmp_path / "run/config.toml").read_text()
    for words, cause in [
        ((), "needs a preset, a file or --resume"),
        (("--resume", "absent"), "absent/config.toml"),
        (("--resume", ""), "needs the name of a folder"),
        (("cartpole", "--resume", "run"), "needs no preset"),
        (("--resume", "run", "--out", "other"), "needs no preset"),
        (("--resume", "run", "--steps", 50), "at step 90 already"),
        (("--resume", "run", "--seed", 1), "it has seed = 0, not 1"),
    ]:
        err = run("train", *words, code=2)
        assert cause in err
        assert err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert (tmp_path / "run/config.toml").read_text() == config
    err = run("train", "--resume", "run", "--steps", 120)
    assert "not exact: the replay was not saved" in err


def test_a_checkpoint_has_a_policys_layouts_and_survives_another_library(run, tmp_path):
    paddle = next(config for config in RUNS if config.stem == "dqn_paddle")
    run("train", paddle, "--steps", 60, "--out", "run")
    path = tmp_path / "run" / CHECKPOINT
    tensors = load_file(path)
    for name, weight in load_file(tmp_path / "run/policy.safetensors").items():
        np.testing.assert_array_equal(tensors[f"network.online.{name}"], weight, strict=True)
        assert tensors[f"network.second_moment.{name}"].shape == weight.shape
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    assert json.loads(metadata["agent"])["frames"]["stack"] == 3
    save_file(tensors, path, metadata)
    assert run("train", "--resume", "run", "--steps", 70, "--json")["exact"]
