/* The page, alone or with its data. The data is in base64, so no text of a trace meets HTML. */
#include <inttypes.h>
#include <nettle/base64.h>
#include <string.h>

#include "base/error.h"
#include "view/contents.h"

enum {
    LEAST_INTERVAL_BYTES = 3,
    MARKUP_BYTES = 512, /* around the data */
};

/* viewer/embed.py writes this. It leaves <body> open, so that elements can follow it. */
extern const unsigned char weft_viewer_page[];

const char *weft_timeline_page(void)
{
    return (const char *)weft_viewer_page;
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

/* The chief answers may take half of the room. The lanes take what they need of the rest, and what
 * they leave goes to the other answers. */
static enum weft_status pack(struct contents *contents, size_t room_bytes, struct buffer *lanes,
                             int64_t *resolution_ns, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    TRY(weft_contents_add_essentials(contents, room_bytes, error));
    const bool surely_fit = lanes_fit(timeline, 0, room_bytes / 2, lanes);
    TRY(weft_contents_add_chief(contents, room_bytes / 2, surely_fit, error));
    if (contents->packed.length > room_bytes ||
        !pack_lanes(timeline, room_bytes - contents->packed.length, lanes, resolution_ns)) {
        return weft_fail(error, WEFT_ERROR_LIMIT,
                         "even the coarsest summary of %zu lanes takes more than %zu bytes; "
                         "allow a larger file, or choose a shorter window",
                         timeline->tracks.count, contents->most_bytes);
    }
    TRY(weft_contents_add_details(contents, room_bytes - lanes->length, *resolution_ns == 0,
                                  error));
    return weft_spill_check(timeline->spill, error);
}

enum weft_status weft_timeline_write_html(struct weft_timeline *timeline, size_t most_bytes,
                                          struct weft_output *output, int64_t *resolution_ns,
                                          struct weft_error **error)
{
    TRY(weft_timeline_read(timeline, error));
    const size_t fixed_bytes = strlen(weft_timeline_page()) + MARKUP_BYTES;
    const size_t room_bytes = most_bytes > fixed_bytes ? (most_bytes - fixed_bytes) / 4 * 3 : 0;
    struct contents contents = {.timeline = timeline, .most_bytes = most_bytes};
    struct buffer lanes = {0};
    struct buffer html = {0};
    enum weft_status status = pack(&contents, room_bytes, &lanes, resolution_ns, error);
    if (status == WEFT_OK) {
        weft_buffer_append_text(&html, weft_timeline_page());
        append_element(&html, "packed-answers", &contents.packed);
        append_element(&html, "packed-lanes", &lanes);
        weft_buffer_printf(&html, "<data id=\"resolution\" value=\"%" PRId64 "\"></data>\n",
                           *resolution_ns);
        weft_buffer_printf(&html, "<data id=\"most-bytes\" value=\"%zu\"></data>\n", most_bytes);
        weft_buffer_append_text(&html, "<data id=\"crowded-out\" value=\"");
        for (size_t i = 0; i < contents.crowded_out.by_number.count; i++) {
            weft_buffer_printf(&html, "%s ", contents.crowded_out.by_number.items[i]->bytes);
        }
        weft_buffer_append_text(&html, "\"></data>\n");
        status = html.failed ? weft_fail_memory(error)
                             : weft_output_write(output, html.bytes, html.length, error);
    }
    weft_contents_release(&contents);
    weft_buffer_release(&lanes);
    weft_buffer_release(&html);
    return status;
}
