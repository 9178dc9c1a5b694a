/* The clock file. json-c sees one element at a time, which also gives each a line of its own. */
#include "table/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "sync/report/report.h"

static void add_integer(struct buffer *out, struct json_object *parent, const char *key,
                        int64_t value)
{
    weft_json_add_cell(out, parent, key, weft_cell_time(value));
}

static void add_text(struct buffer *out, struct json_object *parent, const char *key,
                     const char *text)
{
    char *clean = text ? weft_text_clean(text, WEFT_TEXT_FOR_JSON) : NULL;
    out->failed |= text && !clean;
    weft_json_add_cell(out, parent, key, weft_cell_text(clean));
    free(clean);
}

/* To six decimals, whatever the locale. Null if it is not finite. */
static void add_real(struct buffer *out, struct json_object *parent, const char *key, double value)
{
    if (!isfinite(value)) {
        weft_json_add_cell(out, parent, key, weft_cell_text(NULL));
        return;
    }
    const long long millionths = llabs(weft_round_ns(value * 1e6));
    char text[WEFT_QUANTITY_BYTES];
    (void)snprintf(text, sizeof text, "%s%lld.%06lld", value < 0 && millionths > 0 ? "-" : "",
                   millionths / 1000000, millionths % 1000000);
    weft_json_add(out, parent, key, json_object_new_double_s(value, text));
}

static int64_t rounded(double value_ns)
{
    return isfinite(value_ns) ? weft_round_ns(value_ns) : WEFT_TIME_UNKNOWN;
}

typedef void element_writer(struct buffer *out, struct json_object *element,
                            const struct weft_sync *sync, size_t index);

static void describe_identity(struct buffer *out, struct json_object *clock,
                              const struct clock_identity *identity)
{
    char fingerprint[WEFT_QUANTITY_BYTES];
    (void)snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, identity->fingerprint);
    add_text(out, clock, "uid", identity->uid);
    weft_json_add(out, clock, "is_boot_id", json_object_new_boolean(identity->is_of_one_boot));
    add_text(out, clock, "hostname", identity->hostname);
    add_text(out, clock, "fingerprint", fingerprint);
    add_integer(out, clock, "origin_ns", identity->origin_ns);
}

static void describe_host(struct buffer *out, struct json_object *element,
                          const struct weft_sync *sync, size_t index)
{
    const struct sync_host *host = &sync->hosts.items[index];
    const int64_t error_ns = weft_host_error_ns(host);
    add_text(out, element, "name", host->name);
    if (host->has_identity) {
        describe_identity(out, weft_json_add_object(out, element, "clock"), &host->identity);
    }
    add_integer(out, element, "island", host->island);
    weft_json_add(out, element, "reference",
                  json_object_new_boolean(weft_sync_host_is_reference(sync, index)));
    add_integer(out, element, "max_error_ns", error_ns < 0 ? WEFT_TIME_UNKNOWN : error_ns);
    struct json_object *points = weft_json_add_array(out, element, "points");
    for (size_t i = 0; i < host->points.count; i++) {
        struct json_object *point = weft_json_add_object(out, points, NULL);
        add_integer(out, point, "local_ns", host->points.items[i].local_ns);
        add_integer(out, point, "synced_ns", host->points.items[i].synced_ns);
        add_integer(out, point, "min_ns", host->bounds.items[i].min_ns);
        add_integer(out, point, "max_ns", host->bounds.items[i].max_ns);
    }
}

static void add_ends(struct buffer *out, struct json_object *element, const struct weft_sync *sync,
                     const uint32_t hosts[2])
{
    add_text(out, element, "a", sync->hosts.items[hosts[0]].name);
    add_text(out, element, "b", sync->hosts.items[hosts[1]].name);
}

static void describe_link(struct buffer *out, struct json_object *element,
                          const struct weft_sync *sync, size_t index)
{
    const struct link *link = &sync->links.items[index];
    add_ends(out, element, sync, link->hosts);
    add_integer(out, element, "a_to_b", (int64_t)link->counts[FORWARD]);
    add_integer(out, element, "b_to_a", (int64_t)link->counts[BACKWARD]);
    add_text(out, element, "result", weft_pair_result_names[link->result]);
    add_integer(out, element, "round_trip_ns", rounded(link->round_trip_ns));
    add_real(out, element, "drift_ppm",
             link->result <= PAIR_APPROXIMATE ? link->chosen.drift * 1e6 : NAN);
    add_real(out, element, "min_drift_ppm", link->has_flattest ? link->flattest.drift * 1e6 : NAN);
    add_real(out, element, "max_drift_ppm", link->has_steepest ? link->steepest.drift * 1e6 : NAN);
}

static void describe_island(struct buffer *out, struct json_object *element,
                            const struct weft_sync *sync, size_t index)
{
    const struct island *island = &sync->islands.items[index];
    add_text(out, element, "reference", sync->hosts.items[island->reference].name);
    add_text(out, element, "model", weft_clock_model_names[island->model]);
    add_real(out, element, "max_drift_ppm",
             island->model != MODEL_NONE ? island->max_drift_ppm : NAN);
    add_real(out, element, "max_wander_ppm_per_s",
             island->segments > 1 ? island->max_wander_ppm_per_s : NAN);
    add_real(out, element, "rate_tolerance_ppm",
             island->model != MODEL_NONE && island->model != MODEL_CONTRADICTED
                 ? island->rate_tolerance_ppm
                 : NAN);
}

static void describe_step(struct buffer *out, struct json_object *element,
                          const struct weft_sync *sync, size_t index)
{
    const struct clock_step *step = &sync->steps.items[index];
    add_text(out, element, "host", sync->hosts.items[step->host].name);
    add_integer(out, element, "after_ns", step->after_ns);
    add_integer(out, element, "before_ns", step->before_ns);
    add_integer(out, element, "size_ns", step->size_ns);
}

static void describe_outlier(struct buffer *out, struct json_object *element,
                             const struct weft_sync *sync, size_t index)
{
    const struct weft_message *message = &sync->outliers.items[index];
    add_text(out, element, "sender", sync->hosts.items[message->sender].name);
    add_text(out, element, "receiver", sync->hosts.items[message->receiver].name);
    add_integer(out, element, "send_ns", message->send_ns);
    add_integer(out, element, "receive_ns", message->receive_ns);
}

/* Two elements for each link. */
static void describe_latencies(struct buffer *out, struct json_object *element,
                               const struct weft_sync *sync, size_t index)
{
    const size_t way = index % DIRECTIONS;
    const struct link *link = &sync->links.items[index / DIRECTIONS];
    const struct latencies *own = &sync->evaluations.items[index / DIRECTIONS].directions[way];
    const bool has_any = link->counts[way] > 0;
    add_text(out, element, "sender", sync->hosts.items[link->hosts[way]].name);
    add_text(out, element, "receiver", sync->hosts.items[link->hosts[1 - way]].name);
    add_integer(out, element, "messages", (int64_t)link->counts[way]);
    add_integer(out, element, "inversions", (int64_t)own->inversions);
    add_integer(out, element, "too_fast",
                own->least_round_trip_ns > 0 ? (int64_t)own->too_fast : WEFT_TIME_UNKNOWN);
    add_integer(out, element, "min_ns", has_any ? own->min_ns : WEFT_TIME_UNKNOWN);
    add_integer(out, element, "mean_ns", rounded(has_any ? own->mean_ns : NAN));
    add_integer(out, element, "max_ns", has_any ? own->max_ns : WEFT_TIME_UNKNOWN);
    add_integer(out, element, "deviation_ns", rounded(has_any ? own->deviation_ns : NAN));
    struct json_object *buckets = weft_json_add_array(out, element, "histogram");
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        if (own->buckets[i] > 0) {
            struct json_object *bucket = weft_json_add_object(out, buckets, NULL);
            add_integer(out, bucket, "from_ns", weft_bucket_start_ns(i));
            add_integer(out, bucket, "messages", (int64_t)own->buckets[i]);
        }
    }
}

static void describe_spread(struct buffer *out, struct json_object *element,
                            const struct weft_sync *sync, size_t index)
{
    const struct broadcast_spread *spread = &sync->spreads.items[index];
    add_ends(out, element, sync, spread->hosts);
    add_integer(out, element, "broadcasts", (int64_t)spread->count);
    add_integer(out, element, "min_ns", spread->min_ns);
    add_integer(out, element, "mean_ns", rounded(spread->mean_ns));
    add_integer(out, element, "max_ns", spread->max_ns);
}

static void write_list(struct buffer *out, const struct weft_sync *sync, const char *key,
                       size_t count, element_writer *describe)
{
    weft_buffer_printf(out, ",\n\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        struct json_object *element = json_object_new_object();
        describe(out, element, sync, i);
        weft_buffer_append_text(out, i > 0 ? ",\n" : "\n");
        weft_json_append(out, element);
    }
    weft_buffer_append_text(out, "]");
}

/* The least trustworthy of the islands'. */
static enum clock_model overall_model(const struct weft_sync *sync)
{
    enum clock_model model = sync->reduction ? MODEL_LINEAR : MODEL_NONE;
    for (size_t i = 0; i < sync->islands.count; i++) {
        model = MAXIMUM(model, sync->islands.items[i].model);
    }
    return model;
}

void weft_sync_write_json(struct buffer *out, const struct weft_sync *sync)
{
    if (sync->clock_file) {
        weft_buffer_append_text(out, sync->clock_file);
        return;
    }
    struct json_object *head = json_object_new_object();
    add_integer(out, head, "version", CLOCK_FILE_VERSION);
    add_text(out, head, "model", weft_clock_model_names[overall_model(sync)]);
    add_text(out, head, "analysis", sync->analysis);
    add_text(out, head, "reduction", sync->reduction);
    add_integer(out, head, "messages", (int64_t)sync->message_count);
    add_integer(out, head, "inversions_before", (int64_t)sync->inversions_before);
    add_integer(out, head, "inversions_after", (int64_t)sync->inversions_after);
    add_integer(out, head, "outliers", (int64_t)sync->outlier_count);
    struct json_object *warnings = weft_json_add_array(out, head, "warnings");
    for (size_t i = 0; i < sync->warnings.count; i++) {
        add_text(out, warnings, NULL, sync->warnings.items[i]);
    }
    weft_json_append(out, head);
    out->length -= !out->failed; /* the lists go inside its closing brace */
    write_list(out, sync, "hosts", sync->hosts.count, describe_host);
    write_list(out, sync, "links", sync->links.count, describe_link);
    write_list(out, sync, "islands", sync->islands.count, describe_island);
    write_list(out, sync, "steps", sync->steps.count, describe_step);
    write_list(out, sync, "dropped", sync->outliers.count, describe_outlier);
    if (sync->evaluations.count + sync->spreads.count > 0) {
        write_list(out, sync, "latencies", DIRECTIONS * sync->evaluations.count,
                   describe_latencies);
        write_list(out, sync, "broadcasts", sync->spreads.count, describe_spread);
    }
    weft_buffer_append_text(out, "}\n");
}
