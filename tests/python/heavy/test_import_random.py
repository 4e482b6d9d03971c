"""Every random network is imported by both routes, and gives its source's outputs to 1e-5."""

import numpy as np
import pytest
import torch
from random_networks import RandomPolicy

import qflint


def exported(module, seed, path):
    """The two exporters in turn, with a fixed batch or a free one. The newer is far slower."""
    names = ["first", "second"][: len(module.spaces)]
    inputs = tuple(torch.zeros(1 + seed % 3, *space.shape) for space in module.spaces)
    options = {"dynamo": False, "opset_version": (11, 13, 17, 20)[seed // 2 % 4]}
    options["dynamic_axes"] = {name: {0: "batch"} for name in names} if seed % 2 else None
    if seed % 10 == 1:
        options = {"dynamic_shapes": [{0: torch.export.Dim.AUTO}] * len(names), "verbose": False}
    torch.onnx.export(module, inputs, path, input_names=names, **options)
    return path


@pytest.mark.filterwarnings("ignore", "error::qflint.QflintWarning")
@pytest.mark.parametrize("seed", range(80))
def test_a_random_network(seed, tmp_path):
    module = RandomPolicy(seed)
    spaces = module.observation_space, module.action_space
    random = np.random.default_rng(seed)
    parts = [random.uniform(s.low, s.high, (16, *s.shape)).astype(s.dtype) for s in module.spaces]
    batch = dict(zip(("first", "second"), parts, strict=True)) if len(parts) > 1 else parts[0]
    with torch.no_grad():
        expected = module.scores(*(torch.tensor(part).float() for part in parts))[0].numpy()
    real = module.action_space.shape != ()
    expected = expected.clip(-0.5, 2) if real else expected

    for policy in (
        qflint.import_torch(module, *spaces, channels="first"),
        qflint.import_onnx(
            exported(module, seed, tmp_path / "net.onnx"), *spaces, channels="first"
        ),
    ):
        ours = policy.act(batch) if real else policy.values(batch)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5)
