# shellcheck shell=sh
# Tests that a system failure, such as a full disk, is never attributed to an engine or a commit.
# shellcheck disable=SC3045 # dash, bash and busybox all support ulimit -v and -n

long_test_a_memory_limit_is_not_reported_as_a_wrong_answer() {
    # A sanitized wgbench cannot start under ulimit -v, so ASAN_OPTIONS limits its allocations instead.
    if (ulimit -v 300000 && "$WGBENCH" --version) >/dev/null 2>&1; then ulimit -v 300000; fi
    export ASAN_OPTIONS=max_allocation_size_mb=20:allocator_may_return_null=1
    assert_status 2 run --filter chain/1000000 --samples 1 -o r
    cat out err >combined_output
    assert_contains combined_output "out of memory"
    assert_not_contains combined_output "wrong answer at"
}

test_a_failed_allocation_counts_as_neither_peak_memory_nor_a_leak() {
    export ASAN_OPTIONS=allocator_may_return_null=1
    create_toy_repository
    write_toy_graph "#define ON_CREATE if (allocator) allocator->resize(allocator->context, 0, 0, (size_t)1 << 60)"
    run_on_toy 0 compare
    assert_equal "$(get_cells r/compare.csv verdict phase=memory) $(get_cells r/compare.csv verdict phase=leak)" "same same"
}

test_out_of_memory_and_external_kills_are_not_engine_failures() {
    for fault_and_status in "memory:out of memory" killed:killed; do
        FAULT=${fault_and_status%:*} assert_status 2 run --suite quick --filter independent --engine "$BUILD/tests/faulty" -o "$fault_and_status"
        assert_equal "$(get_cells "$fault_and_status/summary.csv" status)" "${fault_and_status#*:} skipped"
        assert_contains out "no answer was checked"
    done
}

test_a_full_temporary_directory_is_not_attributed_to_commits() {
    unshare -rm mount -t tmpfs none tmp 2>/dev/null || skip_test "needs unshare, to mount a small tmpfs"
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all second
    cat >wgbench_on_tmpfs <<'SH'
#!/bin/sh
exec unshare -rm sh -c 'mount -t tmpfs -o "size=$TMPFS_SIZE" none "$TMPDIR" && exec "$@"' sh "$BUILD/wgbench" "$@"
SH
    chmod +x wgbench_on_tmpfs
    for tmpfs_size in 4k 16k 32k 48k; do
        TMPFS_SIZE=$tmpfs_size WGBENCH=./wgbench_on_tmpfs assert_status 2 history first..second --engine ./toy --repo "$REPO" --filter independent/100 -o r$tmpfs_size
        assert_contains err "No space left on device"
        assert_not_contains out "not build"
    done
}

test_a_failing_compiler_is_not_attributed_to_commits() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1" && commit_all second
    for compiler_script in 'kill -KILL $$' 'exit 1' 'echo "as: out of memory allocating 4064 bytes" >&2; exit 1'; do
        wrap_compiler "$compiler_script"
        run_on_toy 2 history first..second
        assert_contains err "this machine could not"
    done
}

test_closed_descriptors_and_blocked_or_ignored_signals_are_handled() {
    set -- run --filter chain/100 --samples 1
    assert_status 0 "$@" -o no_stdin <&-
    "$WGBENCH" "$@" -o no_stderr <&- 2>&- >out
    assert_equal "$(get_cells no_stdin/summary.csv status phase=all) $(get_cells no_stderr/summary.csv status phase=all)" "ok ok"
    assert_status 2 replay - <&-
    require_tool perl
    FAULT=hang perl -e 'use POSIX; sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGALRM)); $SIG{CHLD} = "IGNORE"; exec @ARGV' \
        "$WGBENCH" run --filter independent/100 --engine "$BUILD/tests/faulty" --timeout 0.1 -o blocked
    assert_equal "$(get_cells blocked/summary.csv status)" timeout
}

test_an_unwritable_directory_reports_permission_denied() {
    mkdir -m 555 read_only
    if [ "$(id -u)" = 0 ]; then
        require_tool setpriv
        # shellcheck disable=SC2016 # the generated script expands these variables
        printf '#!/bin/sh\nexec setpriv --bounding-set=-all --inh-caps=-all "$BUILD/wgbench" "$@"\n' >unprivileged
        chmod +x unprivileged
        WGBENCH=./unprivileged
    fi
    for output_directory in read_only read_only/new/nested; do
        assert_status 2 run --filter chain/100 -o $output_directory
        assert_contains err "Permission denied"
    done
    TMPDIR=read_only assert_status 2 run --filter zstd
    assert_contains err "cannot create a temporary directory in read_only: Permission denied"
}

test_trace_count_can_exceed_the_descriptor_limit() {
    for trace_index in $(seq 40); do { print_emit 1 && echo end; } >"t$trace_index.trace"; done
    ulimit -n 32
    assert_status 0 run --samples 1 -o r ./*.trace
    assert_contains out "40 measurements; no wrong answer"
}

test_tmpdir_is_not_interpreted_as_a_pattern() {
    for directory in 'tmp[1]' tmp1; do
        mkdir -p "$directory/wgbench-orphan" && touch "$directory/wgbench-orphan/wgbench.lock"
    done
    TMPDIR="$PWD/tmp[1]" assert_status 0 run --filter chain/100 --samples 1 -o r
    assert_equal "$(ls 'tmp[1]')/$(ls tmp1)" /wgbench-orphan
}

test_the_scratch_directory_is_removed_after_sigkill() {
    FAULT=hang "$WGBENCH" run --filter independent/100 --engine "$BUILD/tests/faulty" --timeout 1000 -o r 2>err &
    wait_until '[ -f tmp/wgbench-*/000000.image ]'
    # The next run must remove a scratch directory whose process has exited, but not one in use.
    mkdir tmp/wgbench-orphan && touch tmp/wgbench-orphan/wgbench.lock
    assert_status 0 run --filter chain/100 --samples 1 -o other
    [ ! -e tmp/wgbench-orphan ] || fail_test "the stale directory tmp/wgbench-orphan was not removed"
    assert_equal "$(find tmp -name 000000.image | wc -l)" 1
    kill -KILL $!
    # shellcheck disable=SC2016 # wait_until evaluates the condition on each poll
    wait_until '[ -z "$(ls -A tmp)" ]'
}

test_a_non_engine_executable_is_reported_as_a_startup_failure() {
    assert_status 2 run --filter chain/100 --engine /bin/false
    assert_contains err "the engine /bin/false did not start"
}
