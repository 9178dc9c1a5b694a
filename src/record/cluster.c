/* The hosts may send each other no packets, so a message is passed from one of them to each other
 * and back, through this machine. Both ends stamp it, which bounds their clocks by the delay of ssh
 * and needs no port. */
#include "record/cluster.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>

#include "record/peer.h"

enum {
    SILENCE_SECONDS = 300, /* of a host that should be connecting or saving */
    LEAST_EXCHANGE_MS = 250,
    MOST_EXCHANGE_MS = 2000,
    EXCHANGE_PATIENCE_MS = 2000,
    KEY_BITS = 52, /* which any reader of JSON keeps exact */
    LEGS = 4,      /* keys for one exchange */
};

enum phase {
    PHASE_PREPARING,
    PHASE_STARTING,
    PHASE_RECORDING,
    PHASE_CLOSING, /* with a last exchange, so that the bounds hold to the end */
    PHASE_FETCHING,
};

struct cluster {
    struct session *session;
    struct peer *peers;
    size_t count;
    int64_t *open_keys; /* by peer: the first of its exchange; or 0 */
    struct peer *hub;
    struct pollfd *waits;
    enum phase phase;
    int64_t phase_begin_ns;
    int64_t next_exchange_ns;
    int64_t next_key;
};

static bool is_recording(const struct peer *peer)
{
    return peer->stage == PEER_STARTED || peer->stage == PEER_ENDED;
}

static void ask_for_stamp(struct peer *peer, int64_t received, int64_t sent)
{
    if (is_recording(peer)) {
        struct message message = weft_message_begin("stamp");
        weft_message_add_number(&message, "received", received);
        weft_message_add_number(&message, "sent", sent);
        weft_peer_send(peer, message);
    }
}

/* The hub sends a key, the other host the next, and the hub answers with the third. */
static void on_stamp(void *context, int64_t key)
{
    struct cluster *cluster = context;
    for (size_t i = 0; i < cluster->count && cluster->phase < PHASE_FETCHING; i++) {
        const int64_t leg = cluster->open_keys[i] ? key - cluster->open_keys[i] : -1;
        if (leg == 0) {
            ask_for_stamp(&cluster->peers[i], key, key + 1);
        } else if (leg == 1) {
            ask_for_stamp(cluster->hub, key, 0);
        } else if (leg == 2) {
            cluster->open_keys[i] = 0;
        }
    }
}

/* Returns whether one is still under way. */
static bool exchange(struct cluster *cluster, bool begins_more)
{
    for (size_t i = 0; i < cluster->count && !(cluster->hub && is_recording(cluster->hub)); i++) {
        cluster->hub = &cluster->peers[i];
        memset(cluster->open_keys, 0, cluster->count * sizeof *cluster->open_keys);
    }
    bool is_open = false;
    for (size_t i = 0; i < cluster->count; i++) {
        if (&cluster->peers[i] == cluster->hub || !is_recording(&cluster->peers[i])) {
            continue;
        }
        if (begins_more && cluster->open_keys[i] == 0) {
            cluster->open_keys[i] = cluster->next_key += LEGS;
            ask_for_stamp(cluster->hub, 0, cluster->open_keys[i]);
        }
        is_open |= cluster->open_keys[i] != 0;
    }
    return is_open;
}

static bool have_all_reached(const struct cluster *cluster, enum peer_stage stage)
{
    bool have_all = true;
    for (size_t i = 0; i < cluster->count; i++) {
        have_all &= cluster->peers[i].stage >= stage;
    }
    return have_all;
}

/* `request` may be NULL. */
static void enter(struct cluster *cluster, enum phase phase, const char *request)
{
    cluster->phase = phase;
    cluster->phase_begin_ns = weft_record_now_ns();
    for (size_t i = 0; request && i < cluster->count; i++) {
        struct peer *peer = &cluster->peers[i];
        peer->heard_ns = cluster->phase_begin_ns;
        if (peer->stage < PEER_SENDING) {
            weft_peer_send(peer, weft_message_begin(request));
        }
    }
}

static void go_on_recording(struct cluster *cluster, unsigned stop_count)
{
    const int64_t now_ns = weft_record_now_ns();
    const int64_t elapsed_ns = now_ns - cluster->phase_begin_ns;
    const int64_t duration_ns = cluster->session->options.duration_ns;
    if (stop_count > 0 || (duration_ns > 0 && elapsed_ns >= duration_ns) ||
        have_all_reached(cluster, PEER_ENDED)) {
        (void)exchange(cluster, true);
        enter(cluster, PHASE_CLOSING, NULL);
    } else if (now_ns >= cluster->next_exchange_ns) {
        const int64_t pause_ns = MAXIMUM(elapsed_ns / 32, LEAST_EXCHANGE_MS * NS_PER_MS);
        cluster->next_exchange_ns = now_ns + MINIMUM(pause_ns, MOST_EXCHANGE_MS * NS_PER_MS);
        (void)exchange(cluster, true);
    }
}

static void steer(struct cluster *cluster, unsigned stop_count)
{
    if (cluster->phase == PHASE_PREPARING && have_all_reached(cluster, PEER_READY)) {
        enter(cluster, PHASE_STARTING, "start");
    } else if (cluster->phase == PHASE_STARTING && have_all_reached(cluster, PEER_STARTED)) {
        (void)exchange(cluster, true);
        enter(cluster, PHASE_RECORDING, "run");
    } else if (cluster->phase == PHASE_RECORDING) {
        go_on_recording(cluster, stop_count);
    }
    const int64_t now_ns = weft_record_now_ns();
    if (cluster->phase == PHASE_CLOSING &&
        (!exchange(cluster, false) ||
         now_ns - cluster->phase_begin_ns > EXCHANGE_PATIENCE_MS * NS_PER_MS)) {
        enter(cluster, PHASE_FETCHING, "stop");
    }
    for (size_t i = 0; i < cluster->count; i++) {
        struct peer *peer = &cluster->peers[i];
        const bool should_speak =
            cluster->phase == PHASE_FETCHING ||
            (cluster->phase <= PHASE_STARTING &&
             peer->stage < (cluster->phase == PHASE_STARTING ? PEER_STARTED : PEER_READY));
        if (stop_count > (cluster->phase >= PHASE_RECORDING ? 1 : 0)) {
            weft_peer_close(peer, "stopped before it was done");
        } else if (should_speak && now_ns - peer->heard_ns > 1000 * NS_PER_MS * SILENCE_SECONDS) {
            weft_peer_close(
                peer, weft_session_text(cluster->session, "no answer for %d s", SILENCE_SECONDS));
        }
    }
}

static unsigned tell_progress(const struct cluster *cluster)
{
    const enum weft_record_stage stage = cluster->phase < PHASE_RECORDING ? WEFT_RECORD_PREPARING
                                         : cluster->phase < PHASE_CLOSING ? WEFT_RECORD_RECORDING
                                                                          : WEFT_RECORD_SAVING;
    struct weft_record_figures sum = {.duration_ns =
                                          weft_record_now_ns() - cluster->phase_begin_ns};
    for (size_t i = 0; i < cluster->count; i++) {
        const struct peer *peer = &cluster->peers[i];
        sum.size_bytes +=
            stage == WEFT_RECORD_SAVING ? peer->fetched_bytes : peer->figures.size_bytes;
        sum.events += peer->figures.events;
        sum.lost_events += peer->figures.lost_events;
    }
    return weft_session_progress(cluster->session, stage, &sum);
}

static void listen_once(struct cluster *cluster)
{
    const struct weft_record_options *options = &cluster->session->options;
    for (size_t i = 0; i < cluster->count; i++) {
        cluster->waits[2 * i] = (struct pollfd){cluster->peers[i].remarks, POLLIN, 0};
        cluster->waits[2 * i + 1] = (struct pollfd){cluster->peers[i].answers, POLLIN, 0};
    }
    (void)poll(cluster->waits, 2 * cluster->count, TICK_MS);
    for (size_t i = 0; i < cluster->count; i++) {
        struct peer *peer = &cluster->peers[i];
        if (cluster->waits[2 * i].revents && peer->stage != PEER_DONE) {
            weft_peer_read_remarks(peer);
        }
        if (cluster->waits[2 * i + 1].revents && peer->stage != PEER_DONE) {
            weft_peer_read_answers(peer);
            /* At once, as the user may not want to wait for the others. */
            if (peer->stage == PEER_DONE && peer->failure && cluster->phase < PHASE_CLOSING &&
                options->warn && !have_all_reached(cluster, PEER_DONE)) {
                options->warn(
                    options->context, peer->name,
                    weft_session_text(cluster->session, "going on without it: %s", peer->failure));
            }
        }
    }
}

static enum weft_status conclude(const struct cluster *cluster, struct weft_error **error)
{
    const struct weft_record_options *options = &cluster->session->options;
    struct buffer failures = {0};
    for (size_t i = 0; i < cluster->count; i++) {
        const struct peer *peer = &cluster->peers[i];
        if (peer->figures.events > 0 && options->report) {
            options->report(options->context, peer->name, &peer->figures);
        }
        if (peer->failure) {
            weft_buffer_printf(&failures, "%s%s: %s", failures.length ? "; and " : "", peer->name,
                               peer->failure);
        }
    }
    const enum weft_status status =
        failures.failed || cluster->session->out_of_memory ? weft_fail_memory(error)
        : failures.length > 0 ? weft_fail(error, WEFT_ERROR_SYSTEM, "%s", failures.bytes)
                              : WEFT_OK;
    weft_buffer_release(&failures);
    return status;
}

enum weft_status weft_cluster_record(struct session *session, const struct store *store,
                                     struct weft_error **error)
{
    struct cluster cluster = {.session = session, .phase_begin_ns = weft_record_now_ns()};
    while (session->options.hosts[cluster.count]) {
        cluster.count++;
    }
    cluster.peers = weft_arena_array(&session->arena, cluster.count, sizeof *cluster.peers);
    cluster.open_keys = weft_arena_array(&session->arena, cluster.count, sizeof *cluster.open_keys);
    cluster.waits = weft_arena_array(&session->arena, 2 * cluster.count, sizeof *cluster.waits);
    if (!cluster.peers || !cluster.open_keys || !cluster.waits) {
        return weft_fail_memory(error);
    }
    /* So that the keys of two recordings do not match. */
    uint64_t seed = (uint64_t)cluster.phase_begin_ns * HASH_FACTOR;
    (void)!getrandom(&seed, sizeof seed, GRND_NONBLOCK);
    cluster.next_key = (int64_t)(seed >> (64 - KEY_BITS));
    for (size_t i = 0; i < cluster.count; i++) {
        weft_peer_connect(&cluster.peers[i], store, session->options.hosts[i]);
        cluster.peers[i].on_stamp = on_stamp;
        cluster.peers[i].context = &cluster;
    }
    while (!have_all_reached(&cluster, PEER_DONE)) {
        listen_once(&cluster);
        steer(&cluster, tell_progress(&cluster));
    }
    return conclude(&cluster, error);
}
