"""The importers, and the way back to PyTorch. Frozen: see tests/frozen/README.md."""

import keras
import numpy as np
import stable_baselines3
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

import qflint

torch.manual_seed(0)
spaces = Box(0, 255, (6, 6), np.uint8), Discrete(2)
picture = np.arange(36, dtype=np.uint8).reshape(6, 6)
HINTS = {"activation": "tanh", "strides": [2], "padding": "valid", "frames": {"stack": 1}}
HINTS |= {"dueling": False, "factored": False, "byte_scale": 1 / 255}
HINTS |= {"vocabulary": None, "channels": None}


def agree(ours, theirs):
    np.testing.assert_allclose(ours, torch.as_tensor(theirs).detach().numpy().ravel(), atol=1e-5)


module = nn.Sequential(nn.Conv2d(1, 3, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(27, 2))
scaled = torch.tensor(picture / 255, dtype=torch.float32)[None, None]
policy = qflint.import_torch(module, *spaces)
agree(policy.values(picture), module(scaled))
agree(policy.values(picture), policy.to_torch()(scaled))
torch.save({f"q.{name}": tensor for name, tensor in module.state_dict().items()}, "q.pth")
policy = qflint.import_torch("q.pth", *spaces, prefix="q", flatten="channels_first", **HINTS)
agree(policy.values(picture), module(scaled))
policy = qflint.import_torch(module.state_dict(), *spaces, layers=["0", "3"], **HINTS)
agree(policy.values(picture), module(scaled))

layers = [keras.layers.Conv2D(3, 2, 2, activation="tanh"), keras.layers.Flatten()]
model = keras.Sequential([keras.Input((6, 6, 1)), *layers, keras.layers.Dense(2)])
expected = model((picture / 255)[None, :, :, None])
agree(qflint.import_keras(model, *spaces).values(picture), expected)
model.save_weights("q.weights.h5")
agree(qflint.import_keras("q.weights.h5", *spaces, **HINTS).values(picture), expected)

sac = stable_baselines3.SAC("MlpPolicy", "Pendulum-v1", buffer_size=1, device="cpu", seed=0)
sac.save("sac.zip")
seen = np.float32([1, 0, 0.5])
expected = sac.predict(seen, deterministic=True)[0]
agree(qflint.import_sb3(sac).act(seen), expected)
policy = qflint.import_sb3("sac.zip", sac.observation_space, sac.action_space, frames=None)
agree(policy.act(seen), expected)
