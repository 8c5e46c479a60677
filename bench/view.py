#!/usr/bin/env python3
"""Measures the page in Chromium: its size, the time to open it, and the time to reach a step.

Each time is given by the clock, and in brackets as processor time of the page's thread.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from support import CAIRN, measure
from support.stepped import PROGRAMS, STEPS, build, recording

TARGET_MEGABYTES = 10
TARGET_OPEN_MS = 1000
TARGET_STEP_MS = 1000 / 60
DRIVER = Path(__file__).parent.parent / "viewer/tests/speed.js"


def time_page(program: Path, steps: int) -> bool:
    page = program.with_suffix(".html")
    subprocess.run(recording(program, steps), check=True, stderr=subprocess.DEVNULL)
    making = measure.trial([CAIRN, "view", f"{program}.cairn", "-o", str(page)])
    assert making
    megabytes = page.stat().st_size / 1e6
    times: dict[str, float] = json.loads(subprocess.check_output(["node", DRIVER, page]))
    print(f"{program.name:10} {steps:9,} steps: {megabytes:4.1f} MB, "
          f"made in {making.seconds:.1f} s and {making.peak_megabytes:.0f} MB; "
          f"opens in {times['open']:.0f} ms ({times['openProcessor']:.0f}); "
          f"a step in {times['step']:.1f} ms ({times['stepProcessor']:.1f}), "
          f"19 of 20 within {times['slowStep']:.1f}", flush=True)
    return (megabytes < TARGET_MEGABYTES and times["open"] < TARGET_OPEN_MS
            and times["slowStep"] < TARGET_STEP_MS)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        programs = [build(Path(scratch), name) for name in PROGRAMS]
        are_met = [time_page(program, STEPS) for program in programs]
        print(f"targets of {TARGET_MEGABYTES} MB, {TARGET_OPEN_MS} ms and {TARGET_STEP_MS:.1f} ms:",
              "met" if all(are_met) else "SHORT")
        time_page(programs[0], 10 * STEPS)


if __name__ == "__main__":
    main()
