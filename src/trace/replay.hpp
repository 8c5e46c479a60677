// Plays a trace's steps back into what they add up to: each thread's registers and frames, and the
// memory. trace/slots.hpp labels a frame's bytes from this.
//
// A trace does not say what a stack byte is for. That is inferred from how it was written: a store
// of a register that the function must give back, and has not changed, saves it.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/call_text.hpp"
#include "trace/heap.hpp"
#include "trace/reader.hpp"
#include "trace/shadow.hpp"

namespace cairn::trace {

// Calls are numbered in the order in which they begin, from 1.
using FrameId = std::uint32_t;

// Holds the globals, and has no place on a stack.
inline constexpr FrameId global_frame = 0;

struct RegisterValue {
  std::array<std::uint64_t, 8> words{};
  bool is_known = false;

  bool operator==(const RegisterValue&) const = default;
};

enum class Guarded : std::uint8_t { return_address, saved_register, canary };

// A slot that must keep its value until the function takes it back.
struct Guard {
  Guarded kind = Guarded::return_address;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  RegisterId holds = none;
  std::optional<std::uint64_t> original = {};  // Its first word.
  bool is_restored = false;
};

// Any other store into the frame.
struct Temporary {
  std::uint64_t size = 0;
  RegisterId copy_of = none;
};

struct Local {
  VariableId variable = 0;
  Home home = Home::out_of_scope;
  abi::TypeId type = abi::void_type;
  std::uint64_t address = 0;  // Out of scope, the place that is kept for it, or 0.
  RegisterId in_register = none;
  std::vector<std::uint8_t> contents = {};
  bool has_been_in_scope = false;
  bool is_address_taken = false;
};

struct Frame {
  FrameId id = global_frame;
  FrameId caller = global_frame;
  std::uint32_t thread = 0;
  std::uint32_t depth = 0;     // From 0.
  FunctionId function = none;  // `none` for code that runs outside any call.
  Arrival arrival = Arrival::earlier;
  bool is_stepped = true;  // Not so in a library.
  std::string call = {};   // "fact(n=5)"
  std::uint64_t return_address = 0;

  // It covers [low, top), and its stack arguments start at `base`.
  std::uint64_t low = 0;
  std::uint64_t base = 0;
  std::uint64_t top = 0;
  std::uint64_t stack_pointer = 0;

  std::vector<Local> locals = {};
  std::vector<Guard> guards = {};
  std::map<std::uint64_t, Temporary> temporaries = {};
  std::set<std::uint64_t> taken_addresses = {};  // Those that are no variable's.

  std::bitset<128> changed_registers = {};
  bool may_be_written_unseen = false;

  // Pointers among its arguments that led to dead frames. It may since have grown over the place.
  std::vector<std::pair<std::uint64_t, FrameId>> dangling = {};
};

struct Thread {
  // All that a frame has covered, kept for pointers that outlive it.
  struct Grave {
    FrameId id = global_frame;
    std::uint64_t low = 0;
    std::uint64_t top = 0;
  };

  std::vector<RegisterValue> registers;
  std::vector<Frame*> frames;  // Outermost first.
  std::vector<Grave> graves;   // The latest at each depth.
};

// What one step did, with all that a library did before the next one.
struct Effects {
  struct Assignment {
    std::uint32_t thread = 0;
    RegisterId id = 0;
    RegisterValue before;
  };

  enum class StoreKind : std::uint8_t { written, seen, lost };

  struct Store {
    StoreKind kind = StoreKind::written;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::size_t offset = 0;  // In `stored_bytes`, unless it is lost.
    bool is_own = false;     // By the instruction itself.
  };

  enum class Way : std::uint8_t { begins, returns, unwinds };

  struct Transfer {
    Way way = Way::begins;
    const Frame* frame = nullptr;
    std::string result = {};
  };

  struct Message {
    Remark remark = Remark::explanation;
    std::string rule;
    std::string text;
  };

  struct Damage {
    Guard guard;
    FunctionId function = none;
  };

  std::uint32_t thread = 1;
  InstructionId instruction = none;  // `none` for the state that the trace starts in.
  InstructionId next = none;         // Known when the same thread takes the next step.
  const Frame* frame = nullptr;      // The one that it ran in.
  bool is_fatal = false;             // The program died of it before it did anything.
  RegisterId restored = none;        // It took this back from its guard.

  std::vector<Assignment> assignments;
  std::vector<Store> stores;
  std::vector<std::uint8_t> stored_bytes;
  std::vector<Transfer> transfers;
  std::vector<Message> messages;
  std::vector<Damage> damage;
  std::vector<FrameId> reshaped;  // Frames whose slots may have come or gone. There may be repeats.
  std::string output;
};

class Replay {
 public:
  // Reads the trace twice, as a frame keeps room for variables that come into scope later.
  explicit Replay(Reader& reader);

  // Plays the events before the first step, and after that a step each time. False at the end.
  bool advance();

  // Its frames stay valid until the next step, even those that ended.
  const Effects& effects() const { return effects_; }
  std::uint64_t position() const { return position_; }

  const Catalog& catalog() const { return *catalog_; }
  const CallSites& call_sites() const { return call_sites_; }
  Shadow& memory() { return memory_; }
  const Shadow& memory() const { return memory_; }
  const Heap& heap() const { return heap_; }
  const Thread& thread(std::uint32_t number) const { return threads_[number]; }

  const std::string& name_of(FunctionId function) const {
    return function == none ? names_.back() : names_[function];
  }

  // Null when it has ended.
  const Frame* frame(FrameId id) const { return frames_[id].get(); }
  FunctionId function_of(FrameId id) const { return functions_[id]; }

  // Where its own bytes stop: a callee owns its stack arguments.
  std::uint64_t bottom_of(const Frame& frame) const;

  // The live frame that covers the address, or null.
  const Frame* frame_at(std::uint64_t address) const { return owner_of(address); }

  // The frame that the pointer stored at `holder` pointed into when it was stored.
  std::optional<FrameId> first_target(std::uint64_t holder) const;

 private:
  // A variable's distance below its frame's base, while that is the same in every call.
  struct Reservation {
    VariableId variable = 0;
    abi::TypeId type = abi::void_type;
    std::optional<std::uint64_t> offset = {};
  };

  void find_reservations();

  void take(const Call& call);
  void take(const Return& event);
  void take(const Unwind& event);
  void take(const Step& step);
  void take(const RegisterChange& change);
  void take(const MemoryChange& change);
  void take(const MemoryLost& lost);
  void take(const Placement& placement);
  void take(const Output& output);
  void take(const Note& note);

  Thread& current() { return threads_[thread_]; }
  Frame& open_frame(FunctionId function, std::uint64_t base);
  Frame& innermost();
  void close_frame(Effects::Way way, std::string result);
  void note_dangling_arguments(Frame& frame, const Call& call);
  void grow(Frame& frame, std::uint64_t low);
  void follow_stack_pointer();
  void cover_red_zone(std::uint32_t thread, const Instruction& next);
  void label_store(Frame& frame, const Extent& extent);
  void check_guards(const Extent& extent);
  void note_pointers(const Extent& extent, bool is_own);
  void note_taken_address(std::uint64_t address);
  bool may_have_been_set(const Extent& extent) const;
  void note_restoring(Frame& frame, RegisterId id);
  std::optional<FrameId> grave_at(std::uint64_t address) const;
  Frame* owner_of(std::uint64_t address) const;

  // The instruction that the event being read belongs to. Null once it has begun or ended a call.
  const Instruction* acting() const;

  Reader* reader_;
  const Catalog* catalog_;
  CallSites call_sites_;
  std::vector<std::string> names_;
  std::vector<std::vector<Reservation>> reservations_;  // By function.

  Shadow memory_;
  Heap heap_;
  std::vector<Thread> threads_;
  std::vector<std::uint32_t> busy_threads_;     // Those that have frames.
  std::vector<std::unique_ptr<Frame>> frames_;  // By id.
  std::vector<std::unique_ptr<Frame>> just_ended_;
  std::vector<FunctionId> functions_;                   // By frame.
  std::unordered_map<std::uint64_t, FrameId> targets_;  // By where the pointer is stored.

  Effects effects_;
  std::uint32_t thread_ = 1;  // Of the event being read.
  std::optional<Step> pending_;
  bool is_started_ = false;
  std::uint64_t position_ = 0;
};

}  // namespace cairn::trace
