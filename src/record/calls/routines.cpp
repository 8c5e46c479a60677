#include "record/calls/routines.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "dwarf/ranges.hpp"
#include "symbols/demangle.hpp"
#include "trace/values.hpp"
#include "trace/variables.hpp"

namespace cairn::record::calls {
namespace {

using process::LoadedModule;

bool switches_stacks(std::string_view name) {
  return name.ends_with("swapcontext") || name.ends_with("setcontext") ||
         name.ends_with("_fcontext");
}

// The optimiser drops a result that no caller uses. GCC then names the function anew, and newer
// versions of clang mark it.
bool may_lack_result(const dwarf::Entry& function, std::string_view symbol) {
  constexpr std::uint64_t not_callable = 3;  // DW_CC_nocall
  const dwarf::Value convention =
      find_inherited(function, dwarf::Attribute::calling_convention).value;
  return symbol.find(".isra") != std::string_view::npos ||
         (convention && convention.number == not_callable);
}

// The parameters of a function that has been reshaped are where their own locations say at its
// entry, as far as that is one register or a constant.
void capture_described(Routine& routine, const abi::Signature& signature, abi::DwarfTypes& types) {
  const dwarf::Entry& function = routine.description;
  Registers registers;
  for (const abi::Register number : argument_registers()) registers.set(number, 0);
  const std::vector<std::uint64_t> zeros(argument_registers().size());
  CapturedRegisters wide_registers(argument_registers(), zeros.data());
  const Registers no_registers;
  trace::ExtentMemory no_memory({});
  const trace::FrameState blind{.memory = &no_memory,
                                .registers = &no_registers,
                                .file_address = routine.address - routine.module->bias,
                                .bias = routine.module->bias};
  trace::FrameState entry = blind;
  entry.registers = &registers;
  entry.wide_registers = &wide_registers;

  trace::Variables variables(routine.module->symbolizer->debug_info(), types);
  const auto declared = variables.in_scope(function, blind.file_address);
  for (const abi::Parameter& parameter : signature.parameters) {
    const auto found = std::ranges::find_if(declared, [&](const trace::Declared* it) {
      return it->storage == trace::Storage::parameter && it->owner == function.offset() &&
             it->name == parameter.name;
    });
    const std::uint64_t size = types.types()[parameter.type].size;
    abi::Location location{.size = size};
    std::optional<std::uint64_t> constant;
    if (found != declared.end() && size > 0 && size <= 8 &&
        types.types()[(*found)->type].size == size) {
      const std::optional<abi::Register> number = variables.locate(**found, entry).in_register;
      const trace::Located fixed = variables.locate(**found, blind);
      if (fixed.contents.size() == size && fixed.known.empty()) {
        std::memcpy(&constant.emplace(0), fixed.contents.data(), size);
      }
      if (constant || std::ranges::count(argument_registers(), number) != 0) {
        location.pieces = {{.in_register = number, .size = size}};
      }
    }
    const std::size_t stores = routine.arguments.stores.size();
    routine.arguments.add(types.types(), parameter.type, location);
    if (routine.arguments.stores.size() > stores)
      routine.arguments.stores.back().constant = constant;
  }
}

}  // namespace

std::string name_for(const LoadedModule& module, std::string_view symbol,
                     std::uint64_t file_address) {
  if (symbol.empty()) return concatenate("sub_", Hex{file_address});
  if (symbols::looks_mangled(symbol)) {
    return std::string(symbols::split_signature(module.symbolizer->demangled(symbol)).function);
  }
  for (const std::string_view mark : {".isra", ".constprop", ".part", ".lto_priv", ".llvm."}) {
    symbol = symbol.substr(0, symbol.find(mark));
  }
  return std::string(symbol);
}

Routines::Descriptions Routines::describe(const LoadedModule& module) {
  Descriptions found;
  Arena arena;
  Vector<IndexedRange> workbench(arena);
  module.symbolizer->debug_info().units().for_each([&](const dwarf::Unit& unit) {
    // An assembler's entry for a function says nothing of its parameters.
    if (unit.language == dwarf::Language::assembly) return;
    const bool nests = has_scopes(unit.language);
    dwarf::Entry::root_of(unit).walk([&](const dwarf::Entry& entry, std::uint32_t) {
      if (entry.tag() == dwarf::Tag::subprogram && entry.has_code()) {
        if (const auto address = entry_address(entry, workbench)) found[*address] = entry;
      }
      return nests ? dwarf::Step::into : dwarf::Step::over;
    });
  });
  return found;
}

void Routines::plan(Routine& routine, const Callee& callee) {
  const abi::Signature& signature = callee.signature;
  const abi::Passing& passing = callee.passing;
  const abi::Types& types = catalog.types().types();
  for (std::size_t index = 0; index < passing.parameters.size(); ++index) {
    routine.arguments.add(types, signature.parameters[index].type, passing.parameters[index]);
  }
  if (signature.result == abi::void_type) return;
  routine.result.add(types, signature.result, callee.result);
}

Routine& Routines::for_piece(const LoadedModule& module, const Piece& piece,
                             const Descriptions& descriptions) {
  Routine& routine = routines_.emplace_back();
  routine.module = &module;
  routine.address = piece.range.begin + module.bias;
  if (!piece.symbols.empty()) routine.symbol = piece.symbols.front();
  routine.switches_stacks = switches_stacks(routine.symbol);
  may_switch_stacks |= routine.switches_stacks;
  routine.arguments.add_word();

  const auto described = descriptions.find(piece.range.begin);
  if (described == descriptions.end()) return routine;
  const dwarf::Entry& function = routine.description = described->second;
  Callee callee = catalog.describe(function, routine.symbol,
                                   module.symbolizer->module().file.loaded_from(piece.range.begin));
  if (callee.is_reshaped) {
    capture_described(routine, callee.signature, catalog.types());
    callee.passing.parameters.clear();
    if (may_lack_result(function, routine.symbol)) callee.result = {};
  }
  plan(routine, callee);
  return routine;
}

Routine& Routines::for_library(const Callee& callee) {
  Routine*& known = by_callee_[&callee];
  if (known != nullptr) return *known;
  Routine& routine = *(known = &routines_.emplace_back());
  const std::string& name = catalog[callee].name;
  routine.callee = &callee;
  routine.is_wanted = selection_.wants(name);
  routine.switches_stacks = switches_stacks(name);
  may_switch_stacks |= routine.switches_stacks;
  routine.is_formatted = callee.prototype.ends_with('%');
  routine.arguments.add_word();
  if (callee.has_signature) plan(routine, callee);
  if (routine.is_formatted) routine.arguments = capture_formatted();
  enter_in_catalog(routine);
  return routine;
}

Routine& Routines::for_import(const LoadedModule& module, const Transfer& transfer) {
  const Bytes code = module.symbolizer->module().file.loaded_from(transfer.address);
  const auto instruction = decode(code, transfer.address + module.bias, isa::x86::Mode::bits64);
  trace::ExtentMemory no_memory({});
  return for_library(catalog.reached_by(instruction.value_or(isa::x86::Instruction{}),
                                        transfer.target + module.bias, module, no_memory));
}

Routine* Routines::for_target(const Site& site, std::uint64_t target) {
  const auto [known, is_new] = by_target_.try_emplace(target);
  if (!is_new || is_moved(target)) return known->second;
  trace::ExtentMemory no_memory({});
  // In a program that is not position-independent, a library function's address is its stub.
  const LoadedModule* caller = modules_.module_at(site.address, no_memory);
  const bool is_readable = caller != nullptr && caller->symbolizer != nullptr;
  return known->second = &for_library(
             is_readable ? catalog.reached_by({.address = site.address}, target, *caller, no_memory)
                         : catalog.holding(target, no_memory));
}

void Routines::enter_in_catalog(Routine& routine) {
  if (routine.callee == nullptr) {
    const LoadedModule& module = *routine.module;
    routine.callee =
        &catalog.add(module,
                     {.name = name_for(module, routine.symbol, routine.address - module.bias),
                      .module = {},
                      .address = routine.address},
                     routine.description);
  }
  const auto form_for = [&](const Capture& capture, bool is_call, trace::Arrival arrival) {
    return trace::Form{.is_call = is_call,
                       .function = routine.callee->id,
                       .arrival = arrival,
                       .has_reached = capture.fetches.size() > capture.indirect.size(),
                       .sizes = capture.value_sizes};
  };
  routine.calls.emplace(form_for(routine.arguments, true, trace::Arrival::call));
  routine.tail_calls.emplace(form_for(routine.arguments, true, trace::Arrival::tail_call));
  routine.returns.emplace(form_for(routine.result, false, trace::Arrival::call));
}

void Routines::forget(AddressRange range) {
  catalog.forget(range);
  by_target_.clear();
  moved_.erase(moved_.upper_bound(range.begin), moved_.upper_bound(range.end));
}

bool Routines::is_moved(std::uint64_t address) const {
  const auto found = moved_.upper_bound(address);
  return found != moved_.end() && found->second <= address;
}

}  // namespace cairn::record::calls
