#include "record/assembly_check.hpp"

#include <algorithm>
#include <bit>

#include "check/checker.hpp"
#include "record/finding_note.hpp"
#include "riscv/load.hpp"

namespace cairn::record {
namespace {

using check::Author;
using check::Rule;
using x86::Operation;

constexpr abi::Register stack_pointer = abi::x86_64::rsp;
constexpr std::uint64_t direction_flag = 1 << 10;
constexpr unsigned general_count = 16;

// The others need to know what each instruction does with its operands.
check::RuleSet rules_for_x86() {
  check::RuleSet rules = check::RuleSet::all();
  for (const check::RuleInfo& info : check::rules()) rules = rules.without(info.rule);
  for (const Rule rule : {Rule::saved_register, Rule::stack_pointer, Rule::return_address,
                          Rule::alignment, Rule::direction_flag}) {
    rules = rules.with(rule);
  }
  return rules;
}

check::Mask mask_of(x86::RegisterSet registers) {
  check::Mask mask = 0;
  for (registers &= (1U << general_count) - 1; registers != 0; registers &= registers - 1) {
    mask |= check::bit(dwarf_number(static_cast<x86::Register>(std::countr_zero(registers))));
  }
  return mask;
}

bool writes_into(const x86::Instruction& instruction, const Cpu& before, AddressRange range) {
  return std::ranges::any_of(instruction.operands, [&](const x86::Operand& operand) {
    if (!operand.is_written) return false;
    const std::optional<std::uint64_t> address = address_of(instruction, operand, before);
    return address && *address < range.end && *address + operand.size > range.begin;
  });
}

}  // namespace

class AssemblyCheck::Thread final : public check::Subject {
 public:
  explicit Thread(AssemblyCheck& owner) : owner_(&owner) {
    checker_.start(*this, values_.data(), 0);
    checker_.listener = checker_.repeat_listener = [this](const check::Finding& finding) {
      owner_->count(finding, now->journal);
    };
  }

  const Moment* now = nullptr;

  void step(const x86::Instruction& instruction, const Cpu& before, bool is_own) {
    here_ = instruction.address;
    if (is_own && !calls_.empty()) follow(instruction, before);
    if (instruction.operation == Operation::return_to_caller && !calls_.empty()) {
      end_call(now->cpu, now->cpu.pc, now->cpu.sp());
    }
    if (instruction.operation != Operation::call) return;
    latest_call_ = {instruction.address, now->cpu.pc, instruction.end(),
                    is_own ? Author::person : Author::compiler};
    if (is_own) check_direction(now->cpu, here_, true);
  }

  void begin_call() {
    const OpenCall& opened = now->calls.back();
    const std::string& name = now->journal.catalog.functions[opened.callee->id].name;
    if (opened.arrival == trace::Arrival::tail_call && !calls_.empty()) {
      calls_.back().name = name;
      return;
    }
    check::CallSite site = std::exchange(latest_call_, {});
    if (site.return_address != opened.return_address) {
      site = {0, now->cpu.pc, opened.return_address, Author::compiler};
    }
    // A call of the next instruction only reads the pc.
    if (site.address != 0 && site.target == site.return_address) return;

    // A function that was called with a crooked stack is not to blame for passing it on.
    const std::uint64_t excess = opened.frame_address % abi::sysv64().stack_alignment;
    const bool is_by_person = site.author == Author::person;
    if (!calls_.empty() && calls_.back().inherited_excess == excess) site.author = Author::compiler;
    load(now->cpu, opened.frame_address);
    entering_ = {site.target, name};
    checker_.call(site);
    entering_ = {};
    calls_.push_back({.depth = now->calls.size(),
                      .name = name,
                      .return_address = opened.return_address,
                      .return_slot = opened.return_slot(),
                      .inherited_excess = is_by_person ? excess : 0,
                      .owes = opened.arrival == trace::Arrival::call});
  }

  // One that ended in recorded code has gone already.
  void leave(bool has_returned) {
    if (calls_.empty() || calls_.back().depth != now->calls.size()) return;
    if (has_returned) return end_call(now->cpu, now->cpu.pc, now->cpu.sp());
    checker_.abandon();
    calls_.pop_back();
  }

  // A return to an address that cannot exist faults before it has popped anything.
  void fail_to_return(const x86::Instruction& instruction, bool is_own) {
    const std::optional<std::uint64_t> target = now->memory.read_integer(now->cpu.sp(), 8);
    if (calls_.empty()) return;
    if (is_own) calls_.back().latest_own = instruction.address;
    end_call(now->cpu, target.value_or(0), now->cpu.sp() + 8);
  }

  std::vector<Frame> stack() override {
    std::vector<Frame> frames;
    CodeAddress address = CodeAddress::instruction(here_);
    for (std::size_t level = calls_.size(); level > 0; --level) {
      const Call& call = calls_[level - 1];
      append_frames(address, call.latest_own != 0 ? call.name : "", frames);
      address = CodeAddress::return_address(call.return_address);
    }
    return frames;
  }

  Frame frame_at(std::uint64_t address) override {
    std::vector<Frame> frames;
    const std::string_view own = calls_.empty() ? std::string_view() : calls_.back().name;
    append_frames(CodeAddress::instruction(address),
                  address == entering_.first ? entering_.second : own, frames);
    return frames.front();
  }

  Author author_of(std::uint64_t /*address*/) override { return Author::person; }

  // The checker is told of one instruction at a time.
  std::uint64_t writer_from(std::uint64_t address, check::Register /*number*/) override {
    return address;
  }

  std::uint64_t stack_mover(std::uint64_t /*entry*/, std::uint64_t end, std::int64_t by) override {
    const Call& call = calls_.back();
    const bool is_at_call = entering_.first != 0;
    std::uint64_t culprit = by > 0 ? call.raiser : call.overwriter;
    if (by < 0 || is_at_call) culprit = call.lowerers.empty() ? 0 : call.lowerers.back().address;
    return culprit != 0 ? culprit : end;
  }

 private:
  struct Lowerer {
    std::uint64_t address = 0;
    std::uint64_t from = 0;  // The stack pointer before it.
  };

  struct Call {
    std::size_t depth = 0;  // Among the recorder's open calls.
    std::string name;
    std::uint64_t return_address = 0;
    std::uint64_t return_slot = 0;
    std::uint64_t inherited_excess = 0;
    bool owes = true;  // Not so for a signal handler, or when its beginning was not seen.

    // Instructions of a person's: the latest, and those that may turn out to have done damage.
    std::uint64_t latest_own = 0;
    std::vector<Lowerer> lowerers = {};  // Not yet undone.
    std::uint64_t raiser = 0;            // Took the stack pointer past the return address.
    std::uint64_t overwriter = 0;
  };

  void load(const Cpu& cpu, std::uint64_t with_stack_pointer) {
    for (unsigned index = 0; index < general_count; ++index) {
      values_[dwarf_number(static_cast<x86::Register>(index))] = cpu.general[index];
    }
    values_[stack_pointer] = with_stack_pointer;
  }

  void follow(const x86::Instruction& instruction, const Cpu& before) {
    Call& call = calls_.back();
    call.latest_own = here_;
    load(before, before.sp());
    checker_.write(here_, mask_of(instruction.writes));
    if ((now->cpu.flags & ~before.flags & direction_flag) != 0) direction_setter_ = here_;
    const Operation operation = instruction.operation;
    if (operation == Operation::call || operation == Operation::return_to_caller) return;

    if (writes_into(instruction, before, {call.return_slot, call.return_slot + 8})) {
      call.overwriter = here_;
    }
    const std::uint64_t after = now->cpu.sp();
    if (after < before.sp()) call.lowerers.push_back({here_, before.sp()});
    while (!call.lowerers.empty() && call.lowerers.back().from <= after) call.lowerers.pop_back();
    if (after > call.return_slot && before.sp() <= call.return_slot) call.raiser = here_;
  }

  // One `std` is one finding, however many callers then pass the flag on.
  void check_direction(const Cpu& cpu, std::uint64_t address, bool at_call) {
    if ((cpu.flags & direction_flag) == 0 || direction_setter_ == 0) return;
    checker_.left_direction_set(address, std::exchange(direction_setter_, 0), at_call);
  }

  // After a tail call, the blame is the jump's.
  void end_call(const Cpu& cpu, std::uint64_t target, std::uint64_t stack_pointer_after) {
    const Call& call = calls_.back();
    load(cpu, stack_pointer_after);
    if (call.owes && call.latest_own != 0) {
      here_ = call.latest_own;
      checker_.check_return(here_, target);
      check_direction(cpu, here_, false);
    }
    checker_.leave();
    calls_.pop_back();
  }

  // In assembly the nearest symbol may be any label, so a call's own `name` is better.
  void append_frames(CodeAddress address, std::string_view name, std::vector<Frame>& frames) {
    const process::LoadedModule* module =
        owner_->modules_->module_at(address.for_lookup(), now->memory);
    Arena arena;
    Vector<Frame> found(arena);
    if (module != nullptr && module->symbolizer != nullptr) {
      module->symbolizer->append_frames(address, module->bias, found);
    }
    frames.insert(frames.end(), found.begin(), found.end());
    if (found.empty()) frames.push_back({.address = address.value()});
    Frame& outermost = frames.back();
    if (name.empty() || outermost.function == name) return;
    outermost.function = outermost.signature = outermost.symbol = owner_->names_.copy(name);
  }

  AssemblyCheck* owner_;
  check::Checker checker_{abi::sysv64(), rules_for_x86()};
  std::array<std::uint64_t, 64> values_{};
  std::vector<Call> calls_;
  check::CallSite latest_call_;
  std::pair<std::uint64_t, std::string_view> entering_;  // A stub has no name of its own.
  std::uint64_t here_ = 0;
  std::uint64_t direction_setter_ = 0;
};

AssemblyCheck::AssemblyCheck(process::Modules& modules,
                             std::function<void(const check::Finding&)> listener)
    : modules_(&modules), listener_(std::move(listener)) {}

AssemblyCheck::~AssemblyCheck() = default;

AssemblyCheck::Thread& AssemblyCheck::thread_at(const Moment& now) {
  std::unique_ptr<Thread>& thread = threads_[now.journal.thread];
  if (thread == nullptr) thread = std::make_unique<Thread>(*this);
  thread->now = &now;
  return *thread;
}

bool AssemblyCheck::is_hand_written(const trace::Catalog& catalog, trace::InstructionId id) {
  while (is_assembly_.size() < catalog.sources.size()) {
    const trace::Source& source = catalog.sources[is_assembly_.size()];
    const bool is_compiled = source.text.find("\t.ident\t\"") != std::string::npos;
    is_assembly_.push_back(riscv::is_named_as_assembly(source.path) && !is_compiled);
  }
  const trace::SourceId source = catalog.instructions[id].location.source;
  return source != trace::none && is_assembly_[source];
}

void AssemblyCheck::count(const check::Finding& finding, const Journal& journal) {
  const auto known = std::ranges::find_if(findings_, [&](const check::Finding& other) {
    return other.rule == finding.rule && other.register_name == finding.register_name &&
           other.place.address == finding.place.address;
  });
  if (known != findings_.end()) {
    ++known->count;
    return;
  }
  findings_.push_back(finding);
  write_finding(journal, finding);
  listener_(finding);
}

void AssemblyCheck::stepped(const Moment& now, const Site& site, const Cpu& before) {
  const bool is_own = is_hand_written(now.journal.catalog, site.id);
  ++steps_;
  saw_assembly_ = saw_assembly_ || is_own;
  thread_at(now).step(site.instruction, before, is_own);
}

void AssemblyCheck::called(const Moment& now) { thread_at(now).begin_call(); }

void AssemblyCheck::left(const Moment& now, bool has_returned) {
  thread_at(now).leave(has_returned);
}

void AssemblyCheck::struck(const Moment& now, const Site& site) {
  if (site.instruction.operation != Operation::return_to_caller) return;
  thread_at(now).fail_to_return(site.instruction, is_hand_written(now.journal.catalog, site.id));
}

}  // namespace cairn::record
