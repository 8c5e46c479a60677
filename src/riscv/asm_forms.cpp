#include "riscv/asm_forms.hpp"

#include <algorithm>
#include <unordered_map>

#include "riscv/asm_tokens.hpp"

namespace cairn::riscv::assembler {
namespace {

using namespace spelling;
using enum Expansion;

struct Pseudo {
  std::string_view name;
  Form form;
};

// In a `far` form, rs1 is the temporary.
// clang-format off
constexpr Pseudo pseudos[] = {
    {"li",        {"dv",  both, constant, {.op = Op::addi}}},
    {"la",        {"dL",  both, far,      {.op = Op::addi}}},
    {"la",        {"dv",  gnu,  constant, {.op = Op::addi}}},
    {"lla",       {"dL",  gnu,  far,      {.op = Op::addi}}},
    // tp is 0 and there is one thread, so a thread-local variable's offset is its address.
    {"la.tls.ie", {"dL",  gnu,  far,      {.op = Op::addi}}},
    {"call",      {"L",   rars, far,      {.op = Op::jalr, .rd = reg::ra, .rs1 = reg::t1}}},
    {"call",      {"L",   gnu,  far,      {.op = Op::jalr, .rd = reg::ra, .rs1 = reg::ra}}},
    // GNU as goes through t1 here, but clang's code counts on keeping it.
    {"call",      {"dL",  gnu,  far,      {.op = Op::jalr}}},
    {"tail",      {"L",   both, far,      {.op = Op::jalr, .rs1 = reg::t1}}},
    {"jump",      {"Lx",  gnu,  far,      {.op = Op::jalr}}},
    {"sext.b",    {"ds",  both, extend,   {.op = Op::srai, .immediate = 8}}},
    {"sext.h",    {"ds",  both, extend,   {.op = Op::srai, .immediate = 16}}},
    {"zext.h",    {"ds",  both, extend,   {.op = Op::srli, .immediate = 16}}},
    {"zext.w",    {"ds",  both, extend,   {.op = Op::srli, .immediate = 32}}},
};
// clang-format on

using Index = std::unordered_map<std::string_view, std::vector<Form>>;

std::uint8_t spellings_of(const Definition& row) {
  if (row.operands.ends_with('A') || row.op == Op::fence || row.op == Op::fence_tso) return gnu;
  const bool is_pseudo_in_rars =
      row.op == Op::jalr || row.op == Op::fmv_x_w || row.op == Op::fmv_w_x;
  return is_pseudo_in_rars ? both : both | basic;
}

// A load or store may name its address outright.
void add_addressing(const Definition& row, std::vector<Form>& forms) {
  struct Shapes {
    char value;
    std::string_view near, number, label;
  };
  static constexpr Shapes all[] = {{'d', "dj", "dv", "dL"},
                                   {'D', "Dj", "Dvx", "DLx"},
                                   {'t', "tj", "tvx", "tLx"},
                                   {'T', "Tj", "Tvx", "TLx"}};
  const Shapes& shapes = *std::ranges::find(all, row.operands[0], &Shapes::value);
  const std::uint8_t spellings = row.op == Op::sd || row.op == Op::lwu ? gnu : both;
  forms.push_back({shapes.near, spellings, none, {.op = row.op}});
  forms.push_back({shapes.label, spellings, far, {.op = row.op}});
  forms.push_back({shapes.number, spellings, far, {.op = row.op}});
}

const Index& index() {
  static const Index& built = *[] {
    auto* forms = new Index(512);  // Never freed, which would only slow the exit.
    for (const Definition& row : definitions().subspan(1)) {
      std::vector<Form>& list = (*forms)[row.name];
      list.push_back({row.operands, spellings_of(row), none, {.op = row.op}});
      if (row.access_size != 0 && !row.operands.ends_with('A')) add_addressing(row, list);
    }
    for (const Alias& alias : aliases()) {
      (*forms)[alias.name].push_back({alias.operands, alias.spellings, none, alias.fixed});
    }
    for (const Pseudo& pseudo : pseudos) (*forms)[pseudo.name].push_back(pseudo.form);
    return forms;
  }();
  return built;
}

}  // namespace

std::span<const Form> forms_of(std::string_view mnemonic) {
  auto found = index().find(mnemonic);
  if (found == index().end()) found = index().find(lower_case(mnemonic));
  return found == index().end() ? std::span<const Form>() : found->second;
}

bool is_open(const Form& form, const Rules& rules) {
  const bool is_wide = definition(form.fixed.op).rv64_only ||
                       (form.expansion == extend && form.fixed.immediate == 32);
  if (is_wide && !rules.rv64()) return false;
  return rules.gnu || (form.spellings & (rules.exact ? rars : both)) != 0;
}

bool is_mnemonic(std::string_view name, const Rules& rules) {
  return std::ranges::any_of(forms_of(name),
                             [&](const Form& form) { return is_open(form, rules); });
}

std::vector<std::string_view> mnemonics(const Rules& rules) {
  std::vector<std::string_view> names;
  for (const auto& entry : index()) {
    if (is_mnemonic(entry.first, rules)) names.push_back(entry.first);
  }
  return names;
}

std::string_view reserved_as(std::string_view name, const Rules& rules) {
  if (rules.gnu) return {};
  if (find_register(name)) return "a register";
  if (!rules.exact) return {};
  if (find_csr(name)) return "a CSR";
  if (find_rounding_mode(name)) return "a rounding mode";
  return is_mnemonic(name, rules) ? "an instruction" : "";
}

}  // namespace cairn::riscv::assembler
