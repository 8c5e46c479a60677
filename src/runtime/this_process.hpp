// This process, as the unwinder sees any process. Make one for each walk.
#pragma once

#include <array>
#include <cstdint>

#include "unwind/walk.hpp"

namespace cairn::runtime {

class ThisProcess final : public unwind::AddressSpace {
 public:
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;
  unwind::Rule rule_at(std::uint64_t address) override;
  bool is_code(std::uint64_t address) override;
  std::uint64_t signature_bits() override;

  // Whether a rule was called absent only because a file could not be opened just now.
  bool missed_a_file() const { return missed_a_file_; }

 private:
  bool can_read(std::uint64_t address);

  std::array<std::uint64_t, 4> readable_pages_{};
  bool missed_a_file_ = false;
};

}  // namespace cairn::runtime
