#!/usr/bin/env python3
"""Compares `cairn stack --at` with gdb at many places in real programs.

Places are drawn from stacks already seen, so that they are reached: a caller's function, or the
line of its call. Two frames are equal when they have the same address, function, file and line.

In optimised code a line or an inlined function has no one address, and several calls may begin at
one address. So the tools may stop elsewhere, or show more or fewer of the calls that begin at the
stop. Those cases are counted apart. Any other difference is a failure.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from support import CAIRN

GDB_FRAMES = Path(__file__).parents[1] / "tests/stack/gdb_frames.py"
SCRIPT = "import json, re; print(re.sub('a+', 'b', json.dumps(sorted({'a': 1.5}.items()))))"
WRONG = "DIFFER IN A CALLER"


class Frame(NamedTuple):
    address: str
    function: str
    file: str
    line: int


def frame_of(address: str, function: str | None, file: str | None, line: int | str) -> Frame:
    # Libraries may be loaded elsewhere under gdb, but always at the start of a page.
    return Frame(address[-3:], function or "", Path(file or "").name, int(line))


@dataclass(frozen=True)
class Subject:
    command: list[str]
    allocator: str  # Called from all over the program, so its stacks give the places to draw from.


SUBJECTS = {
    "python3.11d": Subject(["/usr/bin/python3.11d", "-S", "-c", SCRIPT], "_PyObject_Malloc"),
    "python3.11": Subject(["/usr/bin/python3.11", "-S", "-c", SCRIPT], "_PyObject_Malloc"),
    "cupt": Subject(["/usr/bin/cupt", "config-dump"], "malloc"),
}


def output_of(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONHASHSEED": "0"},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def ours(command: list[str], place: str, hit: int = 1) -> list[Frame]:
    text = output_of([CAIRN, "stack", "--json", "--at", place, "--hit", str(hit),
                      command[0], "--", *command[1:]])
    frames = json.loads(text)["threads"][0]["frames"] if text else []
    return [frame_of(it["address"], it["function"], it["file"], it["line"]) for it in frames]


def theirs(command: list[str], places: list[str]) -> list[list[Frame]]:
    """All in one gdb, which takes seconds to read a large program."""
    steps = ["set breakpoint pending on", "set confirm off"]
    for place in places:
        steps += ["delete", f"break {place}", "run", "echo next stack\\n", f"source {GDB_FRAMES}"]
    text = output_of(["gdb", "-nx", "-batch", "-iex", "set auto-load off",
                      *(f"--eval-command={step}" for step in steps), "--args", *command])
    row = re.compile(r"^frame\|(\w+)\|(.*)\|(.*)\|(\d+)$", re.MULTILINE)
    # Beyond the loader's first frame, gdb takes the program's arguments for return addresses.
    stacks = [re.sub(r"(\|_dl_start_user\|.*?\n).*", r"\1", stack, flags=re.DOTALL)
              for stack in text.split("next stack\n")[1:]]
    return [[frame_of(*fields) for fields in row.findall(stack)] for stack in stacks]


def draw_places(subject: Subject, count: int, chance: random.Random) -> list[str]:
    hits = {int(2 ** chance.uniform(0, 14)) for _ in range(count)}
    frames = {it for hit in hits for it in ours(subject.command, subject.allocator, hit)}
    places = sorted({it.function for it in frames if it.function}
                    | {f"{it.file}:{it.line}" for it in frames if it.line})
    return chance.sample(places, min(count, len(places)))


def same_frames(expected: list[Frame], found: list[Frame]) -> bool:
    # gdb leaves the parameters on a name that it cannot parse, such as a "[clone]".
    return len(expected) == len(found) and all(
        gdb._replace(function=cairn.function) == cairn
        and (gdb.function == cairn.function or cairn.function + "(" in gdb.function)
        for gdb, cairn in zip(expected, found))


def callers(stack: list[Frame]) -> list[Frame]:
    return [it for it in stack if it.address != stack[0].address]


def compare(expected: list[Frame], found: list[Frame]) -> str:
    if not expected or not found:
        return "only gdb stops" if expected else "only cairn stops" if found else "neither stops"
    if same_frames(expected, found):
        return "equal"
    if expected[0].address != found[0].address:
        return "stop elsewhere"
    return "differ at the stop" if same_frames(callers(expected), callers(found)) else WRONG


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(SUBJECTS), help=", ".join(SUBJECTS))
    parser.add_argument("--places", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show every difference")
    arguments = parser.parse_args()
    status = 0
    for name in arguments.programs:
        subject = SUBJECTS[name]
        places = draw_places(subject, arguments.places, random.Random(arguments.seed))
        verdicts: Counter[str] = Counter()
        for place, expected in zip(places, theirs(subject.command, places), strict=True):
            found = ours(subject.command, place)
            verdict = compare(expected, found)
            verdicts[verdict] += 1
            if verdict == WRONG or (arguments.verbose and verdict != "equal"):
                print(f"  {place}: {verdict}",
                      f"gdb   {[it for it in expected if it not in found][:3]}",
                      f"cairn {[it for it in found if it not in expected][:3]}", sep="\n    ")
        print(f"{name}:", ", ".join(f"{count} {it}" for it, count in verdicts.most_common()),
              flush=True)
        if verdicts[WRONG] or not verdicts["equal"]:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
