#include "report/convention_words.hpp"

#include <array>
#include <charconv>

namespace cairn::report {
namespace {

using isa::x86::Register;
using recognize::Clue;
using recognize::Function;
using recognize::Helper;

std::string hex(std::uint64_t number) {
  std::array<char, 16> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

std::string_view purpose_of(Helper helper) {
  switch (helper) {
    case Helper::makes_frame: return "makes its caller's frame";
    case Helper::ends_frame: return "ends its caller's frame";
    case Helper::allocates: return "allocates on its caller's stack";
    case Helper::probes: return "probes the stack";
    case Helper::finds_address: return "finds its caller's address";
    default: return {};
  }
}

}  // namespace

std::string made_up_name(std::uint64_t address) { return "sub_" + hex(address); }

std::string_view name_of(abi::Party party) {
  return party == abi::Party::callee ? "callee" : "caller";
}

std::string_view ConventionWords::name_of(Register which) const {
  return which == Register::x87 ? "st0" : isa::x86::name_of(which, code_->mode());
}

std::string ConventionWords::registers_of(const Function& function) const {
  std::string text;
  for (const Register which : function.registers)
    (text += text.empty() ? "" : ", ") += name_of(which);
  return text;
}

std::string ConventionWords::result_of(const Function& function) const {
  std::string text;
  for (const Register which : function.results)
    text.insert(0, std::string(name_of(which)) + (text.empty() ? "" : ":"));
  return function.is_result_indirect ? "memory" : text;
}

std::vector<std::string> ConventionWords::remarks_on(const Function& function) const {
  std::vector<std::string> remarks;
  if (function.is_part)
    remarks.push_back("part of " + (function.part_of ? "0x" + hex(*function.part_of) : "another"));
  if (function.thunk_to) remarks.emplace_back("thunk");
  if (function.helper != Helper::none) remarks.emplace_back(purpose_of(function.helper));
  if (function.is_variadic) remarks.emplace_back("variadic");
  if (!function.returns) remarks.emplace_back("never returns");
  for (const std::string_view& rival : function.also_fits) {
    if (&rival == function.also_fits.data()) remarks.emplace_back("also fits");
    (remarks.back() += &rival == function.also_fits.data() ? " " : ", ") += rival;
  }
  return remarks;
}

std::string ConventionWords::summary_of(const Function& function) const {
  std::string text = std::string(function.convention_name()) + ": ";
  const std::string registers = registers_of(function);
  if (!registers.empty())
    text += "arguments in " + registers + (function.stack_bytes > 0 ? " and " : "");
  if (function.stack_bytes > 0) {
    text += (function.is_lower_bound ? "at least " : "") + std::to_string(function.stack_bytes) +
            " bytes on the stack, which the " + std::string(report::name_of(function.cleanup)) +
            " removes";
  } else if (registers.empty()) {
    text += function.is_lower_bound ? "no arguments that it uses" : "no arguments";
  }
  if (const std::string result = result_of(function); !result.empty())
    text += "; result in " + result;
  for (const std::string& remark : remarks_on(function)) text += "; " + remark;
  return text;
}

std::string ConventionWords::as_arguments(std::uint32_t bytes) const {
  constexpr std::array counts = {"no",   "one", "two",   "three", "four",
                                 "five", "six", "seven", "eight"};
  const std::uint32_t count = bytes / code_->word_size();
  return std::to_string(bytes) + " bytes, which is " +
         (count < counts.size() ? counts[count] : std::to_string(count)) + ' ' +
         std::to_string(code_->word_size()) + (count == 1 ? "-byte argument" : "-byte arguments");
}

std::string ConventionWords::meaning_of(const Clue& clue, const Function& function) const {
  const std::string which(name_of(clue.which));
  const auto place = [&] { return "stack+" + std::to_string(clue.number); };
  switch (clue.kind) {
    case Clue::Kind::reads_register:
      return which + " is read before it is written, so it holds an argument";
    case Clue::Kind::stores_register:
      return which + " is copied to the stack as the caller left it, so it holds an argument";
    case Clue::Kind::passes_register:
      return which + " is handed on untouched to a function that takes it";
    case Clue::Kind::makes_room: return "this only makes room: nothing uses the value of " + which;
    case Clue::Kind::saves_register:
      return which + " is saved, which only Microsoft's convention asks";
    case Clue::Kind::reads_stack:
      return "this is " + place() + ", the farthest argument that it uses";
    case Clue::Kind::takes_address:
      return function.is_variadic
                 ? "this points past the named arguments, at " + place() + ", as va_start does"
                 : "this is the address of the argument at " + place();
    case Clue::Kind::returns:
      if (function.is_result_indirect)
        return "on Linux the callee removes just the address of its result";
      return clue.number == 0 ? "the callee removes nothing"
                              : "the callee removes " + as_arguments(clue.number);
    case Clue::Kind::sets_result: return "this is left for the caller: the result";
    case Clue::Kind::tail_call:
      return "a tail call: the target gets these arguments, and returns in its place";
    case Clue::Kind::caller_sets:
      return "a caller sets " + which + " for this call and nothing else";
    case Clue::Kind::caller_supplies:
      return "a caller has put on the stack " + as_arguments(clue.number);
    case Clue::Kind::caller_removes:
      return "after the call, the caller removes " + as_arguments(clue.number);
    case Clue::Kind::caller_restores:
      return "after the call, the caller takes back the room that the callee freed";
    case Clue::Kind::caller_reads_result:
      return "after the call, the caller reads the result in " + result_of(function);
    case Clue::Kind::in_table:
      return "it is in a table of virtual functions, whose others take `this` in ecx";
  }
  return {};
}

std::string ConventionWords::text_of(const Clue& clue, const Function& function,
                                     const isa::x86::Namer& namer) const {
  if (clue.kind == Clue::Kind::in_table) return "dd 0x" + hex(function.address);
  return isa::x86::text_of(code_->bytes_at(clue.address), clue.address, code_->mode(),
                           isa::x86::Syntax::intel, namer);
}

}  // namespace cairn::report
