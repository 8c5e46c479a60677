// On generated programs, every known register and stack byte is what gdb sees at that step. gdb
// really steps, so this also holds the recorder's emulation to the processor.
#include <cstdlib>
#include <random>
#include <sstream>

#include "record/harness.hpp"

namespace cairn::testing {
namespace {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string program() {
    std::string text = "long g[4] = {1, -2, 3, -4};\nlong f0(long a, int b) { return a ^ b; }\n";
    for (function_ = 1; function_ <= 3; ++function_) {
      text +=
          "__attribute__((noinline)) long f" + std::to_string(function_) + "(long a, int b) {\n" +
          "signed char c = a; unsigned short s = b; unsigned u = a * 2654435761; double d = b;\n" +
          "unsigned char e = ~b; int v[4] = {b, 2, a, 4}; char t[24]; float f = a;\n";
      for (int count = 0; count < 12; ++count) text += statement();
      text += "return a + b + c + s + u + e + v[b & 3] + (d > 9);\n}\n";
    }
    return text + "int main(void) { return f3(" + number() + ", 77) == 42; }\n";
  }

 private:
  std::string pick(std::initializer_list<std::string> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::string number() { return std::to_string(random_() >> random_() % 32); }
  std::string variable() { return pick({"a", "b", "c", "s", "u", "e", "v[u & 3]", "g[s & 3]"}); }

  std::string expression(int depth) {
    if (depth == 0) return random_() % 4 == 0 ? number() : variable();
    const std::string left = expression(depth - 1);
    const std::string right = expression(depth - 1);
    return '(' +
           pick({left + pick({" + ", " - ", " * ", " & ", " | ", " ^ "}) + right,
                 left + pick({" + ", " - ", " * "}) + right,
                 left + pick({" < ", " <= ", " == ", " != ", " > ", " >= "}) + right,
                 left + pick({" << ", " >> "}) + pick({"1", "5", "(e & 15)"}),
                 left + pick({" / ", " % "}) + pick({"7", "(e + 1)"}), pick({"-", "~", "!"}) + left,
                 left + " < " + variable() + " ? " + right + " : " + variable(),
                 "(long)((__int128)" + left + " * " + right + " - a >> 9)"}) +
           ')';
  }

  std::string statement() {
    const std::string assignment =
        variable() + pick({" = ", " += ", " ^= "}) + expression(2) + ";\n";
    return pick(
        {assignment, assignment, "if " + expression(1) + ' ' + assignment,
         "for (int i = 0; i < 2; i++) " + assignment, variable() + pick({"++;\n", "--;\n"}),
         pick({"d", "f"}) + pick({" += ", " -= ", " *= ", " /= "}) + pick({"d", "f", "-0.3"}) +
             " * " + expression(1) + ";\n",
         "if (f < 1e9f && f > -1e9f && d != f) " + variable() + " = (long)f + (int)(f / 3.0);\n",
         "a += f" + std::to_string(function_ - 1) + '(' + expression(1) + ", b);\n",
         "snprintf(t, sizeof t, \"%ld\", a); b += t[0] + strlen(t);\n"});
  }

  std::mt19937 random_;
  int function_ = 0;
};

std::string hex_of(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return text;
}

// Returns how many values it compared.
std::size_t compare(const std::string& line, const Replay& now, const trace::Instruction& next) {
  std::istringstream words(line.substr(5));
  std::uint64_t pc = 0;
  std::uint64_t low = 0;
  std::string stack;
  words >> std::hex >> pc >> low >> stack;
  EXPECT_EQ(next.address, pc);
  for (const auto& [name, value] : now.registers) {
    EXPECT_THAT(line, HasSubstr(' ' + name + '=' + hex_of(value)));
  }
  std::string told = stack;
  std::size_t count = now.registers.size();
  for (auto known = now.memory.lower_bound(low);
       known != now.memory.end() && known->first - low < stack.size() / 2; ++known, ++count) {
    told.replace(2 * (known->first - low), 2,
                 hex_of(std::string(1, static_cast<char>(known->second))));
  }
  EXPECT_EQ(told, stack);
  return count;
}

// CAIRN_SEEDS='0 100' makes it a sweep, from the first seed up to the second.
TEST_F(Record, KnownRegistersAndStackBytesAreThoseThatGdbSees) {
  const char* wanted = std::getenv("CAIRN_SEEDS");
  unsigned seed = 0;
  unsigned end = 0;
  std::istringstream(wanted != nullptr ? wanted : "0 4") >> seed >> end;
  for (; seed < end; ++seed) {
    // A canary differs from run to run.
    build(Generator(seed).program(),
          std::string("-fwrapv -fno-stack-protector ") + std::array{"-O0", "-O2", "-Os"}[seed % 3],
          seed % 2 == 0 ? "cc" : "clang");
    // The same path and an empty environment put the stack at the same address.
    output_of("env -i $(command -v cairn) trace -o t.cairn $(pwd -P)/p");
    Lines lines = lines_of(
        output_of("gdb -nx -batch -iex 'set debug-file-directory' -ex 'set startup-with-shell off' "
                  "-ex 'unset environment' -ex 'tbreak *main' -ex run "
                  "-x $CAIRN_SOURCE/tests/record/gdb_steps.py $(pwd -P)/p"));
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("step "); });

    std::size_t compared = 0;
    const Replay trace = replay([&](Replay& now, const trace::Instruction& next) {
      if (HasFailure() || now.steps >= lines.size()) return;
      SCOPED_TRACE("seed " + std::to_string(seed) + ", before " + next.text);
      compared += compare(lines[now.steps], now, next);
    });
    ASSERT_FALSE(HasFailure());
    ASSERT_EQ(trace.steps, lines.size());
    ASSERT_GT(compared, 15 * lines.size());
    if (wanted != nullptr)
      std::printf("seed %u: %zu steps, %zu values\n", seed, lines.size(), compared);
  }
}

}  // namespace
}  // namespace cairn::testing
