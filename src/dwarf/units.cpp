#include "dwarf/units.hpp"

#include <algorithm>

#include "dwarf/entry.hpp"

namespace cairn::dwarf {
namespace {

enum class UnitType : std::uint8_t { type = 2, skeleton = 4, split_compile = 5, split_type = 6 };

// Returns the offset of the unit's abbreviations.
std::uint64_t read_header(Cursor& header, Encoding& encoding) {
  encoding.version = header.u16();
  if (encoding.version < 5) {
    const std::uint64_t abbreviations = header.sized(encoding.offset_size);
    encoding.address_size = header.u8();
    return abbreviations;
  }
  const auto type = static_cast<UnitType>(header.u8());
  encoding.address_size = header.u8();
  const std::uint64_t abbreviations = header.sized(encoding.offset_size);
  if (type == UnitType::skeleton || type == UnitType::split_compile) header.skip(8);
  if (type == UnitType::type || type == UnitType::split_type) header.skip(8 + encoding.offset_size);
  return abbreviations;
}

bool is_supported(Encoding encoding) {
  return encoding.version >= 2 && encoding.version <= 5 && encoding.address_size >= 1 &&
         encoding.address_size <= 8;
}

void read_root(Unit& unit) {
  const Entry root = Entry::root_of(unit);
  unit.tag = root.tag();
  Value low_pc;  // It may be an index, which counts from a base that comes later.
  root.for_each_attribute([&](Attribute attribute, Value value) {
    switch (attribute) {
      case Attribute::language: unit.language = static_cast<Language>(value.number); break;
      case Attribute::comp_dir: unit.folder = value; break;
      case Attribute::stmt_list: unit.line_offset = value.number; break;
      case Attribute::low_pc: low_pc = value; break;
      case Attribute::addr_base:
      case Attribute::gnu_addr_base: unit.addr_base = value.number; break;
      case Attribute::str_offsets_base: unit.str_offsets_base = value.number; break;
      case Attribute::rnglists_base: unit.rnglists_base = value.number; break;
      default: break;
    }
  });
  unit.base_address = unit.address(low_pc).value_or(0);
}

}  // namespace

Units::Units(Sections& sections, Arena& arena)
    : sections_(&sections), main_(arena), supplementary_(arena), workbench_(arena) {}

const Unit* Units::at(Sections& file, std::uint64_t offset) {
  return state_of(file).units.find_or(offset, [&] { return read(file, offset); });
}

const Unit* Units::containing(Sections& file, std::uint64_t offset) {
  File& state = state_of(file);
  while (state.next_start <= offset && find_next(file)) {
  }
  const std::uint64_t* after = std::ranges::upper_bound(state.starts, offset);
  const Unit* unit = after != state.starts.begin() ? at(file, *(after - 1)) : nullptr;
  if (unit != nullptr && unit->contains(offset)) return unit;
  report_damage(file.info, offset);
  return nullptr;
}

bool Units::find_next(Sections& file) {
  File& state = state_of(file);
  if (state.next_start >= file.info.size()) return false;
  const Record record = record_at(file.info, state.next_start);
  if (record.body.failed() || !state.starts.reserve(state.starts.size() + 1)) {
    report_damage(file.info, std::exchange(state.next_start, file.info.size()));
    return false;
  }
  state.starts.push_back(std::exchange(state.next_start, record.end()));
  return true;
}

const Unit* Units::read(Sections& file, std::uint64_t offset) {
  Record record = record_at(file.info, offset);
  if (record.body.at_end() && !record.body.failed()) return nullptr;  // Padding.
  Encoding encoding{.offset_size = record.offset_size};
  const std::uint64_t table = read_header(record.body, encoding);
  if (record.body.failed() || !is_supported(encoding)) {
    report_damage(file.info, offset);
    return nullptr;
  }

  // Units may share a table, but what it knows of sizes holds for one encoding.
  const FormSizes forms(encoding);
  const std::uint64_t key = (table << 8) | (encoding.version == 2 ? 0x80U : 0U) |
                            (encoding.offset_size == 8 ? 0x40U : 0U) | encoding.address_size;
  const Abbreviations* abbreviations = state_of(file).abbreviations.find_or(
      key, [&] { return Abbreviations::read(file.abbrev, table, forms, workbench_); });
  if (abbreviations == nullptr) {
    report_damage(file.abbrev, table);
    return nullptr;
  }

  auto* unit = workbench_.arena().make<Unit>(Unit{
      .owner = this,
      .sections = &file,
      .bytes = file.info.part(offset, record.end() - offset).first(record.end()),
      .offset = offset,
      .root_offset = record.body.offset(),
      .encoding = encoding,
      .forms = forms,
      .abbreviations = abbreviations,
  });
  if (unit != nullptr) read_root(*unit);
  return unit;
}

void Units::report_damage(const object::SectionData& section, std::uint64_t offset) {
  if (!damage_) damage_ = section.error("has damaged debug information", offset);
}

}  // namespace cairn::dwarf
