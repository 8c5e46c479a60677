// Holds a running program to a calling convention. An engine tells it what the program is about to
// do; it knows no instruction set.
//
// Promises are checked by value: a function's first write to a register that it must give back
// logs the old contents, and its return compares them. Reliance is checked by doubt: a register or
// stack byte that the convention does not vouch for is doubtful, a copy of it is too, and a use of
// it is a finding.
//
// Each `try_` function is the common case of an event, inline and free of calls. When it returns
// false nothing has changed, and the engine must tell of the event by its full function.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "abi/conventions.hpp"
#include "base/address.hpp"
#include "check/findings.hpp"
#include "check/stack_shadow.hpp"

namespace cairn::check {

using abi::Register;
using Mask = std::uint64_t;  // A bit for each Register.

constexpr Mask bit(Register number) { return Mask{1} << number; }

// Who wrote an instruction. Compilers bend the rules where they can see that it is safe.
enum class Author : std::uint8_t { person, compiler };

// The program being checked. It is asked only about what looks wrong.
class Subject {
 public:
  virtual std::vector<Frame> stack() = 0;
  virtual Frame frame_at(std::uint64_t address) = 0;
  virtual Author author_of(std::uint64_t address) = 0;

  // The first instruction from `address` on that writes the register.
  virtual std::uint64_t writer_from(std::uint64_t address, Register number) = 0;

  // The instruction of the function at `entry` that best explains a stack pointer so far out.
  virtual std::uint64_t stack_mover(std::uint64_t entry, std::uint64_t end, std::int64_t by) = 0;

  // The register that the instruction stores, if it does.
  virtual std::optional<Register> stored_by(std::uint64_t /*address*/) { return {}; }

  // Whether callees are meant to change what the instruction saved, as an unwinder's do.
  virtual bool expects_overwrite(std::uint64_t /*saver*/) { return false; }

 protected:
  ~Subject() = default;
};

// What an instruction does with an operand.
enum class Use : std::uint8_t {
  copy,     // To a register.
  spill,    // To the stack.
  publish,  // To other memory.
  mask,     // Picks or moves bits, as in setting a bit field.
  compute,
  decide,  // Branches on it.
  commit,  // An address, or an argument of an environment call.
};

// Why a value is doubtful.
struct Doubt {
  Rule rule = Rule::unset_register;
  Register source = 0;           // The register that was first read, or loaded.
  std::uint64_t read_at = 0;     // The instruction that did so.
  std::uint64_t cause = 0;       // The call, the function's entry or the store behind it.
  std::uint64_t callee = 0;      // Of that call, when known,
  bool was_overwritten = false;  // and whether it wrote the register.
  bool is_certain = false;       // A compiler cannot have meant it.
  std::uint64_t time = 0;        // In blocks.
  std::uint64_t bits = ~0ULL;    // Those of the value that are in doubt.
};

struct CallSite {
  std::uint64_t address = 0;
  std::uint64_t target = 0;
  std::uint64_t return_address = 0;
  Author author = Author::person;
};

struct MemoryAccess {
  std::uint64_t instruction = 0;
  std::uint64_t address = 0;
  std::size_t size = 0;
  Register value = 0;  // Loaded or stored.
  Register base = 0;
};

class Checker {
 public:
  Checker(const abi::Convention& convention, RuleSet rules);

  // Hears of each finding when it is first made.
  std::function<void(const Finding&)> listener;

  // Hears of each later time.
  std::function<void(const Finding&)> repeat_listener;

  const std::vector<Finding>& findings() const { return findings_; }

  // `values` is the registers by number, which the engine keeps current. The program's first code
  // has no caller, and so owes nothing.
  void start(Subject& subject, const std::uint64_t* values, std::uint64_t entry);
  void watch_stack(AddressRange addresses);

  // --- Straight-line code. `uses` are the registers that it reads before writing them.

  bool try_block(std::uint64_t address, Mask uses, Mask writes) {
    if ((uses & now_.undefined) != 0) return false;
    write(address, writes);
    return true;
  }

  void write(std::uint64_t address, Mask writes) {
    Mask first = writes & promised_ & ~now_.written;
    now_.undefined &= ~writes;
    now_.written |= writes;
    history_[++time_ % history_size] = {address, writes};
    for (; first != 0; first &= first - 1) {
      const auto number = static_cast<Register>(std::countr_zero(first));
      *debts_end_++ = {values_[number], address, now_.unsaved, number};
    }
  }

  bool is_doubtful(Mask registers) const { return (now_.undefined & registers) != 0; }

  // Returns the doubt that passes to the result, if any does.
  std::optional<Doubt> use(std::uint64_t address, Register number, Use how);

  // After `write`.
  void cast_doubt(Register number, const Doubt& doubt);

  // After an instruction that wrote a register which no function may change.
  void wrote_fixed(std::uint64_t address, Register number, std::uint64_t old_value);

  // --- The stack. An `offset` counts from the start of its addresses.

  bool try_load(std::uint64_t address, std::uint64_t offset, std::size_t size) {
    const std::uint64_t marks = shadow_.marks(offset, size);
    if ((~marks & StackShadow::spread(StackShadow::set, size)) != 0) return false;
    if (address >= top_->stack_pointer) {
      shadow_.set_marks(offset, size, marks | StackShadow::spread(StackShadow::lent, size));
    }
    return true;
  }

  // A load of a register that `is_kept`. The slot is then free for other uses.
  bool try_restore(std::uint64_t address, std::uint64_t offset, std::size_t size) {
    if (shadow_.marks(offset, size) != StackShadow::spread(saved_mark, size)) {
      return try_load(address, offset, size);
    }
    shadow_.set_marks(offset, size, StackShadow::spread(StackShadow::set, size));
    return true;
  }

  bool try_store(std::uint64_t instruction, std::uint64_t offset, std::size_t size,
                 std::uint8_t mark = StackShadow::set) {
    if ((shadow_.marks(offset, size) & StackShadow::spread(StackShadow::saved, size)) != 0) {
      return false;
    }
    shadow_.write(offset, size, StackShadow::spread(mark, size), instruction);
    return true;
  }

  // A store of a register that `is_kept`, into the function's own frame. It is no use of it.
  bool try_save(std::uint64_t instruction, std::uint64_t offset, std::size_t size,
                Register number) {
    if ((now_.unsaved & ~now_.written & bit(number)) == 0) {
      return !is_doubtful(bit(number)) && try_store(instruction, offset, size);
    }
    if (!try_store(instruction, offset, size, saved_mark)) return false;
    now_.unsaved &= ~bit(number);
    return true;
  }

  // The same for a whole prologue, whose frame begins at `offset`. The engine then marks each slot.
  bool try_saves(std::uint64_t offset, Mask registers) {
    if ((registers & ~(now_.unsaved & ~now_.written)) != 0) return false;
    now_.unsaved &= ~registers;
    shadow_.will_write(offset);
    return true;
  }

  StackShadow::View shadow_at(std::uint64_t offset) const { return shadow_.view_at(offset); }

  // The function gives back `size` bytes of its frame, and goes on.
  void release(std::uint64_t address, std::uint64_t size) { shadow_.pop(address, size); }

  bool is_kept(Register number) const { return (kept_ & bit(number)) != 0; }
  bool is_fixed(Mask registers) const { return (fixed_ & registers) != 0; }
  bool is_callers(std::uint64_t address) const { return address >= top_->stack_pointer; }

  // These take any address. `load` returns the doubt on what is loaded.
  std::optional<Doubt> load(const MemoryAccess& access);
  void store(const MemoryAccess& access);
  void store_bytes(std::uint64_t instruction, std::uint64_t address, std::uint64_t size);
  void use_bytes(std::uint64_t instruction, std::uint64_t address, std::uint64_t size);

  // --- Calls. The stack pointer is as before a call instruction, and after a return.

  bool can_call_quickly(std::uint64_t stack_pointer) const {
    return top_ != last_ && debts_end_ < debts_limit_ && (stack_pointer & misalignment_) == 0;
  }

  void call_quickly(const CallSite& site, std::uint64_t stack_pointer) {
    Activation& callee = *++top_;
    callee.earlier_site = callee.site;
    callee.site = site.address;
    callee.entry = site.target;
    callee.return_address = site.return_address;
    callee.stack_pointer = stack_pointer;
    callee.debts = debts_end_;
    callee.author = site.author;
    callee.is_upset = false;
    callee.was_let_down = false;
    // One by one, as a wider load would wait for the stores that wrote them.
    callee.caller.undefined = now_.undefined;
    callee.caller.copied = now_.copied;
    callee.caller.written = now_.written;
    callee.caller.unsaved = now_.unsaved;
    now_ = {.undefined = (now_.undefined & arguments_) | not_given_,
            .copied = now_.copied & arguments_,
            .written = 0,
            .unsaved = kept_};
    shadow_.wipe_below(stack_pointer);
  }

  // A return to the right address.
  bool try_return(std::uint64_t stack_pointer) {
    if (stack_pointer != top_->stack_pointer) return false;
    if ((now_.undefined & now_.copied & kept_) != 0) return false;
    for (const Debt* debt = top_->debts; debt != debts_end_; ++debt) {
      if (values_[debt->number] != debt->value) return false;
    }
    leave(stack_pointer);
    return true;
  }

  void call(const CallSite& site);

  // Judges a return. The call stays open, for a wrong return may well land inside it again.
  void check_return(std::uint64_t address, std::uint64_t target);

  // Ends the innermost call.
  void leave() { leave(values_[stack_pointer_]); }

  void leave(std::uint64_t stack_pointer) {
    Activation& callee = *top_--;
    const State& caller = callee.caller;
    const Mask lost = clobberable_ & (callee.author == Author::person ? ~Mask{0} : now_.written);
    callee.wrote = now_.written;
    debts_end_ = callee.debts;
    now_ = {.undefined = (caller.undefined & lasting_) | lost | (now_.undefined & results_),
            .copied = (caller.copied & lasting_ & ~lost) | (now_.copied & results_),
            .written = caller.written | (now_.written & clobberable_) | link_,
            .unsaved = caller.unsaved};
    shadow_.wipe_below(stack_pointer);
  }

  // Ends the innermost call unjudged, as longjmp does.
  void abandon();

  // The program has moved to another stack, so what lies below this one may be in use.
  void switch_stacks() { shadow_.trust_everything(); }

  // A handler may touch everything, and must leave the code that it interrupted as it was.
  void enter_handler(std::uint64_t address, std::uint64_t handler);
  void leave_handler();

  std::size_t depth() const { return static_cast<std::size_t>(top_ - activations_.data()); }

  // --- What only an engine can notice.

  void fell_through(std::uint64_t address, std::uint64_t function);
  void overflowed(std::uint64_t address, std::uint64_t stack_size);
  void left_direction_set(std::uint64_t address, std::uint64_t setter, bool at_call);

 private:
  static constexpr std::uint8_t saved_mark = StackShadow::set | StackShadow::saved;
  static constexpr std::size_t history_size = 1024;

  // Of the running function.
  struct State {
    Mask undefined = 0;
    Mask copied = 0;   // The undefined ones whose reason is in `doubts_`.
    Mask written = 0;  // By it, or by its callees and not given back.
    Mask unsaved = 0;
  };

  struct Debt {
    std::uint64_t value;
    std::uint64_t block;
    Mask unsaved;  // As it was then.
    Register number;
  };

  // One call. When it has ended, it stays to describe its caller's latest call.
  struct Activation {
    std::uint64_t site = 0;
    std::uint64_t earlier_site = 0;
    std::uint64_t entry = 0;
    std::uint64_t return_address = 0;
    std::uint64_t stack_pointer = 0;
    State caller;
    Mask wrote = 0;
    Debt* debts = nullptr;  // Where its own begin.
    Author author = Author::person;
    bool is_upset = false;      // Its stack is wrong through a fault that is already reported.
    bool was_let_down = false;  // Its entry in `given_` is its own.
  };

  struct Block {
    std::uint64_t address;
    Mask writes;
  };

  // A store over a register that the storing function had saved, and the call that it was made in.
  struct Spoiler {
    std::uint64_t store = 0;
    std::uint64_t site = 0;
    std::uint64_t stack_pointer = 0;
  };

  void make_room();
  void note_spoiler(const MemoryAccess& access);
  std::optional<std::uint64_t> spoiler_of(Register number) const;
  void check_debt(std::uint64_t address, const Debt& debt);
  void excuse_callers(const Debt& debt);
  bool is_excused(Register number);
  void check_target(std::uint64_t address, std::uint64_t target);
  Doubt doubt_on(Register number, std::uint64_t address) const;
  bool is_reliance(const Doubt& doubt, Use how, bool is_direct, Author author) const;
  bool is_unset(std::uint64_t address) const;
  std::optional<Doubt> doubt_on_stack(const MemoryAccess& access, std::uint64_t offset);
  void check_overwrite(const MemoryAccess& access, bool is_save);
  void report(const Doubt& doubt);
  std::optional<std::uint64_t> last_writer(Register number, std::uint64_t time);

  // Counts a finding. True when it is new, and must then be given to `add`.
  bool is_new(Rule rule, std::optional<Register> number, std::uint64_t address);
  void add(Rule rule, std::optional<Register> number, std::uint64_t address, std::uint64_t damage,
           std::string message);
  std::string name_of(std::uint64_t address);
  std::string line_of(std::uint64_t address);
  std::string value_text(Register number, std::uint64_t value) const;

  State now_;
  const std::uint64_t* values_ = nullptr;
  Activation* top_ = nullptr;
  Activation* last_ = nullptr;
  Debt* debts_end_ = nullptr;
  Debt* debts_limit_ = nullptr;
  std::uint64_t time_ = 0;
  StackShadow shadow_;

  // The convention, as sets.
  Mask promised_ = 0;
  Mask link_ = 0;
  Mask kept_ = 0;  // Both of those.
  Mask arguments_ = 0;
  Mask results_ = 0;
  Mask clobberable_ = 0;
  Mask lasting_ = 0;  // A call does not give these a value.
  Mask not_given_ = 0;
  Mask fixed_ = 0;
  std::uint64_t misalignment_ = 0;
  Register stack_pointer_;

  std::vector<Activation> activations_;
  std::vector<Debt> debts_;
  const abi::Convention* convention_;
  const abi::Machine* machine_;
  RuleSet rules_;
  Subject* subject_ = nullptr;
  std::vector<Finding> findings_;
  std::map<std::tuple<Rule, std::optional<Register>, std::uint64_t>, std::size_t> places_;
  std::array<Doubt, 64> doubts_;
  std::array<Spoiler, 64> spoilers_;
  std::unordered_map<std::uint64_t, Doubt> suspects_;  // For each stack byte that is so marked.
  // By depth: what a call was given in the registers that a callee spoiled before it wrote them.
  std::unordered_map<std::size_t, std::map<Register, std::uint64_t>> given_;
  std::array<Block, history_size> history_;
};

}  // namespace cairn::check
