#!/usr/bin/env python3
"""Imports policies that other libraries have trained, and prints Markdown tables.

It needs the package qflint, and those of tests/python/requirements-heavy.txt.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium
import numpy as np
import onnxruntime
import sb3_contrib
import stable_baselines3 as sb3
import torch
from onnxruntime.quantization import quantize_dynamic
from rsl_rl.runners import OnPolicyRunner
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from tensordict import TensorDict

import qflint
from engines import ROOT, pin_to_one_core

STEPS, OBSERVATIONS = 2048, 1000
ACTOR = (48, 512, 256, 128, 12)
CARTPOLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
OLDER_GYMNASIUM = ("cleanrl==1.2.0", "gymnasium==0.29.1")

Row = tuple[
    str, str, qflint.Policy, Any, Any
]  # A source, its form, and the observations and actions.


def spaces(name: str) -> Any:
    return qflint.spaces_of(gymnasium.make(name))


def observations_of(name: str) -> Any:
    env = make_vec_env(name, seed=1)
    env.reset()
    return np.concatenate([env.step([env.action_space.sample()])[0] for _ in range(OBSERVATIONS)])


def from_sb3(folder: Path) -> Iterator[Row]:
    kinds = [(kind, CARTPOLE, False) for kind in (sb3.PPO, sb3.A2C, sb3.DQN, sb3_contrib.QRDQN)]
    kinds += [(kind, PENDULUM, False) for kind in (sb3.PPO, sb3.TD3, sb3.DDPG, sb3_contrib.TQC)]
    for kind, name, gsde in [*kinds, (sb3.SAC, PENDULUM, False), (sb3.SAC, PENDULUM, True)]:
        env = VecNormalize(make_vec_env(name, seed=0))
        options: dict[str, Any] = {"use_sde": True} if gsde else {}
        options |= {} if kind in (sb3.PPO, sb3.A2C) else {"train_freq": 8}
        model = kind("MlpPolicy", env, seed=0, device="cpu", **options).learn(STEPS)
        model.save(folder / "model.zip")
        env.save(folder / "statistics.pkl")
        policy = qflint.import_sb3(folder / "model.zip", normalise=folder / "statistics.pkl")
        seen = observations_of(name)
        actions = model.predict(env.normalize_obs(seen), deterministic=True)[0]
        label = f"SB3 {sb3.__version__}: {kind.__name__}{' with gSDE' * gsde}, {name}"
        yield label, "its `.zip` and `VecNormalize`", policy, seen, actions


def from_cleanrl(folder: Path) -> Iterator[Row]:
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
    install += ["--ignore-requires-python", "gym==0.23.1", "gym-notices"]
    subprocess.run([*install, "--target", folder / "older", *OLDER_GYMNASIUM], check=True)
    scripts = dict.fromkeys(("dqn", "c51", "ppo"), CARTPOLE)
    scripts |= {f"{name}_continuous_action": PENDULUM for name in ("ppo", "ddpg", "td3", "sac")}
    for script, name in scripts.items():
        command = [sys.executable, "-m", "peers.cleanrl_train", script, str(folder)]
        command += ["--env-id", name, "--total-timesteps", str(STEPS), "--cuda", "False"]
        command += [] if script.startswith("ppo") else ["--learning-starts", str(STEPS - 256)]
        path = os.pathsep.join(map(str, (folder / "older", ROOT / "bench")))
        environment = os.environ | {"PYTHONPATH": path}
        subprocess.run(command, cwd=folder, env=environment, stdout=sys.stderr, check=True)
        played = dict(np.load(folder / "played.npz"))
        seen, actions = played.pop("observations"), played.pop("actions")
        file = folder / "model.cleanrl_model"
        policy = qflint.import_torch(file, *spaces(name), normalise=played or None)
        actions = actions.clip(-2, 2) if name == PENDULUM else actions
        yield f"CleanRL 1.2.0: `{script}.py`, {name}", "`.cleanrl_model`", policy, seen, actions


class Reaching:
    """For rsl_rl: the best action is the start of the observation."""

    num_envs, num_actions, max_episode_length, device, cfg = 64, ACTOR[-1], 100, "cpu", None

    def get_observations(self) -> Any:
        self.seen = 2 * torch.randn(self.num_envs, ACTOR[0]) + 1
        return TensorDict({"policy": self.seen}, batch_size=[self.num_envs])

    def step(self, actions: Any) -> Any:
        rewards = -(actions - self.seen[:, : self.num_actions]).square().mean(1)
        return self.get_observations(), rewards, torch.zeros(self.num_envs), {}


def from_rsl_rl(folder: Path) -> Iterator[Row]:
    model = {"class_name": "MLPModel", "hidden_dims": ACTOR[1:-1], "obs_normalization": True}
    settings = {
        "algorithm": {"class_name": "PPO"},
        "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(model),
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "num_steps_per_env": 8,
    }
    torch.manual_seed(0)
    runner = OnPolicyRunner(Reaching(), settings)
    with contextlib.redirect_stdout(sys.stderr):
        runner.learn(STEPS // (8 * Reaching.num_envs))
        runner.save(folder / "model.pt")
        runner.export_policy_to_onnx(folder)
    seen = 2 * torch.randn(OBSERVATIONS, ACTOR[0]) + 1
    with torch.no_grad():
        actions = runner.get_inference_policy()(TensorDict({"policy": seen})).numpy()
    both = [gymnasium.spaces.Box(-100, 100, (size,)) for size in (ACTOR[0], ACTOR[-1])]
    for form, policy in {
        "`model.pt`": qflint.import_torch(folder / "model.pt", *both, activation="elu"),
        "its module": qflint.import_torch(runner.get_inference_policy().as_jit(), *both),
        "its ONNX": qflint.import_onnx(folder / "policy.onnx", *both),
    }.items():
        yield f"rsl_rl {version('rsl-rl-lib')}: PPO", form, policy, seen.numpy(), actions


def sources(folder: Path, _: argparse.Namespace) -> None:
    rows = []
    for library in (from_sb3, from_cleanrl, from_rsl_rl):
        with redirect_stdout(sys.stderr):
            imported = list(library(folder))
        for label, form, policy, seen, actions in imported:
            gaps = np.abs(policy.act(seen) - actions)
            alike = f"{(gaps == 0).sum():,} alike" if gaps.ndim == 1 else f"within {gaps.max():.0e}"
            rows.append(f"| {label} | {form} | {alike} |")
    print("| trained by | imported from | actions |", "|---|---|--:|", *rows, sep="\n")


def latency(folder: Path, options: argparse.Namespace) -> None:
    torch.manual_seed(0)
    layers = [
        part
        for pair in zip(ACTOR, ACTOR[1:], strict=False)
        for part in (torch.nn.Linear(*pair), torch.nn.ELU())
    ]
    model, small, policy = (
        folder / name for name in ("actor.onnx", "int8.onnx", "actor.safetensors")
    )
    names = {"input_names": ["observation"], "output_names": ["action"]}
    torch.onnx.export(
        torch.nn.Sequential(*layers[:-1]), (torch.zeros(1, ACTOR[0]),), model, dynamo=False, **names
    )
    quantize_dynamic(model, small)
    qflint.import_onnx(model, None, gymnasium.spaces.Box(-100, 100, ACTOR[-1:])).save(policy)

    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (folder / "libonnxruntime.so.1").symlink_to(library)
    source, peer = ROOT / "bench" / "peers" / "onnxruntime_act.c", folder / "peer"
    build: list[str | Path] = [
        "cc",
        "-O2",
        f"-I{options.include}",
        source,
        library,
        f"-Wl,-rpath,{folder}",
    ]
    subprocess.run([*build, "-o", peer], check=True)

    ours = [sys.executable, "-m", "qflint", "--json", "bench", "act", policy, "--seconds", "0.5"]
    sizes = [str(ACTOR[0]), str(ACTOR[-1]), "0.5"]
    name = f"ONNX Runtime {onnxruntime.__version__}"
    commands: dict[str, list[Any]] = {
        name: [peer, model, *sizes],
        f"{name}, int8": [peer, small, *sizes],
        "qflint": ours,
        "qflint, int8": [*ours, "--precision", "int8"],
    }
    pin_to_one_core()
    rounds = [
        {engine: json.loads(subprocess.check_output(one)) for engine, one in commands.items()}
        for _ in range(options.rounds)
    ]
    times = {
        e: [median(r[e][key] for r in rounds) for key in ("median_us", "p99_us")] for e in commands
    }
    print("| engine | p50 | p99 | times ONNX Runtime's fp32 |", "|---|--:|--:|--:|", sep="\n")
    for engine, (p50, p99) in times.items():
        print(f"| {engine} | {p50:.2f} | {p99:.2f} | {times[name][0] / p50:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(required=True)
    tables.add_parser("sources", help="how alike the actions are").set_defaults(table=sources)
    timing = tables.add_parser("latency", help="one action from C, beside ONNX Runtime from C")
    timing.add_argument("--include", required=True, help="the folder of onnxruntime_c_api.h")
    timing.add_argument("--rounds", type=int, default=7)
    timing.set_defaults(table=latency)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.table(Path(folder), options)


if __name__ == "__main__":
    main()
