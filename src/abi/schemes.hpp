// What the schemes share as they place one call's arguments. Each scheme has a file of its own.
#pragma once

#include <algorithm>
#include <cstdint>

#include "abi/passing.hpp"
#include "abi/shapes.hpp"

namespace cairn::abi {

// Registers that are handed out in order.
class RegisterQueue {
 public:
  explicit RegisterQueue(RegisterList registers) : registers_(registers) {}

  std::size_t taken() const { return taken_; }
  std::size_t left() const { return registers_.size() - taken_; }
  void skip(std::size_t count) { taken_ += std::min(count, left()); }
  void close() { skip(left()); }

  // There must be one left.
  Piece take(std::uint64_t offset, std::uint64_t size) {
    return {.in_register = registers_[taken_++], .offset = offset, .size = size};
  }

  // Spreads a value over as many as it needs, `width` bytes to each. There must be enough.
  Location spread(std::uint64_t size, std::uint64_t width) {
    Location location = {.size = size};
    for (std::uint64_t offset = 0; offset < size; offset += width) {
      location.pieces.push_back(take(offset, std::min(width, size - offset)));
    }
    return location;
  }

 private:
  RegisterList registers_;
  std::size_t taken_ = 0;
};

inline Location in_register(Register number, std::uint64_t size) {
  return {.pieces = {{.in_register = number, .size = size}}, .size = size};
}

// `address` is where a pointer to the value travels.
inline Location by_address(Location address, const Type& value) {
  address.size = value.size;
  address.is_indirect = true;
  return address;
}

struct Plan {
  const Convention& convention;
  const Types& types;
  const Signature& signature;

  std::uint64_t word = convention.machine().word_size;
  RegisterQueue integers{convention.integer_arguments};
  RegisterQueue floats{convention.floating_arguments};
  Passing passing = {.parameters = std::vector<Location>(signature.parameters.size())};

  const Type& result() const { return types[signature.result]; }
  const Type& parameter(std::size_t index) const { return types[signature.parameters[index].type]; }
  std::size_t count() const { return signature.parameters.size(); }
  bool is_variadic() const { return signature.fixed_count.has_value(); }
  bool is_unnamed(std::size_t index) const {
    return index >= signature.fixed_count.value_or(count());
  }
  std::uint64_t words_in(std::uint64_t size) const { return (size + word - 1) / word; }

  // Takes the next whole words of the stack.
  Location on_stack(std::uint64_t size, std::uint64_t alignment = 1) {
    const std::uint64_t start = round_up(passing.stack_bytes, std::max(alignment, word));
    passing.stack_bytes = start + round_up(size, word);
    return {.pieces = {{.stack_offset = convention.shadow_space + start, .size = size}},
            .size = size};
  }

  // A pointer to `value`, in the next integer register or else on the stack.
  Location address_of(const Type& value) {
    return by_address(integers.left() > 0 ? integers.spread(word, word) : on_stack(word), value);
  }

  // Microsoft returns through memory every class that a member function returns, and any that is
  // more than plain data. The hidden pointer then follows `this`.
  bool returns_microsoft_class() const {
    return convention.platform == Platform::microsoft && is_record(result()) &&
           (signature.has_this || result().is_more_than_data);
  }
  std::size_t hidden_position() const {
    return convention.platform == Platform::microsoft && signature.has_this && is_record(result())
               ? 1
               : 0;
  }
};

void plan_aapcs64(Plan& plan);
void plan_ms64(Plan& plan);
void plan_riscv(Plan& plan);
void plan_sysv64(Plan& plan);
void plan_x86(Plan& plan);

}  // namespace cairn::abi
