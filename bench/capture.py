#!/usr/bin/env python3
"""Capturing a stack in-process, against libunwind's unw_backtrace."""

import os
import subprocess
import sys
from pathlib import Path

from support.corpora import output_of
from support.measure import verdict

BUILT = Path(os.environ["CAIRN_BUILD"]) / "bench"
LOOPS = {"same": ("the same 32 frames again", 5), "unrelated": ("unrelated stacks of 32", 1.3)}
SOURCE = """
#include <map>
#include <sstream>
std::string show(const std::map<int, std::string>& names) {
  std::ostringstream text;
  for (const auto& [number, name] : names) text << number << name;
  return text.str();
}
"""
SCRIPT = "import argparse, asyncio, decimal, json; json.loads(json.dumps([*map(str, range(9999))]))"
COMPILE = ["-O2", "-S", "-std=c++17", "-x", "c++", "-o", os.devnull, "-"]
PROGRAMS = {
    "clang": ["clang++", *COMPILE],
    "cc1plus": ["g++", *COMPILE],
    "python3": ["/usr/bin/python3", "-c", SCRIPT],
}


def row(work: str, cairn: float, libunwind: float, target: float, note: str = "") -> None:
    print(f"{work:26}{cairn:8.0f}{libunwind:11.0f}  {verdict(libunwind / cairn, target)}{note}")


def on_every_malloc(name: str) -> bool:
    """Prints the program's row, and returns whether both found the same frames."""
    settings = {"LD_PRELOAD": str(BUILT / "libcapture_malloc.so"), "PYTHONMALLOC": "malloc",
                "CCACHE_DISABLE": "1"}
    errors = subprocess.run(PROGRAMS[name], input=SOURCE, env=os.environ | settings, check=True,
                            capture_output=True, text=True).stderr
    # A compiler's driver reports too.
    count, differing, depth, cairn, libunwind = max(
        [float(field) for field in line.split()[1:]]
        for line in errors.splitlines() if line.startswith("captures "))
    row(f"every malloc of {name}", cairn, libunwind, 2.5,
        f"  ({count:.0f} stacks, {depth:.0f} deep, {differing:.0f} differ)")
    return differing == 0


def main() -> int:
    print(f"{'ns a capture':26}{'Cairn':>8}{'libunwind':>11}")
    for line in output_of(BUILT / "capture_loops").splitlines():
        kind, cairn, libunwind = line.split()
        work, target = LOOPS[kind]
        row(work, float(cairn), float(libunwind), target)
    return 0 if all([on_every_malloc(name) for name in PROGRAMS]) else 1


if __name__ == "__main__":
    sys.exit(main())
