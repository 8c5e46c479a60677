#include "riscv/image.hpp"

#include <algorithm>
#include <tuple>

#include "riscv/elf_details.hpp"

namespace cairn::riscv {
namespace {

const Segment* segment_at(const Image& image, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(
      image.segments, address, {}, [](const Segment& segment) { return segment.addresses.begin; });
  return after != image.segments.begin() && after[-1].addresses.contains(address) ? &after[-1]
                                                                                  : nullptr;
}

}  // namespace

Bytes Image::bytes_from(std::uint64_t address) const {
  const Segment* segment = segment_at(*this, address);
  if (segment == nullptr) return {};
  return Bytes(segment->bytes)
      .subspan(std::min<std::uint64_t>(address - segment->addresses.begin, segment->bytes.size()));
}

bool Image::holds_code(std::uint64_t address) const {
  const Segment* segment = segment_at(*this, address);
  return segment != nullptr && segment->executable;
}

const Symbol* Image::symbol_at(std::uint64_t address) const {
  const auto first = std::ranges::lower_bound(symbols, address, {}, &Symbol::address);
  const auto end = std::ranges::upper_bound(symbols, address, {}, &Symbol::address);
  if (first == end) return nullptr;
  return &*std::ranges::max_element(first, end, {}, [](const Symbol& symbol) {
    return std::tuple(!symbol.is_internal, symbol.is_function, symbol.name == "main",
                      symbol.is_called, symbol.is_global, !symbol.name.starts_with('_'));
  });
}

bool Image::begins_function(const Symbol& symbol) const {
  if (!symbol.is_code) return false;
  if (symbol.is_function || symbol.address == entry || symbol.address == main) return true;
  return (symbol.is_called || symbol.is_global) &&
         !(symbol.is_internal && !is_hand_written(symbol.address));
}

const Symbol* Image::function_at(std::uint64_t address) const {
  if (!holds_code(address)) return nullptr;
  for (auto after = std::ranges::upper_bound(symbols, address, {}, &Symbol::address);
       after != symbols.begin(); --after) {
    if (begins_function(after[-1])) return symbol_at(after[-1].address);
  }
  return nullptr;
}

const Symbol* Image::find_symbol(std::string_view name) const {
  const Symbol* found = nullptr;
  for (const Symbol& symbol : symbols) {
    if (symbol.name == name && (found == nullptr || symbol.is_global)) found = &symbol;
  }
  return found;
}

const Statement* Image::statement_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(statements, address, {}, &Statement::address);
  return after != statements.begin() && address - after[-1].address < after[-1].size ? &after[-1]
                                                                                     : nullptr;
}

Place Image::place_of(std::uint64_t address) const {
  if (elf != nullptr) {
    const auto calls = elf->symbolizer->calls_at(address);
    if (calls.empty()) return {};
    const Frame frame = elf->symbolizer->frame_of(calls.front());
    return frame.line == 0 ? Place() : Place{frame.file, frame.line};
  }
  const Statement* statement = statement_at(address);
  return statement == nullptr ? Place() : Place{files[statement->file].path, statement->line};
}

std::vector<Frame> Image::frames_at(CodeAddress address) const {
  if (elf != nullptr) {
    Vector<Frame> frames(elf->arena);
    elf->symbolizer->append_frames(address, 0, frames);
    return {frames.begin(), frames.end()};
  }
  const Place place = place_of(address.for_lookup());
  const Symbol* function = function_at(address.for_lookup());
  const std::string_view name = function == nullptr ? std::string_view() : function->name;
  return {{.address = address.value(),
           .file_address = address.value(),
           .function = name,
           .signature = name,
           .symbol = name,
           .module = path,
           .file = place.file,
           .line = place.line}};
}

bool Image::is_hand_written(std::uint64_t address) const {
  const Statement* statement = statement_at(address);
  return statement != nullptr && !files[statement->file].is_compiled;
}

symbols::Symbolizer* Image::symbolizer() const {
  return elf == nullptr ? nullptr : elf->symbolizer;
}

}  // namespace cairn::riscv
