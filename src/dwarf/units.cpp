#include "dwarf/units.hpp"

#include <algorithm>

#include "dwarf/entry.hpp"

namespace cairn::dwarf {
namespace {

enum class UnitType : std::uint8_t { type = 2, skeleton = 4, split_compile = 5, split_type = 6 };

// Returns the offset of the unit's abbreviations.
std::uint64_t read_header(Cursor& header, Encoding& encoding, std::uint64_t& split_id) {
  encoding.version = header.u16();
  if (encoding.version < 5) {
    const std::uint64_t abbreviations = header.sized(encoding.offset_size);
    encoding.address_size = header.u8();
    return abbreviations;
  }
  const auto type = static_cast<UnitType>(header.u8());
  encoding.address_size = header.u8();
  const std::uint64_t abbreviations = header.sized(encoding.offset_size);
  if (type == UnitType::skeleton || type == UnitType::split_compile) split_id = header.u64();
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
      case Attribute::dwo_name:
      case Attribute::gnu_dwo_name: unit.split_name = value; break;
      case Attribute::gnu_dwo_id: unit.split_id = value.number; break;
      case Attribute::gnu_ranges_base: unit.split_ranges_base = value.number; break;
      default: break;
    }
  });
  unit.base_address = unit.address(low_pc).value_or(unit.linked().base_address);

  // A split unit has its sections to itself, so its tables start just after their headers.
  if (&unit.linked() != &unit && unit.encoding.version >= 5) {
    unit.str_offsets_base = std::uint64_t{2} * unit.encoding.offset_size;
    unit.rnglists_base = unit.str_offsets_base + 4;
  }
}

}  // namespace

Units::Units(Sections& sections, Arena& arena)
    : sections_(&sections),
      main_(arena),
      supplementary_(arena),
      split_files_(*sections.module, arena),
      split_states_(arena),
      split_units_(arena),
      workbench_(arena) {}

Units::File& Units::state_of(const Sections& file) {
  if (&file == sections_) return main_;
  File* const* split = split_states_.find(reinterpret_cast<std::uintptr_t>(&file));
  return split != nullptr ? **split : supplementary_;
}

const Unit* Units::at(Sections& file, std::uint64_t offset) {
  const Unit* unit = as_stored(file, offset);
  if (unit == nullptr || !unit->split_name || &file != sections_) return unit;
  return split_units_.find_or(offset, [&] { return split_unit_of(*unit); });
}

const Unit* Units::as_stored(Sections& file, std::uint64_t offset) {
  return state_of(file).units.find_or(offset, [&] { return read(file, offset); });
}

const Unit* Units::split_unit_of(const Unit& skeleton) {
  Arena& arena = workbench_.arena();
  const Unit* found = &skeleton;
  split_files_.find(skeleton, [&](Sections& file) {
    auto* state = arena.make<File>(arena);
    split_states_.insert(reinterpret_cast<std::uintptr_t>(&file), state);
    if (arena.exhausted()) return false;
    file.skeleton = &skeleton;
    file.code = sections_->code;
    while (found == &skeleton && find_next(file)) {
      const Unit* unit = as_stored(file, state->starts.back());
      if (unit != nullptr && unit->split_id == skeleton.split_id) found = unit;
    }
    return found != &skeleton;
  });
  return found;
}

const Unit* Units::containing(Sections& file, std::uint64_t offset) {
  File& state = state_of(file);
  while (state.next_start <= offset && find_next(file)) {
  }
  const std::uint64_t* after = std::upper_bound(state.starts.begin(), state.starts.end(), offset);
  const Unit* unit = after != state.starts.begin() ? as_stored(file, *(after - 1)) : nullptr;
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
  std::uint64_t split_id = 0;
  const std::uint64_t table = read_header(record.body, encoding, split_id);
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
      .split_id = split_id,
  });
  if (unit != nullptr) read_root(*unit);
  return unit;
}

void Units::report_damage(const object::SectionData& section, std::uint64_t offset) {
  if (!damage_) damage_ = section.error("has damaged debug information", offset);
}

}  // namespace cairn::dwarf
