#include "object/object_file.hpp"

#include <elf.h>

#include <algorithm>

#include "base/file.hpp"
#include "object/elf.hpp"
#include "object/pe.hpp"

namespace cairn::object {
namespace {

template <typename T, typename Predicate>
const T* first_where(std::span<const T> items, Predicate predicate) {
  const auto found = std::find_if(items.begin(), items.end(), predicate);
  return found != items.end() ? &*found : nullptr;
}

// Says what a file is instead, when it is something that people mistake for a program.
std::string_view why_not_program(std::string_view contents) {
  if (contents.empty()) return "is empty";
  if (contents.starts_with("#!")) return "is a script, not a compiled program";
  if (contents.starts_with("!<arch>")) return "is an archive, not a linked program or library";
  if (contents.starts_with("\xcf\xfa\xed\xfe")) return "is a Mach-O file, not an ELF or PE file";
  if (std::string_view(ELFMAG).starts_with(contents)) return "is truncated";
  return "is not an ELF or PE file";
}

}  // namespace

const Section* ObjectFile::section(std::string_view name) const {
  return first_where(sections, [&](const Section& it) {
    return it.size > 0 && it.name == name && !it.is_in_group;
  });
}

const Section* ObjectFile::section_of_type(std::uint32_t section_type) const {
  return first_where(sections,
                     [&](const Section& it) { return it.size > 0 && it.type == section_type; });
}

const Segment* ObjectFile::segment(std::uint32_t segment_type) const {
  return first_where(segments, [&](const Segment& it) { return it.type == segment_type; });
}

Bytes ObjectFile::loaded_from(std::uint64_t address) const {
  const Segment* holder = first_where(segments, [&](const Segment& it) {
    return it.type == PT_LOAD && address - it.addresses.begin < it.stored.size();
  });
  return holder != nullptr ? holder->stored.subspan(address - holder->addresses.begin) : Bytes{};
}

Result<ObjectFile> open_object(std::string_view path, Arena& arena) {
  const Result<Bytes> bytes = map_file(path, arena);
  if (!bytes) return bytes.error();
  if (as_text(*bytes).starts_with("MZ")) return parse_pe(*bytes, path, arena);
  if (!as_text(*bytes).starts_with(ELFMAG)) {
    return Error{.cause = why_not_program(as_text(*bytes)), .file = arena.copy(path)};
  }
  return parse_elf(*bytes, path, arena);
}

}  // namespace cairn::object
