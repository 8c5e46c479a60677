#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "report/output.hpp"

namespace cairn::cli {
namespace {

// CLI11 would take "-1" for a huge number, and "010" for 8.
std::uint64_t parse_count(const Option& option, std::string_view word) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), count);
  if (error != std::errc() || end != word.end()) {
    throw WrongCall(concatenate(option.names, " takes a whole number, not '", word, "'"));
  }
  return count;
}

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

CLI::Option* add(CLI::App& parser, const Option& option, bool* flag) {
  return parser.add_flag(option.names, *flag, option.help);
}

CLI::Option* add(CLI::App& parser, const Option& option, std::string* word) {
  if (is_positional(option)) return parser.add_option(option.names, *word, option.help);
  CLI::Option* added = option.value.empty() ? parser.add_flag(option.names, *word, option.help)
                                            : parser.add_option(option.names, *word, option.help);
  return added->take_last();
}

CLI::Option* add(CLI::App& parser, const Option& option, std::optional<std::uint64_t>* count) {
  const auto store = [&option, count](const std::string& word) {
    *count = parse_count(option, word);
  };
  return parser.add_option_function<std::string>(option.names, store, option.help)->take_last();
}

// An option that may be repeated takes one word each time, and leaves PROGRAM alone.
CLI::Option* add(CLI::App& parser, const Option& option, std::vector<std::string>* words) {
  return parser.add_option(option.names, *words, option.help)
      ->allow_extra_args(is_positional(option));
}

std::string padded(std::string text, std::size_t width) {
  text.resize(std::max(width, text.size()), ' ');
  return text;
}

std::string help_for(const Command& command, const std::string& invocation) {
  const auto label = [](const Option& option) {
    return is_positional(option) || option.value.empty() ? option.names
                                                         : option.names + ' ' + option.value;
  };
  std::string usage = "Usage: " + invocation + " [OPTIONS]";
  std::size_t width = 0;
  for (const Option& option : command.options) {
    if (option.help.empty()) continue;
    width = std::max(width, label(option).size());
    if (!is_positional(option)) continue;
    const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
    usage += ' ' + option.names + (repeats ? "..." : "");
  }
  if (command.program_arguments != nullptr) usage += " [-- ARGUMENT...]";

  std::string help = command.summary + "\n\n" + usage + "\n\n";
  for (const Option& option : command.options) {
    if (!option.help.empty()) help += "  " + padded(label(option), width + 2) + option.help + '\n';
  }
  return help + "\nExamples:\n" + command.examples + (command.examples.ends_with('\n') ? "" : "\n");
}

std::string overview_of(const std::vector<Command>& commands) {
  std::string help = CAIRN_DESCRIPTION "\n\nUsage: cairn COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands) {
    help += "  " + padded(command.name, 13) + command.summary + '\n';
  }
  return help + "\nFor a command's options and examples: cairn COMMAND --help\n";
}

}  // namespace

int run_command(const Command& command, const std::string& invocation,
                std::vector<std::string> words) {
  const auto divider = std::ranges::find(words, "--");
  if (command.program_arguments != nullptr && divider != words.end()) {
    command.program_arguments->assign(divider + 1, words.end());
    words.erase(divider, words.end());
  }

  CLI::App parser;
  for (const Option& option : command.options) {
    std::visit([&](auto* target) { add(parser, option, target); }, option.target);
  }
  try {
    std::ranges::reverse(words);  // As CLI11 wants them.
    parser.parse(std::move(words));
  } catch (const CLI::CallForHelp&) {
    report::print(help_for(command, invocation));
    return 0;
  } catch (const CLI::ParseError& error) {
    throw WrongCall(error.what());
  }
  return command.run();
}

int run_command_line(const std::vector<Command>& commands, std::vector<std::string> words) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.empty() ? "" : words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    report::print(overview_of(commands));
    return 0;
  }
  if (name == "--version" || name == "-V") {
    report::print("cairn " CAIRN_VERSION "\n");
    return 0;
  }

  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::string overview = overview_of(commands);
    overview.pop_back();
    report::say(concatenate(words.empty() ? "name a command" : "no such command: ", Printable{name},
                            "\n\n", overview));
    return status_wrong_call;
  }
  try {
    words.erase(words.begin());
    if (command->run_with_words != nullptr) return command->run_with_words(words);
    return run_command(*command, "cairn " + name, std::move(words));
  } catch (const WrongCall& wrong) {
    report::say(concatenate(Printable{wrong.what()}, "\nFor the options: cairn ", name, " --help"));
    return status_wrong_call;
  }
}

}  // namespace cairn::cli
