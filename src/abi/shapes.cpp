#include "abi/shapes.hpp"

#include <algorithm>

namespace cairn::abi {
namespace {

void append_leaves(const Types& types, const Leaf& whole, std::vector<Leaf>& leaves) {
  const Type& type = *whole.type;
  const auto descend = [&](const Type& part, std::uint64_t offset) {
    const bool is_in_union = whole.is_in_union || type.kind == Kind::union_type;
    return Leaf{&part, whole.offset + offset, part.size, 0, is_in_union};
  };
  if (is_record(type)) {
    for (const Member& member : type.members) {
      Leaf part = descend(types[member.type], member.bit_offset / 8);
      if (!member.is_bit_field) {
        append_leaves(types, part, leaves);
      } else if (member.bit_size != 0) {
        part.bit_size = member.bit_size;
        part.size = (member.bit_offset % 8 + member.bit_size + 7) / 8;
        leaves.push_back(part);
      }
    }
  } else if (type.kind == Kind::complex || (type.kind == Kind::array && type.count != 0)) {
    const Type& element = types[type.element];
    for (std::uint64_t offset = 0; element.size != 0 && offset < type.size;
         offset += element.size) {
      append_leaves(types, descend(element, offset), leaves);
    }
  } else {
    leaves.push_back(whole);
  }
}

}  // namespace

std::vector<Leaf> leaves_of(const Types& types, const Type& type) {
  std::vector<Leaf> leaves;
  append_leaves(types, {.type = &type, .size = type.size}, leaves);
  return leaves;
}

std::optional<Homogeneous> as_homogeneous(const Types& types, const Type& type) {
  constexpr std::uint64_t most = 4;
  constexpr std::uint64_t widest_vector = 64;
  if (type.size > most * widest_vector || type.is_non_trivial) return {};
  const std::vector<Leaf> leaves = leaves_of(types, type);
  if (leaves.empty()) return {};
  const Type& first = *leaves[0].type;
  if ((first.kind != Kind::floating && first.kind != Kind::vector) || first.size == 0) return {};
  const std::uint64_t count = type.size / first.size;
  if (count > most || type.size % first.size != 0) return {};
  unsigned filled = 0;
  for (const Leaf& leaf : leaves) {
    if (leaf.type->kind != first.kind || leaf.size != first.size) return {};
    filled |= 1U << (leaf.offset / first.size % most);
  }
  if (filled != (1U << count) - 1) return {};
  return Homogeneous{&first, count};
}

std::optional<Homogeneous> as_vectorcall(const Types& types, const Type& type) {
  const std::optional<Homogeneous> shape = as_homogeneous(types, type);
  if (!shape) return {};
  return shape->element->size >= (shape->element->kind == Kind::vector ? 16 : 4) ? shape
                                                                                 : std::nullopt;
}

const Type& unwrapped(const Types& types, const Type& type) {
  const Type* core = &type;
  while (true) {
    const auto fills = [&](const Member& member) {
      return !member.is_bit_field && types[member.type].size == core->size;
    };
    const auto only = std::ranges::find_if(core->members, fills);
    if (core->kind == Kind::array && core->count == 1) {
      core = &types[core->element];
    } else if (core->kind == Kind::record && core->size != 0 && only != core->members.end()) {
      core = &types[only->type];
    } else {
      return *core;
    }
  }
}

bool holds_union(const Types& types, const Type& type,
                 bool (*is_sought)(const Types&, const Type&)) {
  if (type.kind == Kind::array) return holds_union(types, types[type.element], is_sought);
  if (type.kind == Kind::union_type && (is_sought == nullptr || is_sought(types, type)))
    return true;
  return std::ranges::any_of(type.members, [&](const Member& member) {
    return holds_union(types, types[member.type], is_sought);
  });
}

bool is_empty(const Types& types, const Type& type) {
  if (type.kind == Kind::array) return type.count == 0 || is_empty(types, types[type.element]);
  return is_record(type) && std::ranges::all_of(type.members, [&](const Member& member) {
           return member.is_bit_field ? member.name.empty() : is_empty(types, types[member.type]);
         });
}

}  // namespace cairn::abi
