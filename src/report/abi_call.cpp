#include "report/abi_call.hpp"

#include <algorithm>
#include <bit>

#include "base/failure.hpp"

namespace cairn::report {
namespace {

using abi::Architecture;

// A piece of an argument, or the address of one.
struct Operand {
  std::string name;
  abi::Piece piece;
  bool is_address = false;
  bool is_part = false;

  // "s[8..15]" is those bytes of s.
  std::string bytes(std::uint64_t offset, std::uint64_t size) const {
    if (!is_part && size == piece.size) return name;
    return concatenate(name, '[', piece.offset + offset, "..", piece.offset + offset + size - 1,
                       ']');
  }
  std::string text() const { return is_address ? '&' + name : bytes(0, piece.size); }
  std::string remark() const {
    if (!is_address) return {};
    return name == "result" ? "where the callee is to put it" : "of a copy that the caller makes";
  }
};

struct Operands {
  std::vector<Operand> in_registers;
  std::vector<Operand> on_stack;  // Highest first.
};

Operands operands_of(const abi::Prototype& function) {
  Operands operands;
  const auto add = [&](const std::string& name, const abi::Location& location) {
    for (const abi::Piece& piece : location.pieces) {
      Operand operand = {name, piece, location.is_indirect, location.pieces.size() > 1};
      (piece.in_register ? operands.in_registers : operands.on_stack).push_back(operand);
      if (!location.copy) continue;
      operand.piece.in_register = location.copy;
      operands.in_registers.push_back(operand);
    }
  };
  if (function.passing.result.is_indirect) add("result", function.passing.result);
  for (std::size_t index = 0; index < function.passing.parameters.size(); ++index) {
    add(parameter_name(function.signature, index), function.passing.parameters[index]);
  }
  std::ranges::sort(operands.on_stack, std::greater(),
                    [](const Operand& operand) { return operand.piece.stack_offset; });
  return operands;
}

bool is_riscv(const abi::Machine& machine) {
  return machine.architecture == Architecture::riscv32 ||
         machine.architecture == Architecture::riscv64;
}

std::string load(const abi::Machine& machine, const Operand& operand) {
  const std::string target = name_of(machine, operand.piece);
  const abi::Bank bank = machine.find(*operand.piece.in_register)->bank;
  const std::uint64_t size = operand.piece.size;
  if (bank == abi::Bank::integer) {
    return concatenate(is_riscv(machine) ? "mv " : "mov ", target, ", ", operand.text());
  }
  const std::size_t width = std::min<std::size_t>(std::bit_width(size - 1), 5);  // 2 for 4 bytes.
  if (is_riscv(machine))
    return concatenate("fmv.", "hhsdqq"[width], ' ', target, ", ", operand.text());
  if (machine.link)
    return concatenate("ldr ", "bhsdqq"[width], target.substr(1), ", ", operand.text());
  constexpr std::string_view moves[] = {"movd", "movd", "movss", "movsd", "movups", "vmovups"};
  return concatenate(bank == abi::Bank::x87 ? "movq" : moves[width], ' ', target, ", ",
                     operand.text());
}

std::string adjust_stack(const abi::Machine& machine, bool lowers, std::uint64_t size) {
  if (is_riscv(machine)) return concatenate("addi sp, sp, ", lowers ? "-" : "", size);
  return concatenate(lowers ? "sub " : "add ", machine.name_of(machine.stack_pointer),
                     machine.link ? ", sp, #" : ", ", size);
}

// x86 pushes from the last argument to the first. The others make room, and then store.
void place_on_stack(const abi::Prototype& function, std::span<const Operand> operands,
                    std::uint64_t total, Rows& code) {
  constexpr std::uint64_t most_pushes = 4;
  const abi::Machine& machine = function.convention.machine();
  const std::uint64_t word = machine.word_size;
  if (machine.link) {
    if (total != 0) code.push_back({adjust_stack(machine, true, total), "room for arguments"});
    for (const Operand& operand : operands) {
      const std::uint64_t at = operand.piece.stack_offset;
      const std::string_view store = !is_riscv(machine) ? "str " : word == 4 ? "sw " : "sd ";
      code.push_back({concatenate(store, operand.text(), ", ",
                                  is_riscv(machine) ? concatenate(at, "(sp)")
                                                    : concatenate("[sp, #", at, ']')),
                      operand.piece.size > word
                          ? concatenate("and so on, for all ", operand.piece.size, " bytes")
                          : operand.remark()});
    }
    return;
  }
  std::uint64_t top = total;
  for (const Operand& operand : operands) {
    const std::uint64_t size = round_up(operand.piece.size, word);
    if (const std::uint64_t gap = top - operand.piece.stack_offset - size) {
      code.push_back({adjust_stack(machine, true, gap), "padding, for alignment"});
    }
    top = operand.piece.stack_offset;
    if (size == word) {
      code.push_back({"push " + operand.text(), operand.remark()});
    } else if (size > most_pushes * word) {
      code.push_back({adjust_stack(machine, true, size), "and copy " + operand.name + " there"});
    } else {
      for (std::uint64_t end = size; end > 0; end -= word) {
        code.push_back({"push " + operand.bytes(end - word,
                                                std::min(end, operand.piece.size) - (end - word))});
      }
    }
  }
  if (top != 0) code.push_back({adjust_stack(machine, true, top), "shadow space"});
}

std::string_view trap_of(const abi::Machine& machine) {
  switch (machine.architecture) {
    case Architecture::x86: return "int 0x80";
    case Architecture::x86_64: return "syscall";
    case Architecture::aarch64: return "svc #0";
    default: return "ecall";
  }
}

}  // namespace

std::string name_of(const abi::Machine& machine, const abi::Piece& piece) {
  if (!piece.in_register) return concatenate("stack+", piece.stack_offset);
  std::string name(machine.name_of(*piece.in_register));
  if (name.starts_with("xmm") && piece.size > 16) name[0] = piece.size > 32 ? 'z' : 'y';
  return name;
}

std::string parameter_name(const abi::Signature& signature, std::size_t index) {
  const std::string& name = signature.parameters[index].name;
  return name.empty() ? concatenate("arg", index + (signature.has_this ? 0 : 1))
                      : concatenate(Printable{name});
}

Rows stack_at_entry(const abi::Prototype& function) {
  const abi::Convention& convention = function.convention;
  const abi::Machine& machine = convention.machine();
  const std::uint64_t word = machine.word_size;
  const std::uint64_t pushed = machine.link ? 0 : word;
  const std::string_view stack = machine.name_of(machine.stack_pointer);
  const std::uint64_t above_frame = is_riscv(machine) ? 0 : 2 * word;

  Rows slots;
  const auto add = [&](std::uint64_t offset, const std::string& contents) {
    slots.push_back(
        {concatenate(stack, '+', pushed + offset), contents,
         concatenate("stack+", offset, "; after the prologue, ",
                     machine.name_of(machine.frame_pointer), '+', above_frame + offset)});
  };
  if (function.signature.fixed_count == function.signature.parameters.size()) {
    add(convention.shadow_space + function.passing.stack_bytes, "... (any that find no register)");
    if (convention.architecture == Architecture::x86) slots.back()[1] = "...";
  }
  std::uint64_t top = convention.shadow_space + function.passing.stack_bytes;
  for (const Operand& operand : operands_of(function).on_stack) {
    const std::uint64_t end = operand.piece.stack_offset + round_up(operand.piece.size, word);
    if (end < top) add(end, "padding");
    top = operand.piece.stack_offset;
    add(top,
        operand.text() +
            (operand.piece.size > word ? concatenate(", ", operand.piece.size, " bytes") : ""));
  }
  if (convention.shadow_space != 0)
    add(0, concatenate("shadow space, ", convention.shadow_space, " bytes"));
  if (pushed != 0) slots.push_back({std::string(stack), "return address"});
  if (slots.empty()) slots.push_back({std::string(stack), "the caller's frame"});
  if (convention.red_zone != 0) {
    slots.push_back({concatenate(stack, '-', convention.red_zone),
                     concatenate("red zone, ", convention.red_zone, " bytes")});
  }

  std::size_t width = 0;
  for (const auto& slot : slots) width = std::max(width, slot[1].size());
  const std::vector<std::string> edge = {"", concatenate('+', std::string(width + 2, '-'), '+')};
  Rows picture = {edge};
  for (auto& slot : slots) {
    slot[1] = concatenate("| ", slot[1], std::string(width - slot[1].size(), ' '), " |");
    picture.insert(picture.end(), {slot, edge});
  }
  return picture;
}

Rows callers_code(const abi::Prototype& function) {
  const abi::Convention& convention = function.convention;
  const abi::Machine& machine = convention.machine();
  const Operands operands = operands_of(function);

  const std::uint64_t total =
      round_up(convention.shadow_space + function.passing.stack_bytes, convention.stack_alignment);
  Rows code;
  place_on_stack(function, operands.on_stack, total, code);
  std::size_t vectors = 0;
  for (const Operand& operand : operands.in_registers) {
    code.push_back({load(machine, operand), operand.remark()});
    vectors += machine.find(*operand.piece.in_register)->bank == abi::Bank::floating ? 1 : 0;
  }
  if (convention.call_number) {
    code.push_back(
        {concatenate(is_riscv(machine) ? "li " : "mov ", machine.name_of(*convention.call_number),
                     ", __NR_", Printable{function.name})});
    code.push_back({std::string(trap_of(machine)), "-4095 to -1 is minus an errno"});
    return code;
  }
  if (convention.vector_count && function.signature.fixed_count) {
    code.push_back({concatenate("mov al, ", vectors), "how many vector registers carry arguments"});
  }
  const bool is_arm = machine.architecture == Architecture::aarch64;
  code.push_back({concatenate(is_arm ? "bl " : "call ", Printable{function.symbol}),
                  machine.link
                      ? concatenate("puts the return address in ", machine.name_of(*machine.link))
                      : "pushes the return address"});
  if (const std::uint64_t left = total - function.passing.popped_bytes) {
    code.push_back({adjust_stack(machine, false, left), function.passing.popped_bytes != 0
                                                            ? "what the callee left"
                                                            : "the caller cleans up"});
  }
  return code;
}

Rows prologue_of(const abi::Prototype& function) {
  const abi::Machine& machine = function.convention.machine();
  const std::string_view stack = machine.name_of(machine.stack_pointer);
  const std::string_view frame = machine.name_of(machine.frame_pointer);
  const std::string room = "room for locals and saved registers";
  if (is_riscv(machine)) {
    const std::string_view store = machine.word_size == 4 ? "sw" : "sd";
    return {{"addi sp, sp, -N", room},
            {concatenate(store, " ra, N-", machine.word_size, "(sp)"), "if it calls anything"},
            {concatenate(store, " s0, N-", 2 * machine.word_size, "(sp)")},
            {"addi s0, sp, N", "the frame pointer"}};
  }
  if (machine.link) {
    return {{"stp x29, x30, [sp, #-16]!", "the caller's frame pointer, and the return address"},
            {"mov x29, sp"},
            {"sub sp, sp, #N", room}};
  }
  return {{concatenate("push ", frame), "the caller's frame pointer"},
          {concatenate("mov ", frame, ", ", stack)},
          {concatenate("sub ", stack, ", N"), room}};
}

Rows epilogue_of(const abi::Prototype& function) {
  const abi::Machine& machine = function.convention.machine();
  const abi::Passing& passing = function.passing;
  Rows code;
  if (passing.returned_address) {
    code.push_back({concatenate("mov ", machine.name_of(*passing.returned_address), ", &result"),
                    "gives the hidden pointer back"});
  }
  if (!passing.result.is_indirect) {
    for (const abi::Piece& piece : passing.result.pieces) {
      const Operand operand = {
          .name = "result", .piece = piece, .is_part = passing.result.pieces.size() > 1};
      // Each fld pushes the last one down, so st1 comes first.
      if (name_of(machine, piece).starts_with("st")) {
        code.insert(code.begin(), {"fld " + operand.text()});
      } else {
        code.push_back({load(machine, operand)});
      }
    }
  }
  if (is_riscv(machine)) {
    const std::string_view fetch = machine.word_size == 4 ? "lw" : "ld";
    code.push_back({concatenate(fetch, " ra, N-", machine.word_size, "(sp)")});
    code.push_back({concatenate(fetch, " s0, N-", 2 * machine.word_size, "(sp)")});
    code.push_back({"addi sp, sp, N"});
  } else if (machine.link) {
    code.push_back({"mov sp, x29"});
    code.push_back({"ldp x29, x30, [sp], #16"});
  } else {
    code.push_back({"leave", "undoes the prologue"});
  }
  if (passing.popped_bytes == 0) {
    code.push_back({"ret"});
  } else {
    code.push_back({concatenate("ret ", passing.popped_bytes), passing.cleanup == abi::Party::callee
                                                                   ? "the callee cleans up"
                                                                   : "pops the hidden pointer"});
  }
  return code;
}

}  // namespace cairn::report
