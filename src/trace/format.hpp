// The layout of a trace file; docs/trace-format.md describes it.
//
// Each record's fields are listed once, in a `code` function that both the Encoder and the Decoder
// run. So the two cannot disagree, and a field's bound stands beside the field.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/events.hpp"

namespace cairn::trace::format {

inline constexpr std::string_view magic =
    "\x89"
    "CAIRN\r\n";
inline constexpr std::uint32_t version = 1;
inline constexpr std::size_t file_header_size = magic.size() + sizeof version;

// Of a chunk once decompressed.
inline constexpr std::uint64_t largest_chunk = 256 << 20;
inline constexpr std::uint32_t most_threads = 1 << 22;

enum class ChunkKind : std::uint32_t { start, catalog, events, ending };

// Before each chunk's zstd frame, which has a checksum of its own.
struct ChunkHeader {
  ChunkKind kind = ChunkKind::start;
  std::uint32_t size = 0;
  std::uint32_t lowest_thread = 0;
  std::uint32_t highest_thread = 0;
  std::uint32_t steps = 0;
  std::uint32_t check = 0;

  // Tells a damaged size from a file that was cut short.
  constexpr std::uint32_t expected_check() const {
    std::uint32_t hash = 0x811c9dc5;  // FNV-1a, over words.
    for (const std::uint32_t word :
         {static_cast<std::uint32_t>(kind), size, lowest_thread, highest_thread, steps}) {
      hash = (hash ^ word) * 0x01000193;
    }
    return hash;
  }
};

// An event starts with a number: the index of its alternative, or one of these.
inline constexpr std::uint8_t times_tag = 13;   // The times of the chunk's events that have forms.
inline constexpr std::uint8_t form_tag = 14;    // Defines the chunk's next form (forms.hpp).
inline constexpr std::uint8_t thread_tag = 15;  // Starts a run of one thread's events.
inline constexpr std::uint8_t first_form_tag =
    16;  // An event of the chunk's first form, and so on.

// These are stored as differences from the one before in the chunk.
struct Previous {
  std::uint64_t time = 0;
  std::uint64_t instruction = 0;
  std::uint64_t frame_address = 0;
  std::uint64_t address = 0;
};

// Constant for an Encoder.
template <typename Coder, typename T>
using Field = typename Coder::template Field<T>;

template <typename Coder>
void code(Coder& coder, Field<Coder, std::string>& text) {
  coder.text(text);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Register>& entry) {
  coder.text(entry.name);
  coder.at_most(entry.size, 64U);
  coder.text(entry.role);
  coder.at_most(entry.saver, Saver::nobody);
  coder.number(entry.is_floating);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Location>& location) {
  coder.optional_id(location.source, coder.counts.sources);
  coder.number(location.line);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, abi::Member>& member) {
  coder.text(member.name);
  coder.id(member.type, coder.counts.types);
  coder.number(member.bit_offset, member.bit_size, member.is_bit_field, member.is_base,
               member.is_hidden);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, abi::Enumerator>& enumerator) {
  coder.text(enumerator.name);
  coder.number(enumerator.value);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Parameter>& parameter) {
  coder.text(parameter.name);
  coder.id(parameter.type, coder.counts.types);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Bytes>& bytes) {
  coder.text(bytes);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Extent>& extent) {
  coder.difference(extent.address, coder.previous.address);
  coder.text(extent.bytes);
  coder.require(extent.address + extent.bytes.size() >= extent.address);
}

template <typename Coder, typename List>
void code_list(Coder& coder, List& list) {
  for (auto& element : coder.elements(list)) code(coder, element);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, abi::Type>& type) {
  coder.at_most(type.kind, abi::Kind::union_type);
  coder.text(type.name);
  coder.text(type.canonical_name);
  coder.number(type.size, type.alignment, type.is_signed, type.is_non_trivial, type.count);
  coder.id(type.element, coder.counts.types);
  code_list(coder, type.members);
  code_list(coder, type.enumerators);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Source>& source) {
  coder.text(source.path);
  coder.text(source.text);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Function>& function) {
  coder.text(function.name);
  coder.text(function.module);
  coder.number(function.address, function.is_typed, function.first_instruction,
               function.instruction_count);
  coder.require(
      function.instruction_count == 0 ||
      fits(function.first_instruction, function.instruction_count, coder.counts.instructions));
  code(coder, function.location);
  code_list(coder, function.parameters);
  coder.id(function.result, coder.counts.types);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Instruction>& instruction) {
  coder.difference(instruction.address, coder.previous.address);
  coder.number(instruction.size, instruction.stores_canary);
  coder.text(instruction.text);
  code(coder, instruction.location);
  coder.at_most(instruction.action, Action::nothing);
  coder.at_most(instruction.part, Part::epilogue);
  coder.optional_id(instruction.stores, coder.catalog->machine.registers.size());
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Variable>& variable) {
  coder.text(variable.name);
  coder.at_most(variable.storage, Storage::global);
  code(coder, variable.location);
}

template <typename Coder>
void code_start(Coder& coder, Field<Coder, Catalog>& catalog) {
  auto& machine = catalog.machine;
  coder.text(machine.name);
  coder.number(machine.address_size, machine.red_zone, catalog.has_steps, catalog.has_times);
  coder.require(machine.address_size == 4 || machine.address_size == 8);
  code_list(coder, machine.registers);
  for (auto* id :
       {&machine.stack_pointer, &machine.frame_pointer, &machine.return_address, &machine.flags}) {
    coder.optional_id(*id, machine.registers.size());
  }
  code_list(coder, catalog.command);
}

// What has been appended to the catalog's lists. The counts come first, so that an element may
// refer to a later one.
template <typename Coder>
void code_additions(Coder& coder, Field<Coder, Catalog>& catalog) {
  const auto types = coder.additions(catalog.types, coder.counts.types);
  const auto sources = coder.additions(catalog.sources, coder.counts.sources);
  const auto functions = coder.additions(catalog.functions, coder.counts.functions);
  const auto instructions = coder.additions(catalog.instructions, coder.counts.instructions);
  const auto variables = coder.additions(catalog.variables, coder.counts.variables);
  for (auto& type : types) code(coder, type);
  for (auto& source : sources) code(coder, source);
  for (auto& function : functions) code(coder, function);
  for (auto& instruction : instructions) code(coder, instruction);
  for (auto& variable : variables) code(coder, variable);
}

// How long the catalog's lists are in the file so far.
struct Counts {
  std::size_t types = 1;  // void
  std::size_t sources = 0;
  std::size_t functions = 0;
  std::size_t instructions = 0;
  std::size_t variables = 0;

  bool operator==(const Counts&) const = default;
};

template <typename Coder>
void code(Coder& coder, Field<Coder, Ending>& ending) {
  coder.at_most(ending.cause, Cause::limit);
  coder.number(ending.status);
  coder.text(ending.explanation);
}

template <typename Coder>
void code_time(Coder& coder, Field<Coder, std::uint64_t>& time) {
  if (coder.catalog->has_times) coder.difference(time, coder.previous.time);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Values>& values) {
  code_list(coder, values.contents);
  code_list(coder, values.reached);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Call>& call) {
  coder.id(call.function, coder.counts.functions);
  coder.at_most(call.arrival, Arrival::earlier);
  coder.number(call.return_address);
  code_time(coder, call.time);
  code(coder, call.arguments);
  if (!coder.catalog->has_steps) return;
  coder.difference(call.frame_address, coder.previous.frame_address);
  coder.number(call.stack_bytes);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Return>& event) {
  code_time(coder, event.time);
  code(coder, event.result);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Unwind>& event) {
  code_time(coder, event.time);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Step>& step) {
  coder.difference(step.instruction, coder.previous.instruction);
  coder.require(step.instruction < coder.counts.instructions);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, RegisterChange>& change) {
  const std::vector<Register>& registers = coder.catalog->machine.registers;
  coder.id(change.id, registers.size());
  coder.text(change.value);
  coder.require(change.value.empty() ||
                (change.id < registers.size() && change.value.size() == registers[change.id].size));
}

template <typename Coder>
void code(Coder& coder, Field<Coder, MemoryChange>& change) {
  coder.at_most(change.access, Access::seen);
  code(coder, change.extent);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, MemoryLost>& lost) {
  coder.difference(lost.address, coder.previous.address);
  coder.number(lost.size);
  coder.require(lost.address + lost.size >= lost.address);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Placement>& placement) {
  coder.id(placement.variable, coder.counts.variables);
  coder.at_most(placement.home, Home::elsewhere);
  coder.id(placement.type, coder.counts.types);
  if (placement.home == Home::memory) coder.difference(placement.address, coder.previous.address);
  if (placement.home != Home::elsewhere) return;
  coder.optional_id(placement.in_register, coder.catalog->machine.registers.size());
  coder.text(placement.contents);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Output>& output) {
  coder.number(output.descriptor);
  coder.text(output.bytes);
}

template <typename Coder>
void code(Coder& coder, Field<Coder, Note>& note) {
  coder.at_most(note.remark, Remark::recording);
  coder.text(note.rule);
  coder.text(note.text);
}

}  // namespace cairn::trace::format
