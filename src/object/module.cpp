#include "object/module.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/cursor.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "object/mini_debug_info.hpp"
#include "object/unlinked.hpp"

namespace cairn::object {
namespace {

constexpr std::string_view debug_root = "/usr/lib/debug";

bool holds_dwarf(const ObjectFile& file) { return file.section(".debug_info") != nullptr; }

// The checksum of .gnu_debuglink is zlib's CRC-32. It is here because the library must work
// without a compression library, and it matters only for files that have no build ID.
std::uint32_t crc32(Bytes bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
      std::uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) crc = table[(crc ^ byte) & 0xff] ^ (crc >> 8);
  return ~crc;
}

// dwz names it in .gnu_debugaltlink, or with -5 in .debug_sup (DWARF 5, section 7.3.6).
struct SupplementaryLink {
  std::string_view name;
  Bytes id;
};

SupplementaryLink supplementary_link_of(const ObjectFile& file) {
  if (const Section* link = file.section(".gnu_debugaltlink")) {
    Cursor record(link->stored);
    return {.name = record.c_string(), .id = record.bytes(record.remaining())};
  }
  const Section* link = file.section(".debug_sup");
  Cursor record(link != nullptr ? link->stored : Bytes{});
  record.skip(3);  // A version, and whether this file is itself the supplementary one.
  return {.name = record.c_string(), .id = record.bytes(record.uleb())};
}

// Tries candidates until one is the companion that was asked for.
class Search {
 public:
  Search(Bytes build_id, Arena& arena) : build_id_(build_id), arena_(&arena), path_(arena) {}

  void try_build_id(DebugFolders folders) {
    for (const std::string_view folder : folders) {
      try_build_id(folder, "/.build-id/");
      try_build_id(folder, "/");
    }
    try_build_id(debug_root, "/.build-id/");
  }

  void try_path(std::initializer_list<std::string_view> parts,
                std::optional<std::uint32_t> checksum = {}) {
    if (found) return;
    join_path(path_, parts);
    try_current_path(checksum);
  }

  void try_network(Reach reach) {
    if (found || build_id_.empty() || reach != Reach::network || fetch_debug_file == nullptr)
      return;
    const std::string_view path = fetch_debug_file(build_id_, *arena_);
    if (!path.empty()) try_path({path});
  }

  std::optional<ObjectFile> found;
  std::optional<Error> rejected;

 private:
  void try_build_id(std::string_view folder, std::string_view below) {
    if (found || build_id_.size() < 2) return;
    path_.clear();
    path_ << folder << below << Hex{.value = build_id_[0], .width = 2} << '/';
    for (const std::uint8_t byte : build_id_.subspan(1)) path_ << Hex{.value = byte, .width = 2};
    path_ << ".debug";
    try_current_path({});
  }

  void try_current_path(std::optional<std::uint32_t> checksum) {
    const Result<ObjectFile> candidate = open_object(path_.view(), *arena_);
    if (!candidate) {
      const int code = candidate.error().system_code;
      if (code != ENOENT && code != ENOTDIR) rejected = candidate.error();
      return;
    }
    const Bytes id =
        candidate->build_id.empty() ? supplementary_link_of(*candidate).id : candidate->build_id;
    const bool by_id = !build_id_.empty() && !id.empty();
    if (by_id ? as_text(build_id_) == as_text(id) : checksum == crc32(candidate->bytes)) {
      found = *candidate;
      rejected.reset();
    } else {
      rejected = {.cause = by_id ? "ignored: its build ID is that of another build"
                                 : "ignored: its checksum is that of another build",
                  .file = candidate->path};
    }
  }

  Bytes build_id_;
  Arena* arena_;
  Text path_;
};

Search find_debug_file(const ObjectFile& file, DebugFolders folders, Arena& arena) {
  Search search(file.build_id, arena);
  search.try_build_id(folders);
  const Section* link = file.section(".gnu_debuglink");
  if (search.found || link == nullptr) return search;

  Cursor record(link->stored);
  const std::string_view name = record.c_string();
  record.align_to(4);
  const std::uint32_t checksum = record.u32();
  if (record.failed()) return search;

  const std::string_view path = real_path(file.path, arena);
  const std::string_view folder = folder_of(path);
  // A debug link often has the stripped file's own name, which would lead back to that file.
  if (name != base_name(path)) search.try_path({folder, name}, checksum);
  search.try_path({folder, ".debug", name}, checksum);
  search.try_path({debug_root, folder.substr(1), name}, checksum);
  for (const std::string_view root : folders) {
    search.try_path({root, folder.substr(1), name}, checksum);
    search.try_path({root, name}, checksum);
  }
  // In another mount namespace, the real path means nothing here.
  if (file.path.starts_with("/proc/") && name != base_name(path)) {
    search.try_path({folder_of(file.path), name}, checksum);
  }
  return search;
}

Search find_supplementary_file(const ObjectFile& file, const SupplementaryLink& link,
                               DebugFolders folders, Reach reach, Arena& arena) {
  const std::string_view name = link.name;
  Search search(link.id, arena);

  // A package that was unpacked rather than installed has its debug root somewhere else.
  const std::string_view path = real_path(file.path, arena);
  if (const std::size_t root = path.find(debug_root); root != std::string_view::npos && root > 0) {
    if (name.starts_with(debug_root)) search.try_path({path.substr(0, root), name.substr(1)});
  }
  search.try_path({folder_of(path), name});
  for (const std::string_view root : folders) {
    if (name.starts_with(debug_root) && name.size() > debug_root.size()) {
      search.try_path({root, name.substr(debug_root.size() + 1)});
    }
  }
  search.try_build_id(folders);
  search.try_network(reach);
  if (!search.found && !search.rejected) {
    search.rejected = {.cause = "some names are missing, as its supplementary file was not found",
                       .file = file.path,
                       .part = name};
  }
  return search;
}

}  // namespace

const ObjectFile& Module::symbol_file() const {
  return dwarf_file().section_of_type(SHT_SYMTAB) != nullptr ? dwarf_file() : file;
}

bool Module::has_dwarf() const { return holds_dwarf(dwarf_file()); }

Module* make_module(const ObjectFile& file, Arena& arena, DebugFolders folders, Reach reach) {
  auto* module = arena.make<Module>();
  if (module == nullptr) return nullptr;
  module->file = file;
  if (!holds_dwarf(file)) {
    Search search = find_debug_file(file, folders, arena);
    search.try_network(reach);
    module->debug_file = search.found;
    module->rejected = search.rejected;
  }
  if (!module->debug_file && file.section_of_type(SHT_SYMTAB) == nullptr && !holds_dwarf(file)) {
    module->debug_file = open_mini_debug_info(file, arena);
  }
  // Debian strips a program of its DWARF, but leaves the link in it.
  const SupplementaryLink link = supplementary_link_of(module->dwarf_file());
  if (!link.name.empty() && module->has_dwarf()) {
    const Search search =
        find_supplementary_file(module->dwarf_file(), link, folders, reach, arena);
    module->supplementary_file = search.found;
    module->rejected = search.rejected;
  }
  return module;
}

Result<Module*> open_any_module(std::string_view path, Arena& arena, DebugFolders folders) {
  const Result<ObjectFile> file = open_object(path, arena);
  if (!file) return file.error();
  if (file->type == ET_CORE) {
    return Error{.cause = "is a core dump, not a program or library", .file = file->path};
  }
  Module* module = make_module(*file, arena, folders);
  if (module == nullptr) return out_of_memory.in_file(file->path);
  for (ObjectFile* part : {&module->file, module->debug_file ? &*module->debug_file : nullptr}) {
    if (part == nullptr || part->type != ET_REL) continue;
    const Result<ObjectFile> laid_out = lay_out(*part, arena);
    if (!laid_out) return laid_out.error();
    *part = *laid_out;
  }
  return module;
}

Result<Module*> open_module(std::string_view path, Arena& arena) {
  Result<Module*> module = open_any_module(path, arena);
  if (!module || (*module)->file.type != ET_REL) return module;
  return Error{.cause = "is an object file; link it into a program or library first",
               .file = (*module)->file.path};
}

}  // namespace cairn::object
