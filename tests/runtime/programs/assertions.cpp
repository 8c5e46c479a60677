// With no argument, makes many assertions that hold. With a number, makes that one of those that
// fail.
#include <cairn/assert.hpp>

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

enum class Colour : char { red = 1, green };

struct Point {
  int x;
  unsigned flag : 1;
  bool operator==(const Point& other) const { return x == other.x; }
  friend std::ostream& operator<<(std::ostream& stream, const Point& point) {
    return stream << "Point " << point.x;
  }
};

struct Opaque {
  bool operator<(const Opaque& /*other*/) const { return false; }
};

constexpr int half(int number) {
  CAIRN_ASSERT(number % 2 == 0);
  return number / 2;
}
static_assert(half(4) == 2);

int calls = 0;
int next() { return ++calls; }

void hold() {
  const int* none = nullptr;
  const std::vector<int> three(3);
  Point point{1, 1};
  CAIRN_ASSERT(next() < next() + 5, std::to_string(next()));
  CAIRN_ASSERT(calls == 2 || next() == 0);
  CAIRN_ASSERT(none == nullptr || *none == 0);
  CAIRN_ASSERT(none == NULL && calls == 2);
  CAIRN_ASSERT(none == 0);
  CAIRN_ASSERT(!none ? true : *none);
  CAIRN_ASSERT(three.size() == 3);
  CAIRN_ASSERT(calls * 2 == 4 - 0 * calls);
  CAIRN_ASSERT(calls & 2);
  CAIRN_ASSERT(point.flag == point.flag);
  CAIRN_ASSERT(std::make_unique<int>(1));
  CAIRN_ASSERT(std::optional(1) == std::optional(1));
  CAIRN_ASSERT(std::string("a") + "b" == "ab");
  CAIRN_ASSERT((std::is_same_v<int, int>));
#if __cplusplus >= 202002L
  CAIRN_ASSERT((calls <=> 3) < 0);
#endif
}

int main(int count, char** words) {
  const int size = 7;
  const char* word = "word";
  const char* wild = reinterpret_cast<const char*>(16);
  const std::map<int, std::string> names = {{1, "one"}};
  switch (count > 1 ? std::atoi(words[1]) : 0) {
    case 0: hold(); break;
    case 1: CAIRN_ASSERT(size <= 1'000 / 250, "too, big"); break;  // at first
    case 2: CAIRN_ASSERT(next() + 10 == -next() * 0); break;
    case 3: CAIRN_ASSERT(std::string("a,\n\x1b") == word); break;
    case 4: CAIRN_ASSERT(0.1 + 0.2 == 0.3, std::string(word) + "s"); break;
    case 5: CAIRN_ASSERT(Colour::red == Colour::green); break;
    case 6: CAIRN_ASSERT((Point{1, 0}) == (Point{2, 0})); break;
    case 7: CAIRN_ASSERT(names == decltype(names)()); break;
    case 8: CAIRN_ASSERT(wild == NULL); break;
    case 9: CAIRN_ASSERT(Opaque() < Opaque()); break;
    case 10: CAIRN_ASSERT(*word == ',' && size > 0); break;
    case 11: CAIRN_ASSERT(std::optional<char>() == 'x'); break;
  }
}
