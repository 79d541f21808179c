# shellcheck shell=sh
# Tests which source tree a command measures and how the results identify it.

# get_machine_property DIRECTORY NAME: prints the value of NAME in DIRECTORY/machine.csv, without CSV quoting.
get_machine_property() {
    sed -n "s/^$2,\"\{0,1\}'\{0,1\}\([^\"]*\).*/\1/p" "$1/machine.csv"
}

get_commit_hash() {
    git -C "$REPO" rev-parse "$1"
}

# Creates a checkout of waitgraph with two commits: `first`, and `crashing`, in which wg_create() traps.
create_waitgraph_repository() {
    create_repository waitgraph
    cp -R "$SOURCE/src" "$REPO" && commit_all first
    sed -i 's/^wg_graph \*wg_create(.*{$/& __builtin_trap();/' "$REPO"/src/*.c && commit_all crashing
}

test_run_accepts_a_repository_and_a_revision() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 100" && commit_all slow
    write_toy_graph "#define DELAY_NS 200"
    set -- run --engine ./toy --engine floor --repo "$REPO" --filter independent/100 --samples 1
    assert_status 0 "$@" --revision first -o first
    assert_contains out "Benchmark of toy, from first ($(get_commit_hash first | cut -c -10))"
    assert_equal "$(get_cells first/summary.csv median_ns engine=toy phase=all)" 10000.0
    assert_equal "$(get_machine_property first commit) $(get_machine_property first dirty)" "$(get_commit_hash first) no"
    wgbench_commit=$(sed -n 's/^commit=//p' "$BUILD/build-info")
    assert_equal "$(get_cells first/summary.csv commit phase=all)" "$(get_commit_hash first) $wgbench_commit"
    assert_equal "$(get_machine_property first wgbench_commit | cut -d - -f 1)" "$wgbench_commit"
    assert_status 0 "$@" -o edited
    assert_equal "$(get_cells edited/summary.csv median_ns engine=toy phase=all)" 30000.0
    assert_equal "$(get_machine_property edited commit) $(get_machine_property edited dirty)" "$(get_commit_hash slow) yes"
    assert_status 0 export first
    assert_contains out "\"commit\": \"$(get_commit_hash first)\""
    assert_status 0 compare first edited -o comparison
    assert_contains out "$(get_commit_hash first | cut -c -10)"
    assert_status 2 run --engine floor --repo "$REPO"
    assert_contains err "--repo has no use with floor"
}

long_test_every_command_reports_its_source_revision() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES 1"
    { print_emit 1 && echo end; } >one_emit.trace
    short_hash=$(get_commit_hash first | cut -c -10)
    for command in replay show; do
        assert_status 0 "$command" --engine ./toy --repo "$REPO" --revision first one_emit.trace
        assert_contains err "toy is from first ($short_hash)"
    done
    assert_status 0 shrink --engine ./toy --repo "$REPO" one_emit.trace
    assert_contains err "toy is from the working tree ($short_hash with edits)"
    assert_status 0 check --engine ./toy --repo "$REPO" --revision first -o r one_emit.trace
    assert_equal "$(get_machine_property r commit)" "$(get_commit_hash first)"
    get_machine_property r flags | grep -q -e -UNDEBUG || fail_test "expected -UNDEBUG in the flags: $(get_machine_property r flags)"
}

long_test_revision_option_selects_the_newest_compared_commit() {
    create_toy_repository
    write_toy_graph "#define DELAY_NS 1000" && commit_all slow
    write_toy_graph "" && commit_all fixed
    run_on_toy 1 compare --base first --revision slow
    assert_equal "$(get_machine_property r commit) $(get_machine_property r new_commit)" "$(get_commit_hash slow) $(get_commit_hash slow)"
    assert_not_contains r/machine.csv --revision
    run_on_toy 1 bisect --revision slow first
    assert_contains out "The first slow commit is $(get_commit_hash slow)"
    run_on_toy 0 history --revision slow first..
    assert_equal "$(get_machine_property r commit) $(get_cells r/history.csv subject phase=all)" "$(get_commit_hash slow) first slow"
    assert_status 2 compare --new slow --revision slow
    assert_contains err "--new has no use with --revision"
}

test_results_record_the_compiler_and_flags_of_the_engine() {
    require_tool c++
    create_example_repository
    echo 'extern "C" int get_zero() { return 0; }' >"$REPO/src/extra.cpp"
    set -- run --engine "$REPO/wgbench.engine" --filter independent/10 --samples 1
    # shellcheck disable=SC2016 # the generated script expands the variables
    wrap_compiler '[ "$1" != --version ] || exec echo "upgraded cc"; exec "$real_compiler" "$@"'
    sed -i 's|^build.*|build = @compile@ -O1 -Isrc -I@adapters@ -c src/*.c bench/adapter.c \&\& c++ -std=c++20 -Os -DEXTRA -c src/extra.cpp|' "$REPO/wgbench.engine"
    assert_status 0 "$@" -o direct
    assert_equal "$(get_machine_property direct compiler)" "upgraded cc; $(c++ --version | head -n 1)"
    assert_equal "$(get_machine_property direct flags)" "$(sed -n 's/^flags=//p' "$BUILD/build-info") -O1; -std=c++20 -Os -DEXTRA"
}

test_flags_set_by_a_build_script_are_read_from_the_object_files() {
    require_tool gcc
    create_example_repository
    # shellcheck disable=SC2016 # the generated script expands the variables
    echo 'gcc -g -Os -fPIC -Isrc -I"$1" -c src/*.c bench/adapter.c' >"$REPO/src/build.sh"
    sed -i 's|^build.*|build = sh src/build.sh @adapters@|' "$REPO/wgbench.engine"
    assert_status 0 run --engine "$REPO/wgbench.engine" --filter independent/10 --samples 1 -o r
    get_machine_property r flags >recorded
    assert_contains recorded "-Os"
    assert_not_contains recorded "-O2"
    get_machine_property r compiler | grep -qF "$(gcc -dumpfullversion)" || fail_test "the compiler is $(get_machine_property r compiler)"
}

test_shards_of_different_edits_are_not_joined() {
    create_toy_repository
    set -- run --engine floor --engine ./toy --repo "$REPO" --filter chain/10 --filter ring/10 --samples 1
    write_toy_graph "/* first edit */"
    assert_status 0 "$@" --shard 1/2 -o shard1
    assert_contains out "toy is from the working tree"
    assert_status 0 "$@" --shard 2/2 -o shard2
    assert_status 0 join shard1 shard2 -o joined
    assert_equal "$(get_machine_property joined 'toy commit')" "$(get_commit_hash first)"
    write_toy_graph "/* second edit */"
    assert_status 0 "$@" --shard 2/2 -o edited
    assert_status 2 join shard1 edited
    assert_contains err "toy hash differs"
}

test_unrelated_src_directory_is_not_detected_as_waitgraph() {
    create_example_repository
    { print_emit 1 && echo end; } >one_emit.trace
    cd "$REPO" || exit
    for command in run check; do
        assert_status 0 "$command" -o "../$command" ../one_emit.trace
        assert_contains out "waitgraph, from what is installed"
    done
    assert_status 2 compare --filter chain/10
    assert_contains err "is not a checkout of waitgraph"
}

long_test_a_checkout_of_waitgraph_is_the_default_source() {
    create_waitgraph_repository
    cd "$REPO/src" || exit
    set -- run --filter chain/10 --samples 1
    assert_status 1 "$@" -o ../../crashing
    assert_equal "$(get_cells ../../crashing/summary.csv status)" crashed
    assert_status 0 "$@" --engine "$BUILD/engines/waitgraph" -o ../../prebuilt
    assert_status 0 "$@" --revision first -o ../../first
    assert_equal "$(get_cells ../../first/summary.csv steps phase=all)" "$(get_cells ../../prebuilt/summary.csv steps phase=all)"
    [ "$(get_cells ../../first/summary.csv steps phase=all)" -gt 0 ] || fail_test "loop iterations were not counted"
}

# checkout/build simulates an in-tree build directory. The first run has neither git nor a compiler on PATH.
test_checkout_is_rebuilt_only_when_stale_and_needs_no_git() {
    mkdir -p checkout/traces/orc checkout/build/engines no-tools
    cp -R "$SOURCE/src" checkout
    cp "$SOURCE/traces/orc/zstd.trace" checkout/traces/orc
    touch -t 200001010000 checkout/build/flags
    cp "$BUILD/wgbench" "$BUILD/build-info" "$BUILD/libworker.a" checkout/build
    cp -R "$BUILD/adapters" checkout/build
    cp "$BUILD"/engines/waitgraph* checkout/build/engines
    ln -s ../traces "$SOURCE/plot" checkout/build
    touch -c -t 209901010000 checkout/build/engines/waitgraph checkout/build/build-info
    cd checkout || exit
    set -- build/wgbench run --filter chain/10 --samples 1
    PATH=$PWD/../no-tools "$@" -o ../current >out 2>err || fail_test "$(cat err)"
    assert_contains out "Benchmark of waitgraph, from the working tree"
    echo "#error edited" >>src/emit.c
    touch -t 200101010000 build/engines/waitgraph
    ! "$@" -o ../stale >out 2>err || fail_test "the stale program was measured"
    assert_contains err "#error edited"
}

# Creates an llvm-project checkout whose working tree has a trap in simplify().
create_patched_llvm_repository() {
    [ -x "$BUILD/engines/llvm" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    create_repository llvm-project
    header=llvm/ExecutionEngine/Orc/WaitingOnGraph.h
    mkdir -p "$REPO/llvm/include/${header%/*}"
    cp "$LLVM_INCLUDE/$header" "$REPO/llvm/include/$header" && commit_all first
    sed -i '/static SimplifyResult simplify(/a __builtin_trap();' "$REPO/llvm/include/$header"
}

long_test_a_patched_llvm_project_is_the_default_source() {
    create_patched_llvm_repository
    set -- run --engine llvm --filter chain/10 --samples 1
    assert_status 0 "$@" -o installed
    assert_contains out "Benchmark of llvm, from what is installed ($("$LLVM_INCLUDE/../bin/llvm-config" --version))"
    assert_equal "$(get_machine_property installed commit)" unknown
    cd "$REPO" || exit
    assert_status 1 "$@" --engine waitgraph -o ../patched
    assert_contains out "Benchmark of llvm, from the working tree ($(get_commit_hash first | cut -c -10) with edits)"
    assert_equal "$(get_cells ../patched/summary.csv status phase=all)" "crashed ok"
    assert_equal "$(get_machine_property ../patched flags)" "$(get_machine_property ../installed flags)"
    get_machine_property ../patched flags | grep -qF -e -std=c++17 || fail_test "the flags are $(get_machine_property ../patched flags)"
}

long_test_profile_uses_a_patched_llvm_project_as_the_default_source() {
    require_instruction_counts
    create_patched_llvm_repository
    cd "$REPO" || exit
    assert_status 1 profile --engine llvm --filter chain/10 -o ../profile
    assert_contains err "chain/10 has no profile"
    assert_contains ../profile/source.csv "llvm commit,$(get_commit_hash first)"
}

long_test_check_of_the_installed_header_needs_no_prebuilt_engine() {
    [ -x "$BUILD/engines/llvm" ] || skip_test "needs llvm-22-dev and a C++ compiler"
    mkdir -p installed/engines
    cp -R "$BUILD/wgbench" "$BUILD/build-info" "$BUILD/libworker.a" "$BUILD/adapters" installed
    cp "$BUILD/engines/llvm.engine" installed/engines
    ln -s "$SOURCE/traces" "$SOURCE/plot" installed
    { print_emit 1 && echo end; } >one_emit.trace
    WGBENCH=installed/wgbench assert_status 2 run --engine llvm one_emit.trace
    assert_contains err "make ENGINES=llvm"
    WGBENCH=installed/wgbench assert_status 0 check --engine llvm -o r one_emit.trace
    assert_contains out "Check of llvm, from what is installed"
}

test_make_bench_forwards_the_repository_and_the_revision() {
    require_tool make
    make -n -s -C "$SOURCE" BUILD="$PWD/b" bench REPO="a b" REV=v1 | tail -n 1 | xargs -n 1 >out
    assert_equal "$(tail -n +2 out | tr '\n' '|')" "run|--repo=a b|--revision=v1|"
}
