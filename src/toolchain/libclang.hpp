// The part of libclang's C interface that Cairn uses, loaded when it is first needed.
//
// The interface never changes what it has published, so one declaration serves every version, and
// building Cairn needs none of LLVM's headers. Linking the library would add 19 ms to every start.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

namespace cairn::toolchain::clang {

// clang-format off
enum class CursorKind : int {
  unexposed = 1, struct_decl, union_decl, class_decl, field = 6, function = 8, variable,
  type_definition = 20, method, name_space, linkage, constructor, destructor, conversion,
  type_parameter, value_parameter, template_parameter, function_template, class_template,
  partial_specialization, base = 44, aligned_attribute = 441, friend_decl = 603,
};

enum class TypeKind : int {
  invalid, unexposed, nothing, boolean, first_character, last_unsigned = 12, last_signed = 20,
  single, double_precision, long_double, null_pointer, float128 = 30, half, float16, bfloat16 = 39,
  complex = 100, pointer, reference = 103, rvalue_reference, record, enumeration, type_definition,
  unprototyped = 110, array = 112, vector, flexible_array, member_pointer = 117, elaborated = 119,
  extended_vector = 176, atomic,
};

enum class Calling : int {
  c = 1, stdcall, fastcall, thiscall, win64 = 10, sysv64, vectorcall,
};
// clang-format on

inline constexpr int public_access = 1;
inline constexpr int not_available = 2;  // As a deleted function is.
inline constexpr int warning_severity = 2;
inline constexpr int error_severity = 3;

struct Cursor {
  CursorKind kind;
  int extra;
  const void* data[3];
};

struct Type {
  TypeKind kind;
  void* data[2];
};

struct String {
  const void* data;
  unsigned flags;
};

struct Strings {
  String* strings;
  unsigned count;
};

struct Place {
  const void* data[2];
  unsigned offset;
};

struct UnsavedFile {
  const char* name;
  const char* contents;
  unsigned long size;
};

// An index, unit, file, diagnostic or result.
using Handle = void*;

// Each is "clang_" and this name in the library.
#define CAIRN_LIBCLANG_FUNCTIONS(F)                                                               \
  F(createIndex, Handle(int, int))                                                                \
  F(parseTranslationUnit2,                                                                        \
    int(Handle, const char*, const char* const*, int, UnsavedFile*, unsigned, unsigned, Handle*)) \
  F(disposeTranslationUnit, void(Handle))                                                         \
  F(getTranslationUnitCursor, Cursor(Handle))                                                     \
  F(getCString, const char*(String))                                                              \
  F(disposeString, void(String))                                                                  \
  F(getNumDiagnostics, unsigned(Handle))                                                          \
  F(getDiagnostic, Handle(Handle, unsigned))                                                      \
  F(getDiagnosticSeverity, int(Handle))                                                           \
  F(getDiagnosticLocation, Place(Handle))                                                         \
  F(formatDiagnostic, String(Handle, unsigned))                                                   \
  F(getExpansionLocation, void(Place, Handle*, unsigned*, unsigned*, unsigned*))                  \
  F(getFile, Handle(Handle, const char*))                                                         \
  F(File_isEqual, int(Handle, Handle))                                                            \
  F(getFileContents, const char*(Handle, Handle, std::size_t*))                                   \
  F(visitChildren, unsigned(Cursor, int (*)(Cursor, Cursor, void*), void*))                       \
  F(Type_visitFields, unsigned(Type, int (*)(Cursor, void*), void*))                              \
  F(getCursorSpelling, String(Cursor))                                                            \
  F(getCursorUSR, String(Cursor))                                                                 \
  F(getCursorLocation, Place(Cursor))                                                             \
  F(getCursorType, Type(Cursor))                                                                  \
  F(getCursorSemanticParent, Cursor(Cursor))                                                      \
  F(getCursorDefinition, Cursor(Cursor))                                                          \
  F(getSpecializedCursorTemplate, Cursor(Cursor))                                                 \
  F(getCursorAvailability, int(Cursor))                                                           \
  F(getCXXAccessSpecifier, int(Cursor))                                                           \
  F(isInvalidDeclaration, unsigned(Cursor))                                                       \
  F(Cursor_hasAttrs, unsigned(Cursor))                                                            \
  F(Cursor_getMangling, String(Cursor))                                                           \
  F(Cursor_getCXXManglings, Strings*(Cursor))                                                     \
  F(disposeStringSet, void(Strings*))                                                             \
  F(Cursor_getArgument, Cursor(Cursor, unsigned))                                                 \
  F(Cursor_getOffsetOfField, long long(Cursor))                                                   \
  F(getFieldDeclBitWidth, int(Cursor))                                                            \
  F(CXXMethod_isStatic, unsigned(Cursor))                                                         \
  F(CXXMethod_isConst, unsigned(Cursor))                                                          \
  F(CXXMethod_isDefaulted, unsigned(Cursor))                                                      \
  F(Cursor_Evaluate, Handle(Cursor))                                                              \
  F(EvalResult_getAsLongLong, long long(Handle))                                                  \
  F(EvalResult_dispose, void(Handle))                                                             \
  F(getTypeSpelling, String(Type))                                                                \
  F(getCanonicalType, Type(Type))                                                                 \
  F(getTypeDeclaration, Cursor(Type))                                                             \
  F(getTypedefDeclUnderlyingType, Type(Cursor))                                                   \
  F(getElementType, Type(Type))                                                                   \
  F(getNumElements, long long(Type))                                                              \
  F(getPointeeType, Type(Type))                                                                   \
  F(Type_getValueType, Type(Type))                                                                \
  F(Type_getTemplateArgumentAsType, Type(Type, unsigned))                                         \
  F(Type_getSizeOf, long long(Type))                                                              \
  F(Type_getAlignOf, long long(Type))                                                             \
  F(isPODType, unsigned(Type))                                                                    \
  F(getResultType, Type(Type))                                                                    \
  F(getNumArgTypes, int(Type))                                                                    \
  F(getArgType, Type(Type, unsigned))                                                             \
  F(isFunctionTypeVariadic, unsigned(Type))                                                       \
  F(getFunctionTypeCallingConv, Calling(Type))

struct Library {
#define CAIRN_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  CAIRN_LIBCLANG_FUNCTIONS(CAIRN_DECLARE)
#undef CAIRN_DECLARE

  Handle index = nullptr;
  std::string resource_folder;  // Holds the compiler's own headers, such as <stddef.h>.
};

// The newest that is installed, or the file that $CAIRN_LIBCLANG names. Throws a Failure that names
// the package when there is none.
const Library& api();

// Disposes of `string`.
std::string take(String string);

std::string name_of(Cursor cursor);
std::string name_of(Type type);
std::vector<Cursor> children_of(Cursor parent);
std::vector<Cursor> fields_of(Type record);

}  // namespace cairn::toolchain::clang
