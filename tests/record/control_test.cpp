// However control moves and however the program ends, its calls balance and its conduct is the
// same.
#include <algorithm>

#include "record/harness.hpp"

namespace cairn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::EndsWith;

std::ptrdiff_t count_of(const Lines& lines, std::string_view line) {
  return std::ranges::count(lines, line);
}

TEST_F(Record, TwoCallsOnOneLineReturnToDifferentPlaces) {
  build("int one(void) { return 1; }\nint main(void) { return one() - one(); }");
  const Replay trace = record_faithfully();
  ASSERT_THAT(trace.entered, ElementsAre("main", "one", "one"));
  EXPECT_NE(trace.return_addresses[1], trace.return_addresses[2]);
}

TEST_F(Record, ExceptionsUnwindTheFramesThatTheyLeave) {
  for (const char* flags : {"-O0", "-O2", "-O0 -static"}) {
    SCOPED_TRACE(flags);
    build(R"(
      #define KEEP __attribute__((noipa))
      struct Guard { KEEP ~Guard() { puts("clean"); } };
      KEEP void dive(int n) { Guard guard; if (n == 0) throw 7; dive(n - 1); }
      KEEP void pass() { try { dive(2); } catch (...) { throw; } }
      KEEP int after(int n) { return n - 7; }
      int main() { try { pass(); } catch (int n) { return after(n); } })",
          flags, "c++");
    const Replay trace = record_faithfully();
    EXPECT_THAT(trace.ended, IsSupersetOf({"dive(n=0) unwound", "dive(n=2) unwound",
                                           "pass() unwound", "after(n=7) = 0"}));
    EXPECT_THAT(trace.entered, Not(Contains(StartsWith("earlier"))));
    EXPECT_EQ(count_of(trace.entered, "Guard::~Guard"), 3);
  }
}

TEST_F(Record, LongjmpUnwindsThroughALibrary) {
  build(R"(
    jmp_buf back;
    int compare(const void* a, const void* b) { longjmp(back, 1); }
    void sort(int depth) { int two[2] = {2, 1}; depth ? sort(depth - 1) : qsort(two, 2, 4, compare); }
    int main(void) { for (volatile int i = 0; i < 2; i++) if (!setjmp(back)) sort(1); puts("back"); })");
  const Replay trace = record_faithfully();
  EXPECT_EQ(count_of(trace.ended, "sort(depth=1) unwound"), 2);
  EXPECT_THAT(trace.entered, Not(Contains(StartsWith("earlier"))));
}

TEST_F(Record, CallbacksAreRecordedInsideTheLibraryCall) {
  for (const char* flags : {"-O0", "-O2", "-Wl,-z,now", "-fno-plt", "-O2 -static"}) {
    SCOPED_TRACE(flags);
    build(R"(
      int compare(const void* a, const void* b) { return strcmp(*(char**)a, *(char**)b); }
      void bye(void) { puts("bye"); }
      int main(void) {
        const char* words[] = {"b", "a"};
        atexit(bye);
        qsort(words, 2, sizeof *words, compare);
        puts(words[0]);
      })",
          flags);
    const Replay trace = record_faithfully();
    EXPECT_THAT(trace.entered, ElementsAre("main", EndsWith("atexit"), "qsort", "compare",
                                           EndsWith("strcmp"), "puts", "bye", EndsWith("puts")));
    EXPECT_THAT(trace.ended.at(3), StartsWith("qsort("));
  }
}

TEST_F(Record, CoroutinesKeepFramesBalanced) {
  build(R"(
    ucontext_t home, away[2];
    char stacks[2][65536];
    void yield(int id) { swapcontext(&away[id], &home); }
    void task(int id) { for (int i = 0; i < 2; i++) { printf("%d.%d\n", id, i); yield(id); } }
    int main(void) {
      for (int id = 0; id < 2; id++) {
        getcontext(&away[id]);
        away[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = 65536};
        away[id].uc_link = &home;
        makecontext(&away[id], (void (*)(void))task, 1, id);
      }
      for (int turn = 0; turn < 6; turn++) swapcontext(&home, &away[turn % 2]);
    })");
  const Replay trace = record_faithfully();
  EXPECT_EQ(count_of(trace.entered, "task"), 2);
  EXPECT_EQ(count_of(trace.entered, "earlier task"), 4);

  build(R"(
    #include <coroutine>
    struct Task {
      struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
      };
      std::coroutine_handle<> handle;
    };
    Task count() { for (int i = 0; i < 3; i++) { printf("%d\n", i); co_await std::suspend_always{}; } }
    int main() { for (Task task = count(); !task.handle.done();) task.handle.resume(); })",
        "-std=c++20", "c++");
  EXPECT_EQ(count_of(record_faithfully().entered, "printf"), 3);
}

TEST_F(Record, SignalHandlersAreCalls) {
  build(R"(
    volatile int ticks;
    sigjmp_buf back;
    char other_stack[65536];
    void tick(int signal) { ticks++; }
    void escape(int signal) { siglongjmp(back, 1); }
    void skip(int signal, siginfo_t* info, ucontext_t* context) { context->uc_mcontext.gregs[REG_RIP] += 2; }
    int fault(int* nowhere) { return *nowhere; }
    int main(void) {
      signal(SIGALRM, tick);
      raise(SIGALRM);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, 0);
      while (ticks < 4) for (int i = 0; i < 2000; i++) if (i == 0) usleep(500);
      alarm(0);
      sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = 65536}, 0);
      sigaction(SIGSEGV, &(struct sigaction){.sa_handler = escape, .sa_flags = SA_ONSTACK}, 0);
      if (!sigsetjmp(back, 1)) fault(0);
      sigaction(SIGILL, &(struct sigaction){.sa_sigaction = (void*)skip, .sa_flags = SA_SIGINFO}, 0);
      __asm__("ud2");
      puts("done");
    })");
  const Replay trace = record_faithfully();
  EXPECT_GE(count_of(trace.entered, "signal tick"), 4);
  EXPECT_THAT(trace.entered, AllOf(Contains("signal escape"), Contains("signal skip"),
                                   Not(Contains(StartsWith("earlier")))));
  EXPECT_THAT(trace.ended, IsSupersetOf({"fault(nowhere=NULL) unwound", R"(puts("done") = 5)"}));
}

TEST_F(Record, TailCallsAndTinyFunctionsAreRecordedWhenOptimised) {
  build(R"(
    __attribute__((noinline)) int odd(int n);
    __attribute__((noinline)) int even(int n) { return n == 0 ? 1 : odd(n - 1); }
    int odd(int n) { return n == 0 ? 0 : even(n - 1); }
    __attribute__((noipa)) void nothing(void) {}
    static __attribute__((noinline)) int leaf(int x) { return x * 3; }
    int main(int count, char** words) {
      nothing();
      int kept = count * 1000, a = leaf(count), b = leaf(a);  // In a register that leaf spares.
      printf("%d %d\n", kept + a + b, even(5000 * count));
    })",
        "-O2");
  const Replay trace = record_faithfully();
  EXPECT_EQ(count_of(trace.entered, "tail odd") + count_of(trace.entered, "tail even"), 5000);
  EXPECT_THAT(trace.ended, IsSupersetOf({"nothing()", "leaf(x=3) = 9", "even(n=5000) = 1"}));
}

TEST_F(Record, ThreadsHaveTheirOwnCalls) {
  build(R"(
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int locked, atomic;
    void add(void) { pthread_mutex_lock(&lock); locked++; pthread_mutex_unlock(&lock); }
    void* work(void* leaves) {
      for (int i = 0; i < 50; i++) { add(); __atomic_fetch_add(&atomic, 1, __ATOMIC_SEQ_CST); }
      if (leaves) pthread_exit(0);
      return 0;
    }
    int main(void) {
      pthread_t threads[4];
      for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, (void*)(i % 2));
      for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
      printf("%d %d\n", locked, atomic);
    })");
  const Replay trace = record_faithfully();
  EXPECT_EQ(trace.frames.size(), 5U);
  EXPECT_EQ(count_of(trace.ended, "add()"), 200);
  EXPECT_EQ(count_of(trace.ended, "work(leaves=0x1) unwound"), 2);
  EXPECT_EQ(record("--max-steps 900 ./p").out, "200 200\n");
}

TEST_F(Record, AThreadThatSpinsDoesNotStarveTheOthers) {
  build(R"(
    int flag;
    __attribute__((noipa)) int take(int* lock) { return __atomic_load_n(lock, __ATOMIC_SEQ_CST); }
    void* spin(void* unused) { while (!take(&flag)) {} return 0; }
    int main(void) {
      pthread_t threads[2];
      for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, spin, 0);
      getppid();
      __atomic_store_n(&flag, 1, __ATOMIC_SEQ_CST);
      for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
    })",
        "-O2");
  EXPECT_THAT(record("--max-steps 20000000 ./p").trace.ended, Contains("main() = 0"));
}

TEST_F(Record, ChildrenInputAndAffinityAreAsTheyAreUntraced) {
  build(R"(
    #include <sched.h>
    int cores(void) { cpu_set_t set; sched_getaffinity(0, sizeof set, &set); return CPU_COUNT(&set); }
    int main(void) {
      int status, number = 0;
      scanf("%d", &number);
      if (fork() == 0) _exit(cores());
      wait(&status);
      printf("%d %d %d %d\n", number, cores(), status, system("nproc; ls /proc/self/fd"));
      fflush(stdout);
      execlp("sh", "sh", "-c", "exit 5", NULL);
    })");
  const Outcome traced = run("cairn trace -o t.cairn ./p", "42");
  EXPECT_EQ(traced.out, run("./p", "42").out);
  EXPECT_EQ(traced.status, 5);
  EXPECT_THAT(replay().notes, ElementsAre(HasSubstr("executed another")));
}

TEST_F(Record, TheUsersLibrariesAreUserCode) {
  write("twice.c", "int twice(int n) { return 2 * n; }");
  write("thrice.c", "int thrice(int n) { return 3 * n; }");
  output_of(
      "cc -g -shared -fPIC twice.c -o libtwice.so && cc -g -shared -fPIC thrice.c -o late.so");
  build(R"(
    int twice(int);
    int main(void) {
      for (int i = 1; i < 3; i++) {
        void* late = dlopen("./late.so", RTLD_NOW);
        printf("%d\n", twice(((int (*)(int))dlsym(late, "thrice"))(i)));
        dlclose(late);
      }
    })",
        "./libtwice.so");
  const Replay trace = record_faithfully();
  EXPECT_THAT(trace.ended, IsSupersetOf({"thrice(n=1) = 3", "thrice(n=2) = 6", "twice(n=6) = 12"}));
  EXPECT_EQ(count_of(trace.entered, "twice"), 2);
}

TEST_F(Record, AProgramWithoutDebugInformationIsTracedBySymbols) {
  output_of("cc $CAIRN_SOURCE/examples/fact.c -o p && strip p -o bare");
  const Recording named = record();
  EXPECT_THAT(named.err, HasSubstr("-g"));
  EXPECT_THAT(named.trace.entered,
              ElementsAre("main", "fact", "fact", "fact", "fact", "fact", "printf"));
  const Replay bare = record("./bare").trace;
  EXPECT_EQ(bare.steps, named.trace.steps);
  EXPECT_THAT(bare.entered, AllOf(Contains("main"), Contains(StartsWith("sub_"))));
  const Recording whole = record("--cflags=-static\\ -s $CAIRN_SOURCE/examples/fact.c");
  EXPECT_EQ(whole.trace.output, "120\n");
  EXPECT_THAT(whole.trace.entered, Contains("main"));
}

TEST_F(Record, RecordingStartsAndStopsWhereAsked) {
  build(R"(
    int setup(void) { int sum = 0; for (int i = 0; i < 1000000; i++) sum ^= i; return sum; }
    int work(int n) { return n + 1; }
    int main(void) { setup(); printf("%d\n", work(4)); return 3; })");
  const Replay late = record("--from work ./p", 3).trace;
  EXPECT_THAT(late.entered, ElementsAre("earlier main", "work", "printf"));
  EXPECT_THAT(late.ended, ElementsAre("work(n=4) = 5", StartsWith("printf"), "main() = 3"));
  EXPECT_THAT(record("--from printf ./p", 3).trace.entered,
              ElementsAre("earlier main", "earlier printf"));

  const Recording cut = record("--max-steps 100 ./p", 3);
  EXPECT_EQ(cut.out, "5\n");
  EXPECT_THAT(cut.err, HasSubstr("stopped after 100 steps"));
  EXPECT_EQ(cut.trace.steps, 100U);
  EXPECT_EQ(cut.trace.ending.status, 3U);

  const Outcome missing = run("cairn trace --from wrok ./p");
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, AllOf(HasSubstr("no function matches 'wrok'"), HasSubstr("work")));
}

TEST_F(Record, EndlessRecursionIsExplained) {
  const Outcome outcome =
      run("ulimit -s 1024; cairn trace --max-steps 2000 $CAIRN_SOURCE/examples/overflow.c");
  EXPECT_EQ(outcome.status, 139);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("stack overflow"), HasSubstr("halve -> halve, at 32 bytes a frame"),
                    ContainsRegex("depth of 3[0-9]{4}, .* limit is 1024 KB")));
  build(
      "void b(void); void a(void) { char big[9000]; b(); } void b(void) { a(); } int main() { a(); "
      "}");
  EXPECT_THAT(record("./p", 139).trace.ending.explanation,
              ContainsRegex("a -> b -> a|b -> a -> b"));
}

TEST_F(Record, AnOverrunNamesWhatOverwroteTheReturnAddress) {
  EXPECT_THAT(record("--cflags=-fno-stack-protector $CAIRN_SOURCE/examples/overrun.c", 139).err,
              HasSubstr("strcpy, called at overrun.c:7, overwrote the return address of greet"));
  build(
      "void fill(long* p) {\n for (int i = 0; i < 4; i++)\n p[i] = 7;\n}\n"
      "void victim(void) { long two[2]; fill(two); }\nint main(void) { victim(); }",
      "-fno-stack-protector");
  EXPECT_THAT(
      record("./p", 139).trace.notes,
      ElementsAre(ContainsRegex("`mov .*` at p.c:3 overwrote the return address of victim")));
}

TEST_F(Record, WhatFaultsUntracedFaultsTraced) {
  build(R"(
    #include <fenv.h>
    const int constant = 1;
    char bytes[64] __attribute__((aligned(16)));
    int main(int count, char** words) {
      volatile int zero = 0, least = -2147483647 - 1, minus = -1;
      volatile double one = 1, three = 3;
      switch (words[1][0]) {
        case '0': return count / zero;
        case '1': return least / minus;
        case '2': *(volatile int*)&constant = 2; break;
        case '3': __asm__("movaps %0, %%xmm0" : : "m"(bytes[1])); break;
        case '4': feenableexcept(FE_DIVBYZERO); one /= zero; break;
        case '5': ((void (*)(void))0x4141414141414141)(); break;
        case '6': __asm__("int3"); break;
        case '7': fesetround(FE_UPWARD); one /= three; printf("%a %d", one, fetestexcept(FE_INEXACT));
      }
    })",
        "-lm");
  for (char how = '0'; how <= '7'; ++how) {
    const Outcome alone = run(std::string("./p ") + how);
    EXPECT_EQ(alone.status == 0, how == '7');
    EXPECT_EQ(record(std::string("./p -- ") + how, alone.status).out, alone.out) << how;
  }
}

TEST_F(Record, EverythingIsKeptUpToTheEnd) {
  build(R"(
    int before(void) { return 1; }
    void end(char how) {
      if (how == 'c') *(int*)8 = 1;
      if (how == 'a') abort();
      if (how == 'k') raise(SIGKILL);
      if (how == 'e') exit(9);
      kill(getppid(), how == 'i' ? SIGINT : SIGKILL);
      for (;;) if (how == 'r') pause();
    }
    int main(int count, char** words) { before(); end(words[1][0]); })");
  using trace::Cause;
  for (const auto& [how, status, cause] : {std::tuple("crash", 139, Cause::signal),
                                           {"abort", 134, Cause::signal},
                                           {"kill", 137, Cause::signal},
                                           {"exit", 9, Cause::exit},
                                           {"interrupt", 130, Cause::interrupt},
                                           {"recorder", 137, Cause::cut_short}}) {
    SCOPED_TRACE(how);
    const Replay trace = record(std::string("./p -- ") + how, status).trace;
    EXPECT_THAT(trace.ended, Contains("before() = 1"));
    EXPECT_THAT(trace.entered, Contains("end"));
    EXPECT_EQ(trace.ending.cause, cause);
    if (status == 139 || status == 134 || status == 130) {
      EXPECT_THAT(trace.ending.explanation, HasSubstr("end at p.c"));
    }
  }
}

TEST_F(Record, BadInputLeavesAnEarlierTraceAlone) {
  write("t.cairn", "earlier");
  write("wrong.c", "int main(void) { return missing; }");
  write("text", "no program");
  const Outcome compiled = run("cairn trace -o t.cairn wrong.c");
  EXPECT_EQ(compiled.status, 1);
  EXPECT_THAT(compiled.err, ContainsRegex("wrong.c:1:[0-9]+: error"));
  EXPECT_EQ(run("cairn trace -o t.cairn ./text").status, 1);
  EXPECT_EQ(read("t.cairn"), "earlier");
  for (const char* words :
       {"", "-o wrong.c wrong.c", "--max-steps 0 wrong.c", "-o x --html ./x wrong.c"}) {
    EXPECT_EQ(run(std::string("cairn trace ") + words).status, 2) << words;
  }
  EXPECT_THAT(run("cairn trace -o /dev/full /bin/true").err, HasSubstr("No space"));
}

}  // namespace
}  // namespace cairn::testing
