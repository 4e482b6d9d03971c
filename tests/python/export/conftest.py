"""A policy of every kind, with what the library makes of it: see tests/policy/export_cases.cpp."""

import json
import subprocess

import numpy as np
import pytest
from safetensors import safe_open

ELEMENTS = {"float32": np.float32, "uint8": np.uint8, "text": np.int64}


class Case:
    """Each array is [episode][step][...]. `masks` and `values` are None where they do not apply."""

    def __init__(self, program, folder):
        self.program, self.folder, self.name = program, folder, folder.name
        with safe_open(folder / "policy.safetensors", "numpy") as file:
            self.metadata = file.metadata()
        self.settings = json.loads(self.metadata["policy"])
        with safe_open(folder / "steps.safetensors", "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            sentences = json.loads(file.metadata()["sentences"])
        space = self.settings["observation"]
        steps = arrays["actions"].shape[:2]
        self.text = space["type"] == "text"
        self.sentences = sentences[: steps[1]]

        def shaped(key, of):
            return arrays[key].astype(ELEMENTS[of["type"]]).reshape(*steps, *of["shape"])

        self.parts = {p["name"]: shaped(f"observations.{p['name']}", p) for p in space["parts"]}
        self.observations = None if self.parts else shaped("observations", space)
        self.values = arrays.get("values")
        self.masks = arrays["masks"].astype(bool) if "masks" in arrays else None
        self.actions = arrays["actions"] if self.values is None else arrays["actions"][..., 0]

    def run_export(self, *flags):
        command = [self.program, "export", self.folder, *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def export(self, path, *flags):
        """The format is the path's suffix."""
        result = self.run_export("--format", path.suffix[1:], "--out", path, *flags)
        assert result.returncode == 0, result.stderr
        return path


@pytest.fixture(scope="session")
def cases(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    subprocess.run([program.with_name("qflint_export_cases"), folder], check=True)
    found = {path.name: Case(program, path) for path in sorted(folder.iterdir())}
    assert len(found) > 20
    return found


@pytest.fixture
def check_lstm_gates():
    """Checks one unit's step from c = 1, given the mean of h over the ids of some words."""

    def check(mean_h):
        set_c, step, show_c = 2, 3, 4
        h = 2 * mean_h([set_c, step, 0])
        c = np.arctanh(3 * mean_h([set_c, step, show_c]) - h)
        assert (c, h) == pytest.approx((0.32403, 0.15657), abs=1e-5)

    return check
