"""Builds small programs against the library, as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.corpora import cached, output_of

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CAIRN_BUILD") or ROOT / "build/release")
PROGRAMS = ROOT / "tests/runtime/programs"


def install(build: Path, prefix: Path) -> list[str]:
    """Installs the library of a build, and returns the flags that pkg-config gives for it."""
    output_of("cmake", "--build", build, "--target", "cairn", "cairn_preload")
    output_of("cmake", "--install", build, "--prefix", prefix)
    return output_of("pkg-config", "--cflags", "--libs", next(prefix.rglob("cairn.pc"))).split()


def build_library(folder: Path, *options: str) -> Path:
    """Configures a build of the library alone, and returns its folder."""
    output_of("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DCAIRN_COMMAND=OFF",
              "-DBUILD_TESTING=OFF", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", *options)
    return folder


def cpptrace() -> list[str]:
    """The flags that link cpptrace. Debian lacks it, so it comes from conda-forge."""
    def fetch(folder: Path) -> None:
        print("installing cpptrace", file=sys.stderr)
        output_of("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "cpptrace=1.0.4")

    if not shutil.which("micromamba"):
        print("cpptrace is left out, as installing it takes micromamba", file=sys.stderr)
        return []
    home = cached("peers/cpptrace", fetch)
    # It brings a newer C++ runtime, which it finds at run time.
    return ["-DCPPTRACE", f"-I{home}/include", f"{home}/lib/libcpptrace.so",
            f"-Wl,-rpath,{home}/lib,--allow-shlib-undefined"]


def compile_to(program: Path, *words: str | Path) -> Path:
    subprocess.run(["g++", "-std=c++17", "-O2", "-g", *words, "-o", program], check=True)
    return program
