#include "record/calls/selection.hpp"

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "trace/reader.hpp"

namespace cairn::record::calls {
namespace {

// "area" is also geometry::area<int>, but a pattern with a wildcard must fit the whole name.
bool fits_function(const std::string& pattern, const std::string& name) {
  if (trace::matches(pattern, name)) return true;
  if (name.find(pattern) == std::string::npos) return false;
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator = plain.ends_with("operator") || plain.ends_with('<');
    if (letter == '<' && !is_operator) ++depth;
    if (depth == 0) plain += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  const std::string scoped = "::" + pattern;
  return plain == pattern || plain.ends_with(scoped) || name.ends_with(scoped);
}

// libz.so.1.2.13 is also "libz.so.1", "libz" and "z", and any path that leads to it.
bool fits_module(const std::string& pattern, const std::string& path) {
  const std::string name(base_name(path));
  for (const std::string& stem : {pattern, "lib" + pattern}) {
    if (trace::matches(stem, name) || trace::matches(stem + "[.-]*", name)) return true;
  }
  Arena arena;
  return trace::matches(pattern, path) || real_path(pattern, arena) == path;
}

// Every pattern is tried, so that each learns whether it matches anything.
bool any_fits(std::vector<Pattern>& patterns, std::span<const std::string> names,
              bool (*fits)(const std::string&, const std::string&)) {
  bool found = false;
  for (Pattern& pattern : patterns) {
    for (const std::string& name : names) {
      if (fits(pattern.text, name)) found = pattern.has_matched = true;
    }
  }
  return found;
}

}  // namespace

Selection::Selection(std::span<const std::string> only, std::span<const std::string> skip,
                     std::span<const std::string> modules) {
  for (const std::string& text : only) only_.push_back({text});
  for (const std::string& text : skip) skip_.push_back({text});
  for (const std::string& text : modules) modules_.push_back({text});
}

bool Selection::wants(std::span<const std::string> names) {
  const bool is_skipped = any_fits(skip_, names, fits_function);
  return (only_.empty() || any_fits(only_, names, fits_function)) && !is_skipped;
}

bool Selection::wants_module(std::string_view path) {
  const std::string name(path);
  return any_fits(modules_, {&name, 1}, fits_module);
}

std::vector<std::string> Selection::misses() const {
  std::vector<std::string> found;
  const auto add = [&](std::string_view option, const std::vector<Pattern>& patterns,
                       std::string_view what) {
    for (const Pattern& pattern : patterns) {
      if (pattern.has_matched) continue;
      found.push_back(concatenate(option, ' ', Printable{pattern.text}, " matched no ", what));
    }
  };
  add("--only", only_, "function");
  add("--skip", skip_, "function");
  add("--module", modules_, "library that was loaded");
  return found;
}

}  // namespace cairn::record::calls
