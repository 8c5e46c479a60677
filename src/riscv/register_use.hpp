// What a function without debug information takes and gives, as far as its code shows.
//
// It takes an argument register that some path reads before writing it. It gives a0 or fa0 when
// some path returns with a value of its own there, and has not spent that value on an `ecall`.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "riscv/image.hpp"

namespace cairn::riscv {

// In order of precedence, as a function that computes a real often counts in a0.
enum class Returned : std::uint8_t { nothing, integer, single, double_precision };

struct RegisterUse {
  RegisterSet takes = 0;
  Returned gives = Returned::nothing;
};

class RegisterUses {
 public:
  // `image` must outlive it.
  explicit RegisterUses(const Image& image) : image_(&image) {}

  RegisterUse of(std::uint64_t entry);

 private:
  class Walk;

  const Image* image_;
  std::unordered_map<std::uint64_t, RegisterUse> known_;
  unsigned depth_ = 0;
};

}  // namespace cairn::riscv
