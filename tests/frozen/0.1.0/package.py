"""All of the Python package but its importers. Frozen: see tests/frozen/README.md.

It writes into the working directory, which must be empty.
"""

import copy
import csv
import dataclasses
from pathlib import Path

import gymnasium
import numpy as np
from worlds import WORDS, WORLDS

import qflint

NAMES = """ActionSpace Agent Batch Counts Ddpg Dqn Env Error Goal InputError Maddpg ObservationSpace
Policy Progress Replay Sac Score Statistics Td3 TrainResult __version__ evaluate import_keras
import_sb3 import_torch make_env spaces_of train"""
BRIEF = {"every": 50, "episodes": 2, "stop_at": 1e9}


def is_refused(call):
    try:
        call()
    except qflint.InputError as error:
        return isinstance(error, qflint.Error) and isinstance(error, ValueError)
    return False


def check_names():
    assert set(NAMES.split()) <= set(qflint.__all__) <= set(dir(qflint))
    assert issubclass(qflint.Error, RuntimeError)
    for kind, names in {
        qflint.Counts: "steps updates episodes",
        qflint.Statistics: "loss q td_error loss_sum rejected_priorities",
        qflint.Score: "episodes return_mean return_std length_mean success_rate invalid_mean",
        qflint.Progress: "steps updates episodes seconds training evaluation best loss q "
        "exploration",
        qflint.TrainResult: "progress policy inexact",
        qflint.Batch: "observations next_observations actions returns discounts next_masks weights "
        "slots tickets",
        qflint.Goal: "size achieved desired match threshold success_reward failure_reward "
        "success_terminates",
        qflint.ObservationSpace: "shape type channels vocabulary agents goal",
        qflint.ActionSpace: "count low high masked agents factors",
    }.items():
        names = names.split()
        assert [field.name for field in dataclasses.fields(kind)][: len(names)] == names
        kind(*range(len(names)))  # Any later field has a default.


def check_training():
    env, rows = gymnasium.make("CartPole-v1"), []
    spaces = env.observation_space, env.action_space
    settings = {"seed": 1, "batch_size": 8, "device": "cpu", "replay.n_step": 2}
    run = {"folder": Path("run"), "log_every": 25, "evaluation": BRIEF}
    result = qflint.train(
        qflint.Dqn(*spaces, **settings),
        env,
        steps=1000,
        evaluation_env="gym:CartPole-v1",
        callbacks=[rows.append, lambda row: row.steps < 100],
        snapshots={"every": 50, "keep": 1},
        checkpoint={"every": 50, "seconds": 100, "replay": True},
        **run,
    )
    assert [row.steps for row in rows] == [25, 50, 75, 100] and result.inexact == ""
    assert result.progress.best.episodes == rows[1].evaluation.episodes == 2
    assert rows[0].evaluation is None and rows[-1].loss > 0 and 0 < rows[-1].exploration < 1
    with Path("run/metrics.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["loss"]) > 0

    agent = qflint.Dqn(*spaces, **settings)
    result = qflint.train(
        agent, lambda: gymnasium.make("CartPole-v1"), steps=150, resume=True, **run
    )
    assert result.progress.steps == agent.counts().steps == 150 and result.inexact
    assert qflint.evaluate(result.policy, "cartpole", 3, 1).episodes == 3
    assert qflint.evaluate(policy=result.policy, env=env, episodes=2, seed=0).length_mean > 5

    vector = gymnasium.make_vec("Pendulum-v1", 2, vectorization_mode="sync")
    for kind in (qflint.Ddpg, qflint.Td3, qflint.Sac):
        agent = kind(*qflint.spaces_of(vector), environments=2, batch_size=4)
        policy = qflint.train(agent, vector, steps=20, evaluation={"episodes": 1}).policy
        assert agent.environments == 2 and agent.act(np.zeros((2, 3))).shape == (2, 1)
        assert kind.from_policy(policy, goal_env=None, batch_size=4).counts().steps == 0


def check_every_space():
    for name, make in WORLDS.items():
        env = make()
        kind = {"team": qflint.Maddpg, "nested": qflint.Sac, "goals": qflint.Td3}.get(name)
        extra = {
            "text": {"vocabulary": WORDS},
            "goals": {"goal_env": env, "replay": {"hindsight": "final"}},
            "channels-first": {"channels": "first"},
            "masked": {"masked": True},
        }.get(name, {})
        agent = (kind or qflint.Dqn)(*qflint.spaces_of(env), batch_size=4, **extra)
        policy = qflint.train(agent, env, steps=20, evaluation={"episodes": 1}).policy
        assert agent.counts().updates > 0
        seen = env.reset(seed=0)[0]
        env.step(policy.act(seen))
        if name == "team":
            assert policy.actor("scout").act(seen["scout"]).shape == (2,)
            assert policy.actor(1).action_space.high == (1,)
        if name == "bool":
            assert policy.observation_space.type == agent.observation_space.type == "float32"


def check_a_loop_of_ones_own():
    goal = qflint.Goal(1, 0, 1, "distance", 0.5, 0, -1, True)
    seen = qflint.ObservationSpace([2], "float32", "last", "", (), goal)
    agent = qflint.Dqn(seen, qflint.ActionSpace(2, masked=True), batch_size=2, threads=1)
    here, there = np.float32([0, 1]), [1, 1]
    assert agent.act(here, [0, 1]) == agent.act(here, mask=[0, 1], explore=False) == 1
    assert agent.act(here, epsilon=0.5) in (0, 1)
    agent.step(here, 1, 0.0, there, True, False, mask=[1, 1], next_mask=[1, 0])
    agent.step([here], [1], [0], [there], [True], [False], skip=[True])
    agent.learn()
    agent.learn(updates=2)
    agent.update_target()
    agent.update_target(tau=0.5)
    assert agent.counts() == qflint.Counts(1, 3, 1) and agent.stats().loss_sum > 0
    assert abs(agent.td_error(here, 1, 0, there, True, next_mask=[1, 1])) < 10
    assert 0.99 < agent.exploration() < 1 and agent.device.startswith("cpu")
    assert agent.settings["network"]["hidden"] == [64, 64] and agent.action_space.count == 2
    assert copy.copy(agent).counts() == agent.counts()

    agent.save("agent", replay=False)
    assert isinstance(qflint.Agent.load("agent", device="eigen"), qflint.Dqn)
    loaded = qflint.Dqn.load(Path("agent"), goal_env=None)
    loaded.set_weights(agent.policy())
    assert loaded.counts() == agent.counts() and loaded.observation_space.goal == goal
    assert is_refused(lambda: qflint.Sac.load("agent"))
    assert is_refused(lambda: qflint.Dqn(seen, qflint.ActionSpace(2), gamma=2))
    return agent.policy()


def check_policy(trained):
    trained.save("policy")
    policy = qflint.Policy.from_bytes(Path("policy").read_bytes())
    rows = np.float32([[0, 1], [1, 1]])
    assert policy.act(rows).tolist() == policy.values(rows).argmax(1).tolist()
    assert policy.values(rows[0], mask=[0, 1])[0] == -np.inf and policy.act(rows[0], [0, 1]) == 1
    policy.reset()
    policy.batched(2).reset(row=1)
    copy.copy(policy).publish(qflint.Policy.load(Path("policy")))
    assert policy.weights()["layers.0.weight"].shape == (64, 2)
    assert policy.settings["network"]["activation"] == "relu" and not policy.settings["normalise"]
    assert policy.settings["frames"]["stack"] == 1 and policy.quantised().settings["int8"]
    policy.export("policy.onnx")
    policy.export("policy.c", "c", prefix="mine")
    assert "mine_act" in Path("policy.c").read_text() and tuple(policy.observation_space.shape)


def check_replay():
    replay = qflint.Replay(
        qflint.ObservationSpace([1]),
        qflint.ActionSpace(low=[0], high=[4]),
        td_errors=lambda batch: np.ones(len(batch.returns)),
        environments=2,
        gamma=0.5,
        batch_size=3,
        replay={"sampler": "proportional", "first_priority": "td_error"},
    )
    replay.add([0], [3], 2, [1], False, True, mask=None, next_mask=None, skip=None, environment=1)
    batch = replay.sample()
    assert len(replay) == 1 and batch.actions.tolist() == [[0.5]] * 3 and batch.next_masks is None
    assert (batch.returns[0], batch.discounts[0], batch.next_observations[0, 0]) == (2, 0.5, 1)
    replay.update_priorities(batch, [1, 2, 3])


def check_built_in_environments():
    env = qflint.make_env("bitflip", bits=3)
    assert isinstance(env, qflint.Env) and env.settings == {"name": "bitflip", "bits": 3}
    observation, info = env.reset(seed=0)
    assert observation.shape == tuple(env.observation_space.shape) == (6,) and info == {}
    _, reward, terminated, truncated, info = env.step(0)
    assert reward in (0, -1) and terminated == info["is_success"] and not truncated
    assert env.render().shape[2] == 3 and env.action_space.count == 3
    env.close()
    assert qflint.Env("tennis").action_space.agents == (2, 2)
    assert qflint.make_env("gym:Pendulum-v1", g=3).unwrapped.g == 3
    assert qflint.make_env("atari:Pong", sticky_actions=0.25).action_space.n == 6


check_names()
check_training()
check_every_space()
check_policy(check_a_loop_of_ones_own())
check_replay()
check_built_in_environments()
