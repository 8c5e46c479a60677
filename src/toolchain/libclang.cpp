#include "toolchain/libclang.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>

#include "base/failure.hpp"
#include "base/path.hpp"

namespace cairn::toolchain::clang {
namespace {

// Newest first.
std::vector<std::string> versions_matching(const std::string& pattern) {
  glob_t found = {};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths, [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) > 0;
  });
  return paths;
}

// Empty when the library is installed without its headers, as an editor's plugin may leave it.
std::string resource_folder_of(const std::string& library) {
  const auto headers =
      versions_matching(concatenate(folder_of(library), "/clang/*/include/stddef.h"));
  return headers.empty() ? "" : headers[0].substr(0, headers[0].rfind("/include/"));
}

std::string find_library() {
  if (const char* chosen = std::getenv("CAIRN_LIBCLANG")) return chosen;
  for (const std::string& path : versions_matching("/usr/lib/llvm-*/lib/libclang-*.so.1")) {
    if (!resource_folder_of(path).empty()) return path;
  }
  return "libclang.so";
}

Library load() {
  constexpr std::string_view advice = "; install the package libclang-dev";
  const std::string path = find_library();
  void* const file = dlopen(path.c_str(), RTLD_LAZY);
  if (file == nullptr)
    throw Failure("reading declarations needs libclang: ", Printable{dlerror()}, advice);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(file, name));
    if (function == nullptr) throw Failure(Printable{path}, " has no ", name, advice);
  };
  Library library;
#define CAIRN_FIND(name, ...) find(library.name, "clang_" #name);
  CAIRN_LIBCLANG_FUNCTIONS(CAIRN_FIND)
#undef CAIRN_FIND
  library.index = library.createIndex(0, 0);
  library.resource_folder = resource_folder_of(path);
  return library;
}

int collect(Cursor cursor, void* cursors) {
  constexpr int go_on = 1;
  static_cast<std::vector<Cursor>*>(cursors)->push_back(cursor);
  return go_on;
}

}  // namespace

const Library& api() {
  static const Library library = load();
  return library;
}

std::string take(String string) {
  const char* characters = api().getCString(string);
  std::string text = characters != nullptr ? characters : "";
  api().disposeString(string);
  return text;
}

std::string name_of(Cursor cursor) { return take(api().getCursorSpelling(cursor)); }

// Before C23, `bool` is a macro, and clang spells what it stands for.
std::string name_of(Type type) {
  constexpr std::string_view keyword = "_Bool";
  std::string name = take(api().getTypeSpelling(type));
  const auto is_in_word = [&](std::size_t at) {
    return at < name.size() && (std::isalnum(name[at] & 0xff) != 0 || name[at] == '_');
  };
  for (std::size_t at = 0; (at = name.find(keyword, at)) != std::string::npos; ++at) {
    if (!is_in_word(at - 1) && !is_in_word(at + keyword.size()))
      name.replace(at, keyword.size(), "bool");
  }
  return name;
}

std::vector<Cursor> children_of(Cursor parent) {
  std::vector<Cursor> children;
  api().visitChildren(
      parent, [](Cursor child, Cursor, void* all) { return collect(child, all); }, &children);
  return children;
}

std::vector<Cursor> fields_of(Type record) {
  std::vector<Cursor> fields;
  api().Type_visitFields(record, collect, &fields);
  return fields;
}

}  // namespace cairn::toolchain::clang
