#!/usr/bin/env python3
"""Compares `cairn rars` with RARS itself on every .s and .asm file under some folders.

    scripts/bench rars_accuracy -- --rars 'java -jar rars.jar' FOLDER...

Both get the same words and input, in a scratch copy of the program's folder. They must agree on
the output, the status, the ending, the count of instructions, every register, and the dumps of the
text and data. Of a program that RARS refuses, only the status is compared, as Cairn words its own
errors. A program on which RARS differs from itself, by the clock or by chance, is counted apart.
RARS is slow, so its answers are cached.
"""

import argparse
import hashlib
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from support import CACHE, CAIRN

REFUSED = 101
DUMPS = [".text", ".data"]
WORDS = ["nc", "me", "sm", "ic", f"ae{REFUSED}", "se102", "200000",
         *(f"{kind}{number}" for kind in "xf" for number in range(32)), "fcsr",
         *(word for dump in DUMPS for word in ("dump", dump, "HexText", f"dump{dump}"))]
INPUT = "".join(f"{number}\n" for number in [5, 3, 12, 7, 1, 9, 4, 2, 0] * 4).encode()
BARE_SECTION = rb"\.section\s+\.(text|data)\s"
SAME = "run, and the same"
SCRATCH = CACHE / "rars-scratch/program"  # Always the same, as a program can print its folder.

Outcome = dict[str, bytes | int]


def outcome_of(command: list[str], program: Path) -> Outcome | None:
    """None when it does not end."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    folder = shutil.copytree(program.parent, SCRATCH)
    environment = {**os.environ, "CAIRN_ALLOW_DIR": str(SCRATCH.parent)}
    try:
        run = subprocess.run([*command, *WORDS, program.name], cwd=folder, input=INPUT,
                             env=environment, capture_output=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        return None
    if run.returncode == REFUSED:
        return {"status": REFUSED}
    # For a fault in an included file, RARS names the file that included it.
    messages = re.sub(rb"Error in /.*? line", b"Error in FILE line", run.stderr)
    messages = messages.replace(bytes(folder), b"FOLDER")
    return {"status": run.returncode, "output": run.stdout, "messages": messages,
            **{dump.name: dump.read_bytes() for dump in folder.glob("dump.*")}}


def cached_outcome_of(rars: list[str], program: Path) -> Outcome | None:
    question = pickle.dumps((rars, WORDS, INPUT, str(program.resolve()), program.read_bytes()))
    answer = CACHE / "rars" / hashlib.sha256(question).hexdigest()
    if not answer.exists():
        answer.parent.mkdir(parents=True, exist_ok=True)
        answer.write_bytes(pickle.dumps(outcome_of(rars, program)))
    outcome: Outcome | None = pickle.loads(answer.read_bytes())
    return outcome


def compare(rars: list[str], program: Path) -> str:
    theirs = cached_outcome_of(rars, program)
    if theirs is None or "Exception in thread" in str(theirs.get("messages")):
        return "RARS hangs or crashes"
    ours = outcome_of([CAIRN, "rars"], program) or {}
    if ours == theirs:
        return "refused by both" if ours["status"] == REFUSED else SAME
    if theirs["status"] == REFUSED and re.search(BARE_SECTION, program.read_bytes()):
        return "refused by RARS, which has no `.section .text` or `.section .data`"
    verdict = "DIFFERENT" if outcome_of(rars, program) == theirs else "RARS varies"
    print(f"{verdict}: {program}:", *(key for key in theirs if ours.get(key) != theirs[key]),
          flush=True)
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rars", type=shlex.split, help="the command that runs RARS")
    parser.add_argument("folders", nargs="*", type=Path)
    options = parser.parse_args()
    if not options.rars:
        print("skipped: this needs --rars, and folders of programs")
        return
    programs = {path.read_bytes(): path for folder in options.folders
                for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".s", ".asm")}
    counts = Counter(compare(options.rars, program) for program in programs.values())
    for verdict, count in counts.most_common():
        print(f"{count:5} {verdict}")
    sys.exit("DIFFERENT" in counts or SAME not in counts)


if __name__ == "__main__":
    main()
