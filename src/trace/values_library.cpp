#include "trace/values_library.hpp"

#include <array>
#include <string_view>

namespace cairn::trace {
namespace {

using enum Container::Form;

struct Layout {
  std::string_view name;
  Container::Form form;
  bool is_text;
  std::array<std::string_view, 3> paths;  // Of members, at any depth: "outer.inner".
};

constexpr Layout layouts[] = {
    {"basic_string<", counted, true, {"_M_p", "_M_string_length"}},
    {"basic_string<", short_string, true, {"__l.__data_", "__l.__size_"}},
    {"basic_string_view<", counted, true, {"_M_str", "_M_len"}},
    {"vector<bool,", bits, false, {"_M_start._M_p", "_M_finish._M_p", "_M_finish._M_offset"}},
    {"vector<", bounded, false, {"_M_start", "_M_finish"}},
    {"vector<", bounded, false, {"__begin_", "__end_"}},
    {"initializer_list<", counted, false, {"_M_array", "_M_len"}},
    {"array<", wrapper, false, {"_M_elems"}},
    {"array<", wrapper, false, {"__elems_"}},
    {"unique_ptr<", wrapper, false, {"_M_head_impl"}},
    {"shared_ptr<", wrapper, false, {"_M_ptr"}},
    {"__normal_iterator<", wrapper, false, {"_M_current"}},
    {"map<", sized, false, {"_M_node_count"}},
    {"multimap<", sized, false, {"_M_node_count"}},
    {"set<", sized, false, {"_M_node_count"}},
    {"multiset<", sized, false, {"_M_node_count"}},
    {"unordered_", sized, false, {"_M_element_count"}},
    {"list<", sized, false, {"_M_size"}},
};

// `budget` ends the search in a damaged file, whose types may hold themselves.
std::optional<Field> find(const abi::Types& types, const abi::Type& type, std::string_view path,
                          int& budget) {
  const std::string_view name = path.substr(0, path.find('.'));
  for (const abi::Member& member : type.members) {
    if (--budget < 0 || member.type >= types.size()) return {};
    const abi::Type& part = types[member.type];
    std::optional<Field> found;
    if (member.name != name) {
      found = find(types, part, path, budget);
    } else if (name != path) {
      found = find(types, part, path.substr(name.size() + 1), budget);
    } else if (part.kind != abi::Kind::record) {  // A unique_ptr's deleter has its pointer's name.
      found = Field{.type = member.type};
    }
    if (found) return Field{found->type, found->offset + member.bit_offset / 8};
  }
  return {};
}

}  // namespace

std::optional<Container> as_container(const abi::Types& types, const abi::Type& type) {
  std::string_view name = type.canonical_name;
  const bool is_standard = name.starts_with("std::") || name.starts_with("__gnu_cxx::");
  if (!is_standard || !name.ends_with('>')) return {};
  name.remove_prefix(name.rfind(':', name.find('<')) + 1);

  for (const Layout& layout : layouts) {
    if (!name.starts_with(layout.name)) continue;
    std::array<Field, 3> fields;
    bool is_whole = true;
    for (std::size_t index = 0; index < fields.size() && !layout.paths[index].empty(); ++index) {
      int budget = 200;
      const std::optional<Field> field = find(types, type, layout.paths[index], budget);
      is_whole = is_whole && field;
      fields[index] = field.value_or(Field());
    }
    if (is_whole) return Container{layout.form, layout.is_text, fields[0], fields[1], fields[2]};
  }
  return {};
}

}  // namespace cairn::trace
