/* Reading a clock file. Only the version, and each host's name and points, must be there. */
#include <string.h>

#include "base/json.h"
#include "base/utf8.h"
#include "io/file.h"
#include "sync/limits.h"
#include "sync/sync.h"

struct loader {
    struct weft_sync *sync;
    const char *path;
    struct weft_error **error;
};

#define refuse(loader, ...)                                                                        \
    weft_fail_in((loader)->error, WEFT_ERROR_INVALID, (loader)->path, __VA_ARGS__)

/* NULL if it is absent or of another type. */
static struct json_object *member(const struct json_object *object, const char *key,
                                  enum json_type type)
{
    struct json_object *value = json_object_object_get(object, key);
    return json_object_is_type(value, type) ? value : NULL;
}

/* json-c saturates what is out of range. */
static int64_t integer_of(const struct json_object *object, const char *key, int64_t absent)
{
    const struct json_object *value = member(object, key, json_type_int);
    const int64_t number = json_object_get_int64(value);
    return value && number > INT64_MIN && number < INT64_MAX ? number : absent;
}

static double real_of(const struct json_object *object, const char *key)
{
    const struct json_object *value = json_object_object_get(object, key);
    return value ? json_object_get_double(value) : NAN;
}

static const char *text_of(const struct json_object *object, const char *key)
{
    return json_object_get_string(member(object, key, json_type_string));
}

static size_t length_of(const struct json_object *list)
{
    return list ? json_object_array_length(list) : 0;
}

static size_t index_of(const char *name, const char *const *names, size_t count, size_t absent)
{
    for (size_t i = 0; name && i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return i;
        }
    }
    return absent;
}

static enum weft_status load_points(const struct loader *loader, const struct json_object *points,
                                    struct sync_host *host)
{
    for (size_t i = 0; i < length_of(points); i++) {
        const struct json_object *given = json_object_array_get_idx(points, i);
        const struct weft_clock_point point = {integer_of(given, "local_ns", WEFT_TIME_UNKNOWN),
                                               integer_of(given, "synced_ns", WEFT_TIME_UNKNOWN)};
        const struct clock_bounds bounds = {integer_of(given, "min_ns", WEFT_TIME_UNKNOWN),
                                            integer_of(given, "max_ns", WEFT_TIME_UNKNOWN)};
        if (point.local_ns == WEFT_TIME_UNKNOWN || point.synced_ns == WEFT_TIME_UNKNOWN) {
            return refuse(loader,
                          "host \"%s\": point %zu needs local_ns and synced_ns, as 64-bit integers",
                          host->name, i + 1);
        }
        if (i > 0 && (point.local_ns <= host->points.items[i - 1].local_ns ||
                      point.synced_ns < host->points.items[i - 1].synced_ns)) {
            return refuse(loader, "host \"%s\": point %zu is not later than the one before",
                          host->name, i + 1);
        }
        if (!weft_host_add_point(host, point, bounds)) {
            return weft_fail_memory(loader->error);
        }
    }
    return host->points.count >= 2
               ? WEFT_OK
               : refuse(loader, "host \"%s\" has fewer than two points", host->name);
}

static bool load_identity(struct weft_sync *sync, const struct json_object *clock,
                          struct sync_host *host)
{
    const char *fingerprint = text_of(clock, "fingerprint");
    return weft_host_set_identity(
        sync, host,
        (struct clock_identity){.uid = text_of(clock, "uid"),
                                .hostname = text_of(clock, "hostname"),
                                .fingerprint = fingerprint ? strtoull(fingerprint, NULL, 16) : 0,
                                .origin_ns = integer_of(clock, "origin_ns", WEFT_TIME_UNKNOWN),
                                .is_of_one_boot = json_object_get_boolean(
                                    member(clock, "is_boot_id", json_type_boolean))});
}

static enum weft_status load_host(const struct loader *loader, const struct json_object *given,
                                  size_t host_count)
{
    struct weft_sync *sync = loader->sync;
    const char *name = text_of(given, "name");
    if (!name) {
        return refuse(loader, "host %zu has no name", sync->hosts.count + 1);
    }
    TRY(weft_sync_add_host(sync, name, loader->error));
    struct sync_host *host = &sync->hosts.items[sync->hosts.count - 1];
    const int64_t island = integer_of(given, "island", 0);
    if (island < 0 || (uint64_t)island >= MAXIMUM(host_count, LIMIT_CASE_HOSTS)) {
        return refuse(loader, "host \"%s\": the number of its island is out of range", name);
    }
    const struct json_object *clock = member(given, "clock", json_type_object);
    if (clock && !load_identity(sync, clock, host)) {
        return weft_fail_memory(loader->error);
    }
    host->island = (uint32_t)island;
    host->is_wanted_reference =
        json_object_get_boolean(member(given, "reference", json_type_boolean));
    return load_points(loader, member(given, "points", json_type_array), host);
}

/* Numbers them afresh, since hosts may have been taken out of the file. */
static enum weft_status load_islands(const struct loader *loader, const struct json_object *root)
{
    struct weft_sync *sync = loader->sync;
    const struct json_object *list = member(root, "islands", json_type_array);
    uint32_t *numbers = calloc(MAXIMUM(sync->hosts.count, LIMIT_CASE_HOSTS), sizeof *numbers);
    bool fits = numbers != NULL;
    for (uint32_t i = 0; fits && i < sync->hosts.count; i++) {
        struct sync_host *host = &sync->hosts.items[i];
        if (numbers[host->island] == 0) {
            const struct json_object *given = host->island < length_of(list)
                                                  ? json_object_array_get_idx(list, host->island)
                                                  : root;
            const size_t model =
                index_of(text_of(given, "model"), weft_clock_model_names, CLOCK_MODELS, MODEL_NONE);
            fits = VECTOR_PUSH(&sync->islands,
                               (struct island){i, model, real_of(given, "max_drift_ppm"),
                                               real_of(given, "max_wander_ppm_per_s"), 1,
                                               real_of(given, "rate_tolerance_ppm")});
            numbers[host->island] = (uint32_t)sync->islands.count;
        }
        host->island = numbers[host->island] - 1;
        if (fits && host->is_wanted_reference) {
            sync->islands.items[host->island].reference = i;
        }
    }
    free(numbers);
    return fits ? WEFT_OK : weft_fail_memory(loader->error);
}

static bool load_link(struct weft_sync *sync, const struct json_object *given)
{
    const char *names[2] = {text_of(given, "a"), text_of(given, "b")};
    size_t hosts[2] = {0, 0};
    if (!names[0] || !names[1] || !weft_sync_find_host(sync, names[0], &hosts[0]) ||
        !weft_sync_find_host(sync, names[1], &hosts[1]) || hosts[0] == hosts[1]) {
        return true;
    }
    const bool is_swapped = hosts[0] > hosts[1];
    struct link link = {.hosts = {(uint32_t)hosts[is_swapped], (uint32_t)hosts[!is_swapped]},
                        .result = index_of(text_of(given, "result"), weft_pair_result_names,
                                           PAIR_RESULTS, PAIR_ABSENT),
                        .chosen = {.drift = NAN},
                        .round_trip_ns = real_of(given, "round_trip_ns")};
    link.counts[is_swapped] = (uint64_t)integer_of(given, "a_to_b", 0);
    link.counts[!is_swapped] = (uint64_t)integer_of(given, "b_to_a", 0);
    sync->hosts.items[hosts[0]].message_count += weft_link_count(&link);
    sync->hosts.items[hosts[1]].message_count += weft_link_count(&link);
    return VECTOR_PUSH(&sync->links, link);
}

static enum weft_status load_findings(const struct loader *loader, const struct json_object *root)
{
    struct weft_sync *sync = loader->sync;
    sync->message_count = (uint64_t)integer_of(root, "messages", 0);
    sync->inversions_before = (uint64_t)integer_of(root, "inversions_before", 0);
    sync->inversions_after = (uint64_t)integer_of(root, "inversions_after", 0);
    sync->outlier_count = (uint64_t)integer_of(root, "outliers", 0);
    const struct json_object *links = member(root, "links", json_type_array);
    for (size_t i = 0; i < length_of(links); i++) {
        if (!load_link(sync, json_object_array_get_idx(links, i))) {
            return weft_fail_memory(loader->error);
        }
    }
    const struct json_object *warnings = member(root, "warnings", json_type_array);
    for (size_t i = 0; i < length_of(warnings); i++) {
        struct json_object *warning = json_object_array_get_idx(warnings, i);
        if (json_object_is_type(warning, json_type_string)) {
            TRY(weft_sync_warn(sync, loader->error, "%s", json_object_get_string(warning)));
        }
    }
    return WEFT_OK;
}

static enum weft_status load_root(const struct loader *loader, const struct json_object *root)
{
    struct weft_sync *sync = loader->sync;
    const int64_t version = integer_of(root, "version", 0);
    const struct json_object *hosts = member(root, "hosts", json_type_array);
    if (version > CLOCK_FILE_VERSION) {
        return weft_fail_in(loader->error, WEFT_ERROR_UNSUPPORTED, loader->path,
                            "the clock file has version %lld, and this Weft reads up to version %d",
                            (long long)version, CLOCK_FILE_VERSION);
    }
    if (version < 1 || length_of(hosts) == 0) {
        return refuse(loader, "not a clock file: it needs a \"version\" and a list of \"hosts\"");
    }
    for (size_t i = 0; i < length_of(hosts); i++) {
        TRY(load_host(loader, json_object_array_get_idx(hosts, i), length_of(hosts)));
    }
    weft_sync_order_hosts(sync);
    for (size_t i = 1; i < sync->hosts.count; i++) {
        if (strcmp(sync->hosts.items[i - 1].name, sync->hosts.items[i].name) == 0) {
            return refuse(loader, "host \"%s\" is there twice", sync->hosts.items[i].name);
        }
    }
    /* A constant correction, say, holds for any time. */
    sync->is_hand_written = json_object_object_length(root) == 2;
    for (size_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *host = &sync->hosts.items[i];
        sync->is_hand_written &= host->bounds.items->min_ns == WEFT_TIME_UNKNOWN &&
                                 host->bounds.items->max_ns == WEFT_TIME_UNKNOWN;
    }
    TRY(load_islands(loader, root));
    return load_findings(loader, root);
}

static enum weft_status parse(const struct loader *loader, const char *text)
{
    loader->sync->clock_file = weft_arena_text(&loader->sync->arena, text);
    loader->sync->path = weft_arena_text(&loader->sync->arena, loader->path);
    struct json_tokener *tokener =
        loader->sync->clock_file && loader->sync->path ? json_tokener_new() : NULL;
    if (!tokener) {
        return weft_fail_memory(loader->error);
    }
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *root = NULL;
    enum weft_status status = WEFT_OK;
    if (!weft_json_parse(tokener, text, strlen(text) + 1, &root)) {
        status = weft_fail_memory(loader->error);
    } else if (json_tokener_get_error(tokener) != json_tokener_success) {
        status = weft_fail_at(loader->error, WEFT_ERROR_INVALID, loader->path,
                              json_tokener_get_parse_end(tokener),
                              "not a clock file, which is JSON in UTF-8: %s",
                              json_tokener_error_desc(json_tokener_get_error(tokener)));
    } else {
        status = load_root(loader, root);
    }
    json_object_put(root);
    json_tokener_free(tokener);
    return status;
}

enum weft_status weft_sync_load(const char *path, struct weft_sync **sync,
                                struct weft_error **error)
{
    const struct loader loader = {weft_sync_create(), path, error};
    struct buffer text = {0};
    enum weft_status status = loader.sync
                                  ? weft_file_load(path, LIMIT_CLOCK_FILE_BYTES, &text, error)
                                  : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = parse(&loader, weft_skip_mark(text.bytes));
    }
    weft_buffer_release(&text);
    *sync = status == WEFT_OK ? loader.sync : NULL;
    if (status != WEFT_OK) {
        weft_sync_destroy(loader.sync);
    }
    return status;
}
