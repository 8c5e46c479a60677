#include "report/llvm_requests.hpp"

#include <algorithm>
#include <charconv>

#include "symbols/address_text.hpp"

namespace cairn::report {
namespace {

constexpr std::string_view blanks = " \t\r";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
}

bool take(std::string_view& text, std::string_view prefix) {
  skip_blanks(text);
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// It may be in quotes of either kind. Empty when they do not close.
std::string_view take_word(std::string_view& text) {
  const std::string_view quote = take(text, "\"") ? "\"" : take(text, "'") ? "'" : "";
  const std::size_t end = text.find_first_of(quote.empty() ? blanks : quote);
  if (end == std::string_view::npos) return quote.empty() ? std::exchange(text, {}) : "";
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end + 1);
  return word;
}

}  // namespace

std::optional<std::uint64_t> parse_c_number(std::string_view text) {
  int base = 10;
  if (take(text, "0x") || take(text, "0X")) {
    base = 16;
  } else if (take(text, "0b")) {
    base = 2;
  } else if (take(text, "0o") || text.starts_with('0')) {
    base = 8;
  }
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

LlvmRequest parse_llvm_request(std::string_view line, const LlvmRequest& start, bool is_hex) {
  LlvmRequest request = start;
  const auto refuse = [&](std::string_view mistake) {
    return LlvmRequest{.subject = {.module = request.subject.module}, .mistake = mistake};
  };
  if (take(line, "DATA ")) {
    request.kind = LlvmRequest::Kind::data;
  } else if (take(line, "FRAME ")) {
    request.kind = LlvmRequest::Kind::frame;
  } else {
    take(line, "CODE ");
  }

  const bool by_build_id = take(line, "BUILDID:");
  if (by_build_id || take(line, "FILE:") || start.subject.module.empty()) {
    if (!start.subject.module.empty()) return refuse("input file has already been specified");
    request.by_build_id = by_build_id;
    request.subject.module = take_word(line);
    if (request.subject.module.empty()) return refuse("no input filename has been specified");
  }

  const std::string_view word = take_word(line);
  if (word.empty()) return refuse("no module offset has been specified");
  request.subject.address = is_hex ? symbols::parse_hex(word) : parse_c_number(word);
  if (request.subject.address) return request;
  if (word.front() >= '0' && word.front() <= '9') {
    return refuse("expected a number as module offset");
  }
  request.kind = LlvmRequest::Kind::code;
  request.named = word;
  request.subject.symbol = word.substr(0, word.rfind('+'));
  return request;
}

}  // namespace cairn::report
