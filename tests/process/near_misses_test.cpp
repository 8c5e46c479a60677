#include "process/near_misses.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cairn::process {
namespace {

using ::testing::ElementsAre;
using Names = std::vector<std::string_view>;

Names nearest(std::string_view wanted, const Names& program, const Names& library = {}) {
  NearMisses misses(wanted, ':');
  misses.consider(program);
  misses.consider(library);
  return misses.best();
}

TEST(NearMisses, ForgiveTheUsualSlips) {
  const Names names = {"main", "factorial", "geometry::Circle::area", "sort<std::less<int> >"};
  for (const char* slip : {"factoral", "factorail", "Factorial", "factorials", "factor"}) {
    EXPECT_THAT(nearest(slip, names), ElementsAre("factorial")) << slip;
  }
  EXPECT_THAT(nearest("Square::area(std::size_t)", names), ElementsAre("geometry::Circle::area"));
  EXPECT_THAT(nearest("srot", names), ElementsAre("sort<std::less<int> >"));
  EXPECT_THAT(nearest("unrelated", names), ElementsAre());
}

TEST(NearMisses, PreferTheProgramAndNameEachOnce) {
  EXPECT_THAT(nearest("rad", {"red", "red"}, {"rand", "red"}), ElementsAre("red", "rand"));
}

}  // namespace
}  // namespace cairn::process
