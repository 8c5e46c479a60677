// A call and its result as text, the same in every view.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "trace/events.hpp"

namespace cairn::trace {

// "0x401156".
std::string hex_text(std::uint64_t value);

// As `Printable` shows it.
std::string printable(std::string_view text);

// "(n=5)". Without debug information, "(...)".
void append_arguments(std::string& text, const Catalog& catalog, const Call& call);

// "120". False, with nothing appended, for a function that has no result or no known one.
bool append_result(std::string& text, const Catalog& catalog, FunctionId function,
                   const Return& event);

// "1.250 ms", in us, ms or s.
void append_duration(std::string& text, std::uint64_t nanoseconds);

// The function's name, safe for a terminal; for `none`, "top level".
std::string name_of_function(const Catalog& catalog, FunctionId function);

// The same, without default or long template arguments: "std::vector<int>::size".
std::string brief_name_of(const Catalog& catalog, FunctionId function);

// The same, for any name of a function or a type.
std::string abridged(std::string name);

// The source lines of the calls that return addresses follow.
class CallSites {
 public:
  explicit CallSites(const Catalog& catalog);

  // "fact.c:8", or nothing.
  const std::string& line_before(std::uint64_t return_address) const;

 private:
  std::unordered_map<std::uint64_t, std::string> lines_;
  std::string no_line_;
};

}  // namespace cairn::trace
