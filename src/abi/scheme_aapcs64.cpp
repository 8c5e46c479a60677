// AArch64 (AAPCS64, "Parameter passing rules"). Floats, short vectors, and structs of up to four of
// one of those take a floating register each. Anything else of up to 16 bytes takes integer
// registers, and anything larger goes by address. A value is never split: once one has gone to the
// stack, its bank of registers is closed.
#include "abi/schemes.hpp"

namespace cairn::abi {
namespace {

// GCC wants each member of a union to qualify by itself, which an empty C++ class does not.
bool has_odd_member(const Types& types, const Type& type) {
  return std::ranges::any_of(type.members, [&](const Member& member) {
    return types[member.type].size != 0 && !as_homogeneous(types, types[member.type]);
  });
}

std::optional<Homogeneous> as_floating(const Plan& plan, const Type& type) {
  const std::optional<Homogeneous> shape = as_homogeneous(plan.types, type);
  if (!shape || holds_union(plan.types, type, has_odd_member)) return {};
  if (shape->element->kind == Kind::floating) return shape;
  return shape->element->size == 8 || shape->element->size == 16 ? shape : std::nullopt;
}

bool goes_by_address(const Type& type) { return type.is_non_trivial || type.size > 16; }

// An attribute on a struct as a whole does not count.
std::uint64_t natural_alignment(const Type& type) {
  return std::min(type.member_alignment != 0 ? type.member_alignment : type.alignment, 16U);
}

Location place_result(const Plan& plan) {
  const Convention& convention = plan.convention;
  const Type& type = plan.result();
  if (const auto shape = as_floating(plan, type)) {
    return RegisterQueue(convention.floating_results).spread(type.size, shape->element->size);
  }
  if (goes_by_address(type)) {
    return by_address(in_register(*convention.result_address, plan.word), type);
  }
  return RegisterQueue(convention.integer_results).spread(type.size, plan.word);
}

Location place_argument(Plan& plan, const Type& type) {
  const std::uint64_t alignment = natural_alignment(type);
  if (const auto shape = as_floating(plan, type)) {
    if (shape->count <= plan.floats.left()) {
      return plan.floats.spread(type.size, shape->element->size);
    }
    plan.floats.close();
    return plan.on_stack(type.size, alignment);
  }
  if (goes_by_address(type)) return plan.address_of(type);
  if (alignment == 16 && type.size > plan.word) plan.integers.skip(plan.integers.taken() % 2);
  if (plan.words_in(type.size) <= plan.integers.left()) {
    return plan.integers.spread(type.size, plan.word);
  }
  plan.integers.close();
  return plan.on_stack(type.size, alignment);
}

}  // namespace

void plan_aapcs64(Plan& plan) {
  plan.passing.result = place_result(plan);
  for (std::size_t index = 0; index < plan.count(); ++index) {
    plan.passing.parameters[index] = place_argument(plan, plan.parameter(index));
  }
}

}  // namespace cairn::abi
