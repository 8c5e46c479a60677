// Dies in the way that its argument names. It knows nothing of any handler: one is linked beside it
// as `install_handler`, or preloaded. A comment marks each line that a report must name.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <thread>
#include <vector>

#define FUNCTION [[gnu::noinline]] void
#define NOT_A_TAIL_CALL asm volatile("" ::: "memory")

[[gnu::weak]] void install_handler();

int* volatile null = nullptr;
void* volatile kept = nullptr;
volatile int zero = 0;

[[gnu::always_inline]] inline void store() { null[2] = 1; }  // at store
FUNCTION write_null() { store(); }                           // at write_null

FUNCTION call_null() {
  reinterpret_cast<void (*)()>(null)();  // at call_null
  NOT_A_TAIL_CALL;
}

FUNCTION call_wild() {
  reinterpret_cast<void (*)()>(0x12345678 + zero)();  // at call_wild
  NOT_A_TAIL_CALL;
}

FUNCTION measure_null() { zero = std::strlen(reinterpret_cast<char*>(null)); }  // at measure_null

FUNCTION write_constant() {
  kept = const_cast<char*>("constant");
  *static_cast<char*>(kept) = 0;  // at write_constant
}

FUNCTION read_past_file() {
  kept = mmap(nullptr, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  zero = *static_cast<int*>(kept);  // at read_past_file
}

FUNCTION divide() { zero = 7 / zero; }    // at divide
FUNCTION trap() { __builtin_trap(); }     // at trap
FUNCTION fail_assert() { assert(zero); }  // at fail_assert

FUNCTION breakpoint() {
  raise(SIGTRAP);  // at breakpoint
  NOT_A_TAIL_CALL;
}

// With a second thread, the C library holds its lock when it finds out.
FUNCTION free_twice() {
  std::thread(pause).detach();
  kept = std::malloc(5000);
  void* volatile neighbour = std::malloc(5000);
  std::free(kept);
  std::free(kept);  // at free_twice
  std::free(neighbour);
}

FUNCTION smash_heap() {
  std::thread(pause).detach();
  kept = std::malloc(5000);
  std::memset(kept, 0xff, malloc_usable_size(kept) + 64);
  kept = std::malloc(100'000);  // at smash_heap
}

FUNCTION hold_loader_lock() {
  static std::atomic<bool> is_held;
  const auto hold = [](dl_phdr_info*, std::size_t, void*) { return is_held = true, pause(); };
  std::thread([hold] { dl_iterate_phdr(hold, nullptr); }).detach();
  while (!is_held) usleep(1000);
  write_null();  // at hold_loader_lock
  NOT_A_TAIL_CALL;
}

FUNCTION use_all_descriptors() {
  const rlimit few{20, 20};
  setrlimit(RLIMIT_NOFILE, &few);
  while (dup(1) >= 0) continue;
  write_null();  // at use_all_descriptors
  NOT_A_TAIL_CALL;
}

FUNCTION use_all_memory() {
  const rlimit little{200 << 20, 200 << 20};
  setrlimit(RLIMIT_AS, &little);
  for (std::size_t size = 1 << 26; size >= 4096; size /= 2) {
    while (mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
      continue;
  }
  write_null();  // at use_all_memory
  NOT_A_TAIL_CALL;
}

FUNCTION ping();

FUNCTION pong() {
  if (zero == 0) ping();  // at pong
  NOT_A_TAIL_CALL;
}

FUNCTION ping() {
  if (zero == 0) pong();  // at ping
  NOT_A_TAIL_CALL;
}

FUNCTION overflow() {
  ping();  // at overflow
  NOT_A_TAIL_CALL;
}

FUNCTION overflow_thread() { std::thread(overflow).join(); }

FUNCTION overflow_c11_thread() {
  thrd_t thread;
  thrd_create(&thread, [](void*) { return overflow(), 0; }, nullptr);
  thrd_join(thread, nullptr);
}

FUNCTION smash_stack() {
  *(static_cast<void* volatile*>(__builtin_frame_address(0)) + 1) = &environ;
  write_null();  // at smash_stack
  NOT_A_TAIL_CALL;
}

FUNCTION crash_together() {
  std::atomic<int> waiting = 4;
  std::vector<std::thread> threads(waiting);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (--waiting; waiting > 0;) std::this_thread::yield();
      write_null();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// The first thread exits as soon as it sees that the second is in a handler.
FUNCTION crash_while_exiting() {
  static std::atomic<int> id;
  std::thread([] { id = gettid(), write_null(); }).detach();
  for (char status[4096] = ""; std::strstr(status, "SigBlk:\tfffffffe") == nullptr;) {
    std::snprintf(status, sizeof status, "/proc/self/task/%d/status", id.load());
    const int file = open(status, O_RDONLY);
    if (file >= 0 && read(file, status, sizeof status - 1) > 0) close(file);
  }
  std::exit(0);
}

FUNCTION throw_error() { throw std::runtime_error("no \x1b[way"); }  // at throw_error
FUNCTION throw_int() { throw 42; }                                   // at throw_int

struct Tagged {
  virtual ~Tagged() = default;
};

struct Tangled : Tagged, virtual std::exception {
  const char* what() const noexcept override { return zero == 0 ? "tangled" : (write_null(), ""); }
};

FUNCTION throw_tangled() { throw Tangled(); }  // at throw_tangled

FUNCTION throw_faulty() {
  zero = 1;
  throw Tangled();  // at throw_faulty
}

FUNCTION rethrow_elsewhere() {
  try {
    throw_error();
  } catch (...) {
    std::thread([error = std::current_exception()] { std::rethrow_exception(error); }).join();
  }
}

sigjmp_buf recovery;

void earlier_handler(int /*signal*/) {
  if (write(STDERR_FILENO, "earlier handler\n", 16) != 16) return;
  const char* ending = std::getenv("EARLIER");
  if (std::strcmp(ending, "abort") == 0) std::abort();
  if (std::strcmp(ending, "raise") == 0) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  if (std::strcmp(ending, "recover") == 0 && zero++ == 0) siglongjmp(recovery, 1);
}

#define CASE(function) {#function, function}
const std::pair<const char*, void (*)()> cases[] = {
    CASE(write_null),
    CASE(call_null),
    CASE(call_wild),
    CASE(write_constant),
    CASE(read_past_file),
    CASE(divide),
    CASE(trap),
    CASE(fail_assert),
    CASE(breakpoint),
    CASE(free_twice),
    CASE(smash_heap),
    CASE(hold_loader_lock),
    CASE(use_all_memory),
    CASE(use_all_descriptors),
    CASE(overflow),
    CASE(overflow_thread),
    CASE(overflow_c11_thread),
    CASE(smash_stack),
    CASE(crash_together),
    CASE(crash_while_exiting),
    CASE(throw_error),
    CASE(throw_int),
    CASE(throw_tangled),
    CASE(throw_faulty),
    CASE(rethrow_elsewhere),
    CASE(measure_null),
};

int main(int count, char** words) {
  if (std::getenv("EARLIER") != nullptr) signal(SIGSEGV, earlier_handler);
  if (install_handler != nullptr) install_handler();
  if (count > 2) unlink(words[2]);
  sigsetjmp(recovery, 1);
  for (const auto& [name, die] : cases) {
    if (count > 1 && std::strcmp(name, words[1]) == 0) die();  // at main
  }
  return 0;
}
