// What calling conventions ask about the inside of a type.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "abi/types.hpp"

namespace cairn::abi {

inline bool is_record(const Type& type) {
  return type.kind == Kind::record || type.kind == Kind::union_type;
}

inline bool is_integral(const Type& type) {
  return type.kind == Kind::boolean || type.kind == Kind::character || type.kind == Kind::integer ||
         type.kind == Kind::enumeration;
}

inline bool is_address(const Type& type) {
  return type.kind == Kind::pointer || type.kind == Kind::reference;
}

// What one integer register, or a pair on x86, can load.
inline bool is_register_sized(std::uint64_t size) {
  return size == 1 || size == 2 || size == 4 || size == 8;
}

// A scalar, vector or flexible array inside a value. A complex number has two.
struct Leaf {
  const Type* type = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // For a bit field, of the bytes that it touches.
  std::uint32_t bit_size = 0;
  bool is_in_union = false;
};

// In the order of the source, less bit fields of no width. For small types only.
std::vector<Leaf> leaves_of(const Types& types, const Type& type);

// Up to four floats or vectors of one size, with nothing else and no gap. One of them alone counts.
struct Homogeneous {
  const Type* element = nullptr;
  std::uint64_t count = 0;
};

std::optional<Homogeneous> as_homogeneous(const Types& types, const Type& type);

// The same, of the floats and vectors that vectorcall puts in registers.
std::optional<Homogeneous> as_vectorcall(const Types& types, const Type& type);

// A float or vector that is not part of anything.
inline bool is_lone(const Type& type) {
  return type.kind == Kind::floating || type.kind == Kind::vector;
}

// Looks through structs and arrays that hold just one thing, and are no larger than it.
const Type& unwrapped(const Types& types, const Type& type);

// Whether it is a union or has one at any depth: any, or one that `is_sought` accepts.
bool holds_union(const Types& types, const Type& type,
                 bool (*is_sought)(const Types&, const Type&) = nullptr);

// It holds nothing but empty structs and unnamed bit fields, whatever its size.
bool is_empty(const Types& types, const Type& type);

}  // namespace cairn::abi
