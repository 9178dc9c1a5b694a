/* What follows every reduction: maps for the hosts without one, and the count of inversions. */
#include "sync/reduce/reduce.h"

static bool keep_own_time(struct sync_host *host)
{
    const int64_t first_ns = host->first_ns <= host->last_ns ? host->first_ns : 0;
    const int64_t ends_ns[2] = {first_ns, MAXIMUM(host->last_ns, first_ns + 1)};
    for (size_t i = 0; i < 2; i++) {
        if (!weft_host_add_point(host, (struct weft_clock_point){ends_ns[i], ends_ns[i]},
                                 (struct clock_bounds){ends_ns[i], ends_ns[i]})) {
            return false;
        }
    }
    return true;
}

/* Becomes unknown if it leaves what a clock file can hold. */
static void shift_time(int64_t *time_ns, int64_t shift_ns)
{
    if (*time_ns != WEFT_TIME_UNKNOWN &&
        (__builtin_add_overflow(*time_ns, shift_ns, time_ns) || *time_ns == INT64_MAX)) {
        *time_ns = WEFT_TIME_UNKNOWN;
    }
}

static enum weft_status shift_host(const struct sync_host *host, int64_t shift_ns,
                                   struct weft_error **error)
{
    for (size_t i = 0; i < host->points.count; i++) {
        struct weft_clock_point *point = &host->points.items[i];
        if (shift_ns == 0 && point->synced_ns == point->local_ns) {
            continue;
        }
        shift_time(&point->synced_ns, shift_ns);
        shift_time(&host->bounds.items[i].min_ns, shift_ns);
        shift_time(&host->bounds.items[i].max_ns, shift_ns);
        if (point->synced_ns == WEFT_TIME_UNKNOWN) {
            return weft_fail(error, WEFT_ERROR_LIMIT,
                             "on the common clock, the times of %s would not fit in 64 bits; some "
                             "times of the messages must be wrong",
                             host->name);
        }
    }
    return WEFT_OK;
}

/* A host that started before its reference's clock did would get times below zero, which trace
 * formats cannot store. Its whole island then moves. */
static enum weft_status avoid_negative_times(struct weft_sync *sync, struct weft_error **error)
{
    int64_t *least_ns = calloc(sync->islands.count + 1, sizeof *least_ns);
    if (!least_ns) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *host = &sync->hosts.items[i];
        if (host->points.items[0].local_ns >= 0) {
            least_ns[host->island] =
                MINIMUM(least_ns[host->island], host->points.items[0].synced_ns);
        }
    }
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < sync->hosts.count; i++) {
        const struct sync_host *host = &sync->hosts.items[i];
        status = shift_host(host, weft_time_minus(0, least_ns[host->island]), error);
    }
    free(least_ns);
    return status;
}

static bool lies_in_step(const struct weft_sync *sync, const struct weft_message *message)
{
    const uint32_t sender = weft_clock_owner(sync, message->sender);
    const uint32_t receiver = weft_clock_owner(sync, message->receiver);
    for (size_t i = 0; i < sync->steps.count; i++) {
        const struct clock_step *step = &sync->steps.items[i];
        const int64_t time_ns = step->host == sender ? message->send_ns : message->receive_ns;
        if ((step->host == sender || step->host == receiver) && step->after_ns < time_ns &&
            time_ns < step->before_ns) {
            return true;
        }
    }
    return false;
}

static int64_t follow(const struct sync_host *host, int64_t local_ns, size_t *piece)
{
    *piece = *piece + 1 < host->points.count ? *piece : 0;
    return weft_clock_map_follow((struct clock_map){host->points.items, host->points.count},
                                 local_ns, piece);
}

/* No map can order the messages of the moment in which a clock was set: they become outliers. */
static enum weft_status count_inversions(struct weft_sync *sync, message_vector *unplaced,
                                         struct weft_error **error)
{
    uint64_t counts[2] = {0, 0};
    size_t pieces[DIRECTIONS] = {0, 0};
    struct spool_reader reader;
    weft_spool_read(&sync->messages, 0, sync->messages.count, &reader);
    for (const struct weft_message *message; (message = weft_spool_next(&reader));) {
        if (message->sender == message->receiver) {
            continue;
        }
        counts[0] += message->receive_ns < message->send_ns;
        const enum direction way = weft_message_direction(message);
        if (follow(&sync->hosts.items[message->receiver], message->receive_ns, &pieces[1 - way]) >=
                follow(&sync->hosts.items[message->sender], message->send_ns, &pieces[way]) ||
            weft_messages_contain(&sync->outliers, message)) {
            continue;
        }
        if (!lies_in_step(sync, message)) {
            counts[1]++;
        } else if (!VECTOR_PUSH(unplaced, *message)) {
            return weft_fail_memory(error);
        }
    }
    TRY(weft_spool_finish(&reader, error));
    TRY(weft_team_sum(sync->team, counts, COUNT_OF(counts), error));
    sync->inversions_before = counts[0];
    sync->inversions_after = counts[1];
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(sync->team, unplaced, &status, error);
    return status;
}

enum weft_status weft_reduce_finish(struct weft_sync *sync, struct weft_error **error)
{
    for (size_t i = 0; i < sync->hosts.count; i++) {
        struct sync_host *owner = &sync->hosts.items[weft_clock_owner(sync, (uint32_t)i)];
        struct sync_host *host = &sync->hosts.items[i];
        host->island = owner->island;
        if ((owner->points.count < 2 && !keep_own_time(owner)) ||
            (host != owner && !weft_host_copy_points(host, owner))) {
            return weft_fail_memory(error);
        }
    }
    TRY(avoid_negative_times(sync, error));
    VECTOR_SORT(&sync->outliers, weft_message_order);
    message_vector unplaced = {0};
    enum weft_status status = count_inversions(sync, &unplaced, error);
    if (status == WEFT_OK && !weft_messages_append(&sync->outliers, &unplaced)) {
        status = weft_fail_memory(error);
    }
    VECTOR_RELEASE(&unplaced);
    VECTOR_SORT(&sync->outliers, weft_message_order);
    sync->outlier_count = sync->outliers.count;
    return status;
}
