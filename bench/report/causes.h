/* Reports the functions, lines and operations to which a change in cost was attributed. */
#ifndef REPORT_CAUSES_H
#define REPORT_CAUSES_H

#include "report/render/document.h"

/* Sets `document->cause` if it is empty, and adds a section for each distinct cause. */
void describe_causes(struct document *document, const struct results *results);

#endif
