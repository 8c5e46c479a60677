// What a probe copies of a call's arguments or result, worked out once for each function.
//
// The values become the record's words, each starting a new word, just as a trace's forms have
// them. What they point to and showing them takes, such as a string, is fetched and follows the
// words.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "abi/passing.hpp"
#include "record/calls/channel.hpp"
#include "trace/events.hpp"

namespace cairn::record::calls {

// Offsets count from the start of the record.
struct Store {
  std::optional<abi::Register> in_register;
  std::uint32_t stack_offset = 0;  // From the slot of the return address.
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::optional<std::uint64_t> constant = {};  // In place of either.
};

// As helpers.S reads it.
struct Fetch {
  std::uint8_t kind = 0;      // FETCH_*
  bool is_in_object = false;  // Its words are in the latest FETCH_OBJECT, not in the record.
  std::uint16_t pointer = 0;  // The offset of the word that holds the address,
  std::uint16_t second = 0;   // and of the count or the end.
  std::uint16_t limit = 0;    // In bytes.
  std::uint16_t element = 1;
};

struct Capture {
  // A value that is passed by address. Its first word holds that, until the fetch replaces it.
  struct Indirect {
    std::uint32_t offset;
    std::size_t fetch;
  };

  std::uint32_t size = sizeof(Record);  // Of the record, without what is fetched.
  std::vector<Store> stores = {};
  std::vector<Fetch> fetches = {};
  std::vector<Indirect> indirect = {};
  std::vector<std::uint32_t> value_sizes = {};  // 0 for one that is unknown.

  // Adds a value. A location with no pieces makes it unknown.
  void add(const abi::Types& types, abi::TypeId type, const abi::Location& location);

  // Whether the words of `other` hold this one's single value too, as its result does after a tail
  // call. A narrower integer is the low part of a wider one.
  bool is_served_by(const Capture& other) const;

  // Leaves room for a word that the probe fills itself.
  void add_word() { size += 8; }

  // Replaces `extents` with what was fetched for `record`: one for each fetch, perhaps empty.
  void read_fetched(const Record& record, std::vector<trace::Extent>& extents) const;
};

// Where the signature is not known until the call is made, a probe copies these registers instead.
// They are those of the machine's usual convention, the general ones first.
abi::RegisterList argument_registers();
abi::RegisterList result_registers();

// A word for each of `registers`, after `words_before` others.
Capture capture_registers(std::span<const abi::Register> registers, std::uint32_t words_before);

// For a function like printf: the return address, `argument_registers`, the first arguments on the
// stack, and whatever string each of the general registers points to.
Capture capture_formatted();

// Those registers again, from a record's words.
class CapturedRegisters final : public abi::RegisterFile {
 public:
  CapturedRegisters(std::span<const abi::Register> registers, const std::uint64_t* words)
      : registers_(registers), words_(words) {}

  Bytes contents(abi::Register number) override;

 private:
  std::span<const abi::Register> registers_;
  const std::uint64_t* words_;
};

}  // namespace cairn::record::calls
