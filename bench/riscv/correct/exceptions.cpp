// Exceptions leave frames without returning, and put saved registers back from another function.
#include <cstdio>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

namespace {

struct Noisy {
  int number;
  ~Noisy() { std::printf("left %d\n", number); }
};

int descend(int depth) {
  const Noisy noisy{depth};
  if (depth == 0) throw std::runtime_error("bottom");
  try {
    return depth < 0 ? 0 : descend(depth - 1) + 1;
  } catch (const std::runtime_error&) {
    if (depth != 3) throw;
    return 100;
  }
}

std::optional<int> parsed(const std::string& text) {
  try {
    return std::stoi(text);
  } catch (const std::invalid_argument&) {
    return {};
  }
}

}  // namespace

int main() {
  std::map<std::string, std::optional<int>> numbers;
  for (const char* text : {"12", "stone", "-4", "a string that is too long to be kept inside"}) {
    numbers[text] = parsed(text);
  }
  double total = descend(5);
  for (const auto& [text, number] : numbers) total += number.value_or(descend(4)) / 2.;
  std::printf("%g\n", total);
}
