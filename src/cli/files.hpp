// The files that commands have in common: a PROGRAM to run, and outputs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "toolchain/program.hpp"

namespace cairn::cli {

struct ProgramWords {
  std::vector<std::string> files;  // An executable, or sources.
  std::string cflags;
  std::vector<std::string> arguments;
};

// Refuses an output that cannot be written, or that is one of the inputs. Call it before the work,
// which may take long or have effects. An empty `output` is stdout.
void check_output(const std::string& output, std::vector<std::string> inputs);

// Refuses two options that name one file. Each is the option's name, and its path or nothing.
void check_distinct(const std::vector<std::pair<std::string, std::string>>& outputs);

// Checks the words and the outputs, and then finds or compiles the program.
toolchain::Program prepare_program(const ProgramWords& words,
                                   const std::vector<std::string>& outputs);

}  // namespace cairn::cli
