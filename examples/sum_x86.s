# Adds in rbx, which belongs to its caller:  cairn trace --check examples/sum.c examples/sum_x86.s
    .intel_syntax noprefix
    .globl sum
sum:
    xor  ebx, ebx
next:
    add  rbx, [rdi + 8 * rsi - 8]
    dec  rsi
    jnz  next
    mov  rax, rbx
    ret

    .section .note.GNU-stack, "", @progbits
