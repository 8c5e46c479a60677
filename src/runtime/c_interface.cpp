// <cairn/cairn.h>, over the C++ interface. `cairn_backtrace` is in capture.cpp, so that a program
// that calls only that links none of this.
#include <cairn/cairn.h>
#include <cairn/trace.hpp>

#include <algorithm>
#include <climits>

#include "runtime/capture.hpp"
#include "runtime/pool.hpp"

using cairn::Trace;

struct cairn_trace {
  void* free_list_link;
  Trace trace;
};

namespace {

cairn_trace* handle_of(Trace trace) {
  auto* handle = static_cast<cairn_trace*>(cairn::runtime::allocate(sizeof(cairn_trace)));
  if (handle != nullptr) new (&handle->trace) Trace(std::move(trace));
  return handle;
}

Trace trace_of(const cairn_trace* handle) { return handle != nullptr ? handle->trace : Trace(); }

int resolve(const Trace& trace, cairn_frame* into, int capacity) {
  const cairn::Frames frames = trace.resolve();
  const int count = static_cast<int>(std::min<std::size_t>(frames.size(), INT_MAX));
  for (int index = 0; index < std::min(count, capacity); ++index) {
    const cairn::Frame& frame = frames[index];
    into[index] = {.address = frame.address,
                   .file_address = frame.file_address,
                   .function = frame.function.data(),
                   .signature = frame.signature.data(),
                   .symbol = frame.symbol.data(),
                   .module = frame.module.data(),
                   .file = frame.file.data(),
                   .line = frame.line,
                   .column = frame.column,
                   .inlined = frame.inlined ? 1 : 0};
  }
  return count;
}

}  // namespace

int cairn_resolve(void* const* addresses, int count, cairn_frame* frames, int capacity) {
  return resolve(Trace::from_addresses(addresses, std::max(count, 0)), frames, capacity);
}

[[gnu::noinline]] cairn_trace* cairn_trace_current(size_t skip, size_t depth) {
  using namespace cairn::runtime;
  return handle_of(trace_from(Position::of_caller(), skip, depth));
}

cairn_trace* cairn_trace_from_context(const void* context, size_t skip, size_t depth) {
  return handle_of(Trace::from_context(context, skip, depth));
}

void cairn_trace_free(cairn_trace* trace) {
  if (trace != nullptr) trace->trace.~Trace();
  cairn::runtime::release(trace, sizeof(cairn_trace));
}

int cairn_trace_resolve(const cairn_trace* trace, cairn_frame* frames, int capacity) {
  return resolve(trace_of(trace), frames, capacity);
}

int cairn_trace_print(const cairn_trace* trace, int descriptor) {
  return trace_of(trace).print(descriptor) ? 0 : -1;
}

size_t cairn_trace_raw(const cairn_trace* trace, char* buffer, size_t size) {
  const cairn::String line = trace_of(trace).raw();
  if (size > 0) buffer[line.view().copy(buffer, size - 1)] = '\0';
  return line.size();
}

uint64_t cairn_trace_hash(const cairn_trace* trace) { return trace_of(trace).hash(); }
