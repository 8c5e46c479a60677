#!/usr/bin/env python3
"""Scores `cairn conventions` on a copy of a file that has lost its symbols and export names.

The truth is a table with a line for each function: its address, and then either `start`, or
`scored`, its convention and its stack bytes, separated by tabs. Without a table, the truth for a
32-bit MinGW file comes from its own symbols, where `_f@8` is stdcall and `@f@8` is fastcall.
"""

import argparse
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import CAIRN
from support.blind import blind_copy
from support.corpora import output_of

Answer = dict[str, Any]


@dataclass(frozen=True)
class Truth:
    convention: str
    stack_bytes: int | None


def read_table(path: Path) -> dict[int, Truth | None]:
    rows = (line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#"))
    return {int(row[0], 16): Truth(row[2], int(row[3]) if row[3].isdigit() else None)
            if row[1] == "scored" else None for row in rows}


def read_symbols(file: Path) -> dict[int, Truth | None]:
    truths: dict[int, Truth | None] = {}
    for digits, name in re.findall(r"(?m)^(\w+) [TtWi] ([^.]\S*)", output_of("nm", file)):
        address = int(digits, 16)
        truths.setdefault(address, None)
        if size := re.fullmatch(r"([_@])\w+@(\d+)", name):
            is_stdcall = size[1] == "_"
            truths[address] = Truth("stdcall" if is_stdcall else "fastcall",
                                    int(size[2]) if is_stdcall else None)
    return truths


def answers(*words: str | Path) -> dict[int, Answer]:
    functions = json.loads(output_of(CAIRN, "conventions", "--json", *words))["functions"]
    return {int(function["address"], 16): function for function in functions}


def is_equivalent(truth: Truth, answer: Answer) -> bool:
    """Forgives cdecl for stdcall with no arguments, and fastcall with ecx alone for thiscall."""
    both = {truth.convention, answer["convention"]}
    has_stack = truth.stack_bytes or answer["stack_bytes"]
    return (len(both) == 1
            or (both == {"cdecl", "stdcall"} and not has_stack)
            or (both == {"fastcall", "thiscall"} and answer["registers"] == ["ecx"]))


def score_conventions(truths: dict[int, Truth], found: dict[int, Answer], is_verbose: bool) -> None:
    totals = dict.fromkeys(["exact", "equivalent", "stack bytes", "listed"], 0)
    for address, truth in truths.items():
        answer = found[address]
        marks = [truth.convention == answer["convention"], is_equivalent(truth, answer),
                 truth.stack_bytes in (None, answer["stack_bytes"]),
                 truth.convention in (answer["convention"], *answer["also_fits"])]
        for name, mark in zip(totals, marks):
            totals[name] += mark
        if is_verbose and not all(marks):
            print(f"{address:#x} is {truth.convention} {truth.stack_bytes}, not",
                  *(answer[key] for key in ("convention", "stack_bytes", "registers", "also_fits")))
    rivals = sum(len(found[address]["also_fits"]) for address in truths) / len(truths)
    print(f"{len(truths)} scored:",
          *(f"{name} {total / len(truths):.2%}," for name, total in totals.items()),
          f"{rivals:.2f} under also_fits")


def score_discovery(starts: set[int], found: set[int], is_verbose: bool) -> None:
    if is_verbose:
        print("missed:", *map(hex, sorted(starts - found)))
        print("extra:", *map(hex, sorted(found - starts)))
    right = len(starts & found)
    print(f"{len(starts)} starts: recall {right / len(starts):.2%},",
          f"precision {right / len(found):.2%},",
          f"F1 {2 * right / (len(starts) + len(found)):.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?",
                        default=Path("/usr/lib/gcc/i686-w64-mingw32/12-win32/libgomp-1.dll"))
    parser.add_argument("truth", type=Path, nargs="?")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each error")
    options = parser.parse_args()
    truths = read_table(options.truth) if options.truth else read_symbols(options.file)
    with tempfile.TemporaryDirectory() as folder:
        copy, starts = Path(folder, "copy"), Path(folder, "starts")
        blind_copy(options.file, copy)
        starts.write_text("".join(f"{address:#x}\n" for address in truths))
        if scored := {address: truth for address, truth in truths.items() if truth}:
            score_conventions(scored, answers(copy, "--functions", starts), options.verbose)
        score_discovery(set(truths), set(answers(copy)), options.verbose)


if __name__ == "__main__":
    main()
