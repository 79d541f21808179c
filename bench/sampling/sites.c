/* Attributes callgrind's costs to source lines, by propagating call stacks from callers to
 * callees. */
#include "sampling/sites.h"

#include "support/files.h"
#include "support/key_table.h"
#include "support/process.h"
#include "support/random.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

/* Recursion can create any number of call paths to one context. Paths beyond this limit are merged
 * into the last one. */
constexpr size_t MAX_CALL_PATHS = 64;

/* The values of wg_key.container that distinguish the two kinds of key in `list_indexes`. */
constexpr uint64_t ADDRESS_KEY_TAG = 0;
constexpr uint64_t CONTEXT_KEY_TAG = 1;

struct attribution {
    const struct strings *harness_files;
    const char *program_path;

    /* The list of an address holds its inlined frames, innermost first. The list of a context holds
     * the call paths that reach it, each with its inclusive cost. */
    struct sites *lists;
    struct key_table list_indexes;

    struct strings engine_patterns; /* fnmatch patterns for the engine's source files */
};

bool is_harness_code(const struct strings *harness_files, const char *file, const char *function) {
    for (size_t i = 0; i < harness_files->count; i++)
        if (has_suffix(file, harness_files->items[i]))
            return true;
    return has_prefix(function, "wgbench_");
}

/* If wgbench built the program, its sources are in its directory; otherwise they may be anywhere.
 * The path of an installed header lacks the prefix `description->headers`. */
static void add_engine_patterns(struct attribution *attribution,
                                const struct description *description) {
    const char *program_path = attribution->program_path;
    const char *directory =
        arena_format("%.*s", (int)(strrchr(program_path, '/') - program_path), program_path);
    struct strings *patterns = &attribution->engine_patterns;
    struct strings paths = split_paths(description->paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = strings_equal(paths.items[i], ".") ? "*" : paths.items[i];
        const char *root =
            add_glob_matches(directory, path, nullptr) ? escape_wildcards(directory) : "*";
        if (has_prefix(path, arena_format("%s/", description->headers)))
            strings_add(patterns, "*%s", path + strlen(description->headers));
        strings_add(patterns, "%s/%s", root, path);
        strings_add(patterns, "%s/%s/*", root, path);
    }
    strings_free(&paths);
}

/* Returns ';' followed by the first function name in `context`. Replaces template arguments and
 * parameter lists, which can be very long, with "…". */
static const char *format_stack_entry(const char *context) {
    static constexpr char keyword[] = "operator";
    struct text_stream stream;
    FILE *output = text_stream_open(&stream);
    fputc(';', output);
    size_t bracket_depth = 0;
    for (const char *token = context; *token && *token != '\'';) {
        size_t token_length = 1;
        if (has_prefix(token, keyword)) /* the < and > of an operator's name are not brackets */
            token_length = strlen(keyword) + strspn(token + strlen(keyword), "<>=-");
        if (bracket_depth > 0 && (*token == '>' || *token == ')'))
            bracket_depth--;
        if (bracket_depth == 0 && *token != ';')
            fwrite(token, 1, token_length, output);
        if (*token == '<' || *token == '(') {
            if (bracket_depth == 0 && token[1] != ')')
                fputs("…", output);
            bracket_depth++;
        }
        token += token_length;
    }
    return text_stream_close(&stream);
}

/* For an engine without `paths`, every file of the program outside /usr/ is a source file. */
static bool is_engine_source(const struct attribution *attribution, const char *object,
                             const char *file) {
    const struct strings *patterns = &attribution->engine_patterns;
    if (patterns->count == 0)
        return strings_equal(object, attribution->program_path) && !has_prefix(file, "/usr/");
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], file, 0) == 0)
            return true;
    return false;
}

static struct site create_frame(const struct attribution *attribution, const char *object,
                                const char *function, const char *file, size_t line_number) {
    const char *stack_entry = format_stack_entry(function);
    char *real_path = line_number ? realpath(file, nullptr) : nullptr;
    struct site frame = {.stack = stack_entry,
                         .function = stack_entry + 1,
                         .object = object,
                         .file = arena_format("%s", real_path ? real_path : file),
                         .line_number = line_number,
                         .owner = CODE_LIBRARY};
    free(real_path);
    if (is_harness_code(attribution->harness_files, frame.file, function))
        frame.owner = CODE_HARNESS;
    else if (line_number && is_engine_source(attribution, object, frame.file))
        frame.owner = CODE_ENGINE;
    return frame;
}

/* Writes each distinct address in the program to a file, and returns the file's path.
 * `list_indexes` must be empty, so that the index of each address equals its position in the file.
 */
static const char *write_addresses(struct attribution *attribution, const struct cost_record *costs,
                                   size_t cost_count) {
    struct key_table *list_indexes = &attribution->list_indexes;
    struct output_file output = output_open(get_scratch_directory(), "addresses");
    FOR_EACH_IN_ARRAY (cost, costs, cost_count) {
        const size_t new_index = list_indexes->count;
        if (strings_equal(cost->object, attribution->program_path) &&
            key_table_intern(list_indexes, (wg_key){ADDRESS_KEY_TAG, cost->address}) == new_index)
            fprintf(output.file, "%" PRIx64 "\n", cost->address);
    }
    output_close(&output);
    return arena_format("%s/addresses", get_scratch_directory());
}

/* callgrind attributes inlined code to the enclosing function, so this gets the inlined frames from
 * addr2line, which prints each address and then the lines "FUNCTION" and "FILE:LINE" per frame. */
static void load_inlined_frames(struct attribution *attribution, const char *addresses_path) {
    const char *program_path = attribution->program_path;
    struct process_result result = run_process(&(struct process_spec){
        .argv = ARGUMENTS("addr2line", "-afiC", "-e", program_path), .input_path = addresses_path});
    struct strings lines = {};
    strings_split(&lines, result.output, "\n");
    size_t address_count = 0;
    for (size_t i = 0; i + 1 < lines.count; i += 2) {
        if (has_prefix(lines.items[i], "0x") && i + 2 < lines.count) {
            address_count++;
            i++;
        }
        const char *function = lines.items[i];
        char *file = lines.items[i + 1];
        char *colon = strrchr(file, ':');
        if (!colon || address_count == 0 || has_prefix(file, "??"))
            continue;
        *colon = '\0';
        const size_t line_number = strtoul(colon + 1, nullptr, 10);
        LIST_ADD(attribution->lists[address_count - 1],
                 create_frame(attribution, program_path, function, file, line_number));
    }
    strings_free(&lines);
    process_result_free(&result);
}

/* Appends `frame` to the stack of `site`, and may move the attribution to `frame`. Engine code
 * always takes the attribution. Library code takes it from the harness, or from library code in the
 * same object if `frame` has a symbol name. A call into another object, such as malloc, does not.
 */
static void push_frame(struct site *site, const struct site *frame) {
    const char *stack = site->stack;
    if (frame->owner != CODE_HARNESS)
        stack = arena_format("%s%s", site->stack, frame->stack);
    if (site->owner == CODE_HARNESS || frame->owner == CODE_ENGINE ||
        (frame->owner == site->owner && strings_equal(frame->object, site->object) &&
         !has_prefix(frame->function, "0x")))
        *site = *frame;
    site->stack = stack;
}

static struct sites *get_call_paths(struct attribution *attribution, const char *context) {
    const wg_key key = {CONTEXT_KEY_TAG, hash_bytes(0, context, strlen(context))};
    return &attribution->lists[key_table_intern(&attribution->list_indexes, key)];
}

/* Merges `new_site` into an element at or after `first_index` that has the same line and stack.
 * Without a match, appends `new_site`, or merges it into the last element if `is_full`. */
static void add_site(struct sites *list, size_t first_index, struct site new_site, bool is_full) {
    for (size_t i = first_index; i < list->count; i++) {
        struct site *site = &list->items[i];
        if ((is_full && i + 1 == list->count) || (site->line_number == new_site.line_number &&
                                                  strings_equal(site->file, new_site.file) &&
                                                  strings_equal(site->stack, new_site.stack))) {
            site->instruction_count += new_site.instruction_count;
            return;
        }
    }
    LIST_ADD(*list, new_site);
}

/* Adds the cost of a call to the callee's call paths, and a self cost to `self_costs`, where the
 * current context starts at `first_index`. callgrind does not distinguish the `call_paths` of a
 * context, so the cost is divided in proportion to their inclusive costs. */
static void propagate_cost(struct attribution *attribution, const struct cost_record *cost,
                           const struct sites *call_paths, struct sites *self_costs,
                           size_t first_index) {
    struct sites *callee_paths =
        cost->callee_context ? get_call_paths(attribution, cost->callee_context) : nullptr;
    if (callee_paths == call_paths) /* direct recursion */
        return;
    struct sites frames = {};
    if (strings_equal(cost->object, attribution->program_path)) {
        const wg_key key = {ADDRESS_KEY_TAG, cost->address};
        frames = attribution->lists[key_table_intern(&attribution->list_indexes, key)];
    }
    struct site fallback_frame;
    if (frames.count == 0) {
        fallback_frame =
            create_frame(attribution, cost->object, cost->context, cost->file, cost->line_number);
        frames = (struct sites){&fallback_frame, 1, 1};
    }
    double total_count = 0;
    FOR_EACH (call_path, *call_paths)
        total_count += call_path->instruction_count;
    FOR_EACH (call_path, *call_paths) {
        struct site site = *call_path;
        for (size_t i = frames.count; i-- > 0;)
            push_frame(&site, &frames.items[i]);
        site.instruction_count =
            cost->instruction_count * call_path->instruction_count / total_count;
        if (callee_paths)
            add_site(callee_paths, 0, site, callee_paths->count == MAX_CALL_PATHS);
        else
            add_site(self_costs, first_index, site, false);
    }
}

/* Orders by the length of the context. A context contains its caller's, so callers come first. */
static int compare_contexts(const void *a, const void *b) {
    const char *context_a = ((const struct cost_record *)a)->context;
    const char *context_b = ((const struct cost_record *)b)->context;
    if (context_a == context_b)
        return 0;
    if (strlen(context_a) == strlen(context_b))
        return strcmp(context_a, context_b);
    return strlen(context_a) < strlen(context_b) ? -1 : 1;
}

struct sites attribute_costs(struct cost_record *costs, size_t cost_count,
                             const struct description *description,
                             const struct strings *harness_files, const char *program_path) {
    constexpr size_t max_lists_per_cost = 3; /* its address, its context and its callee's context */
    struct attribution attribution = {
        .harness_files = harness_files,
        .program_path = program_path,
        .lists = allocate_array(cost_count, max_lists_per_cost * sizeof *attribution.lists)};
    add_engine_patterns(&attribution, description);
    load_inlined_frames(&attribution, write_addresses(&attribution, costs, cost_count));
    qsort(costs, cost_count, sizeof *costs, compare_contexts);
    struct sites self_costs = {};
    size_t first_index = 0;
    for (size_t i = 0; i < cost_count; i++) {
        struct sites *call_paths = get_call_paths(&attribution, costs[i].context);
        if (call_paths->count == 0) /* the entry point of the replay or of a thread */
            LIST_ADD(*call_paths,
                     (struct site){.stack = "", .owner = CODE_HARNESS, .instruction_count = 1});
        if (i > 0 && compare_contexts(&costs[i - 1], &costs[i]) != 0)
            first_index = self_costs.count;
        propagate_cost(&attribution, &costs[i], call_paths, &self_costs, first_index);
    }
    for (size_t i = 0; i < attribution.list_indexes.count; i++)
        free(attribution.lists[i].items);
    free(attribution.lists);
    key_table_free(&attribution.list_indexes);
    strings_free(&attribution.engine_patterns);
    return self_costs;
}
