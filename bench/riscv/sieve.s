# Loop-heavy: counts the primes below a million, 10 times over.
    .data
marks:
    .space 1000000

    .text
    .globl main
main:
    li   s2, 10
    la   s0, marks
    li   s1, 1000000
round:
    li   t0, 0
    li   t1, 1
fill:
    add  t2, s0, t0
    sb   t1, 0(t2)
    addi t0, t0, 1
    blt  t0, s1, fill
    li   a0, 0
    li   t0, 2
candidate:
    add  t2, s0, t0
    lbu  t3, 0(t2)
    beqz t3, next
    addi a0, a0, 1
    add  t4, t0, t0
    bge  t4, s1, next
strike:
    add  t2, s0, t4
    sb   zero, 0(t2)
    add  t4, t4, t0
    blt  t4, s1, strike
next:
    addi t0, t0, 1
    blt  t0, s1, candidate
    addi s2, s2, -1
    bnez s2, round
    j    finish
