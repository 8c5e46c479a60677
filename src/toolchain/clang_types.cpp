#include "toolchain/clang_types.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::toolchain {
namespace {

using abi::Kind;
using clang::api;
using clang::Cursor;
using clang::CursorKind;
using clang::TypeKind;

bool has_aligned_attribute(Cursor declaration) {
  return api().Cursor_hasAttrs(declaration) != 0 &&
         std::ranges::count(children_of(declaration), CursorKind::aligned_attribute,
                            &Cursor::kind) != 0;
}

// A name for a class that source can use, without its qualifiers.
std::string probe_name(clang::Type type) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name = name_of(api().getCursorType(api().getTypeDeclaration(type)));
  for (std::size_t at = 0; (at = name.find(anonymous)) != std::string::npos;) {
    name.erase(at, anonymous.size());
  }
  return name;
}

// libclang shows no children of a class that was made from a template, so the template stands in.
Cursor pattern_of(clang::Type type) {
  Cursor record = api().getTypeDeclaration(type);
  const auto is_content = [](Cursor child) {
    return child.kind == CursorKind::base || child.kind <= CursorKind::partial_specialization;
  };
  if (std::ranges::any_of(children_of(record), is_content)) return record;
  const Cursor pattern = api().getCursorDefinition(api().getSpecializedCursorTemplate(record));
  return pattern.kind <= CursorKind::partial_specialization ? pattern : record;
}

// Whether an attribute asks for more than `limit`, as __m128's does. libclang does not give an
// attribute's number, so it is taken to be the alignment of what it is on.
bool is_over_aligned(clang::Type type, long long limit) {
  if (api().Type_getAlignOf(type) <= limit) return false;
  const Cursor declaration = api().getTypeDeclaration(type);
  if (declaration.kind == CursorKind::type_definition) {
    return has_aligned_attribute(declaration) ||
           is_over_aligned(api().getTypedefDeclUnderlyingType(declaration), limit);
  }
  if (type.kind == TypeKind::array) return is_over_aligned(api().getElementType(type), limit);
  if (api().getCanonicalType(type).kind != TypeKind::record) return false;
  const auto asks = [&](Cursor part) {
    return (part.kind == CursorKind::field && has_aligned_attribute(part)) ||
           is_over_aligned(api().getCursorType(part), limit);
  };
  const Cursor pattern = pattern_of(type);
  return has_aligned_attribute(pattern) || std::ranges::any_of(fields_of(type), asks) ||
         std::ranges::any_of(children_of(pattern), [&](Cursor child) {
           return child.kind == CursorKind::base && asks(child);
         });
}

bool is_provided_constructor(Cursor member) {
  return member.kind == CursorKind::constructor && api().CXXMethod_isDefaulted(member) == 0 &&
         api().getCursorAvailability(member) != clang::not_available;
}

}  // namespace

void Probes::read(Cursor unit) {
  answers_.clear();
  parsed_ = numbers_.size();
  if (numbers_.empty()) return;
  for (const Cursor child : children_of(unit)) {
    std::string name = name_of(child);
    if (name.starts_with(prefix) && api().isInvalidDeclaration(child) == 0) {
      answers_.emplace(std::move(name), child);
    }
  }
}

std::optional<Cursor> Probes::ask(const std::string& declaration) {
  const auto [entry, is_new] = numbers_.try_emplace(declaration, numbers_.size());
  const std::string name = concatenate(prefix, entry->second);
  if (is_new) {
    for (const char character : declaration)
      source_ += character == '@' ? name : std::string{character};
    source_ += '\n';
  }
  const auto answer = answers_.find(name);
  return answer != answers_.end() ? std::optional(answer->second) : std::nullopt;
}

std::optional<long long> Probes::evaluate(const std::string& expression) {
  const std::optional<Cursor> variable = ask("const long long @ = " + expression + ';');
  clang::Handle result = variable ? api().Cursor_Evaluate(*variable) : nullptr;
  if (result == nullptr) return {};
  const long long value = api().EvalResult_getAsLongLong(result);
  api().EvalResult_dispose(result);
  return value;
}

abi::TypeId ClangTypes::add(abi::Type type) {
  types_.push_back(std::move(type));
  return static_cast<abi::TypeId>(types_.size() - 1);
}

abi::TypeId ClangTypes::read(clang::Type type, std::string name) {
  const abi::TypeId id = part(type, true);
  if (id == abi::void_type || types_[id].name == name) return id;
  abi::Type named = types_[id];
  named.name = std::move(name);
  return add(std::move(named));
}

abi::TypeId ClangTypes::part(clang::Type type, bool is_passed) {
  type = api().getCanonicalType(type);
  if (type.kind == TypeKind::nothing) return abi::void_type;
  if (const auto known = parts_.find({type.data[0], is_passed}); known != parts_.end())
    return known->second;
  const abi::TypeId id = add(read_canonical(type, is_passed));
  return parts_[{type.data[0], is_passed}] = id;
}

abi::Type ClangTypes::read_canonical(clang::Type type, bool is_passed) {
  const std::uint8_t word = machine_of(architecture_).word_size;
  const auto amount = [](long long or_error) {
    return static_cast<std::uint64_t>(std::max(or_error, 0LL));
  };
  abi::Type read = {.name = name_of(type)};
  if (type.kind == TypeKind::reference || type.kind == TypeKind::rvalue_reference) {
    return {.kind = Kind::reference, .name = read.name, .size = word, .alignment = word};
  }
  read.size = amount(api().Type_getSizeOf(type));
  read.alignment = static_cast<std::uint32_t>(std::max(api().Type_getAlignOf(type), 1LL));
  const auto repeating = [&](Kind kind) {
    read.kind = kind;
    read.element = part(api().getElementType(type));
    read.count = kind == Kind::complex ? 2 : amount(api().getNumElements(type));
  };
  // Of a class that is not trivial, Microsoft asks only about its own attribute.
  const auto asks_for_alignment = [&] {
    return read.is_non_trivial ? has_aligned_attribute(pattern_of(type))
                               : is_over_aligned(type, word);
  };
  const bool is_integer =
      (type.kind >= TypeKind::first_character && type.kind <= TypeKind::last_signed) ||
      read.name.ends_with("char8_t");
  const bool is_x86 = architecture_ <= abi::Architecture::x86_64;
  switch (type.kind) {
    case TypeKind::boolean: read.kind = Kind::boolean; break;
    case TypeKind::enumeration: read.kind = Kind::enumeration; break;
    case TypeKind::pointer:
    case TypeKind::null_pointer: read.kind = Kind::pointer; break;
    case TypeKind::single:
    case TypeKind::double_precision:
    case TypeKind::float128:
    case TypeKind::half:
    case TypeKind::float16:
    case TypeKind::bfloat16: read.kind = Kind::floating; break;
    case TypeKind::long_double:
      read.kind = is_x86 && read.size > 8 ? Kind::extended : Kind::floating;
      break;
    case TypeKind::complex: repeating(Kind::complex); break;
    case TypeKind::array:
    case TypeKind::flexible_array: repeating(Kind::array); break;
    case TypeKind::vector:
    case TypeKind::extended_vector: repeating(Kind::vector); break;
    case TypeKind::atomic: {
      const abi::TypeId plain = part(api().Type_getValueType(type));
      return types_[plain];
    }
    case TypeKind::member_pointer:  // One that is more than a word travels as a struct of integers.
      read.kind = Kind::integer;
      if (read.size <= word) break;
      read.kind = Kind::record;
      read.members = {{"", add({.kind = Kind::integer, .size = read.size})}};
      break;
    case TypeKind::record:
      read.kind = api().getTypeDeclaration(type).kind == CursorKind::union_decl ? Kind::union_type
                                                                                : Kind::record;
      if (probes_ != nullptr && is_passed) read_triviality(type, read);
      if (api().Type_getSizeOf(type) < 0) throw Failure("'", read.name, "' is an incomplete type");
      if (is_passed && architecture_ == abi::Architecture::x86 && asks_for_alignment()) {
        read.required_alignment = read.alignment;
      }
      if (read.is_non_trivial) break;
      if (probes_ != nullptr) read_bases(type, read);
      read_fields(type, read);
      break;
    default:
      read.kind = Kind::integer;
      if (is_integer) break;
      throw Failure("no rule is known for passing the type '", read.name, "'");
  }
  return read;
}

void ClangTypes::read_fields(clang::Type type, abi::Type& record) {
  for (const Cursor field : fields_of(type)) {
    const clang::Type written = api().getCursorType(field);
    const int width = api().getFieldDeclBitWidth(field);
    record.members.push_back(
        {.name = name_of(field),
         .type = part(written),
         .bit_offset = static_cast<std::uint64_t>(api().Cursor_getOffsetOfField(field)),
         .bit_size = static_cast<std::uint32_t>(std::max(width, 0)),
         .is_bit_field = width >= 0});
    if (has_aligned_attribute(field)) record.member_alignment = record.alignment;
    if (probes_ != nullptr && api().getCXXAccessSpecifier(field) != clang::public_access) {
      record.is_more_than_data = true;
    }
  }
  for (const abi::Member& member : record.members) {
    record.member_alignment = std::max(record.member_alignment, types_[member.type].alignment);
  }
  if (record.member_alignment > record.alignment || !has_aligned_attribute(pattern_of(type))) {
    record.member_alignment = record.alignment;
  }
}

void ClangTypes::read_triviality(clang::Type type, abi::Type& record) {
  // clang takes this attribute off a struct just when a field may not travel in registers, by the
  // target's own rule. The probe also makes it instantiate a template.
  const std::string name = probe_name(type);
  const std::optional<Cursor> holder =
      probes_->ask("struct __attribute__((trivial_abi)) @ { @(const @&); " + name + " held; };");
  const std::optional<long long> is_plain = probes_->evaluate(
      concatenate("__is_trivially_destructible(", name, ") && __is_trivially_assignable(", name,
                  "&, const ", name, "&)"));
  if (!holder && !probes_->has_unanswered() && api().Type_getSizeOf(type) >= 0 &&
      api().isPODType(type) == 0) {
    throw Failure("libclang does not tell whether '", record.name, "' is trivial to pass");
  }
  // Until the answer comes, this keeps Cairn from asking about the parts of a std::string.
  record.is_non_trivial = holder ? api().Cursor_hasAttrs(*holder) == 0 : api().isPODType(type) == 0;
  record.is_more_than_data = record.is_non_trivial || is_plain == 0;
}

void ClangTypes::read_bases(clang::Type type, abi::Type& record) {
  const Cursor pattern = pattern_of(type);
  for (const Cursor member : children_of(pattern)) {
    if (member.kind == CursorKind::base) read_base(type, pattern, member, record);
    if (member.kind == CursorKind::base || is_provided_constructor(member)) {
      record.is_more_than_data = true;
    }
  }
}

// A template's base is one of its arguments, or is found by the name that it has inside the class.
void ClangTypes::read_base(clang::Type type, Cursor pattern, Cursor base, abi::Type& record) {
  const std::string derived = probe_name(type);
  clang::Type base_type = api().getCanonicalType(api().getCursorType(base));
  if (base_type.kind != TypeKind::record) {
    std::string stem = name_of(api().getCursorType(base));
    stem.erase(std::min(stem.find('<'), stem.size()));
    stem.erase(0, stem.rfind(':') + 1);
    const std::vector<Cursor> parameters = children_of(pattern);
    const auto parameter = std::ranges::find_if(parameters, [&](Cursor child) {
      return child.kind == CursorKind::type_parameter && name_of(child) == stem;
    });
    if (parameter != parameters.end() && pattern.kind == CursorKind::class_template) {
      base_type = api().Type_getTemplateArgumentAsType(
          type, static_cast<unsigned>(parameter - parameters.begin()));
    } else if (const auto alias =
                   probes_->ask(concatenate("typedef ", derived, "::", stem, " @;"))) {
      base_type = api().getTypedefDeclUnderlyingType(*alias);
    }
    base_type = api().getCanonicalType(base_type);
  }
  const bool is_found = base_type.kind == TypeKind::record && probe_name(base_type) != derived;
  const std::optional<long long> offset =
      is_found ? probes_->evaluate(concatenate("(long long)(", probe_name(base_type), "*)(",
                                               derived, "*)4096 - 4096"))
               : std::nullopt;
  const abi::TypeId id = is_found ? part(base_type) : abi::void_type;
  if (offset) {
    record.members.push_back(
        {.type = id, .bit_offset = 8 * static_cast<std::uint64_t>(*offset), .is_base = true});
  } else if (!probes_->has_unanswered()) {
    throw Failure("libclang does not tell where '", record.name, "' keeps its base '",
                  name_of(api().getCursorType(base)), "'");
  }
}

}  // namespace cairn::toolchain
