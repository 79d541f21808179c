#!/bin/sh
# Copies the files that wgbench needs at run time into its directory, as installing does: stage.sh BUILD
# The Makefile passes its settings in the environment, so that the shell does not interpret them.
set -eu
build=$1

# copy_if_changed FILE TARGET: skips an identical TARGET, which a running wgbench may be reading.
copy_if_changed() {
    mkdir -p "${2%/*}"
    cmp -s "$1" "$2" || cp "$1" "$2"
}

for file in engines/engine.h engines/waitgraph.c engines/revision.mk; do
    copy_if_changed "bench/$file" "$build/adapters/$file"
done
# The descriptions of earlier commits name this path.
copy_if_changed bench/engines/llvm/engine.cpp "$build/adapters/llvm/engine.cpp"
for file in bench/engines/*.engine; do
    copy_if_changed "$file" "$build/engines/${file##*/}"
done
# If BUILD is inside the checkout the links are relative, so that the checkout can be moved.
source_root=$(pwd -P) build_path=$(cd "$build" && pwd -P)
case $build_path in "$source_root"/*) source_root=$(printf %s "${build_path#"$source_root"/}" | sed 's|[^/][^/]*|..|g') ;; esac
for directory in traces plot; do
    [ "$build_path" = "$source_root" ] || [ "$(readlink "$build/$directory")" = "$source_root/$directory" ] || ln -sfn "$source_root/$directory" "$build/$directory"
done

unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
if [ ! -f COMMIT ] && [ -n "$(git ls-files Makefile 2>/dev/null)" ] && commit=$(git rev-parse -q --verify HEAD 2>/dev/null); then
    dirty=no
    [ -z "$(git --no-optional-locks status --porcelain -- Makefile src bench traces)" ] || dirty=yes
else
    commit=$(cat COMMIT 2>/dev/null || echo unknown) dirty=unknown
fi

cat >"$build/build-info.$$" <<END

commit=$commit
dirty=$dirty
compiler=$(eval "$WG_COMPILE --version" | head -n 1)
cxx_compiler=$(eval "$WG_CXX --version" 2>/dev/null | head -n 1)
flags=$WG_FLAGS
cc=$WG_CC
cxx=$WG_CXX
compile=$WG_COMPILE
cxx_compile=$WG_CXX_COMPILE
libraries=$WG_LIBRARIES
make=$WG_MAKE
llvm=$WG_LLVM
llvm_compile=$WG_LLVM_COMPILE
llvm_libraries=$WG_LLVM_LIBRARIES
END
mv "$build/build-info.$$" "$build/build-info"
