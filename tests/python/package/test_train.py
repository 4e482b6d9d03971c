import csv
import os
import signal
import sys
import threading
import tomllib
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from mpe2 import simple_spread_v4
from toy_envs import Bits, Counter, Relay, Signpost

import qflint

BRIEF = {"episodes": 2}


def dqn(env, **settings):
    return qflint.Dqn(*qflint.spaces_of(env), **{"batch_size": 8} | settings)


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return [row | {"seconds": ""} for row in csv.DictReader(file)]


def train_on_counter(env, environments, truncates, **arguments):
    """With only one legal action, Q is the return, which shows any transition that is wrong."""
    agent = dqn(
        Counter(),
        environments=environments,
        gamma=0.5,
        loss="squared",
        batch_size=32,
        network={"hidden": [32], "activation": "tanh"},
        optimizer={"learning_rate": 0.02, "decay_steps": 1500, "final_learning_rate": 1e-4},
        target={"every": 50},
    )
    rows = []
    qflint.train(agent, env, steps=1500, callbacks=[rows.append], log_every=500, **arguments)
    scores = [row.training for row in rows if row.training]
    assert {score.success_rate for score in scores} == {1}
    lengths = np.average([s.length_mean for s in scores], weights=[s.episodes for s in scores])
    assert lengths == pytest.approx(3, abs=0.15)  # Four standard errors.
    assert rows[-1].evaluation.success_rate == 1
    if not truncates:  # Q3 = 4, Q2 = 3 + Q3 / 4, Q1 = 2 + Q2 / 3 and Q0 = 1 + Q1 / 2.
        values = agent.policy().values(np.arange(4.0)[:, None])[range(4), [0, 1, 2, 0]]
        np.testing.assert_allclose(values, [8 / 3, 10 / 3, 4, 4], atol=0.2)
    return agent


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)
def test_a_vector_environment_gives_only_real_transitions(mode, truncates):
    env = SyncVectorEnv([lambda: Counter(truncates)] * 3, autoreset_mode=mode, copy=False)
    if mode == AutoresetMode.SAME_STEP:  # It keeps the final observation without copying it.
        env.envs = [gymnasium.wrappers.TransformObservation(e, np.copy, None) for e in env.envs]
    agent = train_on_counter(env, 3, truncates)
    assert agent.counts().steps == sum(each.unwrapped.steps for each in env.envs)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_evaluations_may_borrow_a_wrapped_vector(mode):
    env = gymnasium.vector.VectorWrapper(SyncVectorEnv([Counter] * 2, autoreset_mode=mode))
    train_on_counter(env, 2, False, evaluation={"every": 100, "episodes": 3})


def test_evaluations_may_borrow_a_lone_environment():
    train_on_counter(Counter(), 1, False, evaluation={"every": 50, "episodes": 1})


def test_borrowing_does_not_repeat_the_training_episodes():
    class Starts(gymnasium.Wrapper):
        def reset(self, **arguments):
            observation, info = self.env.reset(**arguments)
            starts.append(observation[0])
            return observation, info

    starts, env = [], Starts(gymnasium.make("CartPole-v1"))
    qflint.train(dqn(env), env, steps=300, evaluation={"every": 50, "episodes": 1})
    assert len(set(starts)) == len(starts) - 5  # The six evaluations share theirs.


def test_other_kinds_of_vector_train():
    native = gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="vector_entry_point")
    processes = AsyncVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2, context="fork")
    for env in (native, processes):
        agent = dqn(env, environments=env.num_envs)
        score = qflint.train(agent, env, steps=200, evaluation=BRIEF).progress.training
        assert score.return_mean == pytest.approx(score.length_mean)
        env.close()


def test_a_vector_takes_as_many_python_calls_at_any_size():
    def calls(size):
        env = gymnasium.make_vec("CartPole-v1", size, vectorization_mode="vector_entry_point")
        agent, made = dqn(env, environments=size, learn_every=size), []
        sys.setprofile(lambda frame, event, _: made.append(frame.f_code.co_filename))
        try:
            qflint.train(agent, env, evaluation_env="cartpole", steps=40 * size, log_every=10**6)
        finally:
            sys.setprofile(None)
        return sum(name.endswith(("_vectors.py", "_spaces.py")) for name in made)

    assert calls(200) < 1.2 * calls(4)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_vector_passes_on_masks_and_successes_and_is_evaluated_whole(mode):
    class Turns(gymnasium.Env):
        """Only the action after the last is legal. It succeeds if it has an even length."""

        observation_space, action_space = (
            gymnasium.spaces.Box(0, 9, (1,)),
            gymnasium.spaces.Discrete(3),
        )

        def __init__(self, length):
            self.length = length

        def reset(self, *, seed=None, options=None):
            self.time = 0
            return np.zeros(1, np.float32), {"action_mask": np.eye(3, dtype=np.int8)[0]}

        def step(self, action):
            wanted, self.time = self.time % 3, self.time + 1
            ended = self.time == self.length
            info = {"action_mask": np.eye(3, dtype=np.int8)[self.time % 3] * (not ended)}
            info |= {"is_success": self.length % 2 == 0} if ended else {}
            return np.full(1, self.time, np.float32), float(action == wanted), ended, False, info

    def make():
        return SyncVectorEnv([partial(Turns, n) for n in (1, 2, 6)], autoreset_mode=mode)

    result = qflint.train(
        dqn(make(), environments=3), make, evaluation_env=make, steps=90, evaluation={"episodes": 6}
    )
    training, final = result.progress.training, result.progress.final
    assert training.return_mean == pytest.approx(training.length_mean)
    assert (final.return_mean, final.success_rate) == pytest.approx((3, 2 / 3))


def test_hindsight_learns_from_compute_reward():
    settings = {"batch_size": 64, "gamma": 0.9, "epsilon": {"duration": 1000, "end": 0.2}}
    settings |= {"optimizer": {"learning_rate": 2e-3}, "target": {"every": 200}, "learn_every": 2}
    rates = [
        qflint.train(
            dqn(Bits(), replay={"hindsight": hindsight}, **settings),
            "gym:Bits-v0",
            steps=6000,
            evaluation={"episodes": 50},
        ).progress.best.success_rate
        for hindsight in ("future", "none")
    ]
    assert rates[0] > 0.8 > 0.4 > rates[1]


def test_text_is_read():
    network = {"embedding": 4, "lstm": 8, "hidden": []}
    agent = dqn(
        Signpost(),
        vocabulary=Signpost.vocabulary,
        network=network,
        optimizer={"learning_rate": 0.02},
    )
    policy = qflint.train(agent, Signpost, steps=200).policy
    assert policy.act(["go left, not right", "go right"]).tolist() == [0, 1]


@pytest.mark.parametrize("discrete", [False, True])
def test_agents_may_leave_a_parallel_environment(discrete):
    env = Relay(discrete)
    agent = (qflint.Dqn if discrete else qflint.Maddpg)(*qflint.spaces_of(env), batch_size=4)
    score = qflint.train(agent, env, steps=30).progress.best
    assert (score.return_mean, score.length_mean) == ((1 + 9) / 2, 3)


def test_a_progress_bar_is_shown_only_when_asked(capsys):
    agent = dqn("cartpole")
    qflint.train(agent, "cartpole", steps=100, evaluation=BRIEF)
    assert capsys.readouterr().err == ""
    qflint.train(agent, "cartpole", steps=250, evaluation=BRIEF, progress_bar=True)
    shown = capsys.readouterr().err
    assert "100/250" in shown and "250/250" in shown and "evaluation=" in shown


def test_a_resumed_progress_bar_does_not_count_the_earlier_steps_as_its_own(tmp_path, monkeypatch):
    qflint.train(dqn("cartpole"), "cartpole", steps=200, folder=tmp_path, evaluation=BRIEF)
    advances = []

    def update(bar, steps):
        advances.append(steps)
        bar.n += steps

    monkeypatch.setattr("tqdm.auto.tqdm.update", update)
    more = {"steps": 400, "log_every": 100, "evaluation": BRIEF, "progress_bar": True}
    qflint.train(dqn("cartpole"), "cartpole", folder=tmp_path, resume=True, **more)
    assert advances == [0, 100, 100]


def test_a_progress_bar_without_tqdm_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(qflint.InputError, match=r"qflint\[progress\]"):
        qflint.train(dqn("cartpole"), "cartpole", steps=100, progress_bar=True)


def test_a_vec_env_of_stable_baselines3_is_refused_by_name():
    class VecEnv:
        num_envs = 2
        step = step_wait = None

    with pytest.raises(qflint.InputError, match="VecEnv is not supported"):
        qflint.train(dqn("cartpole", environments=2), VecEnv())


def test_maddpg_trains_on_mpe2_and_each_actor_runs_alone():
    env = simple_spread_v4.parallel_env(continuous_actions=True)
    agent = qflint.Maddpg(*qflint.spaces_of(env), batch_size=8)
    policy = qflint.train(agent, env, steps=60, evaluation=BRIEF).policy
    observations, _ = env.reset(seed=0)
    alone = policy.actor("agent_1").act(observations["agent_1"])
    np.testing.assert_array_equal(alone, policy.act(observations)["agent_1"])
    with pytest.raises(qflint.InputError, match="AEC"):
        qflint.train(agent, simple_spread_v4.env())


@pytest.mark.parametrize("name", ["cartpole", "gym:CartPole-v1"])
def test_the_command_repeats_the_run_from_its_folder(name, tmp_path, command):
    agent = dqn(qflint.make_env(name), seed=3, environments=2)
    first, second = tmp_path / "first", tmp_path / "second"
    qflint.train(agent, name, steps=300, log_every=100, evaluation=BRIEF, folder=first)
    command("train", first / "config.toml", "--out", second)
    assert sorted(os.listdir(first)) == sorted(os.listdir(second))  # noqa: PTH208
    assert metrics(first) == metrics(second)
    for file in ("config.toml", "policy.safetensors"):
        assert (first / file).read_bytes() == (second / file).read_bytes()


@pytest.mark.parametrize(
    ("make", "table"),
    [
        (
            lambda: gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=9),
            {"name": "gym:FrozenLake-v1", "kwargs": {"is_slippery": False, "max_episode_steps": 9}},
        ),
        (
            lambda: gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 0.5),
            {"name": "python:CartPoleEnv", "kwargs": {}},
        ),
    ],
)
def test_the_config_names_the_environment_only_if_that_makes_it(make, table, tmp_path):
    qflint.train(dqn(make()), make(), steps=5, evaluation=BRIEF, folder=tmp_path)
    assert tomllib.loads((tmp_path / "config.toml").read_text())["env"] == table


def test_callbacks_see_each_row_and_can_end_the_run(tmp_path):
    rows = []
    callbacks = [rows.append, lambda row: row.steps < 200]
    agent = dqn(qflint.make_env("cartpole"))
    result = qflint.train(agent, "cartpole", log_every=100, callbacks=callbacks, folder=tmp_path)
    assert [row.steps for row in rows] == [int(row["steps"]) for row in metrics(tmp_path)]
    assert rows[0].loss == pytest.approx(float(metrics(tmp_path)[0]["loss"]))
    assert result.progress.steps == agent.counts().steps == 200
    assert result.progress.best.episodes == 10


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_environment_s_exception_arrives_unchanged(error, tmp_path):
    class Faulty(Counter):
        def step(self, action):
            if self.steps == 25:
                raise error
            return super().step(action)

    agent = dqn(Counter())
    with pytest.raises(type(error)) as caught:
        qflint.train(agent, Faulty, steps=100, folder=tmp_path)
    assert caught.value is error
    assert caught.traceback[-1].name == "step"
    assert qflint.train(agent, Counter, steps=40).progress.steps == 40

    rows, again = [], dqn(Counter())
    qflint.train(
        again, Counter, steps=30, folder=tmp_path, resume=True, log_every=1, callbacks=[rows.append]
    )
    assert [row.steps for row in rows] == [26, 27, 28, 29, 30]


def test_ctrl_c_ends_a_run_that_never_calls_python(tmp_path):
    agent = dqn(qflint.make_env("cartpole"))
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        quiet = {"log_every": 1e12, "evaluation": {"every": 0}}
        qflint.train(agent, "cartpole", steps=1e12, folder=tmp_path, **quiet)
    assert qflint.Dqn.load(tmp_path / "checkpoint.safetensors").counts() == agent.counts()


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("gym:Acrobot-v1", {}, r"observations are float32 of shape \(6,\), but .*\(1,\)"),
        ("gym:Nothing-v0", {}, "cannot make gym:Nothing-v0"),
        (SyncVectorEnv([Counter] * 2), {}, "needs environments=2"),
        (object(), {}, "no environment"),
        (Counter, {"step": 5}, "did you mean 'steps'"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(env, settings, message, tmp_path):
    with pytest.raises(qflint.InputError, match=message):
        qflint.train(dqn(Counter()), env, folder=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_masks_in_info_keep_a_taxi_legal():
    env = gymnasium.make(next(name for name in gymnasium.registry if name.startswith("Taxi-")))
    agent = dqn(env, network={"hidden": [8]})
    progress = qflint.train(agent, env, steps=400, evaluation=BRIEF).progress
    assert progress.training.return_mean >= -200  # An illegal action costs 10.
