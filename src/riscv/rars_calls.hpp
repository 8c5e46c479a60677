// RARS's environment calls: the number is in a7, and the arguments from a0 or fa0.
#pragma once

#include <cstdint>
#include <map>

#include "riscv/java_numbers.hpp"
#include "riscv/machine.hpp"
#include "riscv/rars_files.hpp"
#include "riscv/register_use.hpp"

namespace cairn::riscv {

class RarsCalls : public Environment {
 public:
  struct State {
    bool exact;
    RarsFiles files;
    std::uint64_t heap_next;
    std::map<std::int32_t, JavaRandom> random_streams = {};
  };

  // `exactly_rars` keeps the defects that a program can observe, and RARS's words for failures.
  RarsCalls(const Image& image, const Sandbox& sandbox, bool exactly_rars = false)
      : state_{exactly_rars, {sandbox, exactly_rars}, image.heap_start} {}

  void call(Machine& machine) override;
  void flush() override { state_.files.flush(); }

 private:
  State state_;
};

// Nothing for a number that is no call.
RegisterUse use_of_rars_call(std::int32_t number);

}  // namespace cairn::riscv
