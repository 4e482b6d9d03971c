"""Compiles the pages' C and C++ against a finished build, which is in QFLINT_BUILD."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from pages import ROOT

BUILD = Path(os.environ["QFLINT_BUILD"])
CC = [os.environ.get("CC", "cc"), "-std=c99", "-Wall", "-Werror"]
CXX = [os.environ.get("CXX", "c++"), "-std=c++20"]
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)


def check_call(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def linking(library):
    return [f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", f"-l{library}", "-lm"]


def source_of(block):
    """With the set-up in its own language ahead of it."""
    return "".join(code for kind, code in block.given if kind == block.language) + block.code


def build_cpp(blocks, folder):
    """One program for them all, since headers take the time. Its argument is a block's place."""
    includes = {"#include <qflint/qflint.hpp>\n"}
    bodies, calls = "", ""
    for number, block in enumerate(blocks):
        code = source_of(block)
        includes.update(INCLUDE.findall(code))
        code = INCLUDE.sub("", code)
        code = code if "int main(" in code else f"int main() {{ {code} }}"
        code = code.replace("int main(", "int run(").rstrip().removesuffix("}") + "return 0; }\n"
        bodies += f'namespace b{number} {{\n#line 1 "{block.place}"\n{code}}}\n'
        calls += f'if (place == "{block.place}") return b{number}::run();\n'
    main = f"int main(int, char** argv) {{\nconst std::string place = argv[1];\n{calls}return 1; }}"
    (folder / "blocks.cpp").write_text("".join(sorted(includes)) + bodies + main)
    check_call([*CXX, "blocks.cpp", "-o", "blocks", *linking("qflint")], cwd=folder)
    return folder / "blocks"


def check_sources(paths, folder):
    """Compiles changed copies of qflint's own sources as one unit, as far as the syntax."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    kernels = next(each for each in commands if "/qflint_kernels.dir/" in each["command"])
    libraries = re.findall(r"-isystem \S+|-I\S*/_deps/\S+", kernels["command"])
    options = [*shlex.split(" ".join(libraries)), "-I.", "-Isrc", "-Iinclude"]
    unit = "".join(f'#include "{path}"\n' for path in paths if path.suffix == ".cpp")
    if unit:
        check_call([*CXX, "-fsyntax-only", *options, "-xc++", "-"], input=unit, cwd=folder)
    for path in paths:
        if path.suffix == ".cu":
            check_call(["nvcc", "-std=c++20", "-ptx", *options, path], cwd=folder)
