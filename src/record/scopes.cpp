#include "record/scopes.hpp"

#include <algorithm>

#include "trace/values.hpp"

namespace cairn::record {
namespace {

using trace::Declared;
using trace::Home;
using trace::Placement;

constexpr std::size_t objects_followed = 64;  // From each variable.
constexpr std::size_t globals_followed = 64;  // Again and again; any others only at first.
constexpr std::uint64_t global_bytes = 4096;  // Of each, told at first.
constexpr std::int64_t reads_earned = 16;

bool is_same(const Placed& left, const Placed& right) {
  const auto fields = [](const Placement& it) {
    return std::tuple(it.home, it.type, it.address, it.in_register);
  };
  return fields(left.placement) == fields(right.placement) && left.contents == right.contents;
}

Placed placed_at(const Declared& declared, trace::VariableId id, const trace::Located& located,
                 const ThreadState& registers) {
  Placed placed{.declared = &declared,
                .placement = {.variable = id, .home = located.home, .type = located.type}};
  if (located.home == Home::memory) placed.placement.address = located.address;
  if (located.home != Home::elsewhere) return placed;
  if (located.in_register) placed.placement.in_register = registers.id_of(*located.in_register);
  // A trace can say only that the end of a value is missing.
  const Bytes known =
      located.known.empty()
          ? located.contents
          : located.contents.first(std::ranges::find(located.known, 0) - located.known.begin());
  placed.contents.assign(known.begin(), known.end());
  return placed;
}

}  // namespace

trace::Variables& Scopes::variables_of(const process::LoadedModule& module) {
  return variables_.try_emplace(&module, module.symbolizer->debug_info(), functions_.types())
      .first->second;
}

trace::FrameState Scopes::frame_of(OpenCall& call, ThreadState& registers) {
  general_ = registers.for_dwarf();
  const std::uint64_t bias = call.function->module->bias;
  return {.memory = &memory_,
          .registers = &general_,
          .wide_registers = &registers,
          .file_address = registers.pc() - bias,
          .bias = bias,
          .cfa = call.frame_address,
          .entry_values = &call.at_entry};
}

ValueCapture::Described Scopes::describe_arguments(OpenCall& call, ThreadState& registers) {
  if (call.function == nullptr || !call.function->entry) return {};
  const std::vector<abi::Parameter>& parameters = call.callee->signature.parameters;
  trace::Variables& variables = variables_of(*call.function->module);
  const trace::FrameState frame = frame_of(call, registers);
  ValueCapture::Described described(parameters.size());
  bool is_optimised = call.callee->is_reshaped;
  for (const Declared* declared : variables.in_scope(call.function->entry, frame.file_address)) {
    if (declared->owner != call.function->entry.offset() || declared->name.empty()) continue;
    const auto parameter = std::ranges::find(parameters, declared->name, &abi::Parameter::name);
    if (parameter == parameters.end() || declared->storage != trace::Storage::parameter) continue;
    // GCC calls an unprototyped function's float a float while it is still a double.
    const abi::Types& types = journal_.catalog.types;
    if (types[parameter->type].size != types[declared->type].size) continue;
    const trace::Located located = variables.locate(*declared, frame);
    // The prologue has yet to store one that lives in memory.
    if (located.home == Home::memory) continue;
    is_optimised = is_optimised || located.home == Home::elsewhere;
    std::vector<std::uint8_t> bytes = placed_at(*declared, 0, located, registers).contents;
    // A struct is often described only in part, and is passed as usual all the same.
    const bool is_partial = !bytes.empty() && bytes.size() < types[declared->type].size;
    if (is_partial && !call.callee->is_reshaped) continue;
    described[parameter - parameters.begin()] = std::move(bytes);
  }
  return is_optimised ? described : ValueCapture::Described();
}

trace::VariableId Scopes::id_of(const Declared& declared) {
  const auto [known, is_new] = ids_.try_emplace(&declared, trace::none);
  if (!is_new || declared.name.empty() || is_system_source(declared.file)) return known->second;
  std::vector<trace::Variable>& all = journal_.catalog.variables;
  all.push_back({.name = std::string(declared.name),
                 .storage = declared.storage,
                 .location = functions_.location(declared.file, declared.line)});
  return known->second = static_cast<trace::VariableId>(all.size() - 1);
}

void Scopes::place_global(const Declared& declared, trace::Variables& variables,
                          const trace::FrameState& frame) {
  if (!globals_.insert(&declared).second || id_of(declared) == trace::none) return;
  const trace::Located located = variables.locate(declared, frame);
  if (located.home != Home::memory) return;
  const Placement at{id_of(declared), Home::memory, located.type, located.address};
  journal_.write(at);
  const abi::Type& type = journal_.catalog.types[at.type];
  memory_.reveal({at.address, at.address + std::min(type.size, global_bytes)}, trace::Access::seen);
  if (may_point(type.kind) && pointing_globals_.size() < globals_followed) {
    pointing_globals_.push_back(at);
  }
  if (credit_ > 0) follow(at, {});
}

void Scopes::place_locals(OpenCalls& calls, ThreadState& registers) {
  OpenCall& call = calls.top();
  const UserFunction& function = *call.function;
  trace::Variables& variables = variables_of(*function.module);
  const trace::FrameState frame = frame_of(call, registers);
  if (units_.insert(&function.entry.unit()).second) {
    for (const Declared* global : variables.globals_of(function.entry.unit())) {
      place_global(*global, variables, frame);
    }
  }

  next_.clear();
  for (const Declared* declared : variables.in_scope(function.entry, frame.file_address)) {
    if (declared->storage == trace::Storage::global) {
      place_global(*declared, variables, frame);
    } else if (const trace::VariableId id = id_of(*declared); id != trace::none) {
      next_.push_back(placed_at(*declared, id, variables.locate(*declared, frame), registers));
    }
  }
  // Most steps leave the same variables in scope, in the same order.
  const auto find = [](const std::vector<Placed>& all, std::size_t hint, const Declared* declared) {
    if (hint < all.size() && all[hint].declared == declared) return &all[hint];
    const auto found = std::ranges::find(all, declared, &Placed::declared);
    return found != all.end() ? &*found : nullptr;
  };
  for (std::size_t index = 0; const Placed& old : call.variables) {
    if (find(next_, index++, old.declared) != nullptr) continue;
    journal_.write(Placement{.variable = old.placement.variable, .type = old.placement.type});
  }
  for (std::size_t index = 0; const Placed& now : next_) {
    const Placed* old = find(call.variables, index++, now.declared);
    if (old != nullptr && is_same(*old, now)) continue;
    Placement placement = now.placement;
    placement.contents = now.contents;
    journal_.write(placement);
    notice(now.contents, calls);
  }
  call.variables.swap(next_);
}

void Scopes::update(OpenCalls& calls, const UserFunction& function, trace::InstructionId next,
                    ThreadState& registers) {
  if (!function.entry || calls.top().function != &function) return;
  // clang counts from the frame pointer even where that is still, or again, the caller's.
  if (journal_.catalog.instructions[next].part == trace::Part::body) {
    place_locals(calls, registers);
  }
  credit_ += reads_earned;
  if (credit_ < 0 || !std::exchange(must_follow_, false)) return;
  for (const Placed& variable : calls.top().variables)
    follow(variable.placement, variable.contents);
  for (const Placement& global : pointing_globals_) follow(global, {});
}

void Scopes::notice(Bytes value, const OpenCalls& calls) {
  constexpr std::uint64_t lowest_mapping = 0x10000;
  const std::size_t size = journal_.catalog.machine.address_size;
  for (; value.size() >= size && !must_follow_; value = value.subspan(size)) {
    const std::uint64_t target =
        size == 8 ? load<std::uint64_t>(value.data()) : load<std::uint32_t>(value.data());
    if (target < lowest_mapping || target >> 47 != 0) continue;
    // In the user's frames, following a pointer would teach nothing.
    if (target >= calls.stack.begin && target < calls.all().front().frame_address) continue;
    must_follow_ = memory_.read_integer(target, 1) &&
                   memory_.state_of({target, target + 1}) == KnownMemory::State::unknown;
  }
}

void Scopes::follow(const Placement& variable, Bytes contents) {
  const abi::Types& types = journal_.catalog.types;
  if (!may_point(types[variable.type].kind) || variable.home == Home::optimised_out) return;
  Disclosure::View view(disclosure_, Disclosure::Purpose::learn);
  reach(types,
        variable.home == Home::memory ? trace::Value::at(variable.type, variable.address)
                                      : trace::Value::of(variable.type, contents),
        view, objects_followed);
  view.finish();
  credit_ -= view.reads;
}

}  // namespace cairn::record
