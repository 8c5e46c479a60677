// The registers of a stopped x86-64 thread, in the forms that the recorders' helpers ask for.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>

#include "abi/machine.hpp"
#include "base/registers.hpp"
#include "isa/x86.hpp"
#include "trace/catalog.hpp"

namespace cairn::record {

namespace x86 = isa::x86;

struct Cpu : x86::RegisterValues {
  std::uint64_t pc = 0;
  std::uint64_t flags = 0;

  std::uint64_t& operator[](x86::Register which) { return general[static_cast<unsigned>(which)]; }
  std::uint64_t operator[](x86::Register which) const {
    return general[static_cast<unsigned>(which)];
  }
  std::uint64_t sp() const { return (*this)[x86::Register::rsp]; }
};

// Between the numbers of the instruction set and those of DWARF, for general registers and xmm0 to
// xmm15. Any other is `Register::none`.
abi::Register dwarf_number(x86::Register which);
x86::Register register_numbered(abi::Register number);

// What finding a variable asks of a stopped thread, on any machine.
class ThreadState : public abi::RegisterFile {
 public:
  virtual std::uint64_t pc() const = 0;
  virtual Registers for_dwarf() const = 0;

  // `trace::none` for a register that the trace leaves out.
  virtual trace::RegisterId id_of(abi::Register number) const = 0;

 protected:
  ~ThreadState() = default;
};

class ThreadRegisters final : public ThreadState {
 public:
  explicit ThreadRegisters(pid_t thread) : thread_(thread) {}

  // False when the thread has been killed.
  bool load();

  // With what has been done to `cpu` since.
  const user_regs_struct& for_kernel();

  // Null when the thread has been killed. Changes reach the thread by `store_floating`.
  user_fpregs_struct* change_floating();
  void store_floating();

  std::uint64_t pc() const override { return cpu.pc; }
  Registers for_dwarf() const override;
  trace::RegisterId id_of(abi::Register number) const override;

  // Vector and x87 registers are fetched when they are first asked for.
  Bytes contents(abi::Register number) override;

  Cpu cpu;

 private:
  bool load_floating();

  pid_t thread_;
  user_regs_struct kernel_{};
  std::optional<user_fpregs_struct> floating_;
  bool is_floating_changed_ = false;
};

template <typename T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

}  // namespace cairn::record
