// The rows of the convention table that a file's code could follow, with their registers as the
// decoder numbers them.
#pragma once

#include <string_view>
#include <vector>

#include "abi/conventions.hpp"
#include "flow/code.hpp"

namespace cairn::recognize {

using isa::x86::Register;
using isa::x86::RegisterSet;
using isa::x86::set_of;

// The 16 general registers and xmm0 to xmm15, which are all that any convention gives a role.
inline constexpr unsigned followed_count = 32;
inline constexpr RegisterSet followed = UINT32_MAX & ~set_of(Register::rsp);
inline constexpr RegisterSet vector_registers = 0xffff0000;
inline constexpr auto xmm1 = static_cast<Register>(unsigned(Register::xmm0) + 1);
inline constexpr auto xmm2 = static_cast<Register>(unsigned(Register::xmm0) + 2);
inline constexpr RegisterSet result_registers =
    set_of(Register::rax, Register::rdx, Register::xmm0, xmm1);

// Calls `visit(register)` for each member, lowest first.
template <typename Visit>
void for_each_register(RegisterSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<Register>(std::countr_zero(set)));
}

struct Row {
  const abi::Convention* convention = nullptr;
  std::vector<Register> integers;
  std::vector<Register> floats;
  RegisterSet arguments = 0;
  RegisterSet saved = 0;

  // `used` and every argument register that is handed out before one of them.
  RegisterSet filled(RegisterSet used) const;

  // In the order of the parameters, as far as that can be known.
  std::vector<Register> in_order(RegisterSet used) const;
};

struct Rows {
  explicit Rows(const flow::Code& code);

  const Row& usual() const { return all.front(); }
  const Row& named(std::string_view name) const;
  std::uint8_t index_of(std::string_view name) const {
    return static_cast<std::uint8_t>(&named(name) - all.data());
  }

  // Code that records a crash reads every register, and takes none.
  bool records_context(RegisterSet read) const { return std::popcount(read & always_saved) >= 3; }

  // What Microsoft's x64 has the callee save, and System V does not.
  RegisterSet disputed() const { return ever_saved & ~always_saved; }

  abi::Platform platform;
  std::vector<Row> all;
  Row system_call;  // Linux's.
  RegisterSet any_argument = 0;
  RegisterSet always_saved = followed;
  RegisterSet ever_saved = 0;
};

}  // namespace cairn::recognize
