#!/usr/bin/env python3
"""Compares `cairn stack --pid` and `--core` on 200 threads with eu-stack and gdb."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import CAIRN, measure
from support.corpora import output_of

PROGRAM = str(Path(os.environ.get("CAIRN_BUILD", Path(CAIRN).parents[1])) / "bench/many_threads")
GDB = ["gdb", "-nx", "-batch", "-iex", "set auto-load off"]
GDB_FRAMES = Path(__file__).parents[1] / "tests/stack/gdb_frames.py"

Stacks = dict[int, list[tuple[int, int]]]  # By thread: each frame's address and line.


def ours(words: list[str]) -> Stacks:
    threads = json.loads(output_of(CAIRN, "stack", "--json", *words))["threads"]
    return {thread["id"]: [(int(it["address"], 16), it["line"]) for it in thread["frames"]]
            for thread in threads}


def gdbs(words: list[str]) -> Stacks:
    parts = re.split(r"^Thread \d+ .*?LWP (\d+)", flags=re.MULTILINE, string=output_of(
        *GDB, "-ex", f"thread apply all source {GDB_FRAMES}", *words))
    return {int(thread): [(int(address, 16), int(line)) for address, line
                          in re.findall(r"^frame\|(\w+)\|.*\|(\d+)$", text, re.MULTILINE)]
            for thread, text in zip(parts[1::2], parts[2::2])}


def elfutils(words: list[str]) -> dict[int, list[int]]:
    parts = re.split(r"^TID (\d+):", output_of("eu-stack", "-i", "-n0", *words), flags=re.MULTILINE)
    return {int(thread): [int(it, 16) for it in re.findall(r"^#\d+ +(0x\w+)", text, re.MULTILINE)]
            for thread, text in zip(parts[1::2], parts[2::2])}


def compare(label: str, cairn: list[str], eu: list[str], gdb: list[str]) -> tuple[float, bool]:
    """The faster peer's time, and whether the stacks agree. The one that ticks moves on."""
    found, by_gdb, by_eu = ours(cairn), gdbs(gdb), elfutils(eu)
    as_gdb = sum(stack == by_gdb[thread] for thread, stack in found.items())
    as_eu = sum([it[0] for it in stack] == by_eu[thread][:len(stack)]
                for thread, stack in found.items())
    times = measure.race({"cairn": [CAIRN, "stack", *cairn],
                          "eu-stack": ["eu-stack", "-s", "-i", *eu],
                          "gdb": [*GDB, "-ex", "thread apply all bt", *gdb]}, seconds=5)
    mine = times.pop("cairn")
    peer = min(times, key=times.__getitem__)
    print(f"{label:6} cairn {1000 * mine:6.1f} ms, {peer} {1000 * times[peer]:6.1f} ms",
          measure.verdict(times[peer] / mine, 5),
          f"; of {len(found)} stacks, {as_gdb} equal gdb's and {as_eu} eu-stack's", flush=True)
    return times[peer], min(as_gdb, as_eu) >= len(by_gdb) - 1


def main() -> int:
    with subprocess.Popen(PROGRAM, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          bufsize=1) as server, tempfile.TemporaryDirectory() as folder:
        def longest_pause() -> float:
            assert server.stdin and server.stdout
            time.sleep(0.05)
            server.stdin.write("\n")
            return float(server.stdout.readline())

        def pause_of_one_look() -> float:
            longest_pause()
            measure.seconds_of([CAIRN, "stack", "--pid", pid])
            return longest_pause()

        longest_pause()
        pid, core = str(server.pid), f"{folder}/core.{server.pid}"
        peer, live = compare("--pid", ["--pid", pid], ["-p", pid], ["-p", pid])
        pause = statistics.median(pause_of_one_look() for _ in range(9))
        print(f"paused for {1000 * pause:.1f} ms", measure.verdict(peer / pause, 20), flush=True)
        output_of("gcore", "-o", f"{folder}/core", pid)
        _, dumped = compare("--core", ["--core", core], ["--core", core, "-e", PROGRAM],
                            [PROGRAM, core])
    return 0 if live and dumped else 1


if __name__ == "__main__":
    sys.exit(main())
