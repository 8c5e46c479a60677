#include "process/stacks.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/failure.hpp"

namespace cairn::process {
namespace {

// Eight times what the default stack of 8 MB can hold.
constexpr std::size_t most_frames = std::size_t{1} << 22;

// An overflowed stack has half a million frames at a handful of addresses, so both the rules and
// the page being read are kept.
class StoppedSpace final : public unwind::AddressSpace {
 public:
  struct Site {
    const LoadedModule* module = nullptr;
    unwind::Rule rule;
  };

  StoppedSpace(Modules& modules, Memory& memory) : modules_(modules), memory_(memory) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    const std::uint64_t offset = address % page_.size();
    if (!fits(offset, into.size(), page_.size())) return memory_.read(address, into);
    if (page_address_ != address - offset) {
      page_address_.reset();
      if (!memory_.read(address - offset, page_)) return memory_.read(address, into);
      page_address_ = address - offset;
    }
    std::copy_n(page_.begin() + offset, into.size(), into.begin());
    return true;
  }

  unwind::Rule rule_at(std::uint64_t address) override { return site_at(address).rule; }

  bool is_code(std::uint64_t address) override {
    const Mapping* mapping = modules_.mapping_at(address);
    return mapping != nullptr && mapping->executable;
  }

  std::uint64_t signature_bits() override {
    return modules_.signature_bits.value_or(AddressSpace::signature_bits());
  }

  const Site& site_at(std::uint64_t address) {
    const auto [entry, is_new] = sites_.try_emplace(address);
    Site& site = entry->second;
    if (!is_new) return site;
    site.module = modules_.module_at(address, memory_);
    if (site.module != nullptr && site.module->rules != nullptr) {
      site.rule = site.module->rules->rule_at(address, site.module->bias);
    }
    return site;
  }

 private:
  Modules& modules_;
  Memory& memory_;
  std::unordered_map<std::uint64_t, Site> sites_;
  std::optional<std::uint64_t> page_address_;
  std::array<std::uint8_t, 4096> page_{};
};

class Resolver {
 public:
  ThreadStack resolve(const WalkedStack& walked) {
    const std::span<const WalkedFrame> frames = walked.frames;
    const std::optional<std::size_t> main = find_main(frames);
    ThreadStack stack{.id = walked.thread, .name = walked.name};
    stack.frames.reserve(frames.size());
    std::size_t unentered = walked.place.unentered_calls;
    for (const WalkedFrame& frame : main ? frames.first(*main + 1) : frames) {
      std::span<const Frame> calls = calls_of(frame);
      calls = calls.subspan(std::min(std::exchange(unentered, 0), calls.size() - 1));
      stack.frames.insert(stack.frames.end(), calls.begin(), calls.end());
      if (frame.module != nullptr && std::ranges::count(shown_, frame.module) == 0) {
        shown_.push_back(frame.module);
      }
    }
    if (walked.place.line != 0) {
      Frame& innermost = stack.frames.front();
      innermost.file = walked.place.file;
      innermost.line = walked.place.line;
      innermost.column = 0;
    }
    if (!main && walked.stop != unwind::Stop::outermost) {
      stack.ends_early = unwind::explain(walked.stop);
    }
    if (frames.empty()) stack.ends_early = "the thread is in the kernel, and would not stop";
    return stack;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    std::string bare;
    for (const LoadedModule* loaded : shown_) {
      if (loaded->problem) {
        notes.push_back(concatenate(*loaded->problem));
        continue;
      }
      const object::Module& module = loaded->symbolizer->module();
      if (module.rejected) notes.push_back(concatenate(*module.rejected));
      if (const auto damage = loaded->symbolizer->damage()) notes.push_back(concatenate(*damage));
      if (const auto file = loaded->symbolizer->missing_file()) notes.push_back(concatenate(*file));
      if (!module.has_dwarf() && !loaded->code.source.empty()) {
        bare += concatenate(bare.empty() ? "" : ", ", Printable{loaded->code.name});
      }
    }
    if (!bare.empty()) {
      notes.push_back("no debug information in " + bare +
                      "; for lines, compile with -g or install the debug package");
    }
    return notes;
  }

 private:
  // The outermost, as symbols::up_to_main finds it. But the C library's frames beyond it are not
  // named first, as that would mean inflating its debug information.
  std::optional<std::size_t> find_main(std::span<const WalkedFrame> frames) {
    std::optional<std::size_t> main;
    for (std::size_t index = 0; index < frames.size(); ++index) {
      if (main && frames[index].module != frames[*main].module) continue;
      if (calls_of(frames[index]).back().function == "main") main = index;
    }
    return main;
  }

  std::span<const Frame> calls_of(const WalkedFrame& walked) {
    const CodeAddress address = walked.address;
    const auto [entry, is_new] = calls_.try_emplace({address.value(), address.is_return_address()});
    if (!is_new) return entry->second;

    Vector<Frame> calls(arena_);
    const LoadedModule* loaded = walked.module;
    Frame bare{.address = address.value(), .file_address = address.value()};
    if (loaded != nullptr) {
      bare.file_address -= loaded->bias;
      bare.module = loaded->code.name;
    }
    // The kernel made this frame, and no call did. The name is gdb's.
    if (walked.is_signal_frame) bare.function = bare.signature = "<signal handler called>";
    if (loaded == nullptr || loaded->symbolizer == nullptr || walked.is_signal_frame) {
      calls.push_back(bare);
    } else {
      loaded->symbolizer->append_frames(address, loaded->bias, calls, dwarf::RowChoice::statement);
    }
    if (arena_.exhausted()) throw Failure(out_of_memory);
    return entry->second = calls.span();
  }

  Arena arena_;
  std::map<std::pair<std::uint64_t, bool>, std::span<const Frame>> calls_;
  std::vector<const LoadedModule*> shown_;
};

}  // namespace

WalkedStack walk_stack(const unwind::Machine& machine, const unwind::Frame& innermost,
                       Modules& modules, Memory& memory) {
  StoppedSpace space(modules, memory);
  unwind::Walk walk(machine, space, innermost);
  WalkedStack stack{.machine = &machine, .innermost = innermost};
  do {
    if (stack.frames.size() == most_frames) {
      stack.stop = unwind::Stop::too_deep;
      break;
    }
    const CodeAddress address = walk.frame().address;
    const auto stack_pointer = walk.frame().registers.get(machine.stack_pointer);
    stack.frames.push_back({.address = address,
                            .module = space.site_at(address.for_lookup()).module,
                            .is_signal_frame = walk.is_signal_frame(),
                            .stack_pointer = stack_pointer.value_or(0)});
  } while (walk.step());
  if (stack.stop != unwind::Stop::too_deep) stack.stop = walk.stop();
  stack.outermost_stack_pointer = walk.frame().registers.get(machine.stack_pointer).value_or(0);
  return stack;
}

void revisit_stack(const WalkedStack& stack, Modules& modules, Memory& memory,
                   const std::function<bool(unwind::Walk&)>& visit) {
  StoppedSpace space(modules, memory);
  unwind::Walk walk(*stack.machine, space, stack.innermost);
  while (visit(walk) && walk.step()) {
  }
}

symbols::Scene scene_of(const WalkedStack& stack, pid_t process, const Modules& modules) {
  const Mapping* mapping = modules.mapping_at(stack.outermost_stack_pointer);
  return {.process = process,
          .pc = stack.frames.front().address.value(),
          .stack_pointer = stack.frames.front().stack_pointer,
          .stack = mapping != nullptr && mapping->writable ? mapping->addresses : AddressRange{},
          .depth = stack.frames.size()};
}

Stacks resolve_stacks(const std::vector<WalkedStack>& walked) {
  Resolver resolver;
  Stacks stacks;
  for (const WalkedStack& stack : walked) stacks.threads.push_back(resolver.resolve(stack));
  stacks.notes = resolver.notes();
  return stacks;
}

}  // namespace cairn::process
