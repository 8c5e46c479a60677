#!/usr/bin/env python3
"""Builds tests/project/consumer by every route, static and shared, with each compiler and library.

Each build makes a C program, and C++ programs with a shared runtime, with a static one, and (from
the static library) with -static. Each must print a right trace, throw site and crash report.
"""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import CACHE
from support.corpora import cached, output_of, unpacked
from support.library import ROOT

CONSUMER = ROOT / "tests/project/consumer"
WORK = CACHE / "consumers"
# The other routes use the sources that FetchContent clones, so that ccache serves them all.
SOURCES = WORK / "fetched/cairn-src"
ROUTES = ["FetchContent", "add_subdirectory", "find_package", "pkg-config"]


def libcxx(version: int) -> dict[str, str]:
    """Flags for a libc++ that is unpacked, as installing one removes libunwind-dev."""
    def merge(folder: Path) -> None:
        for package in ("libc++-{}-dev libc++abi-{}-dev libc++1-{} libc++abi1-{} libunwind-{} "
                        "libunwind-{}-dev").split():
            shutil.copytree(unpacked(package.format(version)) / f"usr/lib/llvm-{version}", folder,
                            symlinks=True, dirs_exist_ok=True)

    home = cached(f"peers/libc++-{version}", merge)
    return {"CC": f"clang-{version}", "CXX": f"clang++-{version}",
            "CXXFLAGS": f"-std=c++20 -stdlib=libc++ -nostdinc++ -isystem {home}/include/c++/v1 "
                        "-Wno-unused-command-line-argument",
            "LDFLAGS": f"-L{home}/lib", "LD_LIBRARY_PATH": f"{home}/lib"}


def build(route: str, shared: str, folder: Path, settings: dict[str, str]) -> None:
    def run(*command: str | Path) -> None:
        subprocess.run(command, env=os.environ | settings | {"CCACHE_BASEDIR": str(WORK)},
                       check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def cmake(source: Path, into: Path, *options: str) -> None:
        run("cmake", "-G", "Ninja", "-S", source, "-B", into, f"-DBUILD_SHARED_LIBS={shared}",
            "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", *options)
        run("cmake", "--build", into)

    prefix = folder.parent / "prefix"
    if route in ("find_package", "pkg-config") and not prefix.exists():
        cmake(SOURCES, folder.parent / "cairn", "-DCAIRN_COMMAND=OFF", "-DBUILD_TESTING=OFF")
        run("cmake", "--install", folder.parent / "cairn", "--prefix", prefix)
    if route == "pkg-config":
        run(CONSUMER / "pkg-config.sh", prefix, folder)
    elif route == "FetchContent":
        shutil.rmtree(SOURCES.parent, ignore_errors=True)
        cmake(CONSUMER, folder, f"-DROUTE={route}", f"-DCAIRN={WORK}/cairn",
              f"-DFETCHCONTENT_BASE_DIR={SOURCES.parent}")
    else:
        cmake(CONSUMER, folder, f"-DROUTE={route}", f"-DCAIRN={SOURCES}",
              f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CONSUMER / "check.sh", folder)


def main() -> int:
    toolchains = {"g++": {"CC": "gcc", "CXX": "g++"}, "clang++": {"CC": "clang", "CXX": "clang++"},
                  "libc++-14": libcxx(14), "libc++-19": libcxx(19)}
    shutil.rmtree(WORK, ignore_errors=True)
    output_of("git", "clone", ROOT, WORK / "cairn")
    output_of("git", "-C", WORK / "cairn", "checkout", "-B", "main")
    status = 0
    for name, shared, route in itertools.product(sys.argv[1:] or toolchains, ["OFF", "ON"], ROUTES):
        print(f"{name:12}{'shared' if shared == 'ON' else 'static':8}{route:18}", end="",
              flush=True)
        try:
            build(route, shared, WORK / f"{name}-{shared}" / route, toolchains[name])
            print("right")
        except subprocess.CalledProcessError as failure:
            print("FAILED\n" + failure.stdout[-3000:])
            status = 1
    shutil.rmtree(WORK)
    return status


if __name__ == "__main__":
    sys.exit(main())
