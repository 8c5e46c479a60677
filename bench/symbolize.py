#!/usr/bin/env python3
"""Times `cairn symbolize` against the fastest of four peers, as a new process each time.

What a few addresses cost depends on where they lie in the file, so those rows are the mean of
several draws. The fastest peer is the one with the lowest mean.
"""

import argparse
import statistics
from pathlib import Path

from support import CAIRN, corpora, measure, symbolizers

MANY = 100_000
TARGETS = {1: 2, 32: 2, MANY: 3}
DRAWS = {1: 5, 32: 2, MANY: 1}

# Where only some peers can read a file.
READERS = {"zstd": {"llvm", "GNU"}, "dwz": {"eu", "GNU"}, "split": {"llvm"}}


def commands_for(corpus: corpora.Corpus) -> dict[str, measure.Command]:
    tools = {"cairn": [CAIRN, "symbolize"], "llvm": [symbolizers.LLVM],
             "gimli": [symbolizers.gimli()], "GNU": ["addr2line"], "eu": ["eu-addr2line"]}
    return {name: [*tool, "-a", "-f", "-i", "-C", "-e", str(corpus.file)]
            for name, tool in tools.items()
            if name == "cairn" or name in READERS.get(corpus.name, tools)}


def heat(commands: dict[str, measure.Command], addresses: Path) -> dict[str, measure.Trial]:
    """One run of each, to fill the page cache and drop the peers that are far behind."""
    trials: dict[str, measure.Trial] = {}
    for name, command in commands.items():
        peers = [trial.seconds for peer, trial in trials.items() if peer != "cairn"]
        trial = measure.trial(command, addresses, limit=2 * min(peers) + 0.2 if peers else 0)
        if trial is not None:
            trials[name] = trial
    return trials


def compare(corpus: corpora.Corpus, count: int) -> None:
    commands = commands_for(corpus)
    draws = [corpus.addresses(count, seed + 1) for seed in range(DRAWS[count])]
    trials = heat(commands, draws[0])
    races = [measure.race({name: commands[name] for name in trials}, draw) for draw in draws]
    times = {name: 1000 * statistics.mean(race[name] for race in races) for name in trials}

    ours = times.pop("cairn")
    peer = min(times, key=times.__getitem__)
    row = (f"{corpus.name:10} {count:7,} cairn {ours:7.1f} ms, {peer:>5} {times[peer]:7.1f} ms "
           + measure.verdict(times[peer] / ours, TARGETS[count]))
    if count == MANY and "llvm" in trials:
        memory, limit = trials["cairn"].peak_megabytes, trials["llvm"].peak_megabytes
        row += f"; {memory:.0f} MB, llvm {limit:.0f} MB: {'met' if memory <= limit else 'OVER'}"
    print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(corpora.FILES),
                        help=f"{', '.join(corpora.FILES)}, or a path")
    parser.add_argument("--count", type=int, choices=TARGETS, action="append")
    arguments = parser.parse_args()
    for name in arguments.files:
        for count in arguments.count or TARGETS:
            compare(corpora.Corpus(name), count)


if __name__ == "__main__":
    main()
