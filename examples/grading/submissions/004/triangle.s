    .globl triangle
triangle:
    li   t0, 0
next:
    add  t0, t0, a0
    bgtz a0, next
    mv   a0, t0
    ret
