// Fills the type model from libclang, as far as passing a value needs: pointers lead nowhere.
//
// The C interface does not say how a C++ class is passed, nor where its bases lie. So those are
// asked as probes: declarations that are added to the source, whose meaning is the answer. The
// source is parsed again until reading it raises no new question.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "abi/machine.hpp"
#include "abi/types.hpp"
#include "toolchain/libclang.hpp"

namespace cairn::toolchain {

class Probes {
 public:
  static constexpr std::string_view prefix = "cairn_probe_";

  // To follow the user's source.
  const std::string& source() const { return source_; }

  // Finds the answers in a unit that was parsed with `source()`.
  void read(clang::Cursor unit);
  bool has_unanswered() const { return numbers_.size() > parsed_; }

  // `declaration` has "@" for its name. Nothing until it has been parsed, or when it does not.
  std::optional<clang::Cursor> ask(const std::string& declaration);
  std::optional<long long> evaluate(const std::string& expression);

 private:
  std::string source_;
  std::map<std::string, std::size_t> numbers_;
  std::map<std::string, clang::Cursor> answers_;
  std::size_t parsed_ = 0;
};

class ClangTypes {
 public:
  // `probes` is null for C.
  ClangTypes(abi::Types& types, abi::Architecture architecture, Probes* probes)
      : types_(types), architecture_(architecture), probes_(probes) {}

  // Throws a Failure for a type that is incomplete, or that no convention in the table covers.
  abi::TypeId read(clang::Type type, std::string name);

  abi::TypeId add(abi::Type type);

 private:
  // Only a type that is passed itself, and not as a part of another, needs to be trivial.
  abi::TypeId part(clang::Type type, bool is_passed = false);
  abi::Type read_canonical(clang::Type type, bool is_passed);
  void read_fields(clang::Type type, abi::Type& record);
  void read_triviality(clang::Type type, abi::Type& record);
  void read_bases(clang::Type type, abi::Type& record);
  void read_base(clang::Type type, clang::Cursor pattern, clang::Cursor base, abi::Type& record);

  abi::Types& types_;
  abi::Architecture architecture_;
  Probes* probes_;
  std::map<std::pair<const void*, bool>, abi::TypeId> parts_;
};

}  // namespace cairn::toolchain
