#include "report/timelines.hpp"

#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "report/json.hpp"
#include "trace/call_text.hpp"
#include "trace/call_walk.hpp"

namespace cairn::report {
namespace {

JsonString title_of(const trace::Catalog& catalog) {
  const bool has_name = !catalog.command.empty() && !catalog.command[0].empty();
  return {has_name ? std::string_view(catalog.command[0]) : "trace"};
}

JsonString name_of(const trace::Function& function) {
  return {function.name.empty() ? std::string_view("?") : function.name};
}

// Builds JSON in a Text, which is quick with numbers, and passes it on in large pieces.
class JsonStream {
 public:
  explicit JsonStream(Destination& output) : output_(&output) {}

  Text& text() { return text_; }

  void spill() {
    constexpr std::size_t worth_a_write = 64 << 10;
    if (text_.size() >= worth_a_write) flush();
  }

  void flush() {
    output_->write(text_.view());
    text_.clear();
  }

 private:
  Destination* output_;
  Arena arena_;
  Text text_{arena_};
};

}  // namespace

void print_speedscope(trace::Reader& reader, Destination& output) {
  const trace::Catalog& catalog = reader.catalog();
  JsonStream stream(output);
  Text& json = stream.text();

  // speedscope knows its own files by this address, and does not fetch it.
  json << R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"cairn",)"
       << R"("name":)" << title_of(catalog) << R"(,"shared":{"frames":[)";
  for (const trace::Function& function : catalog.functions) {
    json << (&function == catalog.functions.data() ? "\n" : ",\n") << R"({"name":)"
         << name_of(function);
    const auto [source, line] = function.location;
    if (source != trace::none && !catalog.sources[source].path.empty()) {
      json << R"(,"file":)" << JsonString{catalog.sources[source].path} << R"(,"line":)" << line;
    }
    json << '}';
  }
  json << R"(]},"profiles":[)";

  std::string_view separator;
  for (std::uint32_t thread = 1; thread <= reader.thread_count(); ++thread) {
    std::optional<std::uint64_t> latest;
    const auto event = [&](char type, trace::FunctionId function, std::uint64_t time) {
      if (!latest) {
        json << std::exchange(separator, ",") << R"({"type":"evented","name":"Thread )" << thread
             << R"(","unit":")" << (catalog.has_times ? "nanoseconds" : "none")
             << R"(","startValue":)" << time << R"(,"events":[)";
      }
      json << (latest ? ",\n" : "\n") << R"({"type":")" << type << R"(","frame":)" << function
           << R"(,"at":)" << time << '}';
      latest = time;
      stream.spill();
      return function;
    };
    trace::walk_calls<trace::FunctionId>(
        reader,
        [&](std::uint32_t, const trace::Call& call, std::uint64_t time, const auto&) {
          return event('O', call.function, time);
        },
        [&](std::uint32_t, trace::FunctionId function, std::uint64_t time, const auto&) {
          event('C', function, time);
        },
        thread);
    if (latest) json << R"(],"endValue":)" << *latest << '}';
  }
  json << "]}\n";
  stream.flush();
}

void print_perfetto(trace::Reader& reader, Destination& output) {
  const trace::Catalog& catalog = reader.catalog();
  JsonStream stream(output);
  Text& json = stream.text();
  json << R"({"displayTimeUnit":"ns","traceEvents":[)" << '\n'
       << R"({"ph":"M","pid":1,"tid":1,"name":"process_name","args":{"name":)" << title_of(catalog)
       << "}}";
  for (std::uint32_t thread = 1; thread <= reader.thread_count(); ++thread) {
    json << ",\n"
         << R"({"ph":"M","pid":1,"tid":)" << thread
         << R"(,"name":"thread_name","args":{"name":"Thread )" << thread << R"("}})";
    stream.spill();
  }

  std::vector<std::string> names;
  for (const trace::Function& function : catalog.functions) {
    const std::size_t start = json.size();
    names.emplace_back((json << name_of(function)).view().substr(start));
    json.truncate(start);
  }

  // Times are in microseconds. A step, or a call, is shown as one.
  const auto start_event = [&](char phase, std::uint32_t thread, trace::FunctionId function,
                               std::uint64_t time) {
    stream.spill();
    json << ",\n"
         << R"({"ph":")" << phase << R"(","pid":1,"tid":)" << thread << R"(,"name":)"
         << names[function] << R"(,"ts":)" << (catalog.has_times ? time / 1000 : time);
    if (!catalog.has_times) return;
    json << '.';
    for (const std::uint64_t place : {100, 10, 1}) {
      json << static_cast<char>('0' + time / place % 10);
    }
  };
  std::string arguments;
  trace::walk_calls<trace::FunctionId>(
      reader,
      [&](std::uint32_t thread, const trace::Call& call, std::uint64_t time, const auto&) {
        start_event('B', thread, call.function, time);
        if (!catalog.functions[call.function].parameters.empty()) {
          arguments.clear();
          append_arguments(arguments, catalog, call);
          json << R"(,"args":{"arguments":)" << JsonString{arguments} << '}';
        }
        json << '}';
        return call.function;
      },
      [&](std::uint32_t thread, trace::FunctionId function, std::uint64_t time, const auto&) {
        start_event('E', thread, function, time);
        json << '}';
      });
  json << "\n]}\n";
  stream.flush();
}

}  // namespace cairn::report
