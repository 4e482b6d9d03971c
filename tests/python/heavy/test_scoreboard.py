import math
import subprocess
import sys
from pathlib import Path

import pytest

import qflint

BENCH = Path(__file__).resolve().parents[3] / "bench"
sys.path.insert(0, str(BENCH))

import scoreboard  # noqa: E402
import time_to_score  # noqa: E402


def run(folder, *arguments):
    command = [sys.executable, BENCH / "scoreboard.py", *arguments, "--folder", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def cells_of(result):
    assert result.returncode == 0, result.stderr
    return [cell.strip() for cell in result.stdout.splitlines()[-1].strip("|").split("|")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("row", scoreboard.ROWS, ids=lambda row: row.preset)
def test_each_preset_trains_on_each_of_its_tasks(row, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log there.
    for task in row.targets:
        make = row.maker(task)
        agent = row.agent(*qflint.spaces_of(make), preset=row.preset, device="cpu")
        brief = {"episodes": 1, "max_steps": 5}
        assert qflint.train(agent, make, steps=64, evaluation=brief).progress.steps == 64


def test_the_protocols_are_the_published_ones():
    rows = {row.preset: row for row in scoreboard.ROWS}
    assert rows["atari-sticky"].maker("Pong")().ale.getFloat("repeat_action_probability") == 0.25
    with pytest.warns(DeprecationWarning, match="out of date"):
        assert rows["minatar-pqn"].maker("Freeway")().action_space.n == 6


def test_a_row_carries_on_and_says_when_it_misses(tmp_path):
    arguments = ("lunarlander-fast", "--seeds", "7", "8", "--episodes", "2", "--steps")
    metrics = tmp_path / "lunarlander-fast/LunarLander/seed-8/metrics.csv"
    assert cells_of(run(tmp_path, *arguments, "5200"))[5] == "5,200"
    logged = metrics.read_text().splitlines()[1]  # Its time would differ in a new run.
    longer = cells_of(run(tmp_path, *arguments, "5500"))
    assert longer[5] == "5,500"
    assert longer[2].endswith("(missed)")
    assert metrics.read_text().splitlines()[1] == logged
    assert cells_of(run(tmp_path, *arguments, "5500")) == longer


@pytest.mark.parametrize(
    ("preset", "results", "met"),
    [
        ("lunarlander-fast", [(250, 15)] * 4 + [(0, 99)], True),
        ("lunarlander-fast", [(300, 9)] * 3 + [(249, 9)] * 2, False),
        ("lunarlander-fast", [(300, 9)] * 3 + [(300, 16)] * 2, False),
        ("atari-sticky", [(17, 3600), (19, 1)], True),
        ("atari-sticky", [(17, 1), (18, 1)], False),
        ("atari-sticky", [(21, 3601), (21, 1)], False),
    ],
)
def test_a_target_includes_its_time_limit(preset, results, met):
    (row,) = (row for row in scoreboard.ROWS if row.preset == preset)
    runs = [scoreboard.Run(1, seconds, score, None) for score, seconds in results]
    assert scoreboard.meets_target(row, next(iter(row.targets)), runs) == met


def test_an_unknown_task_is_refused_before_any_training(tmp_path):
    result = run(tmp_path, "mujoco-ppo", "Hopper", "Ant")
    assert result.returncode == 2
    assert "no task Ant" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_training_return_weights_rows_by_their_episodes():
    rows = [("10", "-999"), ("100", "1"), ("100", ""), ("130", "5")]
    metrics = [{"episodes": episodes, "return": value} for episodes, value in rows]
    assert scoreboard.recent_return(metrics) == (90 * 1 + 30 * 5) / 120
    assert scoreboard.recent_return([{"episodes": "0", "return": ""}]) is None


@pytest.mark.parametrize("train", [time_to_score.train_in_qflint, time_to_score.train_in_sb3])
def test_a_race_ends_at_the_first_check_that_reaches_the_goal(train, monkeypatch):
    real_score, scores = time_to_score.score, iter([474, 475])

    def score(act, name, seed):
        assert 8 <= real_score(act, name, seed) <= 500
        return next(scores)

    monkeypatch.setattr(time_to_score, "score", score)
    race = time_to_score.run(train, "CartPole-v1", 0)
    assert race.steps == 2 * race.task.check_every
    assert math.isfinite(race.seconds)
