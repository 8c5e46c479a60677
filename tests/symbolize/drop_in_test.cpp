// The command under the names addr2line and llvm-symbolizer.

#include "symbolize/fixture.hpp"

namespace cairn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr const char* source = R"(int counter[4] = {1};
namespace store { static int hidden = 3; }
static inline __attribute__((always_inline)) int twice(int n) { volatile int copy = n; return copy * 2; }
int work(int index, char* text) {
  char buffer[40];
  buffer[index] = *text;
  return twice(index) + buffer[1] + store::hidden++;
}
int main(int count, char** words) { return work(count, *words); }
)";

class DropIn : public Symbolize {
 protected:
  void SetUp() override {
    write("p.cpp", source);
    output_of("clang++ -g p.cpp -o p && ln -s $CAIRN_BUILD/libexec/cairn ours");
  }

  std::string symbol(const std::string& name) const {
    return "0x" + lines_of(output_of("nm p | awk '/" + name + "/ { print $1 }'")).at(0);
  }

  // Each request is sent only when the last has had all `lines` of its reply.
  std::string converse(const std::string& tool, const std::string& requests, int lines) const {
    return output_of("coproc { " + tool + "; }\nwhile read -r request; do\n" +
                         "echo \"$request\" >&${COPROC[1]}\nfor line in $(seq " +
                         std::to_string(lines) +
                         "); do read -r -t 60 -u ${COPROC[0]}; echo \"$REPLY\"; done; done",
                     requests);
  }
};

TEST_F(DropIn, PrintsAsLlvmSymbolizerDoes) {
  const std::string addresses = instructions("p", "work") + "0x15\n";
  for (const std::string flags :
       {"", "--demangle --inlines --default-arch=x86_64", "-a -p", "--no-inlines -s",
        "--output-style=GNU -i -ap", "--functions=short --relativenames", "-f=none -p",
        "--inlining -demangle=false --output-style=JSON", "--verbose", "--adjust-vma=0x8",
        "--print-source-context-lines=3"}) {
    EXPECT_EQ(output_of("ours/llvm-symbolizer -e=p " + flags, addresses),
              output_of("llvm-symbolizer -e=p " + flags, addresses))
        << flags;
  }
  for (const std::string& words : {"'FRAME p " + symbol("work") + "' 'FRAME p 0x5'",
                                   "--output-style=JSON 'FRAME p " + symbol("work") + "'",
                                   "--output-style=JSON -e p 0x5 " + symbol("work"),
                                   "--output-style=JSON 'DATA p " + symbol("counter") + "'"}) {
    EXPECT_EQ(output_of("ours/llvm-symbolizer " + words), output_of("llvm-symbolizer " + words));
  }
}

TEST_F(DropIn, DataHasItsSizeAndDeclaration) {
  EXPECT_THAT(
      output_of("ours/llvm-symbolizer 'DATA p " + symbol("hidden") + "' 'DATA p 0x5'"),
      ContainsRegex("^store::hidden\n[0-9]+ 4\n/.*/p.cpp:2\n\n\\?\\?\n0 0\n\\?\\?:\\?\n\n$"));
}

TEST_F(DropIn, ABadRequestGetsTheUsualReplyAndTheNextOneWorks) {
  output_of("cp p 'a b'");
  std::string expected;
  for (int bad = 0; bad < 6; ++bad) expected += "??\n??:0:0\n\n";
  EXPECT_EQ(
      converse("ours/llvm-symbolizer -s",
               "absent 0x1\n\np\np 12zz\n\"p 0x1\np.cpp 0x1\nCODE \"a b\" " + symbol("work") + "\n",
               3),
      expected + "work(int, char*)\np.cpp:4:0\n\n");
  EXPECT_EQ(
      output_of("ours/llvm-symbolizer --output-style=JSON", "CODE absent 0x1\n"),
      R"({"Address":"0x1","Error":{"Message":"No such file or directory"},"ModuleName":"absent"})"
      "\n");
  for (const std::string call : {"llvm-symbolizer --bogus", "llvm-symbolizer -e absent 0x1",
                                 "addr2line --bogus", "addr2line -e absent 0x1"}) {
    EXPECT_EQ(run("ours/" + call).status, 1) << call;
  }
}

TEST_F(DropIn, GivesTheSentinelsThatCallersWaitFor) {
  EXPECT_EQ(converse("ours/addr2line -e p -i -f", ",\n", 2), "??\n??:0\n");
  EXPECT_EQ(converse("ours/addr2line -aif -e p", "ffffffffffffffff\n", 3),
            "0xffffffffffffffff\n??\n??:0\n");
  EXPECT_EQ(converse("ours/addr2line -C -i -fe p", "0xffffffffffffffff\n", 2), "??\n??:0\n");
}

TEST_F(DropIn, TakesTargetPrefixesAbbreviationsAndFilesOfOptions) {
  write("options", "--func \"--exe=p\"\n");
  const std::string words = " @options --demangle=gnu-v3 --base " + symbol("work");
  EXPECT_EQ(output_of("ln -s ours/addr2line aarch64-linux-gnu-addr2line && "
                      "./aarch64-linux-gnu-addr2line" +
                      words),
            "work(int, char*)\np.cpp:4\n");
}

TEST_F(DropIn, ClosingFilesToSaveMemoryChangesNoAnswer) {
  std::string requests;
  const std::string address = symbol("work");
  for (int round = 0; round < 14; ++round)
    requests += std::to_string(round % 6) + ' ' + address + '\n';
  output_of("for name in 0 1 2 3 4 5; do cp p $name; done");
  EXPECT_EQ(converse("ours/llvm-symbolizer --cache-size=0", requests, 3),
            output_of("llvm-symbolizer", requests));
}

TEST_F(DropIn, FindsAFileByItsBuildId) {
  EXPECT_EQ(output_of("clang++ -g -Wl,--build-id=0xabcdef01 p.cpp -o p && "
                      "install -D p debug/.build-id/ab/cdef01.debug && ours/llvm-symbolizer -s "
                      "--debug-file-directory=debug 'BUILDID:abcdef01 main'"),
            "main\np.cpp:9:0\n\n");
}

TEST_F(DropIn, ServesAddressSanitizerInBothItsModes) {
  output_of("clang++ -g -fsanitize=address p.cpp -o p");
  for (const std::string tool : {"llvm-symbolizer", "addr2line"}) {
    // clang 14's runtime cannot cope with the most random layouts of newer kernels.
    const Outcome report =
        run("ASAN_SYMBOLIZER_PATH=$PWD/ours/" + tool + " setarch -R ./p $(seq 40)");
    EXPECT_THAT(report.err,
                ContainsRegex("#0 0x[0-9a-f]+ in work\\(int, char\\*\\) /[^\n]*p.cpp:6"));
    EXPECT_THAT(report.err, ContainsRegex("#1 0x[0-9a-f]+ in main /[^\n]*p.cpp:9"));
    EXPECT_THAT(report.err, ::testing::Not(HasSubstr("WARNING")));
  }
}

}  // namespace
}  // namespace cairn::testing
