"""What `qflint export` reports, and what it refuses."""

import copy
import json
import resource
import shutil
import signal
import subprocess

import pytest


@pytest.fixture
def run(cases, tmp_path):
    """A run's folder of its own."""
    case = copy.copy(cases["team"])
    case.folder = shutil.copytree(case.folder, tmp_path / "été */ 1")
    for name in "config.toml", "metrics.csv":
        (case.folder / name).write_text(name)
    return case


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_it_reports_in_json_and_replaces_an_older_export(run):
    out = run.folder / "policy.c"
    out.write_text("older")
    result = run.run_export("--format", "c", "--out", out, "--json")
    assert json.loads(result.stdout) == {
        "flash_bytes": 1328,
        "ram_bytes": 80,
        "file": str(out),
        "format": "c",
        "bytes": out.stat().st_size,
    }
    assert "policy_act(" in out.read_text()


@pytest.mark.parametrize(
    "name", ["policy.safetensors", "config.toml", "metrics.csv", "steps.safetensors", "link"]
)
def test_it_never_replaces_its_input_or_other_tensors(run, name):
    (run.folder / "link").symlink_to("policy.safetensors")
    before = contents(run.folder)
    result = run.run_export("--format", "onnx", "--out", f"{run.folder}/./{name}")
    assert result.returncode == 2
    assert "would" in result.stderr
    assert contents(run.folder) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "tflite"], "tflite"),
        ([], "--format"),
        (["--format", "c", "--agent", "2"], "agent 2 is not among 0 to 1"),
        (["--format", "onnx", "--prefix", "p"], "only for --format c"),
        *[
            (["--format", "c", "--prefix", prefix], "a prefix is a letter")
            for prefix in ["", "2fast", "_p", "a-b", "é", "p$", "p();", "p" * 33]
        ],
    ],
)
def test_bad_flags_are_refused_and_nothing_is_written(run, flags, cause):
    before = contents(run.folder)
    result = run.run_export("--out", run.folder / "out", *flags)
    assert result.returncode == 2
    assert cause in result.stderr
    assert contents(run.folder) == before


def test_a_failed_write_leaves_the_older_export(run):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    out = run.folder / "policy.c"
    out.write_text("older")
    before = contents(run.folder)
    command = [run.program, "export", run.folder, "--format", "c", "--out", out]
    result = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=allow_only_small_files
    )
    assert result.returncode == 1
    assert "cannot write" in result.stderr
    assert contents(run.folder) == before
