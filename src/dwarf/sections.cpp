#include "dwarf/sections.hpp"

#include <algorithm>
#include <array>

#include "base/vector.hpp"

namespace cairn::dwarf {
namespace {

struct NamedSection {
  std::string_view name;
  object::SectionData Sections::* member;
};

constexpr auto named_sections = std::to_array<NamedSection>({
    {".debug_info", &Sections::info},
    {".debug_abbrev", &Sections::abbrev},
    {".debug_addr", &Sections::addr},
    {".debug_aranges", &Sections::aranges},
    {".debug_line", &Sections::line},
    {".debug_line_str", &Sections::line_str},
    {".debug_loc", &Sections::loc},
    {".debug_loclists", &Sections::loclists},
    {".debug_ranges", &Sections::ranges},
    {".debug_rnglists", &Sections::rnglists},
    {".debug_str", &Sections::str},
    {".debug_str_offsets", &Sections::str_offsets},
});

Sections* open_sections(const object::ObjectFile& file, Arena& arena) {
  auto* sections = arena.make<Sections>();
  if (sections == nullptr) return nullptr;
  for (const auto& [name, member] : named_sections) {
    (sections->*member).open(file.section(name), file.path, arena);
  }
  return sections;
}

// Largest first, as nearly every question is about .text.
std::span<AddressRange> code_of(const object::ObjectFile& file, Arena& arena) {
  Vector<AddressRange> code(arena);
  for (const object::Section& section : file.sections) {
    if (section.executable) code.push_back(section.addresses);
  }
  std::sort(code.begin(), code.end(),
            [](AddressRange left, AddressRange right) { return left.size() > right.size(); });
  return code.span();
}

}  // namespace

Sections* Sections::create(const object::Module& module, Arena& arena) {
  Sections* sections = open_sections(module.dwarf_file(), arena);
  if (sections == nullptr) return nullptr;
  sections->module = &module;
  sections->code = code_of(module.dwarf_file(), arena);
  if (module.supplementary_file) {
    sections->supplementary = open_sections(*module.supplementary_file, arena);
  }
  return sections;
}

Sections* Sections::create_split(const object::ObjectFile& file, Arena& arena) {
  constexpr std::string_view suffix = ".dwo";
  auto* sections = arena.make<Sections>();
  if (sections == nullptr) return nullptr;
  for (const auto& [name, member] : named_sections) {
    // The last, as GCC puts each type unit in a section of its own before the main one.
    const object::Section* last = nullptr;
    for (const object::Section& section : file.sections) {
      if (section.name.starts_with(name) && section.name.substr(name.size()) == suffix) {
        last = &section;
      }
    }
    (sections->*member).open(last, file.path, arena);
  }
  return sections;
}

void Sections::inflate_others_for(std::uint64_t size) {
  const double share = static_cast<double>(size) / static_cast<double>(info.size() + 1);
  for (object::SectionData* section : {&abbrev, &line_str, &line, &str, &rnglists, &ranges}) {
    section->first(static_cast<std::uint64_t>(share * static_cast<double>(section->size())));
  }
}

std::optional<Error> Sections::problem() const {
  for (const Sections* file = this; file != nullptr; file = file->supplementary) {
    for (const NamedSection& section : named_sections) {
      if (auto problem = (file->*section.member).problem()) return problem;
    }
  }
  return {};
}

}  // namespace cairn::dwarf
