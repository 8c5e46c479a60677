// Code that no compiler would write: every register and flag is live across calls, returns and
// indirect jumps, functions are too short for a jump, and some cannot be moved at all.
#include <stdio.h>
#include <string.h>

unsigned long before[48], after[48];

#define FUNCTION(name, body)                                                                    \
  __asm__(".intel_syntax noprefix\n.text\n.type " #name ", @function\n.globl " #name "\n" #name \
          ":\n" body "\n.size " #name ", .-" #name "\n.att_syntax")
#define EACH(names, size, step) \
  "\n.set at, 0\n.irp r," names "\n" step "\n.set at, at+" #size "\n.endr\n"
#define EACH_GENERAL(step) \
  EACH("rax,rcx,rdx,rbx,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15", 8, step)
#define EACH_VECTOR(step) EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", 16, step)
#define LOAD_ALL                           \
  EACH_GENERAL("mov \\r, [rip+before+at]") \
  EACH_VECTOR("movups xmm\\r, [rip+before+128+at]")
#define STORE_ALL                         \
  EACH_GENERAL("mov [rip+after+at], \\r") \
  EACH_VECTOR("movups [rip+after+128+at], xmm\\r")

FUNCTION(one_byte, "ret");
FUNCTION(three_bytes, "nop; nop; ret");
FUNCTION(calls_twice, "call one_byte; call three_bytes; ret");
FUNCTION(keeps_red_zone,
         "mov [rsp-8], rax; lea rax, [rip+1f]; mov [rsp-16], rax; jmp [rsp-16];"
         "1: mov rax, [rsp-8]; jmp three_bytes");
FUNCTION(shuffle,
         "push rbx; push rbp; push r12; push r13; push r14; push r15;"
         "lea rax, [rip+calls_twice]; push rax; push [rip+before+120]; popf" LOAD_ALL
         "call one_byte; call [rsp]; call [rsp]; call keeps_red_zone" STORE_ALL
         "pushf; pop [rip+after+120]; cld;"
         "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret");
FUNCTION(sum_to, "mov ecx, edi; xor eax, eax; jrcxz 2f; 1: add eax, ecx; loop 1b; 2: ret");
FUNCTION(has_data, "mov eax, [rip+1f]; ret; 1: .long 0x90909090");
FUNCTION(finds_itself, "call 1f; 1: pop rax; lea rdx, [rip+finds_itself]; sub rax, rdx; ret");
FUNCTION(skips_prefix, "test edi, edi; jz 1f+1; 1: lock inc dword ptr [rsi]; ret");

void shuffle(void);
int sum_to(int);
int has_data(void);
int finds_itself(void);
void skips_prefix(int, int*);

int interpret(const char* program) {
  static void* const steps[] = {&&add, &&twice, &&stop};
  int value = 0;
  goto* steps[*program++ - '0'];
add:
  ++value;
  goto* steps[*program++ - '0'];
twice:
  value *= 2;
  goto* steps[*program++ - '0'];
stop:
  return value;
}

int main(void) {
  const unsigned long flags[] = {0x202, 0xed7, 0xa02, 0x2d7, 0x643};
  for (int round = 0; round < 5; ++round) {
    for (int index = 0; index < 48; ++index)
      before[index] = 0x9e3779b97f4a7c15 * (index + round + 1);
    before[15] = flags[round];
    shuffle();
    puts(memcmp(before, after, sizeof before) == 0 ? "kept" : "changed");
  }
  int count = 0;
  skips_prefix(0, &count);
  printf("%d %x %d %d %d\n", sum_to(10), has_data(), finds_itself(), count, interpret("00112"));
}
