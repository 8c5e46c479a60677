// What to tell someone whose answers will lack lines.
#pragma once

#include "object/module.hpp"
#include "report/address_batch.hpp"

namespace cairn::report {

// Says on stderr why the module has no debug information, or not all of it, and how to get it.
void advise_on_debug_information(const object::Module& module);

// Says on stderr what has made a batch's answers poorer, each kind of trouble once.
class Troubles {
 public:
  void tell(const AddressBatch& batch);
  bool has_damage() const { return has_damage_; }

 private:
  bool has_damage_ = false;
  bool lacks_file_ = false;
};

}  // namespace cairn::report
