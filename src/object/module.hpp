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

  // Of its package of split DWARF, when that is not "FILE.dwp".
  std::string_view package_path;

  const ObjectFile& dwarf_file() const { return debug_file ? *debug_file : file; }

  // The one with the fuller symbol table.
  const ObjectFile& symbol_file() const;

  bool has_dwarf() const;
};

// Folders that are laid out by build ID, as /usr/lib/debug or its .build-id is, to try before it.
using DebugFolders = std::span<const std::string_view>;

// Downloads a file by its build ID and returns its path, or nothing. Only the command has one.
using Fetcher = std::string_view (*)(Bytes build_id, Arena& arena);
inline constinit Fetcher fetch_debug_file = nullptr;

enum class Reach : std::uint8_t { this_machine, network };

// Looks for the companions of `file`. Null when the arena is exhausted.
Module* make_module(const ObjectFile& file, Arena& arena, DebugFolders folders = {},
                    Reach reach = Reach::network);

// `open_object` and `make_module` in one call. An object file that is not yet linked is laid out
// as object/unlinked.hpp says, which serves for names and lines but not for reading its code.
Result<Module*> open_any_module(std::string_view path, Arena& arena, DebugFolders folders = {});

// The same, but it refuses those.
Result<Module*> open_module(std::string_view path, Arena& arena);

}  // namespace cairn::object
