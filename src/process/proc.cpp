#include "process/proc.hpp"

#include <elf.h>
#include <fcntl.h>

#include <array>
#include <charconv>
#include <filesystem>

#include "base/cursor.hpp"
#include "base/descriptor.hpp"
#include "base/failure.hpp"

namespace cairn::process {
namespace {

// Files in /proc claim to be empty, so they can only be read to their end.
std::string read_proc(pid_t thread, std::string_view name) {
  const Descriptor file(open(proc_path(thread, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(file.get(), block.data(), block.size())) > 0;) {
    contents.append(block.data(), static_cast<std::size_t>(size));
  }
  return contents;
}

// Removes and returns what comes before `separator`, and removes that too.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::uint64_t number(std::string_view digits, int base) {
  std::uint64_t value = 0;
  std::from_chars(digits.begin(), digits.end(), value, base);
  return value;
}

// "55d0a0-55d0b0 r-xp 00002000 fe:01 1234      /usr/bin/cat"
Mapping parse_mapping(std::string_view line) {
  Mapping mapping;
  mapping.addresses.begin = number(take(line, '-'), 16);
  mapping.addresses.end = number(take(line, ' '), 16);
  const std::string_view access = take(line, ' ');
  mapping.writable = access.find('w') != std::string_view::npos;
  mapping.executable = access.find('x') != std::string_view::npos;
  mapping.file_offset = number(take(line, ' '), 16);
  take(line, ' ');  // The device.
  mapping.inode = number(take(line, ' '), 10);
  mapping.name = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  return mapping;
}

void locate_file(Mapping& mapping, pid_t thread, const std::string& root) {
  constexpr std::string_view deleted = " (deleted)";
  if (!mapping.name.starts_with('/')) return;
  mapping.source = root + mapping.name;
  if (!mapping.name.ends_with(deleted)) return;

  // Anyone may open the executable's link, but those in map_files take a privilege.
  std::error_code gone;
  mapping.source = proc_path(thread, "exe");
  if (std::filesystem::read_symlink(mapping.source, gone) != mapping.name) {
    const auto [begin, end] = mapping.addresses;
    mapping.source = proc_path(thread, concatenate("map_files/", Hex{begin}, '-', Hex{end}));
  }
  mapping.name.resize(mapping.name.size() - deleted.size());
}

}  // namespace

std::string proc_path(pid_t thread, std::string_view name) {
  return ("/proc/" + std::to_string(thread) + '/').append(name);
}

std::string thread_name(pid_t thread) {
  std::string name = read_proc(thread, "comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

std::vector<Mapping> read_mappings(pid_t thread) {
  const std::string contents = read_proc(thread, "maps");
  const std::string root = root_of(thread);
  std::vector<Mapping> mappings;
  for (std::string_view rest = contents; !rest.empty();) {
    locate_file(mappings.emplace_back(parse_mapping(take(rest, '\n'))), thread, root);
  }
  return mappings;
}

std::uint64_t read_entry_point(pid_t thread) {
  const std::string contents = read_proc(thread, "auxv");
  for (Cursor entries(as_bytes(contents)); !entries.at_end();) {
    const auto entry = entries.read<Elf64_auxv_t>();
    if (entry.a_type == AT_ENTRY) return entry.a_un.a_val;
  }
  return 0;
}

AddressRange read_environment_range(pid_t thread) {
  constexpr int env_start_field = 50;
  const std::string contents = read_proc(thread, "stat");
  // The second field is a name in parentheses, which may hold anything.
  std::string_view rest = std::string_view(contents).substr(contents.rfind(')') + 1);
  for (int field = 2; field < env_start_field; ++field) take(rest, ' ');
  const std::uint64_t begin = number(take(rest, ' '), 10);
  return {begin, number(take(rest, ' '), 10)};
}

SignalState read_signal_state(pid_t thread) {
  const std::string contents = read_proc(thread, "status");
  SignalState state;
  for (std::string_view rest = contents; !rest.empty();) {
    std::string_view line = take(rest, '\n');
    const std::string_view key = take(line, '\t');
    if (key == "SigPnd:") state.pending = number(line, 16);
    if (key == "SigIgn:") state.ignored = number(line, 16);
    if (key == "SigCgt:") state.caught = number(line, 16);
  }
  return state;
}

ThreadStatus read_status(pid_t thread) {
  const std::string contents = read_proc(thread, "status");
  ThreadStatus status;
  for (std::string_view rest = contents; !rest.empty();) {
    std::string_view line = take(rest, '\n');
    const std::string_view key = take(line, '\t');
    if (key == "State:") status.has_ended = line.starts_with('Z') || line.starts_with('X');
    if (key == "TracerPid:") status.tracer = static_cast<pid_t>(number(line, 10));
  }
  return status;
}

std::vector<pid_t> threads_of(pid_t thread) {
  std::vector<pid_t> threads;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(proc_path(thread, "task"), gone), end;
       entry != end; entry.increment(gone)) {
    threads.push_back(static_cast<pid_t>(number(entry->path().filename().native(), 10)));
  }
  return threads;
}

std::string root_of(pid_t thread) {
  std::error_code gone;
  const std::filesystem::path theirs =
      std::filesystem::read_symlink(proc_path(thread, "ns/mnt"), gone);
  if (gone || theirs == std::filesystem::read_symlink("/proc/self/ns/mnt", gone)) return {};
  return proc_path(thread, "root");
}

std::vector<pid_t> children_of(pid_t thread) {
  const std::string contents = read_proc(thread, "task/" + std::to_string(thread) + "/children");
  std::vector<pid_t> children;
  for (std::string_view rest = contents; !rest.empty();) {
    const auto child = static_cast<pid_t>(number(take(rest, ' '), 10));
    if (child > 0) children.push_back(child);
  }
  return children;
}

}  // namespace cairn::process
