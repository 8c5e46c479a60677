#include "record/calls/mover.hpp"

#include <algorithm>

#include "record/calls/doors.hpp"
#include "record/calls/probes.hpp"

namespace cairn::record::calls {
namespace {

using Kind = Outline::Kind;
using Effect = Report::Effect;

constexpr std::int32_t inside = 0;
constexpr std::int32_t outside = -8;

class Mover {
 public:
  Mover(const Plan& plan, bool limits_depth, std::vector<Site>& sites)
      : plan_(plan),
        pieces_(plan.pieces),
        file_(plan.module.symbolizer->module().file),
        sites_(sites),
        doors_(pieces_, plan.moved),
        probes_(code_, limits_depth),
        origin_(plan.moved.front()->range.begin),
        layouts_(pieces_.all.size()) {}

  MovedCode run(const Destination& destination) && {
    code_.bytes({cairn_helpers, helper_offset(cairn_helpers_end)});
    code_.zeros(-code_.here() % 4);
    for (const Piece* piece : plan_.moved) {
      if (!piece->has_indirect_jump) continue;
      layout_of(*piece).table = code_.here();
      code_.zeros(4 * piece->range.size());
      tabled_[piece->group].push_back(piece);
    }
    for (const Piece* piece : plan_.moved) copy(*piece);
    result_.spans.push_back({.offset = code_.here(), .original = UINT32_MAX});
    for (const Jump& jump : jumps_) {
      code_.aim(jump.displacement, find(*jump.piece, jump.target, jump.arrives));
    }
    for (const Piece* piece : plan_.moved) fill_table(*piece);

    const std::uint64_t address = destination.allocate(code_.here());
    result_.copy = {address, address + code_.here()};
    result_.origin = origin_ + plan_.module.bias;
    destination.write(address, code_.finish(address - plan_.module.bias));
    make_patches();
    return std::move(result_);
  }

 private:
  struct Layout {
    std::uint32_t first_span = 0;
    std::uint32_t span_count = 0;
    std::uint32_t table = 0;  // For each byte of the piece, its distance from here in the copy.
  };

  struct Jump {
    std::uint32_t displacement;
    bool arrives;
    const Piece* piece;
    std::uint64_t target;
  };

  Layout& layout_of(const Piece& piece) { return layouts_[pieces_.index_of(piece)]; }

  std::span<const Span> spans_of(const Piece& piece) {
    const Layout& layout = layout_of(piece);
    return std::span(result_.spans).subspan(layout.first_span, layout.span_count);
  }

  std::uint32_t find(const Piece& piece, std::uint64_t address, bool arrives) {
    return MovedCode::find(spans_of(piece), static_cast<std::uint32_t>(address - origin_), arrives);
  }

  const Piece* moved_piece_at(std::uint64_t address) const {
    const Piece* piece = piece_->range.contains(address) ? piece_ : pieces_.holding(address);
    return piece != nullptr && plan_.is_moved(*piece) ? piece : nullptr;
  }

  Bytes bytes_at(std::uint64_t address, std::size_t size) const {
    return piece_code_.subspan(address - piece_->range.begin, size);
  }

  void start_span(Span::Kind kind, std::uint64_t address, bool is_arrival = false) {
    result_.spans.push_back({.offset = code_.here(),
                             .original = static_cast<std::uint32_t>(address - origin_),
                             .kind = kind,
                             .is_arrival = is_arrival});
  }

  void copy(const Piece& piece) {
    piece_ = &piece;
    piece_code_ = file_.loaded_from(piece.range.begin);
    routine_ = plan_.routine_of(piece);
    next_ = piece.range.begin;
    next_pad_ = std::ranges::lower_bound(pieces_.landing_pads, next_);
    Layout& layout = layout_of(piece);
    layout.first_span = static_cast<std::uint32_t>(result_.spans.size());

    if (piece.is_entry && routine_ != nullptr) {
      probe(Site::Kind::enter, routine_, next_, true,
            {.effect = Effect::opens, .slot = inside, .capture = &routine_->arguments});
    }
    for (const Transfer& transfer : piece.transfers) {
      copy_up_to(transfer.address);
      land_at(transfer.address);
      copy_transfer(transfer);
      next_ = transfer.end();
    }
    copy_up_to(piece.range.end);
    // Even after ud2, as a signal handler may step over that.
    start_span(Span::Kind::jumps, piece.range.end, true);
    jump_to(code_.jump(), piece.range.end);
    layout.span_count = static_cast<std::uint32_t>(result_.spans.size()) - layout.first_span;
  }

  std::uint64_t next_pad() const {
    return next_pad_ != pieces_.landing_pads.end() ? *next_pad_ : UINT64_MAX;
  }

  void land_at(std::uint64_t address) {
    if (next_pad() != address) return;
    ++next_pad_;
    probe(Site::Kind::landed, nullptr, address, true, {.effect = Effect::closes, .slot = outside});
  }

  void copy_up_to(std::uint64_t end) {
    while (next_ < end) {
      land_at(next_);
      const std::uint64_t stop = std::min(end, next_pad());
      copy_verbatim(next_, stop - next_);
      next_ = stop;
    }
  }

  void copy_verbatim(std::uint64_t address, std::size_t size) {
    const bool continues = result_.spans.size() > layout_of(*piece_).first_span &&
                           result_.spans.back().kind == Span::Kind::verbatim;
    if (!continues) start_span(Span::Kind::verbatim, address);
    code_.bytes(bytes_at(address, size));
  }

  void copy_relocated(const Transfer& transfer) {
    const std::uint32_t start = code_.here();
    copy_verbatim(transfer.address, transfer.size);
    if (transfer.relative_at == 0) return;
    code_.aim_at_module(start + transfer.relative_at, transfer.target,
                        transfer.size - transfer.relative_at - 4);
  }

  void copy_transfer(const Transfer& transfer) {
    switch (transfer.kind) {
      case Kind::call:
      case Kind::indirect_call: return copy_call(transfer);
      case Kind::jump:
      case Kind::branch: return copy_jump(transfer);
      case Kind::indirect_jump: return copy_indirect_jump(transfer);
      case Kind::counted_branch:
        start_span(Span::Kind::jumps, transfer.address);
        code_.bytes(bytes_at(transfer.address, transfer.size - 1));
        code_.bytes({2, 0xeb, 5});  // Over a short jump that is over the long one.
        return jump_to(code_.jump(), transfer.target);
      case Kind::return_to_caller:
        if (routine_ == nullptr) break;
        probe(Site::Kind::exit, routine_, transfer.address, false,
              {.effect = Effect::exits, .slot = inside, .capture = &routine_->result});
        break;
      default: break;
    }
    copy_relocated(transfer);
  }

  // Of another function.
  bool is_tail_call(const Piece& to, std::uint64_t target) const {
    return to.is_entry && target == to.range.begin && to.owner != piece_->owner;
  }

  void jump_to(std::uint32_t displacement, std::uint64_t target, bool reenters = false) {
    const Piece* to = moved_piece_at(target);
    if (to == nullptr) return code_.aim_at_module(displacement, target);
    jumps_.push_back({displacement, reenters || is_tail_call(*to, target), to, target});
  }

  void report(Site::Kind kind, Routine* routine, std::uint64_t address, Report report) {
    report.site = static_cast<std::uint32_t>(sites_.size());
    sites_.push_back({kind, routine, routine_, address + plan_.module.bias});
    probes_.report(report);
  }

  void begin_probe(Span::Kind kind, std::uint64_t address, bool is_arrival) {
    start_span(kind, address, is_arrival);
    probes_.begin();
  }

  void end_probe() { result_.spans.back().done = probes_.end(); }

  void probe(Site::Kind kind, Routine* routine, std::uint64_t address, bool is_arrival,
             const Report& what) {
    begin_probe(Span::Kind::probe, address, is_arrival);
    report(kind, routine, address, what);
    end_probe();
  }

  // The library function that is to be reported for a transfer, if any.
  Routine* library_of(const Plan::Import* import) const {
    const bool is_recorded = import != nullptr && import->routine != nullptr &&
                             import->routine->is_wanted && plan_.records_library_calls(*piece_);
    return is_recorded ? import->routine : nullptr;
  }

  Place operand_of(const Transfer& transfer) const {
    const auto instruction =
        decode(bytes_at(transfer.address, transfer.size), transfer.address, isa::x86::Mode::bits64);
    return instruction.value().operands[0];
  }

  AddressRange module_code() const {
    return {pieces_.all.front().range.begin, pieces_.all.back().range.end};
  }

  void report_leaving(const Transfer& transfer, const Plan::Import* import) {
    if (Routine* library = library_of(import)) {
      probe(Site::Kind::library_jump, library, transfer.address, false,
            {.effect = Effect::opens_library, .slot = inside, .capture = &library->arguments});
    } else if (import == nullptr || import->routine != nullptr) {
      probe(Site::Kind::leave, nullptr, transfer.address, false,
            {.effect = Effect::leaves, .slot = inside});
    }
  }

  void copy_jump(const Transfer& transfer) {
    const Piece* to = moved_piece_at(transfer.target);
    const bool leaves =
        to == nullptr || (is_tail_call(*to, transfer.target) && plan_.routine_of(*to) == nullptr);
    const bool is_branch = transfer.kind == Kind::branch;
    if (!leaves) {
      start_span(Span::Kind::jumps, transfer.address);
      return jump_to(is_branch ? code_.branch(Condition{transfer.condition}) : code_.jump(),
                     transfer.target, transfer.reenters);
    }
    std::optional<std::uint32_t> not_taken;
    if (is_branch) {
      start_span(Span::Kind::jumps, transfer.address);
      not_taken = code_.branch(static_cast<Condition>(transfer.condition ^ 1));
    }
    report_leaving(transfer, plan_.import_of(transfer));
    start_span(Span::Kind::jumps, transfer.address);
    jump_to(code_.jump(), transfer.target);
    if (not_taken) code_.aim_here(*not_taken);
  }

  void copy_indirect_jump(const Transfer& transfer) {
    if (const Plan::Import* import = plan_.import_of(transfer)) {
      report_leaving(transfer, import);
      return copy_relocated(transfer);
    }
    begin_probe(Span::Kind::jump_probe, transfer.address, false);
    probes_.load_target(operand_of(transfer));
    probes_.skip_if_translated(piece_->range, layout_of(*piece_).table);
    for (const Piece* other : tabled_[piece_->group]) {
      if (other != piece_) probes_.skip_if_translated(other->range, layout_of(*other).table);
    }
    probes_.forget_returned();
    if (plan_.records_everything) probes_.skip_if_inside(module_code());
    report(Site::Kind::unknown_jump, nullptr, transfer.address,
           {.effect = Effect::opens_library,
            .slot = inside,
            .capture = &unknown_arguments_,
            .has_target = true});
    end_probe();
    code_.jump_through(in_channel(CHANNEL_TARGET));
  }

  void copy_call(const Transfer& call) {
    const Plan::Import* import = plan_.import_of(call);
    Routine* library = library_of(import);
    const bool is_unknown = import == nullptr && call.kind == Kind::indirect_call;
    Report opening{.effect = Effect::opens_library, .slot = outside, .return_address = call.end()};
    if (library != nullptr) {
      opening.capture = &library->arguments;
      probe(Site::Kind::library_call, library, call.address, false, opening);
    } else if (is_unknown && routine_ != nullptr) {
      opening.capture = &unknown_arguments_;
      opening.has_target = true;
      begin_probe(Span::Kind::call_probe, call.address, false);
      probes_.load_target(operand_of(call));
      probes_.skip_if_inside(module_code());
      report(Site::Kind::unknown_call, nullptr, call.address, opening);
      end_probe();
    }
    make_call(call);

    if (call.end() == piece_->range.end || call.end() == next_pad()) return;
    Report closing{.effect = Effect::closes, .slot = outside};
    if (library != nullptr) {
      closing.capture = &library->result;
      return probe(Site::Kind::library_returned, library, call.end(), true, closing);
    }
    const bool may_end_unseen = import != nullptr
                                    ? import->routine == nullptr || import->returns_twice
                                    : is_unknown || plan_.may_end_unseen(call.target);
    if (!may_end_unseen) return;
    closing.capture = &unknown_result_;
    begin_probe(Span::Kind::probe, call.end(), true);
    probes_.skip_if_returned(outside);
    report(Site::Kind::returned, nullptr, call.end(), closing);
    end_probe();
  }

  // One that cannot stay in place is still a real call, so that only its own return is
  // mispredicted.
  void make_call(const Transfer& call) {
    start_span(Span::Kind::jumps, call.address);
    if (doors_.keeps(call)) return code_.aim_at_module(code_.jump(), call.address);
    const std::uint32_t displacement = code_.call();
    code_.bytes({int3});
    code_.aim_here(displacement);
    start_span(Span::Kind::pushed, call.address);
    const std::uint64_t return_address = call.end() + plan_.module.bias;
    code_.set32(at(Register::rsp, 0), return_address);
    code_.set32(at(Register::rsp, 4), return_address >> 32);
    if (call.kind == Kind::indirect_call) {
      Place operand = operand_of(call);
      if (operand.base == Register::rsp) operand.value += 8;
      return code_.jump_through(operand);
    }
    const std::uint32_t jump = code_.jump();
    if (const Piece* called = moved_piece_at(call.target)) {
      jumps_.push_back({jump, true, called, call.target});
    } else {
      code_.aim_at_module(jump, call.target);
    }
  }

  // A jump to a function's entry stays out of the table, and goes through its door.
  void fill_table(const Piece& piece) {
    const std::uint32_t table = layout_of(piece).table;
    if (table == 0) return;
    const std::span<const Span> spans = spans_of(piece);
    const auto start = static_cast<std::uint32_t>(piece.range.begin - origin_);
    for (std::size_t index = spans.size() - 1; index-- > 0;) {
      const Span& span = spans[index];
      if (span.is_arrival) continue;
      const bool is_verbatim = span.kind == Span::Kind::verbatim;
      const std::uint32_t size = is_verbatim ? spans[index + 1].offset - span.offset : 1;
      for (std::uint32_t byte = 0; byte < size; ++byte) {
        code_.set_word(table + 4 * (span.original + byte - start), span.offset + byte - table);
      }
    }
    if (piece.is_entry) code_.set_word(table, 0);
  }

  void make_patches() {
    const std::uint64_t bias = plan_.module.bias;
    std::vector<MovedCode::Patch>& patches = result_.patches;
    std::uint64_t end = 0;
    for (const Piece* piece : plan_.moved) {
      if (piece->range.begin != end) {
        patches.push_back({piece->range.begin + bias, file_.loaded_from(piece->range.begin), {}});
      }
      end = piece->range.end + piece->padding;
      patches.back().bytes.resize(end + bias - patches.back().address, int3);
    }
    for (MovedCode::Patch& patch : patches)
      patch.original = patch.original.first(patch.bytes.size());

    auto door = doors_.all().begin();
    for (const Piece* piece : plan_.moved) {
      piece_ = piece;
      piece_code_ = file_.loaded_from(piece->range.begin);
      for (const Transfer& transfer : piece->transfers) {
        if (transfer.is_call() && doors_.keeps(transfer)) patch_call(transfer);
      }
      for (; door != doors_.all().end() && door->address < piece->range.end; ++door) {
        patch_door(*door);
      }
    }
    std::ranges::sort(result_.holes);
  }

  std::uint8_t* patched(std::uint64_t file_address) {
    const std::uint64_t address = file_address + plan_.module.bias;
    MovedCode::Patch& patch =
        *(std::ranges::upper_bound(result_.patches, address, {}, &MovedCode::Patch::address) - 1);
    return &patch.bytes[address - patch.address];
  }

  // Aims the instruction that ends at `end` at the copy of `target`.
  void patch_displacement(std::uint64_t end, const Piece& piece, std::uint64_t target) {
    const auto displacement = static_cast<std::uint32_t>(
        result_.copy.begin + find(piece, target, true) - (end + plan_.module.bias));
    std::memcpy(patched(end - 4), &displacement, 4);
  }

  void patch_call(const Transfer& call) {
    std::ranges::copy(bytes_at(call.address, call.size), patched(call.address));
    const Piece* called = call.kind == Kind::call ? moved_piece_at(call.target) : nullptr;
    if (called != nullptr) patch_displacement(call.end(), *called, call.target);
  }

  void patch_door(const Door& door) {
    if (door.jump == 0) return;
    *patched(door.jump) = long_jump_opcode;
    patch_displacement(door.jump + 5, *piece_, door.address);
    if (door.jump == door.address) return;
    *patched(door.address) = short_jump_opcode;
    *patched(door.address + 1) = static_cast<std::uint8_t>(door.jump - (door.address + 2));
    result_.holes.emplace_back(door.jump + plan_.module.bias, door.address + plan_.module.bias);
  }

  const Plan& plan_;
  const Pieces& pieces_;
  const object::ObjectFile& file_;
  std::vector<Site>& sites_;
  const Doors doors_;
  Emitter code_;
  Probes probes_;
  const std::uint64_t origin_;
  const Capture unknown_arguments_ = capture_registers(argument_registers(), 2);
  const Capture unknown_result_ = capture_registers(result_registers(), 0);
  std::vector<Layout> layouts_;                                          // By piece.
  std::unordered_map<std::uint32_t, std::vector<const Piece*>> tabled_;  // By group.
  std::vector<Jump> jumps_;
  MovedCode result_;

  // Of the piece in hand.
  const Piece* piece_ = nullptr;
  Bytes piece_code_;
  Routine* routine_ = nullptr;
  std::uint64_t next_ = 0;
  std::vector<std::uint64_t>::const_iterator next_pad_;
};

}  // namespace

MovedCode move_code(const Plan& plan, bool limits_depth, std::vector<Site>& sites,
                    const Destination& destination) {
  return Mover(plan, limits_depth, sites).run(destination);
}

}  // namespace cairn::record::calls
