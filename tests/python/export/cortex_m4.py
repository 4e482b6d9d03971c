"""Exported C on an emulated Cortex-M4 acts as the library does. tools/test-cortex-m4 runs these."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).resolve().parents[3]
BOARD = ROOT / "examples/cortex_m4"
COMPILE = (
    "arm-none-eabi-gcc -std=c99 -Os -Wall -Wextra -Werror -Wdouble-promotion -mcpu=cortex-m4 "
    "-mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 --specs=nano.specs --specs=rdimon.specs "
    "-nostartfiles"
)
EMULATE = "qemu-system-arm -M netduinoplus2 -nodefaults -display none -semihosting -kernel"

# It plays the episodes in the file "seen", and writes the actions to the file "done".
MAIN = """
#include <stdio.h>
#include "policy.c"
static policy_state state;
static struct {{ {members} uint8_t mask[{choices} + 1]; }} in;
int main(void) {{
  FILE *seen = fopen("seen", "rb"), *done = fopen("done", "wb");
  for (int step = 0; {reads}; ++step) {{
    {action} action[{width}];
    if (step % {length} == 0) policy_reset(&state);
    if (policy_act(&state, {observation}, {mask} action) != POLICY_OK) return 1;
    fwrite(action, sizeof action, 1, done);
  }}
  printf("%u\\n", (unsigned)sizeof state);
  return fclose(done);
}}
"""
C_TYPES = {"float32": "float", "uint8": "uint8_t", "int32": "int32_t"}


def emulate(folder, main):
    sources = [main, BOARD / "start.c", "-T", BOARD / "stm32f405.ld", "-I.", "-lm"]
    subprocess.run([*COMPILE.split(), *sources, "-o", "firmware"], cwd=folder, check=True)
    return subprocess.check_output(
        [*EMULATE.split(), "firmware"], cwd=folder, text=True, timeout=60
    )


def act_on_chip(folder, parts, masks, shape, discrete, whole):
    """Each array is [episode][step][...]. It gives the actions, and the size of a state."""
    steps = shape[0] * shape[1]
    parts = [p.astype(np.int32) if p.dtype == np.int64 else p for p in parts]
    rows = [p.reshape(steps, -1) for p in parts]
    values = [f"in.part{i}, {row.shape[1]}" for i, row in enumerate(rows)]
    members = [f"{C_TYPES[r.dtype.name]} part{i}[{r.shape[1]}];" for i, r in enumerate(rows)]
    reads = [f"fread(in.part{i}, sizeof in.part{i}, 1, seen)" for i in range(len(rows))]
    choices = 0 if masks is None else masks.shape[2]
    if choices:
        rows.append(masks.reshape(steps, -1).astype(np.uint8))
        reads.append(f"fread(in.mask, {choices}, 1, seen)")
    joined = "&(policy_observation){" + ", ".join(f"{{{value}}}" for value in values) + "}"
    main = MAIN.format(
        members=" ".join(members),
        choices=choices,
        reads=" && ".join(reads),
        action="int32_t" if discrete else "float",
        width=1 if discrete else shape[2],
        length=shape[1],
        observation=values[0] if whole else joined,
        mask="in.mask," if choices else "NULL," if discrete else "",
    )
    (folder / "main.c").write_text(main)
    (folder / "seen").write_bytes(b"".join(row[i].tobytes() for i in range(steps) for row in rows))
    state_size = int(emulate(folder, "main.c"))
    actions = np.fromfile(folder / "done", np.int32 if discrete else np.float32)
    return actions.reshape(shape), state_size


def test_every_kind_in_fp32_and_int8(cases, subtests, tmp_path):
    assert sum(name.startswith("int8") for name in cases) >= 5
    for name, case in cases.items():
        with subtests.test(name):
            result = case.run_export("--format", "c", "--out", tmp_path / "policy.c", "--json")
            parts = list(case.parts.values()) or [case.observations]
            discrete, whole = case.values is not None, not case.parts
            actions, ram = act_on_chip(
                tmp_path, parts, case.masks, case.actions.shape, discrete, whole
            )
            assert_allclose(actions, case.actions, rtol=0, atol=1e-5)
            assert json.loads(result.stdout)["ram_bytes"] == ram


@pytest.mark.parametrize("platform", ["linux", "windows", "web"])
def test_a_policy_from_any_platform_acts_as_it_did_there(program, platform, tmp_path):
    stem = ROOT / "tests/fixtures/platforms" / platform
    export = [
        program,
        "export",
        f"{stem}.safetensors",
        "--format",
        "c",
        "--out",
        "policy.c",
        "--json",
    ]
    report = json.loads(subprocess.check_output(export, cwd=tmp_path))
    rows = np.loadtxt(f"{stem}.csv", np.float32, delimiter=",", skiprows=1)[None]
    actions, _ = act_on_chip(tmp_path, [rows[..., :3]], None, rows[..., 3:].shape, False, True)
    assert_allclose(actions, rows[..., 3:], rtol=0, atol=1e-5)

    listing = subprocess.check_output(["arm-none-eabi-nm", "-S", tmp_path / "firmware"], text=True)
    sizes = re.findall(r"^\w+ (\w+) t policy_(?:layers|normalisation)", listing, re.MULTILINE)
    bounds = 8  # The compiler folds them into the code.
    assert report["flash_bytes"] == sum(int(size, 16) for size in sizes) + bounds


def test_the_example_pushes_under_the_pole(program, tmp_path):
    for words in "train cartpole-ppo --out run", "export run --format c --out policy.c":
        subprocess.run([program, *words.split()], cwd=tmp_path, check=True)
    lines = emulate(tmp_path, BOARD / "main.c").splitlines()
    assert lines == ["At -6 degrees, push left.", "At 6 degrees, push right."]
