/* The inside of a synchronisation. The stages fill it in turn: evidence/, match/, pair/, reduce/.
 * store/ and solve/ serve them, and report/ shows the outcome. */
#ifndef WEFT_SYNC_SYNC_H
#define WEFT_SYNC_SYNC_H

#include "base/arena.h"
#include "base/intern.h"
#include "model/clock.h"
#include "sync/store/hull.h"
#include "sync/store/team.h"

#define NO_HOST UINT32_MAX

enum {
    CLOCK_FILE_VERSION = 2,
    USUAL_TOLERANCE_PPM = 50, /* NTP's everyday slews are a tenth of it */
    RAW_TOLERANCE_PPM = 5,    /* crystals that warm and cool */
    FASTEST_SLEW_PPM = 1000,  /* twice what Linux's adjtime gives */
    LATENCY_BUCKETS = 40,     /* bucket i holds latencies below 2^i ns; the last, all the rest */
};

enum host_counter {
    HOST_PACKETS, /* network events, frames, or events with a key */
    HOST_IP,
    HOST_TCP,
    HOST_UDP,
    HOST_ICMP,
    HOST_KEYED,
    HOST_COUNTERS
};

enum match_counter {
    MATCH_SENDS,
    MATCH_RECEIVES,
    MATCH_PAIRED,
    MATCH_AMBIGUOUS,
    MATCH_COUNTERS
};

enum matcher_kind {
    MATCHER_TCP,
    MATCHER_DATAGRAM,
    MATCHER_KEY,
    MATCHER_KINDS
};

struct clock_bounds {
    int64_t min_ns; /* either may be WEFT_TIME_UNKNOWN */
    int64_t max_ns;
};

struct sync_host {
    const char *name;
    int64_t tick_ns;
    bool has_identity; /* else it is known only by name */
    struct clock_identity identity;
    int64_t first_ns; /* of everything that it recorded; `first_ns > last_ns` if nothing */
    int64_t last_ns;
    uint64_t counters[HOST_COUNTERS];
    uint64_t message_count;
    uint64_t clock_message_count; /* with those of the hosts that read its clock */
    int64_t first_message_ns;
    int64_t last_message_ns;

    bool is_side_unknown;          /* its capture does not show which packets it sent */
    const struct sync_host *prior; /* the map to judge its messages under, while they are found */

    bool is_wanted_reference;
    uint32_t owner; /* the host whose clock it reads, if that is another; else NO_HOST */
    uint32_t island;
    double rate_tolerance_ppm; /* that its bounds allow for */
    uint32_t predecessor;      /* on the way to the reference, where the reduction uses a tree */
    VECTOR(struct weft_clock_point) points;
    VECTOR(struct clock_bounds) bounds; /* one for each point */
};

enum pair_result {
    PAIR_EXACT,
    PAIR_ACCURATE,
    PAIR_APPROXIMATE,
    PAIR_INCOMPLETE,
    PAIR_ABSENT,
    PAIR_FAIL,
    PAIR_RESULTS
};

/* One direction, on the clocks as they were recorded. */
struct latencies {
    uint64_t inversions;
    uint64_t too_fast;
    int64_t least_round_trip_ns; /* as the user gave it; else 0 */
    int64_t min_ns;
    int64_t max_ns;
    double mean_ns;
    double deviation_ns;
    uint64_t buckets[LATENCY_BUCKETS]; /* without the inversions */
};

/* It travels between ranks, so it holds no pointer. */
struct link {
    uint32_t hosts[2];
    uint64_t first; /* in the spool of the rank that owns it */
    uint64_t counts[DIRECTIONS];
    uint64_t hull_sizes[DIRECTIONS];
    int64_t first_ns[2]; /* on each host's clock */
    int64_t last_ns[2];
    double round_trip_ns; /* NAN if unknown */

    enum pair_result result;
    bool has_flattest;
    bool has_steepest;
    struct line flattest;
    struct line steepest;
    struct line chosen; /* where the result is accurate or approximate */
    double accuracy;    /* smaller is better */
};

/* As the user gave it, for messages from the first host to the second. */
struct round_trip {
    uint32_t hosts[2];
    int64_t least_ns;
};

struct link_evaluation {
    uint32_t hosts[2];
    struct latencies directions[DIRECTIONS];
};

/* How far apart two hosts stamped the same broadcasts: the second's time less the first's. */
struct broadcast_spread {
    uint32_t hosts[2];
    uint64_t count;
    int64_t min_ns;
    int64_t max_ns;
    double mean_ns;
};

enum clock_model {
    MODEL_NONE, /* nothing was corrected */
    MODEL_LINEAR,
    MODEL_STEPPED,
    MODEL_PIECEWISE,
    MODEL_CONTRADICTED, /* no model fits: a line, with no bounds */
    CLOCK_MODELS
};

struct island {
    uint32_t reference;
    enum clock_model model;
    double max_drift_ppm;
    double max_wander_ppm_per_s;
    uint32_t segments;
    double rate_tolerance_ppm; /* the greatest of its hosts' */
};

struct clock_step {
    uint32_t host;
    int64_t after_ns; /* on its own clock */
    int64_t before_ns;
    int64_t size_ns;
};

typedef VECTOR(struct clock_step) step_vector;

struct trace_count {
    const char *path;
    uint32_t host;
    uint64_t events;
    int64_t skew_ns; /* added to its times, to count them from its clock's one origin */
};

/* IPv4 as IPv6 maps it. */
struct address {
    uint8_t bytes[16];
};

struct address_owner {
    struct address address;
    uint32_t host;
    bool is_given; /* by the user */
};

typedef VECTOR(struct address_owner) owner_vector;

struct weft_sync {
    const char *analysis;
    const char *reduction;
    uint32_t flags;
    double max_drift_ppm;
    double rate_tolerance_ppm; /* as the user gave it; else 0 */
    struct weft_sync_team team_copy;
    const struct weft_sync_team *team; /* NULL for one process */

    VECTOR(struct sync_host) hosts;
    VECTOR(struct trace_count) traces;
    owner_vector owners;
    uint64_t match_counters[MATCHER_KINDS][MATCH_COUNTERS];
    struct spool messages;
    struct spool broadcasts; /* as messages from one receiver to another */
    VECTOR(struct link) links;
    VECTOR(struct round_trip) round_trips;      /* in the order of their hosts */
    VECTOR(struct link_evaluation) evaluations; /* one for each link, or none */
    VECTOR(struct broadcast_spread) spreads;

    VECTOR(struct island) islands;
    step_vector steps;
    message_vector outliers; /* in the order of weft_message_order */
    uint64_t message_count;
    uint64_t outlier_count; /* a clock file that was read gives only this */
    uint64_t inversions_before;
    uint64_t inversions_after;

    const char *path;       /* of the clock file that it was read from; or NULL */
    const char *clock_file; /* that file's text, while the hosts keep their names; or NULL */
    bool is_hand_written;   /* it has only maps, and so is of no one recording */
    VECTOR(const char *) warnings;
    int64_t real_ns;
    int64_t user_ns;
    int64_t system_ns;
    struct arena arena;
};

extern const char *const weft_pair_result_names[PAIR_RESULTS];
extern const char *const weft_clock_model_names[CLOCK_MODELS];

/* NULL when memory runs out. */
struct weft_sync *weft_sync_create(void);

enum weft_status weft_sync_warn(struct weft_sync *sync, struct weft_error **error,
                                const char *format, ...) PRINTF_LIKE(3);

/* Copies the name. Hosts must be put in order before any is looked up. */
enum weft_status weft_sync_add_host(struct weft_sync *sync, const char *name,
                                    struct weft_error **error);
void weft_sync_order_hosts(struct weft_sync *sync);

/* For a name that the user gave. */
enum weft_status weft_sync_require_host(const struct weft_sync *sync, const char *name,
                                        uint32_t *host, struct weft_error **error);

/* Sets `entries`, by the set's host, to the result's own. Refuses clocks of other traces. */
enum weft_status weft_sync_identify(const struct weft_sync *sync, const struct weft_traces *traces,
                                    const struct sync_host **entries, struct weft_error **error);

/* What puts a trace's times on the `local_ns` of its entry's points. */
int64_t weft_sync_skew_ns(const struct sync_host *entry, const struct weft_trace *trace);

/* Takes the identities of the hosts of `traces`, which may be NULL, marks the references that the
 * options name, and finds each host among the options' clocks. */
enum weft_status weft_sync_choose_hosts(struct weft_sync *sync, const struct weft_traces *traces,
                                        const struct weft_sync_options *options,
                                        struct weft_error **error);

/* Copies the texts. False when memory runs out. */
bool weft_host_set_identity(struct weft_sync *sync, struct sync_host *host,
                            struct clock_identity identity);

/* Once the links are known, gives the hosts that read one clock one owner. */
void weft_sync_share_clocks(struct weft_sync *sync, const struct weft_traces *traces);

/* `spool` is its messages or its broadcasts. */
enum weft_status weft_sync_add_message(struct weft_sync *sync, struct spool *spool,
                                       struct weft_message message, struct weft_error **error);

/* For structs that start with two hosts. */
int weft_host_pair_order(const void *first, const void *second);

/* Either host may come first. NULL if they exchanged no message. */
const struct link *weft_link_of(const struct weft_sync *sync, uint32_t host, uint32_t other);

/* By host, then time. */
int weft_step_order(const void *first, const void *second);
int weft_double_order(const void *first, const void *second);

static inline uint32_t weft_clock_owner(const struct weft_sync *sync, uint32_t host)
{
    return sync->hosts.items[host].owner != NO_HOST ? sync->hosts.items[host].owner : host;
}

/* How far the host's rate against the reference may stray, unless the messages demand more. */
double weft_rate_tolerance_ppm(const struct weft_sync *sync, uint32_t host, uint32_t reference);

/* The least and greatest that the bounds differ from the map, within a window of the common clock
 * that includes its end. Either may be WEFT_TIME_UNKNOWN. */
struct clock_bounds weft_sync_host_errors(const struct weft_sync *sync, size_t host,
                                          struct weft_window window);

static inline void weft_host_cover(struct sync_host *host, int64_t time_ns)
{
    host->first_ns = MINIMUM(host->first_ns, time_ns);
    host->last_ns = MAXIMUM(host->last_ns, time_ns);
}

/* `host` has none yet. False when memory runs out. */
bool weft_host_copy_points(struct sync_host *host, const struct sync_host *from);

/* At `share` of the way from the first of two to the second, rounded outward. */
struct clock_bounds weft_bounds_between(const struct clock_bounds ends[2], double share);

/* Ignores a point that is not after the last. False when memory runs out. */
bool weft_host_add_point(struct sync_host *host, struct weft_clock_point point,
                         struct clock_bounds bounds);

static inline int64_t weft_host_synced_ns(const struct sync_host *host, int64_t local_ns)
{
    return weft_clock_map_apply((struct clock_map){host->points.items, host->points.count},
                                local_ns);
}

/* From a message's send to its receive, on the common clock. */
static inline int64_t weft_synced_delay_ns(const struct weft_sync *sync,
                                           const struct weft_message *message)
{
    return weft_time_minus(
        weft_host_synced_ns(&sync->hosts.items[message->receiver], message->receive_ns),
        weft_host_synced_ns(&sync->hosts.items[message->sender], message->send_ns));
}

static inline int64_t weft_bucket_start_ns(size_t bucket)
{
    return (INT64_C(1) << bucket) / 2;
}

/* Any hash would do; it spreads the pairs over the ranks. */
static inline uint64_t weft_pair_key(uint32_t first, uint32_t second)
{
    return weft_hash_integer((uint64_t)first << 32 | second);
}

static inline uint64_t weft_message_pair_key(const void *message)
{
    return weft_hash_integer(weft_message_pair(message));
}

static inline uint64_t weft_link_count(const struct link *link)
{
    return link->counts[FORWARD] + link->counts[BACKWARD];
}

/* Whether this process has the link's messages. */
static inline bool weft_link_is_held(const struct weft_sync *sync, const struct link *link)
{
    return sync->messages.count > 0 &&
           weft_team_owns(sync->team, weft_pair_key(link->hosts[0], link->hosts[1]));
}

static inline void weft_link_read(const struct weft_sync *sync, const struct link *link,
                                  struct spool_reader *reader)
{
    weft_spool_read(&sync->messages, link->first, link->first + weft_link_count(link), reader);
}

#endif
