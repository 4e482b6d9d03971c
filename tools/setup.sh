# shellcheck shell=bash
# Installing and building, for the scripts that source this file. It writes only to stderr, and
# leaves the working directory alone.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# A need is PACKAGE=PROOF: Debian's name for it, and the program, header or library that shows that
# it is there.
build_needs=(
  "g++=${CXX:-c++}" cmake=cmake ninja-build=ninja util-linux=flock
  libeigen3-dev=eigen3/Eigen/Core libhwy-dev=hwy/highway.h libfmt-dev=fmt/format.h
  libcli11-dev=CLI/CLI.hpp libtomlplusplus-dev=toml++/toml.h nlohmann-json3-dev=nlohmann/json.hpp
  libxxhash-dev=xxhash.h libgif-dev=gif_lib.h libutf8proc-dev=utf8proc.h
  libprotozero-dev=protozero/pbf_writer.hpp libfast-float-dev=fast_float/fast_float.h
)
# shellcheck disable=SC2034
test_needs=(
  "${build_needs[@]}" libgtest-dev=gtest/gtest.h libgmock-dev=gmock/gmock.h
  librapidcheck-dev=rapidcheck.h "libboost-context-dev=cmake/boost_context-*" pkgconf=pkg-config
)

say() { printf 'qflint: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

is_present() {
  local prefixes prefix folder
  have "${1%% *}" && return
  IFS=: read -ra prefixes <<<"/usr:/usr/local:/opt/homebrew:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    for folder in include 'lib*' 'lib/*-linux-*'; do
      compgen -G "$prefix/$folder/$1" >/dev/null && return
    done
  done
  return 1
}

# install_packages PACKAGE...
install_packages() {
  local answer apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  say "these packages are missing: $*"
  if ! have apt-get || ! have dpkg; then
    die "those are Debian's names; install this system's equivalents, then run this again"
  fi
  [[ ${QFLINT_NO_INSTALL:-0} == 0 ]] ||
    die "QFLINT_NO_INSTALL is set, so install them yourself: sudo apt-get install $*"
  if ((EUID != 0)); then
    have sudo || die "there is no sudo here, so run this as root: apt-get install $*"
    apt=(sudo "${apt[@]}")
  fi
  if [[ -t 0 && -t 2 ]]; then
    read -rp "Install them with apt-get? [Y/n] " answer || answer=no
    [[ ${answer:-yes} == [Yy]* ]] || die "nothing was installed"
  fi
  # One unreachable source fails the update, although the others may have all that is needed.
  "${apt[@]}" update >&2 </dev/null || say "could not refresh every package list"
  "${apt[@]}" install -y --no-install-recommends "$@" >&2 </dev/null ||
    die "apt-get could not install: $*"
}

# ensure NEED...
ensure() {
  local need missing=()
  for need; do
    is_present "${need#*=}" || missing+=("${need%%=*}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# Prints ON or OFF, as QFLINT_CUDA asks or else as the machine allows.
cuda_option() {
  case ${QFLINT_CUDA:-} in
    0) echo OFF ;;
    1)
      have "${CUDACXX:-nvcc}" || die "QFLINT_CUDA=1 needs the CUDA Toolkit, but nvcc is not on PATH"
      echo ON
      ;;
    "")
      if [[ ! -e /dev/nvidiactl && ! -e /usr/lib/wsl/lib/libcuda.so.1 ]]; then
        echo OFF
      elif have "${CUDACXX:-nvcc}"; then
        echo ON
      else
        say "there is a GPU, but nvcc is not on PATH: using the CPU (QFLINT_CUDA=0 hides this note)"
        echo OFF
      fi
      ;;
    *) die "QFLINT_CUDA is 0 or 1, not '$QFLINT_CUDA'" ;;
  esac
}

# locked NAME COMMAND...: runs the command while no other script works in build/NAME.
locked() (
  mkdir -p "$root/build"
  exec 9>"$root/build/$1.lock"
  if ! flock -n 9; then
    # Most holders only find that there is nothing to do.
    flock -w 2 9 || { say "waiting for another build in build/$1" && flock 9; }
  fi
  # The lock is not handed down, or a compiler cache's server could hold it for ever.
  "${@:2}" 9>&-
)

# configure PRESET OPTION=VALUE...: runs CMake, unless the options already have these values.
configure() {
  local folder=$root/build/$1 preset=$1 option current=true fresh=()
  shift
  [[ -f $folder/build.ninja ]] || current=false
  if ! grep -sqxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt"; then
    current=false fresh=(--fresh) # A new tree, or one that has moved.
  fi
  for option; do
    grep -sqx "${option%%=*}:[A-Z]*=${option#*=}" "$folder/CMakeCache.txt" || current=false
  done
  $current && return

  cmake -E capabilities | grep -q '"tls"' ||
    die "CMake 3.25 or later is needed, as in Debian 12, Ubuntu 24.04 or 'pip install cmake'"
  say "configuring build/$preset"
  cmake -S "$root" --preset "$preset" "${fresh[@]}" --log-level=WARNING --no-warn-unused-cli \
    "${@/#/-D}" >/dev/null </dev/null || die "CMake could not configure build/$preset"
}

# Ninja's output without its idle remarks, and at a terminal with its progress on one line.
show_progress() {
  local line erase=
  while IFS= read -r line; do
    case $line in
      *"Re-checking globbed directories"* | "ninja: no work to do.") continue ;;
    esac
    if [[ -t 2 && $line == \[[0-9]*/[0-9]*\]* ]]; then
      erase=$'\r\e[K'
      printf '%s%.79s' "$erase" "$line"
    else
      printf '%s%s\n' "$erase" "$line"
    fi
  done
  printf %s "$erase"
} >&2

configure_and_build() {
  configure "$1" "${@:3}"
  cmake --build "$root/build/$1" --target "$2" </dev/null 2>&1 | show_progress
  ((PIPESTATUS[0] == 0))
}

# build PRESET TARGET OPTION=VALUE...
build() {
  locked "$1" configure_and_build "$@" || die "could not build '$2' in build/$1"
}

install_requirements() {
  local venv=$root/build/$1 files=("${@:2}") wanted
  wanted=$(echo "$venv" && cat "${files[@]}")
  [[ -x $venv/bin/python && $(cat "$venv/installed" 2>/dev/null) == "$wanted" ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  say "installing the Python packages of build/$1"
  local pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
  files=("${files[@]/#/--requirement=}")
  # uv is several times as quick as pip, but does not read pip's settings, such as a mirror.
  python3 -m venv --clear "$venv" && "${pip[@]}" uv==0.13.15 >&2 &&
    { "$venv/bin/uv" pip install --quiet --python "$venv" "${files[@]}" || "${pip[@]}" "${files[@]}"; } >&2 &&
    echo "$wanted" >"$venv/installed"
}

# python_environment NAME FILE...: keeps build/NAME a virtual environment with these requirements.
python_environment() {
  ensure python3=python3
  locked "$1" install_requirements "$@" || die "could not install the packages of build/$1"
}

# ensure_python_headers PYTHON
ensure_python_headers() {
  [[ -f $("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    install_packages python3-dev
}

# A cross-compiler cannot link Debian's libraries, so it builds them from Debian's sources. Those that
# are only headers are taken as they are installed.
unpack_sources() {
  local folder=$root/build/sources name
  [[ -f $folder/unpacked ]] && return
  say "unpacking the dependencies' sources in build/sources"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/list" -o "Dir::Cache=$folder/apt"
    -o "Dir::Etc::SourceParts=$folder/apt/parts" -o "Dir::State::Lists=$folder/apt/lists"
    -o APT::Sandbox::User=root)
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists/partial,parts} "$folder/headers/include"
  cd "$folder/apt" || return
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >list
  "${apt[@]}" update >&2 || return
  for name in highway fmtlib utf8proc giflib googletest; do
    mkdir "../$name" && "${apt[@]}" source --tar-only "$name" >&2 &&
      tar --extract --file "$name"_*.orig.tar.?z --directory "../$name" --strip-components 1 || return
  done
  ln -s /usr/include/{CLI,toml++,nlohmann,protozero,fast_float,xxhash.h} ../headers/include &&
    touch ../unpacked
}

# Sets `source_options` to the options that have CMake build those.
use_debian_sources() {
  local folder=$root/build/sources name
  ensure "${build_needs[@]}"
  locked sources unpack_sources || die "could not get the dependencies' sources"
  source_options=("HIGHWAY=$folder/highway" "FMT=$folder/fmtlib" "UTF8PROC=$folder/utf8proc"
    "GIFLIB=$folder/giflib" "GOOGLETEST=$folder/googletest" "XXHASH=$folder/headers/include"
    EIGEN=/usr/include/eigen3)
  for name in CLI11 TOMLPLUSPLUS JSON PROTOZERO FAST_FLOAT; do
    source_options+=("$name=$folder/headers")
  done
  source_options=("${source_options[@]/#/FETCHCONTENT_SOURCE_DIR_}")
}

# test_port FILE ARGUMENT...: runs a file of tests that the usual ones leave out.
test_port() {
  python_environment ports-venv "$root/tests/ports/requirements.txt"
  QFLINT_PROGRAM=$root/build/release/qflint "$root/build/ports-venv/bin/python" -m pytest \
    "$root/$1" "${@:2}"
}

# shellcheck disable=SC2034
# Sets `mpi_options` as QFLINT_MPI asks. Without that, a build stays as it is.
choose_mpi() {
  mpi_options=()
  case ${QFLINT_MPI:-} in
    0) mpi_options=(QFLINT_MPI=OFF) ;;
    1)
      ensure libopenmpi-dev=mpicxx openmpi-bin=mpirun
      mpi_options=(QFLINT_MPI=ON)
      ;;
    "") ;;
    *) die "QFLINT_MPI is 0 or 1, not '$QFLINT_MPI'" ;;
  esac
}
