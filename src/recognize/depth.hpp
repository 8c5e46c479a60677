// How much an unknown callee pops: an import, a virtual function, anything called through a
// pointer.
//
// The code after the call usually tells. `add esp, 8` means that the callee left its arguments;
// GCC's `sub esp, 8` gives back the room that the callee took; pushes and then nothing mean that it
// took them. But `add esp` also ends a frame, and one may serve several calls. So each reading is
// only a guess, and the function as a whole checks it: the stack is as deep on all paths that meet,
// and is empty at `ret`. Those are linear equations, and the least sure guesses give way to them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "recognize/state.hpp"

namespace cairn::recognize {

struct Aftermath {
  std::uint32_t removed = 0;
  std::uint32_t restored = 0;
  std::uint64_t address = 0;  // Of the first instruction that does either.
  std::uint64_t end = 0;      // Of the last.
};

// `following` starts just after the call.
Aftermath read_aftermath(std::span<const isa::x86::Instruction> following, const State& state,
                         abi::Platform platform);

struct Guess {
  enum class Trust : std::uint8_t { low, fair, high };

  std::int32_t pops = 0;
  Trust trust = Trust::low;
};

Guess guess_pops(const Aftermath& aftermath, const State& state);

// Each unknown call starts an epoch, in which all stack addresses are wrong by one same amount.
class DepthEquations {
 public:
  // Keeps the solved pops if `is_second_reading`.
  void restart(bool is_second_reading);

  // Returns the new epoch, and puts the solution in `guess` when there is one.
  std::uint16_t add_call(std::uint16_t epoch, Guess& guess);

  // The two addresses are in truth the same.
  void equate(const Value& left, const Value& right);

  // Whether a guess had to change, so that the function must be read again.
  bool solve();

  // Whether the equations alone fix the pop of the call that starts `epoch`. Ask after `solve`.
  bool is_proved(std::uint16_t epoch) const { return epoch > 0 && calls_[epoch - 1].is_proved; }

 private:
  struct Call {
    std::uint16_t before;
    Guess guess;
    bool is_proved = false;
  };

  // An epoch's error is its parent's plus `difference`.
  struct Node {
    std::uint16_t parent = 0;
    std::int64_t difference = 0;
  };

  Node root_of(std::uint16_t epoch);
  void join(std::uint16_t left, std::uint16_t right, std::int64_t difference);

  std::vector<Call> calls_;
  std::vector<Call> solved_;
  std::vector<Node> nodes_;
};

}  // namespace cairn::recognize
