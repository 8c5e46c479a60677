// A program's memory: a few regions, each one block of the host's. An access first tries a window,
// which is the stack or the region last used; only a miss searches the regions.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/address.hpp"
#include "base/pages.hpp"
#include "riscv/image.hpp"

namespace cairn::riscv {

enum class Access : std::uint8_t { read, write, inspect };

struct Window {
  std::uint64_t begin = 0;  // As a register would hold it.
  std::uint8_t* host = nullptr;
  std::array<std::uint64_t, 4> counts = {};  // Of the places for 1, 2, 4 and 8 bytes.

  // Rotating makes a misaligned offset huge, so one comparison tests alignment and both ends.
  // Eight bytes need only a word's alignment, which is all that RARS's stack has.
  template <std::size_t Size>
  bool holds(std::uint64_t offset) const {
    constexpr int order = std::countr_zero(Size);
    return std::rotr(offset, order < 2 ? order : 2) < counts[order];
  }
};

class GuestMemory {
 public:
  // Where a Linux program's stack and anonymous mappings lie, and how much it may allocate.
  static constexpr AddressRange linux_stack{0x7f800000, 0x80000000};
  static constexpr AddressRange linux_mappings{0x40000000, 0x7f000000};
  static constexpr std::uint64_t heap_limit = 1 << 30;
  static constexpr std::uint64_t page_size = 4096;

  // Throws a Failure when the image does not fit.
  GuestMemory(const Image& image, bool self_modifying);

  Window stack;
  Window readable;
  Window writable;

  AddressRange stack_addresses() const { return stack_addresses_; }

  // The address that a register's value stands for.
  std::uint64_t address_in(std::uint64_t value) const { return value & address_mask_; }

  // From `address` to the end of what may be accessed so. Empty when that is nothing.
  std::span<std::uint8_t> from(std::uint64_t address, Access access) const;

  // Null unless all of the bytes may be accessed. Moves a window there.
  std::uint8_t* locate(std::uint64_t address, std::size_t size, Access access);

  // Makes a Linux program's heap or mappings reach `end`. False when it may not have so much.
  bool extend_heap(std::uint64_t end);
  bool extend_mappings(std::uint64_t end);

 private:
  struct Region {
    AddressRange addresses;
    std::uint64_t writable_from = 0;
    bool is_readable = true;
    Pages pages = {};
  };

  void lay_out_assembly(const Image& image, bool self_modifying);
  void lay_out_executable(const Image& image);
  const Region* region_of(std::uint64_t address, Access access) const;
  Window window_on(const Region& region, std::uint64_t begin) const;
  bool extend(Region& region, std::uint64_t end);

  std::vector<Region> regions_;  // A Linux program's end with its heap, mappings and stack.
  AddressRange stack_addresses_;
  std::uint64_t address_mask_;
  std::uint64_t allocated_ = 0;
  Xlen xlen_;
};

// What a register holds for `value`. RV32's are kept sign-extended, so that RV64's instructions
// serve for both.
constexpr std::uint64_t as_register(std::uint64_t value, Xlen xlen) {
  return xlen == Xlen::rv32 ? static_cast<std::uint64_t>(static_cast<std::int32_t>(value)) : value;
}

}  // namespace cairn::riscv
