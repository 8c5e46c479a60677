// The rules of a call, and the record of where a program broke them.
#pragma once

#include <cairn/frame.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::check {

enum class Rule : std::uint8_t {
  saved_register,
  stack_pointer,
  return_address,
  clobbered_read,
  unset_register,
  dead_stack,
  unset_stack,
  caller_frame,
  fixed_register,
  fall_through,
  stack_overflow,
  alignment,
  direction_flag,
};

struct RuleInfo {
  Rule rule;
  std::string_view name;
  std::string_view fix;  // The usual one.
};

// In the order of Rule.
std::span<const RuleInfo> rules();
const RuleInfo& info_of(Rule rule);
std::optional<Rule> find_rule(std::string_view name);

class RuleSet {
 public:
  static RuleSet all() { return RuleSet(UINT32_MAX); }

  bool has(Rule rule) const { return (bits_ & bit(rule)) != 0; }
  RuleSet with(Rule rule) const { return RuleSet(bits_ | bit(rule)); }
  RuleSet without(Rule rule) const { return RuleSet(bits_ & ~bit(rule)); }

 private:
  explicit RuleSet(std::uint32_t bits) : bits_(bits) {}
  static std::uint32_t bit(Rule rule) { return 1U << static_cast<unsigned>(rule); }

  std::uint32_t bits_;
};

// The text of its frames lives as long as the program that was checked.
struct Finding {
  Rule rule = Rule::saved_register;
  std::string_view register_name;  // Empty when none is to blame.
  Frame place;                     // Where it mattered.
  Frame damage;                    // The instruction that did the damage.
  std::string message;
  std::uint64_t count = 1;

  // At the first time, innermost first. A listener sees all of it; then only `kept_frames` stay.
  static constexpr std::size_t kept_frames = 256;
  std::vector<Frame> stack = {};
  std::uint64_t depth = 0;  // How many frames there were.
};

}  // namespace cairn::check
