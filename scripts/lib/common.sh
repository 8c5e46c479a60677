# shellcheck shell=bash
# What the scripts share: installing packages and building. Neither reads stdin or writes stdout.

root=$(CDPATH='' cd -P -- "${BASH_SOURCE[0]%/*}/../.." && pwd)

say() { printf 'cairn: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# locked COMMAND…: runs it while no other script installs or builds in this checkout.
locked() (
  mkdir -p "$root/build" || exit
  exec 9>"$root/build/.lock" </dev/null >&2
  flock 9 && cd "$root" && "$@" 9>&-
)

# missing_packages LIST…: prints those of scripts/packages/LIST.txt that are not installed.
missing_packages() {
  local list package installed wanted=()
  for list; do
    while read -r package _; do
      [[ -z $package || $package == '#'* ]] || wanted+=("$package")
    done <"$root/scripts/packages/$list.txt"
  done
  installed=$(dpkg-query --show --showformat='<${Package} ${db:Status-Status}>' "${wanted[@]}" \
    2>/dev/null) || true
  for package in "${wanted[@]}"; do
    [[ $installed == *"<${package%:*} installed>"* ]] || echo "$package"
  done
}

can_sudo() {
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 2 ]] && sudo -v; }; }
}

# install_packages LIST…. On other systems, CMake says what it cannot find.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  if (($(id -u) != 0)); then
    can_sudo || die "some packages are missing. Install them, then try again:
  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  # One unreachable source fails the update, yet the packages may well come from another.
  "${apt[@]}" update || true
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install ${missing[*]}"
}

# The page's checkers and its tests' driver come from npm, as viewer/package-lock.json pins them.
# Node is not in a list, as Debian's npm conflicts with one from anywhere else.
install_viewer_tools() {
  local stamp=viewer/node_modules/.installed
  command -v npm >/dev/null || install_packages node
  ! cmp -s viewer/package-lock.json "$stamp" || return 0
  say "installing the viewer's tools"
  (cd viewer && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null) ||
    die "could not install the viewer's tools"
  cp viewer/package-lock.json "$stamp"
}

# A build folder that was copied or moved with its checkout still points at the old sources.
is_configured() {
  [[ -f build/$1/build.ninja ]] &&
    grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "build/$1/CMakeCache.txt"
}

# configure PRESET [OPTION…]
configure() {
  is_configured "$1" || rm -rf "build/$1"
  cmake --preset "$@" --no-warn-unused-cli >/dev/null
}

# Reduces Ninja's output to the compilers' messages and a line of progress, if there is any work.
show_progress() {
  local line announced='' erase=''
  [[ ! -t 1 ]] || erase=$'\r\e[K'
  while IFS= read -r line; do
    case $line in
      'ninja: Entering'* | 'ninja: no work'* | *'Re-checking globbed'* | '-- '*) ;;
      '[step '*)
        [[ $announced ]] || say building
        announced=yes
        [[ ! $erase ]] || printf '%s%.78s' "$erase" "$line"
        ;;
      *) printf '%s%s\n' "$erase" "$line" ;;
    esac
  done
  printf %s "$erase"
}

# build PRESET [TARGET…]
build() {
  NINJA_STATUS='[step %f/%t] ' ninja -C "build/$1" "${@:2}" 2>&1 | show_progress
  ((PIPESTATUS[0] == 0)) || die 'the build failed'
}
