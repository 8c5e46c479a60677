#!/usr/bin/env python3
"""Times `cairn stack --at` against gdb's `break`, `run` and `bt`, each as a whole command."""

from support import CAIRN, measure

TARGET = 10
PROGRAM = "/usr/bin/python3.11d"
ARGUMENTS = ["-c", "print(1)"]

# Early and late in the run, by line, and in a library. Python's own time is in both figures.
PLACES = ["Py_BytesMain", "PyList_Append", "builtin_print", "bltinmodule.c:2000", "getenv"]


def main() -> None:
    for place in PLACES:
        times = measure.race({
            "cairn": [CAIRN, "stack", "--at", place, PROGRAM, "--", *ARGUMENTS],
            "gdb": ["gdb", "-nx", "-batch", "-ex", "set breakpoint pending on",
                    "-ex", f"break {place}", "-ex", "run", "-ex", "bt",
                    "--args", PROGRAM, *ARGUMENTS],
        }, seconds=4)
        print(f"{place:20} cairn {1000 * times['cairn']:6.1f} ms,",
              f"gdb {1000 * times['gdb']:6.1f} ms",
              measure.verdict(times["gdb"] / times["cairn"], TARGET), flush=True)


if __name__ == "__main__":
    main()
