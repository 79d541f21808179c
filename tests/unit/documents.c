/* Tests the rendering of results: number formats, summaries, color and Markdown. */
#include "../support/check.h"
#include "report/changes.h"
#include "report/report.h"
#include "support/clock.h"
#include "support/files.h"

#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct results results;

static void set_change(struct comparison *comparison, enum phase phase, double ratio) {
    struct change *change = &comparison->phases[phase];
    *change = make_empty_change(phase, METRIC_TIME);
    change->ratio = (struct estimate){ratio, ratio * 0.99, ratio * 1.01};
    change->verdict = classify_ratio(change->ratio, 0.02);
    change->value[BASE] = 1595834e3;
    change->value[NEW] = change->value[BASE] * ratio;
}

/* Fills `results` with a comparison in which workload 0 is twice as fast, and workload i > 0 is
 * slower by a ratio that increases with i. */
static void set_up_comparison(size_t workload_count, const char *prefix) {
    results_free(&results);
    results = results_create(&compare_kind);
    results.directory = "r";
    results.metadata.is_complete = true;
    for (size_t i = 0; i < workload_count; i++) {
        const struct workload_id id = {arena_format("%s%zu", prefix, i), "trace", "", 1};
        struct comparison comparison = make_empty_comparison(id, "graph", "abc");
        for (enum phase phase = PHASE_WARM; phase <= PHASE_COLD; phase++)
            set_change(&comparison, phase, i ? 1.1 + (double)i / 1000 : 0.5);
        LIST_ADD(results.comparisons, comparison);
    }
}

static void add_cause(size_t workload_index, enum cause_kind kind, const char *location,
                      double cost_increase) {
    const struct result_key key = {results.comparisons.items[workload_index].workload, PHASE_WARM,
                                   kind == CAUSE_REPLAY_STAGE ? METRIC_TIME : METRIC_INSTRUCTIONS,
                                   "graph", "abc"};
    LIST_ADD(results.causes, (struct cause){key, kind, location, {100, 100 + cost_increase}});
}

static void print_results_to_fd(int output_fd, bool shows_all) {
    const int saved_fd = dup(STDOUT_FILENO);
    CHECK(saved_fd >= 0 && output_fd >= 0 && dup2(output_fd, STDOUT_FILENO) >= 0);
    struct document document = describe_results(&results);
    print_document(&document, results.directory, shows_all);
    print_verdict(&document, &results);
    document_free(&document);
    CHECK(fflush(stdout) == 0 && dup2(saved_fd, STDOUT_FILENO) >= 0);
    close(saved_fd);
    close(output_fd);
}

static const char *read_text_file(const char *path) {
    char *text = read_file(path, nullptr);
    const char *arena_copy = arena_format("%s", text);
    free(text);
    return arena_copy;
}

static const char *capture_file_output(bool shows_all) {
    print_results_to_fd(creat("out", 0600), shows_all);
    return read_text_file("out");
}

/* Prints the summary to a pseudoterminal, whose buffer must hold all of it, and returns the text.
 * A `column_count` of 0 leaves the size of the terminal unset. */
static const char *capture_terminal_output(unsigned short column_count) {
    const int master_fd = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(master_fd >= 0 && grantpt(master_fd) == 0 && unlockpt(master_fd) == 0);
    CHECK(ioctl(master_fd, TIOCSWINSZ, &(struct winsize){.ws_col = column_count}) == 0);
    print_results_to_fd(open(ptsname(master_fd), O_WRONLY | O_NOCTTY), false);
    const char *text = "";
    for (char byte; read(master_fd, &byte, 1) == 1;)
        if (byte != '\r')
            text = arena_format("%s%c", text, byte);
    close(master_fd);
    return text;
}

static size_t count_occurrences(const char *text, const char *substring) {
    size_t match_count = 0;
    for (const char *match = strstr(text, substring); match; match = strstr(match + 1, substring))
        match_count++;
    return match_count;
}

/* Returns the maximum width of the lines of `text` that contain `substring`. */
static int get_max_line_width(const char *text, const char *substring) {
    struct strings lines = {0};
    int max_width = 0;
    strings_split(&lines, text, "\n");
    FOR_EACH (line, lines)
        if (strstr(*line, substring) && get_text_width(*line) > max_width)
            max_width = get_text_width(*line);
    strings_free(&lines);
    return max_width;
}

static void test_time_has_three_significant_digits_and_a_scaled_unit(void) {
    static const struct {
        double time_ns;
        const char *expected_text;
    } cases[] = {{0, "0 ns"},       {37, "37.0 ns"},      {999.6, "1.00 µs"},    {9996, "10.0 µs"},
                 {99960, "100 µs"}, {1234567, "1.23 ms"}, {1595834e3, "1.60 s"}, {5e12, "5000 s"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(strings_equal(format_value(cases[i].time_ns, METRIC_TIME, true),
                            cases[i].expected_text));
}

static void test_interval_has_one_unit_and_zero_has_no_minus_sign(void) {
    CHECK(strings_equal(format_interval((struct estimate){0.5, 0.312, 0.774}, METRIC_TIME),
                        "0.312× to 0.774×"));
    CHECK(strings_equal(format_interval((struct estimate){2, 1.5, 2.5}, METRIC_TIME),
                        "1.50× to 2.50×"));
    CHECK(strings_equal(format_interval((struct estimate){1, 0.9999, 1.031}, METRIC_TIME),
                        "+0.0% to +3.1%"));
    CHECK(strings_equal(format_ratio(0.99999, METRIC_INSTRUCTIONS), "+0.00%"));
    CHECK(strings_equal(format_ratio(0.999, METRIC_TIME), "-0.1%"));
}

static void test_summary_lists_five_regressions_one_improvement_then_the_verdict(void) {
    set_up_comparison(200, "w");
    const char *text = capture_file_output(false);
    CHECK(count_occurrences(text, "  slower\n") == 5 && count_occurrences(text, "  faster\n") == 1);
    CHECK(strstr(text, "\nw199 ") < strstr(text, "\nw195 ") && strstr(text, "\nw0 "));
    CHECK(strstr(text, "geometric mean of 200 workloads"));
    CHECK(has_suffix(text,
                     "\nRegression in 199 of 200 workloads. At worst, w199 takes 29.9% longer.\n"));
    CHECK(strstr(capture_file_output(true), "\nw100 "));
}

static void test_long_names_and_many_findings_stay_within_the_terminal_size(void) {
    set_up_comparison(200, arena_format("%0120d", 0));
    add_cause(199, CAUSE_FUNCTION, "rehash", 1000);
    for (int i = 0; i < 3; i++)
        LIST_ADD(results.findings,
                 (struct finding){"none", "graph", "", STATUS_OK, "ring", "it grows",
                                  "a | b | c | d | e | f | g | h | i | j", NAN, "", "", ""});
    CHECK(setenv("NO_COLOR", "1", 1) == 0);
    const char *text = capture_terminal_output(0);
    CHECK(count_occurrences(text, "\n") < 35 &&
          get_max_line_width(text, "") <= 100); /* a real run adds a line with the page's path */
    CHECK(get_max_line_width(capture_file_output(true), "1.60 s") <= 100 &&
          get_max_line_width(capture_file_output(true), "  slower") <= 100);
    CHECK(count_occurrences(capture_file_output(true), "\n  j\n") == 3);
}

static void test_color_requires_a_terminal_and_respects_no_color(void) {
    set_up_comparison(2, "w");
    CHECK(setenv("TERM", "xterm", 1) == 0 && unsetenv("NO_COLOR") == 0);
    const char *text = capture_terminal_output(0);
    CHECK(strstr(text, "\033[1;31mslower\033[0m") && strstr(text, "\033[1;32mfaster\033[0m") &&
          strstr(text, "\033[1;31mRegression in"));
    CHECK(!strchr(capture_file_output(false), '\033'));
    CHECK(setenv("NO_COLOR", "1", 1) == 0 && !strchr(capture_terminal_output(0), '\033'));
}

static void test_sentences_wrap_to_the_terminal_width(void) {
    set_up_comparison(2, "w");
    CHECK(setenv("NO_COLOR", "1", 1) == 0);
    CHECK(has_suffix(capture_terminal_output(30),
                     "\nRegression in 1 of 2\nworkloads. At worst, w1 takes\n"
                     "10.1% longer.\n"));
    results.metadata.warnings = arena_format("%070d %070d", 1, 2);
    CHECK(strstr(capture_terminal_output(200), results.metadata.warnings));
    CHECK(!strstr(capture_terminal_output(0), results.metadata.warnings));
    CHECK(strstr(capture_file_output(false), results.metadata.warnings));
}

static void test_text_width_counts_terminal_columns(void) {
    CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
    CHECK(get_text_width("4 µs") == 4 && get_text_width("日本") == 4);
    CHECK(get_text_width("e\u0301") == 1);
    CHECK(strings_equal(truncate_text("日本語", 4), "日…"));
    CHECK(setlocale(LC_CTYPE, "C") && get_text_width("4 µs") == 4);
}

static void test_cold_phase_is_labeled_only_if_warm_is_not_slower(void) {
    set_up_comparison(2, "w");
    set_change(&results.comparisons.items[1], PHASE_COLD, 1.9);
    CHECK(!strstr(capture_file_output(false), "(cold)") &&
          !strstr(capture_file_output(true), "(cold)"));
    for (enum phase phase = PHASE_WARM; phase < PHASE_COLD; phase++)
        set_change(&results.comparisons.items[1], phase, 1);
    CHECK(strstr(capture_file_output(false), "slower (cold)") &&
          strstr(capture_file_output(false), "+90.0%"));
}

static void test_redundant_and_negligible_rows_are_omitted(void) {
    set_up_comparison(1, "w");
    CHECK(!strstr(capture_file_output(true), "geometric mean"));
    set_up_comparison(63, "w");
    FOR_EACH (comparison, results.comparisons)
        FOR_EACH_CHANGE (change, comparison)
            change->verdict = VERDICT_IDENTICAL;
    CHECK(count_occurrences(capture_file_output(false), "identical") == 1 &&
          count_occurrences(capture_file_output(true), "identical") == 1);
    set_up_comparison(2, "w");
    add_cause(1, CAUSE_REPLAY_STAGE, "in emit", 1e6);
    add_cause(1, CAUSE_REPLAY_STAGE, "in destroy", 40);
    CHECK(strstr(capture_file_output(true), "  in emit\n") &&
          !strstr(capture_file_output(true), "in destroy"));
}

static void test_causes_are_grouped_by_function(void) {
    set_up_comparison(5, "w");
    add_cause(4, CAUSE_FUNCTION, "rehash", 3000);
    add_cause(3, CAUSE_FUNCTION, "other", 2000);
    add_cause(2, CAUSE_FUNCTION, "rehash", 1000);
    const char *text = capture_file_output(false);
    CHECK(strstr(text, "\nCause: on w4 and w2, the work grew most in rehash.\nRegression"));
    CHECK(count_occurrences(text, "rehash") == 1 && !strstr(text, "other"));
    text = capture_file_output(true);
    CHECK(count_occurrences(text, "\nWhy ") == 2 && strstr(text, "Why w4 and w2 are slower"));

    set_up_comparison(2, "w");
    add_cause(0, CAUSE_FUNCTION, "improved", -50);
    CHECK(!strstr(capture_file_output(false), "Cause"));
}

static void test_timeout_can_be_the_largest_regression(void) {
    set_up_comparison(3, "w");
    results.comparisons.items[1].phases[PHASE_WARM].ratio = (struct estimate){NAN, 100, NAN};
    CHECK(strstr(capture_file_output(false),
                 "\nThese results name no cause for the slowdown.\nRegression in 2 "
                 "of 3 workloads. At worst, w1 takes at least 100 times as long."));
}

static void test_hunt_output_ends_with_the_cause_and_the_finding(void) {
    set_up_comparison(0, "w");
    results.kind = &hunt_kind;
    results.metadata.hunted_recipe_count = 9;
    CHECK(strstr(capture_file_output(false), "\nA hunt through 9 recipes made no findings.\n"));
    LIST_ADD(results.findings, (struct finding){"none", "graph", "", STATUS_OK, "ring/8",
                                                "it grows", "A ring.", NAN, "", "", "scan"});
    CHECK(strstr(capture_file_output(false),
                 "\nCause: the work grows most in scan.\ngraph scales badly on "
                 "ring/8: it grows. A hunt through 9 recipes made 1 finding.\n"));
    results.findings.items->function = "";
    CHECK(strstr(capture_file_output(false),
                 "\nNo function was found in which the work grows.\ngraph scales badly"));
}

static const char *render_markdown(void) {
    struct document document = describe_results(&results);
    write_markdown(&document, ".", "compare.md");
    document_free(&document);
    return read_text_file("compare.md");
}

static void test_markdown_starts_with_the_summary_and_respects_the_size_limit(void) {
    set_up_comparison(20, "w");
    add_cause(19, CAUSE_FUNCTION, "rehash", 1000);
    const char *text = render_markdown(), *details_tag = strstr(text, "<details>");
    const char *summary = arena_format("%.*s", (int)(details_tag - text), text);
    CHECK(strstr(summary, "Regression in 19") && strstr(summary, "most in rehash") &&
          count_occurrences(summary, "\n| w") == 1 + 6);
    CHECK(strstr(details_tag, "\n| w7 |") && !strstr(text, "size limit"));
    for (int name_length = 1; name_length <= 100000; name_length *= 100) {
        char *name = memset(allocate_array((size_t)name_length + 1, 1), '<', (size_t)name_length);
        set_up_comparison(name_length == 1 ? 3000 : 20, name);
        results.metadata.command = arena_format("%s%s%s%s%s", name, name, name, name, name);
        results.metadata.warnings = results.metadata.command;
        free(name);
        text = render_markdown();
        CHECK(strlen(text) < 65536 && strstr(text, "Regression in") &&
              count_occurrences(text, "<details>") == count_occurrences(text, "</details>"));
        CHECK(name_length > 1 || strstr(text, "More rows would exceed the size limit"));
    }
}

static void test_markdown_omits_an_unknown_compiler(void) {
    set_up_comparison(1, "w");
    results.metadata.command = "wgbench compare";
    results.metadata.system = "Linux";
    results.metadata.compiler = results.metadata.flags = "unknown";
    CHECK(strstr(render_markdown(), "(Linux). To repeat it"));
    results.metadata.compiler = "x86_64-cc";
    results.metadata.flags = "-O2";
    CHECK(strstr(render_markdown(), "(Linux), with x86\\_64-cc and the flags -O2. To repeat it"));
}

static void test_progress_in_a_log_is_rate_limited(void) {
    const int saved_fd = dup(STDERR_FILENO), output_fd = creat("err", 0600);
    const double start_ns = get_time_ns();
    CHECK(saved_fd >= 0 && output_fd >= 0 && dup2(output_fd, STDERR_FILENO) >= 0);
    for (int i = 0; i < 1000; i++)
        show_progress(-1, "step %d", i);
    CHECK(dup2(saved_fd, STDERR_FILENO) >= 0);
    const char *text = read_text_file("err");
    CHECK(has_prefix(text, "step 0\n") &&
          (double)count_occurrences(text, "\n") <= 1 + (get_time_ns() - start_ns) / 2e9);
}

int main(void) {
    RUN(test_time_has_three_significant_digits_and_a_scaled_unit);
    RUN(test_interval_has_one_unit_and_zero_has_no_minus_sign);
    RUN(test_summary_lists_five_regressions_one_improvement_then_the_verdict);
    RUN(test_long_names_and_many_findings_stay_within_the_terminal_size);
    RUN(test_color_requires_a_terminal_and_respects_no_color);
    RUN(test_sentences_wrap_to_the_terminal_width);
    RUN(test_text_width_counts_terminal_columns);
    RUN(test_cold_phase_is_labeled_only_if_warm_is_not_slower);
    RUN(test_redundant_and_negligible_rows_are_omitted);
    RUN(test_causes_are_grouped_by_function);
    RUN(test_timeout_can_be_the_largest_regression);
    RUN(test_hunt_output_ends_with_the_cause_and_the_finding);
    RUN(test_markdown_starts_with_the_summary_and_respects_the_size_limit);
    RUN(test_markdown_omits_an_unknown_compiler);
    RUN(test_progress_in_a_log_is_rate_limited);
    results_free(&results);
}
