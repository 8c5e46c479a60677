// Calls compiled functions with registers and a stack that come from stdin, and writes what they
// did to stdout. It needs only Linux's system calls, so it also runs code compiled for Windows.
// bench/support/abi_runner.py has the same layout.
typedef __UINTPTR_TYPE__ word;

#define STACK 0x8000       // The stack pointer at the call, and the start of a job.
#define INTEGERS 0xa200    // Eight bytes each, by register number.
#define FLOATS 0xa280      // 32 bytes each.
#define MMX 0xa380         // Eight bytes each; the fourth says whether to load them.
#define INDEX 0xa3a0       // In `functions`.
#define ANSWER 0xa400      // The end of a job. The integer results, and then the stack pointer.
#define FLOATS_OUT 0xa420  // 32 bytes each.
#define X87_OUT 0xa4a0     // As fxsave writes it.
#define END 0xb600

#define QUOTE(text) #text
#define AT(offset) QUOTE(offset)

__attribute__((aligned(64))) char area[END] __asm__("area");
extern const word functions[] __asm__("functions");
word target __asm__("target");
_Noreturn void invoke(void) __asm__("invoke");
_Noreturn void serve(void) __asm__("serve");

// clang-format off
#if defined __i386__ || defined __x86_64__
#if defined __i386__
enum { READ = 3, WRITE = 4, EXIT = 1 };
#define TRAP "int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory"
#define R(name) "%e" #name
#define OTHERS ""
#else
enum { READ = 0, WRITE = 1, EXIT = 60 };
#define TRAP "syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory"
#define R(name) "%r" #name
#define OTHERS "mov " AT(INTEGERS) "+64(%rbx), %r8; mov " AT(INTEGERS) "+72(%rbx), %r9\n"
#endif
#define BASE "(" R(bx) ")"
__asm__(".text; .globl start\n"
        "invoke: mov $area, %ebx; lea " AT(STACK) BASE ", " R(sp) "; fninit\n"
        ".irp n,0,1,2,3,4,5,6,7; vmovups " AT(FLOATS) "+32*\\n" BASE ", %ymm\\n; .endr\n"
        "cmpb $0, " AT(MMX) "+24" BASE "; je 1f\n"
        ".irp n,0,1,2; movq " AT(MMX) "+8*\\n" BASE ", %mm\\n; .endr\n"
        "1: mov " AT(INTEGERS) BASE ", " R(ax) "; mov " AT(INTEGERS) "+8" BASE ", " R(cx) "\n"
        "mov " AT(INTEGERS) "+16" BASE ", " R(dx) "; mov " AT(INTEGERS) "+48" BASE ", " R(si) "\n"
        "mov " AT(INTEGERS) "+56" BASE ", " R(di) "\n" OTHERS
        "mov $target, %ebp; call *(" R(bp) ")\n"
        "mov " R(ax) ", " AT(ANSWER) BASE "; mov " R(dx) ", " AT(ANSWER) "+8" BASE "\n"
        "mov " R(sp) ", " AT(ANSWER) "+16" BASE "; fxsave " AT(X87_OUT) BASE "\n"
        ".irp n,0,1,2,3; vmovups %ymm\\n, " AT(FLOATS_OUT) "+32*\\n" BASE "; .endr\n"
        "start: mov $area+0x7000, %esp; call serve");
static word system_call(word number, word first, word second, word third) {
  __asm__ volatile(TRAP);
  return number;
}
#else
enum { READ = 63, WRITE = 64, EXIT = 93 };
#if defined __aarch64__
#define NUMBER "x8"
#define ARGUMENT(n) "x" #n
#define TRAP "svc #0"
__asm__(".text; .globl start\n"
        "invoke: ldr x19, =area+" AT(STACK) "; mov sp, x19; ldr x19, =area+" AT(INTEGERS) "\n"
        ".irp n,0,1,2,3,4,5,6,7; ldr q\\n, [x19, #128+32*\\n]; .endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8; ldr x\\n, [x19, #8*\\n]; .endr\n"
        "ldr x9, =target; ldr x9, [x9]; blr x9; ldr x19, =area+" AT(ANSWER) "\n"
        "stp x0, x1, [x19]; mov x9, sp; str x9, [x19, #16]\n"
        ".irp n,0,1,2,3; str q\\n, [x19, #32+32*\\n]; .endr\n"
        "start: ldr x9, =area+0x7000; mov sp, x9; bl serve; .ltorg");
#else
#define NUMBER "a7"
#define ARGUMENT(n) "a" #n
#define TRAP "ecall"
#if __riscv_xlen == 32
#define WORD "w"
#else
#define WORD "d"
#endif
__asm__(".text; .globl start\n"
        "invoke: lla sp, area+" AT(STACK) "; lla s1, area+" AT(INTEGERS) "\n"
        ".irp n,0,1,2,3,4,5,6,7; fld fa\\n, 128+32*\\n(s1); l" WORD " a\\n, 8*\\n(s1); .endr\n"
        "l" WORD " t1, target; jalr t1; lla s1, area+" AT(ANSWER) "\n"
        "s" WORD " a0, 0(s1); s" WORD " a1, 8(s1); s" WORD " sp, 16(s1)\n"
        "fsd fa0, 32(s1); fsd fa1, 64(s1)\n"
        "start: lla sp, area+0x7000; call serve");
#endif
static word system_call(word number, word first, word second, word third) {
  register word call __asm__(NUMBER) = number;
  register word result __asm__(ARGUMENT(0)) = first;
  register word buffer __asm__(ARGUMENT(1)) = second;
  register word size __asm__(ARGUMENT(2)) = third;
  __asm__ volatile(TRAP : "+r"(result) : "r"(call), "r"(buffer), "r"(size) : "memory");
  return result;
}
#endif
// clang-format on

// Compilers call these by their own accord.
int _fltused;

void* memcpy(void* to, const void* from, word size) {
  for (word index = 0; index < size; ++index)
    ((volatile char*)to)[index] = ((const char*)from)[index];
  return to;
}

void* memset(void* to, int byte, word size) {
  for (word index = 0; index < size; ++index) ((volatile char*)to)[index] = (char)byte;
  return to;
}

// Its first answer, before any job, is where `area` is.
void serve(void) {
  *(word*)&area[ANSWER + 24] = (word)area;
  system_call(WRITE, 1, (word)&area[ANSWER], END - ANSWER);
  for (word at = ANSWER; at < END; at += sizeof at) *(volatile word*)&area[at] = 0;
  if (system_call(READ, 0, (word)&area[STACK], ANSWER - STACK) == 0) system_call(EXIT, 0, 0, 0);
  target = functions[*(unsigned*)&area[INDEX]];
  invoke();
}
