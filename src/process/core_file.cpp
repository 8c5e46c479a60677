#include "process/core_file.hpp"

#include <elf.h>
#include <sys/procfs.h>

#include <algorithm>

#include "base/failure.hpp"
#include "object/elf.hpp"

namespace cairn::process {
namespace {

using namespace std::string_view_literals;
using object::Segment;

// These notes begin alike on all of Linux's 64-bit machines.
CoreThread read_thread(Bytes status) {
  Cursor registers(status, offsetof(elf_prstatus, pr_reg));
  return {.id = Cursor(status, offsetof(elf_prstatus, pr_pid)).read<pid_t>(),
          .signal = Cursor(status, offsetof(elf_prstatus, pr_cursig)).u16(),
          .registers = registers.bytes(registers.remaining())};
}

constexpr auto start_of = [](const auto& part) { return part.addresses.begin; };

}  // namespace

CoreFile::CoreFile(const std::string& path) {
  file = value_or_fail(object::open_object(path, arena_));
  const auto refuse = [&](std::string_view cause) { return Failure(Error{cause, path}); };
  if (file.type != ET_CORE) throw refuse("is not a core dump; name its program with --exe");
  machine = unwind::machine_for(file.machine);
  if (machine == nullptr || machine->address_size != file.address_size) {
    throw refuse("is the core of a machine other than x86-64, AArch64 and RISC-V 64");
  }
  for (const Segment& segment : file.segments) {
    if (segment.type == PT_NOTE) read_notes(segment.stored);
    if (segment.type == PT_LOAD && !segment.addresses.empty()) loaded_.push_back(segment);
  }
  std::ranges::sort(loaded_, {}, start_of);
  if (threads.empty()) {
    throw refuse(is_truncated() ? "is truncated before its first thread" : "has no threads");
  }
}

void CoreFile::read_notes(Bytes notes) {
  for (Cursor cursor(notes); !cursor.at_end();) {
    const object::Note note = object::read_note(cursor, 4);
    if (note.payload.empty()) continue;
    if (note.owner == "LINUX\0"sv && note.type == NT_ARM_PAC_MASK) {
      signature_bits = Cursor(note.payload, 8).u64();  // The mask for data comes first.
    }
    if (note.owner != "CORE\0"sv) continue;
    switch (note.type) {
      case NT_PRSTATUS: threads.push_back(read_thread(note.payload)); break;
      case NT_FPREGSET:
        if (!threads.empty()) threads.back().floating_registers = note.payload;
        break;
      case NT_PRPSINFO: {
        const auto summary = Cursor(note.payload).read<elf_prpsinfo>();
        process = summary.pr_pid;
        name.assign(summary.pr_fname, strnlen(summary.pr_fname, sizeof summary.pr_fname));
        break;
      }
      case NT_SIGINFO:
        if (!signal) signal = Cursor(note.payload).read<siginfo_t>();
        break;
      case NT_AUXV: auxiliary_ = note.payload; break;
      case NT_FILE: read_mapped_files(note.payload); break;
      default: break;
    }
  }
}

// A count and a page size; each mapping's start, end and page in its file; and then their names.
void CoreFile::read_mapped_files(Bytes note) {
  constexpr std::string_view deleted = " (deleted)";
  Cursor names(note);
  const std::uint64_t count = std::min<std::uint64_t>(names.u64(), note.size());
  const std::uint64_t page_size = names.u64();
  for (Cursor places = names.split(24 * count); !places.at_end();) {
    Mapping mapping{.addresses = {.begin = places.u64(), .end = places.u64()},
                    .file_offset = places.u64() * page_size,
                    .name = std::string(names.c_string())};
    if (mapping.name.ends_with(deleted)) mapping.name.resize(mapping.name.size() - deleted.size());
    if (!mapping.addresses.empty()) mapped_files.push_back(std::move(mapping));
  }
}

const Segment* CoreFile::segment_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(loaded_, address, {}, start_of);
  if (after == loaded_.begin() || !after[-1].addresses.contains(address)) return nullptr;
  return &after[-1];
}

bool CoreFile::read(std::uint64_t address, std::span<std::uint8_t> into) {
  while (!into.empty()) {
    const Segment* segment = segment_at(address);
    if (segment == nullptr || address - start_of(*segment) >= segment->stored.size()) return false;
    const Bytes rest = segment->stored.subspan(address - start_of(*segment));
    const std::size_t size = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), size, into.begin());
    into = into.subspan(size);
    address += size;
  }
  return true;
}

bool CoreFile::was_dumped(std::uint64_t address) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr && address - start_of(*segment) < segment->file_size;
}

bool CoreFile::is_truncated() const {
  return std::ranges::any_of(file.segments,
                             [](const Segment& it) { return it.stored.size() < it.file_size; });
}

std::uint64_t CoreFile::auxiliary(std::uint64_t type) const {
  for (Cursor entries(auxiliary_); !entries.at_end();) {
    const auto entry = entries.read<Elf64_auxv_t>();
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

std::vector<Mapping> CoreFile::mappings_with(std::vector<Mapping> files) const {
  std::ranges::sort(files, {}, start_of);
  std::vector<Mapping> others;
  for (const Segment& segment : loaded_) {
    const auto next = std::ranges::partition_point(
        files, [&](const Mapping& it) { return it.addresses.end <= start_of(segment); });
    if (next != files.end() && start_of(*next) < segment.addresses.end) continue;
    others.push_back({.addresses = segment.addresses,
                      .name = start_of(segment) == auxiliary(AT_SYSINFO_EHDR) ? "[vdso]" : ""});
  }
  files.insert(files.end(), others.begin(), others.end());
  std::ranges::sort(files, {}, start_of);
  for (Mapping& mapping : files) {
    // gcore has no segment for what a file holds unchanged, which may well be code.
    const Segment* segment = segment_at(start_of(mapping));
    mapping.executable = segment == nullptr || (segment->flags & PF_X) != 0;
    mapping.writable = segment != nullptr && (segment->flags & PF_W) != 0;
  }
  return files;
}

}  // namespace cairn::process
