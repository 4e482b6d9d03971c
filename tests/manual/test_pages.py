"""No slip in a page lets a block go unchecked."""

from pathlib import Path

import pytest
from pages import Page, PageError
from reader import Reader


def blocks_in(text):
    return Page(Path("page.md"), f"# Title\n\n{text}\n").blocks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```\nls\n```", "label the block"),
        ("```bash\nls\n```", "label the block"),
        ("```text\nQFLINT_CUDA=1 tools/run train cartpole\n```", "looks like a command"),
        ("```text\nbench/memory.py\n```", "looks like a command"),
        ("```sh\nls\n", "outside any block"),
        ("```sh title\nls\n```", "outside any block"),
        ("- item\n  ```sh\n  ls\n  ```", "outside any block"),
        ("~~~sh\nls\n~~~", "outside any block"),
        ("    ls", "outside any block"),
        ("<!-- heavy -->\n\n```sh\nls\n```", "outside any block"),
        ("<!-- not run -->\n```sh\nls\n```", "means nothing"),
        ("<!-- not run: `ls` -->\n```sh\nls\n```", "means nothing"),
        ("<!-- not run: `cp` since it is slow -->\n```sh\nls\n```", "no line starts 'cp'"),
        ("<!-- short: 1e6 => 10 -->\n```sh\nls\n```", "no '1e6' to shorten"),
    ],
)
def test_a_slip_is_refused(text, message):
    with pytest.raises(PageError, match=message):
        blocks_in(text)


def test_a_comment_affects_only_what_it_names():
    comments = "<!-- not run: `a`, since it is slow -->\n<!-- short: 1e6 => 10 -->\n"
    first, second = blocks_in(f"{comments}```sh\na \\\n1\nb 1e6\n```\n```sh\na 1e6\n```")
    assert (first.code, first.left_out, second.code) == ("b 10\n", "a  1\n", "a 1e6\n")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "tools/run train cartpoel\ntrue"),
        ("console", "$ tools/run presets\nno such line"),
        ("python", "assert False"),
        ("c", "int main(void) { return 1; }"),
        ("toml", "gama = 0.9"),
        ("diff", "--- kernels/operation.h\n-no such line"),
    ],
)
def test_a_wrong_block_fails(language, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (block,) = blocks_in(f"```{language}\n{code}\n```")
    with pytest.raises(AssertionError):
        Reader(tmp_path, None).follow(block)


@pytest.mark.parametrize(
    ("setting", "message"),
    [("steps=1100", "has a return_mean of"), ("learning_starts=1e9", "nothing was learnt")],
)
def test_a_missed_goal_or_a_warning_fails(setting, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = f"tools/run train cartpole --out run --set {setting}"
    (block,) = blocks_in(f"<!-- goal: run return_mean >= 475 -->\n```sh\n{code}\n```")
    with pytest.raises(AssertionError, match=message):
        Reader(tmp_path, None).follow(block)
