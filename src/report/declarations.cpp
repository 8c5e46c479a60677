#include "report/declarations.hpp"

#include <algorithm>
#include <set>

#include "report/convention_words.hpp"

namespace cairn::report {
namespace {

using isa::x86::Register;
using recognize::Function;
using recognize::Recognition;

constexpr std::uint32_t most_listed_words = 64;

// Keywords, compilers' own macros, and functions whose types C fixes.
constexpr std::string_view reserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t"
    " char8_t class compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend"
    " goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq"
    " private protected public register reinterpret_cast requires restrict return short signed"
    " size_t sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq i386 linux unix WIN32 WIN64 WINNT main wmain WinMain"
    " wWinMain DllMain va_start va_end va_copy ";

// clang holds the C library's functions to the platform's usual convention.
constexpr std::string_view library =
    " abort abs acos acosh aligned_alloc alloca asin asinh atan atan2 atanh bcmp bcopy bzero cabs"
    " cacos cacosh calloc carg casin casinh catan catanh cbrt ccos ccosh ceil cexp cimag clog conj"
    " copysign cos cosh cpow cproj creal csin csinh csqrt ctan ctanh erf erfc exit exp exp2 expm1"
    " fabs fdim finite floor fma fmax fmin fmod fopen fprintf fread free frexp fscanf fwrite"
    " getcontext hypot ilogb index isalnum isalpha isblank iscntrl isdigit isgraph islower isprint"
    " ispunct isspace isupper isxdigit labs ldexp lgamma llabs llrint llround log log10 log1p log2"
    " logb longjmp lrint lround malloc memalign memccpy memchr memcmp memcpy memmove mempcpy memset"
    " modf nan nearbyint nextafter nexttoward pow printf pthread_create realloc remainder remquo"
    " rindex rint round roundeven scalbln scalbn scanf setjmp siglongjmp sigsetjmp sin sinh "
    "snprintf"
    " sprintf sqrt sscanf stpcpy stpncpy strcasecmp strcat strchr strcmp strcpy strcspn strdup"
    " strerror strlcat strlcpy strlen strncasecmp strncat strncmp strncpy strndup strpbrk strrchr"
    " strspn strstr strtod strtof strtok strtol strtold strtoul strxfrm tan tanh tgamma tolower"
    " toupper trunc vfork vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf wcschr wcscmp"
    " wcslen wcsncmp wmemchr wmemcmp wmemcpy wmemmove ";

bool lists(std::string_view words, const std::string& word) {
  return words.find(' ' + word + ' ') != std::string_view::npos;
}

bool is_from_library(const std::string& name) {
  const bool has_suffix = name.ends_with('f') || name.ends_with('l');
  return lists(library, name) || (has_suffix && lists(library, name.substr(0, name.size() - 1)));
}

bool is_word_character(char it) {
  return (it >= '0' && it <= '9') || ((it | ' ') >= 'a' && (it | ' ') <= 'z') || it == '_';
}

// A name that C could refuse gets the address added, which also makes it unique.
std::string identifier_for(const std::string& name, std::uint64_t address, bool is_usual,
                           std::set<std::string>& taken) {
  constexpr std::size_t longest = 200;
  if (name.empty()) return made_up_name(address);
  std::string word = name.substr(0, longest);
  std::ranges::replace_if(word, std::not_fn(is_word_character), '_');
  if (word.front() <= '9') word.insert(0, 1, '_');
  const bool is_safe = word == name && word.front() != '_' && !word.starts_with("sub_") &&
                       !lists(reserved, word) && (is_usual || !is_from_library(word));
  if (is_safe && taken.insert(word).second) return word;
  do word += made_up_name(address).substr(3);
  while (!taken.insert(word).second);
  return word;
}

std::string_view word_type(const Recognition& recognition) {
  return recognition.code().word_size() == 8 ? "long long" : "int";
}

bool has_mixed_result(const Function* function) {
  return function->results == std::vector{Register::rax, Register::xmm0};
}

std::string_view result_type(const Recognition& recognition, const Function& function) {
  const bool is_wide = recognition.code().word_size() == 8;
  if (function.is_result_indirect) return "struct cairn_result";
  if (function.results.empty()) return "void";
  if (has_mixed_result(&function)) return "struct cairn_mixed";
  if (function.results.back() == recognize::xmm1) return "_Complex double";
  if (function.results.size() > 1) return is_wide ? "__int128" : "long long";
  if (function.results.front() == Register::x87) return is_wide ? "long double" : "double";
  return is_vector(function.results.front()) ? "double" : word_type(recognition);
}

// The bytes of stack arguments that are declared as one value, as plain words would go elsewhere.
std::uint32_t block_size(const Recognition& recognition, const Function& function) {
  const abi::Convention* convention = function.convention;
  const auto integers =
      static_cast<std::size_t>(std::ranges::count_if(function.registers, isa::x86::is_general));
  const bool has_free_registers =
      convention != nullptr && integers < convention->integer_arguments.size();
  const bool is_long = function.stack_bytes > most_listed_words * recognition.code().word_size();
  const bool can_be_block = convention == nullptr || convention->shadow_space == 0;
  return can_be_block && function.stack_bytes > 8 && (has_free_registers || is_long)
             ? function.stack_bytes
             : 0;
}

std::string parameters_of(const Recognition& recognition, const Function& function) {
  const ConventionWords words(recognition);
  const unsigned word = recognition.code().word_size();
  std::string text;
  unsigned count = 0;
  const auto add = [&](std::string_view type) {
    text.append(count > 0 ? ", " : "").append(type).append(type.ends_with('*') ? "a" : " a");
    text += std::to_string(++count);
  };
  for (const Register which : function.registers) {
    const bool is_this = function.convention_name() == "thiscall";
    add(is_vector(which) ? "double" : is_this ? "void *" : word_type(recognition));
    if (function.convention == nullptr) text.append("@<").append(words.name_of(which)) += '>';
  }
  const std::uint32_t block = block_size(recognition, function);
  if (block > 0) add(block == 16 ? "long double" : "struct cairn_bytes_" + std::to_string(block));
  // System V puts a ninth double on the stack while integer registers are still free.
  const bool spills_floats =
      word == 8 && function.convention != nullptr && function.registers.size() >= 8 &&
      is_vector(function.registers.back()) && is_vector(function.registers.end()[-8]);
  for (std::uint32_t offset = function.is_result_indirect ? word : block;
       offset < function.stack_bytes; offset += word) {
    add(spills_floats ? "double" : word_type(recognition));
  }
  if (function.is_variadic && count > 0) text += ", ...";
  return '(' + (text.empty() ? "void" : text) + ')';
}

std::string attribute_of(const Recognition& recognition, const abi::Convention& convention) {
  const bool is_linux = recognition.platform() == abi::Platform::gnu_linux;
  switch (convention.scheme) {
    case abi::Scheme::x86_regparm:
      return "__attribute__((regparm(" + std::to_string(convention.integer_arguments.size()) +
             "))) ";
    case abi::Scheme::sysv64: return is_linux ? "" : "__attribute__((sysv_abi)) ";
    case abi::Scheme::ms64: return is_linux ? "__attribute__((ms_abi)) " : "";
    default: return "__" + std::string(convention.name) + ' ';
  }
}

std::string_view target_of(const Recognition& recognition) {
  const bool is_wide = recognition.code().word_size() == 8;
  switch (recognition.platform()) {
    case abi::Platform::gnu_linux: return is_wide ? "x86_64-linux-gnu" : "i386-linux-gnu";
    case abi::Platform::mingw: return is_wide ? "x86_64-w64-mingw32" : "i686-w64-mingw32";
    default: return is_wide ? "x86_64-pc-windows-msvc" : "i686-pc-windows-msvc";
  }
}

void append_preamble(const Conventions& conventions, std::string& text) {
  text += "/* Recognised by cairn, for " + std::string(target_of(conventions.recognition)) +
          ". The types show only where each value travels. */\n"
          "#ifdef __clang__\n"
          "#pragma clang diagnostic ignored \"-Wincompatible-library-redeclaration\"\n"
          "#pragma clang diagnostic ignored \"-Wbuiltin-requires-header\"\n"
          "#pragma clang diagnostic ignored \"-Wincomplete-setjmp-declaration\"\n"
          "#endif\n\n";
  std::set<std::uint32_t> blocks;
  for (const Function* function : conventions.functions)
    blocks.insert(block_size(conventions.recognition, *function));
  for (const std::uint32_t size : blocks) {
    const std::string number = std::to_string(size);
    if (size > 16) text += "struct cairn_bytes_" + number + " { char bytes[" + number + "]; };\n";
  }
  if (std::ranges::any_of(conventions.functions, &Function::is_result_indirect)) {
    text += "struct cairn_result { char bytes[16]; }; /* Its size is not known. */\n";
  }
  if (std::ranges::any_of(conventions.functions, has_mixed_result)) {
    text += "struct cairn_mixed { long long a; double b; }; /* Their order is not known. */\n";
  }
}

}  // namespace

std::string usercall_prototype(const Recognition& recognition, const Function& function,
                               std::string_view name) {
  const std::string result = ConventionWords(recognition).result_of(function);
  return std::string(result_type(recognition, function))
      .append(function.cleanup == abi::Party::callee ? " __userpurge " : " __usercall ")
      .append(name)
      .append(result.empty() ? "" : "@<" + result + '>')
      .append(parameters_of(recognition, function));
}

void print_declarations(const Conventions& conventions, Destination& output) {
  const Recognition& recognition = conventions.recognition;
  append_preamble(conventions, output.text);
  std::set<std::string> taken;
  for (const Function* function : conventions.functions) {
    if (function->is_part) continue;
    const std::string name =
        identifier_for(conventions.namer(function->address), function->address,
                       function->convention == &recognition.usual_convention(), taken);
    const std::string end = "; /* " + made_up_name(function->address).replace(0, 4, "0x") + " */\n";
    if (function->convention == nullptr) {
      output.text += "#ifdef CAIRN_IDA\n" + usercall_prototype(recognition, *function, name) + end +
                     "#endif\n";
    } else {
      output.text.append(function->returns ? "" : "__attribute__((noreturn)) ")
          .append(result_type(recognition, *function));
      output.text += ' ' + attribute_of(recognition, *function->convention) + name +
                     parameters_of(recognition, *function) + end;
    }
    output.spill();
  }
}

}  // namespace cairn::report
