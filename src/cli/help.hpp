// What the commands say of themselves. All of it is made from their options, so none goes stale.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace cairn::cli {

// Takes apart an option's names or choices.
std::vector<std::string> split(std::string_view text, char divider);

// For `cairn --help`.
std::string overview_of(const std::vector<Command>& commands);

// For `cairn COMMAND --help`. `invocation` is what it calls the command.
std::string help_for(const Command& command, const std::string& invocation);

// cairn(1), in the language of man(7).
std::string manual_page(const std::vector<Command>& commands);

std::string bash_completions(const std::vector<Command>& commands);
std::string zsh_completions(const std::vector<Command>& commands);
std::string fish_completions(const std::vector<Command>& commands);

}  // namespace cairn::cli
