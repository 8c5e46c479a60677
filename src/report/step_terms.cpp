#include "report/step_terms.hpp"

namespace cairn::report {

using trace::Effects;
using trace::hex_text;
using trace::Operand;
using trace::RegisterId;

StepTerms::StepTerms(trace::Replay& replay, const trace::Operation& operation)
    : replay_(&replay),
      catalog_(&replay.catalog()),
      machine_(&catalog_->machine),
      effects_(&replay.effects()),
      instruction_(&catalog_->instructions[effects_->instruction]),
      operation_(&operation) {
  for (const Effects::Store& store : effects_->stores) {
    if (store.is_own && store_ == nullptr) store_ = &store;
  }
}

const std::string& StepTerms::name(trace::FunctionId function) const {
  return replay_->name_of(function);
}

std::string StepTerms::register_name(RegisterId id) const {
  return id == trace::none ? "a register" : machine_->registers[id].name;
}

const trace::RegisterValue& StepTerms::after(RegisterId id) const {
  return replay_->thread(effects_->thread).registers[id];
}

const trace::RegisterValue& StepTerms::before(RegisterId id) const {
  for (const Effects::Assignment& assignment : effects_->assignments) {
    if (assignment.id == id && assignment.thread == effects_->thread) return assignment.before;
  }
  return after(id);
}

std::uint64_t StepTerms::stack_growth() const {
  const RegisterId id = machine_->stack_pointer;
  return id == trace::none || !before(id).is_known ? 0 : before(id).words[0] - after(id).words[0];
}

const Operand* StepTerms::operand(std::size_t index) const {
  return index < operation_->operands.size() ? &operation_->operands[index] : nullptr;
}

bool StepTerms::is(std::size_t index, Operand::Kind kind) const {
  return operand(index) != nullptr && operand(index)->kind == kind;
}

bool StepTerms::is_floating(std::size_t index) const {
  return is(index, Operand::Kind::in_register) &&
         machine_->registers[operand(index)->id].is_floating;
}

std::optional<std::uint64_t> StepTerms::address_of(const Operand& operand) const {
  if (operand.terms.empty()) return {};
  std::uint64_t address = operand.number;
  for (const Operand::Term& term : operand.terms) {
    if (!before(term.id).is_known) return {};
    address += before(term.id).words[0] * term.scale;
  }
  return machine_->address_size == 4 ? static_cast<std::uint32_t>(address) : address;
}

std::string StepTerms::value_in(const Operand& operand, const trace::RegisterValue& value) const {
  if (!value.is_known || machine_->registers[operand.id].is_floating) {
    return register_text(*machine_, operand.id, value);
  }
  const std::uint64_t bits = value.words[0];
  if (operand.size == 4 && machine_->address_size == 8) {
    return std::to_string(static_cast<std::int32_t>(bits));
  }
  const std::uint64_t mask = operand.size >= 8 ? ~0ULL : (1ULL << 8 * operand.size) - 1;
  return trace::number_text(bits & mask, operand.size);
}

std::string StepTerms::value_at(std::uint64_t address, std::uint64_t size,
                                const trace::Place& place) const {
  std::string text;
  if (place.type != abi::void_type && catalog_->types[place.type].kind != abi::Kind::reference &&
      replay_->memory().has_any(address, size, trace::Shadow::State::set)) {
    append_value(text, catalog_->types, trace::Value::at(place.type, address), replay_->memory(),
                 {.elements = 4, .characters = 24, .scalars = 8});
  } else if (const auto bits =
                 size != 0 ? replay_->memory().read_integer(address, size) : std::nullopt) {
    text = trace::number_text(*bits, size);
  }
  return text;
}

trace::Place StepTerms::place_of(std::uint64_t address, std::uint64_t size) const {
  trace::Place place = place_at(*replay_, address, size, effects_->frame);
  if (!place.name.empty() || replay_->frame_at(address) != nullptr) return place;
  return place_behind(*replay_, address, size, *effects_->frame);
}

std::string StepTerms::name_at(std::uint64_t address, const trace::Place& place) const {
  if (!place.name.empty()) return place.name;
  return (replay_->frame_at(address) != nullptr ? "the stack at " : "memory at ") +
         hex_text(address);
}

bool StepTerms::is_unset(std::uint64_t address, std::uint64_t size) const {
  using State = trace::Shadow::State;
  const trace::Shadow& memory = replay_->memory();
  return size != 0 &&
         (replay_->heap().is_unset(address, size) ||
          (replay_->frame_at(address) != nullptr && !memory.has_any(address, size, State::set) &&
           !memory.has_any(address, size, State::lost)));
}

std::string StepTerms::source(const Operand& operand) const {
  std::string label(operand.text);
  std::string value;
  if (operand.kind == Operand::Kind::number) return trace::number_text(operand.number, 8);
  if (operand.kind == Operand::Kind::in_register) value = value_in(operand, before(operand.id));
  if (operand.kind == Operand::Kind::in_memory) {
    const std::optional<std::uint64_t> address = address_of(operand);
    if (!address) return label.empty() ? "a value in memory" : label;
    const trace::Place place = place_of(*address, operand.size);
    label = name_at(*address, place);
    const bool is_told_later = place.type == abi::void_type && is_floating(0);
    if (store_ == nullptr && !is_told_later) value = value_at(*address, operand.size, place);
    if (store_ == nullptr && place.type != abi::void_type && is_unset(*address, operand.size)) {
      value = "not set yet";
    }
  }
  return value.empty() || value == "?" || value == "unknown" ? label : label + " (" + value + ')';
}

}  // namespace cairn::report
