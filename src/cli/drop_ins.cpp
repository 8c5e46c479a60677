#include "cli/drop_ins.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "base/failure.hpp"
#include "report/output.hpp"

namespace cairn::cli {
namespace {

void append_words(std::istream&& source, std::vector<std::string>& words) {
  for (std::string word; source >> std::quoted(word);) words.push_back(word);
}

std::vector<std::string> long_names_of(const Command& command) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const Option& option : command.options) {
    for (std::string_view rest = option.names; rest.find("--") != std::string_view::npos;) {
      rest.remove_prefix(rest.find("--"));
      rest.remove_prefix(names.emplace_back(rest.substr(0, rest.find(','))).size());
    }
  }
  return names;
}

// GNU's tools take any unique start of a long option. LLVM's take "-demangle=false" and "-e=FILE".
std::string spelled_out(std::string word, const std::vector<std::string>& names, bool is_llvm) {
  const std::size_t name_size = std::min(word.find('='), word.size());
  const std::string name = word.substr(0, name_size);
  if (is_llvm && name_size < word.size() && (name == "-e" || name == "-f")) {
    return word.replace(0, name_size, name == "-e" ? "--exe" : "--functions");
  }
  if (is_llvm) return std::ranges::count(names, '-' + name) > 0 ? '-' + word : word;
  if (name == "-H") return "--help";
  const auto fits = [&](const std::string& whole) { return whole.starts_with(name); };
  if (name_size <= 2 || std::ranges::count_if(names, fits) != 1) return word;
  return word.replace(0, name_size, *std::ranges::find_if(names, fits));
}

}  // namespace

std::optional<int> run_as_symbolizer(std::string_view name, std::vector<std::string> given) {
  // A link may have a target before the name, and a version after it.
  const bool is_addr2line = name.find("addr2line") != std::string_view::npos;
  const bool is_llvm =
      name.find(is_addr2line ? "llvm-addr2line" : "llvm-symbolizer") != std::string_view::npos;
  if (!is_addr2line && !is_llvm) return {};
  const Command command = is_llvm ? llvm_symbolizer_command(is_addr2line) : symbolize_command(true);

  std::vector<std::string> words;
  const char* extra = std::getenv(is_addr2line ? "LLVM_ADDR2LINE_OPTS" : "LLVM_SYMBOLIZER_OPTS");
  if (is_llvm && extra != nullptr) append_words(std::istringstream(extra), words);
  for (std::string& word : given) {
    if (word.starts_with('@')) {
      std::ifstream file(word.substr(1));
      if (!file) throw system_failure("cannot open", word.substr(1));
      append_words(std::move(file), words);
    } else {
      words.push_back(std::move(word));
    }
  }
  const std::vector<std::string> names = long_names_of(command);
  for (std::string& word : words) {
    word = spelled_out(word, names, is_llvm);
    if (word == "--version" || word == "-v" || word == "-V") {
      return run_command_line({"--version"});
    }
  }
  // Both tools give status 1 for a wrong call, as for any other failure.
  return run_command(command, std::string(name), std::move(words));
}

}  // namespace cairn::cli
