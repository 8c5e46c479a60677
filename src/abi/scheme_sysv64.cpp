// System V x86-64 (its psABI, section 3.2.3). A value is cut into eightbytes, and each gets a class
// from the fields in it. If the registers for all of them are free they are taken; otherwise the
// whole value is copied to the stack, and later arguments may still use the registers.
#include <array>

#include "abi/schemes.hpp"

namespace cairn::abi {
namespace {

enum class Class : std::uint8_t { none, integer, sse, sse_up, x87, x87_up, memory };

constexpr std::uint64_t largest_in_registers = 64;  // A vector in a zmm register.
using Classes = std::array<Class, largest_in_registers / 8>;
constexpr Classes in_memory = {Class::memory};

Class merge(Class left, Class right) {
  using enum Class;
  if (left == right || right == none) return left;
  if (left == none) return right;
  if (left == memory || right == memory) return memory;
  if (left == integer || right == integer) return integer;
  return left >= x87 || right >= x87 ? memory : sse;
}

void mark(Classes& classes, std::uint64_t begin, std::uint64_t end, Class first, Class rest) {
  for (std::uint64_t index = begin / 8; begin < end && index * 8 < end; ++index) {
    if (index >= classes.size()) return;
    classes[index] = merge(classes[index], index == begin / 8 ? first : rest);
  }
}

Classes classify_scalar(const Types& types, const Type& type, std::uint64_t offset) {
  using enum Class;
  if (offset % std::max(type.alignment, 1U) != 0) return in_memory;
  Classes classes = {};
  const std::uint64_t end = offset + type.size;
  if (type.kind == Kind::vector) {
    // GCC has no vector mode for a single float, and takes small integer vectors for integers.
    const bool is_floating = types[type.element].kind == Kind::floating;
    if (is_floating && type.count == 1) return in_memory;
    mark(classes, offset, end, type.size < 8 && !is_floating ? integer : sse, sse_up);
  } else if (type.kind == Kind::floating) {
    mark(classes, offset, end, sse, sse_up);
  } else if (type.kind == Kind::extended) {
    mark(classes, offset, end, x87, x87_up);
  } else {
    mark(classes, offset, end, integer, integer);
  }
  return classes;
}

// The psABI's "post merger cleanup", of the eightbytes from `first` to `last`.
Classes settle(Classes classes, std::size_t first, std::size_t last) {
  using enum Class;
  for (std::size_t index = first; index <= last; ++index) {
    const Class before = index > first ? classes[index - 1] : none;
    const bool is_one_vector = classes[index] == (index == first ? sse : sse_up);
    if (last - first > 1 && !is_one_vector) return in_memory;
    if (classes[index] == memory || (classes[index] == x87_up && before != x87)) return in_memory;
    if (classes[index] == sse_up && before != sse && before != sse_up) classes[index] = sse;
  }
  return classes;
}

Classes classify(const Types& types, const Type& type, std::uint64_t offset = 0) {
  if (!fits(offset, type.size, largest_in_registers)) return in_memory;
  Classes classes = {};
  if (type.size == 0) return classes;
  const auto add = [&](const Type& part, std::uint64_t part_offset) {
    std::ranges::transform(classes, classify(types, part, offset + part_offset), classes.begin(),
                           merge);
  };
  if (is_record(type)) {
    for (const Member& member : type.members) {
      const std::uint64_t bit = 8 * offset + member.bit_offset;
      if (!member.is_bit_field) {
        add(types[member.type], member.bit_offset / 8);
      } else if (member.bit_size != 0) {
        mark(classes, bit / 8, (bit + member.bit_size + 7) / 8, Class::integer, Class::integer);
      }
    }
  } else if (type.kind == Kind::array || type.kind == Kind::complex) {
    const Type& element = types[type.element];
    for (std::uint64_t at = 0; element.size != 0 && at < type.size; at += element.size) {
      add(element, at);
    }
  } else {
    return classify_scalar(types, type, offset);
  }
  if (classes[0] == Class::memory) return in_memory;
  return settle(classes, offset / 8, (offset + type.size - 1) / 8);
}

// Nothing when there are too few registers, or the classes ask for memory.
std::optional<Location> take_registers(const Classes& classes, std::uint64_t size,
                                       RegisterQueue& integers, RegisterQueue& floats) {
  const auto needs = [&](Class wanted) {
    return static_cast<std::size_t>(std::ranges::count(classes, wanted));
  };
  if (needs(Class::memory) + needs(Class::x87) > 0 || needs(Class::integer) > integers.left() ||
      needs(Class::sse) > floats.left()) {
    return {};
  }
  Location location = {.size = size};
  for (std::uint64_t offset = 0; offset < size; offset += 8) {
    const std::uint64_t part = std::min<std::uint64_t>(8, size - offset);
    switch (classes[offset / 8]) {
      case Class::integer: location.pieces.push_back(integers.take(offset, part)); break;
      case Class::sse: location.pieces.push_back(floats.take(offset, part)); break;
      case Class::sse_up: location.pieces.back().size += part; break;
      default: break;
    }
  }
  return location;
}

Location place_result(Plan& plan) {
  static constexpr std::array<Register, 2> x87_results = {x86_64::st0, x86_64::st0 + 1};
  const Type& type = plan.result();
  if (!type.is_non_trivial && !plan.returns_microsoft_class()) {
    if (is_empty(plan.types, type)) return {.size = type.size};
    const Classes classes = classify(plan.types, type);
    if (classes[0] == Class::x87 ||
        (type.kind == Kind::complex && plan.types[type.element].kind == Kind::extended)) {
      return RegisterQueue(x87_results).spread(type.size, 16);
    }
    RegisterQueue integers(plan.convention.integer_results);
    RegisterQueue floats(plan.convention.floating_results);
    if (auto location = take_registers(classes, type.size, integers, floats)) return *location;
  }
  plan.passing.returned_address = plan.convention.integer_results[0];
  return plan.address_of(type);
}

Location place_argument(Plan& plan, std::size_t index) {
  const Type& type = plan.parameter(index);
  if (type.is_non_trivial) return plan.address_of(type);
  if (is_empty(plan.types, type)) return {.size = type.size};
  // A variadic callee saves only the low 16 bytes of each vector register.
  const bool is_too_wide = plan.is_unnamed(index) && type.size > 16;
  const Classes classes = is_too_wide ? in_memory : classify(plan.types, type);
  if (auto location = take_registers(classes, type.size, plan.integers, plan.floats)) {
    return *location;
  }
  return plan.on_stack(type.size, type.alignment);
}

}  // namespace

void plan_sysv64(Plan& plan) {
  for (std::size_t index = 0; index <= plan.count(); ++index) {
    if (index == plan.hidden_position()) plan.passing.result = place_result(plan);
    if (index < plan.count()) plan.passing.parameters[index] = place_argument(plan, index);
  }
}

}  // namespace cairn::abi
