// cairn generate: the manual page and the completions, which the build installs.

#include <memory>

#include "cli/help.hpp"
#include "report/output.hpp"

namespace cairn::cli {
namespace {

int generate(const std::string& kind) {
  const auto make = kind == "man"    ? manual_page
                    : kind == "bash" ? bash_completions
                    : kind == "zsh"  ? zsh_completions
                    : kind == "fish" ? fish_completions
                                     : nullptr;
  if (make == nullptr) throw WrongCall("name what to generate: man, bash, zsh or fish");
  report::print(make(all_commands()));
  return 0;
}

}  // namespace

Command generate_command() {
  const auto kind = std::make_shared<std::string>();
  return {
      .name = "generate",
      .summary = "Print the manual page, or a shell's completions",
      .examples =
          "  cairn generate man | man -l -\n"
          "  source <(cairn generate bash)\n",
      .options = {{"KIND", "", "man, bash, zsh or fish", kind.get()}},
      .run = [kind] { return generate(*kind); },
  };
}

}  // namespace cairn::cli
