# Reads n, and prints triangle(n), which a submission supplies: 1 + 2 + ... + n.
    .globl main
main:
    li   a7, 5          # ReadInt
    ecall
    jal  triangle
    li   a7, 1          # PrintInt
    ecall
    li   a7, 10         # Exit
    ecall
