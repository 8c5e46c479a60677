// Going from one handler to the next costs more than most instructions do, so the commonest forms
// are also compiled in pairs. A pair is only its two forms, inlined; the second slot keeps its own
// handler, for when the first takes a slow path.
#include <algorithm>
#include <array>

#include "riscv/forms.hpp"

namespace cairn::riscv {
namespace {

using namespace forms;
using std::int32_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <typename... Forms>
struct List {
  static constexpr std::array<Handler, sizeof...(Forms)> handlers = {handler<Forms>...};

  template <typename First>
  static constexpr std::array<Handler, sizeof...(Forms)> after = {handler<First, Then<Forms>>...};

  template <typename Seconds>
  static constexpr std::array pairs = {Seconds::template after<Forms>...};

  template <typename... More>
  using And = List<Forms..., More...>;
};

template <typename Firsts, typename Seconds>
Handler find_pair(Handler first, Handler second) {
  const std::size_t row = std::ranges::find(Firsts::handlers, first) - Firsts::handlers.begin();
  if (row == Firsts::handlers.size()) return nullptr;
  const std::size_t column =
      std::ranges::find(Seconds::handlers, second) - Seconds::handlers.begin();
  return column < Seconds::handlers.size() ? Firsts::template pairs<Seconds>[row][column] : nullptr;
}

template <typename Forms>
using WithBranches = typename Forms::template And<Branch<Op::beq>, Branch<Op::bne>, Branch<Op::blt>,
                                                  Branch<Op::bge>, Branch<Op::bltu>>;

// RV32's instructions are RV64's `w` ones, which that uses for `int` too.
using Narrow =
    List<Immediate<Op::addw>, Registers<Op::addw>, Immediate<Op::sllw>, Load<int32_t, Route::stack>,
         Store<uint32_t, Route::stack>, Load<int32_t, Route::data>, Store<uint32_t, Route::data>,
         Load<uint8_t, Route::data>, Store<uint8_t, Route::data>, Registers<Op::xor_>,
         Immediate<Op::and_>, Immediate<Op::srlw>, Constant>;
using Wide =
    List<Immediate<Op::add>, Registers<Op::add>, Immediate<Op::sll>, Immediate<Op::addw>,
         Load<uint64_t, Route::stack>, Store<uint64_t, Route::stack>, Load<int32_t, Route::data>,
         Load<uint8_t, Route::data>, Store<uint8_t, Route::data>>;

template <typename Forms>
using WithJumps =
    typename WithBranches<Forms>::template And<Jump<true>, Call<true, false>, Return<false>>;

template <typename Word, typename Stored, Op Add>
using Checked =
    List<Block, Immediate<Add>, Registers<Add>, Load<Word, Route::checked_keeping>,
         Store<Stored, Route::checked_keeping>, Load<Word, Route::checked_stack>,
         Store<Stored, Route::checked_stack>, Load<int32_t, Route::checked_data>, Constant>;

template <typename Forms>
using WithCheckedJumps = typename WithBranches<Forms>::template And<Call<true, true>, Return<true>>;

using NarrowChecked = Checked<int32_t, uint32_t, Op::addw>;
using WideChecked = Checked<uint64_t, uint64_t, Op::add>;

constexpr std::array finders = {
    find_pair<WithBranches<Narrow>, WithJumps<Narrow>>,
    find_pair<Wide, WithJumps<Wide>>,
    find_pair<NarrowChecked, WithCheckedJumps<NarrowChecked>>,
    find_pair<WideChecked, WithCheckedJumps<WideChecked>>,
    find_pair<WithBranches<List<>>, List<Block>>,
};

}  // namespace

Handler fuse(Handler first, Handler second) {
  for (const auto find : finders) {
    if (const Handler both = find(first, second)) return both;
  }
  return nullptr;
}

}  // namespace cairn::riscv
