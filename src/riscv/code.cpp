// A run starts wherever a jump lands, and goes on past branches and calls. Runs may overlap, which
// spares a loop any jump but its own.
//
// In a checked run, a slot before each basic block tells the checker what the whole block uses and
// writes. So an arithmetic instruction is the same handler, at the same cost, as in any other run.
#include "riscv/code.hpp"

#include <bit>
#include <new>

#include "riscv/chains.hpp"

namespace cairn::riscv {
namespace {

constexpr std::size_t slot_capacity = 1 << 19;

// Each instruction may begin a block, and one slot ends the run.
constexpr std::size_t slots_in_a_run = 2 * Code::longest_run + 1;

bool adjusts_stack(const Instruction& instruction) {
  return instruction.op == Op::addi && instruction.rd == reg::sp && instruction.rs1 == reg::sp;
}

// How __builtin_eh_return, and so libgcc's unwinder, drops the frames that an exception leaves.
bool unwinds(const Instruction& instruction) {
  return instruction.op == Op::add && instruction.rd == reg::sp && instruction.rs1 == reg::sp &&
         instruction.rs2 == reg::a4;
}

}  // namespace

class Code::Translation {
 public:
  Translation(const Code& code, Slot* first, std::uint64_t address)
      : code_(code),
        core_(*code.core_),
        checker_(core_.checker),
        first_(first),
        end_(first),
        address_(static_cast<std::uint32_t>(address)) {}

  // Returns the end of the slots.
  Slot* translate() {
    for (int count = 0;; ++count) {
      const std::optional<Instruction> instruction = code_.fetch(address_);
      if (!instruction || count == longest_run || (count > 0 && code_.is_function(address_))) {
        append().run = onward_handler();
        break;
      }
      if (!add(*instruction)) break;
      previous_ = *instruction;
      address_ += instruction->size;
    }
    fuse_frames({first_, end_}, core_);
    for (Slot* slot = first_; slot + 1 < end_; ++slot) {
      Handler both = chain(slot[0], slot[1]);
      if (both == nullptr) both = fuse(slot[0].run, slot[1].run);
      if (both != nullptr) slot->run = both;
    }
    return end_;
  }

 private:
  Slot& append() {
    Slot& slot = *new (end_++) Slot;
    slot.address = address_;
    slot.done = done_;
    return slot;
  }

  // False when the run ends with it.
  bool add(const Instruction& instruction) {
    const Kind kind = definition(instruction.op).kind;
    if (kind == Kind::jump) return add_jump(instruction);
    Slot compiled{.address = address_, .done = done_};
    compile(compiled, instruction, core_, checker_ != nullptr);
    if (checker_ != nullptr && checker_->is_fixed(writes(instruction))) compiled.run = stop_before;
    if (checker_ != nullptr && compiled.run != stop_before) tell_checker(instruction);
    if (checker_ != nullptr && code_.is_pop(address_, instruction)) compiled.run = pop_handler();
    append() = compiled;
    ++done_;
    if (kind == Kind::branch) block_ = nullptr;
    if (kind == Kind::load && moved_register(instruction) == reg::sp) loads_stack_pointer_ = true;
    return compiled.run != stop_before;
  }

  bool add_jump(const Instruction& jump) {
    const Transfer transfer = code_.transfer_of(address_, jump);
    // `call` and `tail` are an auipc and a jalr, and so always go to one place.
    const bool is_pair = jump.op == Op::jalr && previous_.op == Op::auipc &&
                         previous_.rd == jump.rs1 && jump.rs1 != reg::zero &&
                         transfer != Transfer::return_to_caller;
    const bool is_direct = jump.op == Op::jal || is_pair;
    const bool is_call = transfer == Transfer::call;
    // The checker itself knows what a call and a return do with `ra`.
    if (checker_ != nullptr && transfer != Transfer::return_to_caller) {
      add_to_block(reads(jump), is_call ? 0 : writes(jump));
    }

    Slot& slot = append();
    slot.run = jump_handler(transfer, is_direct, checker_ != nullptr);
    slot.size = jump.size;
    slot.op = is_direct ? Op::jal : Op::jalr;
    slot.operands = {jump.immediate, jump.rd == 0 ? Core::discard : jump.rd, jump.rs1};
    if (is_direct) {
      const std::uint32_t base = is_pair ? address_ - 4 + previous_.immediate : address_;
      slot.operands.immediate = static_cast<std::int32_t>(base + jump.immediate);
    }
    if (is_call && checker_ != nullptr) {
      slot.mode = static_cast<std::uint8_t>(code_.author_of(address_));
    }
    if (!is_call && !is_direct && loads_stack_pointer_) slot.run = stop_before;
    done_ = 0;
    block_ = nullptr;
    return is_call;
  }

  void tell_checker(const Instruction& instruction) {
    if (adjusts_stack(instruction)) return;
    // A save must see the register as it is, before a block has announced a write to it.
    if (is_save(instruction, *checker_)) {
      const check::Mask saved = check::bit(moved_register(instruction));
      if (block_ != nullptr && (block_->constant & saved) == 0) block_ = nullptr;
      return;
    }
    add_to_block(reads(instruction), writes(instruction));
  }

  void add_to_block(check::Mask uses, check::Mask written) {
    if ((uses | written) == 0) return;
    if (block_ == nullptr) {
      block_ = &append();
      block_->run = block_handler();
      block_->constant = 0;
    }
    const check::Mask earlier = std::bit_cast<check::Mask>(block_->operands);
    block_->operands = std::bit_cast<Operands>(earlier | (uses & ~block_->constant));
    block_->constant |= written;
  }

  const Code& code_;
  const Core& core_;
  const check::Checker* checker_;
  Slot* first_;
  Slot* end_;
  Slot* block_ = nullptr;
  std::uint32_t address_;
  std::uint8_t done_ = 0;
  Instruction previous_;
  bool loads_stack_pointer_ = false;
};

Code::Code(Core& core) : core_(&core), is_all_code_(core.options.self_modifying) {
  if (!slots_.grow_to(slot_capacity * sizeof(Slot))) throw std::bad_alloc();
  if (core.checker == nullptr || core.image.platform == Platform::linux_elf) return;
  for (const Symbol& symbol : core.image.symbols) {
    if (symbol.is_called && core.image.is_hand_written(symbol.address)) {
      functions_.insert(symbol.address);
    }
  }
}

std::optional<Instruction> Code::fetch(std::uint64_t address) const {
  const Image& image = core_->image;
  const bool is_assembly = image.platform != Platform::linux_elf;
  if (address % (is_assembly ? 4 : 2) != 0) return {};
  const Bytes bytes = core_->memory.from(address, Access::inspect);
  if (bytes.size() < 2) return {};
  // With RARS's `smc`, any word but 0 is an instruction.
  if (!image.holds_code(address) &&
      (!is_all_code_ ||
       (is_assembly && (bytes.size() < 4 || load<std::uint32_t>(bytes.data()) == 0)))) {
    return {};
  }
  const Instruction instruction = decode(bytes, image.xlen);
  return instruction.size == 2 && is_assembly ? Instruction{} : instruction;
}

const Slot* Code::run_at(std::uint64_t address) {
  const std::uint64_t key = as_register(address, core_->image.xlen);
  if (const Core::Destination& recent = core_->destination_for(key); recent.address == key) {
    return recent.run;
  }
  auto known = runs_.find(address);
  if (known == runs_.end()) {
    if (!fetch(address)) return nullptr;
    if (used_ + slots_in_a_run > slot_capacity) forget();
    Slot* const first = reinterpret_cast<Slot*>(slots_.data()) + used_;
    used_ += static_cast<std::size_t>(Translation(*this, first, address).translate() - first);
    known = runs_.emplace(address, first).first;
  }
  core_->destination_for(key) = {key, known->second};
  return known->second;
}

void Code::link(const Slot* jump, std::uint64_t address) {
  const std::uint64_t generation = generation_;
  const Slot* const target = run_at(address);
  // Slots are constant only to their handlers.
  if (generation == generation_) const_cast<Slot*>(jump)->target = target;
}

void Code::forget(bool is_rewritten) {
  is_all_code_ = is_all_code_ || is_rewritten;
  ++generation_;
  used_ = 0;
  runs_.clear();
  core_->destinations.fill({});
  for (OpenCall* call = core_->calls.data(); call <= core_->call; ++call) call->resume = nullptr;
}

void Code::note_function(std::uint64_t address) {
  if (!core_->image.is_hand_written(address)) return;
  core_->called_by_pointer.insert(address);
  if (core_->checker == nullptr || !functions_.insert(address).second) return;
  // A run that goes on into it must now stop there.
  const std::optional<Instruction> before = fetch(address - 4);
  if (before && (definition(before->op).kind != Kind::jump || before->rd != reg::zero)) forget();
}

check::Author Code::author_of(std::uint64_t address) const {
  return core_->image.is_hand_written(address) ? check::Author::person : check::Author::compiler;
}

Transfer Code::transfer_of(std::uint64_t address, const Instruction& jump) const {
  // A jal to the next instruction only reads the pc. One that links another register goes to a
  // helper that works in its caller's frame, such as __riscv_save_4.
  if (jump.rd == reg::ra) {
    const Symbol* const label = jump.op == Op::jal && core_->image.is_hand_written(address)
                                    ? core_->image.symbol_at(address + jump.immediate)
                                    : nullptr;
    if (label != nullptr && !label->is_called) return Transfer::jump;
    if (jump.op != Op::jal || jump.immediate != jump.size) return Transfer::call;
    const Instruction next = fetch(address + jump.size).value_or(Instruction{});
    const bool reads_pc =
        definition(next.op).kind == Kind::other && (reads(next) >> reg::ra & 1) != 0;
    return reads_pc ? Transfer::jump : Transfer::call;
  }
  if (jump.rd != reg::zero) return Transfer::jump;
  if (jump.op == Op::jalr && jump.rs1 == reg::ra && jump.immediate == 0) {
    return Transfer::return_to_caller;
  }
  // A call by hand: `la ra, back` just before the jump, and `back` just after it.
  const std::optional<Instruction> low = fetch(address - 4);
  if (!low || low->op != Op::addi || low->rd != reg::ra || low->rs1 != reg::ra)
    return Transfer::jump;
  const std::optional<Instruction> high = fetch(address - 8);
  const bool links = high && high->op == Op::auipc && high->rd == reg::ra && high->immediate == 0 &&
                     low->immediate == 8 + jump.size;
  return links ? Transfer::call : Transfer::jump;
}

bool Code::is_pop(std::uint64_t address, const Instruction& instruction) const {
  if (!adjusts_stack(instruction) || instruction.immediate <= 0) return false;
  const Instruction next = fetch(address + instruction.size).value_or(Instruction{});
  return core_->image.is_hand_written(address) && !(next.op == Op::jalr && next.rs1 == reg::ra);
}

bool Code::is_in_unwinder(std::uint64_t address) const {
  constexpr std::uint64_t farthest = 1024;
  const auto [known, is_new] = in_unwinder_.try_emplace(address, false);
  for (std::uint64_t at = address; is_new && at - address < farthest;) {
    const std::optional<Instruction> instruction = fetch(at);
    if (!instruction) break;
    if (unwinds(*instruction)) return known->second = !core_->image.is_hand_written(at);
    at += instruction->size;
  }
  return known->second;
}

StackReset Code::stack_reset(std::uint64_t entry, std::uint64_t address) const {
  constexpr std::uint64_t farthest = 4096;
  StackReset reset = StackReset::none;
  const Symbol* function = core_->image.function_at(address);
  std::uint64_t at = function != nullptr ? function->address : 0;
  if (entry <= address) at = std::max(at, entry);
  if (address - at > farthest) return reset;
  while (at < address) {
    const std::optional<Instruction> instruction = fetch(at);
    if (!instruction) break;
    at += instruction->size;
    if ((writes(*instruction) >> reg::sp & 1) == 0 || reset == StackReset::loaded) continue;
    if (unwinds(*instruction) && !core_->image.is_hand_written(address)) return StackReset::unwound;
    if (definition(instruction->op).kind == Kind::load) {
      reset = StackReset::loaded;
    } else if (!adjusts_stack(*instruction) && (reads(*instruction) >> reg::s0 & 1) == 0) {
      const bool adds = instruction->rs1 == reg::sp || instruction->rs2 == reg::sp;
      reset = adds ? StackReset::added : StackReset::copied;
    }
  }
  return reset;
}

}  // namespace cairn::riscv
