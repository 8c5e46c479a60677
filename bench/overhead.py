#!/usr/bin/env python3
"""What the library costs a program that does not crash: each throw, its start, and its size."""

import os
import tempfile
from pathlib import Path

from support.corpora import output_of
from support.library import BUILD, ROOT, compile_to, install
from support.measure import race

SOURCE = ROOT / "bench/overhead_loops.cpp"


def row(work: str, cost: float, limit: float, unit: str, note: str = "") -> None:
    print(f"{work:34}{cost:+8.2f} {unit}, limit {limit:g}:",
          f"{'met' if cost <= limit else 'OVER'}  {note}")


def least(commands: dict[str, list[str]]) -> dict[str, float]:
    """The least number that each command prints, when they take turns."""
    rounds = [{name: float(output_of(*it)) for name, it in commands.items()} for _ in range(9)]
    return {name: min(it[name] for it in rounds) for name in commands}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = install(BUILD, folder / "prefix")
        plain = str(compile_to(folder / "plain", "-s", SOURCE))
        linked = str(compile_to(folder / "linked", "-s", "-DWITH_CAIRN", SOURCE, *flags))
        preload = f"LD_PRELOAD={BUILD}/libcairn-preload.so"
        ways = {"plain": ["env", plain], "linked": ["env", linked],
                "preloaded": ["env", preload, plain]}

        throws = least({name: [*it, "throw"] for name, it in ways.items()})
        starts = race(ways | {"C": ["env", "true"], "C preloaded": ["env", preload, "true"]},
                      seconds=5)
        for name in "linked", "preloaded":
            row(f"a throw through 10 frames, {name}",
                100 * (throws[name] / throws["plain"] - 1), 10, "%",
                f"({throws['plain']:.0f} ns without)")
        # The C++ runtime searches a program's functions for each frame, and Cairn adds some 500.
        padding = folder / "padding.cpp"
        padding.write_text("".join(f"int f{n}() {{ return {n}; }}\n" for n in range(2000)))
        without = compile_to(folder / "without", SOURCE, padding)
        with_it = compile_to(folder / "with", "-DWITH_CAIRN", SOURCE, padding, *flags)
        larger = least({it.name: [str(it), "throw"] for it in (without, with_it)})
        row("the same, linked to 2,000 functions", 100 * (larger["with"] / larger["without"] - 1),
            10, "%")
        for name, base in ("linked", "plain"), ("preloaded", "plain"), ("C preloaded", "C"):
            row(f"a start, {name}", 1000 * (starts[name] - starts[base]), 1, "ms")
        row("a stripped program", (os.path.getsize(linked) - os.path.getsize(plain)) / 1000,
            400, "KB")

        counts = sorted({1, len(os.sched_getaffinity(0))})
        spent = least({str(count): [linked, "resolve", str(count)] for count in counts})
        for count, microseconds in spent.items():
            print(f"a resolved trace, in each of {count} threads: {microseconds:.2f} µs of CPU")


if __name__ == "__main__":
    main()
