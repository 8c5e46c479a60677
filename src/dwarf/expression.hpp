// DWARF expressions (DWARF 5, sections 2.5 and 2.6): programs for a small stack machine, which say
// where a value is. Call frame information and variables' locations are both written in them.
//
// An expression describes one piece, or several that each end in DW_OP_piece:
//
//   for (Expression expression(code, context); !expression.at_end();) use(expression.next_piece());
//
// Evaluating one allocates nothing, and takes a bounded number of steps.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/cursor.hpp"
#include "base/memory.hpp"
#include "base/registers.hpp"

namespace cairn::dwarf {

// What the registers held when a frame's function was entered. Optimised code describes an argument
// that way once its register has been reused.
class EntryValues {
 public:
  virtual std::optional<std::uint64_t> at_entry(std::uint64_t register_number) = 0;

 protected:
  ~EntryValues() = default;
};

// What an expression may ask about. A piece that needs something absent is `unavailable`.
struct ExpressionContext {
  Memory* memory = nullptr;
  const Registers* registers = nullptr;
  std::uint8_t address_size = 8;
  std::uint64_t bias = 0;
  std::optional<std::uint64_t> cfa = {};
  std::optional<std::uint64_t> frame_base = {};
  Bytes addresses = {};  // .debug_addr, from the unit's base on.
  std::uint8_t offset_size = 4;
  EntryValues* entry_values = nullptr;
};

struct Piece {
  enum class Kind : std::uint8_t {
    in_memory,      // At the address `number`.
    in_register,    // In the register `number`.
    value,          // Nowhere, but it equals `number`.
    bytes,          // Nowhere, but it equals `bytes`.
    optimised_out,  // The compiler says nothing about it.
    unavailable,    // It needs a register, or other context, that is not known.
    unreadable,     // It needs memory that cannot be read.
    unsupported,    // It has an operation that Cairn does not know. No piece follows.
    damaged,        // No piece follows.
  };

  Kind kind = Kind::optimised_out;
  std::uint64_t number = 0;
  Bytes bytes = {};
  std::uint64_t bit_size = 0;  // 0 when the piece is the whole value.
  std::uint64_t bit_offset = 0;
};

class Expression {
 public:
  // `context` must outlive the expression.
  Expression(Bytes code, const ExpressionContext& context)
      : code_(code), cursor_(code), context_(&context) {}

  // Call frame information starts some expressions with the CFA on the stack.
  void push(std::uint64_t value);

  bool at_end() const { return cursor_.at_end(); }
  Piece next_piece();

 private:
  enum class Operation : std::uint8_t;

  bool run_constant(Operation operation);
  bool run_stack(Operation operation);
  bool run_arithmetic(Operation operation);
  bool run_context(Operation operation);
  bool run_location(Operation operation);

  std::uint64_t pop();
  std::uint64_t peek(std::size_t depth);
  std::int64_t as_signed(std::uint64_t value) const;
  std::optional<std::uint64_t> combine(Operation operation, std::uint64_t left,
                                       std::uint64_t right) const;
  void push_sum(std::optional<std::uint64_t> base, std::int64_t offset);
  void push_register(std::uint64_t number);
  void push_entry_value();
  void push_from_memory(std::uint64_t size);
  std::optional<std::uint64_t> indexed_address();
  void jump(bool taken);
  void lack(Piece::Kind reason);

  Bytes code_;
  Cursor cursor_;
  const ExpressionContext* context_;
  std::array<std::uint64_t, 32> stack_{};
  std::size_t depth_ = 0;
  Piece piece_;
  std::optional<Piece::Kind> lacking_;  // Once set, the stack holds stand-ins.
};

}  // namespace cairn::dwarf
