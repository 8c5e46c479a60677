    .globl triangle
triangle:
    li   t0, 1
next:
    add  t0, t0, a0
    addi a0, a0, -1
    bgtz a0, next
    mv   a0, t0
    ret
