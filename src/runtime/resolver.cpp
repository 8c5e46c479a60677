#include "runtime/resolver.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <ctime>

#include "base/integer_map.hpp"
#include "runtime/host.hpp"
#include "runtime/keep.hpp"
#include "runtime/pool.hpp"
#include "runtime/shared_table.hpp"
#include "symbols/raw_trace.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::runtime {
namespace {

struct Answer {
  std::uint64_t file_key;
  std::span<const Frame> frames;
};

constinit SharedTable<Answer, 14> answers;
constinit std::atomic<std::size_t> frames_kept = 0;

std::uint64_t key_of(const LoadedModule& module, CodeAddress address) {
  return address.for_lookup() - module.bias;
}

// The kernel takes an alternate signal stack to be free once the stack pointer has left it, and
// would put the next signal's frame on top of the handler that is still running there.
class KeepAlternateStack {
 public:
  KeepAlternateStack() {
    stack_t stack{};
    is_on_it_ = sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
    if (!is_on_it_) return;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask_);
  }
  KeepAlternateStack(const KeepAlternateStack&) = delete;
  KeepAlternateStack& operator=(const KeepAlternateStack&) = delete;
  ~KeepAlternateStack() {
    if (is_on_it_) pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  bool is_on_it_;
  sigset_t mask_{};
};

// Reads debug information, for one thread at a time. It works on a stack of its own, because the
// demangler can need hundreds of kilobytes, which a signal handler or a fiber does not have.
class Resolver {
 public:
  // A resolver that is the caller's until `give_back`. Null when memory is exhausted.
  static Resolver* take();
  void give_back() { is_taken_.store(false, std::memory_order_release); }

  std::span<const Frame> resolve(const LoadedModule& module, CodeAddress address, Arena& spill) {
    module_ = &module;
    address_ = address;
    workbench_.clear();
    const KeepAlternateStack keep;
    const auto answer = [](void* self) { static_cast<Resolver*>(self)->answer(); };
    cairn_call_on_stack(this, answer, stack_top_);
    if (workbench_.empty() || frames_kept.load(std::memory_order_relaxed) >= most_frames_kept) {
      return spill.copy_array<Frame>(workbench_.span());
    }
    const std::span<const Frame> frames = workbench_.copy();
    frames_kept.fetch_add(frames.size(), std::memory_order_relaxed);
    if (!frames.empty()) answers.add(key_of(module, address), {module.file_key, frames});
    return frames;
  }

 private:
  static Resolver* make();

  void answer() {
    symbols::Symbolizer* symbolizer = symbolizer_for(*module_);
    if (symbolizer == nullptr) return;
    symbolizer->append_frames(address_, module_->bias, workbench_);
    for (Frame& frame : workbench_) {
      for (auto* text : {&frame.function, &frame.signature, &frame.symbol, &frame.file}) {
        *text = intern(*text);
      }
      frame.module = module_->path;
    }
  }

  // A library that is loaded again, at any address, is read only once.
  symbols::Symbolizer* symbolizer_for(const LoadedModule& module) {
    if (symbols::Symbolizer** known = symbolizers_.find(module.file_key)) return *known;
    const object::Module* files = open_files(module, arena_);
    auto* symbolizer = files != nullptr ? symbols::Symbolizer::create(*files, arena_) : nullptr;
    if (symbolizer != nullptr) symbolizers_.insert(module.file_key, symbolizer);
    return symbolizer;
  }

  // A symbolizer's text may lack a NUL, and may lie in a file that someone later overwrites.
  std::string_view intern(std::string_view text) {
    const std::uint64_t key = symbols::stable_hash(as_bytes(text));
    const std::string_view kept = texts_.find_or(key, [&] { return arena_.copy(text); });
    return kept == text ? kept : arena_.copy(text);
  }

  static constinit inline std::atomic<Resolver*> newest = nullptr;

  Resolver* older_ = nullptr;
  std::atomic<bool> is_taken_ = true;
  void* stack_top_ = nullptr;
  const LoadedModule* module_ = nullptr;
  CodeAddress address_;
  Arena arena_;
  IntegerMap<symbols::Symbolizer*> symbolizers_{arena_};
  IntegerMap<std::string_view> texts_{arena_};
  Vector<Frame> workbench_{arena_};
};

Resolver* Resolver::make() {
  constexpr std::size_t stack_size = std::size_t{1} << 20;
  constexpr std::size_t guard_size = std::size_t{64} << 10;
  auto* resolver = make_forever<Resolver>();
  auto* stack = static_cast<std::uint8_t*>(allocate_forever(stack_size));
  if (resolver == nullptr || stack == nullptr) return nullptr;
  mprotect(stack, guard_size, PROT_NONE);
  resolver->stack_top_ = stack + stack_size;
  while (!newest.compare_exchange_weak(resolver->older_, resolver)) {
  }
  return resolver;
}

// Each resolver reads the files anew, so past a few it is cheaper to wait for one. The wait has an
// end, as their holders may be the code that this signal interrupted, or gone since a fork.
Resolver* Resolver::take() {
  constexpr unsigned made_without_waiting = 4;
  constexpr unsigned most_naps = 1000;
  constexpr timespec nap{.tv_sec = 0, .tv_nsec = 1'000'000};
  for (unsigned naps = 0; naps < most_naps; ++naps) {
    unsigned taken = 0;
    Resolver* oldest_free = nullptr;  // The oldest has read the most.
    for (Resolver* it = newest.load(); it != nullptr; it = it->older_) {
      if (it->is_taken_.load(std::memory_order_relaxed)) {
        ++taken;
      } else {
        oldest_free = it;
      }
    }
    if (oldest_free != nullptr) {
      if (!oldest_free->is_taken_.exchange(true, std::memory_order_acquire)) return oldest_free;
    } else if (taken < made_without_waiting) {
      break;
    } else {
      nanosleep(&nap, nullptr);
    }
  }
  return make();
}

[[gnu::noinline]] std::span<const Frame> read_frames(const LoadedModule& module,
                                                     CodeAddress address, Arena& spill) {
  const KeepErrno keep;
  const KeepUncancelled uncancelled;
  std::span<const Frame> frames;
  if (Resolver* resolver = Resolver::take()) {
    frames = resolver->resolve(module, address, spill);
    resolver->give_back();
  }
  return frames;
}

}  // namespace

std::span<const Frame> frames_at(const LoadedModule& module, CodeAddress address, Arena& spill) {
  const Answer* known = answers.find(
      key_of(module, address), [&](const Answer& it) { return it.file_key == module.file_key; });
  return known != nullptr ? known->frames : read_frames(module, address, spill);
}

}  // namespace cairn::runtime
