#include "record/harness.hpp"

#include <fcntl.h>

#include "base/descriptor.hpp"
#include "trace/reader.hpp"
#include "trace/values.hpp"

namespace cairn::testing {
namespace {

using namespace trace;

struct Player {
  void keep(const Values& values) const {
    for (const Bytes bytes : values.contents) now.every_byte += as_text(bytes);
    for (const Extent& extent : values.reached) now.every_byte += as_text(extent.bytes);
  }

  void operator()(const Call& call) const {
    const Function& function = now.catalog.functions[call.function];
    std::string text = function.name + '(';
    for (std::size_t index = 0; index < function.parameters.size(); ++index) {
      const Parameter& parameter = function.parameters[index];
      text += (index > 0 ? ", " : "") + parameter.name + (parameter.name.empty() ? "" : "=");
      append_value(text, now.catalog.types, parameter.type, call.arguments, index);
    }
    now.frames[now.thread].push_back({text + ')', {}});
    const char* const arrivals[] = {"", "tail ", "signal ", "earlier "};
    now.entered.push_back(arrivals[static_cast<int>(call.arrival)] + function.name);
    now.return_addresses.push_back(call.return_address);
    keep(call.arguments);
  }

  void end_call(const std::string& how) const {
    now.ended.push_back(now.frames[now.thread].back().call + how);
    now.frames[now.thread].pop_back();
  }

  void operator()(const Return& event) const {
    std::string text;
    const abi::TypeId type = now.catalog.functions[reader.function()].result;
    if (type != abi::void_type)
      append_value(text = " = ", now.catalog.types, type, event.result, 0);
    end_call(text);
    keep(event.result);
  }

  void operator()(const Unwind& /*event*/) const { end_call(" unwound"); }

  void operator()(const Step& step) const {
    if (visit) visit(now, now.catalog.instructions[step.instruction]);
    ++now.steps;
  }

  void operator()(const RegisterChange& change) const {
    const std::string& name = now.catalog.machine.registers[change.id].name;
    now.every_byte += now.registers[name] = as_text(change.value);
    if (change.value.empty()) now.registers.erase(name);
  }

  void operator()(const MemoryChange& change) const {
    std::uint64_t address = change.extent.address;
    for (const std::uint8_t byte : change.extent.bytes) now.memory[address++] = byte;
    now.every_byte += as_text(change.extent.bytes);
  }

  void operator()(const MemoryLost& lost) const {
    now.memory.erase(now.memory.lower_bound(lost.address),
                     now.memory.lower_bound(lost.address + lost.size));
  }

  void operator()(const Placement& placement) const {
    const bool is_global = now.catalog.variables[placement.variable].storage == Storage::global;
    auto& variables = (is_global ? now.globals : now.frames[now.thread].back()).variables;
    variables[placement.variable] = {placement, std::string(as_text(placement.contents))};
    if (placement.home == Home::out_of_scope) variables.erase(placement.variable);
    now.every_byte += as_text(placement.contents);
  }

  void operator()(const Output& output) const { now.output += as_text(output.bytes); }
  void operator()(const Note& note) const { now.notes.emplace_back(note.text); }

  Replay& now;
  const Reader& reader;
  const StepVisitor& visit;
};

}  // namespace

bool Replay::read(std::uint64_t address, std::span<std::uint8_t> into) {
  for (std::uint8_t& byte : into) {
    const auto known = memory.find(address++);
    if (known == memory.end()) return false;
    byte = known->second;
  }
  return true;
}

std::string Replay::value_of(std::string_view variable) {
  std::string text;
  for (const Frame* frame : {&globals, &frames[thread].back()}) {
    for (const auto& [id, placed] : frame->variables) {
      const auto& [at, contents] = placed;
      if (catalog.variables[id].name != variable) continue;
      append_value(text = "", catalog.types,
                   at.home == Home::memory ? Value::at(at.type, at.address)
                                           : Value::of(at.type, as_bytes(contents)),
                   *this);
    }
  }
  return text;
}

void Record::build(const std::string& source, const std::string& flags,
                   const std::string& compiler) const {
  std::string usual;
  for (const char* header : {"dlfcn", "pthread", "setjmp", "signal", "stdbool", "stdio", "stdlib",
                             "string", "sys/time", "sys/wait", "ucontext", "unistd"}) {
    usual += "#include <" + std::string(header) + ".h>\n";
  }
  write("usual.h", usual);
  const std::string file = compiler.ends_with("++") ? "p.cpp" : "p.c";
  write(file, source);
  output_of(compiler + " -g -w -D_GNU_SOURCE -include usual.h -o p " + file + ' ' + flags);
}

Replay Record::replay(const StepVisitor& visit, std::string_view file) const {
  const Descriptor descriptor(open(path(file).c_str(), O_RDONLY | O_CLOEXEC));
  Reader reader(descriptor.get(), std::string(file));
  Replay now;
  now.catalog = reader.catalog();
  now.ending = reader.ending();
  while (const Event* event = reader.next()) {
    now.thread = reader.thread();
    std::visit(Player{now, reader, visit}, *event);
  }
  return now;
}

Recording Record::record(const std::string& words, int status) const {
  const Outcome outcome = run("cairn trace -o t.cairn " + words);
  EXPECT_EQ(outcome.status, status) << words << '\n' << outcome.err;
  return {outcome, replay()};
}

Replay Record::record_faithfully() const {
  const Recording recording = record();
  EXPECT_EQ(recording.out, output_of("./p"));
  EXPECT_EQ(recording.trace.output, recording.out);
  EXPECT_EQ(recording.trace.entered.size(), recording.trace.ended.size());
  EXPECT_THAT(recording.trace.notes, IsEmpty());
  EXPECT_THAT(recording.trace.ended, Contains(AllOf(StartsWith("main("), HasSubstr(") = 0"))));
  return recording.trace;
}

Lines Record::history_of(std::string_view function, std::string_view variable) const {
  Lines values;
  replay([&](Replay& now, const Instruction& /*next*/) {
    if (!now.frames[now.thread].back().call.starts_with(std::string(function) + '(')) return;
    const std::string value = now.value_of(variable);
    if (!value.empty() && (values.empty() || values.back() != value)) values.push_back(value);
  });
  return values;
}

TEST_F(Record, PrintfIsCalledOnlyAfterFactHasReturned) {
  const Recording recording = record("$CAIRN_SOURCE/examples/fact.c");
  EXPECT_EQ(recording.out, "120\n");
  EXPECT_EQ(recording.err, "");
  EXPECT_THAT(recording.trace.entered,
              ElementsAre("main", "fact", "fact", "fact", "fact", "fact", "printf"));
  EXPECT_THAT(recording.trace.ended,
              ElementsAre("fact(n=1) = 1", "fact(n=2) = 2", "fact(n=3) = 6", "fact(n=4) = 24",
                          "fact(n=5) = 120", R"(printf("%i\n", 120) = 4)", "main() = 0"));
  EXPECT_THAT(recording.trace.catalog.sources.at(0).text, HasSubstr("int fact(int n)"));
  EXPECT_THAT(output_of("cairn trace $CAIRN_SOURCE/examples/fact.c"),
              AllOf(StartsWith("120\nmain()"), HasSubstr("fact(n=1) = 1  returns to 0x")));
}

}  // namespace cairn::testing
