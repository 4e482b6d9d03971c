"""Checks and times the CUDA back end on a real GPU, writing a report as it goes.

It needs a C++ compiler, the CUDA Toolkit, CMake and Python. If the machine lacks qflint's other
libraries and a network, run --pack on a Debian or Ubuntu machine that has them, and carry the
folder over. Exit codes: 0 all passed, 1 something failed or ran out of time, 3 there was no GPU.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from pack import PACKED, pack
from speed import Timings
from steps import ROOT, Command, Report, output_of, table_of

FOLDER = ROOT / "build" / "gpu-check"
# In the order in which they run, the most telling first. The last runs only if it is asked for.
STAGES = ["doctor", "memcheck", "train", "speed", "tests", "races", "peers", "compile"]
GPU_TESTS = "--gtest_filter=*cuda*:Cuda*"
# What the doctor, which runs operations one at a time and by default in fp32, does not reach.
SAMPLED_TESTS = "--gtest_filter=CudaFusion.*:CudaBranches.*:*TensorCores.PassASample*"


def built_in_presets() -> dict[str, str]:
    """The others name a task such as gym:ID, which only the Python package can make."""
    texts = {file.stem: file.read_text() for file in sorted(ROOT.glob("presets/*.toml"))}
    return {name: text for name, text in texts.items() if not re.search(r'name = "\w+:', text)}


class Check:
    """Each stage is a method."""

    def __init__(self, report: Report, jobs: int, device: str = "cuda") -> None:
        self.report = report
        self.jobs = jobs
        self.device = device
        self.qflint = FOLDER / "qflint"
        self.test_program = FOLDER / "qflint_gpu_tests"
        self.timings = Timings(report, self.qflint, device)
        self.built: dict[str, bool] = {}

    def configure(self, architectures: str, options: list[str]) -> bool:
        command: Command = ["cmake", "-S", ROOT, "-B", FOLDER, "-DQFLINT_CUDA=ON"]
        command += ["-DQFLINT_TESTS=ON", "-DQFLINT_EMULATOR=OFF", "-DCMAKE_CUDA_FLAGS=-lineinfo"]
        command += [f"-DQFLINT_CUDA_ARCHITECTURES={architectures}"]
        if shutil.which("ninja"):
            command += ["-GNinja"]
        if (ROOT / PACKED).is_dir():
            command += [f"-DCMAKE_PREFIX_PATH={ROOT / PACKED / 'usr'}"]
        command += [f"-D{option}" for option in options]
        return self.report.step("configure", command) is not None

    def build(self, target: str) -> bool:
        if target not in self.built:
            make: Command = ["cmake", "--build", FOLDER, "-j", str(self.jobs), "--target", target]
            self.built[target] = self.report.step(f"build {target}", make) is not None
        return self.built[target]

    def has_vendor(self) -> bool:
        cache = (FOLDER / "CMakeCache.txt").read_text()
        found = re.findall(r"^CU(?:BLAS|DNN)_INCLUDE_DIR:\w+=/", cache, re.MULTILINE)
        if len(found) < 2:
            self.report.write("vendor=true", "skipped, since cuBLAS or cuDNN was not found")
        return len(found) == 2

    def sanitize(self, tool: str, title: str, command: Command, limit: float) -> None:
        if not shutil.which("compute-sanitizer"):
            self.report.write(tool, "skipped, since compute-sanitizer is not on PATH")
            return
        sanitizer: Command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        self.report.step(f"{tool}, {title}", [*sanitizer, "--print-limit", "5", *command], limit)

    def doctor_command(self, precision: str = "fp32") -> Command:
        return [self.qflint, "doctor", "--device", self.device, "--precision", precision]

    def doctor(self) -> None:
        for precision in ("fp32", "tf32", "bf16"):
            self.report.step(f"doctor, {precision}", self.doctor_command(precision), 60)

    def memcheck(self) -> None:
        self.sanitize("memcheck", "doctor", self.doctor_command(), 90)

    def train(self) -> None:
        """Each run starts by comparing an update, and any task on the device, with the CPU's."""
        presets = built_in_presets()
        runs = [(preset, "precision=fp32") for preset in presets]
        runs += [("paddle", "precision=tf32"), ("paddle", "precision=bf16")]
        runs += [("pendulum", "overlap=true")] + [("paddle", "vendor=true")] * self.has_vendor()
        for preset, setting in runs:
            command: Command = [self.qflint, "train", preset, "--device", self.device, "--json"]
            command += ["--steps=2000", f"--set={setting}", "--set=evaluation.episodes=1"]
            if not re.search(r'^agent = "(ppo|pqn)"', presets[preset], re.MULTILINE):
                command += ["--set=learning_starts=1000"]  # Some would not have begun to learn.
            with tempfile.TemporaryDirectory() as folder:
                self.report.step(f"train {preset}, {setting}", [*command, "--out", folder], 30)
        with tempfile.TemporaryDirectory() as folder:
            command = [self.qflint, "train", "cartpole", "--device", self.device, "--steps=2000"]
            self.report.step("train 4 seeds", [*command, "--seeds=0-3", "--out", folder], 30)

    def speed(self) -> None:
        self.timings.time_qflint(self.has_vendor())
        if self.build("qflint_gpu_ladder"):
            self.report.step("ladder", [FOLDER / "qflint_gpu_ladder"], 30)

    def tests(self) -> None:
        if self.build("qflint_gpu_tests"):
            self.report.step("tests", [self.test_program, "--gtest_brief=1", GPU_TESTS], 150)

    def races(self) -> None:
        for tool in ("synccheck", "racecheck"):
            self.sanitize(tool, "doctor", self.doctor_command(), 120)
        if self.build("qflint_gpu_tests"):
            for tool in ("memcheck", "synccheck", "racecheck"):
                self.sanitize(tool, "a sample of tests", [self.test_program, SAMPLED_TESTS], 30)

    def peers(self) -> None:
        self.timings.time_peer("torch")
        self.timings.time_peer("jax")

    def compile(self) -> None:
        self.timings.time_peer("torch", "compile")

    def run(self, stages: list[str]) -> str:
        """Gives the table of their verdicts."""
        rows = [["stage", "verdict", "ended at, s"]]
        for stage in stages:
            steps, failures = self.report.steps, len(self.report.failures)
            getattr(self, stage)()
            verdict = "passed" if self.report.steps > steps else "skipped"
            verdict = "FAILED" if len(self.report.failures) > failures else verdict
            rows.append([stage, verdict, f"{time.monotonic() - self.report.start:.0f}"])
            self.report.write(f"Stage {stage}", verdict)
        return table_of(rows)


def run_all(report: Report, options: argparse.Namespace) -> int:
    query = "--query-gpu=compute_cap,name,memory.total,driver_version"
    gpus = output_of("nvidia-smi", query, "--format=csv,noheader").strip()
    report.write("GPU", gpus.splitlines()[0] if gpus else "none", output_of("nvcc", "--version"))
    # CUDA need not number the GPUs as nvidia-smi does, so the build is for all of them.
    chips = {line.split(",")[0].replace(".", "") for line in gpus.splitlines()} or {"90"}
    architectures = ";".join(f"{chip}-real" for chip in sorted(chips))

    check = Check(report, options.jobs)
    tables = []
    if check.configure(architectures, options.define) and check.build("qflint"):
        report.step("with the GPU hidden", [ROOT / "tests/cuda/no_gpu.sh", check.qflint], 30)
        wanted = [stage for stage in STAGES if stage in (options.only or STAGES[:-1])]
        # With no GPU most of the tests skip themselves.
        tables.append(check.run([stage for stage in wanted if gpus or stage == "tests"]))
    if check.timings.rows:
        tables.append(check.timings.table())

    # A machine may keep only the end of the output, so all that matters comes again, last.
    for title, ending in list(report.failures.items())[:8]:
        print(f"\n--- {title}: {ending}")
    result = "all that ran passed" if gpus else "there is no GPU, so nothing ran on one"
    if report.failures:
        result = f"{len(report.failures)} FAILED, the first being {next(iter(report.failures))}"
    print(f"\nThe report is {report.path}")
    report.write("Result", result, "\n\n".join(tables))
    print("", *tables, sep="\n\n")
    return 1 if report.failures else 0 if gpus else 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/gpu-check", description=__doc__)
    add = parser.add_argument
    add("--pack", type=Path, metavar="DIR", help="copy the project and its libraries")
    add("--only", choices=STAGES, nargs="+", metavar="STAGE", help=f"of {', '.join(STAGES)}")
    results = Path(os.environ.get("OUT") or ROOT / "build")
    add("--report", type=Path, default=results / "gpu-check.md", help="by default in $OUT or build")
    add("--seconds", type=float, default=530, help="the limit on the whole run")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("-D", dest="define", action="append", default=[], metavar="NAME=VALUE", help="for CMake")
    options = parser.parse_args()
    if options.pack:
        pack(options.pack)
        return 0
    return run_all(Report(options.report, options.seconds), options)


if __name__ == "__main__":
    sys.exit(main())
