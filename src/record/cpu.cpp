#include "record/cpu.hpp"

#include <sys/ptrace.h>

#include <array>
#include <utility>

namespace cairn::record {
namespace {

namespace dwarf = abi::x86_64;
using Kernel = user_regs_struct;

struct General {
  unsigned long long Kernel::* field;
  abi::Register number;
};

// In the order of x86::Register.
constexpr auto generals = std::to_array<General>({
    // clang-format off
    {&Kernel::rax, dwarf::rax}, {&Kernel::rcx, dwarf::rcx}, {&Kernel::rdx, dwarf::rdx},
    {&Kernel::rbx, dwarf::rbx}, {&Kernel::rsp, dwarf::rsp}, {&Kernel::rbp, dwarf::rbp},
    {&Kernel::rsi, dwarf::rsi}, {&Kernel::rdi, dwarf::rdi}, {&Kernel::r8, dwarf::r8},
    {&Kernel::r9, dwarf::r9},   {&Kernel::r10, dwarf::r10}, {&Kernel::r11, dwarf::r11},
    {&Kernel::r12, dwarf::r12}, {&Kernel::r13, dwarf::r13}, {&Kernel::r14, dwarf::r14},
    {&Kernel::r15, dwarf::r15},
    // clang-format on
});

constexpr unsigned vector_count = 16;
constexpr unsigned x87_count = 8;
constexpr unsigned dwarf_pc = 16;

}  // namespace

abi::Register dwarf_number(x86::Register which) {
  const auto index = static_cast<unsigned>(which);
  if (is_general(which)) return generals[index].number;
  return static_cast<abi::Register>(dwarf::xmm0 + index - generals.size());
}

x86::Register register_numbered(abi::Register number) {
  for (unsigned index = 0; index < generals.size() + vector_count; ++index) {
    const auto which = static_cast<x86::Register>(index);
    if (dwarf_number(which) == number) return which;
  }
  return x86::Register::none;
}

bool ThreadRegisters::load() {
  if (ptrace(PTRACE_GETREGS, thread_, nullptr, &kernel_) != 0) return false;
  for (std::size_t index = 0; index < generals.size(); ++index) {
    cpu.general[index] = kernel_.*generals[index].field;
  }
  cpu.fs_base = kernel_.fs_base;
  cpu.gs_base = kernel_.gs_base;
  cpu.pc = kernel_.rip;
  cpu.flags = kernel_.eflags;
  floating_.reset();
  return true;
}

const user_regs_struct& ThreadRegisters::for_kernel() {
  for (std::size_t index = 0; index < generals.size(); ++index) {
    kernel_.*generals[index].field = cpu.general[index];
  }
  kernel_.rip = cpu.pc;
  kernel_.eflags = cpu.flags;
  return kernel_;
}

Registers ThreadRegisters::for_dwarf() const {
  Registers registers;
  for (std::size_t index = 0; index < generals.size(); ++index) {
    registers.set(generals[index].number, cpu.general[index]);
  }
  registers.set(dwarf_pc, cpu.pc);
  return registers;
}

trace::RegisterId ThreadRegisters::id_of(abi::Register number) const {
  const x86::Register which = register_numbered(number);
  return which == x86::Register::none ? trace::none : static_cast<trace::RegisterId>(which);
}

bool ThreadRegisters::load_floating() {
  if (!floating_ && ptrace(PTRACE_GETFPREGS, thread_, nullptr, &floating_.emplace()) != 0) {
    floating_.reset();
  }
  return floating_.has_value();
}

user_fpregs_struct* ThreadRegisters::change_floating() {
  is_floating_changed_ = load_floating();
  return is_floating_changed_ ? &*floating_ : nullptr;
}

void ThreadRegisters::store_floating() {
  if (!std::exchange(is_floating_changed_, false)) return;
  ptrace(PTRACE_SETFPREGS, thread_, nullptr, &*floating_);
}

Bytes ThreadRegisters::contents(abi::Register number) {
  if (number < generals.size()) return bytes_of(cpu[register_numbered(number)]);
  if (number < dwarf::xmm0 || number >= dwarf::st0 + x87_count) return {};
  if (!load_floating()) return {};
  constexpr std::size_t slot = 16;
  constexpr std::size_t extended = 10;
  if (number < dwarf::st0) {
    return bytes_of(floating_->xmm_space).subspan(slot * (number - dwarf::xmm0), slot);
  }
  return bytes_of(floating_->st_space).subspan(slot * (number - dwarf::st0), extended);
}

}  // namespace cairn::record
