// A command declares its options as data. Only command_line.cpp knows the parser, which is slow
// to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace cairn::cli {

inline constexpr int status_bad_input = 1;
inline constexpr int status_wrong_call = 2;

// The words of the call do not make sense together: status 2. For bad input, see Failure.
class WrongCall : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  std::string names;  // "-o,--output"; without a dash, a positional argument.
  std::string value =
      {};            // What the help calls the value, or "a|b" for a choice. Empty for a flag.
  std::string help;  // Empty to leave the option out of the help.

  // A flag with a string target takes an optional "=VALUE", and is "true" without one.
  std::variant<bool*, std::string*, std::optional<std::uint64_t>*, std::vector<std::string>*>
      target;

  bool is_positional() const { return !names.starts_with('-'); }
  bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;  // Shown at the end of the help.
  std::vector<Option> options;

  // Receives the words after "--", for a command that passes them to a program.
  std::vector<std::string>* program_arguments = nullptr;

  // Owns the options' targets. Returns the exit status.
  std::function<int()> run;

  // In place of `options` and `run`, for a command that keeps another program's syntax.
  int (*run_with_words)(const std::vector<std::string>&) = nullptr;
  std::string_view own_help = {};
};

Command generate_command();
Command conventions_command();
Command disasm_command();
Command abi_command();
Command rars_command();
Command riscv_command();
Command stack_command();
Command trace_command();
Command symbolize_command(bool is_drop_in = false);
Command view_command();

// In the order of the help.
std::vector<Command> all_commands();

// Parses the words after a command's name, and runs it. `invocation` is what the help calls it.
int run_command(const Command& command, const std::string& invocation,
                std::vector<std::string> words);

// Parses the words and runs the command that they name. Returns the exit status.
int run_command_line(std::vector<std::string> words);

}  // namespace cairn::cli
