// Files that earlier versions wrote. They are never recorded again: a new format adds its own.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/call_tree.hpp"
#include "report/event_lines.hpp"
#include "report/steps.hpp"
#include "support/workspace.hpp"
#include "trace/format.hpp"
#include "trace/reader.hpp"
#include "view/memory_file.hpp"

namespace cairn::trace {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

template <typename View>
std::string view_of(std::uint32_t version, const std::string& kind, View view) {
  const std::string name = std::to_string(version) + '-' + kind + ".cairn";
  const cairn::testing::MemoryFile file(
      cairn::testing::Workspace().output_of("cat \"$CAIRN_SOURCE\"/tests/view/traces/" + name));
  Reader reader(file.get(), name);
  return cairn::testing::printed_by([&](report::Destination& output) { view(reader, output); });
}

// What traces/sample.c does.
void expect_calls(const std::string& tree) {
  for (const char* line : {R"(scale(factor=0.5, unit="cd") = 50.0)", "give_up left without",
                           "main = 3", "Thread 2\nwork(", "sum(list=NULL) = 0", "sum = 2",
                           "sum = 42", R"(printf("%d\n", 42) = 3)"}) {
    EXPECT_THAT(tree, HasSubstr(line));
  }
}

void print_tree(Reader& reader, report::Destination& output) { report::print_tree(reader, output); }

void print_steps(Reader& reader, report::Destination& output) {
  report::print_steps(reader, output, true);
}

TEST(Versions, StepsOfEachStillOpen) {
  for (std::uint32_t version = 1; version <= format::version; ++version) {
    expect_calls(view_of(version, "steps", print_tree));
    const std::string steps = view_of(version, "steps", print_steps);
    EXPECT_THAT(steps, ContainsRegex("local first +\\{value = 40, next = 0x"));
    EXPECT_THAT(steps, HasSubstr("(back to sample.c:14)"));
    EXPECT_THAT(view_of(version, "steps", report::print_event_lines),
                HasSubstr(R"("descriptor":1,"text":"42\n")"));
  }
}

TEST(Versions, CallsOfEachStillOpen) {
  for (std::uint32_t version = 1; version <= format::version; ++version) {
    const std::string tree = view_of(version, "calls", print_tree);
    expect_calls(tree);
    EXPECT_THAT(tree, ContainsRegex("main = 3  \\[[0-9.]+ [um]s\\]"));
    EXPECT_THAT(view_of(version, "calls", report::print_event_lines),
                HasSubstr(R"({"event":"end","cause":"exit","status":3,)"));
  }
}

}  // namespace
}  // namespace cairn::trace
