"""Prioritised replay in cpprb, whose trees are C++."""

from importlib.metadata import version

import numpy as np
from cpprb import PrioritizedReplayBuffer

from peers.harness import Run, serve
from workloads import Priorities


def set_ups(workload: Priorities, _device: str) -> dict[str, Run]:
    random = np.random.default_rng(0)
    widths = {"obs": workload.observation, "next_obs": workload.observation}
    widths |= {"act": 1, "rew": 1, "done": 1}
    replay = PrioritizedReplayBuffer(
        workload.capacity, {name: {"shape": width} for name, width in widths.items()}, alpha=0.6
    )
    replay.add(
        priorities=random.random(workload.capacity, dtype=np.float32),
        **{
            name: random.random((workload.capacity, width), dtype=np.float32)
            for name, width in widths.items()
        },
    )
    new_priorities = list(random.random((100, workload.batch), dtype=np.float32))

    def run() -> int:
        for priorities in new_priorities:
            batch = replay.sample(workload.batch, beta=0.4)
            replay.update_priorities(batch["indexes"], priorities)
        return len(new_priorities)

    return {f"cpprb {version('cpprb')}": run}


if __name__ == "__main__":
    serve(set_ups)
