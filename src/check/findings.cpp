#include "check/findings.hpp"

namespace cairn::check {
namespace {

constexpr RuleInfo table[] = {
    {Rule::saved_register, "saved-register",
     "save the register on the stack when the function starts, and restore it before each return; "
     "or use a temporary"},
    {Rule::stack_pointer, "stack-pointer",
     "before each return, add back to the stack pointer all that the function took from it"},
    {Rule::return_address, "return-address",
     "keep the return address on the stack across calls, and take it back from the same slot"},
    {Rule::clobbered_read, "clobbered-read",
     "keep the value in a saved register, or store it on the stack before the call and load it "
     "afterwards"},
    {Rule::unset_register, "unset-register",
     "set the register before using it, or pass the value in an argument register"},
    {Rule::dead_stack, "dead-stack",
     "lower the stack pointer before storing, and raise it only when the value is no longer "
     "needed"},
    {Rule::unset_stack, "unset-stack",
     "store to the slot first; if something was stored, check that both use the same offset"},
    {Rule::caller_frame, "caller-frame",
     "lower the stack pointer first, and store only within the space that this makes"},
    {Rule::fixed_register, "fixed-register", "leave it alone, and use a temporary"},
    {Rule::fall_through, "fall-through",
     "end a function with a return, and the program with an exit call; jump to a label with `j`"},
    {Rule::stack_overflow, "stack-overflow",
     "check that the recursion reaches its base case, and that every push has its pop"},
    {Rule::alignment, "alignment",
     "round the frame's size so that the stack is aligned at each call"},
    {Rule::direction_flag, "direction-flag", "clear it with `cld` before each call and return"},
};

}  // namespace

std::span<const RuleInfo> rules() { return table; }

const RuleInfo& info_of(Rule rule) { return table[static_cast<std::size_t>(rule)]; }

std::optional<Rule> find_rule(std::string_view name) {
  for (const RuleInfo& info : table) {
    if (info.name == name) return info.rule;
  }
  return {};
}

}  // namespace cairn::check
