// Where `cairn stack` stops, and the frames that it shows there.
#include <regex>

#include "stack/harness.hpp"

namespace cairn::testing {
namespace {

TEST_F(Stack, FactorialHasFourFramesAtTheirCalls) {
  output_of("cp $CAIRN_SOURCE/examples/factorial.cpp . && c++ -g -no-pie factorial.cpp -o built");
  const Report report = stack("--at print_result factorial.cpp");
  const Names functions = report.functions();
  ASSERT_THAT(functions, ElementsAre("print_result", "factorial", "foo", "main"));

  const std::string source = read("factorial.cpp");
  const std::string listing = output_of("objdump -d -C --no-show-raw-insn built");
  EXPECT_EQ(report.frame(0)["line"], line_with(source, "std::printf"));
  const Names calls = {"print_result(n,", "factorial(n)", "foo();"};
  for (std::size_t caller = 1; caller < functions.size(); ++caller) {
    std::smatch after_call;
    ASSERT_TRUE(std::regex_search(
        listing, after_call, std::regex("call +\\w+ <" + functions[caller - 1] + ".*\n +(\\w+):")));
    EXPECT_EQ(report.frame(caller)["address"], "0x" + after_call.str(1));
    EXPECT_EQ(report.frame(caller)["line"], line_with(source, calls[caller - 1]));
  }
  EXPECT_THAT(output_of("cairn stack --at printf factorial.cpp"),
              AllOf(HasSubstr("Stopped at printf\n#0 "), HasSubstr("  foo at factorial.cpp:"),
                    HasSubstr(" | factorial(n);\n")));
}

TEST_F(Stack, FindsQualifiedOverloadedAndInlinedFunctions) {
  const std::string source = R"(
    namespace geometry {
    struct Circle {
      int area(int) { return 1; }
      int area(double) { return 2; }
    };
    }
    [[gnu::always_inline]] inline int twice(volatile int n) {
      return 2 * n;
    }
    int main() {
      geometry::Circle circle;
      circle.area(1);
      circle.area(1.0);
      return twice(0);
    })";
  write("my shapes.cpp", source);
  output_of("c++ -g 'my shapes.cpp' -o shapes");
  const auto caller_line = [&](const std::string& words) {
    return stack(words + " shapes").frame(1)["line"];
  };
  EXPECT_EQ(caller_line("--at Circle::area"), line_with(source, "area(1)"));
  EXPECT_EQ(caller_line("--at area --hit 2"), line_with(source, "area(1.0)"));
  EXPECT_EQ(caller_line("--at 'area(double)'"), line_with(source, "area(1.0)"));
  EXPECT_EQ(caller_line("--at './my shapes.cpp:5'"), line_with(source, "area(1.0)"));

  const Report inlined = stack("--at twice shapes");
  EXPECT_THAT(inlined.functions(), ElementsAre("twice", "main"));
  EXPECT_THAT(field_of(inlined.thread(), "inlined"), ElementsAre("true", "false"));
  EXPECT_THAT(stack("--at 'my shapes.cpp:15' shapes").functions(), ElementsAre("main"));
}

TEST_F(Stack, StopsInEveryKindOfExecutable) {
  for (const char* flags : {"-pie", "-no-pie", "-static", "-static-pie", "-Wl,-z,now"}) {
    SCOPED_TRACE(flags);
    build(R"(
      void early(void) {}
      __attribute__((constructor)) void before_main(void) { early(); }
      char* search(char* text) { return strrchr(text, '#'); }
      int main(int count, char** words) { return search(words[0]) != 0; })",
          flags);
    EXPECT_EQ(stack("--at early program").functions().at(1), "before_main");
    // strrchr is an ifunc. A static program's start-up calls it too.
    const bool is_static = std::string_view(flags).starts_with("-static");
    const Names callers = stack("--at strrchr program").functions();
    EXPECT_THAT(callers.at(0), HasSubstr("strrchr_"));
    if (!is_static) {
      EXPECT_THAT(stack("--at strrchr --hit 2 program").functions(), Contains("search"));
    }
  }
}

TEST_F(Stack, FollowsLibrariesThatComeAndGo) {
  write("plugin.c", R"(
    void work(void) {}
    __attribute__((constructor)) void on_load(void) { work(); }
    static int chosen(void) { return 1; }
    static void* choose(void) { return chosen; }
    int tuned(void) __attribute__((ifunc("choose")));)");
  output_of("cc -g -shared -fPIC plugin.c -o plugin.so");
  build(R"(
    void use(void) {
      void* plugin = dlopen("./plugin.so", RTLD_NOW);
      ((int (*)(void))dlsym(plugin, "tuned"))();
      dlclose(plugin);
    }
    void again(void) { use(); }
    int main(void) { use(); again(); })");
  EXPECT_THAT(stack("--at work program").functions(),
              AllOf(Contains("on_load"), Contains("main"), Not(Contains("again"))));
  EXPECT_THAT(stack("--at plugin.c:2 --hit 2 program").functions(), Contains("again"));
  EXPECT_THAT(stack("--at tuned --hit 2 program").functions(),
              ElementsAre("chosen", "use", "again", "main"));
  EXPECT_THAT(refusal("--at wrok program"), HasSubstr("did you mean\n  work"));
}

TEST_F(Stack, StopsInALibrarysCopyOfAHeaderThoughItsDebugFileIsSeparate) {
  write("shared.h", "static inline int twice(int n) {\n  return 2 * n;\n}\n");
  write("plugin.c", "#include \"shared.h\"\nint in_plugin(int n) { return twice(n); }\n");
  output_of(
      "cc -g -shared -fPIC plugin.c -o libp.so && objcopy --only-keep-debug libp.so p.debug "
      "&& objcopy --strip-all --add-gnu-debuglink=p.debug libp.so");
  build("#include \"shared.h\"\nint main(void) { return twice(in_plugin(1)); }",
        "-L. -lp -Wl,-rpath,$PWD");
  EXPECT_THAT(stack("--at shared.h:2 ./program").functions(),
              ElementsAre("twice", "in_plugin", "main"));
}

TEST_F(Stack, CountsEveryHitAmongThreadsAndSignals) {
  build(R"(
    pthread_barrier_t done;
    void tick(void) {}
    void on_alarm(int signal) {}
    void* work(void* unused) {
      for (int i = 0; i < 250; ++i) tick();
      pthread_barrier_wait(&done);
      pause();
    }
    void* last(void* unused) {
      pthread_barrier_wait(&done);
      tick();
      exit(0);
    }
    int main(void) {
      signal(SIGALRM, on_alarm);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
      pthread_barrier_init(&done, 0, 5);
      pthread_t thread;
      for (int i = 0; i < 4; ++i) pthread_create(&thread, 0, work, 0);
      pthread_create(&thread, 0, last, 0);
      pthread_exit(0);
    })");
  EXPECT_EQ(stack("--at tick --hit 1001 program").functions().at(1), "last");
  EXPECT_THAT(refusal("--at tick --hit 1002 program"), HasSubstr("only 1001 times"));
}

TEST_F(Stack, ShowsTheCrashedThreadFirst) {
  build(R"(
    pthread_barrier_t ready;
    void* crash(void* null) { pthread_barrier_wait(&ready); return *(void**)null; }
    int main(void) {
      pthread_t thread;
      pthread_barrier_init(&ready, 0, 2);
      pthread_create(&thread, 0, crash, 0);
      pthread_barrier_wait(&ready);
      pthread_join(thread, 0);
    })");
  const Report report = stack("program", 139);
  EXPECT_EQ(report.functions().front(), "crash");
  EXPECT_EQ(field_of(report.thread(1), "function").back(), "main");
}

TEST_F(Stack, ChildrenRunFreeAndExecIsFollowed) {
  build(R"(
    void shared(void) {}
    void after_exec(void) { shared(); }
    void expect_seven(int child) {
      int status;
      if (waitpid(child, &status, 0) != child || status != 7 << 8) exit(9);
    }
    void* replace(void* unused) { execl("./program", "program", "again", NULL); }
    int main(int count, char** words) {
      if (count > 1) after_exec();
      int child = fork();
      if (child == 0) { shared(); _exit(7); }
      expect_seven(child);
      if ((child = vfork()) == 0) { shared(); _exit(7); }
      expect_seven(child);
      if (system("exit 7") != 7 << 8) exit(9);
      pthread_t thread;
      pthread_create(&thread, 0, replace, 0);
      pause();
    })");
  EXPECT_THAT(stack("--at shared program").functions(),
              ElementsAre("shared", "after_exec", "main"));
  EXPECT_EQ(stack("--at after_exec env -- ./program").functions().front(), "after_exec");
  EXPECT_THAT(stack("--at execve program").functions(), Contains("replace"));
}

TEST_F(Stack, PassesABreakpointOnABlockingSystemCall) {
  build(R"(
    int ends[2];
    void* feed(void* unused) { usleep(20000); write(ends[1], "ab", 2); }
    void get(void) {
      char byte;
      asm volatile("mov $0, %%eax" : : "D"(ends[0]), "S"(&byte), "d"(1) : "rax");
      asm volatile("syscall" : : : "rax", "rcx", "r11", "memory");
    }
    void second(void) { get(); }
    int main(void) { pthread_t t; pipe(ends); pthread_create(&t, 0, feed, 0); get(); second(); })");
  EXPECT_EQ(stack("--at program.c:7 --hit 2 program").functions().at(1), "second");
}

TEST_F(Stack, ExplainsFatalSignals) {
  build(R"(
    void on_fault(int signal) { abort(); }
    int fail(char how, volatile int zero) {
      switch (how) {
        case 'n': return ((int*)0)[2];
        case 'c': return ((int (*)(void))0)();
        case 'w': return ((int (*)(void))0x12345678)();
        case 'u': return *(int*)0x12345678;
        case 'r': return *"constant" = 0;
        case 'd': return 7 / zero;
        case 't': __builtin_trap();
        case 'k': return raise(SIGTERM);
        case 'h': signal(SIGSEGV, on_fault); return *(int*)0;
      }
    }
    int main(int count, char** words) { return fail(*words[1], 0); })");
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"n", SIGSEGV, "null pointer, at address 0x8"},
      {"c", SIGSEGV, "call or jump through a null pointer"},
      {"w", SIGSEGV, "0x12345678, which is not code"},
      {"u", SIGSEGV, "unmapped memory at 0x12345678"},
      {"r", SIGSEGV, "read-only"},
      {"d", SIGFPE, "division by zero"},
      {"t", SIGILL, "illegal instruction"},
      {"k", SIGTERM, "by the program itself"},
      {"h", SIGABRT, "abort"},
  };
  for (const auto& [how, signal, cause] : cases) {
    const Report report = stack("program -- " + how, 128 + signal);
    EXPECT_THAT(report.json["stop"]["cause"].get<std::string>(), HasSubstr(cause));
    const Names functions = report.functions();
    EXPECT_THAT(Names(functions.end() - 2, functions.end()), ElementsAre("fail", "main")) << how;
  }
  EXPECT_EQ(stack("program -- c", 139).frame(0)["address"], "0x0");
  EXPECT_THAT(stack("program -- h", 134).functions(), Contains("<signal handler called>"));
  EXPECT_THAT(stack("--at on_fault program -- n", 139).err, HasSubstr("never reached"));
}

TEST_F(Stack, FoldsAnOverflowInTextAndKeepsItWholeInJson) {
  build(R"(
    void ping(void);
    void pong(void) { ping(); }
    void ping(void) { pong(); }
    void* start(void* unused) { ping(); }
    int main(int count, char** words) {
      pthread_t thread;
      if (count == 1) ping();
      pthread_attr_t small;
      pthread_attr_init(&small);
      pthread_attr_setstacksize(&small, 32768);
      pthread_create(&thread, &small, start, 0);
      pthread_join(thread, 0);
    })");
  const Outcome text = run("ulimit -s 8192; cairn stack program");
  EXPECT_EQ(text.status, 139);
  EXPECT_THAT(text.out, AllOf(HasSubstr("stack overflow"), HasSubstr("8192 KB"),
                              HasSubstr("recursion: "), HasSubstr("  main at program.c:8")));
  EXPECT_LT(lines_of(text.out).size(), 15);

  const Report whole = stack("program -- in-a-thread", 139);
  EXPECT_THAT(whole.json["stop"]["cause"].get<std::string>(), HasSubstr("stack overflow"));
  EXPECT_GT(whole.functions().size(), 1500);
  EXPECT_THAT(whole.functions(), Contains("start"));
}

TEST_F(Stack, SaysWhyASmashedStackEndsEarly) {
  build(R"(
    void smash(void) { ((void**)__builtin_frame_address(0))[1] = (void*)0x4141; abort(); }
    int main(void) { smash(); })");
  const Report report = stack("program", 134);
  EXPECT_THAT(report.functions(), AllOf(Contains("smash"), Not(Contains("main"))));
  EXPECT_TRUE(report.thread()["ends_early"].is_string());
}

TEST_F(Stack, ALineWithAColdCopyStopsInTheHotOne) {
  const std::string source = R"(
    __attribute__((cold, noinline)) void rare(void) { puts("rare"); }
    __attribute__((noinline)) int work(int n) {
      if (n > 5) rare();
      return n > 5 ? getpid() : getppid();
    }
    int main(int count, char** words) { return work(count) == 0; })";
  build(source, "-O2");
  const Report report = stack("--at program.c:5 program");
  EXPECT_THAT(report.functions(), ElementsAre("work", "main"));
  EXPECT_EQ(report.frame(0)["line"], line_with(source, "getpid"));
}

struct RealStop {
  const char* name;
  const char* where;
  const char* program;
  const char* arguments;
};

class StackOfRealProgram : public Stack, public ::testing::WithParamInterface<RealStop> {};

TEST_P(StackOfRealProgram, EqualsGdb) {
  const auto [name, where, program, arguments] = GetParam();
  const std::string at = std::string("'") + where + "' ";
  const Report report = stack("--at " + at + program + " -- " + arguments);
  const Names theirs = lines_of(output_of(
      "gdb -nx -batch -iex 'set auto-load off' -ex 'set breakpoint pending on' -ex 'break '" + at +
      "-ex run -x $CAIRN_SOURCE/tests/stack/gdb_frames.py --args " + program + ' ' + arguments +
      R"( | sed -n 's/^frame|[^|]*|\([^|]*\)|\(.*\/\)\?/\1|/p')"));
  const Names functions = report.functions();
  const Names files = field_of(report.thread(), "file");
  const Names lines = field_of(report.thread(), "line");
  Names ours;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::string& file = files[index];
    ours.push_back(functions[index] + '|' + file.substr(file.rfind('/') + 1) + '|' + lines[index]);
  }
  EXPECT_GT(ours.size(), 3);
  EXPECT_EQ(ours, theirs);
}

INSTANTIATE_TEST_SUITE_P(
    Debian, StackOfRealProgram,
    ::testing::Values(
        RealStop{"Python", "builtin_print", "/usr/bin/python3.11d", "-S -c 'print(1)'"},
        RealStop{"PythonInLibc", "qsort", "/usr/bin/python3.11d", "-S -c 'import os'"},
        RealStop{"OptimisedPython", "builtin_print", "/usr/bin/python3.11", "-S -c 'print(1)'"},
        RealStop{"Cupt", "cupt::internal::ConfigImpl::readConfigs", "/usr/bin/cupt",
                 "config-dump"}),
    [](const auto& stop) { return stop.param.name; });

}  // namespace
}  // namespace cairn::testing
