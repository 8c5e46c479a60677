// Asking for a throw site links the hook that records them.
#include "runtime/hooks/hooks.hpp"

cairn::Trace cairn::Trace::from_thrown(const void* object) noexcept {
  runtime::link_throw_hook();
  return runtime::site_of_exception(object);
}
