#!/bin/sh
# Times JIT programs end to end on LLVM's graph and on ours, and complete links on each release:
# bench_jit.sh WGBENCH OUT [OPTION...]
# If OUT is empty, a new directory in results/ is used. The options are passed to `wgbench jit compare`.
set -eu
wgbench=$1 output_directory=${2:-results/$(date -u +%Y-%m-%d-%H%M%S)-jit}
shift 2
programs_directory=$(dirname "$0")/../llvm/programs
scratch_directory=$(mktemp -d)
trap 'rm -rf "$scratch_directory"' EXIT
trap 'exit 2' INT TERM
[ -z "$(ls -A "$output_directory" 2>/dev/null)" ] || { echo "$output_directory is not empty, and results are never overwritten" >&2 && exit 2; }
max_status=0

# has_tool NAME TOOL PACKAGE: fails, and reports the benchmark NAME as skipped, if TOOL is not installed.
has_tool() {
    command -v "$2" >/dev/null || { echo "Skipped $1: it needs $2 (Debian: $3)" && false; }
}

# compare_program NAME ARGUMENT...: runs `wgbench jit compare`, and prints its result row and summary.
compare_program() {
    name=$1 status=0
    shift
    "$wgbench" jit compare --name "$name" -o "$output_directory/$name" "$@" </dev/null >"$scratch_directory/output" || status=$?
    awk -v name="$name" '$1 == name && !match_count++ { print header; print } { header = $0 }' "$scratch_directory/output"
    grep -B 1 '/report\.html$' "$scratch_directory/output" | head -n 1
    [ $status -le $max_status ] || max_status=$status
}

# Prints C source with 3,000 functions that each call two others. Compiled with -ffunction-sections,
# it reproduces LLVM's issue 179611.
generate_sections_source() {
    awk 'BEGIN {
        print "int f0(int x) { return x; }"
        for (i = 1; i < 3000; i++) printf "int f%d(int x) { return x ? f%d(x - 1) + f%d(0) : %d; }\n", i, i - 1, int(i / 2), i
        print "int main(void) { return f2999(9) == 0; }"
    }'
}

if has_tool template-chain clang-repl-22 clang-tools-22; then
    compare_program template-chain "$@" --input "$programs_directory/template-chain.repl" -- clang-repl-22 -Xcc -ftemplate-depth=5000
fi
if has_tool stl-session clang-repl-22 clang-tools-22; then
    compare_program stl-session "$@" --input "$programs_directory/stl-session.repl" -- clang-repl-22 -Xcc -std=c++17
fi
if has_tool eigen-json clang++-22 clang-22 && has_tool eigen-json llvm-jitlink-22 llvm-22; then
    if clang++-22 -O0 -fPIC -I/usr/include/eigen3 -c -o "$scratch_directory/eigen-json.o" "$programs_directory/eigen-json.cpp" 2>"$scratch_directory/output"; then
        compare_program eigen-json "$@" -- llvm-jitlink-22 -noexec -preload libstdc++.so.6 -preload libm.so.6 "$scratch_directory/eigen-json.o"
    else
        echo "Skipped eigen-json: it needs Debian's libeigen3-dev and nlohmann-json3-dev: $(head -n 1 "$scratch_directory/output")"
    fi
fi
if has_tool sections clang-22 clang-22 && has_tool sections llvm-jitlink-22 llvm-22; then
    generate_sections_source | clang-22 -O0 -fPIC -ffunction-sections -x c -c -o "$scratch_directory/sections.o" -
    compare_program sections "$@" -- llvm-jitlink-22 "$scratch_directory/sections.o"
fi

# time_links NAME FILE...: appends the link time on each release to links.csv. The releases
# alternate, and each stops after 5 runs or 5 seconds.
time_links() {
    name=$1
    shift
    for _ in 1 2 3 4 5; do
        for release in $releases; do
            awk -F, -v key="$name,$release" '$1 "," $2 == key { total_seconds += $3 } END { exit total_seconds > 5 }' "$output_directory/links.csv" || continue
            case $release in
            *+ours) seconds=$("$wgbench" jit run -- "$scratch_directory/link-${release%+*}" main "$@") ;;
            *) seconds=$("$scratch_directory/link-$release" main "$@") ;;
            esac
            echo "$name,$release,$seconds" >>"$output_directory/links.csv"
        done
    done
}

# Builds link.c for each libLLVM from 21 on. A minimal `wgbench run` lists them in its machine.csv.
compare_releases() {
    "$wgbench" run --engine orc:all --filter independent/1 --samples 1 -o "$scratch_directory/probe" >/dev/null 2>&1
    releases=''
    for release in $(sed -n 's/^orc:\(2[1-9]\),.*/\1/p' "$scratch_directory/probe/machine.csv" | xargs); do
        library=$(sed -n "s/^orc:$release,\"[^,]*, \(.*\)\"$/\1/p" "$scratch_directory/probe/machine.csv")
        clang-22 -std=gnu23 -O1 -I"$programs_directory/../.." -I"$(llvm-config-22 --includedir)" -o "$scratch_directory/link-$release" \
            "$(dirname "$0")/../calibration/link.c" "$library" -Wl,-rpath,"$(dirname "$library")",--allow-shlib-undefined
        releases="$releases $release"
    done
    releases="$releases 22+ours" library_directory=$(llvm-config-22 --libdir)
    echo program,release,seconds >"$output_directory/links.csv"
    # shellcheck disable=SC3045 # ORC links each member of an archive inside the call that needs it
    ulimit -s "$(ulimit -H -s)"
    clang-22 -fPIC -I"$(llvm-config-22 --includedir)" -c -o "$scratch_directory/optimizer.o" "$programs_directory/optimizer.c"
    set -- "$scratch_directory/optimizer.o" "$library_directory/libLLVM.so"
    for component in Passes ScalarOpts InstCombine TransformUtils Analysis Core; do set -- "$@" "$library_directory/libLLVM$component.a"; done
    time_links optimizer "$@"
    [ ! -f "$scratch_directory/eigen-json.o" ] || time_links eigen-json "$scratch_directory/eigen-json.o" libstdc++.so.6 libm.so.6
    time_links sections "$scratch_directory/sections.o"
    echo "Complete links by LLJIT. Each time is a median, in seconds."
    tail -n +2 "$output_directory/links.csv" | LC_ALL=C sort -t , -k 1,2 -k 3n | awk -F, '
        function print_median() { if (run_count) printf "%-10s  LLVM %-7s  %7.3f\n", name, release, seconds[int((run_count + 1) / 2)]; run_count = 0 }
        $1 != name || $2 != release { print_median(); name = $1; release = $2 }
        { run_count++; seconds[run_count] = $3 }
        END { print_median() }'
}

[ ! -d "$output_directory" ] || "$wgbench" report -o "$output_directory/all" "$output_directory"/*/
[ ! -f "$scratch_directory/sections.o" ] || compare_releases
exit $max_status
