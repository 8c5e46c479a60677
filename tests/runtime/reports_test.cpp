// Crashes, exceptions and assertions: what a dying program says, and how it dies.
#include <csignal>
#include <random>

#include "runtime/harness.hpp"

namespace cairn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

const std::string preload = "env \"${PRELOAD:-LD_PRELOAD=$CAIRN_BUILD/libcairn-preload.so}\"";

long count_of(const std::string& text, const std::string& word) {
  long count = 0;
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

struct Death {
  std::string name;
  int signal;  // 0 where machines differ.
  std::string headline;
  std::vector<std::string> callers;  // Innermost first, each at its marked line.
};

const std::vector<Death> deaths = {
    {"write_null", SIGSEGV, "null pointer, at address 0x8", {"store", "write_null", "main"}},
    {"call_null", SIGSEGV, "call or jump through a null pointer", {"call_null", "main"}},
    {"call_wild", SIGSEGV, "0x12345678, which is not code", {"call_wild", "main"}},
    {"measure_null", SIGSEGV, "null pointer", {"measure_null", "main"}},
    {"write_constant", SIGSEGV, "a write to read-only memory", {"write_constant", "main"}},
    {"read_past_file", SIGBUS, "past the end of a mapped file", {"read_past_file", "main"}},
    {"trap", 0, "trap that the compiler put there", {"trap", "main"}},
    {"breakpoint", SIGTRAP, "raised by the program itself", {"breakpoint", "main"}},
    {"fail_assert", SIGABRT, "abort", {"fail_assert", "main"}},
    {"free_twice", SIGABRT, "abort", {"free_twice", "main"}},
    {"smash_heap", SIGABRT, "abort", {"smash_heap", "main"}},
    {"hold_loader_lock", SIGSEGV, "null pointer", {"write_null", "hold_loader_lock", "main"}},
    {"use_all_descriptors", SIGSEGV, "null", {"write_null", "use_all_descriptors", "main"}},
    {"overflow", SIGSEGV, "stack overflow", {"ping", "overflow", "main"}},
    {"overflow_thread", SIGSEGV, "stack overflow", {"pong", "overflow"}},
    {"overflow_c11_thread", SIGSEGV, "stack overflow", {"pong", "overflow"}},
    {"crash_together", SIGSEGV, "null pointer", {"store", "write_null"}},
    {"throw_error", SIGABRT, "type std::runtime_error: no .x1b.way", {"throw_error", "main"}},
    {"throw_int", SIGABRT, "Uncaught exception of type int\n", {"throw_int", "main"}},
    {"throw_tangled", SIGABRT, "type Tangled: tangled", {"throw_tangled", "main"}},
    {"rethrow_elsewhere", SIGABRT, "type std::runtime_error", {"throw_error", "main"}},
};

class Reports : public Programs {
 protected:
  void build_crashes(const std::string& linker = "g++") const {
    compile("g++ -O2 -fPIE crashes.cpp");
    compile("g++ -O2 -fPIE -std=c++17 handler.cpp");
    build_with_hooks(linker + " crashes.o handler.o");
  }

  void expect(const Death& death, const Outcome& outcome) const {
    SCOPED_TRACE(death.name + "\n" + outcome.err);
    if (death.signal != 0) {
      EXPECT_EQ(outcome.status, 128 + death.signal);
    }
    EXPECT_EQ(count_of(outcome.err, ") of process "), 1);
    EXPECT_LT(count_of(outcome.err, "\n"), 40);
    std::string pattern = death.headline;
    for (const std::string& caller : death.callers) {
      pattern += ".*  " + caller + "( .inlined.)? at [^ ]*crashes.cpp:" +
                 line("crashes.cpp", "// at " + caller + "\n") + ":";
    }
    EXPECT_THAT(outcome.err, ContainsRegex(pattern));
  }

  void expect_every_death(const std::string& settings = "") const {
    for (const Death& death : deaths) expect(death, start(death.name, settings));
  }
};

TEST_F(Reports, NameTheCauseAndTheCallers) {
  build_crashes();
  expect_every_death();
}

TEST_F(Reports, AreTheSameInAStaticProgram) {
  if (IS_SHARED) GTEST_SKIP() << "a static program needs the static library";
  build_crashes("g++ -static-pie");
  expect_every_death();
}

TEST_F(Reports, PreloadingDoesTheSameForAProgramBuiltWithoutCairn) {
  compile("g++ -O2 -fPIE crashes.cpp");
  workspace.output_of("g++ crashes.o -o program");
  expect_every_death(preload);
}

TEST_F(Reports, ComeOnceFromAProgramThatIsBothLinkedAndPreloaded) {
  build_crashes();
  for (const Death& death : {deaths.front(), deaths.back()})
    expect(death, start(death.name, preload));
}

TEST_F(Reports, SurviveWhatOnlyARealKernelCanDo) {
  build_crashes();
  expect({"divide", SIGFPE, "division by zero", {"divide", "main"}}, start("divide"));
  expect({"memory", SIGSEGV, "null", {"write_null", "main"}}, start("use_all_memory"));
  expect({"exit", SIGSEGV, "null", {"write_null"}}, start("crash_while_exiting"));
  expect({"stack", SIGSEGV, "null", {"smash_stack"}}, start("smash_stack"));
  EXPECT_THAT(start("smash_stack").err, HasSubstr("ends early: the next return address does not"));
  EXPECT_THAT(start("overflow").err, ContainsRegex("recursion: #. to #. occur [0-9]{6} times"));

  const Outcome deep = workspace.run("ulimit -s 40000; ./program overflow");
  expect({"deep", SIGSEGV, "stack overflow.*calls are left out", {"overflow", "main"}}, deep);
  expect(deaths.front(),
         workspace.run("PATH=$PWD:$PATH; cd /; program write_null $OLDPWD/program"));
}

TEST_F(Reports, ChainToAnEarlierHandlerAndStillDieByTheSignal) {
  build_crashes();
  for (const std::string ending : {"return", "abort", "raise"}) {
    const Outcome outcome = start("write_null", "EARLIER=" + ending);
    expect(deaths.front(), outcome);
    EXPECT_THAT(outcome.err, ContainsRegex(" main [^#]*earlier handler\n")) << ending;
  }
  const Outcome twice = start("write_null", "EARLIER=recover");
  EXPECT_EQ(twice.status, 128 + SIGSEGV);
  EXPECT_EQ(count_of(twice.err, "Killed by SIGSEGV"), 2);
}

TEST_F(Reports, ThatHangOrFaultGiveRawAddressesInstead) {
  build_crashes();
  for (const std::string mischief : {"hang", "fault"}) {
    const Outcome outcome = start("breakpoint", "MISCHIEF=" + mischief);
    expect({mischief, SIGTRAP, "raw addresses.*#1 .*program[+]0x.*\ncairn-trace:1;", {}}, outcome);
    EXPECT_THAT(workspace.output_of("cairn symbolize --trace -", outcome.err),
                HasSubstr("crashes.cpp:" + line("crashes.cpp", "at breakpoint")));
  }
  EXPECT_THAT(start("throw_faulty").err, ContainsRegex("type Tangled[.]{3}\n.* throw_faulty at "));
}

TEST_F(Reports, NeitherWaitForNorDieOfABadStderr) {
  build_crashes();
  workspace.write("run.py", R"(if True:
    import os, subprocess
    for is_full in False, True:
        reader, writer = os.pipe()
        os.write(writer, bytes(65536)) if is_full else os.close(reader)
        print(subprocess.run(["./program", "write_null"], stderr=writer).returncode))");
  EXPECT_EQ(workspace.output_of("ulimit -c 0; python3 run.py"), "-11\n-11\n");
}

TEST_F(Reports, LeaveTheRealFaultForADebugger) {
  build_crashes();
  const std::string session = workspace.output_of(
      "gdb -nx -batch -ex 'handle SIGABRT nostop pass' -ex run -ex continue -ex 'bt 1' "
      "-ex 'print $_siginfo._sifields._sigfault.si_addr' --args ./program write_null 2>&1");
  EXPECT_THAT(session, ContainsRegex("Killed by.*received signal SIGSEGV.*#0 .* in store.* 0x8\n"));
}

TEST_F(Reports, OfAStrippedProgramResolveElsewhere) {
  // An emulator's own message may follow it.
  const auto raw_trace_in = [](const std::string& report) {
    return lines_of(report.substr(report.rfind("cairn-trace:"))).front();
  };
  build_crashes();
  workspace.output_of("objcopy --only-keep-debug program symbols; cp program whole; strip program");
  const std::string report = start("write_null").err;
  const std::string raw = raw_trace_in(report);
  EXPECT_THAT(raw, StartsWith("cairn-trace:1;"));
  EXPECT_EQ(raw, raw_trace_in(start("write_null").err));
  workspace.write("log", "noise about cairn-trace: lines\r\n{\"message\":\"" + raw + "\"} " +
                             raw_trace_in(start("overflow").err));
  const std::string id = raw.substr(raw.find('=') + 1, 40);
  const std::string by_id = id.substr(0, 2) + "/" + id.substr(2) + ".debug";

  const auto resolve_from = [&](const std::string& file, const std::string& place) {
    return workspace.run("rm -rf d program; install -D " + file + " 'd/" + place +
                         "'; cairn symbolize --trace log --debug-dir d");
  };
  for (const Outcome& outcome :
       {resolve_from("symbols", ".build-id/" + by_id), resolve_from("symbols", by_id),
        resolve_from("symbols", "any name"), resolve_from("whole", "deep/down/program")}) {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(
        outcome.out,
        ContainsRegex("on line 2\n#0 [^#]* store .inlined. at [^#]*crashes.cpp:" +
                      line("crashes.cpp", "at store") + ".* main .*occur [0-9]+ times.* main "));
  }
  const Outcome other = resolve_from("/bin/true", ".build-id/" + by_id);
  EXPECT_THAT(other.out, ContainsRegex("#0 [^#]* [?][?] in [^#]*program[+]0x"));
  EXPECT_THAT(other.err, HasSubstr("no debug information has its build ID, " + id));
}

// Logs outlive releases, so this one is never made again. A new format adds a log of its own.
TEST_F(Reports, OfTheFirstFormatAreStillWrittenAndRead) {
  workspace.output_of(
      "cp \"$CAIRN_SOURCE\"/tests/runtime/fixtures/version-1.* .\n"
      "gcc -g -fdebug-prefix-map=$PWD=. -no-pie version-1.s -o whole "
      "-Wl,--section-start=.fixture=0x500000,--build-id="
      "0x0123456789abcdef0123456789abcdef01234567");
  EXPECT_EQ(workspace.output_of("cairn symbolize --trace version-1.log --debug-dir ."),
            "Trace 63149c41e8fbcf89, on line 11\n"
            "#0   0x500026  fail at ./fixture.c:31\n"
            "#1   0x50001c  descend at ./fixture.c:22\n"
            "#2   0x500017  descend at ./fixture.c:21\n"
            "     ... recursion: #2 occurs 19 times, through #20\n"
            "#21  0x50000b  main at ./fixture.c:11\n\n"
            "Trace 1fdfb4530759d361, on line 18\n"
            "#0  0x000000  ??\n"
            "#1  0x50002f  fail at ./fixture.c:32\n"
            "The stack ends early.\n");
  workspace.output_of("strip whole -o program");
  EXPECT_THAT(start("", preload).err,
              ContainsRegex("\ncairn-trace:1;[^,]*/program=0123456789[^,]*,[^,]*libc[^,]*;"
                            "0@500026,0.50001c,.0.500017..19,0.50000b,1.*,0[+][0-9a-f]+;\n"));
}

TEST_F(Reports, ALogWithADamagedTraceStillGivesTheOthers) {
  const Outcome outcome =
      workspace.run("cairn symbolize --json --trace -",
                    "cairn-trace:1;/a=ab;0+1\ncairn-trace:2;;;\n"
                    "cairn-trace:1;;(+1)*99999999999;\ncairn-trace:1;\\/a%20b=;0@1f,...;");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr(":1: the raw trace is damaged or cut"),
                                                 HasSubstr(":2: the raw trace has a version"),
                                                 HasSubstr(":3: the raw trace has more than"),
                                                 HasSubstr("/a b: has no build ID")));
  EXPECT_THAT(outcome.out,
              ContainsRegex("^.\"line\":4,.*\"complete\":false.*\"file_address\":\"0x1f\""));
  EXPECT_THAT(workspace.run("cairn symbolize --trace /dev/null").err,
              HasSubstr("has no raw trace"));
  EXPECT_THAT(workspace.run("cairn symbolize --trace - --debug-dir no").err,
              HasSubstr("no: cannot"));
}

TEST_F(Reports, GoToANewLogButNeverIntoAFileOfData) {
  workspace.write("p.c", R"(
    #include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int count, char** words) {
      if (*words[1] == 'l') freopen("file", "w", stderr); else close(2);
      if (*words[1] == 'r') open("file", O_RDWR);
      if (*words[1] == 'w') open("file", O_WRONLY);
      return *(volatile int*)0;
    })");
  workspace.output_of("gcc -g p.c -o program; echo data >file");
  for (const char* how : {"read-write", "write"}) {
    EXPECT_EQ(start(how, preload).status, 128 + SIGSEGV);
    EXPECT_EQ(workspace.read("file"), "data\n");
  }
  start("log", preload);
  EXPECT_THAT(workspace.read("file"), HasSubstr("p.c:9"));
}

TEST_F(Reports, PreloadingLeavesAddressSanitizerWorking) {
  workspace.write("p.cpp", R"(#include <thread>
    int main() { std::thread([] { try { throw 1; } catch (int n) { (new int[1])[n] = 0; } }).join(); })");
  workspace.output_of("g++ -g -fsanitize=address p.cpp -o program");
  EXPECT_THAT(start("", preload).err, HasSubstr("heap-buffer-overflow"));
}

TEST_F(Reports, PreloadingBringsNoCxxRuntimeAndFindsOneThatComesLater) {
  workspace.write(
      "late.cpp",
      "extern \"C\" void late(int n) { try { throw n; } catch (int) {} \n throw 'x'; }");
  workspace.write("host.c", R"(
    #include <dlfcn.h>
    int main(void) {
      if (dlerror() || dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD)) return 1;
      ((void (*)(int))dlsym(dlopen("./late.so", RTLD_NOW), "late"))(1);
    })");
  workspace.output_of("g++ -g -shared -fPIC late.cpp -o late.so; gcc -g host.c -o program");
  const Outcome outcome = start("", preload);
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(outcome.err, ContainsRegex("^Uncaught exception of type char\n.*#0 [^#]*late.cpp:2"));
  const std::string view =
      " sh -c 'ls /proc/self/fd; env | grep -v -e ^LD_PRE -e ^_= | cksum; "
      "grep Sig[BI] /proc/self/status'";
  EXPECT_EQ(workspace.output_of(preload + view), workspace.output_of(view));
}

using ThrowSites = Built;
INSTANTIATE_TEST_SUITE_P(, ThrowSites,
                         ::testing::Values("g++", "g++ -static", "g++ -static-libstdc++",
                                           "clang++ -fuse-ld=lld"));

TEST_P(ThrowSites, AreThoseOfTheFirstThrow) {
  compile("g++ -O1 -std=c++17 exceptions.cpp");
  build_with_hooks(std::string(GetParam()) + " exceptions.o");
  const auto at = [this](const char* marker) { return line("exceptions.cpp", marker); };
  EXPECT_THAT(run(), ElementsAre(at("at int"), at("at library"), at("at int"), at("at int"),
                                 at("at int"), at("at made")));
}

using Assertions = Built;
INSTANTIATE_TEST_SUITE_P(, Assertions, ::testing::Values("g++ -std=c++17", "clang++ -std=c++20"));

TEST_P(Assertions, ShowTheExpressionItsValuesTheNoteAndTheStack) {
  compile(std::string(GetParam()) + " -DNDEBUG -Wall -Wextra -Wpedantic -Werror assertions.cpp");
  build("g++ assertions.o");
  EXPECT_EQ(start("").status, 0);
  const Outcome first = start("1");
  const std::string place = "assertions.cpp:" + line("assertions.cpp", "at first");
  EXPECT_EQ(first.status, 128 + SIGABRT);
  EXPECT_THAT(first.err,
              StartsWith("Assertion failed at " + place +
                         ": size <= 1'000 / 250\n  values: 7 <= 4\n  note:   too, big\n"));
  EXPECT_THAT(first.err, ContainsRegex("#0 [^#]* main at [^#]*" + place));

  const std::vector<std::string> shown = {
      "values: 1[12] == 0\n",
      R"(values: "a,\\n\\x1b" == "word")",
      "values: 0.30000000000000004 == 0.3\n  note:   words\n",
      "values: 1 == 2\n",
      "values: Point 1 == Point 2\n",
      R"(values: \{\(1, "one"\)\} == \{\})",
      ": wild == NULL\n  values: 0x10 == 0\n",
      "values: .no operator<<. < ",
      "word == ',' && size > 0\nThread",
      "values: .empty. == 'x'\n",
  };
  for (std::size_t index = 0; index < shown.size(); ++index) {
    EXPECT_THAT(start(std::to_string(index + 2)).err, ContainsRegex(shown[index]));
  }
}

TEST_P(Assertions, CostACompareAndABranchWhenTheyPass) {
  workspace.write("pass.cpp", R"(#include <cairn/assert.hpp>
    extern "C" void pass(long a, long b) { CAIRN_ASSERT(a <= b, "note"); })");
  compile(std::string(GetParam()) + " -O2 -fcf-protection=none pass.cpp");
  const std::vector<std::string> steps = lines_of(workspace.output_of(
      "objdump -d -j .text --no-show-raw-insn pass.o | awk '/^ /{ print $2 } /ret/{ exit }'"));
  EXPECT_THAT(steps, ElementsAre("cmp", "jg", "ret"));
}

TEST_F(Programs, TheCInterfaceIsC99AndNeedsNoCxxRuntime) {
  build_with_hooks("gcc -O2 -std=c99 -pedantic-errors -Wall -Werror interface.c");
  const Outcome outcome = start("");
  const std::string at = line("interface.c", "at fault");
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre("fault:" + at, "fault:" + at, "same", "cairn-tr",
                          HasSubstr("interface.c:" + at), HasSubstr("  main at ")));
  EXPECT_THAT(outcome.err, StartsWith("Killed by SIGSEGV: access through a null pointer"));
  EXPECT_EQ(outcome.status, 128 + SIGSEGV);
}

// bench/stress.py does the same at length.
TEST_F(Programs, ABusyProgramGetsNoWrongFrameAndAWholeReportAtAnyMoment) {
  compile("g++ -O1 -std=c++17 stress.cpp");
  build_with_hooks("g++ stress.o");
  build_plugin("a", 200);
  build_plugin("b", 600);
  EXPECT_THAT(run("400").at(0), HasSubstr(" 0 wrong"));
  std::mt19937 random(1);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    const Outcome outcome =
        start("999999999 " + std::to_string(random() % 50'000) + " " + std::to_string(signal));
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_EQ(count_of(outcome.err, "Killed by"), 1) << outcome.err;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("\n#0 "), Not(HasSubstr("raw addresses")), EndsWith("\n")));
  }
}

}  // namespace
}  // namespace cairn::testing
