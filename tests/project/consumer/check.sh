#!/usr/bin/env bash
# check.sh FOLDER: runs the consumers that were built there, and fails if one says the wrong thing.
set -u
ulimit -c 0
in_c='main at [^ ]*main.c:6:.*SIGSEGV.*main at [^ ]*main.c:7:'
in_cpp='report at [^ ]*main.cpp:9:.*main.cpp:15:.*fail at [^ ]*main.cpp:10:.*main.cpp:17:'
in_cpp+='.*stack overflow.*recurse at [^ ]*main.cpp:11:'

for program in "$1"/{in_c,in_cpp,static_runtime,all_static}; do
  [[ $program == */all_static && ! -e $program ]] && continue
  [[ $program == */in_c ]] && wanted=$in_c || wanted=$in_cpp
  said=$("$program" 2>&1)
  status=$?
  if [[ $status != 139 || ! $said =~ $wanted ]]; then
    echo "$program ended with status $status, and said: $said" >&2
    exit 1
  fi
done
if ldd "$1/static_runtime" | grep 'lib\(std\)\?c++' >&2; then exit 1; fi
