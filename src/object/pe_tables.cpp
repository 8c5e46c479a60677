#include "object/pe_tables.hpp"

#include <elf.h>

#include <algorithm>

#include "base/cursor.hpp"
#include "base/vector.hpp"
#include "object/pe.hpp"

namespace cairn::object {
namespace {

Cursor at(const ObjectFile& file, std::uint64_t relative) {
  return Cursor(relative != 0 ? file.loaded_from(file.image_base + relative) : Bytes{});
}

// Bounded, as many entries may point into one long run with no NUL.
std::string_view name_at(const ObjectFile& file, std::uint64_t relative) {
  constexpr std::size_t longest = 4096;
  const Bytes rest = file.loaded_from(file.image_base + relative);
  return string_in(rest.first(std::min(rest.size(), longest)), 0);
}

// Linkers get some tables' sizes wrong, and the loader ignores those.
Cursor start_of(const ObjectFile& file, PeDirectory directory) {
  const std::uint64_t address = pe_directory(file, directory).begin;
  return Cursor(address != 0 ? file.loaded_from(address) : Bytes{});
}

Cursor whole(const ObjectFile& file, PeDirectory directory) {
  Cursor table = start_of(file, directory);
  return table.split(std::min(table.remaining(), pe_directory(file, directory).size()));
}

void append_imports(const ObjectFile& file, std::uint32_t library, std::uint32_t names,
                    std::uint32_t slots, Vector<PeImport>& imports) {
  const std::uint64_t by_ordinal = std::uint64_t{1} << (file.address_size * 8 - 1);
  PeImport import{.slot = file.image_base + slots, .library = name_at(file, library)};
  for (Cursor list = at(file, names); imports.size() < file.bytes.size() / 8;) {
    const std::uint64_t entry = list.sized(file.address_size);
    if (entry == 0) return;
    const bool has_name = (entry & by_ordinal) == 0;
    import.name = has_name ? name_at(file, entry + 2) : "";  // Past a hint.
    import.ordinal = has_name ? 0 : static_cast<std::uint16_t>(entry);
    imports.push_back(import);
    import.slot += file.address_size;
  }
}

PeUnwindRow::Kind kind_of(const ObjectFile& file, std::uint32_t description) {
  constexpr std::uint8_t is_chained = 4 << 3;
  Cursor record = at(file, description);
  const std::uint8_t flags = record.u8();
  const std::uint8_t prologue_size = record.u8();
  const std::uint8_t step_count = record.u8();
  if ((description & 1) != 0 || (flags & is_chained) != 0) return PeUnwindRow::Kind::continuation;
  // GCC describes a cold part as a frame that takes no instruction to make.
  const bool is_cold = prologue_size == 0 && step_count > 0;
  return is_cold ? PeUnwindRow::Kind::cold_part : PeUnwindRow::Kind::function;
}

}  // namespace

std::span<PeExport> pe_exports(const ObjectFile& file, Arena& arena) {
  Cursor header = start_of(file, PeDirectory::exports);
  header.skip(20);
  const std::uint32_t address_count = header.u32();
  const std::uint32_t name_count = header.u32();
  Cursor addresses = at(file, header.u32());
  Cursor names = at(file, header.u32());
  Cursor indexes = at(file, header.u32());

  Vector<PeExport> exports(arena);
  while (exports.size() < address_count && addresses.remaining() >= 4 && !arena.exhausted()) {
    exports.push_back({.address = file.image_base + addresses.u32()});
  }
  const std::size_t count = exports.size();
  for (std::uint32_t number = 0; number < name_count && names.remaining() >= 4; ++number) {
    const std::string_view name = name_at(file, names.u32());
    const std::uint16_t index = indexes.u16();
    if (index >= count || indexes.failed()) continue;
    if (exports[index].name.empty()) {
      exports[index].name = name;
    } else {
      exports.push_back({.address = exports[index].address, .name = name});
    }
  }
  // A forwarder's "address" is that of its text, inside the directory.
  const AddressRange directory = pe_directory(file, PeDirectory::exports);
  const auto gone = std::remove_if(exports.begin(), exports.end(), [&](const PeExport& each) {
    return each.address == file.image_base || directory.contains(each.address);
  });
  return exports.span().first(gone - exports.begin());
}

std::span<PeImport> pe_imports(const ObjectFile& file, Arena& arena) {
  Vector<PeImport> imports(arena);
  for (Cursor table = start_of(file, PeDirectory::imports);;) {
    const std::uint32_t names = table.u32();
    table.skip(8);
    const std::uint32_t library = table.u32();
    const std::uint32_t slots = table.u32();
    if (slots == 0) break;
    // Borland's linker writes no separate list: until loading, the slots hold the names.
    append_imports(file, library, names != 0 ? names : slots, slots, imports);
  }
  for (Cursor table = start_of(file, PeDirectory::delayed_imports);; table.skip(12)) {
    table.skip(4);
    const std::uint32_t library = table.u32();
    table.skip(4);
    const std::uint32_t slots = table.u32();
    const std::uint32_t names = table.u32();
    if (slots == 0) break;
    append_imports(file, library, names, slots, imports);
  }
  return imports.span();
}

std::span<std::uint64_t> pe_relocations(const ObjectFile& file, Arena& arena) {
  const unsigned whole_address = file.address_size == 8 ? 10 : 3;  // DIR64, HIGHLOW
  Vector<std::uint64_t> places(arena);
  for (Cursor table = whole(file, PeDirectory::relocations); !table.at_end();) {
    const std::uint64_t page = file.image_base + table.u32();
    for (Cursor block = table.split(table.u32() - 8); block.remaining() >= 2;) {
      const std::uint16_t entry = block.u16();
      if (entry >> 12 == whole_address) places.push_back(page + (entry & 0xfff));
    }
  }
  return places.span();
}

std::span<PeUnwindRow> pe_unwind_rows(const ObjectFile& file, Arena& arena) {
  if (file.machine != EM_X86_64) return {};
  Vector<PeUnwindRow> rows(arena);
  for (Cursor table = whole(file, PeDirectory::unwind); table.remaining() >= 12;) {
    const std::uint64_t begin = file.image_base + table.u32();
    const std::uint64_t end = file.image_base + table.u32();
    const PeUnwindRow::Kind kind = kind_of(file, table.u32());
    if (begin < end) rows.push_back({.code = {begin, end}, .kind = kind});
  }
  return rows.span();
}

std::span<std::uint64_t> pe_guarded_functions(const ObjectFile& file, Arena& arena) {
  Cursor header = start_of(file, PeDirectory::load_configuration);
  header = header.split(std::min<std::uint64_t>(Cursor(header).u32(), header.remaining()));
  const std::uint8_t word = file.address_size;
  header.skip(word == 8 ? 96 : 64);
  const std::uint64_t handlers = header.sized(word);
  const std::uint64_t handler_count = header.sized(word);
  header.skip(2 * word);
  const std::uint64_t targets = header.sized(word);
  const std::uint64_t target_count = header.sized(word);
  const std::uint32_t extra_bytes = header.u32() >> 28;

  Vector<std::uint64_t> functions(arena);
  const auto append = [&](std::uint64_t address, std::uint64_t count, std::uint32_t extra) {
    for (Cursor list(file.loaded_from(address)); count > 0 && list.remaining() >= 4; --count) {
      functions.push_back(file.image_base + list.u32());
      list.skip(extra);
    }
  };
  append(handlers, handler_count, 0);
  append(targets, target_count, extra_bytes);
  return functions.span();
}

}  // namespace cairn::object
