#include "record/calls/probes.hpp"

#include <algorithm>

#include "record/cpu.hpp"

namespace cairn::record::calls {
namespace {

using enum Register;
using Effect = Report::Effect;

constexpr std::array<std::pair<Register, int>, 3> saved = {
    {{rax, CHANNEL_RAX}, {rcx, CHANNEL_RCX}, {rdx, CHANNEL_RDX}}};

// While a probe builds a record, ecx holds its place.
Place in_record(std::size_t offset) { return in_channel(static_cast<std::int64_t>(offset), rcx); }

std::vector<std::uint8_t> finished(Emitter& code) {
  const Bytes bytes = code.finish(0);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

// pushf would write below the stack pointer, and popf is slow.
Probes::Probes(Emitter& code, bool limits_depth) : code_(code), limits_depth_(limits_depth) {
  Emitter save;
  for (const auto& [which, offset] : saved) save.instruction(op::store, which, in_channel(offset));
  save.bytes({0x9f, 0x0f, 0x90, 0xc0});  // lahf; seto al
  save.instruction(op::store32, rax, in_channel(CHANNEL_FLAGS));
  save_ = finished(save);

  Emitter restore;
  restore.instruction(op::load32, rax, in_channel(CHANNEL_FLAGS));
  restore.bytes({0x04, 0x7f, 0x9e});  // add al, 127, which overflows if al is 1; sahf
  for (const auto& [which, offset] : saved)
    restore.instruction(op::load, which, in_channel(offset));
  restore_ = finished(restore);
}

void Probes::begin() { code_.bytes(save_); }

std::uint32_t Probes::end() {
  const std::uint32_t done = code_.here();
  for (const std::uint32_t skip : skips_) code_.aim(skip, done);
  skips_.clear();
  code_.bytes(restore_);
  return done;
}

void Probes::load_target(const Place& operand) {
  code_.instruction(op::load, rax, in_channel(CHANNEL_RAX));
  code_.instruction(op::load, rdx, operand);
  code_.instruction(op::store, rdx, in_channel(CHANNEL_TARGET));
}

// Leaves the target's offset in rcx.
void Probes::compare_target(AddressRange range) {
  code_.instruction(op::address, rax, in_module(range.begin));
  code_.instruction(op::load, rcx, in(rdx));
  code_.instruction(op::subtract, rcx, in(rax));
  code_.compare(rcx, range.size());
}

void Probes::skip_if_inside(AddressRange range) {
  compare_target(range);
  skips_.push_back(code_.branch(Condition::below));
}

void Probes::skip_if_translated(AddressRange range, std::uint32_t table) {
  compare_target(range);
  const std::uint32_t outside = code_.branch(Condition::not_below);
  code_.aim(code_.address_in_copy(rax), table);
  Place entry = at(rax, 0);
  entry.index = rcx;
  entry.scale = 4;
  code_.instruction(op::load32, rcx, entry);
  code_.compare(rcx, 0);
  const std::uint32_t absent = code_.branch(Condition::equal);
  code_.instruction(op::add, rax, in(rcx));
  code_.instruction(op::store, rax, in_channel(CHANNEL_TARGET));
  skips_.push_back(code_.jump());
  code_.aim_here(outside);
  code_.aim_here(absent);
}

void Probes::skip_if_returned(std::int32_t slot) {
  code_.instruction(op::address, rax, at(rsp, slot));
  code_.instruction(op::compare, rax, in_channel(CHANNEL_RETURNED));
  skips_.push_back(code_.branch(Condition::equal));
}

void Probes::forget_returned() { code_.set64(in_channel(CHANNEL_RETURNED), 0); }

void Probes::call_helper(const std::uint8_t* helper, Bytes table) {
  const std::uint32_t link = code_.address_in_copy(rax);
  code_.instruction(op::store, rax, in_channel(CHANNEL_LINK));
  code_.aim(code_.jump(), helper_offset(helper));
  code_.aim_here(link);
  code_.bytes(table);
}

void Probes::check_depth(const Report& report) {
  code_.instruction(op::address, rcx, at(rsp, report.slot));
  code_.instruction(op::compare, rcx, in_channel(CHANNEL_FLOOR));
  skips_.push_back(code_.branch(Condition::below));
  if (report.effect == Effect::leaves) return;
  call_helper(report.effect < Effect::leaves ? cairn_open_call : cairn_close_call);
}

void Probes::store(const Store& store, std::int32_t slot) {
  const auto copy_words = [&](Place from) {
    for (std::uint32_t done = 0; done < store.size; done += 8, from.value += 8) {
      code_.instruction(op::load, rax, from);
      code_.instruction(op::store, rax, in_record(store.offset + done));
    }
  };
  if (store.constant) {
    code_.set32(in_record(store.offset), *store.constant);
    return code_.set32(in_record(store.offset + 4), *store.constant >> 32);
  }
  if (!store.in_register) return copy_words(at(rsp, slot + std::int64_t{store.stack_offset}));
  if (*store.in_register >= abi::x86_64::st0) {
    // Any other way to read the x87 changes its state for a moment.
    code_.save_x87(in_channel(CHANNEL_FXSAVE));
    return copy_words(
        in_channel(CHANNEL_FXSAVE + 32 + 16 * (*store.in_register - abi::x86_64::st0)));
  }
  const Register which = register_numbered(*store.in_register);
  const auto* kept = std::ranges::find(saved, which, &std::pair<Register, int>::first);
  if (kept != saved.end()) return copy_words(in_channel(kept->second));
  const Opcode vector = store.size > 8 ? op::store_vector : op::store_low_half;
  code_.instruction(is_general(which) ? op::store : vector, which, in_record(store.offset));
}

void Probes::report(const Report& report) {
  static const Capture nothing;
  const Capture& capture = report.capture != nullptr ? *report.capture : nothing;
  if (limits_depth_) check_depth(report);

  code_.instruction(op::load32, rcx, in_channel(CHANNEL_HEAD));
  code_.instruction(op::compare32, rcx, in_channel(CHANNEL_LIMIT));
  code_.bytes({0x72, 21});  // jb, over the helper's call
  call_helper(cairn_make_room);

  code_.bytes({0x0f, 0x31});  // rdtsc
  code_.instruction(op::store32, rax, in_record(offsetof(Record, ticks)));
  code_.instruction(op::store32, rdx, in_record(offsetof(Record, ticks) + 4));
  code_.set32(in_record(offsetof(Record, site)), report.site);
  if (report.slot != 0) code_.instruction(op::address, rax, at(rsp, report.slot));
  code_.instruction(op::store, report.slot != 0 ? rax : rsp, in_record(offsetof(Record, slot)));

  if (report.effect == Effect::exits)
    code_.instruction(op::store, rsp, in_channel(CHANNEL_RETURNED));
  if (report.effect == Effect::opens_library || report.effect == Effect::leaves) forget_returned();
  if (report.effect < Effect::leaves) {
    if (report.return_address != 0) {
      code_.instruction(op::address, rax, in_module(report.return_address));
    } else {
      code_.instruction(op::load, rax, at(rsp, 0));
    }
    code_.instruction(op::store, rax, in_record(sizeof(Record)));
  }
  if (report.has_target) {
    code_.instruction(op::load, rax, in_channel(CHANNEL_TARGET));
    code_.instruction(op::store, rax, in_record(sizeof(Record) + 8));
  }
  for (const Store& each : capture.stores) store(each, report.slot);

  code_.instruction(op::address32, rdx, at(rcx, capture.size));
  if (capture.fetches.empty()) {
    code_.set32(in_record(offsetof(Record, size)), capture.size);
  } else {
    call_helper(cairn_fetch, as_bytes({reinterpret_cast<const char*>(capture.fetches.data()),
                                       capture.fetches.size() * sizeof(Fetch)}));
    code_.bytes({0});
    code_.instruction(op::load32, rax, in(rdx));
    code_.instruction(op::subtract32, rax, in(rcx));
    code_.instruction(op::store32, rax, in_record(offsetof(Record, size)));
  }
  code_.instruction(op::store32, rdx, in_channel(CHANNEL_HEAD));
}

}  // namespace cairn::record::calls
