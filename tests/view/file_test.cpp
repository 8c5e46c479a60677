// The trace file: what is written is what is read, and a bad file gets a message.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/failure.hpp"
#include "report/call_tree.hpp"
#include "report/event_lines.hpp"
#include "report/page.hpp"
#include "report/profile.hpp"
#include "report/steps.hpp"
#include "report/timelines.hpp"
#include "trace/format.hpp"
#include "trace/reader.hpp"
#include "trace/writer.hpp"
#include "view/memory_file.hpp"

namespace cairn::trace {
namespace {

using cairn::testing::MemoryFile;
using cairn::testing::printed_by;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Lines = std::vector<std::string>;

// Every field of an event, spelled without the format's help.
class Speller {
 public:
  explicit Speller(const Catalog& catalog) : catalog_(&catalog) {}

  std::string operator()(std::uint32_t thread, const Event& event) const {
    return all(thread, event.index()) + std::visit([&](auto& it) { return of(it); }, event);
  }

 private:
  template <typename... Numbers>
  static std::string all(Numbers... numbers) {
    return ((std::to_string(static_cast<std::uint64_t>(numbers)) + ' ') + ...);
  }

  static std::string of(Bytes bytes) { return '<' + std::string(as_text(bytes)) + '>'; }
  static std::string of(const Extent& it) { return all(it.address) + of(it.bytes); }
  static std::string of(const Values& values) {
    std::string text;
    for (const Bytes contents : values.contents) text += of(contents);
    for (const Extent& extent : values.reached) text += of(extent);
    return text;
  }

  std::string of(const Call& it) const {
    return all(it.function, it.arrival, it.return_address, it.time) + of(it.arguments) +
           (catalog_->has_steps ? all(it.frame_address, it.stack_bytes) : "");
  }
  static std::string of(const Return& it) { return all(it.time) + of(it.result); }
  static std::string of(const Unwind& it) { return all(it.time); }
  static std::string of(const Step& it) { return all(it.instruction); }
  static std::string of(const RegisterChange& it) { return all(it.id) + of(it.value); }
  static std::string of(const MemoryChange& it) { return all(it.access) + of(it.extent); }
  static std::string of(const MemoryLost& it) { return all(it.address, it.size); }
  static std::string of(const Output& it) { return all(it.descriptor) + of(it.bytes); }
  static std::string of(const Placement& it) {
    return all(it.variable, it.home, it.type, it.address, it.in_register) + of(it.contents);
  }
  static std::string of(const Note& it) {
    return all(it.remark) + of(as_bytes(it.rule)) + of(as_bytes(it.text));
  }

  const Catalog* catalog_;
};

// A trace that is well formed and makes no sense, with a catalog that grows as it goes.
class RandomTrace {
 public:
  RandomTrace(std::uint64_t seed, int event_count) : random_(seed) {
    for (std::uint8_t& byte : noise_) byte = static_cast<std::uint8_t>(below(3) * below(128));
    catalog.has_steps = seed % 4 != 0;
    catalog.has_times = seed % 2 == 0;
    catalog.command = {"a program", "</script>"};
    catalog.machine = {.name = "x86-64",
                       .red_zone = 128,
                       .registers = {{"rax", 8}, {"rsp", 8}, {"rbp", 8, "", Saver::callee}},
                       .stack_pointer = 1,
                       .frame_pointer = seed % 3 == 0 ? none : 2,
                       .return_address = seed % 5 == 0 ? 0 : none};
    grow_catalog();
    Writer writer(file.get(), "random.cairn", catalog);
    for (int count = 0; count < event_count; ++count) {
      if (below(40) == 0) grow_catalog();
      if (below(6) == 0) thread_ = below(depths_.size()) + 1;
      const Event event = make_event();
      events.push_back(Speller(catalog)(thread_, event));
      writer.write(thread_, event);
      if (below(25) != 0) continue;
      writer.flush();
      flushes.emplace_back(file.contents().size(), events.size());
    }
    writer.finish({.cause = Cause::signal, .status = 11, .explanation = "It crashed.\n"});
  }

  Catalog catalog;
  MemoryFile file;
  Lines events;
  std::vector<std::pair<std::size_t, std::size_t>> flushes;  // Bytes and events so far.

 private:
  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(random_() % count); }

  template <typename Enumeration>
  Enumeration up_to(Enumeration last) {
    return static_cast<Enumeration>(below(static_cast<std::size_t>(last) + 1));
  }

  Bytes bytes(std::size_t size) { return Bytes(noise_).subspan(below(200), size); }
  std::string text() { return std::string(as_text(bytes(below(12)))); }
  std::uint64_t number() { return random_() >> below(64); }
  std::uint64_t address() { return below(8) == 0 ? number() / 2 : 0x7000 + 4 * below(80); }
  Location location() { return {below(catalog.sources.size() + 1) - 1, below(9)}; }

  void grow_catalog() {
    constexpr auto texts = std::to_array<const char*>(
        {"mov eax, dword ptr [rbp-0x14]", "push rbp", "sw rax, 8(rsp)", "lea rax, [", "ret", "",
         "add rax, ,", "test al, al", "jalr (", "rep", "pop 5"});
    const auto type = [this] { return below(catalog.types.size() + 1); };
    catalog.types.push_back({.kind = up_to(abi::Kind::union_type),
                             .name = text(),
                             .size = below(4) == 0 ? number() : 1U << below(5),
                             .element = type(),
                             .count = below(5),
                             .members = {{text(), type(), below(64)}}});
    catalog.sources.push_back({text(), text()});
    catalog.variables.push_back({text(), up_to(Storage::global), location()});
    catalog.functions.push_back({
        .name = text(),
        .parameters = {{text(), below(catalog.types.size())}},
        .result = below(catalog.types.size()),
        .is_typed = below(2) == 0,
        .first_instruction = static_cast<InstructionId>(catalog.instructions.size()),
        .instruction_count = below(4),
    });
    for (int count = 0; count < 4; ++count) {
      catalog.instructions.push_back({number(), below(9), texts[below(texts.size())], location(),
                                      up_to(Action::nothing), up_to(Part::epilogue), below(4) - 1,
                                      below(9) == 0});
    }
  }

  Values values() {
    contents_.resize(below(3));
    for (Bytes& contents : contents_) contents = bytes(below(20));
    reached_.resize(below(2));
    for (Extent& extent : reached_) extent = {address(), bytes(below(20))};
    return {contents_, reached_};
  }

  Event make_event() {
    std::uint32_t& depth = depths_[thread_ - 1];
    const std::uint64_t time = catalog.has_times ? number() : 0;
    const std::uint32_t choice = below(catalog.has_steps ? 14 : 6);
    if (choice < 2 || (choice < 4 && depth == 0)) {
      ++depth;
      return Call{below(catalog.functions.size()),
                  up_to(Arrival::earlier),
                  number(),
                  time,
                  values(),
                  address(),
                  below(3) * 8};
    }
    if (choice < 4) --depth;
    word_ = address();
    const Bytes word{reinterpret_cast<const std::uint8_t*>(&word_), sizeof word_};
    switch (choice) {
      case 2: return Return{time, values()};
      case 3: return Unwind{time};
      case 4: return Output{below(3), bytes(below(30))};
      case 5: return Note{up_to(Remark::recording), as_text(bytes(3)), as_text(bytes(below(30)))};
      case 6: return MemoryLost{address(), number() / 2};
      case 7: return make_placement();
      case 8:
      case 9: return RegisterChange{below(3), below(9) == 0 ? Bytes() : word};
      case 10:
      case 11:
        return MemoryChange{up_to(Access::seen), {address(), below(2) ? word : bytes(below(40))}};
      default: return Step{below(catalog.instructions.size())};
    }
  }

  Placement make_placement() {
    Placement placement{below(catalog.variables.size()), up_to(Home::elsewhere),
                        below(catalog.types.size())};
    if (placement.home == Home::memory) placement.address = address();
    if (placement.home != Home::elsewhere) return placement;
    placement.in_register = below(4) - 1;
    placement.contents = bytes(below(20));
    return placement;
  }

  std::mt19937_64 random_;
  std::array<std::uint8_t, 256> noise_{};
  std::array<std::uint32_t, 3> depths_{};
  std::uint32_t thread_ = 1;
  std::uint64_t word_ = 0;
  std::vector<Bytes> contents_;
  std::vector<Extent> reached_;
};

Lines events_of(Reader& reader, std::uint32_t only_thread = 0) {
  Lines events;
  reader.rewind(only_thread);
  while (const Event* event = reader.next()) {
    events.push_back(Speller(reader.catalog())(reader.thread(), *event));
  }
  return events;
}

Lines events_in(std::string_view contents) {
  const MemoryFile file(contents);
  Reader reader(file.get(), "some.cairn");
  return events_of(reader);
}

TEST(TraceFile, GivesBackEveryEventAndTheCatalog) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const RandomTrace written(seed, 400);
    Reader reader(written.file.get(), "random.cairn");
    ASSERT_EQ(events_of(reader), written.events) << "seed " << seed;
    EXPECT_EQ(reader.ending().status, 11U);
    EXPECT_EQ(reader.ending().explanation, "It crashed.\n");
    EXPECT_EQ(reader.catalog().command, written.catalog.command);
    EXPECT_EQ(reader.catalog().types.back().size, written.catalog.types.back().size);
    EXPECT_EQ(report::listing_page(reader.catalog()), report::listing_page(written.catalog));

    Lines second = written.events;
    std::erase_if(second, [](const std::string& line) { return !line.starts_with("2 "); });
    EXPECT_EQ(events_of(reader, 2), second);
  }
}

TEST(TraceFile, CutAnywhereItIsReadableUpToTheLastWholeChunk) {
  const RandomTrace written(1, 150);
  const std::string whole = written.file.contents();
  ASSERT_GE(written.flushes.size(), 3U);
  for (std::size_t size = format::file_header_size; size < whole.size(); ++size) {
    const MemoryFile file(whole.substr(0, size));
    Reader reader(file.get(), "cut.cairn");
    const Lines events = events_of(reader);
    for (const auto& [flushed_size, flushed_events] : written.flushes) {
      ASSERT_GE(events.size(), flushed_size <= size ? flushed_events : 0) << size;
    }
    ASSERT_TRUE(std::equal(events.begin(), events.end(), written.events.begin())) << size;
    ASSERT_EQ(reader.ending().cause, Cause::cut_short);
  }
}

TEST(TraceFile, AnyDamagedByteIsReportedOrHarmless) {
  const RandomTrace written(2, 120);
  const std::string whole = written.file.contents();
  std::size_t refusals = 0;
  for (std::size_t offset = format::file_header_size; offset < whole.size(); ++offset) {
    std::string damaged = whole;
    damaged[offset] = static_cast<char>(damaged[offset] ^ (1 << offset % 8));
    try {
      ASSERT_EQ(events_in(damaged), written.events) << offset;
    } catch (const Failure& failure) {
      ASSERT_THAT(failure.what(), HasSubstr("some.cairn: is damaged at offset 0x"));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, whole.size() * 9 / 10);
}

TEST(TraceFile, SaysWhatElseAFileIs) {
  const auto refusal = [](const char* text) { return ThrowsMessage<Failure>(HasSubstr(text)); };
  std::string newer = RandomTrace(3, 10).file.contents();
  ++newer[format::magic.size()];
  EXPECT_THAT([&] { events_in(newer); }, refusal("some.cairn: is from a newer Cairn"));
  EXPECT_THAT([] { events_in(""); }, refusal("some.cairn: is empty"));
  EXPECT_THAT([] { events_in("int main(void) { return 0; }"); }, refusal("is not a trace file"));
}

TEST(TraceFile, RefusesEventsThatItsChecksumsVouchForButThatCannotBe) {
  const std::vector<Event> impossible = {Return{}, Call{.function = 1}, Step{7},
                                         RegisterChange{.id = 3}, Placement{.variable = 2}};
  for (const Event& event : impossible) {
    const Catalog catalog{.has_steps = true, .functions = {{.name = "main"}}};
    const MemoryFile file;
    Writer writer(file.get(), "some.cairn", catalog);
    writer.write(1, event);
    writer.finish({});
    EXPECT_THAT([&] { events_in(file.contents()); }, ThrowsMessage<Failure>(HasSubstr("damaged")));
  }
}

// The sanitizers run this too.
TEST(TraceFile, EveryViewShowsNonsenseAsSafeText) {
  using View = void (*)(Reader&, report::Destination&);
  const std::vector<View> views = {
      [](Reader& reader, report::Destination& output) { report::print_tree(reader, output); },
      [](Reader& reader, report::Destination& output) {
        report::print_steps(reader, output, true);
      },
      [](Reader& reader, report::Destination& output) { output.write(report::trace_page(reader)); },
      report::print_event_lines,
      report::print_summary,
      report::print_folded,
      report::print_speedscope,
      report::print_perfetto};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const RandomTrace written(seed, 400);
    Reader reader(written.file.get(), "random.cairn");
    for (const View& view : views) {
      std::string text = printed_by([&](report::Destination& output) { view(reader, output); });
      std::erase(text, '\n');
      ASSERT_TRUE(!text.empty() && is_printable(text))
          << "seed " << seed << ", view " << &view - views.data();
    }
  }
}

}  // namespace
}  // namespace cairn::trace
