// One system call in progress, and the rows of the table that they are found in. RISC-V uses the
// kernel's generic numbers, flags and errno values, which are also x86-64's apart from the numbers.
#pragma once

#include <cerrno>
#include <initializer_list>
#include <span>
#include <string_view>

#include "riscv/linux_calls.hpp"

namespace cairn::riscv {

struct LinuxCall {
  Machine& machine;
  LinuxProcess& process;

  bool is_wide() const { return machine.image().xlen == Xlen::rv64; }
  std::size_t word_size() const { return is_wide() ? 8 : 4; }

  // Arguments count from 0.
  std::int64_t number(unsigned index) const {
    return static_cast<std::int64_t>(machine.get(reg::a0 + index));
  }
  int integer(unsigned index) const { return static_cast<int>(number(index)); }
  std::uint64_t word(unsigned index) const {
    return machine.get(reg::a0 + index) & (is_wide() ? UINT64_MAX : UINT32_MAX);
  }

  // On RV32 an offset takes two arguments, the low half first.
  std::int64_t offset(unsigned index) const {
    return static_cast<std::int64_t>(is_wide() ? word(index) : word(index) | word(index + 1) << 32);
  }

  // The host's descriptor for an argument, or -1, which the host then refuses.
  int descriptor(unsigned index) const {
    const auto file = static_cast<std::size_t>(integer(index));
    return file < process.files.size() ? process.files[file].get() : -1;
  }

  std::uint64_t load(std::uint64_t address, std::size_t size) const {
    std::uint64_t value = 0;
    std::memcpy(&value, machine.read(address, size).data(), size);
    return value;
  }

  // Writes each of `values` in `size` bytes.
  void store(std::uint64_t address, std::size_t size,
             std::initializer_list<std::int64_t> values) const {
    for (const std::int64_t& value : values) {
      machine.write(address, {reinterpret_cast<const std::uint8_t*>(&value), size});
      address += size;
    }
  }
};

inline std::int64_t or_errno(std::int64_t result) { return result < 0 ? -errno : result; }

struct LinuxRow {
  std::uint16_t number;
  std::string_view name;
  std::uint8_t shown;  // How many arguments a trace shows.
  std::int64_t (*run)(const LinuxCall& call);
};

std::span<const LinuxRow> linux_file_calls();

}  // namespace cairn::riscv
