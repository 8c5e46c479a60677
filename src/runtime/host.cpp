#include "runtime/host.hpp"

#define CAIRN_FUNCTION(name, body)                                                               \
  asm(".pushsection .text; .balign 4; .globl " name "; .hidden " name "; .type " name            \
      ", %function\n" name ": .cfi_startproc\n" body "\n.cfi_endproc; .size " name ", . - " name \
      "; .popsection")

CAIRN_FUNCTION("cairn_save_registers", CAIRN_SAVE_REGISTERS);
CAIRN_FUNCTION("cairn_call_on_stack", CAIRN_CALL_ON_STACK);
