"""Runs clang-tidy for tools/lint: tidy.py BUILD_FOLDER FILE...

clang-tidy spends nearly all of its time in the headers of the standard library, Eigen and
GoogleTest. So sources that share their flags are included into one translation unit, which pays
for those headers once. A source that clashes with the others waits for a later unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES_PER_UNIT = 20
LOCATION = re.compile(r"^(/.*?)(?=:\d+:\d+: )", re.MULTILINE)
ERROR = re.compile(r"^(/.*?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)

Flags = tuple[str, ...]


def clang_flags(command: str) -> Flags:
    """The flags that change a source's meaning. Highway is read for one instruction set only."""
    words = shlex.split(command)
    flags = ["-DHWY_COMPILE_ONLY_STATIC", "-w"]
    for previous, word in zip(words, words[1:], strict=False):
        if previous in ("-isystem", "-include", "-x"):
            flags += [previous, word]
        elif word.startswith(("-D", "-I", "-std=")) and word != "-DNDEBUG":
            flags.append(word)
    return tuple(flags)


def compiled_sources(build: Path) -> dict[Path, Flags]:
    """The project's C and C++ sources, without the generated ones."""
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = {Path(entry["file"]).resolve(): clang_flags(entry["command"]) for entry in entries}
    return {
        path: flags
        for path, flags in sources.items()
        if path.suffix in (".c", ".cpp", ".cu") and not path.is_relative_to(build)
    }


def source_for(header: Path, sources: list[Path]) -> Path | None:
    """The first source that includes a header, directly if possible."""
    headers = [
        path for top in ("include", "kernels", "src") for path in ROOT.glob(f"{top}/**/*.h*")
    ]
    reached = [header]
    for included in reached:
        ending = f'{included.parent.name}/{included.name}"'
        for source in sources:
            if ending in source.read_text():
                return source
        reached += [path for path in headers if path not in reached and ending in path.read_text()]
    return None


def clang_tidy(sources: list[Path], flags: Flags, *options: str) -> str:
    """The findings in these sources and their headers, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        unit = Path(folder, "unit" + sources[0].suffix)
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options]
        command += [str(unit), "--", "-ferror-limit=0", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    # Headers are reached through the build folder's links; name the files themselves.
    findings = LOCATION.sub(lambda match: os.path.realpath(match[0]), result.stdout)
    return findings or result.stderr or f"clang-tidy ended with code {result.returncode}\n"


def without_clashes(sources: list[Path], flags: Flags) -> list[Path]:
    """Some of the sources, the first among them, that compile as one."""
    while len(sources) > 1:
        errors = clang_tidy(sources, flags, "--checks=-*,misc-unused-alias-decls")
        blamed = {Path(name) for name in ERROR.findall(errors)}
        if not blamed:
            break
        rest = [source for source in sources[1:] if source not in blamed]
        sources = [sources[0], *(rest if len(rest) < len(sources) - 1 else rest[: len(rest) // 2])]
    return sources


def check(sources: list[Path], flags: Flags) -> str:
    findings = ""
    while sources:
        unit = without_clashes(sources, flags)
        findings += clang_tidy(unit, flags)
        sources = [source for source in sources if source not in unit]
    return findings


def main() -> int:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    compiled = compiled_sources(build)
    chosen = [path for path in files if path in compiled]
    for path in files:
        if path.suffix in (".h", ".hpp"):
            source = source_for(path, chosen) or source_for(path, list(compiled))
            if source and source not in chosen:
                chosen.append(source)
        elif path.suffix == ".cpp" and path not in compiled:
            print(f"{path}: not in the CPU build, so clang-tidy skips it", file=sys.stderr)

    groups: dict[Flags, list[Path]] = defaultdict(list)
    for source in sorted(chosen):
        groups[compiled[source]].append(source)
    jobs = [
        (sources[start : start + SOURCES_PER_UNIT], flags)
        for flags, sources in groups.items()
        for start in range(0, len(sources), SOURCES_PER_UNIT)
    ]
    jobs.sort(key=lambda job: -len(job[0]))

    clean = True
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)
    with ThreadPoolExecutor(workers) as pool:
        for findings in pool.map(lambda job: check(*job), jobs):
            print(findings, end="", flush=True)
            clean = clean and not findings
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
