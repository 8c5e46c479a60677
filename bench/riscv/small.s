# As long as the median student's program: sums 1 to 5 in a function.
    .globl main
main:
    li   a0, 5
    jal  sum
    j    finish

sum:
    li   t0, 0
more:
    add  t0, t0, a0
    addi a0, a0, -1
    bnez a0, more
    mv   a0, t0
    ret
