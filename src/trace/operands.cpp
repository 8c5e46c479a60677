#include "trace/operands.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

namespace cairn::trace {
namespace {

constexpr auto absent = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x");
  if (is_hex) text.remove_prefix(2);
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, is_hex ? 16 : 10);
  if (error != std::errc() || stop != end) return {};
  return is_negative ? 0 - value : value;
}

// The names of the lower 4, 2 and 1 bytes of one of x86-64's integer registers.
std::array<std::string, 3> narrow_names(const std::string& name) {
  if (name.size() < 2 || name[0] != 'r') return {};
  if (name[1] <= '9') return {name + 'd', name + 'w', name + 'b'};
  const std::string stem = name.substr(1);
  return {'e' + stem, stem, (stem.ends_with('x') ? stem.substr(0, 1) : stem) + 'l'};
}

std::optional<Operand> parse_register(const Machine& machine, std::string_view text) {
  if (text.empty()) return {};
  for (RegisterId id = 0; id < machine.registers.size(); ++id) {
    const Register& candidate = machine.registers[id];
    Operand operand{Operand::Kind::in_register, text, candidate.size, id};
    if (candidate.name == text) return operand;
    if (!machine.name.starts_with("x86")) continue;
    for (const std::string& name : narrow_names(candidate.name)) {
      operand.size /= 2;
      if (name == text) return operand;
    }
  }
  return {};
}

// "rbp+rax*4-0x14", "rip+counter".
Operand parse_address(const Machine& machine, std::string_view sum) {
  Operand operand{.kind = Operand::Kind::in_memory};
  if (sum.starts_with("rip+")) {
    if (!parse_number(sum.substr(4))) operand.text = sum.substr(4);
    return operand;
  }
  while (!sum.empty()) {
    std::string_view term = sum.substr(0, sum.find_first_of("+-", 1));
    sum.remove_prefix(term.size());
    if (const std::optional<std::uint64_t> number = parse_number(term)) {
      operand.number += *number;
      continue;
    }
    if (term.starts_with('+')) term.remove_prefix(1);
    const std::size_t star = term.find('*');
    const std::optional<Operand> base = parse_register(machine, term.substr(0, star));
    if (!base) return {.kind = Operand::Kind::in_memory};
    const std::string_view scale = star == absent ? "1" : term.substr(star + 1);
    operand.terms.push_back({base->id, parse_number(scale).value_or(1)});
  }
  return operand;
}

std::uint64_t intel_size(std::string_view operand) {
  constexpr auto names = std::to_array<std::string_view>(
      {"byte ", "word ", "dword ", "qword ", "xmmword ", "ymmword "});
  const auto* found = std::ranges::find_if(names, [&](auto it) { return operand.starts_with(it); });
  return found == names.end() ? 0 : 1U << (found - names.begin());
}

// By the letter after the "l" or "s" of "lw", "sb", "fld", "lhu".
std::uint64_t riscv_size(std::string_view mnemonic) {
  const std::size_t letter = mnemonic.find_first_of("ls") + 1;
  const std::size_t power =
      letter < mnemonic.size() ? std::string_view("bhwd").find(mnemonic[letter]) : absent;
  return power == absent ? 0 : 1U << power;
}

Operand parse_operand(const Machine& machine, std::string_view mnemonic, std::string_view text) {
  if (const std::optional<Operand> in_register = parse_register(machine, text)) return *in_register;
  if (const std::optional<std::uint64_t> number = parse_number(text)) {
    return {.kind = Operand::Kind::number, .text = text, .number = *number};
  }
  const std::size_t open = text.find_first_of("[(");
  if (open == absent) return {.text = text};
  const std::string_view inner = text.substr(open + 1, text.size() - open - 2);
  if (text.ends_with(']')) {
    const bool has_segment = text.substr(0, open).ends_with(':');
    Operand operand = parse_address(machine, has_segment ? "?" : inner);
    operand.size = intel_size(text);
    return operand;
  }
  const std::optional<Operand> base = parse_register(machine, inner);
  const std::optional<std::uint64_t> offset = open == 0 ? 0 : parse_number(text.substr(0, open));
  if (!base || !offset) return {.text = text};
  return {.kind = Operand::Kind::in_memory,
          .size = riscv_size(mnemonic),
          .number = *offset,
          .terms = {{base->id}}};
}

}  // namespace

Operation parse_operation(const Machine& machine, std::string_view text) {
  text = trimmed(text.substr(0, text.find_first_of("#;")));
  std::size_t end = text.find_first_of(" \t");
  for (const std::string_view prefix : {"rep", "lock ", "notrack ", "bnd "}) {
    if (end != absent && text.starts_with(prefix)) end = text.find(' ', end + 1);
  }
  Operation operation{.mnemonic = text.substr(0, end)};
  text.remove_prefix(operation.mnemonic.size());
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(','), text.size());
    operation.operands.push_back(
        parse_operand(machine, operation.mnemonic, trimmed(text.substr(0, size))));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return operation;
}

}  // namespace cairn::trace
