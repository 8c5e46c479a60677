#include "abi/passing.hpp"

#include <array>
#include <cstring>

#include "abi/schemes.hpp"
#include "base/failure.hpp"

namespace cairn::abi {
namespace {

// A 64-bit argument on a 32-bit machine takes two registers, low half first.
void plan_system_call(Plan& plan) {
  const auto check = [](const Type& type, std::uint64_t largest) {
    if ((is_integral(type) || is_address(type)) && type.size <= largest) return;
    throw Failure(
        "a system call takes and returns only integers and pointers that fit its "
        "registers, and '",
        Printable{type.name}, "' is not one");
  };
  if (plan.result().kind != Kind::nothing) {
    check(plan.result(), plan.word);
    plan.passing.result = in_register(plan.convention.integer_results[0], plan.result().size);
  }
  for (std::size_t index = 0; index < plan.count(); ++index) {
    const Type& type = plan.parameter(index);
    check(type, 8);
    if (plan.words_in(type.size) > plan.integers.left()) {
      throw Failure("a system call has only ", plan.convention.integer_arguments.size(),
                    " registers for arguments, and none go on the stack");
    }
    plan.passing.parameters[index] = plan.integers.spread(type.size, plan.word);
  }
}

bool read_pieces(const Location& location, RegisterFile& registers, Memory& memory,
                 std::uint64_t stack, std::span<std::uint8_t> into) {
  return std::ranges::all_of(location.pieces, [&](const Piece& piece) {
    if (!fits(piece.offset, piece.size, into.size())) return false;
    const std::span<std::uint8_t> part = into.subspan(piece.offset, piece.size);
    return piece.in_register ? read_register(registers, *piece.in_register, part)
                             : memory.read(stack + piece.stack_offset, part);
  });
}

}  // namespace

Passing plan_call(const Convention& convention, const Types& types, const Signature& signature) {
  Plan plan = {convention, types, signature};
  plan.passing.cleanup = convention.cleanup;
  switch (convention.scheme) {
    case Scheme::ms64:
    case Scheme::ms64_vectorcall: plan_ms64(plan); break;
    case Scheme::sysv64: plan_sysv64(plan); break;
    case Scheme::riscv: plan_riscv(plan); break;
    case Scheme::aapcs64: plan_aapcs64(plan); break;
    case Scheme::system_call: plan_system_call(plan); break;
    default: plan_x86(plan); break;
  }
  return std::move(plan.passing);
}

Location result_after_return(const Convention& convention, const Passing& passing) {
  Location location = passing.result;
  if (!location.is_indirect) return location;
  location.pieces.clear();
  if (passing.returned_address) {
    location.pieces.push_back(
        {.in_register = passing.returned_address, .size = convention.machine().word_size});
  }
  return location;
}

bool read_register(RegisterFile& registers, Register number, std::span<std::uint8_t> into) {
  constexpr std::size_t x87_size = 10;
  const Bytes contents = registers.contents(number);
  if (contents.size() != x87_size) {
    if (contents.size() < into.size()) return false;
    std::copy_n(contents.begin(), into.size(), into.begin());
    return true;
  }
  // The x87 holds every number in its own format.
  long double number_held = 0;
  std::memcpy(&number_held, contents.data(), x87_size);
  const auto store = [&](auto narrowed) { std::memcpy(into.data(), &narrowed, sizeof narrowed); };
  if (into.size() == sizeof(float)) {
    store(static_cast<float>(number_held));
  } else if (into.size() == sizeof(double)) {
    store(static_cast<double>(number_held));
  } else if (into.size() >= x87_size) {
    std::fill(std::copy_n(contents.begin(), x87_size, into.begin()), into.end(), 0);
  } else {
    return false;
  }
  return true;
}

bool fetch(const Location& location, RegisterFile& registers, Memory& memory, std::uint64_t stack,
           std::vector<std::uint8_t>& value) {
  bool is_known = location.size <= largest_fetch;
  value.assign(is_known ? location.size : 0, 0);
  if (location.is_indirect) {
    std::array<std::uint8_t, 8> address = {};
    is_known = is_known && !location.pieces.empty() &&
               read_pieces(location, registers, memory, stack, address) &&
               memory.read(load<std::uint64_t>(address.data()), value);
  } else {
    is_known = is_known && read_pieces(location, registers, memory, stack, value);
  }
  if (!is_known) value.clear();
  return is_known;
}

}  // namespace cairn::abi
