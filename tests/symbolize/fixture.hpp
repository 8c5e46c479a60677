// Builds a program, and asks Cairn and LLVM about every instruction in it.
#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <vector>

#include "support/workspace.hpp"

namespace cairn::testing {

class Symbolize : public ::testing::Test, public Workspace {
 protected:
  // One a line, of the functions whose symbols match `pattern`. Padding is left out.
  std::string instructions(const std::string& program, const std::string& pattern = ".") const {
    return output_of("llvm-objdump -d --no-show-raw-insn " + program + " | awk '/^[0-9a-f]+ </ { " +
                     "wanted = $2 ~ /" + pattern +
                     "/ && $2 !~ /plt/ } wanted && !/nop|int3/ && /^ *[0-9a-f]+:/ " +
                     R"({ sub(":", "", $1); print "0x" $1 }')");
  }

  std::string address_of(const std::string& program, const std::string& symbol) const {
    return lines_of(instructions(program, "<" + symbol + ">")).at(0);
  }

  // For each address, "name file:line:column" of each frame. The outermost name is left out, as
  // it may be any alias.
  std::vector<std::string> cairn_answers(const std::string& program,
                                         const std::string& addresses) const {
    return answers(output_of("cairn symbolize --json -e " + program, addresses),
                   {"frames", "function", "file", "line", "column"});
  }

  std::vector<std::string> llvm_answers(const std::string& program,
                                        const std::string& addresses) const {
    return answers(
        output_of("llvm-symbolizer --no-demangle --output-style=JSON --obj=" + program, addresses),
        {"Symbol", "FunctionName", "FileName", "Line", "Column"});
  }

 private:
  struct Keys {
    const char* frames;
    const char* name;
    const char* file;
    const char* line;
    const char* column;
  };

  static std::vector<std::string> answers(const std::string& output, const Keys& keys) {
    std::vector<std::string> described;
    for (const std::string& line : lines_of(output)) {
      const nlohmann::json frames = nlohmann::json::parse(line).at(keys.frames);
      std::string& text = described.emplace_back();
      for (const nlohmann::json& frame : frames) {
        if (&frame != &frames.back()) text += frame.at(keys.name).get<std::string>();
        if (frame.at(keys.line) == 0) continue;
        const std::filesystem::path file = frame.at(keys.file).get<std::string>();
        text += " " + file.lexically_normal().string() + ":" + frame.at(keys.line).dump() + ":" +
                frame.at(keys.column).dump() + "\n";
      }
    }
    return described;
  }
};

inline constexpr const char* shapes_header = R"(
extern volatile int sink;
namespace shapes {
template <typename T> struct Box {
  T side;
  __attribute__((always_inline)) T area() const { sink = 1; return side * side; }
};
__attribute__((always_inline)) inline int twice(int n) {
  if (__builtin_expect(sink == 9, 0)) __builtin_trap();
  return Box<int>{n}.area() + Box<int>{n + sink}.area();
}
}
)";

inline constexpr const char* shapes_main = R"(
#include "parts/shapes.hpp"
volatile int sink;
int other(int);
static __attribute__((noinline)) int local(int n) {
  auto step = [n](int k) __attribute__((noinline)) { return shapes::twice(n + k); };
  int total = 0;
  for (int k = 0; k < n; ++k) { int part = step(k); total += part + shapes::twice(part); }
  return total;
}
extern "C" void _start() { sink = local(sink) + other(sink); }
)";

// Two units that share inline functions.
class Shapes : public Symbolize {
 protected:
  void SetUp() override {
    write("parts/shapes.hpp", shapes_header);
    write("main.cpp", shapes_main);
    write("other.cpp",
          "#include \"parts/shapes.hpp\"\nint other(int n) { return shapes::twice(n); }");
  }

  void build(const std::string& compiler, const std::string& program) const {
    output_of(compiler + " -fno-exceptions -nostdlib -static main.cpp other.cpp -o " + program);
  }
};

}  // namespace cairn::testing
