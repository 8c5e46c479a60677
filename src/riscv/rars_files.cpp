#include "riscv/rars_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::riscv {
namespace {

constexpr int first_file = 3;

}  // namespace

// Output is held back only from a program that prints a great deal, and never from a terminal. So
// what a small one printed before it hung is there when a grader kills it.
void RarsFiles::print(std::string_view text) {
  constexpr std::size_t few_prints = 256;
  constexpr std::size_t worth_a_write = 16 << 10;
  output_ += text;
  if (++prints_ > few_prints && !is_terminal_) is_terminal_ = isatty(STDOUT_FILENO) != 0;
  if (is_terminal_.value_or(true) || output_.size() >= worth_a_write) flush();
}

void RarsFiles::flush() {
  const bool written = write_all(STDOUT_FILENO, output_);
  output_.clear();
  if (!written) throw system_failure("cannot write the program's output");
}

bool RarsFiles::fill_input() {
  flush();
  input_.resize(8192);  // As much as Java takes, which decides what a Read call then misses.
  input_taken_ = 0;
  input_.resize(static_cast<std::size_t>(
      std::max<ssize_t>(0, ::read(STDIN_FILENO, input_.data(), input_.size()))));
  return !input_.empty();
}

std::optional<std::string> RarsFiles::read_line() {
  constexpr std::size_t longest = 4 << 20;  // No buffer of the program's can hold more.
  std::string line;
  while (input_taken_ < input_.size() || fill_input()) {
    const char letter = input_[input_taken_++];
    if (std::exchange(after_return_, letter == '\r') && letter == '\n') continue;
    if (letter == '\n' || letter == '\r') return line;
    if (line.size() < longest) line += letter;
  }
  if (line.empty()) return {};
  return line;
}

const RarsFiles::File* RarsFiles::find(int number) const {
  const bool is_open =
      number >= first_file && number < std::ssize(files_) && files_[number].descriptor;
  return is_open ? &files_[number] : nullptr;
}

int RarsFiles::open(std::string_view name, int flags) {
  if (flags != 0 && flags != 1 && flags != 9) return -1;
  const auto is_named = [name](const File& file) { return file.name == name; };
  auto* const free = std::find_if(files_.begin() + first_file, files_.end(),
                                  [](const File& file) { return !file.name; });
  if (free == files_.end() || std::ranges::any_of(files_, is_named)) return -1;

  flush();  // A refusal comes after what was printed.
  Descriptor descriptor(sandbox_->open(
      name, flags == 0 ? O_RDONLY : O_WRONLY | O_CREAT | (flags == 1 ? O_TRUNC : O_APPEND)));
  struct stat status = {};
  if (!descriptor || fstat(descriptor.get(), &status) != 0 || S_ISDIR(status.st_mode)) {
    if (exact_) free->name = name;  // RARS never frees the number or the name.
    return -1;
  }
  *free = {std::string(name), std::move(descriptor), flags != 0};
  return static_cast<int>(free - files_.begin());
}

void RarsFiles::close(int number) {
  if (number >= first_file && number < std::ssize(files_)) files_[number] = {};
}

int RarsFiles::read(int number, std::span<char> into) {
  if (number != STDIN_FILENO) {
    const File* file = find(number);
    return file == nullptr
               ? -1
               : static_cast<int>(::read(file->descriptor.get(), into.data(), into.size()));
  }
  // RARS's Read does not see what its line reader has taken ahead.
  if (!exact_ && input_taken_ < input_.size() && std::exchange(after_return_, false) &&
      input_[input_taken_] == '\n')
    ++input_taken_;
  if (exact_ || input_taken_ == input_.size()) {
    flush();
    return static_cast<int>(::read(STDIN_FILENO, into.data(), into.size()));
  }
  const std::size_t size = input_.copy(into.data(), into.size(), input_taken_);
  input_taken_ += size;
  return static_cast<int>(size);
}

int RarsFiles::write(int number, std::string_view bytes) {
  const auto size = static_cast<int>(bytes.size());
  if (number == STDOUT_FILENO) {
    print(bytes);
    return size;
  }
  if (number == STDERR_FILENO) {
    flush();
    return write_all(STDERR_FILENO, bytes) ? size : -1;
  }
  const File* file = find(number);
  return file != nullptr && file->is_for_writing && write_all(file->descriptor.get(), bytes) ? size
                                                                                             : -1;
}

int RarsFiles::seek(int number, int offset, int whence) {
  const File* file = find(number);
  if (file == nullptr || (exact_ && file->is_for_writing) || whence < SEEK_SET || whence > SEEK_END)
    return -1;
  return static_cast<int>(lseek(file->descriptor.get(), offset, whence));
}

}  // namespace cairn::riscv
