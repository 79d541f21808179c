/* Formats values, ratios and changes as text, for every kind of report. */
#ifndef CHANGES_H
#define CHANGES_H

#include "report/render/document.h"

/* Returns text such as "+3.1%", or "12.5×" from a factor of 2 upward. Returns "" for NaN. */
const char *format_ratio(double ratio, enum metric metric);

/* Like format_ratio, with a prefix of ">" or "<" if `ratio` is a bound. */
const char *format_change(struct estimate ratio, enum metric metric);

/* Returns ">" for a lower bound, "<" for an upper bound, and otherwise "". */
const char *get_bound_sign(struct estimate estimate);

/* Returns `ratio` as a plain number, such as "1.25" or ">140". */
const char *format_quotient(struct estimate ratio);

/* Returns text such as "-1.0% to +3.1%" or "0.312× to 0.774×", or "" unless low < high. */
const char *format_interval(struct estimate ratio, enum metric metric);

/* Returns text such as "1.60 s". Without `with_unit`, a time is in microseconds. */
const char *format_value(double value, enum metric metric, bool with_unit);

/* Returns the value of `row` with its unit, such as "1.60 s" or ">10.0 s". Returns "" if `row` is
 * null or has no value. */
const char *format_cost(const struct measurement *row);

/* Returns three digits and a decimal unit, such as "185 MB", or "" for NaN. */
const char *format_byte_count(double byte_count);

/* Returns a phrase such as "takes 12% longer" or "is at least 40 times as fast". */
const char *describe_ratio(struct estimate estimate, enum metric metric);

/* Like describe_ratio, followed by the confidence interval of `mean`. */
const char *describe_mean(const struct geometric_mean *mean, enum metric metric);

/* Returns the words that restrict a phrase to `phase`, such as " when cold", or "". */
const char *get_phase_suffix(enum phase phase);

/* Returns a label such as "warm time" or "instructions in simplify". Without `has_cold`, the label
 * for PHASE_WARM is "time". */
const char *format_measure(enum phase phase, enum metric metric, bool has_cold);

/* Joins the name of a status or verdict and its note, as in "crashed: Aborted". */
const char *format_failure(const char *name, const char *note);

/* Returns a clause such as "chain/1000 takes 12% longer when cold". */
const char *describe_change(const struct change_row *row);

#endif
