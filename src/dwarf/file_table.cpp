#include "dwarf/file_table.hpp"

#include <array>

#include "base/path.hpp"

namespace cairn::dwarf {
namespace {

constexpr std::uint8_t content_path = 1;
constexpr std::uint8_t content_folder = 2;
constexpr std::uint8_t content_time = 3;
constexpr std::uint8_t content_size = 4;

// The fixed layouts of DWARF 2 to 4, as DWARF 5 would describe them.
constexpr auto string = static_cast<std::uint8_t>(Form::string);
constexpr auto udata = static_cast<std::uint8_t>(Form::udata);
constexpr std::array old_folder_layout = {content_path, string};
constexpr std::array old_file_layout = {content_path, string, content_folder, udata,
                                        content_time, udata,  content_size,   udata};

}  // namespace

FileTable::FileTable(const Unit& unit, const LineProgram& program, Arena& arena)
    : unit_(&unit),
      forms_(program.encoding()),
      lists_(program.file_lists()),
      counts_from_zero_(program.encoding().version >= 5) {
  Cursor cursor = lists_;
  if (counts_from_zero_) {
    folders_ = read_described_list(cursor, arena);
    files_ = read_described_list(cursor, arena);
  } else {
    folders_ = read_terminated_list(cursor, old_folder_layout, arena);
    files_ = read_terminated_list(cursor, old_file_layout, arena);
  }
  if (cursor.failed()) unit.report_damage(unit.sections->line, cursor.offset());
}

FileTable::List FileTable::read_described_list(Cursor& cursor, Arena& arena) const {
  const unsigned field_count = cursor.u8();
  Cursor layout = cursor;
  for (unsigned number = 0; number < 2 * field_count; ++number) cursor.uleb();
  layout = layout.split(cursor.offset() - layout.offset());

  const std::uint64_t count = cursor.uleb();
  if (count > cursor.remaining()) cursor.fail();
  const List list{.layout = layout, .elements = arena.array<Element>(cursor.failed() ? 0 : count)};
  for (Element& element : list.elements) element = pass_element(cursor, layout);
  return list;
}

FileTable::List FileTable::read_terminated_list(Cursor& cursor, Bytes layout, Arena& arena) const {
  Vector<Element> elements(arena);
  elements.push_back({});
  while (Cursor(cursor).u8() != 0) elements.push_back(pass_element(cursor, Cursor(layout)));
  cursor.skip(1);
  return {.layout = Cursor(layout), .elements = elements.span()};
}

FileTable::Element FileTable::pass_element(Cursor& cursor, Cursor layout) const {
  const auto position = static_cast<std::uint32_t>(cursor.offset() - lists_.offset() + 1);
  read_fields(cursor, layout);
  return {.position = cursor.failed() ? 0 : position};
}

FileTable::Fields FileTable::read_fields(Cursor& cursor, Cursor layout) const {
  Fields fields;
  while (!layout.at_end()) {
    const std::uint64_t content = layout.uleb();
    const Value value = forms_.read(cursor, static_cast<Form>(layout.uleb()));
    if (content == content_path) fields.name = value;
    if (content == content_folder) fields.folder = value.number;
  }
  return fields;
}

FileTable::Fields FileTable::fields_of(const List& list, std::uint64_t number) const {
  if (number >= list.elements.size() || list.elements[number].position == 0) return {};
  Cursor cursor = lists_;
  cursor.skip(list.elements[number].position - 1);
  return read_fields(cursor, list.layout);
}

std::string_view FileTable::name(std::uint64_t file) const {
  return unit_->string(fields_of(files_, file).name);
}

std::string_view FileTable::path(std::uint64_t file, Text& workbench) {
  if (file >= files_.elements.size()) return {};
  Element& element = files_.elements[file];
  if (element.path == nullptr) {
    const Fields fields = fields_of(files_, file);
    const std::string_view file_name = unit_->string(fields.name);
    if (file_name.empty()) return {};
    // DWARF 5's folder 0 repeats the compiler's, and Debian's builds make both relative.
    const bool is_compilers = counts_from_zero_ && fields.folder == 0;
    join_path(workbench, {is_compilers ? std::string_view() : unit_->string(unit_->folder),
                          unit_->string(fields_of(folders_, fields.folder).name), file_name});
    const std::string_view joined = workbench.copy();
    element.path = joined.data();
    element.path_size = static_cast<std::uint32_t>(joined.size());
  }
  return {element.path, element.path_size};
}

}  // namespace cairn::dwarf
