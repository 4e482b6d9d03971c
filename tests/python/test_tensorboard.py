"""The real TensorBoard reads a run's events, and finds the rows of metrics.csv in them."""

import csv
import shutil
import subprocess
import time

import pytest
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

RUN = ["recipe-her", "--device=cpu", "--set=env.bits=4", "--set=log_every=50"]
RUN += ["--set=evaluation={every=100, episodes=5}"]


def tag_of(column):
    if column in ("updates", "episodes", "seconds"):
        return f"progress/{column}"
    return column.replace("eval_", "eval/") if column.startswith("eval_") else f"train/{column}"


def check_events(folder, steps):
    with (folder / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["steps"]) for row in rows] == steps
    expected = {}
    for row in rows:
        step = int(row.pop("steps"))
        for column, cell in row.items():
            if cell:
                value = pytest.approx(float(cell), rel=1e-6, abs=1e-3 if column == "seconds" else 0)
                expected.setdefault(tag_of(column), []).append((step, value))

    board = EventAccumulator(str(folder)).Reload()
    tags = board.Tags()["scalars"]
    assert {tag: [(e.step, e.value) for e in board.Scalars(tag)] for tag in tags} == expected
    assert {"train/loss", "eval/success_rate"} <= set(tags)

    for path in folder.glob("*tfevents*"):
        first, *events = LegacyEventFileLoader(str(path)).Load()
        assert first.file_version == "brain.Event:2"
        assert all(first.wall_time <= event.wall_time <= time.time() for event in events)


def test_a_tensorboard_that_is_watching_shows_every_row_once_after_a_resume(program, tmp_path):
    def train(*words):
        subprocess.run([program, "train", *words], cwd=tmp_path, check=True)

    def check(steps):
        check_events(run, steps)
        assert [event.step for event in server.Reload().Tensors("progress/updates")] == steps

    run = tmp_path / "run"
    train(*RUN, "--steps=120", "--out=run")
    server = plugin_event_accumulator.EventAccumulator(str(run))  # It keeps its place in the file.
    check([50, 100, 120])

    # As a kill leaves it: an old checkpoint, rows that came after it, and half of one more.
    shutil.copy(run / "checkpoint.safetensors", tmp_path / "old")
    train("--resume=run", "--steps=250")
    check([50, 100, 150, 200, 250])
    shutil.copy(tmp_path / "old", run / "checkpoint.safetensors")
    for path in (run / "metrics.csv", *run.glob("*tfevents*")):
        path.write_bytes(path.read_bytes()[:-20])

    train("--resume=run", "--steps=300")
    check([50, 100, 150, 200, 250, 300])
