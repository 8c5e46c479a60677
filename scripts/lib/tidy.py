#!/usr/bin/env python3
"""Runs clang and clang-tidy on the translation units that have not passed as they are now.

A unit's fingerprint covers its command, every file that it reads, and the checks. Those that
passed are remembered outside the checkout, so a fresh clone checks only what differs.

A new machine remembers nothing, and a change to a base header alters every fingerprint. For those
cases there is --seconds. Recent work is always checked: each source that changed, and one unit for
each header that did. The other units follow until the time is up, and the next run continues.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cairn" / "tidy"
TIDY = "clang-tidy-19"
RECENT_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Unit:
    source: Path
    folder: str
    flags: tuple[str, ...]
    inputs: frozenset[Path]  # Empty when they could not be found; the check then says why.


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def real(path: str) -> Path:
    return Path(path).resolve()


def read_units(build: Path) -> list[Unit]:
    """One unit for each C or C++ source of the project, as the build first compiles it."""
    entries: dict[Path, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = real(entry["file"])
        if source.suffix in (".c", ".cpp") and not source.is_relative_to(build):
            entries.setdefault(source, entry)

    with tempfile.NamedTemporaryFile("w") as database:
        json.dump(list(entries.values()), database)
        database.flush()
        scan = subprocess.run(
            ["clang-scan-deps-19", "-format=experimental-full", "-compilation-database",
             database.name], capture_output=True, text=True)
    inputs = {
        real(command["input-file"]): frozenset(map(real, command["file-deps"]))
        for unit in json.loads(scan.stdout)["translation-units"] for command in unit["commands"]
    }

    def flags(command: str) -> tuple[str, ...]:
        words = shlex.split(command)
        return tuple(words[1:words.index("-o")])

    return [Unit(source, entry["directory"], flags(entry["command"]),
                 inputs.get(source, frozenset())) for source, entry in entries.items()]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tool_versions() -> str:
    return output_of(TIDY, "--version").splitlines()[0] + output_of("clang", "-dumpversion")


def fingerprint(unit: Unit) -> str:
    settings = [folder / ".clang-tidy" for folder in unit.source.parents
                if folder.is_relative_to(ROOT) and (folder / ".clang-tidy").exists()]
    files = [f"{path} {digest(path)}" for path in [*unit.inputs, *settings, real(__file__)]]
    portable = [text.replace(str(ROOT), "") for text in (str(unit.source), *unit.flags)]
    portable += sorted(text.removeprefix(str(ROOT)) for text in files)
    return hashlib.sha256("\n".join([tool_versions(), *portable]).encode()).hexdigest()


def recent_files() -> set[Path]:
    """What is not committed, and what changed in the hours up to the last commit."""
    since = int(output_of("git", "log", "-1", "--format=%ct")) - RECENT_SECONDS
    names = output_of("git", "log", "-z", f"--since=@{since}", "--format=", "--name-only")
    names += output_of("git", "diff", "-z", "--name-only", "HEAD")
    names += output_of("git", "ls-files", "-z", "--others", "--exclude-standard")
    return {ROOT / name for name in names.split("\0") if name}


def units_covering(files: set[Path], units: list[Unit]) -> list[Unit]:
    """The units of the sources among `files`, and a light one for each header that they miss."""
    chosen = [unit for unit in units if unit.source in files]
    for file in sorted(files):
        readers = [unit for unit in units if file in unit.inputs]
        if readers and not any(file in unit.inputs for unit in chosen):
            chosen.append(min(readers, key=lambda unit: len(unit.inputs)))
    return chosen


def check(unit: Unit) -> bool:
    # The distribution's clang is older than clang-tidy's, and refuses some C++20 that it accepts.
    flags = [*unit.flags, "-Werror", "-Wno-unknown-warning-option"]
    stamp = PASSED / fingerprint(unit)
    for command in (["clang", "-fsyntax-only", *flags, str(unit.source)],
                    [TIDY, "--quiet", str(unit.source), "--", *flags]):
        result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True,
                                errors="replace")
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
    if unit.inputs:
        stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("build", type=real)
    parser.add_argument("files", type=real, nargs="+")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    PASSED.mkdir(parents=True, exist_ok=True)

    units = units_covering(set(arguments.files), read_units(arguments.build))
    pending = [unit for unit in units if not (PASSED / fingerprint(unit)).exists()]
    required = units_covering(recent_files(), pending)
    pending.sort(key=lambda unit: unit not in required)

    def check_in_time(unit: Unit) -> bool | None:
        return check(unit) if unit in required or time.monotonic() < deadline else None

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check_in_time, pending))
    print(f"{len(units)} units: {len(units) - len(pending)} known clean, "
          f"{results.count(True)} found clean, {results.count(False)} with findings, "
          f"{results.count(None)} left for the next run")
    return 1 if False in results else 0


if __name__ == "__main__":
    sys.exit(main())
