#include "riscv/rars_words.hpp"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <memory>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "riscv/asm_tokens.hpp"

namespace cairn::riscv {
namespace {

using assembler::lower_case;

struct Flag {
  std::string_view word;
  bool RarsWords::* field;
};

constexpr Flag flags[] = {{"nc", &RarsWords::no_banner},
                          {"me", &RarsWords::messages_to_stderr},
                          {"a", &RarsWords::assemble_only},
                          {"ad", &RarsWords::assemble_only},
                          {"da", &RarsWords::assemble_only},
                          {"p", &RarsWords::whole_folder},
                          {"b", &RarsWords::brief},
                          {"np", &RarsWords::no_pseudo_instructions},
                          {"ne", &RarsWords::no_pseudo_instructions},
                          {"we", &RarsWords::warnings_are_errors},
                          {"sm", &RarsWords::start_at_main},
                          {"smc", &RarsWords::self_modifying},
                          {"rv64", &RarsWords::rv64},
                          {"ic", &RarsWords::count_instructions}};

// Decimal, octal or hexadecimal, up to `most`.
std::optional<std::int32_t> parse_number(std::string_view text, std::uint32_t most = INT32_MAX) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value,
                                            is_hex                  ? 16
                                            : text.starts_with('0') ? 8
                                                                    : 10);
  if (error != std::errc() || end != text.end() || value > most) return {};
  return static_cast<std::int32_t>(is_negative ? 0 - value : value);
}

std::string absolute(const std::string& path) {
  char folder[PATH_MAX];
  if (path.starts_with('/') || getcwd(folder, sizeof folder) == nullptr) return path;
  return std::string(folder) + '/' + path;
}

bool is_folder(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// In the order that the file system lists them, as in RARS.
void add_neighbours(std::vector<std::string>& files) {
  const std::string folder(folder_of(files[0]));
  std::vector<std::string> all = {files[0]};
  const auto add = [&all](const std::string& path) {
    if (std::ranges::count(all, path) == 0 && !is_folder(path)) all.push_back(path);
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string name = lower_case(entry->d_name);
    if (name.ends_with(".s") || name.ends_with(".asm")) add(folder + '/' + entry->d_name);
  }
  std::ranges::for_each(files, add);
  files = std::move(all);
}

class Parser {
 public:
  explicit Parser(std::span<const std::string> words) : rest_(words) {}

  RarsWords parse();

 private:
  const std::string& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }
  void refuse(std::string_view complaint, std::string_view word = {});
  bool take_setting(const std::string& lower);
  bool take_with_values(const std::string& lower);
  void take_other(const std::string& word);

  std::span<const std::string> rest_;
  RarsWords result_;
};

void Parser::refuse(std::string_view complaint, std::string_view word) {
  result_.complaints += concatenate(complaint, Printable{word}, '\n');
  result_.is_valid = false;
}

bool Parser::take_setting(const std::string& lower) {
  if (const Flag* flag = std::ranges::find(flags, lower, &Flag::word); flag != std::end(flags)) {
    result_.*flag->field = true;
    return true;
  }
  if (lower == "hex" || lower == "dec" || lower == "ascii") {
    result_.format = lower == "hex"   ? RarsFormat::hex
                     : lower == "dec" ? RarsFormat::decimal
                                      : RarsFormat::ascii;
    return true;
  }
  const auto status = lower.starts_with("ae") || lower.starts_with("se")
                          ? parse_number(lower.substr(2))
                          : std::nullopt;
  if (status)
    (lower[0] == 'a' ? result_.assembly_error_status : result_.run_error_status) = *status;
  return status || lower == "d";  // RARS's debugging chatter has no counterpart.
}

bool Parser::take_with_values(const std::string& lower) {
  if (lower == "pa") {
    result_.arguments.assign(rest_.begin(), rest_.end());
    rest_ = {};
  } else if (lower == "dump" && rest_.size() < 3) {
    refuse("Dump command line argument requires a segment, format and file name.");
  } else if (lower == "dump") {
    result_.dumps.push_back({take(), take(), take()});
  } else if (lower == "mc") {
    const std::string name = rest_.empty() ? "" : take();
    const Layout* layout = std::ranges::find(layouts, name, &Layout::name);
    if (layout == std::end(layouts)) refuse("Invalid memory configuration: ", name);
    if (layout != std::end(layouts)) result_.layout = layout;
  } else if (lower == "--allow-dir" && !rest_.empty()) {
    result_.allowed_folders.push_back(take());
  } else {
    return false;
  }
  return true;
}

void Parser::take_other(const std::string& word) {
  const std::size_t dash = word.find('-');
  if (word.starts_with("--allow-dir=")) {
    result_.allowed_folders.push_back(word.substr(word.find('=') + 1));
  } else if (access(word.c_str(), F_OK) == 0) {
    if (!is_folder(word)) result_.files.push_back(absolute(word));
  } else if (find_register(word) || find_csr(word)) {
    result_.registers.push_back(word);
  } else if (word.starts_with('x')) {
    result_.complaints += concatenate("Invalid Register Name: ", Printable{word}, '\n');
  } else if (const auto steps = parse_number(word)) {
    result_.max_steps = *steps;
  } else if (const auto range = parse_word_range(word)) {
    result_.ranges.push_back(*range);
  } else if (dash != std::string::npos && dash > 0 && dash + 1 < word.size()) {
    refuse("Invalid/unaligned address or invalid range: ", word);
  } else {
    refuse("Invalid Command Argument: ", word);
  }
}

RarsWords Parser::parse() {
  // RARS looks for these two among all the words, even the program's arguments.
  for (const std::string& word : rest_) {
    if (lower_case(word) == "nc" || lower_case(word) == "me") take_setting(lower_case(word));
  }
  while (!rest_.empty()) {
    const std::string& word = take();
    if (!take_setting(lower_case(word)) && !take_with_values(lower_case(word))) take_other(word);
  }
  if (result_.whole_folder && !result_.files.empty()) add_neighbours(result_.files);
  return std::move(result_);
}

}  // namespace

RarsWords parse_rars_words(std::span<const std::string> words) { return Parser(words).parse(); }

std::optional<WordRange> parse_word_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return {};
  const auto first = parse_number(text.substr(0, dash), UINT32_MAX);
  const auto last = parse_number(text.substr(dash + 1), UINT32_MAX);
  if (!first || !last || *first > *last || *first % 4 != 0 || *last % 4 != 0) return {};
  return WordRange{static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last)};
}

}  // namespace cairn::riscv
