"""Does what a page says, block by block, in a folder that looks like a built checkout."""

import json
import os
import re
import shlex
import shutil
import sys
import warnings
from pathlib import Path

from pages import ROOT, Block
from programs import BUILD, CC, check_call, linking, source_of

import qflint


def apply_diff(diff, folder):
    """`--- PATH` names a file, and `...` parts its hunks. Each must fit in just one place."""
    paths = []
    for name, hunks in re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)", diff, re.MULTILINE):
        paths.append(folder / name)
        text = paths[-1].read_text()
        for hunk in re.split(r"^\.\.\.\n", hunks, flags=re.MULTILINE):
            lines = hunk.splitlines(keepends=True)
            assert all(line[0] in " +-" for line in lines), hunk
            old, new = ("".join(x[1:] for x in lines if x[0] != other) for other in "+-")
            assert text.count(old) == 1, f"{name} has this {text.count(old)} times:\n{old}"
            text = text.replace(old, new)
        paths[-1].write_text(text)
    assert paths, "a diff starts with --- PATH"
    return paths


def outline(text):
    return re.sub(r" +", " ", re.sub(r"-?\d[\d.,]*", "N", text))


class Reader:
    """Its folder is the working directory and the home."""

    def __init__(self, folder, cpp_program):
        self.folder = folder
        self.cpp_program = cpp_program
        self.names = {}
        self.written = []
        for name in ("bench", "examples", "include", "kernels", "src"):
            shutil.copytree(ROOT / name, folder / name)
        shortened = shlex.join([sys.executable, str(Path(__file__).with_name("shortened.py"))])
        for name in ("bin/qflint", "tools/run", "build/release/qflint"):
            self.save(name, f'#!/bin/sh\nexec {shortened} {name} "$@"\n').chmod(0o755)
        # The real one would configure and build first.
        install = "cmake --install build/release --prefix ${1:-~/.local}"
        self.save("tools/install", f"#!/bin/bash\n{install}\n").chmod(0o755)
        for name in ("cmake_install.cmake", "lib", "qflint_ladder", "qflint_tree_drift"):
            (folder / "build/release" / name).symlink_to(BUILD / name)
        path = f"{folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.variables = os.environ | {"HOME": str(folder), "PATH": path, "QFLINT_NO_INSTALL": "1"}

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def follow(self, block):
        for language, code in block.given:
            if language != block.language or language in ("sh", "python"):
                self.follow(Block(block.place, language, code))
        if block.file:
            self.written.append(self.save(block.file, block.code))
        else:
            getattr(self, f"run_{block.language}")(block)
        for goal in set(block.goals) - {"exit code 0"}:
            self.check_goal(*goal.split())

    def check_goal(self, pattern, key, _, least, *flags):
        """On 100 episodes that no run has seen."""
        paths = list(self.folder.glob(pattern))
        assert paths, f"there is no {pattern}"
        for path in paths:
            command = shlex.join(["qflint", "eval", str(path), "--seed=1000", "--json", *flags])
            score = json.loads(self.shell(command, in_full=True))[key]
            assert score >= float(least), f"{path.name} has a {key} of {score}"

    def shell(self, script, in_full=False):
        variables = self.variables | ({"QFLINT_IN_FULL": "1"} if in_full else {})
        return check_call(["bash", "-euo", "pipefail", "-c", script], env=variables)

    def run_sh(self, block):
        printed = self.shell(f"exec 2>&1\n{block.code}", in_full=block.short or bool(block.goals))
        assert not (block.goals and "Warning: " in printed), printed

    def run_console(self, block):
        """Each command runs in full, and prints the lines shown, but for their numbers."""
        assert block.code.startswith("$ "), "a console block starts with $ COMMAND"
        for session in re.split(r"^\$ ", block.code, flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            assert shown, "a command that shows nothing belongs in an sh block"
            printed = self.shell(f"({command}\n) 2>&1 || true", in_full=True)
            for line in shown:
                assert line == "..." or outline(line).strip() in outline(printed), printed

    def run_toml(self, block):
        self.save("block.toml", block.code)
        self.shell("tools/run train block.toml")

    def run_python(self, block):
        with warnings.catch_warnings():
            warnings.simplefilter("error", qflint.QflintWarning)
            exec(compile(block.code, block.place, "exec"), self.names)

    def run_cpp(self, block):
        check_call([self.cpp_program(), block.place])

    def run_c(self, block):
        self.save("block.c", source_of(block))
        beside = re.findall(r'#include "(.*\.c)"', block.code)
        check_call([*CC, "block.c", *beside, "-o", "block", *linking("qflint_policy")])
        check_call(["./block"])

    def run_cmake(self, block):
        self.save("project/CMakeLists.txt", source_of(block))
        self.shell("cd project; cmake -B build -DCMAKE_PREFIX_PATH=~/.local; cmake --build build")

    def run_diff(self, block):
        self.written += apply_diff(block.code, self.folder)

    def run_text(self, block):
        """Equations, diagrams and output."""
