"""Builds RISC-V programs, and runs them under qemu-user and under Cairn."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import CAIRN

SOURCES = Path(__file__).parents[1] / "riscv"
FINISH = SOURCES / "finish.s"
GCC = "riscv64-linux-gnu-gcc"
COMPILERS = {"gcc": [GCC], "clang": ["clang", "--target=riscv64-linux-gnu"],
             "clang-19": ["clang-19", "--target=riscv64-linux-gnu"]}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]


@dataclass(frozen=True)
class Run:
    output: bytes
    report: dict[str, Any]

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.report["findings"])


def machine_flags(xlen: int, extensions: str = "imafd") -> list[str]:
    return [f"-march=rv{xlen}{extensions}", "-mabi=ilp32d" if xlen == 32 else "-mabi=lp64d"]


def output_of(*words: str | Path, folder: Path | None = None) -> bytes:
    done = subprocess.run(words, capture_output=True, cwd=folder, timeout=200, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, words))}: status {done.returncode}\n"
                           f"{done.stderr.decode(errors='replace')}")
    return done.stdout


def link_bare(program: Path, flags: list[str], *files: Path, entry: str = "main") -> Path:
    """Nothing sets gp, so the linker may not use it."""
    output_of(GCC, *flags, "-nostdlib", "-static", f"-Wl,-e,{entry},--no-relax",
              "-o", program, *files)
    return program


def under_qemu(xlen: int, program: Path) -> bytes:
    return output_of(f"qemu-riscv{xlen}", program, folder=program.parent)


def under_cairn(folder: Path, *words: str | Path) -> Run:
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    done = subprocess.run([CAIRN, "riscv", "--report", report, *words], capture_output=True,
                          cwd=folder, timeout=200, check=False)
    if not report.exists():
        raise RuntimeError(f"status {done.returncode}\n{done.stderr.decode(errors='replace')}")
    return Run(done.stdout, json.loads(report.read_text()))
