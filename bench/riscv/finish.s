# Writes a0's bytes and exits, by two calls that RARS and Linux number alike.
    .text
    .globl finish
finish:
    addi sp, sp, -16
    sw   a0, 0(sp)
    li   a0, 1
    mv   a1, sp
    li   a2, 4
    li   a7, 64
    ecall
    li   a0, 0
    li   a7, 93
    ecall
