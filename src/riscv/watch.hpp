// Puts RISC-V instructions into the checker's terms, one at a time, and answers its questions.
#pragma once

#include "check/checker.hpp"
#include "riscv/code.hpp"

namespace cairn::riscv {

class Watch final : public check::Subject {
 public:
  Watch(Machine& machine, const Code& code);

  // Around the instruction at the pc. Calls and returns are the interpreter's to tell of.
  void before(const Instruction& instruction);
  void after(std::uint64_t address, const Instruction& instruction);

  // Execution has gone on from `from` to the next address, where a function begins.
  void ran_into_function(std::uint64_t from, std::uint64_t function);

  std::vector<Frame> stack() override;
  Frame frame_at(std::uint64_t address) override;
  check::Author author_of(std::uint64_t address) override;
  std::uint64_t writer_from(std::uint64_t address, check::Register number) override;
  std::uint64_t stack_mover(std::uint64_t entry, std::uint64_t end, std::int64_t by) override;
  std::optional<check::Register> stored_by(std::uint64_t address) override;
  bool expects_overwrite(std::uint64_t saver) override;

 private:
  std::optional<check::Doubt> access_memory(const Instruction& instruction);
  std::optional<check::Doubt> use_operands(const Instruction& instruction);

  Machine* machine_;
  Core* core_;
  const Code* code_;
  check::Checker* checker_;
  std::uint64_t old_contents_ = 0;  // Of the register that is about to be written.
  bool is_half_set_ = false;        // The last instruction gave it only its upper bits.
};

}  // namespace cairn::riscv
