// Finds the file behind a mapping. Its path may by now lead nowhere, or to another build, so each
// candidate is held against the headers in memory, which a core file keeps too.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/memory.hpp"
#include "object/object_file.hpp"
#include "process/mapping.hpp"

namespace cairn::process {

struct FileSearch {
  std::string root;                                  // The program's "/", when that is not ours.
  std::function<std::string(Bytes build_id)> fetch;  // The last resort. It gives a path.
};

// The ELF and segment headers of the file that `part`, one of `mappings`, is from; and so its
// build ID. Nothing when they are not in memory.
struct Headers {
  object::ObjectFile file;
  std::uint64_t address = 0;
};

std::optional<Headers> read_headers(const Mapping& part, std::span<const Mapping> mappings,
                                    Memory& memory, Arena& arena);

bool is_same_build(const object::ObjectFile& file, const object::ObjectFile& headers);

struct MappedFile {
  object::ObjectFile file;
  std::optional<Error> shortfall = {};  // Why `file` is only the part of it that memory holds.
};

Result<MappedFile> open_mapped_file(const Mapping& code, std::span<const Mapping> mappings,
                                    Memory& memory, const FileSearch& search, Arena& arena);

}  // namespace cairn::process
