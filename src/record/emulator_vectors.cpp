// The SSE instructions that compilers use for floats, doubles and copies of 16 bytes.
#include <emmintrin.h>

#include <bit>
#include <cstring>

#include "record/execution.hpp"

namespace cairn::record {
namespace {

using Kind = x86::Operand::Kind;
using Vector = std::array<std::uint8_t, 16>;

// When any of these bits of MXCSR is clear, arithmetic may trap.
constexpr unsigned exception_masks = 0x1f80;

void* place_of(Execution& now, std::size_t index) {
  const auto number = static_cast<std::size_t>(now.operand(index).base) -
                      static_cast<std::size_t>(x86::Register::xmm0);
  return &now.floating->xmm_space[4 * number];
}

bool is_in_vector(const Execution& now, std::size_t index) {
  return is_vector(now.operand(index).base);
}

// All of an xmm register; anything else is filled out with zeros.
Vector get(Execution& now, std::size_t index) {
  Vector value{};
  if (now.operand(index).kind == Kind::memory) {
    now.failed =
        now.failed || !now.bus.load(now.address(index), std::span(value).first(now.size(index)));
  } else if (is_in_vector(now, index)) {
    std::memcpy(value.data(), place_of(now, index), value.size());
  } else {
    const std::uint64_t general = now.get(index);
    std::memcpy(value.data(), &general, sizeof general);
  }
  return value;
}

void set(Execution& now, const Vector& value) {
  if (now.failed) return;
  if (now.operand(0).kind == Kind::memory) {
    now.failed = !now.bus.store(now.address(0), std::span(value).first(now.size(0)));
  } else if (is_in_vector(now, 0)) {
    std::memcpy(place_of(now, 0), value.data(), value.size());
  } else {
    now.set(load<std::uint64_t>(value.data()));
  }
}

void require_alignment(Execution& now) {
  for (std::size_t index = 0; index < 2; ++index) {
    const bool is_whole = now.operand(index).kind == Kind::memory && now.size(index) == 16;
    now.failed = now.failed || (is_whole && now.address(index) % 16 != 0);
  }
}

// Between registers, movss and movsd keep the rest of their destination. Other moves clear it.
template <std::size_t size, bool keeps_rest = false>
void move(Execution& now) {
  Vector value =
      keeps_rest && is_in_vector(now, 0) && is_in_vector(now, 1) ? get(now, 0) : Vector();
  std::memcpy(value.data(), get(now, 1).data(), size);
  set(now, value);
}

void move_aligned(Execution& now) {
  require_alignment(now);
  move<16>(now);
}

// `code` works on the vectors %[left] and %[right]. %[number] is the low half of the second
// operand, and %[result] is for a first one that is a general register.
#define CAIRN_ON_HOST(code)                                                         \
  [](__m128i& left, __m128i right, std::uint64_t number, std::uint64_t& result,     \
     std::uint64_t& flags) {                                                        \
    asm volatile(CAIRN_WITH_FLAGS(code)                                             \
                 : [left] "+&x"(left), [result] "+&r"(result), [flags] "+&r"(flags) \
                 : [right] "x"(right), [number] "r"(number)                         \
                 : "cc");                                                           \
  }

// It runs under the thread's MXCSR, which gives the rounding and gathers the exceptions.
template <typename Operation>
void compute(Execution& now) {
  require_alignment(now);
  auto left = std::bit_cast<__m128i>(get(now, 0));
  const Vector right = get(now, 1);
  now.failed = now.failed || (now.floating->mxcsr & exception_masks) != exception_masks;
  if (now.failed) return;
  std::uint64_t result = 0;
  std::uint64_t flags = now.arithmetic_flags();
  const unsigned ours = _mm_getcsr();
  _mm_setcsr(now.floating->mxcsr);
  Operation()(left, std::bit_cast<__m128i>(right), load<std::uint64_t>(right.data()), result,
              flags);
  now.floating->mxcsr = _mm_getcsr();
  _mm_setcsr(ours);
  now.set_arithmetic_flags(flags);
  if (is_in_vector(now, 0)) return set(now, std::bit_cast<Vector>(left));
  now.set(result);
}

template <typename Operation>
constexpr Routine computing(Operation /*operation*/) {
  return compute<Operation>;
}

// For one whose general operand, the one at `index`, has 32 or 64 bits.
template <std::size_t index, typename Narrow, typename Wide>
constexpr Routine converting(Narrow /*narrow*/, Wide /*wide*/) {
  return [](Execution& now) { (now.size(index) == 4 ? compute<Narrow> : compute<Wide>)(now); };
}

#define CAIRN_PLAIN(name) {name, computing(CAIRN_ON_HOST(name " %[right], %[left]"))}
#define CAIRN_FROM_INTEGER(name)                                   \
  {name, converting<1>(CAIRN_ON_HOST(name " %k[number], %[left]"), \
                       CAIRN_ON_HOST(name " %[number], %[left]"))}
#define CAIRN_TO_INTEGER(name)                                      \
  {name, converting<0>(CAIRN_ON_HOST(name " %[right], %k[result]"), \
                       CAIRN_ON_HOST(name " %[right], %[result]"))}

constexpr auto mnemonics = std::to_array<Mnemonic>({
    // clang-format off
    {"movss", move<4, true>}, {"movsd", move<8, true>}, {"movd", move<4>}, {"movq", move<8>},
    {"movups", move<16>}, {"movupd", move<16>}, {"movdqu", move<16>},
    {"movaps", move_aligned}, {"movapd", move_aligned}, {"movdqa", move_aligned},
    CAIRN_PLAIN("pxor"), CAIRN_PLAIN("xorps"), CAIRN_PLAIN("xorpd"),
    CAIRN_PLAIN("addss"), CAIRN_PLAIN("subss"), CAIRN_PLAIN("mulss"), CAIRN_PLAIN("divss"),
    CAIRN_PLAIN("addsd"), CAIRN_PLAIN("subsd"), CAIRN_PLAIN("mulsd"), CAIRN_PLAIN("divsd"),
    CAIRN_PLAIN("comiss"), CAIRN_PLAIN("ucomiss"), CAIRN_PLAIN("comisd"), CAIRN_PLAIN("ucomisd"),
    CAIRN_PLAIN("cvtss2sd"), CAIRN_PLAIN("cvtsd2ss"),
    CAIRN_FROM_INTEGER("cvtsi2ss"), CAIRN_FROM_INTEGER("cvtsi2sd"),
    CAIRN_TO_INTEGER("cvttss2si"), CAIRN_TO_INTEGER("cvttsd2si"),
    // clang-format on
});

}  // namespace

std::span<const Mnemonic> vector_mnemonics() { return mnemonics; }

}  // namespace cairn::record
