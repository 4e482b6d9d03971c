"""What each rank does in test_python_ranks.py. The argument names a function."""

import copy
import os
import signal
import sys
import time
import tomllib
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

import qflint

RANK = int(os.environ["OMPI_COMM_WORLD_RANK"])
RUNS = sorted((Path(__file__).parents[2] / "fixtures/runs").glob("*.toml"))
SEEN = qflint.ObservationSpace((3,))
CHOICES = qflint.ActionSpace(count=3)
REALS = qflint.ActionSpace(low=[-1, -1], high=[1, 1])


def tensors_of(agent, name):
    """From this rank's own file."""
    agent.save(name)
    own = RANK > 0 and agent.ranks > 1
    return load_file(next(Path(f"{name}.ranks").glob(f"*-{RANK}.safetensors")) if own else name)


def learnt(tensors):
    parts = (".online.", ".target.", "_moment.", "normaliser.", "return_scale.")
    return {key: value for key, value in tensors.items() if any(part in key for part in parts)}


def expect_alike(shared, whole, first):
    got, expected = learnt(tensors_of(shared, "shared")), learnt(tensors_of(whole, f"whole-{RANK}"))
    assert shared.counts().updates == whole.counts().updates > 0
    assert got.keys() == expected.keys()
    assert any(np.abs(expected[key] - first[key]).max() > 1e-3 for key in first if "online" in key)
    for key, values in expected.items():
        assert_allclose(got[key], values, rtol=1e-4, atol=1e-6, err_msg=key)


def joined_rollouts():
    """With one minibatch, a batch is the whole rollout, in whatever order."""
    for kind, more in (qflint.Ppo, {"ppo": {"max_kl": 0.02}}), (qflint.Pqn, {}):
        rollout = {"steps": 8, "minibatches": 1, "epochs": 3, "normalise_rewards": True}
        optimizer = {"learning_rate": 0.01, "decay_steps": 200, "max_gradient_norm": 0.1}
        settings = {
            "environments": 4,
            "rollout": rollout,
            "optimizer": optimizer | {"epsilon": 1e-3},
            **more,
        }
        shared = kind(SEEN, CHOICES, distributed=True, **settings)
        whole = kind(SEEN, CHOICES, **settings)
        assert (shared.rank, shared.ranks, shared.environments) == (RANK, 2, 2)
        first = learnt(tensors_of(whole, f"whole-{RANK}"))
        random = np.random.default_rng(0)
        seen = random.normal(size=(4, 3)) + np.arange(4)[:, None]
        for _ in range(24):
            following = random.normal(size=(4, 3)) + np.arange(4)[:, None]
            ends = random.random((2, 4)) < 0.1
            step = (seen, random.integers(3, size=4), random.normal(size=4), following, *ends)
            whole.step(*step)
            shared.step(*(part[2 * RANK : 2 * RANK + 2] for part in step))
            seen = following
        assert shared.counts() == whole.counts()
        expect_alike(shared, whole, first)


def joined_replays():
    """Each rank has one transition. One agent has the second as half of every batch."""
    for kind, space, actions in (
        (qflint.Dqn, CHOICES, [0, 2]),
        (qflint.Ddpg, REALS, [[0.5, -1], [0, 0.3]]),
    ):
        seen, following = np.random.default_rng(0).normal(size=(2, 2, 3))
        steps = [(seen[i], actions[i], 1 - 3 * i, following[i], False, True) for i in range(2)]
        settings = {"batch_size": 4, "learning_starts": 1000}
        settings |= {"normalise": False} if kind is qflint.Ddpg else {}
        shared = kind(SEEN, space, distributed=True, environments=2, **settings)
        whole = kind(SEEN, space, demonstrations={"share": 0.5}, **settings)
        first = learnt(tensors_of(whole, f"whole-{RANK}"))
        names = (
            "observations",
            "actions",
            "rewards",
            "next_observations",
            "terminated",
            "truncated",
        )
        whole.add_demonstrations(
            **{name: np.array([part]) for name, part in zip(names, steps[1], strict=True)}
        )
        for _ in range(10):
            whole.step(*steps[0])
            shared.step(*steps[RANK])
        whole.learn(10)
        shared.learn(10)
        expect_alike(shared, whole, first)


def every_agent():
    """Its ranks agree on their weights but not on their steps, and it resumes exactly."""
    warnings.simplefilter("ignore", qflint.QflintWarning)
    for path in RUNS:
        preset = tomllib.loads(path.read_text())
        env = qflint.make_env(**{"name": "cartpole"} | preset.get("env", {}))
        kind = getattr(qflint, preset.get("agent", "dqn").capitalize())
        totals = {key: 2 * preset.get(key, 1) for key in ("environments", "batch_size")}
        if kind in (qflint.Ppo, qflint.Pqn):
            del totals["batch_size"]
        elif "capacity" in preset.get("replay", {}):
            totals["replay"] = {"capacity": 2 * preset["replay"]["capacity"]}
        ends = []
        for name, stages in ("whole", [360]), ("parts", [130, 360]):
            for steps in stages:
                agent = kind(*qflint.spaces_of(env), preset=path, distributed=True, **totals)
                result = qflint.train(
                    agent, env, folder=f"{path.stem}/{name}", resume=True, steps=steps
                )
                assert result.inexact == "", path
            ends.append(tensors_of(agent, "end"))
        assert agent.counts().updates > 0, path
        assert agent.settings["environments"] == totals["environments"]
        assert all(np.array_equal(value, ends[1][key]) for key, value in ends[0].items()), path

        first = load_file("end")
        assert all(np.array_equal(value, first[key]) for key, value in learnt(ends[1]).items()), (
            path
        )
        steps = [key for key in first if key.endswith("observations")]
        assert RANK == 0 or not all(np.array_equal(first[key], ends[1][key]) for key in steps), path


def gymnasium_vectors():
    """Their lanes skip a step at each reset, so the ranks take different numbers of steps."""
    envs = gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="sync")
    agent = qflint.Ppo(
        *qflint.spaces_of(envs),
        preset="cartpole-ppo",
        environments=8,
        rollout={"steps": 128},
        distributed=True,
    )
    rows = []

    def callback(row):
        rows.append(row)
        return RANK == 0 or row.steps < 12_000

    result = qflint.train(agent, envs, callbacks=callback)
    assert 12_000 <= result.progress.steps < 17_000
    assert result.progress.best.return_mean > 100
    Path(f"rows-{RANK}").write_text(
        repr([(row.steps, row.episodes, row.training, row.loss) for row in rows])
    )

    agent.save("agent")
    assert qflint.Agent.load("agent", distributed=True).counts() == agent.counts()
    with pytest.raises(qflint.InputError, match="saved by 2 ranks"):
        qflint.Agent.load("agent")
    with pytest.raises(qflint.InputError, match="cannot be pickled"):
        copy.deepcopy(agent)


def small_agent():
    agent = qflint.Dqn(SEEN, CHOICES, environments=2, batch_size=2, distributed=True)
    for _ in range(5):
        agent.step(np.ones(3), 0, 1, np.ones(3), True, False)
    return agent


def one_sets_its_own_weights():
    agent = small_agent()
    agent.set_weights(qflint.Dqn(SEEN, CHOICES, seed=RANK).policy())
    agent.learn(2000)


def one_makes_another_call():
    agent = small_agent()
    agent.learn() if RANK == 0 else agent.step(np.ones(3), 0, 1, np.ones(3), True, False)


def one_ends_early():
    agent = small_agent()
    if RANK == 0:
        agent.learn()


def one_raises():
    agent = small_agent()
    assert RANK == 0, "its own mistake"
    agent.learn()


def one_environment_raises_and_that_is_caught():
    class Broken(gymnasium.Wrapper):
        def step(self, action):
            if RANK == 1:
                raise OSError("the cable is out")
            return super().step(action)

    env = Broken(gymnasium.make("CartPole-v1"))
    agent = qflint.Dqn(*qflint.spaces_of(env), environments=2, distributed=True)
    try:
        qflint.train(agent, env)
    except OSError:
        time.sleep(600)


def one_is_interrupted():
    agent = qflint.Dqn(*qflint.spaces_of("cartpole"), environments=2, distributed=True)
    signal.signal(signal.SIGALRM, signal.default_int_handler)

    def set_alarm_at_the_first_row(row):
        if RANK == 1 and row.steps == 1000:
            signal.alarm(1)

    qflint.train(agent, "cartpole", steps=10**9, folder="run", callbacks=set_alarm_at_the_first_row)


def one_is_interrupted_in_a_callback():
    def interrupt(row):
        if RANK == 1 and row.steps == 1000:
            raise KeyboardInterrupt

    agent = qflint.Dqn(*qflint.spaces_of("cartpole"), environments=2, distributed=True)
    qflint.train(agent, "cartpole", steps=10**9, folder="run", callbacks=interrupt)


def agents_that_are_not_distributed():
    agent = qflint.Dqn(SEEN, CHOICES, seed=RANK)
    assert (agent.rank, agent.ranks) == (0, 1)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
