#!/usr/bin/env python3
"""Checks `cairn symbolize` against llvm-symbolizer 22, on 100,000 addresses in each file.

An answer is correct when its depth and every frame's normalised path, line, column and mangled name
are the reference's. Line 0 is an unknown place, whatever its file and column. The outermost name
may be DWARF's or that of any symbol that covers the address. Where several units claim an address,
any one unit's whole answer is right.
"""

import argparse
import bisect
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from support import CACHE, CAIRN, claims, corpora, symbolizers

COUNT = 100_000
TARGET = 0.9999


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.function or '??'} at {self.file or '??'}:{self.line}:{self.column}"


Answer = list[Frame]  # Innermost first, and never empty.


def frame(function: str | None, file: str | None, line: int | None, column: int | None) -> Frame:
    if not line:
        return Frame(function or "", "", 0, 0)
    return Frame(function or "", os.path.normpath(file or ""), line, column or 0)


def ask(command: list[str], addresses: Iterable[int]) -> str:
    questions = "".join(f"{address:#x}\n" for address in addresses)
    return subprocess.run(command, input=questions, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def ask_llvm(file: Path, addresses: Iterable[int]) -> str:
    # With no folder of debug files, it cannot swap a scratch copy for the installed original.
    return ask([symbolizers.LLVM, "--output-style=JSON", "--no-demangle", f"--obj={file}",
                f"--debug-file-directory={os.devnull}"], addresses)


def llvm_answers(output: str) -> dict[int, Answer]:
    return {int(reply["Address"], 16): [frame(it["FunctionName"], it["FileName"], it["Line"],
                                              it["Column"]) for it in reply["Symbol"]]
            for reply in map(json.loads, output.splitlines())}


def cairn_answers(file: Path, addresses: list[int]) -> dict[int, Answer]:
    output = ask([CAIRN, "symbolize", "--json", "-f", "-i", "-e", str(file)], addresses)
    return {int(reply["address"], 16): [frame(*map(it.get, Frame._fields))
                                        for it in reply["frames"] or [{}]]
            for reply in map(json.loads, output.splitlines())}


def outermost_names(corpus: corpora.Corpus, addresses: list[int]) -> dict[int, set[str]]:
    """The symbols that cover each address, and DWARF's name, which gimli does not replace."""
    names: dict[int, set[str]] = defaultdict(set)
    for symbol in corpus.symbols():
        first, last = (bisect.bisect_left(addresses, it) for it in (symbol.begin, symbol.end))
        for address in addresses[first:last]:
            names[address].add(symbol.name)
    output = ask([symbolizers.gimli(), "-a", "-f", "-i", "-e", str(corpus.file)], addresses)
    for reply in f"\n{output}".split("\n0x")[1:]:
        lines = reply.splitlines()
        names[int(lines[0], 16)].add(lines[-2])
    return names


def difference(ours: Answer, reference: Answer, outermost: set[str]) -> str | None:
    """The first thing that is wrong with `ours`, if anything is."""
    if len(ours) != len(reference):
        return "depth"
    if ours[-1].function in outermost:
        ours = [*ours[:-1], ours[-1]._replace(function=reference[-1].function)]
    return next((field for left, right in zip(ours, reference) for field in Frame._fields
                 if getattr(left, field) != getattr(right, field)), None)


def check(corpus: corpora.Corpus, seed: int, examples: int) -> bool:
    addresses = [int(line, 16) for line in corpus.addresses(COUNT, seed).read_text().split()]
    saved = corpora.cached(f"{corpus.folder}/llvm-{seed}.jsonl",
                           lambda path: path.write_text(ask_llvm(corpus.file, sorted(addresses))))
    reference = llvm_answers(saved.read_text())
    ours = cairn_answers(corpus.file, addresses)

    differing = sorted(address for address in reference if ours[address] != reference[address])
    names = outermost_names(corpus, differing)
    faults = {it: difference(ours[it], reference[it], names[it]) for it in differing}
    wrong = {address for address, fault in faults.items() if fault}
    unlike_reference = len(wrong)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        copy = Path(scratch) / "copy"
        for shared in claims.each_claimant(corpus.file, copy, wrong):
            others = llvm_answers(ask_llvm(copy, shared))
            wrong -= {it for it in shared if not difference(ours[it], others[it], names[it])}

    share = sum(address not in wrong for address in addresses) / COUNT
    print(f"{corpus.name:10} {share:8.3%} correct, target {TARGET:.2%}: "
          f"{'met' if share >= TARGET else 'SHORT'}; "
          f"{unlike_reference - len(wrong)} answered from another unit", flush=True)
    for fault, count in Counter(faults[address] for address in wrong).most_common():
        print(f"  {count} differ in {fault}")
        for address in [it for it in addresses if it in wrong and faults[it] == fault][:examples]:
            print(f"    {address:#x}")
            print(*(f"      cairn  {it}" for it in ours[address]), sep="\n")
            print(*(f"      llvm   {it}" for it in reference[address]), sep="\n")
    return share >= TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(corpora.FILES),
                        help=f"{', '.join(corpora.FILES)}, or the path of a file without dwz")
    parser.add_argument("--seed", type=int, default=1, help="another draw of addresses")
    parser.add_argument("--examples", type=int, default=2, help="of each kind of difference")
    arguments = parser.parse_args()
    met = [check(corpora.Corpus(name), arguments.seed, arguments.examples)
           for name in arguments.files]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
