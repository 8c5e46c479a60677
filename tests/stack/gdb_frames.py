"""Run inside gdb: prints the stopped thread's frames as "frame|address|function|file|line".

gdb adds frames for tail calls that it infers from call sites. They are not on the stack, and are
left out here, with the calls inlined in them.
"""

import importlib

gdb = importlib.import_module("gdb")  # It exists only inside gdb, where no type checker can see it.

frame = gdb.newest_frame()
rows = []
while frame is not None:
    place = frame.find_sal()
    file = place.symtab.fullname() if place.symtab else ""
    rows.append(f"frame|{frame.pc():#x}|{frame.name() or ''}|{file}|{place.line}")
    if frame.type() != gdb.INLINE_FRAME:
        if frame.type() != gdb.TAILCALL_FRAME:
            print("\n".join(rows))
        rows = []
    frame = frame.older()
