#include "report/address_formats.hpp"

#include <vector>

#include "base/path.hpp"
#include "report/json.hpp"

namespace cairn::report {
namespace {

void append_call(Text& text, const dwarf::Call& call, const Answer& answer,
                 const AddressStyle& style) {
  if (style.functions) {
    const std::string_view name = call.name.text;
    text << or_unknown(style.demangle ? answer.symbolizer->demangled(name) : name);
    text << (style.pretty ? " at " : "\n");
  }
  const std::string_view file = file_of(call, answer);
  text << or_unknown(style.base_names ? base_name(file) : file) << ':';
  if (call.line == 0) {
    text << "?\n";
  } else if (call.discriminator == 0) {
    text << call.line << '\n';
  } else {
    text << call.line << " (discriminator " << call.discriminator << ")\n";
  }
}

}  // namespace

std::string_view file_of(const dwarf::Call& call, const Answer& answer) {
  if (!call.file.empty() || call.unit != nullptr) return call.file;
  object::SymbolTable& table = answer.symbolizer->symbol_table();
  const std::optional<object::Symbol> symbol = table.covering(answer.address);
  return symbol ? table.source_file(*symbol) : "";
}

void append_addr2line(Text& text, std::uint64_t asked, const Answer& answer,
                      const AddressStyle& style) {
  if (style.address) {
    const std::size_t digits = std::size_t{2} * answer.symbolizer->module().file.address_size;
    text << "0x" << Hex{.value = asked, .width = digits} << (style.pretty ? ": " : "\n");
  }
  if (answer.calls.empty()) {
    if (style.functions) text << (style.pretty ? "?? " : "??\n");
    text << "??:0\n";
    return;
  }
  append_call(text, answer.calls.front(), answer, style);
  if (!style.inlines) return;
  for (const dwarf::Call& call : answer.calls.subspan(1)) {
    if (style.pretty) text << " (inlined by) ";
    append_call(text, call, answer, style);
  }
}

void append_json_line(Text& json, std::uint64_t asked, const Answer& answer,
                      const AddressStyle& style) {
  thread_local std::vector<Frame> frames;
  frames.clear();
  for (const dwarf::Call& call : answer.calls) {
    Frame& frame = frames.emplace_back(answer.symbolizer->frame_of(call));
    frame.address = frame.file_address = asked;
    if (!style.demangle) frame.function = frame.symbol;
    if (style.base_names) frame.file = base_name(frame.file);
  }
  json << R"({"address":)" << JsonAddress{asked} << R"(,"frames":)";
  append_json(json, frames);
  json << "}\n";
}

}  // namespace cairn::report
