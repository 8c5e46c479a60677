#include "riscv/asm_symbols.hpp"

#include "base/failure.hpp"
#include "riscv/asm_tokens.hpp"

namespace cairn::riscv::assembler {
namespace {

// In 64 bits, wrapping. There is no result for a division by zero.
std::optional<std::int64_t> calculate(char sign, std::int64_t left, std::int64_t right) {
  const auto first = static_cast<std::uint64_t>(left);
  const auto second = static_cast<std::uint64_t>(right);
  switch (sign) {
    case '+': return first + second;
    case '-': return first - second;
    case '*': return first * second;
    case '&': return first & second;
    case '|': return first | second;
    case '^': return first ^ second;
    case '<': return second < 64 ? first << second : 0;
    case '>': return left >> (second < 64 ? second : 63);
  }
  if (right == 0) return {};
  if (right == -1) return sign == '/' ? 0 - first : 0;
  return sign == '/' ? left / right : left % right;
}

Expression of_label(LabelId id) { return {id, Expression::Kind::label}; }

Mistake already_defined(const Label& label, const Where& where, Span span) {
  const bool same_file = label.where.used.file == where.used.file;
  return {span,
          concatenate(quoted(label.name), " is already defined, on line ", label.where.used.line,
                      same_file ? "" : " of another file"),
          "give one of the two another name"};
}

}  // namespace

void Symbols::begin_unit() {
  ++unit_;
  locals_.clear();
  last_numeric_.clear();
  next_numeric_.clear();
}

LabelId Symbols::add(std::string_view name) {
  labels_.push_back({.name = name, .unit = unit_});
  return static_cast<LabelId>(labels_.size() - 1);
}

LabelId Symbols::named(std::string_view name) {
  const auto [entry, is_new] = locals_.try_emplace(name);
  if (is_new) entry->second = add(name);
  return entry->second;
}

LabelId Symbols::define(std::string_view name, Value value, const Where& where, Span span) {
  const LabelId id = named(name);
  Label& label = labels_[id];
  if (label.is_defined()) throw already_defined(label, where, span);
  label.value = value;
  label.where = where;
  return id;
}

void Symbols::assign(std::string_view name, Expression expression, const Where& where, Span span) {
  const std::optional<Value> value = evaluate(expression);
  LabelId id = named(name);
  if (labels_[id].is_defined()) {
    if (!labels_[id].is_constant) throw already_defined(labels_[id], where, span);
    id = locals_[name] = add(name);  // Earlier uses keep the earlier value.
  }
  Label& label = labels_[id];
  label.value = value;
  label.formula = expression;
  label.where = where;
  label.is_constant = true;
}

LabelId Symbols::define_numeric(std::string_view digits, std::int64_t address, const Where& where) {
  const auto id = static_cast<LabelId>(numeric(digits, true).value);
  next_numeric_.erase(digits);
  last_numeric_[digits] = id;
  labels_[id].value = {address, true};
  labels_[id].where = where;
  labels_[id].is_internal = true;
  return id;
}

Expression Symbols::numeric(std::string_view digits, bool forward) {
  const auto [entry, is_new] = (forward ? next_numeric_ : last_numeric_).try_emplace(digits);
  if (is_new) entry->second = add(digits);
  return of_label(entry->second);
}

Expression Symbols::unnamed(std::int64_t address) {
  const LabelId id = add({});
  labels_[id].value = {address, true};
  return of_label(id);
}

Expression Symbols::reference(std::string_view name) {
  const LabelId id = named(name);
  const std::optional<Value>& value = labels_[id].value;
  return value && !value->is_address ? Expression{value->number} : of_label(id);
}

std::optional<LabelId> Symbols::make_global(LabelId id) {
  labels_[id].is_global = true;
  LabelId& holder = globals_.try_emplace(labels_[id].name, id).first->second;
  if (holder == id || labels_[id].is_weak) return {};
  if (!labels_[holder].is_weak) return holder;
  holder = id;
  return {};
}

void Symbols::add_global(std::string_view name, std::int64_t address, const Where& where) {
  const LabelId id = add(name);
  labels_[id].value = {address, true};
  labels_[id].where = where;
  make_global(id);
}

std::optional<LabelId> Symbols::find_global(std::string_view name) const {
  const auto found = globals_.find(name);
  if (found == globals_.end()) return {};
  return found->second;
}

LabelId Symbols::resolved(LabelId id) const {
  const Label& label = labels_[id];
  return label.is_defined() && !label.is_weak ? id : find_global(label.name).value_or(id);
}

Expression Symbols::combine(char sign, Expression left, Expression right) {
  if (left.is_number() && right.is_number()) {
    if (const auto number = calculate(sign, left.value, right.value)) return {*number};
  }
  trees_.push_back({sign, left, right});
  return {static_cast<std::int64_t>(trees_.size() - 1), Expression::Kind::tree};
}

std::optional<Value> Symbols::evaluate(Expression expression, Unknown* why, std::size_t depth) {
  const auto fail = [why](Unknown unknown) {
    if (why != nullptr) *why = unknown;
    return std::nullopt;
  };
  if (expression.is_number()) return Value{expression.value};
  if (expression.kind == Expression::Kind::label) {
    // Until the caller asks why, a later line of this file may still define the name.
    const auto own = static_cast<LabelId>(expression.value);
    const LabelId id = why != nullptr ? resolved(own) : own;
    Label& label = labels_[id];
    if (label.value) return label.value;
    if (!label.formula)
      return label.is_weak && why != nullptr ? std::optional(Value{}) : fail({id, ""});
    if (depth == limits::nesting)
      return fail({{}, "this is defined through itself, or through too many other names"});
    return label.value = evaluate(*label.formula, why, depth + 1);
  }
  const Tree tree = trees_[static_cast<std::size_t>(expression.value)];
  const auto left = evaluate(tree.left, why, depth);
  const auto right = left ? evaluate(tree.right, why, depth) : std::nullopt;
  if (!right) return {};
  const auto number = calculate(tree.sign, left->number, right->number);
  if (!number) return fail({{}, "this divides by zero"});
  const bool is_address = tree.sign == '+'
                              ? left->is_address || right->is_address
                              : tree.sign == '-' && left->is_address != right->is_address;
  return Value{*number, is_address};
}

}  // namespace cairn::riscv::assembler
