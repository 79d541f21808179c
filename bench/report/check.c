/* Builds the document for a correctness check. */
#include "report/report.h"

void describe_check(struct document *document, const struct results *results) {
    const struct metadata *metadata = &results->metadata;
    document->title = arena_format("Check of %s, from %s", metadata->engine, metadata->source);
    append_format(&document->details, "\nIt was built %s.", metadata->check.build_summary);
    if (results->findings.count > 0) {
        append_format(&document->verdict, "The graph breaks the contract.");
        append_format(&document->details, "\nBefore the failure, it had passed %s.",
                      metadata->check.checked_summary);
        if (*metadata->command)
            append_format(&document->details, "\nTo repeat it: `%s`", metadata->command);
    } else {
        append_format(&document->verdict, "No failure found: %s passed.",
                      metadata->check.checked_summary);
    }
    if (*metadata->check.too_slow_summary)
        append_format(&document->details, "\nLeft out as too slow for the time there was: %s.",
                      metadata->check.too_slow_summary);
    if (*metadata->check.unsupported_summary)
        append_format(&document->details,
                      "\nLeft out, because the engine declares that it cannot do them: %s.",
                      metadata->check.unsupported_summary);
}
