// The proof, as far as there can be one, that a piece of code may be moved (pieces.hpp).
#include <elf.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "isa/x86.hpp"
#include "record/calls/pieces.hpp"

namespace cairn::record::calls {
namespace {

using Kind = Outline::Kind;

// Each of a group's indirect jumps compares its target with each of the group's pieces.
constexpr std::uint32_t most_pieces_with_tables = 16;

class Examiner {
 public:
  Examiner(Pieces& pieces, const object::ObjectFile& file)
      : pieces_(pieces),
        file_(file),
        hull_{pieces.all.front().range.begin, pieces.all.back().range.end},
        is_instruction_(hull_.size()),
        leaders_(pieces.all.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    if (const object::Section* section = file.section("__rseq_cs"))
      restartable_ = section->addresses;
  }

  void run() {
    std::vector<std::size_t> firsts;
    pieces_.transfers.reserve(hull_.size() / 12);
    for (Piece& piece : pieces_.all) {
      firsts.push_back(pieces_.transfers.size());
      decode(piece);
    }
    firsts.push_back(pieces_.transfers.size());
    for (std::uint32_t index = 0; index < pieces_.all.size(); ++index) {
      Piece& piece = pieces_.all[index];
      piece.transfers =
          std::span(pieces_.transfers).subspan(firsts[index], firsts[index + 1] - firsts[index]);
      follow_transfers(piece);
    }
    for (const Mention& mention : mentions_) follow(mention);
    for (const std::uint64_t pad : pieces_.landing_pads) arrive(nullptr, pad);
    join_by_name();
    settle_groups();
    std::ranges::sort(pieces_.labels);
  }

 private:
  struct Mention {
    Piece* by;
    Outline outline;
  };

  static void refuse(Piece& piece, std::string_view reason) {
    if (piece.refusal.empty()) piece.refusal = reason;
  }

  Piece* holding(std::uint64_t address) { return const_cast<Piece*>(pieces_.holding(address)); }

  std::uint32_t leader_of(std::uint32_t index) {
    while (leaders_[index] != index) index = leaders_[index] = leaders_[leaders_[index]];
    return index;
  }

  void join(const Piece& a, const Piece& b) {
    leaders_[leader_of(pieces_.index_of(a))] = leader_of(pieces_.index_of(b));
  }

  void decode(Piece& piece) {
    Bytes code = file_.loaded_from(piece.range.begin);
    if (code.size() < piece.range.size()) return refuse(piece, "it is not all in the file");
    code = code.first(piece.range.size());
    Kind last = Kind::plain;
    for (std::uint64_t address = piece.range.begin; !code.empty();) {
      const Outline outline = outline_(code, address);
      // Two zeros are an instruction, but none that anyone writes.
      if (outline.kind == Kind::invalid || (outline.size == 2 && code[0] == 0 && code[1] == 0)) {
        return refuse(piece, "it holds data, or an instruction that Cairn does not know");
      }
      is_instruction_[address - hull_.begin] = true;
      note(piece, {outline, address});
      if (outline.kind != Kind::padding) last = outline.kind;
      address += outline.size;
      code = code.subspan(outline.size);
    }
    const bool ends = last == Kind::stop || last == Kind::return_to_caller || last == Kind::jump ||
                      last == Kind::indirect_jump;
    piece.falls_through = !ends && last != Kind::call && last != Kind::indirect_call;
    if (ends) measure_padding(piece);
  }

  void note(Piece& piece, const Transfer& instruction) {
    if (instruction.kind == Kind::unmovable) {
      refuse(piece, "it has a far transfer or a transaction, or uses the gs segment");
    }
    if (instruction.kind == Kind::indirect_jump) piece.has_indirect_jump = true;
    if (instruction.kind >= Kind::return_to_caller || instruction.relative_at != 0) {
      const bool reenters = instruction.is_direct_jump() && piece.is_entry &&
                            instruction.target == piece.range.begin && leaves_frame(instruction);
      pieces_.transfers.emplace_back(instruction).reenters = reenters;
    }
    const bool is_address = instruction.mention != Outline::Mention::nothing &&
                            (instruction.relative_at != 0 || file_.type == ET_EXEC);
    if (!is_address) return;
    if (hull_.contains(instruction.target)) mentions_.push_back({&piece, instruction});
    if (restartable_.contains(instruction.target)) {
      refuse(piece, "it has a restartable sequence, which the kernel knows by its address");
    }
  }

  // Whether the way from a function's entry to `back`, which jumps there, takes down a frame.
  bool leaves_frame(const Transfer& back) const {
    using enum isa::x86::Operation;
    bool has_left = false;
    for (std::uint64_t address = back.target; address < back.address;) {
      const auto each =
          isa::x86::decode(file_.loaded_from(address), address, isa::x86::Mode::bits64);
      if (!each) return false;
      const auto operation = each->operation;
      has_left = has_left || operation == pop || operation == leave ||
                 (operation == add && each->operands[0].is(isa::x86::Register::rsp));
      if (operation == return_to_caller || operation == jump) has_left = false;
      address = each->end();
    }
    return has_left;
  }

  // A short function's entry needs room for a jump.
  void measure_padding(Piece& piece) {
    if (&piece == &pieces_.all.back()) return;
    const std::uint64_t gap = (&piece + 1)->range.begin - piece.range.end;
    Bytes code = file_.loaded_from(piece.range.end);
    if (gap > 64 || code.size() < gap) return;
    for (code = code.first(gap); !code.empty();) {
      const Outline outline = outline_(code, 0);
      if (outline.kind != Kind::padding) return;
      code = code.subspan(outline.size);
    }
    piece.padding = static_cast<std::uint32_t>(gap);
  }

  void arrive(Piece* from, std::uint64_t target) {
    Piece* to = from != nullptr && from->range.contains(target) ? from : holding(target);
    if (to == nullptr || (to->is_entry && target == to->range.begin)) return;
    if (from != nullptr && from != to) join(*from, *to);
    if (!is_instruction_[target - hull_.begin]) refuse(*to, "a jump lands inside an instruction");
  }

  void follow_transfers(Piece& piece) {
    if (piece.falls_through) arrive(&piece, piece.range.end);
    for (const Transfer& transfer : piece.transfers) {
      if (transfer.is_direct_jump()) arrive(&piece, transfer.target);
      if (transfer.kind != Kind::call) continue;
      Piece* called = holding(transfer.target);
      if (called != nullptr && transfer.target != called->range.begin) {
        refuse(*called, "a call enters its middle");
      }
    }
  }

  // A label's address serves a computed goto. Any other use of it is more than Cairn can follow.
  void follow(const Mention& mention) {
    const std::uint64_t target = mention.outline.target;
    Piece* piece = holding(target);
    if (piece == nullptr) return;
    if (mention.outline.mention == Outline::Mention::memory) {
      return refuse(*piece, "the program reads or writes its code");
    }
    if (target == piece->range.begin) return;
    const bool is_label = is_instruction_[target - hull_.begin];
    const bool is_own =
        leader_of(pieces_.index_of(*piece)) == leader_of(pieces_.index_of(*mention.by));
    if (mention.outline.relative_at == 0 && !(is_label && is_own)) return;  // Just a number.
    if (is_label && is_own && (piece->has_indirect_jump || mention.by->has_indirect_jump)) {
      pieces_.labels.push_back(target);
    } else {
      refuse(*piece, "the program takes an address in its middle");
    }
  }

  // A part that only a jump table leads to has nothing but its name to say whose it is. Static
  // functions may share a name, and then all are taken to be one group.
  void join_by_name() {
    std::unordered_multimap<std::string_view, const Piece*> parts;
    for (const Piece& piece : pieces_.all) {
      if (piece.is_entry || piece.symbols.empty()) continue;
      const std::string_view name = piece.symbols.front();
      parts.emplace(name.substr(0, std::min(name.find(".cold"), name.find(".__part."))), &piece);
    }
    if (parts.empty()) return;
    for (const Piece& piece : pieces_.all) {
      if (!piece.has_indirect_jump) continue;
      for (const std::string_view name : piece.symbols) {
        const auto [first, last] = parts.equal_range(name);
        std::for_each(first, last, [&](const auto& part) { join(piece, *part.second); });
      }
    }
  }

  void settle_groups() {
    struct Group {
      std::optional<std::uint32_t> entry;
      std::uint32_t size = 0;
      bool has_indirect_jump = false;
      std::string_view refusal;
    };
    std::vector<Group> groups(pieces_.all.size());
    for (Piece& piece : pieces_.all) {
      Group& group = groups[piece.group = leader_of(pieces_.index_of(piece))];
      if (piece.is_entry && !group.entry) group.entry = pieces_.index_of(piece);
      if (group.refusal.empty()) group.refusal = piece.refusal;
      group.has_indirect_jump = group.has_indirect_jump || piece.has_indirect_jump;
      ++group.size;
    }
    for (Piece& piece : pieces_.all) {
      const Group& group = groups[piece.group];
      const std::uint32_t index = pieces_.index_of(piece);
      piece.owner = piece.is_entry ? index : group.entry.value_or(index);
      piece.has_indirect_jump = group.has_indirect_jump;
      refuse(piece, group.refusal);
      if (group.has_indirect_jump && group.size > most_pieces_with_tables) {
        refuse(piece, "it shares its code with too many other functions");
      }
    }
  }

  Pieces& pieces_;
  const object::ObjectFile& file_;
  isa::x86::Outliner outline_;
  AddressRange hull_;
  AddressRange restartable_;
  std::vector<bool> is_instruction_;  // Whether one starts at each byte of the hull.
  std::vector<std::uint32_t> leaders_;
  std::vector<Mention> mentions_;
};

}  // namespace

void examine(Pieces& pieces, const object::ObjectFile& file) {
  if (!pieces.all.empty()) Examiner(pieces, file).run();
}

}  // namespace cairn::record::calls
