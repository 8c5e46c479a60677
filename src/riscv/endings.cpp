#include "riscv/endings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/failure.hpp"
#include "riscv/core.hpp"
#include "riscv/floats.hpp"

namespace cairn::riscv {
namespace {

// What Venus's calls are in RARS's numbers.
struct VenusCall {
  std::uint64_t venus;
  std::uint64_t rars;
};

constexpr VenusCall venus_calls[] = {{1, 1},   {4, 4},   {9, 9},   {10, 10}, {11, 11}, {13, 1024},
                                     {14, 63}, {15, 64}, {16, 57}, {17, 93}, {34, 34}};

class Explainer {
 public:
  Explainer(const Machine& machine, const Ending& ending)
      : machine_(machine),
        core_(machine.core()),
        image_(machine.image()),
        fault_(ending.fault),
        instruction_(decode(core_.memory.from(ending.address, Access::inspect), image_.xlen)),
        is_assembly_(image_.platform != Platform::linux_elf),
        site_(ending.address) {}

  Explanation explain() const {
    switch (fault_.kind) {
      case FaultKind::fetch_misaligned:
      case FaultKind::fetch_access: return wild_jump();
      case FaultKind::illegal_instruction: return illegal_instruction();
      case FaultKind::breakpoint:
        return {"the program reached `ebreak`, as a trap or failed check does"};
      case FaultKind::load_misaligned:
      case FaultKind::store_misaligned: return misaligned();
      case FaultKind::load_access:
      case FaultKind::store_access: return out_of_bounds();
      case FaultKind::unknown_call: return unknown_call();
      case FaultKind::failed_call: break;
    }
    return {fault_.message};
  }

 private:
  std::string address() const { return concatenate("0x", Hex{fault_.address, 8}); }
  std::string_view base() const { return register_name(instruction_.rs1); }

  std::string access() const {
    const bool is_read =
        fault_.kind == FaultKind::load_access || fault_.kind == FaultKind::load_misaligned;
    return concatenate('`', definition(instruction_.op).name, is_read ? "` reads " : "` writes ",
                       address());
  }

  // The label of the data that holds the address.
  const Symbol* data_label(std::uint64_t at) const {
    const auto after = std::ranges::upper_bound(image_.symbols, at, {}, &Symbol::address);
    const bool is_data = std::ranges::any_of(image_.segments, [&](const Segment& segment) {
      return !segment.executable && segment.addresses.begin <= at && at <= segment.addresses.end;
    });
    return is_data && after != image_.symbols.begin() && !after[-1].is_code ? &after[-1] : nullptr;
  }

  Explanation wild_jump() const {
    const bool is_return =
        instruction_.op == Op::jalr && instruction_.rd == reg::zero && instruction_.rs1 == reg::ra;
    const bool is_jump = definition(instruction_.op).kind == Kind::jump ||
                         definition(instruction_.op).kind == Kind::branch ||
                         instruction_.op == Op::uret;
    Explanation result{concatenate(is_return ? "the return goes to "
                                   : is_jump ? "the jump goes to "
                                             : "execution goes on to ",
                                   address(),
                                   fault_.kind == FaultKind::fetch_misaligned
                                       ? ", which is misaligned and holds no code"
                                       : ", which holds no code")};
    if (const Symbol* label = data_label(fault_.address)) {
      result.advice = concatenate("that is data, at `", label->name, "`; code goes after `.text`");
    } else if (is_return && core_.depth() == 0 && is_assembly_) {
      result.advice = "nothing called this code; end the program with `li a7, 10` and `ecall`";
    } else if (is_return) {
      result.advice = "ra no longer holds the return address";
    } else if (instruction_.op == Op::jalr) {
      result.advice = concatenate(base(), " must hold a label's address, as `la` gives it");
    }
    return result;
  }

  Explanation illegal_instruction() const {
    if (!fault_.message.empty()) return {fault_.message};
    if (instruction_.op != Op::illegal) {
      return {concatenate('`', definition(instruction_.op).name, "` has no valid rounding mode"),
              concatenate("frm holds ", core_.rounding, ", and the modes are 0 to 4")};
    }
    std::uint32_t word = 0;
    machine_.peek(site_, {reinterpret_cast<std::uint8_t*>(&word), instruction_.size});
    return {concatenate("0x", Hex{word, 2U * instruction_.size}, " is no instruction of RV",
                        static_cast<int>(image_.xlen), "IMAFDC")};
  }

  Explanation misaligned() const {
    const unsigned size =
        std::min<unsigned>(definition(instruction_.op).access_size, is_assembly_ ? 4 : 8);
    Explanation result{concatenate(access(), ", which is misaligned: not a multiple of ", size)};
    const Symbol* label = data_label(fault_.address);
    if (label != nullptr && label->address % size != 0) {
      result.advice =
          concatenate('`', label->name, "` follows a string or other bytes; put `.align ", size / 2,
                      "` before it");
    } else if (instruction_.rs1 == reg::sp && core_.registers[reg::sp] % size != 0) {
      result.advice = concatenate("move sp only by multiples of ", size);
    } else if (label != nullptr || core_.memory.stack_addresses().contains(fault_.address)) {
      result.advice = concatenate("addresses count bytes, so multiply an index by ", size);
    } else {
      result.advice = not_an_address();
    }
    return result;
  }

  std::string not_an_address() const {
    constexpr std::int64_t small = 0x10000;
    const auto value = static_cast<std::int64_t>(core_.registers[instruction_.rs1]);
    if (definition(instruction_.op).access_size == 0)
      return "an argument of the call is no address";
    if (instruction_.rs1 == reg::zero || value <= -small || value >= small) return {};
    if (!image_.is_hand_written(site_)) return "that is a null pointer, or a member of one";
    return concatenate(
        base(), " holds ", value,
        ", which is no address; `la` gives a label's address, and `lw` its contents");
  }

  Explanation out_of_bounds() const {
    const AddressRange stack = core_.memory.stack_addresses();
    if (is_stack_overflow(machine_, fault_)) {
      return {concatenate("stack overflow: ", access(), ", below the stack's ", stack.size() >> 20,
                          " MiB")};
    }
    if (is_assembly_ && image_.layout->text.contains(fault_.address)) {
      return {concatenate(access(), ", which is in the program's code"), "data goes after `.data`"};
    }
    if (!core_.memory.from(fault_.address, Access::read).empty()) {
      return {concatenate(access(), ", which is read-only")};
    }
    Explanation result{concatenate(access(), ", where there is no memory"), not_an_address()};
    constexpr std::uint64_t near = 1 << 16;
    if (fault_.address - stack.end < near) {
      result.advice = "that is above the top of the stack: more was popped than pushed";
    } else if (is_assembly_ && fault_.address - image_.layout->data.end < near) {
      result.advice = "that is just past the end of the data and heap; does a loop miss its end?";
    }
    return result;
  }

  Explanation unknown_call() const {
    Explanation result{fault_.message, "a7 says which call `ecall` makes"};
    const std::uint64_t first = core_.registers[reg::a0];
    const VenusCall* call = std::ranges::find(venus_calls, first, &VenusCall::venus);
    if (core_.registers[reg::a7] == 0 && call != std::end(venus_calls)) {
      result.advice =
          concatenate("a0 holds ", first, ", as Venus would want; here the number goes ",
                      "in a7 (`li a7, ", call->rars, "`), and the arguments from a0");
    }
    return result;
  }

  const Machine& machine_;
  const Core& core_;
  const Image& image_;
  const Fault& fault_;
  Instruction instruction_;
  bool is_assembly_;
  std::uint64_t site_;
};

std::string real_text(std::uint64_t contents) {
  std::array<char, 32> digits;
  const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(contents));
  const std::to_chars_result end =
      contents >= floats::box
          ? std::to_chars(digits.begin(), digits.end(), single)
          : std::to_chars(digits.begin(), digits.end(), std::bit_cast<double>(contents));
  return {digits.begin(), end.ptr};
}

}  // namespace

std::string describe_registers(const Machine& machine) {
  const bool is_narrow = machine.image().xlen == Xlen::rv32;
  std::string text = machine.core().ends_mid_line ? "\n" : "";
  for (unsigned number = 0; number < 2 * reg::first_float; ++number) {
    const std::uint64_t value = machine.peek(number);
    std::string name(register_name(number));
    name.resize(4, ' ');
    if (number < reg::first_float) {
      text += concatenate(name, " = ", static_cast<std::int64_t>(value), " (0x",
                          is_narrow ? Hex{value & UINT32_MAX, 8} : Hex{value, 16}, ")\n");
    } else if (value != 0) {
      text += concatenate(name, " = ", real_text(value), " (0x", Hex{value, 16}, ")\n");
    }
  }
  return text;
}

Explanation explain(const Machine& machine, const Ending& ending) {
  switch (ending.stop) {
    case Stop::fault: return Explainer(machine, ending).explain();
    case Stop::step_limit:
      return {concatenate("stopped at the step limit, after ", machine.instructions(),
                          " instructions")};
    case Stop::interrupt:
      return {concatenate("interrupted after ", machine.instructions(), " instructions")};
    default: return {};
  }
}

}  // namespace cairn::riscv
