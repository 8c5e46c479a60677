#include "report/narrator.hpp"

#include <algorithm>
#include <array>

#include "report/step_terms.hpp"

namespace cairn::report {
namespace {

using trace::Action;
using trace::Effects;
using trace::hex_text;
using trace::Operand;
using trace::RegisterId;
using Way = Effects::Way;

// The sign that stands between an instruction's last two operands.
struct Arithmetic {
  std::string_view mnemonics;  // Each between spaces.
  std::string_view sign;
};

constexpr auto arithmetic = std::to_array<Arithmetic>({
    {" add addi addw addiw addsd addss fadd.s fadd.d ", "+"},
    {" sub subw subsd subss fsub.s fsub.d ", "-"},
    {" imul mul mulw mulsd mulss fmul.s fmul.d ", "*"},
    {" divsd divss divw divu fdiv.s fdiv.d ", "/"},
    {" rem remw remu ", "%"},
    {" and andi ", "&"},
    {" or ori ", "|"},
    {" xor xori ", "^"},
    {" shl sal sll slli sllw slliw ", "<<"},
    {" shr sar srl srli sra srai srlw srliw sraw sraiw ", ">>"},
});

// What follows the "j", "set" or "cmov" of an x86 mnemonic.
constexpr auto conditions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"e", "equal"},
    {"ne", "not equal"},
    {"l", "less"},
    {"le", "less or equal"},
    {"g", "greater"},
    {"ge", "greater or equal"},
    {"b", "below"},
    {"be", "below or equal"},
    {"a", "above"},
    {"ae", "above or equal"},
    {"s", "negative"},
    {"ns", "not negative"},
});

std::string condition_of(std::string_view mnemonic, std::string_view prefix) {
  for (const auto& [letters, meaning] : conditions) {
    if (mnemonic.starts_with(prefix) && mnemonic.substr(prefix.size()) == letters) {
      return "the condition \"" + std::string(meaning) + '"';
    }
  }
  return "its condition";
}

std::string byte_count(std::uint64_t count) {
  return std::to_string(count) + (count == 1 ? " byte" : " bytes");
}

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty()) text += &part == &parts.back() ? " and " : ", ";
    text += part;
  }
  return text;
}

class Sentence : StepTerms {
 public:
  Sentence(trace::Replay& replay, const trace::Operation& operation)
      : StepTerms(replay, operation) {
    for (const Effects::Transfer& transfer : effects_->transfers) {
      if (transfer.frame->thread == effects_->thread) transfers_.push_back(&transfer);
    }
  }

  std::string write() {
    std::string text = '`' + std::string(operation_->mnemonic) + "` " + deed() + '.';
    const auto explanation = std::ranges::find(effects_->messages, trace::Remark::explanation,
                                               &Effects::Message::remark);
    if (explanation != effects_->messages.end()) {
      const bool says_all = instruction_->action == Action::system_call;
      text = says_all ? '`' + std::string(operation_->mnemonic) + "`: " : text + ' ';
      text += explanation->text;
      if (!text.ends_with('.')) text += '.';
    }
    text += aftermath();
    std::vector<std::string> victims;
    for (const Effects::Damage& damage : effects_->damage) {
      constexpr std::size_t most_named = 4;
      const std::string victim = name(damage.function) + "'s " + name_of(*catalog_, damage.guard);
      if (victims.size() < most_named && std::ranges::count(victims, victim) == 0) {
        victims.push_back(victim);
      }
    }
    if (!victims.empty()) text += " That overwrote " + joined(victims) + '.';
    return trace::printable(text);
  }

 private:
  std::string deed() {
    if (effects_->is_fatal) return "is where the program stopped" + touched_address();
    if (is_next(Way::begins) && transfers_[0]->frame->arrival == trace::Arrival::tail_call) {
      return "made a tail call to " + entered() + ", which takes over this frame" + returned();
    }
    switch (instruction_->action) {
      case Action::push: return push();
      case Action::pop: return pop();
      case Action::call: return call();
      case Action::return_to_caller: return return_to_caller();
      case Action::jump: return "jumped" + destination();
      case Action::branch: return branch();
      case Action::compare: return compare();
      case Action::leave_frame:
        return "gave up the frame: " + register_name(machine_->stack_pointer) + " moved up " +
               byte_count(-stack_growth()) + ", and " + register_name(machine_->frame_pointer) +
               (effects_->restored == machine_->frame_pointer ? " is the caller's again"
                                                              : " was loaded from the stack");
      case Action::system_call: return "asked the system for a service";
      case Action::nothing: return "did nothing";
      default: return stack_growth() != 0 ? move_stack_pointer() : assignment();
    }
  }

  std::string touched_address() const {
    const RegisterId stack_pointer = machine_->stack_pointer;
    if (instruction_->action == Action::return_to_caller && stack_pointer != trace::none &&
        machine_->return_address == trace::none) {
      const std::optional<std::uint64_t> target =
          replay_->memory().read_integer(after(stack_pointer).words[0], machine_->address_size);
      if (target) return ": it tried to return to " + hex_text(*target);
    }
    for (const Operand& candidate : operation_->operands) {
      if (const std::optional<std::uint64_t> address = address_of(candidate)) {
        return ": it reached for memory at " + hex_text(*address);
      }
    }
    return {};
  }

  std::string destination() const {
    if (effects_->next == trace::none) return {};
    const trace::Instruction& next = catalog_->instructions[effects_->next];
    const std::string line = ", in line " + std::to_string(next.location.line);
    return " to " + hex_text(next.address) + (next.location.line != 0 ? line : "");
  }

  // Calls and returns. Each is told once, in order.

  bool is_next(Way way) const { return told_ < transfers_.size() && transfers_[told_]->way == way; }

  std::string entered() {
    const trace::Frame& frame = *transfers_[told_++]->frame;
    return frame.is_stepped ? name(frame.function) : frame.call;
  }

  // The end of the call that was just told, if it was not stepped through.
  std::string returned() {
    if (!is_next(Way::returns) || transfers_[told_]->frame != transfers_[told_ - 1]->frame) {
      return {};
    }
    const std::string& result = transfers_[told_++]->result;
    return ", which returned" + (result.empty() ? "" : ' ' + result);
  }

  std::string call() {
    const std::string back = hex_text(instruction_->address + instruction_->size);
    const RegisterId link = machine_->return_address;
    std::string text = "pushed " + back + ", the address of the next instruction,";
    if (link != trace::none) {
      const bool is_named = is(0, Operand::Kind::in_register) && operand(1) != nullptr;
      text = "put " + back + ", the address of the next instruction, in " +
             register_name(is_named ? operand(0)->id : link);
    }
    if (!is_next(Way::begins)) return text + " and jumped" + destination();
    text += " and jumped to " + entered();
    return text + returned();
  }

  std::string return_to_caller() {
    const RegisterId link = machine_->return_address;
    if (!is_next(Way::returns) || !effects_->damage.empty()) return "jumped" + destination();
    const Effects::Transfer& transfer = *transfers_[told_++];
    const trace::Frame& frame = *transfer.frame;
    const std::string& line = replay_->call_sites().line_before(frame.return_address);
    std::string text = "jumped to the address in " + register_name(link);
    if (link == trace::none) {
      const std::uint64_t size = machine_->address_size;
      const auto popped = replay_->memory().read_integer(frame.base - size, size);
      text = "popped " + hex_text(popped.value_or(frame.return_address)) + " and jumped there";
      if (popped.value_or(frame.return_address) != frame.return_address) {
        return text + ", which is not where " + name(frame.function) + " was called from";
      }
    }
    text += ": " + name(frame.function) + " returned";
    if (!transfer.result.empty()) text += ' ' + transfer.result;
    if (frame.caller == trace::global_frame || frame.arrival != trace::Arrival::call) return text;
    return text + " to " + name(replay_->function_of(frame.caller)) +
           (line.empty() ? "" : ", at " + line);
  }

  // Tells a run of calls that were unwound, and stops at its last.
  std::string unwound() {
    constexpr std::size_t most_named = 4;
    std::vector<std::string> names;
    const std::size_t first = told_;
    for (; is_next(Way::unwinds); ++told_) {
      if (names.size() < most_named) names.push_back(name(transfers_[told_]->frame->function));
    }
    const std::size_t count = told_-- - first;
    if (count > most_named) names.push_back(std::to_string(count - most_named) + " more");
    return joined(names) + (count == 1 ? " was" : " were") + " left without returning";
  }

  // What libraries, exceptions and signals did before the next step.
  std::string aftermath() {
    constexpr std::size_t most_told = 3;
    std::vector<std::string> parts;
    for (; told_ < transfers_.size() && parts.size() < most_told; ++told_) {
      const auto& [way, frame, result] = *transfers_[told_];
      const std::string function = name(frame->function);
      if (way == Way::unwinds) {
        const bool is_top_level = frame->depth == 0 && frame->return_address == 0;
        parts.push_back(is_top_level ? function + " ended" : unwound());
      } else if (way == Way::returns) {
        parts.push_back(function + " returned" + (result.empty() ? "" : ' ' + result));
      } else if (frame->arrival == trace::Arrival::signal) {
        parts.push_back("the handler " + frame->call + " began");
      } else if (frame->function != trace::none) {
        parts.push_back(frame->call + " was called");
      }
    }
    const std::size_t rest = transfers_.size() - told_;
    if (rest > 0) parts.push_back(std::to_string(rest) + " more began or ended");
    return parts.empty() ? "" : " Then " + joined(parts) + '.';
  }

  // The stack.

  const trace::Guard* guard_stored() const {
    if (store_ == nullptr || !effects_->damage.empty()) return nullptr;
    const auto& guards = effects_->frame->guards;
    const auto found = std::ranges::find(guards, store_->address, &trace::Guard::address);
    return found != guards.end() ? &*found : nullptr;
  }

  std::string stack_moved() const {
    const std::uint64_t growth = stack_growth();
    const bool is_down = static_cast<std::int64_t>(growth) > 0;
    return "moved " + register_name(machine_->stack_pointer) + (is_down ? " down " : " up ") +
           byte_count(is_down ? growth : -growth);
  }

  std::string push() const {
    const std::string what = operand(0) != nullptr ? source(*operand(0)) : "a value";
    const bool saves = guard_stored() != nullptr;
    return stack_moved() + (saves ? " and saved the caller's " : " and stored ") + what + " there";
  }

  std::string pop() const {
    if (!is(0, Operand::Kind::in_register))
      return "took a value off the stack, and " + stack_moved();
    const Operand& target = *operand(0);
    const std::string value = value_in(target, after(target.id));
    const std::string label(target.text);
    if (effects_->restored == target.id) {
      return "restored the caller's " + label + " (" + value + ") and " + stack_moved();
    }
    return "took " + value + " off the stack into " + label + " and " + stack_moved();
  }

  std::string move_stack_pointer() const {
    const bool is_down = static_cast<std::int64_t>(stack_growth()) > 0;
    const trace::FunctionId function = effects_->frame->function;
    const std::string frame = function == trace::none ? "the stack" : name(function) + "'s frame";
    return stack_moved() + (is_down ? ", making room in " : ", giving up room in ") + frame;
  }

  // The rest.

  std::string branch() const {
    std::string text = "decided whether to jump";
    if (effects_->next != trace::none) {
      const std::uint64_t next = catalog_->instructions[effects_->next].address;
      const bool is_taken = next != instruction_->address + instruction_->size;
      text = "found " + condition_of(operation_->mnemonic, "j") +
             (is_taken ? " true, and jumped" + destination() : " false, and did not jump");
    }
    if (!is(0, Operand::Kind::in_register)) return text;
    const std::string right = is(1, Operand::Kind::in_register) ? source(*operand(1)) : "0";
    return "compared " + source(*operand(0)) + " with " + right + ", " + text;
  }

  std::string compare() const {
    if (operand(1) == nullptr || machine_->flags == trace::none) return assignment();
    const std::string left = source(*operand(0));
    const std::string flags = ", and set the flags";
    if (operation_->mnemonic != "test") {
      return "compared " + left + " with " + source(*operand(1)) + flags;
    }
    if (operand(0)->text == operand(1)->text) return "compared " + left + " with 0" + flags;
    return "tested " + left + " against the bits of " + source(*operand(1)) + flags;
  }

  std::string store() const {
    const trace::Place place = place_of(store_->address, store_->size);
    if (const trace::Guard* guard = guard_stored()) {
      if (guard->kind == trace::Guarded::canary) {
        return "stored the canary, a secret value that is checked before the function returns";
      }
      const bool is_link = guard->kind == trace::Guarded::return_address;
      return (is_link ? "saved the return address from " : "saved the caller's ") +
             register_name(guard->holds) + " on the stack";
    }
    std::string value = value_at(store_->address, store_->size, place);
    if (place.type == abi::void_type && store_->size <= 8 && is_floating(1)) {
      value = value_in(*operand(1), before(operand(1)->id));
    }
    const std::string target = name_at(store_->address, place);
    if (instruction_->action != Action::copy && !value.empty()) {
      return "changed " + target + " to " + value;
    }
    const RegisterId stored = instruction_->stores;
    const std::size_t index = is(0, Operand::Kind::in_register) ? 0 : 1;
    std::string origin = stored != trace::none ? " from " + register_name(stored) : "";
    if (is(index, Operand::Kind::in_register))
      origin = " from " + std::string(operand(index)->text);
    return "stored " + (value.empty() ? byte_count(store_->size) : value) + origin + " in " +
           target;
  }

  // "5 * 24", when the operation has a sign.
  std::string formula() const {
    const std::string word = ' ' + std::string(operation_->mnemonic) + ' ';
    const auto* found = std::ranges::find_if(arithmetic, [&](const Arithmetic& candidate) {
      return candidate.mnemonics.find(word) != std::string_view::npos;
    });
    const std::size_t count = operation_->operands.size();
    if (found == arithmetic.end() || count < 2) return {};
    const Operand& left = *operand(count - 2);
    const Operand& right = *operand(count - 1);
    if (found->sign == "^" && left.text == right.text) return {};
    return source(left) + ' ' + std::string(found->sign) + ' ' + source(right);
  }

  // "rax (2) * 4 + 8"
  std::string address_formula(const Operand& address) const {
    std::string text;
    for (const auto& [id, scale] : address.terms) {
      if (!text.empty()) text += " + ";
      text += source({Operand::Kind::in_register, machine_->registers[id].name, 8, id});
      if (scale != 1) text += " * " + std::to_string(scale);
    }
    const bool is_negative = static_cast<std::int64_t>(address.number) < 0;
    if (address.number == 0) return text;
    return text + (is_negative ? " - " : " + ") +
           trace::number_text(is_negative ? -address.number : address.number, 8);
  }

  std::string load_address(const Operand& target, const Operand& from) const {
    const std::uint64_t address = after(target.id).words[0];
    const std::string label(target.text);
    std::string place = place_at(*replay_, address, 0, effects_->frame).name;
    if (place.empty() && from.kind == Operand::Kind::in_memory) place = from.text;
    if (!place.empty())
      return "put the address of " + place + " (" + hex_text(address) + ") in " + label;
    if (from.terms.empty()) return "put the address " + hex_text(address) + " in " + label;
    return "set " + label + " to " + value_in(target, after(target.id)) + ", which is " +
           address_formula(from);
  }

  // The x86's instructions that work on rax and rdx without naming them.
  std::string implicit() const {
    const std::string_view mnemonic = operation_->mnemonic;
    if (machine_->name != "x86-64") return {};
    const bool is_division = (mnemonic == "idiv" || mnemonic == "div") && operand(0) != nullptr;
    const bool is_wide = mnemonic == "cqo" || (is_division && operand(0)->size == 8);
    const trace::Operation pair = parse_operation(*machine_, is_wide ? "- rax, rdx" : "- eax, edx");
    const Operand& low = pair.operands[0];
    const Operand& high = pair.operands[1];
    if (low.id == trace::none || high.id == trace::none) return {};
    if (mnemonic == "cdqe") return "widened " + source(low) + " to all of rax";
    if (mnemonic == "cdq" || mnemonic == "cqo") {
      return "filled " + std::string(high.text) + " with the sign of " + source(low);
    }
    if (!is_division || operand(0)->size < 4) return {};
    return "divided " + source(low) + " by " + source(*operand(0)) + ", and put the quotient " +
           value_in(low, after(low.id)) + " in " + std::string(low.text) + " and the remainder " +
           value_in(high, after(high.id)) + " in " + std::string(high.text);
  }

  std::string assignment() const {
    if (store_ != nullptr) return store();
    if (std::string text = implicit(); !text.empty()) return text;
    if (operation_->mnemonic.starts_with("set") && is(0, Operand::Kind::in_register)) {
      const std::string value = value_in(*operand(0), after(operand(0)->id));
      return "found " + condition_of(operation_->mnemonic, "set") +
             (value == "0" ? " false" : " true") + ", and set " + std::string(operand(0)->text) +
             " to " + value;
    }
    const bool has_target = is(0, Operand::Kind::in_register) &&
                            (operand(1) != nullptr || machine_->flags == trace::none);
    if (!has_target) return changes();
    const Operand& target = *operand(0);
    const std::string label(target.text);
    const trace::RegisterValue& result = after(target.id);
    const std::string value = value_in(target, result);
    if (effects_->restored == target.id)
      return "restored " + label + " (" + value + ") from the stack";

    const bool is_from_stack_pointer =
        is(1, Operand::Kind::in_register) && operand(1)->id == machine_->stack_pointer;
    if (target.id == machine_->frame_pointer && is_from_stack_pointer) {
      return "pointed " + label + " at " + value + ", from where the frame's slots are counted";
    }
    if (operation_->mnemonic == "lea" && operand(1) != nullptr) {
      return load_address(target, *operand(1));
    }
    if (is_from_stack_pointer && !place_at(*replay_, result.words[0], 0, nullptr).name.empty()) {
      return load_address(target, *operand(1));
    }
    if (operation_->mnemonic.starts_with("cvt") && operand(1) != nullptr) {
      return "converted " + source(*operand(1)) + ", and put " + value + " in " + label;
    }
    if (const std::string sum = formula(); !sum.empty()) {
      return "set " + label + " to " + value + ", which is " + sum;
    }
    if (instruction_->action != Action::copy || operation_->operands.size() != 2) {
      return "set " + label + " to " + value;
    }
    if (operation_->mnemonic == "xchg") return changes();
    if (is(1, Operand::Kind::in_register))
      return "copied " + source(*operand(1)) + " into " + label;
    if (!is(1, Operand::Kind::in_memory)) return "set " + label + " to " + value;
    const std::string origin = source(*operand(1));
    return "loaded " + origin + (origin.ends_with(')') ? "" : " (" + value + ')') + " into " +
           label;
  }

  std::string changes() const {
    constexpr std::size_t most_told = 3;
    std::vector<std::string> parts;
    for (const Effects::Assignment& assignment : effects_->assignments) {
      const RegisterId id = assignment.id;
      if (assignment.thread != effects_->thread || id == machine_->flags) continue;
      if (parts.size() == most_told) break;
      parts.push_back(register_name(id) + " to " + register_text(*machine_, id, after(id)));
    }
    return parts.empty() ? "changed no value" : "set " + joined(parts);
  }

  std::vector<const Effects::Transfer*> transfers_;  // Those of the step's thread.
  std::size_t told_ = 0;
};

}  // namespace

std::string Narrator::describe_step() {
  const Effects& effects = replay_->effects();
  if (effects.instruction == trace::none) return "The recording starts here.";
  std::optional<trace::Operation>& operation = operations_[effects.instruction];
  if (!operation) {
    const trace::Catalog& catalog = replay_->catalog();
    operation = parse_operation(catalog.machine, catalog.instructions[effects.instruction].text);
  }
  return Sentence(*replay_, *operation).write();
}

}  // namespace cairn::report
