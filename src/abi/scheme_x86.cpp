// 32-bit x86. Arguments lie on the stack in order, each padded to four bytes, unless a convention
// has registers for the first few. No standard covers those, and the compilers differ:
//
//                          Microsoft                     GCC (Linux and MinGW)
//   a struct or long long  leaves fastcall's registers   uses them up, though it is on the stack
//   a small struct result  eax and edx                   MinGW: the same; Linux: through memory
//   the hidden pointer     on the stack, after `this`    the first argument; on Linux, callee pops
//   a non-trivial class    built in place on the stack   by address
//   a vector               three registers, then address three registers, then the stack, aligned
#include <array>

#include "abi/schemes.hpp"

namespace cairn::abi {
namespace {

constexpr std::array<Register, 3> sse_arguments = {x86::xmm0, x86::xmm0 + 1, x86::xmm0 + 2};
constexpr std::array<Register, 3> mmx_arguments = {x86::mm0, x86::mm0 + 1, x86::mm0 + 2};

bool is_real(const Type& type) {
  return type.kind == Kind::floating || type.kind == Kind::extended;
}

// Whether it and all that is in it have the size of a register.
bool is_loadable(const Types& types, const Type& type) {
  if (!is_register_sized(type.size)) return false;
  if (type.kind == Kind::array) return is_loadable(types, types[type.element]);
  return std::ranges::all_of(type.members, [&](const Member& member) {
    const Type& part = types[member.type];
    return member.is_bit_field || (is_record(part) && is_empty(types, part)) ||
           is_loadable(types, part);
  });
}

// GCC aligns an argument only for the sake of a vector or 128-bit float in it.
bool holds_aligned_value(const Types& types, const Type& type) {
  if (type.alignment < 16) return false;
  if (type.kind == Kind::array) return holds_aligned_value(types, types[type.element]);
  return !is_record(type) || std::ranges::any_of(type.members, [&](const Member& member) {
    return holds_aligned_value(types, types[member.type]);
  });
}

class Planner {
 public:
  explicit Planner(Plan& plan)
      : plan_(plan),
        is_microsoft_(plan.convention.platform == Platform::microsoft),
        is_vectorcall_(plan.convention.scheme == Scheme::x86_vectorcall),
        is_regparm_(plan.convention.scheme == Scheme::x86_regparm),
        sse_(is_vectorcall_ ? plan.convention.floating_arguments : sse_arguments) {}

  void run() {
    Passing& passing = plan_.passing;
    if (plan_.is_variadic()) {
      for (RegisterQueue* queue : {&plan_.integers, &sse_, &mmx_}) queue->close();
      passing.cleanup = Party::caller;
    }
    if (is_vectorcall_) place_lone_vectors();
    const std::optional<Location> result = result_in_registers();
    for (std::size_t index = 0; index <= plan_.count(); ++index) {
      if (index == plan_.hidden_position()) passing.result = result ? *result : hidden_pointer();
      if (index < plan_.count() && passing.parameters[index].pieces.empty()) {
        passing.parameters[index] = is_microsoft_ ? place_as_microsoft(index) : place_as_gcc(index);
      }
    }
    if (!result) passing.returned_address = x86::eax;
    if (passing.cleanup == Party::callee) {
      passing.popped_bytes = passing.stack_bytes;
    } else if (!result && plan_.convention.platform == Platform::gnu_linux &&
               plan_.convention.integer_arguments.empty()) {
      passing.popped_bytes = plan_.word;
    }
  }

 private:
  std::optional<Homogeneous> vector_shape(const Type& type) const {
    return is_vectorcall_ ? as_vectorcall(plan_.types, type) : std::nullopt;
  }

  // They get their registers before any struct does.
  void place_lone_vectors() {
    for (std::size_t index = 0; index < plan_.count() && sse_.left() > 0; ++index) {
      const Type& type = plan_.parameter(index);
      if (is_lone(type) && vector_shape(type)) {
        plan_.passing.parameters[index] = sse_.spread(type.size, type.size);
      }
    }
  }

  // Nothing when it goes through memory.
  std::optional<Location> result_in_registers() const {
    const Convention& convention = plan_.convention;
    const Type& whole = plan_.result();
    if (whole.kind == Kind::nothing) return Location();
    if (whole.is_non_trivial || plan_.returns_microsoft_class()) return {};
    if (const auto shape = vector_shape(whole)) {
      return RegisterQueue(convention.floating_results).spread(whole.size, shape->element->size);
    }
    if (is_record(whole) && convention.platform == Platform::gnu_linux) return {};

    const Type& type = is_microsoft_ ? whole : unwrapped(plan_.types, whole);
    if (is_lone(type) && (type.kind == Kind::vector ? type.size >= 16 : type.size == 2)) {
      return in_register(x86::xmm0, type.size);
    }
    if (type.kind == Kind::vector && type.size == 8 && !is_microsoft_) {
      return in_register(x86::mm0, type.size);
    }
    if (is_real(type) && type.size <= 12) return in_register(x86::st0, type.size);
    if (is_microsoft_ && is_empty(plan_.types, type) && type.size > 8)
      return Location{.size = type.size};
    if (!is_loadable(plan_.types, type)) return {};
    return RegisterQueue(convention.integer_results).spread(type.size, plan_.word);
  }

  Location hidden_pointer() {
    // A register is for Microsoft's C++ classes, and for anything of GCC's.
    const bool is_class =
        plan_.returns_microsoft_class() && plan_.convention.scheme != Scheme::x86_thiscall;
    const bool is_on_stack = is_microsoft_ ? !is_regparm_ && !is_class : is_vectorcall_;
    return is_on_stack ? by_address(plan_.on_stack(plan_.word), plan_.result())
                       : plan_.address_of(plan_.result());
  }

  // What vectorcall does with floats and vectors that found no register of their own.
  std::optional<Location> place_vectors(const Type& type) {
    const std::optional<Homogeneous> shape = vector_shape(type);
    if (!shape) return {};
    if (shape->count <= sse_.left()) return sse_.spread(type.size, shape->element->size);
    return type.kind == Kind::floating ? plan_.on_stack(type.size) : plan_.address_of(type);
  }

  Location place_as_microsoft(std::size_t index) {
    const Type& type = plan_.parameter(index);
    if (auto location = place_vectors(type)) return *location;
    if (is_record(type) && type.required_alignment > plan_.word && !plan_.is_unnamed(index)) {
      return plan_.address_of(type);
    }
    if (type.kind == Kind::vector && type.size >= 16) {
      if (sse_.left() > 0) return sse_.spread(type.size, type.size);
      return plan_.is_variadic() && ++variadic_vectors_ <= sse_arguments.size()
                 ? plan_.on_stack(type.size)
                 : plan_.address_of(type);
    }
    if ((is_integral(type) || is_address(type)) && (is_regparm_ || type.size <= plan_.word)) {
      if (plan_.words_in(type.size) <= plan_.integers.left()) {
        return plan_.integers.spread(type.size, plan_.word);
      }
      plan_.integers.close();
    }
    return plan_.on_stack(type.size);
  }

  Location place_as_gcc(std::size_t index) {
    const Type& type = plan_.parameter(index);
    if (type.is_non_trivial) return plan_.address_of(type);
    if (auto location = place_vectors(type)) return *location;
    if (type.size == 0) return {};
    if (type.kind == Kind::vector && type.size >= 8) {
      RegisterQueue& bank = type.size == 8 ? mmx_ : sse_;
      if (bank.left() > 0) return bank.spread(type.size, type.size);
    }
    // GCC treats a struct that only wraps a float as that float.
    const Type& core = unwrapped(plan_.types, type);
    if (!is_real(core) && core.kind != Kind::complex &&
        !(core.kind == Kind::vector && core.size >= 8)) {
      const std::uint64_t words = plan_.words_in(type.size);
      if (words <= plan_.integers.left() && (is_regparm_ || (words == 1 && !is_record(type)))) {
        return plan_.integers.spread(type.size, plan_.word);
      }
      plan_.integers.skip(words);
    }
    return plan_.on_stack(type.size, holds_aligned_value(plan_.types, type) ? type.alignment : 1);
  }

  Plan& plan_;
  bool is_microsoft_;
  bool is_vectorcall_;
  bool is_regparm_;
  RegisterQueue sse_;
  RegisterQueue mmx_{mmx_arguments};
  std::size_t variadic_vectors_ = 0;
};

}  // namespace

void plan_x86(Plan& plan) { Planner(plan).run(); }

}  // namespace cairn::abi
