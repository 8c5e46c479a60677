// Names, and instructions as text.
#include <algorithm>
#include <array>
#include <charconv>

#include "isa/riscv.hpp"
#include "isa/riscv_aliases.hpp"

namespace cairn::riscv {
namespace {

constexpr char register_names[64][5] = {
    "zero", "ra",  "sp",  "gp",  "tp",  "t0",  "t1",   "t2",   "s0",  "s1",  "a0",   "a1",  "a2",
    "a3",   "a4",  "a5",  "a6",  "a7",  "s2",  "s3",   "s4",   "s5",  "s6",  "s7",   "s8",  "s9",
    "s10",  "s11", "t3",  "t4",  "t5",  "t6",  "ft0",  "ft1",  "ft2", "ft3", "ft4",  "ft5", "ft6",
    "ft7",  "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",  "fa4",  "fa5", "fa6", "fa7",  "fs2", "fs3",
    "fs4",  "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11"};

// No name is longer than a word, so one comparison tells two apart.
constexpr std::uint32_t packed(std::string_view name) {
  std::uint32_t word = 0;
  for (const char letter : name) word = word << 8 | static_cast<std::uint8_t>(letter);
  return word;
}

constexpr auto packed_names = [] {
  std::array<std::uint32_t, 64> words = {};
  for (std::size_t number = 0; number < 64; ++number)
    words[number] = packed(register_names[number]);
  return words;
}();

struct Csr {
  char name[10];
  std::uint16_t number;
};

constexpr Csr csrs[] = {
    {"ustatus", 0x000}, {"fflags", 0x001},   {"frm", 0x002},  {"fcsr", 0x003},    {"uie", 0x004},
    {"utvec", 0x005},   {"uscratch", 0x040}, {"uepc", 0x041}, {"ucause", 0x042},  {"utval", 0x043},
    {"uip", 0x044},     {"cycle", 0xc00},    {"time", 0xc01}, {"instret", 0xc02}, {"cycleh", 0xc80},
    {"timeh", 0xc81},   {"instreth", 0xc82}};

constexpr char rounding_modes[8][4] = {"rne", "rtz", "rdn", "rup", "rmm", "5", "6", "dyn"};

std::string hex(std::uint64_t value) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

std::string fence_set(unsigned bits) {
  std::string set;
  for (unsigned bit = 0; bit < 4; ++bit) {
    if ((bits & 8U >> bit) != 0) set += "iorw"[bit];
  }
  return set.empty() ? "0" : set;
}

// Empty for a rounding mode that goes without saying.
std::string operand_text(const Instruction& instruction, char letter, std::uint64_t address,
                         std::string_view target_name) {
  const auto named = [](unsigned number) { return std::string(register_name(number)); };
  const auto bits = static_cast<std::uint32_t>(instruction.immediate);
  switch (letter) {
    case 'd': return named(instruction.rd);
    case 's': return named(instruction.rs1);
    case 't': return named(instruction.rs2);
    case 'D': return named(reg::first_float + instruction.rd);
    case 'S':
    case 'U': return named(reg::first_float + instruction.rs1);
    case 'T': return named(reg::first_float + instruction.rs2);
    case 'R': return named(reg::first_float + instruction.rs3);
    case 'o':
    case 'q': return std::to_string(instruction.immediate) + '(' + named(instruction.rs1) + ')';
    case 'A': return '(' + named(instruction.rs1) + ')';
    case 'u': return hex(bits >> 12);
    case 'p':
    case 'a':
      return target_name.empty() ? hex(*target_of(instruction, address)) : std::string(target_name);
    case 'E': return csr_name(bits).empty() ? hex(bits) : std::string(csr_name(bits));
    case 'Z': return std::to_string(instruction.rs1);
    case 'F': return fence_set(bits >> 4) + ", " + fence_set(bits);
    case 'm': return instruction.mode == dynamic_rounding ? "" : rounding_modes[instruction.mode];
    case 'M':
      return instruction.mode % dynamic_rounding == 0 ? "" : rounding_modes[instruction.mode];
    default: return std::to_string(instruction.immediate);
  }
}

bool spells(const Alias& alias, const Instruction& instruction) {
  if (alias.fixed.op != instruction.op || (alias.spellings & spelling::shown) == 0) return false;
  const auto has = [&](std::string_view letters) {
    return alias.operands.find_first_of(letters) != std::string_view::npos;
  };
  // `addi a0, a0, 0` is the second half of an address, not a move.
  if (alias.name == "mv" && instruction.rd == instruction.rs1) return false;
  return (has("dD") || alias.fixed.rd == instruction.rd) &&
         (has("sUZo") || alias.fixed.rs1 == instruction.rs1) &&
         (has("t") || instruction.rs2 == (has("U") ? instruction.rs1 : 0)) &&
         (has("jopaE") || alias.fixed.immediate == instruction.immediate);
}

}  // namespace

std::string text_of(const Instruction& instruction, std::uint64_t address,
                    std::string_view target_name) {
  const Definition& row = definition(instruction.op);
  const auto alias =
      std::ranges::find_if(aliases(), [&](const Alias& each) { return spells(each, instruction); });
  const bool is_short = alias != aliases().end();

  std::string text(is_short ? alias->name : row.name);
  if (row.operands.ends_with('A')) {
    constexpr const char* orderings[] = {"", ".rl", ".aq", ".aqrl"};
    text += orderings[instruction.mode];
  }
  const char* separator = " ";
  for (const char letter : is_short ? alias->operands : row.operands) {
    const std::string operand = operand_text(instruction, letter, address, target_name);
    if (!operand.empty()) text.append(separator).append(operand);
    separator = ", ";
  }
  return text;
}

std::string_view register_name(unsigned number) { return register_names[number]; }

std::optional<std::uint8_t> find_register(std::string_view name) {
  if (name.size() < 2 || name.size() > 4 || name[0] == '\0') return {};
  if ((name[0] == 'x' || name[0] == 'f') && name[1] >= '0' && name[1] <= '9') {
    unsigned number = 0;
    const bool whole = std::from_chars(name.begin() + 1, name.end(), number).ptr == name.end();
    if (!whole || number > 31 || (name[1] == '0' && name.size() > 2)) return {};
    return static_cast<std::uint8_t>(name[0] == 'f' ? reg::first_float + number : number);
  }
  if (name == "fp") return reg::s0;
  const auto* found = std::ranges::find(packed_names, packed(name));
  if (found == packed_names.end()) return {};
  return static_cast<std::uint8_t>(found - packed_names.begin());
}

std::string_view csr_name(unsigned number) {
  const Csr* found = std::ranges::find(csrs, number, &Csr::number);
  return found == std::end(csrs) ? "" : found->name;
}

std::optional<std::uint16_t> find_csr(std::string_view name) {
  for (const Csr& csr : csrs) {
    if (name == csr.name) return csr.number;
  }
  return {};
}

std::string_view rounding_mode_name(unsigned mode) { return rounding_modes[mode]; }

std::optional<std::uint8_t> find_rounding_mode(std::string_view name) {
  for (std::uint8_t mode = 0; mode < 8; ++mode) {
    if (name.size() == 3 && name == rounding_modes[mode]) return mode;
  }
  return {};
}

}  // namespace cairn::riscv
