// Each shell's completions. An option's `value` says what to offer: files for FILE, folders for
// DIR, the words of "a|b", and otherwise nothing.

#include "base/failure.hpp"
#include "cli/help.hpp"

namespace cairn::cli {
namespace {

// How one shell spells each of those.
struct Offers {
  std::string_view files;
  std::string_view folders;
  std::string_view before_words;
  std::string_view after_words;
  std::string_view nothing;
};

std::string joined(const std::vector<std::string>& words, std::string_view between) {
  std::string text;
  for (const std::string& word : words) (text += text.empty() ? "" : between) += word;
  return text;
}

std::string offer_for(const Option& option, const Offers& offers) {
  if (option.value == "FILE") return std::string(offers.files);
  if (option.value == "DIR") return std::string(offers.folders);
  const std::vector<std::string> words = split(option.value, '|');
  if (words.size() < 2) return std::string(offers.nothing);
  return concatenate(offers.before_words, joined(words, " "), offers.after_words);
}

std::vector<Option> named_options(const Command& command) {
  std::vector<Option> options = command.options;
  std::erase_if(options, [](const Option& it) { return it.is_positional() || it.help.empty(); });
  options.push_back({.names = "--help", .help = "Show the options and examples"});
  return options;
}

// Between apostrophes, for zsh and fish alike.
std::string in_quotes(std::string_view text) {
  std::string result = "'";
  for (const char character : text) {
    result += character == '\'' ? R"('\'')" : std::string(1, character);
  }
  return result + '\'';
}

}  // namespace

std::string bash_completions(const std::vector<Command>& commands) {
  constexpr Offers offers{"return", "compopt -o dirnames +o default; return", "words='", "'",
                          "compopt +o default; return"};
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> all;
    for (const Option& option : named_options(command)) {
      for (const std::string& name : split(option.names, ',')) {
        all.push_back(name);
        if (option.value.empty()) continue;
        cases += concatenate("    '", command.name, ' ', name, "') ", offer_for(option, offers),
                             " ;;\n");
      }
    }
    cases += concatenate("    '", command.name, " '*) [[ $2 != -* ]] || words='", joined(all, " "),
                         "' ;;\n");
  }
  return concatenate(
      "_cairn() {\n"
      "  local words=''\n"
      "  case \"${COMP_WORDS[1]} $3\" in\n",
      cases,
      "  esac\n"
      "  ((COMP_CWORD > 1)) || words='",
      joined(names, " "),
      " --help --version'\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
      "}\n"
      "complete -o default -F _cairn cairn\n");
}

std::string zsh_completions(const std::vector<Command>& commands) {
  constexpr Offers offers{"_files", "_files -/", "(", ")", " "};
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += concatenate("    ", in_quotes(command.name + ':' + command.summary), '\n');
    cases += concatenate("  ", command.name, ") _arguments -S \\\n");
    for (const Option& option : named_options(command)) {
      for (const std::string& name : split(option.names, ',')) {
        const std::string value = concatenate(':', option.value, ':', offer_for(option, offers));
        const std::string rule = concatenate(option.repeats() ? "*" : "", name, '[', option.help,
                                             ']', option.value.empty() ? "" : value);
        cases += concatenate("    ", in_quotes(rule), " \\\n");
      }
    }
    cases += "    '*:file:_files' ;;\n";
  }
  return concatenate("#compdef cairn\nif ((CURRENT == 2)); then\n  local -a names=(\n", names,
                     "  )\n  _describe command names\n  return\nfi\n"
                     "shift words\n((CURRENT--))\ncase $words[1] in\n",
                     cases, "esac\n");
}

std::string fish_completions(const std::vector<Command>& commands) {
  constexpr Offers offers{" -r", " -xa '(__fish_complete_directories)'", " -xa '", "'", " -x"};
  std::string script;
  for (const Command& command : commands) {
    script += concatenate("complete -c cairn -n __fish_use_subcommand -fa ", command.name, " -d ",
                          in_quotes(command.summary), '\n');
    for (const Option& option : named_options(command)) {
      script +=
          concatenate("complete -c cairn -n '__fish_seen_subcommand_from ", command.name, "'");
      for (const std::string& name : split(option.names, ',')) {
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      script += concatenate(option.value.empty() ? "" : offer_for(option, offers), " -d ",
                            in_quotes(option.help), '\n');
    }
  }
  return script;
}

}  // namespace cairn::cli
