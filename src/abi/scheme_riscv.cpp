// RISC-V (its ELF psABI, "Procedure Calling Convention"). A value of up to two words travels in
// integer registers, and may straddle the last one and the stack; a larger one goes by address.
// With hardware floats, a float goes in a floating register, and so does each field of a struct
// that is just one or two floats, or a float and an integer. A result goes where a first argument
// of its type would.
#include "abi/schemes.hpp"

namespace cairn::abi {
namespace {

std::optional<Location> take_floating(const Plan& plan, const Type& type, RegisterQueue& integers,
                                      RegisterQueue& floats) {
  constexpr std::uint64_t largest = 4096;  // Only alignment can make two fields larger than 16.
  if (type.size > largest || type.is_non_trivial) return {};
  // Even an empty union stops GCC, unless it treats the whole struct as the float that fills it.
  const Type& core = unwrapped(plan.types, type);
  const bool is_one_number = (core.kind == Kind::floating || core.kind == Kind::complex) &&
                             type.alignment >= core.alignment;
  if (!is_one_number && holds_union(plan.types, type)) return {};
  const std::vector<Leaf> leaves = leaves_of(plan.types, type);
  std::size_t floating = 0;
  for (const Leaf& leaf : leaves) {
    const std::uint64_t bits = leaf.bit_size != 0 ? leaf.bit_size : 8 * leaf.size;
    if (leaf.is_in_union) return {};
    if (leaf.type->kind == Kind::floating && leaf.size <= plan.convention.floating_size) {
      ++floating;
    } else if (!is_integral(*leaf.type) || bits > 8 * plan.word) {  // A pointer is no integer here.
      return {};
    }
  }
  if (floating == 0 || leaves.size() > 2 || floating > floats.left() ||
      leaves.size() - floating > integers.left()) {
    return {};
  }
  Location location = {.size = type.size};
  for (const Leaf& leaf : leaves) {
    RegisterQueue& bank = leaf.type->kind == Kind::floating ? floats : integers;
    location.pieces.push_back(bank.take(leaf.offset, leaf.size));
  }
  return location;
}

bool goes_by_address(const Plan& plan, const Type& type) {
  return type.is_non_trivial || type.size > 2 * plan.word;
}

Location place_result(Plan& plan) {
  const Type& type = plan.result();
  RegisterQueue integers(plan.convention.integer_results);
  RegisterQueue floats(plan.convention.floating_results);
  if (auto location = take_floating(plan, type, integers, floats)) return *location;
  return goes_by_address(plan, type) ? plan.address_of(type)
                                     : integers.spread(type.size, plan.word);
}

Location place_argument(Plan& plan, std::size_t index) {
  const Type& type = plan.parameter(index);
  RegisterQueue& integers = plan.integers;
  if (!plan.is_unnamed(index)) {
    if (auto location = take_floating(plan, type, integers, plan.floats)) return *location;
  }
  if (goes_by_address(plan, type)) return plan.address_of(type);

  // A variadic callee spills the registers below its stack arguments, and must find them aligned.
  if (plan.is_unnamed(index) && type.alignment > plan.word) integers.skip(integers.taken() % 2);
  if (type.size == 0) {  // It takes no room, but is still aligned.
    if (integers.left() == 0) plan.on_stack(0, std::min(type.alignment, 16U));
    return {};
  }
  if (plan.words_in(type.size) <= integers.left()) return integers.spread(type.size, plan.word);
  if (integers.left() == 0) return plan.on_stack(type.size, type.alignment);
  Piece upper = plan.on_stack(type.size - plan.word).pieces[0];
  upper.offset = plan.word;
  return {.pieces = {integers.take(0, plan.word), upper}, .size = type.size};
}

}  // namespace

void plan_riscv(Plan& plan) {
  plan.passing.result = place_result(plan);
  for (std::size_t index = 0; index < plan.count(); ++index) {
    plan.passing.parameters[index] = place_argument(plan, index);
  }
}

}  // namespace cairn::abi
