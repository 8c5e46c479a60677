#include "flow/lister.hpp"

#include <elf.h>

#include <algorithm>

#include "base/failure.hpp"
#include "flow/frame_code.hpp"
#include "symbols/demangle.hpp"

namespace cairn::flow {
namespace {

using namespace isa::x86;
using trace::Action;
using Kind = Operand::Kind;

std::string_view machine_name(std::uint16_t machine) {
  switch (machine) {
    case EM_AARCH64: return "AArch64";
    case EM_ARM: return "32-bit Arm";
    case EM_RISCV: return "RISC-V";
    case EM_IA_64: return "Itanium";
    case EM_MIPS: return "MIPS";
    case EM_PPC:
    case EM_PPC64: return "PowerPC";
    default: return "another machine";
  }
}

Action action_of(Operation operation) {
  switch (operation) {
    case Operation::nothing: return Action::nothing;
    case Operation::push: return Action::push;
    case Operation::pop: return Action::pop;
    case Operation::call: return Action::call;
    case Operation::return_to_caller: return Action::return_to_caller;
    case Operation::jump: return Action::jump;
    case Operation::branch: return Action::branch;
    case Operation::leave: return Action::leave_frame;
    case Operation::move:
    case Operation::extend:
    case Operation::conditional_move:
    case Operation::exchange: return Action::copy;
    case Operation::compare:
    case Operation::test: return Action::compare;
    case Operation::system_call: return Action::system_call;
    case Operation::enter:
    case Operation::trap: return Action::other;
    default: return Action::compute;
  }
}

std::string_view stored_register(const Instruction& instruction, Mode mode) {
  const bool is_store =
      instruction.operation == Operation::move && instruction.operands[0].kind == Kind::memory;
  const Operand& source = instruction.operands[is_store ? 1 : 0];
  const unsigned whole = is_vector(source.base) ? 16 : mode == Mode::bits64 ? 8 : 4;
  const bool copies = (is_store || instruction.operation == Operation::push) &&
                      source.kind == Kind::in_register && source.size >= whole;
  return copies ? name_of(source.base, mode) : "";
}

bool holds(const Listing& listing, std::uint64_t address) {
  return std::ranges::any_of(listing.ranges, [&](AddressRange it) { return it.contains(address); });
}

// As C would spell it, if read-only text starts `bytes`; otherwise empty.
std::string quoted_string(Bytes bytes) {
  constexpr std::size_t longest = 48;
  std::string text = "\"";
  for (const char character : as_text(bytes)) {
    if (character == '\0') return text.size() > 1 ? text + '"' : "";
    if (text.size() > longest) return text + "\"...";
    if (const std::size_t escape = std::string_view("\n\t\r\"\\").find(character); escape < 5) {
      text += {'\\', "ntr\"\\"[escape]};
    } else if (character >= ' ' && character <= '~') {
      text += character;
    } else {
      break;
    }
  }
  return "";
}

// Position-independent i386 code finds its GOT by a call that yields its own address, adds a
// constant, and then reaches all data and imports from there. This follows that value around.
class TableHolders {
 public:
  explicit TableHolders(std::uint64_t table) : table_(table) {}

  RegisterSet registers() const { return registers_; }

  void pass(const Instruction& instruction) {
    const Operand& to = instruction.operands[0];
    const Operand& from = instruction.operands[1];
    const std::pair slot(to.base, to.value);
    const bool is_move = instruction.operation == Operation::move;
    const bool gets_table =
        (instruction.operation == Operation::add && from.kind == Kind::immediate && table_ != 0 &&
         static_cast<std::uint32_t>(after_call_ + from.value) == table_) ||
        (is_move && from.kind == Kind::in_register && (registers_ & set_of(from.base)) != 0) ||
        (is_move && from.kind == Kind::memory && spill_ == std::pair(from.base, from.value));
    // An epilogue in the middle of the listing does not reach the code that follows it.
    if (instruction.operation != Operation::pop) registers_ &= ~instruction.writes;
    if (instruction.operation == Operation::call) {
      after_call_ = instruction.end();
      registers_ &= ~set_of(Register::rax, Register::rcx, Register::rdx);
    }
    if (gets_table && to.kind == Kind::in_register) registers_ |= set_of(to.base);
    if (gets_table && to.kind == Kind::memory) spill_ = slot;
  }

 private:
  std::uint64_t table_;
  std::uint64_t after_call_ = 0;
  RegisterSet registers_ = 0;
  std::pair<Register, std::int64_t> spill_ = {Register::other, 0};
};

void mark_canary(std::span<const Instruction> code, std::span<ListedInstruction> listed) {
  Register holder = Register::none;
  bool is_stored = false;
  for (std::size_t index = 0; index < code.size(); ++index) {
    const Instruction& instruction = code[index];
    if (reads_canary(instruction) && is_stored) {
      listed[index].note = "checks the canary";
    } else if (reads_canary(instruction)) {
      holder = instruction.operands[0].base;
    } else if (instruction.operands[0].kind == Kind::memory && instruction.operands[1].is(holder)) {
      listed[index].stores_canary = is_stored = true;
      listed[index].note = "stores the canary";
      holder = Register::none;
    }
  }
}

}  // namespace

Mode x86_mode_of(const object::ObjectFile& file) {
  if (file.machine == EM_386 && file.address_size == 4) return Mode::bits32;
  if (file.machine == EM_X86_64) return Mode::bits64;
  throw Failure(Printable{file.path}, ": is for ", machine_name(file.machine),
                ", not x86 or x86-64");
}

Lister::Lister(symbols::Symbolizer& symbolizer, Syntax syntax)
    : symbolizer_(&symbolizer),
      file_(&symbolizer.module().file),
      mode_(x86_mode_of(*file_)),
      syntax_(syntax),
      imports_(*file_) {}

std::string Lister::name_of(const object::Symbol& symbol) {
  const std::string_view signature = symbolizer_->demangled(symbol.name);
  const bool is_data = symbol.kind == object::SymbolKind::data;
  return std::string(is_data ? signature : symbols::split_signature(signature).function);
}

std::string Lister::name_of(const Import& import) {
  if (!import.name.empty()) return name_of(object::Symbol{.name = import.name});
  if (!import.library.empty()) return concatenate(import.library, '#', import.ordinal);
  // A resolver has a name of its own too, such as "strlen_ifunc".
  std::optional<object::Symbol> best = symbolizer_->symbol_table().covering(import.resolver);
  return best ? name_of(*best) : "";
}

std::string Lister::callee_at(std::uint64_t address) {
  if (const Import* import = imports_.at_slot(address)) return name_of(*import);
  const std::optional<object::Symbol> symbol = symbolizer_->symbol_table().covering(address);
  if (symbol && symbol->address == address) {
    return symbol->kind != object::SymbolKind::data ? name_of(*symbol) : "";
  }
  const Import* import = imports_.at_stub(address);
  if (import != nullptr) return name_of(*import);
  return other_names_ ? other_names_(address) : "";
}

std::string Lister::operand_name(std::uint64_t address, const Listing& within) {
  if (address != within.address && holds(within, address)) return "";
  if (std::string callee = callee_at(address); !callee.empty()) return callee;
  const std::optional<object::Symbol> symbol = symbolizer_->symbol_table().covering(address);
  if (!symbol || symbol->size == 0) return "";
  if (symbol->address == address) return name_of(*symbol);
  return concatenate(name_of(*symbol), "+0x", Hex{address - symbol->address});
}

std::string Lister::note_on(std::uint64_t address, bool is_named) {
  const auto is_constant = [&](const object::Section& section) {
    return (section.name == ".rodata" || section.name == ".rdata") &&
           section.addresses.contains(address);
  };
  if (std::ranges::any_of(file_->sections, is_constant)) {
    if (std::string text = quoted_string(file_->loaded_from(address)); !text.empty()) return text;
  }
  const std::optional<object::Symbol> symbol = symbolizer_->symbol_table().covering(address);
  return !is_named && symbol && symbol->address == address ? name_of(*symbol) : "";
}

ListedInstruction Lister::describe(const Instruction& instruction, const Listing& within,
                                   RegisterSet table_holders, std::uint64_t bias) {
  ListedInstruction listed{
      .address = instruction.address + bias,
      .size = instruction.size,
      .text = text_of(file_->loaded_from(instruction.address), instruction.address + bias, mode_,
                      syntax_, [&](std::uint64_t it) { return operand_name(it - bias, within); }),
      .action = action_of(instruction.operation),
      .stores = stored_register(instruction, mode_)};
  const bool transfers = listed.action == Action::call || listed.action == Action::jump;
  if (const std::optional<std::uint64_t> target = instruction.target()) {
    listed.target = *target + bias;
    if (listed.action == Action::call || !holds(within, *target))
      listed.callee = callee_at(*target);
    return listed;
  }
  // Only a program that is never moved has addresses among its constants.
  const bool has_fixed_addresses = file_->type == ET_EXEC || file_->format == object::Format::pe;
  for (const Operand& operand : instruction.operands) {
    const bool is_in_table = operand.kind == Kind::memory && operand.index == Register::none &&
                             (table_holders & set_of(operand.base)) != 0;
    const bool is_constant = operand.kind == Kind::immediate && has_fixed_addresses &&
                             (listed.action == Action::copy || listed.action == Action::push);
    if (!operand.is_absolute() && !is_in_table && !is_constant) continue;
    std::uint64_t address = operand.value + (is_in_table ? imports_.table_address() : 0);
    if (mode_ == Mode::bits32) address &= UINT32_MAX;
    if (transfers) {
      listed.callee = callee_at(address);
      if (is_in_table) listed.note = listed.callee;
    } else if (is_constant || !operand.is_read || is_in_table) {
      listed.note = note_on(address, operand.is_absolute());
    }
  }
  return listed;
}

Listing Lister::list(Listing function, std::uint64_t bias) {
  std::vector<Instruction> code;
  TableHolders holders(imports_.table_address());
  for (const AddressRange range : function.ranges) {
    const Bytes bytes = file_->loaded_from(range.begin);
    for (std::uint64_t offset = 0; offset < std::min<std::uint64_t>(range.size(), bytes.size());) {
      const std::uint64_t address = range.begin + offset;
      const Instruction bad{.address = address, .size = 1, .operation = Operation::trap};
      code.push_back(decode(bytes.subspan(offset), address, mode_).value_or(bad));
      function.instructions.push_back(describe(code.back(), function, holders.registers(), bias));
      holders.pass(code.back());
      offset += code.back().size;
    }
  }

  const std::vector<trace::Part> parts = find_parts(code, [&](std::size_t index) {
    const std::string& callee = function.instructions[index].callee;
    if (code[index].operation == Operation::call) {
      const bool is_helper = callee.find("chkstk") != std::string::npos ||
                             callee.find("get_pc_thunk") != std::string::npos;
      return is_helper ? Transfer::makes_frame : Transfer::ordinary;
    }
    const std::optional<std::uint64_t> target = code[index].target();
    return target && holds(function, *target) ? Transfer::ordinary : Transfer::leaves_function;
  });
  for (std::size_t index = 0; index < code.size(); ++index) {
    function.instructions[index].part = parts[index];
  }
  mark_canary(code, function.instructions);
  add_lines(*symbolizer_, function, bias);

  function.address += bias;
  for (AddressRange& range : function.ranges) range = {range.begin + bias, range.end + bias};
  return function;
}

}  // namespace cairn::flow
