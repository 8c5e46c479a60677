// The user-level control and status registers.
#include <chrono>

#include "riscv/core.hpp"

namespace cairn::riscv {
namespace {

enum : unsigned {
  fflags = 0x001,
  frm = 0x002,
  fcsr = 0x003,
  cycle = 0xc00,
  time = 0xc01,
  instret = 0xc02,
  high_half = 0x080,
};

struct TrapRegister {
  unsigned number;
  std::uint64_t TrapRegisters::* member;
  std::uint64_t writable = UINT64_MAX;
};

constexpr TrapRegister trap_registers[] = {
    {0x000, &TrapRegisters::status, 0x11}, {0x004, &TrapRegisters::enabled},
    {0x005, &TrapRegisters::vector},       {0x040, &TrapRegisters::scratch},
    {0x041, &TrapRegisters::pc},           {0x042, &TrapRegisters::cause},
    {0x043, &TrapRegisters::value},        {0x044, &TrapRegisters::pending},
};

std::uint64_t unix_milliseconds() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

}  // namespace

std::optional<std::uint64_t> read_csr(const Core& core, unsigned number) {
  switch (number) {
    case fflags: return core.float_flags;
    case frm: return core.rounding;
    case fcsr: return core.rounding << 5 | core.float_flags;
    case cycle:
    case instret: return core.instructions;
    case time: return unix_milliseconds();
    case cycle + high_half:
    case instret + high_half: return core.instructions >> 32;
    case time + high_half: return unix_milliseconds() >> 32;
  }
  for (const TrapRegister& row : trap_registers) {
    if (row.number == number) return core.traps.*row.member;
  }
  return {};
}

bool write_csr(Core& core, unsigned number, std::uint64_t value) {
  if (number == fflags || number == fcsr) core.float_flags = value & 0x1f;
  if (number == frm || number == fcsr) core.rounding = (number == frm ? value : value >> 5) & 7;
  for (const TrapRegister& row : trap_registers) {
    if (row.number == number) core.traps.*row.member = value & row.writable;
  }
  return number < cycle;
}

}  // namespace cairn::riscv
