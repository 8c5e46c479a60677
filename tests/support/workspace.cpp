#include "support/workspace.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace cairn::testing {

namespace fs = std::filesystem;

Workspace::Workspace() : folder_(fs::canonical(fs::temp_directory_path()) / "cairn-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Workspace::path(std::string_view name) const {
  return name.empty() ? folder_ : (fs::path(folder_) / name).string();
}

void Workspace::write(std::string_view name, std::string_view contents) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << contents;
}

std::string Workspace::read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(path(name), std::ios::binary).rdbuf();
  return contents.str();
}

Outcome Workspace::run(const std::string& command, std::string_view input) const {
  write(".in", input);
  write(".command", "export CAIRN_SOURCE='" CAIRN_SOURCE_DIR "' CAIRN_BUILD='" CAIRN_BINARY_DIR
                    "'\nPATH=$CAIRN_BUILD/bin:$PATH\nunset DEBUGINFOD_URLS\n" +
                        command + "\n");
  const std::string shell = "cd '" + folder_ + "' && bash .command <.in >.out 2>.err";
  const int status = std::system(shell.c_str());
  return {.status = WEXITSTATUS(status), .out = read(".out"), .err = read(".err")};
}

std::string Workspace::output_of(const std::string& command, std::string_view input) const {
  const Outcome outcome = run("set -eo pipefail\n" + command, input);
  if (outcome.status != 0) throw std::runtime_error(command + " failed:\n" + outcome.err);
  return outcome.out;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

unsigned line_with(std::string_view source, std::string_view marker) {
  const std::size_t found = source.find(marker);
  if (found == std::string_view::npos) throw std::runtime_error("no " + std::string(marker));
  return 1 + static_cast<unsigned>(std::count(source.begin(), source.begin() + found, '\n'));
}

}  // namespace cairn::testing
