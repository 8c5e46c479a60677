#include "runtime/modules.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "object/elf.hpp"
#include "runtime/host.hpp"
#include "runtime/keep.hpp"
#include "runtime/mappings.hpp"
#include "runtime/pool.hpp"
#include "runtime/readable.hpp"
#include "runtime/shared_table.hpp"
#include "symbols/raw_trace.hpp"

namespace cairn::runtime {
namespace {

using Kind = LoadedModule::Kind;
using Segment = ElfW(Phdr);

constinit SharedTable<LoadedModule, 8> modules;
// The loader need not be asked again about what is never unloaded.
constinit std::array<std::atomic<const LoadedModule*>, 512> recent_permanent{};
constinit std::atomic<std::uint64_t> next_key = 0;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Bytes bytes_at(std::uint64_t address, std::uint64_t size) {
  return {reinterpret_cast<const std::uint8_t*>(address), size};
}

Bytes copy_of(Bytes bytes) { return as_bytes(copy_forever(as_text(bytes))); }

const link_map* loader_entry_at(std::uint64_t address) {
  dl_find_object found{};
  return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 ? found.dlfo_link_map
                                                                        : nullptr;
}

// The loader lists start-up libraries breadth first, itself among them, and appends later ones.
// So those before it stay for ever. The few after it are treated as unloadable, which is only
// slower.
Kind kind_of(const link_map* entry) {
  if (entry == loader_entry_at(getauxval(AT_ENTRY))) return Kind::program;
  if (entry == loader_entry_at(getauxval(AT_SYSINFO_EHDR))) return Kind::vdso;
  const link_map* early = loader_entry_at(getauxval(AT_BASE));
  while (early != nullptr && early != entry) early = early->l_prev;
  return early != nullptr ? Kind::permanent : Kind::unloadable;
}

std::span<const Segment> segments_of(const LoadedModule& module) {
  if (module.kind == Kind::program) {
    return {reinterpret_cast<const Segment*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  }
  // Where segments have gaps between them, the loader may report just one.
  for (const std::uint64_t start : {module.range.begin, module.bias}) {
    if (!is_readable(start) || !as_text(bytes_at(start, SELFMAG)).starts_with(ELFMAG)) continue;
    const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(start);
    const std::uint64_t table = start + header.e_phoff;
    const std::uint64_t end = table + header.e_phnum * sizeof(Segment);
    if (extend_readable(table, end) < end) continue;
    return {reinterpret_cast<const Segment*>(table), header.e_phnum};
  }
  return {};
}

// From `address` to the end of its segment.
Bytes loaded_from(const LoadedModule& module, std::uint64_t address) {
  const Segment* segment = module.segment_at(address);
  if (segment == nullptr) return {};
  return bytes_at(address, module.bias + segment->p_vaddr + segment->p_memsz - address);
}

Bytes loaded_contents(const LoadedModule& module, const Segment& segment) {
  const Bytes rest = loaded_from(module, module.bias + segment.p_vaddr);
  return rest.first(std::min(rest.size(), segment.p_memsz));
}

dwarf::CallFrames frames_by_header(const LoadedModule& module, Bytes header_bytes) {
  const dwarf::CallFrames::Section header{.bytes = header_bytes,
                                          .address = address_of(header_bytes.data()) - module.bias,
                                          .address_size = word_size};
  const std::optional<std::uint64_t> address = dwarf::CallFrames::frames_address(header);
  if (!address) return {};
  const dwarf::CallFrames::Section frames{.bytes = loaded_from(module, *address + module.bias),
                                          .address = *address,
                                          .address_size = word_size};
  return dwarf::CallFrames::with_header(frames, header).value_or(dwarf::CallFrames{});
}

// A witness is read before the library is known to be the same, so it must lie in a page that any
// library with the same start and the same .eh_frame_hdr address has.
void read_segments(LoadedModule& module) {
  Bytes build_id;
  Bytes witness;
  for (const Segment& segment : module.segments) {
    if (segment.p_type == PT_NOTE && build_id.empty()) {
      build_id = object::find_build_id(Cursor(loaded_contents(module, segment)), segment.p_align);
    } else if (segment.p_type == PT_GNU_EH_FRAME) {
      const Bytes header = loaded_contents(module, segment);
      module.loaded_frames = frames_by_header(module, header);
      witness = header.first(std::min(header.size(), page_size - segment.p_vaddr % page_size));
    }
  }
  const std::uint64_t offset = address_of(build_id.data()) - module.range.begin;
  if (!build_id.empty() && fits(offset, build_id.size(), page_size)) {
    witness = build_id;
    if (module.kind == Kind::unloadable) module.first_key = next_key.fetch_add(module.range.size());
  }
  module.build_id = copy_of(build_id);
  module.witness = copy_of(witness);
  module.witness_address = address_of(witness.data());
}

std::string_view path_of(const LoadedModule& module) {
  if (module.kind == Kind::vdso) return "[vdso]";
  // "/proc/self/fd/3" is how a library is loaded from memory, and is all the name that it has.
  if (module.loader_name.starts_with('/')) return module.loader_name;
  const std::string_view mapped = mapped_path(module.range.begin);
  if (!mapped.empty()) return mapped;
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const bool is_program = module.kind == Kind::program && started_as != nullptr;
  return is_program ? copy_forever(started_as) : module.loader_name;
}

[[gnu::noinline]] const LoadedModule* note(const dl_find_object& found) {
  const KeepErrno keep;
  LoadedModule module{
      .kind = kind_of(found.dlfo_link_map),
      .range = {address_of(found.dlfo_map_start), address_of(found.dlfo_map_end)},
      .bias = found.dlfo_link_map->l_addr,
      .loader_name = copy_forever(found.dlfo_link_map->l_name),
      .frame_header = found.dlfo_eh_frame,
      .file_rules = make_forever<std::atomic<unwind::ModuleRules*>>(),
  };
  if (module.file_rules == nullptr) return nullptr;
  module.path = path_of(module);
  module.segments = segments_of(module);
  read_segments(module);
  module.build_key =
      symbols::stable_hash(module.build_id.empty() ? module.witness : module.build_id);
  module.file_key = symbols::stable_hash(as_bytes(module.path)) + 3 * module.build_key;
  return modules.add(module.range.begin, module);
}

bool is_same(const LoadedModule& module, const dl_find_object& found) {
  if (module.kind != Kind::unloadable) return true;
  return module.range.end == address_of(found.dlfo_map_end) &&
         module.frame_header == found.dlfo_eh_frame &&
         as_text(module.witness) ==
             as_text(bytes_at(module.witness_address, module.witness.size())) &&
         std::strcmp(module.loader_name.data(), found.dlfo_link_map->l_name) == 0;
}

bool is_file_of(const LoadedModule& module, const object::ObjectFile& file) {
  return as_text(file.build_id) == as_text(module.build_id) &&
         as_text(file.loaded_from(module.witness_address - module.bias))
             .starts_with(as_text(module.witness));
}

// The kernel maps the whole file, section table and all.
Result<object::ObjectFile> open_vdso(const LoadedModule& module, Arena& arena) {
  const std::uint64_t start = getauxval(AT_SYSINFO_EHDR);
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(start);
  const std::uint64_t size = header.e_shoff + header.e_shnum * header.e_shentsize;
  return object::parse_elf(bytes_at(start, size), module.path, arena);
}

}  // namespace

const Segment* LoadedModule::segment_at(std::uint64_t address) const {
  for (const Segment& segment : segments) {
    const bool holds = address - bias - segment.p_vaddr < segment.p_memsz;
    if (segment.p_type == PT_LOAD && holds) return &segment;
  }
  return nullptr;
}

const LoadedModule* module_at(std::uint64_t address) {
  auto& recent = recent_permanent[address / (16 * page_size) % recent_permanent.size()];
  const LoadedModule* module = recent.load(std::memory_order_acquire);
  if (module != nullptr && module->range.contains(address)) return module;
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return nullptr;
  module = modules.find(address_of(found.dlfo_map_start),
                        [&](const LoadedModule& it) { return is_same(it, found); });
  if (module == nullptr) module = note(found);
  if (module != nullptr && module->kind != Kind::unloadable) {
    recent.store(module, std::memory_order_release);
  }
  return module;
}

const object::Module* open_files(const LoadedModule& module, Arena& arena) {
  const KeepErrno keep;
  Result<object::ObjectFile> file = module.kind == Kind::vdso
                                        ? open_vdso(module, arena)
                                        : object::open_object(module.path, arena);
  const auto is_right = [&] { return file && is_file_of(module, *file); };
  // The kernel keeps the program's file even after it is deleted or replaced.
  if (!is_right() && module.kind == Kind::program) {
    file = object::open_object("/proc/thread-self/exe", arena);
  }
  const int code = file ? 0 : file.error().system_code;
  if (code == EMFILE || code == ENFILE || code == ENOMEM) return nullptr;
  if (!is_right()) {
    file = object::ObjectFile{.machine = host::machine.elf_machine,
                              .address_size = word_size,
                              .build_id = module.build_id};
  }
  file->path = module.path;
  return object::make_module(*file, arena);
}

}  // namespace cairn::runtime
