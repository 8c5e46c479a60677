#include "process/core_stacks.hpp"

#include <elf.h>

#include <algorithm>

#include "base/failure.hpp"
#include "process/core_file.hpp"
#include "process/link_map.hpp"
#include "process/signals.hpp"

namespace cairn::process {
namespace {

using object::ObjectFile;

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
  LinkedFiles link_map;
  if (core.mapped_files.empty()) link_map = read_link_map(core, executable, modules.search.root);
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
  if (std::ranges::any_of(modules.opened(),
                          [](const auto& it) { return !it.symbolizer || it.is_partial; })) {
    stop.stacks.notes.emplace_back(
        "name the core's program with --exe, or its files' folder with --sysroot");
  }
  if (core.is_truncated()) {
    stop.stacks.notes.push_back(
        concatenate(Printable{path}, ": is truncated, so frames may be missing"));
  }
  return stop;
}

}  // namespace cairn::process
