/* All that is known of one trace.dat: a found trace's `format_state`. */
#ifndef WEFT_FORMAT_FTRACE_DAT_H
#define WEFT_FORMAT_FTRACE_DAT_H

#include "base/map.h"
#include "format/ftrace/addresses.h"
#include "format/ftrace/clock.h"
#include "format/tracepoint/tracepoint.h"
#include "trace/set.h"

#define DAT_MAGIC "\x17\x08\x44tracing"

enum {
    DAT_MAGIC_BYTES = sizeof DAT_MAGIC - 1,
};

/* Of version 7. Most are also the ids of the options that point to them. */
enum section_id {
    SECTION_OPTIONS = 0,
    SECTION_BUFFER = 3,
    SECTION_STRINGS = 15,
    SECTION_HEADERS,
    SECTION_FTRACE_FORMATS,
    SECTION_EVENT_FORMATS,
    SECTION_KALLSYMS,
    SECTION_PRINTK_FORMATS,
    SECTION_CMDLINES,
    SECTION_IDS
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZSTD,
    COMPRESSION_ZLIB,
};

/* The first is the top one, whose name is empty. */
struct instance {
    const char *name;
    bool is_described; /* the places of its CPUs' data are known */
};

/* From per_cpu/cpuN/stats. */
struct cpu_stats {
    uint64_t events;
    uint64_t overrun; /* overwritten, which a later page tells */
    uint64_t dropped; /* never written, which no page tells */
};

/* The pages of one CPU in one instance. */
struct cpu_data {
    uint32_t instance;
    uint32_t cpu;
    uint32_t page_bytes;
    bool is_compressed;
    uint64_t offset_bytes; /* of the first page or chunk */
    uint64_t end_bytes;    /* may be past the end of the file */

    /* A packet is a range of the bytes that the blocks from its offset on unpack to. */
    VECTOR(struct packet) packets;
    VECTOR(uint32_t) lead_bytes; /* for each, where that range starts */
    VECTOR(struct stream_loss) losses;
    struct weft_error *damage;
    bool *has_records; /* by id, if it was asked for */
    const uint8_t *head;
    uint32_t head_bytes;
    struct arena arena;
};

/* What the walk needs to know of an event id, in a few bytes. */
struct record_entry {
    uint32_t class_index; /* in the trace */
    /* The size from which a short record needs only the copy, by whether it is wanted. */
    uint8_t plain_bytes[2];
    uint8_t copied_bytes; /* from after the id */
};

struct dat {
    struct found_trace *found;
    struct input_file *file;
    struct file_cache *files;
    bool salvages;
    int version;
    struct tracepoint_abi abi;
    enum compression compression;
    uint32_t page_bytes; /* unless a buffer states its own */
    uint32_t page_header_bytes;
    uint32_t cpu_count;
    uint64_t places[SECTION_IDS]; /* of sections, or of their like in version 6; or 0 */
    uint32_t system_count;
    uint32_t format_count;
    struct dat_clock clock;
    bool has_clock_option;

    VECTOR(struct instance) instances;
    uint32_t stats_instance; /* that the options are about, so far */
    struct map stats;
    VECTOR(struct cpu_data) cpus;
    VECTOR(struct task_name) task_names;

    VECTOR(const struct record_format *) formats; /* by id; NULL where there is none */
    struct record_entry *entries;                 /* as many */
    struct address_table strings;                 /* printk formats, and other constants */
    pthread_mutex_t lock;                         /* for loading `symbols` */
    _Atomic bool has_symbols;
    struct address_table symbols;
};

static inline const struct cpu_stats *weft_dat_stats(const struct dat *dat, uint32_t instance,
                                                     uint32_t cpu)
{
    return weft_map_get(&dat->stats, (uint64_t)instance << 32 | cpu);
}

/* Reads all but the events and the kernel's symbols. */
enum weft_status weft_dat_read_container(struct dat *dat, struct weft_error **error);

/* Loads `symbols` once. Any thread may call it. */
enum weft_status weft_dat_need_symbols(struct dat *dat, struct weft_error **error);

/* Finds the CPUs of the buffer that lies after `offset_bytes`, when the option that described it is
 * lost. Finding none is no failure. */
enum weft_status weft_dat_recover_buffer(struct dat *dat, uint64_t offset_bytes,
                                         struct weft_error **error);

/* Lists each CPU's packets and losses. With `notes_ids`, it sets their `has_records`. */
enum weft_status weft_dat_index(struct dat *dat, const struct weft_traces *set, bool notes_ids,
                                struct weft_error **error);

#endif
