// `cairn stack --locals`, on programs whose values are in their source, and against gdb.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <map>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

// By the variable's name, or for gdb's sake by "function|name".
using Shown = std::map<std::string, std::string>;

class Locals : public ::testing::TestWithParam<std::string> {
 protected:
  void compile(const std::string& source, const std::string& flags = "") const {
    folder.output_of(GetParam() + ' ' + flags +
                     R"( -o program "$CAIRN_SOURCE/tests/locals/programs/)" + source + '"');
  }

  Shown shown(const std::string& place = "stop", const char* field = "value") const {
    const auto json = nlohmann::json::parse(
        folder.output_of("cairn stack --locals --json --at " + place + " ./program"));
    Shown all;
    for (const nlohmann::json& frame : json["threads"][0]["frames"]) {
      for (const nlohmann::json& local : frame.value("locals", nlohmann::json::array())) {
        const std::string name = local["name"];
        EXPECT_TRUE(
            all.emplace(frame["function"].get<std::string>() + '|' + name, local[field]).second ||
            name == "rest");
        all[name] = local[field];
      }
    }
    return all;
  }

  Workspace folder;
};

TEST_P(Locals, ShowsEachKindOfCValueAsSourceWouldWriteIt) {
  compile("kinds.c");
  EXPECT_THAT(
      shown(),
      IsSupersetOf(Shown{
          {"rows", "99"},
          {"by_value", "{x = 8, y = 9}"},
          {"real", "1e+100"},
          {"calls", "7"},
          {"negative", "-5000000000"},
          {"byte", "65"},
          {"letter", "'a'"},
          {"newline", R"('\n')"},
          {"truth", "true"},
          {"huge", "-1267650600228229401496703205376"},
          {"tenth", "0.1"},
          {"third", "0.25"},
          {"quad", "1.5"},
          {"wave", "1.5 - 2.0i"},
          {"colour", "BLUE"},
          {"unnamed", "9"},
          {"access", "READ | RUN"},
          {"text", R"("say \"hi\"\n\033é")"},
          {"nothing", "NULL"},
          {"wild", "0x8"},
          {"wide", R"(L"wïde")"},
          {"buffer", R"("abc")"},
          {"data", R"({'\0', '\001', '\002'})"},
          {"grid", "{{1, 2}, {3, 4}}"},
          {"flags", "{low = 5, negative = -3, on = true, wide = 549755813888, how = WRITE}"},
          {"number", "{whole = 258, bytes = {2, 1, 0, 0}}"},
          {"nested",
           R"({corners = {{x = 1, y = 2}, {x = 3, y = 4}}, inner = 5, label = "label", next = NULL})"},
          {"vector", "{1.0, 2.0, 3.0, 4.5}"},
          {"varying", "{{0, 1, 2}, {3, 4, 5}}"},
          {"inner", "1"},
          {"later", "<not set yet>"}}));
  EXPECT_THAT(shown("stop", "type"), IsSupersetOf(Shown{{"callback", "int (*)(int, char **)"},
                                                        {"varying", "int [2][3]"},
                                                        {"text", "const char *"},
                                                        {"by_value", "struct point"},
                                                        {"negative", "long"}}));
}

TEST_P(Locals, KnowsWhatSurvivesOptimisationAndAgreesWithGdb) {
  compile("optimised.c", "-O2");
  const Shown ours = shown();
  EXPECT_THAT(ours, IsSupersetOf(Shown{{"real", "22.5"},
                                       {"small", "0.25"},
                                       {"constant", "-42"},
                                       {"kept", "11"},
                                       {"array", "{11, 12, 13}"},
                                       {"only_at_entry", "1234"}}));
  EXPECT_THAT(shown("middle").at("pieces"), HasSubstr("second = 13}"));
  EXPECT_EQ(shown("leaf").at("live"), "11");

  int compared = 0;
  for (
      const std::string& line : lines_of(folder.output_of(
          R"(gdb -nx -batch -ex 'break stop' -ex run -x "$CAIRN_SOURCE/tests/locals/gdb_locals.py" program)"))) {
    if (!line.starts_with("local|")) continue;
    const std::size_t last = line.rfind('|');
    EXPECT_THAT(ours, Contains(Shown::value_type(line.substr(6, last - 6), line.substr(last + 1))));
    ++compared;
  }
  EXPECT_GE(compared, 2);
}

INSTANTIATE_TEST_SUITE_P(C, Locals,
                         ::testing::Values("gcc -gdwarf-5", "gcc -gdwarf-4", "gcc -g -gsplit-dwarf",
                                           "gcc -gdwarf-4 -gsplit-dwarf", "clang -gdwarf-5",
                                           "clang -gdwarf-4"));

class CppLocals : public Locals {};

TEST_P(CppLocals, ShowsClassesReferencesStringsAndVectors) {
  compile("classes.cpp", "-std=c++17 -g");
  EXPECT_THAT(shown(), IsSupersetOf(Shown{{"scale", "6"},
                                          {"empty", R"("")"},
                                          {"longer", R"("xxxxxxxxxxxxxxxxxxxx")"},
                                          {"zeros", R"("a\0b")"},
                                          {"view", R"("xxx")"},
                                          {"numbers", "{1, 2, 3}"},
                                          {"none", "{}"},
                                          {"bits", "{true, false, true}"},
                                          {"table", R"({{"a", "b"}, {}})"},
                                          {"pair", "{4, 5}"},
                                          {"owner", "NULL"},
                                          {"self", R"({id = 1, name = "square", side = right})"},
                                          {"number", "1"}}));
}

INSTANTIATE_TEST_SUITE_P(Cpp, CppLocals, ::testing::Values("g++", "clang++"));

TEST(LocalsText, ShowsEachRoundOfAShortRecursionAndBothEndsOfAnEndlessOne) {
  const Workspace folder;
  folder.write(
      "deep.c",
      "int down(int n) {\n  int next = n - 1;\n  return n == 0 ? *(int*)0 : down(next);\n}\n"
      "int main(int count, char** words) {\n  int start = count > 1 ? -1 : 6;\n  return "
      "down(start);\n}\n");
  EXPECT_THAT(folder.run("cairn stack --locals deep.c").out,
              AllOf(HasSubstr(" n = 0\n"), HasSubstr(" n = 3\n"), HasSubstr(" n = 6\n"),
                    Not(HasSubstr("recursion"))));
  EXPECT_THAT(folder.run("ulimit -s 8192; cairn stack --locals deep.c -- endless").out,
              AllOf(HasSubstr("recursion"), HasSubstr(" start = -1\n")));
  EXPECT_THAT(folder.run("cairn stack --locals --at deep.c:2 deep.c").out,
              HasSubstr(" next = <not set yet>\n"));
}

TEST(LocalsText, FindsAClassThatAnotherUnitDefines) {
  const Workspace folder;
  folder.write("shape.hpp", "struct Shape { virtual void draw(); int sides = 3; };\n");
  folder.write("shape.cpp", "#include \"shape.hpp\"\nvoid Shape::draw() {}\n");
  folder.write("main.cpp",
               "#include \"shape.hpp\"\nint main() {\n  Shape shape;\n  shape.draw();\n}\n");
  EXPECT_THAT(folder.output_of("cairn stack --locals --at draw main.cpp shape.cpp"),
              HasSubstr(" shape = {sides = 3}\n"));
}

}  // namespace
}  // namespace cairn::testing
