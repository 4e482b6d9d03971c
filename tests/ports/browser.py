"""The page of examples/web in headless Chromium. `tools/web --test` builds it and runs these.

They leave screenshots in build/web.
"""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "build/web/site"
PLATFORMS = ROOT / "tests/fixtures/platforms"
PROGRAM = os.environ["QFLINT_PROGRAM"]


def qflint(*words):
    return json.loads(subprocess.check_output([PROGRAM, *words, "--json"]))


@pytest.fixture(scope="module")
def address():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, address):
    page = browser.new_page(viewport={"width": 1024, "height": 620})
    errors, requests = [], []
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect(page.locator("#status")).to_contain_text("Learning", timeout=60_000)
    yield page
    page.close()
    assert errors == []
    assert [url for url in requests if address not in url] == []


def look(page, function, argument=None):
    """Calls a function of the page's own object, the module qflint.js and the argument."""
    script = (
        f"async (argument) => ({function})("
        "await (await import('./page.js')).started, await import('./qflint.js'), argument)"
    )
    return page.evaluate(script, argument)


def finish(page):
    expect(page.locator("#status")).to_contain_text("Finished", timeout=300_000)
    status = page.locator("#status").inner_text()
    print(status)
    return status


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_it_is_under_2_mb():
    assert sum(path.stat().st_size for path in SITE.iterdir()) < 2_000_000


def test_it_learns_cartpole_in_a_worker_and_the_policy_works_elsewhere(page, tmp_path):
    assert len(page.workers) == 1
    assert "Solved" in finish(page)
    page.click("#right")
    page.wait_for_timeout(100)
    page.screenshot(path=SITE.parent / "cartpole.png")
    score = qflint("eval", save(page, tmp_path), "--set", "env.name=cartpole")
    assert score["return_mean"] >= 475


def test_it_learns_pendulum(page, tmp_path):
    page.uncheck("#paced")
    page.select_option("#lesson", "pendulum-ppo")
    assert "Solved" in finish(page)
    page.screenshot(path=SITE.parent / "pendulum.png")
    score = qflint("eval", save(page, tmp_path), "--set", "env.name=pendulum")
    assert score["return_mean"] >= -200


@pytest.mark.parametrize("preset", ["cartpole", "pendulum"])
def test_the_agents_with_a_replay_learn_too(page, preset):
    page.select_option("#lesson", preset)
    expect(page.locator("#status")).to_contain_text("Solved", timeout=300_000)
    print(page.locator("#status").inner_text())


def test_a_lesson_is_as_long_as_its_preset(page):
    lessons = page.evaluate("async () => (await import('./tasks.js')).LESSONS")
    for preset, lesson in lessons.items():
        text = (ROOT / f"presets/{preset}.toml").read_text()
        assert lesson["steps"] == int(re.search(r"^steps = (\S+)", text, re.MULTILINE)[1])


def test_each_way_to_push_turns_the_pole(page):
    look(page, "(page) => { page.stop(); page.stage.show(page.stage.task, null); }")

    def spin():
        return look(page, "(page) => page.stage.game.spin")

    for push, change in [
        (lambda: page.click("#left"), -0.6),
        (lambda: page.keyboard.press("ArrowRight"), 0.6),
        (lambda: page.click("#stage", position={"x": 20, "y": 50}), 0.6),
    ]:
        before = spin()
        push()
        assert spin() - before == pytest.approx(change)


@pytest.mark.parametrize("platform", ["linux", "windows", "web"])
def test_a_policy_from_any_platform_acts_as_it_did_there(page, platform):
    page.set_input_files("#file", PLATFORMS / f"{platform}.safetensors")
    expect(page.locator("#status")).to_have_text(f"Playing Pendulum with {platform}.safetensors.")
    rows = np.loadtxt(PLATFORMS / f"{platform}.csv", delimiter=",", skiprows=1)
    act = "(page, qflint, rows) => rows.map((row) => page.stage.policy.act(row))"
    np.testing.assert_allclose(look(page, act, rows[:, :3].tolist()), rows[:, 3:], atol=1e-5)


def test_a_bad_file_is_named_as_text_and_learning_goes_on(page, tmp_path):
    qflint("train", "acrobot", "--steps", "1", "--out", tmp_path / "run")
    whole = (tmp_path / "run/policy.safetensors").read_bytes()
    for contents, cause in (whole, "not those of CartPole"), (whole[:-9], "cut short"), (b"", "."):
        path = tmp_path / f"<img src=x>{len(contents)}"
        path.write_bytes(contents)
        page.set_input_files("#file", path)
        expect(page.locator("#problem")).to_contain_text(f"{path.name} was not loaded")
        expect(page.locator("#problem")).to_contain_text(cause)
    assert len(page.workers) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("gama = 1", "unknown setting 'gama'"),
        ("replay.capacity = 1e9", "GB"),
        ("replay.capacity = 268_435_460", "GB"),  # Its bytes would wrap round in 32 bits.
        ("network.hidden = [16000, 16000]", "GB"),
        ("threads = 2", "cannot start 2 threads"),
    ],
)
def test_an_agent_that_cannot_be_made_is_an_exception_with_the_cause(page, settings, cause):
    make = """(page, qflint, settings) => {
      try { new qflint.Agent(page.engine, settings, 'shape = [4]', 'count = 2'); }
      catch (error) { return error.message; }
    }"""
    assert cause in look(page, make, settings)
