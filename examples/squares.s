# Should print 1 + 4 + 9 = 14, but breaks the calling convention:  cairn riscv examples/squares.s
main:
    li   s0, 0          # The sum
    li   s1, 3
next:
    mv   a0, s1
    jal  square
    add  s0, s0, a0
    addi s1, s1, -1
    bnez s1, next
    mv   a0, s0
    li   a7, 1          # PrintInt
    ecall
    li   a0, '\n'
    li   a7, 11         # PrintChar
    ecall
    li   a7, 10         # Exit
    ecall

square:
    mv   s0, a0
    mul  a0, a0, s0
    ret
