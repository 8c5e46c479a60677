#include "riscv/listing.hpp"

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "process/near_misses.hpp"
#include "process/where.hpp"

namespace cairn::riscv {
namespace {

using flow::ListedInstruction;
using flow::Listing;
using trace::Action;

// Each reaches to the next one, or as far as its size says.
std::vector<Listing> all_functions(const Image& image) {
  std::vector<Listing> functions;
  for (const Segment& segment : image.segments) {
    if (!segment.executable) continue;
    std::vector<std::uint64_t> starts;
    if (image.elf == nullptr) starts.push_back(segment.addresses.begin);
    for (auto symbol =
             std::ranges::lower_bound(image.symbols, segment.addresses.begin, {}, &Symbol::address);
         symbol != image.symbols.end() && symbol->address < segment.addresses.end; ++symbol) {
      if (image.begins_function(*symbol) && (starts.empty() || starts.back() != symbol->address))
        starts.push_back(symbol->address);
    }
    if (starts.empty() && segment.addresses.contains(image.entry)) starts.push_back(image.entry);
    for (std::size_t index = 0; index < starts.size(); ++index) {
      const std::uint64_t start = starts[index];
      std::uint64_t end = index + 1 < starts.size()
                              ? starts[index + 1]
                              : segment.addresses.begin + segment.bytes.size();
      const Symbol* symbol = image.symbol_at(start);
      if (symbol != nullptr && symbol->size != 0) end = std::min(end, start + symbol->size);
      functions.push_back({.name = symbol != nullptr ? symbol->name : "",
                           .address = start,
                           .ranges = {{start, end}}});
    }
  }
  return functions;
}

flow::Selection select_ranges(const Image& image, std::vector<AddressRange> ranges) {
  flow::Selection selection = {.functions = all_functions(image), .ranges = std::move(ranges)};
  std::erase_if(selection.functions, [&](const Listing& function) {
    const AddressRange own = function.ranges[0];
    const auto next = std::ranges::upper_bound(selection.ranges, own.begin, {}, &AddressRange::end);
    return next == selection.ranges.end() || next->begin >= own.end;
  });
  return selection;
}

bool is_named(std::string_view path, std::string_view wanted) {
  return path == wanted ||
         (path.ends_with(wanted) && path[path.size() - wanted.size() - 1] == '/') ||
         (wanted.ends_with(path) && wanted[wanted.size() - path.size() - 1] == '/');
}

flow::LineCode code_of_line(const Image& image, std::string_view file, std::uint32_t line) {
  flow::LineCode code;
  std::vector<bool> matches;
  for (const SourceFile& source : image.files) {
    code.files.emplace_back(source.path);
    matches.push_back(is_named(source.path, file));
    code.file_is_known = code.file_is_known || matches.back();
  }
  for (const Statement& statement : image.statements) {
    if (!matches[statement.file]) continue;
    if (statement.line > line && (code.next_line == 0 || statement.line < code.next_line))
      code.next_line = statement.line;
    if (statement.line != line) continue;
    if (code.ranges.empty() || code.ranges.back().end != statement.address)
      code.ranges.push_back({statement.address, 0});
    code.ranges.back().end = statement.address + statement.size;
  }
  return code;
}

std::optional<Listing> function_at(std::span<const Listing> functions, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(functions, address, {}, &Listing::address);
  if (after == functions.begin() || !after[-1].ranges[0].contains(address)) return {};
  return after[-1];
}

flow::Selection select_label(const Image& image, const std::string& name) {
  const std::vector<Listing> functions = all_functions(image);
  std::vector<AddressRange> ranges;
  std::vector<std::string_view> names;
  for (const Symbol& symbol : image.symbols) {
    if (!symbol.is_code) continue;
    if (!symbol.is_internal) names.push_back(symbol.name);
    if (symbol.name != name) continue;
    if (const std::optional<Listing> function = function_at(functions, symbol.address))
      ranges.push_back({symbol.address, function->ranges[0].end});
  }
  if (!ranges.empty()) return select_ranges(image, std::move(ranges));
  process::NearMisses misses(name, '\0');
  misses.consider(names);
  throw Failure("no label of code matches '", Printable{name}, '\'', misses.suggestion());
}

bool is_saved(unsigned number) {
  const unsigned place = number % reg::first_float;
  return number == reg::ra || place == reg::s0 || place == reg::s1 ||
         (place >= reg::s2 && place <= reg::s11);
}

// The register that a load or store moves whole.
std::optional<unsigned> whole_register(const Instruction& instruction, Xlen xlen) {
  const Definition& row = definition(instruction.op);
  const unsigned number = row.kind == Kind::load ? instruction.rd : instruction.rs2;
  if (row.kind != Kind::load && row.kind != Kind::store) return {};
  if (row.operands[0] == 'D' || row.operands[0] == 'T') return reg::first_float + number;
  if (8 * row.access_size != static_cast<int>(xlen) || number == reg::zero) return {};
  return number;
}

bool works_on_frame(const Instruction& instruction, Kind transfer, Xlen xlen) {
  if (instruction.op == Op::addi || instruction.op == Op::add) {
    return instruction.rd == reg::sp ||
           (transfer == Kind::store && instruction.rd == reg::s0 && instruction.rs1 == reg::sp);
  }
  const auto moved = whole_register(instruction, xlen);
  return definition(instruction.op).kind == transfer && instruction.rs1 == reg::sp && moved &&
         is_saved(*moved);
}

Action action_of(const Instruction& instruction) {
  switch (definition(instruction.op).kind) {
    case Kind::load:
    case Kind::store: return Action::copy;
    case Kind::branch: return Action::branch;
    case Kind::system: return instruction.op == Op::ecall ? Action::system_call : Action::other;
    case Kind::jump:
      if (instruction.rd != reg::zero) return Action::call;
      return instruction.op == Op::jalr && instruction.rs1 == reg::ra ? Action::return_to_caller
                                                                      : Action::jump;
    default: break;
  }
  if (writes(instruction) == 0) return instruction.op == Op::addi ? Action::nothing : Action::other;
  const bool adds_nothing = (instruction.op == Op::addi &&
                             (instruction.immediate == 0 || instruction.rs1 == reg::zero)) ||
                            (instruction.op == Op::add && instruction.rs1 == reg::zero);
  return adds_nothing || instruction.op == Op::lui ? Action::copy : Action::compute;
}

// A label at the address, and the string that it holds.
std::string note_for(const Image& image, std::uint64_t address) {
  constexpr std::size_t longest = 48;
  const Symbol* symbol = image.symbol_at(address);
  std::string note = symbol == nullptr ? "" : symbol->name;
  const std::string_view bytes = as_text(image.bytes_from(address)).substr(0, longest + 1);
  const std::string_view string = bytes.substr(0, std::min(bytes.find('\0'), longest));
  std::string shown;
  for (const char letter : string)
    shown += letter == '\n' ? "\\n" : letter == '\t' ? "\\t" : std::string(1, letter);
  if (string.size() < 2 || !is_printable(shown) || (symbol != nullptr && symbol->is_code))
    return note;
  return concatenate(note, note.empty() ? "\"" : " \"", shown,
                     string.size() == longest ? "...\"" : "\"");
}

// Follows the upper halves that lui and auipc make, to the instructions that complete them.
class Halves {
 public:
  std::optional<std::uint64_t> complete(const Instruction& instruction, std::uint64_t address,
                                        Xlen xlen) {
    const Definition& row = definition(instruction.op);
    const bool adds =
        instruction.op == Op::addi || row.operands.ends_with('o') || row.operands.ends_with('q');
    const auto immediate = static_cast<std::uint64_t>(instruction.immediate);
    std::optional<std::uint64_t> whole = adds ? values_[instruction.rs1] : std::nullopt;
    if (whole) whole = (*whole + immediate) & (xlen == Xlen::rv32 ? UINT32_MAX : UINT64_MAX);
    if (row.kind == Kind::jump) values_ = {};
    if (row.operands.starts_with('d')) values_[instruction.rd].reset();
    if (row.operands == "du" && instruction.rd != reg::zero)
      values_[instruction.rd] = immediate + (instruction.op == Op::auipc ? address : 0);
    return whole;
  }

 private:
  std::array<std::optional<std::uint64_t>, 32> values_;
};

std::string name_of(const Image& image, std::uint64_t address) {
  const Symbol* symbol = image.symbol_at(address);
  if (symbol == nullptr || (symbol->name[0] >= '0' && symbol->name[0] <= '9')) return "";
  return image.elf == nullptr ? symbol->name
                              : std::string(image.symbolizer()->demangled(symbol->name));
}

ListedInstruction describe(const Image& image, const Listing& function,
                           const Instruction& instruction, std::uint64_t address, Halves& halves) {
  ListedInstruction listed = {.address = address,
                              .size = instruction.size,
                              .action = action_of(instruction),
                              .target = target_of(instruction, address)};
  if (image.elf == nullptr) {
    const Place place = image.place_of(address);
    listed.file = place.file;
    listed.line = place.line;
  } else if (const Frame frame = image.frames_at(CodeAddress::instruction(address)).front();
             frame.line != 0) {
    listed.file = frame.file;
    listed.line = frame.line;
    if (frame.inlined) listed.inlined = frame.function;
  }

  const auto whole = halves.complete(instruction, address, image.xlen);
  if (whole && instruction.op == Op::jalr) listed.target = whole;
  const std::string target = listed.target ? name_of(image, *listed.target) : "";
  listed.text = text_of(instruction, address, target);
  if (whole) listed.note = instruction.op == Op::jalr ? target : note_for(image, *whole);
  const auto holds_target = [&](AddressRange range) {
    return listed.target && range.contains(*listed.target);
  };
  if (listed.action == Action::call ||
      (listed.action == Action::jump && std::ranges::none_of(function.ranges, holds_target)))
    listed.callee = target;
  if (const auto moved = whole_register(instruction, image.xlen);
      moved && definition(instruction.op).kind == Kind::store) {
    listed.stores = register_name(*moved);
  }
  return listed;
}

void mark_frame_code(std::span<ListedInstruction> listed, std::span<const Instruction> decoded,
                     Xlen xlen) {
  const auto is_transfer = [&](std::size_t index) {
    const Kind kind = definition(decoded[index].op).kind;
    return kind == Kind::jump || kind == Kind::branch;
  };
  for (std::size_t index = 0; index < listed.size() && !is_transfer(index); ++index) {
    if (decoded[index].rd == reg::sp && decoded[index].immediate > 0) break;
    if (works_on_frame(decoded[index], Kind::store, xlen))
      listed[index].part = trace::Part::prologue;
  }
  bool is_leaving = false;
  for (std::size_t index = listed.size(); index-- > 0;) {
    if (listed[index].part != trace::Part::body) break;
    const bool returns = listed[index].action == Action::return_to_caller;
    if (is_transfer(index))
      is_leaving =
          returns || (listed[index].action == Action::jump && !listed[index].callee.empty());
    if (returns || (is_leaving && works_on_frame(decoded[index], Kind::load, xlen)))
      listed[index].part = trace::Part::epilogue;
  }
}

}  // namespace

flow::Selection select_code(const Image& image, const std::string& what) {
  if (what.empty()) return flow::select_whole(all_functions(image));
  if (image.elf != nullptr) return flow::select(*image.symbolizer(), what);
  const std::vector<Listing> functions = all_functions(image);
  const auto at_line = [&](const std::string& file, std::uint32_t line) {
    return flow::select_line(file, line, code_of_line(image, file, line),
                             [&](std::uint64_t it) { return function_at(functions, it); });
  };
  if (const auto address = flow::parse_address(what)) {
    const Place place = image.place_of(*address);
    if (place.line == 0) throw Failure("no instruction is at the address 0x", Hex{*address});
    flow::Selection selection = at_line(std::string(place.file), place.line);
    selection.address = address;
    return selection;
  }
  const process::Where where(what);
  if (const auto line = where.line()) return at_line(where.file(), *line);
  return select_label(image, what);
}

Listing list(const Image& image, Listing function) {
  std::vector<Instruction> decoded;
  for (const AddressRange range : function.ranges) {
    Halves halves;
    for (std::uint64_t address = range.begin;
         address < range.end && !image.bytes_from(address).empty();
         address += decoded.back().size) {
      decoded.push_back(decode(image.bytes_from(address), image.xlen));
      function.instructions.push_back(describe(image, function, decoded.back(), address, halves));
    }
  }
  mark_frame_code(function.instructions, decoded, image.xlen);
  return function;
}

}  // namespace cairn::riscv
