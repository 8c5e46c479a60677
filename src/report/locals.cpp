#include "report/locals.hpp"

#include <elf.h>

#include <algorithm>
#include <unordered_set>

#include "report/json.hpp"
#include "trace/values.hpp"
#include "trace/variables.hpp"

namespace cairn::report {
namespace {

using process::Local;

// Beyond this depth, only the first frame at each call site gets its variables.
constexpr std::size_t most_detailed_frames = 10'000;

constexpr std::string_view optimised_out = "<optimised out>";
constexpr std::string_view not_set = "<not set yet>";

// Where the kernel's NT_PRFPREG set keeps each run of registers.
struct RegisterRun {
  std::uint16_t elf_machine;
  abi::Register first;
  std::uint8_t count;
  std::uint8_t offset;
  std::uint8_t stride;
  std::uint8_t size;
};

constexpr RegisterRun register_runs[] = {
    {EM_X86_64, abi::x86_64::st0, 8, 32, 16, 10},
    {EM_X86_64, abi::x86_64::xmm0, 16, 160, 16, 16},
    {EM_AARCH64, abi::aarch64::v0, 32, 0, 16, 16},
    {EM_RISCV, 32, 32, 0, 8, 8},
};

class FloatingRegisters final : public abi::RegisterFile {
 public:
  explicit FloatingRegisters(const process::WalkedStack& stack) : stack_(&stack) {}

  Bytes contents(abi::Register number) override {
    const Bytes all = stack_->floating_registers;
    for (const RegisterRun& run : register_runs) {
      const auto index = static_cast<std::size_t>(number - run.first);
      if (run.elf_machine != stack_->machine->elf_machine || index >= run.count) continue;
      const std::size_t offset = run.offset + index * run.stride;
      if (fits(offset, run.size, all.size())) return all.subspan(offset, run.size);
    }
    return {};
  }

 private:
  const process::WalkedStack* stack_;
};

// One frame of the machine's stack, which holds a function and the calls inlined into it.
struct Activation {
  const process::LoadedModule* module = nullptr;
  unwind::Frame frame;
  std::optional<std::uint64_t> cfa;
  std::size_t first_number = 0;  // Of its frames, as they are shown.
  std::size_t end_number = 0;
  bool is_wanted = false;
  Registers untouched;  // Those of `frame`, and what inner frames hold in the others.

  std::uint64_t file_address() const { return frame.address.for_lookup() - module->bias; }
};

// GCC keeps a variable in a caller-saved register across a call when it has seen that the callee
// leaves that register alone, and otherwise ends the variable's range before the call returns.
// clang lets a range run on through a call that destroys the register.
bool trusts_caller_saved(const dwarf::Unit& unit) {
  return unit.string(dwarf::Entry::root_of(unit).find(dwarf::Attribute::producer))
      .starts_with("GNU ");
}

void inherit_caller_saved(Registers& caller, const Registers& callee) {
  for (abi::Register number = 0; number <= abi::x86_64::r15; ++number) {
    if (abi::sysv64().saver_of(number) == abi::Party::caller && !caller.get(number)) {
      caller.set(number, callee.get(number));
    }
  }
}

// Those that get variables, each followed by its caller.
std::vector<Activation> activations_of(const process::ThreadStack& thread,
                                       const process::WalkedStack& walked,
                                       process::Modules& modules, Memory& memory) {
  std::vector<Activation> activations;
  std::unordered_set<std::uint64_t> sites;
  std::size_t depth = 0;
  std::size_t number = 0;
  bool follows_wanted = false;
  Registers untouched;
  revisit_stack(walked, modules, memory, [&](unwind::Walk& walk) {
    const std::size_t first = number;
    while (number + 1 < thread.frames.size() && thread.frames[number].inlined) ++number;
    const bool is_wanted =
        sites.insert(walk.frame().address.value()).second || depth < most_detailed_frames;
    const process::LoadedModule* module =
        walk.is_signal_frame() ? nullptr : walked.frames[depth].module;
    const Registers inner = std::exchange(untouched, walk.frame().registers);
    if (walked.machine->elf_machine == EM_X86_64) inherit_caller_saved(untouched, inner);
    if (std::exchange(follows_wanted, is_wanted) || is_wanted) {
      activations.push_back(
          {module, walk.frame(), walk.cfa(), first, number + 1, is_wanted, untouched});
    }
    return ++depth < walked.frames.size() && ++number < thread.frames.size();
  });
  return activations;
}

class LocalsReader {
 public:
  explicit LocalsReader(Memory& memory) : memory_(memory) {}

  void read(process::ThreadStack& thread, std::span<const Activation> activations,
            abi::RegisterFile& floating) {
    for (std::size_t index = 0; index < activations.size(); ++index) {
      const Activation& activation = activations[index];
      const std::vector<dwarf::Call> calls = calls_of(activation);
      if (!activation.is_wanted || calls.empty()) continue;
      Passed passed(*this, activations.subspan(index), 0);
      trace::FrameState state = state_of(activation, passed);
      if (trusts_caller_saved(*calls.back().unit)) state.registers = &activation.untouched;
      if (index == 0) state.wide_registers = &floating;

      // Inlined calls that have not begun are not shown, so count from the outermost.
      trace::Variables& variables = variables_of(activation);
      const auto declared = variables.in_scope(calls.back().entry(), state.file_address);
      const std::size_t count =
          std::min(calls.size(), activation.end_number - activation.first_number);
      for (std::size_t outer = 1; outer <= count; ++outer) {
        const std::size_t number = activation.end_number - outer;
        std::vector<Local>& locals = thread.locals[number];
        for (const trace::Declared* variable : declared) {
          if (variable->owner != calls[calls.size() - outer].offset) continue;
          const trace::Located located = variables.locate(*variable, state);
          locals.push_back(describe(*variable, located, activation, thread.frames[number]));
        }
      }
    }
  }

 private:
  // Asks the caller's description of its call. That may in turn need the caller's own caller.
  class Passed final : public dwarf::EntryValues {
   public:
    Passed(LocalsReader& reader, std::span<const Activation> outward, unsigned depth)
        : reader_(&reader), outward_(outward), depth_(depth) {}

    std::optional<std::uint64_t> at_entry(std::uint64_t register_number) override {
      constexpr unsigned deepest = 8;
      if (depth_ == deepest || outward_.size() < 2) return {};
      const Activation& caller = outward_[1];
      const std::vector<dwarf::Call> callers = calls_of(caller);
      if (callers.empty() || caller.first_number != outward_[0].end_number) return {};
      Passed further(*reader_, outward_.subspan(1), depth_ + 1);
      return reader_->variables_of(caller).passed_to(
          calls_of(outward_[0]).back().entry(), static_cast<abi::Register>(register_number),
          callers.back().entry(), reader_->state_of(caller, further));
    }

   private:
    LocalsReader* reader_;
    std::span<const Activation> outward_;
    unsigned depth_;
  };

  // Empty without debug information.
  static std::vector<dwarf::Call> calls_of(const Activation& activation) {
    if (activation.module == nullptr || activation.module->symbolizer == nullptr) return {};
    const auto calls = activation.module->symbolizer->calls_at(activation.file_address());
    if (calls.empty() || !calls.back().entry()) return {};
    return {calls.begin(), calls.end()};
  }

  trace::Variables& variables_of(const Activation& activation) {
    symbols::Symbolizer* symbolizer = activation.module->symbolizer;
    return variables_.try_emplace(symbolizer, symbolizer->debug_info(), reader_).first->second;
  }

  trace::FrameState state_of(const Activation& activation, Passed& passed) const {
    return {.memory = &memory_,
            .registers = &activation.frame.registers,
            .file_address = activation.file_address(),
            .bias = activation.module->bias,
            .cfa = activation.cfa,
            .entry_values = &passed};
  }

  // Lines say so only in unoptimised code, which runs in their order.
  static bool is_before_declaration(const trace::Declared& variable, const Activation& activation,
                                    const Frame& frame) {
    if (variable.storage != trace::Storage::local || variable.is_optimised ||
        frame.file != variable.file || frame.line == 0 || frame.line > variable.line) {
      return false;
    }
    if (frame.line < variable.line) return true;
    if (activation.frame.address.is_return_address()) return false;
    const auto before = activation.module->symbolizer->calls_at(activation.file_address() - 1);
    return !before.empty() && before[0].file == frame.file && before[0].line < frame.line;
  }

  Local describe(const trace::Declared& variable, const trace::Located& located,
                 const Activation& activation, const Frame& frame) {
    Local local = {.name = variable.name,
                   .type = types_[located.type].name,
                   .is_parameter = variable.storage == trace::Storage::parameter};
    const bool is_in_memory = located.home == trace::Home::memory;
    if (is_in_memory) local.address = located.address;
    if (located.home == trace::Home::optimised_out) {
      local.state = Local::State::optimised_out;
      local.value = optimised_out;
    } else if (is_in_memory && is_before_declaration(variable, activation, frame)) {
      local.state = Local::State::not_set;
      local.value = not_set;
    } else {
      const trace::Value value = {located.type, is_in_memory, located.address, located.contents,
                                  located.known};
      append_value(local.value, types_, value, memory_,
                   {.unknown = located.known.empty() ? "<unreadable>" : optimised_out});
    }
    return local;
  }

  Memory& memory_;
  abi::Types types_ = {{.name = "void"}};
  abi::DwarfTypes reader_{types_};
  std::map<const symbols::Symbolizer*, trace::Variables> variables_;
};

std::string_view name_of(Local::State state) {
  switch (state) {
    case Local::State::not_set: return "not set";
    case Local::State::optimised_out: return "optimised out";
    default: return "known";
  }
}

}  // namespace

void add_locals(process::Stacks& stacks, const std::vector<process::WalkedStack>& walked,
                process::Modules& modules, Memory& memory) {
  LocalsReader reader(memory);
  for (std::size_t index = 0; index < walked.size(); ++index) {
    process::ThreadStack& thread = stacks.threads[index];
    if (thread.frames.empty()) continue;
    FloatingRegisters floating(walked[index]);
    reader.read(thread, activations_of(thread, walked[index], modules, memory), floating);
  }
}

std::vector<std::string_view> lines_of_locals(const process::ThreadStack& thread, bool colour,
                                              Arena& arena) {
  std::vector<std::string_view> lines(thread.locals.empty() ? 0 : thread.frames.size());
  Text text(arena);
  for (const auto& [number, locals] : thread.locals) {
    text.clear();
    for (const Local& local : locals) {
      text << (colour ? "\x1b[36m" : "") << Printable{local.name} << (colour ? "\x1b[0m" : "");
      text << " = " << local.value << '\n';
    }
    lines[number] = text.copy();
  }
  return lines;
}

void append_json(Text& json, std::span<const Local> locals) {
  json << '[';
  for (const Local& local : locals) {
    if (&local != locals.data()) json << ',';
    json << R"({"name":)" << JsonString{local.name} << R"(,"type":)" << JsonString{local.type};
    json << R"(,"parameter":)" << (local.is_parameter ? "true" : "false");
    json << R"(,"state":)" << JsonString{name_of(local.state)};
    json << R"(,"value":)" << JsonString{local.value};
    if (local.address) json << R"(,"address":)" << JsonAddress{*local.address};
    json << '}';
  }
  json << ']';
}

}  // namespace cairn::report
