#include "cli/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "cli/command.hpp"

namespace cairn::cli {
namespace {

void check_words(const ProgramWords& words) {
  const std::vector<std::string>& files = words.files;
  if (files.empty()) throw WrongCall("name a PROGRAM: an executable, or its sources");
  const auto stray = std::find_if_not(files.begin() + 1, files.end(), toolchain::is_source);
  const bool is_executable = !toolchain::is_source(files.front());
  if (is_executable ? files.size() > 1 : stray != files.end()) {
    throw WrongCall(concatenate("the program's arguments go after --, as in: -- ",
                                Printable{is_executable ? files[1] : *stray}));
  }
  if (is_executable && !words.cflags.empty()) {
    throw WrongCall(
        concatenate("--cflags is for sources, and ", Printable{files.front()}, " is not one"));
  }
}

}  // namespace

void check_output(const std::string& output, std::vector<std::string> inputs) {
  namespace fs = std::filesystem;
  if (output.empty()) return;
  std::error_code absent;
  inputs.emplace_back("/dev/stdin");
  for (const std::string& input : inputs) {
    if (fs::is_regular_file(output, absent) && fs::equivalent(output, input, absent)) {
      throw WrongCall(concatenate("the output would overwrite the input ", Printable{input}));
    }
  }
  if (fs::is_directory(output, absent)) {
    throw Failure(Error{.cause = "is a directory, not a file", .file = output});
  }
  const std::string target = fs::exists(output, absent) ? output : std::string(folder_of(output));
  if (access(target.c_str(), W_OK) != 0) throw system_failure("cannot write", output);
}

void check_distinct(const std::vector<std::pair<std::string, std::string>>& outputs) {
  namespace fs = std::filesystem;
  std::map<fs::path, std::string> options;
  for (const auto& [option, path] : outputs) {
    if (path.empty()) continue;
    std::error_code absent;
    const auto [first, is_new] =
        options.emplace(fs::weakly_canonical(fs::absolute(path), absent), option);
    if (!is_new)
      throw WrongCall(concatenate(first->second, " and ", option, " both name ", Printable{path}));
  }
}

toolchain::Program prepare_program(const ProgramWords& words,
                                   const std::vector<std::string>& outputs) {
  check_words(words);
  const bool is_executable = !toolchain::is_source(words.files.front());
  toolchain::Program program;
  if (is_executable) program = toolchain::find_executable(words.files.front());
  std::vector<std::string> inputs = is_executable ? std::vector{program.path} : words.files;
  inputs.insert(inputs.end(), words.arguments.begin(), words.arguments.end());
  for (const std::string& output : outputs) check_output(output, inputs);
  return is_executable ? std::move(program) : toolchain::compile(words.files, words.cflags);
}

}  // namespace cairn::cli
