// Registers live in memory, so each step of a dependent calculation waits for a store to reach a
// load. A chain hands the first result on in a register of the host, and halves those waits.
#include "riscv/chains.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "riscv/forms.hpp"

namespace cairn::riscv {
namespace {

// Only operations that commute may take two registers.
template <Op Operation, bool IsImmediate>
struct Link {
  static constexpr bool commutes = !IsImmediate;
  static constexpr Handler alone = forms::handler<
      std::conditional_t<IsImmediate, forms::Immediate<Operation>, forms::Registers<Operation>>>;

  [[gnu::always_inline]] static std::uint64_t run(const Slot* slot, Core& core,
                                                  std::uint64_t left) {
    const std::uint64_t right = IsImmediate ? slot->operands.immediate : forms::second(slot, core);
    return forms::result(slot, core) = calculate(Operation, left, right);
  }
};

template <typename First, typename Second>
void run_both(const Slot* slot, Core& core, std::int64_t budget) {
  Second::run(slot + 1, core, First::run(slot, core, forms::first(slot, core)));
  forms::Dispatch::go(slot + 2, core, budget);
}

template <typename... Links>
Handler find_chain(const Slot& first, Slot& second) {
  constexpr std::size_t count = sizeof...(Links);
  constexpr auto starting_with = []<typename First>(First) {
    return std::array<Handler, count>{run_both<First, Links>...};
  };
  static constexpr std::array chains = {starting_with(Links{})...};
  static constexpr std::array<Handler, count> handlers = {Links::alone...};
  static constexpr std::array commutes = {Links::commutes...};

  const std::size_t row = std::ranges::find(handlers, first.run) - handlers.begin();
  const std::size_t column = std::ranges::find(handlers, second.run) - handlers.begin();
  if (row == count || column == count) return nullptr;
  Operands& operands = second.operands;
  if (commutes[column] && operands.rs2 == first.operands.rd) std::swap(operands.rs1, operands.rs2);
  return operands.rs1 == first.operands.rd ? chains[row][column] : nullptr;
}

}  // namespace

Handler chain(const Slot& first, Slot& second) {
  using enum Op;
  return find_chain<Link<addw, true>, Link<sllw, true>, Link<srlw, true>, Link<and_, true>,
                    Link<add, true>, Link<sll, true>, Link<srl, true>, Link<addw, false>,
                    Link<add, false>, Link<xor_, false>, Link<or_, false>, Link<and_, false>,
                    Link<mulw, false>>(first, second);
}

}  // namespace cairn::riscv
