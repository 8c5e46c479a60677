// A program or library together with the files that hold its debug information.
//
// Distributions strip DWARF into a separate file, found by build ID or by the name in
// .gnu_debuglink (GDB manual, "Debugging Information in Separate Files"). dwz then moves what
// several of those share into a supplementary file, named in .gnu_debugaltlink.
#pragma once

#include <optional>
#include <string_view>

#include "object/object_file.hpp"

namespace cairn::object {

struct Module {
  ObjectFile file;
  std::optional<ObjectFile> debug_file;
  std::optional<ObjectFile> supplementary_file;

  // Set when a companion was wanted, none could be used, and one was found but turned down.
  std::optional<Error> rejected;

  const ObjectFile& dwarf_file() const { return debug_file ? *debug_file : file; }

  // The one with the fuller symbol table.
  const ObjectFile& symbol_file() const;

  bool has_dwarf() const;
};

// Folders that are laid out by build ID, as /usr/lib/debug or its .build-id is, to try before it.
using DebugFolders = std::span<const std::string_view>;

// Looks for the companions of `file`. Null when the arena is exhausted.
Module* make_module(const ObjectFile& file, Arena& arena, DebugFolders folders = {});

// `open_object` and `make_module` in one call. Refuses object files that are not yet linked.
Result<Module*> open_module(std::string_view path, Arena& arena);

}  // namespace cairn::object
