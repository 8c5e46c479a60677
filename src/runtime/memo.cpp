#include "runtime/memo.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "runtime/pool.hpp"

namespace cairn::runtime {
namespace {

// Frames are numbered so that the outermost is `last`: inner ones come and go below it.
// Members have no initialisers, as the memory is zero already and touching it is the main cost.
class Memo {
 public:
  // The return addresses of the whole stack, or none.
  std::span<const std::uint64_t> walk(const Position& start) {
    if (top_ != thread_stack.top()) forget();
    std::size_t next = first_unchanged(start);
    Step* step = steps_.data();
    for (QuickWalk quick(start, top_);; ++step) {
      const Position here = quick.position();
      while (stack_pointers_[next] < here.stack_pointer) ++next;
      if (stack_pointers_[next] == here.stack_pointer && can_join(next, here)) break;
      if (step == &steps_.back()) return give_up(step);
      const QuickRule rule = quick.rule();
      *step = {.position = here, .rule = rule, .module = quick.module()};
      if (quick.step(rule)) continue;
      if (rule.kind() != QuickRule::Kind::outermost || !is_root(here)) return give_up(step);
      ++step;
      next = last + 1;
      break;
    }
    new_frames_ = step - steps_.data();
    if (!keep_from(next) || !add_new_frames()) {
      forget();
      return {};
    }
    return std::span(return_addresses_).subspan(first_);
  }

  // How many frames the last walk had to step through.
  std::size_t new_frames() const { return new_frames_; }

 private:
  static constexpr std::size_t last = 511;

  struct Step {
    Position position;
    QuickRule rule;
    const LoadedModule* module;
  };

  // A frame that was left by its frame pointer. Its return address alone proves nothing: after
  // `alloca`, an old one may still lie in the space that was skipped.
  struct FramePointerCheck {
    std::size_t frame;
    std::uint64_t slot;
    std::uint64_t value;
  };

  // The outermost frame in a library that can be unloaded.
  struct ModuleCheck {
    std::size_t frame;
    const LoadedModule* module;
  };

  void forget() {
    top_ = thread_stack.top();
    first_ = last + 1;
    stack_pointers_[last] = 0;
    stack_pointers_[last + 1] = UINT64_MAX;
    frame_pointer_count_ = module_count_ = 0;
  }

  std::span<const std::uint64_t> give_up(const Step* reached) {
    new_frames_ = reached - steps_.data();
    return {};
  }

  // A fiber's stack that adjoins the thread's passes for a part of it, but may be unmapped.
  bool is_root(const Position& outermost) const {
    constexpr std::uint64_t room_for_thread_locals = std::uint64_t{64} << 10;
    return top_ - outermost.stack_pointer < room_for_thread_locals;
  }

  std::size_t first_unchanged(const Position& start) const {
    const std::uint64_t lowest = start.stack_pointer;
    std::size_t changed = last;  // Below the first frame is a stack pointer of 0.
    while (stack_pointers_[changed] >= lowest &&
           saved_return_address(stack_pointers_[changed], frame_pointer_slots_[changed]) ==
               return_addresses_[changed]) {
      --changed;
    }
    for (const FramePointerCheck& check : std::span(frame_pointers_).first(frame_pointer_count_)) {
      if (check.frame <= changed) break;
      if (check.slot < start.frame_pointer_slot || peek(check.slot) != check.value) {
        return check.frame + 1;
      }
    }
    return changed + 1;
  }

  bool can_join(std::size_t frame, const Position& here) const {
    const bool needs_frame_pointer = frame_pointer_count_ > 0 && frame_pointers_[0].frame >= frame;
    return !needs_frame_pointer || frame_pointer_slots_[frame] == here.frame_pointer_slot;
  }

  // Modules are checked only now, when their frames are known to be live: another thread may be
  // unloading the library that a stale return address points into.
  bool keep_from(std::size_t frame) {
    first_ = frame;
    while (frame_pointer_count_ > 0 && frame_pointers_[frame_pointer_count_ - 1].frame < frame) {
      --frame_pointer_count_;
    }
    while (module_count_ > 0 && modules_[module_count_ - 1].frame < frame) --module_count_;
    for (std::size_t index = module_count_; index-- > 0;) {
      const ModuleCheck& check = modules_[index];
      const auto address = CodeAddress::return_address(return_addresses_[check.frame]);
      if (module_at(address.for_lookup()) != check.module) return false;
    }
    return true;
  }

  bool add_new_frames() {
    if (new_frames_ >= first_) return false;
    std::size_t frame = first_;
    for (std::size_t index = new_frames_; index-- > 0;) {
      const auto& [position, rule, module] = steps_[index];
      --frame;
      return_addresses_[frame] = position.return_address;
      stack_pointers_[frame] = position.stack_pointer;
      frame_pointer_slots_[frame] = position.frame_pointer_slot;
      if (rule.kind() == QuickRule::Kind::by_frame_pointer) {
        frame_pointers_[frame_pointer_count_++] = {.frame = frame,
                                                   .slot = position.frame_pointer_slot,
                                                   .value = peek(position.frame_pointer_slot)};
      }
      if (rule.is_unloadable() && !add_module(frame, module)) return false;
    }
    first_ = frame;
    stack_pointers_[frame - 1] = 0;
    return true;
  }

  bool add_module(std::size_t frame, const LoadedModule* module) {
    for (const ModuleCheck& check : std::span(modules_).first(module_count_)) {
      if (check.module == module) return true;
    }
    if (module_count_ == modules_.size()) return false;
    modules_[module_count_++] = {.frame = frame, .module = module};
    return true;
  }

  std::uint64_t top_;
  std::size_t first_;
  std::size_t new_frames_;
  std::size_t frame_pointer_count_;
  std::size_t module_count_;
  std::array<ModuleCheck, 16> modules_;  // Both kinds of check are outermost first.
  std::array<FramePointerCheck, last + 1> frame_pointers_;
  std::array<std::uint64_t, last + 1> return_addresses_;
  std::array<std::uint64_t, last + 2> stack_pointers_;
  std::array<std::uint64_t, last + 1> frame_pointer_slots_;
  std::array<Step, last + 1> steps_;
};

// Threads are dealt out among a fixed number of memos, so nothing is left to free when one exits.
// Whoever finds a memo taken, by another thread or by the code that a signal interrupted, goes
// without.
struct alignas(64) Slot {
  std::atomic<bool> is_taken = false;
  Memo* memo = nullptr;
};

constinit std::array<Slot, 128> slots;
constinit std::atomic<std::size_t> threads_seen = 0;

struct ThreadState {
  Slot* slot = nullptr;
  // Walks to make without the memo. A thread that captures once never pays for one.
  std::size_t rest = 1;
  // Frames stepped through, less frames saved. While this grows, the memo is only a cost.
  std::size_t debt = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread;

void account(std::size_t stepped, std::size_t total) {
  constexpr std::size_t most_debt = 1024;
  constexpr std::size_t worth_of_a_saved_frame = 3;
  const std::size_t saved = total > stepped ? total - stepped : 0;
  const std::size_t debt = thread.debt + stepped + (total == 0 ? 1 : 0);
  thread.debt = debt - std::min(debt, worth_of_a_saved_frame * saved);
  if (thread.debt > most_debt) {
    thread.debt = 0;
    thread.rest = most_debt / 2;
  }
}

}  // namespace

std::size_t walk_with_memo(const Position& start, std::span<void*> addresses) {
  // The memo needs the whole stack, which is too much work for someone who wants only its top.
  constexpr std::size_t least_capacity = 16;
  if (addresses.size() < least_capacity) return 0;
  if (const std::size_t rest = thread.rest; rest > 0) {
    thread.rest = rest - 1;
    return 0;
  }
  if (thread.slot == nullptr) thread.slot = &slots[threads_seen++ % slots.size()];
  Slot& slot = *thread.slot;
  if (slot.is_taken.exchange(true, std::memory_order_acquire)) return 0;
  if (slot.memo == nullptr) slot.memo = static_cast<Memo*>(allocate_forever(sizeof(Memo)));

  std::span<const std::uint64_t> stack;
  if (slot.memo != nullptr) {
    stack = slot.memo->walk(start);
    account(slot.memo->new_frames(), stack.size());
  }
  if (!stack.empty()) {
    std::memcpy(addresses.data(), stack.data(),
                std::min(addresses.size(), stack.size()) * word_size);
  }
  slot.is_taken.store(false, std::memory_order_release);
  return stack.size();
}

}  // namespace cairn::runtime
