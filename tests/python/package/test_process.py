"""qflint among forks, threads, signals, the garbage collector and a changing directory."""

import gc
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from toy_envs import Bits

import qflint

WITH_TOYS = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}

# It is wide enough to use its threads.
FILLED_AGENT = """
import os, sys, threading, time, qflint
def filled():
    spaces = qflint.spaces_of("cartpole")
    agent = qflint.Dqn(*spaces, device="cpu", threads=2, network={"hidden": [512, 512]})
    qflint.train(agent, "cartpole", steps=100, evaluation={"episodes": 1})
    agent.learn()
    return agent
"""


def exit_code_of(script):
    command = [sys.executable, "-c", FILLED_AGENT + textwrap.dedent(script)]
    return subprocess.run(command, timeout=120, check=False).returncode


@pytest.mark.parametrize("in_the_child", ["del agent", "agent.learn(2); del agent"])
def test_a_forked_child_can_use_and_drop_an_agent_with_threads(in_the_child):
    script = f"""
        agent = filled()
        if child := os.fork():
            agent.learn()
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        import signal; signal.alarm(60)
        {in_the_child}
        sys.exit(7)
    """
    assert exit_code_of(script) == 7


@pytest.mark.parametrize(
    "work",
    [
        "agent.learn(3)",
        "qflint.train(agent, 'cartpole', steps=10**9)",
        "qflint.train(agent, 'gym:CartPole-v1', steps=10**9, log_every=1, callbacks=id)",
        "qflint.evaluate(agent.policy(), 'cartpole', 10**6)",
    ],
)
def test_python_can_exit_while_a_daemon_thread_works(work):
    script = f"""
        import gymnasium
        agent = filled()
        def work():
            while True:
                {work}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
    """
    assert exit_code_of(script) == 0


def test_an_owner_that_its_agent_or_replay_calls_back_is_collected():
    class Owner(Bits):
        def __init__(self):
            spaces = qflint.spaces_of(self)
            self.agent = qflint.Dqn(*spaces, goal_env=self, replay={"hindsight": "future"})
            priorities = {"sampler": "proportional", "first_priority": "td_error"}
            self.replay = qflint.Replay(*spaces, td_errors=self.errors, replay=priorities)

        def errors(self, batch):
            return np.ones(len(batch.returns))

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


def test_a_callback_may_change_the_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    agent = qflint.Dqn(*qflint.spaces_of("cartpole"), learning_starts=100)

    def wander(_):
        os.chdir(tmp_path / "elsewhere")

    qflint.train(agent, "cartpole", steps=300, log_every=100, folder="run", callbacks=wander)
    assert qflint.Dqn.load(tmp_path / "run/checkpoint.safetensors").counts().steps == 300
    assert (tmp_path / "run/metrics.csv").read_text().count("\n") == 4
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_one_ctrl_c_ends_an_evaluation_that_would_take_hours(tmp_path):
    words = ["train", "cartpole", "--steps=20", "--set=log_every=10", "--json", "--out=run"]
    words += ["--set=env.name=gym:toy_envs:Endless-v0", "--set=env.kwargs.pause=0.05"]
    with subprocess.Popen(
        [sys.executable, "-m", "qflint", *words],
        cwd=tmp_path,
        env=os.environ | WITH_TOYS,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            path = tmp_path / "run/checkpoint.safetensors"
            while not path.exists() or qflint.Dqn.load(path).counts().steps < 20:
                assert child.poll() is None
                time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            result = json.loads(child.communicate(timeout=120)[0])
        finally:
            child.kill()
    assert child.returncode == 130
    assert result["warning_kinds"] == ["unfinished_evaluation"]
    assert (tmp_path / "run/policy.safetensors").exists()
