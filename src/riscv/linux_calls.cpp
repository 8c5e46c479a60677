// Dispatch, and the system calls about memory, time and the process. The process has one thread,
// and no signal is ever delivered to a handler.
#include "riscv/linux_calls.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "process/signals.hpp"
#include "riscv/core.hpp"
#include "riscv/linux_call.hpp"

namespace cairn::riscv {
namespace {

constexpr std::int64_t own_id = 1000;
constexpr std::uint64_t page_size = GuestMemory::page_size;

GuestMemory& memory_of(const LinuxCall& call) { return call.machine.core().memory; }

// Whole pages go back to the host, which gives zeros for them from then on.
void clear(const LinuxCall& call, AddressRange range) {
  const std::span<std::uint8_t> rest = memory_of(call).from(range.begin, Access::write);
  const std::size_t size = std::min<std::uint64_t>(rest.size(), range.size());
  const std::size_t head = std::min(size, round_up(range.begin, page_size) - range.begin);
  const std::size_t pages = (size - head) / page_size * page_size;
  std::fill_n(rest.data(), head, 0);
  if (pages != 0) madvise(rest.data() + head, pages, MADV_DONTNEED);
  std::fill_n(rest.data() + head + pages, size - head - pages, 0);
}

std::int64_t move_break(const LinuxCall& call) {
  LinuxProcess& process = call.process;
  const std::uint64_t wanted = call.word(0);
  if (wanted >= process.heap_start && memory_of(call).extend_heap(wanted)) {
    if (wanted < process.heap_end) clear(call, {wanted, process.heap_end});
    process.heap_end = wanted;
  }
  return static_cast<std::int64_t>(process.heap_end);
}

// Takes `range` out of the unmapped addresses.
void claim(std::map<std::uint64_t, std::uint64_t>& unmapped, AddressRange range) {
  auto gap = unmapped.upper_bound(range.begin);
  if (gap != unmapped.begin() && std::prev(gap)->second > range.begin) --gap;
  while (gap != unmapped.end() && gap->first < range.end) {
    const auto [begin, end] = *gap;
    gap = unmapped.erase(gap);
    if (begin < range.begin) unmapped[begin] = range.begin;
    if (range.end < end) unmapped[range.end] = end;
  }
}

// Empty unless it is whole pages among the mappings.
AddressRange mapping_at(std::uint64_t address, std::uint64_t size) {
  constexpr AddressRange all = GuestMemory::linux_mappings;
  if (address % page_size != 0 || !fits(address - all.begin, size, all.size())) return {};
  return {address, address + round_up(size, page_size)};
}

std::int64_t map(const LinuxCall& call) {
  const std::uint64_t size = call.word(1);
  const int flags = call.integer(3);
  const bool has_file = (flags & MAP_ANONYMOUS) == 0;
  if (size == 0) return -EINVAL;
  // A file is copied in, so nothing written could reach it.
  if (has_file && (flags & MAP_SHARED) != 0 && (call.integer(2) & PROT_WRITE) != 0) return -ENODEV;
  if (has_file && call.descriptor(4) < 0) return -EBADF;
  auto& unmapped = call.process.unmapped;
  const auto gap = std::ranges::find_if(
      unmapped, [&](const auto& free) { return free.second - free.first >= size; });
  const std::uint64_t first_fit = gap != unmapped.end() ? gap->first : 0;
  const AddressRange range = mapping_at((flags & MAP_FIXED) != 0 ? call.word(0) : first_fit, size);
  if (range.empty() || !memory_of(call).extend_mappings(range.end)) return -ENOMEM;
  clear(call, range);
  if (has_file) {
    const auto offset = static_cast<off_t>(call.word(5) * (call.is_wide() ? 1 : page_size));
    std::uint8_t* const host = memory_of(call).from(range.begin, Access::write).data();
    if (pread(call.descriptor(4), host, size, offset) < 0) return -errno;
  }
  claim(unmapped, range);
  if ((call.integer(2) & PROT_EXEC) != 0) call.machine.core().code_changed = true;
  return static_cast<std::int64_t>(range.begin);
}

std::int64_t unmap(const LinuxCall& call) {
  AddressRange range = mapping_at(call.word(0), call.word(1));
  if (range.empty()) return -EINVAL;
  clear(call, range);
  auto& unmapped = call.process.unmapped;
  claim(unmapped, range);
  if (const auto next = unmapped.extract(range.end)) range.end = next.mapped();
  const auto after = unmapped.upper_bound(range.begin);
  if (after != unmapped.begin() && std::prev(after)->second == range.begin) {
    range.begin = std::prev(after)->first;
  }
  unmapped[range.begin] = range.end;
  return 0;
}

std::int64_t advise(const LinuxCall& call) {
  if (call.integer(2) == MADV_DONTNEED) clear(call, mapping_at(call.word(0), call.word(1)));
  return 0;
}

std::int64_t flush_code(const LinuxCall& call) {
  call.machine.core().code_changed = true;
  return 0;
}

std::int64_t end_process(const LinuxCall& call) {
  call.machine.exit(call.integer(0));
  return 0;
}

template <unsigned SignalIndex>
std::int64_t send_signal(const LinuxCall& call) {
  const int signal = call.integer(SignalIndex);
  if (call.integer(0) != own_id && call.integer(0) != 0) return -ESRCH;
  if (signal < 0 || signal >= NSIG) return -EINVAL;
  if (signal == 0 || signal == SIGCHLD || signal == SIGCONT || signal == SIGWINCH) return 0;
  throw Fault{.message = signal == SIGABRT ? "the program called abort"
                                           : concatenate("the program sent itself ",
                                                         process::signal_name(signal)),
              .signal = signal};
}

// Says that every handler is the default one, or that no signal is blocked.
template <std::size_t Words>
std::int64_t answer_zeros(const LinuxCall& call) {
  constexpr std::array<std::uint8_t, 32> zeros = {};
  const std::size_t size = Words * call.word_size() + 8;
  if (call.word(2) != 0) call.machine.write(call.word(2), Bytes(zeros).first(size));
  return 0;
}

std::int64_t clock_time(const LinuxCall& call) {
  timespec now{};
  if (call.integer(0) < 0 || clock_gettime(call.integer(0), &now) != 0) return -EINVAL;
  call.store(call.word(1), 8, {now.tv_sec, now.tv_nsec});
  return 0;
}

std::int64_t time_of_day(const LinuxCall& call) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (call.word(0) != 0) call.store(call.word(0), 8, {now.tv_sec, now.tv_nsec / 1000});
  return 0;
}

std::int64_t process_times(const LinuxCall& call) {
  const std::int64_t ticks = std::clock() / (CLOCKS_PER_SEC / 100);
  if (call.word(0) != 0) call.store(call.word(0), call.word_size(), {ticks, 0, 0, 0});
  return ticks;
}

std::int64_t resource_usage(const LinuxCall& call) {
  const std::int64_t used = std::clock();
  call.store(call.word(1), call.word_size(),
             {used / CLOCKS_PER_SEC, used % CLOCKS_PER_SEC, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
              0, 0, 0});
  return 0;
}

std::int64_t sleep_by(const LinuxCall& call, clockid_t clock, int flags, std::uint64_t address) {
  const timespec time{static_cast<time_t>(call.load(address, 8)),
                      static_cast<long>(call.load(address + 8, 4))};
  return -clock_nanosleep(clock, flags, &time, nullptr);
}

std::int64_t sleep_by_clock(const LinuxCall& call) {
  return call.integer(0) < 0 ? -EINVAL
                             : sleep_by(call, call.integer(0), call.integer(1), call.word(2));
}

std::int64_t resource_limit(const LinuxCall& call) {
  const std::int64_t limit = call.integer(1) == RLIMIT_STACK
                                 ? static_cast<std::int64_t>(GuestMemory::linux_stack.size())
                                 : -1;
  if (call.word(3) != 0) call.store(call.word(3), 8, {limit, limit});
  return 0;
}

// glibc's qsort asks how much memory there is.
std::int64_t system_information(const LinuxCall& call) {
  constexpr std::int64_t memory = GuestMemory::heap_limit;
  call.store(call.word(0), call.word_size(), {1, 0, 0, 0, memory, memory, 0, 0, 0, 0, 1, 0, 0, 1});
  return 0;
}

std::int64_t system_name(const LinuxCall& call) {
  constexpr std::size_t field_size = 65;
  std::string fields;
  for (const char* field :
       {"Linux", "cairn", "6.1.0", "#1", call.is_wide() ? "riscv64" : "riscv32", ""}) {
    fields += field;
    fields.resize(fields.size() / field_size * field_size + field_size);
  }
  call.machine.write(call.word(0), as_bytes(fields));
  return 0;
}

std::int64_t random_bytes(const LinuxCall& call) {
  std::array<std::uint8_t, 256> bytes;
  const ssize_t count = getrandom(bytes.data(), std::min(bytes.size(), call.word(1)), 0);
  if (count > 0) call.machine.write(call.word(0), Bytes(bytes).first(count));
  return or_errno(count);
}

// With one thread, there is nobody to wake, and nobody who could.
std::int64_t use_futex(const LinuxCall& call) {
  const int operation = call.integer(1) & 0x7f;
  if (operation != 0 && operation != 9) return 0;
  if (call.load(call.word(0), 4) != static_cast<std::uint32_t>(call.word(2))) return -EAGAIN;
  if (call.word(3) != 0) return -ETIMEDOUT;
  throw Fault{.message = "the program waits for a lock that it holds itself"};
}

template <std::int64_t Answer>
std::int64_t always(const LinuxCall& /*call*/) {
  return Answer;
}

constexpr LinuxRow rows[] = {
    {93, "exit", 1, end_process},
    {94, "exit_group", 1, end_process},
    {96, "set_tid_address", 1, always<own_id>},
    {98, "futex", 2, use_futex},
    {99, "set_robust_list", 1, always<0>},
    {101, "nanosleep", 1,
     [](const LinuxCall& call) { return sleep_by(call, CLOCK_MONOTONIC, 0, call.word(0)); }},
    {113, "clock_gettime", 2, clock_time},
    {115, "clock_nanosleep", 3, sleep_by_clock},
    {124, "sched_yield", 0, always<0>},
    {129, "kill", 2, send_signal<1>},
    {130, "tkill", 2, send_signal<1>},
    {131, "tgkill", 3, send_signal<2>},
    {134, "rt_sigaction", 3, answer_zeros<2>},
    {135, "rt_sigprocmask", 3, answer_zeros<0>},
    {153, "times", 1, process_times},
    {160, "uname", 1, system_name},
    {165, "getrusage", 2, resource_usage},
    {169, "gettimeofday", 1, time_of_day},
    {172, "getpid", 0, always<own_id>},
    {173, "getppid", 0, always<1>},
    {174, "getuid", 0, always<own_id>},
    {175, "geteuid", 0, always<own_id>},
    {176, "getgid", 0, always<own_id>},
    {177, "getegid", 0, always<own_id>},
    {178, "gettid", 0, always<own_id>},
    {179, "sysinfo", 1, system_information},
    {214, "brk", 1, move_break},
    {215, "munmap", 2, unmap},
    {216, "mremap", 3, always<-ENOMEM>},  // realloc then copies.
    {222, "mmap", 4, map},
    {226, "mprotect", 3, always<0>},
    {233, "madvise", 3, advise},
    {258, "riscv_hwprobe", 0, always<-ENOSYS>},
    {259, "riscv_flush_icache", 2, flush_code},
    {261, "prlimit64", 4, resource_limit},
    {278, "getrandom", 2, random_bytes},
    {293, "rseq", 0, always<-ENOSYS>},
    {403, "clock_gettime64", 2, clock_time},
    {407, "clock_nanosleep_time64", 3, sleep_by_clock},
    {422, "futex_time64", 2, use_futex},
};

const LinuxRow* find_row(std::uint64_t number) {
  for (const std::span<const LinuxRow> table :
       {linux_file_calls(), std::span<const LinuxRow>(rows)}) {
    const auto row = std::ranges::find(table, number, &LinuxRow::number);
    if (row != table.end()) return &*row;
  }
  return nullptr;
}

std::string number_text(std::int64_t value) {
  return value < 0x10000 ? concatenate(value)
                         : concatenate("0x", Hex{static_cast<std::uint64_t>(value)});
}

std::string explanation(const Machine& machine, const LinuxRow& row, std::int64_t result) {
  std::string text = concatenate(row.name, '(');
  for (unsigned index = 0; index < row.shown; ++index) {
    text += index > 0 ? ", " : "";
    text += number_text(static_cast<std::int64_t>(machine.peek(reg::a0 + index)));
  }
  if (machine.core().exit_status) return text + ") ends the program";
  if (result >= 0) return concatenate(text, ") gives ", number_text(result));
  return concatenate(text, ") fails: ", std::strerror(static_cast<int>(-result)));
}

}  // namespace

LinuxCalls::LinuxCalls(const Image& image, const Sandbox& sandbox)
    : process_{.sandbox = &sandbox, .heap_start = image.heap_start, .heap_end = image.heap_start} {
  // Copies, so that the program cannot close Cairn's own.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    process_.files.emplace_back(fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
  process_.unmapped[GuestMemory::linux_mappings.begin] = GuestMemory::linux_mappings.end;
}

void LinuxCalls::call(Machine& machine) {
  const std::uint64_t number = machine.get(reg::a7);
  const LinuxRow* const row = find_row(number);
  std::int64_t result = -ENOSYS;
  if (row == nullptr) {
    const std::string lack = concatenate("there is no system call ", number, " here, so it fails");
    machine.explain(lack);
    constexpr std::size_t most_to_say = 16;
    if (process_.missed.size() < most_to_say && process_.missed.insert(number).second) {
      write_all(STDERR_FILENO, concatenate("cairn: ", lack, '\n'));
    }
  } else {
    try {
      result = row->run({machine, process_});
    } catch (const Fault& fault) {
      if (fault.kind == FaultKind::failed_call) throw;
      result = -EFAULT;
    }
    if (machine.is_observed()) machine.explain(explanation(machine, *row, result));
  }
  if (!machine.core().exit_status) machine.set(reg::a0, static_cast<std::uint64_t>(result));
}

void LinuxCalls::breakpoint(Machine& /*machine*/) { throw Fault{FaultKind::breakpoint}; }

}  // namespace cairn::riscv
