// Which functions and libraries the user asked for.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "record/user_functions.hpp"

namespace cairn::record::calls {

class Selection {
 public:
  Selection(std::span<const std::string> only, std::span<const std::string> skip,
            std::span<const std::string> modules);

  bool has_only() const { return !only_.empty(); }
  bool wants_every_function() const { return only_.empty() && skip_.empty(); }

  // Of a function that goes by any of `names`.
  bool wants(std::span<const std::string> names);
  bool wants(const std::string& name) { return wants({&name, 1}); }

  bool wants_module(std::string_view path);

  // A sentence for each pattern that has matched nothing.
  std::vector<std::string> misses() const;

 private:
  std::vector<Pattern> only_;
  std::vector<Pattern> skip_;
  std::vector<Pattern> modules_;
};

}  // namespace cairn::record::calls
