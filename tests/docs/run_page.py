#!/usr/bin/env python3
"""run_page.py BUILD PAGE: runs the commands in a page's `console` blocks, and checks its links.

All of a page's commands run in one shell, in a scratch folder that has a copy of examples/. What
each prints, on stdout and stderr, must be what the page shows. There "…" stands for any text, or
on a line by itself for any lines, and a hex number for any other.
"""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARK = "\x1e"
# A command goes on over lines that follow a backslash, and over a here-document.
COMMAND = re.compile(r"^\$ (.*<<-?\s*'?(\w+)'?.*\n(?:.*\n)*?\2\n|(?:.*\\\n)*.*\n)"
                     r"((?:(?!\$ ).*\n)*)", re.MULTILINE)


def sessions_in(page: str) -> list[tuple[str, str]]:
    blocks = re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    return [(command, shown) for block in blocks for command, _, shown in COMMAND.findall(block)]


def normal(output: str) -> str:
    output = re.sub(r"0x[0-9a-f]+", "0x", output)
    return "".join(" ".join(line.split()) + "\n" for line in output.strip("\n").splitlines())


def matches(shown: str, printed: str) -> bool:
    pattern = "".join(r"(?:.*\n)*?" if line == "…"
                      else ".*".join(map(re.escape, line.split("…"))) + "\n"
                      for line in normal(shown).splitlines())
    return re.fullmatch(pattern, normal(printed)) is not None


def outputs_of(commands: list[str], build: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(ROOT / "examples", folder / "examples")
        (folder / "scripts").mkdir()
        (folder / "scripts/run").symlink_to(build / "bin/cairn")
        (folder / "build").mkdir()
        (folder / "build/release").symlink_to(build)
        # The mark leaves $? as the command did.
        script = "".join(f"{it}last=$?; printf {MARK}; (exit $last)\n" for it in commands)
        environment = {**os.environ, "PATH": f"{build}/bin:{os.environ['PATH']}",
                       "DEBUGINFOD_URLS": "", "LC_ALL": "C.UTF-8"}
        printed = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, text=True,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT).stdout
    return printed.split(MARK)[:-1]


def broken_links(path: Path) -> list[str]:
    def is_sound(link: str) -> bool:
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not anchor or not target.exists():
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in (re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings)

    prose = re.sub(r"^```.*?^```", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)
    return [it for it in re.findall(r"\]\(([^():]+)\)", prose) if not is_sound(it)]


def main() -> int:
    build, page = (Path(word).resolve() for word in sys.argv[1:])
    sessions = sessions_in(page.read_text())
    faults = [f"broken link: {link}\n" for link in broken_links(page)]
    outputs = outputs_of([command for command, _ in sessions], build)
    for (command, shown), printed in zip(sessions, outputs, strict=True):
        if not matches(shown, printed):
            faults.append(f"$ {command}" + "".join(difflib.unified_diff(
                shown.splitlines(True), printed.splitlines(True), "shown", "printed")))
    print(*faults, f"{len(sessions)} commands, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
