#include "cli/help.hpp"

#include <algorithm>
#include <sstream>

#include "base/failure.hpp"

namespace cairn::cli {
namespace {

std::string label_of(const Option& option) {
  std::string label;
  for (const std::string& name : split(option.names, ',')) {
    (label += label.empty() ? "" : ", ") += name;
  }
  return option.is_positional() || option.value.empty() ? label : label + ' ' + option.value;
}

std::string arguments_of(const Command& command) {
  std::string usage = "[OPTIONS]";
  for (const Option& option : command.options) {
    if (option.is_positional()) (usage += ' ' + option.names) += option.repeats() ? "..." : "";
  }
  return command.program_arguments != nullptr ? usage + " [-- ARGUMENT...]" : usage;
}

// A label that is wider than its column gets a line to itself.
std::string row(const std::string& label, std::size_t width, const std::string& text) {
  const std::string gap = label.size() <= width ? std::string(width + 2 - label.size(), ' ')
                                                : '\n' + std::string(width + 4, ' ');
  return concatenate("  ", label, gap, text, '\n');
}

// Text that roff prints as it is, and that still works when pasted into a shell.
std::string literal(std::string_view text) {
  std::string escaped;
  for (const std::string& line : split(text, '\n')) {
    escaped += "\\&";
    for (const char character : line) {
      switch (character) {
        case '\\': escaped += "\\e"; break;
        case '-': escaped += "\\-"; break;
        case '\'': escaped += "\\(aq"; break;
        case '`': escaped += "\\(ga"; break;
        default: escaped += character;
      }
    }
    escaped += '\n';
  }
  return escaped;
}

std::string entry(std::string_view term, std::string_view meaning) {
  return concatenate(".TP\n.B\n", literal(term), literal(meaning));
}

std::string section_for(const Command& command) {
  std::string text = concatenate(".SS \"cairn ", command.name, "\"\n");
  if (!command.own_help.empty())
    return concatenate(text, ".EX\n", literal(command.own_help), ".EE\n");
  text += concatenate(".B\n", literal("cairn " + command.name + ' ' + arguments_of(command)),
                      ".PP\n", literal(command.summary + '.'));
  for (const Option& option : command.options) {
    if (!option.help.empty()) text += entry(label_of(option), option.help);
  }
  return concatenate(text, ".PP\nExamples:\n.EX\n", literal(command.examples), ".EE\n");
}

constexpr std::pair<std::string_view, std::string_view> statuses[] = {
    {"0", "Success."},
    {"1", "Bad input, or a RISC-V program's fault."},
    {"2", "A wrong call: an unknown option, or options that do not go together."},
    {"3", "Findings, under --strict."},
    {"4", "The step limit of `cairn riscv`."},
    {"other",
     "A command that runs a program passes on its status, 128+N for signal N. `cairn rars` and the "
     "drop-ins keep the statuses of their originals."},
};

constexpr std::pair<std::string_view, std::string_view> environment[] = {
    {"NO_COLOR", "When set, there is no colour, even on a terminal."},
    {"DEBUGINFOD_URLS", "Servers to ask for missing debug files and sources."},
    {"CAIRN_ALLOW_DIR", "More folders that a RISC-V program may reach, between colons."},
    {"CAIRN_LIBCLANG", "The libclang that `cairn abi` loads."},
    {"TMPDIR", "Where sources are compiled."},
};

}  // namespace

std::vector<std::string> split(std::string_view text, char divider) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, divider);) parts.push_back(part);
  return parts;
}

std::string overview_of(const std::vector<Command>& commands) {
  std::string help = CAIRN_DESCRIPTION "\n\nUsage: cairn COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands) help += row(command.name, 11, command.summary);
  return help +
         "\nExample:\n  cairn trace fact.c\n"
         "\nFor a command's options and examples: cairn COMMAND --help\n";
}

std::string help_for(const Command& command, const std::string& invocation) {
  constexpr std::size_t widest_label = 24;
  std::size_t width = 0;
  for (const Option& option : command.options) {
    const std::size_t size = label_of(option).size();
    if (!option.help.empty() && size <= widest_label) width = std::max(width, size);
  }
  std::string help =
      concatenate(command.summary, "\n\nUsage: ", invocation, ' ', arguments_of(command), "\n\n");
  for (const Option& option : command.options) {
    if (!option.help.empty()) help += row(label_of(option), width, option.help);
  }
  return concatenate(help, "\nExamples:\n", command.examples,
                     command.examples.ends_with('\n') ? "" : "\n");
}

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = ".TH CAIRN 1 \"\" \"Cairn " CAIRN_VERSION
                     "\"\n"
                     ".SH NAME\ncairn \\- " CAIRN_DESCRIPTION
                     "\n"
                     ".SH SYNOPSIS\n.B cairn\n.I COMMAND\n.RI [ OPTIONS ]\n"
                     ".SH DESCRIPTION\n"
                     "Results go to stdout; errors, findings and progress go to stderr.\n";
  for (const Command& command : commands) page += entry(command.name, command.summary);
  page += ".SH COMMANDS\n";
  for (const Command& command : commands) page += section_for(command);
  page += ".SH EXIT STATUS\n";
  for (const auto& [status, meaning] : statuses) page += entry(status, meaning);
  page += ".SH ENVIRONMENT\n";
  for (const auto& [name, meaning] : environment) page += entry(name, meaning);
  return page +
         ".SH SEE ALSO\nThe full manual and its guides are installed in\n"
         ".IR share/doc/cairn .\n";
}

}  // namespace cairn::cli
