#include "riscv/register_use.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "riscv/rars_calls.hpp"

namespace cairn::riscv {
namespace {

constexpr RegisterSet a0 = RegisterSet{1} << reg::a0;
constexpr RegisterSet a7 = RegisterSet{1} << reg::a7;
constexpr RegisterSet fa0 = a0 << reg::first_float;
constexpr RegisterSet arguments = 0xff * (a0 | fa0);

// What is known at one place on one path.
struct Path {
  std::uint64_t address = 0;
  RegisterSet written = 0;  // Of the arguments.
  Returned result = Returned::nothing;
  std::int32_t service = 0;  // The constant in a7.

  auto operator<=>(const Path&) const = default;
};

// A mnemonic names its result's format first: fadd.d, fcvt.d.w.
Returned format_of(const Instruction& instruction) {
  const std::string_view name = definition(instruction.op).name;
  const bool is_double = instruction.op == Op::fld || name.find(".d") == name.find('.');
  return is_double && instruction.op != Op::flw ? Returned::double_precision : Returned::single;
}

}  // namespace

class RegisterUses::Walk {
 public:
  explicit Walk(RegisterUses& uses) : uses_(&uses), image_(uses.image_) {}

  RegisterUse from(std::uint64_t entry) {
    constexpr std::size_t most_visits = 4096;
    std::set<Path> seen;
    for (pending_.push_back({entry}); !pending_.empty() && seen.size() < most_visits;) {
      const Path path = pending_.back();
      pending_.pop_back();
      if (image_->holds_code(path.address) && seen.insert(path).second) follow(path);
    }
    // Deep in a library something always saves a7, but arguments are handed out with no gap.
    for (RegisterSet next : {a0, fa0}) {
      for (; (next & (found_.takes | passed_on_)) != 0; next <<= 1) found_.takes |= next;
    }
    return found_;
  }

 private:
  Instruction at(std::uint64_t address) const {
    return decode(image_->bytes_from(address), image_->xlen);
  }

  void follow(Path path) {
    const std::uint64_t address = path.address;
    const Instruction instruction = at(address);
    const Kind kind = definition(instruction.op).kind;
    found_.takes |= reads(instruction) & arguments & ~path.written;
    path.address += instruction.size;
    if (kind == Kind::jump) return jump(path, instruction, address);
    if (instruction.op == Op::ecall) return call_environment(path);
    if (instruction.op == Op::illegal || instruction.op == Op::uret) return;

    const RegisterSet written = writes(instruction);
    path.written |= written & arguments;
    if (written == a0) path.result = std::max(path.result, Returned::integer);
    if (written == fa0) path.result = format_of(instruction);
    if (written == a7) {
      const bool is_constant = instruction.op == Op::addi && instruction.rs1 == reg::zero;
      path.service = is_constant ? instruction.immediate : 0;
    }
    pending_.push_back(path);
    if (kind != Kind::branch) return;
    path.address = address + instruction.immediate;
    pending_.push_back(path);
  }

  // `call` and `tail` are an auipc and a jalr.
  std::optional<std::uint64_t> destination(const Instruction& jump, std::uint64_t address) const {
    if (jump.op == Op::jal) return target_of(jump, address);
    const Instruction upper = at(address - 4);
    if (upper.op != Op::auipc || upper.rd != jump.rs1) return {};
    return address - 4 + upper.immediate + jump.immediate;
  }

  void jump(Path path, const Instruction& instruction, std::uint64_t address) {
    const std::optional<std::uint64_t> target = destination(instruction, address);
    if (instruction.rd == reg::ra) {
      const RegisterUse callee = target ? uses_->of(*target) : RegisterUse();
      passed_on_ |= callee.takes & ~path.written;
      path = {.address = path.address, .written = arguments, .result = callee.gives};
    } else if (instruction.rd == reg::zero && target) {
      path.address = *target;
    } else if (instruction.rd == reg::zero) {
      found_.gives = std::max(found_.gives, path.result);
      return;
    }
    pending_.push_back(path);
  }

  void call_environment(Path path) {
    constexpr std::int32_t rars_exit = 10, exit = 93, linux_exit_group = 94;
    const bool is_linux = image_->platform == Platform::linux_elf;
    const RegisterUse service =
        is_linux ? RegisterUse{a0, Returned::integer} : use_of_rars_call(path.service);
    found_.takes |= service.takes & ~path.written;
    if (path.service == exit || path.service == (is_linux ? linux_exit_group : rars_exit)) return;
    if (service.gives != Returned::nothing) {
      path.written |= service.gives == Returned::integer ? a0 : fa0;
      path.result = service.gives;
    } else if ((service.takes & (path.result == Returned::integer ? a0 : fa0)) != 0) {
      path.result = Returned::nothing;
    }
    pending_.push_back(path);
  }

  RegisterUses* uses_;
  const Image* image_;
  std::vector<Path> pending_;
  RegisterUse found_;
  RegisterSet passed_on_ = 0;
};

RegisterUse RegisterUses::of(std::uint64_t entry) {
  constexpr unsigned deepest = 32;
  if (depth_ == deepest) return {};
  // While it is being worked out, a recursive call adds nothing.
  if (const auto [known, is_new] = known_.try_emplace(entry); !is_new) return known->second;
  ++depth_;
  const RegisterUse use = Walk(*this).from(entry);
  --depth_;
  return known_[entry] = use;
}

}  // namespace cairn::riscv
