// The one model of C and C++ types, laid out for some target. DWARF and libclang fill it; calling
// conventions classify it; values are shown by it; trace files store it.
//
// Typedefs and qualifiers survive only in a type's name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cairn::abi {

// A position in `Types`. Types may refer to each other in a cycle.
using TypeId = std::uint32_t;

// Trace files store these numbers, so new kinds go at the end.
enum class Kind : std::uint8_t {
  nothing,  // void
  opaque,   // Incomplete, or of a kind that Cairn does not look into.
  boolean,
  character,
  integer,
  floating,
  extended,  // The x87's 80-bit format, whatever its padding.
  complex,   // Of two `element`s.
  enumeration,
  pointer,
  reference,
  function,
  array,
  vector,  // For SIMD.
  record,
  union_type,
};

struct Member {
  std::string name;  // Empty for a base class, and for an anonymous member.
  TypeId type = 0;
  std::uint64_t bit_offset = 0;
  std::uint32_t bit_size = 0;  // 0 unless it is a bit field.
  bool is_bit_field = false;
  bool is_base = false;
  bool is_hidden = false;  // Put there by the compiler, as the pointer to a vtable is.
};

struct Enumerator {
  std::string name;
  std::uint64_t value = 0;  // Sign-extended when the type is signed.
};

struct Type {
  Kind kind = Kind::nothing;
  std::string name;            // As the source spells it: "const char *", "size_t".
  std::string canonical_name;  // Of a record, behind any typedef: "std::vector<int, …>".
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  bool is_signed = false;
  bool is_non_trivial = false;  // For the purposes of calls, so it is passed by address.
  TypeId element = 0;           // What is pointed to, or repeated.
  std::uint64_t count = 0;
  std::vector<Member> members = {};
  std::vector<Enumerator> enumerators = {};

  // Only other machines' conventions ask these, so only libclang says, and trace files leave them
  // out. The first: it has a constructor, destructor, base, virtual function or private member.
  bool is_more_than_data = false;
  std::uint32_t member_alignment = 0;    // The largest of its members', where that is known.
  std::uint32_t required_alignment = 0;  // What an attribute on it, or on a member, asks for.
};

using Types = std::vector<Type>;

// By convention, the first of any `Types`.
inline constexpr TypeId void_type = 0;

}  // namespace cairn::abi
