"""qflint plot, on metrics whose curves are known."""

import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make_run(tmp_path):
    def make(name, returns, config=None):
        """`returns` is by step."""
        folder = tmp_path / name
        folder.mkdir(parents=True)
        rows = [f"{steps},{steps / 100},{value},\n" for steps, value in returns.items()]
        (folder / "metrics.csv").write_text("".join(["steps,seconds,return,loss\n", *rows]))
        if config:
            (folder / "config.toml").write_text(config)

    return make


@pytest.fixture
def plot(program):
    def run(*words):
        result = json.loads(subprocess.check_output([program, "plot", "--json", *words]))
        return result["curves"], ElementTree.parse(result["file"]).getroot()

    return run


def texts(image, kind):
    return [text.text for text in image.iter(f"{SVG}text") if text.get("class") == kind]


def column(curve, key):
    return [point[key] for point in curve["points"]]


def test_a_line_is_drawn_where_its_ticks_say(make_run, plot):
    make_run("run", {0: -100, 30_000: 500, 60_000: 200})
    _, image = plot("run")
    assert texts(image, "x") == ["0", "10k", "20k", "30k", "40k", "50k", "60k"]
    assert texts(image, "y") == ["−100", "0", "100", "200", "300", "400", "500"]

    ticks = {(text.get("class"), text.text): text for text in image.iter(f"{SVG}text")}
    (line,) = (line for line in image.iter(f"{SVG}polyline") if line.get("stroke-width") == "2")
    expected = [("0", "−100"), ("30k", "500"), ("60k", "200")]
    for vertex, (across, up) in zip(line.get("points").split(), expected, strict=True):
        x, y = map(float, vertex.split(","))
        assert x == float(ticks["x", across].get("x"))
        assert y + 4.5 == pytest.approx(float(ticks["y", up].get("y")))  # The text's baseline.


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        ([0.001, 0.97], ("0", "1.0")),
        ([-1, 60_016], ("0", "60k")),
        ([499.5, 500], ("499.5", "500.0")),
        ([1e-7, 5.5e-6], ("0", "6e-6")),
        ([-1.2e6, 0], ("−1.2M", "0")),
        ([0, 3e38], ("0", "3.0e38")),
        ([500, 500], ("440", "560")),
        ([0], ("−1.0", "1.0")),
    ],
)
def test_ticks_are_round_at_any_scale(make_run, plot, values, ends):
    make_run("run", dict(enumerate(values)))
    labels = texts(plot("run")[1], "y")
    assert (labels[0], labels[-1]) == ends
    assert 4 <= len(set(labels)) == len(labels) <= 11


def test_seeds_share_a_band_and_a_short_one_is_not_drawn_out(make_run, plot):
    for seed, value in enumerate([10, 20, 30]):
        make_run(f"set/seed-{seed}", {100: value, 300: value + 20})
    make_run("set/seed-3", {100: 1000, 200: 1000})
    (curve,), image = plot("set")
    assert column(curve, "x") == [100, 200, 300]
    assert column(curve, "runs") == [4, 4, 3]
    assert column(curve, "interquartile_mean") == [25, 35, 40]
    assert (curve["points"][2]["interval_low"], curve["points"][2]["interval_high"]) == (30, 50)
    assert texts(image, "label") == ["set (4 runs)"]
    assert len(image.findall(f"{SVG}polygon")) == 1
    assert len(image.findall(f"{SVG}polyline[@stroke-dasharray]")) == 1


def test_runs_are_grouped_by_their_settings_or_by_label(make_run, plot):
    for number, (seed, gamma) in {1: (0, 0.9), 2: (0, 0.5), 10: (1, 0.9), 11: (0, 0.9)}.items():
        make_run(f"runs/a-{number}", {1: number}, f"seed = {seed}\ngamma = {gamma}")
    make_run("lr=1/a-2", {1: 0})

    def labels(*words):
        return texts(plot(*words)[1], "label")

    assert labels("runs") == ["a-1 … a-10 (2 runs)", "a-2", "a-11"]
    assert labels("runs/a-1", "runs/a-1/metrics.csv") == ["a-1"]
    assert labels("runs/a-2", "lr=1/a-2") == ["runs/a-2", "lr=1/a-2"]
    assert labels("g=1=runs/a-1", "b=runs/a-11", "g=1=lr=1") == ["g=1 (2 runs)", "b"]


def test_a_long_run_is_averaged_and_any_column_can_be_drawn(make_run, plot):
    make_run("run", {steps: steps % 2 for steps in range(3000)})
    (curve,), _ = plot("run", "--against", "Seconds", "--out", "ma courbe é.svg")
    assert column(curve, "interquartile_mean") == [0.5] * 300
    assert curve["points"][0]["x"] == pytest.approx(0.045)


def test_names_stay_text(make_run, plot):
    names = ['<script>&amp; "x" ]]> {}', "été 学习", "a\x1bb", os.fsdecode(b"\xe9t\xe9")]
    for name in names:
        make_run(name, {1: 1})
    assert texts(plot(*names)[1], "label") == [*names[:2], r"a\x1bb", r"\xe9t\xe9"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent"], "cannot find absent"),
        (["empty"], "there is no metrics.csv in empty"),
        (["run", "--column", "retrun"], "did you mean 'return'"),
        (["run", "--column", "loss"], "run/metrics.csv has no values of loss"),
        (["run", "--out", "run/metrics.csv"], "--out takes FILE.svg"),
    ],
)
def test_bad_input_gets_one_line_and_no_image(program, make_run, tmp_path, words, cause):
    make_run("run", {1: 1})
    (tmp_path / "empty").mkdir()
    result = subprocess.run([program, "plot", *words], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not list(tmp_path.glob("*.svg"))
