#include "process/modules.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "object/elf.hpp"

namespace cairn::process {
namespace {

constexpr std::string_view vdso = "[vdso]";

// Segments may share a page of the file, as they do from lld, so only an executable one counts.
std::optional<std::uint64_t> bias_of(const object::ObjectFile& file, const Mapping& code) {
  for (const object::Segment& segment : file.segments) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    if (segment.file_offset < code.file_offset + code.addresses.size() &&
        code.file_offset < segment.file_offset + segment.addresses.size()) {
      return (code.addresses.begin - code.file_offset) -
             (segment.addresses.begin - segment.file_offset);
    }
  }
  return {};
}

Result<MappedFile> read_vdso(const Mapping& code, Memory& memory, Arena& arena) {
  constexpr std::uint64_t largest = 1 << 20;
  const auto image = arena.array<std::uint8_t>(std::min(code.addresses.size(), largest));
  if (!memory.read(code.addresses.begin, image)) return Error{"cannot be read", vdso};
  const Result<object::ObjectFile> file = object::parse_elf(image, vdso, arena);
  if (!file) return file.error();
  return MappedFile{*file};
}

}  // namespace

void Modules::open(LoadedModule& loaded, const Mapping& code, Memory& memory) const {
  Arena& arena = loaded.arena;
  const Result<MappedFile> mapped = code.name == vdso
                                        ? read_vdso(code, memory, arena)
                                        : open_mapped_file(code, mappings_, memory, search, arena);
  const std::optional<std::uint64_t> bias = mapped ? bias_of(mapped->file, code) : std::nullopt;
  if (!bias) {
    loaded.problem = mapped ? Error{.cause = "has no code where it is mapped"} : mapped.error();
    loaded.problem->file = loaded.code.name;
    return;
  }
  loaded.bias = *bias;
  loaded.problem = mapped->shortfall;
  loaded.is_partial = mapped->shortfall.has_value();
  add_readers(loaded, mapped->file);
}

void Modules::add_readers(LoadedModule& loaded, object::ObjectFile file) const {
  Arena& arena = loaded.arena;
  // Companions lie beside the file, and not beside a link to it in /proc.
  if (file.path.starts_with("/proc/")) file.path = arena.copy(search.root + loaded.code.name);
  const std::string debug_root = search.root + "/usr/lib/debug";
  const std::array<std::string_view, 1> folders = {debug_root};
  object::Module* module = object::make_module(
      file, arena, std::span(folders).first(search.root.empty() ? 0 : 1), reach);
  if (module != nullptr) {
    if (file.path.starts_with("/proc/")) module->file.path = loaded.code.name;
    loaded.symbolizer = symbols::Symbolizer::create(*module, arena);
    loaded.rules = arena.make<unwind::ModuleRules>(*module, arena);
  }
  if (arena.exhausted()) throw Failure(out_of_memory.in_file(loaded.code.name));
}

void Modules::fetch_debug_files() {
  const object::Reach before = std::exchange(reach, object::Reach::network);
  for (LoadedModule& loaded : opened_) {
    if (loaded.symbolizer == nullptr) continue;
    const object::Module& module = loaded.symbolizer->module();
    if (!module.has_dwarf() || module.rejected) add_readers(loaded, module.file);
  }
  reach = before;
}

const LoadedModule* Modules::module_of(const Mapping& part, Memory& memory) {
  for (const Mapping& other : mappings_) {
    if (other.name != part.name || !other.executable) continue;
    const LoadedModule* module = module_at(other.addresses.begin, memory);
    if (module != nullptr && module->symbolizer != nullptr) return module;
  }
  return nullptr;
}

const Mapping* Modules::mapping_at(std::uint64_t address) const {
  const auto found = std::ranges::partition_point(
      mappings_, [&](const Mapping& mapping) { return mapping.addresses.end <= address; });
  return found != mappings_.end() && found->addresses.contains(address) ? &*found : nullptr;
}

const LoadedModule* Modules::module_at(std::uint64_t address, Memory& memory) {
  const Mapping* code = mapping_at(address);
  if (code == nullptr || !code->executable) return nullptr;
  if (code->source.empty() && code->name != vdso) return nullptr;

  for (const LoadedModule& known : opened_) {
    if (known.code.addresses == code->addresses && known.code.inode == code->inode &&
        known.code.file_offset == code->file_offset && known.code.name == code->name) {
      return &known;
    }
  }
  LoadedModule& loaded = opened_.emplace_back();
  loaded.code = *code;
  open(loaded, *code, memory);
  return &loaded;
}

}  // namespace cairn::process
