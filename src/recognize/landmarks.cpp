#include "recognize/landmarks.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cursor.hpp"
#include "base/failure.hpp"
#include "dwarf/call_frames.hpp"
#include "object/elf_relocations.hpp"
#include "object/pe.hpp"

namespace cairn::recognize {
namespace {

using namespace std::string_view_literals;
using dwarf::CallFrames;
using object::ObjectFile;

// A stripped PE file has lost the section's name, which is too long for its header.
CallFrames::Section find_frames(const ObjectFile& file) {
  CallFrames::Section frames{.address_size = file.address_size};
  for (const object::Section& section : file.sections) {
    const std::string_view start = as_text(section.stored).substr(0, 10);
    const bool is_unnamed = section.name.starts_with('/') && start.ends_with("\0\0\0\0\1z"sv);
    if (section.name != ".eh_frame" && section.name != ".eh_fram" && !is_unnamed) continue;
    return {section.stored, section.addresses.begin, frames.format, file.address_size};
  }
  if (const object::Segment* header = file.segment(PT_GNU_EH_FRAME)) {
    const auto address = CallFrames::frames_address(
        {header->stored, header->addresses.begin, frames.format, file.address_size});
    if (address) return {file.loaded_from(*address), *address, frames.format, file.address_size};
  }
  return frames;
}

// GCC's ms_hook_prologue puts room for a patch before the code that it describes.
AddressRange with_hook(const flow::Code& code, AddressRange range) {
  constexpr std::string_view hook = "\x8b\xff\x55\x8b\xec";  // mov edi, edi; push ebp; mov ebp, esp
  if (as_text(code.bytes_at(range.begin - hook.size())).starts_with(hook))
    range.begin -= hook.size();
  return range;
}

// Offset 0 means "none" in an exception table, so GCC puts a nop before a landing pad that would
// start a cold part. The frame is described only after it.
bool starts_with_landing_pad(const flow::Code& code, const CallFrames::Described& described) {
  const std::string_view start = as_text(code.bytes_at(described.code.begin));
  return described.exception_table != 0 && start.starts_with('\x90') &&
         !start.starts_with("\x90\x90");
}

std::vector<UnwindRow> find_unwind_rows(const flow::Code& code, Arena& arena) {
  const std::span<const UnwindRow> native = object::pe_unwind_rows(code.file(), arena);
  std::vector<UnwindRow> rows(native.begin(), native.end());
  for (const CallFrames::Described& each : CallFrames::list(find_frames(code.file()), arena)) {
    // At a function's entry, the return address is all that there is of its frame.
    const bool is_entry =
        (each.first_offset == code.word_size() && !starts_with_landing_pad(code, each)) ||
        with_hook(code, each.code) != each.code;
    rows.push_back({with_hook(code, each.code),
                    is_entry ? UnwindRow::Kind::function : UnwindRow::Kind::cold_part});
  }
  std::erase_if(rows, [&](const UnwindRow& row) {
    const flow::Code::Region* region = code.region_at(row.code.begin);
    return region == nullptr || row.code.end > region->addresses.end ||
           region->name.starts_with(".plt");
  });
  std::ranges::sort(rows, {},
                    [](const UnwindRow& row) { return std::pair(row.code.begin, row.kind); });
  std::uint64_t end = 0;
  std::erase_if(rows, [&](const UnwindRow& row) {
    if (row.code.begin < end) return true;
    end = row.code.end;
    return false;
  });
  return rows;
}

std::vector<Pointer> relocated_pointers(const ObjectFile& file, Arena& arena) {
  std::vector<Pointer> pointers;
  for (const std::uint64_t place : object::pe_relocations(file, arena)) {
    pointers.push_back({place, Cursor(file.loaded_from(place)).sized(file.address_size)});
  }
  static_assert(R_386_RELATIVE == R_X86_64_RELATIVE && R_386_32 == R_X86_64_64);
  for (const object::Relocation& each : object::elf_relocations(file, arena)) {
    if (each.type == R_X86_64_RELATIVE || each.type == R_X86_64_64) {
      pointers.push_back({each.place, each.value});
    }
  }
  return pointers;
}

// A program that is never moved has no relocations, so any aligned word may be a pointer.
std::vector<Pointer> likely_pointers(const flow::Code& code) {
  std::vector<Pointer> pointers;
  std::size_t allowance = code.file().bytes.size();  // Sections may overlap.
  for (const object::Section& section : code.file().sections) {
    const bool is_data = section.type == SHT_PROGBITS || section.type == SHT_INIT_ARRAY ||
                         section.type == SHT_FINI_ARRAY;
    if (!is_data || section.executable || section.addresses.empty() ||
        section.name.starts_with(".debug") || section.name.starts_with(".got") ||
        section.stored.size() > allowance) {
      continue;
    }
    allowance -= section.stored.size();
    for (Cursor words(section.stored); words.remaining() >= code.word_size();) {
      const std::uint64_t place = section.addresses.begin + words.offset();
      const std::uint64_t value = words.sized(code.word_size());
      if (code.region_at(value) != nullptr) pointers.push_back({place, value});
    }
  }
  return pointers;
}

// Finds each `jmp [register * word + table]` by its bytes, as no code has been read yet.
void mark_cases(const flow::Code& code, std::span<Pointer> pointers) {
  constexpr std::string_view opcode = "\xff\x24";
  constexpr std::uint64_t farthest = 1 << 16;
  const unsigned scale_and_no_base = code.word_size() == 8 ? 0xc5 : 0x85;
  for (const flow::Code::Region& region : code.regions()) {
    const std::string_view text = as_text(region.bytes);
    for (auto at = text.find(opcode); at != std::string_view::npos;
         at = text.find(opcode, at + 1)) {
      Cursor operand(region.bytes, at + opcode.size());
      if ((operand.u8() & 0xc7U) != scale_and_no_base) continue;
      std::uint64_t place = operand.u32();
      for (auto entry = std::ranges::lower_bound(pointers, place, {}, &Pointer::place);
           entry != pointers.end() && entry->place == place && !entry->may_be_case &&
           entry->target - (region.addresses.begin + at) + farthest < 2 * farthest;
           ++entry, place += code.word_size()) {
        entry->may_be_case = true;
      }
    }
  }
}

void add_dynamic_symbols(const ObjectFile& file, std::vector<std::uint64_t>& exports) {
  const object::Section* table = file.section_of_type(SHT_DYNSYM);
  const auto add = [&]<typename Symbol>(Symbol /*kind*/) {
    for (Cursor cursor(table->stored); cursor.remaining() >= sizeof(Symbol);) {
      const auto symbol = cursor.read<Symbol>();
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC)) {
        exports.push_back(symbol.st_value);
      }
    }
  };
  if (table != nullptr) file.address_size == 8 ? add(Elf64_Sym{}) : add(Elf32_Sym{});
}

// In bits for each byte. Code has about 6, and compressed or encrypted data nearly 8.
double entropy_of(Bytes bytes) {
  std::array<std::size_t, 256> counts{};
  for (const std::uint8_t byte : bytes) ++counts[byte];
  double entropy = 0;
  for (const std::size_t count : counts) {
    const double share = static_cast<double>(count) / static_cast<double>(bytes.size());
    if (count > 0) entropy -= share * std::log2(share);
  }
  return entropy;
}

std::string_view packer_of(const ObjectFile& file) {
  constexpr auto marks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"UPX", "UPX"},
      {".aspack", "ASPack"},
      {".MPRESS", "MPRESS"},
      {".petite", "Petite"},
      {".themida", "Themida"},
      {".vmp", "VMProtect"},
      {".nsp", "NsPack"},
      {".enigma", "Enigma"},
  });
  for (const object::Section& section : file.sections) {
    for (const auto& [prefix, packer] : marks) {
      if (section.name.starts_with(prefix)) return packer;
    }
  }
  const bool has_mark = as_text(file.bytes).substr(0, 1024).find("UPX!") != std::string_view::npos;
  return has_mark ? "UPX" : "";
}

}  // namespace

Landmarks find_landmarks(const flow::Code& code) {
  const ObjectFile& file = code.file();
  Arena arena;
  Landmarks landmarks{.entries = {file.entry, object::dynamic_entry(file, DT_INIT),
                                  object::dynamic_entry(file, DT_FINI)},
                      .unwind_rows = find_unwind_rows(code, arena),
                      .pointers = relocated_pointers(file, arena)};
  std::erase(landmarks.entries, 0);
  for (const object::PeExport& each : object::pe_exports(file, arena)) {
    landmarks.exports.push_back(each.address);
  }
  add_dynamic_symbols(file, landmarks.exports);

  const bool is_pe = file.format == object::Format::pe;
  landmarks.has_data_in_code = std::ranges::any_of(
      std::array{object::PeDirectory::exports, object::PeDirectory::load_configuration},
      [&](object::PeDirectory which) {
        const AddressRange table = object::pe_directory(file, which);
        return !table.empty() && code.region_at(table.begin) != nullptr;
      });
  landmarks.are_pointers_certain = is_pe ? !landmarks.pointers.empty() : file.type == ET_DYN;
  if (!landmarks.are_pointers_certain) landmarks.pointers = likely_pointers(code);
  std::erase_if(landmarks.pointers, [&](Pointer it) { return !code.region_at(it.target); });
  std::ranges::sort(landmarks.pointers, {}, &Pointer::place);
  mark_cases(code, landmarks.pointers);
  return landmarks;
}

void refuse_unreadable(const flow::Code& code) {
  const ObjectFile& file = code.file();
  const Printable path{file.path};
  if (file.type == ET_REL) throw Failure(path, ": is an object file; link it first");
  if (file.type == ET_CORE) throw Failure(path, ": is a core file, not a program or library");
  if (const AddressRange managed = object::pe_directory(file, object::PeDirectory::managed_code);
      !managed.empty()) {
    // C++/CLI mixes machine code in, and that can be read.
    constexpr std::uint32_t only_intermediate_language = 1;
    Cursor header(file.loaded_from(managed.begin), 16);
    if ((header.u32() & only_intermediate_language) != 0 || header.failed()) {
      throw Failure(path, ": is a .NET assembly, which holds no x86 code");
    }
  }
  if (const std::string_view packer = packer_of(file); !packer.empty()) {
    throw Failure(path, ": is packed with ", packer, "; unpack it first");
  }
  if (code.regions().empty()) throw Failure(path, ": holds no code");
  const Bytes largest =
      std::ranges::max(code.regions(), {}, [](const auto& it) { return it.bytes.size(); }).bytes;
  constexpr std::size_t sample = 1 << 20;
  if (largest.size() >= 2048 && entropy_of(largest.first(std::min(largest.size(), sample))) > 7.5) {
    throw Failure(path, ": is packed or encrypted, as its code looks random; unpack it first");
  }
}

}  // namespace cairn::recognize
