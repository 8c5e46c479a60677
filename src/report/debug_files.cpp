#include "report/debug_files.hpp"

#include <elf.h>

#include <filesystem>

#include "base/failure.hpp"
#include "report/output.hpp"

namespace cairn::report {
namespace {

namespace fs = std::filesystem;

std::string in_hex(Bytes bytes) {
  Arena arena;
  Text text(arena);
  for (const std::uint8_t byte : bytes) text << Hex{.value = byte, .width = 2};
  return std::string(text.view());
}

// Lines are better than all names, and those than only the exported ones.
int worth(const object::Module* module) {
  if (module == nullptr || module->dwarf_file().bytes.empty()) return 0;
  if (module->has_dwarf()) return 3;
  return module->symbol_file().section_of_type(SHT_SYMTAB) != nullptr ? 2 : 1;
}

}  // namespace

DebugFiles::DebugFiles(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    std::error_code error;
    if (const fs::directory_iterator entries(folder, error);
        error && !fs::is_regular_file(folder)) {
      throw Failure(
          Error{.cause = "cannot be searched", .file = folder, .system_code = error.value()});
    }
    folders_.push_back(arena_.copy(folder));
  }
}

// Reads the headers of every file under the folders, so it waits until a name has not been enough.
const std::multimap<std::string, std::string>& DebugFiles::paths_by_build_id() {
  if (paths_) return *paths_;
  paths_.emplace();
  const auto add = [this](std::string_view path) {
    Arena arena;
    const Result<object::ObjectFile> file = object::open_object(path, arena);
    if (file && !file->build_id.empty()) paths_->emplace(as_text(file->build_id), path);
  };
  for (const std::string_view folder : folders_) {
    add(folder);  // It may be a file itself.
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end; entry.increment(error)) {
      add(entry->path().native());
    }
  }
  return *paths_;
}

const object::Module* DebugFiles::find(const symbols::RawModule& wanted) {
  const std::string build_id(as_text(wanted.build_id));
  const auto open = [&](std::string_view path) -> std::optional<object::ObjectFile> {
    const Result<object::ObjectFile> file = object::open_object(path, arena_);
    return file && as_text(file->build_id) == build_id ? std::optional(*file) : std::nullopt;
  };
  const object::Module* best = nullptr;
  const auto is_enough = [&](const object::ObjectFile& file, object::Reach reach) {
    const object::Module* module = object::make_module(file, arena_, folders_, reach);
    if (worth(module) > worth(best)) best = module;
    return best != nullptr && best->has_dwarf();
  };

  const object::ObjectFile original =
      open(wanted.path)
          .value_or(object::ObjectFile{.path = arena_.copy(wanted.path),
                                       .address_size = 8,
                                       .build_id = as_bytes(arena_.copy(build_id))});
  if (is_enough(original, object::Reach::this_machine)) return best;
  for (auto [it, end] = paths_by_build_id().equal_range(build_id); it != end; ++it) {
    const std::optional<object::ObjectFile> file = open(it->second);
    if (file && is_enough(*file, object::Reach::this_machine)) return best;
  }
  is_enough(original, object::Reach::network);
  return best;
}

symbols::Symbolizer* DebugFiles::symbolizer_for(const symbols::RawModule& wanted) {
  const bool has_id = !wanted.build_id.empty();
  const auto [entry, is_new] =
      symbolizers_.try_emplace(std::string(has_id ? as_text(wanted.build_id) : wanted.path));
  if (!is_new) return entry->second;
  const object::Module* module = has_id ? find(wanted) : nullptr;
  if (!has_id) {
    say(concatenate(Printable{wanted.path},
                    ": has no build ID to match a file by; link it with "
                    "-Wl,--build-id"));
  } else if (module == nullptr || !module->has_dwarf()) {
    say(concatenate(Printable{wanted.path}, ": no debug information has its build ID, ",
                    in_hex(wanted.build_id),
                    folders_.empty() ? "; say where to look with --debug-dir" : ""));
  }
  if (module != nullptr && module->rejected) say(concatenate(*module->rejected));
  if (module != nullptr) entry->second = symbols::Symbolizer::create(*module, arena_);
  return entry->second;
}

std::optional<Error> DebugFiles::damage() const {
  for (const auto& [key, symbolizer] : symbolizers_) {
    if (symbolizer != nullptr && symbolizer->damage()) return symbolizer->damage();
  }
  return {};
}

}  // namespace cairn::report
