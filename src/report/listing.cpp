// Each run of instructions stands under the line that it came from:
//
//   fact.c:5  return n * fact(n - 1);
//       0x401146  mov edi, eax
//       0x401148  call fact
//       0x40114d  imul eax, dword ptr [rbp-4]   ; return address from fact
#include "report/listing.hpp"

#include <algorithm>
#include <map>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace cairn::report {
namespace {

using flow::ListedInstruction;
using flow::Listing;

constexpr std::string_view plain = "\x1b[0m";
constexpr std::string_view faint = "\x1b[2m";
constexpr std::string_view name_colour = "\x1b[1;33m";
constexpr std::string_view place_colour = "\x1b[32m";
constexpr std::string_view note_colour = "\x1b[36m";

class Sources {
 public:
  // Empty when it cannot be read.
  std::string_view text_of(std::string_view path) {
    const Result<Bytes> bytes = map_file(path, arena_);
    std::string_view text = bytes ? as_text(*bytes) : "";
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    return text;
  }

  // Without the space around it.
  std::string_view line_of(std::string_view path, std::uint32_t number) {
    const auto [file, is_new] = lines_.try_emplace(path);
    for (std::string_view rest = is_new ? text_of(path) : ""; !rest.empty();) {
      file->second.push_back(rest.substr(0, rest.find('\n')));
      rest.remove_prefix(std::min(file->second.back().size() + 1, rest.size()));
    }
    if (number - 1 >= file->second.size()) return {};
    constexpr std::string_view space = " \t\r\f\v";
    constexpr std::size_t longest = 200;
    std::string_view line = file->second[number - 1];
    line = line.substr(0, line.find_last_not_of(space) + 1);
    return line.substr(std::min(line.find_first_not_of(space), line.size()), longest);
  }

 private:
  Arena arena_;
  std::map<std::string_view, std::vector<std::string_view>> lines_;
};

// The call that returns to this instruction, or null.
const ListedInstruction* call_before(const Listing& function, const ListedInstruction& listed) {
  if (&listed == function.instructions.data()) return nullptr;
  const ListedInstruction* call = &listed - 1;
  const bool returns_here =
      call->action == trace::Action::call && call->address + call->size == listed.address;
  return returns_here ? call : nullptr;
}

std::string_view name_of(trace::Part part) {
  if (part == trace::Part::body) return {};
  return part == trace::Part::prologue ? "prologue" : "epilogue";
}

class TextPrinter {
 public:
  TextPrinter(const flow::Selection& selection, Destination& output)
      : selection_(&selection), output_(&output), has_colour_(output.wants_colour()) {}

  void print_headline() {
    if (selection_->line == 0) return;
    if (selection_->address) text_ << "0x" << Hex{*selection_->address} << " is on ";
    text_ << ink(place_colour) << Printable{selection_->file} << ':' << selection_->line
          << ink(plain) << (selection_->address ? ", whose code" : "") << " is at";
    for (const AddressRange& range : selection_->ranges) {
      text_ << (&range != selection_->ranges.data() ? ", 0x" : " 0x") << Hex{range.begin} << "-0x"
            << Hex{range.end};
    }
    text_ << "\n\n";
  }

  void print(const Listing& function) {
    if (std::exchange(has_printed_, true)) text_ << '\n';
    text_ << ink(name_colour) << Printable{function.name.empty() ? "??" : function.name} << ':'
          << ink(plain) << '\n';
    if (!function.note.empty()) {
      text_ << ink(note_colour) << "  ; " << Printable{function.note} << ink(plain) << '\n';
    }
    const ListedInstruction* last = nullptr;
    for (const ListedInstruction& listed : function.instructions) {
      if (!selection_->includes(listed.address)) continue;
      const bool follows = last != nullptr && last->address + last->size == listed.address;
      if (last != nullptr && !follows) text_ << "      ...\n";
      if (!follows || last->line != listed.line || last->file != listed.file) print_line(listed);
      print_instruction(listed, call_before(function, listed));
      last = &listed;
    }
    output_->text += text_.view();
    output_->spill();
    text_.clear();
  }

 private:
  std::string_view ink(std::string_view colour) const { return has_colour_ ? colour : ""; }

  void print_line(const ListedInstruction& listed) {
    if (listed.line == 0) return;
    text_ << "  " << ink(place_colour) << Printable{base_name(listed.file)} << ':' << listed.line
          << ink(plain);
    std::string source(sources_.line_of(listed.file, listed.line));
    std::ranges::replace(source, '\t', ' ');
    if (!source.empty()) text_ << "  " << Printable{source};
    if (!listed.inlined.empty()) {
      text_ << ink(note_colour) << "  [inlined " << Printable{listed.inlined} << ']' << ink(plain);
    }
    text_ << '\n';
  }

  void print_instruction(const ListedInstruction& listed, const ListedInstruction* call) {
    constexpr std::size_t note_column = 40;
    const bool is_asked =
        selection_->address && *selection_->address - listed.address < listed.size;
    text_ << (is_asked ? "   => " : "      ") << ink(faint) << "0x" << Hex{listed.address}
          << ink(plain) << "  " << Printable{listed.text};
    bool has_note = false;
    const auto note = [&](std::string_view words, std::string_view more = {}) {
      if (words.empty()) return;
      if (!std::exchange(has_note, true)) {
        text_.repeat(' ', note_column - std::min(listed.text.size(), note_column));
        text_ << ink(note_colour) << ' ';
      }
      text_ << "; " << Printable{words} << Printable{more};
    };
    if (call != nullptr) {
      note(call->callee.empty() ? "return address" : "return address from ", call->callee);
    }
    note(name_of(listed.part));
    note(listed.note);
    text_ << (has_note ? ink(plain) : "") << '\n';
  }

  const flow::Selection* selection_;
  Destination* output_;
  bool has_colour_;
  bool has_printed_ = false;
  Arena arena_;
  Text text_{arena_};
  Sources sources_;
};

void append_instruction(Text& json, const Listing& function, const ListedInstruction& listed) {
  json << R"({"address":)" << JsonAddress{listed.address} << R"(,"size":)" << listed.size;
  json << R"(,"text":)" << JsonString{listed.text} << R"(,"file":)" << JsonString{listed.file};
  json << R"(,"line":)" << listed.line;
  const auto optional = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) json << ",\"" << key << "\":" << JsonString{value};
  };
  optional("inlined", listed.inlined);
  optional("part", name_of(listed.part));
  optional("callee", listed.callee);
  optional("note", listed.note);
  if (listed.target) json << R"(,"target":)" << JsonAddress{*listed.target};
  if (listed.action == trace::Action::call) {
    json << R"(,"return_address":)" << JsonAddress{listed.address + listed.size};
  }
  if (call_before(function, listed) != nullptr) json << R"(,"is_return_address":true)";
  json << '}';
}

}  // namespace

void print_listings(const flow::Selection& selection, const Complete& complete,
                    Destination& output) {
  TextPrinter printer(selection, output);
  printer.print_headline();
  for (const Listing& function : selection.functions) printer.print(complete(function));
}

void print_listings_json(const flow::Selection& selection, const Complete& complete,
                         Destination& output) {
  Arena arena;
  Text json(arena);
  json << R"({"functions":[)";
  for (const Listing& outline : selection.functions) {
    const Listing function = complete(outline);
    json << (&outline != selection.functions.data() ? ",\n" : "\n") << R"({"name":)"
         << JsonString{function.name} << R"(,"address":)" << JsonAddress{function.address};
    if (!function.note.empty()) json << R"(,"note":)" << JsonString{function.note};
    json << R"(,"instructions":[)";
    std::string_view separator;
    for (const ListedInstruction& listed : function.instructions) {
      if (!selection.includes(listed.address)) continue;
      append_instruction(json << std::exchange(separator, ","), function, listed);
    }
    output.text += (json << "]}").view();
    output.spill();
    json.clear();
  }
  json << "],\n\"ranges\":[";
  for (const AddressRange& range : selection.ranges) {
    json << (&range != selection.ranges.data() ? "," : "") << R"({"start":)"
         << JsonAddress{range.begin} << R"(,"end":)" << JsonAddress{range.end} << '}';
  }
  json << ']';
  if (selection.line != 0) {
    json << R"(,"file":)" << JsonString{selection.file} << R"(,"line":)" << selection.line;
  }
  output.text += (json << "}\n").view();
}

std::string listings_page(const flow::Selection& selection, const Complete& complete,
                          const std::string& title) {
  trace::Catalog catalog{.command = {title}};
  Sources sources;
  std::map<std::string_view, trace::SourceId> ids;
  const auto location_of = [&](const ListedInstruction& listed) -> trace::Location {
    if (listed.line == 0) return {};
    const auto [found, is_new] = ids.try_emplace(listed.file, catalog.sources.size());
    if (is_new) {
      catalog.sources.push_back(
          {std::string(listed.file), std::string(sources.text_of(listed.file))});
    }
    return {found->second, listed.line};
  };
  for (const Listing& outline : selection.functions) {
    const Listing function = complete(outline);
    if (function.instructions.empty()) continue;
    catalog.functions.push_back(
        {.name = function.name,
         .module = title,
         .address = function.address,
         .location = location_of(function.instructions.front()),
         .first_instruction = static_cast<trace::InstructionId>(catalog.instructions.size()),
         .instruction_count = static_cast<std::uint32_t>(function.instructions.size())});
    for (const ListedInstruction& listed : function.instructions) {
      catalog.instructions.push_back({.address = listed.address,
                                      .size = listed.size,
                                      .text = listed.text,
                                      .location = location_of(listed),
                                      .action = listed.action,
                                      .part = listed.part,
                                      .stores_canary = listed.stores_canary});
    }
  }
  return listing_page(catalog);
}

}  // namespace cairn::report
