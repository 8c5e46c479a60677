"""Run inside gdb, stopped at main: prints the state before each instruction of the program's own.

A line is "step PC STACK_ADDRESS STACK_BYTES NAME=BYTES…", with all but the names in hex.
"""

import importlib

gdb = importlib.import_module("gdb")  # It exists only inside gdb, where no type checker can see it.

GENERAL = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
RED_ZONE = 128


def register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) % 2**64


def little(value: int) -> str:
    return (value % 2**64).to_bytes(8, "little").hex()


def vector(name: str) -> str:
    halves = gdb.newest_frame().read_register(name)["v2_int64"]
    return little(int(halves[0])) + little(int(halves[1]))


def memory(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


top = register("rsp") + 8
while register("rsp") < top:
    pc, sp = register("rip"), register("rsp")
    source = gdb.find_pc_line(pc).symtab
    if source is None or not source.filename.endswith("p.c"):
        gdb.execute(f"tbreak *{int.from_bytes(memory(sp, 8), 'little')}", to_string=True)
        gdb.execute("continue", to_string=True)
        continue
    print("step", f"{pc:x} {sp - RED_ZONE:x}", memory(sp - RED_ZONE, top - sp + RED_ZONE).hex(),
          f"rflags={little(register('eflags'))}",
          *(f"{it}={little(register(it))}" for it in GENERAL),
          *(f"xmm{it}={vector(f'xmm{it}')}" for it in range(16)))
    gdb.execute("stepi", to_string=True)
