"""`mpirun qflint train`, against kills, stalls and other faults.

QFLINT_KILLS=50 sets the number of kills.
"""

import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

RUNS = Path(__file__).parents[2] / "fixtures/runs"
DQN = ("train", RUNS / "dqn_cartpole.toml", "--set=environments=4", "--device=cpu")
PPO = ("train", RUNS / "ppo_cartpole.toml", "--set=environments=4")
ENDLESS = ("train", "cartpole", "--set=environments=2", "--steps=1e9", "--out=run")


def await_file(path, job):
    while not path.exists():
        assert job.poll() is None, job.communicate()
        time.sleep(0.002)


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_preset_learns_with_its_own_totals_and_repeats(jobs, ranks):
    result = jobs.qflint("train", "cartpole-ppo", ranks=ranks)
    assert (result["steps"], result["learn_steps"]) == (65_536, 1024)
    assert result["return_mean"] >= 475
    assert f"in each of {ranks} ranks" in result["device"]
    assert "\nenvironments = 32\n" in (jobs.folder / "runs/cartpole-ppo-1/config.toml").read_text()

    jobs.qflint("train", "cartpole-ppo", ranks=ranks)
    assert len(list(jobs.folder.glob("runs/*"))) == 2
    outcome = jobs.outcome("runs/cartpole-ppo-1")
    assert len(outcome["ranks"]) == ranks
    assert outcome == jobs.outcome("runs/cartpole-ppo-2")


def test_kills_of_a_random_rank_change_nothing(jobs):
    kills = int(os.environ.get("QFLINT_KILLS", 8))
    train = (*DQN, "--steps=2000", "--set=checkpoint.every=40")
    seconds = jobs.qflint(*train, "--out=unbroken")["seconds"]
    expected = jobs.outcome("unbroken")

    moments, draws = Counter(), random.Random(0)
    for attempt in range(20 * kills):
        folder = jobs.folder / f"run-{attempt}"
        job = None
        while job is None or job.returncode != 0:
            config = folder / "config.toml"
            words = ("train", "--resume", folder) if config.exists() else (*train, "--out", folder)
            job = jobs.start(jobs.program, *words)
            first_line = job.stderr.readline()  # Every rank is past MPI's own start.
            if moments.total() < kills:
                time.sleep(draws.uniform(0, 0.4 * seconds))
                with suppress(OSError, IndexError):  # It has just ended.
                    os.kill(draws.choice(jobs.processes(job)), signal.SIGKILL)
            err = first_line + job.communicate(timeout=300)[1]
            assert "not exact" not in err and "qflint: " not in err, err
            if job.returncode != 0:
                assert "signal 9" in err, err
                between = len(list(folder.glob("*.ranks/*"))) > 1 or any(folder.rglob("*.partial"))
                moments["writing" if between else "running"] += 1
        found = jobs.outcome(folder)
        assert (found["rows"], found["policy"]) == (expected["rows"], expected["policy"])
        assert found["ranks"] == expected["ranks"]
        if moments.total() == kills:
            break
    print(f"{attempt + 1} whole runs, with kills while {dict(moments)}")
    assert moments.total() == kills


def test_a_signal_to_one_rank_saves_them_all(jobs):
    job = jobs.start(jobs.program, *ENDLESS)
    await_file(jobs.folder / "run/metrics.csv", job)
    os.kill(jobs.processes(job)[1], signal.SIGTERM)
    jobs.finish(job, code=128 + signal.SIGTERM)
    steps = int(load_file(jobs.folder / "run/checkpoint.safetensors")["counts.steps"])
    assert jobs.qflint("train", "--resume=run", f"--steps={steps + 100}")["exact"]
    assert (jobs.folder / "run/policy.safetensors").exists()


@pytest.mark.parametrize("rank", [0, 1])
def test_a_signal_in_an_evaluation_saves_and_the_resume_repeats_it(jobs, rank):
    # With so wide a network, the evaluation lasts for minutes.
    often = ("--set=evaluation.every=200", "--set=log_every=100", "--set=network.hidden=[512,512]")
    job = jobs.start(jobs.program, *ENDLESS, *often, "--set=evaluation.episodes=1000000")
    metrics = jobs.folder / "run/metrics.csv"
    await_file(metrics, job)
    while "\n100," not in metrics.read_text():
        time.sleep(0.01)
    time.sleep(1)
    os.kill(jobs.processes(job)[rank], signal.SIGTERM)
    jobs.finish(job, code=128 + signal.SIGTERM)
    short = ("--steps=300", "--set=evaluation.episodes=2")
    jobs.qflint("train", "--resume=run", *short)
    jobs.qflint(*ENDLESS[:3], *often, *short, "--out=whole")
    assert jobs.outcome("run")["rows"] == jobs.outcome("whole")["rows"]


def test_a_rank_that_stalls_ends_the_job(jobs):
    job = jobs.start(jobs.program, *ENDLESS, QFLINT_RANK_TIMEOUT="2")
    await_file(jobs.folder / "run/metrics.csv", job)
    os.kill(jobs.processes(job)[1], signal.SIGSTOP)
    assert "has waited 2 s for the others'" in jobs.finish(job, code=None)


def test_divergence_ends_the_job_and_the_checkpoint_stands(jobs):
    wild = (
        "--set=optimizer.learning_rate=1e6",
        "--set=network.hidden=[9,9,9,9]",
        "--set=loss=squared",
    )
    assert "learning diverged" in jobs.qflint(*ENDLESS, *wild, code=1)
    tame = ("--set=optimizer.learning_rate=1e-3", "--steps=100")
    assert jobs.qflint("train", "--resume=run", *tame)["steps"] == 100


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("--set=gamma=0.5", "rank 1 has gamma = 0.5, but rank 0 has 0.99"),
        ("--steps=99", "rank 1 has steps = 99, but rank 0 has 240"),
        ("--set=env.hide_velocities=true", "hide_velocities"),
        ("--device=eigen", "rank 1 has device = "),
        ("--set=gama=1", "rank 1: --set: unknown setting 'gama'"),
    ],
)
def test_a_rank_with_other_settings_is_named(jobs, other, cause):
    words = (jobs.program, *PPO, "--out=run")
    assert cause in jobs.run(*words, ":", "-n", 1, *words, other, ranks=1, code=2)
    assert not (jobs.folder / "run").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("cartpole",), "environments = 1 is the total, and cannot be divided among 2 ranks"),
        (
            ("cartpole", "--set=environments=2", "--set=batch_size=7"),
            "set batch_size to a multiple of 2",
        ),
        (("cartpole-ppo", "--seeds=0-3"), "--seed and not --seeds"),
    ],
)
def test_what_cannot_be_shared_is_refused(jobs, words, cause):
    assert cause in jobs.qflint("train", *words, code=2)


def test_a_checkpoint_needs_all_its_ranks(jobs):
    jobs.qflint(*DQN, "--out=two")
    jobs.qflint(*DQN, "--out=one", ranks=1)
    for run, ranks, cure in (
        ("two", 1, "mpirun -n 2"),
        ("two", 4, "mpirun -n 2"),
        ("one", 2, "without mpirun"),
    ):
        assert cure in jobs.qflint("train", "--resume", run, "--steps=300", ranks=ranks, code=2)
    assert jobs.qflint("inspect", "two/checkpoint.safetensors", ranks=1)["steps"] == 240
    (part,) = jobs.folder.glob("two/*.ranks/*")
    part.unlink()
    assert part.name in jobs.qflint("train", "--resume=two", "--steps=300", code=2)


def test_a_build_without_mpi_says_so_and_writes_nothing(jobs):
    lone = jobs.program.with_name("qflint_without_mpi")
    assert "was built without MPI" in jobs.run(lone, *PPO, code=2)
    assert not any(jobs.folder.iterdir())
    jobs.run(lone, *PPO, "--alone")
    assert len(list(jobs.folder.glob("runs/*/policy.safetensors"))) == 2


@pytest.mark.parametrize("mode", ["learn", "train"])
def test_a_benchmark_reports_once(jobs, mode):
    workload = "mlp" if mode == "learn" else "ppo-run"
    assert "2 ranks" in jobs.qflint("bench", mode, workload, "--seconds=0.05")["device"]


def test_emulated_gpus_and_a_stand_in_for_nccl_agree_with_the_cpu(jobs):
    emulated = jobs.program.with_name("qflint_emulated_ranks")
    if not emulated.exists():
        pytest.skip("this build has no emulator, or no header of NCCL's")
    for out, train in ("ppo", PPO), ("dqn", DQN[:-1]):
        jobs.qflint(*train, "--steps=80", f"--out={out}-cpu", "--device=cpu")
        jobs.run(emulated, *train, "--steps=80", f"--out={out}-cuda", "--device=cuda")
        cpu, cuda = (
            load_file(jobs.folder / f"{out}-{on}/checkpoint.safetensors") for on in ("cpu", "cuda")
        )
        assert cuda["counts.updates"] == cpu["counts.updates"] > 0
        for key in (key for key in cpu if "online" in key or "normaliser" in key):
            assert_allclose(cuda[key], cpu[key], rtol=1e-3, atol=1e-4, err_msg=key)
    assert "a GPU of its own" in jobs.run(emulated, *PPO, "--device=cuda:0", code=1)


@pytest.fixture
def two_hosts(tmp_path):
    """Network namespaces that are joined by a cable and to nothing else, and a shell for mpirun."""
    names = [f"qflint-{os.getpid()}-{host}" for host in (1, 2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]]).returncode != 0:
        pytest.skip("network namespaces cannot be made here")
    try:
        commands = [
            f"netns add {names[1]}",
            f"-n {names[0]} link add cable type veth peer cable netns {names[1]}",
        ]
        for host, name in enumerate(names, 1):
            commands += [f"-n {name} address add 10.0.0.{host}/24 dev cable"]
            commands += [f"-n {name} link set {link} up" for link in ("cable", "lo")]
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        shell = tmp_path / "shell"
        shell.write_text(
            f"#!/bin/sh\nshift\nexec ip netns exec {names[1]} "
            'unshare --uts sh -c "hostname second; $*"\n'
        )
        shell.chmod(0o755)
        yield names, shell
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_across_two_network_namespaces(jobs, two_hosts):
    names, shell = two_hosts
    hosts = ("--host", "10.0.0.1,10.0.0.2", jobs.program)
    options = {
        "before": ("ip", "netns", "exec", names[0]),
        "OMPI_MCA_plm_rsh_agent": str(shell),
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_oob_tcp_if_include": "cable",
        "OMPI_MCA_btl_tcp_if_include": "cable",
    }
    jobs.run(*hosts, *PPO, "--steps=4000", "--out=far", **options)
    updates = jobs.qflint(*PPO, "--steps=4000", "--out=near")["learn_steps"]
    assert jobs.outcome("far") == jobs.outcome("near")

    tensors = load_file(jobs.folder / "far/checkpoint.safetensors")
    gradient_bytes = sum(
        np.asarray(value).nbytes for key, value in tensors.items() if "online" in key
    )
    counter = ["ip", "netns", "exec", names[1], "cat", "/sys/class/net/cable/statistics/tx_bytes"]
    assert int(subprocess.check_output(counter)) > updates * gradient_bytes
