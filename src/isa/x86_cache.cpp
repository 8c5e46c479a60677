#include "isa/x86_cache.hpp"

#include <algorithm>
#include <utility>

namespace cairn::isa::x86 {
namespace {

constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr unsigned entry_bits = 13;
constexpr unsigned size_bits = 16;

struct Transfer {
  unsigned opcode_size = 0;
  unsigned distance_size = 0;
};

// The forms of call, jmp and jcc that compilers emit. Zeros for anything else.
Transfer transfer_at(const std::uint8_t* code) {
  if ((code[0] & 0xf0) == 0x70 || code[0] == 0xeb) return {1, 1};
  if ((code[0] & 0xfe) == 0xe8) return {1, 4};
  return code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? Transfer{2, 4} : Transfer{};
}

std::uint64_t first_bytes(const std::uint8_t* code, unsigned count) {
  return count >= 8 ? load<std::uint64_t>(code)
                    : load<std::uint64_t>(code) & ((1ULL << 8 * count) - 1);
}

}  // namespace

DecodeCache::Key DecodeCache::key_of(const std::uint8_t* code, unsigned size) {
  const unsigned count = size - std::min(size, transfer_at(code).distance_size);
  return {first_bytes(code, count),
          (count > 8 ? first_bytes(code + 8, count - 8) : 0) | std::uint64_t{size} << 56};
}

DecodeCache::Entry& DecodeCache::entry_for(Key key) {
  return entries_[((key.low ^ key.high * 31) * golden_ratio) >> (64 - entry_bits)];
}

void DecodeCache::move_to(Instruction& instruction, const std::uint8_t* code,
                          std::uint64_t address) const {
  const std::uint64_t shift = address - std::exchange(instruction.address, address);
  const Transfer transfer = transfer_at(code);
  for (Operand& operand : instruction.operands) {
    if (operand.kind == Operand::Kind::none) break;
    if (operand.kind != Operand::Kind::target && !operand.is_relative) continue;
    const std::uint8_t* distance = code + transfer.opcode_size;
    const std::uint64_t target =
        transfer.distance_size == 4   ? instruction.end() + load<std::int32_t>(distance)
        : transfer.distance_size == 1 ? instruction.end() + load<std::int8_t>(distance)
                                      : operand.value + shift;
    operand.value = static_cast<std::int64_t>(mode_ == Mode::bits32 ? target & UINT32_MAX : target);
  }
}

const Instruction* DecodeCache::decode(Bytes code, std::uint64_t address) {
  if (code.size() < sizeof(Key)) {
    uncached_ = x86::decode(code, address, mode_);
    return uncached_ ? &*uncached_ : nullptr;
  }
  if (entries_.empty()) {
    entries_.resize(1 << entry_bits);
    sizes_.resize(1 << size_bits, 1);
  }
  // No instruction is the start of another, so a wrong guess at the size can only miss. A
  // transfer's key leaves bytes out, so its size is not guessed.
  const Transfer transfer = transfer_at(code.data());
  std::uint8_t& size = sizes_[(first_bytes(code.data(), 3) * golden_ratio) >> (64 - size_bits)];
  Key key = key_of(code.data(),
                   transfer.opcode_size > 0 ? transfer.opcode_size + transfer.distance_size : size);
  if (Entry& known = entry_for(key); known.key == key) {
    move_to(known.instruction, code.data(), address);
    return &known.instruction;
  }
  uncached_ = x86::decode(code, address, mode_);
  if (!uncached_) return nullptr;
  // A prefix can make a relative address wrap.
  if (uncached_->address_size != (mode_ == Mode::bits64 ? 8 : 4) ||
      (uncached_->target() && transfer.opcode_size == 0))
    return &*uncached_;
  if (transfer.opcode_size == 0) size = uncached_->size;
  key = key_of(code.data(), uncached_->size);
  return &(entry_for(key) = {key, *uncached_}).instruction;
}

}  // namespace cairn::isa::x86
