#!/usr/bin/env python3
"""The first resolved trace in a process, and a later one, against libbacktrace and cpptrace."""

import os
from pathlib import Path

from support.corpora import output_of
from support.measure import verdict

PROGRAM = Path(os.environ["CAIRN_BUILD"]) / "bench/resolve_trace"
ROUNDS = 9


def main() -> None:
    names = output_of(PROGRAM).split()
    rounds = [{name: [float(it) for it in output_of(PROGRAM, name).split()] for name in names}
              for _ in range(ROUNDS)]
    print(f"{'':20}" + "".join(f"{name:>14}" for name in names))
    for column, (work, target) in enumerate(
            [("first trace, µs", 2), ("later trace, µs", 2), ("frames with lines", 0)]):
        least = {name: min(it[name][column] for it in rounds) for name in names}
        peer = min(least[name] for name in names if name != "cairn")
        print(f"{work:20}" + "".join(f"{least[name]:14g}" for name in names),
              verdict(peer / least["cairn"], target) if target else "")
    if "cpptrace" not in names:
        print("cpptrace was not found when the build was configured: see bench/resolve.cmake")


if __name__ == "__main__":
    main()
