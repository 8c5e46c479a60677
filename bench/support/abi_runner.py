"""Puts arguments where `cairn abi` says that they go, and asks compiled code what it received.

Everything that Cairn does not name holds a byte that no argument has, so a callee that looks
anywhere else reports the wrong value, or crashes. abi_driver.c has the same layout.
"""

import math
import random
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STACK, COPIES, PATTERN, INTEGERS, FLOATS, MMX, INDEX = (
    0x8000, 0x9000, 0xA000, 0xA200, 0xA280, 0xA380, 0xA3A0)
ANSWER, FLOATS_OUT, X87_OUT, RESULT, SEEN, END = 0xA400, 0xA420, 0xA4A0, 0xA700, 0xA800, 0xB600
SLOT = 256  # No type is larger.
DECOY = 0x11

# As any kind of float these make an ordinary number, which no load or store changes.
VALUE_BYTES = bytes(0x81 + index % 0x3D for index in range(256))

X86_NUMBERS = {"ax": 0, "cx": 1, "dx": 2, "si": 6, "di": 7, "8": 8, "9": 9}

Json = dict[str, Any]


def is_float_register(name: str) -> bool:
    return name[1:3] == "mm" or name.startswith(("fa", "v"))


def elf_from_pe(image: bytes, word: int) -> bytes:
    """The same sections at the same addresses, as the one segment of a Linux program."""
    header = struct.unpack_from("<I", image, 0x3C)[0]
    count, optional_size = struct.unpack_from("<H12xH", image, header + 6)
    entry, size = (struct.unpack_from("<I", image, header + at)[0] for at in (40, 80))
    base = 0x400000
    flat = bytearray(size)
    for index in range(count):
        section = header + 24 + optional_size + 40 * index
        address, stored, offset = struct.unpack_from("<III", image, section + 12)
        flat[address:address + stored] = image[offset:offset + stored]
    if word == 4:
        struct.pack_into("<16sHHIIIIIHHH6x8I", flat, 0, b"\x7fELF\1\1\1", 2, 3, 1, base + entry, 52,
                         0, 0, 52, 32, 1, 1, 0, base, base, size, size, 7, 4096)
    else:
        struct.pack_into("<16sHHIQQQIHHH6xII6Q", flat, 0, b"\x7fELF\2\1\1", 2, 62, 1, base + entry,
                         64, 0, 0, 64, 56, 1, 1, 7, 0, base, base, size, size, 4096)
    return bytes(flat)


@dataclass
class Job:
    """One call, laid out by Cairn's answer."""

    index: int
    word: int
    area: int
    image: bytearray = field(default_factory=lambda: bytearray([DECOY]) * ANSWER)
    values: list[bytes] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.put(INDEX, struct.pack("<I", self.index))
        self.put(MMX + 24, b"\0")

    def put(self, offset: int, contents: bytes) -> None:
        self.image[offset:offset + len(contents)] = contents

    def address(self, offset: int) -> bytes:
        return (self.area + offset).to_bytes(self.word, "little")

    def put_in(self, place: str, contents: bytes) -> None:
        if place.startswith("stack+"):
            self.put(STACK + int(place[6:]), contents)
        elif place.startswith("mm"):
            self.put(MMX + 8 * int(place[2]), contents)
            self.put(MMX + 24, b"\1")
        elif is_float_register(place):  # RISC-V wants ones above a narrow float.
            self.put(FLOATS + 32 * int(place[-1]), contents.ljust(8, b"\xff"))
        else:
            number = X86_NUMBERS[place[1:]] if place[0] in "er" else int(place[1:])
            self.put(INTEGERS + 8 * number, contents)

    def lay_out(self, function: Json, chance: random.Random) -> None:
        self.put(PATTERN, chance.randbytes(SLOT).translate(VALUE_BYTES))
        if function["variadic"] and function["convention"] == "sysv64":
            self.put_in("rax", b"\x08")
        if function["result"]["indirect"]:
            self.put_in(function["result"]["locations"][0], self.address(RESULT))
        for position, parameter in enumerate(function["parameters"]):
            value = chance.randbytes(parameter["size"]).translate(VALUE_BYTES)
            self.values.append(value)
            if parameter["indirect"]:
                self.put(COPIES + SLOT * position, value)
                value = self.address(COPIES + SLOT * position)
            for place, piece in zip(parameter["locations"], parameter["pieces"]):
                self.put_in(place, value[piece["offset"]:][:piece["size"]])
            if "copy" in parameter:
                self.put_in(parameter["copy"], value)

    def disagreement(self, function: Json, masks: list[bytes], answer: bytes) -> str | None:
        """`masks` has the bits that are not padding, for each parameter and then the result."""
        def differs(left: bytes, right: bytes, mask: bytes) -> bool:
            numbers = [int.from_bytes(it, "little") for it in (left, right, mask)]
            return (numbers[0] ^ numbers[1]) & numbers[2] != 0

        state = bytes(ANSWER) + answer
        described = function["parameters"] + [function["result"]]
        if [it["size"] for it in described] != [len(mask) for mask in masks]:
            return "the size of a type"
        for position, value in enumerate(self.values):
            if differs(value, state[SEEN + SLOT * position:][:SLOT], masks[position]):
                return f"parameter {position + 1}"
        result = function["result"]
        if differs(bytes(self.image[PATTERN:][:SLOT]), result_in(state, result), masks[-1]):
            return "the result"
        if "returned_in" in result and not state.startswith(self.address(RESULT), ANSWER):
            return "the returned address"
        if not state.startswith(self.address(STACK + function["popped_bytes"]), ANSWER + 16):
            return "the bytes popped"
        return None


def result_in(state: bytes, result: Json) -> bytes:
    if result["indirect"]:
        return state[RESULT:][:SLOT]
    value = bytearray(SLOT)
    for place, piece in zip(result["locations"], result["pieces"]):
        size = piece["size"]
        if place.startswith(("st", "mm")):
            contents = state[X87_OUT + 32 + 16 * int(place[-1]):][:16]
            if place.startswith("st") and size <= 8:
                contents = narrowed(contents, size)
        elif is_float_register(place):
            contents = state[FLOATS_OUT + 32 * int(place[-1]):][:32]
        else:
            contents = state[ANSWER + (8 if place.endswith(("dx", "1")) else 0):][:8]
        value[piece["offset"]:piece["offset"] + size] = contents[:size].ljust(size, b"\0")
    return bytes(value)


def narrowed(extended: bytes, size: int) -> bytes:
    mantissa, top = struct.unpack_from("<QH", extended)
    try:
        number = math.ldexp(-mantissa if top >> 15 else mantissa, (top & 0x7FFF) - 16383 - 63)
        return struct.pack("<f" if size == 4 else "<d", number)
    except OverflowError:
        return bytes(size)


def run_jobs(command: list[str], jobs: list[Job], folder: Path) -> tuple[int, list[bytes | None]]:
    """Where the driver's memory is, and each job's answer, or None for one that crashed."""
    size = END - ANSWER
    answers: list[bytes | None] = []
    (folder / "jobs").write_bytes(b"".join(job.image[STACK:] for job in jobs))
    while True:
        with (folder / "jobs").open("rb", buffering=0) as source:
            source.seek(len(answers) * (ANSWER - STACK))
            output = subprocess.run(command, stdin=source, capture_output=True, cwd=folder,
                                    timeout=120, check=False).stdout
        if not output:
            raise RuntimeError(f"{command} does not start")
        answers += [output[at:at + size] for at in range(size, len(output), size)]
        if len(answers) < len(jobs):
            answers.append(None)
        if len(answers) == len(jobs):
            return int.from_bytes(output[24:32], "little"), answers
