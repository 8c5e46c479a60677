"""Seeded random RISC-V programs in GNU's dialect, which write all that they compute to stdout.

No address reaches the output, so it is the same wherever a program is loaded. s0 points into
scratch memory, as does sp; s1 is the end of the output so far, and s2 a table of operands.
"""

import random
import struct
from dataclasses import dataclass

MODES = ["rne", "rtz", "rdn", "rup", "rmm"]
INTEGERS = ["a0", "a1", "a2", "a3", "a4", "a5", "t0", "t3", "s4", "s11"]
FLOATS = ["fa0", "fa1", "fa2", "fs0", "fs1", "ft0", "ft11"]
OPERANDS = 80  # Of each kind, in the table.

BY_REGISTER = "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu"
BY_REGISTER_64 = " addw subw sllw srlw sraw mulw divw divuw remw remuw"
ATOMICS = "swap add xor and or min max minu maxu"


@dataclass(frozen=True)
class FloatOperation:
    name: str
    kinds: str  # Of the result, and then each operand: x for an integer, s single, d double.
    rounds: bool = True


def float_operations(xlen: int) -> list[FloatOperation]:
    found = [FloatOperation("fcvt.s.d", "sd"), FloatOperation("fcvt.d.s", "ds", False),
             FloatOperation("fmv.x.w", "xs", False), FloatOperation("fmv.w.x", "sx", False)]
    if xlen == 64:
        found += [FloatOperation("fmv.x.d", "xd", False), FloatOperation("fmv.d.x", "dx", False)]
    for f in "sd":
        for names, kinds, rounds in (("add sub mul div", 3 * f, True), ("sqrt", 2 * f, True),
                                     ("madd msub nmadd nmsub", 4 * f, True),
                                     ("min max sgnj sgnjn sgnjx", 3 * f, False),
                                     ("eq lt le", "x" + 2 * f, False), ("class", "x" + f, False)):
            found += [FloatOperation(f"f{name}.{f}", kinds, rounds) for name in names.split()]
        for whole in ["w", "wu", "l", "lu"][:xlen // 16]:
            found += [FloatOperation(f"fcvt.{whole}.{f}", "x" + f),
                      FloatOperation(f"fcvt.{f}.{whole}", f + "x", f == "s" or "l" in whole)]
    return found


def awkward_bits(chance: random.Random, width: int) -> int:
    """Long runs of ones or zeros are what make carries, ties and overflows."""
    low, high = sorted(chance.randint(0, width) for _ in range(2))
    run = (1 << high) - (1 << low)
    bits = chance.choice([0, run, ~run, 1 << low, (1 << low) + (1 << high), (1 << high) - 1,
                          chance.getrandbits(width), chance.getrandbits(width) << high,
                          1 << width - 1, chance.randint(-3, 3)])
    return bits % (1 << width)


def operand(chance: random.Random, kind: str) -> int:
    """A register's contents."""
    if kind == "x":
        return chance.choice([awkward_bits(chance, 64), awkward_bits(chance, 32),
                              -awkward_bits(chance, 32) % 2**64])
    fraction, bias = (23, 127) if kind == "s" else (52, 1023)
    centre = chance.choice([0, 0, 2 * bias + 1, bias, bias, bias, bias, bias, bias // 2,
                            bias + bias // 2, bias - fraction, bias + fraction, bias + 31,
                            bias + 63, bias - 126, bias - 149, bias + 127])
    exponent = min(max(centre + chance.randint(-2, 2), 0), 2 * bias + 1)
    bits = (chance.getrandbits(1) * 2 * (bias + 1) + exponent) << fraction
    bits |= awkward_bits(chance, fraction)
    is_boxed = kind == "s" and chance.random() < 0.98
    return bits | 0xFFFFFFFF << 32 if is_boxed else bits


def as_number(bits: int, kind: str) -> float:
    return float(struct.unpack_from("<f" if kind == "s" else "<d", struct.pack("<Q", bits))[0])


def operand_row(chance: random.Random, kind: str) -> list[int]:
    """Three operands. Some are made to cancel in a sum, or in a fused product and sum."""
    row = [operand(chance, kind) for _ in range(3)]
    if kind != "x" and chance.random() < 0.15:
        row[1] = row[0] ^ chance.getrandbits(2) ^ chance.getrandbits(1) << (31, 63)[kind == "d"]
    product = as_number(row[0], kind) * as_number(row[1], kind)
    if kind != "x" and chance.random() < 0.25 and abs(product) < 3e38:
        packed = struct.pack("<f" if kind == "s" else "<d", product).ljust(8, b"\xff")
        row[2] = int.from_bytes(packed, "little")
    return row


class Writer:
    def __init__(self, seed: int, xlen: int) -> None:
        self.chance = random.Random(seed)
        self.xlen = xlen
        self.load, self.store = ("lw", "sw") if xlen == 32 else ("ld", "sd")
        self.floats = float_operations(xlen)

    def record(self, registers: list[str]) -> list[str]:
        lines = [f"{'fsd' if name[0] == 'f' else self.store} {name}, {8 * index}(s1)"
                 for index, name in enumerate(registers)]
        return [*lines, f"addi s1, s1, {8 * len(registers)}"]

    def program(self, body: list[str], table: list[int]) -> str:
        return "\n".join([
            ".text", ".globl main", "main:", "addi sp, sp, -256", "lla s0, output + 128",
            "addi s1, s0, 128", "lla s2, table", *body,
            "li a0, 1", "lla a1, output", "sub a2, s1, a1", "li a7, 64", "ecall",
            "li a0, 0", "li a7, 93", "ecall",
            ".data", ".balign 8", "table:", *(f".quad {bits:#x}" for bits in table),
            ".bss", ".balign 8", f"output: .zero {3 << 20}", ""])

    def float_sweep(self, rows: int) -> str:
        """Every float instruction, in every mode, on `rows` sets of operands."""
        table = [bits for kind in "xsd" for _ in range(rows)
                 for bits in operand_row(self.chance, kind)]
        body = []
        for operation in self.floats:
            source = operation.kinds[1]
            names = [("a" if kind == "x" else "fa") + str(index)
                     for index, kind in enumerate(operation.kinds)]
            text = f"{operation.name} {', '.join(names)}"
            # With `inexact` already set, the machine may take a short cut.
            trials = [(text, 0), (text, 1)]
            if operation.rounds:
                mode = self.chance.randrange(1, 5)
                trials += [(f"{text}, {name}", mode << 5) for name in MODES]
                trials += [(text, mode << 5 | 1)]
            for text, fcsr in trials:
                body += [f"lla t0, table + {24 * rows * 'xsd'.index(source)}",
                         f"li t1, {rows}", "1:",
                         *(f"{self.load if name[0] == 'a' else 'fld'} {name}, {8 * index}(t0)"
                           for index, name in enumerate(names[1:])),
                         f"li t2, {fcsr}", "fscsr t2", text, "frcsr t2",
                         *self.record([names[0], "t2"]),
                         "addi t0, t0, 24", "addi t1, t1, -1", "bnez t1, 1b"]
        return self.program(body, table)

    def register(self, kind: str = "x") -> str:
        return self.chance.choice([*INTEGERS, "zero"] if kind == "x" else FLOATS)

    def fresh(self, kind: str, name: str) -> str:
        index = "xsd".index(kind) * OPERANDS + self.chance.randrange(OPERANDS)
        return f"{self.load if kind == 'x' else 'fld'} {name}, {8 * index}(s2)"

    def arithmetic(self) -> list[str]:
        pick, wide = self.chance.choice, self.xlen == 64
        result = self.register()
        pair = f"{result}, {pick([result, self.register()])}"
        small = pick([0, 1, -1, 2047, -2048, self.chance.randint(-32, 31),
                      self.chance.randint(-2048, 2047)])
        return [pick([
            f"{pick((BY_REGISTER + wide * BY_REGISTER_64).split())} {pair}, {self.register()}",
            f"{pick(['add', 'xor', 'addw' if wide else 'add'])} {pair}, {self.register()}",
            f"{pick(['addi', 'slti', 'sltiu', 'xori', 'ori', 'andi'])} {pair}, {small}",
            f"{pick(['addi', 'addiw' if wide else 'andi'])} {pair}, {small}",
            f"{pick(['slli', 'srli', 'srai'])} {pair}, {small % self.xlen}",
            f"{pick(['slli', 'srli', 'srai'])}{wide * 'w'} {pair}, {small % 32}",
            f"lui {result}, {awkward_bits(self.chance, 20)}",
            self.fresh("x", result)])]

    def memory(self) -> list[str]:
        sizes = {"lb": 1, "lbu": 1, "sb": 1, "lh": 2, "lhu": 2, "sh": 2, "lw": 4, "sw": 4,
                 "flw": 4, "fsw": 4, "fld": 8, "fsd": 8}
        sizes |= {"lwu": 4, "ld": 8, "sd": 8} if self.xlen == 64 else {}
        name = self.chance.choice([*sizes, "lw", "sw", self.load, self.store])
        offset = self.chance.randrange(0, 32, sizes[name])
        place = self.chance.choice([f"{offset}(sp)", f"{offset}(s0)", f"{offset - 32}(s0)"])
        return [f"{name} {self.register('d' if name[0] == 'f' else 'x')}, {place}"]

    def atomic(self) -> list[str]:
        size = self.chance.choice("wd"[:self.xlen // 32])
        operands = f"{self.register()}, {self.register()}, (s0)"
        if self.chance.random() < 0.8:
            return [f"amo{self.chance.choice(ATOMICS.split())}.{size} {operands}"]
        return [f"lr.{size} {self.register()}, (s0)", f"sc.{size} {operands}"]

    def floating(self) -> list[str]:
        operation = self.chance.choice(self.floats)
        names = [self.register(kind) for kind in operation.kinds]
        loads = [self.fresh(kind, name) for kind, name in zip(operation.kinds[1:], names[1:])
                 if self.chance.random() < 0.6]
        mode = [self.chance.choice([*MODES, "dyn", "dyn", "dyn"])] if operation.rounds else []
        return [*loads, f"{operation.name} {', '.join(names + mode)}"]

    def status(self) -> list[str]:
        how = self.chance.choice("wsc")
        result = self.register()
        mode = self.chance.choice([0, 0, 0, 1, 2, 3, 4])
        return [self.chance.choice([f"csrr{how} {result}, fflags, {self.register()}",
                                    f"csrr{how}i {result}, fflags, {self.chance.randrange(32)}",
                                    f"csrrwi {result}, frm, {mode}"])]

    def straight(self, most: int) -> list[str]:
        makers = self.chance.choices(
            [self.arithmetic, self.memory, self.floating, self.status, self.atomic],
            [20, 10, 6, 1, 1], k=self.chance.randint(0, most))
        return [line for make in makers for line in make()]

    def control(self, functions: int) -> list[str]:
        condition = self.chance.choice(["beq", "bne", "blt", "bge", "bltu", "bgeu"])
        branch = f"{condition} {self.register()}, {self.register()}, 1f"
        callee = f"leaf{self.chance.randrange(functions)}"
        return self.chance.choice([
            [branch, *self.straight(3), "1:"], [branch, *self.straight(3), "1:"],
            [branch, *self.straight(3), "j 2f", "1:", *self.straight(3), "2:"],
            [f"jal {callee}"], [f"call {callee}"], [f"lla t1, {callee}", "jalr t1"],
            ["lla t1, 1f", "jr t1", *self.straight(2), "1:"],
            ["li s5, 3", "1:", *self.straight(4), "addi s5, s5, -1", "bnez s5, 1b"]])

    def mixture(self, blocks: int) -> str:
        """All kinds of instruction, with branches and calls, several times round."""
        functions = 8
        body = [f"sw zero, {offset}(sp)" for offset in range(0, 32, 4)]
        body += [self.fresh("x", name) for name in INTEGERS]
        body += [self.fresh("d", name) for name in FLOATS]
        body += ["li s3, 6", "j again"]
        for index in range(functions):
            body += [f"leaf{index}:", *self.straight(6), "ret"]
        body += ["again:"]
        for _ in range(blocks):
            body += [*self.straight(self.chance.choice([6, 6, 6, 70])), *self.control(functions),
                     *self.straight(3), "frcsr t2", *self.record([*INTEGERS, *FLOATS, "t2"])]
        body += ["addi s3, s3, -1", "beqz s3, 1f", "j again", "1:"]
        return self.program(body, [operand(self.chance, kind) for kind in "xsd"
                                   for _ in range(OPERANDS)])
