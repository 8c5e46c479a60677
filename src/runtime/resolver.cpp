#include "runtime/resolver.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <ctime>
#include <functional>

#include "base/integer_map.hpp"
#include "runtime/host.hpp"
#include "runtime/keep_errno.hpp"
#include "runtime/pool.hpp"
#include "runtime/shared_table.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::runtime {
namespace {

struct Answer {
  const LoadedModule* module;
  CodeAddress address;
  std::span<const Frame> frames;
};

constinit SharedTable<Answer, 12> answers;

std::uint64_t hash(std::string_view text) { return std::hash<std::string_view>{}(text); }

// Reads debug information, for one thread at a time. It works on a stack of its own, because the
// demangler can need hundreds of kilobytes, which a signal handler or a fiber does not have.
class Resolver {
 public:
  // A resolver that is the caller's until `give_back`. Null when memory is exhausted.
  static Resolver* take();
  void give_back() { is_taken_.store(false, std::memory_order_release); }

  std::span<const Frame> resolve(const LoadedModule& module, CodeAddress address) {
    question_ = {.module = &module, .address = address};
    const auto answer = [](void* self) { static_cast<Resolver*>(self)->answer(); };
    cairn_call_on_stack(this, answer, stack_top_);
    return question_.frames;
  }

 private:
  static Resolver* make();

  void answer() {
    symbols::Symbolizer* symbolizer = symbolizer_for(*question_.module);
    if (symbolizer == nullptr) return;
    workbench_.clear();
    symbolizer->append_frames(question_.address, question_.module->bias, workbench_);
    for (Frame& frame : workbench_) {
      for (auto* text : {&frame.function, &frame.signature, &frame.symbol, &frame.file}) {
        *text = intern(*text);
      }
      frame.module = question_.module->path;
    }
    question_.frames = workbench_.copy();
  }

  // A library that is loaded again, at any address, is read only once.
  symbols::Symbolizer* symbolizer_for(const LoadedModule& module) {
    const std::uint64_t key = hash(module.path) + 3 * hash(as_text(module.witness));
    if (symbols::Symbolizer** known = symbolizers_.find(key)) return *known;
    const object::Module* files = open_files(module, arena_);
    auto* symbolizer = files != nullptr ? symbols::Symbolizer::create(*files, arena_) : nullptr;
    if (symbolizer != nullptr) symbolizers_.insert(key, symbolizer);
    return symbolizer;
  }

  // A symbolizer's text may lack a NUL, and may lie in a file that someone later overwrites.
  std::string_view intern(std::string_view text) {
    const std::string_view kept = texts_.find_or(hash(text), [&] { return arena_.copy(text); });
    return kept == text ? kept : arena_.copy(text);
  }

  static constinit inline std::atomic<Resolver*> newest = nullptr;

  Resolver* older_ = nullptr;
  std::atomic<bool> is_taken_ = true;
  void* stack_top_ = nullptr;
  Answer question_{};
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
                                                     CodeAddress address) {
  const KeepErrno keep;
  int cancellation =
      0;  // Opening a file is a point of cancellation, which would unwind through here.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  std::span<const Frame> frames;
  if (Resolver* resolver = Resolver::take()) {
    frames = resolver->resolve(module, address);
    resolver->give_back();
  }
  pthread_setcancelstate(cancellation, nullptr);
  if (!frames.empty()) answers.add(address.value(), {&module, address, frames});
  return frames;
}

}  // namespace

std::span<const Frame> frames_at(const LoadedModule& module, CodeAddress address) {
  const Answer* known = answers.find(address.value(), [&](const Answer& it) {
    return it.module == &module && it.address == address;
  });
  return known != nullptr ? known->frames : read_frames(module, address);
}

}  // namespace cairn::runtime
