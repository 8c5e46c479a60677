// Addresses and ranges of them, in any machine's address space.
#pragma once

#include <cstdint>

namespace cairn {

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  // Exclusive.

  constexpr bool contains(std::uint64_t address) const { return begin <= address && address < end; }
  constexpr bool empty() const { return end <= begin; }
  constexpr std::uint64_t size() const { return end - begin; }
  bool operator==(const AddressRange&) const = default;
};

// Where a frame is executing. A return address is the byte *after* a call, which may belong to
// the next line, or after a noreturn call to the next function. The "minus one" lives here alone.
class CodeAddress {
 public:
  constexpr CodeAddress() = default;

  // The instruction that runs next: the innermost frame, or one that a signal interrupted.
  static constexpr CodeAddress instruction(std::uint64_t address) { return {address, false}; }
  static constexpr CodeAddress return_address(std::uint64_t address) { return {address, true}; }

  constexpr std::uint64_t value() const { return value_; }
  constexpr bool is_return_address() const { return is_return_address_; }

  // An address inside the instruction that the frame is executing.
  constexpr std::uint64_t for_lookup() const { return value_ - (is_return_address_ ? 1 : 0); }

  bool operator==(const CodeAddress&) const = default;

 private:
  constexpr CodeAddress(std::uint64_t value, bool is_return_address)
      : value_(value), is_return_address_(is_return_address) {}

  std::uint64_t value_ = 0;
  bool is_return_address_ = false;
};

}  // namespace cairn
