// Picks, from many names, the few that someone who typed another may have meant.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace cairn::process {

class NearMisses {
 public:
  // Names are compared by what follows their last `separator`, so a wrong class or folder is near.
  NearMisses(std::string_view wanted, char separator);

  // The first call is for the program's own names: they win a tie, and a part of one is near.
  void consider(std::span<const std::string_view> names);

  // Nearest first.
  std::vector<std::string_view> best() const;

  // "; did you mean" and a line for each of the best, to end a message. Empty when none is near.
  std::string suggestion() const;

 private:
  std::string_view last_part(std::string_view name) const;

  char separator_;
  std::string_view wanted_;
  unsigned batch_ = 0;
  std::set<std::tuple<std::size_t, unsigned, std::string_view>> ranked_;  // Distance, batch, name.
};

}  // namespace cairn::process
