// A place as a user names it: a function, or FILE:LINE.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "process/modules.hpp"
#include "symbols/places.hpp"

namespace cairn::process {

class Where {
 public:
  explicit Where(std::string text);

  const std::string& text() const { return text_; }

  // Empty and nothing for a function.
  const std::string& file() const { return file_; }
  std::optional<std::uint32_t> line() const { return line_; }

  // With Search::symbols, a line is never found.
  std::span<const symbols::Place> find(symbols::Symbolizer& symbolizer, symbols::Search search,
                                       Arena& arena) const;

  // For when it is in none of `modules`: what is wrong, and what may have been meant.
  std::string explain_absence(const Modules& modules) const;

 private:
  std::string text_;
  std::string file_;
  std::optional<std::uint32_t> line_;
};

}  // namespace cairn::process
