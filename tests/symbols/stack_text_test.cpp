#include "symbols/stack_text.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "support/workspace.hpp"

namespace cairn::symbols {
namespace {

using ::testing::HasSubstr;
using testing::lines_of;

std::string text_of(const std::vector<Frame>& frames, const StackStyle& style = {}) {
  Arena arena;
  Text text(arena);
  append_stack(text, frames, style, arena);
  return std::string(text.view());
}

// Each letter is a call site.
std::string text_of(std::string_view sites) {
  std::vector<Frame> frames;
  for (const char& site : sites) {
    frames.push_back({.address = static_cast<std::uint64_t>(site), .function = {&site, 1}});
  }
  return text_of(frames);
}

std::string repeated(const std::string& cycle, std::size_t count) {
  std::string sites;
  while (count-- > 0) sites += cycle;
  return sites;
}

// Undoes the folding, by doing what its notes say.
std::string unfolded(const std::string& text) {
  std::string sites;
  for (const std::string& line : lines_of(text)) {
    if (line.starts_with('#')) {
      EXPECT_EQ(std::stoul(line.substr(1)), sites.size());
      sites += line.back();
      continue;
    }
    const std::size_t first = std::stoul(line.substr(line.find('#') + 1));
    const std::size_t count = std::stoul(line.substr(line.find(' ', line.find("occur"))));
    sites += repeated(sites.substr(first), count - 1);
    EXPECT_EQ(std::stoul(line.substr(line.rfind('#') + 1)), sites.size() - 1);
  }
  return sites;
}

TEST(StackText, ShowsWhatIsKnownOfEachFrame) {
  const testing::Workspace workspace;
  workspace.write("a.c", "one\n\t  two();  \r\n");
  const std::string file = workspace.path("a.c");
  const std::string folder = workspace.path();
  const std::vector<Frame> frames = {
      {.address = 0x401000, .function = "f", .file = file, .line = 2, .column = 4, .inlined = true},
      {.address = 0x401000, .function = "g\x1b", .file = file, .line = 9},
      {.address = 0x7f0012, .file_address = 0x12, .module = "/lib/x.so"},
      {},
  };
  EXPECT_EQ(text_of(frames, {.source = true, .folder = folder}),
            "#0  0x401000  f [inlined] at a.c:2:4\n"
            "          2 | two();\n"
            "#1  0x401000  g\\x1b at a.c:9\n"
            "#2  0x7f0012  ?? in /lib/x.so+0x12\n"
            "#3  0x000000  ??\n");
}

TEST(StackText, FoldsCyclesWithinCycles) {
  EXPECT_EQ(text_of(repeated("aaaaab", 100) + 'm'),
            "#0    0x61  a\n"
            "      ... recursion: #0 occurs 5 times, through #4\n"
            "#5    0x62  b\n"
            "      ... recursion: #0 to #5 occur 100 times, through #599\n"
            "#600  0x6d  m\n");
}

TEST(StackText, FoldingLosesNothingAndFindsAnyPeriod) {
  std::mt19937 chance(1);
  const auto letters = [&](std::size_t count) {
    std::string sites;
    while (count-- > 0) sites += static_cast<char>('a' + chance() % 3);
    return sites;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string cycle = letters(1 + chance() % 40);
    const std::string sites = letters(chance() % 5) + repeated(cycle, 200) + letters(chance() % 5);
    const std::string text = text_of(sites);
    ASSERT_EQ(unfolded(text), sites);
    ASSERT_LT(lines_of(text).size(), 3 * cycle.size() + 15) << text;
  }
}

TEST(StackText, ShortensIrregularRecursionButShowsEveryCallSite) {
  std::mt19937 chance(1);
  std::string sites;
  while (sites.size() < 100'000) sites += static_cast<char>('a' + chance() % 3);
  const std::string text = text_of(sites + 'x' + sites + 'm');
  EXPECT_LT(lines_of(text).size(), 500);
  EXPECT_THAT(text, HasSubstr("through #99999\n#100000  0x78  x\n"));
  EXPECT_THAT(text, HasSubstr("#200001  0x6d  m\n"));
}

}  // namespace
}  // namespace cairn::symbols
