# shellcheck shell=sh
# Tests how the HTML report of `wgbench check` presents a finding.

test_the_banner_lists_only_the_nodes_that_differ() {
    create_toy_repository
    write_toy_graph "#define AFTER_EMIT if (count > 44 && out->ready_count > 44) out->ready_count--"
    "$WGBENCH" gen loose:one-emit:released-first 50 >wide.trace
    assert_status 1 check --engine ./toy --repo "$REPO" -o r wide.trace
    assert_contains r/report.html '"cause">In the shrunk trace, after operation 0 (emit of 45 groups), node 0:44 should be reported ready, but toy does not report it.</p>'
    write_toy_graph "#define AFTER_EMIT if (count > 44 && out->ready_count > 44) out->ready_count -= 9"
    assert_status 1 check --engine ./toy --repo "$REPO" -o nine_missing wide.trace
    assert_contains nine_missing/report.html 'does not report it. It is also wrong about 0:37, 0:38, 0:39, 0:40 and 4 more nodes.</p>'
}

test_the_page_links_the_trace_and_its_command_reproduces_the_failure() {
    create_toy_repository
    write_toy_graph "#define OMITS_READY_NODES 1" && commit_all wrong
    assert_status 1 check --engine ./toy --repo "$REPO" --revision HEAD --seed 2 -o 'my #1'
    assert_contains 'my #1/report.html' '<a href="finding-1.trace">'
    assert_status 0 report 'my #1' -o pages/all
    assert_contains pages/all/report.html '<a href="../../my%20%231/finding-1.trace">'
    write_toy_graph "" && commit_all fixed
    printed_command=$(sed -n 's/.*<pre>wgbench \(.*\)<\/pre>.*/\1/p' 'my #1/report.html')
    eval "assert_status 1 $printed_command"
    assert_contains out "failed on finding-1: wrong answer"
}
