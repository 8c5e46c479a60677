// What C++ adds to kinds.c.
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace shapes {
enum class Side : char { left, right };
struct Base {
  virtual ~Base() = default;
  int id = 1;
};
struct Square : Base {
  static int made;
  std::string name = "square";
  Side side = Side::right;
  int area(const int& scale, std::string by_value) const;
};
}  // namespace shapes

__attribute__((noinline)) void stop() { __asm__ volatile("" ::: "memory"); }

template <typename... Rest>
void pack(Rest... rest) {
  stop();
}

int shapes::Square::area(const int& scale, std::string by_value) const {
  std::string empty, longer(20, 'x'), zeros("a\0b", 3);
  std::string_view view = std::string_view(longer).substr(17);
  std::vector<int> numbers = {1, 2, 3}, none;
  std::vector<bool> bits = {true, false, true};
  std::vector<std::vector<std::string>> table = {{"a", "b"}, {}};
  std::array<short, 2> pair = {4, 5};
  std::unique_ptr<int> owner;
  const Square& self = *this;
  for (int number : numbers) pack(number, 2.5);
  return 0;
}

int main() { return shapes::Square().area(6, "copy"); }
