// Arguments and results of every kind.
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

enum Colour { red, green };
struct Point {
  int x, y;
};
struct Mixed {
  double weight;
  const char* name;
};
struct Large {
  long cells[4];
  std::string_view label;
};

Point flip(Point point) { return {point.y, point.x}; }
Mixed heavier(Mixed mixed, float more) { return {mixed.weight + more, mixed.name}; }
Large bump(Large large) {
  ++large.cells[3];
  return large;
}
long double halve(long double value) { return value / 2; }
__int128 square(__int128 value) { return value * value; }
Colour other(Colour colour, bool really, char mark) { return really ? Colour(1 - colour) : colour; }
int& first(Point& point, const int& unused) { return point.x; }
std::string greet(std::string name, const std::string& end) { return "hello " + name + end; }
int total(const std::vector<int>& numbers) { return numbers[0] + numbers[1] + numbers[2]; }
const char* ninth(int a, int b, int c, int d, int e, int f, short g, double h, const char* i) {
  return i;
}

int main() {
  Point point = flip({1, -2});
  first(point, 5) = 3;
  std::printf("%g %s\n", heavier({1.5, "lead"}, 0.25f).weight,
              ninth(1, 2, 3, 4, 5, 6, -7, 8.5, "nine"));
  std::printf("%ld %Lg\n", bump({{1, 2, 3, 4}, "large"}).cells[3], halve(5));
  std::printf("%d %d\n", int(square(__int128(1) << 40) >> 78), other(red, true, 'x'));
  std::puts(greet("a name too long to be kept inline", "!").c_str());
  return total({1, 2, 3}) - 6;
}
