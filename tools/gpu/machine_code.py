"""What the disassembly says of the kernels: their main loops, registers and occupancy."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

INSTRUCTION = re.compile(r"\s+/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+ )?([A-Z][\w.]*)(.*?);")
INSTRUCTION_BYTES = 16
# What a multiprocessor has, by NVIDIA's programming guide: warps, and kilobytes of shared memory.
CHIPS = {75: (32, 64), 80: (64, 164), 86: (48, 100), 90: (64, 228), 100: (64, 228), 120: (48, 100)}


def target_of(opcode: str, operands: str) -> int | None:
    found = re.search(r"0x([0-9a-f]+)\s*$", operands) if opcode.startswith("BRA") else None
    return int(found[1], 16) if found else None


@dataclass
class Kernel:
    chip: int
    name: str
    usage: dict[str, int] = field(default_factory=dict)  # REG, STACK, SHARED and so on.
    code: list[tuple[int, str, str]] = field(default_factory=list)  # Address, opcode, the rest.

    def loops(self, opcode: str) -> list[Counter[str]]:
        """The opcodes in one turn of each innermost loop that has this one."""
        spans = [
            range(target, address + 1)
            for address, name, operands in self.code
            if (target := target_of(name, operands)) is not None and target < address
        ]
        places = [address for address, name, _ in self.code if name.startswith(opcode)]
        holding = ([span for span in spans if place in span] for place in places)
        return [self.turn(span, opcode) for span in {min(s, key=len) for s in holding if s}]

    def turn(self, span: range, opcode: str) -> Counter[str]:
        """Of the ways through a loop that do all of its arithmetic and fetch the most, the
        shortest. That is the way of aligned operands, in any turn but the last."""
        best: dict[int, tuple[tuple[int, int, int], list[str]]] = {span.start: ((0, 0, 0), [])}
        way: list[str] = []
        for address, name, operands in self.code:
            if address not in best or address not in span:
                continue
            (work, fetched, length), way = best[address]
            fetched += name.startswith(("LDG.", "LDGSTS")) * (4 if ".128" in name else 1)
            arrival = (work + name.startswith(opcode), fetched, length - 1), [*way, name]
            way, target = arrival[1], target_of(name, operands)
            goes_on = target is None or "P" in operands
            for place in [address + INSTRUCTION_BYTES] * goes_on + [target or 0]:
                if place > address:
                    best[place] = max(arrival, best.get(place, arrival))
        return Counter(way)

    def resident_blocks(self, threads: int) -> int:
        """A warp's registers come in 256s. A block takes a kilobyte of shared memory for itself,
        which the listing counts only from sm_90 on."""
        most_warps, kilobytes = CHIPS[self.chip]
        warps = threads // 32
        by_registers = 65536 // (-(-self.usage["REG"] // 8) * 256) // warps
        by_memory = kilobytes * 1024 // (self.usage["SHARED"] + 1024 * (self.chip < 90))
        return min(most_warps // warps, by_registers, by_memory)


def count(opcodes: Counter[str], pattern: str) -> int:
    return sum(number for name, number in opcodes.items() if re.fullmatch(pattern, name))


def read_kernels(cuobjdump: Path, files: list[Path]) -> list[Kernel]:
    kernels: dict[tuple[int, str], Kernel] = {}
    for file in files:
        command: list[str | Path] = [cuobjdump, "-res-usage", "-sass", file]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        chip, kernel = 0, Kernel(0, "")
        for line in listing.splitlines():
            if found := INSTRUCTION.match(line):
                kernel.code.append((int(found[1], 16), found[3], (found[2] or "") + found[4]))
            elif found := re.match(r"arch = sm_(\d+)", line):
                chip = int(found[1])
            elif found := re.match(r"\s*Function ?:? (\w+)", line):
                kernel = kernels.setdefault((chip, found[1]), Kernel(chip, found[1]))
            elif "REG:" in line:
                kernel.usage = {key: int(n) for key, n in re.findall(r"([A-Z]+):(\d+)", line)}
    return list(kernels.values())
