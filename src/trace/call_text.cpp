#include "trace/call_text.hpp"

#include <array>
#include <charconv>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "trace/values.hpp"

namespace cairn::trace {
namespace {

// As source spells the standard library's types: with no inline namespace or default argument.
std::string without_defaults(std::string name) {
  const auto replace_all = [&name](std::string_view old, std::string_view replacement) {
    for (std::size_t at = 0; (at = name.find(old, at)) != std::string::npos;) {
      name = concatenate(name.substr(0, at), replacement, name.substr(at + old.size()));
    }
  };
  replace_all("__cxx11::", "");
  for (const std::string_view start :
       {", std::allocator<", ", std::char_traits<", ", std::less<", ", std::default_delete<",
        ", std::hash<", ", std::equal_to<"}) {
    for (std::size_t at = 0; (at = name.find(start, at)) != std::string::npos;) {
      std::size_t end = at + start.size();
      for (int depth = 1; depth > 0 && end < name.size(); ++end) {
        if (name[end] == '<') ++depth;
        if (name[end] == '>') --depth;
      }
      name.erase(at, end - at);
    }
  }
  replace_all(" >", ">");
  replace_all("std::basic_string<char>", "std::string");
  return name;
}

}  // namespace

std::string hex_text(std::uint64_t value) {
  std::array<char, 18> text{'0', 'x'};
  return {text.data(), std::to_chars(&text[2], text.data() + text.size(), value, 16).ptr};
}

std::string printable(std::string_view text) {
  return is_printable(text) ? std::string(text) : concatenate(Printable{text});
}

void append_arguments(std::string& text, const Catalog& catalog, const Call& call) {
  const Function& function = catalog.functions[call.function];
  text += '(';
  for (std::size_t index = 0; index < function.parameters.size(); ++index) {
    const Parameter& parameter = function.parameters[index];
    if (index > 0) text += ", ";
    if (!parameter.name.empty() && is_printable(parameter.name)) (text += parameter.name) += '=';
    append_value(text, catalog.types, parameter.type, call.arguments, index);
  }
  if (!function.is_typed) text += function.parameters.empty() ? "..." : ", ...";
  text += ')';
}

bool append_result(std::string& text, const Catalog& catalog, FunctionId function,
                   const Return& event) {
  if (function == none) return false;
  const abi::TypeId type = catalog.functions[function].result;
  if (catalog.types[type].kind == abi::Kind::nothing) return false;
  append_value(text, catalog.types, type, event.result, 0);
  return true;
}

void append_duration(std::string& text, std::uint64_t nanoseconds) {
  constexpr auto units = std::to_array<std::string_view>({" us", " ms", " s"});
  std::size_t unit = 0;
  std::uint64_t thousandths = nanoseconds;
  for (; thousandths >= 1'000'000 && unit + 1 < units.size(); ++unit) thousandths /= 1000;
  (text += std::to_string(thousandths / 1000)) += '.';
  for (const std::uint64_t place : {100, 10, 1}) {
    text += static_cast<char>('0' + thousandths / place % 10);
  }
  text += units[unit];
}

std::string name_of_function(const Catalog& catalog, FunctionId function) {
  if (function == none) return "top level";
  return printable(catalog.functions[function].name);
}

std::string brief_name_of(const Catalog& catalog, FunctionId function) {
  return abridged(name_of_function(catalog, function));
}

std::string abridged(std::string name) {
  constexpr std::size_t longest_kept = 18;
  if (name.find('<') == std::string::npos) return name;
  name = without_defaults(std::move(name));
  std::string brief;
  std::size_t depth = 0;
  std::size_t opening = 0;
  for (const char letter : name) {
    const bool is_operator =
        brief.ends_with("operator") || brief.ends_with("operator<") || brief.ends_with("operator-");
    brief += letter;
    if (letter == '<' && !is_operator && depth++ == 0) opening = brief.size();
    if (letter != '>' || is_operator || depth == 0) continue;
    if (--depth == 0 && brief.size() - opening > longest_kept) brief.erase(opening) += "...>";
  }
  return brief;
}

CallSites::CallSites(const Catalog& catalog) {
  for (const Instruction& instruction : catalog.instructions) {
    const auto [source, line] = instruction.location;
    if (instruction.action != Action::call || source == none) continue;
    lines_[instruction.address + instruction.size] =
        printable(base_name(catalog.sources[source].path)) + ':' + std::to_string(line);
  }
}

const std::string& CallSites::line_before(std::uint64_t return_address) const {
  const auto found = lines_.find(return_address);
  return found != lines_.end() ? found->second : no_line_;
}

}  // namespace cairn::trace
