"""Every setting's default, as the qflint on the path has it. Frozen: see tests/frozen/README.md."""

import json
import subprocess
import sys
import tempfile

from safetensors import safe_open

import qflint


def defaults():
    """The command lists those of a run, and a checkpoint all of its agent's."""
    command = [sys.executable, "-m", "qflint", "settings", "--json"]
    found = {"run": json.loads(subprocess.check_output(command))}
    vector, picture = qflint.ObservationSpace([1]), qflint.ObservationSpace([4, 4])
    kinds = (qflint.Maddpg, qflint.Ddpg, qflint.Td3, qflint.Sac)
    agents = [kind(vector, qflint.ActionSpace(low=[0], high=[1])) for kind in kinds]
    agents.append(qflint.Dqn(picture, qflint.ActionSpace(2), network={"convolutions": [{}]}))
    with tempfile.TemporaryDirectory() as folder:
        for agent in agents:
            agent.save(f"{folder}/agent")
            with safe_open(f"{folder}/agent", "numpy") as file:
                listed = json.loads(file.metadata()["agent"])
            for space in ("observation", "action", "goal"):
                del listed[space]
            found[listed["agent"]] = listed
    for name in ("bitflip", "paddle"):
        found[name] = {"shape": list(qflint.make_env(name).observation_space.shape)}
    return found
