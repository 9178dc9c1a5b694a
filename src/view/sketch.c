#include "view/sketch.h"

#include <endian.h>
#include <nettle/sha2.h>
#include <string.h>

#include "base/error.h"
#include "history/cache.h"
#include "trace/set.h"
#include "view/timeline.h"

enum {
    COLUMNS = 2048, /* a wider screen waits for the traces */
    LEVELS = 3,     /* each half as fine as the one before */
    MOST_BYTES = 32 << 20,
};

static void add_to_sum(void *sum, const char *text)
{
    text = text ? text : "";
    sha256_update(sum, strlen(text) + 1, (const uint8_t *)text);
}

/* Of all that the index depends on, and of all else that the overview tells. */
static enum weft_status make_key(struct weft_timeline *timeline, struct weft_error **error)
{
    struct index_key *key = &timeline->sketch.key;
    struct weft_state *state = NULL;
    TRY(weft_state_create(timeline->traces, timeline->hosts->host, TOPIC_CAUSES, &state, error));
    *key = weft_index_key(state, 0);
    weft_state_destroy(state);
    struct sha256_ctx sum;
    sha256_init(&sum);
    sha256_update(&sum, sizeof key->digest, key->digest);
    sha256_update(&sum, sizeof timeline->window, (const uint8_t *)&timeline->window);
    sha256_update(&sum, sizeof timeline->undated_count, (const uint8_t *)&timeline->undated_count);
    add_to_sum(&sum, weft_host_name(timeline->hosts->host));
    add_to_sum(&sum, timeline->options.title);
    add_to_sum(&sum, timeline->operands);
    TRY(weft_traces_visit_warnings(timeline->traces, add_to_sum, &sum, error));
    sha256_digest(&sum, sizeof key->digest, key->digest);
    return WEFT_OK;
}

static bool find_ends(struct sketch *sketch)
{
    const struct buffer *bytes = &sketch->bytes;
    uint64_t end = strnlen(bytes->bytes, bytes->length) + 1;
    while (end <= bytes->length && VECTOR_PUSH(&sketch->ends, (size_t)end)) {
        uint32_t length = 0;
        if (bytes->length - end < sizeof length) {
            return end == bytes->length;
        }
        memcpy(&length, bytes->bytes + end, sizeof length);
        end += sizeof length + (uint64_t)le32toh(length);
    }
    return false;
}

enum weft_status weft_sketch_find(struct weft_timeline *timeline, struct weft_error **error)
{
    struct sketch *sketch = &timeline->sketch;
    if (timeline->host_count > 1 || timeline->filter || timeline->options.clocks ||
        timeline->traces->options.flags & WEFT_TRACES_NO_INDEX ||
        !weft_host_is_large(timeline->traces, timeline->hosts->host)) {
        return WEFT_OK;
    }
    TRY(make_key(timeline, error));
    sketch->resolution_ns = weft_timeline_period(timeline, COLUMNS);
    struct index file;
    sketch->is_found =
        weft_index_open(&file, weft_cache_find(timeline->traces, &sketch->key), &sketch->key) &&
        weft_index_read(&file, file.hindsight, &sketch->bytes) && find_ends(sketch);
    sketch->is_wanted = !sketch->is_found && sketch->key.is_lasting;
    weft_index_close(&file);
    return WEFT_OK;
}

/* The file is an index without borders. */
void weft_sketch_keep(struct weft_timeline *timeline)
{
    struct sketch *sketch = &timeline->sketch;
    if (!sketch->is_wanted) {
        return;
    }
    sketch->is_wanted = false;
    struct buffer bytes = {0};
    weft_buffer_append(&bytes, timeline->overview.bytes, timeline->overview.length + 1);
    for (size_t i = 0; i < LEVELS * timeline->tracks.count && bytes.length <= MOST_BYTES; i++) {
        weft_lane_summarise(timeline->tracks.items[i / LEVELS], weft_timeline_whole(timeline),
                            sketch->resolution_ns << i % LEVELS, &bytes);
    }
    struct index file;
    if (weft_index_create(&file, 0) && bytes.length <= MOST_BYTES &&
        weft_spill_check(timeline->spill, NULL) == WEFT_OK &&
        weft_index_append(&file, &bytes, &file.hindsight) &&
        weft_index_finish(&file, &sketch->key)) {
        weft_cache_keep(timeline->traces, &sketch->key, file.descriptor);
    }
    weft_index_close(&file);
    weft_buffer_release(&bytes);
}

void weft_sketch_append_overview(const struct sketch *sketch, struct buffer *out)
{
    weft_buffer_append_text(out, sketch->bytes.bytes);
}

bool weft_sketch_append_lanes(const struct sketch *sketch, int64_t resolution_ns,
                              const int64_t *lanes, size_t count, struct buffer *out)
{
    size_t level = 0;
    while (level + 1 < LEVELS && sketch->resolution_ns << (level + 1) <= resolution_ns) {
        level++;
    }
    bool serves = resolution_ns >= sketch->resolution_ns;
    for (size_t i = 0; i < count; i++) {
        serves &= lanes[i] > 0 && (uint64_t)lanes[i] * LEVELS < sketch->ends.count;
    }
    for (size_t i = 0; serves && i < count; i++) {
        const size_t *end = &sketch->ends.items[(size_t)(lanes[i] - 1) * LEVELS + level + 1];
        weft_buffer_append(out, sketch->bytes.bytes + end[-1], end[0] - end[-1]);
    }
    return serves;
}

void weft_sketch_release(struct sketch *sketch)
{
    weft_buffer_release(&sketch->bytes);
    VECTOR_RELEASE(&sketch->ends);
}
