# shellcheck shell=sh disable=SC2016 # child shells expand the single-quoted variables
# Tests `wgbench jit`, which hooks ORC in a process to record its graph operations or run them on waitgraph.

RANDOM_ORC=$BUILD/tests/random_orc
TINY_JIT=$BUILD/tests/tiny_jit

require_jit() {
    [ -x "$RANDOM_ORC" ] || skip_test "needs Linux on x86-64, llvm-22-dev and a C++ compiler"
}

# compile_program ARGUMENT...: runs cc with the sanitizer flags of $BUILD, since a sanitized hook
# library needs the sanitizer runtime in the program.
compile_program() {
    # shellcheck disable=SC2046 # the flags must be split into words
    cc $(grep -o -e '-fsanitize=[a-z,]*' "$BUILD/flags" | sort -u) "$@"
}

# assert_matches_stock_llvm MODE SEED_COUNT: random_orc must print the same output on both graphs.
assert_matches_stock_llvm() {
    require_jit
    "$RANDOM_ORC" "$1" 0 "$2" >stock.out 2>/dev/null
    assert_status 0 jit run -- "$RANDOM_ORC" "$1" 0 "$2"
    assert_contains out failed
    cmp stock.out out
}

test_random_sessions_agree_with_stock_llvm() {
    assert_matches_stock_llvm plain 150
}

test_multithreaded_sessions_agree_with_stock_llvm() {
    assert_matches_stock_llvm threads 50
}

test_child_processes_agree_with_stock_llvm() {
    assert_matches_stock_llvm forks 50
}

# Stock LLVM gives wrong results for removals, so only random_orc's reference model checks them.
test_removing_pending_symbols_fails_their_dependents() {
    require_jit
    assert_status 0 jit run -- "$RANDOM_ORC" removals 0 150
    assert_contains out failed
}

long_test_a_thousand_seeds_of_each_mode_give_the_expected_results() {
    for mode in plain threads forks; do assert_matches_stock_llvm $mode 1000; done
    assert_status 0 jit run -- "$RANDOM_ORC" removals 0 1000
}

# run_on_llvm_variant LLVM_VARIANT ARGUMENT...: runs random_orc on waitgraph, with a simulated
# variant of libLLVM from tests/jit/llvm_variant.cpp.
run_on_llvm_variant() {
    variant_name=$1
    shift
    LLVM_VARIANT=$variant_name ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$BUILD/tests/llvm_variant.so "$RANDOM_ORC" "$@"
}

test_the_self_test_rejects_an_llvm_that_ignores_the_failure_marker() {
    require_jit
    run_on_llvm_variant none plain 0 1 >out
    ! run_on_llvm_variant no-null-symbol plain 0 0 2>err || fail_test "the self-test accepted the variant no-null-symbol"
    assert_contains err "ORC did not behave as expected in the self-test"
}

test_an_llvm_that_returns_a_null_map_for_no_failures_is_supported() {
    require_jit
    run_on_llvm_variant no-empty-map removals 0 150 >out
    assert_contains out failed
}

test_recording_preserves_the_output_and_saves_symbol_names() {
    require_jit
    "$RANDOM_ORC" plain 0 20 >stock.out 2>/dev/null
    assert_status 0 jit record -o my.trace -- "$RANDOM_ORC" plain 0 20
    cmp stock.out out
    assert_contains err "% of the run's"
    assert_status 0 verify my.trace
    assert_not_contains out "LLVM's replayer cannot"
    assert_status 0 inspect --why n1 my.trace
    assert_contains out "(n1 in "
    assert_status 2 jit record -o my.trace -- "$RANDOM_ORC" plain 0 1
    assert_contains err my.trace
}

test_recording_never_writes_to_the_files_of_the_recorded_process() {
    require_jit
    echo original >existing.txt
    assert_status 0 jit record -o my.trace -- "$TINY_JIT" 3000 daemon existing.txt # 3000 emits fill the ring buffers
    assert_equal "$(cat existing.txt)" original
    assert_status 0 verify my.trace
    assert_contains out "6000 operations"
    assert_equal "$(tail -n 1 my.names)" "0:5999 symbol5999"
}

# On tiny_jit's mock clock, eight threads block during the same ten seconds.
test_overlapping_emits_are_timed_once() {
    require_jit
    assert_status 0 jit record -o my.trace -- "$TINY_JIT" 8 contend
    assert_contains err "8 emits took 10." # a sanitizer's allocator reads the clock too
    assert_contains err "; 8.00 ms of that was under ORC's lock"
}

test_a_names_file_may_have_extra_whitespace_and_any_line_ending() {
    { print_emit 1 2 && echo end; } >my.trace
    for line_ending in '\n' ' \n' '\t\r\n' '\r' '\n  \n'; do
        printf "0 my lib%b 0:1  _Z3topv \t top()%b0:2\tlow%b1 %b" "$line_ending" "$line_ending" "$line_ending" "$line_ending" >my.names
        for symbol_name in _Z3topv top; do
            assert_status 0 inspect --why $symbol_name my.trace
            assert_equal "$(cat out err)" "0:1 (top() in my lib) is pending: 0:1 (top() in my lib) -> 0:2 (low in my lib), which is open"
        done
    done
}

test_a_malformed_names_file_is_not_fatal() {
    { print_emit 1 2 && print_emit 2 && echo end; } >my.trace
    printf '0 lib\ninvalid line\n0:1 top\n' >my.names
    assert_status 0 run --samples 1 -o r my.trace
    assert_not_contains err my.names
    assert_status 0 inspect --why top my.trace
    assert_contains err "my.names:2: expected an id"
    printf '\377\3760\000 \000l\000' >my.names
    assert_status 0 inspect --why 0:1 my.trace
    assert_contains err "my.names: expected UTF-8"
}

test_standard_streams_and_exit_status_are_forwarded() {
    require_jit
    echo hello | assert_status 7 jit run -- sh -c '"$0" 1 >/dev/null; cat; exit 7' "$TINY_JIT"
    assert_equal "$(cat out)" hello
}

# wgbench forwards signals sequentially, so the arrival of USR2 shows that it has finished with USR1.
test_a_signal_to_the_process_or_its_group_is_delivered_once() {
    require_jit
    require_tool setsid
    setsid "$WGBENCH" jit run -- sh -c 'trap "echo usr1" USR1; trap "echo usr2" USR2; trap "exit 5" TERM
        "$0" 1; while :; do sleep 0.05; done' "$TINY_JIT" >out 2>err &
    wait_until '[ -s out ]'
    signal_count=0 status=0
    for target_pid in -$! $! -$!; do
        signal_count=$((signal_count + 1))
        kill -s USR1 -- "$target_pid"
        wait_until '[ "$(grep -c usr1 out)" -ge $signal_count ]'
        kill -s USR2 $!
        wait_until '[ "$(grep -c usr2 out)" -ge $signal_count ]'
    done
    kill -TERM $! && wait $! || status=$?
    assert_equal "$status $(xargs <out)" "5 emitted 1 usr1 usr2 usr1 usr2 usr1 usr2"
}

test_a_run_that_does_not_use_waitgraph_is_reported() {
    require_jit
    assert_status 0 jit run -- "$TINY_JIT" 0
    assert_contains err "our graph was not used"
    assert_status 2 jit run -- sh -c 'exit 127'
    assert_contains err "no use of ORC was detected in it or its child processes"
    assert_status 2 jit run -- ./missing
    assert_equal "$(cat err)" "cannot run ./missing: No such file or directory"
    echo input >session
    assert_status 2 jit compare -- "$TINY_JIT" 1 <session
    assert_contains err "--input FILE"
}

test_recording_stops_when_the_command_exits() {
    require_jit
    mkfifo input.fifo
    exec 3<>input.fifo
    assert_status 0 jit record -o my.trace -- sh -c '"$0" 2 listen <input.fifo >jit.out 3>&- &
        until [ -s jit.out ]; do sleep 0.02; done' "$TINY_JIT"
    echo 3000 >&3
    wait_until 'grep -q "emitted 3000" jit.out'
    assert_status 0 verify my.trace
    assert_contains out "2 operations"
}

test_recording_does_not_overwrite_a_file() {
    require_jit
    echo original >two-2.trace
    assert_status 2 jit record -o two.trace -- sh -c '"$0" 1; "$0" 3000' "$TINY_JIT"
    assert_contains err "two-2.trace: File exists"
    assert_contains out "emitted 3000"
    assert_equal "$(cat two-2.trace)" original
    assert_status 0 verify two.trace
}

# The file size limit, in 512-byte blocks, must exceed the size of the recorder's shared memory file.
long_test_a_trace_that_exceeds_the_file_size_limit_has_no_end_marker() {
    require_jit
    ulimit -f 18000
    assert_status 2 jit record -o my.trace -- "$TINY_JIT" 250000
    assert_contains err "cannot write my.trace: File too large"
    assert_contains out "emitted 250000"
    assert_not_contains my.trace end
    assert_status 0 replay my.trace
    assert_contains err "the trace is truncated"
}

test_a_terminated_process_leaves_a_complete_trace() {
    require_jit
    "$WGBENCH" jit record -o my.trace -- "$TINY_JIT" 100000000 >/dev/null 2>err &
    wait_until '[ -s my.names ] && grep -q symbol9 my.names'
    status=0
    kill -TERM $!
    wait $! || status=$?
    assert_equal "$status" 143
    assert_status 0 verify my.trace
    assert_contains my.trace simplify-and-emit
}

test_a_process_continues_after_its_recorder_is_killed() {
    require_jit
    mkfifo input.fifo
    exec 3<>input.fifo
    "$WGBENCH" jit record -o my.trace -- "$TINY_JIT" 1 listen <input.fifo >jit.out 3>&- &
    wait_until '[ -s jit.out ]'
    kill -KILL $!
    echo 3000 >&3
    wait_until 'grep -q "emitted 3000" jit.out'
}

# build_dlopen_host FLAG...: builds `host`, which loads tiny_jit.so with dlopen through its run path.
build_dlopen_host() {
    cat >host.c <<'C'
#include <dlfcn.h>
int main(int argc, char **argv) {
    void *library = dlopen("tiny_jit.so", RTLD_NOW | RTLD_LOCAL);
    return library ? ((int (*)(int, char **))dlsym(library, "main"))(argc, argv) : 9;
}
C
    # AddressSanitizer's dlopen interceptor ignores DT_RUNPATH, so use DT_RPATH.
    ! is_sanitized || set -- -Wl,--disable-new-dtags "$@"
    compile_program -o host host.c -Wl,-rpath,"$BUILD/tests" "$@" -ldl
}

test_a_process_that_loads_llvm_with_dlopen_is_hooked() {
    require_jit
    build_dlopen_host
    assert_status 0 jit record -o my.trace -- ./host 5
    assert_contains err "5 emits took"
    assert_status 0 jit run -- ./host 5
    assert_equal "$(cat out err)" "emitted 5"
}

test_a_dlopen_that_bypasses_the_hook_is_reported() {
    require_jit
    build_dlopen_host -pg -rdynamic
    assert_status 2 jit run -- sh -c '"$0" 1; ./host 1' "$TINY_JIT"
    assert_contains err "cannot hook ORC in process 'host': it has libLLVM"
}

test_a_program_built_with_addresssanitizer_is_hooked() {
    require_jit
    compile_program -fsanitize=address -o program "$TINY_JIT.so" || skip_test "needs AddressSanitizer"
    assert_status 0 jit record -o my.trace -- ./program 5
    assert_contains err "5 emits took"
}

# build_stub_llvm_program MAJOR_VERSION [SOURCE...]: builds a stub libLLVM and links `program` to it. `program`
# prints "ran"; with any argument, it first calls the stub's ExecutionSession constructor.
build_stub_llvm_program() {
    major_version=$1
    shift
    constructor_symbol=_ZN4llvm3orc16ExecutionSessionC2ESt10unique_ptrINS0_22ExecutorProcessControlESt14default_deleteIS3_EE
    cat >llvm.c <<C
void LLVMContextCreate(void) {}
void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = $major_version; *minor = 1; *patch = 1; }
__asm__(".text; .globl create_session, $constructor_symbol; create_session: $constructor_symbol: .rept 5; mov %rax, %rax; .endr; ret");
C
    echo 'int puts(const char *); void create_session(void);
          int main(int argc, char **argv) { if (argc > 1) create_session(); return puts("ran") < 0; }' >main.c
    cc -shared -fPIC -o "libLLVM-$major_version.so" llvm.c "$@"
    compile_program -fPIC -o program main.c "./libLLVM-$major_version.so"
}

test_one_process_with_an_unsupported_llvm_fails_every_jit_command() {
    require_jit
    build_stub_llvm_program 23
    for subcommand in run "record -o my.trace" "compare -o r"; do
        # shellcheck disable=SC2086 # $subcommand must be split into words
        assert_status 2 jit $subcommand -- sh -c '"$0" 1; ./program jit; true' "$TINY_JIT"
        assert_contains err "cannot hook ORC in process 'program': it uses the ORC of libLLVM-23.so"
        assert_contains err WaitingOnGraph.h
    done
    assert_status 0 verify my.trace
}

test_the_drop_in_is_not_suggested_for_an_older_llvm() {
    require_jit
    build_stub_llvm_program 19
    assert_status 2 jit run -- ./program jit
    assert_contains err "Running on waitgraph requires LLVM 22 or later"
    assert_not_contains err WaitingOnGraph.h
}

test_a_process_that_links_an_unsupported_llvm_without_using_orc_is_ignored() {
    require_jit
    build_stub_llvm_program 14
    assert_status 0 jit run -- sh -c '"$0" 1; exec ./program' "$TINY_JIT"
    assert_equal "$(cat out err | xargs)" "emitted 1 ran"
}

test_the_error_names_the_process_with_statically_linked_orc() {
    require_jit
    [ -x "$BUILD/wgrecord" ] || skip_test "needs LLVM's static libraries"
    build_stub_llvm_program 14
    assert_status 2 jit run -- sh -c './program; "$0" 1; "$1" --help; true' "$TINY_JIT" "$BUILD/wgrecord"
    assert_contains err "cannot hook ORC in process 'wgrecord': it has ORC linked in statically"
    assert_status 2 jit run -- "$BUILD/wgrecord" --help
    assert_not_contains out usage
}

test_an_attach_error_is_reported_before_the_command_exits() {
    require_jit
    build_stub_llvm_program 19
    assert_status 2 jit run -- sh -c './program jit; until grep -q "cannot hook ORC in process .program." err; do sleep 0.1; done'
}

test_an_unrecognised_function_prologue_is_rejected() {
    require_jit
    function_symbol=$(sed -n 's/^#define NOTIFY_EMITTED "\(.*\)"/\1/p' "$SOURCE/bench/llvm/hook/orc_recorder.h")
    printf '.globl %s\n%s: 1: jmp 1b\n.section .note.GNU-stack,""\n' "$function_symbol" "$function_symbol" >prologue.s
    build_stub_llvm_program 22 prologue.s
    assert_status 2 jit run -- ./program jit
    assert_contains err "OL_notifyEmitted cannot be hooked: it starts with an instruction"
    assert_contains err "The alternatives are"
}

# Each function has a different prologue. add_constant needs the hook to preserve its registers. In
# clear_words and load_first_word, an instruction straddles the end of the patched jump. get_address
# starts with a RIP-relative instruction, which cannot be relocated, so install_hook must fail.
test_the_original_of_a_hooked_function_is_callable() {
    require_jit
    cat >main.c <<'C'
#include "llvm/hook/hook.h"
long add_constant(long), clear_words(long *), load_first_word(long *), get_address(void);
long (*original_function)(long);
__asm__(".text; add_constant: mov %rdi, %r11; mov $40, %edi; movabs $0x100000000, %rax;"
        "add %r11, %rax; add %rdi, %rax; ret;"
        "clear_words: pxor %xmm0, %xmm0; movups %xmm0, 8(%rdi); movq $7, (%rdi); mov (%rdi), %rax; ret;"
        "load_first_word: xor %ecx, %ecx; lea 256(%rdi,%rcx,8), %rdx; mov %fs:0, %rax; mov -256(%rdx), %rax; ret;"
        "get_address: lea get_address(%rip), %rax; .rept 5; mov %rax, %rax; .endr; ret");
static long double_result(long argument) { return 2 * original_function(argument); }
int main(void) {
    long words[] = {1, 1, 1};
    void **original = (void **)&original_function;
    return install_hook(add_constant, double_result, original) || add_constant(2) != 2 * 0x10000002a ||
           install_hook(clear_words, double_result, original) || clear_words(words) != 14 || words[2] != 0 ||
           install_hook(load_first_word, double_result, original) || load_first_word(words) != 14 ||
           !install_hook(get_address, double_result, original);
}
C
    cc -D_GNU_SOURCE -I"$SOURCE/bench" -o program main.c "$SOURCE/bench/llvm/hook/function_hook.c"
    ./program
}

# Requires clang-repl, and writes the input file `session`, which undoes and redefines a function and
# then calls an undefined one.
prepare_repl_session() {
    require_jit
    require_tool clang-repl-22
    if is_sanitized; then
        LD_PRELOAD=$(cc -print-file-name=libasan.so)
        export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0
    fi
    cat >session <<'END'
extern "C" int printf(const char *, ...);
int double_value(int value) { return 2 * value; }
%undo
int double_value(int value) { return value + value + 1; }
printf("%d\n", double_value(20));
int get_undefined();
int call_undefined() { return get_undefined(); }
printf("%d\n", call_undefined());
printf("session continues\n");
END
}

test_a_clang_repl_session_has_the_same_output_on_waitgraph() {
    prepare_repl_session
    status=0
    clang-repl-22 <session >stock.out 2>stock.err || status=$?
    assert_status $status jit run -- clang-repl-22 <session
    assert_equal "$(xargs <out)" "41 session continues"
    cmp stock.out out
    assert_contains err _Z13get_undefinedv
}

test_a_clang_repl_session_is_recorded_with_demangled_names() {
    prepare_repl_session
    "$WGBENCH" jit record -o my.trace -- clang-repl-22 <session >out 2>err || assert_contains err "% of the run's"
    assert_status 0 inspect --why 'double_value(int)' my.trace
    assert_contains out "(double_value(int) in main) is ready since operation"
    assert_status 0 inspect --why _Z14call_undefinedv my.trace
    assert_contains out "(call_undefined() in main) is failed since operation"
}

test_bench_jit_reports_skipped_benchmarks() {
    mkdir minimal_path
    for tool in dirname mktemp rm ls; do ln -s "$(command -v $tool)" minimal_path; done
    PATH=$PWD/minimal_path /bin/sh "$SOURCE/bench/scripts/bench_jit.sh" "$WGBENCH" r >out
    assert_contains out "Skipped template-chain: it needs clang-repl-22 (Debian: clang-tools-22)"
    assert_equal "$(grep -c ^Skipped out)" 4
}

long_test_orc_compiles_with_the_drop_in() {
    [ -x "$BUILD/engines/drop-in" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    mkdir -p tree/llvm/ExecutionEngine/Orc
    cp "$SOURCE"/bench/llvm/drop_in/* tree/llvm/ExecutionEngine/Orc
    printf '#include "llvm/ExecutionEngine/Orc/Core.h"\nwaitgraph::Graph graph;\n' >orc.cpp
    eval "$(sed -n 's/^llvm_compile=//p' "$BUILD/build-info") -Itree -I\"\$SOURCE/src\" -fsyntax-only orc.cpp"
}

# compare_jit_script EXPECTED_STATUS SCRIPT: runs `jit compare` on tiny_jit followed by SCRIPT. In SCRIPT,
# $side is L on LLVM's graph and W on waitgraph. Each byte appended to `clock` counts as 1 ms.
compare_jit_script() {
    require_jit
    use_light_wgbench
    rm -rf r && : >clock && : >sides
    CLOCK_FILE=$PWD/clock assert_status "$1" jit compare -o r -- sh -c \
        '"$0" 1; side=${WGBENCH_JIT:+W}; printf "${side:=L}" >>sides; printf .. >>clock; '"$2" "$TINY_JIT"
}

test_jit_compare_runs_the_sides_in_alternating_pairs() {
    compare_jit_script 1 '[ $side = L ] || printf .... >>clock'
    assert_contains out "Every run gave the same output"
    assert_equal "$(get_cells r/compare.csv phase) $(get_cells r/compare.csv ratio) $(get_cells r/compare.csv base_value)" "all 3.00000 2000000.0"
    assert_equal "$(get_cells r/samples.csv engine side=new sample=1) $(get_cells r/samples.csv ns side=new sample=1)" "waitgraph 6000000.0"
    assert_equal "$(cut -c 5-16 sides | sed 's/^LWWLLWWLLWWL$/alternating/; s/^WLLWWLLWWLLW$/alternating/')" alternating
    compare_jit_script 0 '[ $side = W ] || printf .... >>clock'
    assert_equal "$(get_cells r/compare.csv verdict)" faster
}

long_test_an_output_difference_is_attributed_to_waitgraph_only_if_reproducible() {
    compare_jit_script 1 'echo $side'
    assert_contains out "on our graph its output differs at line 2"
    # Every fifth run prints an extra line. That happens on both graphs, first on waitgraph.
    compare_jit_script 2 '[ $(($(wc -c <sides) % 5)) != 0 ] || echo extra'
    assert_contains out "two runs on LLVM's graph disagree"
    compare_jit_script 2 '[ $side = L ] || [ "$(tr -d L <sides | wc -c)" != 3 ] || echo extra'
    assert_contains out "but in only 1 of 41 runs"
}

long_test_the_drop_in_satisfies_the_contract() {
    [ -x "$BUILD/engines/drop-in" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    assert_status 0 check --engine drop-in --repo "$SOURCE" --budget 2 -o r
    assert_contains out "No failure"
}

# LLVM 19 rejects the last emit, so the trace has only the fail operation that follows it.
long_test_a_program_on_llvm_19_is_recorded() {
    [ -f "$BUILD/libwgjit-19.1.so" ] || skip_test "needs llvm-19-dev"
    # shellcheck disable=SC2046 # the flags must be split into words
    compile_program -o tiny_jit_19 "$SOURCE/tests/jit/tiny_jit.c" $(llvm-config-19 --cppflags --link-shared --ldflags --libs) -pthread
    assert_status 0 jit record -o my.trace -- ./tiny_jit_19 3 depend
    assert_contains err "5 emits"
    assert_contains my.names symbol2
    assert_status 0 replay --events my.trace
    assert_equal "$(cut -d ' ' -f 1,2 out | xargs)" "0 ready 1 ready 2 ready 4 failed 4 failed 5 failed"
    assert_status 2 jit run -- ./tiny_jit_19 3
    assert_contains err "too old for our graph"
}
