#include "report/llvm_formats.hpp"

#include <algorithm>
#include <string>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "report/address_formats.hpp"
#include "report/json.hpp"

namespace cairn::report {
namespace {

using Output = LlvmStyle::Output;

// Where Cairn's own JSON has null, LLVM's has an empty string.
struct Quoted {
  std::string_view text;
};

Text& operator<<(Text& json, Quoted string) {
  return string.text.empty() ? json << R"("")" : json << JsonString{string.text};
}

Text& operator<<(Text& json, std::optional<JsonAddress> address) {
  return address ? json << *address : json << R"("")";
}

std::optional<JsonAddress> in_hex(std::optional<std::uint64_t> number) {
  return number ? std::optional(JsonAddress{*number}) : std::nullopt;
}

template <typename Integer>
void write_if_known(Text& text, std::optional<Integer> number, char after) {
  (number ? text << *number : text << "??") << after;
}

// "8 >:   return n;", among `count` lines.
std::string context_of(std::string_view path, std::uint64_t line, std::uint64_t count) {
  if (count == 0 || line == 0) return {};
  Arena arena;
  const Result<Bytes> source = map_file(path, arena);
  std::string_view rest = source ? as_text(*source) : "";
  const std::uint64_t first = line > count / 2 ? line - count / 2 : 1;
  const std::size_t width = std::to_string(first + count - 1).size();
  Text text(arena);
  for (std::uint64_t number = 1; number < first + count && !rest.empty(); ++number) {
    std::string_view words = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(words.size() + 1, rest.size()));
    if (number < first) continue;
    if (words.ends_with('\r')) words.remove_suffix(1);
    text.repeat(' ', width - std::to_string(number).size());
    text << number << (number == line ? " >: " : "  : ");
    for (std::size_t tab = 0; (tab = words.find('\t')) != std::string_view::npos;) {
      text << Printable{words.substr(0, tab)} << '\t';
      words.remove_prefix(tab + 1);
    }
    text << Printable{words} << '\n';
  }
  return std::string(text.view());
}

}  // namespace

struct LlvmReply::Place {
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t discriminator = 0;
  symbols::SourceLine declared;
  std::optional<std::uint64_t> start;
  std::string context;
};

LlvmReply::Place LlvmReply::place_of(const dwarf::Call& call, const Answer& answer) const {
  symbols::Symbolizer& symbolizer = *answer.symbolizer;
  const auto shortened = [&](std::string_view path) {
    if (style_.paths == LlvmStyle::Paths::base_name) return base_name(path);
    if (style_.paths == LlvmStyle::Paths::whole || call.unit == nullptr) return path;
    const std::string_view folder = call.unit->linked().string(call.unit->linked().folder);
    const bool is_below = path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
    return is_below && !folder.empty() ? path.substr(folder.size() + 1) : path;
  };
  Place place{.file = shortened(file_of(call, answer)),
              .line = call.line,
              .column = call.column,
              .discriminator = call.discriminator,
              .context = context_of(call.file, call.line, style_.context_lines)};
  if (style_.names == LlvmStyle::Names::linkage) {
    place.function = style_.demangle ? symbolizer.demangled(call.name.text) : call.name.text;
  } else if (style_.names == LlvmStyle::Names::plain) {
    place.function = find_inherited(call.entry(), dwarf::Attribute::name).string();
  }
  if (!is_json() && !style_.verbose) return place;

  place.declared = symbols::declaration_of(call.entry(), symbolizer.debug_info());
  place.declared.file = shortened(place.declared.file);
  if (call.unit != nullptr) {
    place.start = call.unit->address(call.entry().find(dwarf::Attribute::low_pc));
  }
  if (!place.start && !call.inlined) {
    if (const auto symbol = symbolizer.symbol_table().covering(answer.address)) {
      place.start = symbol->address;
    }
  }
  return place;
}

void LlvmReply::write_plain(const Place& place, bool is_inlined_into) {
  if (style_.names != LlvmStyle::Names::none) {
    if (style_.pretty && is_inlined_into) text_ << " (inlined by) ";
    text_ << or_unknown(place.function) << (style_.pretty ? " at " : "\n");
  }
  if (style_.verbose) {
    text_ << "  Filename: " << or_unknown(place.file) << '\n';
    if (place.declared.line != 0) {
      text_ << "  Function start filename: " << Printable{place.declared.file} << '\n';
      text_ << "  Function start line: " << place.declared.line << '\n';
    }
    if (place.start && style_.output == Output::llvm) {
      text_ << "  Function start address: 0x" << Hex{*place.start} << '\n';
    }
    text_ << "  Line: " << place.line << "\n  Column: " << place.column << '\n';
    if (place.discriminator != 0) text_ << "  Discriminator: " << place.discriminator << '\n';
    return;
  }
  text_ << or_unknown(place.file) << ':' << place.line;
  if (style_.output == Output::llvm) {
    text_ << ':' << place.column;
  } else if (place.discriminator != 0) {
    text_ << " (discriminator " << place.discriminator << ')';
  }
  text_ << '\n' << place.context;
}

void LlvmReply::write_json(const Place& place) {
  text_ << R"({"Column":)" << place.column << R"(,"Discriminator":)" << place.discriminator;
  text_ << R"(,"FileName":)" << Quoted{place.file};
  text_ << R"(,"FunctionName":)" << Quoted{place.function} << R"(,"Line":)" << place.line;
  if (!place.context.empty()) text_ << R"(,"Source":)" << Quoted{place.context};
  text_ << R"(,"StartAddress":)" << in_hex(place.start);
  text_ << R"(,"StartFileName":)" << Quoted{place.declared.file};
  text_ << R"(,"StartLine":)" << place.declared.line << '}';
}

void LlvmReply::open() {
  if (is_json()) {
    text_ << '{';
    if (subject_.address) text_ << R"("Address":)" << JsonAddress{*subject_.address} << ',';
  } else if (subject_.address && style_.address) {
    text_ << "0x" << Hex{*subject_.address} << (style_.pretty ? ": " : "\n");
  }
}

void LlvmReply::write_module() { text_ << R"("ModuleName":)" << Quoted{subject_.module}; }

void LlvmReply::close() {
  if (is_json()) text_ << '}';
  if (style_.output == Output::llvm) text_ << '\n';
}

void LlvmReply::code(const Answer& answer) {
  const bool by_name = !subject_.symbol.empty();
  std::span<const dwarf::Call> calls = answer.calls;
  dwarf::Call only;
  if (!calls.empty() && (!style_.inlines || by_name)) {
    // LLVM's own styles then give the innermost line under the outermost name.
    only = calls.front();
    if (style_.output != Output::gnu || by_name) only.name = calls.back().name;
    calls = {&only, 1};
  }

  open();
  if (!is_json()) {
    if (calls.empty()) write_plain({}, false);
    for (const dwarf::Call& call : calls)
      write_plain(place_of(call, answer), &call != calls.data());
    close();
    return;
  }
  if (!by_name) write_module();
  text_ << (by_name ? R"("Loc":[)" : R"(,"Symbol":[)");
  if (calls.empty() && !by_name) write_json({});
  for (const dwarf::Call& call : calls) {
    if (&call != calls.data()) text_ << ',';
    write_json(place_of(call, answer));
  }
  text_ << ']';
  if (by_name) {
    text_ << ',';
    write_module();
    text_ << R"(,"SymName":)" << Quoted{subject_.symbol};
  }
  close();
}

void LlvmReply::data(const DataObject& object) {
  open();
  if (is_json()) {
    text_ << R"("Data":{"Name":)" << Quoted{object.name} << R"(,"Size":)";
    text_ << JsonAddress{object.size} << R"(,"Start":)" << JsonAddress{object.start} << "},";
    write_module();
  } else {
    text_ << or_unknown(object.name) << '\n' << object.start << ' ' << object.size << '\n';
    text_ << or_unknown(object.declared.file) << ':';
    (object.declared.file.empty() ? text_ << '?' : text_ << object.declared.line) << '\n';
  }
  close();
}

void LlvmReply::frame(std::span<const FrameSlot> slots) {
  open();
  if (is_json()) {
    text_ << R"("Frame":[)";
    for (const FrameSlot& slot : slots) {
      if (&slot != slots.data()) text_ << ',';
      text_ << R"({"DeclFile":)" << Quoted{slot.declared.file};
      text_ << R"(,"DeclLine":)" << slot.declared.line;
      if (slot.offset) text_ << R"(,"FrameOffset":)" << *slot.offset;
      text_ << R"(,"FunctionName":)" << Quoted{slot.function} << R"(,"Name":)" << Quoted{slot.name};
      text_ << R"(,"Size":)" << in_hex(slot.size);
      text_ << R"(,"TagOffset":)" << in_hex(slot.tag_offset) << '}';
    }
    text_ << "],";
    write_module();
  } else {
    if (slots.empty()) text_ << "??\n";
    for (const FrameSlot& slot : slots) {
      text_ << or_unknown(slot.function) << '\n' << or_unknown(slot.name) << '\n';
      text_ << or_unknown(slot.declared.file) << ':' << slot.declared.line << '\n';
      write_if_known(text_, slot.offset, ' ');
      write_if_known(text_, slot.size, ' ');
      write_if_known(text_, slot.tag_offset, '\n');
    }
  }
  close();
}

void LlvmReply::json_error(std::string_view message) {
  open();
  text_ << R"("Error":{"Message":)" << Quoted{message} << "},";
  write_module();
  close();
}

}  // namespace cairn::report
