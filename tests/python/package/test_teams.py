"""Teams that choose, differ, share weights, and come and go."""

import csv
import json
import pickle

import numpy as np
import pytest
from gymnasium import spaces
from toy_market import Market

import qflint

FAST = {"optimizer": {"learning_rate": 0.01}, "gamma": 0.5}
GROUPS = {"team": {"networks": "per_group"}}
PPO = (
    FAST
    | GROUPS
    | {"rollout": {"steps": 64, "minibatches": 2, "epochs": 4}, "network": {"hidden": [8]}}
)
DQN = FAST | GROUPS | {"network": {"hidden": [16]}, "batch_size": 32, "target": {"every": 50}}
MADDPG = {
    "gamma": 0.5,
    "batch_size": 32,
    "random_steps": 300,
    "actor": {"hidden": [8]},
    "critic": {"hidden": [32]},
}
GRU = {"network": {"hidden": [], "recurrent": "gru", "recurrent_size": 8}}
OWN = {"maddpg": {"shared_critic": False}}


@pytest.mark.parametrize(
    ("kind", "settings", "real_seller", "state"),
    [
        (qflint.Maddpg, MADDPG | OWN, False, False),
        (qflint.Maddpg, MADDPG | {"normalise": True}, True, True),
        (qflint.Ppo, PPO, True, True),
        (qflint.Ppo, PPO | GRU, False, False),
        (qflint.Pqn, PPO | {"team": {"networks": "per_agent"}}, False, False),
        (qflint.Dqn, DQN, False, True),
        (qflint.Dqn, DQN | {"team": {"networks": "per_group", "vdn": True}}, False, False),
    ],
)
def test_each_kind_learns_the_market_and_each_actor_acts_alone(
    kind, settings, real_seller, state, tmp_path
):
    def make():
        return qflint.WithState(Market(real_seller)) if state else Market(real_seller)

    agent = kind(*qflint.spaces_of(make), **settings)
    qflint.train(agent, make, steps=2400)
    assert agent.counts().episodes == 600
    agent.policy().save(tmp_path / "policy")
    policy = qflint.Policy.load(tmp_path / "policy")
    assert qflint.evaluate(policy, Market(real_seller), 20).agent_returns == (4, 4, 2, 2)

    seen = Market(real_seller).reset(seed=5)[0]
    together, fresh = policy.act(seen), kind(*qflint.spaces_of(make), seed=9, **settings)
    fresh.set_weights(policy)
    for name, own in seen.items():
        for team in (policy, fresh.policy(), pickle.loads(pickle.dumps(agent)).policy()):
            np.testing.assert_allclose(team.actor(name).act(own), together[name], atol=1e-5)
    policy.actor("seller").export(tmp_path / "seller.onnx")
    with pytest.raises(qflint.InputError, match="an actor at a time"):
        policy.export(tmp_path / "team.onnx")


def test_an_agent_that_joins_late_starts_with_no_memory():
    policy = qflint.Ppo(*qflint.spaces_of(Market(True)), **GROUPS, **GRU).policy()
    seen = {"seller": np.ones(3)}
    first = policy.act(seen)["seller"]
    assert policy.act(seen)["seller"] != first
    policy.act({"buyer_0": np.ones(2)})
    assert policy.act(seen)["seller"] == first


def flock(count, action=None):
    names = [f"bird_{i}" for i in range(count)]
    return dict.fromkeys(names, spaces.Box(0, 1, (2,))), dict.fromkeys(
        names, action or spaces.Discrete(5)
    )


def test_shared_weights_do_not_grow_with_the_team():
    few, many = (qflint.Ppo(*flock(n), **GROUPS).policy().weights() for n in (2, 64))
    np.testing.assert_equal(few, many)


def test_seven_agents_have_more_joint_choices_than_there_can_be_but_each_has_five():
    seen = dict.fromkeys(flock(7)[0], np.ones(2))
    assert set(qflint.Maddpg(*flock(7)).act(seen).values()) <= set(range(5))


@pytest.mark.parametrize(
    ("kind", "given", "settings", "cause"),
    [
        (
            qflint.Ppo,
            qflint.spaces_of(Market),
            {"team": {"networks": "shared"}},
            "'buyer_0' and 'seller' cannot share.* 2 values and the other 3",
        ),
        (
            qflint.Dqn,
            (flock(2)[0], {"bird_0": spaces.Discrete(2), "bird_1": spaces.Discrete(3)}),
            GROUPS,
            "'bird_0' and 'bird_1'.*action spaces differ",
        ),
        (qflint.Ppo, qflint.spaces_of("cartpole"), GROUPS, "this task has one"),
        (qflint.Maddpg, flock(2, spaces.MultiDiscrete([2, 2])), {}, "'bird_0' has several parts"),
        (qflint.Dqn, flock(2), {"team": {"vdn": True}}, "no effect unless team.networks"),
        (qflint.Dqn, qflint.spaces_of(qflint.WithState(Market())), {}, "set team.networks"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(kind, given, settings, cause):
    with pytest.raises(qflint.InputError, match=cause):
        kind(*given, **settings)


def test_a_learner_with_a_state_refuses_observations_without_it():
    agent = qflint.Ppo(*qflint.spaces_of(qflint.WithState(Market())), **GROUPS)
    with pytest.raises(qflint.InputError, match="WithState"):
        agent.act(Market().reset()[0])


def test_the_command_trains_resumes_plots_and_scores_a_team_by_name(command, tmp_path):
    run, name = tmp_path / "run", "env.name=pettingzoo:toy_market"
    seller = 'env.kwargs.seller="Seller, <b>"'
    command(
        "train",
        "mappo",
        "--set",
        name,
        "--set",
        seller,
        "--set",
        "log_every=400",
        "--steps",
        800,
        "--out",
        run,
    )
    command("train", "--resume", run, "--steps", 1600)
    with (run / "metrics.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert float(last["group_return_buyer"]) == pytest.approx(
        np.mean([float(last[f"return_{i}"]) for i in (0, 2, 3)])
    )
    assert last["eval_group_return_seller___b_"] == last["eval_return_1"]
    drawn = command(
        "plot", run, "--column", "group_return", "--out", tmp_path / "sides.svg", "--json"
    )
    assert [curve["label"] for curve in json.loads(drawn.stdout)["curves"]] == [
        "buyer",
        "seller___b_",
    ]
    assert "groups.1.network" in command("inspect", run / "checkpoint.safetensors").stdout

    assert "imports a module" in command("eval", run, code=2).stderr
    assert (
        len(json.loads(command("eval", run, "--set", name, "--json").stdout)["agent_returns"]) == 4
    )


@pytest.mark.parametrize(
    ("preset", "task"),
    [("mpe", "speaker_listener-v4"), ("vdn", "spread-v4"), ("mappo", "adversary-v3")],
)
def test_the_presets_run_on_mpe2(preset, task, command, tmp_path):
    changes = [f"env.name=pettingzoo:mpe/simple_{task}", "evaluation.episodes=1"]
    changes += [] if preset == "mappo" else ["learning_starts=0"]
    flags = [f"--set={change}" for change in changes]
    result = command("train", preset, *flags, "--steps", 800, "--out", tmp_path / "run", "--json")
    assert json.loads(result.stdout)["learn_steps"] > 0
    command("eval", tmp_path / "run", "--episodes", 1)


@pytest.mark.parametrize("name", ["mpe/simple_sprad-v4", "no_such_module", "json"])
def test_a_wrong_name_is_refused(name):
    with pytest.raises(qflint.InputError, match=name):
        qflint.make_env(f"pettingzoo:{name}")


class Shift:
    """Both earn 1 a step for ever, but the second's shift is cut short half way."""

    possible_agents = ("worker_0", "worker_1")

    def observation_space(self, agent):
        return spaces.Box(-9, 9, (1,))

    def action_space(self, agent):
        return spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, list(self.possible_agents)
        return {agent: [1 + int(agent[-1])] for agent in self.agents}, {}

    def step(self, actions):
        self.time += 1
        self.agents = list(self.possible_agents[: 2 - self.time // 4])
        seen = {agent: [1 + int(agent[-1])] for agent in actions}
        cut = {agent: agent not in self.agents for agent in actions}
        return seen, dict.fromkeys(actions, 1.0), dict.fromkeys(actions, False), cut, {}

    def close(self):
        pass


@pytest.mark.parametrize("vdn", [False, True])
def test_an_agent_that_is_cut_short_is_bootstrapped_over_several_steps(vdn):
    agent = qflint.Dqn(
        *qflint.spaces_of(Shift()),
        team={"networks": "shared", "vdn": vdn},
        gamma=0.9,
        learning_starts=50,
        learn_every=1,
        network={"hidden": [16]},
        target={"every": 20},
        optimizer={"learning_rate": 3e-3},
        replay={"capacity": 2000, "n_step": 3},
    )
    qflint.train(agent, Shift, steps=4000, evaluation={"episodes": 1})
    for i, name in enumerate(Shift.possible_agents):
        assert agent.policy().actor(name).values([1 + i]) == pytest.approx([10], abs=0.2)


def test_the_command_scores_a_policy_of_joint_choices(command, tmp_path):
    name = "env.name=pettingzoo:toy_market"
    command("train", "cartpole", "--set", name, "--steps", 200, "--out", tmp_path / "run")
    assert qflint.Policy.load(tmp_path / "run/policy.safetensors").action_space.count > 0
    command("eval", tmp_path / "run", "--set", name, "--episodes", 1)


@pytest.mark.parametrize("by_command", [False, True])
def test_the_command_resumes_and_scores_a_team_of_real_values(by_command, command, tmp_path):
    name, run = "pettingzoo:mpe/simple_spread-v4", tmp_path / "run"
    if by_command:
        command(
            "train", "mpe", "--set=env.kwargs.continuous_actions=true", "--steps=8", "--out", run
        )
    else:
        env = qflint.make_env(name, continuous_actions=True)
        agent = qflint.Maddpg(*qflint.spaces_of(env), batch_size=8, learning_starts=0)
        qflint.train(agent, env, steps=50, evaluation={"episodes": 1}, folder=run)
    command("train", "--resume", run, "--steps", 64)
    scored = json.loads(command("eval", run, "--episodes", 1, "--json").stdout)
    assert len(scored["agent_returns"]) == 3
