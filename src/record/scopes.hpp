// Tells a trace where the visible variables are, and what their pointers lead to.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "record/disclosure.hpp"
#include "record/value_capture.hpp"

namespace cairn::record {

class Scopes {
 public:
  // The arguments must outlive it.
  Scopes(Journal& journal, FunctionCatalog& functions, KnownMemory& memory, Disclosure& disclosure)
      : journal_(journal), functions_(functions), memory_(memory), disclosure_(disclosure) {}

  // For the innermost call, which is about to run the instruction `next` of `function`.
  void update(OpenCalls& calls, const UserFunction& function, trace::InstructionId next,
              ThreadState& registers);

  // Of a call that has just begun. Empty unless its function is optimised.
  ValueCapture::Described describe_arguments(OpenCall& call, ThreadState& registers);

  // Something has been stored, which may be a pointer to what is not yet known.
  void notice(Bytes value, const OpenCalls& calls);

  // Anything may have changed.
  void notice_library() { must_follow_ = true; }

 private:
  trace::Variables& variables_of(const process::LoadedModule& module);
  trace::FrameState frame_of(OpenCall& call, ThreadState& registers);
  trace::VariableId id_of(const trace::Declared& declared);
  void place_global(const trace::Declared& declared, trace::Variables& variables,
                    const trace::FrameState& frame);
  void place_locals(OpenCalls& calls, ThreadState& registers);
  void follow(const trace::Placement& variable, Bytes contents);

  Journal& journal_;
  FunctionCatalog& functions_;
  KnownMemory& memory_;
  Disclosure& disclosure_;
  std::map<const process::LoadedModule*, trace::Variables> variables_;
  std::unordered_map<const trace::Declared*, trace::VariableId> ids_;  // `none` for the system's.
  std::set<const dwarf::Unit*> units_;
  std::set<const trace::Declared*> globals_;
  std::vector<trace::Placement> pointing_globals_;
  std::vector<Placed> next_;
  Registers general_;
  bool must_follow_ = false;

  // A large program's pointers lead everywhere, so following them may have to wait. It is paid for
  // in reads, and each step earns a few.
  std::int64_t credit_ = 1'000'000;
};

}  // namespace cairn::record
