#!/bin/sh
# Grades each folder of submissions/, and leaves its messages and report in the folder RESULTS.
#
#     grade.sh RESULTS
set -eu
here=$(dirname "$0")
mkdir -p "$1"
results=$(realpath "$1")

for submission in "$here"/submissions/*/; do
  name=$(basename "$submission")
  # A program can reach the folders of its own files, so it gets copies in a folder of its own.
  scratch=$(mktemp -d)
  cp -R "$submission". "$scratch"
  cp --remove-destination "$here/driver.s" "$scratch"
  status=0
  output=$(cd "$scratch" && echo 10 | timeout 10 cairn riscv --strict --max-steps 1000000 \
    --report "$results/$name.json" driver.s triangle.s 2>"$results/$name.txt") || status=$?
  rm -rf "$scratch"

  case $status:$output in
    0:55) verdict=passes ;;
    3:55) verdict="is right, but breaks the calling convention" ;;
    [03]:*) verdict="prints the wrong answer" ;;
    4:* | 124:*) verdict="does not end" ;;
    *) verdict="does not assemble, or faults" ;;
  esac
  echo "$name $verdict"
done
