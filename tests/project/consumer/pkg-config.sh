#!/usr/bin/env bash
# pkg-config.sh PREFIX FOLDER: builds the consumers into FOLDER, with CC, CXX and CXXFLAGS.
# shellcheck disable=SC2046,SC2086  # The flags are words.
set -eu
here=$(dirname "$0")
PKG_CONFIG_PATH=$(dirname "$(find "$1" -name cairn.pc)")
export PKG_CONFIG_PATH
libraries=$(realpath "$PKG_CONFIG_PATH/..")
cxx="${CXX:-c++} ${CXXFLAGS:-} ${LDFLAGS:-}"
mkdir -p "$2"

${CC:-cc} -g -std=c99 "$here/main.c" $(pkg-config --cflags --libs cairn) -Wl,-rpath,"$libraries" -o "$2/in_c"
${CXX:-c++} ${CXXFLAGS:-} -g -c "$here/main.cpp" $(pkg-config --cflags cairn) -o "$2/main.o"
$cxx "$2/main.o" $(pkg-config --libs cairn) -Wl,-rpath,"$libraries" -o "$2/in_cpp"
$cxx "$2/main.o" -static-libstdc++ $(pkg-config --static --libs cairn) -Wl,-rpath,"$libraries" -o "$2/static_runtime"
if [[ -e $libraries/libcairn.a ]]; then
  $cxx "$2/main.o" -static $(pkg-config --static --libs cairn) -o "$2/all_static"
fi
