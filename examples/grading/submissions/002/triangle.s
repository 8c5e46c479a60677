    .globl triangle
triangle:
    li   s0, 0
next:
    add  s0, s0, a0
    addi a0, a0, -1
    bgtz a0, next
    mv   a0, s0
    ret
