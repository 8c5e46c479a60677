#include "toolchain/declarations.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/failure.hpp"
#include "toolchain/clang_types.hpp"
#include "toolchain/clang_unit.hpp"

namespace cairn::toolchain {
namespace {

using abi::Kind;
using clang::api;
using clang::Cursor;
using clang::CursorKind;

const char* const main_name = "declarations";
const char* const prelude_name = "/cairn/prelude.h";
constexpr std::string_view variadic_name = "cairn_variadic_arguments";

// What people take for granted when they type a declaration. <immintrin.h> takes too long to parse.
constexpr std::string_view prelude = R"(
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
typedef __PTRDIFF_TYPE__ ssize_t;
#ifndef __cplusplus
#define static_assert _Static_assert
typedef __CHAR16_TYPE__ char16_t;
typedef __CHAR32_TYPE__ char32_t;
#endif
#if defined __i386__ || defined __x86_64__
#define CAIRN_VECTOR(T, name, size) typedef T name __attribute__((vector_size(size), aligned(size)));
#define CAIRN_VECTORS(bits) CAIRN_VECTOR(float, __m##bits, bits / 8) \
  CAIRN_VECTOR(double, __m##bits##d, bits / 8) CAIRN_VECTOR(long long, __m##bits##i, bits / 8)
CAIRN_VECTOR(long long, __m64, 8) CAIRN_VECTORS(128) CAIRN_VECTORS(256) CAIRN_VECTORS(512)
#endif
)";

// With the headers of those of C++'s library types that the text names.
std::string prelude_for(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> homes[] = {
      {"array", "array"},   {"complex", "complex"},   {"function", "functional"},
      {"int", "cstdint"},   {"map", "map"},           {"optional", "optional"},
      {"pair", "utility"},  {"shared_ptr", "memory"}, {"size_t", "cstddef"},
      {"span", "span"},     {"string", "string"},     {"tuple", "tuple"},
      {"uint", "cstdint"},  {"unique_ptr", "memory"}, {"variant", "variant"},
      {"vector", "vector"},
  };
  std::string source(prelude);
  for (const auto& [name, header] : homes) {
    if (text.find(std::string("std::").append(name)) == std::string_view::npos) continue;
    source += concatenate("#ifdef __cplusplus\n#include <", header, ">\n#endif\n");
  }
  return source;
}

// One way to read the source.
struct Dialect {
  Language language = Language::c;
  bool has_prelude = false;  // And so needs no C library for the target.
};

ClangUnit parse(const Declarations& declarations, const abi::Target& target, Dialect dialect,
                std::string_view probes = {}) {
  const bool is_cpp = dialect.language == Language::cpp;
  std::vector<std::string> flags = {"--target=" + target.triple,
                                    is_cpp ? "-xc++" : "-xc",
                                    is_cpp ? "-std=gnu++20" : "-std=gnu17",
                                    "-fdeclspec",
                                    "-Werror=implicit-int",
                                    "-Wno-extra-semi",
                                    "-fno-builtin"};
  if (!api().resource_folder.empty()) flags.push_back("-resource-dir=" + api().resource_folder);
  if (!probes.empty()) flags.insert(flags.end(), {"-fno-access-control", "-ferror-limit=0"});
  if (const abi::Convention& row = *target.convention; row.scheme == abi::Scheme::riscv) {
    flags.push_back(concatenate("-mabi=", row.name));
    flags.push_back(concatenate("-march=rv", 8 * row.machine().word_size, "ima",
                                std::string_view("fd", row.floating_size / 4), 'c'));
  }
  flags.insert(flags.end(), declarations.flags.begin(), declarations.flags.end());
  if (dialect.has_prelude) flags.insert(flags.end(), {"-ffreestanding", "-include", prelude_name});
  if (!declarations.header.empty()) flags.insert(flags.end(), {"-include", declarations.header});

  // The last semicolon may be left out.
  std::string source = declarations.text;
  const std::string_view last_line = std::string_view(source).substr(source.rfind('\n') + 1);
  source += last_line.find_first_of("#/") != std::string_view::npos ? "\n;"
            : source.ends_with(';')                                 ? ""
                                                                    : ";";
  if (!declarations.variadic_types.empty()) {
    source += concatenate("\nvoid ", variadic_name, '(', declarations.variadic_types, ");");
  }
  std::vector<ClangUnit::File> files = {{main_name, concatenate(source, '\n', probes)},
                                        {prelude_name, prelude_for(declarations.text)}};
  if (declarations.header_text) files.push_back({declarations.header, *declarations.header_text});
  return {flags, files};
}

bool is_named_as_cpp(std::string_view header) {
  constexpr std::array suffixes = {".hpp", ".hh", ".hxx", ".h++", ".HPP", ".cpp", ".cc", ".cxx"};
  return std::ranges::any_of(suffixes, [&](const char* it) { return header.ends_with(it); });
}

// The first that parses. When none does, the one that came nearest has the most useful messages.
std::pair<Dialect, ClangUnit> choose_dialect(const Declarations& declarations,
                                             const abi::Target& target) {
  const bool is_cpp = is_named_as_cpp(declarations.header);
  std::optional<ClangUnit::Errors> fewest;
  std::string messages;
  for (const Language language : {Language::c, Language::cpp}) {
    for (const bool has_prelude : {false, true}) {
      if (declarations.language.value_or(is_cpp ? Language::cpp : language) != language) continue;
      ClangUnit unit = parse(declarations, target, {language, has_prelude});
      const ClangUnit::Errors errors = unit.errors();
      if (errors.count == 0) return {Dialect{language, has_prelude}, std::move(unit)};
      if (!fewest || std::pair(errors.count, fewest->first_offset) <
                         std::pair(fewest->count, errors.first_offset)) {
        fewest = errors;
        messages = unit.messages(clang::error_severity);
      }
    }
  }
  throw Failure(messages);
}

bool is_class(Cursor cursor) {
  return cursor.kind >= CursorKind::struct_decl && cursor.kind <= CursorKind::class_decl;
}

bool is_member(Cursor cursor) {
  return cursor.kind == CursorKind::method ||
         (cursor.kind >= CursorKind::constructor && cursor.kind <= CursorKind::conversion);
}

void append_functions(Cursor scope, std::vector<Cursor>& functions) {
  for (const Cursor child : children_of(scope)) {
    if (child.kind == CursorKind::function || is_member(child)) {
      const CursorKind parent = api().getCursorSemanticParent(child).kind;
      const bool is_template =
          parent == CursorKind::class_template || parent == CursorKind::partial_specialization;
      const bool is_absent = api().getCursorAvailability(child) == clang::not_available ||
                             api().CXXMethod_isDefaulted(child) != 0;
      if (!is_template && !is_absent) functions.push_back(child);
    } else if (is_class(child)
                   ? !name_of(child).starts_with(Probes::prefix)
                   : child.kind == CursorKind::name_space || child.kind == CursorKind::linkage ||
                         child.kind == CursorKind::unexposed ||
                         child.kind == CursorKind::friend_decl) {
      append_functions(child, functions);
    }
  }
}

std::string qualified_name(Cursor function) {
  std::string name = name_of(function);
  for (Cursor scope = api().getCursorSemanticParent(function);;
       scope = api().getCursorSemanticParent(scope)) {
    if (scope.kind == CursorKind::linkage || scope.kind == CursorKind::unexposed) continue;
    if (!is_class(scope) && scope.kind != CursorKind::name_space) return name;
    if (const std::string outer = name_of(scope); !outer.empty()) name.insert(0, outer + "::");
  }
}

// Those that were asked for, once each, in the order of the source.
std::vector<Cursor> select(const std::vector<Cursor>& all, const Declarations& declarations,
                           const ClangUnit& unit) {
  clang::Handle own =
      unit.file_named(declarations.header.empty() ? main_name : declarations.header);
  const auto is_own = [&](Cursor function) { return ClangUnit::is_in(function, own); };
  const bool has_own = std::ranges::any_of(all, is_own);  // Some headers only include others.
  std::set<std::string> seen;
  std::set<std::string> missing(declarations.functions.begin(), declarations.functions.end());
  std::vector<Cursor> chosen;
  for (const Cursor function : all) {
    const std::string name = "::" + qualified_name(function);
    bool is_wanted = declarations.functions.empty() && (!has_own || is_own(function));
    for (const std::string& wanted : declarations.functions) {
      if (!name.ends_with("::" + wanted)) continue;
      is_wanted = true;
      missing.erase(wanted);
    }
    if (is_wanted && seen.insert(take(api().getCursorUSR(function))).second)
      chosen.push_back(function);
  }
  const std::string source = declarations.header.empty() ? "the text" : declarations.header;
  if (!missing.empty())
    throw Failure(Printable{source}, " declares no function '", Printable{*missing.begin()}, "'");
  return chosen;
}

// libclang has no question for it, but a function's type spells it. So may the types of the
// parameters and the result, when they point to functions.
int regparm_of(clang::Type function) {
  const auto sum_in = [](clang::Type type) {
    constexpr std::string_view mark = "regparm (";
    const std::string spelling = name_of(type);
    int sum = 0;
    for (std::size_t at = 0; (at = spelling.find(mark, at)) != std::string::npos;) {
      sum += spelling[at += mark.size()] - '0';
    }
    return sum;
  };
  int count = sum_in(function) - sum_in(api().getResultType(function));
  for (int index = 0; index < api().getNumArgTypes(function); ++index) {
    count -= sum_in(api().getArgType(function, index));
  }
  return count;
}

std::string_view name_of(clang::Calling calling) {
  switch (calling) {
    case clang::Calling::stdcall: return "stdcall";
    case clang::Calling::fastcall: return "fastcall";
    case clang::Calling::thiscall: return "thiscall";
    case clang::Calling::vectorcall: return "vectorcall";
    case clang::Calling::win64: return "ms64";
    case clang::Calling::sysv64: return "sysv64";
    default: return {};
  }
}

// "int (*f)(int)" from "int (*)(int)".
std::string declare(std::string type, const std::string& name) {
  if (name.empty()) return type;
  const std::size_t outside = type.rfind('>') + 1;
  std::size_t place = std::min(type.find_first_of(")[", outside), type.size());
  if (place < type.size() && type[place] == ')' && type.find_first_of("*&") > place)
    place = type.size();
  const bool touches =
      place == 0 || type[place - 1] == '*' || type[place - 1] == '&' || type[place - 1] == ' ';
  return type.insert(place, touches ? name : ' ' + name);
}

class Reader {
 public:
  Reader(abi::Prototypes& read, Probes* probes)
      : read_(read), types_(read.types, read.target.convention->architecture, probes) {}

  // With the default argument promotions.
  void read_variadic(Cursor example) {
    const clang::Type type = api().getCanonicalType(api().getCursorType(example));
    for (abi::Parameter parameter : parameters_of(example, type)) {
      const abi::Type& given = read_.types[parameter.type];
      const bool is_integer = given.kind == Kind::integer || given.kind == Kind::boolean ||
                              given.kind == Kind::enumeration;
      if (given.kind == Kind::floating && given.size == 4) {
        parameter.type =
            types_.add({.kind = Kind::floating, .name = "double", .size = 8, .alignment = 8});
      } else if (is_integer && given.size < 4) {
        parameter.type =
            types_.add({.kind = Kind::integer, .name = "int", .size = 4, .alignment = 4});
      }
      variadic_.push_back(parameter);
    }
  }

  abi::Prototype read(Cursor function) {
    const clang::Type written = api().getCursorType(function);
    const clang::Type type = api().getCanonicalType(written);
    abi::Prototype prototype = {.name = qualified_name(function),
                                .convention = convention_of(type)};
    abi::Signature& signature = prototype.signature;
    const std::string result = clang::name_of(api().getResultType(written));
    signature.result = types_.read(api().getResultType(type), result);
    signature.parameters = parameters_of(function, type);
    const bool is_variadic =
        type.kind != clang::TypeKind::unprototyped && api().isFunctionTypeVariadic(type) != 0;

    std::string list;
    for (const abi::Parameter& parameter : signature.parameters) {
      list.append(list.empty() ? "" : ", ") +=
          declare(read_.types[parameter.type].name, parameter.name);
    }
    if (is_variadic) list += list.empty() ? "..." : ", ...";
    const bool has_result =
        function.kind == CursorKind::function || function.kind == CursorKind::method;
    prototype.declaration = declare(has_result ? result : "", prototype.name + '(' + list + ')');

    if (is_member(function) && api().CXXMethod_isStatic(function) == 0)
      add_this(function, prototype);
    prototype.symbol = symbol_of(function, prototype);
    if (is_variadic) {
      signature.fixed_count = signature.parameters.size();
      signature.parameters.insert(signature.parameters.end(), variadic_.begin(), variadic_.end());
    }
    prototype.passing = plan_call(prototype.convention, read_.types, signature);
    return prototype;
  }

 private:
  std::vector<abi::Parameter> parameters_of(Cursor function, clang::Type type) {
    std::vector<abi::Parameter> parameters;
    for (int index = 0; index < api().getNumArgTypes(type); ++index) {
      const Cursor argument = api().Cursor_getArgument(function, index);
      parameters.push_back(
          {clang::name_of(argument), types_.read(api().getArgType(type, index),
                                                 clang::name_of(api().getCursorType(argument)))});
    }
    return parameters;
  }

  void add_this(Cursor function, abi::Prototype& prototype) {
    const std::uint8_t word = prototype.convention.machine().word_size;
    const std::string name =
        concatenate(api().CXXMethod_isConst(function) != 0 ? "const " : "",
                    clang::name_of(api().getCursorSemanticParent(function)), " *");
    const abi::TypeId pointer =
        types_.add({.kind = Kind::pointer, .name = name, .size = word, .alignment = word});
    abi::Signature& signature = prototype.signature;
    signature.parameters.insert(signature.parameters.begin(), {"this", pointer});
    signature.has_this = true;
    if (function.kind == CursorKind::constructor &&
        prototype.convention.platform == abi::Platform::microsoft) {
      signature.result = pointer;
    }
  }

  abi::Convention convention_of(clang::Type type) const {
    const abi::Convention& usual = *read_.target.convention;
    const clang::Calling calling = api().getFunctionTypeCallingConv(type);
    const abi::Convention* row =
        calling == clang::Calling::c ? &usual : find_variant(usual, name_of(calling));
    if (row == nullptr) {
      throw Failure("the table has no row on ", Printable{read_.target.triple},
                    " for the calling convention of '", clang::name_of(type), "'");
    }
    const int count = usual.architecture == abi::Architecture::x86 ? regparm_of(type) : 0;
    if (count == 0) {
      // Only the caller knows how much a variadic call pushed, so compilers fall back on cdecl.
      const bool falls_back = row->cleanup == abi::Party::callee &&
                              type.kind != clang::TypeKind::unprototyped &&
                              api().isFunctionTypeVariadic(type) != 0;
      return falls_back ? *find_convention(usual.architecture, usual.platform) : *row;
    }
    abi::Convention combined =
        *find_variant(usual, concatenate("regparm", std::clamp(count, 1, 3)));
    if (calling == clang::Calling::stdcall) {
      combined.cleanup = row->cleanup;
      combined.decoration = row->decoration;
    }
    return combined;
  }

  // clang knows nothing of a convention that was chosen on Cairn's command line.
  std::string symbol_of(Cursor function, const abi::Prototype& prototype) const {
    if (prototype.convention.scheme == abi::Scheme::system_call) return {};
    const abi::Convention& row = prototype.convention;
    if (function.kind == CursorKind::destructor && row.platform == abi::Platform::microsoft) {
      // The usual answer is a helper that only classes with virtual bases have.
      const std::unique_ptr<clang::Strings, void (*)(clang::Strings*)> all(
          api().Cursor_getCXXManglings(function), api().disposeStringSet);
      if (all && all->count > 0) return api().getCString(all->strings[0]);
    }
    std::string symbol = take(api().Cursor_getMangling(function));
    const abi::Convention& usual = *find_convention(row.architecture, row.platform);
    if (!read_.target.is_chosen || symbol != usual.decorate(prototype.name, 0)) return symbol;
    std::uint64_t bytes = 0;
    for (const abi::Parameter& parameter : prototype.signature.parameters) {
      bytes += round_up(read_.types[parameter.type].size, row.machine().word_size);
    }
    return row.decorate(prototype.name, bytes);
  }

  abi::Prototypes& read_;
  ClangTypes types_;
  std::vector<abi::Parameter> variadic_;
};

// Returns why each function that could not be read was not.
std::vector<std::string> read_unit(const ClangUnit& unit, const Declarations& declarations,
                                   Probes* probes, abi::Prototypes& read) {
  std::vector<Cursor> all;
  append_functions(unit.root(), all);
  std::vector<std::string> problems;
  const auto attempt = [&](Cursor function, auto action) {
    try {
      action();
    } catch (const Failure& failure) {
      problems.push_back(
          concatenate(Printable{qualified_name(function)}, ": ", Printable{failure.what()}));
    }
  };
  Reader reader(read, probes);
  if (!all.empty() && clang::name_of(all.back()) == variadic_name) {
    attempt(all.back(), [&] { reader.read_variadic(all.back()); });
    all.pop_back();
  }
  for (const Cursor function : select(all, declarations, unit)) {
    attempt(function, [&] { read.functions.push_back(reader.read(function)); });
  }
  return problems;
}

}  // namespace

abi::Prototypes read_declarations(const Declarations& declarations, const abi::Target& target,
                                  std::vector<std::string>& notes) {
  auto [dialect, unit] = choose_dialect(declarations, target);
  if (declarations.header.empty()) {
    if (std::string warnings = unit.messages(clang::warning_severity); !warnings.empty()) {
      notes.push_back(std::move(warnings));
    }
  }
  for (Probes probes;; unit = parse(declarations, target, dialect, probes.source())) {
    probes.read(unit.root());
    abi::Prototypes read = {.target = target};
    const std::vector<std::string> problems =
        read_unit(unit, declarations, dialect.language == Language::cpp ? &probes : nullptr, read);
    if (probes.has_unanswered()) continue;

    const bool is_survey = !declarations.header.empty() && declarations.functions.empty();
    if (!problems.empty() && (!is_survey || read.functions.empty())) throw Failure(problems[0]);
    for (const std::string& problem : problems) notes.push_back("left out " + problem);
    return read;
  }
}

}  // namespace cairn::toolchain
