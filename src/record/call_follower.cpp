#include "record/call_follower.hpp"

#include <algorithm>

#include "process/proc.hpp"

namespace cairn::record {
namespace {

using trace::Arrival;
using x86::Operation;
using x86::Register;
using Purpose = Disclosure::Purpose;

// A handler returns to the C library's `mov rax, 15; syscall`, which is rt_sigreturn.
bool is_signal_return(std::uint64_t address, Memory& memory) {
  constexpr std::string_view code("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
  std::array<std::uint8_t, code.size()> found{};
  return memory.read(address, found) && as_text(found) == code;
}

}  // namespace

CallFollower::CallFollower(Session& session, ThreadRegisters& registers)
    : known(session.journal, registers),
      session_(session),
      registers_(registers),
      cpu_(registers.cpu) {
  session.disclosure.threads.insert(&calls);
}

void CallFollower::find_stack() {
  if (!calls.stack.empty()) return;
  process::Modules& modules = session_.modules;
  modules.update(process::read_mappings(session_.process.thread));
  const process::Mapping* mapping = modules.mapping_at(cpu_.sp());
  if (mapping == nullptr) return;
  calls.stack = mapping->addresses;
  // The first thread's stack grows until it meets another mapping.
  if (mapping->name == "[stack]") calls.stack.begin = std::prev(mapping)->addresses.end;
}

void CallFollower::open(OpenCall call) {
  const Callee& callee = *call.callee;
  trace::Call event{.function = callee.id,
                    .arrival = call.arrival,
                    .return_address = call.return_address,
                    .frame_address = call.frame_address,
                    .stack_bytes = static_cast<std::uint32_t>(callee.passing.stack_bytes)};
  session_.memory.reveal({call.return_slot(), call.frame_address}, trace::Access::seen);
  if (call.function == nullptr) session_.plant(call.return_address);
  calls.push(std::move(call));
  if (event.arrival != Arrival::earlier) {
    Disclosure::View passed(session_.disclosure, Purpose::copy);
    Disclosure::View reached(session_.disclosure, Purpose::quote);
    event.arguments =
        session_.values.arguments(callee, {registers_, passed, reached}, event.frame_address,
                                  session_.scopes.describe_arguments(calls.top(), registers_));
  }
  // What is wrong with a call is the caller's doing, so it is noted before the call begins.
  if (session_.options.observer != nullptr) session_.options.observer->called(now());
  session_.journal.write(event);
}

void CallFollower::enter(const Site& site, Arrival arrival, trace::InstructionId caller) {
  open({.callee = site.function->callee,
        .function = site.function,
        .arrival = arrival,
        .return_address = session_.memory.read_integer(cpu_.sp(), 8).value_or(0),
        .frame_address = cpu_.sp() + 8,
        .stack_pointer = cpu_.sp(),
        .caller = caller,
        .at_entry = EntryRegisters(cpu_)});
}

void CallFollower::enter_library(const Site& from, Arrival arrival) {
  FunctionCatalog& functions = session_.functions;
  const Callee& reached =
      functions.reached_by(from.instruction, cpu_.pc, *from.function->module, session_.process);
  const std::uint64_t return_address = session_.memory.read_integer(cpu_.sp(), 8).value_or(0);
  // A stub that leads to a library of the user's own is no call: the function's entry will be.
  if (functions[reached].address == 0 && session_.code.exports(functions[reached].name)) {
    return session_.plant(return_address);
  }
  OpenCall call{.callee = functions.with_format(reached, registers_, session_.memory),
                .arrival = arrival,
                .return_address = return_address,
                .frame_address = cpu_.sp() + 8,
                .stack_pointer = cpu_.sp(),
                .caller = from.id};
  x86::RegisterSet passed = registers_of(call.callee->passing.result);
  for (const abi::Location& each : call.callee->passing.parameters) passed |= registers_of(each);
  const bool is_sure = functions[*call.callee].is_typed && !call.callee->signature.fixed_count;
  for (std::size_t index = 0; const abi::Register number : abi::sysv64().integer_arguments) {
    const x86::RegisterSet which = set_of(register_numbered(number));
    const bool is_passed = (passed & which) != 0 || (!is_sure && known.knows(which));
    call.arguments[index++] = is_passed ? cpu_[register_numbered(number)] : 0;
  }
  open(std::move(call));
  session_.disclosure.before_library(calls);
}

// An optimiser drops a result only when no caller wants it.
bool CallFollower::is_result_used(const Callee& callee) {
  constexpr unsigned farthest = 16;
  const x86::RegisterSet result = registers_of(callee.result);
  const Site* site = session_.code.site_at(cpu_.pc);
  for (unsigned count = 0; site != nullptr && count < farthest; ++count) {
    const x86::Instruction& next = site->instruction;
    if ((next.reads & result) != 0) return true;
    const bool ends =
        next.operation == Operation::call || next.operation == Operation::return_to_caller;
    if (ends || (next.writes & result) != 0) break;
    site = session_.code.site_at(next.operation == Operation::jump ? next.target().value_or(0)
                                                                   : next.end());
  }
  return false;
}

void CallFollower::close(bool has_returned) {
  if (session_.options.observer != nullptr) session_.options.observer->left(now(), has_returned);
  const OpenCall& call = calls.top();
  if (has_returned && call.callee->is_reshaped && !is_result_used(*call.callee)) {
    session_.journal.write(trace::Return{});
  } else if (has_returned) {
    Disclosure::View passed(session_.disclosure, Purpose::copy);
    Disclosure::View reached(session_.disclosure, Purpose::quote);
    session_.journal.write(trace::Return{
        .result = session_.values.result(*call.callee, {registers_, passed, reached})});
  } else {
    session_.journal.write(trace::Unwind{});
  }
  for (const Placed& variable : call.variables) {
    const trace::Placement& at = variable.placement;
    if (at.home != trace::Home::memory || at.address >= call.frame_address) continue;
    const std::uint64_t end = at.address + session_.journal.catalog.types[at.type].size;
    session_.memory.mark_left_over({at.address, std::min(end, call.frame_address)});
  }
  calls.pop();
}

void CallFollower::end_top(bool has_returned) {
  for (bool goes_on = true; goes_on && !calls.empty();) {
    goes_on = calls.top().arrival == Arrival::tail_call;
    close(has_returned);
  }
}

void CallFollower::unwind_to(std::size_t depth) {
  while (calls.size() > depth) close(false);
}

void CallFollower::after_step(const Site& from, const Site* to) {
  const Operation operation = from.instruction.operation;
  if (operation == Operation::call) {
    if (!calls.empty()) calls.top().stack_pointer = cpu_.sp() + 8;
    return to != nullptr ? enter(*to, Arrival::call, from.id) : enter_library(from, Arrival::call);
  }
  if (operation == Operation::return_to_caller) {
    const bool is_expected = !calls.empty() && calls.top().return_address == cpu_.pc;
    if (!is_expected && !calls.empty()) {
      session_.stray_return = {
          cpu_.pc, cpu_.sp(),
          concatenate("a return from ", session_.functions[*calls.top().callee].name, ", at ",
                      session_.journal.place_of(from.id), ", to 0x", Hex{cpu_.pc})};
    }
    end_top(is_expected);
    if (to != nullptr && to->is_entry && !is_expected) {
      enter(*to, Arrival::call, from.id);  // An overwritten return address can lead anywhere.
    } else if (to != nullptr && !calls.is_in_user_code()) {
      resume_in(*to);
    }
    if (calls.is_in_user_code() && to != nullptr) calls.top().stack_pointer = cpu_.sp();
    return;
  }
  if (calls.empty()) return;
  const bool is_leaving = to == nullptr || to->function != from.function;
  if (is_leaving && to != nullptr && cpu_.sp() >= calls.top().frame_address) return resume_in(*to);
  calls.top().stack_pointer = cpu_.sp();
  if (cpu_.sp() != calls.top().return_slot()) {
    calls.top().has_had_frame = true;
    return;
  }
  if (!is_leaving && !(to->is_entry && calls.top().has_had_frame)) return;
  if (to == nullptr) return enter_library(from, Arrival::tail_call);
  if (to->is_entry && !to->function->is_label) enter(*to, Arrival::tail_call, from.id);
}

void CallFollower::catch_up() {
  for (const AddressRange range : session_.disclosure.after_library(calls)) {
    check_return_addresses(range, nullptr);
  }
  session_.output.after_library();
  session_.scopes.notice_library();
}

void CallFollower::return_from_library() {
  const Callee& callee = *calls.top().callee;
  const abi::Convention& usual = abi::sysv64();
  const Register result = register_numbered(usual.integer_results[0]);
  catch_up();
  session_.disclosure.after_return(calls, cpu_[result]);
  known.after_library(callee.has_signature
                          ? registers_of(callee.result)
                          : set_of(result, register_numbered(usual.floating_results[0])));
  end_top(true);
}

void CallFollower::enter_from_library(const Site& site) {
  if (calls.empty() && !session_.options.from.empty()) open_earlier(false);
  catch_up();
  known.after_library(registers_handed(site.function->callee->passing));
  const std::uint64_t return_address = session_.memory.read_integer(cpu_.sp(), 8).value_or(0);
  const bool is_tail = !calls.empty() && calls.top().return_slot() == cpu_.sp();
  enter(site,
        is_tail                                              ? Arrival::tail_call
        : is_signal_return(return_address, session_.process) ? Arrival::signal
                                                             : Arrival::call,
        trace::none);
}

void CallFollower::resume_in(const Site& site) {
  if (const std::size_t depth = calls.holding(*site.function, cpu_.sp())) {
    unwind_to(depth);
  } else {
    open_earlier(true);
  }
  calls.top().stack_pointer = cpu_.sp();
}

bool CallFollower::arrive(const Site* site) {
  if (session_.landing_hooks.contains(cpu_.pc)) {
    session_.plant(landing_pad_ = cpu_[Register::rsi]);
  }
  // A landing pad may well follow the call that threw.
  const bool is_landing = cpu_.pc == landing_pad_;
  const std::size_t returning = is_landing ? 0 : calls.returning_to(cpu_.pc, cpu_.sp());
  if (site == nullptr && returning == 0 && !is_landing) return false;
  find_stack();

  if (returning != 0) {
    unwind_to(returning);
    return_from_library();
    if (site != nullptr && !calls.is_in_user_code()) resume_in(*site);
    return true;
  }
  if (is_landing) landing_pad_ = 0;
  if (site == nullptr) {
    while (!calls.empty() && calls.top().frame_address <= cpu_.sp()) close(false);
    return true;
  }
  // A signal may have struck before the first instruction of a call that is already open.
  const bool is_open = !calls.empty() && calls.top().function == site->function &&
                       calls.top().return_slot() == cpu_.sp();
  if (site->is_entry && !is_landing && !is_open) {
    enter_from_library(*site);
    return true;
  }
  // First, as the frames that are left behind have been the library's to write over.
  if (const std::size_t depth = calls.holding(*site->function, cpu_.sp())) unwind_to(depth);
  catch_up();
  resume_in(*site);
  known.after_library(0);
  return true;
}

void CallFollower::open_earlier(bool with_innermost) {
  find_stack();
  const unwind::Frame innermost =
      unwind::Frame::from_kernel(unwind::x86_64, bytes_of(registers_.for_kernel()));
  std::vector<process::WalkedFrame> frames =
      walk_stack(unwind::x86_64, innermost, session_.modules, session_.tracee.memory()).frames;
  if (frames.size() == 1) frames.push_back({.address = {}, .stack_pointer = cpu_.sp() + 8});
  const auto site_of = [&](std::size_t index) {
    const CodeAddress address = frames[index].address;
    // The instruction after a call that never returns may be another function's.
    for (std::uint64_t size = 0; address.is_return_address() && ++size <= 8;) {
      const Site* call = session_.code.site_at(address.value() - size);
      if (call != nullptr) return call->instruction.size == size ? call : nullptr;
    }
    return address.is_return_address() ? nullptr : session_.code.site_at(address.value());
  };

  std::size_t count = 1;
  while (count + 1 < frames.size() && !calls.has_frame(frames[count + 1].stack_pointer)) ++count;
  while (count-- > (with_innermost ? 0 : 1)) {
    const process::WalkedFrame& frame = frames[count];
    const Site* site = site_of(count);
    const Site* caller = site_of(count + 1);
    if (site == nullptr && (caller == nullptr || frame.is_signal_frame)) continue;
    open({.callee = site != nullptr
                        ? site->function->callee
                        : &session_.functions.holding(frame.address.for_lookup(), session_.process),
          .function = site != nullptr ? site->function : nullptr,
          .arrival = Arrival::earlier,
          .return_address = frames[count + 1].address.value(),
          .frame_address = frames[count + 1].stack_pointer,
          .stack_pointer = frame.stack_pointer,
          .caller = caller != nullptr ? caller->id : trace::none});
  }
}

void CallFollower::check_return_addresses(AddressRange range, const Site* by) {
  const Journal& journal = session_.journal;
  calls.for_each_returning_through(range, [&](OpenCall& victim) {
    const std::uint64_t value = session_.memory.read_integer(victim.return_slot(), 8).value_or(0);
    if (value == victim.return_address || std::exchange(victim.is_overrun, true)) return;
    const std::string& name = session_.functions[*victim.callee].name;
    if (name.starts_with("_Unwind_")) return;  // That is how it reaches a landing pad.

    std::string culprit = "Code that was not recorded";
    if (const OpenCall& top = calls.top(); by != nullptr) {
      culprit = concatenate('`', journal.catalog.instructions[by->id].text, "` at ",
                            journal.place_of(by->id));
    } else if (top.function == nullptr) {
      culprit = session_.functions[*top.callee].name;
      if (top.caller != trace::none) culprit += ", called at " + journal.place_of(top.caller) + ',';
    }
    const std::string text = concatenate(culprit, " overwrote the return address of ", name, ": 0x",
                                         Hex{victim.return_address}, " became 0x", Hex{value}, '.');
    journal.write(trace::Note{
        .remark = trace::Remark::finding, .rule = "overwritten-return-address", .text = text});
    session_.findings.push_back(text);
  });
}

}  // namespace cairn::record
