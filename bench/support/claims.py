"""Makes llvm-symbolizer answer from each of the units that claim an address.

The linker keeps one copy of an inline function, and points every unit's description of it at that
copy. llvm-symbolizer picks among those units by .debug_aranges (DWARF 5, section 6.1.2), so a
scratch copy of the file with all other claims struck out makes it answer from the one left.
"""

import bisect
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from support.corpora import output_of

SET_HEADER_SIZE = 16  # Of 32-bit DWARF for a 64-bit machine, with its padding.
CLAIM = struct.Struct("<QQ")  # An address and a length.
STRUCK_OUT = CLAIM.pack(1, 0)  # Two zeros would end the set.


def claims_in(image: mmap.mmap, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The position in the file, the address and the length of each claim."""
    while start < end:
        next_set = start + 4 + struct.unpack_from("<I", image, start)[0]
        for position in range(start + SET_HEADER_SIZE, next_set - CLAIM.size, CLAIM.size):
            address, length = CLAIM.unpack_from(image, position)
            yield position, address, length
        start = next_set


def each_claimant(file: Path, copy: Path, pending: set[int]) -> Iterator[list[int]]:
    """Writes `copy`, again and again, and yields the addresses that it gives to a new unit.

    The caller takes an address out of `pending` when it needs no more answers for it.
    """
    table = r"\.debug_aranges\s+\w+\s+\w+\s+(\w+)\s+(\w+)"
    if not pending or not re.search(table, output_of("readelf", "-WS", file)):
        return
    output_of("objcopy", "--decompress-debug-sections", file, copy)
    start, size = (int(it, 16) for it in re.findall(table, output_of("readelf", "-WS", copy))[0])

    addresses = sorted(pending)
    claims: dict[int, list[tuple[int, bytes]]] = {address: [] for address in addresses}
    with copy.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as image:
        def write(position: int, claim: bytes) -> None:
            image[position:position + CLAIM.size] = claim

        for position, begin, length in claims_in(image, start, start + size):
            first, last = (bisect.bisect_left(addresses, it) for it in (begin, begin + length))
            for address in addresses[first:last]:
                claims[address].append((position, CLAIM.pack(begin, length)))
            write(position, STRUCK_OUT)

        shared = [address for address in addresses if len(claims[address]) > 1]
        while shared := [it for it in shared if it in pending and claims[it]]:
            chosen = dict(claims[address].pop() for address in shared)
            for position, claim in chosen.items():
                write(position, claim)
            yield shared
            for position in chosen:
                write(position, STRUCK_OUT)
