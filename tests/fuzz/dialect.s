# A little of each thing that RARS's dialect has.
.eqv COUNT 3
.macro show(%register, %call)
        mv a0, %register
again:  li a7, %call
        ecall
.end_macro
.data
text:   .asciz "a\tb\n"
        .align 2
words:  .word 1, -2, 0x30, 'c', main
        .half 7 : 2
        .space 6
real:   .float 1.5e3
        .double -0.25
.text
.globl main
main:   la t0, words
        lw s0, 4(t0)
        lui t1, %hi(text)
        addi t1, t1, %lo(text)
        show(t1, 4)
        li a0, COUNT
        jal half
        flw fa0, real, t0
        fcvt.w.s s1, fa0, rtz
        csrr t2, fflags
        show(s1, 1)
        li a7, 10
        ecall
half:   addi sp, sp, -8
        sw ra, 0(sp)
        beqz a0, done
        srai a0, a0, 1
        call half
done:   lw ra, (sp)
        addi sp, sp, 8
        ret
