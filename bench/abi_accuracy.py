#!/usr/bin/env python3
"""Checks `cairn abi` against the code that compilers emit, on seeded random signatures.

Each function is compiled and run, natively or under qemu-user, with its arguments where Cairn says
that they go. That checks every argument's and result's bytes, the bytes popped, and the symbol.
The platform's own compiler must agree on all. With --second, clang's code is run too where that
is GCC; what then differs is a disagreement between the two compilers.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import CAIRN
from support.abi_runner import ANSWER, SEEN, SLOT, Job, Json, elf_from_pe, run_jobs
from support.abi_signatures import Batch

CLANG = "clang-19"  # Older ones get Microsoft's fastcall wrong.
DRIVER = Path(__file__).parent / "support/abi_driver.c"
BATCH_SIZE = 500

X86 = ["", "", "stdcall", "fastcall", "thiscall"]
REGPARM = ["regparm(1)", "regparm(2)", "regparm(3)", "stdcall, regparm(3)"]


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    gcc: str  # Empty where clang is the only compiler at hand.
    features: str
    attributes: tuple[str, ...] = ("",)
    abi: str = ""

    @property
    def machine(self) -> str:
        return self.triple.split("-")[0]

    @property
    def word(self) -> int:
        return 4 if self.machine in ("i686", "riscv32") else 8

    @property
    def flags(self) -> list[str]:
        if self.abi:
            return [f"-march=rv{8 * self.word}gc", f"-mabi={self.abi}", "-mno-relax"]
        if self.machine == "aarch64":
            return []
        # Debian's MinGW realigns the stack by default, and GCC 12 then fails to restore it. And
        # unless it optimises, clang takes a variadic function's vectors to be aligned.
        return ["-mavx", f"-m{8 * self.word}", "-mno-stack-arg-probe", "-mno-stackrealign",
                "-O1" if self.name == "msvc32" else "-O0"]

    @property
    def is_windows(self) -> bool:
        return "linux" not in self.triple


TARGETS = [
    Target("sysv64", "x86_64-linux-gnu", "gcc", "int128 quad v8f v2i v2f empty",
           ("", "", "", "", "", "", "ms_abi")),
    Target("linux32", "i686-linux-gnu", "gcc", "quad v8f mmx empty", (*X86, *REGPARM)),
    Target("mingw32", "i686-w64-mingw32", "i686-w64-mingw32-gcc", "v8f mmx empty mingw",
           (*X86, *REGPARM)),
    Target("mingw64", "x86_64-w64-mingw32", "x86_64-w64-mingw32-gcc", "int128 v8f v2i empty mingw",
           ("", "", "", "", "", "", "sysv_abi")),
    Target("msvc32", "i686-pc-windows-msvc", "", "v8f", (*X86, "vectorcall", "vectorcall")),
    Target("msvc64", "x86_64-pc-windows-msvc", "", "int128 v8f", ("", "vectorcall")),
    Target("aapcs64", "aarch64-linux-gnu", "aarch64-linux-gnu-gcc", "int128 v8f v2i v2f empty"),
    *(Target(abi, f"riscv{bits}-linux-gnu", "riscv64-linux-gnu-gcc", f"{wide} v2i v2f empty",
             abi=abi)
      for bits, stem, wide in [(32, "ilp32", ""), (64, "lp64", "int128")]
      for abi in (stem, stem + "f", stem + "d")),
]


def run(folder: Path, *words: object) -> str:
    done = subprocess.run([str(word) for word in words], cwd=folder, capture_output=True, text=True,
                          check=False)
    if done.returncode != 0:
        sys.exit(f"{words[0]} failed:\n{done.stderr[:3000]}")
    return done.stdout


def build(target: Target, compiler: str, batch: Batch, symbols: list[str],
          folder: Path) -> list[str]:
    """Returns the command that runs the program."""
    common = [*target.flags, "-c", "-w", "-fno-pic", "-fno-stack-protector"]
    clang = [CLANG, f"--target={target.triple}", *common]
    directive = ".long" if target.word == 4 else ".quad"
    (folder / "table.s").write_text(".data\n.p2align 3\n.globl functions\nfunctions:\n" + "".join(
        f'{directive} "{symbol}"\n' for symbol in symbols))
    if not (folder / "driver.o").exists():
        run(folder, *clang, "-O1", "-ffreestanding", DRIVER, "-o", "driver.o")
    run(folder, *clang, "table.s")
    language = ["-xc++", "-std=gnu++17", "-fno-exceptions"] if batch.is_cpp else ["-xc"]
    run(folder, *(clang if compiler == CLANG else [compiler, *common]), *language, "bodies.c")

    objects = ["driver.o", "table.o", "bodies.o"]
    if target.is_windows:
        run(folder, "lld-link", "-lldmingw", "-nodefaultlib", "-fixed", "-safeseh:no",
            "-base:0x400000", "-subsystem:console", "-entry:start", "-alternatename:_start=start",
            "-out:program.exe", *objects)
        (folder / "program").write_bytes(
            elf_from_pe((folder / "program.exe").read_bytes(), target.word))
        (folder / "program").chmod(0o755)
    else:
        run(folder, "ld.lld", "-e", "start", "-o", "program", *objects)
    return ["./program"] if "86" in target.machine else [f"qemu-{target.machine}", "./program"]


def disagreements(target: Target, compiler: str, batch: Batch, answers: list[Json],
                  folder: Path) -> dict[int, str]:
    symbols = [it["symbol"] for it in answers] + [f"mask_{it.name}" for it in batch.shapes]
    command = build(target, compiler, batch, symbols, folder)
    jobs = [Job(index, target.word, 0) for index in range(len(answers), len(symbols))]
    area, reports = run_jobs(command, jobs, folder)
    masks = {"void": b""}
    for shape, report in zip(batch.shapes, reports):
        assert report is not None, shape
        seen = report[SEEN - ANSWER:]
        masks[shape.name] = seen[:int.from_bytes(seen[SLOT:SLOT + 4], "little")]

    jobs = [Job(index, target.word, area) for index in range(len(answers))]
    for job, answer in zip(jobs, answers):
        job.lay_out(answer, batch.chance)
    found = {}
    for job, report in zip(jobs, run_jobs(command, jobs, folder)[1]):
        wanted = [masks[shape.name] for shape in batch.functions[job.index].shapes]
        if what := job.disagreement(answers[job.index], wanted, report) if report else "a crash":
            found[job.index] = what
    return found


def describe(batch: Batch, index: int, answer: Json, what: str) -> str:
    """The function, the types that it names, and Cairn's answer."""
    function = batch.functions[index]
    names = [shape.name for shape in function.shapes]
    if what.startswith("parameter"):
        names = names[:int(what.split()[1])] + names[-1:]
    lines = [f"{what}, in {'C++' if batch.is_cpp else 'C'}: {function.declaration}"]
    for name in names:  # It grows as it is read.
        line = re.search(rf"^typedef (\w+ {name} .*) {name};$", batch.declarations, re.MULTILINE)
        if line and line[1] not in lines:
            lines.append(line[1])
            names += re.findall(r"S\d+", line[1].split(" ", 2)[2])
    places = [it["type"] + ":" + "*" * it["indirect"] + ",".join(it["locations"])
              for it in answer["parameters"] + [answer["result"]]]
    return "\n    ".join([*lines, "cairn: " + " ".join(places)])


def sweep(target: Target, options: argparse.Namespace, folder: Path) -> bool:
    first = target.gcc or CLANG
    compilers = [first] + [CLANG] * (options.second and first != CLANG)
    found: dict[str, list[str]] = {compiler: [] for compiler in compilers}
    size = min(BATCH_SIZE, (options.count + 1) // 2)
    for number, start in enumerate(range(0, options.count, size)):
        chance = random.Random(f"{options.seed} {target.name} {number}")
        batch = Batch(chance, number % 2 == 1, set(target.features.split()), [*target.attributes])
        batch.generate(min(size, options.count - start))
        (folder / "declarations.h").write_text(batch.declarations)
        (folder / "bodies.c").write_text(batch.bodies)
        answers = json.loads(run(
            folder, CAIRN, "abi", "--json", "--target", target.triple, "--header", "declarations.h",
            "-x", "c++" if batch.is_cpp else "c", *(["--abi", target.abi] if target.abi else []),
            "--varargs", ", ".join(shape.name for shape in batch.variadic)))["functions"]
        answers = [it for it in answers if re.search(r"\bf\d+$", it["name"])]
        assert len(answers) == len(batch.functions)
        for compiler in compilers:
            for index, what in disagreements(target, compiler, batch, answers, folder).items():
                found[compiler].append(describe(batch, index, answers[index], what))

    counts = [f"{options.count - len(found[it])} agree with {it}" for it in compilers]
    print(f"{target.name}: of {options.count} signatures, {', '.join(counts)}", flush=True)
    for compiler in compilers:
        for example in sorted(found[compiler], key=len)[:options.show]:
            print(f"  {compiler} differs on {example}")
    return not found[first]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(it.name for it in TARGETS))
    parser.add_argument("--count", type=int, default=10_000, help="signatures for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=3, help="disagreements for each compiler")
    parser.add_argument("--second", action="store_true", help="also run clang's code")
    options = parser.parse_args()
    chosen = [it for it in TARGETS if it.name in options.names or not options.names]
    if len(chosen) < len(set(options.names)):
        parser.error("no such target")
    agrees = True
    for target in chosen:
        with tempfile.TemporaryDirectory() as folder:
            agrees &= sweep(target, options, Path(folder))
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
