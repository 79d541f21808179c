/* Declares a tracer that logs every file that a process tree opens or executes. */
#ifndef FILE_TRACE_H
#define FILE_TRACE_H

/* Forks, and returns only in the child. The parent writes to `log_path` the canonical path of each
 * file that the child or a descendant opens or executes, one per line, and then exits with the
 * child's status. If the system does not allow tracing, `log_path` is not created. */
void start_file_trace(const char *log_path);

#endif
