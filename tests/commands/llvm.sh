# shellcheck shell=sh
# Tests the engines and tools that build against LLVM: llvm, drop-in and wgrecord.

# Long enough that no replay times out on a loaded machine.
LONG_TIMEOUT_OPTION=--timeout=600

require_llvm_engine() {
    [ -x "$BUILD/engines/llvm" ] || skip_test "needs llvm-22-dev and a C++ compiler"
}

require_wgrecord() {
    [ -x "$BUILD/wgrecord" ] || skip_test "needs llvm-22-dev and a C++ compiler"
}

# `run` checks every operation of both engines against the same expected results.
test_waitgraph_and_llvm_agree_on_random_traces() {
    require_llvm_engine
    for seed in $(seq 40); do "$BUILD/tests/random_trace" "$seed" >"$seed.trace"; done
    assert_status 0 run "$LONG_TIMEOUT_OPTION" --engine waitgraph --engine llvm --samples 1 -o r ./*.trace
    assert_equal "$(get_cells r/summary.csv workload phase=all status=ok | wc -w)" 80
}

test_llvm_reports_its_phases_and_skips_a_trace_that_fails_a_pending_node() {
    require_llvm_engine
    { print_emit 1 2 && print_fail 1 && echo end; } >pending.trace
    assert_status 0 run "$LONG_TIMEOUT_OPTION" --engine llvm --samples 1 -o r pending.trace "$SOURCE/traces/orc/gsl-failing.trace"
    assert_equal "$(get_cells r/summary.csv phase workload=gsl-failing status=ok)" "all emit resolve simplify locked cold"
    assert_equal "$(get_cells r/summary.csv status workload=pending)" skipped
    assert_contains out "needs failing a pending node"
}

long_test_commits_of_the_llvm_header_are_compared() {
    require_llvm_engine
    require_instruction_counts
    create_repository llvm-project
    header_path=llvm/ExecutionEngine/Orc/WaitingOnGraph.h
    mkdir -p "$REPO/llvm/include/${header_path%/*}" "$REPO/llvm/include/llvm/ADT"
    cp "$LLVM_INCLUDE/$header_path" "$REPO/llvm/include/$header_path"
    echo "#error only one header may come from the checkout" >"$REPO/llvm/include/llvm/ADT/DenseMap.h"
    commit_all first
    sed '/static SimplifyResult simplify(/a for (volatile int i = 0; i < 10000; i = i + 1) {}' \
        "$LLVM_INCLUDE/$header_path" >"$REPO/llvm/include/$header_path"
    commit_all slow
    assert_status 1 compare "$LONG_TIMEOUT_OPTION" --metric instructions --engine llvm --repo "$REPO" --base first --new slow --filter independent/100 --threshold 200 -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=leak)" same
    assert_equal "$(get_cells r/compare.csv phase verdict=slower)" "all simplify"
    assert_contains out "Only WaitingOnGraph.h varies"
    assert_contains out "do not build here: llvm/include/llvm/ADT/DenseMap.h:1:2: error: #error only"
}

long_test_bisect_identifies_a_commit_to_a_header_that_the_graph_includes() {
    require_llvm_engine
    require_instruction_counts
    create_repository llvm-project
    mkdir -p "$REPO/llvm/include/llvm/ExecutionEngine/Orc"
    for include_path in ADT Support ExecutionEngine/Orc/WaitingOnGraph.h; do
        cp -RL "$LLVM_INCLUDE/llvm/$include_path" "$REPO/llvm/include/llvm/$include_path"
    done
    commit_all first
    echo "// unrelated" >>"$REPO/llvm/include/llvm/ADT/Statistic.h" && commit_all unrelated
    sed -i '/^ *void incrementEpoch() {}/s/{}/{ for (volatile int i = 0; i < 2000; i = i + 1) {} }/' "$REPO/llvm/include/llvm/ADT/EpochTracker.h"
    commit_all slow
    echo "// unrelated" >>"$REPO/llvm/include/llvm/ADT/Statistic.h" && commit_all last
    assert_status 1 bisect "$LONG_TIMEOUT_OPTION" --metric instructions --engine llvm --repo "$REPO" --filter independent/100 --threshold 200 -o r first last
    assert_contains out "The first slow commit is $(git -C "$REPO" rev-parse slow) (slow)"
    assert_contains out "the headers that it includes come from each revision"
}

long_test_the_drop_in_is_compared_with_llvm() {
    require_llvm_engine
    require_instruction_counts
    use_light_wgbench
    assert_status 0 compare "$LONG_TIMEOUT_OPTION" --metric instructions --engine llvm --engine drop-in --filter chain/300 --threshold 100 --memory-threshold 1000 -o r
    assert_equal "$(get_cells r/compare.csv verdict phase=all) $(get_cells r/compare.csv verdict phase=locked)" "faster faster"
}

# write_llvm_config_stub INCLUDE_FLAGS: writes an llvm-config that reports INCLUDE_FLAGS and no static libraries.
write_llvm_config_stub() {
    cat >llvm-config <<END
#!/bin/sh
case "\$*" in
--cppflags) echo "$1 -D_DEBUG" ;;
*--link-static*) echo "llvm-config: error: missing: libLLVMSupport.a" >&2 && exit 1 ;;
*) exec "$LLVM_INCLUDE/../bin/llvm-config" "\$@" ;;
esac
END
    chmod +x llvm-config
    unset MAKEFLAGS MAKELEVEL
}

long_test_the_llvm_engine_builds_from_a_build_tree_without_static_libraries() {
    require_llvm_engine
    mkdir -p source/llvm generated/llvm
    ln -s "$LLVM_INCLUDE"/llvm/* source/llvm && ln -s "$LLVM_INCLUDE/llvm-c" source
    mv source/llvm/Config generated/llvm
    write_llvm_config_stub "-I$PWD/source -I$PWD/generated -I/usr/include"
    make -s -C "$SOURCE" BUILD="$PWD/b" LLVM_CONFIG="$PWD/llvm-config" CFLAGS=-O0 CXXFLAGS=-O0 "$PWD/b/engines/llvm"
    assert_status 0 run "$LONG_TIMEOUT_OPTION" --engine b/engines/llvm --filter zstd --samples 1 -o r
    ! make -s -C "$SOURCE" BUILD="$PWD/b" LLVM_CONFIG="$PWD/llvm-config" recorder 2>err || fail_test "make built wgrecord without static libraries"
    assert_contains err "wgrecord needs LLVM's static libraries"
}

test_wgrecord_traces_a_real_library() {
    require_wgrecord
    archive=$(cc -print-file-name=libz.a)
    [ -f "$archive" ] || skip_test "needs zlib1g-dev"
    "$BUILD/wgrecord" "$archive" >zlib.trace
    assert_status 0 verify zlib.trace
    assert_not_contains out pending
    assert_status 0 replay zlib.trace
    assert_contains out "failed 0"
    [ "$(sed -n 's/^ready //p' out)" -ge "$(nm -g --defined-only "$archive" | grep -c ' [TDRB] ')" ] || fail_test "the trace has fewer ready nodes than $archive has symbols"
}

test_wgrecord_accepts_objects_that_jitlink_rejects_and_executes_no_code() {
    require_wgrecord
    cat >a.c <<'C'
int creat(const char *, int), call_internal(void);
__thread int counter;
__attribute__((visibility("internal"))) int read_counter(void) { return counter + call_internal(); }
__attribute__((constructor)) static void create_marker(void) { creat("constructor_ran", 0600); }
C
    echo 'int read_counter(void); int call_internal(void) { return read_counter(); }' >b.c
    cc -fno-pic -c a.c b.c
    "$BUILD/wgrecord" a.o b.o >ab.trace
    assert_status 0 inspect ab.trace
    assert_contains out "pending at the end     0"
    assert_not_contains out "largest cycle          0"
    [ ! -e constructor_ran ] || fail_test "wgrecord executed the constructor in a.o"
    ! "$BUILD/wgrecord" a.c 2>err || fail_test "wgrecord accepted the source file a.c"
    assert_contains err "a.c: expected a 64-bit ELF object"
}

test_wgrecord_writes_symbol_names_to_a_separate_file() {
    require_wgrecord
    echo 'int get_value(void); int read_value(void) { return get_value(); }' >a.c
    echo 'int get_value(void) { return 1; }' >b.c
    cc -c a.c b.c
    ar rcs libb.a b.o
    ! "$BUILD/wgrecord" -o ab.trace missing.o 2>err || fail_test "wgrecord accepted the nonexistent file missing.o"
    "$BUILD/wgrecord" a.o libb.a -o ab.trace
    assert_status 0 inspect --why get_value ab.trace
    assert_contains out "(get_value in libb.a)"
    assert_not_contains ab.trace _value
    assert_status 0 inspect --why read_value ab.trace
    assert_contains out "(read_value in "
    assert_contains out "is ready since operation"
    ! "$BUILD/wgrecord" -o ab.trace a.o 2>err || fail_test "wgrecord overwrote ab.trace"
    assert_contains ab.names get_value
}

# write_modified_header SED_SCRIPT: writes LLVM's WaitingOnGraph.h, edited by SED_SCRIPT, under `checkout`.
write_modified_header() {
    header_path=llvm/ExecutionEngine/Orc/WaitingOnGraph.h
    mkdir -p "checkout/llvm/include/${header_path%/*}"
    sed "$1" "$LLVM_INCLUDE/$header_path" >"checkout/llvm/include/$header_path"
    ! cmp -s "$LLVM_INCLUDE/$header_path" "checkout/llvm/include/$header_path" || skip_test "needs the header of LLVM 22"
}

# run_generated_test FILE INCLUDE_DIRECTORY: compiles the generated LLVM unit test FILE, searching
# INCLUDE_DIRECTORY for WaitingOnGraph.h, and returns the test's exit status.
run_generated_test() {
    eval "$(sed -n 's/^llvm_compile=//p' "$BUILD/build-info") -O0 -g0 -fsanitize=address -I$2 -include \"\$SOURCE/tests/data/llvm_fixture.h\" $1 \
        $(sed -n 's/^llvm_libraries=//p' "$BUILD/build-info") -o generated_test" || fail_test "$1 does not compile"
    ./generated_test 2>/dev/null
}

long_test_a_generated_test_checks_a_final_forget() {
    require_llvm_engine
    { print_emit 1 && print_forget 1 && echo end; } >forget.trace
    "$WGBENCH" show --as c++ forget.trace >with_forget.cpp
    run_generated_test with_forget.cpp "$LLVM_INCLUDE" || fail_test "with_forget.cpp fails with the unmodified header"
    sed '/erase(/d' with_forget.cpp >without_forget.cpp
    ! run_generated_test without_forget.cpp "$LLVM_INCLUDE" || fail_test "without_forget.cpp passes although its erase() calls were removed"
}

long_test_the_unmodified_llvm_header_satisfies_the_contract() {
    require_llvm_engine
    GIT_CEILING_DIRECTORIES=$PWD assert_status 0 check "$LONG_TIMEOUT_OPTION" --engine llvm --budget 2 -o r
    assert_contains out "from what is installed"
    assert_contains out "built with assertions and the address"
    assert_contains out "cannot do them: failing a pending node, querying"
}

long_test_check_detects_a_use_after_free_of_a_forgotten_node() {
    require_llvm_engine
    write_modified_header '/Row.erase(Elem);/s/Row.erase(Elem)/(void)Row, (void)Elem/'
    assert_status 1 check "$LONG_TIMEOUT_OPTION" --budget 600 --engine llvm --repo checkout -o r
    assert_contains out heap-use-after-free
    [ "$(grep -c '^ *\(sn\|forgotten\) ' r/finding-1.trace)" -le 8 ] || fail_test "expected at most 8 groups and forgets: $(cat r/finding-1.trace)"
    run_generated_test r/finding-1.cpp /nonexistent
    ! run_generated_test r/finding-1.cpp checkout/llvm/include || fail_test "r/finding-1.cpp passes with the modified header"
}

# The bug needs a traversal that reaches 256 other groups, so a minimal trace has 257 groups.
long_test_check_detects_a_traversal_that_terminates_early() {
    require_llvm_engine
    write_modified_header 's/while (!Worklist.empty()) {/while (!Worklist.empty() \&\& Reachable.size() < 255) {/'
    assert_status 1 check "$LONG_TIMEOUT_OPTION" --budget 600 --engine llvm --repo checkout -o r
    assert_contains out "was reported ready, but it is pending: "
    [ "$(grep -c '^ *sn ' r/finding-1.trace)" -le 282 ] || fail_test "expected at most 282 groups: $(tail -n 3 out)"
}
