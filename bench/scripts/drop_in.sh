#!/bin/sh
# Installs our graph in the sources of LLVM 22 or later: drop_in.sh LLVM_PROJECT
# All new files are staged in a temporary directory first, so an incompatible tree is not modified.
set -eu
exit_with_error() {
    printf 'drop_in.sh: %s\nNothing was changed.\n' "$1" >&2
    exit 2
}

case $#${1:-} in 1[!-]*) ;; *) exit_with_error "expected the directory of llvm-project, as in: sh drop_in.sh ../llvm-project" ;; esac
unset CDPATH
orc_path=ExecutionEngine/Orc
include_directory=llvm/include/llvm/$orc_path library_directory=llvm/lib/$orc_path test_directory=llvm/unittests/$orc_path
[ -f "$1/$library_directory/Core.cpp" ] || exit_with_error "$1 is not an llvm-project directory: it has no $library_directory/Core.cpp"
[ -f "$1/$include_directory/WaitingOnGraph.h" ] || exit_with_error "$1 has no $include_directory/WaitingOnGraph.h; LLVM 22 or later is needed"
waitgraph_directory=$(cd "$(dirname "$0")/../.." && pwd)
staging_directory=$(mktemp -d)
trap 'rm -rf "$staging_directory"' EXIT
trap 'exit 2' HUP INT TERM
mkdir -p "$staging_directory/$include_directory" "$staging_directory/$library_directory" "$staging_directory/$test_directory"

# The library becomes a source file of LLVMOrcJIT, so LLVM's exported targets and llvm-config need no
# change. Its functions keep default visibility, since LLVM 23's llvm-jitlink also instantiates a graph.
(cd "$waitgraph_directory" && sh bench/scripts/amalgamate.sh "$staging_directory/$include_directory" && cp bench/llvm/drop_in/*.h "$staging_directory/$include_directory")
{
    printf '#ifdef __GNUC__\n#pragma GCC visibility push(default)\n#endif\n'
    sed "s|^#include \"waitgraph|#include \"llvm/$orc_path/waitgraph|" "$staging_directory/$include_directory/waitgraph.c"
} >"$staging_directory/$library_directory/waitgraph.c"
rm "$staging_directory/$include_directory/waitgraph.c"
cd "$1"

# stage_edit FILE EXPECTED PROGRAM: stages FILE as filtered by the awk PROGRAM, which must leave
# match_count at 1. EXPECTED describes the required text in the error message.
stage_edit() {
    [ -r "$1" ] || exit_with_error "cannot read $PWD/$1"
    awk "$3 END { exit match_count != 1 }" "$1" >"$staging_directory/$1" || exit_with_error "$PWD/$1: expected $2"
}

stage_edit $library_directory/CMakeLists.txt "Core.cpp once, on a line of its own" '
    !/^[ \t]*waitgraph\.c\r?$/
    /^[ \t]*Core\.cpp[ \t\r]*$/ { match_count++; print "  waitgraph.c" }'

stage_edit $library_directory/Core.cpp "IL_removeTracker to fill SymbolsToRemove, and then to set [QueriesToFail, FailedSymbols] by IL_failSymbols" '
    /\/\/ Added by waitgraph/, /\}\);/ { next }
    { print }
    /JITDylib::IL_removeTracker\(/ { state = 1 }
    state == 1 && /SymbolNameVector SymbolsToRemove;/ { state = 2 }
    state == 2 && /auto \[QueriesToFail, FailedSymbols\] =/ { state = 3 }
    state == 3 && /ES\.IL_failSymbols\(.*\);/ {
        match_count++
        print "  // Added by waitgraph: removed symbols that had no query leave the graph too."
        print "  ES.G.failWaiters(this, SymbolsToRemove, QueriesToFail, FailedSymbols,"
        print "                   [this](JITDylib &JD, const SymbolNameVector &Waiters) {"
        print "                     return ES.IL_failSymbols(JD, Waiters);"
        print "                   });"
    }
    /^\}/ { state = 0 }'

# WaitingOnGraphTest.cpp reads private members of LLVM's class, so it is removed from the list. LLVM's
# CMake rejects unlisted sources, so the file is renamed below. Some source trees have no tests.
[ ! -d $test_directory ] || stage_edit $test_directory/CMakeLists.txt "WaitingOnGraphTest.cpp on a line of its own" '
    BEGIN { match_count = 1 }
    /^[ \t]*WaitingOnGraphTest\.cpp[ \t\r]*$/ { next }
    /^[^#]*WaitingOnGraphTest/ { match_count++ }
    { print }'

changed_files=$(cd "$staging_directory" && find llvm -type f | sort | while read -r file; do cmp -s "$file" "$OLDPWD/$file" || echo "$file"; done)
[ ! -e $test_directory/WaitingOnGraphTest.cpp ] || changed_files="$changed_files $test_directory/WaitingOnGraphTest.cpp"
for file in $changed_files; do
    [ -w "${file%/*}" ] || exit_with_error "cannot write in $PWD/${file%/*}"
done

for file in $changed_files; do
    backup_path=$file.orig
    while [ -e "$backup_path" ] && ! cmp -s "$file" "$backup_path"; do backup_path=$backup_path.orig; done
    [ ! -e "$file" ] || { mv -f "$file" "$backup_path" && echo "kept $file as ${backup_path##*/}"; }
    [ ! -f "$staging_directory/$file" ] || { cp "$staging_directory/$file" "$file" && echo "wrote $file"; }
done
echo "Our graph is installed. Build LLVM as usual."
