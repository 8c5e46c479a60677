// Runs the programs in cases/. Each begins at a line "== NAME", and its comments say what is right:
//
//   # breaks RULE [REGISTER] [xCOUNT]   a finding at this line; a COUNT of * is any
//   # damage                            the line that the first finding blames
//   # ends with N                       the exit status
//
// There may be no other finding. Every program runs both at full speed and a step at a time.
#include <gmock/gmock.h>

#include "base/failure.hpp"
#include "check/checker.hpp"
#include "riscv/load.hpp"
#include "riscv/observer.hpp"
#include "riscv/rars_calls.hpp"
#include "support/workspace.hpp"

namespace cairn::riscv {
namespace {

struct Case {
  std::string name;
  std::string source;
};

void PrintTo(const Case& it, std::ostream* out) { *out << it.name; }

std::vector<Case> cases_in(const std::string& file) {
  std::vector<Case> cases;
  const testing::Workspace workspace;
  for (const std::string& line : testing::lines_of(workspace.read(CHECK_CASES + file))) {
    if (line.starts_with("== ")) {
      cases.push_back({line.substr(3), ""});
    } else {
      cases.back().source += line + '\n';
    }
  }
  return cases;
}

class Bystander final : public Observer {
  void begin_step(std::uint64_t /*address*/, const Instruction& /*instruction*/) override {}
  void wrote_register(unsigned /*number*/) override {}
  void wrote_memory(std::uint64_t /*address*/, std::uint64_t /*size*/) override {}
  void read_memory(std::uint64_t /*address*/, std::uint64_t /*size*/) override {}
  void entered(const OpenCall& /*call*/) override {}
  void left(bool /*by_returning*/) override {}
  void jumped(std::uint64_t /*target*/) override {}
  void explained(std::string_view /*text*/) override {}
  void printed(unsigned /*descriptor*/, Bytes /*bytes*/) override {}
};

// For each line with the marker: its number, and the words after the marker.
std::vector<std::string> marked(const std::string& source, std::string_view marker) {
  std::vector<std::string> found;
  unsigned number = 0;
  for (const std::string& line : testing::lines_of(source)) {
    ++number;
    const std::size_t at = line.find(marker);
    if (at != std::string::npos)
      found.push_back(concatenate(number, line.substr(at + marker.size())));
  }
  return found;
}

std::string as_marked(const check::Finding& finding, bool any_count) {
  std::string text = concatenate(finding.place.line, ' ', check::info_of(finding.rule).name);
  if (!finding.register_name.empty()) text += concatenate(' ', finding.register_name);
  if (any_count) return text + " x*";
  return finding.count == 1 ? text : concatenate(text, " x", finding.count);
}

void expect_as_marked(const std::string& source, Observer* observer) {
  const Assembly assembly = assemble_text(source);
  ASSERT_FALSE(assembly.failed()) << text_of(assembly.diagnostics.front(), false);
  const Sandbox sandbox({}, {});
  RarsCalls calls(assembly.image, sandbox);
  Machine machine(assembly.image, calls, {.max_steps = 100'000});
  check::RuleSet rules = check::RuleSet::all();
  if (marked(source, "# breaks alignment").empty()) rules = rules.without(check::Rule::alignment);
  check::Checker checker(convention_of(assembly.image), rules);
  const Ending ending = machine.run(&checker, observer);

  std::vector<std::string> found;
  std::string messages;
  for (const check::Finding& finding : checker.findings()) {
    found.push_back(as_marked(finding, !marked(source, " x*").empty()));
    messages += finding.message + '\n';
  }
  ASSERT_THAT(found, ::testing::UnorderedElementsAreArray(marked(source, "# breaks"))) << messages;
  for (const std::string& line : marked(source, "# damage")) {
    EXPECT_EQ(std::to_string(checker.findings().front().damage.line), line) << messages;
  }
  for (const std::string& line : marked(source, "# ends with")) {
    EXPECT_THAT(ending.stop, ::testing::AnyOf(Stop::exit, Stop::returned)) << ending.fault.message;
    EXPECT_THAT(line, ::testing::EndsWith(concatenate(' ', ending.status)));
  }
}

class Program : public ::testing::TestWithParam<Case> {};

TEST_P(Program, IsJudgedAsMarked) {
  expect_as_marked(GetParam().source, nullptr);
  SCOPED_TRACE("a step at a time");
  Bystander bystander;
  expect_as_marked(GetParam().source, &bystander);
}

INSTANTIATE_TEST_SUITE_P(Legal, Program, ::testing::ValuesIn(cases_in("legal.txt")),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Broken, Program, ::testing::ValuesIn(cases_in("broken.txt")),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace cairn::riscv
