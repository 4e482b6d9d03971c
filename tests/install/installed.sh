#!/usr/bin/env bash
# Installs, moves the copy, and builds against it with find_package and with pkg-config.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix first >/dev/null
mv first prefix
libraries=$scratch/prefix/${LIBDIR:-lib}
if grep -rF -e "$root" -e "$build" -e "$scratch" "$libraries"/{cmake,pkgconfig}; then
  fail "the installed copy cannot be moved"
fi
prefix/bin/qflint --version

echo "== The examples, with the shared libraries"
cp -r "$root/examples" .
strict="-pedantic -Wall -Wextra -Werror"
cmake -S examples -B examples/build -DCMAKE_PREFIX_PATH="$scratch/prefix" -DBUILD_SHARED_LIBS=ON \
  -DTASK_ON_GPU="${CUDACXX:+ON}" -DCMAKE_CUDA_ARCHITECTURES=90 \
  -DCMAKE_C_FLAGS="-std=c99 $strict" -DCMAKE_CXX_FLAGS="$strict"
cmake --build examples/build --parallel 2
ctest --test-dir examples/build --output-on-failure --no-tests=error --parallel 3
[[ $(needs examples/build/own_environment) == *libqflint.so.[0-9]* ]] || fail "there is no soname"

echo "== A project in C alone"
check_consumer -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build consumer/build --target everything
consumer/build/everything

echo "== pkg-config"
export PKG_CONFIG_PATH=$libraries/pkgconfig
# link_with_pkg_config COMPILER INPUT PACKAGE ARGUMENT...: links both ways, and runs each program.
link_with_pkg_config() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$3")"
  "$1" "$2" "${flags[@]}" -o shared
  ./shared "${@:4}"
  read -ra flags <<<"$(pkg-config --cflags --libs --static "$3")"
  "$1" "$2" "-l:lib${3/-/_}.a" -Wl,--as-needed "${flags[@]}" -o static
  [[ $(needs static) != *qflint* ]] || fail "the static program needs a shared qflint"
  ./static "${@:4}"
}
link_with_pkg_config "${CXX:-c++}" examples/build/CMakeFiles/own_environment.dir/*.o qflint
link_with_pkg_config "${CC:-cc}" examples/control_loop.c qflint-policy servo.safetensors
