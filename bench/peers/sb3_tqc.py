"""TQC in sb3-contrib, with fused Adam and denormals flushed."""

import gymnasium
import numpy as np
import sb3_contrib
from stable_baselines3.common.logger import Logger

from peers.harness import Run, continuous_replay, serve
from peers.torch_dqn import label_of, prepare
from workloads import Tqc

UPDATES = 10  # In one call, which shares what it spends on its logs.


class Spaces(gymnasium.Env):  # type: ignore[misc]
    def __init__(self, workload: Tqc) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (workload.observation,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (workload.action,))


def set_ups(workload: Tqc, device: str) -> dict[str, Run]:
    prepare(device)
    network = {"net_arch": list(workload.hidden), "optimizer_kwargs": {"fused": True}}
    model = sb3_contrib.TQC(
        "MlpPolicy",
        Spaces(workload),
        buffer_size=workload.capacity,
        policy_kwargs=network,
        device=device,
    )
    model.set_logger(Logger(None, []))
    data, buffer = continuous_replay(workload), model.replay_buffer
    buffer.observations[:, 0], buffer.next_observations[:, 0] = (
        data.observations[:-1],
        data.observations[1:],
    )
    buffer.actions[:, 0], buffer.rewards[:], buffer.dones[:] = (
        data.actions,
        data.rewards,
        1 - data.continues,
    )
    buffer.full = True

    def run() -> int:
        model.train(UPDATES, workload.batch)
        return UPDATES

    return {f"sb3-contrib {sb3_contrib.__version__} on {label_of(device)}": run}


if __name__ == "__main__":
    serve(set_ups)
