// Where each live exception was thrown, by the address of the thrown object. Rethrowing and
// exception_ptr pass that same object along, so the first site is the one that stays.
//
// The table takes no lock, which a fork could leave held. It is a tree that a key's hash leads
// through, and a key may be in any node on its path. Nodes are emptied and used again, never
// removed, so there are about as many as the most exceptions that were ever alive at once.
#include <array>
#include <atomic>

#include "runtime/capture.hpp"
#include "runtime/hooked.hpp"
#include "runtime/origin.hpp"
#include "runtime/pool.hpp"

namespace cairn::runtime {
namespace {

// A throw costs little when it is caught nearby, however deep the stack. It should stay so.
constexpr std::size_t most_addresses = 256;

constexpr unsigned root_bits = 8;
constexpr unsigned branch_bits = 3;

// All but `object` and `branches` belong to whoever holds the exception.
struct Node {
  std::atomic<const void*> object = nullptr;
  Destructor destructor = nullptr;
  Birth birth = Birth::made;
  Trace site = {};
  std::array<std::atomic<Node*>, 1 << branch_bits> branches = {};
};

constinit std::array<std::atomic<Node*>, 1 << root_bits> roots{};

// The first node on `object`'s path that `accept` takes. `reach` reads each link.
template <typename Reach, typename Accept>
Node* follow(const void* object, Reach reach, Accept accept) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(object) * golden_ratio;
  Node* node = reach(roots[hash >> (64 - root_bits)]);
  for (hash <<= root_bits; node != nullptr && !accept(*node); hash <<= branch_bits) {
    node = reach(node->branches[hash >> (64 - branch_bits)]);
  }
  return node;
}

Node* find(const void* object) {
  return follow(
      object, [](const std::atomic<Node*>& link) { return link.load(); },
      [object](const Node& node) { return node.object.load() == object; });
}

Node* claim(const void* object) {
  const auto grow = [](std::atomic<Node*>& link) {
    Node* node = link.load();
    if (node != nullptr) return node;
    Node* fresh = make_forever<Node>();
    return link.compare_exchange_strong(node, fresh) ? fresh : node;
  };
  return follow(object, grow, [object](Node& node) {
    const void* none = nullptr;
    return node.object.load() == none && node.object.compare_exchange_strong(none, object);
  });
}

void destroy(void* object) {
  Node& node = *find(object);
  const Destructor destructor = node.destructor;
  node.site = {};
  node.birth = Birth::made;
  node.object.store(nullptr, std::memory_order_release);
  if (destructor != nullptr) destructor(object);
}

}  // namespace

Destructor note_exception(void* object, Destructor destructor, Birth birth,
                          const Position& site) noexcept {
  // One throw passes through several hooks. A node that is not from a throw is stale: its object's
  // constructor failed inside `make_exception_ptr`, so no destructor ran.
  Node* node = find(object);
  if (node != nullptr && node->birth == Birth::thrown) return destructor;
  if (destructor == destroy) return destructor;
  if (node == nullptr) node = claim(object);
  if (node == nullptr) return destructor;
  node->destructor = destructor;
  node->birth = birth;
  node->site = trace_from(site, 0, most_addresses);
  return destroy;
}

Trace site_of_exception(const void* object) noexcept {
  if (object == nullptr) return {};
  if (const Node* node = find(object)) return node->site;
  Trace none;
  detail::Access::why_incomplete(none) =
      "the throw did not pass Cairn's hook, which a static C++ runtime needs --wrap for";
  return none;
}

}  // namespace cairn::runtime
