#include "record/value_capture.hpp"

#include "trace/values.hpp"

namespace cairn::record {

// Keeps whatever is read through it.
class ValueCapture::Log final : public Memory {
 public:
  Log(ValueCapture& capture, Memory& memory) : capture_(capture), memory_(memory) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    if (!memory_.read(address, into)) return false;
    std::vector<Piece>& pieces = capture_.reached_pieces_;
    std::vector<std::uint8_t>& bytes = capture_.bytes_;
    const bool continues = !pieces.empty() &&
                           pieces.back().address + pieces.back().size == address &&
                           pieces.back().offset + pieces.back().size == bytes.size();
    if (!continues) pieces.push_back({.address = address, .offset = bytes.size()});
    pieces.back().size += into.size();
    bytes.insert(bytes.end(), into.begin(), into.end());
    return true;
  }

 private:
  ValueCapture& capture_;
  Memory& memory_;
};

void ValueCapture::start() {
  bytes_.clear();
  value_pieces_.clear();
  reached_pieces_.clear();
}

void ValueCapture::keep_value(abi::TypeId type, Memory& reached) {
  value_pieces_.push_back({.offset = bytes_.size(), .size = value_.size()});
  bytes_.insert(bytes_.end(), value_.begin(), value_.end());
  if (value_.empty() || !may_point(types_[type].kind)) return;
  Log log(*this, reached);
  reach(types_, trace::Value::of(type, value_), log, 0);
}

trace::Values ValueCapture::finish() {
  const auto bytes_of = [this](Piece piece) {
    return Bytes(bytes_).subspan(piece.offset, piece.size);
  };
  contents_.clear();
  reached_.clear();
  for (const Piece piece : value_pieces_) contents_.push_back(bytes_of(piece));
  for (const Piece piece : reached_pieces_) reached_.push_back({piece.address, bytes_of(piece)});
  return {.contents = contents_, .reached = reached_};
}

trace::Values ValueCapture::arguments(const Callee& callee, const Sources& from,
                                      std::uint64_t frame_address, const Described& described) {
  start();
  for (std::size_t index = 0; index < callee.passing.parameters.size(); ++index) {
    if (index < described.size() && described[index]) {
      value_ = *described[index];
    } else if (callee.is_reshaped) {
      value_.clear();
    } else {
      fetch(callee.passing.parameters[index], from.registers, from.passed, frame_address, value_);
    }
    keep_value(callee.signature.parameters[index].type, from.reached);
  }
  return finish();
}

trace::Values ValueCapture::result(const Callee& callee, const Sources& from) {
  start();
  if (callee.signature.result == abi::void_type) return {};
  fetch(callee.result, from.registers, from.passed, 0, value_);
  keep_value(callee.signature.result, from.reached);
  return finish();
}

}  // namespace cairn::record
