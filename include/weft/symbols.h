/* weft/symbols.h: functions and source lines for addresses, from ELF files. In a build without
 * libdw, opening fails with WEFT_ERROR_UNSUPPORTED. */
#ifndef WEFT_SYMBOLS_H
#define WEFT_SYMBOLS_H

#include <weft/traces.h>

/* One executable, of any architecture. One thread uses it at a time. */
struct weft_symbols;

WEFT_API enum weft_status weft_symbols_open(const char *path, struct weft_symbols **symbols,
                                            struct weft_error **error);

/* Lends "main at a.c:4" until the next call. An unknown function is left out, and an unknown line
 * is "<invalid>:0". NULL when memory runs out. */
WEFT_API const char *weft_symbols_describe(struct weft_symbols *symbols, uint64_t address);

WEFT_API void weft_symbols_close(struct weft_symbols *symbols);

/* Names the code that emitted each LTTng-UST event with the contexts `ip` and `vpid`, and the
 * functions of any event's stack, as weft/stacks.h does. It is for weft_print_options. */
struct weft_debug_info;

enum weft_debug_info_flag {
    WEFT_DEBUG_INFO_FULL_PATH = 1, /* of binaries and sources, in place of their base names */
};

/* The texts must outlive the debug info. */
struct weft_debug_info_options {
    size_t size;
    size_t flags;
    const char *folder;        /* of separate debug files; by default /usr/lib/debug */
    const char *target_prefix; /* in place of `symfs` of weft_traces_options */
};

WEFT_API enum weft_status weft_debug_info_create(const struct weft_debug_info_options *options,
                                                 struct weft_debug_info **info,
                                                 struct weft_error **error);

/* Reads which binaries each process had mapped, and when, and from then on serves `traces`. A NULL
 * `window` is all time; to follow a live session, give each set the window that is new. */
WEFT_API enum weft_status weft_debug_info_learn(struct weft_debug_info *info,
                                                const struct weft_traces *traces,
                                                const struct weft_window *window,
                                                struct weft_error **error);

/* A sentence for each reason, met so far, that code was left without a name. */
WEFT_API size_t weft_debug_info_warning_count(const struct weft_debug_info *info);
WEFT_API const char *weft_debug_info_warning(const struct weft_debug_info *info, size_t index);

WEFT_API void weft_debug_info_destroy(struct weft_debug_info *info);

#endif
