"""Prints what can be known of the kernels' speed with no GPU. tools/cuda-report runs it."""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from machine_code import Kernel, count, read_kernels
from steps import table_of

# The matmuls, by words in their mangled names.
MATMULS = {
    "dense": "RowsE.*Columns.*StoreOutput",
    "dense, back": "StoreGradE.*StoreGradients",
    "convolution": "PatchesIf.*StoreOutput",
    "convolution, back": "PatchColumnsIf",
    "convolution of bytes": "PatchesIh.*StoreOutput",
    "convolution of bytes, back": "PatchColumnsIh",
}
METHODS = {"fp32": "Fp32", "tf32": "TensorCores.*PrecisionE1", "bf16": "TensorCores.*PrecisionE2"}
MATMUL_THREADS = 128
# The multiply-adds of a thread in one turn of the fp32 loop, and the least that is wanted of their
# share. A convolution's weight gradient has the narrow share at either size.
TILES = {"wide": (1024, 0.80), "narrow": (512, 0.65)}


def share(loop: Counter[str]) -> float:
    return count(loop, "FFMA.*") / loop.total()


def fp32_cells(kernel: Kernel, matmul: str, misses: list[str]) -> list[str]:
    cells = []
    loops = kernel.loops("FFMA")
    for tile, (multiply_adds, wanted) in TILES.items():
        found = [loop for loop in loops if count(loop, "FFMA.*") == multiply_adds]
        least = min(map(share, found), default=0)
        if least < (wanted if matmul.startswith("dense") else TILES["narrow"][1]):
            misses.append(f"FFMA is {least:.1%} of the {tile} loop")
        if not all(count(loop, r"LDGSTS.*\.128.*") for loop in found):
            misses.append(f"the {tile} loop has no asynchronous copy of 16 bytes")
        cells.append(f"{least:.0%}")
    return cells


def tensor_cell(kernel: Kernel, method: str, misses: list[str]) -> str:
    loops = kernel.loops("HMMA")
    if not loops or any(count(loop, r"LD(\..*)?") for loop in loops):
        misses.append("there is no HMMA, or a generic load beside it")
    # LDSM cannot turn 32-bit values round, so a TF32 factor may take plain shared loads.
    if method == "bf16" and not all(count(loop, "LDSM.*") for loop in loops):
        misses.append("there is no LDSM")
    worst = max(loops, key=Counter.total, default=Counter())
    return f"{count(worst, 'HMMA.*')} + {count(worst, 'LDSM.*')} of {worst.total()}"


def machine_code_table(kernels: list[Kernel]) -> tuple[str, list[str]]:
    """And the targets that it misses."""
    rows = [["kernel", "FFMA, wide", "FFMA, narrow", "HMMA + LDSM", "registers", "blocks"]]
    missed = [f"sm_{k.chip} {k.name} spills" for k in kernels if spills(k)]
    chips = sorted({kernel.chip for kernel in kernels if kernel.chip >= 80})
    for chip in chips:
        for method, mark in METHODS.items():
            for matmul, words in MATMULS.items():
                pattern = f"multiply_kernel.*{mark}.*{words}"
                (kernel,) = (k for k in kernels if k.chip == chip and re.search(pattern, k.name))
                misses: list[str] = []
                if method == "fp32":
                    cells = [*fp32_cells(kernel, matmul, misses), ""]
                else:
                    cells = ["", "", tensor_cell(kernel, method, misses)]
                usage = kernel.usage["REG"], kernel.resident_blocks(MATMUL_THREADS)
                rows.append([f"sm_{chip}, {method}, {matmul}", *cells, *map(str, usage)])
                missed += [f"{rows[-1][0]}: {miss}" for miss in misses]
    return table_of(rows), missed if chips else ["there is no machine code for sm_80 or later"]


def spills(kernel: Kernel) -> bool:
    """Only a hot kernel is held to this. nvcc itself warns of any other's."""
    hot = re.search("multiply_kernel|stack_kernel|recurrent_", kernel.name)
    return bool(hot) and any(name.startswith("STL") for _, name, _ in kernel.code)


def counts_table(program: Path) -> str:
    output = subprocess.run([program], stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = [["workload", "nodes", "chain", "blocks a launch", "bank conflicts", "sectors"]]
    for counts in map(json.loads, output.splitlines()):
        blocks = sorted(counts["blocks"])
        rows.append(
            [
                counts["name"],
                str(counts["nodes"]),
                str(counts["chain"]),
                f"{blocks[0]}, {blocks[len(blocks) // 2]}, {blocks[-1]}",
                f"{counts['conflicts']:.1%}",
                f"{counts['sectors']:.2f}",
            ]
        )
    return table_of(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuobjdump", type=Path)
    parser.add_argument("build", type=Path, help="a folder that has been built with CUDA")
    parser.add_argument("--counts", action="store_true", help="run the emulator too")
    options = parser.parse_args()
    objects = sorted(options.build.glob("kernels/CMakeFiles/qflint_cuda.dir/cuda/*.cu.o"))
    hot = [file for file in objects if re.match("dense|convolution|recurrent", file.name)]
    table, missed = machine_code_table(read_kernels(options.cuobjdump, hot))
    print("Of each matmul's main loop, and the blocks that fit on a multiprocessor:\n")
    print(table, flush=True)
    if options.counts:
        print("\nOf an update or a round on 132 multiprocessors. Blocks are the least, the median")
        print("and the most; conflicts are extra passes; sectors are those read for each needed:\n")
        print(counts_table(options.build / "qflint_cuda_counts"))
    for miss in missed:
        print(f"Missed: {miss}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
