#!/usr/bin/env python3
"""The library under load: at length, under ThreadSanitizer, and crashed at random moments.

The program is tests/runtime/programs/stress.cpp. The arguments choose among long, tsan and crashes.
"""

import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from support.corpora import output_of
from support.library import BUILD, PROGRAMS, ROOT, build_library, compile_to, install

SIGNALS = [signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP,
           signal.SIGABRT]
CRASHES = 1000
MOST_GROWTH = 2000  # KB. The second half still meets new addresses, and they are kept.


def stress(build: Path, *flags: str) -> Path:
    return compile_to(Path("stress").resolve(), *flags, PROGRAMS / "stress.cpp",
                      *install(build, Path(tempfile.mkdtemp(dir="."))))


def run_long() -> bool:
    ended = subprocess.run([stress(BUILD), "40000"], stdout=subprocess.PIPE, text=True, timeout=900)
    print("long:", ended.stdout.strip())
    return ended.returncode == 0 and int(ended.stdout.split()[-2]) < MOST_GROWTH


def run_tsan() -> bool:
    build = build_library(ROOT / "build/tsan", "-DCAIRN_SANITIZE=thread",
                          "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O1 -g1")
    ended = subprocess.run([stress(build, "-fsanitize=thread"), "2000"], stdout=subprocess.PIPE,
                           text=True, timeout=900)
    print("tsan:", ended.stdout.strip(), "status", ended.returncode)
    return ended.returncode == 0


def run_crashes() -> bool:
    program = stress(BUILD)
    chance = random.Random(1)
    whole = reach_the_top = 0
    for _ in range(CRASHES):
        number = chance.choice(SIGNALS)
        moment = str(chance.randrange(60_000))
        ended = subprocess.run([program, "999999999", moment, str(int(number))],
                               capture_output=True, text=True, timeout=60)
        # One headline, one thread, frames, and then only the lines that may close a report.
        form = (f"Killed by {number.name}: .*\nThread .*\n(#.*\n| +[.]{{3}} recursion.*\n)+"
                "(The stack ends early.*\n)?(cairn-trace:.*;\n)?")
        if ended.returncode == -number and re.fullmatch(form, ended.stderr):
            whole += 1
            reach_the_top += "ends early" not in ended.stderr
        else:
            print(f"{number.name} gave status {ended.returncode}, and:\n{ended.stderr}")
    print(f"crashes: {whole} of {CRASHES} gave one whole report and the right signal; "
          f"{reach_the_top} stacks reach their outermost frame")
    return whole == CRASHES


def main() -> int:
    parts = {"long": run_long, "tsan": run_tsan, "crashes": run_crashes}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, size in ("a", 200), ("b", 600):
            output_of("gcc", "-g", "-O2", "-shared", "-fPIC", f"-DNAME=in_{name}", f"-DSIZE={size}",
                      PROGRAMS / "plugin.c", "-o", f"{name}.so")
        return 0 if all([parts[name]() for name in sys.argv[1:] or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
