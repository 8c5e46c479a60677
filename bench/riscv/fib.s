# Call-heavy: the 33rd Fibonacci number by recursion.
    .globl main
main:
    li   a0, 33
    jal  fib
    j    finish

fib:
    li   t0, 2
    blt  a0, t0, done
    addi sp, sp, -16
    sw   ra, 12(sp)
    sw   s0, 8(sp)
    sw   s1, 4(sp)
    mv   s0, a0
    addi a0, a0, -1
    jal  fib
    mv   s1, a0
    addi a0, s0, -2
    jal  fib
    add  a0, a0, s1
    lw   ra, 12(sp)
    lw   s0, 8(sp)
    lw   s1, 4(sp)
    addi sp, sp, 16
done:
    ret
