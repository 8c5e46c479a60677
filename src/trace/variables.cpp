#include "trace/variables.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "abi/dwarf_names.hpp"
#include "dwarf/declaration.hpp"
#include "dwarf/locations.hpp"
#include "trace/variables_scopes.hpp"

namespace cairn::trace {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Piece;
using dwarf::Tag;
using Locations = std::span<const dwarf::RangedExpression>;

// A length from before the declaration has run is whatever the stack held.
constexpr std::uint64_t largest_variable_array = std::uint64_t{1} << 32U;

Bytes code_at(Locations locations, std::uint64_t address) {
  for (const dwarf::RangedExpression& location : locations) {
    if (location.range.contains(address)) return location.code;
  }
  return {};
}

// clang lets a range in a register run on through the call that destroys the register, and tells
// where else the value is only from the return address on. That may instead be the variable's next
// value, unless it is an argument that is later still said to equal its value at entry.
Bytes moved_by_call(Locations locations, std::uint64_t return_address) {
  constexpr std::uint8_t entry_value = 0xa3;  // DW_OP_entry_value, and GNU's before it.
  constexpr std::uint8_t gnu_entry_value = 0xf3;
  const auto next = std::ranges::find(locations, return_address,
                                      [](const auto& location) { return location.range.begin; });
  const bool is_unchanged = std::any_of(next, locations.end(), [&](const auto& later) {
    return !later.code.empty() &&
           (later.code[0] == entry_value || later.code[0] == gnu_entry_value);
  });
  return is_unchanged ? next->code : Bytes();
}

// What the expressions of one function, or of a unit's globals, share.
struct Setting {
  const dwarf::Unit* unit = nullptr;
  Bytes addresses;
  Locations frame_base;
  bool is_optimised = false;
};

// One dimension of a variable-length array: the sum of a constant and of what is computed or held.
struct Dimension {
  std::uint64_t constant = 0;
  Bytes computed;
  Locations held;
  std::uint64_t held_size = 0;
};

struct Described : Declared {
  const Setting* setting = nullptr;
  Locations locations;
  std::vector<std::uint8_t> constant;
  std::vector<Dimension> dimensions;  // Innermost first. Empty unless its length varies.
  abi::TypeId element = abi::void_type;
};

struct Body {
  Setting setting;
  ScopeTree tree;
  std::vector<std::optional<std::vector<const Declared*>>> variables;  // Of each scope, once read.
};

class Evaluator {
 public:
  Evaluator(const Setting& setting, const FrameState& frame)
      : frame_(frame),
        context_{.memory = frame.memory,
                 .registers = frame.registers,
                 .address_size = setting.unit->encoding.address_size,
                 .bias = frame.bias,
                 .cfa = frame.cfa,
                 .addresses = setting.addresses,
                 .offset_size = setting.unit->encoding.offset_size,
                 .entry_values = frame.entry_values} {
    context_.frame_base = compute(code_at(setting.frame_base, frame.file_address));
  }

  dwarf::Expression start(Bytes code) const { return {code, context_}; }

  // The number that `code` leaves on the stack, or that is in the register that it names.
  std::optional<std::uint64_t> compute(Bytes code) const {
    if (code.empty()) return {};
    const Piece piece = start(code).next_piece();
    if (piece.kind == Piece::Kind::in_memory || piece.kind == Piece::Kind::value)
      return piece.number;
    if (piece.kind != Piece::Kind::in_register || frame_.registers == nullptr) return {};
    return frame_.registers->get(piece.number);
  }

  bool names_lost_register(Bytes code) const {
    const Piece piece = start(code).next_piece();
    std::uint8_t byte = 0;
    return piece.kind == Piece::Kind::in_register && frame_.wide_registers == nullptr &&
           !read(piece, {&byte, 1});
  }

  std::optional<std::uint64_t> length_of(const Dimension& dimension) const {
    std::optional<std::uint64_t> length = 0;
    if (!dimension.computed.empty()) length = compute(dimension.computed);
    if (dimension.held_size != 0) {
      const Piece piece = start(code_at(dimension.held, frame_.file_address)).next_piece();
      const std::span into(reinterpret_cast<std::uint8_t*>(&*length), dimension.held_size);
      if (!read(piece, into)) return {};
    }
    return length ? std::optional(*length + dimension.constant) : std::nullopt;
  }

  bool read(const Piece& piece, std::span<std::uint8_t> into) const {
    std::optional<std::uint64_t> number;
    switch (piece.kind) {
      case Piece::Kind::in_memory: return frame_.memory->read(piece.number, into);
      case Piece::Kind::bytes:
        if (piece.bytes.size() < into.size()) return false;
        std::copy_n(piece.bytes.begin(), into.size(), into.begin());
        return true;
      case Piece::Kind::value: number = piece.number; break;
      case Piece::Kind::in_register:
        if (frame_.registers != nullptr) number = frame_.registers->get(piece.number);
        if (number || frame_.wide_registers == nullptr || piece.number > UINT8_MAX) break;
        return read_register(*frame_.wide_registers, static_cast<abi::Register>(piece.number),
                             into);
      default: break;
    }
    if (!number || into.size() > sizeof *number) return false;
    std::copy_n(reinterpret_cast<const std::uint8_t*>(&*number), into.size(), into.begin());
    return true;
  }

 private:
  const FrameState& frame_;
  dwarf::ExpressionContext context_;
};

// Each attribute of a call site has a standard code and, before DWARF 5, a GNU one.
dwarf::Value either(const Entry& entry, Attribute standard, Attribute gnu) {
  const dwarf::Value value = entry.find(standard);
  return value ? value : entry.find(gnu);
}

}  // namespace

class Variables::Reader {
 public:
  Reader(dwarf::DebugInfo& debug_info, abi::DwarfTypes& types)
      : debug_info_(debug_info), types_(types) {}

  std::span<const Declared* const> in_scope(const Entry& entry, std::uint64_t address) {
    visible_.clear();
    if (!entry) return visible_;
    Body& function = function_of(entry);
    for (std::size_t index = 0; index < function.tree.scopes.size();) {
      const Scope& scope = function.tree.scopes[index];
      if (!scope.covers(address)) {
        index = scope.end;
        continue;
      }
      auto& variables = function.variables[index++];
      if (!variables) {
        variables.emplace();
        for (const Entry& variable : variables_of(scope.entry)) {
          variables->push_back(&declare(variable, function.setting, scope.owner));
        }
      }
      visible_.insert(visible_.end(), variables->begin(), variables->end());
    }
    return visible_;
  }

  std::span<const Declared* const> globals_of(const dwarf::Unit& unit) {
    const auto [found, is_new] = globals_.try_emplace(&unit);
    Globals& globals = found->second;
    if (!is_new) return globals.variables;
    globals.setting = setting_of(unit);
    Entry::root_of(unit).walk([&](const Entry& entry, std::uint32_t) {
      if (is_users_variable(entry) &&
          is_static(globals.setting, locations_of(entry, Attribute::location))) {
        Described& variable = declare(entry, globals.setting, 0);
        if (has_scopes(unit.language)) {
          Text name(arena_);
          append_qualified_name(name, entry);
          variable.name = name.view();
        }
        globals.variables.push_back(&variable);
      }
      return entry.tag() == Tag::name_space ? dwarf::Step::into : dwarf::Step::over;
    });
    return globals.variables;
  }

  Located locate(const Described& variable, const FrameState& frame) {
    Located located = {.type = variable.type};
    if (!variable.constant.empty()) {
      located.home = Home::elsewhere;
      located.contents = variable.constant;
      return located;
    }
    Bytes code = code_at(variable.locations, frame.file_address);
    if (code.empty()) return located;
    const Evaluator evaluator(*variable.setting, frame);
    if (const Bytes moved = moved_by_call(variable.locations, frame.file_address + 1);
        !moved.empty() && evaluator.names_lost_register(code)) {
      code = moved;
    }
    if (!variable.dimensions.empty()) located.type = present_type(variable, evaluator);

    dwarf::Expression expression = evaluator.start(code);
    const Piece first = expression.next_piece();
    const std::uint64_t size = types_.types()[located.type].size;
    const bool is_whole = first.bit_size == 0 || first.bit_size >= 8 * size;
    if (is_whole && first.kind == Piece::Kind::in_memory) {
      located.home = Home::memory;
      located.address = first.number;
    } else if (size <= abi::largest_fetch && gather(evaluator, expression, first, size)) {
      located.home = Home::elsewhere;
      located.contents = contents_;
      if (std::ranges::count(known_, 0) != 0) located.known = known_;
      if (is_whole && first.kind == Piece::Kind::in_register) {
        located.in_register = static_cast<abi::Register>(first.number);
      }
    }
    return located;
  }

  std::optional<std::uint64_t> passed_to(const Entry& callee, abi::Register number,
                                         const Entry& entry, const FrameState& caller) {
    // A function that makes a tail call may have been entered again by one, with other arguments.
    for (const Entry& site : function_of(callee).tree.call_sites) {
      if (either(site, Attribute::call_tail_call, Attribute::gnu_tail_call)) return {};
    }
    const Body& function = function_of(entry);
    const auto site = std::ranges::find_if(function.tree.call_sites, [&](const Entry& candidate) {
      const dwarf::Value after = either(candidate, Attribute::call_return_pc, Attribute::low_pc);
      return candidate.unit().address(after) == caller.file_address + 1;
    });
    if (site == function.tree.call_sites.end()) return {};
    const Entry called =
        site->follow(either(*site, Attribute::call_origin, Attribute::abstract_origin));
    if (!called || function_name(called).text != function_name(callee).text) return {};

    const Evaluator evaluator(function.setting, caller);
    std::optional<std::uint64_t> passed;
    site->for_each_child([&](const Entry& argument) {
      const Piece place = evaluator.start(argument.find(Attribute::location).block()).next_piece();
      if (place.kind != Piece::Kind::in_register || place.number != number) return;
      passed = evaluator.compute(
          either(argument, Attribute::call_value, Attribute::gnu_call_site_value).block());
    });
    return passed;
  }

 private:
  struct Globals {
    Setting setting;
    std::vector<const Declared*> variables;
  };

  static Setting setting_of(const dwarf::Unit& unit) {
    const dwarf::Unit& linked = unit.linked();
    const Bytes table = linked.sections->addr.all();
    return {.unit = &unit, .addresses = table.subspan(std::min(linked.addr_base, table.size()))};
  }

  // It has an address that needs no frame. A linker gives address 0 to what it discards.
  static bool is_static(const Setting& setting, Locations locations) {
    if (locations.size() != 1) return false;
    const FrameState no_frame;
    const Evaluator evaluator(setting, no_frame);
    const Piece piece = evaluator.start(locations[0].code).next_piece();
    return piece.kind == Piece::Kind::in_memory && piece.number != 0;
  }

  Locations locations_of(const Entry& entry, Attribute attribute) {
    // An inlined copy leaves its static variables to the abstract entry.
    const dwarf::Inherited found = find_inherited(entry, attribute);
    workbench_.clear();
    if (found.value) append_locations(found.entry.unit(), found.value, workbench_);
    return arena_.copy_array<dwarf::RangedExpression>(workbench_.span());
  }

  Body& function_of(const Entry& entry) {
    const auto [found, is_new] = functions_.try_emplace(entry.key());
    Body& function = found->second;
    if (is_new) {
      function.setting = setting_of(entry.unit());
      function.setting.frame_base = locations_of(entry, Attribute::frame_base);
      function.tree = read_scopes(entry, arena_);
      function.setting.is_optimised = is_optimised(function.tree);
      function.variables.resize(function.tree.scopes.size());
    }
    return function;
  }

  Described& declare(const Entry& entry, const Setting& setting, std::uint64_t owner) {
    Described& variable = variables_.emplace_back();
    variable.name = find_inherited(entry, Attribute::name).string();
    variable.type = types_.type_of(entry);
    variable.line =
        static_cast<std::uint32_t>(find_inherited(entry, Attribute::decl_line).value.number);
    const dwarf::Inherited file = find_inherited(entry, Attribute::decl_file);
    if (dwarf::LineTable* lines = file.value ? debug_info_.lines_of(file.entry.unit()) : nullptr) {
      variable.file = debug_info_.path_of(*lines, file.value.number);
    }
    variable.owner = owner;
    variable.is_optimised = setting.is_optimised;
    variable.setting = &setting;
    variable.locations = locations_of(entry, Attribute::location);
    if (entry.tag() == Tag::formal_parameter) {
      variable.storage = Storage::parameter;
    } else if (is_static(setting, variable.locations)) {
      variable.storage = Storage::global;
    }
    if (variable.locations.empty()) read_constant(entry, variable);
    const abi::Type& type = types_.types()[variable.type];
    if (type.kind == abi::Kind::array && type.size == 0) read_dimensions(entry, variable);
    return variable;
  }

  void read_constant(const Entry& entry, Described& variable) const {
    const dwarf::Inherited found = find_inherited(entry, Attribute::const_value);
    const dwarf::Value value = found.value;
    const abi::Type& type = types_.types()[variable.type];
    if (!value || type.size > abi::largest_fetch) return;
    Bytes bytes = value.data != nullptr ? value.block() : as_bytes(found.string());
    if (bytes.data() == nullptr) {
      bytes = {reinterpret_cast<const std::uint8_t*>(&value.number), sizeof value.number};
    } else if (type.kind == abi::Kind::pointer) {
      return;  // The bytes are those of the string that it would point to.
    }
    const bool is_negative = value.form == dwarf::Form::sdata && value.number > INT64_MAX;
    variable.constant.assign(bytes.begin(), bytes.end());
    variable.constant.resize(type.size, is_negative ? 0xff : 0);
  }

  // GCC gives a bound as an expression, and clang as an artificial variable.
  Dimension read_dimension(const Entry& subrange) {
    const dwarf::Value count = subrange.find(Attribute::count);
    const dwarf::Value bound = count ? count : subrange.find(Attribute::upper_bound);
    Dimension dimension = {.constant = count || !bound ? 0U : 1U, .computed = bound.block()};
    if (const Entry holder = subrange.follow(bound)) {
      if (const dwarf::Value known = holder.find(Attribute::const_value)) {
        dimension.constant += known.number;
      } else {
        const abi::TypeId type = types_.type_of(holder);
        dimension.held = locations_of(holder, Attribute::location);
        dimension.held_size = std::clamp<std::uint64_t>(types_.types()[type].size, 1, 8);
      }
    } else if (bound.data == nullptr) {
      dimension.constant += bound.number;
    }
    return dimension;
  }

  void read_dimensions(const Entry& entry, Described& variable) {
    constexpr std::size_t most_arrays = 16;
    Entry array = abi::without_aliases(abi::target_of(entry));
    for (std::size_t count = 0; count < most_arrays && array.tag() == Tag::array_type; ++count) {
      array.for_each_child([&](const Entry& child) {
        if (child.tag() == Tag::subrange_type) variable.dimensions.push_back(read_dimension(child));
      });
      variable.element = types_.type_of(array);
      array = abi::without_aliases(abi::target_of(array));
    }
    std::ranges::reverse(variable.dimensions);
  }

  abi::TypeId present_type(const Described& variable, const Evaluator& evaluator) {
    abi::TypeId type = variable.element;
    for (const Dimension& dimension : variable.dimensions) {
      const std::optional<std::uint64_t> length = evaluator.length_of(dimension);
      const std::uint64_t stride = std::max<std::uint64_t>(types_.types()[type].size, 1);
      if (!length || *length > largest_variable_array / stride) return variable.type;
      type = types_.array_of(type, *length);
    }
    return type;
  }

  // Puts a value together from its pieces, the first of which has been taken. False when none of it
  // is known. A piece that is not whole bytes stays unknown.
  bool gather(const Evaluator& evaluator, dwarf::Expression& expression, Piece piece,
              std::uint64_t size) {
    contents_.assign(size, 0);
    known_.assign(size, 0);
    bool has_any = false;
    for (std::uint64_t bit = 0; bit < 8 * size; piece = expression.next_piece()) {
      const std::uint64_t left = 8 * size - bit;
      const std::uint64_t bits = piece.bit_size != 0 ? std::min(piece.bit_size, left) : left;
      const std::span part = std::span(contents_).subspan(bit / 8, bits / 8);
      if (bit % 8 == 0 && piece.bit_offset == 0 && evaluator.read(piece, part)) {
        std::fill_n(&known_[bit / 8], part.size(), 1);
        has_any = has_any || !part.empty();
      }
      bit += bits;
      if (expression.at_end()) break;
    }
    return has_any;
  }

  dwarf::DebugInfo& debug_info_;
  abi::DwarfTypes& types_;
  Arena arena_;
  Vector<dwarf::RangedExpression> workbench_{arena_};
  std::unordered_map<std::uint64_t, Body> functions_;  // By the key of the entry.
  std::unordered_map<const dwarf::Unit*, Globals> globals_;
  std::deque<Described> variables_;
  std::vector<const Declared*> visible_;
  std::vector<std::uint8_t> contents_;
  std::vector<std::uint8_t> known_;
};

Variables::Variables(dwarf::DebugInfo& debug_info, abi::DwarfTypes& types)
    : reader_(std::make_unique<Reader>(debug_info, types)) {}

Variables::~Variables() = default;

std::span<const Declared* const> Variables::in_scope(const Entry& function,
                                                     std::uint64_t file_address) {
  return reader_->in_scope(function, file_address);
}

std::span<const Declared* const> Variables::globals_of(const dwarf::Unit& unit) {
  return reader_->globals_of(unit);
}

Located Variables::locate(const Declared& variable, const FrameState& frame) {
  return reader_->locate(static_cast<const Described&>(variable), frame);
}

std::optional<std::uint64_t> Variables::passed_to(const Entry& callee, abi::Register number,
                                                  const Entry& function, const FrameState& caller) {
  return reader_->passed_to(callee, number, function, caller);
}

}  // namespace cairn::trace
