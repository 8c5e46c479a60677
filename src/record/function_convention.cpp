#include "record/function_convention.hpp"

#include <algorithm>
#include <array>

#include "dwarf/declaration.hpp"
#include "dwarf/locations.hpp"
#include "dwarf/ranges.hpp"
#include "record/known_registers.hpp"

namespace cairn::record {
namespace {

using dwarf::Attribute;

const abi::Convention& ms64() {
  static const abi::Convention& row =
      *find_convention(abi::Architecture::x86_64, abi::Platform::gnu_linux, "ms64");
  return row;
}

// DW_CC_*, from DWARF 5, section 7.15, and LLVM's Dwarf.def.
const abi::Convention* convention_numbered(std::uint64_t number) {
  enum : std::uint8_t {
    normal = 1,
    program,
    nocall,
    win64 = 0xc1,
    sysv,
    preserve_most = 0xc9,
    preserve_all
  };
  switch (number) {
    case win64: return &ms64();
    case normal:
    case program:
    case nocall:
    case sysv:
    case preserve_most:
    case preserve_all: return &abi::sysv64();
    default: return nullptr;
  }
}

// Where an expression says that a parameter, or its address, begins: in a register, or in the
// caller's frame. Nothing for any other place. GCC's frame base is the caller's stack pointer.
std::optional<abi::Piece> place_in(Bytes expression) {
  constexpr unsigned reg0 = 0x50, breg0 = 0x70, fbreg = 0x91;
  constexpr std::int64_t above_rbp = 16;
  Cursor cursor(expression);
  const unsigned operation = cursor.u8();
  if (operation < reg0 || operation > fbreg) return {};
  if (operation < breg0) return abi::Piece{static_cast<abi::Register>(operation - reg0)};
  std::int64_t offset = cursor.sleb();
  if (operation == breg0 + abi::x86_64::rbp) {
    offset -= above_rbp;
  } else if (operation != fbreg) {
    if (offset != 0) return {};
    return abi::Piece{static_cast<abi::Register>(operation - breg0)};
  }
  if (offset < 0 || !cursor.at_end()) return {};
  return abi::Piece{{}, static_cast<std::uint64_t>(offset)};
}

using Places = std::vector<std::optional<abi::Piece>>;  // By parameter.

Places places_at_entry(const dwarf::Entry& function) {
  Arena arena;
  Vector<IndexedRange> workbench(arena);
  Vector<dwarf::RangedExpression> list(arena);
  const std::uint64_t entry = entry_address(function, workbench).value_or(0);
  Places places;
  function.walk([&](const dwarf::Entry& child, std::uint32_t) {
    if (child.tag() == dwarf::Tag::gnu_formal_parameter_pack) return dwarf::Step::into;
    if (child.tag() != dwarf::Tag::formal_parameter) return dwarf::Step::over;
    list.clear();
    if (const dwarf::Value location = child.find(Attribute::location)) {
      append_locations(function.unit(), location, list);
    }
    const auto* first = std::find_if(list.begin(), list.end(),
                                     [&](const auto& it) { return it.range.contains(entry); });
    places.push_back(first != list.end() ? place_in(first->code) : std::nullopt);
    return dwarf::Step::over;
  });
  return places;
}

// How many of `places` a convention accounts for. Unoptimised code keeps an argument that came in
// a register in its position's word of the shadow space.
std::ptrdiff_t count_agreeing(const Places& places, const abi::Convention& convention,
                              const abi::Passing& passing) {
  std::ptrdiff_t count = 0;
  for (std::size_t index = 0; index < std::min(places.size(), passing.parameters.size()); ++index) {
    const std::optional<abi::Piece>& place = places[index];
    const abi::Location& location = passing.parameters[index];
    if (!place || location.pieces.empty()) continue;
    const abi::Piece& piece = location.pieces.front();
    const std::uint64_t home = 8 * (index + (passing.result.is_indirect ? 1 : 0));
    const bool is_at_home = !place->in_register && !location.is_indirect &&
                            place->stack_offset == home && home < convention.shadow_space;
    const bool is_as_passed =
        place->in_register == piece.in_register && place->stack_offset == piece.stack_offset;
    if (is_at_home || is_as_passed) ++count;
  }
  return count;
}

// The registers that carry a value's address under `ours`, and nothing under `theirs`.
x86::RegisterSet telling_addresses(const abi::Passing& ours, const abi::Passing& theirs) {
  x86::RegisterSet set = ours.result.is_indirect ? registers_of(ours.result) : 0;
  for (const abi::Location& each : ours.parameters) {
    if (each.is_indirect) set |= registers_of(each);
  }
  return set & ~registers_handed(theirs);
}

// Whether the first instructions copy or follow a pointer that came in one of `registers`.
bool uses_pointer_in(x86::RegisterSet registers, Bytes code) {
  using enum x86::Operation;
  constexpr unsigned farthest = 48;
  for (unsigned count = 0; count < farthest && registers != 0; ++count) {
    const auto next = decode(code, 0, x86::Mode::bits64);
    if (!next || next->operation == call || next->operation == jump ||
        next->operation == return_to_caller) {
      break;
    }
    for (const x86::Operand& operand : next->operands) {
      const bool is_pointer = operand.kind == x86::Operand::Kind::memory
                                  ? operand.is_read || operand.is_written
                                  : next->operation == move && operand.is_read && operand.size == 8;
      if (is_pointer && (registers & set_of(operand.base)) != 0) return true;
    }
    registers &= ~next->writes;
    code = code.subspan(next->size);
  }
  return false;
}

// Whether, up to the first return, a whole word is moved to `ours` after `theirs` is last written.
bool ends_by_filling(const abi::Location& ours, const abi::Location& theirs, Bytes code) {
  constexpr unsigned farthest = 256;
  const x86::RegisterSet wanted = registers_of(ours);
  const x86::RegisterSet either = wanted | registers_of(theirs);
  if (ours.is_indirect || theirs.is_indirect || (wanted & registers_of(theirs)) != 0) return false;
  bool is_filled = false;
  for (unsigned count = 0; count < farthest && wanted != 0; ++count) {
    const auto next = decode(code, 0, x86::Mode::bits64);
    if (!next || next->operation == x86::Operation::jump) break;
    if (next->operation == x86::Operation::return_to_caller) return is_filled;
    if (next->operation == x86::Operation::call || (next->writes & either) != 0) {
      is_filled = next->operation == x86::Operation::move && (next->writes & wanted) != 0 &&
                  next->operands[0].size >= 8;
    }
    code = code.subspan(next->size);
  }
  return false;
}

// GCC names no convention, but the places of the parameters show it. A value that goes by address
// may have no place that tells, and a result never has, so then the code is asked.
const abi::Convention* infer(const dwarf::Entry& function, Bytes code, const abi::Convention& usual,
                             const abi::Types& types, const abi::Signature& signature) {
  const abi::Convention& other = &usual == &ms64() ? abi::sysv64() : ms64();
  const abi::Passing if_usual = plan_call(usual, types, signature);
  const abi::Passing if_other = plan_call(other, types, signature);
  const Places places = places_at_entry(function);
  const std::ptrdiff_t for_usual = count_agreeing(places, usual, if_usual);
  const std::ptrdiff_t for_other = count_agreeing(places, other, if_other);
  if (for_usual != for_other) return for_usual > for_other ? &usual : &other;
  // A variadic function saves every register that might hold an argument.
  if (!signature.fixed_count && uses_pointer_in(telling_addresses(if_other, if_usual), code)) {
    return &other;
  }
  // A struct of two floats is returned in xmm0 by one and rax by the other. This sign is weak.
  if (ends_by_filling(if_other.result, if_usual.result, code)) return nullptr;
  // They agree about most floats, so a tie is a dispute only over some other place.
  const bool is_disputed = for_usual > 0 && std::ranges::count(places, true, [](const auto& it) {
                                              return it && it->in_register < abi::x86_64::xmm0;
                                            }) > for_usual;
  return is_disputed ? nullptr : &usual;
}

}  // namespace

bool is_unprototyped(const dwarf::Entry& function) {
  constexpr Attribute prototyped{0x27};
  // DW_LANG_C89, C, C99, C11, C17 and C23.
  constexpr auto dialects = std::to_array<std::uint16_t>({0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e});
  const dwarf::Inherited found = find_inherited(function, prototyped);
  return std::ranges::count(dialects, static_cast<std::uint16_t>(function.unit().language)) != 0 &&
         (!found.value || found.value.number == 0);
}

const abi::Convention* convention_of(const dwarf::Entry& function, Bytes code,
                                     const abi::Convention& usual, const abi::Types& types,
                                     const abi::Signature& signature) {
  if (usual.architecture != abi::Architecture::x86_64) return &usual;
  if (const dwarf::Value stated = find_inherited(function, Attribute::calling_convention).value) {
    return convention_numbered(stated.number);
  }
  const std::string_view producer =
      find_inherited(dwarf::Entry::root_of(function.unit()), Attribute::producer).string();
  if (code.empty() || !producer.starts_with("GNU ")) return &usual;
  const bool is_switched = producer.find(" -mabi=ms") != std::string_view::npos;
  return infer(function, code, is_switched ? ms64() : usual, types, signature);
}

}  // namespace cairn::record
