/* The page, alone or with its data. The data is in base64, so no text of a trace meets HTML. */
#include <inttypes.h>
#include <nettle/base64.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "view/timeline.h"

enum {
    MOST_EVENTS = 50000, /* for their fields to be included */
    MOST_ARROWS = 50000,
    LEAST_INTERVAL_BYTES = 3,
    MARKUP_BYTES = 256, /* around the data */
};

/* viewer/embed.py writes this. It leaves <body> open, so that elements can follow it. */
extern const unsigned char weft_viewer_page[];

const char *weft_timeline_page(void)
{
    return (const char *)weft_viewer_page;
}

static size_t count_events(const struct weft_timeline *timeline)
{
    size_t count = 0;
    for (size_t i = 0; i < timeline->host_count; i++) {
        for (size_t j = 0; j < timeline->hosts[i].events.count; j++) {
            count += timeline->hosts[i].events.items[j]->lane.track.end.index;
        }
    }
    return count;
}

static enum weft_status append_extras(struct weft_timeline *timeline, size_t room_bytes,
                                      struct buffer *out, struct weft_error **error)
{
    weft_buffer_append_text(out, ",\"graphs\":");
    TRY(weft_timeline_list_graphs(timeline, out, error));
    weft_buffer_append_text(out, ",\"waits\":");
    TRY(weft_timeline_list_waits(timeline, out, error));
    weft_buffer_append_text(out, ",\"paths\":");
    TRY(weft_timeline_explain_longest(timeline, room_bytes, out, error));
    if (count_events(timeline) > MOST_EVENTS) {
        return WEFT_OK;
    }
    weft_buffer_append_text(out, ",\"events\":");
    const struct event_query all = {.window = weft_timeline_whole(timeline), .most = MOST_EVENTS};
    return weft_timeline_list_events(timeline, all, out, error);
}

static void deflate_into(const struct buffer *plain, struct buffer *out)
{
    uLongf length = compressBound(plain->length);
    out->length = 0;
    char *room = weft_buffer_reserve(out, length);
    out->failed =
        !room || plain->failed ||
        compress((Bytef *)room, &length, (const Bytef *)plain->bytes, plain->length) != Z_OK;
    out->length = out->failed ? 0 : length;
}

/* The extras are left out if they would take more than half of the room. */
static enum weft_status pack_facts(struct weft_timeline *timeline, size_t room_bytes,
                                   struct buffer *packed, struct weft_error **error)
{
    struct buffer json = {0};
    weft_buffer_append_text(&json, "{\"arrows\":");
    weft_timeline_list_arrows(timeline, weft_timeline_whole(timeline),
                              MINIMUM(room_bytes / 100 + 1, MOST_ARROWS), &json);
    weft_buffer_append_text(&json, ",\"overview\":");
    enum weft_status status = weft_timeline_describe(timeline, &json, error);
    const size_t essential_bytes = json.length;
    if (status == WEFT_OK) {
        status = append_extras(timeline, room_bytes, &json, error);
    }
    if (status == WEFT_OK) {
        weft_buffer_append_text(&json, "}");
        deflate_into(&json, packed);
    }
    if (packed->length > room_bytes / 2) {
        json.length = essential_bytes;
        weft_buffer_append_text(&json, "}");
        deflate_into(&json, packed);
    }
    weft_buffer_release(&json);
    return status == WEFT_OK && packed->failed ? weft_fail_memory(error) : status;
}

static bool lanes_fit(const struct weft_timeline *timeline, int64_t resolution_ns,
                      size_t room_bytes, struct buffer *lanes)
{
    lanes->length = 0;
    for (size_t i = 0; i < timeline->tracks.count && lanes->length <= room_bytes; i++) {
        const struct track *track = timeline->tracks.items[i];
        if (resolution_ns == 0 && track->end.index > room_bytes / LEAST_INTERVAL_BYTES) {
            return false;
        }
        weft_lane_summarise(track, weft_timeline_whole(timeline), resolution_ns, lanes);
    }
    return lanes->length <= room_bytes;
}

/* Takes every interval, or else the least power of two that fits. False if none does. */
static bool pack_lanes(const struct weft_timeline *timeline, size_t room_bytes,
                       struct buffer *lanes, int64_t *resolution_ns)
{
    *resolution_ns = 0;
    if (lanes_fit(timeline, 0, room_bytes, lanes)) {
        return true;
    }
    *resolution_ns = 1;
    while (*resolution_ns < weft_timeline_whole(timeline).end_ns) {
        *resolution_ns *= 2;
    }
    while (*resolution_ns > 1 && lanes_fit(timeline, *resolution_ns / 2, room_bytes, lanes)) {
        *resolution_ns /= 2;
    }
    return lanes_fit(timeline, *resolution_ns, room_bytes, lanes);
}

static void append_element(struct buffer *html, const char *id, const struct buffer *data)
{
    weft_buffer_printf(html, "<script type=\"text/plain\" id=\"%s\">", id);
    const size_t length = BASE64_ENCODE_RAW_LENGTH(data->length);
    char *room = weft_buffer_reserve(html, length);
    if (room && length > 0) {
        base64_encode_raw(room, data->length, (const uint8_t *)data->bytes);
        html->length += length;
    }
    weft_buffer_append_text(html, "</script>\n");
    html->failed |= data->failed;
}

enum weft_status weft_timeline_write_html(struct weft_timeline *timeline, size_t most_bytes,
                                          struct weft_output *output, int64_t *resolution_ns,
                                          struct weft_error **error)
{
    const size_t fixed_bytes = strlen(weft_timeline_page()) + MARKUP_BYTES;
    const size_t room_bytes = most_bytes > fixed_bytes ? (most_bytes - fixed_bytes) / 4 * 3 : 0;
    struct buffer facts = {0};
    struct buffer lanes = {0};
    struct buffer html = {0};
    enum weft_status status = pack_facts(timeline, room_bytes, &facts, error);
    if (status == WEFT_OK &&
        (facts.length > room_bytes ||
         !pack_lanes(timeline, room_bytes - facts.length, &lanes, resolution_ns))) {
        status = weft_fail(error, WEFT_ERROR_LIMIT,
                           "even the coarsest summary of %zu lanes takes more than %zu bytes; "
                           "allow a larger file, or choose a shorter window",
                           timeline->tracks.count, most_bytes);
    }
    if (status == WEFT_OK) {
        status = weft_spill_check(timeline->spill, error);
    }
    if (status == WEFT_OK) {
        weft_buffer_append_text(&html, weft_timeline_page());
        append_element(&html, "packed-facts", &facts);
        append_element(&html, "packed-lanes", &lanes);
        weft_buffer_printf(&html, "<data id=\"resolution\" value=\"%" PRId64 "\"></data>\n",
                           *resolution_ns);
        status = html.failed ? weft_fail_memory(error)
                             : weft_output_write(output, html.bytes, html.length, error);
    }
    weft_buffer_release(&facts);
    weft_buffer_release(&lanes);
    weft_buffer_release(&html);
    return status;
}
