#include "process/near_misses.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/failure.hpp"

namespace cairn::process {
namespace {

constexpr std::size_t most_suggestions = 5;
constexpr std::size_t shortest_fragment = 4;

bool same_letter(unsigned char left, unsigned char right) {
  return std::tolower(left) == std::tolower(right);
}

// How many letters must be added, removed, changed, or swapped with a neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t down = 1; down <= from.size(); ++down) {
    two_above.swap(above);
    above.swap(row);
    row[0] = down;
    for (std::size_t across = 1; across <= to.size(); ++across) {
      const std::size_t change = same_letter(from[down - 1], to[across - 1]) ? 0 : 1;
      row[across] = std::min({above[across] + 1, row[across - 1] + 1, above[across - 1] + change});
      if (down > 1 && across > 1 && same_letter(from[down - 1], to[across - 2]) &&
          same_letter(from[down - 2], to[across - 1])) {
        row[across] = std::min(row[across], two_above[across - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

NearMisses::NearMisses(std::string_view wanted, char separator)
    : separator_(separator), wanted_(last_part(wanted)) {}

std::string_view NearMisses::last_part(std::string_view name) const {
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.rfind(separator_) + 1);
}

void NearMisses::consider(std::span<const std::string_view> names) {
  const std::size_t tolerance = std::clamp<std::size_t>(wanted_.size() / 3, 1, 4);
  ++batch_;
  for (const std::string_view name : names) {
    const std::string_view part = last_part(name);
    const std::size_t gap =
        std::max(part.size(), wanted_.size()) - std::min(part.size(), wanted_.size());
    const std::size_t distance = gap <= tolerance ? edit_distance(wanted_, part) : gap;
    if (distance <= tolerance) {
      ranked_.emplace(distance, batch_, name);
    } else if (batch_ == 1 && wanted_.size() >= shortest_fragment &&
               part.find(wanted_) != std::string_view::npos) {
      ranked_.emplace(tolerance, batch_, name);
    }
  }
}

std::vector<std::string_view> NearMisses::best() const {
  std::vector<std::string_view> names;
  for (const auto& [distance, batch, name] : ranked_) {
    if (names.size() == most_suggestions || distance > std::get<0>(*ranked_.begin()) + 1) break;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::string NearMisses::suggestion() const {
  std::string text;
  for (const std::string_view name : best()) {
    text += concatenate(text.empty() ? "; did you mean" : "", "\n  ", Printable{name});
  }
  return text;
}

}  // namespace cairn::process
