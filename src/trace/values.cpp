#include "trace/values.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "trace/values_library.hpp"
#include "trace/values_scalars.hpp"

namespace cairn::trace {
namespace {

using abi::Kind;
using abi::Type;

// A container that claims more holds whatever was on the stack, as its constructor has yet to run.
constexpr std::uint64_t most_elements = std::uint64_t{1} << 40U;

// The part of `whole` that starts at `offset`.
Value part_of(const Value& whole, abi::TypeId type, std::uint64_t offset) {
  const auto rest = [&](Bytes bytes) { return bytes.subspan(std::min(offset, bytes.size())); };
  return {type, whole.is_in_memory, whole.address + offset, rest(whole.contents),
          rest(whole.known)};
}

// One walk serves showing a value and listing its pointers, so that both read the same bytes.
class Walk {
 public:
  Walk(std::string& text, const abi::Types& types, Memory& memory, const ValueStyle& style,
       std::vector<Pointer>* pointers = nullptr)
      : text_(text), types_(types), memory_(memory), style_(style), pointers_(pointers) {}

  void run(const Value& value) {
    origin_ = value.address;
    if (value.count == 0) return show(value, 0);
    show_series(part_of(value, value.type, 0), value.count, 0);
  }

 private:
  struct Characters {
    std::vector<std::uint32_t> units;
    bool is_cut = false;      // By the style's bound.
    bool is_spoiled = false;  // By one that is unknown.
  };

  const Type& type_of(abi::TypeId id) const {
    static const Type missing = {.kind = Kind::opaque};
    return id < types_.size() ? types_[id] : missing;
  }

  std::optional<Bits> read(const Value& value, std::uint64_t size) {
    Bits bits = 0;
    if (size == 0 || size > sizeof bits) return {};
    const std::span into(reinterpret_cast<std::uint8_t*>(&bits), size);
    if (value.is_in_memory) {
      if (!memory_.read(value.address, into)) return {};
      return bits;
    }
    const Bytes known = value.known.first(std::min(size, value.known.size()));
    if (value.contents.size() < size || std::ranges::count(known, 0) != 0) return {};
    std::copy_n(value.contents.begin(), size, into.begin());
    return bits;
  }

  std::optional<std::uint64_t> read_field(const Value& whole, Field field) {
    const auto bits = read(part_of(whole, field.type, field.offset), type_of(field.type).size);
    return bits ? std::optional(static_cast<std::uint64_t>(*bits)) : std::nullopt;
  }

  void show_unknown() {
    text_ += style_.unknown;
    ++unknown_;
  }

  void show_hidden() {
    text_ += "{...}";
    ++known_;
  }

  bool is_spent() const { return known_ + unknown_ + braces_ / 4 >= style_.scalars; }

  void show(const Value& value, std::uint32_t depth) {
    const Type& type = type_of(value.type);
    switch (type.kind) {
      case Kind::nothing: return show_unknown();
      case Kind::opaque:
      case Kind::function: return show_hidden();
      case Kind::pointer:
      case Kind::reference: return show_address(value, type, depth);
      case Kind::complex: return show_complex(value, type);
      case Kind::array:
      case Kind::vector: return show_array(value, type, depth);
      case Kind::record:
      case Kind::union_type: return show_record(value, type, depth);
      default: return show_scalar(value, type, 0, 0);
    }
  }

  void show_scalar(const Value& value, const Type& type, unsigned first_bit, unsigned bit_size) {
    std::uint64_t size = type.kind == Kind::extended ? 10 : type.size;
    if (bit_size != 0) size = (std::uint64_t{first_bit} + bit_size + 7) / 8;
    const std::optional<Bits> bits = read(value, size);
    if (!bits) return show_unknown();
    const auto width = bit_size != 0 ? bit_size : static_cast<unsigned>(8 * size);
    append_scalar(text_, type, (*bits >> first_bit) & (~Bits{0} >> (128 - width)), width);
    ++known_;
  }

  void show_complex(const Value& value, const Type& type) {
    const Type& element = type_of(type.element);
    const std::size_t start = text_.size();
    const std::uint32_t unknown_before = unknown_;
    show_scalar(value, element, 0, 0);
    const std::size_t middle = text_.size();
    show_scalar(part_of(value, type.element, element.size), element, 0, 0);
    if (unknown_ != unknown_before) {
      text_.replace(start, std::string::npos, style_.unknown);
      return;
    }
    const bool is_negative = text_[middle] == '-';
    text_.replace(middle, is_negative ? 1 : 0, is_negative ? " - " : " + ") += 'i';
  }

  void note_pointer(const Value& pointer, std::uint64_t target, abi::TypeId type,
                    std::optional<std::uint64_t> length = {}) {
    if (pointers_ == nullptr || is_outside_ || target == 0) return;
    if (type_of(type).kind == Kind::function) return;
    pointers_->push_back(
        {path_, pointer.address - origin_, target, type, length.value_or(1), length.has_value()});
  }

  // What `action` shows lies outside the value, and so do the pointers in it.
  template <typename Action>
  void outside(Action action) {
    const bool was_outside = std::exchange(is_outside_, true);
    action();
    is_outside_ = was_outside;
  }

  void show_address(const Value& value, const Type& type, std::uint32_t depth) {
    const std::optional<std::uint64_t> address = read_field(value, {.type = value.type});
    if (!address) return show_unknown();
    note_pointer(value, *address, type.element);
    const Value target = Value::at(type.element, *address);
    const Kind kind = type_of(type.element).kind;
    if (type.kind == Kind::reference && kind != Kind::function && kind != Kind::reference) {
      return outside([&] { show(target, depth); });
    }
    ++known_;
    if (kind == Kind::character && *address != 0) {
      const Characters found = read_characters(target, UINT64_MAX, true);
      // A pointer to one char, or to bytes that are no text, is better shown as what it is.
      const bool is_bytes = type_of(type.element).name.find("signed") != std::string::npos;
      if (!(found.is_spoiled && found.units.empty()) && (!is_bytes || is_text(found.units))) {
        return show_characters(found, type.element);
      }
    }
    append_address(text_, *address);
  }

  // One at a time, since nothing past the end may be read.
  Characters read_characters(const Value& first, std::uint64_t count, bool ends_at_zero) {
    const std::uint64_t size = type_of(first.type).size;
    Characters found;
    for (std::uint64_t index = 0; index < count; ++index) {
      const std::optional<Bits> unit = read(part_of(first, first.type, index * size), size);
      if (unit == 0 && ends_at_zero) break;
      found.is_cut = index == style_.characters;
      found.is_spoiled = !unit;
      if (found.is_cut || found.is_spoiled) break;
      found.units.push_back(static_cast<std::uint32_t>(*unit));
    }
    return found;
  }

  void show_characters(const Characters& found, abi::TypeId character) {
    if (found.is_spoiled && found.units.empty()) return show_unknown();
    append_string(text_, type_of(character), found.units);
    if (found.is_cut || found.is_spoiled) text_ += "...";
    ++known_;
  }

  // An array of characters is a string when it starts with text, or holds nothing else.
  bool show_as_string(const Value& first, std::uint64_t count) {
    const Type& character = type_of(first.type);
    const Characters found = read_characters(first, count, true);
    const bool is_bytes = character.name.find("signed") != std::string::npos;
    if (!is_text(found.units) || (is_bytes && found.units.empty())) return false;
    if (found.units.empty() || is_bytes) {
      const std::uint64_t end = std::min<std::uint64_t>(count, style_.elements);
      for (std::uint64_t index = found.units.size(); index < end; ++index) {
        const Value unit = part_of(first, first.type, index * character.size);
        if (read(unit, character.size).value_or(0) != 0) return false;
      }
      if (std::ranges::any_of(found.units, [](std::uint32_t unit) { return unit > '~'; })) {
        return false;
      }
    }
    show_characters(found, first.type);
    return true;
  }

  // When nothing in the braces is known, the whole is shown as unknown.
  template <typename Fill>
  void in_braces(std::uint32_t depth, Fill fill) {
    ++braces_;
    if (depth >= style_.depth) return show_hidden();
    const std::size_t start = text_.size();
    const std::uint32_t known_before = known_;
    const std::uint32_t unknown_before = unknown_;
    text_ += '{';
    fill();
    text_ += '}';
    if (known_ == known_before && unknown_ != unknown_before) {
      text_.resize(start);
      unknown_ = unknown_before;
      show_unknown();
    }
  }

  void separate() {
    if (text_.back() != '{') text_ += ", ";
  }

  // Calls `show_one(index)` for as many as the style allows.
  template <typename ShowOne>
  void show_list(std::uint64_t count, std::uint32_t depth, ShowOne show_one) {
    in_braces(depth, [&] {
      const std::size_t path_size = path_.size();
      for (std::uint64_t index = 0; index < count; ++index) {
        separate();
        if (index == style_.elements || is_spent()) {
          text_ += "...";
          return;
        }
        if (pointers_ != nullptr) path_ += '[' + std::to_string(index) + ']';
        show_one(index);
        path_.resize(path_size);
      }
    });
  }

  void show_elements(const Value& first, std::uint64_t count, std::uint32_t depth) {
    const std::uint64_t stride = type_of(first.type).size;
    show_list(count, depth, [&](std::uint64_t index) {
      show(part_of(first, first.type, index * stride), depth + 1);
    });
  }

  void show_series(const Value& first, std::uint64_t count, std::uint32_t depth) {
    if (type_of(first.type).kind == Kind::character && show_as_string(first, count)) return;
    show_elements(first, count, depth);
  }

  void show_array(const Value& value, const Type& type, std::uint32_t depth) {
    const Value first = part_of(value, type.element, 0);
    if (type.count == 0) {  // Flexible, or of a length that is not known.
      text_ += "{...}";
    } else if (type.kind == Kind::vector) {
      show_elements(first, type.count, depth);
    } else {
      show_series(first, type.count, depth);
    }
  }

  // Those of base classes and anonymous members count as the record's own, as in source.
  bool show_members(const Value& value, const Type& type, std::uint32_t depth, unsigned nesting) {
    constexpr unsigned deepest_nesting = 32;
    const std::size_t path_size = path_.size();
    for (const abi::Member& member : type.members) {
      if (member.is_hidden || (member.is_bit_field && member.name.empty())) continue;
      if (is_spent() || nesting == deepest_nesting) return false;
      const Value part = part_of(value, member.type, member.bit_offset / 8);
      const Type& part_type = type_of(member.type);
      if (member.name.empty() && !as_container(types_, part_type)) {
        ++braces_;
        if (!show_members(part, part_type, depth, nesting + 1)) return false;
        continue;
      }
      separate();
      if (!member.name.empty()) {
        append_name(text_, member.name);
        text_ += " = ";
        if (pointers_ != nullptr) path_ += '.' + member.name;
      }
      if (member.bit_size != 0) {
        show_scalar(part, part_type, member.bit_offset % 8, member.bit_size);
      } else {
        show(part, depth + 1);
      }
      path_.resize(path_size);
    }
    return true;
  }

  void show_record(const Value& value, const Type& type, std::uint32_t depth) {
    if (const auto container = as_container(types_, type); container && depth <= style_.depth) {
      return show_container(value, *container, depth);
    }
    in_braces(depth, [&] {
      if (show_members(value, type, depth, 0)) return;
      separate();
      text_ += "...";
    });
  }

  void show_container(const Value& value, const Container& container, std::uint32_t depth) {
    using enum Container::Form;
    const Value holder = part_of(value, container.first.type, container.first.offset);
    ++braces_;
    if (container.form == wrapper) return is_spent() ? show_hidden() : show(holder, depth);
    if (container.form == sized) return show_size(read_field(value, container.first));
    const abi::TypeId element = type_of(holder.type).element;
    const std::uint64_t stride = std::max<std::uint64_t>(type_of(element).size, 1);
    if (container.form == short_string) {
      const auto flagged = static_cast<std::uint64_t>(read(value, 1).value_or(1));
      if (flagged % 2 == 0) {
        const Value first = part_of(value, element, stride);
        return show_characters(read_characters(first, flagged / 2, false), element);
      }
    }
    const std::optional<std::uint64_t> start = read_field(value, container.first);
    const std::optional<std::uint64_t> bound = read_field(value, container.second);
    if (!start || !bound) return show_unknown();
    const bool has_end = container.form == bounded || container.form == bits;
    const std::uint64_t count = has_end ? (*bound - *start) / stride : *bound;
    if (count > most_elements || (has_end && (*bound - *start) % stride != 0)) {
      return show_unknown();
    }
    if (container.form == bits) {
      return show_bits(*start, 8 * stride * count + read_field(value, container.third).value_or(0),
                       depth);
    }
    note_pointer(holder, *start, element, count);
    const Value first = Value::at(element, *start);
    if (container.is_text) return show_characters(read_characters(first, count, false), element);
    if (count == 0) ++known_;
    outside([&] { show_elements(first, count, depth); });
  }

  void show_size(std::optional<std::uint64_t> size) {
    if (!size || *size > most_elements) return show_unknown();
    text_ +=
        *size == 0 ? "{}" : '{' + std::to_string(*size) + (*size == 1 ? " element}" : " elements}");
    ++known_;
  }

  void show_bits(std::uint64_t start, std::uint64_t count, std::uint32_t depth) {
    static const Type boolean = {.kind = Kind::boolean, .size = 1};
    show_list(count, depth, [&](std::uint64_t index) {
      show_scalar(Value::at(abi::void_type, start + index / 8), boolean, index % 8, 1);
    });
  }

  std::string& text_;
  const abi::Types& types_;
  Memory& memory_;
  const ValueStyle& style_;
  std::uint32_t known_ = 0;
  std::uint32_t unknown_ = 0;
  std::uint32_t braces_ = 0;  // Counted so that empty structs cannot multiply without end.

  std::vector<Pointer>* pointers_;
  std::string path_;
  std::uint64_t origin_ = 0;
  bool is_outside_ = false;
};

}  // namespace

void append_value(std::string& text, const abi::Types& types, const Value& value, Memory& memory,
                  const ValueStyle& style) {
  Walk(text, types, memory, style).run(value);
}

void append_value(std::string& text, const abi::Types& types, abi::TypeId type,
                  const Values& values, std::size_t index, const ValueStyle& style) {
  ExtentMemory memory(values.reached);
  const Bytes contents = index < values.contents.size() ? values.contents[index] : Bytes();
  append_value(text, types, Value::of(type, contents), memory, style);
}

std::vector<Pointer> pointers_in(const abi::Types& types, const Value& value, Memory& memory,
                                 const ValueStyle& style) {
  std::vector<Pointer> pointers;
  std::string unused;
  Walk(unused, types, memory, style, &pointers).run(value);
  return pointers;
}

std::vector<Value> reach(const abi::Types& types, const Value& value, Memory& memory,
                         std::size_t objects, const ValueStyle& style) {
  std::vector<Value> found;
  std::set<std::pair<std::uint64_t, abi::TypeId>> seen;
  if (value.is_in_memory) seen.emplace(value.address, value.type);
  for (std::size_t next = 0; next <= found.size(); ++next) {
    const Value object = next == 0 ? value : found[next - 1];
    for (const Pointer& pointer : pointers_in(types, object, memory, style)) {
      if (pointer.target_type >= types.size()) continue;
      const Type& type = types[pointer.target_type];
      if (type.size == 0 || type.kind == Kind::character) continue;  // A string has been read.
      const std::uint64_t count = std::min<std::uint64_t>(pointer.count, style.elements);
      for (std::uint64_t index = 0; index < count && found.size() < objects; ++index) {
        const std::uint64_t address = pointer.target + index * type.size;
        if (seen.emplace(address, pointer.target_type).second) {
          found.push_back(Value::at(pointer.target_type, address));
        }
      }
    }
  }
  return found;
}

bool ExtentMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  while (!into.empty()) {
    const auto extent = std::ranges::find_if(extents_, [&](const Extent& candidate) {
      return address - candidate.address < candidate.bytes.size();
    });
    if (extent == extents_.end()) return false;
    const Bytes rest = extent->bytes.subspan(address - extent->address);
    const std::size_t size = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), size, into.begin());
    into = into.subspan(size);
    address += size;
  }
  return true;
}

}  // namespace cairn::trace
