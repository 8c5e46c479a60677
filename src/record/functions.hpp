// Enters a program's functions and sources in a trace's catalog, each once, and works out
// where their arguments and results travel.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "abi/dwarf_types.hpp"
#include "abi/passing.hpp"
#include "flow/lister.hpp"
#include "process/modules.hpp"
#include "trace/catalog.hpp"

namespace cairn::record {

struct Callee {
  trace::FunctionId id = 0;
  bool has_signature = false;
  abi::Signature signature = {};
  abi::Passing passing = {};   // Its locations are empty when the convention is unknown.
  abi::Location result = {};   // Once it has returned.
  bool is_reshaped = false;    // The optimiser may have dropped parameters, or the result.
  std::string prototype = {};  // As in record/prototypes.hpp, when its signature came from there.
};

// Whether a source file is in one of the system's include folders.
bool is_system_source(std::string_view path);

// Whether a library came with the system. Its DWARF is large and compressed, and is not the user's.
bool is_system_library(std::string_view path);

// Whether the optimiser may have changed how a function takes its parameters.
bool may_be_reshaped(const dwarf::Entry& function, std::string_view symbol);

// Callees last as long as it does.
class FunctionCatalog {
 public:
  // The arguments must outlive it.
  FunctionCatalog(trace::Catalog& catalog, process::Modules& modules,
                  const abi::Convention& convention = abi::sysv64())
      : catalog_(catalog), modules_(modules), convention_(convention), types_(catalog.types) {}

  // A function of `module`, typed by its DWARF if it has any. The caller gives its name, run-time
  // address and instructions, and its entry if that has been found already.
  const Callee& add(const process::LoadedModule& module, trace::Function function,
                    const std::optional<dwarf::Entry>& typed_by = {});

  // How a function that DWARF describes is called, without entering it in the catalog. `code`
  // starts at its entry, and is empty for a declaration.
  Callee describe(const dwarf::Entry& entry, std::string_view symbol, Bytes code);

  // One whose parameters are each in one of `registers`, whatever the convention would choose.
  const Callee& add(trace::Function function, const abi::Signature& signature,
                    abi::RegisterList registers);

  // What a call or jump in `caller` reaches when it goes to `target`, a run-time address: for a
  // stub or a slot of the GOT, the function that is imported.
  const Callee& reached_by(const isa::x86::Instruction& transfer, std::uint64_t target,
                           const process::LoadedModule& caller, Memory& memory);

  // The function that holds a run-time address. One with no name is called by the address.
  const Callee& holding(std::uint64_t address, Memory& memory);
  const Callee& holding(std::uint64_t address, const process::LoadedModule* module);

  // A function like printf, with the arguments that the format at its entry takes. Any other as is.
  const Callee* with_format(const Callee& callee, abi::RegisterFile& registers, Memory& memory);

  // In a trace with steps, the file's text is copied when it is first named, unless it is the
  // system's.
  trace::Location location(std::string_view file, std::uint32_t line);

  trace::Instruction instruction(const flow::ListedInstruction& listed);

  // For a letter of record/prototypes.hpp.
  abi::TypeId type_for(char letter);

  flow::Lister& lister(const process::LoadedModule& module);
  abi::DwarfTypes& types() { return types_; }
  const trace::Function& operator[](const Callee& callee) const {
    return catalog_.functions[callee.id];
  }

  // For code that is no longer mapped.
  void forget(AddressRange range);

 private:
  void plan(Callee& callee, const abi::Convention& convention) const;
  const Callee& finish(trace::Function function, Callee callee);
  const Callee& add_by_prototype(trace::Function function, std::string_view prototype);
  const Callee& add_by_entry(trace::Function function, const dwarf::Entry& entry,
                             std::string_view symbol = {}, Bytes code = {});
  const Callee& imported(std::string_view symbol, std::string name, const dwarf::Unit* caller);
  dwarf::Entry declaration_in(const dwarf::Unit& unit, std::string_view symbol);

  trace::Catalog& catalog_;
  process::Modules& modules_;
  const abi::Convention& convention_;
  abi::DwarfTypes types_;
  std::deque<Callee> callees_;
  std::map<const process::LoadedModule*, flow::Lister> listers_;
  std::map<std::string, trace::SourceId, std::less<>> sources_;
  std::map<std::uint64_t, const Callee*> by_address_;
  std::map<std::string, const Callee*, std::less<>> by_symbol_;
  std::map<std::pair<const Callee*, std::string>, const Callee*> by_format_;
  std::map<const dwarf::Unit*, std::unordered_map<std::string_view, dwarf::Entry>> declarations_;
  std::map<char, abi::TypeId> letter_types_;
};

}  // namespace cairn::record
