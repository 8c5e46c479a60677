#!/usr/bin/env bash
# Cross-compiles the library for AArch64, with signed return addresses, and for RISC-V 64, and runs
# its tests under qemu-user. The arguments name the machines; there are both by default.
set -euo pipefail
source "$(dirname "$(realpath "$0")")/../scripts/lib/common.sh"

# These need x86 assembly or frames, clang, gdb or the host's loader, or a limit that qemu ignores.
host_only='Trace.*:*EveryInstruction*:*Overwritten*:*ByAnyName*:*RealKernel*:*BadStderr*:*Debugger*'
host_only+=':*NoCxxRuntimeAndFinds*:*AwkwardFrames*/2:*SameStack/4:*SameStack/8:*NeitherRules*'
host_only+=':*FirstThrow/3:*TheStack/1:*FirstFormat*:*ACompareAndABranch*:*NewLog*:*AddressSanitizer*'

[[ $# -gt 0 ]] || set -- aarch64 riscv64
locked build release runtime_tests
status=0
for machine; do
  folder=$root/build/$machine
  triple=$machine-linux-gnu
  flags=
  [[ $machine != aarch64 ]] || flags=-mbranch-protection=standard
  # GCC 12 for RISC-V writes no unwind tables for C unless it is asked to.
  [[ $machine != riscv64 ]] || flags='-fasynchronous-unwind-tables -pthread'

  # The tests call the compilers and tools by their plain names.
  mkdir -p "$folder/tools"
  for tool in gcc g++; do
    printf '#!/bin/sh\nexec %s "$@"\n' "/usr/bin/$triple-$tool $flags" >"$folder/tools/$tool"
    chmod +x "$folder/tools/$tool"
  done
  for tool in objcopy strip; do ln -sf "/usr/bin/$triple-$tool" "$folder/tools/$tool"; done

  cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_FLAGS="$flags" \
    -DCMAKE_C_COMPILER="/usr/bin/$triple-gcc" -DCMAKE_CXX_COMPILER="/usr/bin/$triple-g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCAIRN_WARNINGS_AS_ERRORS=ON \
    -DCAIRN_COMMAND=OFF -DCAIRN_COMPRESSION=OFF -DBUILD_TESTING=OFF >/dev/null
  cmake --build "$folder" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
  "$folder/tools/g++" -c -O2 -fno-exceptions -I"$root/include" \
    "$root/tests/runtime/programs/show.cpp" -o "$folder/show.o"

  echo "== $machine"
  # Real signatures are slow to emulate, and qemu's own serve as well.
  cpu=rv64
  [[ $machine != aarch64 ]] || cpu=max,pauth-impdef=on
  PATH=$folder/tools:$PATH SHOW=$folder/show.o LIBRARY="-L$folder -lcairn" \
    RUN="qemu-$machine -cpu $cpu -L /usr/$triple" \
    PRELOAD="QEMU_SET_ENV=LD_PRELOAD=$folder/libcairn-preload.so" \
    "$root/build/release/tests/runtime_tests" --gtest_brief=1 --gtest_filter="-$host_only" || status=1
done
exit "$status"
