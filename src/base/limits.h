/* The limits on traces and filters, each well above real use. docs/limits.md lists them for users,
 * with those that single modules keep. */
#ifndef WEFT_BASE_LIMITS_H
#define WEFT_BASE_LIMITS_H

enum {
    LIMIT_METADATA_BYTES = 64 << 20,
    LIMIT_METADATA_ITEMS = 1 << 20, /* declarations, attributes and labels */
    LIMIT_TYPE_DEPTH = 100,
    LIMIT_TYPE_COUNT = 1 << 20, /* in one trace, once every alias is expanded */
    LIMIT_SLOTS = 1024,         /* lengths and selectors that one event depends on */
    LIMIT_EVENT_BYTES = 128 << 20,
    LIMIT_EMPTY_ELEMENTS = 1 << 20, /* array elements of one event that take no bits */
    LIMIT_EVENT_STEPS = 1 << 22,    /* of plans, to find the end of one event */
    LIMIT_TRACEPOINT_FIELDS = 512,
    LIMIT_TRACEPOINT_FORMAT_BYTES = 1 << 20,
    LIMIT_PERF_EVENTS = 1 << 14,
    LIMIT_PERF_IDS = 1 << 22,              /* one for each event on each CPU or thread */
    LIMIT_PERF_DISORDER_BYTES = 512 << 20, /* of one CPU's records that overlap in time */
    LIMIT_PERF_DAMAGE = 1024,              /* places that salvage skips */
    LIMIT_FTRACE_PAGE_BYTES = 1 << 20,
    LIMIT_FTRACE_CHUNK_BYTES = 16 << 20,
    LIMIT_FTRACE_INSTANCES = 1024,
    LIMIT_FTRACE_MESSAGE_BYTES = 16 << 10, /* of trace_printk(); the rest is cut */
    LIMIT_FTRACE_TEXT_EVENT_BYTES = (64 << 10) - 1,
    LIMIT_FTRACE_TEXT_KINDS = 1 << 14, /* an event counts once for each list of keys */
    LIMIT_FTRACE_TEXT_RUNS = 1 << 22,
    LIMIT_FTRACE_TEXT_DISORDER_BYTES = 256 << 20,
    LIMIT_FTRACE_TEXT_DAMAGE = 1024,
    LIMIT_STACK_FRAMES = 2048,         /* those nearer the root are left out */
    LIMIT_NESTED_SPANS = 256,          /* that serve as a stack: the outermost, and the leaf */
    LIMIT_SYMBOL_LIST_BYTES = 1 << 30, /* of kallsyms, or of a JIT's map */
    LIMIT_RECORD_HOSTS = 1024,
    LIMIT_RECORD_SDT_SITES = 512,
    LIMIT_RECORD_STATE_BYTES = 32 << 20,
    LIMIT_FOLDER_DEPTH = 64,
    LIMIT_STREAM_FILES = 1 << 18,
    LIMIT_ARCHIVE_MEMBERS = 1 << 20,
    LIMIT_UNPACKED_BYTES = 256 << 20, /* of one archive, beyond what the ratio allows */
    LIMIT_UNPACKED_RATIO = 200,
    LIMIT_HOSTS = 1 << 14, /* held by counting trace folders, before any metadata is read */
    LIMIT_CPUS = 1 << 16,
    LIMIT_THREADS = 1024,
    LIMIT_EXPORT_COLUMNS = 4096, /* of one Parquet table */
    LIMIT_EXPORT_NAME_BYTES = 1024,
    LIMIT_EXPORT_ROW_BYTES = 64 << 20, /* at about ten for each value */
    LIMIT_FILTER_DEPTH = 200,
    LIMIT_FILTER_TERMS = 10000,  /* names and values */
    LIMIT_CACHE_BYTES = 1 << 30, /* of indexes; the least recently used go first */
};

#endif
