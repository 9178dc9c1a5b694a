/* weft/sync.h: one clock for many hosts, from the messages that they exchanged.
 *
 * A result is read-only, and any number of threads may use it at once. Lists of strings end with a
 * NULL, and may themselves be NULL.
 */
#ifndef WEFT_SYNC_H
#define WEFT_SYNC_H

#include <weft/traces.h>

struct weft_sync;

/* Hosts are indexes into the result's own hosts. A CPU is -1 where it is not known. */
struct weft_message {
    int64_t send_ns;
    int64_t receive_ns;
    uint32_t sender;
    uint32_t receiver;
    int32_t send_cpu;
    int32_t receive_cpu;
};

/* An analysis of a pair of hosts, added by the caller or by a plugin. */
struct weft_sync_module {
    size_t size;
    const char *name;
    const char *summary;
    /* `messages` are all those between two hosts, each time on its own host's clock. Sets two
     * points of a line, with `local_ns` on the host of the lower index and `synced_ns` on the
     * other, or leaves them zero if it finds none. */
    enum weft_status (*estimate)(void *context, const struct weft_message *messages, size_t count,
                                 struct weft_clock_point line[2], struct weft_error **error);
    void *context;
};

struct weft_sync_block {
    void *bytes;
    size_t length;
};

/* Processes that share one synchronisation. Each calls weft_sync_run with the same inputs and
 * options, reads its share of the hosts, and gets the same result, except that it holds only its
 * share of the messages. A process that fails stops exchanging, so it must end the others. */
struct weft_sync_team {
    size_t size;
    uint32_t rank;
    uint32_t rank_count;
    /* Called by all at once. Sends `outgoing[r]` to each rank r, itself included, and sets
     * `incoming[r]` to what r sent, in memory from malloc that the library frees. */
    enum weft_status (*exchange)(void *context, const struct weft_sync_block *outgoing,
                                 struct weft_sync_block *incoming, struct weft_error **error);
    void *context;
};

enum weft_sync_flag {
    WEFT_SYNC_READ_ONLY = 1 << 0,     /* counts packets, and stops there */
    WEFT_SYNC_MATCH_ONLY = 1 << 1,    /* finds the messages, and changes no clock */
    WEFT_SYNC_LOOPBACK = 1 << 2,      /* also keeps the messages that a host sent to itself */
    WEFT_SYNC_STATISTICS = 1 << 3,    /* a team also sums its events, for the statistics */
    WEFT_SYNC_STEADY_CLOCKS = 1 << 4, /* declares that no rate strays: a tolerance of 0 */
};

#define WEFT_SYNC_GREATEST_DRIFT_PPM 900000 /* that either limit on rates may be */

struct weft_sync_options {
    size_t size;
    uint32_t flags;
    uint32_t max_drift_ppm;        /* the clocks' greatest difference in rate; 1000 */
    const char *analysis;          /* see weft_sync_describe_module */
    const char *reduction;         /* likewise */
    const char *const *references; /* hosts whose clocks their islands take */
    const char *const *evidence;   /* paths of packet captures and message lists */
    const char *const *sends;      /* "EVENT.FIELD[,FIELD...]", each joined by that key with... */
    const char *const *receives;   /* ...the entry of the same index here */
    const char *const *addresses;  /* "HOST=ADDRESS", where a capture does not show whose it is */
    const char *round_trips_path;  /* least round trips, for the analysis "eval" */
    const struct weft_sync_module *const *modules; /* ends with a NULL */
    const struct weft_sync_team *team;
    const struct weft_sync *clocks; /* for "eval": judges these, in place of the hosts' own */
    /* How far a clock's rate may stray from its map's; 50, or 5 between raw clocks. It is raised
     * where the messages demand it. */
    double rate_tolerance_ppm;
    const struct weft_window *window; /* only the traces' events in it are read; NULL is all */
};

/* Whether `path` is for `evidence` rather than for weft_traces_open: a capture, a list, or a folder
 * with captures and no trace. */
WEFT_API bool weft_sync_is_evidence(const char *path);

/* `traces` may be NULL, and need not outlive the result. Times are taken as its events give them,
 * so a set whose clocks are already mapped suits only WEFT_SYNC_MATCH_ONLY and "eval". */
WEFT_API enum weft_status weft_sync_run(const struct weft_traces *traces,
                                        const struct weft_sync_options *options,
                                        struct weft_sync **sync, struct weft_error **error);

/* Reads a clock file. The result has hosts and links, but no messages. */
WEFT_API enum weft_status weft_sync_load(const char *path, struct weft_sync **sync,
                                         struct weft_error **error);

WEFT_API void weft_sync_destroy(struct weft_sync *sync);

/* Maps the clock of each host of `traces`, known by its identity, and gives the traces of one clock
 * one offset. Fails if the result lacks a host, is ambiguous, or is of another recording. */
WEFT_API enum weft_status weft_sync_apply(const struct weft_sync *sync, struct weft_traces *traces,
                                          struct weft_error **error);

/* Loads a clock file and applies it to a set whose clocks are not yet mapped. The file's warnings
 * become the set's. In `*sync`, which the caller destroys, hosts have the names that they have in
 * the set. `sync` may be NULL. */
WEFT_API enum weft_status weft_sync_apply_file(const char *path, struct weft_traces *traces,
                                               struct weft_sync **sync, struct weft_error **error);

/* Hosts are in the order of their names: those of the traces, and those only in the evidence. */
WEFT_API size_t weft_sync_host_count(const struct weft_sync *sync);
WEFT_API const char *weft_sync_host_name(const struct weft_sync *sync, size_t host);
WEFT_API bool weft_sync_find_host(const struct weft_sync *sync, const char *name, size_t *host);

/* Times compare only within an island. Islands are numbered from 0. */
WEFT_API size_t weft_sync_island_count(const struct weft_sync *sync);
WEFT_API size_t weft_sync_host_island(const struct weft_sync *sync, size_t host);
WEFT_API bool weft_sync_host_is_reference(const struct weft_sync *sync, size_t host);

/* From the first point of a host's map to just past the last, on the host's own clock. */
WEFT_API struct weft_window weft_sync_host_span(const struct weft_sync *sync, size_t host);

/* What the island's reference read, at least and at most, when `host` was at `synced_ns` on the
 * common clock. A side with no bound is WEFT_TIME_UNKNOWN. */
WEFT_API void weft_sync_host_bounds(const struct weft_sync *sync, size_t host, int64_t synced_ns,
                                    int64_t *min_ns, int64_t *max_ns);

/* A link is two hosts with messages between them; `*first` is the lower index. */
WEFT_API size_t weft_sync_link_count(const struct weft_sync *sync);
WEFT_API void weft_sync_link_hosts(const struct weft_sync *sync, size_t link, size_t *first,
                                   size_t *second);

typedef enum weft_status weft_message_visitor(void *context, const struct weft_message *message,
                                              struct weft_error **error);

/* Each message but the outliers, pair by pair, until `visit` fails. Times are on the common clock:
 * after weft_sync_apply they are exactly those of the send and receive events. */
WEFT_API enum weft_status weft_sync_visit_messages(const struct weft_sync *sync,
                                                   weft_message_visitor *visit, void *context,
                                                   struct weft_error **error);

/* Sentences on what was assumed, left out or not joined, and on what to record instead. */
WEFT_API size_t weft_sync_warning_count(const struct weft_sync *sync);
WEFT_API const char *weft_sync_warning(const struct weft_sync *sync, size_t index);

enum weft_sync_form {
    WEFT_SYNC_FORM_JSON = 0,       /* the clock file */
    WEFT_SYNC_FORM_SUMMARY = 1,    /* for people: the hosts, and what limits the accuracy */
    WEFT_SYNC_FORM_TEXT = 2,       /* the summary, then links, outliers and evaluations */
    WEFT_SYNC_FORM_CSV = 3,        /* a row for each point of each host */
    WEFT_SYNC_FORM_STATISTICS = 4, /* what each stage did */
};

/* The caller frees `*text`. Only the JSON holds the warnings. */
WEFT_API enum weft_status weft_sync_render(const struct weft_sync *sync, enum weft_sync_form form,
                                           char **text, struct weft_error **error);

/* The rows of WEFT_SYNC_FORM_CSV, and the warnings. */
struct weft_table;
WEFT_API enum weft_status weft_sync_tabulate(const struct weft_sync *sync,
                                             struct weft_table **table, struct weft_error **error);

/* A picture of a link, as one <svg> element. The caller frees `*svg`. */
WEFT_API enum weft_status weft_sync_draw_link(const struct weft_sync *sync, size_t link, char **svg,
                                              struct weft_error **error);

/* Writes each link's SVG, and graphs.gnu with its data, into a folder that it makes if need be. */
WEFT_API enum weft_status weft_sync_write_graphs(const struct weft_sync *sync, const char *folder,
                                                 struct weft_error **error);

enum weft_sync_stage {
    WEFT_SYNC_STAGE_EVIDENCE = 0,
    WEFT_SYNC_STAGE_MATCHING = 1,
    WEFT_SYNC_STAGE_ANALYSIS = 2,
    WEFT_SYNC_STAGE_REDUCTION = 3,
};

/* False past a stage's last module. The first analysis and reduction are the defaults. */
WEFT_API bool weft_sync_describe_module(enum weft_sync_stage stage, size_t index, const char **name,
                                        const char **summary);

#endif
