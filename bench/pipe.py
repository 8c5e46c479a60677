#!/usr/bin/env python3
"""Times llvm-symbolizer's protocol when each request waits for the last reply, and watches a long
session's memory.
"""

import os
import random
import shutil
import tempfile
from pathlib import Path

from support import DROP_INS, corpora, measure, symbolizers

CLIENT = str(Path(os.environ.get("CAIRN_BUILD", DROP_INS.parents[1])) / "bench/pipe_client")
TARGETS = {32: 2, 20_000: 3}


def compare(corpus: corpora.Corpus, count: int) -> None:
    file = str(corpus.file)
    # addr2line writes each reply at once, so it needs no sentinel here.
    gnu = ["-f", "-i", "-C", "-e", file]
    commands: dict[str, measure.Command] = {
        "cairn": [CLIENT, "\n\n", str(DROP_INS / "llvm-symbolizer"), "-e", file],
        "llvm": [CLIENT, "\n\n", symbolizers.LLVM, "-e", file],
        "GNU": [CLIENT, "\n", "addr2line", *gnu],
        "cat": [CLIENT, "\n", "cat"],  # What the round trips alone cost.
    }
    times = measure.race(commands, corpus.addresses(count))
    ours, floor = times.pop("cairn"), times.pop("cat")
    peer = min(times, key=times.__getitem__)
    print(f"{corpus.name:10} {count:7,} cairn {1000 * ours:7.1f} ms, {peer:>5} "
          f"{1000 * times[peer]:7.1f} ms", measure.verdict(times[peer] / ours, TARGETS[count]),
          f"(cat {1000 * floor:.1f} ms)", flush=True)


def long_session() -> None:
    corpus = corpora.Corpus("python")
    addresses = corpus.addresses(100_000).read_text().split()
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(corpus.file, folder / "0")
        for number in range(1, 100):
            (folder / str(number)).hardlink_to(folder / "0")
        for count in (1_000_000, 3_000_000):
            (folder / "requests").write_text("".join(
                f"{folder}/{chance.randrange(100)} {chance.choice(addresses)}\n"
                for _ in range(count)))
            trial = measure.trial([str(DROP_INS / "llvm-symbolizer")], folder / "requests")
            assert trial is not None
            print(f"{count:,} requests about 100 files: {trial.seconds:.1f} s, "
                  f"{trial.peak_megabytes:.0f} MB with their mapped pages", flush=True)


def main() -> None:
    for name in ("libc", "libstdc++", "python", "zstd"):
        for count in TARGETS:
            compare(corpora.Corpus(name), count)
    long_session()


if __name__ == "__main__":
    main()
