#include "riscv/asm_link.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "riscv/asm_advice.hpp"

namespace cairn::riscv::assembler {
namespace {

// What each auipc with a %pcrel_hi reaches, for the %pcrel_lo that names it.
struct Anchor {
  std::int64_t distance;
  bool is_got;
};

class Filler {
 public:
  explicit Filler(Pass& pass) : pass_(pass) {}

  void note_anchor(const Fixup& fixup);
  void fill(const Fixup& fixup);

  Uses uses;

 private:
  void put(std::uint64_t address, const Instruction& instruction) {
    pass_.output.patch(address, encode(instruction), 4);
  }
  void fill_whole(const Fixup& fixup, Value value);
  void fill_pc_low(const Fixup& fixup, std::uint64_t anchor);
  void note_use(const Fixup& fixup, std::uint64_t address);

  Pass& pass_;
  std::unordered_map<std::uint64_t, Anchor> anchors_;
};

void Filler::note_anchor(const Fixup& fixup) {
  if (fixup.part != Part::pc_high && fixup.part != Part::got_high) return;
  Unknown why;
  const Value target = pass_.symbols.evaluate(fixup.expression, &why).value_or(Value{});
  anchors_[fixup.address] = {static_cast<std::int64_t>(target.number - fixup.address),
                             fixup.part == Part::got_high};
}

void Filler::note_use(const Fixup& fixup, std::uint64_t address) {
  const Instruction& instruction = fixup.instruction;
  const bool jumps = instruction.op == Op::jal || instruction.op == Op::jalr;
  if (jumps && instruction.rd != reg::zero) {
    uses.called.push_back(address);
  } else if (instruction.op == Op::jalr) {
    uses.tail_called.push_back(address);
  } else if (!jumps && fixup.letter != 'p' && fixup.part != Part::pc_low) {
    uses.taken.push_back(address);
  }
}

void Filler::fill_whole(const Fixup& fixup, Value value) {
  const bool is_target = fixup.letter == 'p' || fixup.letter == 'a';
  const auto number = static_cast<std::int64_t>(value.number - (is_target ? fixup.address : 0));
  if (is_in_range(fixup.letter, number, pass_.rules)) {
    if (is_target && number % 2 != 0) throw Mistake{fixup.span, "the target's address is odd"};
    return put(fixup.address, with_value(fixup.instruction, fixup.letter, Part::whole, number));
  }
  const bool is_data =
      value.is_address && !pass_.layout->text.contains(static_cast<std::uint64_t>(value.number));
  if (is_target && is_data)
    throw Mistake{fixup.span, "this label is in the data segment, not in the code",
                  "put .text before it"};
  if (!is_target && value.is_address) {
    throw Mistake{fixup.span, "a label's address is too large for this operand",
                  "load it into a register with la, and add to that"};
  }
  throw about_range(fixup.span, number, fixup.letter, fixup.instruction.op, pass_.rules);
}

void Filler::fill_pc_low(const Fixup& fixup, std::uint64_t anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end())
    throw Mistake{fixup.span, "%pcrel_lo takes the label of an auipc that has a %pcrel_hi"};
  // There is no global offset table, so loading an address from it becomes working it out.
  Instruction instruction = fixup.instruction;
  if (found->second.is_got) instruction.op = Op::addi;
  put(fixup.address, with_value(instruction, fixup.letter, Part::low, found->second.distance));
}

void Filler::fill(const Fixup& fixup) {
  Unknown why;
  const auto value = pass_.symbols.evaluate(fixup.expression, &why);
  if (!value) {
    // `li` has two fixups, and one error.
    const bool is_second =
        fixup.part == Part::low && &fixup != pass_.fixups.data() && (&fixup)[-1].letter == 'v';
    if (is_second) return;
    throw about_unknown(pass_, fixup.span, why);
  }
  const auto bits = static_cast<std::uint64_t>(value->number);
  if (value->is_address) note_use(fixup, bits);
  const Instruction& instruction = fixup.instruction;
  switch (fixup.part) {
    case Part::whole: return fill_whole(fixup, *value);
    case Part::data: return pass_.output.patch(fixup.address, bits, fixup.size);
    case Part::doubled:
      return pass_.output.patch(fixup.address, bits << 32 | (bits & 0xffffffff), fixup.size);
    case Part::high:
      if (fixup.letter == 'v' && !is_in_range('v', value->number, pass_.rules)) {
        throw Mistake{fixup.span, "this does not fit in 32 bits",
                      "define a 64-bit constant before the line that loads it"};
      }
      [[fallthrough]];
    case Part::low:
      return put(fixup.address, with_value(instruction, fixup.letter, fixup.part, value->number));
    case Part::pc_high:
    case Part::got_high:
      return put(fixup.address,
                 with_value(instruction, 'u', Part::high, anchors_[fixup.address].distance));
    case Part::pc_low: return fill_pc_low(fixup, bits);
    case Part::far: {
      const std::uint64_t first = fixup.address - 4;
      const auto distance = static_cast<std::int64_t>(bits - first);
      put(first, with_value({.op = Op::auipc, .rd = instruction.rs1}, 'u', Part::high, distance));
      return put(fixup.address, with_value(instruction, 'j', Part::low, distance));
    }
  }
}

std::vector<Statement> sorted_statements(Pass& pass) {
  const auto rank = [](const auto& it) { return std::pair(it.first.address, it.second.order); };
  if (!std::ranges::is_sorted(pass.statements, {}, rank))
    std::ranges::sort(pass.statements, {}, rank);
  std::vector<Statement> sorted;
  sorted.reserve(pass.statements.size());
  for (const auto& [statement, where] : pass.statements) {
    if (!sorted.empty() && statement.address < sorted.back().address + sorted.back().size) {
      pass.diagnostics.error(
          where, {{},
                  concatenate("the address 0x", Hex{statement.address, 8},
                              " already holds the instruction of line ", sorted.back().line),
                  "give .text another address"});
      continue;
    }
    sorted.push_back(statement);
  }
  return sorted;
}

std::vector<Symbol> sorted_symbols(Pass& pass, const Uses& uses) {
  std::vector<Symbol> symbols;
  std::deque<Label>& labels = pass.symbols.labels();
  std::vector<std::pair<std::uint64_t, LabelId>> places;
  for (LabelId id = 0; id < labels.size(); ++id) {
    const Label& label = labels[id];
    if (label.name.empty() || !label.value || !label.value->is_address) continue;
    places.emplace_back(static_cast<std::uint64_t>(label.value->number), id);
  }
  std::ranges::sort(places);
  for (const auto& [address, id] : places) {
    const Label& label = labels[id];
    const bool is_code = label.is_constant ? pass.layout->text.contains(address) : label.is_code;
    if (!is_code && label.is_internal && !pass.layout->data.contains(address)) continue;
    symbols.push_back({.name = std::string(label.name),
                       .address = address,
                       .size = label.size,
                       .element = label.element,
                       .is_code = is_code,
                       .is_global = label.is_global && pass.symbols.resolved(id) == id,
                       .is_function = label.is_function,
                       .is_called = is_code && std::ranges::binary_search(uses.called, address),
                       .is_internal = label.is_internal || label.name.starts_with(".L")});
  }
  return symbols;
}

}  // namespace

void publish_globals(Pass& pass) {
  for (const Export& item : pass.exports) {
    const Label& label = pass.symbols[item.label];
    if (!label.is_defined() || !pass.symbols.make_global(item.label)) continue;
    pass.diagnostics.error(
        item.where,
        {item.span, quoted(label.name) + " is already global, in another file or by .extern",
         "give one of the two another name"});
  }
}

std::vector<std::uint32_t> far_branches(Pass& pass, std::int64_t reach) {
  std::vector<std::uint32_t> branches;
  for (const Fixup& fixup : pass.fixups) {
    Unknown why;
    const auto target = fixup.branch ? pass.symbols.evaluate(fixup.expression, &why) : std::nullopt;
    const auto distance = static_cast<std::int64_t>(target ? target->number - fixup.address : 0);
    if (distance < -reach || distance >= reach) branches.push_back(*fixup.branch);
  }
  return branches;
}

Uses fill_in_labels(Pass& pass, const std::vector<Unit>& units) {
  for (const Export& item : pass.exports) {
    const Label& label = pass.symbols[item.label];
    const bool is_elsewhere = !pass.rules.exact && pass.symbols.find_global(label.name);
    if (!item.must_exist || label.is_defined() || is_elsewhere) continue;
    pass.rules.gnu = false;
    Mistake mistake = about_unknown(pass, item.span, {item.label, ""});
    mistake.message = quoted(label.name) + " is made global, but is not defined";
    pass.diagnostics.error(item.where, std::move(mistake));
  }

  Filler filler(pass);
  for (const Fixup& fixup : pass.fixups) filler.note_anchor(fixup);
  auto unit = units.begin();
  for (const Fixup& fixup : pass.fixups) {
    while (unit->lines.empty() || unit->lines.back().order < fixup.where.order) ++unit;
    pass.rules = unit->rules;
    try {
      filler.fill(fixup);
    } catch (Mistake& mistake) {
      pass.diagnostics.error(fixup.where, std::move(mistake));
    }
  }
  return std::move(filler.uses);
}

Image make_image(Pass& pass, Uses uses, Platform platform) {
  const Layout& layout = *pass.layout;
  std::ranges::sort(uses.called);
  Image image = {
      .platform = platform, .xlen = pass.rules.xlen, .layout = &layout, .entry = layout.text.begin};
  image.statements = sorted_statements(pass);
  image.segments = pass.output.segments(image.statements);
  image.symbols = sorted_symbols(pass, uses);
  image.wide_csr_numbers = std::move(pass.wide_csr_numbers);
  if (const Symbol* main = image.find_symbol("main"); main != nullptr && main->is_code)
    image.main = main->address;

  // RARS's heap starts where it does even when the data runs past there.
  image.heap_start = layout.heap_base;
  if (pass.rules.exact) return image;
  const std::uint64_t data_end = round_up(pass.output.data_end(), 16);
  if (layout.data.contains(data_end)) image.heap_start = std::max(image.heap_start, data_end);

  if (!image.statements.empty()) image.entry = image.statements.front().address;
  const auto has_entry = [&](const std::vector<std::uint64_t>& list) {
    return std::ranges::count(list, image.entry) > 0;
  };
  const bool starts_in_function = has_entry(uses.called) || has_entry(uses.tail_called) ||
                                  (pass.calls_indirectly && has_entry(uses.taken));
  if (image.main && (platform == Platform::gnu || starts_in_function)) {
    image.entry = *image.main;
  } else if (const Symbol* start = image.find_symbol("_start");
             start != nullptr && platform == Platform::gnu) {
    image.entry = start->address;
  }
  return image;
}

}  // namespace cairn::riscv::assembler
