#include "report/conventions.hpp"

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "report/convention_words.hpp"
#include "report/declarations.hpp"
#include "report/json.hpp"

namespace cairn::report {
namespace {

using recognize::Clue;
using recognize::Function;

template <typename Append>
void print_each(const Conventions& conventions, Destination& output, Append append) {
  Arena arena;
  Text text(arena);
  for (const Function* function : conventions.functions) {
    append(text, *function, conventions.namer(function->address));
    output.text += text.view();
    output.spill();
    text.clear();
  }
}

void append_padded(Text& text, std::string_view cell, std::size_t width) {
  (text << Printable{cell}).repeat(' ', 2 + width - std::min(width, cell.size()));
}

template <typename List, typename Append>
void append_array(Text& json, std::string_view key, const List& list, Append append) {
  json << ",\"" << key << "\":[";
  std::string_view separator;
  for (const auto& item : list) {
    json << std::exchange(separator, ",");
    append(item);
  }
  json << ']';
}

void append_ranges(Text& text, std::string_view title, std::span<const AddressRange> ranges) {
  for (const AddressRange& range : ranges) {
    text << (&range == ranges.data() ? title : ", ") << "0x" << Hex{range.begin} << "-0x"
         << Hex{range.end};
  }
  if (!ranges.empty()) text << '\n';
}

bool is_in(std::span<const AddressRange> ranges, std::uint64_t address) {
  return std::ranges::any_of(ranges, [&](AddressRange range) { return range.contains(address); });
}

}  // namespace

void print_convention_table(const Conventions& conventions, Destination& output) {
  const ConventionWords words(conventions.recognition);
  using Cells = std::array<std::string, 6>;
  const auto cells_of = [&](const Function& function) -> Cells {
    const auto or_dash = [](const std::string& cell) { return cell.empty() ? "-" : cell; };
    return {made_up_name(function.address).replace(0, 4, "0x"),
            std::string(function.convention_name()),
            or_dash(words.registers_of(function)),
            std::to_string(function.stack_bytes) + (function.is_lower_bound ? "+" : ""),
            std::string(name_of(function.cleanup)),
            or_dash(words.result_of(function))};
  };
  const Cells titles = {"address", "convention", "registers", "stack", "cleanup", "result"};
  std::array<std::size_t, 6> widths{};
  const auto widen = [&](const Cells& cells) {
    constexpr std::size_t widest = 28;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      widths[index] = std::max(widths[index], std::min(cells[index].size(), widest));
    }
  };
  widen(titles);
  for (const Function* function : conventions.functions) widen(cells_of(*function));

  print_each(
      conventions, output, [&](Text& text, const Function& function, const std::string& name) {
        const auto append_row = [&](const Cells& cells) {
          for (std::size_t index = 0; index < cells.size(); ++index)
            append_padded(text, cells[index], widths[index]);
        };
        if (&function == conventions.functions.front()) {
          append_row(titles);
          text << "function\n";
        }
        append_row(cells_of(function));
        const std::string shown = name.empty() ? made_up_name(function.address) : name;
        text << Printable{function.convention != nullptr
                              ? shown
                              : usercall_prototype(conventions.recognition, function, shown)};
        const std::vector<std::string> remarks = words.remarks_on(function);
        for (const std::string& remark : remarks)
          text << (&remark == remarks.data() ? "  (" : "; ") << remark;
        text << (remarks.empty() ? "\n" : ")\n");
      });
}

void print_explanations(const Conventions& conventions, Destination& output) {
  const ConventionWords words(conventions.recognition);
  print_each(
      conventions, output, [&](Text& text, const Function& function, const std::string& name) {
        const std::string shown = name.empty() ? made_up_name(function.address) : name;
        if (&function != conventions.functions.front()) text << '\n';
        text << Printable{shown} << " at 0x" << Hex{function.address} << "\n  "
             << words.summary_of(function) << '\n';
        if (function.convention == nullptr) {
          text << "  no standard convention fits: "
               << Printable{usercall_prototype(conventions.recognition, function, shown)} << '\n';
        }
        std::vector<std::string> instructions;
        std::size_t width = 0;
        for (const Clue& clue : function.clues) {
          instructions.push_back(words.text_of(clue, function, conventions.namer));
          width = std::max(width, std::min<std::size_t>(instructions.back().size(), 40));
        }
        for (std::size_t index = 0; index < instructions.size(); ++index) {
          text << "    0x" << Hex{function.clues[index].address} << "  ";
          append_padded(text, instructions[index], width);
          text << "; " << words.meaning_of(function.clues[index], function) << '\n';
        }
        append_ranges(text, "  prologue: ", function.prologue);
        append_ranges(text, "  epilogue: ", function.epilogue);
      });
}

void print_conventions_json(const Conventions& conventions, Destination& output) {
  const ConventionWords words(conventions.recognition);
  output.text += R"({"functions":[)";
  print_each(
      conventions, output, [&](Text& json, const Function& function, const std::string& name) {
        const auto flag = [&](std::string_view key, bool value) {
          json << ",\"" << key << (value ? "\":true" : "\":false");
        };
        const auto append_register = [&](isa::x86::Register it) {
          json << '"' << words.name_of(it) << '"';
        };
        const auto append_range = [&](AddressRange range) {
          json << R"({"start":)" << JsonAddress{range.begin} << R"(,"end":)"
               << JsonAddress{range.end} << '}';
        };
        json << (&function != conventions.functions.front() ? ",\n" : "\n") << R"({"address":)"
             << JsonAddress{function.address};
        json << R"(,"name":)" << JsonString{name} << R"(,"convention":")"
             << function.convention_name() << '"';
        append_array(json, "also_fits", function.also_fits,
                     [&](std::string_view it) { json << '"' << it << '"'; });
        append_array(json, "registers", function.registers, append_register);
        json << R"(,"stack_bytes":)" << function.stack_bytes << R"(,"cleanup":")"
             << name_of(function.cleanup) << '"';
        flag("lower_bound", function.is_lower_bound);
        json << R"(,"result":{"indirect":)" << (function.is_result_indirect ? "true" : "false");
        if (function.is_result_indirect) {
          json << R"(,"locations":["stack+0"])";
        } else {
          append_array(json, "locations", function.results, append_register);
        }
        json << '}';
        flag("variadic", function.is_variadic);
        flag("noreturn", !function.returns);
        if (function.convention == nullptr) {
          const std::string shown = name.empty() ? made_up_name(function.address) : name;
          json << R"(,"prototype":)"
               << JsonString{usercall_prototype(conventions.recognition, function, shown)};
        }
        if (function.thunk_to) json << R"(,"thunk_to":)" << JsonAddress{*function.thunk_to};
        if (function.is_part) flag("part", true);
        if (function.part_of) json << R"(,"part_of":)" << JsonAddress{*function.part_of};
        append_array(json, "prologue", function.prologue, append_range);
        append_array(json, "epilogue", function.epilogue, append_range);
        append_array(json, "evidence", function.clues, [&](const Clue& clue) {
          json << R"({"address":)" << JsonAddress{clue.address} << R"(,"text":)"
               << JsonString{words.text_of(clue, function, {})};
          json << R"(,"note":")" << words.meaning_of(clue, function) << "\"}";
        });
        json << '}';
      });
  output.text += "]}\n";
}

Annotator::Annotator(const recognize::Recognition& recognition) : recognition_(&recognition) {
  for (const Function& function : recognition.functions()) {
    for (const Clue& clue : function.clues) clues_.insert({clue.address, {&clue, &function}});
  }
}

void Annotator::annotate(flow::Listing& listing) const {
  const ConventionWords words(*recognition_);
  const std::span<const Function> functions = recognition_->functions();
  const auto function =
      std::ranges::lower_bound(functions, listing.address, {}, &Function::address);
  const bool is_known = function != functions.end() && function->address == listing.address;
  if (is_known) listing.note = words.summary_of(*function);
  for (flow::ListedInstruction& listed : listing.instructions) {
    if (is_known && is_in(function->prologue, listed.address)) listed.part = trace::Part::prologue;
    if (is_known && listed.action == trace::Action::call &&
        is_in(function->epilogue, listed.address)) {
      listed.part = trace::Part::epilogue;
    }
    for (auto [each, end] = clues_.equal_range(listed.address); each != end; ++each) {
      const std::string meaning = words.meaning_of(*each->second.first, *each->second.second);
      if (listed.note.find(meaning) == std::string::npos)
        (listed.note += listed.note.empty() ? "" : "; ") += meaning;
    }
  }
}

}  // namespace cairn::report
