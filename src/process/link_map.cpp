#include "process/link_map.hpp"

#include <elf.h>
#include <link.h>

#include <climits>
#include <set>

#include "base/failure.hpp"
#include "process/strings.hpp"

namespace cairn::process {
namespace {

using object::ObjectFile;
using object::Segment;

class LinkMap {
 public:
  LinkMap(CoreFile& core, const std::string& root) : core_(core), root_(root) {}

  void read(const std::string& executable) {
    const std::string name = string_at(core_.auxiliary(AT_EXECFN), core_, PATH_MAX);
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

  LinkedFiles found;

 private:
  std::uint64_t word(std::uint64_t address) { return core_.read_integer(address, 8).value_or(0); }

  bool is_plausible(const ObjectFile& program, std::uint64_t bias) const {
    return program.machine == core_.file.machine && bias % 4096 == 0 &&
           (bias == 0 || program.type == ET_DYN) &&
           program.segments.size() == core_.auxiliary(AT_PHNUM);
  }

  void add_library(std::uint64_t link, const ObjectFile& program) {
    std::string name = string_at(word(link + offsetof(link_map, l_name)), core_, PATH_MAX);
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
    found.notes.push_back(concatenate(Printable{name},
                                      ": was not found as it was loaded; name a copy "
                                      "of that machine's files with --sysroot"));
  }

  void add(const ObjectFile& file, std::uint64_t bias, const std::string& name,
           const std::string& source) {
    for (const Segment& segment : file.segments) {
      if (segment.type != PT_LOAD || segment.file_size == 0) continue;
      const std::uint64_t begin = segment.addresses.begin + bias;
      found.files.push_back({.addresses = {begin, begin + segment.file_size},
                             .file_offset = segment.file_offset,
                             .name = name,
                             .source = source});
    }
  }

  CoreFile& core_;
  const std::string& root_;
  Arena arena_;
};

}  // namespace

LinkedFiles read_link_map(CoreFile& core, const std::string& executable, const std::string& root) {
  LinkMap map(core, root);
  map.read(executable);
  return map.found;
}

std::string below(const std::string& root, const std::string& path) {
  return path.starts_with('/') ? root + path : path;
}

}  // namespace cairn::process
