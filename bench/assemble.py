#!/usr/bin/env python3
"""Times `cairn riscv` on sources of 10,000 and 100,000 lines, and on a macro that doubles."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from support import CAIRN, measure

SMALL, LARGE = 10_000, 100_000
PRELUDE = ".macro say(%text)\n.data\ns: .string %text\n.text\nla a0, s\n.end_macro\n"

# Line number `n` of each kind of source.
SHAPES: dict[str, Callable[[int], str]] = {
    "labels and branches": lambda n: f"line{n}: bnez zero, line{n}",
    "data": lambda n: f"{'' if n else '.data'}\nword{n}: .word word{n // 2}".lstrip(),
    "uses of a macro": lambda n: f'say("{n}")',
}
DOUBLING = ".macro m0\nnop\n.end_macro\n" + "".join(
    f".macro m{n + 1}\nm{n}\nm{n}\n.end_macro\n" for n in range(60)) + "m60\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        def saved(name: str, text: str) -> str:
            Path(scratch, name).write_text(text)
            return str(Path(scratch, name))

        for shape, line in SHAPES.items():
            small, large = measure.race({
                str(count): [CAIRN, "riscv", saved(f"{count}.s", PRELUDE + "nop\n" + "\n".join(
                    map(line, range(count))))] for count in (SMALL, LARGE)}, seconds=3).values()
            print(f"{shape:20} {1000 * small:5.0f} ms, {1000 * large:5.0f} ms: "
                  f"{large / small:.1f}x for {LARGE // SMALL}x the lines", flush=True)
        refusal = measure.race({"": ["sh", "-c", '"$0" riscv "$1" 2>&1 | grep "expands to more"',
                                     CAIRN, saved("doubling.s", DOUBLING)]})
        print(f"a macro that doubles 60 times is refused in {1000 * refusal['']:.0f} ms")


if __name__ == "__main__":
    main()
