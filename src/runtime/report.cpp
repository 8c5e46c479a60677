#include "runtime/report.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "runtime/modules.hpp"
#include "runtime/resolve.hpp"
#include "runtime/shelter.hpp"

namespace cairn::runtime {
namespace {

// For each step that reads no debug information.
constexpr unsigned step_milliseconds = 2000;

// Address space with nothing behind it, for a process that has reached RLIMIT_AS.
constexpr std::size_t reserve_size = std::size_t{16} << 20;
constinit std::atomic<void*> reserve = nullptr;

constinit CrashOptions options;
struct stat first_destination;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_aborting = false;

bool has_free_descriptor() {
  return Descriptor(open("/", O_PATH | O_CLOEXEC)) || (errno != EMFILE && errno != ENFILE);
}

// Files are opened one at a time, so one descriptor is enough. It is freed in a table that this
// thread has to itself, where no other can take it or miss it.
void find_descriptor() {
  if (has_free_descriptor()) return;
  const unsigned victim = options.descriptor != STDIN_FILENO ? STDIN_FILENO : STDOUT_FILENO;
  if (close_range(victim, victim, CLOSE_RANGE_UNSHARE) != 0) close(victim);
  rlimit limit{};
  if (has_free_descriptor() || getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void append_thread(Text& text) {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  text << "Thread " << gettid() << " (" << Printable{name.data()} << ") of process " << getpid()
       << '\n';
}

// A program that closes stderr gives its number to the next file that it opens. A new log is only
// written to, at its end, and stays open for the program's children.
bool is_now_for_data(int descriptor) {
  struct stat now{};
  if (fstat(descriptor, &now) != 0 || !S_ISREG(now.st_mode)) return false;
  if (now.st_dev == first_destination.st_dev && now.st_ino == first_destination.st_ino)
    return false;
  const int flags = fcntl(descriptor, F_GETFL);
  if ((flags & O_APPEND) != 0) return false;
  return (flags & O_ACCMODE) == O_RDWR || lseek(descriptor, 0, SEEK_CUR) < now.st_size ||
         (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0;
}

// Unlike `write_all`, it waits for a descriptor that does not block.
void write_patiently(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(options.descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) return;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
    pollfd until{.fd = options.descriptor, .events = POLLOUT};
    if (written < 0) poll(&until, 1, -1);
  }
}

// An attempt may be dropped at any instruction, so each has memory of its own.
struct Part {
  Arena arena;
  Text text{arena};
};

void write_report(const Incident& incident) {
  if (is_now_for_data(options.descriptor)) return;
  if (void* memory = reserve.exchange(nullptr)) munmap(memory, reserve_size);
  find_descriptor();

  Trace stack;
  attempt(step_milliseconds, [&] { stack = incident.stack(); });
  Part headline;
  if (!attempt(step_milliseconds, [&] { incident.append_headline(headline.text, stack); })) {
    headline.text << "...";
  }

  Look look;
  Part named;
  bool has_lines = false;
  const bool has_names = attempt(options.milliseconds,
                                 [&] {
                                   look = Look::of(options.style, isatty(options.descriptor) != 0);
                                   has_lines = append_trace(named.text, stack, look, named.arena);
                                 }) &&
                         !named.arena.exhausted();

  Part whole;
  attempt(step_milliseconds, [&] {
    Text& text = whole.text;
    text << (look.stack.colour ? "\x1b[1m" : "") << headline.text.view()
         << (look.stack.colour ? "\x1b[0m\n" : "\n");
    append_thread(text);
    if (has_names) {
      text << named.text.view();
    } else {
      text << "Finding names failed or took too long, so these are raw addresses.\n";
      look.has_names = false;
      append_trace(text, stack, look, whole.arena);
    }
    if (has_names && has_lines) return;
    append_raw(text, stack, whole.arena);
    text << '\n';
  });
  const std::string_view text = whole.text.view();
  attempt(step_milliseconds, [&] {
    write_patiently(text.empty() ? "Crashed, with no memory left for a report\n" : text);
  });
}

}  // namespace

void configure_reports(const CrashOptions& wanted) {
  options = wanted;
  fstat(options.descriptor, &first_destination);
  if (reserve != nullptr) return;
  void* memory = mmap(nullptr, reserve_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED) reserve = memory;
}

void report(const Incident& incident) {
  run_in_shelter([&] { write_report(incident); });
}

void expect_abort() { is_aborting = true; }

bool take_expected_abort() { return std::exchange(is_aborting, false); }

bool is_preloaded_copy(const void* function) {
  const LoadedModule* module = module_at(reinterpret_cast<std::uintptr_t>(function));
  return module != nullptr && base_name(module->path).starts_with("libcairn-preload.so");
}

}  // namespace cairn::runtime
