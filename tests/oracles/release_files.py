"""Has a release write its own files into tests/fixtures/formats/VERSION, with its answers.

    PYTHONPATH=A_BUILD_OF_THE_RELEASE/python/package python tests/oracles/release_files.py

Each case is a short run, less its TensorBoard events. A case that is there already is left alone.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import qflint

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "frozen/0.1.0"))
from defaults import defaults  # noqa: E402
from worlds import WORDS, WORLDS, observations_of  # noqa: E402

STEPS, RESUMED_STEPS = 60, 84
RUN = {"log_every": 25, "evaluation": {"every": 40, "episodes": 2}}
Q = {"network": {"hidden": [4]}, "target": {"every": 10}, "epsilon": {"duration": 50}}
ROLES = {"actor": {"hidden": [3]}, "critic": {"hidden": [3]}}
PADDLE = {"name": "paddle", "height": 8, "width": 10}
BITS = {"name": "bitflip", "bits": 3}
CARTPOLE, HOME = {"name": "cartpole"}, {"name": "home"}
PENDULUM, REACH, TENNIS = {"name": "pendulum"}, {"name": "reach"}, {"name": "tennis"}


def network(*convolutions, **others):
    return {"network": {"hidden": [4], "convolutions": list(convolutions)} | others}


def replay(**settings):
    return {"replay": {"capacity": 30} | settings}


# Each is an agent, a built-in environment's table or a world's name, and settings.
CASES = {
    "dqn": (qflint.Dqn, CARTPOLE, {}),
    "dqn-proportional": (
        qflint.Dqn,
        CARTPOLE,
        network(hidden=[4, 3], dueling=True, activation="tanh")
        | replay(sampler="proportional", first_priority="td_error", n_step=3)
        | {"environments": 2, "double_q": True, "hold_random": 3, "frames": {"stack": 2}}
        | {"optimizer": {"max_gradient_norm": 1, "decay_steps": 70, "final_learning_rate": 1e-4}},
    ),
    "dqn-semi-stochastic": (
        qflint.Dqn,
        {"name": "acrobot"},
        replay(sampler="semi_stochastic", clip_rewards=True)
        | network(hidden=[3], activation="identity")
        | {"loss": "squared", "epsilon": {"kind": "multiplicative", "unit": "updates"}},
    ),
    "dqn-no-replay": (qflint.Dqn, {"name": "mountaincar"}, network(hidden=[])),
    "dqn-hindsight-final": (qflint.Dqn, BITS, replay(hindsight="final")),
    "dqn-hindsight-episode": (
        qflint.Dqn,
        BITS,
        replay(hindsight="episode", n_step=2) | {"target": {"tau": 0.1, "min": -3, "max": 0}},
    ),
    "dqn-frames": (
        qflint.Dqn,
        PADDLE | {"colour": True},
        network({"filters": 2, "kernel": 3, "stride": 2})
        | {"frames": {"grey": True, "resize": [6, 7], "stack": 3}},
    ),
    "dqn-padding": (
        qflint.Dqn,
        PADDLE,
        network(
            {"filters": 3, "kernel": [4, 3], "stride": [2, 3], "padding": "same"},
            {"filters": 2, "kernel": 2, "pad": [1, 0, 0, 1]},
            hidden=[],
            dueling=True,
        ),
    ),
    "dqn-lstm": (qflint.Dqn, HOME, network(embedding=2, lstm=3, hidden=[], factored=True)),
    "ddpg": (
        qflint.Ddpg,
        PENDULUM,
        {"noise": {"kind": "ornstein_uhlenbeck"}, "frames": {"stack": 2}, "normalise": True},
    ),
    "td3-hindsight-future": (qflint.Td3, REACH, replay(hindsight="future", capacity=90)),
    "sac": (
        qflint.Sac,
        PENDULUM,
        replay(sampler="proportional") | {"actor": {"hidden": [3, 2], "activation": "tanh"}},
    ),
    "maddpg-shared": (qflint.Maddpg, TENNIS, {"random_steps": 20}),
    "maddpg-own": (
        qflint.Maddpg,
        TENNIS,
        {"maddpg": {"shared_critic": False}, "normalise": True, "environments": 2},
    ),
    "gym-discrete": (qflint.Dqn, "discrete", {}),
    "gym-multi-discrete": (qflint.Dqn, "multi-discrete", network(factored=True)),
    "gym-multi-binary": (qflint.Dqn, "multi-binary", {}),
    "gym-bool": (qflint.Dqn, "bool", network({"filters": 2}) | {"frames": {"stack": 2}}),
    "gym-bytes": (qflint.Dqn, "bytes", {}),
    "gym-channels-first": (qflint.Dqn, "channels-first", network({"filters": 2})),
    "gym-float-picture": (qflint.Dqn, "float-picture", network({"filters": 2})),
    "gym-masked": (qflint.Dqn, "masked", {}),
    "gym-nested": (qflint.Sac, "nested", {"normalise": True}),
    "gym-text": (qflint.Dqn, "text", network(embedding=2, lstm=2, dueling=True)),
    "gym-goals": (qflint.Td3, "goals", replay(hindsight="future")),
    "zoo-team": (qflint.Maddpg, "team", {}),
    "zoo-team-of-choices": (qflint.Dqn, "team-of-choices", {}),
}


def answers(policy, inputs):
    """Q-values or real actions, from observations in the engine's own form."""
    policy.reset()
    ask = policy._engine.values if policy.action_space.count else policy._engine.act
    shape = policy.observation_space.shape
    return [ask(x if isinstance(x, str) else np.reshape(x, shape)).tolist() for x in inputs]


def observations_in(env):
    first = env.reset(seed=1)[0]
    action = 0 if env.action_space.count else env.action_space.high
    return [first, env.step(action)[0], env.reset(seed=2)[0]]


def write_case(folder, kind, task, settings):
    def make():
        return WORLDS[task]() if isinstance(task, str) else qflint.make_env(**task)

    given = {"batch_size": 4, "device": "cpu", "seed": 3}
    given |= (Q if kind is qflint.Dqn else ROLES) | replay() | settings
    given |= {"vocabulary": WORDS[1:]} if task == "text" else {}
    run = RUN | {"checkpoint": {"replay": folder.name != "dqn-no-replay"}}
    agent = kind(*qflint.spaces_of(make()), **given)
    policy = qflint.train(agent, make, steps=STEPS, folder=folder, **run).policy
    (folder / "events.out.tfevents.qflint").unlink()

    seen = observations_of(task) if isinstance(task, str) else observations_in(make())
    inputs = [policy._spaces.encode(each)[0] for each in seen]
    inputs = [x if isinstance(x, str) else (np.ravel(x) + 0).tolist() for x in inputs]
    known = {"inputs": inputs, "policy": answers(policy, inputs)}
    known["checkpoint"] = answers(agent.policy(), inputs)
    if policy.observation_space.type != "text":
        policy.quantised().save(folder / "int8.safetensors")
        known["int8"] = answers(policy.quantised(), inputs)
    if isinstance(task, str):
        policy.reset()
        known |= {"world": task, "arguments": given, "actions": [policy.act(x) for x in seen]}
    known |= {"counts": vars(agent.counts()), "loss_sum": agent.stats().loss_sum}

    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        agent = kind(*qflint.spaces_of(make()), **given)
        qflint.train(agent, make, steps=RESUMED_STEPS, folder=copy, resume=True, **run)
    known["resumed"] = {"counts": vars(agent.counts()), "loss_sum": agent.stats().loss_sum}
    known["resumed"]["policy"] = answers(agent.policy(), inputs)
    text = json.dumps(known, default=np.ndarray.tolist, ensure_ascii=False)
    (folder / "answers.json").write_text(text + "\n", encoding="utf-8")


def main():
    root = TESTS / "fixtures/formats" / qflint.__version__
    for name, case in CASES.items():
        if not (root / name).exists():
            write_case(root / name, *case)
    if not (root / "defaults.json").exists():
        (root / "defaults.json").write_text(json.dumps(defaults(), indent=1) + "\n")


if __name__ == "__main__":
    main()
