import gymnasium
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

import qflint


@pytest.mark.filterwarnings("ignore")
def test_a_minari_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    seen = gymnasium.spaces.Dict(place=gymnasium.spaces.Box(0, 99, (1,)))
    spaces = {"observation_space": seen, "action_space": gymnasium.spaces.Discrete(2)}
    episodes = [
        EpisodeBuffer(
            observations={"place": np.arange(start, start + 4, dtype="f")[:, None]},
            actions=np.array([0, 1, 1]),
            rewards=[1.0, 2.0, 3.0],
            terminations=[False, False, start == 10],
            truncations=[False] * 3,
        )
        for start in (0, 10)
    ]
    minari.create_dataset_from_buffers("walk-v0", episodes, **spaces)
    data = qflint.load_minari("walk-v0")
    assert data["observations"]["place"][:, 0].tolist() == [0, 1, 2, 10, 11, 12]
    assert data["next_observations"]["place"][:, 0].tolist() == [1, 2, 3, 11, 12, 13]
    assert np.flatnonzero(data["truncated"]).tolist() == [2, 5]
    assert np.flatnonzero(data["terminated"]).tolist() == [5]
    agent = qflint.Dqn(**spaces)
    agent.add_demonstrations(**data)
    assert agent.demonstrations == 6
    with pytest.raises(qflint.InputError, match="cannot load absent-v0"):
        qflint.load_minari("absent-v0")


@pytest.mark.parametrize("preset", ["rainbow", "minatar"])
def test_the_minatar_presets(preset):
    name = "gym:MinAtar/Breakout-v1"
    agent = qflint.Dqn(*qflint.spaces_of(name), preset=preset, learning_starts=100)
    assert qflint.train(agent, name, steps=200, evaluation={"episodes": 1}).progress.updates > 10
