#include "record/open_calls.hpp"

namespace cairn::record {

std::optional<std::uint64_t> EntryRegisters::at_entry(std::uint64_t register_number) {
  if (!general_ || register_number >= general_->size()) return {};
  const x86::Register which = register_numbered(static_cast<abi::Register>(register_number));
  return (*general_)[static_cast<std::size_t>(which)];
}

void OpenCalls::push(OpenCall call) {
  const bool adjoins = call.function != nullptr && is_in_user_code() &&
                       call.arrival != trace::Arrival::signal &&
                       call.frame_address - top().stack_pointer <= 8;
  call.run_start = adjoins ? top().run_start : size();
  slots_[call.return_slot()] = size();
  calls_.push_back(std::move(call));
}

void OpenCalls::pop() {
  slots_.erase(top().return_slot());
  calls_.pop_back();
  if (!empty()) slots_[top().return_slot()] = size() - 1;
}

std::size_t OpenCalls::returning_to(std::uint64_t pc, std::uint64_t stack_pointer) const {
  const auto slot = slots_.find(stack_pointer - 8);
  if (slot == slots_.end()) return 0;
  const OpenCall& call = calls_[slot->second];
  return call.function == nullptr && call.return_address == pc ? slot->second + 1 : 0;
}

std::size_t OpenCalls::holding(const UserFunction& function, std::uint64_t stack_pointer) const {
  const auto slot = slots_.lower_bound(stack_pointer);
  if (slot == slots_.end()) return 0;
  // The slot's latest call may be one that this function made as it left, by a tail call.
  const OpenCall& call = calls_[slot->second];
  if (call.function == nullptr) return 0;
  // Coroutines run one function on many stacks, so the frame must be near, not merely above.
  constexpr std::uint64_t slack = 256;
  const bool is_same = call.function == &function || function.is_label || call.function->is_label;
  return is_same && stack_pointer + slack >= call.stack_pointer ? slot->second + 1 : 0;
}

void OpenCalls::append_user_frames(std::vector<AddressRange>& ranges) const {
  constexpr unsigned most_runs = 256;
  for (std::size_t count = size(), runs = 0; count > 0 && runs < most_runs; ++runs) {
    const OpenCall& innermost = calls_[count - 1];
    count = innermost.run_start;
    if (innermost.function == nullptr) continue;
    ranges.push_back({innermost.stack_pointer, calls_[count].frame_address});
  }
}

const trace::Placement* OpenCalls::variable_at(std::uint64_t address,
                                               const abi::Types& types) const {
  const auto slot = slots_.upper_bound(address);
  if (slot == slots_.end()) return nullptr;
  for (const Placed& variable : calls_[slot->second].variables) {
    const trace::Placement& at = variable.placement;
    if (at.home == trace::Home::memory && address - at.address < types[at.type].size) return &at;
  }
  return nullptr;
}

}  // namespace cairn::record
