"""Exported C compiles without a warning, and gives what the library gives."""

import ctypes
import os
import re
import shlex
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

OK, NULL_POINTER, WRONG_LENGTH, NOT_FINITE, NO_LEGAL_ACTION, BAD_WORD, NOT_ASCII, OVERFLOW = range(
    8
)
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wshadow"]
CC = [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", *STRICT, "-Wdouble-promotion"]
GUARD = 64


def pointer(array):
    return None if array is None else array.ctypes.data_as(ctypes.c_void_p)


class Exported:
    """One policy's functions, and a state with guard bytes after it."""

    def __init__(self, library, case, prefix):
        self.library, self.case, self.prefix = library, case, prefix
        self.size = ctypes.c_size_t.in_dll(library, f"{prefix}_state_size").value
        self.state = np.full(self.size + GUARD, 0xFF, np.uint8)
        self.reset()

    def call(self, name, *arguments):
        status = getattr(self.library, f"{self.prefix}_{name}")(*arguments)
        assert (self.state[self.size :] == 0xFF).all()
        return status

    def reset(self):
        assert self.call("reset", pointer(self.state)) == OK

    def see(self, name, observation, *rest):
        if self.case.parts:
            arrays = [a.astype(np.int32) if a.dtype == np.int64 else a for a in observation]
            members = np.array([[a.ctypes.data, a.size] for a in arrays], np.uintp)
            return self.call(name, pointer(self.state), pointer(members), *map(pointer, rest))
        array = np.ascontiguousarray(observation, np.int32 if self.case.text else None)
        length = ctypes.c_size_t(array.size)
        return self.call(name, pointer(self.state), pointer(array), length, *map(pointer, rest))

    def act(self, observation, mask=None):
        continuous = self.case.values is None
        action = np.zeros(self.case.actions.shape[2:], np.float32 if continuous else np.int32)
        assert self.see("act", observation, *([] if continuous else [mask]), action) == OK
        return action

    def values(self, observation):
        values = np.zeros_like(self.case.values[0, 0])
        assert self.see("values", observation, values) == OK
        return values


def build(folder, sources, *flags):
    """All the files are included into one, so each must keep to its own prefix."""
    unit, library = folder / "unit.c", folder / "unit.so"
    unit.write_text(
        "".join(
            f'#include "{source}"\nconst size_t {source.stem}_state_size = '
            f"sizeof({source.stem}_state);\n"
            for source in sources
        )
    )
    subprocess.run([*CC, *flags, "-shared", "-fPIC", unit, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(library)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("c")


@pytest.fixture(scope="module")
def exported(cases, folder):
    sources = [case.export(folder / f"{name}.c", "--prefix", name) for name, case in cases.items()]
    # With this sanitizer, an index outside an array or an overflow stops the tests.
    library = build(folder, sources, "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    return {name: Exported(library, case, name) for name, case in cases.items()}


def test_every_kind_matches(exported, subtests):
    for name, policy in exported.items():
        with subtests.test(name):
            case = policy.case
            parts = zip(*case.parts.values(), strict=True)
            episodes = [list(zip(*own, strict=True)) for own in parts] or case.observations
            for episode, observations in enumerate(episodes):
                masks = [None] * len(observations) if case.masks is None else case.masks[episode]
                policy.reset()
                actions = list(map(policy.act, observations, masks))
                assert_allclose(actions, case.actions[episode], rtol=0, atol=1e-5, equal_nan=False)
                if case.values is not None:
                    policy.reset()
                    values = list(map(policy.values, observations))
                    if case.masks is not None:
                        values = np.where(masks, values, -np.inf)
                    assert_allclose(values, case.values[episode], rtol=0, atol=1e-5)


def test_parts_have_names_that_c_allows_and_are_all_checked_first(exported, folder):
    code = (folder / "parts.c").read_text()
    members = re.findall(r"size_t length; } (\w+);", code)
    assert members[4:7] == ["part_arm_joints", "part_order", "part_arm_joints_2"]
    assert "#define PARTS_PART_VIEW_SIZE 189\n" in code
    policy = exported["parts"]
    good = [part[0, 0] for part in policy.case.parts.values()]
    state, values = policy.state.copy(), np.zeros(5, np.float32)
    assert policy.see("values", [*good[:-1], good[-1][1:]], values) == WRONG_LENGTH
    assert policy.see("values", [*good[:-1], good[-1] * np.nan], values) == NOT_FINITE
    assert_array_equal(policy.state, state)


def test_lstm_gates(exported, check_lstm_gates):
    check_lstm_gates(lambda ids: exported["lstm_gates"].values(ids).item())


def test_one_actor_optimised_and_with_fast_math(cases, tmp_path):
    case = cases["team_normalised"]
    source = case.export(tmp_path / "policy.c", "--agent", "1")
    # Linking with -ffast-math would turn off denormals in this whole process.
    actor = Exported(build(tmp_path, [source], "-O2", "-ffinite-math-only"), case, "policy")
    action = np.zeros(3, np.float32)
    assert actor.see("act", case.observations[0, 0, 3:], action) == OK
    assert_allclose(action, case.actions[0, 0, 1:], rtol=0, atol=1e-5)
    assert actor.see("act", np.full(11, np.nan, np.float32), action) == NOT_FINITE


def test_text_is_split_as_the_library_splits_it(exported):
    policy = exported["text"]
    for sentence, expected in zip(policy.case.sentences, policy.case.observations[0], strict=True):
        words = np.full(expected.size, -1, np.int32)
        status = policy.call("encode", sentence.encode(), pointer(words))
        assert status == (OK if sentence.isascii() else NOT_ASCII)
        assert_array_equal(words, expected if sentence.isascii() else -1)
    vocabulary = policy.case.settings["observation"]["vocabulary"].split(" ")
    assert "猫" in vocabulary
    ids = [policy.call("word_id", word.encode()) for word in ["absent", *vocabulary]]
    assert ids == list(range(1, len(vocabulary) + 2))


def test_words_need_no_padding_and_those_past_the_limit_are_ignored(exported):
    policy = exported["text"]
    assert_array_equal(policy.values([3, 2]), policy.values([3, 2, 0, 4]))
    assert_array_equal(policy.values([2] * 12), policy.values([2] * 12 + [3, -1]))
    past_the_last = len(policy.case.settings["observation"]["vocabulary"].split(" ")) + 2
    for word in -1, past_the_last:
        assert policy.see("values", [2, word], np.zeros(5, np.float32)) == BAD_WORD


def test_bad_input_gives_a_status_and_changes_nothing(exported):
    policy = exported["stacked_values"]
    good = policy.case.observations[0, 0].ravel()
    policy.act(good)
    state, action = policy.state.copy(), np.full(1, 99, np.int32)
    assert policy.see("act", good[1:], None, action) == WRONG_LENGTH
    for value in np.nan, -np.inf:
        assert policy.see("act", np.append(good[1:], np.float32(value)), None, action) == NOT_FINITE
    assert policy.see("act", good, np.zeros(4, np.uint8), action) == NO_LEGAL_ACTION
    assert policy.see("act", good, None, None) == NULL_POINTER
    assert policy.see("values", good, None) == NULL_POINTER
    assert policy.call("reset", None) == NULL_POINTER
    length = ctypes.c_size_t(good.size)
    for pair in (None, pointer(good)), (pointer(policy.state), None):
        assert policy.call("act", *pair, length, None, pointer(action)) == NULL_POINTER
    assert_array_equal(policy.state, state)
    for _ in range(3):
        status = policy.see("act", np.sign(good) * np.finfo(np.float32).max, None, action)
    assert status == OVERFLOW

    message = policy.library.stacked_values_message
    message.restype = ctypes.c_char_p
    assert message(NO_LEGAL_ACTION) == b"the mask leaves no legal action"
    assert len({message(status) for status in range(OVERFLOW + 2)}) == OVERFLOW + 2


def test_the_stated_ram_is_the_states_size_and_notes_stay_in_comments(exported, folder):
    for name, policy in exported.items():
        code = (folder / f"{name}.c").read_text("ascii")
        assert int(re.search(r"RAM: (\d+) bytes", code)[1]) == policy.size
    notes = (folder / "dense.c").read_text().split("// The policy's notes:\n")[1].splitlines()
    assert all(re.fullmatch(r'// +".*"', line) for line in notes)
    assert "$ @ <ram>" in notes[0]


@pytest.mark.parametrize("name", ["dense", "grey_first_resized", "text_factored_dueling_masked"])
def test_it_needs_no_heap_and_no_ram_of_its_own(exported, folder, name):
    source, compiled = folder / f"{name}.c", folder / f"{name}.o"
    flags = ["-fno-pie", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]
    subprocess.run([*CC, *flags, "-c", source, "-o", compiled], check=True)
    listing = subprocess.check_output(["nm", "-P", "-t", "d", compiled], text=True)
    symbols = [line.split() for line in listing.splitlines()]
    needed = {symbol[0] for symbol in symbols if symbol[1] == "U"}
    assert needed <= {"memcpy", "memmove", "memset", "tanhf", "bsearch", "strcmp"}
    assert {symbol[1] for symbol in symbols} == {"U", "T", "t", "r"}
    if not exported[name].case.text:  # A vocabulary's size depends on that of a pointer.
        stated = int(re.search(r"Flash: (\d+) bytes", source.read_text())[1])
        assert sum(int(symbol[3]) for symbol in symbols if symbol[1] == "r") == stated


def test_cpp_can_call_it_through_its_declarations(cases, tmp_path):
    source = cases["linear"].export(tmp_path / "policy.c")
    (tmp_path / "main.cpp").write_text(
        '#define POLICY_DECLARATIONS_ONLY\n#include "policy.c"\n'
        "int main() { static policy_state state; const float x[POLICY_OBSERVATION_SIZE] = {1};\n"
        "  int32_t action = 1; return policy_act(&state, x, 1, nullptr, &action) + action; }\n"
    )
    cxx = [*shlex.split(os.environ.get("CXX", "c++")), *STRICT]
    for command in [*CC, "-c", source], [*cxx, "main.cpp", "policy.o", "-o", "main"], ["./main"]:
        subprocess.run(command, cwd=tmp_path, check=True)
