#include "recognize/discovery.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "base/cursor.hpp"

namespace cairn::recognize {
namespace {

using namespace isa::x86;
using Kind = Routine::Kind;

constexpr std::size_t deepest = 200;  // Past that, a callee is taken to return, and read later.

// An exception's handler runs in the frame of the function that it serves, and so uses ebp as it
// finds it.
bool borrows_frame(const flow::Body& body) {
  for (const Instruction& instruction : body.code_of(body.blocks.front())) {
    const auto is_in_frame = [](const Operand& it) {
      return it.kind == Operand::Kind::memory && it.base == Register::rbp;
    };
    if (std::ranges::any_of(instruction.operands, is_in_frame)) return true;
    if (instruction.operation == Operation::call) break;  // It may be one that makes the frame.
    if ((instruction.writes & set_of(Register::rbp)) != 0) {
      return instruction.operation == Operation::pop || instruction.operation == Operation::leave;
    }
  }
  return false;
}

std::uint64_t shape_of(const flow::Body& body) {
  std::uint64_t hash = 0;
  for (const Instruction& each : body.instructions)
    hash = hash * 31 + 1 + static_cast<unsigned>(each.operation);
  return hash;
}

class Discovery final : public flow::Surroundings {
 public:
  Discovery(Layout& layout, const Progress& progress)
      : layout_(layout), progress_(progress), allowance_(layout.code) {}

  void run(const Starts& known) {
    const Landmarks& landmarks = layout_.landmarks;
    for (const UnwindRow& row : landmarks.unwind_rows) {
      if (row.kind == UnwindRow::Kind::continuation) continue;
      layout_.add(row.code.begin,
                  row.kind == UnwindRow::Kind::function ? Kind::function : Kind::part);
    }
    for (const std::uint64_t address : known.given) layout_.add(address);
    for (const std::uint64_t address : landmarks.entries) layout_.add(address);
    for (const std::uint64_t address : landmarks.exports) {
      if (layout_.routine_at(address) == no_routine && !sound_code_at(address, true)) continue;
      if (const RoutineId id = layout_.add(address); id != no_routine) {
        layout_.routines[id].is_exported = true;
      }
    }
    for (const std::uint64_t address : known.named) {
      const bool is_new =
          layout_.routine_at(address) == no_routine && layout_.unwind_row_at(address) == nullptr;
      if (is_new && sound_code_at(address, true)) layout_.add(address);
    }
    read_new_routines();

    // A case of a switch would pass for a function while its own function is not found yet.
    std::vector<std::uint64_t> cases;
    for (const Pointer pointer : landmarks.pointers)
      (pointer.may_be_case ? cases : hints_).push_back(pointer.target);
    take_hints();
    for (const flow::Code::Region& region : layout_.code.regions()) {
      if (!region.name.starts_with(".plt")) search_gaps(region.addresses);
    }
    hints_.insert(hints_.end(), cases.begin(), cases.end());
    take_hints();
    take_tail_calls();
    find_frameless_parts();
    mark_stubs();
    mark_finally_blocks();
    for (const std::uint64_t address : known.given) {
      if (const RoutineId id = layout_.routine_at(address); id != no_routine)
        layout_.routines[id].listing = Routine::Listing::always;
    }
  }

  Start start_at(std::uint64_t address) override { return layout_.start_at(address); }

  bool may_be_case(std::uint64_t jump, std::uint64_t target, bool is_bounded) override {
    return layout_.may_be_case(jump, target, is_bounded);
  }

  // NOLINTBEGIN(misc-no-recursion): `deepest` bounds it.
  bool returns(const Instruction& call) override {
    const std::optional<std::uint64_t> destination = layout_.destination_of(call);
    if (destination) referred_to_.insert(*destination);
    return !destination || read(layout_.add(*destination));
  }

 private:
  const flow::Body& body_at(std::uint64_t address, flow::Surroundings& surroundings,
                            std::size_t limit = SIZE_MAX) {
    if (depth_ == readers_.size())
      readers_.emplace_back(layout_.code, layout_.imports.table_address());
    flow::BodyReader& reader = readers_[depth_++];
    const flow::Body& body =
        reader.read(address, surroundings, std::min(limit, allowance_.limit()));
    --depth_;
    allowance_.spend(body);
    return body;
  }

  // Whether it returns.
  bool read(RoutineId id) {
    if (id == no_routine) return true;
    is_read_.resize(layout_.routines.size());
    if (is_read_[id] || layout_.routines[id].kind != Kind::function || depth_ >= deepest) {
      return layout_.routines[id].returns;
    }
    is_read_[id] = true;
    const flow::Body& body = body_at(layout_.routines[id].address, *this);
    claim(body, id);
    ++depth_;
    bool does_return = body.is_damaged || body.is_cut;
    for (const flow::Block& block : body.blocks) {
      const Instruction& last = body.instructions[block.end - 1];
      if (last.operation == Operation::return_to_caller) {
        does_return = true;
        layout_.routines[id].pops = static_cast<std::uint16_t>(
            last.operands[0].kind == Operand::Kind::immediate ? last.operands[0].value : 0);
      } else if (block.leaves_for) {
        does_return = read(layout_.routine_at(*block.leaves_for)) || does_return;
      } else if (last.operation == Operation::jump && body.successors_of(block).empty()) {
        does_return = returns(last) || does_return;
      }
    }
    --depth_;
    return layout_.routines[id].returns = does_return;
  }
  // NOLINTEND(misc-no-recursion)

  void read_new_routines() {
    for (; next_ < layout_.routines.size(); ++next_) {
      read(next_);
      progress_(static_cast<double>(bytes_claimed_) / static_cast<double>(layout_.code.size()));
    }
  }

  void claim(const flow::Body& body, RoutineId owner) {
    bool has_frame = false;
    for (const Instruction& instruction : body.instructions) {
      claim(instruction, owner);
      const Operation before =
          (&instruction - (&instruction != body.instructions.data()))->operation;
      const bool may_leave = !has_frame || before == Operation::pop || before == Operation::leave;
      if (instruction.operation == Operation::call) continue;
      if (const std::optional<std::uint64_t> target = instruction.target()) {
        if (has_prologue(*target) || (instruction.operation == Operation::jump && may_leave)) {
          jumps_.emplace_back(instruction.address, *target);
        }
      }
      has_frame = has_frame || (instruction.writes & set_of(Register::rsp)) != 0;
    }
    for (const flow::JumpTable& table : body.tables) {
      const std::uint64_t end = table.address + table.targets.size() * table.entry_size;
      layout_.mark({table.address, end}, Layout::is_data);
      layout_.mark(table.selectors, Layout::is_data);
    }
  }

  void claim(const Instruction& instruction, RoutineId owner) {
    const std::uint64_t address = instruction.address;
    if ((layout_.marks_at(address) & Layout::starts_instruction) != 0) return;
    layout_.mark({address, address + 1}, Layout::starts_instruction);
    layout_.mark({address, instruction.end()}, Layout::in_instruction);
    bytes_claimed_ += instruction.size;
    if (instruction.operation == Operation::jump || instruction.operation == Operation::branch) {
      if (const auto target = instruction.target())
        note_jump(address, *target, owner, instruction.operation == Operation::branch);
    }
    for (const Operand& operand : std::span(instruction.operands).first(2)) {
      const std::uint64_t value = layout_.code.wrap(operand.value);
      const bool is_constant =
          operand.kind == Operand::Kind::immediate && !layout_.landmarks.are_pointers_certain &&
          (instruction.operation == Operation::move || instruction.operation == Operation::push);
      if ((!is_constant && !operand.is_absolute()) || !layout_.code.region_at(value)) continue;
      if (is_constant || instruction.operation == Operation::load_address) {
        hints_.push_back(value);
      } else {
        layout_.mark({value, value + 1}, Layout::is_data);
      }
    }
  }

  void note_jump(std::uint64_t from, std::uint64_t to, RoutineId owner, bool is_branch = false) {
    if (to - from + 128 < 256 || owner == no_routine) return;
    if (is_branch && start_at(to) == Start::function)
      branches_out_.emplace_back(owner, layout_.routine_at(to));
    const UnwindRow* row = layout_.unwind_row_at(to);
    if (row == nullptr || row->kind != UnwindRow::Kind::cold_part) return;
    const RoutineId part = layout_.routine_at(row->code.begin);
    if (part != no_routine && layout_.routines[owner].kind == Kind::function) {
      layout_.routines[part].owner = owner;
    }
  }

  // What starts there, if it reads as a compiler's code; otherwise null. Of one that a symbol
  // vouches for only the start is read, as a driver has privileged instructions further on.
  const flow::Body* sound_code_at(std::uint64_t address, bool is_vouched_for) {
    if (is_in_pointer(address) || is_text(address)) return nullptr;
    const auto is_odd = [&](const Instruction& instruction) {
      const std::uint8_t marks = layout_.marks_at(instruction.address);
      const bool splits =
          (marks & (Layout::in_instruction | Layout::starts_instruction)) == Layout::in_instruction;
      const std::optional<std::uint64_t> target = instruction.target();
      return instruction.is_unusual || splits || (marks & Layout::is_data) != 0 ||
             (target && layout_.code.region_at(*target) == nullptr);
    };
    // Data soon gives itself away, but may take long to end.
    for (std::size_t limit = is_vouched_for ? 1 : 6;; limit *= 8) {
      const flow::Body& body = body_at(address, layout_, limit);
      if (body.is_damaged || body.instructions.empty() ||
          std::ranges::any_of(body.instructions, is_odd))
        return nullptr;
      if (is_vouched_for || !body.is_cut) return &body;
      if (limit >= allowance_.limit()) return nullptr;
    }
  }

  bool is_in_pointer(std::uint64_t address) const {
    const std::vector<Pointer>& pointers = layout_.landmarks.pointers;
    const auto after = std::ranges::upper_bound(pointers, address, {}, &Pointer::place);
    return layout_.landmarks.are_pointers_certain && after != pointers.begin() &&
           address - std::prev(after)->place < layout_.code.word_size();
  }

  // Letters decode as short jumps and pushes, so a string can pass for code.
  bool is_text(std::uint64_t address) const {
    const std::string_view bytes = as_text(layout_.code.bytes_at(address)).substr(0, 24);
    const auto is_letter = [](char it) { return it >= ' ' && it <= '~'; };
    const auto end = std::ranges::find_if_not(bytes, is_letter);
    return end == bytes.end() ? bytes.size() == 24 : *end == '\0' && end - bytes.begin() >= 6;
  }

  // Microsoft's compiler never puts `push ebp; mov ebp, esp` anywhere but first.
  bool has_prologue(std::uint64_t address) const {
    const std::string_view bytes = as_text(layout_.code.bytes_at(address));
    return bytes.starts_with("\x55\x8b\xec") || bytes.starts_with("\x8b\xff\x55\x8b\xec");
  }

  // Microsoft's 32-bit exception code ends by loading eax: with the function's description, and on
  // to the common handler; or after a `catch`, with where to go on.
  bool is_handler(const flow::Body& body) const {
    const std::span<const Instruction> code = body.instructions;
    if (layout_.code.word_size() != 4 || code.size() < 2) return false;
    const auto loads = [](const Instruction& it) {
      return it.operation == Operation::move && it.operands[0].is(Register::rax) &&
             it.operands[1].kind == Operand::Kind::immediate;
    };
    const auto load = std::ranges::find_if(code.first(body.blocks.front().end - 1), loads);
    if (load - code.begin() + 2 != body.blocks.front().end) return false;
    const std::uint64_t value = layout_.code.wrap(load->operands[1].value);
    if (load[1].operation == Operation::jump)
      return !layout_.code.file().loaded_from(value).empty() && load[1].size == 5 &&
             layout_.imports.at_slot(value) == nullptr;
    return load[1].operation == Operation::return_to_caller &&
           value - load->address + 0x1000 < 0x2000 && layout_.start_at(value) == Start::none &&
           !follows_padding(value);
  }

  // A `__finally` block is called, but is in its function's frame. Its scope table has the level
  // around it, no filter, and an entry that reloads registers and runs into the part that is
  // called.
  void mark_finally_blocks() {
    constexpr std::uint64_t longest_entry = 24;
    if (layout_.code.word_size() != 4) return;
    for (const Pointer pointer : layout_.landmarks.pointers) {
      Cursor scope(layout_.code.file().loaded_from(pointer.place - 8));
      const std::uint32_t level = scope.u32();
      if (level < UINT32_MAX - 1 || scope.u32() != 0) continue;
      std::uint64_t address = pointer.target;
      do {
        const RoutineId id = layout_.routine_at(address);
        if (id != no_routine && !has_prologue(address) && !layout_.routines[id].is_exported) {
          layout_.routines[id].listing = Routine::Listing::never;
        }
        ++address;
      } while (address < pointer.target + longest_entry &&
               (start_at(address) == Start::none || is_run_into(address)));
    }
  }

  bool is_free(std::uint64_t address) const { return layout_.marks_at(address) == 0; }

  // Takes code that nothing is known to call.
  bool adopt(std::uint64_t address, bool is_in_gap) {
    const flow::Body* sound = sound_code_at(address, false);
    if (sound == nullptr) return false;
    const flow::Body& body = *sound;
    const auto rejoins = [&](const Instruction& it) {
      return (layout_.marks_at(it.address) & Layout::starts_instruction) != 0;
    };
    const bool is_filler = body.instructions.front().operation == Operation::trap ||
                           std::ranges::all_of(body.instructions, flow::is_padding);
    if (is_filler) return false;
    if (borrows_frame(body) || is_handler(body) || continues_other(body, rejoins)) {
      claim(body_at(address, *this), no_routine);
    } else if (const RoutineId id = layout_.add(address); id != no_routine) {
      if (is_in_gap && body.instructions.size() > 1) orphans_.push_back({id, shape_of(body)});
      if (layout_.landmarks.has_data_in_code)
        layout_.routines[id].listing = Routine::Listing::if_plausible;
    }
    read_new_routines();
    return true;
  }

  // A handler or a case of an unread table runs into the function that it belongs to. A function's
  // own jump into another is a tail call, to a start that is not known yet.
  static bool continues_other(const flow::Body& body, const auto& rejoins) {
    const auto joined = std::ranges::find_if(body.instructions, rejoins);
    if (joined == body.instructions.end()) return false;
    return joined->operation != Operation::push &&
           body.instructions.front().operation != Operation::push;
  }

  void take_hints() {
    while (!hints_.empty()) {
      std::vector<std::uint64_t> hints = std::exchange(hints_, {});
      std::ranges::sort(hints);
      hints.erase(std::unique(hints.begin(), hints.end()), hints.end());
      for (const std::uint64_t address : hints) {
        referred_to_.insert(address);
        if (layout_.unwind_row_at(address) != nullptr) continue;
        if (layout_.code.region_at(address)->name.starts_with(".plt")) continue;
        if (is_free(address)) {
          adopt(address, false);
        } else if (follows_padding(address) && start_at(address) == Start::none) {
          jumps_.emplace_back(0, address);
        }
      }
    }
  }

  void search_gaps(AddressRange region) {
    bool follows_code = true;
    for (std::uint64_t address = region.begin; address < region.end;) {
      if ((layout_.marks_at(address) & (Layout::in_instruction | Layout::is_data)) != 0) {
        follows_code = true;
        ++address;
        continue;
      }
      const Instruction* decoded = layout_.code.decode(address);
      const std::optional<Instruction> instruction =
          decoded != nullptr ? std::optional(*decoded) : std::nullopt;
      if (const UnwindRow* row = layout_.unwind_row_at(address)) {
        // What only an exception reaches.
        if (const auto target = instruction ? instruction->target() : std::nullopt) {
          note_jump(address, *target, layout_.routine_at(row->code.begin));
        }
        address = std::min(instruction ? instruction->end() : address + 1, row->code.end);
        follows_code = true;
      } else if (const unsigned size = filler_size(address, instruction); size > 0) {
        address += size;
      } else if (!(follows_code || follows_padding(address)) || !adopt(address, true) ||
                 (layout_.marks_at(address) & Layout::in_instruction) == 0) {
        follows_code = false;
        ++address;
      }
    }
  }

  unsigned filler_size(std::uint64_t address, const std::optional<Instruction>& instruction) const {
    const std::string_view bytes = as_text(layout_.code.bytes_at(address));
    if (bytes.front() == '\xcc' || bytes.front() == '\0') return 1;
    // These do nothing, but are how a function starts: endbr, and room for a patch.
    if (!instruction || bytes.starts_with("\xf3\x0f\x1e") || bytes.starts_with("\x8b\xff"))
      return 0;
    // GNU as jumps over long padding.
    const bool skips = instruction->size == 2 && instruction->operation == Operation::jump &&
                       instruction->target().value_or(1) % 16 == 0 && bytes.size() > 2 &&
                       bytes[1] > 0 && (bytes[2] == '\x90' || bytes[2] == '\x8d');
    return skips || flow::is_padding(*instruction) ? instruction->size : 0;
  }

  bool follows_padding(std::uint64_t address) const {
    const std::string_view before = as_text(layout_.code.bytes_at(address - 2)).substr(0, 2);
    return is_free(address - 1) && (before.ends_with('\xcc') || before == "\x90\x90");
  }

  // Compilers keep a function in one piece, or else describe the pieces for the unwinder. So a
  // jump with no frame that passes another function's start has left its own.
  void take_tail_calls() {
    for (const auto& [from, to] : std::exchange(jumps_, {})) {
      if (start_at(to) != Start::none || layout_.unwind_row_at(to) != nullptr) continue;
      const bool passes_start = layout_.has_start_between(from, to);
      const bool is_after_traps = as_text(layout_.code.bytes_at(to - 2)).starts_with("\xcc\xcc");
      const bool is_described = layout_.unwind_row_at(from) != nullptr;
      if ((passes_start || is_after_traps || is_described || has_prologue(to)) && !is_run_into(to))
        layout_.add(to);
    }
    read_new_routines();
  }

  // The cold part of a function with no frame is described just as a function would be. But GCC
  // enters it by a conditional jump, which it never uses for a tail call.
  void find_frameless_parts() {
    for (const auto& [owner, id] : branches_out_) {
      const Routine& routine = layout_.routines[id];
      if (id == owner || routine.kind != Kind::function || routine.is_exported ||
          referred_to_.contains(routine.address))
        continue;
      const UnwindRow* row = layout_.unwind_row_at(routine.address);
      if (row != nullptr && row->code.begin == routine.address &&
          layout_.routines[owner].kind == Kind::function) {
        layout_.make_part(id, owner);
      }
    }
  }

  // Tools generate rows of stubs that differ only in a number, and find one by arithmetic. They are
  // a table, and a list of functions would be mostly them.
  void mark_stubs() {
    constexpr std::size_t shortest_row = 32;
    // Only where each compiled function is described is one that is not so suspect.
    if (layout_.landmarks.unwind_rows.empty() || layout_.code.word_size() != 4) return;
    const auto are_apart = [&](const Orphan& left, const Orphan& right) {
      return layout_.routines[right.id].address - layout_.routines[left.id].address > 64;
    };
    for (auto first = orphans_.begin(); first != orphans_.end();) {
      auto last = std::adjacent_find(first, orphans_.end(), are_apart);
      const std::span<Orphan> row(first, last == orphans_.end() ? last : last + 1);
      first += std::ssize(row);
      std::ranges::sort(row, {}, &Orphan::shape);
      const std::size_t alike = std::ranges::count(row, row[row.size() / 2].shape, &Orphan::shape);
      if (alike < std::max(shortest_row, row.size() / 2)) continue;
      for (const Orphan& each : row)
        layout_.routines[each.id].listing = Routine::Listing::if_called;
    }
  }

  // Whether the instruction before it goes on to it.
  bool is_run_into(std::uint64_t address) const {
    if ((layout_.marks_at(address - 1) & Layout::in_instruction) == 0) return false;
    std::uint64_t before = address - 1;
    while (address - before < 15 && (layout_.marks_at(before) & Layout::starts_instruction) == 0) {
      --before;
    }
    const Instruction* instruction = layout_.code.decode(before);
    const Operation operation = instruction != nullptr ? instruction->operation : Operation::trap;
    return operation != Operation::return_to_caller && operation != Operation::jump &&
           operation != Operation::trap && operation != Operation::call;
  }

  Layout& layout_;
  const Progress& progress_;
  Allowance allowance_;
  std::deque<flow::BodyReader> readers_;  // One for each depth.
  std::size_t depth_ = 0;
  std::vector<bool> is_read_;
  RoutineId next_ = 0;
  std::size_t bytes_claimed_ = 0;
  std::vector<std::uint64_t> hints_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> jumps_;  // From, to.
  std::vector<std::pair<RoutineId, RoutineId>> branches_out_;
  std::unordered_set<std::uint64_t> referred_to_;  // By a call or a pointer.

  // A function that was found only in a gap.
  struct Orphan {
    RoutineId id;
    std::uint64_t shape;
  };
  std::vector<Orphan> orphans_;
};

}  // namespace

void discover(Layout& layout, const Starts& known, const Progress& progress) {
  Discovery(layout, progress).run(known);
}

}  // namespace cairn::recognize
