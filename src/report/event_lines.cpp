#include "report/event_lines.hpp"

#include <array>

#include "report/json.hpp"
#include "trace/values.hpp"

namespace cairn::report {
namespace {

// Unlike a JsonString, "" and not null when empty.
struct Quoted {
  std::string_view text;
};

Text& operator<<(Text& json, Quoted quoted) {
  return quoted.text.empty() ? json << R"("")" : json << JsonString{quoted.text};
}

template <typename Enumeration, std::size_t count>
Quoted name_of(Enumeration value, const char* const (&names)[count]) {
  return {names[static_cast<std::size_t>(value)]};
}

class EventPrinter {
 public:
  explicit EventPrinter(trace::Reader& reader) : reader_(&reader), catalog_(&reader.catalog()) {}

  // Empty for an event that has no line.
  std::string_view line_for(const trace::Event& event) {
    json_.clear();
    std::visit([this](const auto& fields) { append(fields); }, event);
    if (!json_.empty()) json_ << "}\n";
    return json_.view();
  }

  std::string_view line_for(const trace::Ending& ending) {
    json_.clear();
    json_ << R"({"event":"end","cause":)"
          << name_of(ending.cause, {"cut", "exit", "signal", "fault", "interrupt", "limit"})
          << R"(,"status":)" << ending.status << R"(,"explanation":)"
          << JsonString{ending.explanation} << "}\n";
    return json_.view();
  }

 private:
  Text& start(std::string_view kind) {
    return json_ << R"({"event":")" << kind << R"(","thread":)" << reader_->thread();
  }

  const trace::Function& start_frame(std::string_view kind, std::uint64_t time) {
    const trace::Function& function = catalog_->functions[reader_->function()];
    start(kind) << R"(,"depth":)" << reader_->depth() << R"(,"function":)" << Quoted{function.name};
    if (catalog_->has_times) json_ << R"(,"time":)" << time;
    return function;
  }

  Quoted shown(abi::TypeId type, const trace::Values& values, std::size_t index) {
    value_.clear();
    append_value(value_, catalog_->types, type, values, index);
    return {value_};
  }

  void append(const trace::Call& call) {
    const trace::Function& function = start_frame("call", call.time);
    json_ << R"(,"arguments":{)";
    for (std::size_t index = 0; index < function.parameters.size(); ++index) {
      const trace::Parameter& parameter = function.parameters[index];
      if (index > 0) json_ << ',';
      if (parameter.name.empty()) {
        json_ << "\"#" << index + 1 << '"';
      } else {
        json_ << Quoted{parameter.name};
      }
      json_ << ':' << shown(parameter.type, call.arguments, index);
    }
    json_ << R"(},"return_address":)" << JsonAddress{call.return_address};
    if (call.arrival != trace::Arrival::call) {
      json_ << R"(,"arrival":)" << name_of(call.arrival, {"call", "tail", "signal", "earlier"});
    }
  }

  void append(const trace::Return& event) {
    const abi::TypeId type = start_frame("return", event.time).result;
    const bool has_value = catalog_->types[type].kind != abi::Kind::nothing;
    json_ << R"(,"value":)" << JsonString{has_value ? shown(type, event.result, 0).text : ""};
  }

  void append(const trace::Unwind& event) { start_frame("unwind", event.time); }

  void append(const trace::Step& step) {
    const trace::Instruction& instruction = catalog_->instructions[step.instruction];
    const trace::SourceId source = instruction.location.source;
    start("step") << R"(,"address":)" << JsonAddress{instruction.address} << R"(,"line":)"
                  << instruction.location.line << R"(,"file":)"
                  << JsonString{source != trace::none ? catalog_->sources[source].path
                                                      : std::string_view()}
                  << R"(,"text":)" << Quoted{instruction.text};
  }

  void append(const trace::Output& output) {
    start("output") << R"(,"descriptor":)" << output.descriptor << R"(,"text":)"
                    << Quoted{as_text(output.bytes)};
  }

  void append(const trace::Note& note) {
    start(name_of(note.remark, {"explanation", "finding", "note"}).text);
    if (!note.rule.empty()) json_ << R"(,"rule":)" << Quoted{note.rule};
    json_ << R"(,"text":)" << Quoted{note.text};
  }

  template <typename Other>
  void append(const Other& /*event*/) {}

  trace::Reader* reader_;
  const trace::Catalog* catalog_;
  Arena arena_;
  Text json_{arena_};
  std::string value_;
};

}  // namespace

void print_event_lines(trace::Reader& reader, Destination& output) {
  EventPrinter printer(reader);
  reader.rewind();
  while (const trace::Event* event = reader.next()) {
    output.text += printer.line_for(*event);
    output.spill();
  }
  output.text += printer.line_for(reader.ending());
}

}  // namespace cairn::report
