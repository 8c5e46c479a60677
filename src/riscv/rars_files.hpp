// The console and the files of a program that uses RARS's environment calls.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "riscv/sandbox.hpp"

namespace cairn::riscv {

// Results are those of the calls: -1 for any failure.
class RarsFiles {
 public:
  RarsFiles(const Sandbox& sandbox, bool exactly_rars) : sandbox_(&sandbox), exact_(exactly_rars) {}

  void print(std::string_view text);
  void flush();

  // Without its end. There is none at the end of the input.
  std::optional<std::string> read_line();

  int open(std::string_view name, int flags);
  void close(int number);
  int read(int number, std::span<char> into);
  int write(int number, std::string_view bytes);
  int seek(int number, int offset, int whence);

 private:
  struct File {
    std::optional<std::string> name;
    Descriptor descriptor;
    bool is_for_writing = false;
  };

  const File* find(int number) const;
  bool fill_input();

  const Sandbox* sandbox_;
  bool exact_;
  std::array<File, 32> files_;  // The first three stay empty.
  std::string output_;
  std::size_t prints_ = 0;
  std::optional<bool> is_terminal_;
  std::string input_;
  std::size_t input_taken_ = 0;
  bool after_return_ = false;  // So a line feed is the rest of that line's end.
};

}  // namespace cairn::riscv
