#!/usr/bin/env python3
"""Holds `cairn riscv` to qemu-user, and its checker to correct programs and to their mutants."""

import argparse
import itertools
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from support.riscv_mutants import verdicts
from support.riscv_random import Writer
from support.riscv_sources import random_assembly, random_c
from support.riscv_tools import (COMPILERS, FINISH, LEVELS, SOURCES, link_bare, machine_flags,
                                 output_of, under_cairn, under_qemu)

CORRECT = SOURCES / "correct"
Words = list[str | Path]


def machine(seeds: range, folder: Path) -> bool:
    """Each program runs as assembly and as an executable, checked and not."""
    source = folder / "random.s"
    instructions = wrong = 0
    for seed, xlen, kind in itertools.product(seeds, (32, 64), ("mixture", "floats")):
        writer = Writer(seed * 100 + xlen, xlen)
        source.write_text(writer.mixture(120) if kind == "mixture" else writer.float_sweep(400))
        program = link_bare(folder / "random", machine_flags(xlen, "imafdc"), source)
        expected = under_qemu(xlen, program)
        forms: list[Words] = [[program], ["--dialect", "gnu", *["--rv64"] * (xlen == 64), source]]
        modes: list[Words] = [[], ["--no-check"]]
        for form, mode in itertools.product(forms, modes):
            run = under_cairn(folder, *mode, *form)
            if run.output != expected:
                wrong += 1
                at = next((at for at, (a, b) in enumerate(zip(run.output, expected)) if a != b), -1)
                print(f"seed {seed}, RV{xlen} {kind}, {form[-1]} {mode}: differs at byte {at}")
        instructions += run.report["instructions"]
    print(f"{4 * len(seeds)} random programs, {instructions:,} instructions: "
          f"{wrong} runs differ from qemu")
    return wrong == 0


def is_silent(label: str, expected: bytes, folder: Path, words: Words) -> bool:
    run = under_cairn(folder, "--rule", "alignment", *words)
    faults = [f"{it['rule']} at {it['line'] or it['address']}: {it['message']}"
              for it in run.findings]
    if run.output != expected or run.report["status"] != 0:
        faults.append(f"it differs from qemu: {run.report.get('stop', {}).get('message')}")
    for fault in faults:
        print(f"{label}, {Path(words[0]).name}: {fault}")
    return not faults


def builds(seed: int) -> list[tuple[str, str]]:
    """Every level, with the compilers taking turns, so that three seeds try every pair."""
    return [(list(COMPILERS)[(seed + at) % len(COMPILERS)], level)
            for at, level in enumerate(LEVELS)]


def compiled(compiler: str, flags: list[str], source: str, folder: Path) -> Path:
    (folder / "program.c").write_text(source)
    # GNU's assembler does not know clang's .addrsig.
    plain = [] if compiler == "gcc" else ["-fno-addrsig"]
    output_of(*COMPILERS[compiler], *flags, *plain, "-w", "-S", "program.c", folder=folder)
    return folder / "program.s"


def bare_results(seed: int, folder: Path) -> Iterator[bool]:
    sources = {f"seed {seed}": random_c(seed)}
    if seed < 2 * len(COMPILERS):
        sources["freestanding.c"] = (CORRECT / "freestanding.c").read_text()
    xlen = 64 if seed % 2 else 32
    flags = machine_flags(xlen, "imafdc" if seed % 4 > 1 else "imafd")
    for (name, source), (compiler, level) in itertools.product(sources.items(), builds(seed)):
        assembly = compiled(compiler, [*flags, level, *["-fno-pic"] * (seed % 5 < 3)],
                            source, folder)
        output_of(*COMPILERS[compiler], *flags, "-c", assembly, folder=folder)
        program = link_bare(folder / "program", flags, folder / "program.o", FINISH,
                            SOURCES / "memory.c")
        expected = under_qemu(xlen, program)
        forms: list[Words] = [[assembly, FINISH], [program]]
        for words in forms:
            yield is_silent(f"{name}, RV{xlen}, {compiler} {level}", expected, folder, words)


def compilers(seeds: range, folder: Path) -> bool:
    results = [result for seed in seeds for result in bare_results(seed, folder)]
    print(f"{len(results)} compiled programs, half as assembly: {results.count(False)} not silent")
    return all(results)


def libraries(seeds: range, folder: Path) -> bool:
    results = []
    for seed in seeds[:len(COMPILERS)]:
        jobs = [("hosted.c", *build) for build in builds(seed)]
        for name, compiler, level in [*jobs, ("exceptions.cpp", *builds(seed)[seed % len(LEVELS)])]:
            flags = ["-std=c++17"] if name.endswith(".cpp") else []
            output_of(*COMPILERS[compiler], level, *flags, *["-msave-restore"] * (level == "-Os"),
                      "-static", "-o", folder / "program", CORRECT / name, "-lstdc++", "-lm")
            expected = under_qemu(64, folder / "program")
            label = f"{name}, {compiler} {level}"
            results.append(is_silent(label, expected, folder, [folder / "program"]))
    print(f"{len(results)} programs with the C or C++ library: {results.count(False)} not silent")
    return all(results)


def mutants(seeds: range, folder: Path) -> bool:
    counts: Counter[tuple[str, str]] = Counter()
    for seed in seeds:
        compiler, level = builds(seed)[seed % len(LEVELS)]
        flags = [*machine_flags(32), level, "-fno-pic"]
        programs = [("assembly", f"seed {it}", random_assembly(it), 1)
                    for it in (2 * seed, 2 * seed + 1)]
        programs.append(("compiled", f"seed {seed}, {compiler} {level}",
                         compiled(compiler, flags, random_c(seed, 5), folder).read_text(), 5))
        for kind, name, source, every in programs:
            for it in verdicts(source, folder, every):
                outcome = "named" if it.wanted & it.found else "missed" if it.wanted else "harmless"
                counts[kind, outcome] += 1
                if outcome == "missed":
                    print(f"{kind}, {name}, line {it.line} ({it.text}): "
                          f"wanted {sorted(it.wanted)}, "
                          f"found {sorted(name for name in it.found if ' ' in name)}")
    shares = []
    for kind in ("assembly", "compiled"):
        named, broken = counts[kind, "named"], counts[kind, "named"] + counts[kind, "missed"]
        shares.append(named / broken)
        print(f"{kind} mutants: the right rule for {named} of {broken}, {named / broken:.1%}, "
              f"target 99%; {counts[kind, 'harmless']} more were harmless")
    return min(shares) >= 0.99


def main() -> int:
    parts = {part.__name__: part for part in (machine, compilers, libraries, mutants)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=list(parts), action="append", help="default: all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=6, help="how many")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    with tempfile.TemporaryDirectory() as folder:
        results = [parts[name](seeds, Path(folder)) for name in options.part or parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
