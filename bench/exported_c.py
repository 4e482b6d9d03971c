#!/usr/bin/env python3
"""Times one action of an exported C file beside the library's, and prints a Markdown table.

One program calls both in turns, on the same 64 observations, on one pinned core.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from engines import ROOT, build_qflint, pin_to_one_core, run_main

# A name, a preset, and the settings that make its policy.
POLICIES = (
    ("64-64 actor", "pendulum", ()),
    ("256-256 actor", "pendulum", ("actor.hidden=[256,256]",)),
    ("256-256 actor, tanh", "pendulum", ("actor.hidden=[256,256]", "actor.activation=tanh")),
    ("convolutions", "paddle", ("evaluation.episodes=1",)),
)
OPTIONS = ("-O3 -march=native", "-O2")


def output_of(*command: object, folder: str) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    qflint = build_qflint()
    libraries = Path(qflint).parent / "lib"
    build = ["cmake", "--build", libraries.parent, "--target", "qflint_policy_shared"]
    output_of(*build, folder=str(ROOT))
    pin_to_one_core()
    print("| policy |", " | ".join(f"`{options}`" for options in OPTIONS), "|")
    print("|---|" + "--:|" * len(OPTIONS))
    for name, preset, settings in POLICIES:
        with tempfile.TemporaryDirectory() as folder:
            changes = [f"--set={setting}" for setting in settings]
            output_of(qflint, "train", preset, "--steps=1", "--out=run", *changes, folder=folder)
            output_of(qflint, "export", "run", "--format=c", "--out=policy.c", folder=folder)
            cells = []
            for options in OPTIONS:
                linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lqflint_policy", "-lm"]
                sources = [ROOT / "bench/exported_c.c", "policy.c", "-I.", f"-I{ROOT}/include"]
                output_of("cc", *options.split(), *sources, *linking, folder=folder)
                library, exported = map(float, output_of("./a.out", folder=folder).split())
                cells.append(f"{exported:.3g} µs to {library:.3g}: {exported / library:.1f} times")
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    run_main(main)
