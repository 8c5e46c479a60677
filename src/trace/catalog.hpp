// What a trace's events refer to by number: the machine, and the program's sources, functions,
// instructions, variables and types. With these a trace needs no other file.
//
// A recorder appends to the lists as it meets things, and never changes what it has appended.
// Trace files store the numbers of the enumerators, so new ones go at the end.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "abi/types.hpp"

namespace cairn::trace {

using SourceId = std::uint32_t;
using FunctionId = std::uint32_t;
using InstructionId = std::uint32_t;
using VariableId = std::uint32_t;
using RegisterId = std::uint32_t;

// In place of any of those.
inline constexpr std::uint32_t none = UINT32_MAX;

enum class Saver : std::uint8_t { caller, callee, nobody };

struct Register {
  std::string name;
  std::uint32_t size = 0;  // In bytes.
  std::string role;        // "argument 1", "stack pointer".
  Saver saver = Saver::caller;
  bool is_floating = false;
};

struct Machine {
  std::string name;  // "x86-64", "riscv32", "riscv64".
  std::uint32_t address_size = 8;
  std::uint32_t red_zone = 0;  // Bytes below the stack pointer that a function may use.
  std::vector<Register> registers = {};
  RegisterId stack_pointer = none;
  RegisterId frame_pointer = none;
  RegisterId return_address = none;  // Where a call does not push it.
  RegisterId flags = none;
};

struct Source {
  std::string path;
  std::string text;  // Empty when it could not be read, or is not the user's.
};

struct Location {
  SourceId source = none;
  std::uint32_t line = 0;
};

struct Parameter {
  std::string name;  // Empty when unknown.
  abi::TypeId type = abi::void_type;
};

struct Function {
  std::string name;
  std::string module;
  std::uint64_t address = 0;
  Location location = {};
  std::vector<Parameter> parameters = {};
  abi::TypeId result = abi::void_type;
  bool is_typed = false;  // Without debug information, its parameters and result are unknown.

  // Its whole listing. It has none when it is not stepped through, as in a library.
  InstructionId first_instruction = 0;
  std::uint32_t instruction_count = 0;
};

// What an instruction is for, in terms that hold for any machine.
enum class Action : std::uint8_t {
  other,
  push,
  pop,
  call,
  return_to_caller,
  jump,
  branch,
  compare,
  copy,  // A move, load or store.
  compute,
  leave_frame,
  system_call,
  nothing,
};

enum class Part : std::uint8_t { body, prologue, epilogue };

struct Instruction {
  std::uint64_t address = 0;
  std::uint32_t size = 0;
  std::string text;
  Location location = {};
  Action action = Action::other;
  Part part = Part::body;
  RegisterId stores = none;  // The register that it copies whole to memory.
  bool stores_canary = false;
};

enum class Storage : std::uint8_t { parameter, local, global };

struct Variable {
  std::string name;
  Storage storage = Storage::local;
  Location location = {};
};

struct Catalog {
  // Fixed before the first event.
  Machine machine;
  std::vector<std::string> command;  // argv
  bool has_steps = false;
  bool has_times = false;

  abi::Types types = {{.name = "void"}};
  std::vector<Source> sources = {};
  std::vector<Function> functions = {};
  std::vector<Instruction> instructions = {};
  std::vector<Variable> variables = {};
};

}  // namespace cairn::trace
