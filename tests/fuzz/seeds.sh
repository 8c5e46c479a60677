#!/usr/bin/env bash
# Fills the working folder with seeds/TARGET/*, and the files that the targets' commands name.
# It needs `cairn` on PATH.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
examples=$here/../../examples
mkdir -p seeds/{elf,pe,dwarf,frames,core,trace,raw,assembler} symbols
cp "$here/specimen.cpp" .

# build OUTPUT COMPILER FLAGS…. One build ID for all lets each stand in for the core's program.
build() {
  "${@:2}" specimen.cpp -o "$1" -nostdlib -static -fno-exceptions -fno-stack-protector \
    -Wl,--build-id=0xca124a,-z,noseparate-code,-z,max-page-size=4096
}
build program g++ -g
build seeds/dwarf/gcc-4 g++ -O2 -gdwarf-4
build seeds/dwarf/gcc-5 g++ -O2 -g
build seeds/dwarf/clang clang++ -O2 -g
build seeds/dwarf/types g++ -g -fdebug-types-section
cp program seeds/dwarf
build seeds/frames/indexed g++ -s -Wl,--eh-frame-hdr
build seeds/frames/plain g++ -s -fno-dwarf2-cfi-asm -fomit-frame-pointer
build seeds/frames/debug g++ -g1 -fno-asynchronous-unwind-tables
build seeds/elf/i386 g++ -O2 -m32
build seeds/elf/zlib g++ -O2 -g -gz
build seeds/elf/riscv riscv64-linux-gnu-g++ -O1 -mno-relax
objcopy --compress-debug-sections=zstd program seeds/elf/zstd
g++ -g -c specimen.cpp -o seeds/elf/object
g++ -O2 -s -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro specimen.cpp -o seeds/elf/shared
for machine in i686 x86_64; do
  for flags in -s -g1; do
    "$machine-w64-mingw32-g++" -O2 "$flags" -shared -nostdlib -fno-exceptions specimen.cpp \
      -Wl,--image-base=0x10000000,--entry=0 -o "seeds/pe/$machine$flags"
  done
done

# A stack limit of a few pages keeps the core small.
gdb -nx -batch -ex 'set exec-wrapper prlimit --stack=16384 env -i' -ex run -ex 'gcore core' \
  program >/dev/null 2>&1
cp core seeds/core

cp program symbols
echo 'cairn-trace:1;/srv/program=ca124a,/a%20b=;0@400130,(0+400150,1+20)*500,0+4001f0;' >seeds/raw/line
cp "$examples"/*.s seeds/assembler
riscv64-linux-gnu-g++ -O1 -S specimen.cpp -o seeds/assembler/compiled.s
cp "$here/dialect.s" seeds/assembler
cairn trace -o seeds/trace/steps "$examples/fact.c" >/dev/null
cairn trace --calls -o seeds/trace/calls "$examples/factorial.cpp" >/dev/null
