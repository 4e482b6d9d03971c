"""Commands that run within one time limit, and the report of how they went."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Command = list[str | Path]


def output_of(*command: str | Path) -> str:
    """What a command prints, or nothing if it is missing or fails."""
    if not shutil.which(command[0]):
        return ""
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    return result.stdout if result.returncode == 0 else ""


def table_of(rows: list[list[str]]) -> str:
    """In Markdown, with its columns lined up. The first row is the heading."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = (
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in [rows[0], rule, *rows[1:]]
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Report:
    """Writes each step to a Markdown file as it ends, so that a run that is cut off leaves one."""

    def __init__(self, path: Path, seconds: float) -> None:
        self.path = path
        self.start = time.monotonic()
        self.deadline = self.start + seconds
        self.steps = 0
        self.failures: dict[str, str] = {}  # The end of each one's output.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# gpu-check, {time.strftime('%Y-%m-%d %H:%M %Z')}\n")

    def write(self, title: str, verdict: str, details: str = "") -> None:
        print(f"{title}: {verdict}", flush=True)
        with self.path.open("a") as file:
            file.write(f"\n## {title}: {verdict}\n" + (f"\n```\n{details}\n```\n" * bool(details)))

    def step(
        self, title: str, command: Command, limit: float = float("inf"), given: str = ""
    ) -> str | None:
        """The command's output, if it passed. It reads `given`."""
        self.steps += 1
        start = time.monotonic()
        limit = min(limit, self.deadline - start)
        verdict, output = execute(command, limit, given) if limit > 0 else ("NO TIME LEFT", "")
        passed = verdict == "passed"
        if not passed:
            self.failures[title] = "\n".join([verdict, *output.splitlines()[-12:]])[-900:]
        lines = output.splitlines()[-40 if passed else -200 :]
        details = "\n".join([f"$ {shlex.join(map(str, command))}", *lines])
        self.write(title, f"{verdict} ({time.monotonic() - start:.0f} s)", details)
        return output if passed else None


def execute(command: Command, seconds: float, given: str) -> tuple[str, str]:
    """A verdict, and the output. A command that runs late is ended along with its children."""
    if not shutil.which(command[0]):
        return "FAILED", f"{command[0]} was not found"
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(given, timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return "TIMED OUT", process.communicate()[0]
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return "passed" if process.returncode == 0 else f"FAILED with {process.returncode}", output
