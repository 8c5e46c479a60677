#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace cairn::report {

Text& operator<<(Text& json, JsonString string) {
  constexpr auto absent = std::string_view::npos;
  const std::string_view text = string.text;
  if (text.empty()) return json << "null";
  if (is_printable(text) && text.find('"') == absent && text.find('\\') == absent) {
    return json << '"' << text << '"';
  }
  return json << nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

Text& operator<<(Text& json, JsonAddress address) {
  return json << "\"0x" << Hex{address.value} << '"';
}

void append_json_members(Text& json, const Frame& frame) {
  json << R"("address":)" << JsonAddress{frame.address};
  json << R"(,"function":)" << JsonString{frame.function};
  json << R"(,"signature":)" << JsonString{frame.signature};
  json << R"(,"symbol":)" << JsonString{frame.symbol};
  json << R"(,"file":)" << JsonString{frame.file};
  json << R"(,"line":)" << frame.line << R"(,"column":)" << frame.column;
  json << R"(,"inlined":)" << (frame.inlined ? "true" : "false");
  json << R"(,"module":)" << JsonString{frame.module};
  json << R"(,"file_address":)" << JsonAddress{frame.file_address};
}

void append_json(Text& json, std::span<const Frame> frames) {
  json << '[';
  for (const Frame& frame : frames) {
    if (&frame != frames.data()) json << ',';
    append_json_members(json << '{', frame);
    json << '}';
  }
  json << ']';
}

}  // namespace cairn::report
