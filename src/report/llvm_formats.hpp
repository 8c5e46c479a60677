// What llvm-symbolizer prints, in each of its three styles (LLVM's Command Guide).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "report/address_batch.hpp"
#include "report/frame_slots.hpp"

namespace cairn::report {

struct LlvmStyle {
  enum class Output : std::uint8_t { llvm, gnu, json };
  enum class Names : std::uint8_t { none, plain, linkage };
  enum class Paths : std::uint8_t { whole, relative, base_name };

  Output output = Output::llvm;
  Names names = Names::linkage;
  Paths paths = Paths::whole;
  bool demangle = true;
  bool inlines = true;
  bool address = false;
  bool pretty = false;
  bool verbose = false;
  std::uint64_t context_lines = 0;
};

// What a reply repeats of its request.
struct LlvmSubject {
  std::string_view module;
  std::optional<std::uint64_t> address = {};
  std::string_view symbol = {};  // Asked for in place of an address.
};

struct DataObject {
  std::string_view name;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  symbols::SourceLine declared;
};

// Each appends a whole reply, but for JSON without the end of its line.
class LlvmReply {
 public:
  LlvmReply(Text& text, const LlvmSubject& subject, const LlvmStyle& style)
      : text_(text), subject_(subject), style_(style) {}

  void code(const Answer& answer);
  void data(const DataObject& object);
  void frame(std::span<const FrameSlot> slots);
  void json_error(std::string_view message);

 private:
  struct Place;

  Place place_of(const dwarf::Call& call, const Answer& answer) const;
  void write_plain(const Place& place, bool is_inlined_into);
  void write_json(const Place& place);
  void open();
  void close();
  void write_module();
  bool is_json() const { return style_.output == LlvmStyle::Output::json; }

  Text& text_;
  const LlvmSubject& subject_;
  const LlvmStyle& style_;
};

}  // namespace cairn::report
