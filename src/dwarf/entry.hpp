// A debugging information entry (DWARF 5, chapter 2): a function, type, variable or scope.
//
// The tree is stored in preorder, and a zero code closes each list of children. An entry does not
// know its size, so the only way past its children is through them, unless the compiler left a
// DW_AT_sibling to jump by. GCC does; clang does not.
#pragma once

#include <cstdint>

#include "dwarf/unit.hpp"

namespace cairn::dwarf {

// What a walk does after an entry.
enum class Step : std::uint8_t { into, over, stop };

class Entry {
 public:
  // False, like the end of a list of children, and like an entry that is damaged.
  Entry() = default;

  Entry(const Unit& unit, std::uint64_t offset) : unit_(&unit), offset_(offset) {
    Cursor cursor(unit.bytes, offset);
    const std::uint64_t code = cursor.uleb();
    values_ = cursor.offset();
    if (code != 0) abbreviation_ = unit.abbreviations->find(code);
    if (abbreviation_ == nullptr && (code != 0 || offset > unit.bytes.size())) [[unlikely]] {
      values_ = give_up();
    }
  }

  static Entry root_of(const Unit& unit) { return {unit, unit.root_offset}; }

  explicit operator bool() const { return abbreviation_ != nullptr; }
  const Unit& unit() const { return *unit_; }
  std::uint64_t offset() const { return offset_; }
  Tag tag() const { return abbreviation_ != nullptr ? abbreviation_->tag : Tag::none; }
  bool has_code() const { return abbreviation_->has_code; }
  bool is_cheap_to_step_over() const { return abbreviation_->has_sibling; }

  // Tells entries apart, in whichever of a module's files they are.
  std::uint64_t key() const { return reinterpret_cast<std::uintptr_t>(&unit_->bytes[offset_]); }

  // Calls `visit(attribute, value)` for each.
  template <typename Visit>
  void for_each_attribute(Visit visit) const {
    if (abbreviation_ == nullptr) return;
    Cursor fields(Bytes(abbreviation_->fields, abbreviation_->fields_size));
    Cursor values(unit_->bytes, values_);
    for (Field field = read_field(fields); field.form != Form::none; field = read_field(fields)) {
      Value value = unit_->forms.read(values, field.form);
      if (field.form == Form::implicit_const) value.number = field.constant;
      if (values.failed()) [[unlikely]] {
        give_up();
        return;
      }
      visit(field.attribute, value);
    }
  }

  Value find(Attribute wanted) const;

  // The entry that a value of this one refers to. It may be in another unit or file.
  Entry follow(Value reference) const;

  // Calls `visit(entry, depth)`, which returns a Step, for the entries below this one in preorder.
  // Children have depth 0. Returns the offset at which the walk ended.
  template <typename Visit>
  std::uint64_t walk(Visit visit) const {
    if (abbreviation_ == nullptr) return values_;
    std::uint64_t next = values_end();
    if (!abbreviation_->has_children) return next;

    constexpr std::uint32_t nowhere = UINT32_MAX;
    std::uint32_t hidden_below = nowhere;
    for (std::uint32_t depth = 0; next != unit_->bytes.size();) {
      const Entry entry(*unit_, next);
      if (!entry) {
        next = entry.values_;
        if (depth-- == 0) break;
        if (depth == hidden_below) hidden_below = nowhere;
        continue;
      }
      const Step step = hidden_below == nowhere ? visit(entry, depth) : Step::over;
      if (step == Step::stop) break;
      if (!entry.abbreviation_->has_children) {
        next = entry.values_end();
      } else if (const std::uint64_t sibling = step == Step::over ? entry.sibling() : 0) {
        next = sibling;
      } else {
        next = entry.values_end();
        if (step == Step::over && hidden_below == nowhere) hidden_below = depth;
        ++depth;
      }
    }
    return next;
  }

  template <typename Visit>
  void for_each_child(Visit visit) const {
    walk([&](const Entry& child, std::uint32_t) {
      visit(child);
      return Step::over;
    });
  }

  // Where the next sibling starts, or 0 when the entry does not say.
  std::uint64_t sibling() const;

 private:
  std::uint64_t values_end() const {
    if (abbreviation_->size != Abbreviation::varies) return values_ + abbreviation_->size;
    return skip_values();
  }

  std::uint64_t skip_values() const;

  // Reports damage here, and returns the end of the unit.
  std::uint64_t give_up() const;

  const Unit* unit_ = nullptr;
  const Abbreviation* abbreviation_ = nullptr;
  std::uint64_t offset_ = 0;
  std::uint64_t values_ = 0;
};

}  // namespace cairn::dwarf
