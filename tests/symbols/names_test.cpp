#include <gtest/gtest.h>

#include "symbols/demangle.hpp"
#include "symbols/name_pattern.hpp"

namespace cairn::symbols {
namespace {

TEST(Demangle, LeavesOtherNamesAlone) {
  Arena arena;
  Text text(arena);
  EXPECT_FALSE(append_demangled(text, "f"));
  EXPECT_FALSE(append_demangled(text, "_ZN3broken"));
  EXPECT_TRUE(append_demangled(text, "_ZNK8geometry6Circle4areaEi"));
  EXPECT_EQ(text.view(), "geometry::Circle::area(int) const");
}

TEST(Demangle, FindsTheFunctionInASignature) {
  const std::pair<const char*, const char*> cases[] = {
      {"main", "main"},
      {"a::f(int (*)(char)) const &", "a::f"},
      {"f(int) [clone .cold]", "f"},
      {"(anonymous namespace)::f()", "(anonymous namespace)::f"},
      {"(anonymous namespace)::f", "(anonymous namespace)::f"},
      {"unsigned long max<unsigned long>(unsigned long)", "max<unsigned long>"},
      {"std::pair<int, int> (anonymous namespace)::f<1>()", "(anonymous namespace)::f<1>"},
      {"A::operator()(int)", "A::operator()"},
      {"A::operator()", "A::operator()"},
      {"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
      {"A::operator unsigned int() const", "A::operator unsigned int"},
      {"A::operator->()", "A::operator->"},
      {"operator new(unsigned long)", "operator new"},
      {"f(int)::{lambda(int)#1}::operator()(int) const", "f(int)::{lambda(int)#1}::operator()"},
      {"auto A::f() const::{lambda(auto:1)#1}::operator()<int>(int) const",
       "A::f() const::{lambda(auto:1)#1}::operator()<int>"},
      {"decltype (({parm#1})<(1)) less<int>(int)", "less<int>"},
      {"void (*pick<int>(int))(char)", "pick<int>"},
  };
  for (const auto& [signature, function] : cases) {
    EXPECT_EQ(split_signature(signature).function, function);
  }
}

bool matches(std::string_view typed, std::string_view signature) {
  Arena arena;
  return NamePattern(typed, arena).matches("_Z1fv", signature);
}

TEST(NamePattern, LetsPeopleLeaveThingsOut) {
  const char* signature = "int geo::Box<long>::area[abi:cxx11]<int>(char const*, int) const";
  for (const char* typed : {"area", "Box::area", "::geo::Box::area", "Box<long>::area<int>",
                            "area(const char *,int)", "_Z1fv"}) {
    EXPECT_TRUE(matches(typed, signature)) << typed;
  }
  for (const char* typed : {"rea", "ox::area", "::area", "Box", "area<char>", "area(int)"}) {
    EXPECT_FALSE(matches(typed, signature)) << typed;
  }
  EXPECT_TRUE(matches("operator<<", "A& operator<< <int>(A&, int)"));
  EXPECT_FALSE(matches("operator<", "operator<<(A&, int)"));
  EXPECT_TRUE(matches("f(void)", "f()"));
}

}  // namespace
}  // namespace cairn::symbols
