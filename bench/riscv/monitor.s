# Judges returns without Cairn, for a program on RV32 whose calls and returns are rewritten to come
# here. gp points to the latest of a stack of records, and tp is scratch. At the first bad return it
# writes "!" and a byte for each word of the record, which is 1 if that differs, and exits.
    .macro each_kept integer, real
    .set offset, 4
    .irp name, sp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    \integer \name, offset
    .set offset, offset + 4
    .endr
    .irp name, fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11
    \real \name, offset
    .set offset, offset + 8
    .endr
    .endm

    .macro put name, offset
    sw \name, \offset(gp)
    .endm
    .macro put_real name, offset
    fsd \name, \offset(gp)
    .endm

    .set size, 4 + 13 * 4 + 12 * 8

    .text
    .globl _start, note_call, note_return
_start:
    lla gp, records
    j main

# Reached by `jal tp` just before a call of four bytes.
note_call:
    addi gp, gp, size
    addi tp, tp, 4
    sw tp, 0(gp)
    each_kept put, put_real
    jr -4(tp)

# Reached instead of `ret`. It writes a record of now above that of the call, and compares the two.
note_return:
    addi gp, gp, size
    sw ra, 0(gp)
    each_kept put, put_real
    sw t0, size(gp)
    sw t1, size + 4(gp)
    addi tp, gp, -size
1:  lw t0, 0(tp)
    lw t1, size(tp)
    bne t0, t1, broken
    addi tp, tp, 4
    bne tp, gp, 1b
    lw t0, size(gp)
    lw t1, size + 4(gp)
    addi gp, gp, -2 * size
    ret

broken:
    lla a1, verdict
    addi a2, a1, 1
    addi tp, gp, -size
1:  lw t0, 0(tp)
    lw t1, size(tp)
    sub t0, t0, t1
    snez t0, t0
    sb t0, 0(a2)
    addi a2, a2, 1
    addi tp, tp, 4
    bne tp, gp, 1b
    sub a2, a2, a1
    li a0, 1
    li a7, 64
    ecall
    li a7, 93
    ecall

    .data
verdict:
    .ascii "!"
    .zero size / 4

    .bss
    .balign 8
records:
    .zero 1 << 20
