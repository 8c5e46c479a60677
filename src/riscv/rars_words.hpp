// RARS's command line: bare words, in any order among the files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "riscv/layout.hpp"

namespace cairn::riscv {

enum class RarsFormat : std::uint8_t { hex, decimal, ascii };

struct WordRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

struct RarsDump {
  std::string what;
  std::string format;
  std::string file;
};

struct RarsWords {
  bool no_banner = false;
  bool messages_to_stderr = false;
  bool assemble_only = false;
  bool whole_folder = false;
  bool brief = false;
  bool no_pseudo_instructions = false;
  bool warnings_are_errors = false;
  bool start_at_main = false;
  bool self_modifying = false;
  bool rv64 = false;
  bool count_instructions = false;
  RarsFormat format = RarsFormat::hex;
  const Layout* layout = &layouts[0];
  std::int32_t assembly_error_status = 0;
  std::int32_t run_error_status = 0;
  std::int32_t max_steps = 0;  // No limit unless it is positive.

  std::vector<std::string> files;  // Absolute, as RARS's messages have them.
  std::vector<std::string> arguments;
  std::vector<std::string> allowed_folders;
  std::vector<std::string> registers;
  std::vector<WordRange> ranges;
  std::vector<RarsDump> dumps;

  std::string complaints;  // Lines to print.
  bool is_valid = true;
};

RarsWords parse_rars_words(std::span<const std::string> words);

// "0x10010000-0x1001000c". None unless both ends are aligned and in order.
std::optional<WordRange> parse_word_range(std::string_view text);

}  // namespace cairn::riscv
