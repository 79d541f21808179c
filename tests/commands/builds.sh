# shellcheck shell=sh
# Tests how a revision is built, and whether a build failure is attributed to the commit or the host.
# shellcheck disable=SC2016 # the build command expands these variables

# run_on_example STATUS COMMAND ARGUMENT...: runs COMMAND on the example repository, with output directory `r`.
run_on_example() {
    expected_status=$1 command=$2
    shift 2
    rm -rf r
    assert_status "$expected_status" "$command" --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 -o r "$@"
}

# update_example_store STATUS ARGUMENT...: runs `wgbench history` on the example repository, with the store `store`.
update_example_store() {
    expected_status=$1
    shift
    assert_status "$expected_status" history --store store --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 "$@"
}

edit_description() {
    sed -i "$1" "$REPO/wgbench.engine"
}

get_short_hash() {
    git -C "$REPO" rev-parse --short=12 "$1"
}

# write_build_script LINE: makes the example build through src/build.sh, which runs LINE before it compiles.
write_build_script() {
    printf '%s\n"$@" -Isrc -c src/graph.c bench/adapter.c\n' "$1" >"$REPO/src/build.sh"
    edit_description 's|^build.*|build = sh -e src/build.sh @compile@ -I@adapters@|'
}

# check_example STATUS: runs `wgbench check` on the example with a trace of one emit.
check_example() {
    { print_emit 1 && echo end; } >one.trace
    rm -rf r
    assert_status "$1" check --engine "$REPO/wgbench.engine" -o r one.trace
}

test_a_commit_that_changes_only_its_flags_is_measured() {
    create_example_repository
    sed -i '/^uint32_t graph_add_group/a inject_work(DELAY_NS);' "$REPO/src/graph.c"
    edit_description 's/^build = @compile@/& -DDELAY_NS=0/' && commit_all fast
    edit_description 's/DELAY_NS=0/DELAY_NS=10000 -O0/' && commit_all slow
    echo "/* a comment */" >>"$REPO/src/graph.c" && commit_all comment-only
    run_on_example 1 bisect fast comment-only
    assert_contains out "The first slow commit is $(git -C "$REPO" rev-parse slow)"
    assert_contains out "Built by its own wgbench.engine, which differs from the working tree's: $(get_short_hash fast)."
}

long_test_new_flags_are_a_step_even_if_the_anchor_has_no_description() {
    create_example_repository
    sed -i '/^uint32_t graph_add_group/a inject_work(DELAY_NS);' "$REPO/src/graph.c"
    mv "$REPO/wgbench.engine" . && commit_all no-description
    sed 's/^build = @compile@/& -DDELAY_NS=0/' wgbench.engine >"$REPO/wgbench.engine" && commit_all fast
    update_example_store 0 no-description..fast
    edit_description s/DELAY_NS=0/DELAY_NS=10000/ && commit_all slow
    update_example_store 0
    assert_contains out "(slow): independent/100 takes"
}

long_test_a_fallback_description_causes_no_step() {
    create_example_repository
    sed -i '/^uint32_t graph_add_group/a inject_work(DELAY_NS);' "$REPO/src/graph.c"
    mv "$REPO/wgbench.engine" . && commit_all no-description
    sed 's/^build = @compile@/& -DDELAY_NS=0/' wgbench.engine >"$REPO/wgbench.engine" && commit_all added
    edit_description s/^paths/path/ && commit_all misspelt
    edit_description 's/^path/paths/; s/DELAY_NS=0/DELAY_NS=900/' && commit_all fixed
    update_example_store 0 no-description..fixed
    assert_equal "$(get_cells store/timeline.csv time)" "1.00000 1.00000 10.00000 10.00000"
    assert_contains out "Built by $(git -C "$REPO" rev-parse --short=10 added)'s wgbench.engine, since it has none"
    assert_contains out "No step is reported at $(git -C "$REPO" rev-parse --short=10 misspelt)"
    assert_not_contains out "made it"
}

test_an_edited_description_marks_the_working_tree_as_modified() {
    create_example_repository
    edit_description 's/^build = @compile@/& -DUNUSED/'
    run_on_example 0 compare
    assert_contains out "with edits"
    assert_contains out identical
}

long_test_a_commit_may_change_any_command_of_its_description() {
    create_example_repository
    cp "$REPO/wgbench.engine" original.engine
    for line in "link = @compile@ -Wl,-z,now" "libraries = @libraries@ -lm" "objects = adapter.o graph.o"; do
        { grep -v "^${line%% *}" original.engine && echo "$line"; } >"$REPO/wgbench.engine"
        run_on_example 0 compare
        assert_contains out "Built by its own wgbench.engine"
    done
}

test_equal_sources_are_identical_even_if_the_object_embeds_the_build_directory() {
    create_example_repository
    echo 'const char build_directory[] = BUILD_DIRECTORY;' >>"$REPO/src/graph.c"
    edit_description 's/^build = @compile@/& -DBUILD_DIRECTORY=\\"$(basename "$PWD")\\"/' && commit_all embeds-directory
    run_on_example 0 compare
    assert_contains out "identical objects"
}

long_test_history_uses_the_source_paths_of_each_commit() {
    create_example_repository
    echo "/* 1 */" >>"$REPO/src/graph.c" && commit_all in-src
    git -C "$REPO" mv src core && edit_description s/src/core/g && commit_all to-core
    echo "/* 2 */" >>"$REPO/core/graph.c" && commit_all in-core
    echo text >"$REPO/README" && commit_all docs-only
    git -C "$REPO" mv core lib && git -C "$REPO" mv bench adapters && edit_description 's/core/lib/g; s|bench/|adapters/|' && commit_all to-lib
    run_on_example 0 history first..to-lib
    assert_not_contains out "not build"
    for subject in in-src to-core in-core to-lib; do assert_contains out "$subject"; done
    assert_not_contains out docs-only
}

long_test_a_missing_or_invalid_description_falls_back_to_the_working_tree() {
    create_example_repository
    mv "$REPO/wgbench.engine" valid.engine && commit_all no-description
    sed 's/^paths/path/' valid.engine >"$REPO/wgbench.engine" && commit_all misspelt
    sed 's/@compile@/no-such-compiler/' valid.engine >"$REPO/wgbench.engine" && commit_all failing
    cp valid.engine "$REPO/wgbench.engine"
    run_on_example 0 history no-description..failing
    assert_not_contains out "not build"
    assert_contains out "since it has none: $(get_short_hash no-description)."
    assert_contains out "since its own does not work (wgbench.engine:5: expected name,"
    assert_contains out "no-such-compiler"
}

long_test_a_build_error_in_one_commit_does_not_block_a_store_update() {
    create_example_repository
    write_build_script "" && commit_all script
    write_build_script "ehco compiling" && commit_all typo
    write_build_script 'echo "pool: Cannot allocate memory"; exit 1' && commit_all message-in-log
    write_build_script "" && printf '\tint a = b; /* Cannot allocate memory */\n' >>"$REPO/src/graph.c" && commit_all message-in-source
    git -C "$REPO" checkout -q script src && commit_all fixed
    update_example_store 0 script..fixed
    assert_contains out "3 did not build"
    run_on_example 2 history typo..message-in-log # no commit of this range builds, but the working tree does
    assert_contains out "2 did not build"
}

test_a_build_is_retried_after_its_missing_command_is_installed() {
    create_example_repository
    write_build_script "new-tool" && commit_all missing-tool
    mkdir tools && PATH=$PWD/tools:$PATH
    update_example_store 0 first..missing-tool
    assert_contains out "1 did not build"
    printf '#!/bin/sh\n' >tools/new-tool && chmod +x tools/new-tool
    update_example_store 0
    assert_contains out "added 1"
    assert_not_contains out "did not build"
}

test_a_command_missing_for_every_commit_is_a_host_error() {
    require_tool make
    create_example_repository
    printf 'all:\n\tno-such-tool\n' >"$REPO/src/Makefile"
    write_build_script "make -C src" && commit_all missing-tool
    echo "/* a comment */" >>"$REPO/src/graph.c" && commit_all comment-only
    run_on_example 2 history missing-tool..comment-only
    assert_contains err "this machine could not run a build"
    assert_contains err no-such-tool
}

# The toolchain's one-line test program compiles, and "Cannot allocate memory" occurs in both the
# sources and a log file. Neither may cause the failure to be attributed to the commit.
test_a_compiler_out_of_memory_on_a_large_file_is_a_host_error() {
    create_example_repository
    echo 'const char *allocation_error = "Cannot allocate memory";' >>"$REPO/src/graph.c" && commit_all message-in-source
    wrap_compiler 'case $* in *graph.c*) echo "cc1: Cannot allocate memory" | tee log >&2; exit 1 ;; esac; exec "$real_compiler" "$@"'
    echo "/* a comment */" >>"$REPO/src/graph.c" && commit_all comment-only
    run_on_example 2 history message-in-source..comment-only
    assert_contains err "this machine could not run a build"
}

test_a_noexec_temporary_directory_is_reported() {
    unshare -rm mount -t tmpfs none tmp 2>/dev/null || skip_test "needs unshare, to mount a tmpfs"
    create_example_repository
    printf '#!/bin/sh\nexec unshare -rm sh -c %s sh "$BUILD/wgbench" "$@"\n' \
        "'mount -t tmpfs -o noexec none \"\$TMPDIR\" && exec \"\$@\"'" >noexec
    chmod +x noexec
    WGBENCH=./noexec run_on_example 2 compare
    assert_contains err "mounted noexec; set TMPDIR to"
}

test_a_git_lfs_pointer_is_reported() {
    create_example_repository
    for file in graph.h picture.png; do
        printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 12\n' 0 >"$REPO/src/$file"
    done
    commit_all pointers
    git -C "$REPO" checkout -q first src && commit_all restored
    run_on_example 0 history first..restored
    tr -s ' \n' ' ' <out >unwrapped
    assert_contains unwrapped "src/graph.h is only a Git LFS pointer"
    run_on_example 2 compare --base pointers
    assert_contains err "keep that file out of LFS"
}

test_a_missing_submodule_commit_is_reported() {
    create_example_repository
    mv "$REPO/src" sources
    git -C sources init -q && REPO=$PWD/sources commit_all submodule-first
    git -C "$REPO" rm -qr --cached src
    git -C "$REPO" -c protocol.file.allow=always submodule -q add "$PWD/sources" src
    missing_commit=$(git -C "$REPO" rev-parse first)
    git -C "$REPO" update-index --cacheinfo "160000,$missing_commit,src"
    git -C "$REPO" -c user.name=test -c user.email=test@example.invalid commit -q -m missing-commit
    run_on_example 2 compare
    assert_contains err "the revision has no commit $missing_commit of the submodule src"
}

test_staged_traces_resolve_after_the_checkout_is_moved() {
    mkdir -p old/traces old/plot && ln -s "$SOURCE/bench" old && : >old/traces/user.trace
    export WG_CC='' WG_CXX='' WG_COMPILE=true WG_FLAGS='' WG_CXX_COMPILE='' WG_LIBRARIES='' WG_MAKE='' WG_LLVM='' WG_LLVM_COMPILE='' WG_LLVM_LIBRARIES=''
    (cd old && sh bench/scripts/stage.sh build/debug && sh bench/scripts/stage.sh ../outside)
    assert_equal "$(ls outside/traces)" user.trace
    mv old new
    assert_equal "$(ls new/build/debug/traces)" user.trace
}

long_test_the_documented_cmake_description_is_checked_with_assertions_and_sanitizers() {
    require_tool cmake
    create_example_repository
    printf 'cmake_minimum_required(VERSION 4.4)\nproject(graph C)\nadd_library(graph STATIC src/graph.c)\n' >"$REPO/CMakeLists.txt"
    sed -n '/^paths = CMakeLists.txt/,/^objects/p' "$SOURCE/docs/engines.md" >"$REPO/wgbench.engine"
    sed -i '1i #include <assert.h>
/^uint32_t graph_add_group/a assert(!graph);' "$REPO/src/graph.c"
    check_example 1
    assert_contains out "built with assertions and the address and undefined-behaviour sanitizers"
    assert_contains out "!graph"
    assert_status 0 replay --engine "$REPO/wgbench.engine" one.trace # `replay` uses the timing build, without assertions
}

test_check_warns_if_the_build_ignores_its_flags() {
    create_example_repository
    sed -i '1i #include <assert.h>
/^uint32_t graph_add_group/a assert(graph);' "$REPO/src/graph.c"
    printf '#include <assert.h>\nvoid assert_positive(int value);\nvoid assert_positive(int value) { assert(value > 0); }\n' >>"$REPO/bench/adapter.c"
    # This build command also fails if CFLAGS is set, as a makefile with `CFLAGS ?= -Iinclude` would.
    edit_description 's|^build.*|build = cc ${CFLAGS:--DDEFAULT_FLAGS} -E -dM src/graph.h \| grep -q DEFAULT_FLAGS \&\& cc -fPIC -DNDEBUG -c src/graph.c \&\& ar rc libg.a graph.o \&\& rm graph.o \&\& @compile@ -Isrc -I@adapters@ -c bench/adapter.c|'
    unset CFLAGS
    check_example 0
    assert_contains out "built with no sanitizer in ./libg.a[graph.o]"
    assert_contains out "the graph has no assert(), or its build sets NDEBUG"
}
