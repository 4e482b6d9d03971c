"""The pages' commands and code work."""

import functools
import os
import re
import shlex
import shutil
import sys

import pytest
from pages import PAGES, ROOT
from programs import BUILD, build_cpp, check_call, check_sources
from reader import Reader

os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ.setdefault("OMP_NUM_THREADS", "1")

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: page.path.name)


@pytest.fixture(scope="session")
def cpp_program(tmp_path_factory):
    def build():
        blocks = [block for page in PAGES.values() for block in page.blocks]
        blocks = [b for b in blocks if b.language == "cpp" and b.code and not b.file]
        return build_cpp(blocks, tmp_path_factory.mktemp("cpp"))

    return functools.cache(build)


@each_page
def test_blocks_run(page, tmp_path, monkeypatch, cpp_program):
    monkeypatch.chdir(tmp_path)
    reader = Reader(tmp_path, cpp_program)
    wanting = []
    for block in page.blocks:
        if block.heavy and os.environ.get("QFLINT_HEAVY") != "1":
            wanting.append(f"{block.place} needs QFLINT_HEAVY=1")
        elif block.file.endswith(".cu") and not shutil.which("nvcc"):
            wanting.append(f"{block.place} needs nvcc")
        elif block.code:
            try:
                reader.follow(block)
            except Exception as error:
                error.add_note(f"in the block at {block.place}")
                raise

    ours = [path for path in dict.fromkeys(reader.written) if path.parent != tmp_path]
    check_sources(ours, tmp_path)
    commands = "".join(block.code for block in page.blocks if block.language in ("sh", "console"))
    for path in reader.written:
        assert path in ours or path.name in commands, f"no command uses {path.name}"
    if wanting:
        pytest.skip(f"the other blocks passed, but {', '.join(wanting)}")


@each_page
def test_whatever_trains_has_a_goal(page):
    assert [b.place for b in page.blocks if b.trains and not (b.goals or b.slow)] == []


@functools.cache
def help_of(command):
    program = (
        [sys.executable, "-m", "qflint"] if command in ("import", "sweep") else [BUILD / "qflint"]
    )
    return check_call([*program, command, "--help"])


@each_page
def test_commands_that_are_not_run_name_what_exists(page):
    """Those in a sentence, and those that a comment leaves out."""
    lines = re.findall(r"`((?:qflint |tools/|bench/)[^`]*)`", page.prose)
    lines += [line for block in page.blocks for line in block.left_out.splitlines()]
    for line in lines:
        words = shlex.split(re.sub(r"^(\w+=\S+ )*", "", line), comments=True)
        program, *arguments = words or [""]
        flags = [word.partition("=")[0] for word in arguments if word.startswith("--")]
        if program.startswith(("tools/", "bench/", "tests/", ".ci/")):
            assert (ROOT / program).exists(), line
        if program in ("qflint", "tools/run") and arguments:
            assert arguments[0] in ["--help", *re.findall(r"^  (\w+)", help_of("--help"), re.M)]
            assert all(flag in help_of(arguments[0]) for flag in flags), line
        elif program.endswith(".py") and flags:
            usage = check_call([sys.executable, ROOT / program, "--help"])
            if re.search(rf"[{{,]{re.escape(arguments[0])}[,}}]", usage):  # A subcommand.
                usage += check_call([sys.executable, ROOT / program, arguments[0], "--help"])
            assert set(flags) <= set(re.findall(r"--[\w-]+", usage)), line
