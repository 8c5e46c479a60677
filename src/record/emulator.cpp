#include "record/emulator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace cairn::record {

using Kind = x86::Operand::Kind;
using Register = x86::Register;

// One instruction, on a copy of the registers. It stores at most once, and only if all went well.
struct Execution {
  const x86::Instruction& instruction;
  Bus& bus;
  Cpu cpu;
  std::uint8_t condition = 0;
  bool failed = false;

  const x86::Operand& operand(std::size_t index) const { return instruction.operands[index]; }
  unsigned size(std::size_t index) const { return operand(index).size; }
  std::uint64_t address(std::size_t index) const {
    return address_of(instruction, operand(index), cpu).value_or(0);
  }

  std::uint64_t load(std::uint64_t from, unsigned bytes) {
    std::uint64_t value = 0;
    failed = failed || !bus.load(from, {reinterpret_cast<std::uint8_t*>(&value), bytes});
    return value;
  }

  void store(std::uint64_t to, unsigned bytes, std::uint64_t value) {
    failed = failed || !bus.store(to, bytes_of(value).first(bytes));
  }

  static std::uint64_t mask(unsigned bytes) { return UINT64_MAX >> (64 - 8 * bytes); }

  std::uint64_t get(std::size_t index) {
    const x86::Operand& from = operand(index);
    if (from.kind == Kind::memory) return load(address(index), from.size);
    if (from.kind != Kind::in_register) return from.value;
    return cpu[from.base] >> (from.is_high_byte ? 8 : 0) & mask(from.size);
  }

  // Writing 32 bits of a register clears the rest, and writing fewer keeps it.
  void set(std::uint64_t value) {
    const x86::Operand& to = operand(0);
    if (to.kind == Kind::memory) return store(address(0), to.size, value);
    const unsigned shift = to.is_high_byte ? 8 : 0;
    const std::uint64_t kept = to.size < 4 ? cpu[to.base] & ~(mask(to.size) << shift) : 0;
    cpu[to.base] = kept | (value & mask(to.size)) << shift;
  }

  void push(std::uint64_t value) { store(cpu[Register::rsp] -= 8, 8, value); }
  std::uint64_t pop() { return load(std::exchange(cpu[Register::rsp], cpu.sp() + 8), 8); }

  // A target that is not canonical faults at the jump itself.
  void go_to(std::uint64_t target) {
    failed = failed || target >> 47 != 0;
    cpu.pc = target;
  }

  // Conditions are numbered as in their encodings: an odd one is the opposite of the one before.
  bool holds() const {
    const auto flag = [&](unsigned bit) { return (cpu.flags >> bit & 1) != 0; };
    const bool carry = flag(0), parity = flag(2), zero = flag(6), sign = flag(7);
    const bool overflow = flag(11), less = sign != overflow;
    const std::array tests = {overflow, carry,  zero, carry || zero,
                              sign,     parity, less, less || zero};
    return tests[condition / 2] != (condition % 2 != 0);
  }
};

namespace {

using Routine = void (*)(Execution&);

constexpr std::uint64_t arithmetic_flags = 0x8d5;

// `code` works on %[left] and %[right], the latter in rcx for the shifts. It steps over our own
// red zone to reach the flags.
#define CAIRN_ON_HOST(code)                                  \
  [](auto& left, auto right, std::uint64_t& flags) {         \
    asm("lea -128(%%rsp), %%rsp; push %[flags]; popfq;" code \
        "; pushfq; pop %[flags]; lea 128(%%rsp), %%rsp"      \
        : [left] "+&q"(left), [flags] "+&r"(flags)           \
        : [right] "c"(right)                                 \
        : "cc");                                             \
  }

template <typename T, typename Operation>
std::uint64_t compute_as(Execution& now, std::uint64_t left, std::uint64_t right) {
  auto value = static_cast<T>(left);
  std::uint64_t flags = now.cpu.flags & arithmetic_flags;
  Operation()(value, static_cast<T>(right), flags);
  now.cpu.flags = (now.cpu.flags & ~arithmetic_flags) | (flags & arithmetic_flags);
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

// The forms with two and three operands. That with one has a result twice as wide.
void multiply(Execution& now) {
  constexpr auto operation = CAIRN_ON_HOST("imul %[right], %[left]");
  now.failed = now.operand(1).kind == Kind::none || now.size(0) < 4;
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

struct Row {
  std::string_view mnemonic;
  Routine routine;
};

constexpr auto plain = std::to_array<Row>({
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

constexpr auto conditional = std::to_array<Row>({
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
  if (instruction.address_size != 8) return false;
  if (instruction.stack_bytes != 0 && instruction.stack_bytes != 8) return false;
  return std::ranges::all_of(instruction.operands, [&](const x86::Operand& operand) {
    if (operand.kind == Kind::in_register) return is_general(operand.base);
    if (operand.kind != Kind::memory) return true;
    if (!operand.is_read && !operand.is_written) return operand.segment == x86::Segment::flat;
    return operand.size <= 8 && std::has_single_bit(operand.size);
  });
}

}  // namespace

Emulation::Emulation(const x86::Instruction& instruction, std::string_view text) {
  if (!has_plain_operands(instruction)) return;
  // A prefix such as `lock` comes first, and matches no row.
  const std::string_view mnemonic = text.substr(0, text.find(' '));
  if (const auto* row = std::ranges::find(plain, mnemonic, &Row::mnemonic); row != plain.end()) {
    routine_ = row->routine;
    return;
  }
  for (const Row& row : conditional) {
    if (!mnemonic.starts_with(row.mnemonic)) continue;
    for (std::uint8_t number = 0; number < conditions.size(); ++number) {
      if (std::ranges::count(conditions[number], mnemonic.substr(row.mnemonic.size())) == 0)
        continue;
      routine_ = row.routine;
      condition_ = number;
    }
  }
}

bool Emulation::run(const x86::Instruction& instruction, Cpu& cpu, Bus& bus) const {
  if (routine_ == nullptr) return false;
  Execution now{.instruction = instruction, .bus = bus, .cpu = cpu, .condition = condition_};
  now.cpu.pc = instruction.end();
  routine_(now);
  if (!now.failed) cpu = now.cpu;
  return !now.failed;
}

}  // namespace cairn::record
