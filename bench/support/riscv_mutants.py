"""Takes one save, restore or stack adjustment out of a correct program, and judges what is left.

The judge is qemu, running the mutant with riscv/monitor.s around each call and return. When the
monitor sees a bad return, the checker must name that rule, and for a saved register that register.
When it sees none but the program's result changes, the checker must name a rule that the missing
line breaks. Any other mutant is harmless: the line never ran, or made no difference.
"""

import re
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.riscv_tools import (FINISH, SOURCES, link_bare, machine_flags, output_of, under_cairn,
                                 under_qemu)

RECORD = ["ra", "sp", *(f"s{n}" for n in range(12)), *(f"fs{n // 2}" for n in range(24))]
ADJUSTMENT = re.compile(r"\s*addi?\s+sp,\s*sp,")
MOVE = re.compile(r"\s*f?([ls])[wd]\s+(\w+),\s*-?\d+\(sp\)")
CALL = re.compile(r"\s*(?:(?:jal|call)\s+(?P<name>[\w.]+)(@plt)?|jalr\s+\w+)\s*(#.*)?$")
RETURN = re.compile(r"\s*(ret|jr\s+ra)\s*(#.*)?$")
NOP = struct.pack("<I", 0x13)


@dataclass(frozen=True)
class Verdict:
    line: int
    text: str
    wanted: set[str]  # Any of these will do. Empty for a harmless mutant.
    found: set[str]


def removable(lines: list[str], is_compiled: bool) -> dict[int, set[str]]:
    """By index, with the rules that may then be broken before any return is."""
    found = {}
    saves: set[tuple[str, ...]] = set()
    for index, line in enumerate(lines):
        move = MOVE.match(line)
        if re.match(r"\s*\.type", line):
            saves = set()
        if ADJUSTMENT.match(line):
            found[index] = {"stack-pointer", "caller-frame", "dead-stack", "stack-overflow"}
        elif move and not re.fullmatch(r"ra|f?s\d+", move[2]):
            if not is_compiled:  # What a compiler spills is a variable, and no register.
                found[index] = {"unset-stack" if move[1] == "s" else "clobbered-read"}
        elif move:
            place = re.findall(r"[-\w]+", line)[1:3]
            if move[1] == "s" and all(save[0] != move[2] for save in saves):
                saves.add(tuple(place))
            if tuple(place) in saves or not is_compiled:
                found[index] = {f"saved-register {move[2]}", "return-address"}
    return found


def monitored(index: int, line: str) -> str:
    call = CALL.match(line)
    # memory.c's functions return unwatched.
    if call and not (call["name"] or "").startswith("mem"):
        return "jal tp, note_call; " + (f"jal {call['name']}" if call["name"] else line)
    return "j note_return" if RETURN.match(line) else f"line_{index}: {line}"


def file_offsets(program: Path) -> dict[int, int]:
    """Of each line's instruction. The first segment holds the code, and starts the file."""
    symbols = output_of("riscv64-linux-gnu-nm", program).decode()
    return {int(index): int(address, 16) - 0x10000
            for address, index in re.findall(r"(\w+) t line_(\d+)", symbols)}


def broken_rules(output: bytes) -> set[str]:
    changed = [name for name, differs in zip(RECORD, output[1:]) if differs]
    if "sp" in changed:  # Whatever else is wrong was loaded from the wrong place.
        return {"stack-pointer"}
    return {"return-address" if name == "ra" else f"saved-register {name}" for name in changed}


def verdicts(source: str, folder: Path, every: int = 1) -> Iterator[Verdict]:
    lines = source.splitlines()
    watched, mutant, program = folder / "watched.s", folder / "mutant.s", folder / "watched"
    watched.write_text("".join(monitored(*it) + "\n" for it in enumerate(lines)))
    link_bare(program, [*machine_flags(32), "-O1", "-ffreestanding"], watched, FINISH,
              SOURCES / "monitor.s", SOURCES / "memory.c", entry="_start")
    original, offsets = program.read_bytes(), file_offsets(program)
    expected = under_qemu(32, program)
    mutant.write_text(source)
    run = under_cairn(folder, mutant, FINISH)
    if run.findings or run.output != expected:
        raise RuntimeError(f"the unchanged program gives {run}")

    for index, rules in list(removable(lines, ".file" in source).items())[::every]:
        program.write_bytes(original[:offsets[index]] + NOP + original[offsets[index] + 4:])
        output = subprocess.run(["prlimit", "--cpu=1", "--core=0", "qemu-riscv32", program],
                                capture_output=True, check=False).stdout
        wanted = broken_rules(output) if len(output) > len(RECORD) else rules
        if output == expected:
            wanted = set()
        mutant.write_text("\n".join([*lines[:index], "", *lines[index + 1:], ""]))
        findings = under_cairn(folder, "--max-steps", "5000000", mutant, FINISH).findings
        found = {name for it in findings for name in (it["rule"], f"{it['rule']} {it['register']}")}
        yield Verdict(index + 1, " ".join(lines[index].split()), wanted, found)
