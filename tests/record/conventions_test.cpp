// Functions that do not take their arguments as System V would have their types.
#include "record/harness.hpp"

namespace cairn::testing {
namespace {

class OtherConventions : public Record {
 protected:
  void expect_of_both_recorders(const Lines& ended) const {
    for (const char* words : {"./p", "--calls ./p"}) {
      EXPECT_THAT(record(words).trace.ended, IsSupersetOf(ended)) << words;
    }
  }
};

TEST_F(OtherConventions, MicrosoftsAndUnprototypedFunctionsHaveTheirTrueValues) {
  const std::string source = R"(
    #define MS __attribute__((ms_abi, noinline))
    struct Two { long a, b; };
    MS int five(int a, int b, int c, int d, int e) { return a + b + c + d + e; }
    MS double mixed(double a, int b, float c) { return a + b + c; }
    MS long second(struct Two two) { return two.b; }
    MS struct Two made(void) { struct Two two = {1, 2}; return two; }
    MS struct Two twin(char c) { struct Two two = {c, c}; return two; }
    __attribute__((noinline)) int old(a, b) char a; float b; { return a + b; }
    __attribute__((noinline)) float modern(float b) { return b + 1; }
    __attribute__((noinline)) int last(int a, int b, int c, int d) { return b + c + d; }
    volatile int one = 1;
    int main(void) {
      struct Two two = {one, 7};
      return five(10 * one, 20, 30, 40, 50) + mixed(one / 2.0, 2, 1.5f) + second(two) + made().b +
             twin('A' * one).a + old('A' * one, 2.0) + modern(one) + last(one, 2, 3, 4) < 0;
    })";
  for (const char* compiler : {"cc", "clang"}) {
    for (const char* flags : {"-O0 -w -fPIC", "-O2 -w -fPIC -fsemantic-interposition"}) {
      SCOPED_TRACE(std::string(compiler) + ' ' + flags);
      build(source, flags, compiler);
      expect_of_both_recorders({"five(a=10, b=20, c=30, d=40, e=50) = 150",
                                "mixed(a=0.5, b=2, c=1.5) = 4.0", "second(two={a = 1, b = 7}) = 7",
                                "made() = {a = 1, b = 2}", "twin(c='A') = {a = 65, b = 65}",
                                "old(a='A', b=2.0) = 67", "modern(b=1.0) = 2.0",
                                "last(a=1, b=2, c=3, d=4) = 9"});
    }
  }
}

TEST_F(OtherConventions, OneThatCannotBeReadHasUnknownValues) {
  build(R"(
    __attribute__((swiftcall)) int odd(int a, int b) { return a + b; }
    int main(void) { return odd(1, 2) - 3; })",
        "", "clang");
  expect_of_both_recorders({"odd(a=?, b=?) = ?"});

  build(R"(
    struct Point { float x, y; };
    __attribute__((ms_abi)) struct Point theirs(void) { struct Point p = {1, 2}; return p; }
    struct Point ours(void) { struct Point p = {1, 2}; return p; }
    int main(void) { return theirs().x != ours().x; })");
  expect_of_both_recorders({"theirs() = ?", "ours() = {x = 1.0, y = 2.0}"});
}

}  // namespace
}  // namespace cairn::testing
