#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/help.hpp"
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

CLI::Option* add(CLI::App& parser, const Option& option, bool* flag) {
  return parser.add_flag(option.names, *flag, option.help);
}

CLI::Option* add(CLI::App& parser, const Option& option, std::string* word) {
  if (option.is_positional()) return parser.add_option(option.names, *word, option.help);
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
      ->allow_extra_args(option.is_positional());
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
    CLI::Option* added =
        std::visit([&](auto* target) { return add(parser, option, target); }, option.target);
    // An unset shell variable must not pass for no option. Only a list may well be empty.
    if (option.value.empty() || option.value == "FLAGS" || option.value == "TYPES") continue;
    added->check([](const std::string& word) { return word.empty() ? "its value is empty" : ""; });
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

std::vector<Command> all_commands() {
  return {trace_command(),  view_command(),    stack_command(), symbolize_command(),
          disasm_command(), riscv_command(),   rars_command(),  conventions_command(),
          abi_command(),    generate_command()};
}

int run_command_line(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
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
