/* Removes local directory names from text, because a page is read on other machines. */
#ifndef REDACTION_H
#define REDACTION_H

/* Returns `text` with each absolute path shortened to "…/NAME", and with the paths of findings made
 * relative to `results_directory`. Commands in backticks and paths under /sys and /proc are not
 * changed, because the reader must type them exactly. */
const char *redact_paths(const char *text, const char *results_directory);

#endif
