// What a new program finds in its registers and on its stack.
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"
#include "riscv/core.hpp"

namespace cairn::riscv {
namespace {

// Fills the stack downwards.
class StackWriter {
 public:
  StackWriter(Core& core, std::uint64_t end) : top(end), core_(&core) {}

  std::uint64_t push(const void* bytes, std::size_t size) {
    const AddressRange stack = core_->memory.stack_addresses();
    if (top - stack.begin < size) throw Failure("the program's arguments do not fit on its stack");
    top -= size;
    std::memcpy(core_->memory.from(top, Access::write).data(), bytes, size);
    return top;
  }

  std::vector<std::uint64_t> push_strings(const std::vector<std::string>& strings) {
    std::vector<std::uint64_t> addresses;
    for (const std::string& text : strings)
      addresses.push_back(push(text.c_str(), text.size() + 1));
    return addresses;
  }

  // The first word ends up lowest, at a multiple of `alignment`.
  void push_words(const std::vector<std::uint64_t>& words, std::size_t size,
                  std::size_t alignment) {
    top = (top - words.size() * size) / alignment * alignment + words.size() * size;
    for (std::size_t index = words.size(); index-- > 0;) push(&words[index], size);
  }

  std::uint64_t top;

 private:
  Core* core_;
};

// argc, the pointers, and a null one.
std::vector<std::uint64_t> argument_words(std::vector<std::uint64_t> pointers) {
  pointers.insert(pointers.begin(), pointers.size());
  pointers.push_back(0);
  return pointers;
}

std::vector<std::string> with_name(const Core& core) {
  std::vector<std::string> words = core.options.arguments;
  words.insert(words.begin(), core.image.path);
  return words;
}

std::size_t word_size(const Core& core) { return static_cast<std::size_t>(core.image.xlen) / 8; }

void start_assembly(Core& core) {
  const Layout& layout = *core.image.layout;
  const bool is_gnu = core.image.platform == Platform::gnu;
  core.registers[reg::gp] = layout.global_pointer;
  core.registers[reg::sp] = layout.stack_pointer;
  if (is_gnu) core.registers[reg::ra] = after_main;
  if (!is_gnu && core.options.arguments.empty()) return;

  StackWriter stack(core, layout.stack_base + 1);
  const std::vector<std::uint64_t> words =
      argument_words(stack.push_strings(is_gnu ? with_name(core) : core.options.arguments));
  const std::size_t size = is_gnu ? word_size(core) : 4;
  stack.top = std::min<std::uint64_t>(stack.top, layout.stack_pointer + 4);
  stack.push_words(words, size, is_gnu ? 16 : 4);
  core.registers[reg::sp] = stack.top;
  core.registers[reg::a0] = words.front();
  core.registers[reg::a1] = stack.top + size;
}

// The environment is empty, so that a submission learns nothing from its grader's.
void start_executable(Core& core) {
  const Image& image = core.image;
  StackWriter stack(core, core.memory.stack_addresses().end - 16);
  constexpr std::string_view not_random = "runs stay alike.";
  const std::uint64_t seed = stack.push(not_random.data(), not_random.size());
  std::vector<std::uint64_t> words = argument_words(stack.push_strings(with_name(core)));
  std::uint64_t extensions = 0;
  for (const char letter : std::string_view("imafdc")) extensions |= 1U << (letter - 'a');
  // clang-format off
  words.insert(words.end(), {0,
      AT_PHDR, image.program_headers, AT_PHENT, image.program_header_size,
      AT_PHNUM, image.program_header_count, AT_PAGESZ, GuestMemory::page_size,
      AT_ENTRY, image.entry, AT_HWCAP, extensions, AT_CLKTCK, 100, AT_SECURE, 0,
      AT_RANDOM, seed, AT_EXECFN, words[1], AT_NULL, 0});
  // clang-format on
  stack.push_words(words, word_size(core), 16);
  core.registers[reg::sp] = stack.top;
}

}  // namespace

void prepare_start(Core& core) {
  core.pc = core.image.entry;
  core.calls.resize(64);
  core.call = core.calls.data();
  core.last_call = &core.calls.back();
  core.call->entry = static_cast<std::uint32_t>(core.pc);
  if (core.image.platform == Platform::linux_elf) {
    start_executable(core);
  } else {
    start_assembly(core);
  }
}

}  // namespace cairn::riscv
