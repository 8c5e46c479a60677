#include "riscv/rars_calls.hpp"

#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <chrono>
#include <climits>
#include <ctime>

#include "base/failure.hpp"
#include "riscv/utf8.hpp"

namespace cairn::riscv {
namespace {

using namespace reg;

constexpr unsigned ft0 = first_float;
constexpr unsigned fa0 = first_float + 10;
constexpr unsigned fa1 = first_float + 11;

// Text of the program's, short and in quotes.
struct Shown {
  std::string_view text;
};

Text& operator<<(Text& out, Shown shown) {
  constexpr std::size_t longest = 60;
  out << '"';
  for (std::string_view rest = shown.text.substr(0, longest); !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    out << Printable{rest.substr(0, end)} << (end < rest.size() ? "\\n" : "");
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return out << (shown.text.size() > longest ? "...\"" : "\"");
}

// One call in progress.
struct Call {
  Machine& machine;
  RarsCalls::State& state;
  std::int32_t number;
  std::string_view name;

  // Arguments are cut to 32 bits, in RV64 too.
  std::int32_t integer(unsigned from) const { return static_cast<std::int32_t>(machine.get(from)); }
  std::uint64_t address(unsigned from) const {
    return static_cast<std::uint32_t>(machine.get(from));
  }
  std::string string(unsigned from) const { return valid_utf8(machine.read_string(address(from))); }
  void give(unsigned to, std::int32_t value) const {
    machine.set(to, static_cast<std::uint64_t>(value));
  }
  void give(unsigned to, float value) const { machine.set_float(to, value); }
  void give(unsigned to, double value) const { machine.set_double(to, value); }

  template <typename... Parts>
  void explain(const Parts&... parts) const {
    if (machine.is_observed()) machine.explain(concatenate(name, ": ", parts...));
  }

  void show(std::string_view text) const {
    state.files.print(text);
    machine.printed(STDOUT_FILENO, as_bytes(text));
  }

  void print(std::string_view text) const {
    explain("prints ", Shown{text});
    show(text);
  }

  [[noreturn]] void fail(std::string_view as_rars, std::string_view cause) const {
    throw Fault{.message = state.exact ? concatenate(as_rars, " (syscall ", number, ')')
                                       : concatenate(name, ' ', cause)};
  }
};

// For each type of number: how it is read, and where it goes.
template <typename Number>
struct Reading {
  std::optional<Number> (*parse)(std::string_view);
  unsigned result;
  std::string_view word;
  std::string_view wanted;
};

constexpr Reading<std::int32_t> an_int = {
    [](std::string_view text) { return parse_java_int(text); }, a0, "integer",
    "one decimal number of 32 bits"};
constexpr Reading<float> a_float = {parse_java_float, fa0, "float", "one real number"};
constexpr Reading<double> a_double = {parse_java_double, fa0, "double", "one real number"};

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char letter) { return static_cast<unsigned char>(letter) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

template <const auto& reading>
void read_number(Call& call) {
  const auto line = call.state.files.read_line();
  const auto value = line ? reading.parse(trimmed(*line)) : std::nullopt;
  if (!value) {
    call.fail(concatenate("invalid ", reading.word, " input"),
              line ? concatenate("needs a line with ", reading.wanted, ", and read ", Shown{*line})
                   : "found the input at its end");
  }
  call.explain("reads ", Shown{*line});
  call.give(reading.result, *value);
}

// As fgets: what fits, the line's end if that fits too, and a NUL.
void store_line(Call& call, std::uint64_t address, std::int32_t size, const std::string& line) {
  if (size <= 0) return;
  const std::string kept =
      (valid_utf8(line) + '\n').substr(0, static_cast<std::size_t>(size) - 1) + '\0';
  call.machine.write(address, as_bytes(kept));
}

void read_string(Call& call) {
  const std::uint64_t address = call.address(a0);
  const std::int32_t size = call.integer(a1);
  const std::string line = call.state.files.read_line().value_or("");
  call.explain("reads ", Shown{line}, " into 0x", Hex{address, 8});
  store_line(call, address, size, line);
}

void read_char(Call& call) {
  const auto line = call.state.files.read_line();
  if (!line || line->empty()) {
    call.fail("invalid char input",
              line ? "read an empty line: it takes the first character of a line"
                   : "found the input at its end");
  }
  const Character first = first_character(*line);
  call.explain("reads ", Shown{std::string_view(*line).substr(0, first.size)});
  // Java's characters have 16 bits.
  call.give(a0, static_cast<std::int32_t>(first.code > 0xffff ? 0xd7c0 + (first.code >> 10)
                                                              : first.code));
}

void print_char(Call& call) {
  std::string text;
  append_utf8(text, static_cast<std::uint8_t>(call.integer(a0)));
  call.print(text);
}

void sbrk(Call& call) {
  const std::int32_t size = call.integer(a0);
  const std::uint64_t old_end = call.state.heap_next;
  if (size < 0)
    call.fail(concatenate("request (", size, ") is negative heap amount"),
              concatenate("cannot give memory back, and was asked for ", size, " bytes"));
  const std::uint64_t new_end = round_up(old_end + static_cast<std::uint64_t>(size), 4);
  const std::uint64_t limit = call.machine.image().layout->data.end;
  if (new_end >= limit) {
    call.fail(concatenate("request (", size, ") exceeds available heap storage"),
              concatenate("was asked for ", size, " bytes, and the heap has ",
                          (limit - old_end - 1) / 4 * 4, " left"));
  }
  call.state.heap_next = new_end;
  call.explain("gives ", size, " bytes at 0x", Hex{old_end, 8});
  call.give(a0, static_cast<std::int32_t>(old_end));
}

void exit_with(Call& call, std::int32_t status) {
  call.explain("ends the program with status ", status & 255);
  call.machine.exit(status & 255);
}

void working_directory(Call& call) {
  char path[PATH_MAX] = {};
  const std::string_view found = getcwd(path, sizeof path) == nullptr ? "" : path;
  const std::uint64_t address = call.address(a0);
  if (call.integer(a1) <= std::ssize(found)) {
    call.explain("the buffer is too small");
    return call.give(a0, -1);
  }
  call.explain("gives ", Shown{found});
  call.machine.write(address, as_bytes({path, found.size() + 1}));
}

void time_now(Call& call) {
  using namespace std::chrono;
  const std::int64_t now =
      duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  call.explain("gives ", now, " ms since 1970");
  call.give(a0, static_cast<std::int32_t>(now));
  call.give(a1, static_cast<std::int32_t>(now >> 32));
}

void sleep_for(Call& call, std::int32_t milliseconds) {
  call.explain("waits ", milliseconds, " ms");
  call.state.files.flush();
  const timespec length = {milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
  nanosleep(&length, nullptr);
}

void play_and_wait(Call& call) {
  const std::int32_t milliseconds = call.integer(a1);
  sleep_for(call, milliseconds < 0 ? 1000 : milliseconds);
}

JavaRandom& random_stream(Call& call) {
  constexpr std::size_t most_streams = 1 << 16;
  const std::int32_t index = call.integer(a0);
  auto& streams = call.state.random_streams;
  if (const auto found = streams.find(index); found != streams.end()) return found->second;
  // A program that forgets to set a0 makes a stream on each call.
  std::int64_t seed = 0;
  if (getentropy(&seed, sizeof seed) != 0) throw system_failure("cannot seed a random stream");
  if (streams.size() == most_streams)
    std::erase_if(streams,
                  [](const auto& stream) { return stream.first < 0 || stream.first > 1023; });
  return streams.emplace(index, JavaRandom(seed)).first->second;
}

template <typename Number>
void give_drawn(Call& call, unsigned to, Number value) {
  if constexpr (std::integral<Number>) {
    call.explain("gives ", value);
  } else if (call.machine.is_observed()) {
    call.explain("gives ", java_text(value));
  }
  call.give(to, value);
}

void random_seed(Call& call) {
  const std::int32_t seed = call.integer(a1);
  call.explain("seeds the stream with ", seed);
  random_stream(call) = JavaRandom(seed);
}

void random_below(Call& call) {
  JavaRandom& stream = random_stream(call);
  const std::int32_t bound = call.integer(a1);
  if (bound < 1)
    call.fail("Upper bound of range cannot be negative",
              concatenate("needs a bound above 0 in a1, not ", bound));
  give_drawn(call, a0, stream.next_int(bound));
}

void open_file(Call& call) {
  const std::string name(call.machine.read_string(call.address(a0)));
  const int result = call.state.files.open(name, call.integer(a1));
  call.explain("opens ", Shown{name}, ", and gives ", result);
  call.give(a0, result);
}

void close_file(Call& call) {
  const std::int32_t file = call.integer(a0);
  call.explain("closes descriptor ", file);
  call.state.files.close(file);
}

void seek_file(Call& call) {
  const std::int32_t file = call.integer(a0);
  const int result = call.state.files.seek(file, call.integer(a1), call.integer(a2));
  call.explain("moves descriptor ", file, " to ", result);
  call.give(a0, result);
}

void read_file(Call& call) {
  const std::int32_t file = call.integer(a0);
  const std::uint64_t address = call.address(a1);
  const std::int32_t size = call.integer(a2);
  std::string bytes(
      std::min<std::uint64_t>(std::max(size, 0), call.machine.image().layout->data.size() + 1),
      '\0');
  const int result = size < 0 ? -1 : call.state.files.read(file, bytes);
  call.explain("reads from descriptor ", file, ", and gives ", result);
  call.give(a0, result);
  if (result > 0)
    call.machine.write(address, as_bytes(bytes).first(static_cast<std::size_t>(result)));
}

void write_file(Call& call) {
  const std::int32_t file = call.integer(a0);
  const std::int32_t size = call.integer(a2);
  const Bytes bytes =
      size <= 0 ? Bytes() : call.machine.read(call.address(a1), static_cast<std::uint64_t>(size));
  const int result = size < 0 ? -1 : call.state.files.write(file, as_text(bytes));
  call.explain("writes ", Shown{as_text(bytes)}, " to descriptor ", file);
  if (file == STDOUT_FILENO || file == STDERR_FILENO)
    call.machine.printed(static_cast<unsigned>(file), bytes);
  call.give(a0, result);
}

// A dialog is a prompt and a line of input. The end of the input is Cancel.
namespace dialog {

enum Status : std::int32_t {
  fine = 0,
  unparsable = -1,
  cancelled = -2,
  empty = -3,
  truncated = -4
};

void tell(Call& call, const std::string& message) {
  call.print(message.ends_with('\n') ? message : message + '\n');
}

std::optional<std::string> ask(Call& call, const std::string& prompt) {
  call.show(prompt.empty() || prompt.ends_with(' ') || prompt.ends_with('\n') ? prompt
                                                                              : prompt + ' ');
  auto line = call.state.files.read_line();
  call.explain("asks ", Shown{prompt}, ", and reads ", Shown{line ? *line : std::string_view()});
  return line;
}

void confirm(Call& call) {
  const std::string line = ask(call, call.string(a0) + " (yes/no/cancel)").value_or("");
  const std::string_view answer = trimmed(line).substr(0, 1);
  call.give(a0, answer == "y" || answer == "Y" ? 0 : answer == "n" || answer == "N" ? 1 : 2);
}

template <typename Number>
Number ask_number(Call& call, const Reading<Number>& reading, unsigned prompt) {
  const auto line = ask(call, call.string(prompt));
  const auto value = line ? reading.parse(trimmed(*line)) : std::nullopt;
  call.give(a1, !line ? cancelled : line->empty() ? empty : value ? fine : unparsable);
  return value.value_or(0);
}

// RARS gives the result in f0, though its manual says fa0.
void ask_float(Call& call) {
  const float value = ask_number(call, a_float, a0);
  call.give(ft0, value);
  if (!call.state.exact) call.give(fa0, value);
}

// RARS takes the prompt from tp, though its manual says a0.
void ask_double(Call& call) {
  call.give(fa0,
            ask_number(call, a_double, call.state.exact || call.machine.peek(tp) != 0 ? tp : a0));
  if (call.state.exact) call.give(ft0, 0.0);
}

void ask_string(Call& call) {
  const auto line = ask(call, call.string(a0));
  if (!line || line->empty()) return call.give(a1, line ? empty : cancelled);
  const std::int32_t size = call.integer(a2);
  store_line(call, call.address(a1), size, *line);
  call.give(a1, std::ssize(*line) >= size ? truncated : fine);
}

}  // namespace dialog

struct Service {
  std::int32_t number;
  std::string_view name;

  // An `i` for each argument from a0 on, and `f` for one in fa0. After a colon, its result: `i` in
  // a0, or `f` or `d` in fa0.
  std::string_view shape;
  void (*run)(Call&);
};

constexpr Service services[] = {
    {1, "PrintInt", "i", [](Call& call) { call.print(std::to_string(call.integer(a0))); }},
    {2, "PrintFloat", "f", [](Call& call) { call.print(java_text(call.machine.get_float(fa0))); }},
    {3, "PrintDouble", "f",
     [](Call& call) { call.print(java_text(call.machine.get_double(fa0))); }},
    {4, "PrintString", "i", [](Call& call) { call.print(call.string(a0)); }},
    {5, "ReadInt", ":i", read_number<an_int>},
    {6, "ReadFloat", ":f", read_number<a_float>},
    {7, "ReadDouble", ":d", read_number<a_double>},
    {8, "ReadString", "ii", read_string},
    {9, "Sbrk", "i:i", sbrk},
    {10, "Exit", "", [](Call& call) { exit_with(call, 0); }},
    {11, "PrintChar", "i", print_char},
    {12, "ReadChar", ":i", read_char},
    {17, "GetCWD", "ii", working_directory},
    {30, "Time", ":i", time_now},
    {31, "MidiOut", "iiii", [](Call& call) { call.explain("would play a note"); }},
    {32, "Sleep", "i", [](Call& call) { sleep_for(call, call.integer(a0)); }},
    {33, "MidiOutSync", "iiii", play_and_wait},
    {34, "PrintIntHex", "i",
     [](Call& call) { call.print(concatenate("0x", Hex{call.address(a0), 8})); }},
    {35, "PrintIntBinary", "i",
     [](Call& call) { call.print(std::bitset<32>(call.address(a0)).to_string()); }},
    {36, "PrintIntUnsigned", "i", [](Call& call) { call.print(std::to_string(call.address(a0))); }},
    {40, "RandSeed", "ii", random_seed},
    {41, "RandInt", "i:i",
     [](Call& call) { give_drawn(call, a0, random_stream(call).next_int()); }},
    {42, "RandIntRange", "ii:i", random_below},
    {43, "RandFloat", "i:f",
     [](Call& call) { give_drawn(call, fa0, random_stream(call).next_float()); }},
    {44, "RandDouble", "i:d",
     [](Call& call) { give_drawn(call, fa0, random_stream(call).next_double()); }},
    {50, "ConfirmDialog", "i:i", dialog::confirm},
    {51, "InputDialogInt", "i:i",
     [](Call& call) { call.give(a0, dialog::ask_number(call, an_int, a0)); }},
    {52, "InputDialogFloat", "i:f", dialog::ask_float},
    {53, "InputDialogDouble", "i:d", dialog::ask_double},
    {54, "InputDialogString", "iii", dialog::ask_string},
    {55, "MessageDialog", "ii", [](Call& call) { dialog::tell(call, call.string(a0)); }},
    {56, "MessageDialogInt", "ii",
     [](Call& call) { dialog::tell(call, call.string(a0) + std::to_string(call.integer(a1))); }},
    {57, "Close", "i", close_file},
    {58, "MessageDialogDouble", "if",
     [](Call& call) {
       dialog::tell(call, call.string(a0) + java_text(call.machine.get_double(fa0)));
     }},
    {59, "MessageDialogString", "ii",
     [](Call& call) { dialog::tell(call, call.string(a0) + call.string(a1)); }},
    {60, "MessageDialogFloat", "i",
     [](Call& call) {
       dialog::tell(call, call.string(a0) + java_text(call.machine.get_float(fa1)));
     }},
    {62, "LSeek", "iii:i", seek_file},
    {63, "Read", "iii:i", read_file},
    {64, "Write", "iii:i", write_file},
    {93, "Exit2", "i", [](Call& call) { exit_with(call, call.integer(a0)); }},
    {1024, "Open", "ii:i", open_file},
};

}  // namespace

RegisterUse use_of_rars_call(std::int32_t number) {
  const Service* service = std::ranges::find(services, number, &Service::number);
  if (service == std::end(services)) return {};
  const std::string_view shape = service->shape;
  const std::string_view taken = shape.substr(0, shape.find(':'));
  RegisterUse use{((RegisterSet{1} << std::ranges::count(taken, 'i')) - 1) << a0};
  if (taken.ends_with('f')) use.takes |= RegisterSet{1} << fa0;
  if (shape.ends_with(":i")) use.gives = Returned::integer;
  if (shape.ends_with(":f")) use.gives = Returned::single;
  if (shape.ends_with(":d")) use.gives = Returned::double_precision;
  return use;
}

void RarsCalls::call(Machine& machine) {
  const auto number = static_cast<std::int32_t>(machine.get(a7));
  const Service* service = std::ranges::find(services, number, &Service::number);
  if (service == std::end(services)) {
    throw Fault{FaultKind::unknown_call, 0,
                state_.exact
                    ? concatenate("invalid or unimplemented syscall service: ", number, ' ')
                    : concatenate("no environment call has the number ", number)};
  }
  Call call = {machine, state_, number, service->name};
  service->run(call);
}

}  // namespace cairn::riscv
