#include "recognize/layout.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/cursor.hpp"

namespace cairn::recognize {
namespace {

using isa::x86::Instruction;

// An import has no code to read, so this one thing is taken from its name.
bool never_returns(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({
      // clang-format off
      "abort", "exit", "_exit", "_Exit", "quick_exit", "longjmp", "_longjmp", "siglongjmp",
      "__longjmp_chk", "pthread_exit", "err", "errx", "verr", "verrx", "__assert_fail",
      "__stack_chk_fail", "__chk_fail", "__libc_start_main", "_Unwind_Resume", "__cxa_throw",
      "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected",
      "__cxa_throw_bad_array_new_length", "_ZSt9terminatev", "ExitProcess", "ExitThread",
      "FreeLibraryAndExitThread", "RtlExitUserThread", "RtlExitUserProcess", "KeBugCheck",
      "KeBugCheckEx", "_CxxThrowException", "_invalid_parameter_noinfo_noreturn", "_invoke_watson",
      "terminate", "__std_terminate", "?terminate@@YAXXZ",
      // clang-format on
  });
  const bool is_thrower = (name.starts_with("_ZSt") && name.find("__throw_") == 6) ||
                          (name.starts_with("?_X") && name.find("@std@@YAX") != name.npos);
  return is_thrower || std::ranges::find(names, name) != names.end();
}

}  // namespace

Layout::Layout(const object::ObjectFile& file)
    : code(file), imports(file), landmarks(find_landmarks(code)), marks_(code.size()) {
  for (const flow::Import& import : imports.all()) {
    ids_.emplace(import.slot, routines.size());
    routines.push_back({.address = import.slot,
                        .kind = Routine::Kind::import,
                        .returns = !never_returns(import.name)});
  }
  for (const flow::Import& import : imports.all()) {
    const RoutineId id = routine_of(import);
    ids_[import.slot] = id;
  }
  for (const flow::Code::Region& region : code.regions()) {
    if (!region.name.starts_with(".plt")) continue;
    for (std::uint64_t stub = region.addresses.begin; stub < region.addresses.end; stub += 8) {
      if (imports.at_stub(stub) != nullptr) add(stub);
    }
  }
}

RoutineId Layout::routine_of(const flow::Import& import) {
  const auto id = static_cast<RoutineId>(&import - imports.all().data());
  const bool is_here = import.definition != 0 && code.region_at(import.definition) != nullptr &&
                       imports.at_stub(import.definition) == nullptr && routines[id].returns;
  return is_here ? add(import.definition) : id;  // NOLINT(misc-no-recursion): that is no stub.
}

RoutineId Layout::add(std::uint64_t address, Routine::Kind kind) {
  if (const RoutineId known = routine_at(address); known != no_routine) return known;
  const flow::Code::Region* region = code.region_at(address);
  if (region == nullptr) return no_routine;
  mark({address, address + 1}, kind == Routine::Kind::part ? starts_part : starts_function);
  const bool may_be_stub = code.file().format == object::Format::elf && region->name != ".text";
  if (const flow::Import* import = may_be_stub ? imports.at_stub(address) : nullptr) {
    const RoutineId id = routine_of(*import);
    return ids_[address] = id;
  }
  starts_.insert(starts_.end(), address);
  routines.push_back({.address = address, .kind = kind});
  return ids_[address] = static_cast<RoutineId>(routines.size() - 1);
}

void Layout::make_part(RoutineId id, RoutineId owner) {
  Routine& routine = routines[id];
  routine.kind = Routine::Kind::part;
  routine.owner = owner;
  const flow::Code::Region& region = *code.region_at(routine.address);
  marks_[region.position + routine.address - region.addresses.begin] ^=
      starts_function | starts_part;
}

RoutineId Layout::routine_at(std::uint64_t address) const {
  const auto found = ids_.find(address);
  return found != ids_.end() ? found->second : no_routine;
}

std::optional<std::uint64_t> Layout::destination_of(const Instruction& transfer) const {
  if (const std::optional<std::uint64_t> target = transfer.target()) {
    // i386 code finds its own address by "calling" the next instruction.
    const bool is_trick = *target == transfer.end() && (marks_at(*target) & starts_function) == 0 &&
                          transfer.operation == isa::x86::Operation::call;
    return is_trick ? std::nullopt : target;
  }
  if (!transfer.operands[0].is_absolute()) return {};
  const std::uint64_t slot = transfer.operands[0].value;
  if (imports.at_slot(slot) != nullptr) return slot;
  // Control Flow Guard's checks go through slots that nothing but the loader may write.
  const auto is_fixed = [&](const object::Segment& it) {
    return it.type == PT_LOAD && it.addresses.contains(slot) && (it.flags & PF_W) == 0;
  };
  if (std::ranges::none_of(code.file().segments, is_fixed)) return {};
  const std::uint64_t target = Cursor(code.file().loaded_from(slot)).sized(code.word_size());
  return code.region_at(target) != nullptr ? std::optional(target) : std::nullopt;
}

RoutineId Layout::callee_of(const Instruction& transfer) const {
  const std::optional<std::uint64_t> destination = destination_of(transfer);
  return destination ? routine_at(*destination) : no_routine;
}

void Layout::mark(AddressRange range, std::uint8_t marks) {
  const flow::Code::Region* region = code.region_at(range.begin);
  if (region == nullptr) return;
  const std::size_t first = region->position + range.begin - region->addresses.begin;
  const std::size_t size = std::min(range.end, region->addresses.end) - range.begin;
  for (std::uint8_t& each : std::span(marks_).subspan(first, size)) each |= marks;
}

const UnwindRow* Layout::unwind_row_at(std::uint64_t address) const {
  const std::vector<UnwindRow>& rows = landmarks.unwind_rows;
  const auto found =
      std::ranges::upper_bound(rows, address, {}, [](const UnwindRow& it) { return it.code.end; });
  return found != rows.end() && found->code.contains(address) ? &*found : nullptr;
}

Layout::Start Layout::start_at(std::uint64_t address) {
  const std::uint8_t marks = marks_at(address);
  if ((marks & starts_function) != 0) return Start::function;
  return (marks & starts_part) != 0 ? Start::part : Start::none;
}

bool Layout::returns(const Instruction& call) {
  const RoutineId callee = callee_of(call);
  return callee == no_routine || routines[callee].returns;
}

bool Layout::starts_instruction_in(const UnwindRow& row, std::uint64_t address) {
  const flow::Code::Region& region = *code.region_at(row.code.begin);
  swept_.resize(code.size());
  const auto is_start = [&](std::uint64_t it) {
    return swept_[region.position + it - region.addresses.begin];
  };
  const bool is_swept = is_start(row.code.begin);
  for (std::uint64_t next = row.code.begin; !is_swept && next < row.code.end;) {
    is_start(next) = true;
    const Instruction* instruction = code.decode(next);
    next += instruction != nullptr ? instruction->size : 1;
  }
  return is_start(address);
}

bool Layout::may_be_case(std::uint64_t jump, std::uint64_t target, bool is_bounded) {
  if (code.region_at(target) == nullptr) return false;
  const UnwindRow* own = unwind_row_at(jump);
  if (own == nullptr) {
    // One function's table may run on into the next one's.
    if (!is_bounded && has_start_between(jump, target)) return false;
    constexpr std::uint64_t farthest = 1 << 17;
    const std::uint8_t marks = marks_at(target);
    const bool splits = (marks & (in_instruction | starts_instruction)) == in_instruction;
    return target - jump + farthest < 2 * farthest && (marks & (starts_function | is_data)) == 0 &&
           !splits;
  }
  // clang sends a case that cannot happen to the function's end.
  if (target == own->code.end) return true;
  // A table with no bound may run on into the next, whose entries count from another base.
  if (own->code.contains(target)) return is_bounded || starts_instruction_in(*own, target);
  const UnwindRow* other = unwind_row_at(target);
  return other != nullptr && start_at(target) != Start::function &&
         (other->kind != UnwindRow::Kind::function || own->kind != UnwindRow::Kind::function);
}

void Allowance::spend(const flow::Body& body) {
  std::size_t cost = body.instructions.size();
  for (const flow::JumpTable& table : body.tables) cost += table.targets.size();
  left_ -= std::min(left_, cost);
}

}  // namespace cairn::recognize
