// The programs and libraries in an address space, found from its mappings and opened on first use.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "process/mapped_file.hpp"
#include "symbols/symbolizer.hpp"
#include "unwind/module_rules.hpp"

namespace cairn::process {

struct LoadedModule {
  Mapping code;            // An executable mapping of it.
  std::uint64_t bias = 0;  // A run-time address less its file address.

  // Null when the file cannot be read, and then `problem` says why.
  symbols::Symbolizer* symbolizer = nullptr;
  unwind::ModuleRules* rules = nullptr;
  std::optional<Error> problem;
  bool is_partial = false;  // The file was not found, and memory held only some of it.

  // One each, as most modules need little, and a shared arena would soon clear huge pages for them.
  Arena arena;
};

// A module, and all text that its symbolizer gives, lives as long as this: after it is unloaded,
// and after the process has gone.
class Modules {
 public:
  // `mappings` are in order of address.
  void update(std::vector<Mapping> mappings) { mappings_ = std::move(mappings); }

  const std::vector<Mapping>& mappings() const { return mappings_; }
  const Mapping* mapping_at(std::uint64_t address) const;

  // Null unless `address` is in the code of a file, or of the vDSO, which is read from `memory`.
  const LoadedModule* module_at(std::uint64_t address, Memory& memory);

  // The one that any of `mappings()` is a part of, its data too. Null when there is none.
  const LoadedModule* module_of(const Mapping& part, Memory& memory);

  // Goes to the network for the modules that were opened without it, and lack debug information.
  void fetch_debug_files();

  // Every module that has been asked for.
  const std::deque<LoadedModule>& opened() const { return opened_; }

  FileSearch search;
  object::Reach reach = object::Reach::network;
  std::optional<std::uint64_t> signature_bits;  // As in unwind::AddressSpace.

 private:
  void open(LoadedModule& loaded, const Mapping& code, Memory& memory) const;
  void add_readers(LoadedModule& loaded, object::ObjectFile file) const;

  std::vector<Mapping> mappings_;
  std::deque<LoadedModule> opened_;
};

}  // namespace cairn::process
