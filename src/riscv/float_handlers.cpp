// The handlers of F and D. The host's own arithmetic is exact for nearly all that programs do:
// when rounding to nearest-even gives a normal number, the only flag at stake is `inexact`, and
// once that is set nothing is left to find out. All else goes to riscv/floats.hpp.
#include "riscv/forms.hpp"

namespace cairn::riscv {
namespace {

using namespace forms;
using floats::IntegerType;
using floats::Unit;

template <typename Real>
struct Precision {
  static constexpr bool is_single = sizeof(Real) == 4;
  static constexpr floats::Format format = is_single ? floats::binary32 : floats::binary64;
  using Bits = std::conditional_t<is_single, std::uint32_t, std::uint64_t>;

  static std::uint64_t from_register(std::uint64_t contents) {
    return is_single ? floats::unbox(contents) : contents;
  }
  static std::uint64_t to_register(std::uint64_t bits) {
    return is_single ? floats::box | bits : bits;
  }
  static Real real(std::uint64_t bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); }

  // The least normal number is left out, for it may have been rounded up from a tiny one.
  static bool is_plain(std::uint64_t bits) {
    return format.smallest_normal() < format.magnitude(bits) &&
           format.magnitude(bits) < format.infinity();
  }
};

unsigned rounding_of(const Slot* slot, const Core& core) {
  return slot->mode == dynamic_rounding ? core.rounding : slot->mode;
}

// `Operation` gives the result register's contents from a Unit and the operands' bits.
template <typename Real, auto Operation>
[[gnu::noinline]] std::uint64_t work_out(const Slot* slot, Core& core) {
  using P = Precision<Real>;
  const Unit unit{P::format, static_cast<floats::Rounding>(rounding_of(slot, core)),
                  core.float_flags};
  return Operation(unit, first(slot, core), second(slot, core), core.registers[slot->operands.rs3]);
}

template <typename Real, auto Operation>
[[gnu::noinline]] void exactly(const Slot* slot, Core& core, std::int64_t budget) {
  if (rounding_of(slot, core) > static_cast<unsigned>(floats::Rounding::nearest_away)) {
    return stop_with(slot, core, budget, FaultKind::illegal_instruction);
  }
  result(slot, core) = work_out<Real, Operation>(slot, core);
  Dispatch::go(slot + 1, core, budget);
}

// `OnHost` gives 0, or anything else that is not plain, when it cannot be trusted.
template <typename Real, auto Operation, auto OnHost>
void quickly(const Slot* slot, Core& core, std::int64_t budget) {
  using P = Precision<Real>;
  if (rounding_of(slot, core) == 0 && (core.float_flags & floats::inexact) != 0) [[likely]] {
    const Real value = OnHost(P::real(P::from_register(first(slot, core))),
                              P::real(P::from_register(second(slot, core))),
                              P::real(P::from_register(core.registers[slot->operands.rs3])));
    const auto bits = std::bit_cast<typename P::Bits>(value);
    if (P::is_plain(bits)) [[likely]] {
      result(slot, core) = P::to_register(bits);
      return Dispatch::go(slot + 1, core, budget);
    }
  }
  exactly<Real, Operation>(slot, core, budget);
}

// For what neither rounds nor, given numbers, raises a flag.
template <auto Operation>
void simply(const Slot* slot, Core& core, std::int64_t budget) {
  result(slot, core) = Operation(first(slot, core), second(slot, core));
  Dispatch::go(slot + 1, core, budget);
}

template <typename Real, auto Operation, auto OnHost>
void compare(const Slot* slot, Core& core, std::int64_t budget) {
  using P = Precision<Real>;
  const Real left = P::real(P::from_register(first(slot, core)));
  const Real right = P::real(P::from_register(second(slot, core)));
  if (__builtin_isunordered(left, right)) return exactly<Real, Operation>(slot, core, budget);
  result(slot, core) = OnHost(left, right);
  Dispatch::go(slot + 1, core, budget);
}

// The operations of one precision.
template <typename Real>
struct Family : Precision<Real> {
  using P = Precision<Real>;
  using Word = std::uint64_t;
  static constexpr Word sign = P::format.sign();
  static Word in(Word contents) { return P::from_register(contents); }
  static Word out(Word bits) { return P::to_register(bits); }

  template <Word Negation>
  static Word sum(const Unit& unit, Word a, Word b, Word /*c*/) {
    return out(unit.add(in(a), in(b) ^ Negation));
  }
  static Word multiply(const Unit& unit, Word a, Word b, Word /*c*/) {
    return out(unit.multiply(in(a), in(b)));
  }
  static Word divide(const Unit& unit, Word a, Word b, Word /*c*/) {
    return out(unit.divide(in(a), in(b)));
  }
  static Word square_root(const Unit& unit, Word a, Word /*b*/, Word /*c*/) {
    return out(unit.square_root(in(a)));
  }
  template <Word OfProduct, Word OfAddend>
  static Word fused(const Unit& unit, Word a, Word b, Word c) {
    return out(unit.multiply_add(in(a) ^ OfProduct, in(b), in(c) ^ OfAddend));
  }
  template <bool Greatest>
  static Word extreme(const Unit& unit, Word a, Word b, Word /*c*/) {
    return out(unit.extreme(in(a), in(b), Greatest));
  }
  static Word equal(const Unit& unit, Word a, Word b, Word /*c*/) {
    return unit.equal(in(a), in(b));
  }
  template <bool OrEqual>
  static Word less(const Unit& unit, Word a, Word b, Word /*c*/) {
    return unit.less(in(a), in(b), OrEqual);
  }
  static Word classify(const Unit& unit, Word a, Word /*b*/, Word /*c*/) {
    return unit.classify(in(a));
  }
  template <int Width, bool IsSigned>
  static Word to_integer(const Unit& unit, Word a, Word /*b*/, Word /*c*/) {
    return unit.to_integer(in(a), IntegerType{Width, IsSigned});
  }
  template <int Width, bool IsSigned>
  static Word from_integer(const Unit& unit, Word a, Word /*b*/, Word /*c*/) {
    return out(unit.from_integer(a, IntegerType{Width, IsSigned}));
  }
  static Word from_other(const Unit& unit, Word a, Word /*b*/, Word /*c*/) {
    using Other = Precision<std::conditional_t<P::is_single, double, float>>;
    return out(unit.from_float(Other::from_register(a), Other::format));
  }

  // The sign is the second operand's, flipped by `Flip` and by the first's bits in `Own`.
  template <Word Flip, Word Own>
  static Word inject_sign(Word a, Word b) {
    return out((in(a) & ~sign) | ((in(b) ^ Flip ^ (in(a)&Own)) & sign));
  }
  static Word move_out(Word a, Word /*b*/) { return P::is_single ? as_register(a, Xlen::rv32) : a; }
  static Word move_in(Word a, Word /*b*/) { return out(static_cast<typename P::Bits>(a)); }

  static Real host_add(Real a, Real b, Real /*c*/) { return a + b; }
  static Real host_subtract(Real a, Real b, Real /*c*/) { return a - b; }
  static Real host_multiply(Real a, Real b, Real /*c*/) { return a * b; }
  static Real host_divide(Real a, Real b, Real /*c*/) { return a / b; }

  // A double has over twice a single's digits, so rounding its root again does no harm.
  static Real host_root(Real a, Real /*b*/, Real /*c*/) {
    return static_cast<Real>(__builtin_sqrt(a));
  }

  // A double holds the product of singles exactly. Rounding the sum twice differs from rounding it
  // once only when the first lands half-way between two singles.
  template <Word OfProduct, Word OfAddend>
  static Real host_fused(Real a, Real b, Real c) {
    if (!P::is_single) return 0;
    const double wide =
        double{OfProduct != 0 ? -a : a} * double{b} + double{OfAddend != 0 ? -c : c};
    return (std::bit_cast<Word>(wide) & 0x1fffffff) == 0x10000000 ? 0 : static_cast<Real>(wide);
  }
  static bool host_equal(Real a, Real b) { return a == b; }
  static bool host_less(Real a, Real b) { return a < b; }
  static bool host_at_most(Real a, Real b) { return a <= b; }

  template <Word OfProduct, Word OfAddend>
  static constexpr Handler fused_handler =
      quickly<Real, fused<OfProduct, OfAddend>, host_fused<OfProduct, OfAddend>>;

  static Op for_precision(Op as_single, Op as_double) {
    return P::is_single ? as_single : as_double;
  }

  // A row for each instruction: its single form, its double form, and its handler.
  static Handler find(Op op) {
    using enum Op;
    const auto is = [op](Op as_single, Op as_double) {
      return op == for_precision(as_single, as_double);
    };
    if (is(fadd_s, fadd_d)) return quickly<Real, sum<0>, host_add>;
    if (is(fsub_s, fsub_d)) return quickly<Real, sum<sign>, host_subtract>;
    if (is(fmul_s, fmul_d)) return quickly<Real, multiply, host_multiply>;
    if (is(fdiv_s, fdiv_d)) return quickly<Real, divide, host_divide>;
    if (is(fsqrt_s, fsqrt_d)) return quickly<Real, square_root, host_root>;
    if (is(fmadd_s, fmadd_d)) return fused_handler<0, 0>;
    if (is(fmsub_s, fmsub_d)) return fused_handler<0, sign>;
    if (is(fnmsub_s, fnmsub_d)) return fused_handler<sign, 0>;
    if (is(fnmadd_s, fnmadd_d)) return fused_handler<sign, sign>;
    if (is(fmin_s, fmin_d)) return exactly<Real, extreme<false>>;
    if (is(fmax_s, fmax_d)) return exactly<Real, extreme<true>>;
    if (is(feq_s, feq_d)) return compare<Real, equal, host_equal>;
    if (is(flt_s, flt_d)) return compare<Real, less<false>, host_less>;
    if (is(fle_s, fle_d)) return compare<Real, less<true>, host_at_most>;
    if (is(fclass_s, fclass_d)) return exactly<Real, classify>;
    if (is(fsgnj_s, fsgnj_d)) return simply<inject_sign<0, 0>>;
    if (is(fsgnjn_s, fsgnjn_d)) return simply<inject_sign<sign, 0>>;
    if (is(fsgnjx_s, fsgnjx_d)) return simply<inject_sign<0, sign>>;
    if (is(fmv_x_w, fmv_x_d)) return simply<move_out>;
    if (is(fmv_w_x, fmv_d_x)) return simply<move_in>;
    if (is(fcvt_w_s, fcvt_w_d)) return exactly<Real, to_integer<32, true>>;
    if (is(fcvt_wu_s, fcvt_wu_d)) return exactly<Real, to_integer<32, false>>;
    if (is(fcvt_l_s, fcvt_l_d)) return exactly<Real, to_integer<64, true>>;
    if (is(fcvt_lu_s, fcvt_lu_d)) return exactly<Real, to_integer<64, false>>;
    if (is(fcvt_s_w, fcvt_d_w)) return exactly<Real, from_integer<32, true>>;
    if (is(fcvt_s_wu, fcvt_d_wu)) return exactly<Real, from_integer<32, false>>;
    if (is(fcvt_s_l, fcvt_d_l)) return exactly<Real, from_integer<64, true>>;
    if (is(fcvt_s_lu, fcvt_d_lu)) return exactly<Real, from_integer<64, false>>;
    return is(fcvt_s_d, fcvt_d_s) ? exactly<Real, from_other> : nullptr;
  }
};

}  // namespace

Handler float_handler(Op op) {
  const Handler single = Family<float>::find(op);
  return single != nullptr ? single : Family<double>::find(op);
}

}  // namespace cairn::riscv
