#include "record/prototypes.hpp"

#include <algorithm>
#include <array>

namespace cairn::record {
namespace {

using abi::Kind;

struct Prototypes {
  std::string_view signature;
  std::string_view symbols;  // Each between blanks.
};

constexpr auto prototypes = std::to_array<Prototypes>({
    {"i:%", " printf "},
    {"i:i%", " dprintf __printf_chk "},
    {"i:p%", " fprintf "},
    {"i:pi%", " __fprintf_chk "},
    {"i:S%", " sprintf "},
    {"i:pz%", " snprintf "},
    {"i:s.", " scanf __isoc99_scanf __isoc23_scanf "},
    {"i:ss.", " sscanf __isoc99_sscanf __isoc23_sscanf "},
    {"i:ps.", " fscanf __isoc99_fscanf __isoc23_fscanf "},
    {"i:s", " puts atoi system remove unlink "},
    {"i:sp", " fputs "},
    {"i:c", " putchar "},
    {"i:cp", " fputc putc ungetc "},
    {"i:", " getchar rand fork getpid pause "},
    {"i:p", " fgetc getc fclose fflush feof _setjmp pthread_mutex_lock pthread_mutex_unlock "},
    {"i:i", " abs toupper tolower isalpha isdigit isspace close raise isatty "},
    {"s:Sip", " fgets "},
    {"s:S", " gets "},
    {"p:ss", " fopen "},
    {"z:pzzp", " fread fwrite "},
    {"R:iBz", " read "},
    {"l:ipz", " write "},
    {"v:s", " perror "},
    {"v:i", " exit _exit "},
    {"v:u", " srand "},
    {"u:u", " sleep alarm "},
    {"v:", " abort __stack_chk_fail "},
    {"v:ssus", " __assert_fail "},
    {"v:pi", " longjmp _longjmp siglongjmp __longjmp_chk "},
    {"p:ip", " signal "},
    {"p:z", " malloc _Znwm _Znam "},
    {"p:zz", " aligned_alloc "},
    {"Z:zz", " calloc "},
    {"M:pz", " realloc "},
    {"v:p", " free _ZdlPv _ZdaPv "},
    {"v:pz", " _ZdlPvm _ZdaPvm "},
    {"v:pzzp", " qsort "},
    {"p:ppzzp", " bsearch "},
    {"z:s", " strlen "},
    {"l:s", " atol atoll "},
    {"d:s", " atof "},
    {"l:spi", " strtol strtoll __isoc23_strtol "},
    {"l:p", " time "},
    {"i:ss", " strcmp strcasecmp "},
    {"i:ppz", " memcmp strncmp "},
    {"s:s", " getenv strdup "},
    {"s:sc", " strchr strrchr "},
    {"s:ss", " strstr strtok "},
    {"s:Ss", " strcpy strcat "},
    {"p:BpN", " memcpy memmove strncpy "},
    {"p:BiN", " memset "},
    {"v:BN", " bzero explicit_bzero "},
    {"d:d", " sqrt sin cos tan atan exp log log2 log10 floor ceil round fabs "},
    {"d:dd", " pow fmod atan2 hypot "},
    {"f:f", " sqrtf sinf cosf "},
    {"i:pppp", " pthread_create "},
    {"i:zp", " pthread_join "},
});

struct Letter {
  std::string_view letters;
  Kind kind;
  std::string_view name;
  std::uint32_t size;
  bool is_signed = false;
  char element = 'v';
};

constexpr auto letters = std::to_array<Letter>({
    {"c", Kind::character, "char", 1, true},
    {"i", Kind::integer, "int", 4, true},
    {"u", Kind::integer, "unsigned", 4},
    {"lR", Kind::integer, "long", 8, true},
    {"zN", Kind::integer, "size_t", 8},
    {"f", Kind::floating, "float", 4},
    {"d", Kind::floating, "double", 8},
    {"D", Kind::extended, "long double", 16},
    {"pSBZM", Kind::pointer, "void *", 8},
    {"s%", Kind::pointer, "const char *", 8, false, 'c'},
});

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

// `modifiers` is what stands between the percent sign and the conversion. 0 when it is not known.
char letter_for(char conversion, std::string_view modifiers) {
  const bool is_long = has_any(modifiers, "lLqjzt");
  const auto is = [&](std::string_view any) { return has_any({&conversion, 1}, any); };
  if (is("di")) return is_long ? 'l' : 'i';
  if (is("ouxX")) return is_long ? 'z' : 'u';
  if (is("aAeEfFgG")) return has_any(modifiers, "L") ? 'D' : 'd';
  if (is("c")) return is_long ? 'i' : 'c';
  // With a precision, a string need not end.
  if (is("s")) return is_long || has_any(modifiers, ".") ? 'p' : 's';
  return is("pn") ? 'p' : '\0';
}

}  // namespace

std::string_view prototype_of(std::string_view symbol) {
  const std::string word = ' ' + std::string(symbol) + ' ';
  for (const Prototypes& row : prototypes) {
    if (row.symbols.find(word) != std::string_view::npos) return row.signature;
  }
  return {};
}

std::string letters_for_format(std::string_view format) {
  std::string found;
  for (std::size_t start = 0; (start = format.find('%', start)) != std::string_view::npos;) {
    const std::size_t end = format.find_first_not_of("0123456789#-+ '.*hlLqjzt", ++start);
    if (end == std::string_view::npos) break;
    const std::string_view modifiers = format.substr(start, end - start);
    start = end + 1;
    if (format[end] == '%' || format[end] == 'm') continue;
    const char letter = letter_for(format[end], modifiers);
    if (letter == '\0') return found + '.';
    found.append(std::ranges::count(modifiers, '*'), 'i');
    found += letter;
  }
  return found;
}

abi::TypeId add_type_for(char letter, const abi::Machine& machine, abi::Types& types) {
  const auto* row = std::ranges::find_if(
      letters, [&](const Letter& each) { return has_any(each.letters, {&letter, 1}); });
  if (row == letters.end()) return abi::void_type;
  const abi::TypeId element = add_type_for(row->element, machine, types);
  const bool is_word = row->size == 8 && row->kind != Kind::floating;
  const std::uint32_t size = is_word ? machine.word_size : row->size;
  const bool is_quad =
      row->kind == Kind::extended && machine.architecture != abi::Architecture::x86_64;
  types.push_back({.kind = is_quad ? Kind::floating : row->kind,
                   .name = std::string(row->name),
                   .size = size,
                   .alignment = size,
                   .is_signed = row->is_signed,
                   .element = element});
  return static_cast<abi::TypeId>(types.size() - 1);
}

}  // namespace cairn::record
