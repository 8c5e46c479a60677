// The programs and libraries that this process has had loaded, noted when a walk first meets them.
//
// A note is never changed or dropped, so a pointer to one still names the right file after the
// library is unloaded. The loader is asked through _dl_find_object, which takes no lock. It may put
// another library at the same address, so for one that can be unloaded, each look-up compares a
// witness: some bytes of it that another library would not have.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "dwarf/call_frames.hpp"
#include "object/module.hpp"
#include "unwind/module_rules.hpp"

namespace cairn::runtime {

struct LoadedModule {
  enum class Kind : std::uint8_t {
    program,
    vdso,
    permanent,   // A library that the program needed at start-up.
    unloadable,  // Any other library.
  };

  Kind kind = Kind::unloadable;
  AddressRange range;
  std::uint64_t bias = 0;
  std::string_view path;         // Absolute, as it was when first seen.
  std::string_view loader_name;  // As dlopen found it, which may be relative.
  Bytes build_id;

  // The build ID; without one, the start of .eh_frame_hdr, which is not proof.
  Bytes witness;
  std::uint64_t witness_address = 0;

  // Stands for the build in any process: a hash of its ID, or else of the witness.
  std::uint64_t build_key = 0;
  std::uint64_t file_key = 0;  // Stands for that build at that path.

  // For an unloadable library whose witness is proof: the first of `range.size()` numbers that
  // stand for its addresses and for no other library's.
  std::optional<std::uint64_t> first_key;

  // The rest point into the module, and may be used only while it is loaded.
  const void* frame_header = nullptr;
  std::span<const ElfW(Phdr)> segments;
  dwarf::CallFrames loaded_frames;

  // For what `loaded_frames` lacks. Made on first use.
  std::atomic<unwind::ModuleRules*>* file_rules = nullptr;

  // The loaded segment that holds `address`, or null.
  const ElfW(Phdr) * segment_at(std::uint64_t address) const;
};

// The module that is loaded at `address` now, or null.
const LoadedModule* module_at(std::uint64_t address);

// Opens the module's file and its companions, but never a file that has since taken its place.
// When that is all there is, the result has only what the build ID leads to. Null on a failure that
// may pass, such as having no free descriptor.
const object::Module* open_files(const LoadedModule& module, Arena& arena);

}  // namespace cairn::runtime
