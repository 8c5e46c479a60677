#include "record/riscv_labels.hpp"

#include <algorithm>

namespace cairn::record {
namespace {

using Kind = riscv::Element::Kind;

abi::TypeId type_of(riscv::Element element, abi::Types& types) {
  const bool is_real = element.kind == Kind::real;
  const bool is_text = element.kind == Kind::character;
  const abi::Kind kind = is_real   ? abi::Kind::floating
                         : is_text ? abi::Kind::character
                                   : abi::Kind::integer;
  const char* const name = is_real             ? (element.size == 4 ? "float" : "double")
                           : is_text           ? "char"
                           : element.size == 1 ? "byte"
                           : element.size == 2 ? "half"
                           : element.size == 4 ? "word"
                                               : "dword";
  const auto known = std::ranges::find(types, name, &abi::Type::name);
  if (known != types.end()) return static_cast<abi::TypeId>(known - types.begin());
  types.push_back({.kind = kind,
                   .name = name,
                   .size = element.size,
                   .alignment = element.size,
                   .is_signed = true});
  return static_cast<abi::TypeId>(types.size() - 1);
}

}  // namespace

void DataLabels::place(const Label& label, riscv::Element element) {
  const std::uint64_t count = label.addresses.size() / element.size;
  if (count == 0) return;
  const abi::TypeId one = type_of(element, journal_->catalog.types);
  const bool is_scalar = count == 1 && element.kind != Kind::character;
  journal_->write(
      trace::Placement{.variable = label.variable,
                       .home = trace::Home::memory,
                       .type = is_scalar ? one : functions_->types().array_of(one, count),
                       .address = label.addresses.begin});
}

void DataLabels::place(const riscv::Image& image) {
  constexpr std::size_t most_labels = 256;
  constexpr std::uint64_t told_at_first = 4096;
  std::vector<trace::Variable>& variables = journal_->catalog.variables;
  for (const riscv::Symbol& symbol : image.symbols) {
    if (symbol.is_code || symbol.is_internal || symbol.size == 0) continue;
    if (variables.size() == most_labels) break;
    const std::uint64_t start = symbol.address;
    const Label label{static_cast<trace::VariableId>(variables.size()),
                      {start, start + symbol.size}};
    variables.push_back({.name = symbol.name, .storage = trace::Storage::global});
    riscv::Element element = symbol.element;
    if (element.kind == Kind::unknown) {
      untyped_[label.addresses.end] = label;
      element = (start | symbol.size) % 4 == 0 ? riscv::Element{Kind::integer, 4}
                                               : riscv::Element{Kind::character, 1};
    }
    place(label, element);
    memory_->reveal({start, start + std::min(symbol.size, told_at_first)}, trace::Access::seen);
  }
}

void DataLabels::notice_store(std::uint64_t address, std::uint64_t size, bool is_real) {
  const auto found = untyped_.upper_bound(address);
  if (found == untyped_.end() || !found->second.addresses.contains(address)) return;
  const Kind kind = is_real ? Kind::real : size == 1 ? Kind::character : Kind::integer;
  place(found->second, {kind, static_cast<std::uint8_t>(size)});
  untyped_.erase(found);
}

}  // namespace cairn::record
