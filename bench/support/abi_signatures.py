"""Random types and signatures, with bodies that report what they received."""

import random
from dataclasses import dataclass, field

from support.abi_runner import PATTERN, SEEN, SLOT

MOST_PARAMETERS = 11


@dataclass(frozen=True)
class Shape:
    name: str
    bound: int  # Its size is no more than this, and neither is its alignment.
    marks: str = "MARK(*p);"  # Sets each bit of *p that is not padding.
    is_plain: bool = True  # It may be in a union or packed, or passed for "...".
    is_record: bool = False
    inside: frozenset[str] = frozenset()  # The scalars in a record.

    @property
    def scalars(self) -> frozenset[str]:
        return self.inside if self.is_record else frozenset([self.name])


INTEGERS = [Shape("char", 1), Shape("short", 2), Shape("int", 4), Shape("long", 8),
            Shape("llong", 8), Shape("pointer", 8), Shape("colour", 4),
            Shape("flag", 1, "*(char*)p |= 1;")]
FLOATS = [Shape("float", 4), Shape("double", 8)]
RARE = [Shape("ldouble", 16, "MARK_LONG(p);"), Shape("cfloat", 8), Shape("cdouble", 16),
        Shape("cldouble", 32, "MARK_LONG(p); MARK_LONG((ldouble*)p + 1);"),
        Shape("v4f", 16), Shape("v2d", 16), Shape("v4i", 16)]
OPTIONAL = {"int128": Shape("int128", 16), "quad": Shape("quad", 16), "v8f": Shape("v8f", 32),
            "v2i": Shape("v2i", 8), "v2f": Shape("v2f", 8)}
MMX = [OPTIONAL["v2i"], OPTIONAL["v2f"]]
VOID = Shape("void", 0)
PROMOTED = ["int", "long", "llong", "pointer", "double", "double", "ldouble", "int128", "cdouble"]

HEADER = """
typedef long long llong; typedef void *pointer; typedef enum { red } colour;
typedef long double ldouble; typedef _Complex float cfloat; typedef _Complex double cdouble;
typedef _Complex long double cldouble;
#define VECTOR(T, name, size) typedef T name __attribute__((vector_size(size)));
VECTOR(float, v4f, 16) VECTOR(double, v2d, 16) VECTOR(int, v4i, 16) VECTOR(float, v8f, 32)
VECTOR(int, v2i, 8) VECTOR(float, v2f, 8)
#ifdef __cplusplus
typedef bool flag;
#else
typedef _Bool flag;
#endif
#ifdef __SIZEOF_INT128__
typedef __int128 int128;
#endif
#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#endif
#define COPY(to, from) __builtin_memcpy((void*)(to), (const void*)&(from), sizeof(from))
"""

BODIES = f"""
#include "declarations.h"
extern char area[] __asm__("area");
#define MARK(x) __builtin_memset((void*)&(x), 255, sizeof(x))
#define MARK_LONG(p) __builtin_memset(p, 255, __LDBL_MANT_DIG__ == 64 ? 10 : sizeof(ldouble))
#define SEE(n, x) COPY(area + {SEEN} + {SLOT} * (n), x);
#define GIVE(T) return *(T*)(area + {PATTERN});
"""


@dataclass
class Function:
    declaration: str
    shapes: list[Shape]  # Of each parameter, and then of the result.


@dataclass
class Batch:
    """`declarations` is what Cairn reads. The compiler gets `bodies` too."""

    chance: random.Random
    is_cpp: bool
    features: set[str]
    attributes: list[str]
    declarations: str = HEADER
    bodies: str = BODIES
    shapes: list[Shape] = field(default_factory=list)
    variadic: list[Shape] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)

    def generate(self, count: int) -> None:
        self.rare = RARE + [OPTIONAL[it] for it in sorted(self.features & OPTIONAL.keys())]
        self.records: list[Shape] = []
        for shape in INTEGERS + FLOATS + self.rare + (MMX if "mmx" in self.features else []):
            self.add(shape)
        while len(self.records) < max(count // 4, 30):
            self.add_record()
        choices = [it for it in self.shapes if it.name in PROMOTED]
        plain = [it for it in self.records if it.is_plain]
        self.variadic = [self.chance.choice(self.chance.choice([choices, choices, plain]))
                         for _ in range(self.chance.randint(1, 6))]
        for number in range(count):
            self.add_function(f"f{number}")

    def add(self, shape: Shape) -> None:
        """The function `mask_NAME` reports the type's mask, and then its size."""
        self.shapes.append(shape)
        name = shape.name
        self.bodies += f"""static void mark_{name}({name} *p) {{ {shape.marks} }}
            void mask_{name}(void) __asm__("mask_{name}");
            void mask_{name}(void) {{
              mark_{name}(({name}*)(area + {SEEN})); int size = sizeof({name}); SEE(1, size) }}\n"""

    def pick(self, records: float) -> Shape:
        if self.records and self.chance.random() < records:
            return self.chance.choice(self.records)
        return self.chance.choice(self.chance.choices([INTEGERS, FLOATS, self.rare], [5, 4, 1])[0])

    def add_record(self) -> None:
        chance = self.chance
        name = f"S{len(self.records)}"
        keyword = "union" if chance.random() < 0.15 else "struct"
        attribute = chance.choices(["", "packed", "aligned(8)", "aligned(16)", "aligned(32)"],
                                   [84, 7, 3, 4, 2])[0]
        alike = self.pick(0.1) if chance.random() < 0.25 else None
        parts: list[Shape] = []
        fields = marks = base = ""
        bound = 32 if "aligned" in attribute else 1
        # For MinGW, GCC aligns a union by its bit fields; libclang, like Microsoft, does not.
        has_bit_fields = attribute != "packed" and not (
            keyword == "union" and "mingw" in self.features)
        least = 0 if "empty" in self.features or self.is_cpp else 1
        for index in range(max(least, chance.choices(range(6), [3, 25, 40, 17, 11, 4])[0])):
            if chance.random() < 0.1 and has_bit_fields:
                holder, widest = chance.choice([("char", 7), ("int", 31), ("llong", 63)])
                fields += f"{holder} m{index} : {chance.randint(2, widest)}; "
                marks += f"p->m{index} = -1; "
                bound += 16
                continue
            part = alike or self.pick(0.2)
            length = chance.choices([0, 1, 2, 3, 4], [84, 3, 6, 4, 3])[0]
            parts.append(part)
            bound += part.bound * max(length, 1) + min(part.bound, 32) - 1
            fields += f"{part.name} m{index}{f'[{length}]' if length else ''}; "
            marks += "".join(f"mark_{part.name}(({part.name}*)&p->m{index} + {at}); "
                             for at in range(max(length, 1)))
        is_plain = all(part.is_plain for part in parts)
        if self.is_cpp and keyword == "struct" and attribute != "packed":
            parent = self.pick(0.15)
            if parent.is_record and f"struct {parent.name} " in self.declarations:
                base, bound = f": {parent.name} ", bound + parent.bound + 32
                marks += f"mark_{parent.name}(p); "
                parts.append(parent)
                is_plain = False
            special = chance.choices(
                ["", "~@() {}", "@(const @ &o) { COPY(this, o); }", "@(int) {}", "~@() = default;",
                 "void operator=(const @ &) {}"], [72, 8, 6, 6, 4, 4])[0]
            fields += ("@() = default; " * bool(special) + special).replace("@", name)
            is_plain = is_plain and not special
        if bound > SLOT - 32 or (not is_plain and (keyword == "union" or attribute == "packed")):
            return
        suffix = f" __attribute__(({attribute}))" if attribute else ""
        self.declarations += f"typedef {keyword} {name} {base}{{ {fields}}}{suffix} {name};\n"
        inside = frozenset(["int"] * (" : " in fields)).union(*(part.scalars for part in parts))
        self.records.append(Shape(name, bound, marks, is_plain, True, inside))
        self.add(self.records[-1])

    def trips_clang(self, shape: Shape) -> bool:
        """Two cases where clang's vectorcall breaks the rules that Microsoft documents."""
        floats = shape.scalars - {it.name for it in INTEGERS}
        if "int128" in self.features:  # On x64, a class with a copy constructor gets registers.
            return not shape.is_plain and floats == shape.scalars
        # On x86, a small struct is split up, and its floats get registers though it is no HVA.
        return bool(floats) and len(shape.scalars) > 1

    def add_function(self, name: str) -> None:
        chance = self.chance
        attribute = chance.choice(self.attributes)
        is_variadic = chance.random() < 0.12 and attribute in ("", "regparm(2)")
        is_method = self.is_cpp and chance.random() < 0.25
        most = MOST_PARAMETERS - (len(self.variadic) if is_variadic else 0)
        shapes = [self.pick(0.4) for _ in range(chance.randint(0, most))]
        result = None if chance.random() < 0.1 else self.pick(0.55)
        if "mmx" in self.features and chance.random() < 0.03:
            # The x87 shares its registers with MMX, so these take no floats.
            pool = INTEGERS + MMX * 4
            *shapes, result = (chance.choice(pool) for _ in range(len(shapes) + 1))
            is_variadic = False
        if attribute == "vectorcall":
            shapes = [it for it in shapes if not self.trips_clang(it)]
        if is_variadic:  # After an over-aligned empty struct, GCC's va_arg and its callers differ.
            shapes = [it for it in shapes if it.scalars]
        if is_variadic or (attribute == "thiscall" and not is_method):
            shapes.insert(len(shapes) if is_variadic else 0, INTEGERS[5])

        first = 1 if is_method else 0
        listed = [f"{shape.name} a{index}" for index, shape in enumerate(shapes)]
        parameters = ", ".join(listed + ["..."] * is_variadic) or "void"
        body = "pointer self = this; SEE(0, self) " * first
        body += "".join(f"SEE({first + index}, a{index}) " for index in range(len(shapes)))
        if is_variadic:
            body += f"__builtin_va_list list; __builtin_va_start(list, a{len(shapes) - 1}); "
            for shape in self.variadic:
                body += (f"{{ {shape.name} next = __builtin_va_arg(list, {shape.name}); "
                         f"SEE({first + len(shapes)}, next) }} ")
                shapes.append(shape)
        if result:
            body += f"GIVE({result.name})"

        front = f"__attribute__(({attribute})) " * bool(attribute) + (result or VOID).name
        declaration = f"{front} {name}({parameters});"
        if is_method:
            declaration, name = f"struct C{name} {{ {declaration} }};", f"C{name}::{name}"
        self.declarations += declaration + "\n"
        self.bodies += f"{front} {name}({parameters}) {{ {body} }}\n"
        everything = [INTEGERS[5]] * first + shapes + [result or VOID]
        self.functions.append(Function(declaration, everything))
