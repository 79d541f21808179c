#!/bin/sh
# Installs from the tarball and from a clone, deletes the source, and tests the installed files.
# It needs git, gnuplot, pkg-config, CMake and a C++ compiler, and is too slow for `make test`.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset MAKEFLAGS MAKELEVEL
awk '/^```c$/ { inside = 1; next } /^```/ { inside = 0 } inside' "$source/README.md" >example.c
awk '/^```c$/ { inside = ++blocks == 1; next } /^```/ { inside = 0 } inside' "$source/docs/library.md" >threads.c
{ echo 'cmake_minimum_required(VERSION 4.4)' && echo 'project(my_jit C)' && echo 'add_executable(my_jit example.c)' &&
    awk '/^```cmake$/ { inside = 1; next } /^```/ { inside = 0 } inside' "$source/docs/library.md" &&
    echo 'add_executable(alone example.c)' && echo 'target_link_libraries(alone waitgraph::static)'; } >CMakeLists.txt
git clone -q "file://$source" checkout

assert_example_output() {
    [ "$("$1" | xargs)" = "0 ready 2 ready" ]
}

# assert_exported_symbols NM_ARGUMENT...: the file exports exactly the functions of the public headers.
assert_exported_symbols() {
    sed -n 's/^[a-z].*\(wg_[a-z_]*\)(.*/\1/p' "$source"/src/waitgraph*.h | sort >declared
    nm -g --defined-only "$@" | awk '{ print $3 }' | sort | diff declared -
}

# test_installation PREFIX
test_installation() {
    mkdir elsewhere
    (
        cd elsewhere
        "$1/bin/wgbench" run --suite quick --samples 1 >out 2>err
        grep -q llvm-opt out
        [ "$(grep -c '^<svg' "$(grep '/report.html$' out)")" = 5 ]
        "$1/bin/wgbench" compare --repo ../checkout --filter zstd | grep -q identical
        cp -R "$1/share/waitgraph/example" graph && cd graph
        git init -q && git add . && git -c user.name=test -c user.email=test@example.invalid commit -q -m first
        "$1/bin/wgbench" check --engine ./wgbench.engine --budget 1 | grep -q "No failure found"
        git clone -q --depth 1 "file://$PWD" ../job && branch=$(git branch --show-current) && cd ../job
        PATH=$1/bin:$PATH wgbench-ci gate "$branch" --engine ./wgbench.engine --filter zstd | grep -q identical
    )
    rm -rf elsewhere
    [ -s "$1/share/man/man1/wgbench.1" ]
    flags=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs waitgraph)
    for compiler in "cc -std=c11" "c++ -x c++"; do
        eval "$compiler -Wall -Wextra -Wpedantic -Werror -o example example.c $flags"
        assert_example_output ./example
    done
    readelf -d example | grep -q 'NEEDED.*libwaitgraph.so.0]'
    assert_exported_symbols -D "$1/lib/libwaitgraph.so"
    cmake -B cmake-build -DCMAKE_PREFIX_PATH="$1" >/dev/null && cmake --build cmake-build >/dev/null
    assert_example_output cmake-build/my_jit
    assert_example_output cmake-build/alone
    rm -r cmake-build
}

make -s -C checkout amalgamation
cp -R checkout/build/amalgamation vendored
for compiler in cc "cc -O2"; do
    $compiler -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror -c vendored/waitgraph.c
    assert_exported_symbols waitgraph.o
    cc -Ivendored -o example example.c waitgraph.o && assert_example_output ./example
done
cc -g -fsanitize=thread -pthread -Wall -Wextra -Werror -Ivendored -o threads threads.c vendored/waitgraph.c
[ "$(./threads | sort -u | wc -l)" = 4000 ]

make -s -C checkout dist
tar -xzf checkout/waitgraph-*.tar.gz
rm checkout/waitgraph-*.tar.gz
make -s -j2 -C waitgraph-* install PREFIX="$scratch/from tarball"
rm -r waitgraph-*
test_installation "$scratch/from tarball"

git clone -q "file://$source" clone
make -s -j2 -C clone install PREFIX="$scratch/from-clone" DESTDIR="$scratch/staged"
rm -rf clone
mv "staged$scratch/from-clone" .
test_installation "$scratch/from-clone"

make -s -C checkout uninstall PREFIX="$scratch/from-clone"
[ -z "$(find from-clone ! -type d)" ]
echo "Installed from the tarball and from a clone, and uninstalled."
