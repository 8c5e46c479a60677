// Hears of every instruction that a machine runs. A machine with one goes a step at a time.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"
#include "isa/riscv.hpp"

namespace cairn::riscv {

struct OpenCall;

class Observer {
 public:
  // All that follows, up to the next of these, is this instruction's doing.
  virtual void begin_step(std::uint64_t address, const Instruction& instruction) = 0;

  virtual void wrote_register(unsigned number) = 0;
  virtual void wrote_memory(std::uint64_t address, std::uint64_t size) = 0;
  virtual void read_memory(std::uint64_t address, std::uint64_t size) = 0;

  // `call` is a handler's when its return address is OpenCall::nowhere.
  virtual void entered(const OpenCall& call) = 0;
  virtual void left(bool by_returning) = 0;

  // A jump that is neither a call nor a return. It may be a tail call.
  virtual void jumped(std::uint64_t target) = 0;

  virtual void explained(std::string_view text) = 0;
  virtual void printed(unsigned descriptor, Bytes bytes) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace cairn::riscv
