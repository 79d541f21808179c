# shellcheck shell=sh
# Tests that `wgbench export` never writes duplicate entry names or an empty list.

list_entry_names() {
    sed -n 's/^  {"name": "\([^"]*\)".*/\1/p' out | LC_ALL=C sort | tr '\n' ' '
}

# orc:22+ours has the role `reference`, as waitgraph does. A stored run needs no libLLVM.
test_two_reference_engines_are_exported_under_two_names() {
    assert_status 0 run --engine floor --engine waitgraph --filter independent/100 --samples 1 -o r
    sed -i 's/,floor,/,orc:22+ours,/; s/,yardstick,/,reference,/' r/summary.csv r/samples.csv
    for option in "" --each-sample; do
        assert_status 0 export $option r
        assert_equal "$(list_entry_names)" "independent/100 independent/100/orc:22+ours "
    done
}

test_a_bisection_exports_each_ratio_once() {
    assert_status 0 export "$SOURCE/tests/data/release-0.2.0/bisect"
    assert_equal "$(list_entry_names | grep -o 'independent/100 all at' | wc -l)" 1
}

test_a_store_whose_newest_commit_has_incorrect_results_exports_nothing() {
    create_example_repository
    make_example_wrong && commit_all wrong
    assert_status 0 history --store store --engine "$REPO/wgbench.engine" --filter independent/100 --threshold 150 first..wrong
    assert_status 2 export store
    assert_contains err "no ratio (wrong)"
    assert_contains err "the newest commit of store has no ratio"
    [ ! -s out ]
}

test_a_comparison_without_a_ratio_exports_nothing() {
    assert_status 2 export "$SOURCE/tests/data/release-0.3.0/wrong"
    assert_contains err "there is nothing to export"
    [ ! -s out ]
}
