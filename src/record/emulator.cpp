#include "record/emulator.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "record/execution.hpp"

namespace cairn::record {
namespace {

using Kind = x86::Operand::Kind;
using Register = x86::Register;

// `code` works on %[left] and %[right], the latter in rcx for the shifts.
#define CAIRN_ON_HOST(code)                          \
  [](auto& left, auto right, std::uint64_t& flags) { \
    asm(CAIRN_WITH_FLAGS(code)                       \
        : [left] "+&q"(left), [flags] "+&r"(flags)   \
        : [right] "c"(right)                         \
        : "cc");                                     \
  }

// The same for an instruction that works on rdx and rax as one number.
#define CAIRN_WIDE_ON_HOST(name)                                \
  [](auto& high, auto& low, auto right, std::uint64_t& flags) { \
    asm(CAIRN_WITH_FLAGS(name " %[right]")                      \
        : "+&d"(high), "+&a"(low), [flags] "+&r"(flags)         \
        : [right] "c"(right)                                    \
        : "cc");                                                \
  }

template <typename T, typename Operation>
std::uint64_t compute_as(Execution& now, std::uint64_t left, std::uint64_t right) {
  auto value = static_cast<T>(left);
  std::uint64_t flags = now.arithmetic_flags();
  Operation()(value, static_cast<T>(right), flags);
  now.set_arithmetic_flags(flags);
  return value;
}

template <typename Operation>
void compute(Execution& now) {
  const std::uint64_t left = now.get(0);
  const std::uint64_t right = now.get(1);
  const auto at_width =
      std::array{compute_as<std::uint8_t, Operation>, compute_as<std::uint16_t, Operation>,
                 compute_as<std::uint32_t, Operation>,
                 compute_as<std::uint64_t, Operation>}[std::countr_zero(now.size(0))];
  const std::uint64_t result = at_width(now, left, right);
  if (now.operand(0).is_written) now.set(result);
}

template <typename Operation>
constexpr Routine computing(Operation /*operation*/) {
  return compute<Operation>;
}

template <typename T, typename Operation>
void compute_wide_as(Execution& now, std::uint64_t right) {
  auto high = static_cast<T>(now.cpu[Register::rdx]);
  auto low = static_cast<T>(now.cpu[Register::rax]);
  std::uint64_t flags = now.arithmetic_flags();
  Operation()(high, low, static_cast<T>(right), flags);
  now.set_arithmetic_flags(flags);
  now.cpu[Register::rdx] = high;
  now.cpu[Register::rax] = low;
}

template <typename Operation>
void compute_wide(Execution& now, std::uint64_t right, Operation /*operation*/) {
  now.failed = now.failed || now.size(0) < 4;
  if (now.failed) return;
  (now.size(0) == 4 ? compute_wide_as<std::uint32_t, Operation>
                    : compute_wide_as<std::uint64_t, Operation>)(now, right);
}

// Each goes ahead only where it plainly cannot fault, which here would be our own end.
void divide(Execution& now) {
  const std::uint64_t divisor = now.get(0);
  now.failed = now.failed || (now.cpu[Register::rdx] & Execution::mask(now.size(0))) >= divisor;
  compute_wide(now, divisor, CAIRN_WIDE_ON_HOST("div"));
}

void divide_signed(Execution& now) {
  const std::uint64_t divisor = now.get(0);
  const std::uint64_t all = Execution::mask(now.size(0));
  const bool is_negative = (now.cpu[Register::rax] & all) > all / 2;
  now.failed = now.failed || divisor == 0 || divisor == all ||
               (now.cpu[Register::rdx] & all) != (is_negative ? all : 0);
  compute_wide(now, divisor, CAIRN_WIDE_ON_HOST("idiv"));
}

void multiply(Execution& now) {
  constexpr auto operation = CAIRN_ON_HOST("imul %[right], %[left]");
  if (now.operand(1).kind == Kind::none)
    return compute_wide(now, now.get(0), CAIRN_WIDE_ON_HOST("imul"));
  now.failed = now.size(0) < 4;
  const std::uint64_t left = now.get(now.operand(2).kind == Kind::none ? 0 : 2);
  const std::uint64_t right = now.get(1);
  now.set(now.size(0) == 4 ? compute_as<std::uint32_t, decltype(operation)>(now, left, right)
                           : compute_as<std::uint64_t, decltype(operation)>(now, left, right));
}

std::uint64_t sign_extended(std::uint64_t value, unsigned bytes) {
  const unsigned unused = 64 - 8 * bytes;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << unused) >> unused);
}

void move(Execution& now) { now.set(now.get(1)); }
void extend_sign(Execution& now) { now.set(sign_extended(now.get(1), now.size(1))); }
void do_nothing(Execution& /*now*/) {}

template <unsigned bytes>
void spread_sign(Execution& now) {
  const bool is_negative = sign_extended(now.cpu[Register::rax], bytes) >> 63 != 0;
  now.cpu[Register::rdx] = is_negative ? Execution::mask(bytes) : 0;
}

void call(Execution& now) {
  now.go_to(now.get(0));
  now.push(now.instruction.end());
}

void return_to_caller(Execution& now) {
  now.failed = now.operand(0).kind == Kind::immediate;
  now.go_to(now.pop());
}

void pop(Execution& now) {
  now.failed = now.operand(0).kind != Kind::in_register;
  now.set(now.pop());
}

void leave(Execution& now) {
  now.cpu[Register::rsp] = now.cpu[Register::rbp];
  now.cpu[Register::rbp] = now.pop();
}

void branch(Execution& now) {
  if (now.holds()) now.go_to(now.get(0));
}

// It reads its source, and clears the top of a 32-bit destination, whatever the condition.
void move_if(Execution& now) {
  const std::uint64_t source = now.get(1);
  now.set(now.holds() ? source : now.get(0));
}

constexpr auto plain = std::to_array<Mnemonic>({
    {"mov", move},
    {"movabs", move},
    {"movzx", move},
    {"movsx", extend_sign},
    {"movsxd", extend_sign},
    {"lea", [](Execution& now) { now.set(now.address(1)); }},
    {"push", [](Execution& now) { now.push(now.get(0)); }},
    {"pop", pop},
    {"leave", leave},
    {"call", call},
    {"ret", return_to_caller},
    {"jmp", [](Execution& now) { now.go_to(now.get(0)); }},
    {"nop", do_nothing},
    {"endbr64", do_nothing},
    {"cdqe",
     [](Execution& now) { now.cpu[Register::rax] = sign_extended(now.cpu[Register::rax], 4); }},
    {"cdq", spread_sign<4>},
    {"cqo", spread_sign<8>},
    {"imul", multiply},
    {"mul", [](Execution& now) { compute_wide(now, now.get(0), CAIRN_WIDE_ON_HOST("mul")); }},
    {"div", divide},
    {"idiv", divide_signed},
    {"add", computing(CAIRN_ON_HOST("add %[right], %[left]"))},
    {"adc", computing(CAIRN_ON_HOST("adc %[right], %[left]"))},
    {"sub", computing(CAIRN_ON_HOST("sub %[right], %[left]"))},
    {"sbb", computing(CAIRN_ON_HOST("sbb %[right], %[left]"))},
    {"cmp", computing(CAIRN_ON_HOST("cmp %[right], %[left]"))},
    {"and", computing(CAIRN_ON_HOST("and %[right], %[left]"))},
    {"or", computing(CAIRN_ON_HOST("or %[right], %[left]"))},
    {"xor", computing(CAIRN_ON_HOST("xor %[right], %[left]"))},
    {"test", computing(CAIRN_ON_HOST("test %[right], %[left]"))},
    {"inc", computing(CAIRN_ON_HOST("inc %[left]"))},
    {"dec", computing(CAIRN_ON_HOST("dec %[left]"))},
    {"neg", computing(CAIRN_ON_HOST("neg %[left]"))},
    {"not", computing(CAIRN_ON_HOST("not %[left]"))},
    {"shl", computing(CAIRN_ON_HOST("shl %%cl, %[left]"))},
    {"shr", computing(CAIRN_ON_HOST("shr %%cl, %[left]"))},
    {"sar", computing(CAIRN_ON_HOST("sar %%cl, %[left]"))},
});

constexpr auto conditional = std::to_array<Mnemonic>({
    {"j", branch},
    {"cmov", move_if},
    {"set", [](Execution& now) { now.set(now.holds() ? 1 : 0); }},
});

// Each has two spellings.
constexpr auto conditions = std::to_array<std::array<std::string_view, 2>>({
    // clang-format off
    {"o", "o"}, {"no", "no"}, {"b", "c"},  {"ae", "nb"}, {"e", "z"}, {"ne", "nz"}, {"be", "na"},
    {"a", "nbe"}, {"s", "s"}, {"ns", "ns"}, {"p", "pe"}, {"np", "po"}, {"l", "nge"}, {"ge", "nl"},
    {"le", "ng"}, {"g", "nle"},
    // clang-format on
});

// Rules out segment and control registers, far transfers, and pushes of 16 bits.
bool has_plain_operands(const x86::Instruction& instruction) {
  constexpr auto first_evex_register = static_cast<Register>(32);
  if (instruction.address_size != 8) return false;
  if (instruction.stack_bytes != 0 && instruction.stack_bytes != 8) return false;
  return std::ranges::all_of(instruction.operands, [&](const x86::Operand& operand) {
    if (operand.kind == Kind::in_register) return operand.base < first_evex_register;
    if (operand.kind != Kind::memory) return true;
    if (!operand.is_read && !operand.is_written) return operand.segment == x86::Segment::flat;
    return operand.size <= 16 && std::has_single_bit(operand.size);
  });
}

}  // namespace

Emulation::Emulation(const x86::Instruction& instruction, std::string_view text) {
  if (!has_plain_operands(instruction)) return;
  // A prefix such as `lock` comes first, and matches no row.
  const std::string_view mnemonic = text.substr(0, text.find(' '));
  uses_vectors_ = std::ranges::any_of(
      instruction.operands, [](const x86::Operand& operand) { return is_vector(operand.base); });
  if (!uses_vectors_ && std::ranges::count(instruction.operands, 16, &x86::Operand::size) != 0)
    return;
  const std::span<const Mnemonic> table = uses_vectors_ ? vector_mnemonics() : plain;
  if (const auto row = std::ranges::find(table, mnemonic, &Mnemonic::name); row != table.end()) {
    routine_ = row->routine;
    return;
  }
  for (const Mnemonic& row : conditional) {
    if (!mnemonic.starts_with(row.name)) continue;
    for (std::size_t number = 0; number < conditions.size(); ++number) {
      if (std::ranges::count(conditions[number], mnemonic.substr(row.name.size())) == 0) continue;
      routine_ = row.routine;
      condition_ = static_cast<std::uint8_t>(number);
    }
  }
}

bool Emulation::run(const x86::Instruction& instruction, ThreadRegisters& registers,
                    Bus& bus) const {
  if (routine_ == nullptr) return false;
  Cpu& cpu = registers.cpu;
  Execution now{.instruction = instruction, .bus = bus, .cpu = cpu, .condition = condition_};
  if (uses_vectors_ && (now.floating = registers.change_floating()) == nullptr) return false;
  now.cpu.pc = instruction.end();
  routine_(now);
  if (!now.failed) cpu = now.cpu;
  return !now.failed;
}

}  // namespace cairn::record
