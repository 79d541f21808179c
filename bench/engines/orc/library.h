/* The part of ORC's C API that the engine calls, in a libLLVM that is loaded at run time. That API
 * is stable, so its types are declared here and no LLVM header is needed. Unless a comment says
 * otherwise, a function takes ownership of one reference to each orc_name argument. */
#ifndef ORC_LIBRARY_H
#define ORC_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

struct orc_jit;
struct orc_session;
struct orc_dylib;
struct orc_name;
struct orc_definition;
struct orc_unit; /* a MaterializationResponsibility: symbols to emit or fail */
struct orc_error;

struct orc_flags {
    uint8_t generic_flags, target_flags;
};

struct orc_symbol_flags_pair {
    struct orc_name *name;
    struct orc_flags flags;
};

struct orc_resolved_symbol {
    struct orc_name *name;
    uint64_t address;
    struct orc_flags flags;
};

enum orc_dylib_lookup_flags : unsigned { ORC_EXPORTED_SYMBOLS };

struct orc_search_entry {
    struct orc_dylib *dylib;
    enum orc_dylib_lookup_flags lookup_flags;
};

enum orc_symbol_lookup_flags : unsigned { ORC_REQUIRED };

struct orc_lookup_entry {
    struct orc_name *name;
    enum orc_symbol_lookup_flags lookup_flags;
};

struct orc_names {
    struct orc_name **items;
    size_t count;
};

struct orc_dependences {
    struct orc_dylib *dylib;
    struct orc_names names;
};

struct orc_group {
    struct orc_names defs;
    struct orc_dependences *deps;
    size_t dylib_count;
};

enum orc_lookup_kind : unsigned { ORC_STATIC_LOOKUP };

struct orc_api {
    struct orc_error *(*create_jit)(struct orc_jit **jit, void *builder);
    struct orc_error *(*dispose_jit)(struct orc_jit *jit);
    struct orc_session *(*get_session)(struct orc_jit *jit);
    struct orc_dylib *(*create_dylib)(struct orc_session *session, const char *name);
    struct orc_name *(*intern_name)(struct orc_session *session, const char *text);
    void (*retain_name)(struct orc_name *name); /* adds a reference */
    void (*release_name)(struct orc_name *name);
    struct orc_definition *(*create_definition)(
        const char *unit_name, void *context, struct orc_symbol_flags_pair *symbols,
        size_t symbol_count, struct orc_name *initializer,
        void (*on_materialize)(void *context, struct orc_unit *unit),
        void (*on_discard)(void *context, struct orc_dylib *dylib, struct orc_name *name),
        void (*on_destroy)(void *context));
    struct orc_error *(*add_definition)(struct orc_dylib *dylib, struct orc_definition *definition);
    void (*look_up_symbols)(struct orc_session *session, enum orc_lookup_kind kind,
                            struct orc_search_entry *search_order, size_t dylib_count,
                            struct orc_lookup_entry *symbols, size_t symbol_count,
                            void (*on_complete)(struct orc_error *error,
                                                struct orc_resolved_symbol *symbols,
                                                size_t symbol_count, void *context),
                            void *context);
    struct orc_error *(*resolve_symbols)(struct orc_unit *unit, struct orc_resolved_symbol *symbols,
                                         size_t symbol_count);
    void (*fail_unit)(struct orc_unit *unit);
    void (*dispose_unit)(struct orc_unit *unit);
    void (*consume_error)(struct orc_error *error);
    char *(*get_error_message)(struct orc_error *error);

    /* Before LLVM 19 an emit takes no groups, and each symbol's dependences are added beforehand.
     * From 19 on `add_dependences` is null. */
    struct orc_error *(*emit_unit)(struct orc_unit *unit, struct orc_group *groups,
                                   size_t group_count);
    struct orc_error *(*emit_unit_without_groups)(struct orc_unit *unit);
    void (*add_dependences)(struct orc_unit *unit, struct orc_name *def,
                            struct orc_dependences *deps, size_t dylib_count);
};

/* Initialized before `main`. If loading fails, the program prints the cause and exits. */
extern struct orc_api orc;

/* Prints the message of `error` and exits, unless `error` is null. */
void exit_on_error(struct orc_error *error);

#endif
