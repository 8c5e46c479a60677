// Labels, named constants, and expressions over them. A label has its address from the moment that
// it is defined, so most expressions are numbers at once; the rest are kept as trees until every
// file has been read.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "riscv/asm_rules.hpp"

namespace cairn::riscv::assembler {

using LabelId = std::uint32_t;

struct Expression {
  enum class Kind : std::uint8_t { number, label, tree };

  std::int64_t value = 0;  // The number, the LabelId, or the index of the tree's root.
  Kind kind = Kind::number;

  bool is_number() const { return kind == Kind::number; }
};

struct Value {
  std::int64_t number = 0;
  bool is_address = false;  // A label, perhaps with an offset. The difference of two is not.
};

struct Label {
  std::string_view name;
  std::uint32_t unit = 0;
  std::optional<Value> value = {};
  std::optional<Expression> formula = {};  // From an `.equ` that names what comes later.
  Where where = {};                        // Of its definition.
  std::uint64_t size = 0;
  Element element = {};
  bool is_code = false;
  bool is_constant = false;  // From `.equ`, which may define it again.
  bool is_global = false;
  bool is_weak = false;
  bool is_private = false;  // By `.local`.
  bool is_function = false;
  bool is_internal = false;

  bool is_defined() const { return value || formula; }
};

// Why an expression has no value.
struct Unknown {
  std::optional<LabelId> label;  // One that is not defined.
  std::string_view cause;        // Otherwise.
};

class Symbols {
 public:
  // From now on, names are those of a new file.
  void begin_unit();

  // The current file's label of that name, which need not be defined yet.
  LabelId named(std::string_view name);
  Label& operator[](LabelId id) { return labels_[id]; }
  std::deque<Label>& labels() { return labels_; }

  // Throw a Mistake for a second definition.
  LabelId define(std::string_view name, Value value, const Where& where, Span span);
  void assign(std::string_view name, Expression expression, const Where& where, Span span);

  // "1:" may be defined any number of times; "1b" is the last so far, and "1f" the next.
  LabelId define_numeric(std::string_view digits, std::int64_t address, const Where& where);
  Expression numeric(std::string_view digits, bool forward);

  Expression unnamed(std::int64_t address);
  Expression reference(std::string_view name);

  // Returns the label that has its name already, when two definitions clash.
  std::optional<LabelId> make_global(LabelId id);
  void add_global(std::string_view name, std::int64_t address, const Where& where);
  std::optional<LabelId> find_global(std::string_view name) const;

  // The label that `id` stands for: itself, or another file's global.
  LabelId resolved(LabelId id) const;

  // '<' and '>' are shifts.
  Expression combine(char sign, Expression left, Expression right);
  std::optional<Value> evaluate(Expression expression, Unknown* why = nullptr,
                                std::size_t depth = 0);

  // Keeps a name that the source does not hold.
  std::string_view keep(std::string name) { return names_.emplace_back(std::move(name)); }

 private:
  struct Tree {
    char sign;
    Expression left;
    Expression right;
  };

  LabelId add(std::string_view name);

  std::deque<Label> labels_;
  std::vector<Tree> trees_;
  std::unordered_map<std::string_view, LabelId> locals_;
  std::unordered_map<std::string_view, LabelId> globals_;
  std::unordered_map<std::string_view, LabelId> last_numeric_;
  std::unordered_map<std::string_view, LabelId> next_numeric_;
  std::deque<std::string> names_;
  std::uint32_t unit_ = 0;
};

}  // namespace cairn::riscv::assembler
