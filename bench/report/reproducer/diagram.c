/* Draws a small trace as an SVG diagram. */
#include "report/reproducer/diagram.h"

#include "workloads/formats/trace_listing.h"
#include "workloads/state_explanation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. */
constexpr int COLUMN_WIDTH = 104;
constexpr int ROW_HEIGHT = 64;
constexpr int TOP_MARGIN = 60;
constexpr int NODE_RADIUS = 16;
constexpr int LEGEND_HEIGHT = 44;
constexpr int MIN_DIAGRAM_WIDTH = 560;

static const char *const fill_colors[] = {[WG_OPEN] = "#ffffff",
                                          [WG_PENDING] = "#f6e3a1",
                                          [WG_READY] = "#bfe3f7",
                                          [WG_FAILED] = "#f4c7ad"};

struct position {
    double x, y;
};

struct diagram {
    FILE *file;
    const struct workload *workload;
    const struct expected_results *expected;
    struct position *positions; /* indexed by generation; x is 0 until a position is assigned */
    size_t *node_counts; /* indexed by column; the last column has the nodes that nothing defines */
};

static double get_column_center(size_t column_index) {
    return COLUMN_WIDTH * ((double)column_index + 0.5);
}

/* Does nothing if `generation_index` is NO_INDEX or already has a position. */
static void assign_position(struct diagram *diagram, uint32_t generation_index,
                            size_t column_index) {
    if (generation_index == NO_INDEX || diagram->positions[generation_index].x != 0)
        return;
    const size_t row_index = diagram->node_counts[column_index];
    diagram->node_counts[column_index]++;
    diagram->positions[generation_index] = (struct position){
        get_column_center(column_index), TOP_MARGIN + ROW_HEIGHT * (double)row_index};
}

static void assign_def_positions(struct diagram *diagram, bool selects_emits) {
    const struct workload *workload = diagram->workload;
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        const bool is_emit = workload->operations[group->operation_index].kind == OPERATION_EMIT;
        if (is_emit != selects_emits)
            continue;
        for (uint32_t i = group->first_key; i < get_deps_begin(group); i++)
            assign_position(diagram, diagram->expected->generation_of_key[i],
                            group->operation_index);
    }
}

/* A generation goes in the column of the operation that emits it, or else of the operation that
 * fails or forgets it, or else in the last column. */
static void assign_positions(struct diagram *diagram) {
    assign_def_positions(diagram, true);
    assign_def_positions(diagram, false);
    for (uint32_t i = 0; i < diagram->expected->generation_count; i++)
        assign_position(diagram, i, diagram->workload->operation_count);
}

static size_t count_rows(const struct diagram *diagram) {
    size_t row_count = 1;
    for (size_t i = 0; i <= diagram->workload->operation_count; i++)
        if (diagram->node_counts[i] > row_count)
            row_count = diagram->node_counts[i];
    return row_count;
}

/* The arrow is a quadratic Bézier curve, so that it avoids the nodes between `source` and `target`
 * and does not overlap an arrow in the opposite direction. */
static void draw_arrow(FILE *file, struct position source, struct position target) {
    const double dx = target.x - source.x, dy = target.y - source.y, length = hypot(dx, dy);
    if (length == 0) {
        fprintf(file, "<path d=\"M%.0f %.0f c30 -22 30 22 0 12\"/>\n", source.x + NODE_RADIUS - 1,
                source.y - 6);
        return;
    }
    const bool crosses_nodes = length > COLUMN_WIDTH + 1 || (dx == 0 && length > ROW_HEIGHT + 1);
    const double control_offset = crosses_nodes ? 56 : 14;
    const struct position control_point = {source.x + dx / 2 - dy / length * control_offset,
                                           source.y + dy / 2 + dx / length * control_offset};
    const double source_fraction =
        NODE_RADIUS / hypot(control_point.x - source.x, control_point.y - source.y);
    const double target_fraction =
        (NODE_RADIUS + 2) / hypot(control_point.x - target.x, control_point.y - target.y);
    fprintf(file, "<path d=\"M%.0f %.0f Q%.0f %.0f %.0f %.0f\"/>\n",
            source.x + (control_point.x - source.x) * source_fraction,
            source.y + (control_point.y - source.y) * source_fraction, control_point.x,
            control_point.y, target.x + (control_point.x - target.x) * target_fraction,
            target.y + (control_point.y - target.y) * target_fraction);
}

static void draw_arrows(const struct diagram *diagram) {
    const struct workload *workload = diagram->workload;
    const uint32_t *generation_of_key = diagram->expected->generation_of_key;
    fputs("<g fill=\"none\" stroke=\"#555\" marker-end=\"url(#head)\">\n", diagram->file);
    FOR_EACH_IN_ARRAY (group, workload->groups, workload->group_count) {
        for (uint32_t def_index = group->first_key; def_index < get_deps_begin(group);
             def_index++) {
            if (generation_of_key[def_index] == NO_INDEX)
                continue;
            for (uint32_t dep_index = get_deps_begin(group); dep_index < get_deps_end(group);
                 dep_index++)
                draw_arrow(diagram->file, diagram->positions[generation_of_key[def_index]],
                           diagram->positions[generation_of_key[dep_index]]);
        }
    }
    fputs("</g>\n", diagram->file);
}

static void draw_node(FILE *file, struct position center, int radius, wg_state state,
                      bool is_highlighted) {
    fprintf(file,
            "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"%d\" fill=\"%s\" stroke=\"%s\" "
            "stroke-width=\"%d\"%s/>\n",
            center.x, center.y, radius, fill_colors[state], is_highlighted ? "#d55e00" : "#555",
            is_highlighted ? 4 : 1,
            state == WG_OPEN && !is_highlighted ? " stroke-dasharray=\"3 2\"" : "");
}

static void draw_text(FILE *file, double x, double y, const char *anchor, const char *text) {
    fprintf(file, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\">%s</text>\n", x, y + 4, anchor,
            text);
}

/* Each node has the color of its final state. Only a name's last generation is highlighted. */
static void draw_nodes(const struct diagram *diagram, const char *highlighted_names) {
    const struct expected_results *expected = diagram->expected;
    for (uint32_t i = 0; i < expected->generation_count; i++) {
        const uint32_t name_index = expected->generations[i].name_index;
        const char *label = format_short_name(name_index);
        const struct position center = diagram->positions[i];
        const bool is_highlighted = expected->generation_of_name[name_index] == i &&
                                    strstr(highlighted_names, arena_format(" %s ", label));
        draw_node(diagram->file, center, NODE_RADIUS,
                  get_expected_state(diagram->workload, expected, i, NO_INDEX - 1), is_highlighted);
        draw_text(diagram->file, center.x, center.y, "middle", label);
    }
}

static void draw_column_headings(const struct diagram *diagram, size_t column_count) {
    const struct workload *workload = diagram->workload;
    for (size_t i = 0; i < column_count; i++) {
        const char *heading = "never emitted";
        if (i < workload->operation_count)
            heading = arena_format("%zu: %s", i, operation_names[workload->operations[i].kind]);
        draw_text(diagram->file, get_column_center(i), 14, "middle", heading);
    }
}

static void draw_legend_entry(FILE *file, size_t entry_index, double y, wg_state state,
                              bool is_highlighted) {
    const double x = 20 + 90 * (double)entry_index;
    draw_node(file, (struct position){x, y}, 7, state, is_highlighted);
    draw_text(file, x + 13, y, "start",
              is_highlighted ? "the engine is wrong" : state_names[state]);
}

static void draw_legend(FILE *file, double y, bool has_highlights) {
    for (size_t i = 0; i < COUNT_OF(fill_colors); i++)
        draw_legend_entry(file, i, y, (wg_state)i, false);
    if (has_highlights)
        draw_legend_entry(file, COUNT_OF(fill_colors), y, WG_OPEN, true);
}

void draw_trace(FILE *file, const struct workload *workload,
                const struct expected_results *expected, const char *highlighted_names) {
    struct diagram diagram = {
        file, workload, expected,
        .positions = allocate_array(expected->generation_count, sizeof *diagram.positions),
        .node_counts = allocate_array(workload->operation_count + 1, sizeof *diagram.node_counts)};
    assign_positions(&diagram);
    size_t column_count = workload->operation_count;
    if (diagram.node_counts[workload->operation_count] > 0)
        column_count++;
    const double width = fmax(MIN_DIAGRAM_WIDTH, COLUMN_WIDTH * (double)column_count);
    const double height =
        TOP_MARGIN + ROW_HEIGHT * ((double)count_rows(&diagram) - 0.5) + LEGEND_HEIGHT;
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"trace\" width=\"%.0f\" "
            "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
            "font-family=\"sans-serif\" font-size=\"13\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<marker id=\"head\" markerWidth=\"9\" markerHeight=\"8\" refX=\"8\" refY=\"4\" "
            "orient=\"auto\"><path d=\"M0 0L9 4L0 8z\" fill=\"#555\"/></marker>\n",
            width, height, width, height);
    draw_column_headings(&diagram, column_count);
    draw_arrows(&diagram);
    draw_nodes(&diagram, highlighted_names);
    draw_legend(file, height - 16, *highlighted_names != '\0');
    fputs("</svg>\n", file);
    free(diagram.positions);
    free(diagram.node_counts);
}
