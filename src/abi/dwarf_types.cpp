#include "abi/dwarf_types.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <map>

#include "abi/dwarf_names.hpp"
#include "dwarf/declaration.hpp"
#include "dwarf/units.hpp"

namespace cairn::abi {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Tag;

// DW_ATE_*, from DWARF 5, section 7.8.
enum class Encoding : std::uint8_t {
  boolean = 2,
  complex_float,
  real,
  signed_integer,
  signed_char,
  unsigned_integer,
  unsigned_char,
  utf = 0x10,
  gnu_complex_integer = 0x80,
};

constexpr std::uint64_t passed_by_reference = 4;  // DW_CC_pass_by_reference
constexpr std::uint64_t defaulted_in_class = 1;   // DW_DEFAULTED_in_class
constexpr std::uint8_t plus_uconst = 0x23;        // DW_OP_plus_uconst
constexpr unsigned deepest_nesting = 200;

std::uint64_t number_of(const Entry& entry, Attribute attribute) {
  return entry.find(attribute).number;
}

std::string_view name_of(const Entry& entry) {
  return find_inherited(entry, Attribute::name).string();
}

Type scalar(Kind kind, std::uint64_t size, bool is_signed = false) {
  const bool is_plausible = size != 0 && size <= 16;
  return {.kind = is_plausible ? kind : Kind::opaque,
          .size = size,
          .alignment = is_plausible ? 1U << std::countr_zero(size) : 1,
          .is_signed = is_signed};
}

// DWARF gives the x87's format and IEEE quadruple precision the same size and encoding.
Type real(const Entry& entry, std::uint64_t size) {
  const auto machine = entry.unit().owner->sections().module->file.machine;
  const bool is_x87 = (machine == EM_X86_64 || machine == EM_386) && size > 8 &&
                      name_of(entry).find("128") == std::string_view::npos;
  return scalar(is_x87 ? Kind::extended : Kind::floating, size, true);
}

// Nothing for a virtual base, whose place is computed from the vtable.
std::optional<std::uint64_t> bit_offset_of(const Entry& member, std::uint64_t type_size) {
  if (const dwarf::Value bits = member.find(Attribute::data_bit_offset)) return bits.number;
  const dwarf::Value place = member.find(Attribute::data_member_location);
  std::uint64_t offset = place.number;
  if (place.data != nullptr) {
    Cursor expression(place.block());
    if (expression.u8() != plus_uconst) return {};
    offset = expression.uleb();
  }
  // The older form counts from the top of the unit that holds the field.
  const dwarf::Value from_top = member.find(Attribute::bit_offset);
  if (!from_top) return 8 * offset;
  const dwarf::Value unit = member.find(Attribute::byte_size);
  return 8 * (offset + (unit ? unit.number : type_size)) - from_top.number -
         number_of(member, Attribute::bit_size);
}

// GCC does not say how a class is passed, so that is worked out from its member functions
// (Itanium C++ ABI, "non-trivial for the purposes of calls").
class SpecialMembers {
 public:
  explicit SpecialMembers(const Entry& record) : record_(record), stem_(name_of(record)) {
    stem_ = stem_.substr(0, stem_.find('<'));
  }

  void note(const Entry& function) {
    const std::string_view name = name_of(function);
    const bool copies = name == stem_ && takes_own_class(function);
    if (function.find(Attribute::virtuality)) is_provided_ = true;
    if (!copies && !name.starts_with('~')) return;
    if (function.find(Attribute::deleted)) {
      has_deleted_ = has_deleted_ || copies;
    } else if (function.find(Attribute::artificial) ||
               number_of(function, Attribute::defaulted) == defaulted_in_class) {
      has_trivial_ = has_trivial_ || copies;
    } else {
      is_provided_ = true;
    }
  }

  bool are_non_trivial() const { return is_provided_ || (has_deleted_ && !has_trivial_); }

 private:
  bool takes_own_class(const Entry& function) const {
    std::vector<Entry> types;
    function.for_each_child([&](const Entry& child) {
      if (child.tag() == Tag::formal_parameter && !child.find(Attribute::artificial)) {
        types.push_back(without_aliases(target_of(child)));
      }
    });
    if (types.size() != 1) return false;
    const Tag tag = types[0].tag();
    if (tag != Tag::reference_type && tag != Tag::rvalue_reference_type) return false;
    const Entry target = without_aliases(target_of(types[0]));
    return target && target.key() == record_.key();
  }

  Entry record_;
  std::string_view stem_;
  bool is_provided_ = false;
  bool has_deleted_ = false;
  bool has_trivial_ = false;
};

}  // namespace

// A type gets its number when it is first met, and is read at once only if something holds it by
// value. What pointers lead to waits in a queue, so neither cycles nor long chains recurse.
class DwarfTypes::Reader {
 public:
  explicit Reader(Types& all) : types(all) {}

  TypeId type_of(const Entry& owner) {
    const TypeId id = held_by(owner);
    while (!waiting_.empty()) {
      const Entry next = waiting_.back();
      waiting_.pop_back();
      whole(next);
    }
    return id;
  }

  TypeId array_of(TypeId element, std::uint64_t count) {
    const auto [found, is_new] = arrays_.try_emplace({element, count});
    if (is_new) found->second = add(array(element, count));
    return found->second;
  }

  Types& types;
  bool stops_at_pointers = false;

 private:
  enum class Progress : std::uint8_t { waiting, reading, whole };

  struct Slot {
    TypeId id = void_type;
    Progress progress = Progress::waiting;
  };

  TypeId add(Type type) {
    types.push_back(std::move(type));
    return static_cast<TypeId>(types.size() - 1);
  }

  TypeId unknown() {
    if (unknown_ == void_type) unknown_ = add({.kind = Kind::opaque, .name = "?"});
    return unknown_;
  }

  Slot& slot_of(const Entry& type) {
    const auto [found, is_new] = slots_.try_emplace(type.key());
    if (is_new) {
      found->second.id = add({});
      waiting_.push_back(type);
    }
    return found->second;
  }

  TypeId whole(const Entry& type) {
    Slot& slot = slot_of(type);
    if (slot.progress == Progress::whole) return slot.id;
    if (slot.progress == Progress::reading || depth_ == deepest_nesting) return unknown();
    slot.progress = Progress::reading;
    ++depth_;
    Type filled = read(type);
    --depth_;
    filled.name = names_.spell(type);
    types[slot.id] = std::move(filled);
    slot.progress = Progress::whole;
    return slot.id;
  }

  TypeId whole_target(const Entry& owner) {
    if (const Entry target = target_of(owner)) return whole(target);
    return find_inherited(owner, Attribute::type).value ? unknown() : void_type;
  }

  TypeId held_by(const Entry& owner) {
    const Entry type = stops_at_pointers ? target_of(owner) : Entry();
    if (!type) return whole_target(owner);
    TypeId& id = held_[type.key()];
    if (id != void_type) return id;
    const Entry pointer = without_aliases(type);
    const bool is_cut = pointer.tag() == Tag::pointer_type &&
                        without_aliases(target_of(pointer)).tag() != Tag::base_type;
    if (!is_cut) return id = whole(type);
    Type address = scalar(Kind::pointer, type.unit().encoding.address_size);
    address.name = names_.spell(type);
    address.element = unknown();
    return id = add(std::move(address));
  }

  Type read(const Entry& type) {
    const std::uint64_t word = type.unit().encoding.address_size;
    switch (type.tag()) {
      case Tag::base_type: return read_base(type);
      case Tag::pointer_type: return read_address(type, Kind::pointer);
      case Tag::reference_type:
      case Tag::rvalue_reference_type: return read_address(type, Kind::reference);
      case Tag::unspecified_type: return scalar(Kind::pointer, word);  // nullptr's.
      case Tag::ptr_to_member_type: return read_member_pointer(type, word);
      case Tag::subroutine_type: return {.kind = Kind::function};
      case Tag::enumeration_type: return read_enumeration(type);
      case Tag::array_type: return read_array(type);
      case Tag::structure_type:
      case Tag::class_type:
      case Tag::union_type:
        return type.find(Attribute::declaration) ? read_declared(type) : read_record(type);
      default: return is_alias(type.tag()) ? read_alias(type) : Type{.kind = Kind::opaque};
    }
  }

  Type read_base(const Entry& type) {
    const std::uint64_t size = number_of(type, Attribute::byte_size);
    const auto complex_of = [&](const Type& part) {
      return Type{.kind = Kind::complex,
                  .size = size,
                  .alignment = part.alignment,
                  .element = add(part),
                  .count = 2};
    };
    const Kind integer = name_of(type) == "wchar_t" ? Kind::character : Kind::integer;
    switch (static_cast<Encoding>(number_of(type, Attribute::encoding))) {
      case Encoding::boolean: return scalar(Kind::boolean, size);
      case Encoding::real: return real(type, size);
      case Encoding::signed_integer: return scalar(integer, size, true);
      case Encoding::unsigned_integer: return scalar(integer, size);
      case Encoding::signed_char: return scalar(Kind::character, size, true);
      case Encoding::unsigned_char:
      case Encoding::utf: return scalar(Kind::character, size);
      case Encoding::complex_float: return complex_of(real(type, size / 2));
      case Encoding::gnu_complex_integer: return complex_of(scalar(Kind::integer, size / 2, true));
      default: return scalar(Kind::opaque, size);
    }
  }

  // In C, these typedefs are all that tells a small number from a character.
  Type read_alias(const Entry& type) {
    const TypeId target = whole_target(type);
    Type copy = types[target];
    const std::string_view name = name_of(type);
    if (copy.kind == Kind::character && name.ends_with("8_t") && name != "char8_t") {
      copy.kind = Kind::integer;
    } else if (name == "wchar_t" || name == "char16_t" || name == "char32_t") {
      if (copy.kind == Kind::integer) copy.kind = Kind::character;
    }
    return copy;
  }

  Type read_address(const Entry& type, Kind kind) {
    Type address = scalar(kind, type.unit().encoding.address_size);
    if (const Entry target = target_of(type)) address.element = slot_of(target).id;
    return address;
  }

  Type read_member_pointer(const Entry& type, std::uint64_t word) {
    Type offset = scalar(Kind::integer, word, true);
    if (without_aliases(target_of(type)).tag() != Tag::subroutine_type) return offset;
    Type code = scalar(Kind::pointer, word);
    code.element = add({.kind = Kind::function});
    return {.kind = Kind::record,
            .size = 2 * word,
            .alignment = offset.alignment,
            .members = {{"function", add(code)}, {"adjustment", add(offset), 8 * word}}};
  }

  Type read_enumeration(const Entry& type) {
    const TypeId underlying = whole_target(type);
    const std::uint64_t size = number_of(type, Attribute::byte_size);
    Type enumeration = scalar(Kind::enumeration, size != 0 ? size : types[underlying].size,
                              types[underlying].is_signed);
    type.for_each_child([&](const Entry& child) {
      if (child.tag() != Tag::enumerator) return;
      const dwarf::Value value = child.find(Attribute::const_value);
      if (underlying == void_type && value.form == dwarf::Form::sdata) enumeration.is_signed = true;
      enumeration.enumerators.push_back({std::string(name_of(child)), value.number});
    });
    return enumeration;
  }

  Type array(TypeId element, std::uint64_t count) const {
    const Type& part = types[element];
    std::uint64_t size = 0;
    if (__builtin_mul_overflow(part.size, count, &size)) size = count = 0;
    return {.kind = Kind::array,
            .name = array_name(part.name, count),
            .size = size,
            .alignment = part.alignment,
            .is_non_trivial = part.is_non_trivial,
            .element = element,
            .count = count};
  }

  Type read_array(const Entry& type) {
    TypeId element = whole_target(type);
    std::vector<std::optional<std::uint64_t>> dimensions = dimensions_of(type);
    dimensions.resize(std::clamp<std::size_t>(dimensions.size(), 1, deepest_nesting));
    for (std::size_t index = dimensions.size() - 1; index > 0; --index) {
      element = array_of(element, dimensions[index].value_or(0));
    }
    Type outer = array(element, dimensions[0].value_or(0));
    if (type.find(Attribute::gnu_vector)) {
      outer.kind = Kind::vector;
      outer.size = std::bit_ceil(std::min<std::uint64_t>(outer.size, 1U << 16U));
      outer.alignment = static_cast<std::uint32_t>(outer.size);
    }
    return outer;
  }

  // A class that is only declared has a constructor elsewhere, and most such are passed by address.
  Type read_declared(const Entry& type) {
    Type declared = {
        .kind = Kind::opaque, .canonical_name = names_.qualified(type), .is_non_trivial = true};
    if (declared.canonical_name.starts_with("std::__cxx11::basic_string<char,")) {
      // clang leaves this one to libstdc++'s own debug information, which is seldom installed.
      const std::uint64_t word = type.unit().encoding.address_size;
      Type letter = scalar(Kind::character, 1, true);
      letter.name = "char";
      Type text = scalar(Kind::pointer, word);
      text.element = add(letter);
      declared.kind = Kind::record;
      declared.size = 2 * word + 16;
      declared.alignment = text.alignment;
      declared.members = {{"_M_p", add(text)},
                          {"_M_string_length", add(scalar(Kind::integer, word)), 8 * word}};
    } else if (const Entry definition = names_.definition_of(type)) {
      const TypeId id = whole(definition);
      return types[id];
    }
    return declared;
  }

  void read_member(const Entry& entry, Type& record) {
    if (entry.find(Attribute::declaration)) return;  // It is static.
    const bool is_standard = record.canonical_name.starts_with("std::");
    const TypeId id = is_standard ? whole_target(entry) : held_by(entry);
    const Type& type = types[id];
    const std::optional<std::uint64_t> bit_offset = bit_offset_of(entry, type.size);
    record.is_non_trivial = record.is_non_trivial || type.is_non_trivial || !bit_offset;
    if (!bit_offset) return;
    const dwarf::Value width = entry.find(Attribute::bit_size);
    record.members.push_back({.name = std::string(name_of(entry)),
                              .type = id,
                              .bit_offset = *bit_offset,
                              .bit_size = static_cast<std::uint32_t>(width.number),
                              .is_bit_field = static_cast<bool>(width),
                              .is_base = entry.tag() == Tag::inheritance,
                              .is_hidden = name_of(entry).starts_with("_vptr")});
    record.alignment = std::max(record.alignment, type.alignment);
  }

  Type read_record(const Entry& type) {
    Type record = {.kind = type.tag() == Tag::union_type ? Kind::union_type : Kind::record,
                   .canonical_name = names_.qualified(type),
                   .size = number_of(type, Attribute::byte_size)};
    SpecialMembers special(type);
    type.for_each_child([&](const Entry& child) {
      if (child.tag() == Tag::member || child.tag() == Tag::inheritance) read_member(child, record);
      if (child.tag() == Tag::subprogram) special.note(child);
    });
    // DWARF does not say that a struct is packed, but its layout may.
    const auto is_misplaced = [&](const Member& member) {
      return !member.is_bit_field && member.bit_offset / 8 % types[member.type].alignment != 0;
    };
    if (record.size % record.alignment != 0 || std::ranges::any_of(record.members, is_misplaced)) {
      record.alignment = 1;
    }
    const auto stated = static_cast<std::uint32_t>(number_of(type, Attribute::alignment));
    if (std::has_single_bit(stated)) record.alignment = stated;
    const dwarf::Value passing = type.find(Attribute::calling_convention);
    record.is_non_trivial = passing ? passing.number == passed_by_reference
                                    : record.is_non_trivial || special.are_non_trivial();
    return record;
  }

  DwarfNames names_;
  std::unordered_map<std::uint64_t, Slot> slots_;   // By the key of the entry.
  std::unordered_map<std::uint64_t, TypeId> held_;  // The same.
  std::map<std::pair<TypeId, std::uint64_t>, TypeId> arrays_;
  std::vector<Entry> waiting_;
  TypeId unknown_ = void_type;
  unsigned depth_ = 0;
};

DwarfTypes::DwarfTypes(Types& types) : reader_(std::make_unique<Reader>(types)) {}
DwarfTypes::~DwarfTypes() = default;

const Types& DwarfTypes::types() const { return reader_->types; }
void DwarfTypes::stop_at_pointers() { reader_->stops_at_pointers = true; }
TypeId DwarfTypes::type_of(const Entry& owner) { return reader_->type_of(owner); }

TypeId DwarfTypes::array_of(TypeId element, std::uint64_t count) {
  return reader_->array_of(element, count);
}

Signature DwarfTypes::signature_of(const Entry& function) {
  Signature signature = {.result = type_of(function)};
  function.walk([&](const Entry& child, std::uint32_t) {
    if (child.tag() == Tag::formal_parameter) {
      if (signature.parameters.empty()) {
        signature.has_this = static_cast<bool>(find_inherited(child, Attribute::artificial).value);
      }
      signature.parameters.push_back({std::string(name_of(child)), type_of(child)});
    } else if (child.tag() == Tag::unspecified_parameters) {
      signature.fixed_count = signature.parameters.size();
    }
    return child.tag() == Tag::gnu_formal_parameter_pack ? dwarf::Step::into : dwarf::Step::over;
  });
  return signature;
}

}  // namespace cairn::abi
