// `cairn stack --pid` and `--core`.

#include <map>

#include "stack/harness.hpp"

namespace cairn::testing {
namespace {

constexpr const char* waiting = R"(
pthread_barrier_t all;
void rest(void) { pthread_barrier_wait(&all); for (;;) pause(); }
void descend(long depth) { if (depth > 0) descend(depth - 1); else rest(); }
void* work(void* depth) { descend((long)depth); }
int main(int count, char** words) {
  pthread_t thread;
  pthread_barrier_init(&all, 0, 13);
  for (long n = 0; n < 12; ++n) pthread_create(&thread, 0, work, (void*)(n / 6));
  pthread_barrier_wait(&all);
  if (count > 1) *(volatile int*)8 = 1;
  for (;;) pause();
})";

class Inspect : public Stack {
 protected:
  void TearDown() override { run("[ -e pid ] && kill -9 $(cat pid)"); }

  // Starts it, and waits until `threads` of its threads are in the system call `pause`.
  void start(const std::string& command, int threads = 1) const {
    output_of(command + " >out 2>&1 & echo $! >pid\nfor try in $(seq 3000); do\n" +
              "[ $(cat /proc/$!/task/*/syscall | grep -c '^34 ') -ge " + std::to_string(threads) +
              " ] && exit; sleep 0.02; done; exit 1");
  }

  using Addresses = std::map<int, std::vector<std::uint64_t>>;

  // Those of the first thread end at main.
  static Addresses addresses_in(const Report& report) {
    Addresses stacks;
    for (const Json& thread : report.json.at("threads")) {
      for (const Json& frame : thread.at("frames")) {
        if (frame.at("inlined")) continue;
        stacks[thread.at("id")].push_back(
            std::stoull(frame.at("address").get<std::string>(), {}, 16));
      }
    }
    return stacks;
  }

  Addresses elfutils_addresses(const std::string& words) const {
    Addresses stacks;
    int thread = 0;
    bool is_past_main = false;
    for (const std::string& line : lines_of(output_of("eu-stack " + words))) {
      if (line.starts_with("TID")) {
        thread = std::stoi(line.substr(4));
        is_past_main = false;
      } else if (line.starts_with('#') && !is_past_main) {
        stacks[thread].push_back(std::stoull(line.substr(line.find("0x")), {}, 16));
        is_past_main = line.ends_with(" main");
      }
    }
    return stacks;
  }

  bool kernel_writes_cores_here() const {
    return run("grep -x core /proc/sys/kernel/core_pattern && ulimit -c unlimited").status == 0;
  }
};

TEST_F(Inspect, LiveAndDumpedStacksEqualElfutils) {
  build(waiting);
  start("./program", 13);
  output_of("gcore $(cat pid) && mv core.* core");
  const Addresses expected = elfutils_addresses("--core core -e program");
  ASSERT_EQ(expected.size(), 13U);
  EXPECT_EQ(addresses_in(stack("--core core")), expected);
  output_of("until [ $(cat /proc/$(cat pid)/task/*/syscall | grep -c '^34 ') = 13 ]; do :; done");
  EXPECT_EQ(addresses_in(stack("--pid $(cat pid)")), expected);

  for (const std::string source : {"--pid $(cat pid)", "--core core"}) {
    EXPECT_THAT(output_of("cairn stack --locals " + source),
                AllOf(HasSubstr("depth = 1\n"), HasSubstr("count = 1\n")));
  }
  const std::string text = output_of("cairn stack --core core");
  EXPECT_THAT(text, ::testing::ContainsRegex("6 threads: [^\n]*\\(program\\)\n(.|\n)*6 threads: "));
}

TEST_F(Inspect, AStoppedProcessStaysStopped) {
  build(waiting);
  start("./program", 13);
  const std::string await_stop =
      "for try in $(seq 3000); do [ $(cat /proc/$(cat pid)/task/*/stat | grep -c ' T ') = 13 ] && "
      "exit; sleep 0.02; done; exit 1";
  output_of("kill -STOP $(cat pid); " + await_stop);
  EXPECT_THAT(stack("--pid $(cat pid)").functions(), Contains("main"));
  EXPECT_EQ(run(await_stop).status, 0);
}

TEST_F(Inspect, NoSignalIsLostThoughThreadsComeAndGoAndCairnIsKilled) {
  build(R"(
volatile int received, sent;
void count(int signal) { __sync_fetch_and_add(&received, 1); }
void* brief(void* none) { pthread_kill(pthread_self(), SIGRTMIN); __sync_fetch_and_add(&sent, 1); }
void* idle(void* none) { for (;;) pause(); }
int main(void) {
  pthread_t thread;
  signal(SIGRTMIN, count);
  pthread_create(&thread, 0, idle, 0);
  while (access("enough", F_OK) != 0) {
    pthread_create(&thread, 0, brief, 0);
    pthread_kill(pthread_self(), SIGRTMIN);
    __sync_fetch_and_add(&sent, 1);
    pthread_join(thread, 0);
  }
  printf("lost %d\n", sent - received);
})");
  start("./program");
  output_of(
      "for n in $(seq 10); do cairn stack --json --pid $(cat pid) | grep idle; done\n"
      "for n in $(seq 60); do timeout -s KILL 0.00$((n + 10)) cairn stack --pid $(cat pid) || :; "
      "done\n"
      "touch enough; for try in $(seq 3000); do [ -s out ] && break; sleep 0.02; done; rm pid");
  EXPECT_EQ(read("out"), "lost 0\n");
}

TEST_F(Inspect, AThreadThatCannotStopIsSaidSo) {
  build(R"(int main(void) {
  if (vfork() != 0) return 0;
  creat("ready", 0600);
  while (access("ready", F_OK) == 0) usleep(9999);
  _exit(0);
})");
  output_of("./program >out 2>&1 & echo $! >pid; until [ -e ready ]; do sleep 0.01; done");
  EXPECT_THAT(output_of("cairn stack --pid $(cat pid); rm ready"), HasSubstr("would not stop"));
}

TEST_F(Inspect, NamesFramesInDeletedFiles) {
  write("plugin.c", "#include <unistd.h>\nvoid in_plugin(void) { for (;;) pause(); }");
  output_of("cc -g -shared -fPIC -fomit-frame-pointer plugin.c -o libplugin.so");
  build("int main(void) { in_plugin(); }", "-L. -lplugin -Wl,-rpath,$PWD");
  start("./program");
  output_of("rm program libplugin.so; cp /bin/true program; cp /bin/true libplugin.so");
  // Without its capabilities, Cairn cannot open the library, and reads it from memory.
  for (const std::string guise : {"", "setpriv --bounding-set=-sys_admin,-checkpoint_restore "}) {
    if (run(guise + "true").status != 0) continue;
    const std::string text = output_of(guise + "cairn stack --pid $(cat pid)");
    EXPECT_THAT(text, AllOf(HasSubstr("in_plugin"), HasSubstr("main at program.c:1")));
  }
}

TEST_F(Inspect, FindsFilesInAnotherMountNamespace) {
  if (run("unshare -rm true").status != 0) GTEST_SKIP() << "no mount namespaces here";
  build("void inside(void) { pause(); }\nint main(void) { inside(); }");
  output_of(
      "mkdir place && cp /bin/true place/program && objcopy --only-keep-debug program p.debug"
      " && objcopy --strip-all --add-gnu-debuglink=p.debug program");
  start(
      "unshare -rm sh -c 'mount -t tmpfs none place && mv program p.debug place && exec "
      "place/program'");
  EXPECT_THAT(output_of("cairn stack --pid $(cat pid)"), HasSubstr("inside at program.c:1"));
}

TEST_F(Inspect, SaysWhyItCannotAttach) {
  EXPECT_THAT(refusal("--pid 2000000000"), HasSubstr("there is no process 2000000000"));
  EXPECT_THAT(refusal("--pid 1 --core core", 2), HasSubstr("give one of"));
  build(
      "#include <sys/ptrace.h>\nint main(void) { if (fork() == 0) { ptrace(PTRACE_TRACEME, 0, 0, "
      "0);"
      "printf(\"%d\\n\", getpid()); fflush(stdout); } pause(); }");
  start("./program");
  EXPECT_THAT(
      run("until [ -s out ]; do :; done; cairn stack --pid $(cat out); kill -9 $(cat out)").err,
      HasSubstr("(program) is already tracing it"));
}

TEST_F(Inspect, AKernelsCoreGivesTheCauseAndSurvivesTruncation) {
  if (!kernel_writes_cores_here()) GTEST_SKIP() << "the kernel sends cores elsewhere";
  build(waiting);
  run("ulimit -c unlimited -s 256; ./program crash; mv core.* core");
  const Report whole = stack("--core core");
  EXPECT_EQ(addresses_in(whole), elfutils_addresses("--core core -e program"));
  EXPECT_THAT(whole.functions(), ElementsAre("main"));
  EXPECT_THAT(whole.json.at("stop").at("cause").get<std::string>(), HasSubstr("null pointer"));

  output_of("head -c $(($(stat -c %s core) / 2)) core >half; head -c 300 core >stub");
  const Report half = stack("--core half");
  EXPECT_EQ(half.json.at("threads").size(), 13U);
  EXPECT_THAT(half.err, HasSubstr("half: is truncated"));
  EXPECT_THAT(refusal("--core stub"), HasSubstr("stub: is truncated"));
  EXPECT_THAT(refusal("--core program"), HasSubstr("is not a core dump"));
}

TEST_F(Inspect, ACoresProgramIsKnownByItsBuildId) {
  build("void first(void) { pause(); }\nint main(void) { first(); }");
  start("./program");
  output_of(
      "gcore $(cat pid) && mv core.* core && install -D program root/$PWD/program && mv program "
      "kept");
  build("void other(void) { pause(); pause(); }\nint main(void) { other(); }");

  const Report stale = stack("--core core");
  EXPECT_THAT(stale.functions(), Not(Contains("other")));
  EXPECT_THAT(stale.err, HasSubstr("program: ignored: its build ID"));
  EXPECT_THAT(refusal("--core core --exe program"), HasSubstr("build ID"));
  EXPECT_THAT(stack("--core core --exe kept").functions(), Contains("first"));
  EXPECT_THAT(stack("--core core --sysroot root").functions(), Contains("first"));
}

TEST_F(Inspect, ReadsAnAArch64CoreFromQemu) {
  if (run("ulimit -c unlimited").status != 0) GTEST_SKIP() << "cores are not allowed here";
  write("p.c",
        "void inner(int* p) { *p = 1; }\nvoid outer(void) { inner(0); }\n"
        "int main(void) { outer(); }\nvoid _start(void) { main(); }");
  output_of(
      "clang --target=aarch64-linux-gnu -g -fomit-frame-pointer -nostdlib -static "
      "-fuse-ld=lld p.c -o p");
  run("ulimit -c unlimited; qemu-aarch64 -s 65536 ./p; mv qemu_*.core dump; mv p moved");
  EXPECT_THAT(stack("--core dump --exe moved").functions(), ElementsAre("inner", "outer", "main"));
  EXPECT_THAT(refusal("--core dump"), HasSubstr("--exe"));
}

// QEMU writes no cores for RISC-V, so the program writes its own, laid out by the system's headers.
TEST_F(Inspect, ReadsARiscvCore) {
  write("p.c", R"(#include <elf.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/auxv.h>
    #include <sys/procfs.h>
    static char* top;
    static void dump(int signal, siginfo_t* info, void* context) {
      const unsigned long* registers = ((ucontext_t*)context)->uc_mcontext.__gregs;
      const unsigned long sp = registers[REG_SP], size = (unsigned long)top - sp;
      struct {
        Elf64_Nhdr header; char name[8], status[sizeof(prstatus_t)];
        Elf64_Nhdr next; char next_name[8]; unsigned long vector[4];
      } note = {{5, sizeof note.status, NT_PRSTATUS}, "CORE", "", {5, 32, NT_AUXV}, "CORE",
                {AT_ENTRY, getauxval(AT_ENTRY), AT_PHNUM, getauxval(AT_PHNUM)}};
      prstatus_t status = {.pr_cursig = signal, .pr_pid = 7};
      memcpy(status.pr_reg, registers, sizeof status.pr_reg);
      memcpy(note.status, &status, sizeof status);
      Elf64_Ehdr file = {ELFMAG "\2\1\1", ET_CORE, EM_RISCV, 1, .e_phoff = sizeof file,
                         .e_ehsize = sizeof file, .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 2};
      const unsigned long start = sizeof file + 2 * sizeof(Elf64_Phdr);
      Elf64_Phdr segments[] = {{PT_NOTE, 0, start, 0, 0, sizeof note},
                               {PT_LOAD, PF_R | PF_W, start + sizeof note, sp, 0, size, size}};
      fwrite(&file, sizeof file, 1, stdout);
      fwrite(segments, sizeof segments, 1, stdout);
      fwrite(&note, sizeof note, 1, stdout);
      fwrite((void*)sp, size, 1, stdout);
      exit(0);
    }
    void inner(int* p, int value) { *p = value; }
    void outer(void) { inner(0, 42); }
    int main(int count, char** words) {
      top = (char*)words;
      sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO}, 0);
      outer();
    })");
  output_of("riscv64-linux-gnu-gcc -g -fomit-frame-pointer -static p.c -o p; qemu-riscv64 p >dump");
  EXPECT_THAT(stack("--core dump --exe p").functions(), ElementsAre("inner", "outer", "main"));
  EXPECT_THAT(output_of("cairn stack --locals --core dump --exe p"), HasSubstr("value = 42"));
}

}  // namespace
}  // namespace cairn::testing
