// The names and values in a step's sentence: its instruction's operands, before and after.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "trace/operands.hpp"
#include "trace/slots.hpp"

namespace cairn::report {

class StepTerms {
 protected:
  // Of the replay's latest step. The arguments must outlive it.
  StepTerms(trace::Replay& replay, const trace::Operation& operation);

  const std::string& name(trace::FunctionId function) const;
  std::string register_name(trace::RegisterId id) const;
  const trace::RegisterValue& after(trace::RegisterId id) const;
  const trace::RegisterValue& before(trace::RegisterId id) const;
  std::uint64_t stack_growth() const;
  const trace::Operand* operand(std::size_t index) const;
  bool is(std::size_t index, trace::Operand::Kind kind) const;
  bool is_floating(std::size_t index) const;
  std::optional<std::uint64_t> address_of(const trace::Operand& operand) const;
  std::string value_in(const trace::Operand& operand, const trace::RegisterValue& value) const;
  std::string value_at(std::uint64_t address, std::uint64_t size, const trace::Place& place) const;
  trace::Place place_of(std::uint64_t address, std::uint64_t size) const;
  bool is_unset(std::uint64_t address, std::uint64_t size) const;
  std::string name_at(std::uint64_t address, const trace::Place& place) const;

  // "n (5)", "eax (5)", "1": an operand as it was before the step.
  std::string source(const trace::Operand& operand) const;

  trace::Replay* replay_;
  const trace::Catalog* catalog_;
  const trace::Machine* machine_;
  const trace::Effects* effects_;
  const trace::Instruction* instruction_;
  const trace::Operation* operation_;
  const trace::Effects::Store* store_ = nullptr;  // The instruction's own.
};

}  // namespace cairn::report
