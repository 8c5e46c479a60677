#include "riscv/watch.hpp"

#include <bit>

#include "riscv/arithmetic.hpp"

namespace cairn::riscv {
namespace {

using check::Doubt;
using check::Register;
using check::Use;

Register lowest_of(RegisterSet registers) {
  return static_cast<Register>(std::countr_zero(registers));
}

// Nothing for an instruction whose result is the same whatever its operands, as `xor t0, t0, t0`.
std::optional<Use> use_by(const Instruction& instruction) {
  using enum Op;
  const bool has_zero = instruction.rs1 == 0 || instruction.rs2 == 0;
  const bool is_twice = instruction.rs1 == instruction.rs2;
  const Use unless_plain = instruction.immediate == 0 ? Use::copy : Use::mask;
  // clang-format off
  switch (instruction.op) {
    case addi: case addiw:    return instruction.immediate == 0 ? Use::copy : Use::compute;
    case add: case addw:      return has_zero ? Use::copy : Use::compute;
    case sub: case subw:      return is_twice ? std::nullopt : std::optional(Use::compute);
    case xor_:                if (is_twice) return {};
                              [[fallthrough]];
    case or_:                 return has_zero ? Use::copy : Use::mask;
    case and_:                return has_zero ? std::nullopt : std::optional(Use::mask);
    case mul:                 return has_zero ? std::nullopt : std::optional(Use::compute);
    case andi:                return instruction.immediate == 0 ? std::nullopt : std::optional(Use::mask);
    case ori: case xori:      return unless_plain;
    case sll: case srl: case sra: case sllw: case srlw: case sraw:
    case slli: case srli: case srai: case slliw: case srliw: case sraiw:
                              return Use::mask;
    case fsgnj_s: case fsgnj_d:
                              return is_twice ? Use::copy : Use::compute;
    case fmv_x_w: case fmv_w_x: case fmv_x_d: case fmv_d_x: case csrrw:
                              return Use::copy;
    case jalr:                return Use::commit;
    default: break;
  }
  // clang-format on
  return definition(instruction.op).kind == Kind::branch ? Use::decide : Use::compute;
}

struct Operand {
  std::uint64_t value = 0;
  std::uint64_t doubtful = 0;  // Its bits that are.
};

// The bits of a masking instruction's result that are in doubt.
std::uint64_t doubtful_bits(Op operation, Operand a, Operand b) {
  const std::uint64_t either = a.doubtful | b.doubtful;
  switch (operation) {
    case Op::and_: return either & (a.value | a.doubtful) & (b.value | b.doubtful);
    case Op::or_: return either & (~a.value | a.doubtful) & (~b.value | b.doubtful);
    // In `old ^ ((old ^ new) & field)`, the doubts cancel.
    case Op::xor_: return a.doubtful ^ b.doubtful;
    default: return b.doubtful != 0 ? ~0ULL : calculate(operation, a.doubtful, b.value);
  }
}

}  // namespace

Watch::Watch(Machine& machine, const Code& code)
    : machine_(&machine), core_(&machine.core()), code_(&code), checker_(core_->checker) {
  checker_->start(*this, core_->registers.data(), core_->pc);
  checker_->watch_stack(core_->memory.stack_addresses());
}

void Watch::before(const Instruction& instruction) {
  const Definition& about = definition(instruction.op);
  const Transfer transfer =
      about.kind == Kind::jump ? code_->transfer_of(core_->pc, instruction) : Transfer::jump;
  if (transfer == Transfer::return_to_caller) return;
  const std::optional<Doubt> doubt =
      about.access_size != 0 ? access_memory(instruction) : use_operands(instruction);
  const RegisterSet written = transfer == Transfer::call ? 0 : writes(instruction);
  if (written == 0) return;
  if (!is_half_set_) old_contents_ = core_->registers[lowest_of(written)];
  if (code_->is_pop(core_->pc, instruction))
    checker_->release(old_contents_, instruction.immediate);
  checker_->write(core_->pc, written);
  if (doubt && about.kind != Kind::system) checker_->cast_doubt(lowest_of(written), *doubt);
}

void Watch::after(std::uint64_t address, const Instruction& instruction) {
  const RegisterSet written = writes(instruction);
  if (!checker_->is_fixed(written)) return;
  // `la` is two instructions, and glibc gives gp the same value twice by it.
  const Instruction next = code_->fetch(address + instruction.size).value_or(Instruction{});
  is_half_set_ = (instruction.op == Op::auipc || instruction.op == Op::lui) &&
                 writes(next) == written && reads(next) == written;
  if (!is_half_set_) checker_->wrote_fixed(address, lowest_of(written), old_contents_);
}

std::optional<Doubt> Watch::access_memory(const Instruction& instruction) {
  const Definition& about = definition(instruction.op);
  checker_->use(core_->pc, instruction.rs1, Use::commit);
  const check::MemoryAccess access{.instruction = core_->pc,
                                   .address = core_->memory.address_in(
                                       core_->registers[instruction.rs1] + instruction.immediate),
                                   .size = about.access_size,
                                   .value = moved_register(instruction),
                                   .base = instruction.rs1};
  if (about.kind != Kind::load) {
    checker_->store(access);
    return {};
  }
  return checker_->load(access);
}

std::optional<Doubt> Watch::use_operands(const Instruction& instruction) {
  const RegisterSet operands = reads(instruction);
  const std::optional<Use> how =
      checker_->is_doubtful(operands) ? use_by(instruction) : std::nullopt;
  if (!how) return {};
  std::optional<Doubt> passed;
  Operand a{core_->registers[instruction.rs1]};
  Operand b{definition(instruction.op).operands == "dst"
                ? core_->registers[instruction.rs2]
                : static_cast<std::uint64_t>(instruction.immediate)};
  for (RegisterSet rest = operands; rest != 0; rest &= rest - 1) {
    const std::optional<Doubt> doubt = checker_->use(core_->pc, lowest_of(rest), *how);
    if (!doubt) continue;
    if (lowest_of(rest) == instruction.rs1) a.doubtful = doubt->bits;
    if (lowest_of(rest) == instruction.rs2) b.doubtful = doubt->bits;
    passed = doubt;
  }
  if (passed && how == Use::mask) {
    const Xlen xlen = core_->image.xlen;
    a.doubtful = as_register(a.doubtful, xlen);
    b.doubtful = as_register(b.doubtful, xlen);
    passed->bits = doubtful_bits(operation_of(instruction.op, xlen), a, b);
  }
  return passed;
}

// libgcc's __divsi3 sends the hard cases to code of its own that lies past __udivsi3, and the rest
// straight on into it. Its helpers for saving registers are one chain with many entries.
void Watch::ran_into_function(std::uint64_t from, std::uint64_t function) {
  const std::optional<Instruction> last = code_->fetch(from);
  if (!last || author_of(from) != check::Author::person) return;
  const bool reaches_past = definition(last->op).kind == Kind::branch && last->immediate > 4 &&
                            checker_->depth() > 0 && from - core_->call->entry < 16;
  const Instruction linked = code_->fetch(core_->registers[reg::t0] - 4).value_or(Instruction{});
  const bool is_in_helper = definition(linked.op).kind == Kind::jump && linked.rd == reg::t0;
  if (reaches_past || is_in_helper || frame_at(function).function.starts_with("__")) return;
  const std::uint64_t pc = std::exchange(core_->pc, from);
  checker_->fell_through(from, function);
  core_->pc = pc;
}

std::vector<Frame> Watch::stack() { return frames_of(*machine_); }

Frame Watch::frame_at(std::uint64_t address) {
  address = core_->memory.address_in(address);
  const std::vector<Frame> frames = frames_at(*core_, CodeAddress::instruction(address));
  return frames.empty() || !core_->image.holds_code(address) ? Frame{.address = address}
                                                             : frames.front();
}

check::Author Watch::author_of(std::uint64_t address) { return code_->author_of(address); }

std::uint64_t Watch::writer_from(std::uint64_t address, Register number) {
  std::uint64_t at = address;
  for (int count = 0; count < Code::longest_run; ++count) {
    const std::optional<Instruction> instruction = code_->fetch(at);
    if (!instruction) break;
    if ((writes(*instruction) & check::bit(number)) != 0) return at;
    at += instruction->size;
  }
  return address;
}

std::uint64_t Watch::stack_mover(std::uint64_t entry, std::uint64_t end, std::int64_t by) {
  constexpr std::uint64_t farthest = 1 << 16;
  const Symbol* function = core_->image.function_at(end);
  std::uint64_t at = function != nullptr ? function->address : entry;
  if (entry <= end) at = std::max(at, entry);
  std::optional<std::uint64_t> first;
  std::optional<std::uint64_t> same_way;
  while (at < end && end - at < farthest) {
    const std::optional<Instruction> instruction = code_->fetch(at);
    if (!instruction) break;
    if ((writes(*instruction) & check::bit(reg::sp)) != 0) {
      if (!first) first = at;
      if (by != 0 && (instruction->immediate < 0) == (by < 0)) {
        if (!same_way || instruction->immediate == by) same_way = at;
      }
    }
    at += instruction->size;
  }
  return same_way.value_or(first.value_or(end));
}

bool Watch::expects_overwrite(std::uint64_t saver) { return code_->is_in_unwinder(saver); }

std::optional<Register> Watch::stored_by(std::uint64_t address) {
  const std::optional<Instruction> instruction = code_->fetch(address);
  if (!instruction || definition(instruction->op).kind != Kind::store) return {};
  return moved_register(*instruction);
}

}  // namespace cairn::riscv
