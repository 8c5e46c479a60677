// The parts of a probe that are too long to repeat in each. This is data here, and runs only as a
// copy in the traced program.
//
// A probe has saved rax, rcx, rdx and the flags, and has put its way back in CHANNEL_LINK. Cairn
// may abandon a helper at any instruction to deliver a signal, and the probe then starts again. So
// no helper does anything that it cannot do twice.
#include <asm/errno.h>
#include <asm/unistd.h>

#include "record/calls/channel.hpp"

        .intel_syntax noprefix
        .section .rodata

.macro  place name
        .globl  \name
        .hidden \name
\name:
.endm

.macro  borrow
        mov     gs:[CHANNEL_BORROWED], rsi
        mov     gs:[CHANNEL_BORROWED + 8], rdi
        mov     gs:[CHANNEL_BORROWED + 16], r8
        mov     gs:[CHANNEL_BORROWED + 24], r9
        mov     gs:[CHANNEL_BORROWED + 32], r10
        mov     gs:[CHANNEL_BORROWED + 40], r11
.endm

place cairn_helpers

// For --depth, with a slot in rcx. Calls at or below it have ended, even if a longjmp hid that.
// But a new call above an open one may be on another stack, where slots say nothing of depth. The
// thread then reports every call, and Cairn counts them.
place cairn_open_call
        mov     edx, 1
        mov     eax, gs:[CHANNEL_DEPTH]
        test    eax, eax
        jz      3f
        cmp     gs:[CHANNEL_OPEN_SLOTS - 8 + 8 * rax], rcx
        jae     2f
        mov     dword ptr gs:[CHANNEL_MOST_DEPTH], 0
        jmp     3f
place cairn_close_call
        xor     edx, edx
        mov     eax, gs:[CHANNEL_DEPTH]
2:      test    eax, eax
        jz      3f
        cmp     gs:[CHANNEL_OPEN_SLOTS - 8 + 8 * rax], rcx
        ja      3f
        dec     eax
        jmp     2b
3:      mov     qword ptr gs:[CHANNEL_FLOOR], 0
        cmp     eax, gs:[CHANNEL_MOST_DEPTH]
        jae     4f
        mov     gs:[CHANNEL_OPEN_SLOTS + 8 * rax], rcx
        add     eax, edx
        mov     gs:[CHANNEL_DEPTH], eax
        cmp     eax, gs:[CHANNEL_MOST_DEPTH]
        jne     4f
        mov     gs:[CHANNEL_FLOOR], rcx
4:      jmp     qword ptr gs:[CHANNEL_LINK]

// Waits until a record fits, and returns its place in ecx.
place cairn_make_room
        borrow
        jmp     .Lfind_room

// Appends to the record at ecx, whose words end at edx, what the table at the link says to fetch.
// Returns past the table, with the record's end in edx.
place cairn_fetch
        borrow
        jmp     .Lfetch_all

// From here on, the program's values of the borrowed registers are in the channel.
place cairn_borrowing

.Lwait:
        mov     dword ptr gs:[CHANNEL_WAITING], 1
        mov     rdi, gs:[CHANNEL_SELF]
        add     rdi, CHANNEL_TAIL
        xor     esi, esi                        // FUTEX_WAIT, while the tail is edx.
        xor     r10d, r10d
        mov     eax, __NR_futex
        syscall
.Lfind_room:
        mov     ecx, gs:[CHANNEL_HEAD]
        mov     esi, CHANNEL_RING
        cmp     ecx, CHANNEL_RING_END
        cmovae  ecx, esi
        mov     edx, gs:[CHANNEL_TAIL]
        // The head must not catch up with the tail, which would look like an empty ring.
        lea     eax, [rdx - CHANNEL_LARGEST_RECORD]
        cmp     edx, ecx
        ja      1f
        mov     eax, CHANNEL_RING_END
        cmp     edx, esi
        jne     1f
        sub     eax, CHANNEL_LARGEST_RECORD
1:      cmp     ecx, eax
        jae     .Lwait
        mov     gs:[CHANNEL_LIMIT], eax
        mov     gs:[CHANNEL_HEAD], ecx
.Lgive_back:
        mov     rsi, gs:[CHANNEL_BORROWED]
        mov     rdi, gs:[CHANNEL_BORROWED + 8]
        mov     r8, gs:[CHANNEL_BORROWED + 16]
        mov     r9, gs:[CHANNEL_BORROWED + 24]
        mov     r10, gs:[CHANNEL_BORROWED + 32]
        mov     r11, gs:[CHANNEL_BORROWED + 40]
        jmp     qword ptr gs:[CHANNEL_LINK]

// Each fetch appends its address, its length, and the aligned words that cover those bytes.
//   r9 the Fetch   r10d what it appends   rdi the next word to read   r8 the end of what is wanted
#define OBJECT CHANNEL_SPARE
.Lfetch_all:
        mov     r9, gs:[CHANNEL_LINK]
.Lfetch_one:
        mov     r10d, edx
        add     edx, 16
        movzx   eax, word ptr [r9 + 2]
        movzx   esi, word ptr [r9 + 4]
        mov     r11d, ecx
        cmp     byte ptr [r9 + 1], 0
        je      1f
        // Its words are in the latest object, if all of that could be read.
        xor     edi, edi
        mov     r11d, gs:[OBJECT]
        test    r11d, r11d
        jz      2f
1:      mov     rdi, gs:[r11 + rax]
        mov     rsi, gs:[r11 + rsi]
2:      mov     gs:[r10], rdi
        movzx   r8d, word ptr [r9 + 6]
        cmp     byte ptr [r9], FETCH_COUNTED
        jb      4f
        ja      3f
        movzx   eax, word ptr [r9 + 8]
        imul    rsi, rax
        add     rsi, rdi
3:      sub     rsi, rdi
        cmp     rsi, r8
        cmovb   r8, rsi
4:      add     r8, rdi
        cmp     rdi, 4096
        jb      cairn_fetch_stop
        cmp     r8, rdi
        jbe     cairn_fetch_stop
        and     rdi, -8
.Lnew_page:
        mov     rax, rdi
        shr     rax, 12
        mov     esi, eax
        and     esi, CHANNEL_PAGE_COUNT - 1
        cmp     gs:[CHANNEL_PAGES + 8 * rsi], rax
        jne     .Lask_kernel
// This faults only if the page has gone since the kernel was asked. Cairn then moves on to the stop.
place cairn_fetch_load
        mov     rax, [rdi]
        mov     gs:[rdx], rax
        add     edx, 8
        add     rdi, 8
        cmp     rdi, r8
        jae     cairn_fetch_stop
        cmp     byte ptr [r9], FETCH_STRING
        jne     5f
        lea     rsi, [rdi - 8]
        cmp     rsi, gs:[r10]                   // A zero before the string's start is not its end.
        jb      5f
        mov     rsi, rax
        not     rsi
        sub     rax, [rip + .Lones]
        and     rax, rsi
        test    rax, [rip + .Lhigh_bits]
        jnz     cairn_fetch_stop
5:      test    edi, 4095
        jnz     cairn_fetch_load
        jmp     .Lnew_page

// rt_sigprocmask reads its set before it looks at `how`, so with a wrong `how` it does only that.
.Lask_kernel:
        mov     gs:[CHANNEL_SPARE + 8], ecx
        mov     gs:[CHANNEL_SPARE + 16], edx
        mov     gs:[CHANNEL_SPARE + 24], r10d
        mov     rsi, rdi
        mov     edi, -1
        xor     edx, edx
        mov     r10d, 8
        mov     eax, __NR_rt_sigprocmask
        syscall
        mov     rdi, rsi
        mov     ecx, gs:[CHANNEL_SPARE + 8]
        mov     edx, gs:[CHANNEL_SPARE + 16]
        mov     r10d, gs:[CHANNEL_SPARE + 24]
        cmp     eax, -EINVAL
        jne     cairn_fetch_stop
        mov     rax, rdi
        shr     rax, 12
        mov     esi, eax
        and     esi, CHANNEL_PAGE_COUNT - 1
        mov     gs:[CHANNEL_PAGES + 8 * rsi], rax
        jmp     cairn_fetch_load

place cairn_fetch_stop
        mov     rsi, gs:[r10]
        cmp     rdi, r8
        cmova   rdi, r8
        mov     rax, rdi
        sub     rax, rsi
        jae     6f
        xor     eax, eax
6:      mov     gs:[r10 + 8], rax
        cmp     byte ptr [r9], FETCH_OBJECT
        jne     7f
        and     esi, 7
        lea     esi, [r10 + rsi + 16]
        xor     eax, eax
        cmp     rdi, r8
        cmovne  esi, eax
        mov     gs:[OBJECT], esi
7:      add     r9, 10
        cmp     byte ptr [r9], 0
        jne     .Lfetch_one
        inc     r9
        mov     gs:[CHANNEL_LINK], r9
        jmp     .Lgive_back

.Lones:
        .quad   0x0101010101010101
.Lhigh_bits:
        .quad   0x8080808080808080
place cairn_helpers_end

        .section .note.GNU-stack, "", @progbits
