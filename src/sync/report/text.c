/* A result for people. */
#include <stdio.h>

#include "base/text.h"
#include "sync/report/report.h"

enum {
    SHOWN_HOSTS = 20,
    SHOWN_LINKS = 40,
    SHOWN_OUTLIERS = 10,
};

static struct weft_cell name_of(const struct weft_sync *sync, uint32_t host)
{
    return weft_cell_text(sync->hosts.items[host].name);
}

static struct weft_cell duration_of(double value_ns)
{
    return weft_cell_time(isfinite(value_ns) ? weft_round_ns(value_ns) : WEFT_TIME_UNKNOWN);
}

static void list_hosts(struct buffer *out, const struct weft_sync *sync)
{
    const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},
        {"island", WEFT_UNIT_LABEL, sync->islands.count > 1 ? 0 : WEFT_COLUMN_FOR_SCRIPTS},
        {"messages", WEFT_UNIT_COUNT, 0},
        {"correction", WEFT_UNIT_DURATION, 0},
        {"drift", WEFT_UNIT_LABEL, 0},
        {"max_error", WEFT_UNIT_DURATION, 0},
    };
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (uint32_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *host = &sync->hosts.items[i];
        const bool is_reference = weft_sync_host_is_reference(sync, i);
        const int64_t error_ns = weft_host_error_ns(host);
        char drift[WEFT_QUANTITY_BYTES] = "own clock";
        if (!is_reference) {
            (void)snprintf(drift, sizeof drift, "%+.3f ppm", weft_host_drift_ppm(host));
        }
        const bool is_alone = is_reference && host->message_count == 0;
        weft_listing_add(
            listing, (struct weft_cell[]){
                         name_of(sync, i),
                         weft_cell_signed(host->island),
                         weft_cell_unsigned(host->message_count),
                         weft_cell_signed(weft_host_offset_ns(host)),
                         weft_cell_text(is_reference && !is_alone ? "reference" : drift),
                         weft_cell_time(error_ns < 0 || is_alone ? WEFT_TIME_UNKNOWN : error_ns),
                     });
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, SHOWN_HOSTS);
}

void weft_sync_write_summary(struct buffer *out, const struct weft_sync *sync)
{
    const size_t hosts = sync->hosts.count;
    const uint64_t messages = sync->message_count;
    if (!sync->reduction && !sync->path) {
        weft_say(out, "No clock was changed. Messages: %s, of which %s arrive before they leave.",
                 QUANTITY(messages, COUNT), QUANTITY(sync->inversions_before, COUNT));
        return;
    }
    if (sync->islands.count == 1) {
        weft_say(out, "%s host%s on the clock of %s, from %s message%s.", QUANTITY(hosts, COUNT),
                 weft_plural(hosts), sync->hosts.items[sync->islands.items->reference].name,
                 QUANTITY(messages, COUNT), weft_plural(messages));
    } else {
        weft_say(out,
                 "%s hosts in %s islands, from %s message%s. Times compare only within an island.",
                 QUANTITY(hosts, COUNT), QUANTITY(sync->islands.count, COUNT),
                 QUANTITY(messages, COUNT), weft_plural(messages));
    }
    if (messages > 0) {
        weft_say(out, "Inversions (messages received before they were sent): %s before, %s after.",
                 QUANTITY(sync->inversions_before, COUNT), QUANTITY(sync->inversions_after, COUNT));
    }
    if (sync->outlier_count > 0) {
        weft_say(out, "Outliers (matches dropped as false): %s.",
                 QUANTITY(sync->outlier_count, COUNT));
    }
    weft_buffer_append_text(out, "\n");
    list_hosts(out, sync);
    weft_sync_write_limits(out, sync);
}

static void list_links(struct buffer *out, const struct weft_sync *sync)
{
    static const struct weft_column columns[] = {
        {"a", WEFT_UNIT_LABEL, 0},      {"b", WEFT_UNIT_LABEL, 0},
        {"a_to_b", WEFT_UNIT_COUNT, 0}, {"b_to_a", WEFT_UNIT_COUNT, 0},
        {"result", WEFT_UNIT_LABEL, 0}, {"round_trip", WEFT_UNIT_DURATION, 0},
    };
    weft_buffer_append_text(out, "\nLinks, each analysed alone\n");
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < sync->links.count; i++) {
        const struct link *link = &sync->links.items[i];
        weft_listing_add(listing,
                         (struct weft_cell[]){
                             name_of(sync, link->hosts[0]),
                             name_of(sync, link->hosts[1]),
                             weft_cell_unsigned(link->counts[FORWARD]),
                             weft_cell_unsigned(link->counts[BACKWARD]),
                             weft_cell_text(weft_pair_result_names[link->result]),
                             duration_of(link->round_trip_ns >= 0 ? link->round_trip_ns : NAN),
                         });
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, SHOWN_LINKS);
}

static void list_outliers(struct buffer *out, const struct weft_sync *sync)
{
    static const struct weft_column columns[] = {
        {"sender", WEFT_UNIT_LABEL, 0},       {"receiver", WEFT_UNIT_LABEL, 0},
        {"sent", WEFT_UNIT_INSTANT, 0},       {"received", WEFT_UNIT_INSTANT, 0},
        {"too_early", WEFT_UNIT_DURATION, 0},
    };
    weft_buffer_append_text(out,
                            "\nOutliers, on each host's own clock (the JSON lists them all)\n");
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < sync->outliers.count; i++) {
        const struct weft_message *message = &sync->outliers.items[i];
        weft_listing_add(listing, (struct weft_cell[]){
                                      name_of(sync, message->sender),
                                      name_of(sync, message->receiver),
                                      weft_cell_time(message->send_ns),
                                      weft_cell_time(message->receive_ns),
                                      duration_of(-(double)weft_synced_delay_ns(sync, message)),
                                  });
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, SHOWN_OUTLIERS);
}

static void list_latencies(struct buffer *out, const struct weft_sync *sync)
{
    static const struct weft_column columns[] = {
        {"sender", WEFT_UNIT_LABEL, 0},       {"receiver", WEFT_UNIT_LABEL, 0},
        {"messages", WEFT_UNIT_COUNT, 0},     {"inversions", WEFT_UNIT_COUNT, 0},
        {"too_fast", WEFT_UNIT_COUNT, 0},     {"min", WEFT_UNIT_DURATION, 0},
        {"mean", WEFT_UNIT_DURATION, 0},      {"max", WEFT_UNIT_DURATION, 0},
        {"deviation", WEFT_UNIT_DURATION, 0},
    };
    weft_buffer_append_text(out, "\nLatencies\n");
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < DIRECTIONS * sync->evaluations.count; i++) {
        const size_t way = i % DIRECTIONS;
        const struct link *link = &sync->links.items[i / DIRECTIONS];
        const struct latencies *own = &sync->evaluations.items[i / DIRECTIONS].directions[way];
        if (link->counts[way] > 0) {
            weft_listing_add(listing,
                             (struct weft_cell[]){
                                 name_of(sync, link->hosts[way]),
                                 name_of(sync, link->hosts[1 - way]),
                                 weft_cell_unsigned(link->counts[way]),
                                 weft_cell_unsigned(own->inversions),
                                 own->least_round_trip_ns > 0 ? weft_cell_unsigned(own->too_fast)
                                                              : weft_cell_text(NULL),
                                 weft_cell_signed(own->min_ns),
                                 duration_of(own->mean_ns),
                                 weft_cell_signed(own->max_ns),
                                 duration_of(own->deviation_ns),
                             });
        }
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, 0);
}

static void list_distribution(struct buffer *out, const struct weft_sync *sync)
{
    static const struct weft_column columns[] = {
        {"latency_from", WEFT_UNIT_DURATION, 0},
        {"messages", WEFT_UNIT_COUNT, WEFT_COLUMN_BAR},
    };
    weft_buffer_append_text(out, "\nLatencies of all links, without the inversions\n");
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        uint64_t count = 0;
        for (size_t i = 0; i < DIRECTIONS * sync->evaluations.count; i++) {
            count +=
                sync->evaluations.items[i / DIRECTIONS].directions[i % DIRECTIONS].buckets[bucket];
        }
        if (count > 0) {
            weft_listing_add(listing,
                             (struct weft_cell[]){weft_cell_signed(weft_bucket_start_ns(bucket)),
                                                  weft_cell_unsigned(count)});
        }
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, 0);
}

static void list_spreads(struct buffer *out, const struct weft_sync *sync)
{
    static const struct weft_column columns[] = {
        {"a", WEFT_UNIT_LABEL, 0},          {"b", WEFT_UNIT_LABEL, 0},
        {"broadcasts", WEFT_UNIT_COUNT, 0}, {"min", WEFT_UNIT_DURATION, 0},
        {"mean", WEFT_UNIT_DURATION, 0},    {"max", WEFT_UNIT_DURATION, 0},
    };
    weft_buffer_append_text(out,
                            "\nBroadcast differentials: how much later b stamped one than a\n");
    const struct listing listing = weft_listing_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < sync->spreads.count; i++) {
        const struct broadcast_spread *spread = &sync->spreads.items[i];
        weft_listing_add(listing, (struct weft_cell[]){
                                      name_of(sync, spread->hosts[0]),
                                      name_of(sync, spread->hosts[1]),
                                      weft_cell_unsigned(spread->count),
                                      weft_cell_signed(spread->min_ns),
                                      duration_of(spread->mean_ns),
                                      weft_cell_signed(spread->max_ns),
                                  });
    }
    weft_listing_end(listing, WEFT_TABLE_ALIGNED, 0);
}

void weft_sync_write_text(struct buffer *out, const struct weft_sync *sync)
{
    if (sync->flags & WEFT_SYNC_READ_ONLY) {
        weft_sync_write_packets(out, sync);
        return;
    }
    weft_sync_write_summary(out, sync);
    if (sync->links.count > 0) {
        list_links(out, sync);
    }
    if (sync->outliers.count > 0) {
        list_outliers(out, sync);
    }
    if (sync->evaluations.count > 0) {
        list_latencies(out, sync);
        list_distribution(out, sync);
    }
    if (sync->spreads.count > 0) {
        list_spreads(out, sync);
    }
}

static enum weft_status add_points(const struct weft_sync *sync, struct weft_table *table,
                                   struct weft_error **error)
{
    for (uint32_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *host = &sync->hosts.items[i];
        for (size_t j = 0; j < host->points.count; j++) {
            const struct weft_cell cells[] = {
                name_of(sync, i),
                weft_cell_signed(host->island),
                name_of(sync, sync->islands.items[host->island].reference),
                weft_cell_time(host->points.items[j].local_ns),
                weft_cell_time(host->points.items[j].synced_ns),
                weft_cell_time(host->bounds.items[j].min_ns),
                weft_cell_time(host->bounds.items[j].max_ns),
            };
            TRY(weft_table_add_row(table, cells, error));
        }
    }
    for (size_t i = 0; i < weft_sync_warning_count(sync); i++) {
        TRY(weft_table_warn(table, error, "%s", weft_sync_warning(sync, i)));
    }
    return WEFT_OK;
}

enum weft_status weft_sync_tabulate(const struct weft_sync *sync, struct weft_table **table,
                                    struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},        {"island", WEFT_UNIT_LABEL, 0},
        {"reference", WEFT_UNIT_LABEL, 0},   {"local_ns", WEFT_UNIT_INSTANT, 0},
        {"synced_ns", WEFT_UNIT_INSTANT, 0}, {"min_ns", WEFT_UNIT_INSTANT, 0},
        {"max_ns", WEFT_UNIT_INSTANT, 0},
    };
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    const enum weft_status status = add_points(sync, *table, error);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}

void weft_sync_write_csv(struct buffer *out, const struct weft_sync *sync)
{
    struct listing listing = {out, NULL};
    out->failed |= weft_sync_tabulate(sync, &listing.table, NULL) != WEFT_OK;
    weft_listing_end(listing, WEFT_TABLE_CSV, 0);
}
