# Calls add_one twice, so that a0 ends as 4:  cairn riscv --registers examples/add_one.s
add_one:
    addi a0, a0, 1
    ret

main:
    li   a0, 2
    jal  add_one
    jal  add_one
    sw   zero, 0(sp)    # Only at the top level is the word at sp free.
