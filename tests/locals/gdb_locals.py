"""Run inside gdb: prints each integer variable that it knows as "local|function|name|value"."""

import importlib

gdb = importlib.import_module("gdb")  # It exists only inside gdb, where no type checker can see it.

frame = gdb.newest_frame()
while frame is not None:
    block = frame.block() if frame.function() and frame.type() != gdb.TAILCALL_FRAME else None
    while block is not None:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                value = frame.read_var(symbol)
                kind = value.type.strip_typedefs()
                is_number = kind.code == gdb.TYPE_CODE_INT and kind.sizeof > 1
                if is_number and not value.is_optimized_out:
                    print(f"local|{frame.name()}|{symbol.name}|{int(value)}")
        block = None if block.function else block.superblock
    frame = frame.older()
