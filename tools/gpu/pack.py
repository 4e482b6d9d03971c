"""A copy of the project with its libraries, for a machine that is offline."""

import shutil
import sys
from pathlib import Path

from steps import ROOT, output_of

PACKED = "packed"  # Within a packed copy: the libraries, laid out as they were installed.
PACK_LIMIT = 50 << 20


def library_packages() -> list[str]:
    """Those that tools/test installs, but for Boost, which only the emulator needs."""
    needs = output_of("bash", "-c", 'source tools/setup.sh && echo "${test_needs[@]%%=*}"').split()
    return [name for name in needs if name.endswith("-dev") and "boost" not in name]


def library_files(package: str) -> list[Path]:
    """The headers, libraries and CMake files of a package and of its siblings."""
    listing = output_of("dpkg-query", "-W", "-f", "${binary:Package} ${source:Package}\n")
    sources = dict(line.split() for line in listing.splitlines())
    source = output_of("dpkg-query", "-W", "-f", "${source:Package}", package)
    siblings = [name for name in sources if sources[name] == source and name.startswith("lib")]
    files = output_of("dpkg", "-L", package, *siblings).splitlines()
    if not files:
        sys.exit(f"gpu-check: --pack needs the Debian package {package}; tools/test installs it")
    wanted = ("/usr/include/", "/usr/lib/", "/usr/share/cmake/", "/usr/share/eigen3/")
    return [Path(name) for name in files if name.startswith(wanted) and Path(name).is_file()]


def pack(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        sys.exit(f"gpu-check: {folder} is not an empty folder")
    tracked = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not tracked:
        sys.exit("gpu-check: --pack needs a Git checkout")
    copies = {folder / name: ROOT / name for name in tracked.split("\0") if (ROOT / name).is_file()}
    for package in library_packages():
        copies |= {folder / PACKED / path.relative_to("/"): path for path in library_files(package)}
    size = sum(path.stat().st_size for path in copies.values())
    if size > PACK_LIMIT:
        sys.exit(f"gpu-check: the pack would be {size >> 20} MiB, over its {PACK_LIMIT >> 20}")
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)  # Links become files, which survive any way of carrying them.
    print(f"Packed {size / 2**20:.1f} MiB. On the GPU's machine, run {folder.name}/tools/gpu-check")
