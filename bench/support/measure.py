"""Times whole commands side by side.

Other work on the machine only ever adds time, and comes in bursts. So the commands take turns, and
each is given its shortest run.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str]
NO_INPUT = Path(os.devnull)


@dataclass(frozen=True)
class Trial:
    seconds: float
    peak_megabytes: float


def seconds_of(command: Command, stdin: Path = NO_INPUT) -> float:
    with stdin.open() as source:
        start = time.perf_counter()
        subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                       check=True)
        return time.perf_counter() - start


def trial(command: Command, stdin: Path = NO_INPUT, limit: float = 0) -> Trial | None:
    """One run, with its peak memory. None when it is stopped at `limit` seconds (0 for never)."""
    # A child inherits its parent's peak, so the parent must be something small.
    with tempfile.NamedTemporaryFile("r") as report:
        watched = ["/usr/bin/time", "--format=%M", f"--output={report.name}",
                   "timeout", "--foreground", f"{limit:.3f}", *command]
        try:
            return Trial(seconds_of(watched, stdin), int(report.read()) / 1024)
        except subprocess.CalledProcessError as failure:
            if failure.returncode == 124:
                return None
            raise


def race(commands: Mapping[str, Command], stdin: Path = NO_INPUT,
         seconds: float = 1) -> dict[str, float]:
    """Each command's shortest time, over two rounds and as many more as fit in `seconds`."""
    deadline = time.monotonic() + seconds
    rounds: list[dict[str, float]] = []
    while len(rounds) < 2 or time.monotonic() < deadline:
        rounds.append({name: seconds_of(command, stdin) for name, command in commands.items()})
    return {name: min(times[name] for times in rounds) for name in commands}


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:5.1f}x, target {target:g}x: {'met' if ratio >= target else 'SHORT'}"
