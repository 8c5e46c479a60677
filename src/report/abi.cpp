#include "report/abi.hpp"

#include <algorithm>
#include <map>

#include "base/failure.hpp"
#include "report/abi_call.hpp"
#include "report/json.hpp"

namespace cairn::report {
namespace {

using abi::Party;

std::string_view name_of(Party party) {
  return party == Party::caller ? "caller" : party == Party::callee ? "callee" : "nobody";
}

std::string safe(std::string_view text) { return concatenate(Printable{text}); }

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

// "regparm(2)".
std::string title_of(const abi::Convention& convention) {
  if (convention.scheme != abi::Scheme::x86_regparm) return std::string(convention.name);
  return concatenate(convention.name, '(', convention.integer_arguments.size(), ')');
}

std::string describe(const abi::Machine& machine, const abi::Location& location) {
  std::string text = location.is_indirect ? "address in " : "";
  for (const abi::Piece& piece : location.pieces) {
    text += (&piece != location.pieces.data() ? ", " : "") + report::name_of(machine, piece);
    if (location.pieces.size() > 1) {
      text += concatenate(" (", piece.offset, "..", piece.offset + piece.size - 1, ')');
    }
  }
  if (location.copy) text += concatenate(" and ", machine.name_of(*location.copy));
  return text.empty() ? "nowhere" : text;
}

std::string describe_result(const abi::Prototype& function) {
  if (function.signature.result == abi::void_type) return "none";
  const abi::Machine& machine = function.convention.machine();
  std::string text = describe(machine, function.passing.result);
  if (const auto returned = function.passing.returned_address) {
    text += concatenate(", given back in ", machine.name_of(*returned));
  }
  return text;
}

std::string describe_cleanup(const abi::Passing& passing) {
  if (passing.stack_bytes == 0) return "none";
  std::string text =
      concatenate(passing.stack_bytes, " bytes; the ", name_of(passing.cleanup), " pops");
  if (passing.cleanup == Party::callee || passing.popped_bytes == 0) return text;
  return concatenate(passing.stack_bytes, " bytes; the callee pops only the hidden pointer");
}

std::string_view variadic_rule(const abi::Convention& convention) {
  switch (convention.scheme) {
    case abi::Scheme::sysv64: return "as named ones; al counts the vector registers";
    case abi::Scheme::ms64: return "as named ones; a float also in its integer register";
    case abi::Scheme::riscv: return "integer registers, floats too; then the stack";
    case abi::Scheme::aapcs64:
    case abi::Scheme::system_call: return "as named ones";
    default: return "the stack";
  }
}

// Runs are shortened: "rbx, r12-r15".
std::string list_saved(const abi::Convention& convention) {
  const abi::Machine& machine = convention.machine();
  const auto split = [&](std::size_t index) {
    const std::string_view name = machine.name_of(convention.callee_saved[index]);
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    return std::pair(name.substr(0, digits),
                     std::atoi(std::string(name.substr(digits)).c_str()) - static_cast<int>(index));
  };
  std::string text;
  for (std::size_t first = 0, last = 0; first < convention.callee_saved.size(); first = ++last) {
    while (last + 1 < convention.callee_saved.size() && split(last + 1) == split(first)) ++last;
    text.append(text.empty() ? "" : ", ") += machine.name_of(convention.callee_saved[first]);
    if (last > first) text.append("-") += machine.name_of(convention.callee_saved[last]);
  }
  if (convention.scheme == abi::Scheme::aapcs64) text += " (their low 8 bytes)";
  return text;
}

class Writer {
 public:
  Writer(Text& text, bool colour) : text_(text), colour_(colour) {}

  void heading(std::string_view title) {
    text_ << (text_.empty() ? "" : "\n") << (colour_ ? "\x1b[1m" : "") << title
          << (colour_ ? "\x1b[0m\n" : "\n");
  }

  // Columns are as wide as their cells, though a row's last cell may run on.
  void table(const Rows& rows) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
      widths.resize(std::max(widths.size(), row.size()));
      for (std::size_t column = 0; column + 1 < row.size(); ++column) {
        widths[column] = std::max(widths[column], width_of(row[column]));
      }
    }
    for (const auto& row : rows) {
      std::size_t owed = 2;
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (!row[column].empty()) text_.repeat(' ', std::exchange(owed, 0)) << row[column];
        owed += widths[column] + 2 - std::min(widths[column], width_of(row[column]));
      }
      text_ << '\n';
    }
  }

  void code(std::string_view title, Rows rows, const abi::Machine& machine) {
    const bool is_arm = machine.architecture == abi::Architecture::aarch64;
    for (auto& row : rows) {
      row.resize(2);
      if (!row[1].empty()) row[1].insert(0, is_arm ? "// " : machine.link ? "# " : "; ");
    }
    heading(title);
    table(rows);
  }

  void explain(const abi::Prototypes& all, const abi::Prototype& function) {
    const abi::Convention& convention = function.convention;
    const abi::Machine& machine = convention.machine();
    const abi::Signature& signature = function.signature;
    Rows rows;
    const auto add = [&](const std::string& name, abi::TypeId id, const std::string& place) {
      const abi::Type& type = all.types[id];
      rows.push_back({name, safe(type.name),
                      concatenate(type.size, type.size == 1 ? " byte" : " bytes"), place});
    };
    for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
      add(parameter_name(signature, index), signature.parameters[index].type,
          describe(machine, function.passing.parameters[index]));
    }
    if (signature.fixed_count)
      rows.push_back({"...", "", "", std::string(variadic_rule(convention))});
    if (signature.result != abi::void_type)
      add("result", signature.result, describe_result(function));
    heading(safe(function.declaration));
    table(rows);

    rows = {{"convention", title_of(convention) + " on " + safe(all.target.triple)}};
    if (!convention.call_number) {
      rows.push_back({"symbol", safe(function.symbol)});
      rows.push_back({"stack arguments", describe_cleanup(function.passing)});
    }
    rows.push_back(
        {convention.call_number ? "the kernel keeps" : "the callee keeps", list_saved(convention)});
    if (signature.result != abi::void_type || !signature.parameters.empty()) text_ << '\n';
    table(rows);

    if (!convention.call_number) {
      heading("Stack at entry");
      table(stack_at_entry(function));
    }
    code("Caller", callers_code(function), machine);
    if (convention.call_number) return;
    code("Prologue", prologue_of(function), machine);
    code("Epilogue", epilogue_of(function), machine);
  }

  // A function is null on a target for which it is not declared.
  void compare(std::span<const abi::Prototypes> targets,
               std::span<const abi::Prototype* const> functions) {
    Rows rows;
    std::size_t column = 0;
    std::size_t next = 0;
    const auto put = [&](const std::string& label, const std::string& cell) {
      auto row =
          std::ranges::find_if(rows, [&](const auto& candidate) { return candidate[0] == label; });
      if (row == rows.end()) {
        row =
            rows.emplace(rows.begin() + static_cast<std::ptrdiff_t>(next), targets.size() + 1, "-");
        row->front() = label;
      }
      (*row)[column] = cell;
      next = static_cast<std::size_t>(row - rows.begin()) + 1;
    };
    bool has_heading = false;
    for (const abi::Prototype* function : functions) {
      const abi::Target& target = targets[column++].target;
      put("", safe(target.triple));
      if (function == nullptr) continue;
      if (!std::exchange(has_heading, true)) heading(safe(function->declaration));
      put("(convention)", title_of(function->convention));
      for (std::size_t index = 0; index < function->signature.parameters.size(); ++index) {
        put(parameter_name(function->signature, index),
            describe(function->convention.machine(), function->passing.parameters[index]));
      }
      if (function->signature.fixed_count)
        put("...", std::string(variadic_rule(function->convention)));
      put("(result)", describe_result(*function));
      put("(stack)", describe_cleanup(function->passing));
      put("(symbol)", safe(function->symbol));
    }
    table(rows);
  }

 private:
  Text& text_;
  bool colour_;
};

std::string facts_of(const abi::Convention& convention) {
  if (convention.call_number) return "nothing goes on the stack";
  std::string facts = concatenate("the ", name_of(convention.cleanup), " pops; ",
                                  convention.stack_alignment, "-byte aligned");
  if (convention.shadow_space != 0)
    facts += concatenate("; ", convention.shadow_space, " bytes of shadow space");
  if (convention.red_zone != 0)
    facts += concatenate("; ", convention.red_zone, " bytes of red zone");
  return facts;
}

std::string symbol_pattern(const abi::Convention& convention) {
  std::string pattern = convention.decorate("name", 0);
  if (pattern.ends_with('0')) pattern.back() = 'N';
  return pattern;
}

void append_location(Text& json, const abi::Machine& machine, const abi::Type& type,
                     const abi::Location& location) {
  json << R"("type":)" << JsonString{type.name} << R"(,"size":)" << type.size
       << R"(,"locations":[)";
  for (const abi::Piece& piece : location.pieces) {
    json << (&piece != location.pieces.data() ? "," : "")
         << JsonString{report::name_of(machine, piece)};
  }
  json << R"(],"pieces":[)";
  for (const abi::Piece& piece : location.pieces) {
    json << (&piece != location.pieces.data() ? "," : "") << R"({"offset":)" << piece.offset
         << R"(,"size":)" << piece.size << '}';
  }
  json << R"(],"indirect":)" << (location.is_indirect ? "true" : "false");
  if (location.copy) json << R"(,"copy":)" << JsonString{machine.name_of(*location.copy)};
}

void append_function(Text& json, const abi::Prototypes& all, const abi::Prototype& function) {
  const abi::Machine& machine = function.convention.machine();
  const abi::Passing& passing = function.passing;
  json << R"({"name":)" << JsonString{function.name} << R"(,"target":)"
       << JsonString{all.target.triple};
  json << R"(,"declaration":)" << JsonString{function.declaration};
  json << R"(,"convention":)" << JsonString{function.convention.name};
  json << R"(,"symbol":)" << JsonString{function.symbol} << R"(,"cleanup":)"
       << JsonString{name_of(passing.cleanup)};
  json << R"(,"stack_bytes":)" << passing.stack_bytes << R"(,"popped_bytes":)"
       << passing.popped_bytes;
  json << R"(,"variadic":)" << (function.signature.fixed_count ? "true" : "false")
       << R"(,"parameters":[)";
  for (std::size_t index = 0; index < passing.parameters.size(); ++index) {
    const abi::Parameter& parameter = function.signature.parameters[index];
    json << (index > 0 ? "," : "") << R"({"name":)" << JsonString{parameter.name} << ',';
    append_location(json, machine, all.types[parameter.type], passing.parameters[index]);
    json << '}';
  }
  append_location(json << R"(],"result":{)", machine, all.types[function.signature.result],
                  passing.result);
  if (passing.returned_address)
    json << R"(,"returned_in":)" << JsonString{machine.name_of(*passing.returned_address)};
  json << "}}";
}

}  // namespace

void append_prototypes(Text& text, std::span<const abi::Prototypes> targets, bool colour) {
  Writer writer(text, colour);
  if (targets.size() == 1) {
    for (const abi::Prototype& function : targets[0].functions)
      writer.explain(targets[0], function);
    return;
  }
  // Overloads are matched by their order, as their types may be spelled differently.
  std::vector<std::vector<const abi::Prototype*>> groups;
  std::map<std::pair<std::string_view, std::size_t>, std::size_t> positions;
  for (std::size_t column = 0; column < targets.size(); ++column) {
    std::map<std::string_view, std::size_t> overloads;
    for (const abi::Prototype& function : targets[column].functions) {
      const auto [position, is_new] =
          positions.try_emplace({function.name, overloads[function.name]++}, groups.size());
      if (is_new) groups.emplace_back(targets.size());
      groups[position->second][column] = &function;
    }
  }
  for (const auto& group : groups) writer.compare(targets, group);
}

void append_json(Text& json, std::span<const abi::Prototypes> targets) {
  json << R"({"functions":[)";
  std::string_view separator;
  for (const abi::Prototypes& all : targets) {
    for (const abi::Prototype& function : all.functions) {
      append_function(json << std::exchange(separator, ","), all, function);
    }
  }
  json << "]}\n";
}

void append_registers(Text& text, std::span<const abi::Target> targets, bool colour) {
  Writer writer(text, colour);
  // Conventions of one machine share a table.
  while (!targets.empty()) {
    const abi::Machine& machine = targets[0].convention->machine();
    const auto others = std::ranges::find_if(targets, [&](const abi::Target& target) {
      return target.convention->architecture != machine.architecture;
    });
    const std::span<const abi::Target> group(targets.begin(), others);
    targets = targets.subspan(group.size());

    Rows rows = {{"register"}};
    for (const abi::RegisterInfo& info : machine.registers)
      rows.push_back({std::string(info.name)});
    for (const abi::Target& target : group) {
      const abi::Convention& convention = *target.convention;
      writer.heading(title_of(convention) + " on " + safe(target.triple));
      Rows facts = {{"stack", facts_of(convention)}};
      if (!convention.call_number) facts.push_back({"symbols", symbol_pattern(convention)});
      facts.push_back({"kept", list_saved(convention)});
      writer.table(facts);
      rows[0].insert(rows[0].end(),
                     {group.size() > 1 ? "role in " + title_of(convention) : "role", "saved by"});
      for (std::size_t index = 0; index < machine.registers.size(); ++index) {
        const abi::Register number = machine.registers[index].number;
        rows[index + 1].push_back(convention.role_of(number));
        rows[index + 1].emplace_back(name_of(convention.saver_of(number)));
      }
    }
    text << '\n';
    writer.table(rows);
  }
}

void append_json(Text& json, std::span<const abi::Target> targets) {
  json << R"({"functions":[],"conventions":[)";
  for (const abi::Target& target : targets) {
    const abi::Convention& convention = *target.convention;
    json << (&target != targets.data() ? "," : "") << R"({"target":)" << JsonString{target.triple};
    json << R"(,"convention":)" << JsonString{convention.name} << R"(,"cleanup":)"
         << JsonString{name_of(convention.cleanup)};
    json << R"(,"stack_alignment":)" << convention.stack_alignment << R"(,"shadow_space":)"
         << convention.shadow_space;
    json << R"(,"red_zone":)" << convention.red_zone << R"(,"decoration":)"
         << JsonString{symbol_pattern(convention)} << R"(,"registers":[)";
    std::string_view separator;
    for (const abi::RegisterInfo& info : convention.machine().registers) {
      json << std::exchange(separator, ",") << R"({"name":)" << JsonString{info.name};
      json << R"(,"role":)" << JsonString{convention.role_of(info.number)};
      json << R"(,"saver":)" << JsonString{name_of(convention.saver_of(info.number))} << '}';
    }
    json << "]}";
  }
  json << "]}\n";
}

}  // namespace cairn::report
