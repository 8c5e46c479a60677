// Where an indirect jump may go, when it is a `switch`.
//
// Compilers check the index, load an entry from a table, perhaps add a base to it, and jump:
//
//   jmp [table + eax*4]                                             fixed addresses
//   lea rdx, [table]; movsxd rax, [rdx+rax*4]; add rax, rdx         from the table (GCC, clang)
//   lea rdx, [image]; mov ecx, [rdx+rax*4+table]; add rcx, rdx      from the image (Microsoft)
//   mov eax, [ebx+eax*4+table]; add eax, ebx                        from the GOT (i386)
//
// None is matched as a pattern. The jump's operand is evaluated backwards, along a path that leads
// to it, so any order, any registers and the long forms of unoptimised code all work.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "flow/code.hpp"

namespace cairn::flow {

struct JumpTable {
  std::uint64_t jump = 0;     // The instruction's address.
  std::uint64_t address = 0;  // Of the first entry.
  std::uint8_t entry_size = 0;
  std::uint64_t base = 0;  // What is added to an entry.

  // The code limits the index. When it does not, entries were read while they looked right, and
  // whoever runs the function must be ready for another target.
  bool is_bounded = false;
  std::vector<std::uint64_t> targets = {};  // One for each entry.
  AddressRange selectors = {};  // Microsoft's first table, of bytes that index this one.
};

// A path to an instruction: `before[i]` is the index of one that can run just before `code[i]`,
// and is less than `i`, except at the entry.
struct Paths {
  std::span<const isa::x86::Instruction> code;
  std::span<const std::uint32_t> before;
};

using CaseFilter = std::function<bool(std::uint64_t target, bool is_bounded)>;

// Reads the table of the jump at `index`, up to the first entry that `is_likely` turns down.
// `global_table` is the address of an i386 ELF file's GOT, or 0.
std::optional<JumpTable> find_jump_table(const Code& code, Paths paths, std::uint32_t index,
                                         std::uint64_t global_table, const CaseFilter& is_likely);

}  // namespace cairn::flow
