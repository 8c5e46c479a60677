"""The symbolizers that Cairn is compared with."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.corpora import cached

LLVM = "llvm-symbolizer-22"
CRATES = Path("/usr/share/cargo/registry")

# No `edition`: the example is written in Rust 2015.
GIMLI_MANIFEST = """
[package]
name = "gimli-addr2line"
version = "0.0.0"

[dependencies]
addr2line = "*"
clap = "3"
fallible-iterator = "*"
gimli = "*"
memmap2 = "*"
object = "*"
typed-arena = "*"
"""


def gimli() -> str:
    """gimli's addr2line, which Debian ships only as an example in librust-addr2line-dev."""
    def build(program: Path) -> None:
        print("building gimli's addr2line", file=sys.stderr)
        crate = program.parent / "crate"
        (crate / "src").mkdir(parents=True)
        (crate / "Cargo.toml").write_text(GIMLI_MANIFEST)
        shutil.copy(next(CRATES.glob("addr2line-*/examples/addr2line.rs")), crate / "src/main.rs")
        debians_rust = {"PATH": "/usr/bin:/bin", "CARGO_HOME": str(crate)}
        subprocess.run(["cargo", "build", "--quiet", "--release", "--offline",
                        "--config", "source.crates-io.replace-with='debian'",
                        "--config", f"source.debian.directory='{CRATES}'"],
                       cwd=crate, env=debians_rust, check=True)
        (crate / "target/release/gimli-addr2line").rename(program)

    return str(cached("peers/gimli-addr2line", build))
