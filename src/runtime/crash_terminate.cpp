// The handler that std::terminate calls: it reports the exception, and runs the earlier handler.
//
// Catching the exception again would need a C++ runtime, so its type is read as the Itanium C++ ABI
// lays it out (section 2.9.5, "RTTI Layout"), which libstdc++ and libc++ both follow.
#include <cstdlib>
#include <cstring>

#include "runtime/capture.hpp"
#include "runtime/hooked.hpp"
#include "runtime/report.hpp"
#include "symbols/demangle.hpp"

namespace cairn::runtime {
namespace {

constinit CxxRuntime cxx{};
constinit std::terminate_handler earlier_handler = nullptr;

struct TypeInfo {
  const TypeInfo* const* vtable;
  const char* mangled_name;

  // GCC puts a star before the name of a type that is local to its file.
  std::string_view name() const { return mangled_name + (*mangled_name == '*' ? 1 : 0); }
  std::string_view kind() const { return vtable[-1]->name(); }
};

struct WithOneBase : TypeInfo {
  const TypeInfo* base;
};

struct WithManyBases : TypeInfo {
  struct Base {
    const TypeInfo* type;
    long offset_and_flags;
  };

  unsigned flags;
  unsigned count;

  std::span<const Base> bases() const { return {reinterpret_cast<const Base*>(this + 1), count}; }
};

// The part of `object` that is a std::exception, or null.
const std::exception* as_exception(const TypeInfo& type, const char* object) {
  if (type.name() == "St9exception") return reinterpret_cast<const std::exception*>(object);
  if (type.kind() == "N10__cxxabiv120__si_class_type_infoE") {
    return as_exception(*static_cast<const WithOneBase&>(type).base, object);
  }
  if (type.kind() != "N10__cxxabiv121__vmi_class_type_infoE") return nullptr;
  for (const auto& [base, word] : static_cast<const WithManyBases&>(type).bases()) {
    const bool is_virtual = (word & 1) != 0;  // Then the offset is of the real one, in the vtable.
    const long offset =
        is_virtual ? load<long>(load<const char*>(object) + (word >> 8)) : word >> 8;
    if (const std::exception* found = as_exception(*base, object + offset)) return found;
  }
  return nullptr;
}

void append_type_name(Text& text, const TypeInfo& type) {
  constexpr std::string_view lead = "typeinfo for ";
  Arena arena;
  Text symbol(arena);
  Text name(arena);
  symbol << "_ZTI" << type.name();
  const bool is_demangled = symbols::append_demangled(name, symbol.c_str());
  text << Printable{is_demangled ? name.view().substr(lead.size()) : type.name()};
}

class Termination final : public Incident {
 public:
  explicit Termination(const Position& caller)
      : here_(trace_from(caller, 0, Trace::default_depth)) {
    // Never destroyed: that would need the runtime too, and the process is ending.
    new (thrown_.data()) std::exception_ptr(cxx.current_exception());
    if (object() != nullptr) type_ = reinterpret_cast<TypeInfo*>(cxx.current_exception_type());
  }

  Trace stack() const override {
    const Trace site = site_of_exception(object());
    return site.empty() ? here_ : site;
  }

  void append_headline(Text& text, const Trace& /*stack*/) const override {
    if (type_ == nullptr) {
      text << "std::terminate was called, with no exception";
      return;
    }
    text << "Uncaught exception of type ";
    append_type_name(text, *type_);
    const char* what = nullptr;
    if (const std::exception* exception = as_exception(*type_, object())) what = exception->what();
    if (type_->name() == "PKc") what = load<const char*>(object());
    if (what != nullptr) text << ": " << Printable{what};
  }

 private:
  const char* object() const { return thrown_[0]; }

  Trace here_;
  std::array<const char*, 1> thrown_{};
  const TypeInfo* type_ = nullptr;
};

[[gnu::noinline]] void on_terminate() {
  // An earlier handler may rethrow the exception, to see what it is.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local bool has_begun = false;
  if (!std::exchange(has_begun, true)) {
    report(Termination(Position::of_caller()));
    expect_abort();
    const auto* earlier = reinterpret_cast<const void*>(earlier_handler);
    if (earlier != nullptr && !is_preloaded_copy(earlier)) earlier_handler();
  }
  std::abort();
}

}  // namespace

void handle_terminate(const CxxRuntime& runtime) noexcept {
  cxx = runtime;
  const std::terminate_handler earlier = cxx.set_terminate(on_terminate);
  if (earlier != on_terminate) earlier_handler = earlier;
}

}  // namespace cairn::runtime
