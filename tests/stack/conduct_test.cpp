// How `cairn stack` treats the program, the user's files and bad input.
#include "stack/harness.hpp"

namespace cairn::testing {
namespace {

// For a shell script: waits until a condition holds, and fails after ten seconds.
const std::string await = R"(
  await() { for _ in {1..1000}; do eval "$1" && return; sleep 0.01; done; return 1; }
  gone() { ! grep -qs '^State:.[^Z]' /proc/$1/status; }
  set -m  # Or a job in the background would ignore SIGINT.
)";

TEST_F(Stack, TheProgramKeepsItsStreamsArgumentsAndStatus) {
  build(R"(
    void done(void) {}
    int main(int count, char** words) {
      printf("%c %s|%s\n", getchar(), words[1], words[2]);
      fflush(stdout);
      fputs("note\n", stderr);
      done();
      return 42;
    })");
  const Outcome plain = run("cairn stack program -- --at 'a b'", "x");
  EXPECT_EQ(plain.status, 42);
  EXPECT_EQ(plain.out, "x --at|a b\n");
  EXPECT_THAT(plain.err, HasSubstr("note\n"));

  EXPECT_THAT(stack("--at done program -- 1 2 <<<y").err, HasSubstr("y 1|2\n"));
  EXPECT_EQ(output_of("cairn stack --at done --json -o out program -- 1 2", "z"), "z 1|2\n");
  EXPECT_EQ(Json::parse(read("out"))["threads"][0]["frames"][0]["function"], "done");
  EXPECT_EQ(stack("program -- 1 2", 42).json["threads"].size(), 0);
}

TEST_F(Stack, SignalsThatTheProgramSurvivesArePassedOn) {
  build(R"(
    #include <setjmp.h>
    sigjmp_buf back;
    int seen;
    void on_fault(int signal) { siglongjmp(back, 1); }
    void count(int signal) { ++seen; }
    int main(void) {
      signal(SIGSEGV, on_fault);
      signal(SIGTRAP, count);
      signal(SIGUSR1, count);
      signal(SIGPIPE, SIG_IGN);
      if (!sigsetjmp(back, 1)) *(int*)0 = 0;
      asm("int3");
      raise(SIGUSR1);
      raise(SIGPIPE);
      raise(SIGWINCH);
      return seen;
    })");
  EXPECT_EQ(run("cairn stack program").status, 2);
}

TEST_F(Stack, AStoppedProgramStaysStoppedUntilContinued) {
  EXPECT_EQ(output_of(await + R"(
    cairn stack sh -- -c 'echo $$ >id; kill -STOP $$; echo woke' &
    await 'test -s id && grep -qi "^State:.t" /proc/$(<id)/status'
    sleep 0.1
    echo waking
    kill -CONT $(<id)
    wait $!)"),
            "waking\nwoke\n");
}

TEST_F(Stack, AddressesAreFixedOnlyForAt) {
  if (run("setarch -R true").status != 0) GTEST_SKIP() << "personality(2) is refused here";
  build("int main(void) { return *(int*)0; }", "-pie -fPIE");
  EXPECT_EQ(stack("--at main program").frame(0), stack("--at main program").frame(0));
  EXPECT_EQ(output_of("cairn stack cat -- /proc/self/personality"),
            output_of("cat /proc/self/personality"));
}

TEST_F(Stack, NoProcessOutlivesIt) {
  build(R"(
    void here(void) {}
    int main(void) {
      int child = fork();
      if (child == 0) { setsid(); sleep(30); return 0; }
      printf("%d %d\n", getpid(), child);
      fflush(stdout);
      here();
      sleep(30);
    })");
  output_of(await + R"(
    cairn stack --at here -o out program > >(sleep 0.1; cat >ids)
    await 'test -s ids'
    read program child <ids
    gone $program; gone $child)");
  for (const auto& [signal, status] : {std::pair("INT", "130\n"), {"TERM", "143\n"}}) {
    EXPECT_EQ(output_of(await + "rm -f ids; signal=" + signal + R"(
      cairn stack -o $signal program >ids &
      await 'test -s ids'
      kill -$signal $!
      wait $! || echo $?
      read program child <ids
      gone $program; gone $child)"),
              status);
  }
  EXPECT_THAT(read("INT"), AllOf(HasSubstr("Interrupted\n"), HasSubstr("main at program.c")));
  output_of(await + R"(
    rm ids
    cairn stack program >ids &
    await 'test -s ids'
    read program child <ids
    kill -KILL $! $child
    await "gone $program")");
}

TEST_F(Stack, NoTemporaryFileOutlivesIt) {
  write("fine.c", "int main(void) {}");
  write("broken.c", "int main(void) { nonsense }");
  write("slow/cc", "#!/bin/sh\ntouch $TMPDIR/scrap; echo $$ >compiler; exec sleep 30\n");
  EXPECT_EQ(output_of(await + R"(
    mkdir temporary; export TMPDIR=$PWD/temporary; chmod +x slow/cc
    cairn stack fine.c
    cairn stack broken.c || ls temporary
    for signal in INT KILL; do
      rm -f compiler
      PATH=$PWD/slow:$PATH cairn stack fine.c &
      await 'test -s compiler'
      kill -$signal $!
      wait $! || echo $?
      if [[ $signal == INT ]]; then ls temporary; fi
      await 'gone $(<compiler) && [[ -z $(ls temporary) ]]'
    done)"),
            "130\n137\n");
}

TEST_F(Stack, CompilesMixedSourcesWithFlags) {
  write("main.cpp", "extern \"C\" int helper();\nint main() { return helper(); }");
  write("helper.c",
        "\xef\xbb\xbfint helper(void) {\r\n\tint class = sizeof WORDS;\t// \xe9\x1b\r\n"
        "return class; }\r\n");
  const std::string words = R"(--cflags "-O0 '-DWORDS=\"a b\"'" main.cpp helper.c)";
  EXPECT_EQ(run("cairn stack " + words).status, 4);
  EXPECT_THAT(output_of("cairn stack --at helper " + words),
              HasSubstr("2 | int class = sizeof WORDS; // \\xe9\\x1b\n"));
}

TEST_F(Stack, WithoutDebugInformationItGivesNamesAndOneHint) {
  build("void inner(void) {} void outer(void) { inner(); } int main(void) { outer(); }", "-g0");
  const Report report = stack("--at inner program");
  EXPECT_THAT(report.functions(), ElementsAre("inner", "outer", "main"));
  EXPECT_THAT(lines_of(report.err), ElementsAre(HasSubstr("compile with -g")));
  EXPECT_THAT(refusal("--at program.c:1 program"), HasSubstr("-g"));
}

TEST_F(Stack, MarksSourceThatIsNewerThanTheProgram) {
  build("int main(void) { return 0; }");
  const std::string command = "cairn stack --at main ./program";
  EXPECT_THAT(output_of(command), ::testing::EndsWith("return 0; }\n"));
  EXPECT_THAT(output_of("touch -d '1 hour ago' program; " + command), HasSubstr("[edited since"));
}

TEST_F(Stack, NamesAnEmptyPlaceAndAMissingDwoFile) {
  build("static int twice(int n) { return 2 * n; } int main(int n) { return twice(n); }",
        "-O2 -gsplit-dwarf");
  EXPECT_THAT(refusal("--at '' ./program", 2), HasSubstr("--at: its value is empty"));
  output_of("rm *.dwo");
  EXPECT_THAT(refusal("--at twice ./program"), HasSubstr(".dwo"));
}

TEST_F(Stack, SaysWhyAPlaceWasMissed) {
  build("void print_result(void) {}\nint main(void) { fputs(\"ran\", stderr); return 3; }\n");
  EXPECT_THAT(refusal("--at print_reslut program"),
              AllOf(HasSubstr("no function"), HasSubstr("  print_result"), Not(HasSubstr("ran"))));
  EXPECT_THAT(refusal("--at progam.c:1 program"), HasSubstr("/program.c"));
  EXPECT_THAT(refusal("--at program.c:99 program"), HasSubstr("no code at line 99"));
  EXPECT_THAT(refusal("--at print_result program"),
              HasSubstr("never reached; the program exited with status 3"));
}

TEST_F(Stack, RefusesWhatItCannotRun) {
  build("int main(void) {}");
  write("broken.c", "int main(void) { nonsense }");
  write("script", "#!/bin/sh\n");
  output_of(R"(
    chmod +x script; mkdir folder; head -c 2000 program >cut; install -m644 program plain
    patch() { cp program $1; printf $3 | dd of=$1 bs=1 seek=$2 conv=notrunc; }
    patch big 5 '\2'; patch arm 18 '\267'
    cc -shared program.c -o library.so; cc program.c -Wl,-I/no/loader -o foreign)");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"absent", "no such program"},
      {"./absent", "No such file"},
      {"absent.c", "No such file"},
      {"folder", "directory"},
      {"script", "script"},
      {"./cut", "truncated"},
      {"big", "big-endian"},
      {"arm", "x86-64"},
      {"plain", "chmod"},
      {"library.so", "library"},
      {"foreign", "/no/loader"},
  };
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(lines_of(refusal(file)), ElementsAre(AllOf(HasSubstr(file), HasSubstr(cause))));
  }
  EXPECT_THAT(refusal("broken.c"),
              AllOf(HasSubstr("nonsense"), HasSubstr("broken.c: does not compile")));
  for (const char* words : {"", "--hit 2 program", "--at main --hit 0 program", "program word"}) {
    EXPECT_NE(refusal(words, 2), "");
  }
}

TEST_F(Stack, NeverOverwritesAnInput) {
  build("int main(void) {}");
  const std::string before = read("program") + read("program.c");
  output_of("ln -s program link");
  for (const char* words : {"-o program.c program.c", "-o link program",
                            "-o program.c program -- program.c", "-o program.c link <program.c"}) {
    EXPECT_THAT(refusal(std::string("--at main ") + words, 2), HasSubstr("overwrite"));
  }
  EXPECT_EQ(read("program") + read("program.c"), before);
  EXPECT_THAT(refusal("-o no/folder program"), HasSubstr("no/folder: cannot write"));
}

TEST_F(Stack, SaysHowToAllowPtrace) {
  build(R"(
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    int main(int count, char** words) {
      struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
      return execvp(words[1], words + 1);
    })");
  const Outcome outcome = run("./program cairn stack echo -- ran");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("ptrace is not allowed"), HasSubstr("SYS_PTRACE")));
}

}  // namespace
}  // namespace cairn::testing
