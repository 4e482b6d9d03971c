"""Workers of one sweep share a real PostgreSQL, which listens only on the test's own socket."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def url():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*words):
            subprocess.run(
                [programs / "pg_ctl", "-D", "data", *words], cwd=folder, user=user, check=True
            )

        control("init", "-o", "--username=qflint --auth=trust --no-sync")
        control("start", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''")
        try:
            yield f"postgresql+psycopg://qflint@/postgres?host={folder}"
        finally:
            control("stop", "-m", "immediate")


def test_two_workers_share_the_trials_and_agree_on_the_winner(url, tmp_path):
    sweep = [sys.executable, "-m", "qflint", "sweep", "cartpole-ppo", "--steps=8192", "--seeds=0"]
    sweep += ["--vary=gamma=0.5..0.999", "--trials=8", f"--storage={url}", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([*sweep, f"--out={tmp_path / name}"], **pipes) for name in "ab"]
    said = [worker.communicate() for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], said
    assert all(0 < err.count("Trial ") < 8 for _, err in said), said
    first, second = (json.loads(out) for out, _ in said)
    assert (first["trial"], first["score"]) == (second["trial"], second["score"])
    tables = [(tmp_path / name / "trials.csv").read_text() for name in "ab"]
    assert tables[0] == tables[1]
    assert len({row["gamma"] for row in csv.DictReader(tables[0].splitlines())}) == 8

    other = subprocess.run([*sweep, "--set=rollout.epochs=1", f"--out={tmp_path / 'c'}"], **pipes)
    assert "began with other settings" in other.stderr
