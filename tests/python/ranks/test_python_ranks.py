"""Distributed agents in Python. rank_scripts.py has what each rank does."""

import pytest
from safetensors.numpy import load_file


@pytest.mark.parametrize("script", ["joined_rollouts", "joined_replays"])
def test_two_ranks_equal_one_with_the_joined_batch(jobs, script):
    jobs.script(script)


def test_every_agent_keeps_one_set_of_weights_and_resumes_exactly(jobs):
    jobs.script("every_agent")


def test_every_rank_sees_the_same_rows_and_any_can_end_the_run(jobs):
    jobs.script("gymnasium_vectors")
    assert (jobs.folder / "rows-0").read_text() == (jobs.folder / "rows-1").read_text()


@pytest.mark.parametrize("script", ["one_is_interrupted", "one_is_interrupted_in_a_callback"])
def test_an_interruption_of_one_saves_them_all(jobs, script):
    assert "KeyboardInterrupt" in jobs.script(script, code=None)
    assert load_file(jobs.folder / "run/checkpoint.safetensors")["counts.steps"] > 0


def test_an_agent_is_shared_only_if_it_asks(jobs):
    jobs.script("agents_that_are_not_distributed")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("one_sets_its_own_weights", "the weights of rank 1 are not those of rank 0"),
        ("one_makes_another_call", "the ranks are out of step"),
        ("one_ends_early", "rank 1 has ended, though the others need its"),
        ("one_raises", "its own mistake"),
        ("one_environment_raises_and_that_is_caught", "rank 1 failed: OSError: the cable is out"),
    ],
)
def test_all_stop_with_the_cause(jobs, script, cause):
    assert cause in jobs.script(script, code=None)
