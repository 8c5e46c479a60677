# Prints 5!, by recursion:  cairn trace examples/fact.s
    .data
n:  .word 5

    .text
main:
    lw   a0, n
    jal  fact
    li   a7, 1          # PrintInt
    ecall
    li   a7, 10         # Exit
    ecall

fact:
    addi sp, sp, -8
    sw   ra, 4(sp)
    sw   s0, 0(sp)
    mv   s0, a0
    li   t0, 1
    ble  a0, t0, done
    addi a0, a0, -1
    jal  fact
    mul  a0, a0, s0
done:
    lw   s0, 0(sp)
    lw   ra, 4(sp)
    addi sp, sp, 8
    ret
