#!/usr/bin/env python3
"""What Cairn and its peers say when a program dies at a bad moment, and how long they take."""

import os
import re
import resource
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import SIGABRT, SIGSEGV

from support.corpora import output_of
from support.library import BUILD, PROGRAMS, ROOT, compile_to, cpptrace, install
from support.measure import verdict

SOURCE = PROGRAMS / "crashes.cpp"
PATIENCE = 10  # Seconds.

# The program's argument, the signal that it must die by, and the marked lines that must be named.
CASES = {
    "Write through a null pointer": ("write_null", SIGSEGV, ["store", "write_null", "main"]),
    "Call through a null pointer": ("call_null", SIGSEGV, ["call_null", "main"]),
    "Call through a wild pointer": ("call_wild", SIGSEGV, ["call_wild", "main"]),
    "Overwritten return address": ("smash_stack", SIGSEGV, ["store", "smash_stack"]),
    "Double free, with threads": ("free_twice", SIGABRT, ["free_twice", "main"]),
    "Corrupt heap": ("smash_heap", SIGABRT, ["smash_heap", "main"]),
    "Another thread holds the loader's lock": ("hold_loader_lock", SIGSEGV, ["store", "main"]),
    "No free descriptor": ("use_all_descriptors", SIGSEGV, ["store", "main"]),
    "No address space left": ("use_all_memory", SIGSEGV, ["store", "main"]),
    "Stack overflow in `main`": ("overflow", SIGSEGV, ["ping", "overflow", "main"]),
    "Stack overflow in a `std::thread`": ("overflow_thread", SIGSEGV, ["ping", "overflow"]),
    "Four threads crash at once": ("crash_together", SIGSEGV, ["store"]),
    "Uncaught, rethrown on another thread": ("rethrow_elsewhere", SIGABRT, ["throw_error"]),
}


def build_all(folder: Path) -> dict[str, Path]:
    crashes = compile_to(folder / "crashes.o", "-c", SOURCE)
    peers = ROOT / "bench/crash_peers.cpp"
    ways: dict[str, list[str | Path]] = {
        "Cairn": [PROGRAMS / "handler.cpp", *install(BUILD, folder / "prefix")],
        "backward-cpp": [peers, "-DBACKWARD", "-ldw"],
        "Boost.Stacktrace": [peers, "-DBOOST", "-lbacktrace"],
        "libbacktrace": [peers, "-lbacktrace"],
    }
    if flags := cpptrace():
        ways["cpptrace"] = [peers, *flags]
    return {name: compile_to(folder / name, crashes, *words) for name, words in ways.items()}


def judge(program: Path, argument: str, signal: int, markers: list[str]) -> str:
    try:
        ended = subprocess.run([program, argument], capture_output=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired as late:
        return f"over {PATIENCE} s" if len(late.stderr or b"") > 10_000 else "hangs"
    said = ended.stderr.decode(errors="replace")
    named = [int(it) for it in re.findall(r'crashes\.cpp(?::|", line )(\d+)', said)]
    lines = SOURCE.read_text().splitlines()
    wanted = [number for number, line in enumerate(lines, 1)
              if any(line.endswith(f"// at {marker}") for marker in markers)]
    if not named:
        return "no lines" if re.search("0x[0-9a-fA-F]{6}", said) else "nothing"
    if not set(wanted) <= set(named):
        return "loses frames"
    if ended.returncode != -signal:
        return "wrong signal"
    if argument == "crash_together" and named.count(wanted[0]) > 1:
        return "several reports"
    return "right" if len(named) < 1000 else "not folded"


def milliseconds(program: Path, *arguments: str) -> float:
    """Of CPU, which other work on the machine disturbs less than it does the clock."""
    child = subprocess.Popen([program, *arguments], stderr=subprocess.DEVNULL)
    usage = os.wait4(child.pid, 0)[2]
    child.wait()
    return 1000 * float(usage.ru_utime + usage.ru_stime)


def main() -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as scratch:
        programs = build_all(Path(scratch))
        print("| |", " | ".join(programs), "|\n" + "|---" * (len(programs) + 1) + "|")
        status = 0
        for title, case in CASES.items():
            with ThreadPoolExecutor(len(programs)) as pool:  # Those that hang wait together.
                results = list(pool.map(lambda it: judge(it, *case), programs.values()))
            print("|", " | ".join([title, *results]), "|", flush=True)
            status |= results[0] != "right"

        print(f"\n{'ms of CPU, in all':22}" + "".join(f"{name:>18}" for name in programs))
        for argument in "write_null", "fail_assert":
            rounds = [[milliseconds(it, argument) for it in programs.values()] for _ in range(9)]
            spent = [min(runs) for runs in zip(*rounds)]
            print(f"{argument:22}" + "".join(f"{it:18.1f}" for it in spent),
                  verdict(min(spent[1:]) / spent[0], 2))
    print("load average", output_of("cut", "-d ", "-f1", "/proc/loadavg").strip())
    return status


if __name__ == "__main__":
    raise SystemExit(main())
