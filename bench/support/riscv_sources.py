"""Seeded random programs that keep the calling convention, in C and as a student writes assembly.

Each `main` computes a number from calls among its functions, and ends by `finish`, which prints it.
"""

import random

# For each type: its declaration, statements that set `v` from the number `n`, and a number from
# `v`. They leave padding, other bit fields and other members unset, as C allows.
TYPES = [
    ("unsigned char {}", "v = n;", "v"),
    ("short {}", "v = n % 999;", "v"),
    ("unsigned {}", "v = n;", "v"),
    ("unsigned long long {}", "v = n * 0x9e3779b97f4a7c15;", "v + (v >> 32)"),
    ("float {}", "v = n % 999 / 8.f;", "(int)(v * 3)"),
    ("double {}", "v = n / 16.;", "(int)(v / 3)"),
    ("struct {{ char a; int b; }} {}", "v.a = n; v.b = n / 7;", "v.a + 3u * v.b"),
    ("struct {{ char a; short b; char c; }} {}", "v.a = n; v.c = n >> 3;", "v.a ^ v.c"),
    ("struct {{ char a[3]; }} {}", "v.a[0] = 1; v.a[1] = n;", "v.a[0] + v.a[1]"),
    ("struct {{ unsigned a : 3, b : 9, c : 1; }} {}", "v.b = n; v.c = n >> 9;", "v.c ? v.b : 1"),
    ("struct {{ int a : 20; long long b : 40; }} {}", "v.b = n;", "v.b"),
    ("struct {{ float a; char b; }} {}", "v.a = n % 99; v.b = n;", "(int)v.a + v.b"),
    ("struct {{ double a, b; }} {}", "v.b = n % 99;", "(int)v.b"),
    ("struct {{ char has; unsigned a; }} {}", "if ((v.has = n & 1)) v.a = n;", "v.has ? v.a : 5"),
    ("struct {{ char a; long b[5]; }} {}", "v.a = n; v.b[n & 3] = n / 2;", "v.b[v.a & 3]"),
    ("union {{ char a; long long b; }} {}", "v.a = n;", "v.a"),
]

C_HEADER = """#include <stdarg.h>
_Noreturn void finish(unsigned result);
static volatile unsigned noise;
__attribute__((noinline)) static unsigned sum(int count, ...) {
  va_list list;
  va_start(list, count);
  unsigned total = noise;
  while (count-- > 0) total += count % 2 ? (int)va_arg(list, double) : va_arg(list, unsigned);
  va_end(list);
  return total;
}
"""


def linkage(chance: random.Random) -> str:
    apart = "__attribute__((noinline))"
    return chance.choice(["static", f"static {apart}", apart])


def random_c(seed: int, functions: int = 9) -> str:
    chance = random.Random(seed)
    lines = [C_HEADER]
    for index, (declaration, setting, number) in enumerate(TYPES):
        name = f"T{index}"
        lines += [f"typedef {declaration.format(name)};",
                  f"{linkage(chance)} {name} make{index}(unsigned n) "
                  f"{{ {name} v; {setting} return v; }}",
                  f"{linkage(chance)} unsigned mix{index}({name} v) {{ return {number}; }}"]
    signatures: list[list[int]] = []

    def call() -> str:
        if not signatures or chance.random() < 0.3:
            return chance.choice(["sum(0)", "sum(1, n)", "sum(4, 1.5, n, 2.5, m)"])
        callee = chance.randrange(len(signatures))
        result, *parameters = signatures[callee]
        arguments = ", ".join(f"make{it}({chance.choice('nm')} + {at})"
                              for at, it in enumerate(parameters))
        name = chance.choice([f"f{callee}", f"f{callee}", f"p{callee}"])
        return f"mix{result}({name}({arguments}))"

    def statement() -> str:
        kind = chance.randrange(len(TYPES))
        return chance.choice([
            f"n += {call()};",
            f"if (n % 5 == 1) m ^= {call()};",
            f"for (unsigned i = m % 3; i > 0; --i) n = n * 3 + i + {call()};",
            f"{{ T{kind} kept = make{kind}(n); m += {call()}; n ^= mix{kind}(kept); }}",
            f"{{ T{kind} maybe; unsigned has = n & 4; if (has) maybe = make{kind}(m); "
            f"m += {call()}; if (has) n += mix{kind}(maybe); }}",
            f"{{ unsigned last; int any = 0; for (unsigned i = 0; i < n % 3; ++i) "
            f"{{ if (any) m += last; last = {call()}; any = 1; }} if (any) n -= last; }}",
            f"{{ unsigned list[n % 7 + 1]; list[n % 7] = m; m = {call()}; n = list[n % 7] + m; }}",
            f"{{ volatile unsigned big[900]; big[n % 900] = m; m += {call()}; "
            "m += big[n % 900]; }",
            f"switch (n % 7) {{ case 0: m += 3; case 1: n ^= m; break; case 2: m = {call()}; "
            "break; case 3: n *= 5; case 4: m -= n; break; case 5: n >>= 1; }"])

    for index in range(functions):
        signature = chance.choices(range(len(TYPES)), k=1 + chance.choice([0, 1, 2, 2, 3, 5, 10]))
        declared = ", ".join(f"T{it} a{at}" for at, it in enumerate(signature[1:])) or "void"
        steps = [statement() for _ in range(chance.randint(0, 3))]
        for at, it in enumerate(signature[1:]):
            steps.insert(chance.randint(0, len(steps)), f"n = n * 31 + mix{it}(a{at});")
        lines += [f"{linkage(chance)} T{signature[0]} f{index}({declared}) {{",
                  f"unsigned n = noise + {chance.getrandbits(16)}, m = n / 3;", *steps,
                  f"return make{signature[0]}(n + m);", "}",
                  f"static __typeof__(f{index})* volatile p{index} = f{index};"]
        signatures.append(signature)
    return "\n".join([*lines, "int main(void) {", "unsigned n = noise, m = 1;",
                      *(f"m = m * 7 + {call()};" for _ in range(functions)), "finish(m);", "}", ""])


def student_function(chance: random.Random, index: int) -> list[str]:
    """It takes a number in a0 and gives one back. It calls those before it, and perhaps itself."""
    kept = chance.sample([f"s{n}" for n in range(12)], chance.randint(0, 3))
    kept += chance.sample(["fs0", "fs1", "fs11"], chance.choice([0, 0, 1]))
    callees = chance.choices(range(index), k=chance.randint(0, 2)) if index else []
    recurses = chance.random() < 0.25
    saved = kept + ["ra"] * (recurses or bool(callees))
    chance.shuffle(saved)

    def move(verb: str, name: str, offset: int) -> str:
        return (f"f{verb}d" if name[0] == "f" else f"{verb}w") + f" {name}, {offset}(sp)"

    def frame(names: list[str]) -> tuple[list[str], list[str]]:
        sizes = [8 if name[0] == "f" else 4 for name in names]
        if not names or chance.random() < 0.2:
            return ([it for name, size in zip(names, sizes)
                     for it in (f"addi sp, sp, -{size}", move("s", name, 0))],
                    [it for name, size in reversed(list(zip(names, sizes)))
                     for it in (move("l", name, 0), f"addi sp, sp, {size}")])
        size = sum(sizes) + chance.choice([0, -sum(sizes) % 16])
        slots = [(name, sum(sizes[:at])) for at, name in enumerate(names)]
        return ([f"addi sp, sp, -{size}", *(move("s", *slot) for slot in slots)],
                [*(move("l", *slot) for slot in slots), f"addi sp, sp, {size}"])

    def call(callee: int) -> list[str]:
        jump = chance.choice([[f"jal work{callee}"], [f"call work{callee}"],
                              [f"la t2, work{callee}", "jalr t2"]])
        if chance.random() < 0.6:
            return jump
        temporary = chance.choice(["t0", "t1", "t5", "a2", "a5"])
        push, pop = frame([temporary])
        return [f"addi {temporary}, a0, 9", *push, *jump, *pop, f"add a0, a0, {temporary}"]

    prologue, epilogue = frame(saved)
    body = [f"fcvt.d.w {name}, a0" if name[0] == "f"
            else f"addi {name}, a0, {chance.randint(1, 99)}"
            for name in kept]
    if recurses:
        body += ["andi a0, a0, 3", f"beqz a0, bottom{index}", "addi a0, a0, -1", *call(index),
                 f"bottom{index}:"]
    for callee in callees:
        body += [*call(callee), f"addi a0, a0, {chance.randint(1, 99)}"]
    for name in kept:
        body += ([f"fcvt.w.d t0, {name}", "add a0, a0, t0"] if name[0] == "f"
                 else [f"add a0, a0, {name}"])
    if chance.random() < 0.3:
        body += ["andi t0, a0, 2", f"beqz t0, late{index}", *epilogue, "ret", f"late{index}:"]
    leave = f"tail work{index - 1}" if index and chance.random() < 0.15 else "ret"
    return [f"work{index}:", *prologue, *body, "addi a0, a0, 1", *epilogue, leave]


def random_assembly(seed: int, functions: int = 5) -> str:
    chance = random.Random(seed)
    lines = [".text", ".globl main", "main:", f"li a0, {chance.randint(1, 99)}",
             *(f"jal work{index}" for index in range(functions)), "j finish"]
    for index in range(functions):
        lines += student_function(chance, index)
    return "\n".join([*lines, ""])
