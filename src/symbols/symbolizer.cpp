#include "symbols/symbolizer.hpp"

#include "symbols/demangle.hpp"

namespace cairn::symbols {
namespace {

std::uint64_t key_of(std::string_view name) {
  return reinterpret_cast<std::uintptr_t>(name.data());
}

bool lacks_scopes(const dwarf::Call& call) {
  return !call.name.is_linkage_name && call.unit != nullptr && has_scopes(call.unit->language);
}

}  // namespace

Symbolizer* Symbolizer::create(const object::Module& module, Arena& arena) {
  dwarf::Sections* sections = dwarf::Sections::create(module, arena);
  return sections != nullptr ? arena.make<Symbolizer>(module, *sections, arena) : nullptr;
}

Symbolizer::Symbolizer(const object::Module& module, dwarf::Sections& sections, Arena& arena)
    : module_(&module),
      arena_(&arena),
      debug_info_(sections, arena),
      symbol_table_(module.symbol_file(), arena),
      calls_(arena),
      demangled_(arena),
      qualified_(arena),
      mangled_(arena),
      workbench_(arena) {}

std::span<const dwarf::Call> Symbolizer::calls_at(std::uint64_t address, dwarf::RowChoice choice) {
  return calls_in(debug_info_.unit_index().find(address), address, choice);
}

std::span<const dwarf::Call> Symbolizer::calls_in(std::optional<std::uint64_t> unit_offset,
                                                  std::uint64_t address, dwarf::RowChoice choice) {
  calls_.clear();
  dwarf::Units& units = debug_info_.units();
  if (const dwarf::Unit* unit = unit_offset ? units.at(units.sections(), *unit_offset) : nullptr) {
    debug_info_.append_calls(*unit, address, choice, calls_);
  }
  if (calls_.empty()) {
    dwarf::Call call;
    name_from_symbols(address, call);
    if (!call.name.text.empty()) calls_.push_back(call);
  } else if (dwarf::Call& outermost = calls_.back();
             outermost.name.text.empty() || lacks_scopes(outermost)) {
    name_from_symbols(address, outermost);
  }
  return calls_.span();
}

void Symbolizer::name_from_symbols(std::uint64_t address, dwarf::Call& call) {
  // Where twins were folded, the symbol must be that of the twin whose lines are shown.
  const std::string_view stem = call.name.text.substr(0, call.name.text.find('<'));
  if (const std::optional<object::Symbol> symbol = symbol_table_.covering(address, stem)) {
    // "main.cold" is a part of main, and says less than DWARF did.
    if (call.name.text.empty() || looks_mangled(symbol->name)) {
      call.name = {.text = symbol->name, .is_linkage_name = true};
    }
  }
}

std::string_view Symbolizer::demangled(std::string_view symbol) {
  if (!looks_mangled(symbol)) return symbol;
  return demangled_.find_or(key_of(symbol), [&] {
    mangled_.clear();
    mangled_ << symbol;
    workbench_.clear();
    return append_demangled(workbench_, mangled_.c_str()) ? workbench_.copy() : symbol;
  });
}

std::string_view Symbolizer::qualified_name(const dwarf::Call& call) {
  const dwarf::Inherited name = find_inherited(call.entry(), dwarf::Attribute::name);
  if (!name.value) return {};
  return qualified_.find_or(name.entry.key(), [&] {
    workbench_.clear();
    append_qualified_name(workbench_, name.entry);
    return workbench_.copy();
  });
}

Frame Symbolizer::frame_of(const dwarf::Call& call) {
  Frame frame{.symbol = call.name.text,
              .module = module_->file.path,
              .file = call.file,
              .line = call.line,
              .column = call.column,
              .inlined = call.inlined};
  if (lacks_scopes(call)) {
    frame.function = frame.signature = qualified_name(call);
  } else {
    frame.signature = demangled(call.name.text);
    frame.function = split_signature(frame.signature).function;
  }
  return frame;
}

void Symbolizer::append_frames(CodeAddress address, std::uint64_t bias, Vector<Frame>& frames,
                               dwarf::RowChoice choice) {
  const auto append = [&](const dwarf::Call& call) {
    Frame frame = frame_of(call);
    frame.address = address.value();
    frame.file_address = address.value() - bias;
    frames.push_back(frame);
  };
  const std::span<const dwarf::Call> calls = calls_at(address.for_lookup() - bias, choice);
  if (calls.empty()) append({});
  for (const dwarf::Call& call : calls) append(call);
}

std::optional<Error> Symbolizer::damage() const {
  if (arena_->exhausted()) return out_of_memory.in_file(module_->file.path);
  const dwarf::Units& units = debug_info_.units();
  if (std::optional<Error> problem = units.sections().problem()) return problem;
  return units.damage();
}

}  // namespace cairn::symbols
