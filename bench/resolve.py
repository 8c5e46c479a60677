#!/usr/bin/env python3
"""The first resolved trace in a process, and a later one, against libbacktrace and cpptrace."""

import tempfile
from pathlib import Path

from support.corpora import output_of
from support.library import BUILD, ROOT, compile_to, cpptrace, install
from support.measure import verdict

ROUNDS = 9


def main(folder: Path) -> None:
    # One program holds all the contenders, so that each reads the same debug information.
    program = compile_to(folder / "resolve_trace", "-std=c++20", ROOT / "bench/resolve_trace.cpp",
                         *install(BUILD, folder / "prefix"), "-lbacktrace", *cpptrace())
    names = output_of(program).split()
    rounds = [{name: [float(it) for it in output_of(program, name).split()] for name in names}
              for _ in range(ROUNDS)]
    print(f"{'':20}" + "".join(f"{name:>14}" for name in names))
    for column, (work, target) in enumerate(
            [("first trace, µs", 2), ("later trace, µs", 2), ("frames with lines", 0)]):
        least = {name: min(it[name][column] for it in rounds) for name in names}
        peer = min(least[name] for name in names if name != "cairn")
        print(f"{work:20}" + "".join(f"{least[name]:14g}" for name in names),
              verdict(peer / least["cairn"], target) if target else "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
