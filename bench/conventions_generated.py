#!/usr/bin/env python3
"""Checks `cairn conventions` on seeded random functions, from each compiler at several levels.

Each function has a random convention and parameters, and a body of branches, loops, switches and
calls to the others, direct and through pointers. It uses all of its parameters. The file is scored
with no symbols, against what the source declares.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import CAIRN
from support.blind import blind_copy
from support.corpora import output_of

NARROW = ["cdecl", "stdcall", "fastcall", "thiscall"]
WIDE = ["sysv64", "ms64"]
ATTRIBUTES = {"sysv64": "sysv_abi", "ms64": "ms_abi"}
MICROSOFT = "-fuse-ld=lld -nostdlib -Wl,/noentry,/opt:noicf,/debug:symtab -shared"
COMPILERS = {
    "gcc": ("gcc -shared -fPIC -fstack-protector-strong", WIDE),
    "gcc -m32": ("gcc -m32 -shared -fPIC -fstack-protector-strong -nostdlib", NARROW),
    "clang": ("clang -shared -fPIC", WIDE),
    "clang -m32": ("clang -m32 -shared -fPIC -nostdlib", NARROW),
    "mingw32": ("i686-w64-mingw32-gcc -shared", NARROW),
    "mingw64": ("x86_64-w64-mingw32-gcc -shared", WIDE),
    "msvc32": (f"clang --target=i686-pc-windows-msvc {MICROSOFT}", NARROW),
    "msvc64": (f"clang --target=x86_64-pc-windows-msvc {MICROSOFT}", WIDE),
}


@dataclass(frozen=True)
class Function:
    name: str
    convention: str
    parameters: list[str]
    result: str

    def declaration(self, name: str) -> str:
        parameters = ", ".join(f"{kind} a{index}" for index, kind in enumerate(self.parameters))
        attribute = ATTRIBUTES.get(self.convention, self.convention)
        return f"{self.result} (__attribute__(({attribute})) {name})({parameters or 'void'})"

    def expected(self) -> tuple[int, int]:
        """How many registers carry its arguments, and how many bytes of stack."""
        count, doubles = len(self.parameters), self.parameters.count("double")
        if self.convention == "sysv64":
            registers = min(count - doubles, 6) + min(doubles, 8)
            return registers, 8 * (count - registers)
        if self.convention == "ms64":
            return min(count, 4), 8 * max(count - 4, 0)
        registers = min(count - doubles, {"fastcall": 2, "thiscall": 1}.get(self.convention, 0))
        return registers, 4 * (count + doubles - registers)


def draw(chance: random.Random, index: int, conventions: list[str]) -> Function:
    convention = chance.choice(conventions)
    parameters = chance.choices(["int", "int", "int", "double"], k=chance.randrange(9))
    if convention == "thiscall":
        parameters.insert(0, "int")
    return Function(f"f{index}", convention, parameters, chance.choice(["int", "int", "double"]))


def definition(chance: random.Random, function: Function, others: list[Function]) -> str:
    values = [f"a{index}" for index in range(len(function.parameters))]

    def call() -> str:
        callee = chance.choice(others)
        choices = [*values, "sum", "sink", "7"]
        arguments = ", ".join(chance.choice(choices) for _ in callee.parameters)
        return f"{chance.choice(['', 'to_'])}{callee.name}({arguments})"

    def statement(value: str) -> str:
        return chance.choice([
            f"sink = {value};",
            f"sum += {value};",
            f"if (sink) sum += {call()}; sink = {value};",
            f"for (int i = 0; i < sink; ++i) sum += {call()} + {value};",
            f"if (sink == 3) return {value};",
            f"switch (sink) {{ case 0: sink = 9; case 1: sum += {call()}; break;"
            f" case 2: sink = {value}; case 3: sum *= sink; break;"
            f" case 4: sink = 1; case 5: sink = 2; }}",
        ])

    body = " ".join(map(statement, chance.sample(values, len(values))))
    return (f"__attribute__((noinline)) EXPORT {function.declaration(function.name)} "
            f"{{ int sum = sink; {body} sink = sum; return {chance.choice(['sum', call()])}; }}\n")


def write_source(path: Path, functions: list[Function], chance: random.Random) -> None:
    path.write_text(
        "#ifdef _WIN32\n#define EXPORT __declspec(dllexport)\n#else\n#define EXPORT\n#endif\n"
        "int _fltused; volatile int sink; void __stack_chk_fail_local(void) { __builtin_trap(); }\n"
        + "".join(f"EXPORT {it.declaration(it.name)}; {it.declaration('*to_' + it.name)};\n"
                  for it in functions)
        + "".join(definition(chance, it, functions) for it in functions))


def fault_of(function: Function, answer: dict[str, Any] | None) -> str:
    if answer is None:
        return "not found"
    is_listed = function.convention in (answer["convention"], *answer["also_fits"])
    if is_listed and function.expected() == (len(answer["registers"]), answer["stack_bytes"]):
        return ""
    keys = ("convention", "registers", "stack_bytes", "also_fits")
    return " ".join(str(answer[key]) for key in keys)


def check(compiler: str, level: str, options: argparse.Namespace, folder: Path) -> bool:
    command, conventions = COMPILERS[compiler]
    chance = random.Random(options.seed)
    functions = [draw(chance, index, conventions) for index in range(options.count)]
    source, built = folder / "generated.c", folder / f"{compiler.replace(' ', '')}{level}.dll"
    write_source(source, functions, chance)
    output_of(*command.split(), level, "-w", source, "-o", built)
    symbols = re.findall(r"(?m)^(\w+) T [_@]?(f\d+)(?:@\d+)?$", output_of("llvm-nm", built))
    addresses = {name: int(address, 16) for address, name in symbols}
    blind_copy(built, folder / "stripped")
    found = json.loads(output_of(CAIRN, "conventions", "--json", folder / "stripped"))["functions"]
    answers = {int(it["address"], 16): it for it in found}
    faults = [(it, fault) for it in functions
              if (fault := fault_of(it, answers.get(addresses[it.name])))]
    right = len(functions) - len(faults)
    print(f"{compiler:11} {level}: {right} of {len(functions)} right", flush=True)
    for function, fault in faults[:3]:
        print(f"  {function.name} is {function.convention} {function.expected()}: {fault}")
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=list(COMPILERS))
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agrees = [check(compiler, level, options, options.keep or Path(folder))
                  for compiler in options.compilers for level in ("-O0", "-O2", "-Os")]
    return 0 if all(agrees) else 1


if __name__ == "__main__":
    sys.exit(main())
