#include "riscv/rars_reports.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>

#include "base/failure.hpp"
#include "riscv/java_numbers.hpp"

namespace cairn::riscv {
namespace {

using Words = std::span<const std::uint32_t>;

std::string digits(std::uint64_t value, std::size_t width = 8) {
  std::string text(width, '0');
  for (std::size_t index = width; index-- > 0; value >>= 4)
    text[index] = "0123456789abcdef"[value % 16];
  return text;
}

std::string hex(std::uint64_t word) { return "0x" + digits(word); }

// The highest byte first, in columns of three.
std::string ascii(std::uint32_t word) {
  std::string text;
  for (int shift = 24; shift >= 0; shift -= 8) {
    const auto byte = static_cast<char>(word >> shift);
    if (byte == 0 || (byte >= '\b' && byte <= '\r')) {
      text += {' ', '\\', byte == 0 ? '0' : "btnvfr"[byte - '\b']};
    } else {
      text += {' ', ' ', byte >= ' ' && byte <= '~' ? byte : '.'};
    }
  }
  return text;
}

std::string formatted(std::uint32_t word, RarsFormat format) {
  if (format == RarsFormat::decimal) return std::to_string(static_cast<std::int32_t>(word));
  return format == RarsFormat::hex ? hex(word) : ascii(word);
}

std::optional<std::uint32_t> word_at(const Machine& machine, std::uint64_t address) {
  std::array<std::uint8_t, 4> bytes = {};
  if (!machine.peek(address, bytes)) return {};
  return std::bit_cast<std::uint32_t>(bytes);
}

std::string illegal_text(const Machine& machine, std::uint32_t word,
                         const Instruction& instruction) {
  if (instruction.op == Op::illegal) return "undefined instruction (" + hex(word) + ')';
  if (definition(instruction.op).kind != Kind::system) {
    return concatenate("Invalid rounding mode. RM = ", instruction.mode,
                       " and frm = ", machine.peek_csr(*find_csr("frm")).value_or(0));
  }
  return csr_name(static_cast<unsigned>(instruction.immediate)).empty()
             ? "Attempt to access unavailable CSR"
             : "Attempt to write to read-only CSR";
}

std::string fault_text(const Machine& machine, const Ending& ending) {
  const Fault& fault = ending.fault;
  const std::uint32_t word = word_at(machine, ending.address).value_or(0);
  const Instruction instruction = decode(word, machine.image().xlen);
  const bool is_half = definition(instruction.op).access_size == 2;
  const std::string address = hex(fault.address);
  switch (fault.kind) {
    case FaultKind::load_misaligned:
      return (is_half ? "Load address not aligned on halfword boundary "
                      : "Load address not aligned to word boundary ") +
             address;
    case FaultKind::store_misaligned:
      return (is_half ? "store address not aligned on halfword boundary "
                      : "Store address not aligned to word boundary ") +
             address;
    case FaultKind::load_access:
    case FaultKind::store_access:
      if (!machine.image().layout->text.contains(fault.address))
        return "address out of range " + address;
      return (fault.kind == FaultKind::load_access ? "Cannot read directly from text segment!"
                                                   : "Cannot write directly to text segment!") +
             address;
    case FaultKind::illegal_instruction: return illegal_text(machine, word, instruction);
    default: return fault.message;
  }
}

std::string fault_line(const Machine& machine, const Ending& ending) {
  if (ending.fault.kind == FaultKind::fetch_access)
    return "Error in : Instruction load access error";
  if (ending.fault.kind == FaultKind::fetch_misaligned)
    return "Error in : Instruction load alignment error";
  std::string place;
  if (const Statement* statement = machine.image().statement_at(ending.address)) {
    place = concatenate(Printable{machine.image().files[statement->file].path}, " line ",
                        statement->line);
    if (statement->body_line != 0) place += concatenate("->", statement->body_line);
  }
  return concatenate("Error in ", place, ": Runtime exception at ", hex(ending.address), ": ",
                     fault_text(machine, ending));
}

// RARS keeps data in blocks of 4 KiB, and dumps until it meets one that was never written.
bool is_block_written(const Machine& machine, std::uint64_t address) {
  constexpr std::uint64_t block = 4096;
  if (!machine.image().bytes_from(address).empty()) return true;
  const std::uint64_t first = address / block * block;
  for (std::uint64_t at = first; at < first + block; at += 4) {
    if (word_at(machine, at).value_or(0) != 0) return true;
  }
  return false;
}

std::vector<std::uint32_t> written_words(const Machine& machine, AddressRange range) {
  const Image& image = machine.image();
  std::vector<std::uint32_t> words;
  for (std::uint64_t address = range.begin; address < range.end; address += 4) {
    const std::uint32_t word = word_at(machine, address).value_or(0);
    if (image.layout->text.contains(address)) {
      if (!image.holds_code(address) && word == 0) break;
    } else if ((address == range.begin || address % 4096 == 0) &&
               !is_block_written(machine, address)) {
      break;
    }
    words.push_back(word);
  }
  return words;
}

std::string intel_record(std::uint32_t word, std::size_t offset) {
  const std::size_t sum =
      4 + offset + (offset >> 8) + word + (word >> 8) + (word >> 16) + (word >> 24);
  std::string record =
      concatenate(":04", Hex{offset, 4}, "00", digits(word), digits(0 - sum, 2), '\n');
  for (char& letter : record) letter = letter >= 'a' ? static_cast<char>(letter - 32) : letter;
  return record;
}

// As RARS lists an instruction: numbered registers, and no short forms.
std::string basic_text(const Instruction& instruction) {
  const Definition& row = definition(instruction.op);
  const auto number = [](std::int32_t value) {
    return value >= 0 && value < 32 ? std::to_string(value)
                                    : hex(static_cast<std::uint32_t>(value));
  };
  const std::string_view renamed = row.op == Op::fmv_x_w   ? "fmv.x.s"
                                   : row.op == Op::fmv_w_x ? "fmv.s.x"
                                                           : row.name;
  std::string text = std::string(renamed) + ' ';
  for (const char letter : row.op == Op::jalr ? "dsj" : row.operands) {
    if (!text.ends_with(' ')) text += ',';
    const char file = letter >= 'a' ? 'x' : 'f';
    switch (letter) {
      case 'd':
      case 'D': text += concatenate(file, instruction.rd); break;
      case 's':
      case 'S': text += concatenate(file, instruction.rs1); break;
      case 't':
      case 'T': text += concatenate(file, instruction.rs2); break;
      case 'R': text += concatenate(file, instruction.rs3); break;
      case 'o':
      case 'q':
        text += concatenate(number(instruction.immediate), "(x", instruction.rs1, ')');
        break;
      case 'u':
        text += number(
            static_cast<std::int32_t>(static_cast<std::uint32_t>(instruction.immediate) >> 12));
        break;
      case 'p':
      case 'a': text += hex(static_cast<std::uint32_t>(instruction.immediate)); break;
      case 'E': text += std::to_string(instruction.immediate); break;
      case 'Z': text += number(instruction.rs1); break;
      case 'F':
        text += concatenate(instruction.immediate >> 4, ',', instruction.immediate % 16);
        break;
      case 'm':
      case 'M': text += rounding_mode_name(instruction.mode); break;
      default: text += number(instruction.immediate);
    }
  }
  return text;
}

std::string padded(std::string text, std::size_t width) {
  text.resize(width, ' ');
  return text;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::string text_window(const Image& image, std::uint64_t address, Words words) {
  std::vector<std::vector<std::string_view>> sources;
  for (const SourceFile& file : image.files) sources.push_back(lines_of(file.text));
  std::string text = "Address     Code        Basic                        Line Source\n\n";
  for (const std::uint32_t word : words) {
    text +=
        hex(address) + "  " + hex(word) + "  " + padded(basic_text(decode(word, image.xlen)), 29);
    const Statement* statement = image.statement_at(address);
    const bool is_first = statement != nullptr && statement->address == address;
    text += padded(is_first ? std::to_string(statement->line) : "", 5);
    if (is_first) text += sources[statement->file][statement->line - 1];
    text += '\n';
    address += 4;
  }
  return text;
}

std::string data_window(std::uint64_t address, Words words) {
  std::string text;
  for (; words.size() >= 8; words = words.subspan(8), address += 32) {
    text += hex(address) + "    ";
    for (const std::uint32_t word : words.first(8)) text += hex(word) + ' ';
    text += '\n';
  }
  return text;
}

struct DumpFormat {
  std::string_view name;
  std::string (*record)(std::uint32_t word, std::size_t offset);  // Null for the window's layout.
  std::string_view end = {};
};

constexpr DumpFormat dump_formats[] = {
    {"HexText", [](std::uint32_t word, std::size_t) { return digits(word) + '\n'; }},
    {"BinaryText",
     [](std::uint32_t word, std::size_t) { return std::bitset<32>(word).to_string() + '\n'; }},
    {"AsciiText", [](std::uint32_t word, std::size_t) { return ascii(word) + '\n'; }},
    {"Binary", [](std::uint32_t word,
                  std::size_t) { return std::string(reinterpret_cast<const char*>(&word), 4); }},
    {"HEX", intel_record, ":00000001FF\n"},
    {"SegmentWindow", nullptr},
};

std::optional<AddressRange> range_named(const std::string& what, const Layout& layout) {
  if (what == ".text") return layout.text;
  if (what == ".data") return AddressRange{layout.data_base, layout.data.end};
  const auto range = parse_word_range(what);
  if (!range) return {};
  return AddressRange{range->first, range->last};  // Unlike a printed range, without its last word.
}

}  // namespace

std::string rars_diagnostics(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const bool errors : {false, true}) {
    for (const Diagnostic& each : diagnostics) {
      if (each.is_error != errors) continue;
      text += concatenate(errors ? "Error" : "Warning", " in ", Printable{each.file}, " line ",
                          each.macro_line != 0 ? concatenate(each.macro_line, "->") : "", each.line,
                          " column ", each.column, ": ", each.message,
                          each.suggestion.empty() ? "" : "; ", each.suggestion, '\n');
    }
  }
  return text;
}

std::string rars_ending(const Machine& machine, const Ending& ending, const RarsWords& words) {
  switch (ending.stop) {
    case Stop::exit: return "\nProgram terminated by calling exit\n";
    case Stop::step_limit:
      return concatenate("\nProgram terminated when maximum step limit ", words.max_steps,
                         " reached.\n");
    case Stop::fault:
      return fault_line(machine, ending) + "\n\nSimulation terminated due to errors.\n";
    default: return "\nProgram terminated by dropping off the bottom.\n";
  }
}

std::string rars_registers(const Machine& machine, std::uint64_t count, const RarsWords& words) {
  std::string text;
  if (words.count_instructions) text = concatenate('\n', count, '\n');
  for (const std::string& name : words.registers) {
    const auto number = find_register(name);
    const bool is_float = number >= reg::first_float;
    const auto value = static_cast<std::uint32_t>(
        number ? machine.peek(*number) : machine.peek_csr(*find_csr(name)).value_or(0));
    if (words.brief && number && !is_float) continue;  // RARS drops the value with the name.
    if (!words.brief || !number) text += name + '\t';
    text += is_float && words.format == RarsFormat::decimal ? java_text(std::bit_cast<float>(value))
                                                            : formatted(value, words.format);
    text += '\n';
  }
  return text;
}

std::string rars_memory(const Machine& machine, WordRange range, const RarsWords& words) {
  std::string text;
  // RARS compares addresses as signed numbers.
  const bool is_empty =
      static_cast<std::int32_t>(range.first) < 0 && static_cast<std::int32_t>(range.last) > 0;
  for (std::uint64_t address = range.first; address <= range.last && !is_empty; address += 4) {
    if ((address - range.first) % 16 == 0) {
      if (address != range.first) text += '\n';
      if (!words.brief) text += "Mem[" + hex(address) + "]\t";
    }
    const auto word = word_at(machine, address);
    const bool exists = word || machine.image().layout->text.contains(address);
    text += exists ? formatted(word.value_or(0), words.format)
                   : "Invalid address: " + std::to_string(static_cast<std::int32_t>(address));
    text += '\t';
  }
  return text + '\n';
}

DumpResult rars_dump(const Machine& machine, const RarsDump& dump) {
  const auto refuse = [](const auto&... parts) {
    return DumpResult{{}, concatenate("Error while attempting to save dump, ", parts..., '\n')};
  };
  const Layout& layout = *machine.image().layout;
  const auto range = range_named(dump.what, layout);
  if (!range) return refuse("segment/address-range ", Printable{dump.what}, " is invalid!");
  const DumpFormat* format = std::ranges::find(dump_formats, dump.format, &DumpFormat::name);
  if (format == std::end(dump_formats))
    return refuse("format ", Printable{dump.format}, " was not found!");
  const bool is_text = layout.text.contains(range->begin);
  const bool is_data = layout.data.contains(range->begin);
  if (!is_text && !is_data && !layout.stack.contains(range->begin) && !range->empty()) {
    return refuse("file ", Printable{dump.file},
                  "!  Could not access address: ", static_cast<std::int32_t>(range->begin), '!');
  }

  const std::vector<std::uint32_t> words = written_words(machine, *range);
  if (words.empty())
    return {{}, "This segment has not been written to, there is nothing to dump.\n"};
  if (format->record == nullptr)
    return {is_text   ? text_window(machine.image(), range->begin, words)
            : is_data ? data_window(range->begin, words)
                      : ""};
  std::string contents;
  for (std::size_t index = 0; index < words.size(); ++index)
    contents += format->record(words[index], 4 * index);
  return {contents.append(format->end)};
}

}  // namespace cairn::riscv
