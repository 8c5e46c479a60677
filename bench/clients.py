#!/usr/bin/env python3
"""Runs real clients, unchanged, through the drop-ins and through the tools that they replace.

pprof is Google's, from PATH; Go's own `go tool pprof` reads files itself and runs no symbolizer.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from support import DROP_INS, corpora, measure, symbolizers

WORK = "import json, re\nfor n in range(20000): re.sub('a+', 'b', json.dumps(sorted({'a': n})))"
OVERRUN = """#include <map>
#include <string>
#include <vector>
int main(int count, char**) {
  std::map<std::string, std::vector<int>> table{{"a", {1}}};
  const int* first = table["a"].data();
  table.clear();
  return first[count - 1];
}
"""


def comparable(line: str) -> str:
    """Without what the tools are free to spell differently."""
    line = re.sub(r"\(/\S+\+0x\w+\) \(BuildId: \w+\)", "??:?", line)  # An unknown line.
    # glibc's functions have several names, and perf calls any but its own choice inlined.
    line = re.sub(r"\S+ ((?:malloc|libc-start|\S+64|\S+-erms)\.[cS]:\d+).*", r"\1", line)
    line = re.sub(r"# \(Tip: .*", "", line)  # perf picks one at random.
    return re.sub(r"> (?=>)", ">", line)


def compare(label: str, command: list[str], peers: Path, reference: Path) -> bool:
    """`command` finds its tool in the folder TOOLS."""
    def through(folder: Path) -> list[str]:
        return ["env", f"PATH={folder}:{os.environ['PATH']}",
                *(word.replace("TOOLS", str(folder)) for word in command)]

    found, expected = (set(map(comparable, corpora.output_of(*through(it)).splitlines()))
                       for it in (DROP_INS, reference))
    times = measure.race({"cairn": through(DROP_INS), "peer": through(peers)})
    print(f"{label:22} cairn {1000 * times['cairn']:7.1f} ms, peer {1000 * times['peer']:7.1f} ms,"
          f" {times['peer'] / times['cairn']:4.1f}x;"
          f" {len(found & expected)} of {len(expected)} lines as with LLVM", flush=True)
    for line in sorted(found ^ expected)[:10]:
        print("   ", "cairn" if line in found else "LLVM ", line[:160])
    return len(found & expected) >= 0.99 * len(expected) > 0


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        peers, reference = Path(scratch, "peers"), Path(scratch, "reference")
        for folder in (peers, reference):
            folder.mkdir()
            (folder / "llvm-symbolizer").symlink_to(shutil.which(symbolizers.LLVM) or "")
        (peers / "addr2line").symlink_to("/usr/bin/addr2line")
        # LLVM's answer to the all-ones sentinel is not the one that callers wait for.
        (reference / "addr2line").write_text(
            '#!/bin/sh\nsed -u "s/^0xffffffffffffffff$/0/" | llvm-addr2line-22 "$@"\n')
        (reference / "addr2line").chmod(0o755)
        python = corpora.Corpus("python")
        results = []

        corpora.output_of("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock:u",
                          "-F", "4000", "--call-graph", "dwarf,512", python.file, "-S", "-c", WORK)
        for label, words in {"perf, lines": ["-g", "none", "--no-children", "--sort", "srcline"],
                             "perf, inlines": ["--inline", "-g", "flat,0,address"]}.items():
            results.append(compare(label, ["perf", "report", "-i", "perf.data", "--stdio",
                                           "-d", python.file.name, *words], peers, reference))

        Path("p.cpp").write_text(OVERRUN)
        corpora.output_of("clang++", "-g", "-O1", "-fsanitize=address", "p.cpp", "-o", "p")
        for tool in ("llvm-symbolizer", "addr2line"):
            report = f"ASAN_SYMBOLIZER_PATH=TOOLS/{tool} setarch -R ./p 2>&1 | grep '  #'"
            results.append(compare(f"ASan, {tool}", ["sh", "-c", report], peers, reference))

        if shutil.which("pprof"):
            addresses = python.addresses(20_000).read_text().split()
            Path("heap").write_text(
                "heap profile: 1: 1 [1: 1] @ heapprofile\n"
                + "".join(f"1: 8 [1: 8] @ {' '.join(addresses[at:at + 10])}\n"
                          for at in range(0, len(addresses), 10))
                + f"\nMAPPED_LIBRARIES:\n00400000-00b00000 r-xp 00000000 00:00 1 {python.file}\n")
            results.append(compare("pprof", ["pprof", "-tools=TOOLS", "-traces", "-lines",
                                             str(python.file), "heap"], peers, reference))
        else:
            print("pprof is not on PATH")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
