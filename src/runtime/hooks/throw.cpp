// The hooks on throwing, for a dynamic link.
#include "runtime/hooks/hooks.hpp"

namespace cairn::runtime {

[[gnu::weak]] CAIRN_EXPORT Throw hooked_throw asm("__cxa_throw");
[[gnu::weak]] CAIRN_EXPORT InitException hooked_init asm("__cxa_init_primary_exception");

void hooked_throw(void* object, std::type_info* type, Destructor destructor) {
  destructor = noted(object, destructor, Birth::thrown);
  throwers_for(type).throw_exception(object, type, destructor);
}

void* hooked_init(void* object, std::type_info* type, Destructor destructor) {
  destructor = noted(object, destructor, Birth::made);
  return throwers_for(type).init_exception(object, type, destructor);
}

void link_throw_hook() {}

}  // namespace cairn::runtime
