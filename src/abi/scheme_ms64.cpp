// Microsoft x64. Every argument has a position and takes eight bytes; what is not 1, 2, 4 or 8
// bytes long goes by address. The first four positions each own one integer and one floating
// register, and an argument uses whichever suits it.
//
// vectorcall gives floats and vectors six positions. Structs of up to four of them then take the
// floating registers that are left, in any position.
#include "abi/schemes.hpp"

namespace cairn::abi {
namespace {

std::optional<Homogeneous> vector_shape(const Plan& plan, const Type& type) {
  return plan.convention.scheme == Scheme::ms64_vectorcall ? as_vectorcall(plan.types, type)
                                                           : std::nullopt;
}

bool is_float(const Type& type) {
  return type.kind == Kind::floating && (type.size == 4 || type.size == 8);
}

bool fits_slot(const Type& type) { return !type.is_non_trivial && is_register_sized(type.size); }

// GCC gives an empty struct a register, but no room on the stack and none as a result.
bool is_ignored(const Plan& plan, const Type& type) {
  return plan.convention.platform != Platform::microsoft && !type.is_non_trivial &&
         is_empty(plan.types, type);
}

// Nothing when it goes through memory.
std::optional<Location> result_in_registers(const Plan& plan) {
  const Convention& convention = plan.convention;
  const Type& type = plan.result();
  if (type.kind == Kind::nothing || is_ignored(plan, type)) return Location{.size = type.size};
  if (plan.returns_microsoft_class()) return {};
  if (const auto shape = vector_shape(plan, type)) {
    return RegisterQueue(convention.floating_results).spread(type.size, shape->element->size);
  }
  const std::uint64_t widest = convention.platform == Platform::microsoft ? 64 : 16;
  const bool is_wide = type.kind == Kind::vector || is_integral(type);
  if (is_float(type) || (is_wide && type.size >= 16 && type.size <= widest)) {
    return in_register(convention.floating_results[0], type.size);
  }
  if (fits_slot(type)) return in_register(convention.integer_results[0], type.size);
  return {};
}

class Positions {
 public:
  explicit Positions(Plan& plan) : plan_(&plan) {}

  Location integer(std::uint64_t size) {
    const RegisterList registers = plan_->convention.integer_arguments;
    const std::size_t position = next_++;
    return position < registers.size() ? in_register(registers[position], size)
                                       : plan_->on_stack(size);
  }

  Location address_of(const Type& type) { return by_address(integer(plan_->word), type); }

  bool has_floating() const { return next_ < plan_->convention.floating_arguments.size(); }

  // The position's integer register, or its stack slot, stays unused.
  Location floating(std::uint64_t size) {
    Location location = in_register(plan_->convention.floating_arguments[next_], size);
    const Piece unused = integer(plan_->word).pieces[0];
    if (plan_->is_variadic()) location.copy = unused.in_register;
    return location;
  }

 private:
  Plan* plan_;
  std::size_t next_ = 0;
};

// The floating registers that no argument claims by its position.
std::vector<Register> spare_registers(const Plan& plan, bool has_hidden) {
  const RegisterList all = plan.convention.floating_arguments;
  std::vector<Register> spare(all.begin(), all.end());
  for (std::size_t index = 0; index < std::min(plan.count(), all.size()); ++index) {
    const std::size_t position = index + (has_hidden && index >= plan.hidden_position() ? 1 : 0);
    const Type& type = plan.parameter(index);
    if (!is_lone(type) || !vector_shape(plan, type)) continue;
    // One that a hidden pointer pushes out to the stack is still counted.
    std::erase(spare, Register(position < all.size() ? all[position] : spare.back()));
  }
  return spare;
}

Location place_argument(Plan& plan, const Type& type, Positions& positions, RegisterQueue& spare) {
  const std::optional<Homogeneous> shape = vector_shape(plan, type);
  if (shape && !is_lone(type)) {
    if (shape->count > spare.left()) return positions.address_of(type);
    if (positions.has_floating()) positions.integer(plan.word);
    return spare.spread(type.size, shape->element->size);
  }
  if ((shape || is_float(type)) && positions.has_floating()) return positions.floating(type.size);
  if (fits_slot(type) && is_ignored(plan, type) && !positions.has_floating())
    return {.size = type.size};
  return fits_slot(type) ? positions.integer(type.size) : positions.address_of(type);
}

}  // namespace

void plan_ms64(Plan& plan) {
  const std::optional<Location> result = result_in_registers(plan);
  const std::vector<Register> spare_list = spare_registers(plan, !result);
  RegisterQueue spare(spare_list);
  Positions positions(plan);
  for (std::size_t index = 0; index <= plan.count(); ++index) {
    if (index == plan.hidden_position()) {
      plan.passing.result = result ? *result : positions.address_of(plan.result());
    }
    if (index < plan.count()) {
      plan.passing.parameters[index] =
          place_argument(plan, plan.parameter(index), positions, spare);
    }
  }
  if (!result) plan.passing.returned_address = plan.convention.integer_results[0];
}

}  // namespace cairn::abi
