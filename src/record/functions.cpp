#include "record/functions.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "process/strings.hpp"
#include "record/function_convention.hpp"
#include "record/known_registers.hpp"
#include "record/prototypes.hpp"
#include "symbols/demangle.hpp"

namespace cairn::record {
namespace {

using process::LoadedModule;

constexpr std::size_t largest_source = 16 << 20;
constexpr std::size_t longest_format = 1024;

bool starts_with_any(std::string_view path, std::initializer_list<std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view it) { return path.starts_with(it); });
}

std::string text_of_source(std::string_view path) {
  if (is_system_source(path)) return {};
  Arena arena;
  const Result<Bytes> file = map_file(path, arena);
  return file && file->size() <= largest_source ? std::string(as_text(*file)) : std::string();
}

}  // namespace

// GCC gives such a copy a symbol like "f.isra.0". clang 14 leaves no sign, so any static function
// that it optimised may be one; only when it optimises does it describe a function's calls.
bool may_be_reshaped(const dwarf::Entry& function, std::string_view symbol) {
  using dwarf::Attribute;
  if (symbol.find('.') != std::string_view::npos) return true;
  if (find_inherited(function, Attribute::external).value) return false;
  const dwarf::Entry root = dwarf::Entry::root_of(function.unit());
  return find_inherited(root, Attribute::producer).string().find("clang") !=
             std::string_view::npos &&
         (function.find(Attribute::call_all_calls) || function.find(Attribute::gnu_all_call_sites));
}

bool is_system_source(std::string_view path) {
  // clang names its headers by way of /usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include.
  std::string normal;
  if (path.find("/../") != std::string_view::npos) {
    path = normal = std::filesystem::path(path).lexically_normal();
  }
  return starts_with_any(path, {"/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/",
                                "/lib/", "/rustc/"}) ||
         path.find("/include/c++/") != std::string_view::npos;
}

bool is_system_library(std::string_view path) {
  return starts_with_any(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "["});
}

trace::Location FunctionCatalog::location(std::string_view file, std::uint32_t line) {
  if (file.empty()) return {};
  auto known = sources_.find(file);
  if (known == sources_.end()) {
    known = sources_.emplace(file, static_cast<trace::SourceId>(catalog_.sources.size())).first;
    catalog_.sources.push_back(
        {.path = std::string(file), .text = catalog_.has_steps ? text_of_source(file) : ""});
  }
  return {.source = known->second, .line = line};
}

trace::Instruction FunctionCatalog::instruction(const flow::ListedInstruction& listed) {
  return {.address = listed.address,
          .size = listed.size,
          .text = listed.text,
          .location = location(listed.file, listed.line),
          .action = listed.action,
          .part = listed.part,
          .stores = register_named(catalog_.machine, listed.stores),
          .stores_canary = listed.stores_canary};
}

abi::TypeId FunctionCatalog::type_for(char letter) {
  const auto [known, is_new] = letter_types_.try_emplace(letter);
  if (is_new) known->second = add_type_for(letter, convention_.machine(), catalog_.types);
  return known->second;
}

flow::Lister& FunctionCatalog::lister(const LoadedModule& module) {
  return listers_.try_emplace(&module, *module.symbolizer).first->second;
}

void FunctionCatalog::forget(AddressRange range) {
  by_address_.erase(by_address_.lower_bound(range.begin), by_address_.lower_bound(range.end));
}

void FunctionCatalog::plan(Callee& callee, const abi::Convention& convention) const {
  abi::Signature signature = callee.signature;
  const std::size_t format = callee.prototype.find('%');
  if (format != std::string::npos) signature.fixed_count = format - 1;
  callee.passing = plan_call(convention, catalog_.types, signature);
  callee.result = result_after_return(convention, callee.passing);
}

Callee FunctionCatalog::describe(const dwarf::Entry& entry, std::string_view symbol, Bytes code) {
  Callee callee{.has_signature = true,
                .signature = types_.signature_of(entry),
                .is_reshaped = may_be_reshaped(entry, symbol)};
  for (abi::Parameter& parameter : callee.signature.parameters) {
    const abi::Type& type = catalog_.types[parameter.type];
    const bool is_float = type.kind == abi::Kind::floating && type.size == sizeof(float) &&
                          !type.name.ends_with("_Float32");
    if (is_float && is_unprototyped(entry)) parameter.type = type_for('d');
  }
  if (const abi::Convention* convention =
          convention_of(entry, callee.is_reshaped ? Bytes() : code, convention_, catalog_.types,
                        callee.signature)) {
    plan(callee, *convention);
  } else {
    callee.passing.parameters.resize(callee.signature.parameters.size());
  }
  return callee;
}

const Callee& FunctionCatalog::finish(trace::Function function, Callee callee) {
  if (callee.has_signature) {
    function.result = callee.signature.result;
    for (const abi::Parameter& parameter : callee.signature.parameters) {
      function.parameters.push_back({.name = parameter.name, .type = parameter.type});
    }
  }
  function.is_typed = callee.has_signature && !callee.prototype.ends_with('.');
  callee.id = static_cast<trace::FunctionId>(catalog_.functions.size());
  catalog_.functions.push_back(std::move(function));
  return callees_.emplace_back(std::move(callee));
}

const Callee& FunctionCatalog::add_by_prototype(trace::Function function,
                                                std::string_view prototype) {
  if (prototype.empty()) return finish(std::move(function), {});
  Callee callee{.has_signature = true,
                .signature = {.result = type_for(prototype.front())},
                .prototype = std::string(prototype)};
  for (const char letter : prototype.substr(2)) {
    if (letter != '.')
      callee.signature.parameters.push_back({.name = {}, .type = type_for(letter)});
  }
  plan(callee, convention_);
  return finish(std::move(function), std::move(callee));
}

const Callee& FunctionCatalog::add_by_entry(trace::Function function, const dwarf::Entry& entry,
                                            std::string_view symbol, Bytes code) {
  // An assembler's entry for a function says nothing of its parameters.
  if (!entry || entry.unit().language == dwarf::Language::assembly) {
    return finish(std::move(function), {});
  }
  return finish(std::move(function), describe(entry, symbol, code));
}

const Callee& FunctionCatalog::add(const LoadedModule& module, trace::Function function,
                                   const std::optional<dwarf::Entry>& typed_by) {
  function.module = module.code.name;
  const auto calls = module.symbolizer->calls_at(function.address - module.bias);
  const Bytes code = module.symbolizer->module().file.loaded_from(function.address - module.bias);
  if (calls.empty()) {
    return add_by_entry(std::move(function), typed_by.value_or(dwarf::Entry()), {}, code);
  }
  const dwarf::Call call = calls.back();
  const dwarf::Entry entry = typed_by.value_or(call.entry());
  const dwarf::Value declared =
      entry ? find_inherited(entry, dwarf::Attribute::decl_line).value : dwarf::Value();
  // A declaration that comes later is in another file.
  const bool is_above = declared && declared.number <= call.line;
  function.location =
      location(call.file, is_above ? static_cast<std::uint32_t>(declared.number) : call.line);
  const auto symbol = module.symbolizer->symbol_table().covering(function.address - module.bias);
  return add_by_entry(std::move(function), entry, symbol ? symbol->name : "", code);
}

const Callee& FunctionCatalog::add(trace::Function function, const abi::Signature& signature,
                                   abi::RegisterList registers) {
  Callee callee{.has_signature = true, .signature = signature};
  plan(callee, convention_);
  callee.passing.stack_bytes = 0;
  for (std::size_t index = 0; index < registers.size(); ++index) {
    abi::Location& location = callee.passing.parameters[index];
    location.pieces = {{.in_register = registers[index], .size = location.size}};
  }
  return finish(std::move(function), std::move(callee));
}

// GCC describes the functions that a unit calls, though a built-in one without its types.
dwarf::Entry FunctionCatalog::declaration_in(const dwarf::Unit& unit, std::string_view symbol) {
  const auto [known, is_new] = declarations_.try_emplace(&unit);
  auto& declared = known->second;
  if (is_new) {
    dwarf::Entry::root_of(unit).for_each_child([&](const dwarf::Entry& entry) {
      if (entry.tag() != dwarf::Tag::subprogram || entry.has_code()) return;
      if (find_inherited(entry, dwarf::Attribute::name).string().starts_with("__builtin")) return;
      declared.emplace(function_name(entry).text, entry);
    });
  }
  const auto found = declared.find(symbol);
  return found != declared.end() ? found->second : dwarf::Entry();
}

const Callee& FunctionCatalog::imported(std::string_view symbol, std::string name,
                                        const dwarf::Unit* caller) {
  if (const auto known = by_symbol_.find(symbol); known != by_symbol_.end()) return *known->second;
  // glibc's headers rename scanf and its like, by the standard that they follow.
  if (name.starts_with("__isoc")) name.erase(0, name.find('_', 2) + 1);
  trace::Function function{.name = std::move(name), .module = {}};
  const std::string_view prototype = prototype_of(symbol);
  const Callee& callee = prototype.empty() && caller != nullptr
                             ? add_by_entry(std::move(function), declaration_in(*caller, symbol))
                             : add_by_prototype(std::move(function), prototype);
  by_symbol_.emplace(symbol, &callee);
  return callee;
}

const Callee& FunctionCatalog::reached_by(const isa::x86::Instruction& transfer,
                                          std::uint64_t target, const LoadedModule& caller,
                                          Memory& memory) {
  if (const auto known = by_address_.find(target);
      known != by_address_.end() && transfer.target()) {
    return *known->second;
  }
  flow::Lister& names = lister(caller);
  const isa::x86::Operand& through = transfer.operands[0];
  std::uint64_t place = through.is_absolute() ? through.value - caller.bias : 0;
  const flow::Import* import = names.imports().at_slot(place);
  if (import == nullptr && caller.code.addresses.contains(target)) {
    import = names.imports().at_stub(place = target - caller.bias);
  }
  if (import == nullptr) return holding(target, memory);

  const std::string name = names.callee_at(import->slot);
  const dwarf::Unit* unit = caller.symbolizer->debug_info().unit_at(transfer.address - caller.bias);
  const Callee& callee = imported(import->name.empty() ? name : import->name, name, unit);
  if (transfer.target()) by_address_[target] = &callee;
  return callee;
}

const Callee& FunctionCatalog::holding(std::uint64_t address, Memory& memory) {
  const Callee* known = by_address_[address];
  return known != nullptr ? *known : holding(address, modules_.module_at(address, memory));
}

const Callee& FunctionCatalog::holding(std::uint64_t address, const LoadedModule* module) {
  const Callee*& known = by_address_[address];
  if (known != nullptr) return *known;
  trace::Function function{
      .name = concatenate("0x", Hex{address}), .module = {}, .address = address};
  if (module == nullptr || module->symbolizer == nullptr) {
    return *(known = &finish(std::move(function), {}));
  }
  symbols::Symbolizer& symbolizer = *module->symbolizer;
  function.module = module->code.name;
  const auto symbol = symbolizer.symbol_table().covering(address - module->bias);
  if (!symbol) return *(known = &finish(std::move(function), {}));

  function.address = symbol->address + module->bias;
  function.name = symbols::split_signature(symbolizer.demangled(symbol->name)).function;
  const bool has_dwarf = !is_system_library(module->code.name) &&
                         symbolizer.debug_info().unit_at(symbol->address) != nullptr;
  if (has_dwarf) return *(known = &add(*module, std::move(function)));
  // glibc has several names for most functions, such as _IO_puts.
  for (const std::string_view prefix : {"_IO_", "__libc_", "__isoc99_", "__"}) {
    const std::string& name = function.name;
    if (name.starts_with(prefix) && !prototype_of(name.substr(prefix.size())).empty()) {
      function.name.erase(0, prefix.size());
    }
  }
  const std::string_view prototype = prototype_of(function.name);
  return *(known = &add_by_prototype(std::move(function), prototype));
}

const Callee* FunctionCatalog::with_format(const Callee& callee, abi::RegisterFile& registers,
                                           Memory& memory) {
  if (!callee.prototype.ends_with('%')) return &callee;
  std::vector<std::uint8_t> pointer;
  if (!fetch(callee.passing.parameters.back(), registers, memory, 0, pointer)) return &callee;
  const std::string letters = letters_for_format(
      process::string_at(load<std::uint64_t>(pointer.data()), memory, longest_format));
  if (letters.empty()) return &callee;
  const Callee*& known = by_format_[{&callee, letters}];
  if (known == nullptr) {
    const trace::Function& plain = (*this)[callee];
    known =
        &add_by_prototype({.name = plain.name, .module = plain.module, .address = plain.address},
                          callee.prototype + letters);
  }
  return known;
}

}  // namespace cairn::record
