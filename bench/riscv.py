#!/usr/bin/env python3
"""Times `cairn riscv` on assembly against qemu-riscv32 on the same program, ready linked.

Words on the command line pick programs by name.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import CAIRN, measure

SOURCES = Path(__file__).parent / "riscv"
GCC = ["riscv64-linux-gnu-gcc", "-march=rv32imfd", "-mabi=ilp32d", "-fno-pic", "-mno-relax"]


@dataclass(frozen=True)
class Work:
    name: str  # A file of assembly, or a function of kernels.c.
    unchecked: float | None
    checked: float | None = None
    optimisation: str | None = None


WORK = [
    Work("small", None, 2),
    Work("fib", 1.2, 0.5),
    Work("hanoi", 1.2, 0.5, "-O0"),
    Work("hanoi", 1.2, 0.5, "-O1"),
    Work("quicksort", 1.2, 0.5, "-O1"),
    Work("sieve", 0.35),
    Work("insertion", 0.15, None, "-O2"),
    Work("insertion", 0.15, None, "-O0"),
    Work("matrices", 0.15, None, "-O2"),
    Work("collatz", 0.15, None, "-O2"),
    Work("shifts", 0.15, None, "-O2"),
    Work("mandelbrot", 0.15, None, "-O2"),
]


def assembly_of(work: Work, folder: Path) -> list[str]:
    source = SOURCES / f"{work.name}.s"
    if work.optimisation:
        source = folder / f"{work.name}.s"
        subprocess.run([*GCC, work.optimisation, f"-DKERNEL={work.name}", "-S", "-o", source,
                        SOURCES / "kernels.c"], check=True)
    return [str(source), str(SOURCES / "finish.s")]


def race(work: Work, folder: Path) -> None:
    files = assembly_of(work, folder)
    program = str(folder / "program")
    subprocess.run([*GCC, "-nostdlib", "-static", "-Wl,-e,main,--no-relax,--no-warn-rwx-segments",
                    "-o", program, *files], check=True)
    commands = {"qemu": ["qemu-riscv32", program],
                "unchecked": [CAIRN, "riscv", "--no-check", *files],
                "checked": [CAIRN, "riscv", "--strict", *files]}
    if len({subprocess.check_output(command) for command in commands.values()}) != 1:
        sys.exit(f"{work.name}: the results differ")
    times = measure.race(commands, seconds=4)
    line = f"{work.name:10} {work.optimisation or '':3} qemu {1000 * times['qemu']:6.1f} ms"
    for mode, target in (("unchecked", work.unchecked), ("checked", work.checked)):
        ratio = times["qemu"] / times[mode]
        verdict = measure.verdict(ratio, target).split("x", 1)[1] if target else ""
        line += f" | {mode} {1000 * times[mode]:6.1f} ms {ratio:5.2f}x{verdict}"
    print(line, flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for work in WORK:
            if work.name in sys.argv[1:] or len(sys.argv) == 1:
                race(work, Path(folder))
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
