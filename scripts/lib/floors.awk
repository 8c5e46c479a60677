# Checks that a folder of src/ includes only from itself and from folders on lower floors.
# The public headers lie below them all. Takes paths from the project's root.

BEGIN {
  count = split("base, object, dwarf, symbols unwind, runtime, abi isa, process toolchain trace," \
                "check flow, recognize riscv, record, report, cli", floors, ",")
  for (level = 1; level <= count; level++) {
    split(floors[level], folders, " ")
    for (position in folders) floor[folders[position]] = level - 1
  }
  floor["cairn"] = -1
}

function complain(message) {
  printf "%s:%d: %s\n", FILENAME, FNR, message
  status = 1
}

FNR == 1 {
  split(FILENAME, parts, "/")
  own = parts[1] == "src" || parts[1] == "include" ? parts[2] : ""
  if (own != "" && !(own in floor)) {
    complain(own "/ has no floor in scripts/lib/floors.awk")
    own = ""
  }
}

own != "" && /^[ \t]*#[ \t]*include[ \t]*["<][^">]*\// {
  split($0, quoted, /["<>]/)
  split(quoted[2], parts, "/")
  used = parts[1]
  if (quoted[2] ~ /\.\.\//) {
    complain("name a header by its path from src/, without \"..\"")
  } else if (used in floor && used != own && floor[used] >= floor[own]) {
    complain(own "/ may not include from " used "/, which is not on a lower floor")
  }
}

own in floor && floor[own] <= floor["runtime"] && /std::(ranges::|atomic_ref)/ {
  complain("the library must build with libc++ 14, which lacks std::ranges and std::atomic_ref")
}

END { exit status }
