#include "process/modules.hpp"

#include <elf.h>

#include <algorithm>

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

Result<object::ObjectFile> read_image(const Mapping& code, Memory& memory, Arena& arena) {
  if (code.name != vdso) return object::open_object(code.source, arena);
  const std::span<std::uint8_t> image = arena.array<std::uint8_t>(code.addresses.size());
  if (!memory.read(code.addresses.begin, image)) return Error{.cause = "cannot be read"};
  return object::parse_elf(image, vdso, arena);
}

void open_module(LoadedModule& loaded, Memory& memory) {
  Arena& arena = loaded.arena;
  const std::string_view name = arena.copy(loaded.code.name);
  Result<object::ObjectFile> file = read_image(loaded.code, memory, arena);
  const std::optional<std::uint64_t> bias = file ? bias_of(*file, loaded.code) : std::nullopt;
  if (!bias) {
    loaded.problem = file ? Error{.cause = "has no code where it is mapped"} : file.error();
    loaded.problem->file = name;
    return;
  }
  file->path = name;
  loaded.bias = *bias;
  if (const object::Module* module = object::make_module(*file, arena)) {
    loaded.symbolizer = symbols::Symbolizer::create(*module, arena);
    loaded.rules = arena.make<unwind::ModuleRules>(*module, arena);
  }
  if (arena.exhausted()) throw Failure(out_of_memory.in_file(name));
}

}  // namespace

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
  open_module(loaded, memory);
  return &loaded;
}

}  // namespace cairn::process
