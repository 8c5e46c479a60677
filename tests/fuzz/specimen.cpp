// A program of a few kilobytes that needs no library, and has a little of each thing that debug
// information describes. It ends in a trap, a few calls deep.

enum class Colour : char { red, green };

struct Base {
  unsigned bits : 3;
  Colour colour;
};

struct Node : Base {
  Node* next;
  const char* name;
  union {
    float ratio;
    short pair[2];
  };
};

Node table[2];

template <typename T>
inline T twice(T value) {
  return value + value;
}

extern "C" [[gnu::noinline]] int walk(Node& node, int depth) {
  volatile double scale[2] = {twice(depth) * 0.5};
  if (depth == 0) __builtin_trap();
  switch (node.bits) {
    case 0: return twice(walk(*node.next, depth - 1));
    case 1: return node.pair[0];
    case 2: return node.name[depth];
    case 3: return static_cast<int>(scale[0]);
    case 4: return static_cast<int>(node.ratio);
    default: return depth;
  }
}

extern "C" int _start() {
  table[0].next = table;
  table[0].name = "first";
  return walk(table[0], 2) + 1;
}
