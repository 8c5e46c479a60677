// Alternates between two gaits. Handlers run as far as they can; then one instruction is stepped,
// with all that is rare: environment calls, traps, odd returns, and what the checker has doubts
// about. An observed run only steps.
#include "riscv/interpreter.hpp"

#include <algorithm>
#include <bit>
#include <csignal>

#include "base/failure.hpp"
#include "riscv/call_stack.hpp"
#include "riscv/observer.hpp"
#include "riscv/watch.hpp"

namespace cairn::riscv {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// How many instructions the handlers may run before a signal is noticed.
constexpr std::uint64_t slice = 1 << 13;

// Bits of `ustatus`, and of `uie` and `uip`.
constexpr std::uint64_t traps_enabled = 1;
constexpr std::uint64_t traps_were_enabled = 0x10;
constexpr std::uint64_t software_interrupt = 1;
constexpr std::uint64_t software_interrupt_cause = 0x80000000;

class Interpreter {
 public:
  explicit Interpreter(Machine& machine)
      : machine_(machine),
        core_(machine.core()),
        image_(core_.image),
        checker_(core_.checker),
        observer_(core_.observer),
        code_(core_),
        calls_(core_, code_),
        previous_(core_.pc) {
    if (checker_ != nullptr) watch_.emplace(machine, code_);
    if (image_.platform == Platform::gnu) calls_.call(0, core_.pc, after_main);
  }

  Ending run() {
    const std::uint64_t limit = core_.options.max_steps.value_or(UINT64_MAX);
    while (!ending_) {
      const bool only_steps = observer_ != nullptr || core_.options.self_modifying;
      const std::uint64_t left = limit - core_.instructions - traps_taken_;
      // Running off the end takes no step, though RARS stops before it would notice.
      if (left == 0 && (core_.options.exactly_rars || !is_past_the_end())) {
        return {.stop = Stop::step_limit, .address = core_.pc};
      }
      if (interrupted != 0) return {.stop = Stop::interrupt, .address = core_.pc};
      const Slot* run =
          only_steps || left <= Code::longest_run + 1 ? nullptr : code_.run_at(core_.pc);
      if (run != nullptr) {
        hurry(run, static_cast<std::int64_t>(std::min(slice, left - Code::longest_run - 1)));
      } else {
        step();
      }
      // These may forget every slot, and so wait until none is in use.
      if (new_function_) code_.note_function(*std::exchange(new_function_, {}));
      if (std::exchange(core_.code_changed, false)) code_.forget(true);
    }
    return *ending_;
  }

 private:
  void hurry(const Slot* run, std::int64_t budget) {
    run->run(run, core_, budget);
    const Slot* const slot = core_.stopped_at;
    core_.instructions += static_cast<std::uint64_t>(budget - core_.budget);
    core_.pc = slot->address;
    if (slot->run == onward_handler()) {
      previous_ = slot[-1].address;
      if (code_.is_function(core_.pc)) return watch_->ran_into_function(previous_, core_.pc);
      return code_.link(slot, core_.pc);
    }

    const bool is_direct = slot->op == Op::jal || definition(slot->op).kind == Kind::branch;
    const auto target = static_cast<std::uint32_t>(slot->operands.immediate);
    step();
    if (is_direct && core_.pc == target && slot->target == nullptr) code_.link(slot, target);
  }

  void step() {
    const std::uint64_t address = core_.pc;
    const std::optional<Instruction> fetched = code_.fetch(address);
    if (!fetched) return miss_instruction();
    const Instruction& instruction = *fetched;
    if (observer_ != nullptr) observer_->begin_step(address, instruction);
    if (watch_) watch_->before(instruction);

    next_ = address + instruction.size;
    has_jumped_ = false;
    std::optional<Fault> fault = execute(instruction);
    if (fault) return raise(std::move(*fault), address);
    if (core_.exit_status) {
      ending_ = {.stop = Stop::exit, .status = *core_.exit_status & 0xff, .address = address};
      return;
    }
    if (watch_) watch_->after(address, instruction);
    ++core_.instructions;
    previous_ = address;
    core_.pc = next_;
    if (!has_jumped_ && watch_ && code_.is_function(next_))
      watch_->ran_into_function(next_ - 4, next_);
    if ((core_.traps.pending & core_.traps.enabled & software_interrupt) != 0) take_interrupt();
  }

  std::optional<Fault> execute(const Instruction& instruction) {
    const Definition& about = definition(instruction.op);
    if (about.kind == Kind::system) return execute_system(instruction);
    if (about.kind == Kind::jump) {
      jump(instruction);
      return {};
    }
    if (instruction.op == Op::illegal) return Fault{FaultKind::illegal_instruction};
    if (instruction.op == Op::fence_i) {
      core_.code_changed = image_.platform == Platform::linux_elf;
      return {};
    }

    std::array<Slot, 2> slots = {Slot{.address = static_cast<std::uint32_t>(core_.pc)},
                                 Slot{.run = stop_before}};
    compile(slots[0], instruction, core_, false);
    const std::uint64_t accessed =
        core_.memory.address_in(core_.registers[instruction.rs1] + instruction.immediate);
    slots[0].run(slots.data(), core_, 0);
    if (core_.stopped_at == slots.data()) {
      if (about.kind != Kind::branch) return Fault{core_.fault_kind, core_.fault_address};
      next_ = static_cast<std::uint32_t>(slots[0].operands.immediate);
      has_jumped_ = instruction.immediate != instruction.size;
    }
    if (observer_ != nullptr) {
      if (about.kind == Kind::load) observer_->read_memory(accessed, about.access_size);
      if (about.kind == Kind::store || about.kind == Kind::atomic) {
        observer_->wrote_memory(accessed, about.access_size);
      }
      const RegisterSet written = writes(instruction);
      if (written != 0) observer_->wrote_register(std::countr_zero(written));
    }
    return {};
  }

  void set(unsigned number, std::uint64_t value) {
    if (number == reg::zero) return;
    core_.registers[number] = as_register(value, image_.xlen);
    if (observer_ != nullptr) observer_->wrote_register(number);
  }

  // --- Environment calls, CSRs and traps

  std::optional<Fault> execute_system(const Instruction& instruction) {
    try {
      switch (instruction.op) {
        case Op::ecall: core_.environment->call(machine_); break;
        case Op::ebreak: core_.environment->breakpoint(machine_); break;
        case Op::uret: return_from_handler(); break;
        case Op::wfi:
          return Fault{FaultKind::failed_call, 0, "wfi waits for an interrupt, and none can come"};
        default: return access_csr(instruction);
      }
    } catch (Fault& fault) {
      is_untrappable_ = fault.kind != FaultKind::unknown_call;
      return std::move(fault);
    }
    return {};
  }

  std::optional<Fault> access_csr(const Instruction& instruction) {
    using enum Op;
    const Op op = instruction.op;
    const auto number = static_cast<unsigned>(instruction.immediate);
    const std::optional<std::uint64_t> old = read_csr(core_, number);
    if (!old) {
      return Fault{FaultKind::illegal_instruction, 0,
                   concatenate("there is no CSR 0x", Hex{number})};
    }
    const bool is_immediate = op == csrrwi || op == csrrsi || op == csrrci;
    std::uint64_t value = is_immediate ? instruction.rs1 : core_.registers[instruction.rs1];
    const auto wide = image_.wide_csr_numbers.find(core_.pc);
    if (is_immediate && wide != image_.wide_csr_numbers.end()) value = wide->second;
    const bool has_operand = is_immediate ? value != 0 : instruction.rs1 != 0;
    if (op == csrrs || op == csrrsi) value = *old | value;
    if (op == csrrc || op == csrrci) value = *old & ~value;
    const bool only_reads = !has_operand && op != csrrw && op != csrrwi;
    if (!only_reads && !write_csr(core_, number, value)) {
      return Fault{FaultKind::illegal_instruction, 0,
                   concatenate("the CSR `", csr_name(number), "` is read-only")};
    }
    set(instruction.rd, *old);
    return {};
  }

  bool enter_handler(std::uint64_t cause, std::uint64_t value) {
    TrapRegisters& traps = core_.traps;
    const std::uint64_t handler = traps.vector & UINT32_MAX & ~3ULL;
    traps.cause = as_register(cause, Xlen::rv32);
    traps.value = as_register(value, image_.xlen);
    traps.pc = core_.pc;  // RARS's dumps show these even when there is no handler.
    if ((traps.status & traps_enabled) == 0 || !code_.fetch(handler)) return false;
    traps.status = traps_were_enabled;
    if (observer_ != nullptr) {
      observer_->explained(concatenate("Trap: the handler takes over, with ucause 0x", Hex{cause}));
    }
    calls_.enter_handler(handler);
    core_.pc = handler;
    return true;
  }

  void take_interrupt() {
    if ((core_.traps.status & traps_enabled) == 0) return;
    core_.traps.pending &= ~software_interrupt;
    if (enter_handler(software_interrupt_cause, 0)) return;
    fail({FaultKind::failed_call, 0, "an interrupt is enabled, but utvec names no handler"},
         previous_);
  }

  void return_from_handler() {
    TrapRegisters& traps = core_.traps;
    traps.status = (traps.status & traps_were_enabled) != 0 ? traps_enabled : 0;
    next_ = core_.memory.address_in(traps.pc);
    has_jumped_ = true;
    calls_.leave_handler();
  }

  void raise(Fault fault, std::uint64_t address) {
    const bool is_trappable = !is_untrappable_ && fault.kind <= FaultKind::unknown_call;
    if (is_trappable && enter_handler(static_cast<std::uint64_t>(fault.kind), fault.address)) {
      ++traps_taken_;
    } else {
      fail(std::move(fault), address);
    }
  }

  void fail(Fault fault, std::uint64_t address) {
    core_.pc = address;
    if (checker_ != nullptr && is_stack_overflow(machine_, fault)) {
      checker_->overflowed(address, core_.memory.stack_addresses().size());
    }
    ending_ = {.stop = Stop::fault, .address = address, .fault = std::move(fault)};
  }

  bool is_past_the_end() const {
    const std::uint64_t address = core_.pc;
    if (image_.platform == Platform::linux_elf || address % 4 != 0 || code_.fetch(address)) {
      return false;
    }
    // RARS ends quietly anywhere in the text, even after a wild jump.
    return image_.layout->text.contains(address) &&
           (core_.options.exactly_rars || address == image_.entry ||
            image_.holds_code(address - 4));
  }

  void miss_instruction() {
    if (is_past_the_end()) return end_normally(Stop::dropped_off);
    const bool is_aligned = core_.pc % (image_.platform == Platform::linux_elf ? 2 : 4) == 0;
    raise({is_aligned ? FaultKind::fetch_access : FaultKind::fetch_misaligned, core_.pc},
          previous_);
  }

  void end_normally(Stop stop) {
    ending_ = {.stop = stop, .address = previous_};
    if (image_.platform != Platform::gnu) return;
    if (checker_ != nullptr) checker_->use(previous_, reg::a0, check::Use::commit);
    ending_->status = static_cast<int>(core_.registers[reg::a0] & 0xff);
  }

  // --- Jumps

  void jump(const Instruction& instruction) {
    const std::uint64_t address = core_.pc;
    const bool is_direct = instruction.op == Op::jal;
    const std::uint64_t base = is_direct ? address : core_.registers[instruction.rs1];
    const std::uint64_t target = as_register(base + instruction.immediate, image_.xlen) & ~1ULL;
    const std::uint64_t link =
        core_.link_after(static_cast<std::uint32_t>(address), instruction.size);
    const Transfer transfer = code_.transfer_of(address, instruction);
    set(instruction.rd, link);
    next_ = core_.memory.address_in(target);
    has_jumped_ = true;
    if (transfer == Transfer::call) {
      if (!is_direct) new_function_ = next_;
      if (code_.fetch(next_)) calls_.call(address, next_, link);
    } else if (!is_direct &&
               (transfer == Transfer::return_to_caller || target == core_.call->return_address)) {
      go_back(target);
    } else if ((is_direct || !calls_.leap(target)) && observer_ != nullptr) {
      observer_->jumped(next_);
    }
  }

  void go_back(std::uint64_t target) {
    // RARS's `main` is the top level, and starts with 0 in `ra`.
    const bool ends_main = image_.platform == Platform::gnu
                               ? target == after_main
                               : image_.platform == Platform::rars && target == 0 && image_.main &&
                                     core_.depth() == 0 && !core_.options.exactly_rars;
    // Coming back from a call is going straight on from it.
    has_jumped_ = !calls_.go_back(target);
    if (!ends_main) return;
    previous_ = core_.pc;
    end_normally(Stop::returned);
  }

  Machine& machine_;
  Core& core_;
  const Image& image_;
  check::Checker* checker_;
  Observer* const& observer_;  // It may leave while the program runs.
  Code code_;
  CallStack calls_;
  std::optional<Watch> watch_;
  std::optional<Ending> ending_;

  std::uint64_t previous_;   // The last instruction done.
  std::uint64_t next_ = 0;   // Where the one being stepped goes on,
  bool has_jumped_ = false;  // and whether that is other than straight on.
  std::optional<std::uint64_t> new_function_;
  std::uint64_t traps_taken_ = 0;  // They count towards the limit, or a loop of them would not end.
  bool is_untrappable_ = false;
};

}  // namespace

Ending interpret(Machine& machine) { return Interpreter(machine).run(); }

void interrupt_machines() { interrupted = 1; }

}  // namespace cairn::riscv
