// Numbers as Java 17 reads, prints and draws them. RARS hands all three jobs to Java, so its
// programs' expected output holds Java's habits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cairn::riscv {

// None of these allows space round the number.
std::optional<std::int32_t> parse_java_int(std::string_view text, int base = 10);
std::optional<float> parse_java_float(std::string_view text);
std::optional<double> parse_java_double(std::string_view text);

// "1.0", "1.0E7", "NaN".
std::string java_text(float value);
std::string java_text(double value);

// java.util.Random, whose documentation fixes the algorithm.
class JavaRandom {
 public:
  explicit JavaRandom(std::int64_t seed);

  std::int32_t next_int() { return next(32); }
  std::int32_t next_int(std::int32_t bound);  // It must be positive.
  float next_float();
  double next_double();

 private:
  std::int32_t next(unsigned bits);

  std::uint64_t state_;
};

}  // namespace cairn::riscv
