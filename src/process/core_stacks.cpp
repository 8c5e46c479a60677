#include "process/core_stacks.hpp"

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/failure.hpp"
#include "process/core_file.hpp"
#include "process/signals.hpp"

namespace cairn::process {
namespace {

using object::ObjectFile;
using object::Segment;

// The core, and where that left something out on purpose, the file that was mapped there.
class CoreMemory final : public Memory {
 public:
  CoreMemory(CoreFile& core, Modules& modules) : core_(core), modules_(modules) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    if (core_.read(address, into)) return true;
    const Mapping* mapping = modules_.mapping_at(address);
    if (mapping == nullptr || mapping->source.empty() || core_.was_dumped(address)) return false;
    const LoadedModule* module = modules_.module_of(*mapping, core_);
    if (module == nullptr || module->symbolizer == nullptr || module->is_partial) return false;
    const std::uint64_t offset = mapping->file_offset + (address - mapping->addresses.begin);
    const Bytes bytes = Cursor(module->symbolizer->module().file.bytes, offset).bytes(into.size());
    std::ranges::copy(bytes, into.begin());
    return bytes.size() == into.size();
  }

 private:
  CoreFile& core_;
  Modules& modules_;
};

std::string string_at(std::uint64_t address, Memory& memory) {
  std::string text;
  while (text.size() < PATH_MAX) {
    const std::uint64_t byte = memory.read_integer(address + text.size(), 1).value_or(0);
    if (byte == 0) break;
    text += static_cast<char>(byte);
  }
  return text;
}

std::string below(const std::string& root, const std::string& path) {
  return path.starts_with('/') ? root + path : path;
}

// Finds the files of a core that names none, as the program's own loader listed them (<link.h>).
class LinkMap {
 public:
  LinkMap(CoreFile& core, const std::string& root) : core_(core), root_(root) {}

  void read(const std::string& executable) {
    const std::string name = string_at(core_.auxiliary(AT_EXECFN), core_);
    const std::string source = executable.empty() ? below(root_, name) : executable;
    const Result<ObjectFile> program = object::open_object(source, arena_);
    if (!program && !executable.empty()) throw Failure(program.error());
    const std::uint64_t bias = program ? core_.auxiliary(AT_ENTRY) - program->entry : 0;
    if (!program || !is_plausible(*program, bias)) {
      throw Failure(Printable{core_.file.path}, ": ",
                    program ? concatenate(Printable{source}, " is not its program")
                            : "its program was not found",
                    "; name the right one with --exe");
    }
    add(*program, bias, source, source);

    std::uint64_t debug = 0;
    const Segment* dynamic = program->segment(PT_DYNAMIC);
    for (std::uint64_t at = 0; dynamic != nullptr && at < dynamic->stored.size(); at += 16) {
      const std::uint64_t entry = dynamic->addresses.begin + bias + at;
      if (word(entry) == DT_DEBUG) debug = word(entry + 8);
    }
    std::set<std::uint64_t> seen;
    for (std::uint64_t link = word(debug + offsetof(r_debug, r_map));
         link != 0 && seen.insert(link).second; link = word(link + offsetof(link_map, l_next))) {
      if (seen.size() > 1) add_library(link, *program);
    }
  }

  std::vector<Mapping> files;
  std::vector<std::string> notes;

 private:
  std::uint64_t word(std::uint64_t address) { return core_.read_integer(address, 8).value_or(0); }

  bool is_plausible(const ObjectFile& program, std::uint64_t bias) const {
    return program.machine == core_.file.machine && bias % 4096 == 0 &&
           (bias == 0 || program.type == ET_DYN) &&
           program.segments.size() == core_.auxiliary(AT_PHNUM);
  }

  void add_library(std::uint64_t link, const ObjectFile& program) {
    std::string name = string_at(word(link + offsetof(link_map, l_name)), core_);
    const std::uint64_t bias = word(link + offsetof(link_map, l_addr));
    // The loader's own name is in the program's read-only data, which was not dumped.
    const Segment* loader = program.segment(PT_INTERP);
    if (loader != nullptr && bias == core_.auxiliary(AT_BASE)) name = string_in(loader->stored, 0);
    if (name.find('/') == std::string::npos) return;  // The vDSO.

    for (const std::string& source : {below(root_, name), name}) {
      const Result<ObjectFile> file = object::open_object(source, arena_);
      const Segment* dynamic = file ? file->segment(PT_DYNAMIC) : nullptr;
      if (dynamic != nullptr && file->machine == core_.file.machine &&
          dynamic->addresses.begin + bias == word(link + offsetof(link_map, l_ld))) {
        add(*file, bias, name, source);
        return;
      }
    }
    notes.push_back(concatenate(Printable{name},
                                ": was not found as it was loaded; name a copy "
                                "of that machine's files with --sysroot"));
  }

  void add(const ObjectFile& file, std::uint64_t bias, const std::string& name,
           const std::string& source) {
    for (const Segment& segment : file.segments) {
      if (segment.type != PT_LOAD || segment.file_size == 0) continue;
      const std::uint64_t begin = segment.addresses.begin + bias;
      files.push_back({.addresses = {begin, begin + segment.file_size},
                       .file_offset = segment.file_offset,
                       .name = name,
                       .source = source});
    }
  }

  CoreFile& core_;
  const std::string& root_;
  Arena arena_;
};

void use_executable(const std::string& path, CoreFile& core, std::vector<Mapping>& mappings) {
  Arena arena;
  const ObjectFile file = value_or_fail(object::open_object(path, arena));
  const auto code = std::ranges::find_if(
      mappings, [&](const Mapping& it) { return it.addresses.contains(core.auxiliary(AT_ENTRY)); });
  if (code == mappings.end()) return;
  const std::optional<Headers> headers = read_headers(*code, mappings, core, arena);
  if (headers && !is_same_build(file, headers->file)) {
    throw Failure(Printable{path}, ": is not the program of ", Printable{core.file.path},
                  ": its build ID is that of another build");
  }
  for (Mapping& mapping : mappings) {
    if (mapping.name == code->name) mapping.source = path;
  }
}

// gcore stops a process by SIGSTOP, and gdb by a trap.
bool is_fatal(const CoreFile& core) {
  const int signal = core.threads.front().signal;
  const bool is_from_gdb = load<Elf64_Ehdr>(core.file.bytes.data()).e_shnum > 1;
  return signal != 0 && signal != SIGSTOP && (signal != SIGTRAP || !is_from_gdb);
}

}  // namespace

Stop read_core(const std::string& path, const std::string& executable, Modules& modules,
               Inspect inspect) {
  CoreFile core(path);
  LinkMap link_map(core, modules.search.root);
  if (core.mapped_files.empty()) link_map.read(executable);
  for (Mapping& mapping : core.mapped_files) {
    mapping.source = below(modules.search.root, mapping.name);
  }
  std::vector<Mapping> mappings =
      core.mappings_with(core.mapped_files.empty() ? link_map.files : core.mapped_files);
  if (!executable.empty()) use_executable(executable, core, mappings);
  modules.update(std::move(mappings));
  modules.signature_bits = core.signature_bits;

  CoreMemory memory(core, modules);
  std::vector<WalkedStack> stacks;
  for (const CoreThread& thread : core.threads) {
    const auto innermost = unwind::Frame::from_kernel(*core.machine, thread.registers);
    WalkedStack& stack = stacks.emplace_back(walk_stack(*core.machine, innermost, modules, memory));
    stack.thread = thread.id;
    stack.name = core.name;
    stack.floating_registers.assign(thread.floating_registers.begin(),
                                    thread.floating_registers.end());
  }

  Stop stop{
      .reason = Stop::Reason::snapshot, .process = core.process, .stacks = resolve_stacks(stacks)};
  if (inspect != nullptr) inspect(stop.stacks, stacks, modules, memory);
  if (is_fatal(core)) {
    stop.reason = Stop::Reason::signal;
    stop.signal = core.threads.front().signal;
    if (core.signal)
      stop.cause = explain_signal(*core.signal, scene_of(stacks.front(), core.process, modules));
  }
  std::ranges::copy(link_map.notes, std::back_inserter(stop.stacks.notes));
  if (core.is_truncated()) {
    stop.stacks.notes.push_back(
        concatenate(Printable{path}, ": is truncated, so frames may be missing"));
  }
  return stop;
}

}  // namespace cairn::process
