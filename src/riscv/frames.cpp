// Call-heavy code spends most of its time in prologues and epilogues, so each is one handler: it
// tests the frame's bounds once, and then moves every register. As with a fused pair, the slots
// that it covers keep their own handlers, and those do the work whenever anything is unusual.
#include "riscv/forms.hpp"

namespace cairn::riscv {
namespace {

using namespace forms;

// `Word` is as the machine's loads give it.
template <typename Word, bool IsChecked>
struct Frames {
  static constexpr std::size_t size = sizeof(Word);
  static constexpr Route route = IsChecked ? Route::checked_keeping : Route::stack;
  using Adjust = Immediate<size == 4 ? Op::addw : Op::add>;
  using Save = Store<std::make_unsigned_t<Word>, route>;
  using Restore = Load<Word, route>;

  [[gnu::always_inline]] static bool is_own(const Core& core, std::uint64_t low,
                                            std::uint64_t high) {
    const Window& stack = core.memory.stack;
    return stack.holds<4>(low - stack.begin) && stack.holds<4>(high - stack.begin) &&
           !(IsChecked && core.checker->is_callers(high - 1));
  }

  // At the slot that lowers sp. Its `mode` counts the saves, and `constant` has their registers.
  static void open(const Slot* slot, Core& core, std::int64_t budget) {
    const std::uint64_t high = core.registers[reg::sp];
    const std::uint64_t low = high + slot->operands.immediate;
    const std::uint64_t offset = low - core.memory.stack.begin;
    if (!is_own(core, low, high) || (IsChecked && !core.checker->try_saves(offset, slot->constant)))
        [[unlikely]] {
      return Adjust::template run<Dispatch>(slot, core, budget);
    }
    core.registers[reg::sp] = low;
    std::uint8_t* const frame = core.memory.stack.host + offset;
    const check::StackShadow::View shadow =
        IsChecked ? core.checker->shadow_at(offset) : check::StackShadow::View{};
    const Slot* const end = slot + 1 + slot->mode;
    for (++slot; slot != end; ++slot) {
      const std::size_t place = slot->operands.immediate;
      if constexpr (IsChecked) shadow.save(place, size, slot->address);
      move<Word, Access::write>(slot, core, frame + place);
    }
    Dispatch::go(slot, core, budget);
  }

  // At the first restore. Its `mode` counts them, and `constant` is the frame's size.
  static void close(const Slot* slot, Core& core, std::int64_t budget) {
    const std::uint64_t low = core.registers[reg::sp];
    const std::uint64_t high = low + slot->constant;
    if (!is_own(core, low, high)) [[unlikely]] {
      return handler<Restore>(slot, core, budget);
    }
    const std::uint64_t offset = low - core.memory.stack.begin;
    std::uint8_t* const frame = core.memory.stack.host + offset;
    const check::StackShadow::View shadow =
        IsChecked ? core.checker->shadow_at(offset) : check::StackShadow::View{};
    for (const Slot* const end = slot + slot->mode; slot != end; ++slot) {
      const std::size_t place = slot->operands.immediate;
      if (IsChecked && !shadow.is_set(place, size)) [[unlikely]] {
        return stop_before(slot, core, budget);
      }
      move<Word, Access::read>(slot, core, frame + place);
    }
    core.registers[reg::sp] = high;
    Return<IsChecked>::template run<Dispatch>(slot + 1, core, budget);
  }

  static bool adjusts(const Slot& slot) {
    return slot.op == Op::addi && slot.operands.rd == reg::sp && slot.operands.rs1 == reg::sp;
  }

  // Only slots that still have the handler which `compile` gave them are taken.
  template <typename Form>
  static bool is_within(const Slot& slot, std::int32_t frame_size) {
    const std::int32_t place = slot.operands.immediate;
    return slot.run == handler<Form> && slot.operands.rs1 == reg::sp && place >= 0 &&
           place % size == 0 && place <= frame_size - static_cast<std::int32_t>(size);
  }

  static void find_prologue(Slot* adjust) {
    const Slot* end = adjust + 1;
    check::Mask saved = 0;
    for (; is_within<Save>(*end, -adjust->operands.immediate); ++end) {
      if ((saved & check::bit(end->operands.rs2)) != 0) break;
      saved |= check::bit(end->operands.rs2);
    }
    if (saved == 0) return;
    adjust->run = open;
    adjust->mode = static_cast<std::uint8_t>(end - adjust - 1);
    adjust->constant = saved;
  }

  // Any of the restores may be the first to run, after one that took a slow path.
  static void find_epilogue(const Slot* first, Slot* adjust) {
    if (adjust[1].run != handler<Return<IsChecked>>) return;
    const std::int32_t frame_size = adjust->operands.immediate;
    for (Slot* slot = adjust; slot-- != first;) {
      if (!is_within<Restore>(*slot, frame_size) || slot->operands.rd == reg::sp) break;
      slot->run = close;
      slot->mode = static_cast<std::uint8_t>(adjust - slot);
      slot->constant = frame_size;
    }
  }

  static void find(std::span<Slot> run) {
    for (Slot& slot : run) {
      if (!adjusts(slot)) continue;
      find_prologue(&slot);
      find_epilogue(run.data(), &slot);
    }
  }
};

template <typename Word>
void find_frames(std::span<Slot> run, bool is_checked) {
  is_checked ? Frames<Word, true>::find(run) : Frames<Word, false>::find(run);
}

}  // namespace

void fuse_frames(std::span<Slot> run, const Core& core) {
  const auto find =
      core.image.xlen == Xlen::rv32 ? find_frames<std::int32_t> : find_frames<std::uint64_t>;
  find(run, core.checker != nullptr);
}

}  // namespace cairn::riscv
