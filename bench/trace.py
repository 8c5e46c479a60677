#!/usr/bin/env python3
"""Times `cairn trace` against gdb's `stepi` with `bt full`, and on a small program from end to end.

Cairn's rate includes its start and writing the file. gdb's is that of its stepping loop alone.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from support import CAIRN, measure
from support.stepped import PROGRAMS, STEPS, build, recording

TARGET = 30
TARGET_MS = 50
GDB_STEPS = 2_000
EXAMPLES = Path(__file__).parent.parent / "examples"

GDB_LOOP = f"""
import time
start = time.perf_counter()
for _ in range({GDB_STEPS}):
    gdb.execute("stepi", to_string=True)
    gdb.execute("bt full", to_string=True)
print("seconds", time.perf_counter() - start)
"""


def gdb_rate(program: Path) -> float:
    script = program.with_suffix(".py")
    script.write_text(GDB_LOOP)
    text = subprocess.check_output(
        ["gdb", "-nx", "-batch", "-ex", "tbreak work", "-ex", "run", "-x", script, program],
        text=True, stderr=subprocess.DEVNULL)
    return GDB_STEPS / float(re.findall(r"^seconds (\S+)", text, re.MULTILINE)[0])


def time_steps(program: Path) -> None:
    name = program.name
    seconds = measure.race({name: recording(program, STEPS)})[name]
    size = Path(f"{program}.cairn").stat().st_size
    ours, theirs = STEPS / seconds, max(gdb_rate(program) for _ in range(2))
    print(f"{name:10} cairn {ours:9,.0f} steps/s, gdb {theirs:6,.0f}",
          measure.verdict(ours / theirs, TARGET))
    small, large = (measure.trial(recording(program, steps)) for steps in (STEPS, 10 * STEPS))
    assert small and large
    print(f"{'':10} {size / STEPS:.1f} bytes a step; ten times the steps take "
          f"{large.seconds / small.seconds:.1f}x the time, and {large.peak_megabytes:.0f} MB "
          f"against {small.peak_megabytes:.0f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in PROGRAMS:
            time_steps(build(folder, name))
        for compiler, source in ("cc", "fact.c"), ("c++", "factorial.cpp"):
            program = str(folder / Path(source).stem)
            subprocess.run([compiler, "-g", EXAMPLES / source, "-o", program], check=True)
            times = measure.race({"traced": [CAIRN, "trace", program], "alone": [program]})
            extra = 1000 * (times["traced"] - times["alone"])
            print(f"{source:14} {extra:.1f} ms more than its own run, target {TARGET_MS}:",
                  "met" if extra <= TARGET_MS else "SHORT")


if __name__ == "__main__":
    main()
