"""Real files with debug information, from Debian's packages, and addresses in them."""

import hashlib
import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import CACHE


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The file or folder `name` in the cache. `make` creates it, and it appears only when whole."""
    path = CACHE / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch) / path.name)
            (Path(scratch) / path.name).rename(path)
    return path


def unpacked(package: str) -> Path:
    """The files of a package that is too large, or too intrusive, to install."""
    def unpack(folder: Path) -> None:
        print(f"downloading {package}", file=sys.stderr)
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder.parent, check=True)
        output_of("dpkg-deb", "--extract", next(folder.parent.glob("*.deb")), folder)

    return cached(f"unpacked/{package}", unpack)


def libc() -> Path:
    notes = output_of("readelf", "--notes", "/lib/x86_64-linux-gnu/libc.so.6")
    build_id = re.findall(r"Build ID: (\w+)", notes)[0]
    return Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")


def vmlinux() -> Path:
    dependencies = output_of("apt-cache", "depends", "linux-image-cloud-amd64-dbg")
    package = re.findall(r"Depends: (\S+)", dependencies)[0]
    return next(unpacked(package).glob("usr/lib/debug/boot/vmlinux-*"))


def ceph_osd() -> Path:
    # The package names its files by build ID alone. The daemon's is by far the largest.
    return max(unpacked("ceph-osd-dbg").rglob("*.debug"), key=lambda file: file.stat().st_size)


def zstd() -> Path:
    return cached("repacked/zstd", lambda path: output_of(
        "objcopy", "--compress-debug-sections=zstd", FILES["python"](), path))


def dwz() -> Path:
    def share(folder: Path) -> None:
        folder.mkdir()
        copies = [shutil.copy(FILES["libstdc++"](), folder / name) for name in ("one", "two")]
        output_of("dwz", "--relative", "--multifile", folder / "shared", *copies)

    return cached("repacked/dwz", share) / "one"


def split() -> Path:
    """GoogleTest and GoogleMock, which Debian ships as source, with their DWARF in a package."""
    def build(folder: Path) -> None:
        print("building GoogleTest with split DWARF", file=sys.stderr)
        folder.mkdir()
        parts = [Path("/usr/src/googletest") / name for name in ("googletest", "googlemock")]
        sources = [it for part in parts for it in part.glob("src/*.cc")
                   if not it.stem.endswith(("-all", "_main"))]
        subprocess.run(["g++", "-O2", "-gdwarf-4", "-gsplit-dwarf", "-fPIC", "-c", *sources,
                        *(f"-I{part}" for part in parts)], cwd=folder, check=True)
        output_of("g++", "-shared", *folder.glob("*.o"), "-o", folder / "library")
        output_of("dwp", *folder.glob("*.dwo"), "-o", folder / "library.dwp")

    return cached("repacked/split", build) / "library"


FILES: dict[str, Callable[[], Path]] = {
    "libc": libc,
    "libstdc++": lambda: Path("/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6"),
    "python": lambda: Path("/usr/bin/python3.11d"),
    "vmlinux": vmlinux,
    "ceph-osd": ceph_osd,
    "zstd": zstd,
    "dwz": dwz,
    "split": split,
}


@dataclass(frozen=True)
class Symbol:
    begin: int
    end: int
    name: str
    is_function: bool


class Corpus:
    def __init__(self, name: str) -> None:
        """`name` is a key of FILES, or the path of any ELF file."""
        self.name = Path(name).name
        self.file = FILES[name]() if name in FILES else Path(name)
        status = self.file.stat()
        version = f"{self.file.resolve()} {status.st_size} {status.st_mtime}"
        self.folder = f"corpora/{self.name}-{hashlib.sha256(version.encode()).hexdigest()[:8]}"

    def symbols(self) -> list[Symbol]:
        rows = (line.split() for line in output_of("readelf", "-Ws", self.file).splitlines())
        return [Symbol(begin=int(row[1], 16), end=int(row[1], 16) + int(row[2], 0),
                       name=row[7].split("@")[0], is_function=row[3] in ("FUNC", "IFUNC"))
                for row in rows if len(row) >= 8 and row[6].isdigit()]

    def addresses(self, count: int, seed: int = 1) -> Path:
        """A file of addresses, one a line, drawn evenly over the bytes of all functions."""
        def draw(path: Path) -> None:
            extents = sorted({(it.begin, it.end) for it in self.symbols() if it.is_function})
            sizes = list(itertools.accumulate(end - begin for begin, end in extents))
            chance = random.Random(f"{count} {seed}")
            chosen = chance.choices(extents, cum_weights=sizes, k=count)
            path.write_text("".join(f"{chance.randrange(*extent):#x}\n" for extent in chosen))

        return cached(f"{self.folder}/{count}-{seed}.txt", draw)
