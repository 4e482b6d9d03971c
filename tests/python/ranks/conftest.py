"""Jobs of Open MPI, on this machine alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file

MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


class Jobs:
    def __init__(self, program, folder):
        self.program, self.folder, self.children = program, folder, []

    def start(self, *words, ranks=2, before=(), **variables):
        command = [*before, *MPIRUN, "-n", ranks, *words]
        self.children.append(
            subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=os.environ | VARIABLES | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return self.children[-1]

    def finish(self, job, code=0):
        """Its output if it is to succeed, and otherwise its errors. None is any failure."""
        out, err = job.communicate(timeout=300)
        assert job.returncode != 0 if code is None else job.returncode == code, err
        return out if code == 0 else err

    def run(self, *words, code=0, **options):
        return self.finish(self.start(*words, **options), code)

    def qflint(self, *words, code=0, **options):
        text = self.run(self.program, *words, "--json", code=code, **options)
        return json.loads(text) if code == 0 else text

    def script(self, function, code=0):
        """Has each rank call a function of rank_scripts.py."""
        return self.run(
            sys.executable, Path(__file__).with_name("rank_scripts.py"), function, code=code
        )

    def processes(self, job):
        """Those of a job's ranks that are running."""
        lists = Path(f"/proc/{job.pid}/task").glob("*/children")
        return sorted(int(child) for one in lists for child in one.read_text().split())

    def outcome(self, name):
        """All that a run leaves, less the time that it took. The tensors are by rank."""
        folder = self.folder / name
        rows = [line.split(",") for line in (folder / "metrics.csv").read_text().splitlines()]
        files = [folder / "checkpoint.safetensors", *sorted(folder.glob("*.ranks/*"))]
        ranks = [{key: value.tobytes() for key, value in load_file(file).items()} for file in files]
        for tensors in ranks:
            del tensors["run.seconds"]
        return {
            "rows": [row[:3] + row[4:] for row in rows],
            "policy": (folder / "policy.safetensors").read_bytes(),
            "ranks": ranks,
        }


@pytest.fixture
def jobs(program, tmp_path):
    jobs = Jobs(program, tmp_path)
    yield jobs
    for child in jobs.children:
        child.terminate()
        child.wait()
