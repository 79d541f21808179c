/* The symbol and library names of a trace, which are stored in a separate names file. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include "waitgraph.h"

#include "support/base.h"

/* A symbol table. It is never freed, so that workloads can share it. */
struct symbols;

/* Returns NAME.names for NAME.trace. */
const char *get_names_path(const char *trace_path);

/* Returns null if the trace has no names file. The file is read on the first lookup. */
struct symbols *load_symbols(const char *trace_path);

/* Parses an id of the form CONTAINER:ELEMENT, such as "0:12". */
[[nodiscard]] bool parse_key(const char *text, wg_key *key);

/* Returns text such as "0:12", or "0:12 (printf in libc)" if the key has a name. `symbols` may be
 * null. */
const char *format_key(struct symbols *symbols, wg_key key);

/* Returns the mangled name of the key's symbol, or null if it has none. */
const char *get_symbol_name(struct symbols *symbols, wg_key key);

/* Returns whether `name` is the mangled or demangled name of the key's symbol. */
bool has_symbol_name(struct symbols *symbols, wg_key key, const char *name);

/* Returns a new table in which `new_keys[i]` has the names of `old_keys[i]`, or null if `symbols`
 * is null. */
struct symbols *rekey_symbols(struct symbols *symbols, const wg_key *old_keys,
                              const wg_key *new_keys, size_t key_count);

/* Creates the names file of `trace_path`, unless `symbols` is null. */
void write_symbols(struct symbols *symbols, const char *trace_path);

#endif
