#include "toolchain/clang_unit.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::toolchain {
namespace {

using clang::api;

struct Spot {
  clang::Handle file = nullptr;
  unsigned offset = 0;
};

Spot spot_of(clang::Place place) {
  Spot spot;
  api().getExpansionLocation(place, &spot.file, nullptr, nullptr, &spot.offset);
  return spot;
}

// A long line is cut to the part around the caret.
std::string with_caret(std::string_view source, std::size_t offset) {
  constexpr std::size_t reach = 100;
  std::string before(source.substr(0, offset).substr(offset - std::min(offset, reach)));
  before.erase(0, before.find_last_of("\r\n") + 1);
  std::string after(source.substr(offset, reach));
  after.erase(std::min(after.find_first_of("\r\n"), after.size()));
  for (std::string* half : {&before, &after}) std::ranges::replace(*half, '\t', ' ');
  before = concatenate(Printable{before});
  const auto width = std::ranges::count_if(before, [](char byte) { return (byte & 0xc0) != 0x80; });
  return concatenate('\n', before, Printable{after}, '\n', std::string(width, ' '), '^');
}

}  // namespace

ClangUnit::ClangUnit(const std::vector<std::string>& flags, const std::vector<File>& files)
    : unit_(nullptr, api().disposeTranslationUnit) {
  constexpr unsigned skip_function_bodies = 0x40;
  std::vector<const char*> words;
  for (const std::string& flag : flags) words.push_back(flag.c_str());
  std::vector<clang::UnsavedFile> unsaved;
  for (const File& file : files)
    unsaved.push_back({file.name.c_str(), file.text.data(), file.text.size()});
  clang::Handle unit = nullptr;
  api().parseTranslationUnit2(api().index, unsaved[0].name, words.data(),
                              static_cast<int>(words.size()), unsaved.data(),
                              static_cast<unsigned>(unsaved.size()), skip_function_bodies, &unit);
  if (unit == nullptr) {
    throw Failure("libclang gave up with ", Printable{flags[0]},
                  "; check the target and the options");
  }
  unit_.reset(unit);
}

clang::Handle ClangUnit::file_named(const std::string& path) const {
  return api().getFile(unit_.get(), path.c_str());
}

bool ClangUnit::is_in(clang::Cursor cursor, clang::Handle file) {
  return api().File_isEqual(spot_of(api().getCursorLocation(cursor)).file, file) != 0;
}

std::vector<clang::Handle> ClangUnit::diagnostics(int severity) const {
  std::vector<clang::Handle> found;
  for (unsigned index = 0, count = api().getNumDiagnostics(unit_.get()); index < count; ++index) {
    clang::Handle diagnostic = api().getDiagnostic(unit_.get(), index);
    if (api().getDiagnosticSeverity(diagnostic) >= severity) found.push_back(diagnostic);
  }
  return found;
}

ClangUnit::Errors ClangUnit::errors() const {
  const std::vector<clang::Handle> found = diagnostics(clang::error_severity);
  if (found.empty()) return {};
  return {static_cast<unsigned>(found.size()),
          spot_of(api().getDiagnosticLocation(found[0])).offset};
}

std::string ClangUnit::messages(int severity) const {
  constexpr unsigned with_line_and_column = 3;
  constexpr std::size_t most = 5;
  std::vector<clang::Handle> found = diagnostics(severity);
  found.resize(std::min(found.size(), most));
  std::string text;
  for (clang::Handle diagnostic : found) {
    text += concatenate(text.empty() ? "" : "\n",
                        Printable{take(api().formatDiagnostic(diagnostic, with_line_and_column))});
    const Spot spot = spot_of(api().getDiagnosticLocation(diagnostic));
    std::size_t size = 0;
    const char* source =
        spot.file != nullptr ? api().getFileContents(unit_.get(), spot.file, &size) : nullptr;
    if (source != nullptr && spot.offset <= size) text += with_caret({source, size}, spot.offset);
  }
  return text;
}

}  // namespace cairn::toolchain
