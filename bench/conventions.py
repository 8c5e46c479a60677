#!/usr/bin/env python3
"""Times `cairn conventions` on whole stripped files, against `objdump -d` printing them."""

import argparse
import tempfile
from pathlib import Path

from support import CAIRN, measure
from support.corpora import output_of

LARGE = 20e6


def library(compiler: str, name: str) -> Path:
    return Path(output_of(compiler, f"-print-file-name={name}").strip())


def compare(file: Path, copy: Path) -> None:
    output_of("strip", file, "-o", copy)
    size = copy.stat().st_size
    commands = {"cairn": [CAIRN, "conventions", str(copy)], "objdump": ["objdump", "-d", str(copy)]}
    trial = measure.trial(commands["cairn"])
    assert trial is not None
    times = (measure.race(commands, seconds=3) if size < LARGE
             else {"cairn": trial.seconds, "objdump": measure.seconds_of(commands["objdump"])})
    print(f"{file.name:18} {size / 1e6:6.1f} MB: cairn {times['cairn']:6.3f} s in",
          f"{trial.peak_megabytes:4.0f} MB, objdump {times['objdump']:6.3f} s",
          measure.verdict(times["objdump"] / times["cairn"], 1), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    files = parser.parse_args().files or [
        library("i686-w64-mingw32-gcc", "libstdc++-6.dll"),
        library("x86_64-w64-mingw32-gcc", "libgcc_s_seh-1.dll"),
        library("gcc", "libc.so.6"),
        Path(output_of("llvm-config", "--libdir").strip(), "libLLVM.so")]
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            compare(file, Path(folder, "copy"))


if __name__ == "__main__":
    main()
