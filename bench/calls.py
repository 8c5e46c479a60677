#!/usr/bin/env python3
"""Times `cairn trace --calls` and `cairn view` against uftrace, and checks that memory stays flat.

Both recorders run beside the program, in a thread or process of their own. So each ratio is given
by the clock, which is what the target asks, and by the CPU time of everything that ran.
"""

import os
import re
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support import CAIRN, measure

QUERIES = Path(__file__).parent.parent / "tests/record/programs/queries.c"
FIB = """#include <stdlib.h>
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(int count, char** words) { return fib(atoi(words[1])) < 0; }
"""
LOOP = """#include <stdlib.h>
long step(long n) { return n * 7919 % 1009; }
int main(int count, char** words) { for (long n = atol(words[1]); n > 0; n--) step(n); }
"""
SCRIPT = "import json; json.loads(json.dumps([{'n': n, 's': str(n)} for n in range(2000)]))"


@dataclass(frozen=True)
class Work:
    name: str
    command: list[str]
    target: int
    is_viewed: bool = True  # uftrace is too slow at showing the larger ones.


def compiled(name: str, source: str, *flags: str) -> str:
    subprocess.run(["cc", "-g", "-x", "c", "-", "-o", name, *flags], check=True, text=True,
                   input=source)
    return f"./{name}"


def recording(command: list[str], *options: str) -> list[str]:
    return [CAIRN, "trace", "--calls", *options, "-o", "run.cairn", command[0], "--", *command[1:]]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str]) -> tuple[float, float]:
    before = cpu_seconds()
    return measure.seconds_of(command), cpu_seconds() - before


def compare(what: str, target: int, *rounds: tuple[tuple[float, float], ...]) -> None:
    """Each round has Cairn's times and uftrace's. The shortest of each count."""
    ours, our_cpu, theirs, their_cpu = (min(each[tool][kind] for each in rounds)
                                        for tool in (0, 1) for kind in (0, 1))
    print(f"  {what:8} cairn {ours:6.2f} s, uftrace {theirs:6.2f} s",
          f"{measure.verdict(theirs / ours, target)}; by CPU time {their_cpu / our_cpu:.1f}x",
          flush=True)


def record_with_both(command: list[str]) -> tuple[tuple[float, float], ...]:
    # Neither is to pay for deleting the last run's files.
    shutil.rmtree("uftrace.data", ignore_errors=True)
    Path("run.cairn").unlink(missing_ok=True)
    return timed(recording(command)), timed(["uftrace", "record", "-P", ".", "-a", *command])


def calls_in(*view: str) -> Counter[str]:
    """By function, from `summary` or `uftrace report`, whose rows both end in these two."""
    counts: Counter[str] = Counter()
    rows = subprocess.check_output(view, text=True)
    for calls, name in re.findall(r" (\d+)  (\w+)$", rows, re.M):
        counts[name] += int(calls)
    return counts


def race(work: Work) -> None:
    print(work.name)
    compare("record", work.target, *(record_with_both(work.command) for _ in range(2)))
    summary = [CAIRN, "view", "run.cairn", "--format", "summary"]
    calls = calls_in(*summary).total()
    ours = Path("run.cairn").stat().st_size
    theirs = sum(file.stat().st_size for file in Path("uftrace.data").iterdir())
    print(f"  {'bytes':8} cairn {ours / 1e6:5.1f} MB, uftrace {theirs / 1e6:5.0f} MB",
          f"{measure.verdict(theirs / ours, 4)}; {calls:,} calls")
    if work.is_viewed:
        compare("summary", 3, (timed(summary), timed(["uftrace", "report"])))
        compare("tree", 3, (timed([CAIRN, "view", "run.cairn", "--all"]),
                            timed(["uftrace", "replay"])))


def weigh_memory(loop: str) -> None:
    print("Peak memory, at 10 and at 100 million calls")
    peaks: dict[str, list[float]] = {}
    for calls in 10**7, 10**8:
        for what, command in (("record", recording([loop, str(calls)])),
                              ("summary", [CAIRN, "view", "run.cairn", "--format", "summary"]),
                              ("tree", [CAIRN, "view", "run.cairn"])):
            trial = measure.trial(command)
            assert trial
            peaks.setdefault(what, []).append(trial.peak_megabytes)
    for what, (small, large) in peaks.items():
        print(f"  {what:8} {small:.1f} MB and {large:.1f} MB:",
              "met" if large <= small + 1 else "SHORT")


def time_filters(fib: list[str]) -> None:
    print("Leaving fib out of fib(38)")
    times = measure.race({"untraced": fib, "--skip fib": recording(fib, "--skip", "fib"),
                          "--depth 3": recording(fib, "--depth", "3")})
    print(" ", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        fib = compiled("fib", FIB)
        sqlite = compiled("queries", QUERIES.read_text(), "-O2", "-l:libsqlite3.a", "-lm")
        python = "/usr/bin/python3.11d"
        for work in (Work("fib(32)", [fib, "32"], 5),
                     Work("SQLite", [sqlite, "30000"], 3, is_viewed=False),
                     Work("python3.11d, starting", [python, "-S", "-c", "pass"], 3),
                     Work("python3.11d, JSON", [python, "-c", SCRIPT], 3, is_viewed=False)):
            race(work)
        weigh_memory(compiled("loop", LOOP))
        time_filters([fib, "38"])


if __name__ == "__main__":
    main()
